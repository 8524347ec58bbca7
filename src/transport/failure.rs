//! What a failed attempt means. Slurm's error number outranks the HTTP status, which releases
//! choose differently for the same failure.

use super::Request;
use crate::{Error, ErrorKind, SlurmError};

/// Numbers from `slurm_errno.h`, and the system's that Slurm passes on.
pub(crate) mod errno {
    pub const UNSPECIFIED: i32 = -1;
    pub const NOT_PERMITTED: i32 = 1;
    pub const TRY_AGAIN: i32 = 11;
    pub const CONNECTION_RESET: i32 = 104;
    pub const NOT_CONNECTED: i32 = 107;
    pub const TIMED_OUT: i32 = 110;
    pub const CONNECTION_REFUSED: i32 = 111;
    pub const UNEXPECTED_MESSAGE: i32 = 1000;
    pub const COMMUNICATIONS_SHUTDOWN: i32 = 1004;
    pub const AUTHENTICATION: i32 = 1007;
    pub const CONTROLLER_CONNECTION: i32 = 1800;
    pub const CONTROLLER_SHUTDOWN: i32 = 1803;
    pub const CONTROLLER_BACK_OFF: i32 = 1804;
    pub const INVALID_PARTITION: i32 = 2000;
    pub const ACCESS_DENIED: i32 = 2002;
    pub const INVALID_USER: i32 = 2010;
    pub const INVALID_JOB_ID: i32 = 2017;
    pub const INVALID_NODE: i32 = 2018;
    pub const STANDBY: i32 = 2027;
    pub const NOT_SUPPORTED: i32 = 2036;
    pub const SOCKET_NOT_ALL_DATA_SENT: i32 = 5003;
    pub const SOCKET_TIMEOUT: i32 = 5004;
    pub const SOCKET_ZERO_BYTES: i32 = 5005;
    pub const DATABASE_CONNECTION: i32 = 7000;
    pub const PARSE_FAILURE: i32 = 9001;
    pub const INVALID_JOB_DESCRIPTION: i32 = 9002;
    pub const EMPTY_RESULT: i32 = 9003;
}

/// A failed attempt, with what the client needs in order to decide what comes next.
#[derive(Debug)]
pub(crate) struct Failure {
    pub error: Error,
    pub cause: Cause,
    /// Whether slurmrestd spent seconds on it, as it does on a controller that is down.
    pub was_slow: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Cause {
    /// Asking again would give the same answer.
    Settled,
    /// Something is down or busy, and the request was not acted on.
    NotDelivered,
    /// Something is down or busy, and the request may have been acted on.
    Interrupted,
    /// slurmrestd has no such route.
    NoRoute,
    TokenRefused,
    /// Either this daemon is down or it refused the token: Slurm reports both alike.
    TokenOrOutage(Daemon),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Daemon {
    Controller,
    Database,
}

impl Failure {
    pub(super) fn new(error: Error, cause: Cause) -> Self {
        Self {
            error,
            cause,
            was_slow: false,
        }
    }

    /// A reply that lists errors.
    pub(super) fn from_slurm(request: &Request, errors: Vec<SlurmError>) -> Self {
        let rank = |error: &&SlurmError| match error.number {
            _ if meaning(request, error).1 == Cause::TokenRefused => 0,
            // Up to v0.0.38 each bad key comes first, under the number that a hang-up has too.
            Some(errno::PARSE_FAILURE | errno::INVALID_JOB_DESCRIPTION) => 0,
            // A listing that failed has also found nothing.
            Some(errno::EMPTY_RESULT) => 2,
            Some(_) => 1,
            None => 3,
        };
        let (kind, cause) = (errors.iter().min_by_key(rank))
            .map_or((ErrorKind::Rejected, Cause::Settled), |error| {
                meaning(request, error)
            });
        let mut said: Vec<String> = errors.iter().take(4).map(ToString::to_string).collect();
        said.dedup();
        Self::new(
            Error::new(kind, said.join("; ")).with_slurm_errors(errors),
            cause,
        )
    }

    /// A reply of slurmrestd's with a failing status and no errors, as `partitions` gives.
    pub(super) fn unexplained(request: &Request, status: u16) -> Self {
        let daemon = if request.is_for_database() {
            Daemon::Database
        } else {
            Daemon::Controller
        };
        let mut failure = Self::from_status(status, "Slurm gave no reason");
        if matches!(status, 500 | 502) {
            failure.cause = Cause::TokenOrOutage(daemon);
        }
        failure
    }

    /// A reply that is not Slurm's JSON: the router's plain text, or a proxy's page.
    pub(super) fn from_status(status: u16, body: &str) -> Self {
        use {Cause::*, ErrorKind::*};

        let (kind, cause, meaning) = match status {
            401 => (
                Authentication,
                TokenRefused,
                "the server refused the credentials",
            ),
            511 => (Authentication, TokenRefused, "authentication failed"),
            403 | 407 => (Permission, Settled, "the server or its proxy forbids this"),
            404 | 405 => (Unsupported, NoRoute, "the server has no such route"),
            429 => (
                Unavailable,
                NotDelivered,
                "the server's proxy is limiting requests",
            ),
            304 => (Rejected, Settled, "nothing changed"),
            300..400 => (
                Rejected,
                Settled,
                "redirects are not followed; use the final URL",
            ),
            400..500 if status != 408 => (Rejected, Settled, "the server refused the request"),
            _ => (Unavailable, Interrupted, "the server or its proxy failed"),
        };
        let said = if body.is_empty() {
            String::new()
        } else {
            format!(": {body}")
        };
        Self::new(
            Error::new(kind, format!("{meaning} [HTTP {status}{said}]")),
            cause,
        )
    }

    /// Whether the request certainly had no effect.
    pub(super) fn had_no_effect(&self) -> bool {
        let is_uncertain = matches!(self.cause, Cause::Interrupted | Cause::TokenOrOutage(_));
        !is_uncertain && self.error.kind() != ErrorKind::Decode
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::new(error, Cause::Settled)
    }
}

fn meaning(request: &Request, error: &SlurmError) -> (ErrorKind, Cause) {
    use {Cause::*, Daemon::*, ErrorKind::*, errno::*};

    let says = |words| error.description.contains(words);
    let is_read = !request.changes_state;
    match error.number.unwrap_or(0) {
        AUTHENTICATION => (Authentication, TokenRefused),
        DATABASE_CONNECTION if says("authentication error") => (Authentication, TokenRefused),
        DATABASE_CONNECTION => (Unavailable, TokenOrOutage(Database)),
        UNSPECIFIED if request.is_for_database() => (Rejected, Settled),
        UNSPECIFIED | UNEXPECTED_MESSAGE | SOCKET_ZERO_BYTES if !request.is_for_database() => {
            (Unavailable, TokenOrOutage(Controller))
        }
        TRY_AGAIN | CONTROLLER_CONNECTION | CONTROLLER_BACK_OFF | STANDBY => {
            (Unavailable, NotDelivered)
        }
        CONNECTION_RESET
        | NOT_CONNECTED
        | TIMED_OUT
        | CONNECTION_REFUSED
        | UNEXPECTED_MESSAGE..=COMMUNICATIONS_SHUTDOWN
        | CONTROLLER_CONNECTION..=CONTROLLER_SHUTDOWN
        | SOCKET_NOT_ALL_DATA_SENT
        | SOCKET_TIMEOUT
        | SOCKET_ZERO_BYTES => (Unavailable, Interrupted),
        // A cancel that fails to reach the controller is given this number by mistake.
        NOT_PERMITTED if says("Signal request failed") => (Unavailable, TokenOrOutage(Controller)),
        NOT_PERMITTED | ACCESS_DENIED | INVALID_USER => (Permission, Settled),
        NOT_SUPPORTED => (Unsupported, Settled),
        INVALID_JOB_ID | EMPTY_RESULT => (NotFound, Settled),
        INVALID_PARTITION | INVALID_NODE if is_read => (NotFound, Settled),
        _ if is_read && (says("Unable to find") || says("Failure to query node")) => {
            (NotFound, Settled)
        }
        _ => (Rejected, Settled),
    }
}
