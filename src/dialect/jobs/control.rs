//! Signalling and requeueing jobs.
//!
//! Several versions drop the `_4` of `123_4` and act on all of job 123. So a task or component is
//! named only to a route that is known to keep the suffix.

use reqwest::Method;
use serde_json::json;

use crate::{
    Error, Result, SlurmError, compat,
    dialect::wire::{Number, Text, record},
    model::{ApiVersion, Job, JobId, JobState, Signal},
    server::Server,
    transport::{Call, Envelope, Request},
};

pub(super) const JOB: &str = "slurm/job/{}";
const ALREADY_DONE: i32 = 2021;

/// The ways to send a signal.
enum SignalRoute {
    /// `DELETE job/{id}`, where it takes any id.
    IdInPath(Request),
    /// `DELETE jobs`.
    IdInBody(Request),
    /// `DELETE job/{id}`, where it drops the suffix.
    NumberInPath(Request),
}

/// Whether the id has to go through [`signal_target`] before [`signal`] can take it.
pub(crate) fn signal_needs_records(server: &Server, id: JobId) -> bool {
    match signal_route(server, id) {
        Ok(SignalRoute::NumberInPath(_)) => !id.is_plain(),
        Ok(SignalRoute::IdInBody(_)) => {
            id.is_task() && server.release.has(compat::BULK_SIGNAL_SKIPS_LAST_TASK)
        }
        _ => false,
    }
}

/// Whether a signal that the controller has to deny [might hang it](compat::DENIED_SIGNAL_HANGS).
pub(crate) fn denial_may_hang(server: &Server) -> bool {
    server.release.has(compat::DENIED_SIGNAL_HANGS)
        && (server.newest("slurm")).is_some_and(|version| version.has(compat::BULK_SIGNAL))
        && !server.has_accounting
}

/// Sends a signal to the script and every step. Signalling a job that is over succeeds.
pub(crate) fn signal(server: &Server, id: JobId, signal: Signal) -> Result<Call<()>> {
    let request = match signal_route(server, id)? {
        SignalRoute::NumberInPath(_) if !id.is_plain() => return Err(cannot_reach_alone(id)),
        SignalRoute::IdInPath(request) | SignalRoute::NumberInPath(request) => {
            request.segment(id).query("signal", signal.number())
        }
        SignalRoute::IdInBody(request) => with_ids(request, &[id], signal),
    };
    Ok(unless_already_done(request))
}

/// The id by which a signal reaches this task or component, and nothing else. `records` are those
/// that cover it.
pub(crate) fn signal_target(server: &Server, id: JobId, records: &[Job]) -> Result<JobId> {
    let [record] = records else {
        return Err(cannot_reach_alone(id));
    };
    let has_arrays_number = id.is_task() && record.raw_id == id.base();
    if let SignalRoute::IdInBody(_) = signal_route(server, id)? {
        let is_skipped = has_arrays_number && record.id == id && record.state == JobState::Pending;
        return if is_skipped {
            Err(cannot_reach_alone(id))
        } else {
            Ok(id)
        };
    }
    // A first component has the whole job's number too, but Slurm itself takes it for the whole job.
    if has_arrays_number {
        return Err(cannot_reach_alone(id));
    }
    Ok(record.raw_id.into())
}

/// Cancels several jobs or tasks at once. It fails if Slurm refuses any.
pub(crate) fn cancel_many(server: &Server, ids: &[JobId]) -> Result<Call<()>> {
    let (_, request) = server.route_with(compat::BULK_SIGNAL, Method::DELETE, "slurm/jobs")?;
    // With no id, some releases would cancel every job.
    if ids.is_empty() || server.release.has(compat::BULK_SIGNAL_SKIPS_LAST_TASK) {
        return Err(Error::unsupported(
            "these jobs must be cancelled one by one",
        ));
    }
    Ok(unless_already_done(with_ids(request, ids, Signal::KILL)))
}

pub(crate) fn requeue(server: &Server, id: JobId) -> Result<Call<()>> {
    let (_, request) = server.route(Method::GET, "slurm/job/{}/requeue")?;
    // A component's own number needs no `+`, which some releases misread in a path.
    let id = match id {
        JobId::Component { leader, offset } => leader.saturating_add(offset).into(),
        id => id,
    };
    Ok(with_failures_by_job(request.segment(id).changes_state()))
}

/// Prefers the routes that are right on every release that has them.
fn signal_route(server: &Server, id: JobId) -> Result<SignalRoute> {
    let newer = server.route_with(compat::SIGNAL_REPORTS_BY_JOB, Method::DELETE, JOB);
    // Some releases lose the start of a path segment that holds an encoded `+`.
    if let Ok((_, request)) = newer
        && !id.is_federated()
        && !matches!(id, JobId::Component { .. })
    {
        return Ok(SignalRoute::IdInPath(request));
    }
    if let Ok((_, request)) = server.route_where(takes_any_id, Method::DELETE, JOB) {
        return Ok(SignalRoute::IdInPath(request));
    }
    let bulk = server.route_with(compat::BULK_SIGNAL, Method::DELETE, "slurm/jobs");
    if let Ok((_, request)) = bulk
        && !server.release.has(compat::BULK_SIGNAL_UNRELIABLE)
    {
        return Ok(SignalRoute::IdInBody(request));
    }
    let (_, request) = server.route(Method::DELETE, JOB)?;
    if id.is_federated() {
        return Err(cannot_reach_federated("scancel"));
    }
    Ok(SignalRoute::NumberInPath(request))
}

/// Whether `job/{id}` passes the id to the controller as it was written.
pub(super) fn takes_any_id(version: ApiVersion) -> bool {
    !version.has(compat::JOB_PATH_PARSES_IDS)
}

fn with_ids(request: Request, ids: &[JobId], signal: Signal) -> Request {
    let signal = signal.number().to_string();
    request.json(&json!({"jobs": ids, "signal": signal, "flags": ["FULL_JOB"]}))
}

/// Like [`with_failures_by_job`], but a job that is already over is no failure.
fn unless_already_done(request: Request) -> Call<()> {
    with_failures_by_job(request)
        .accept_errors_if(|(), errors| errors.iter().all(|it| it.number == Some(ALREADY_DONE)))
}

pub(super) fn cannot_reach_alone(id: JobId) -> Error {
    Error::unsupported(format!(
        "this server's API cannot reach {id} without the other tasks of its array; name the whole \
         array as {}, or use Slurm's own commands",
        id.base()
    ))
}

pub(super) fn cannot_reach_federated(command: &str) -> Error {
    Error::unsupported(format!(
        "slurmrestd refuses to do this to any job of a federation; use {command}"
    ))
}

/// A reply with status 200 may list failures job by job. This treats them as errors.
pub(super) fn with_failures_by_job(request: Request) -> Call<()> {
    Call::new(request, |text| {
        Envelope::required(text)?;
        let (mut envelope, reply) = Envelope::split(text, std::marker::PhantomData::<Reply>)?;
        let failures = reply
            .outcomes
            .into_iter()
            .flatten()
            .filter_map(Outcome::failure);
        envelope.errors.extend(failures);
        Ok((envelope, ()))
    })
}

record! {
    struct Reply {
        outcomes: Option<Vec<Outcome>> = "status" | "results",
    }
}

record! {
    struct Outcome {
        number: Number = "error.code" | "error_code",
        text: Text = "error.string" | "error",
        description: Text = "error.message" | "why",
    }
}

impl Outcome {
    fn failure(self) -> Option<SlurmError> {
        let Number::Integer(number) = self.number else {
            return None;
        };
        (number != 0).then(|| SlurmError {
            number: number.try_into().ok(),
            text: self.text.0,
            description: self.description.0,
        })
    }
}
