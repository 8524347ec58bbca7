//! How each release fails when a daemon is down or refuses the token, which it often reports alike.

use super::{Slurmrestd, routes::Route};
use crate::mock::{
    call::Call,
    errno::{self, Errno},
    reply::{Problem, Reply},
    slurm,
    wire::{Wire, row},
};

/// A daemon behind slurmrestd.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Daemon {
    /// The controller, which answers the `/slurm` routes.
    Slurmctld,
    /// The accounting daemon, which answers the `/slurmdb` routes.
    Slurmdbd,
}

pub(super) struct Outage {
    is_token_refused: bool,
    is_controller_unreachable: bool,
    is_database_unreachable: bool,
}

impl Outage {
    pub fn of(slurmrestd: &Slurmrestd, is_token_good: bool, wire: &Wire) -> Self {
        let is_unreachable = |daemon| !is_token_good || slurmrestd.faults.stopped.contains(&daemon);
        // On a site without accounting, v0.0.39 acts as if slurmdbd were down.
        let misses_database = !slurmrestd.state.has_accounting && wire.is(39..40);
        Self {
            is_token_refused: !is_token_good,
            is_controller_unreachable: is_unreachable(Daemon::Slurmctld),
            is_database_unreachable: is_unreachable(Daemon::Slurmdbd) || misses_database,
        }
    }

    /// The reply to a call, which `answer` gives if its daemon can be reached.
    pub fn reply_or(&self, route: &Route, call: &Call, answer: impl FnOnce() -> Reply) -> Reply {
        let wire = &call.wire;
        if needs_database(route, wire) && self.is_database_unreachable {
            return self.database_failure(route, wire);
        }
        if wire.is_database {
            return answer();
        }
        let mut reply = if self.is_controller_unreachable {
            self.controller_failure(route, wire)
        } else {
            answer()
        };
        if self.is_database_unreachable && wire.is(39..40) {
            reply.errors.insert(0, self.database_problem(wire));
            reply.status = None;
            if route.path.starts_with("slurm/partition") {
                reply.body.put("partitions", ().into());
            }
        } else if self.is_database_unreachable
            && wire.is(40..)
            && reply.body.0.contains_key("partitions")
        {
            reply = reply
                .error(errno::CONNECTION_REFUSED.because("Slurmdb query failed"))
                .warning("Unable to query TRES from Slurm accounting storage");
        }
        reply
    }

    fn database_failure(&self, route: &Route, wire: &Wire) -> Reply {
        let problem = self.database_problem(wire);
        if wire.is(..39) && route.path.starts_with("slurmdb/job") {
            Reply::list("jobs", []).error(problem).status(200)
        } else {
            problem.into()
        }
    }

    fn database_problem(&self, wire: &Wire) -> Problem {
        if self.is_token_refused && !wire.since(23, 2) {
            return errno::AUTHENTICATION.into();
        }
        errno::DATABASE_CONNECTION.because(if wire.is(..39) {
            "Failed connecting to slurmdbd"
        } else if !wire.since(24, 11) {
            "openapi_get_db_conn() failed to open slurmdb connection"
        } else if self.is_token_refused && !wire.since(26, 5) {
            "Failed to open slurmdbd connection, authentication error"
        } else {
            "Failed to open slurmdbd connection"
        })
    }

    fn controller_failure(&self, route: &Route, wire: &Wire) -> Reply {
        let errno = self.controller_errno(route, wire);
        let noun = route.path.trim_start_matches("slurm/");
        let lists_jobs = route.method == "GET" && matches!(noun, "jobs" | "job/{job_id}");
        match (noun, wire.version) {
            ("ping", ..39) => errno.because("slurmctld config is unable to load").into(),
            ("ping", _) => slurm::pings(wire, Some(errno)),
            ("partitions" | "nodes" | "reservations", ..39) => Reply::list(noun, []).error(errno),
            ("partitions", 39) => row! { wire; "partitions" => serde_json::Value::Null; }.into(),
            ("partitions", _) => Reply::default().status(errno.status(&wire.build)),
            _ if lists_jobs => slurm::jobs::none(wire).error(errno.because("Unable to query jobs")),
            _ => errno.because("Unable to reach slurmctld").into(),
        }
    }

    fn controller_errno(&self, route: &Route, wire: &Wire) -> Errno {
        let is_23_02 = wire.since(23, 2) && !wire.since(23, 11);
        // Up to 24.05 a read loses the cause of its failure.
        match (wire.since(24, 11), self.is_token_refused, route.method) {
            _ if route.path == "slurm/shares" => errno::UNSPECIFIED,
            (false, true, "GET") if is_23_02 && route.path == "slurm/jobs" => {
                errno::UNEXPECTED_MESSAGE
            }
            (false, _, "GET") => errno::UNSPECIFIED,
            (false, true, _) => errno::ZERO_BYTES,
            (true, true, _) => errno::AUTHENTICATION,
            (_, false, _) => errno::CONTROLLER_CONNECTION,
        }
    }
}

/// Whether the route gives up at once if it cannot open the database.
fn needs_database(route: &Route, wire: &Wire) -> bool {
    match wire.version {
        _ if wire.is_database => true,
        39 => route.path == "slurm/job/{job_id}" || route.path.starts_with("slurm/node"),
        40.. => !wire.since(24, 5) || wire.build.is_patch(24, 5, 0..3),
        _ => false,
    }
}
