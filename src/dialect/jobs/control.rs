//! Signalling and requeueing jobs.
//!
//! Several versions drop the `_4` of `123_4` and act on all of job 123. So a task or component is
//! named only to a route that is known to keep the suffix.

use std::{collections::BTreeMap, marker::PhantomData};

use reqwest::Method;
use serde_json::{Value, json};

use crate::{
    Error, Result, SlurmError, compat,
    dialect::wire::{Number, Text, record},
    model::{ApiVersion, Job, JobId, JobState, Signal},
    server::Server,
    transport::{
        Call, Envelope, Request,
        errno::{ALREADY_DONE, INVALID_JOB_ID, SIGNAL_FAILED},
    },
};

pub(super) const JOB: &str = "slurm/job/{}";

/// What became of one of the ids in [`cancel_many`].
pub(crate) struct CancelReport {
    pub id: JobId,
    /// `None` if all of it was spared.
    pub outcome: Option<Result<()>>,
    /// Whether it, or a task of it, was spared because of its state.
    pub has_other_state: bool,
}

/// Which of a job's processes get a signal.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Recipients {
    All,
    Steps,
    Script,
}

/// The ways to send a signal.
enum SignalRoute {
    /// `DELETE job/{id}`, where the controller treats the id as it treats scancel's.
    AsScancel(Request),
    /// `DELETE job/{id}`, where it keeps the suffix.
    IdInPath(Request),
    /// `DELETE jobs`.
    IdInBody(Request),
    /// `DELETE job/{id}`, where it drops the suffix.
    NumberInPath(Request),
}

/// Whether the job must be read, and go through [`signal_target`], before [`signal`] can take its id.
pub(crate) fn signal_needs_records(server: &Server, id: JobId, recipients: Recipients) -> bool {
    match signal_route(server, id, recipients) {
        Ok(SignalRoute::NumberInPath(_)) => !id.is_plain(),
        Ok(SignalRoute::IdInBody(_)) if id.is_task() => {
            server.release.has(compat::BULK_SIGNAL_SKIPS_LAST_TASK)
        }
        // A plain number may be a component's own.
        Ok(SignalRoute::IdInPath(_) | SignalRoute::IdInBody(_)) => {
            !id.is_task() && server.release.has(compat::SIGNAL_TRUSTS_COMPONENTS)
        }
        // Slurm 21.08 says of a component that does not exist that it is already over.
        Ok(SignalRoute::AsScancel(_)) => id.is_component(),
        Err(_) => false,
    }
}

/// Whether a signal that the controller has to deny [might hang it](compat::DENIED_SIGNAL_HANGS).
pub(crate) fn denial_may_hang(server: &Server) -> bool {
    server.release.has(compat::DENIED_SIGNAL_HANGS)
        && (server.newest("slurm")).is_some_and(|version| version.has(compat::BULK_SIGNAL))
        && !server.has_accounting
}

/// Sends a signal. Signalling a job that is over succeeds.
pub(crate) fn signal(
    server: &Server,
    id: JobId,
    signal: Signal,
    recipients: Recipients,
) -> Result<Call<()>> {
    let request = match signal_route(server, id, recipients)? {
        SignalRoute::NumberInPath(_) if !id.is_plain() => return Err(cannot_reach_alone(id)),
        SignalRoute::AsScancel(request)
        | SignalRoute::IdInPath(request)
        | SignalRoute::NumberInPath(request) => {
            let request = request.segment(id).query("signal", signal.number());
            match recipients {
                Recipients::All => request,
                some => request.query("flags", some.flag()),
            }
        }
        SignalRoute::IdInBody(request) => request.json(&signal_body(&[id], signal, recipients)),
    };
    Ok(unless_already_done(request))
}

/// The id by which a signal reaches this job, task or component, and nothing else. `records` are
/// those that cover it.
pub(crate) fn signal_target(
    server: &Server,
    id: JobId,
    recipients: Recipients,
    records: &[Job],
) -> Result<JobId> {
    if id.is_plain() {
        return Ok(id);
    }
    let [record] = records else {
        return Err(cannot_reach_alone(id));
    };
    let has_arrays_number = record.raw_id == id.base();
    let is_last_pending = has_arrays_number && record.id == id && record.state == JobState::Pending;
    match signal_route(server, id, recipients)? {
        SignalRoute::AsScancel(_) => Ok(id),
        // Its own number needs no `+`, which some releases misread in a path. That of the first
        // component stands for the whole job, as `+0` does.
        _ if !id.is_task() => Ok(record.raw_id.into()),
        SignalRoute::NumberInPath(_) if has_arrays_number => Err(cannot_reach_alone(id)),
        SignalRoute::NumberInPath(_) => Ok(record.raw_id.into()),
        _ if is_last_pending && server.release.has(compat::BULK_SIGNAL_SKIPS_LAST_TASK) => {
            Err(cannot_reach_alone(id))
        }
        _ => Ok(id),
    }
}

pub(crate) fn can_cancel_many(server: &Server) -> bool {
    bulk_route(server).is_ok() && !server.release.has(compat::BULK_SIGNAL_SKIPS_LAST_TASK)
}

/// Cancels several jobs or tasks at once, or only those of them that are in a state. A job that is
/// over or gone counts as cancelled.
pub(crate) fn cancel_many(
    server: &Server,
    ids: &[JobId],
    state: Option<&JobState>,
) -> Result<Call<Vec<CancelReport>>> {
    // With no id, some releases would cancel every job.
    if ids.is_empty() || !can_cancel_many(server) {
        return Err(Error::unsupported(
            "these jobs must be cancelled one by one",
        ));
    }
    let mut body = signal_body(ids, Signal::KILL, Recipients::All);
    if let Some(state) = state {
        body["job_state"] = json!([state]);
        // It lists the successes too, which tells an array that was spared only in part.
        body["flags"] = json!(["FULL_JOB", "VERBOSE"]);
    }
    let route = bulk_route(server)?;
    let (request, ids, tests_state) = (route.clone().json(&body), ids.to_vec(), state.is_some());
    // When Slurm refuses some of the jobs, it still cancels the others.
    let request = request.may_apply_in_part();
    Ok(Call::new(request, move |text| {
        Envelope::required(text)?;
        let (mut envelope, reply) = Envelope::split(text, PhantomData::<Reply>)?;
        let mut rows = BTreeMap::from_iter(ids.iter().map(|&id| (id, Vec::new())));
        for row in reply.outcomes.into_iter().flatten() {
            let Ok(named) = JobId::parse_list(&row.id.0) else {
                // It is not known which job was refused, so none may count as cancelled.
                envelope.errors.extend(row.failure());
                continue;
            };
            // A row names a task where the request named its array, and writes one task as `7_[3]`.
            for id in named {
                let asked = if rows.contains_key(&id) {
                    id
                } else {
                    id.base().into()
                };
                rows.entry(asked)
                    .and_modify(|rows| rows.push(row.failure()));
            }
        }
        let report = |(id, rows)| cancel_report(&route, id, rows, tests_state);
        Ok((envelope, rows.into_iter().map(report).collect()))
    }))
}

/// `rows` has the error, if any, of each record of the job.
fn cancel_report(
    request: &Request,
    id: JobId,
    mut rows: Vec<Option<SlurmError>>,
    tests_state: bool,
) -> CancelReport {
    let has_number = |row: &Option<SlurmError>, number| {
        (row.as_ref()).is_some_and(|error| error.number == Some(number))
    };
    rows.retain(|row| !has_number(row, ALREADY_DONE) && !has_number(row, INVALID_JOB_ID));
    let is_spared = |row: &mut Option<SlurmError>| tests_state && has_number(row, SIGNAL_FAILED);
    let has_other_state = rows.extract_if(.., is_spared).count() > 0;
    let is_partly_cancelled = rows.contains(&None);
    let outcome = match rows.into_iter().flatten().next() {
        Some(error) => {
            let error = request.refusal(error);
            Some(Err(error.with_may_have_applied(is_partly_cancelled)))
        }
        None => (is_partly_cancelled || !has_other_state).then_some(Ok(())),
    };
    CancelReport {
        id,
        outcome,
        has_other_state,
    }
}

pub(crate) fn requeue(server: &Server, id: JobId) -> Result<Call<()>> {
    let (_, request) = server.route(Method::GET, "slurm/job/{}/requeue")?;
    if let JobId::Component { leader, .. } = id {
        return Err(Error::invalid_input(format!(
            "Slurm requeues a heterogeneous job only as a whole; name it as {leader}"
        )));
    }
    Ok(with_failures_by_job(request.segment(id).changes_state()))
}

/// Prefers the routes that are right on every release that has them.
fn signal_route(server: &Server, id: JobId, recipients: Recipients) -> Result<SignalRoute> {
    let newer = server.route_with(compat::SIGNAL_REPORTS_BY_JOB, Method::DELETE, JOB);
    if let Ok((_, request)) = newer
        && !id.is_federated()
    {
        return Ok(SignalRoute::IdInPath(request));
    }
    if recipients == Recipients::All
        && let Ok((_, request)) = server.route_where(takes_any_id, Method::DELETE, JOB)
    {
        return Ok(SignalRoute::AsScancel(request));
    }
    if let Ok(request) = bulk_route(server)
        && !server.release.has(compat::BULK_SIGNAL_UNRELIABLE)
    {
        return Ok(SignalRoute::IdInBody(request));
    }
    if recipients != Recipients::All {
        return Err(Error::unsupported(
            "this server's API signals a job's script and steps only together, as scancel --full \
             does; one without the other needs Slurm 23.11.7 and v0.0.40",
        ));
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

fn bulk_route(server: &Server) -> Result<Request> {
    let (_, request) = server.route_with(compat::BULK_SIGNAL, Method::DELETE, "slurm/jobs")?;
    Ok(request)
}

impl Recipients {
    fn flag(self) -> &'static str {
        match self {
            Self::All => "FULL_JOB",
            Self::Steps => "FULL_STEPS_ONLY",
            Self::Script => "BATCH_JOB",
        }
    }
}

fn signal_body(ids: &[JobId], signal: Signal, recipients: Recipients) -> Value {
    json!({"jobs": ids, "signal": signal.number().to_string(), "flags": [recipients.flag()]})
}

/// Like [`with_failures_by_job`], but a job that is already over is no failure.
fn unless_already_done(request: Request) -> Call<()> {
    with_failures_by_job(request).accept_errors_if(|(), errors| {
        errors
            .iter()
            .all(|error| error.number == Some(ALREADY_DONE))
    })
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
        let (mut envelope, reply) = Envelope::split(text, PhantomData::<Reply>)?;
        let failures = reply.outcomes.iter().flatten().filter_map(Outcome::failure);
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
        id: Text = "step_id",
        number: Number = "error.code" | "error_code",
        text: Text = "error.string" | "error",
        description: Text = "error.message" | "why",
    }
}

impl Outcome {
    fn failure(&self) -> Option<SlurmError> {
        let Number::Integer(number) = self.number else {
            return None;
        };
        (number != 0).then(|| SlurmError {
            number: number.try_into().ok(),
            text: self.text.0.clone(),
            description: self.description.0.clone(),
        })
    }
}
