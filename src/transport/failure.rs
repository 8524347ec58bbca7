//! What a failed attempt means. Slurm's error number outranks the HTTP status, which releases
//! choose differently for the same failure.

use reqwest::Method;

use super::{Request, Subject};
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
    pub const COMMUNICATIONS_REJECTED: i32 = 1019;
    pub const READ_TIMEOUT: i32 = 1023;
    pub const CONTROLLER_CONNECTION: i32 = 1800;
    pub const CONTROLLER_SHUTDOWN: i32 = 1803;
    pub const CONTROLLER_BACK_OFF: i32 = 1804;
    pub const CONTROLLER_DROPPED: i32 = 1805;
    pub const INVALID_PARTITION: i32 = 2000;
    pub const ACCESS_DENIED: i32 = 2002;
    /// From 26.05. Before that it means "unable to create job record, try again".
    pub const QUEUE_FULL: i32 = 2007;
    pub const INVALID_USER: i32 = 2010;
    pub const INVALID_JOB_ID: i32 = 2017;
    pub const INVALID_NODE: i32 = 2018;
    pub const JOB_IN_TRANSITION: i32 = 2020;
    pub const ALREADY_DONE: i32 = 2021;
    pub const STANDBY: i32 = 2027;
    pub const INVALID_NODE_STATE: i32 = 2028;
    pub const NOT_SUPPORTED: i32 = 2036;
    /// A limit of an association or a QOS refuses the job.
    pub const ACCOUNTING_POLICY: i32 = 2050;
    pub const INVALID_RESERVATION: i32 = 2053;
    pub const INVALID_QOS: i32 = 2066;
    pub const JOB_FINISHED: i32 = 2084;
    pub const SUBMISSIONS_DISABLED: i32 = 2105;
    pub const STANDBY_USE_BACKUP: i32 = 2131;
    /// A job does not meet the conditions that came with a signal.
    pub const SIGNAL_FAILED: i32 = 2172;
    /// From 25.11, in place of [`INVALID_NODE_STATE`].
    pub const INVALID_NODE_TRANSITION: i32 = 2180;
    pub const SOCKET_NOT_ALL_DATA_SENT: i32 = 5003;
    pub const SOCKET_TIMEOUT: i32 = 5004;
    pub const SOCKET_ZERO_BYTES: i32 = 5005;
    pub const CREDENTIAL_INVALID: i32 = 6000;
    pub const CREDENTIAL_EXPIRED: i32 = 6001;
    pub const DATABASE_CONNECTION: i32 = 7000;
    pub const DEFAULT_QOS_NOT_ALLOWED: i32 = 7011;
    pub const FEDERATED_JOB_LOCKED: i32 = 7105;
    /// The first of slurmrestd's own errors, which it finds before it asks a daemon.
    pub const INVALID_QUERY: i32 = 9000;
    pub const PARSE_FAILURE: i32 = 9001;
    pub const INVALID_JOB_DESCRIPTION: i32 = 9002;
    pub const EMPTY_RESULT: i32 = 9003;
    /// Unlike its other errors, this does not keep slurmrestd from going on without the flag.
    pub const UNKNOWN_FLAG: i32 = 9207;
}

/// How slurmrestd 25.11.0 words missing credentials, in plain text with status 500.
const NO_CREDENTIALS: &str = "Authentication does not apply to request";
/// How slurmrestd words a URL that it cannot read, from 25.11 in plain text with status 500.
const UNREADABLE_URL: &str = "Unspecified error";

/// How 24.05.0 words a query that slurmdbd did not answer, having lost the error number.
const LOST_CAUSE: &str = "failed without a result";

/// A failed attempt, with what the client needs in order to decide what comes next.
#[derive(Debug)]
pub(crate) struct Failure {
    pub error: Error,
    pub cause: Cause,
    /// Whether slurmrestd spent seconds on it, as it does on a controller that is down.
    pub was_slow: bool,
    /// What the request was about, once it has been tried.
    pub subject: Option<Subject>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Cause {
    /// Asking again at once would give the same answer.
    Permanent,
    /// Something is down or busy, and the request was not acted on.
    NotDelivered,
    /// Something is down or busy, and the request may have been acted on.
    Interrupted,
    /// The connection closed without any reply, as it does when slurmrestd crashes.
    HungUp,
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
    pub fn new(error: Error, cause: Cause) -> Self {
        Self {
            error,
            cause,
            was_slow: false,
            subject: None,
        }
    }

    /// A reply that lists errors.
    pub(super) fn from_slurm(request: &Request, errors: Vec<SlurmError>) -> Self {
        let rank = |error: &&SlurmError| match error.number {
            _ if meaning(request, error).1 == Cause::TokenRefused => 0,
            // Up to v0.0.38 each bad key comes first, under the number that a hang-up has too.
            Some(errno::PARSE_FAILURE | errno::INVALID_JOB_DESCRIPTION) => 0,
            Some(errno::INVALID_QUERY) if error.description.contains(LOST_CAUSE) => 0,
            // v0.0.39 submits a job without slurmdbd, and then also gives the controller's answer.
            Some(errno::DATABASE_CONNECTION) if request.is_about(Subject::NewJob) => 2,
            // A listing that failed has also found nothing.
            Some(errno::EMPTY_RESULT) => 2,
            Some(_) => 1,
            None => 3,
        };
        let (kind, cause) = (errors.iter().min_by_key(rank))
            .map_or((ErrorKind::Rejected, Cause::Permanent), |error| {
                meaning(request, error)
            });
        let mut messages: Vec<String> = errors.iter().take(4).map(ToString::to_string).collect();
        messages.dedup();
        Self::new(
            Error::new(kind, messages.join("; ")).with_slurm_errors(errors),
            cause,
        )
    }

    /// A reply of slurmrestd's with a failing status and no errors, as `partitions` gives.
    pub(super) fn unexplained(request: &Request, status: u16) -> Self {
        let daemon = request.daemon.unwrap_or(Daemon::Controller);
        let mut failure = Self::from_status(status, "Slurm gave no reason");
        if matches!(status, 500 | 502) {
            failure.cause = Cause::TokenOrOutage(daemon);
        }
        failure
    }

    /// A reply that is not Slurm's JSON: the router's plain text, or a proxy's page.
    pub(super) fn from_text(status: u16, body: &str, excerpt: &str) -> Self {
        let body = body.trim();
        let (kind, cause) = match status {
            500 if body == NO_CREDENTIALS => (ErrorKind::Authentication, Cause::TokenRefused),
            500 if body == UNREADABLE_URL => (ErrorKind::Rejected, Cause::Permanent),
            _ => return Self::from_status(status, excerpt),
        };
        let message = format!("slurmrestd refused the request [HTTP {status}: {body}]");
        Self::new(Error::new(kind, message), cause)
    }

    fn from_status(status: u16, body: &str) -> Self {
        use {Cause::*, ErrorKind::*};

        let (kind, cause, meaning) = match status {
            401 => (
                Authentication,
                TokenRefused,
                "the server refused the credentials",
            ),
            511 => (Authentication, TokenRefused, "authentication failed"),
            403 | 407 => (
                Permission,
                Permanent,
                "the server or its proxy forbids this",
            ),
            404 | 405 => (Unsupported, NoRoute, "the server has no such route"),
            429 => (
                Unavailable,
                NotDelivered,
                "the server's proxy is limiting requests",
            ),
            304 => (Rejected, Permanent, "nothing changed"),
            300..400 => (
                Rejected,
                Permanent,
                "redirects are not followed; use the final URL",
            ),
            400..500 if status != 408 => (Rejected, Permanent, "the server refused the request"),
            _ => (Unavailable, Interrupted, "the server or its proxy failed"),
        };
        let quoted = if body.is_empty() {
            String::new()
        } else {
            format!(": {body}")
        };
        Self::new(
            Error::new(kind, format!("{meaning} [HTTP {status}{quoted}]")),
            cause,
        )
    }

    /// The same failure, for a request that it kept from being sent.
    pub(super) fn before_sending(self) -> Self {
        let cause = match self.cause {
            Cause::Interrupted | Cause::HungUp => Cause::NotDelivered,
            cause => cause,
        };
        Self::new(self.error, cause)
    }

    pub(super) fn may_be_about_token(&self) -> bool {
        matches!(self.cause, Cause::TokenRefused | Cause::TokenOrOutage(_))
    }

    /// Whether the request may have changed something.
    pub(super) fn may_have_applied(&self, request: &Request) -> bool {
        let is_uncertain = matches!(
            self.cause,
            Cause::Interrupted | Cause::HungUp | Cause::TokenOrOutage(_)
        ) || self.error.kind() == ErrorKind::Decode
            || self.error.slurm_number() == Some(errno::UNKNOWN_FLAG);
        request.changes_state
            && (is_uncertain || request.may_apply_in_part && self.came_midway(request))
    }

    /// Whether a daemon may have begun on the request before it refused.
    fn came_midway(&self, request: &Request) -> bool {
        use errno::*;

        self.cause == Cause::Permanent
            && match self.error.slurm_number() {
                None | Some(INVALID_USER | INVALID_QUERY..) => false,
                Some(INVALID_JOB_ID) => !request.is_about(Subject::Job),
                Some(_) => true,
            }
    }
}

impl Request {
    /// What it means that Slurm gave this error for one of the jobs that the request names.
    pub(crate) fn refusal(&self, error: SlurmError) -> Error {
        Failure::from_slurm(self, vec![error]).error
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::new(error, Cause::Permanent)
    }
}

fn meaning(request: &Request, error: &SlurmError) -> (ErrorKind, Cause) {
    use {Cause::*, Daemon::*, ErrorKind::*, errno::*};

    let says = |words| error.description.contains(words);
    let is_read = !request.changes_state;
    match error.number.unwrap_or(0) {
        AUTHENTICATION | CREDENTIAL_INVALID | CREDENTIAL_EXPIRED => (Authentication, TokenRefused),
        DATABASE_CONNECTION if says("authentication error") => (Authentication, TokenRefused),
        DATABASE_CONNECTION => (Unavailable, TokenOrOutage(Database)),
        INVALID_QUERY if is_read && says(LOST_CAUSE) => (Unavailable, TokenOrOutage(Database)),
        UNSPECIFIED if request.is_for_database() => (Rejected, Permanent),
        UNSPECIFIED | UNEXPECTED_MESSAGE | SOCKET_ZERO_BYTES if !request.is_for_database() => {
            (Unavailable, TokenOrOutage(Controller))
        }
        TRY_AGAIN
        | QUEUE_FULL
        | CONTROLLER_CONNECTION
        | CONTROLLER_BACK_OFF
        | CONTROLLER_DROPPED
        | STANDBY
        | STANDBY_USE_BACKUP => (Unavailable, NotDelivered),
        JOB_IN_TRANSITION | FEDERATED_JOB_LOCKED | SUBMISSIONS_DISABLED => (Unavailable, Permanent),
        CONNECTION_RESET
        | NOT_CONNECTED
        | TIMED_OUT
        | CONNECTION_REFUSED
        | UNEXPECTED_MESSAGE..=COMMUNICATIONS_SHUTDOWN
        | COMMUNICATIONS_REJECTED..=READ_TIMEOUT
        | CONTROLLER_CONNECTION..=CONTROLLER_SHUTDOWN
        | SOCKET_NOT_ALL_DATA_SENT
        | SOCKET_TIMEOUT
        | SOCKET_ZERO_BYTES => (Unavailable, Interrupted),
        // A cancel that fails to reach the controller is given this number by mistake.
        NOT_PERMITTED if says("Signal request failed") => (Unavailable, TokenOrOutage(Controller)),
        NOT_PERMITTED | ACCESS_DENIED | INVALID_USER => (Permission, Permanent),
        NOT_SUPPORTED => (Unsupported, Permanent),
        INVALID_JOB_ID | EMPTY_RESULT => (NotFound, Permanent),
        // In a job or a new reservation, an unknown name is a bad value instead.
        INVALID_PARTITION if is_read || request.is_about(Subject::Partition) => {
            (NotFound, Permanent)
        }
        INVALID_NODE if is_read || request.is_about(Subject::Node) => (NotFound, Permanent),
        INVALID_RESERVATION if is_read || request.method == Method::DELETE => (NotFound, Permanent),
        // This comes without a number on a site that has no reservation at all.
        0 if request.is_about(Subject::Reservation) && says("Unable to query reservations") => {
            (NotFound, Permanent)
        }
        _ if is_read && (says("Unable to find") || says("Failure to query node")) => {
            (NotFound, Permanent)
        }
        _ => (Rejected, Permanent),
    }
}
