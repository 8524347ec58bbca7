//! Signalling, holding and requeueing jobs.
//!
//! Several versions drop the `_4` of `123_4` and act on all of job 123, so a task or component is
//! only ever named to a route that is known to mind it.

use reqwest::Method;
use serde_json::json;

use super::fit_first;
use crate::{
    Error, ErrorKind, Result, SlurmError,
    dialect::wire::{Number, Text, record},
    model::{ApiVersion, Job, JobId, Release, Signal},
    negotiate::Api,
    transport::{Call, Envelope, Request},
};

const JOB: &str = "slurm/job/{}";
const ALREADY_DONE: i32 = 2021;

/// Whether [`signal`] can take this id. If not, it needs the [`sole_number`] of its record.
pub(crate) fn signal_takes(api: &Api, id: JobId) -> bool {
    signal_route(api, id).is_ok_and(|(version, _)| version != ApiVersion::V39 || is_plain(id))
}

/// Sends a signal to the script and every step. Signalling a job that is over succeeds.
pub(crate) fn signal(
    api: &Api,
    release: Option<Release>,
    id: JobId,
    signal: Signal,
) -> Result<Call<()>> {
    let (version, request) = signal_route(api, id)?;
    let discards_failures = release >= Some(Release::new(24, 11));
    let request = match version {
        ApiVersion::V39 if !is_plain(id) => return Err(cannot_single_out(id)),
        // The route for many jobs minds the suffix, and reports each job's failure.
        ApiVersion::V40 | ApiVersion::V41 if discards_failures || !is_plain(id) => {
            let (_, request) =
                api.route_among([version].into_iter(), Method::DELETE, "slurm/jobs")?;
            let signal = signal.number().to_string();
            request.json(&json!({"jobs": [id], "signal": signal, "flags": ["FULL_JOB"]}))
        }
        _ => request.segment(id).query("signal", signal.number()),
    };
    Ok(with_failures_by_job(request)
        .stands_despite(|(), errors| all_numbered(errors, ALREADY_DONE)))
}

/// The number that reaches this task or component, and nothing besides, in any version's signal.
pub(crate) fn sole_number(id: JobId, records: &[Job]) -> Result<JobId> {
    match (id, records) {
        // Slurm itself takes the first component for the whole job.
        (JobId::Component { .. }, [record]) => Ok(record.raw_id.into()),
        (_, [record]) if record.id == id && record.raw_id != id.base() => Ok(record.raw_id.into()),
        _ => Err(cannot_single_out(id)),
    }
}

/// The ids to pass to [`set_hold`] so as to reach `id`. `records` are those that cover it.
pub(crate) fn hold_targets(api: &Api, id: JobId, records: &[Job]) -> Result<Vec<JobId>> {
    let (version, _) = hold_route(api, id)?;
    if version < ApiVersion::V39 {
        return Ok(vec![id]);
    }
    // From v0.0.39 an update reaches the one record with that number, with all tasks that share it.
    let mut targets = Vec::new();
    for record in records {
        let is_shared = record
            .array_tasks
            .as_ref()
            .is_some_and(|it| it.count() > 1 || it.is_truncated());
        if is_shared && !is_plain(id) {
            return Err(cannot_single_out(id));
        }
        if !record.state.has_ended() {
            targets.push(record.raw_id.into());
        }
    }
    Ok(targets)
}

/// Holds or releases one of the [`hold_targets`] of `whole`.
pub(crate) fn set_hold(api: &Api, whole: JobId, target: JobId, is_held: bool) -> Result<Call<()>> {
    let (_, request) = hold_route(api, whole)?;
    let request = request.segment(target).json(&json!({"hold": is_held}));
    // For an array, v0.0.37 and v0.0.38 list the first task's result as an error, even a success.
    let call = with_failures_by_job(request).if_unchanged(|| ());
    Ok(call.stands_despite(|(), errors| {
        errors
            .iter()
            .all(|it| it.number.is_none() && it.description.contains("job array update"))
    }))
}

pub(crate) fn requeue(api: &Api, id: JobId) -> Result<Call<()>> {
    let (_, request) = api.route(Method::GET, "slurm/job/{}/requeue")?;
    Ok(with_failures_by_job(request.segment(id).changes_state()))
}

fn signal_route(api: &Api, id: JobId) -> Result<(ApiVersion, Request)> {
    let is_fit = move |&version: &ApiVersion| is_plain(id) || version != ApiVersion::V39;
    api.route_among(fit_first(is_fit), Method::DELETE, JOB)
}

fn hold_route(api: &Api, id: JobId) -> Result<(ApiVersion, Request)> {
    let is_task = matches!(id, JobId::Task { .. });
    api.route_among(
        fit_first(move |&version| !is_task || version < ApiVersion::V39),
        Method::POST,
        JOB,
    )
}

fn is_plain(id: JobId) -> bool {
    matches!(id, JobId::Plain(_))
}

fn all_numbered(errors: &[SlurmError], number: i32) -> bool {
    errors.iter().all(|error| error.number == Some(number))
}

fn cannot_single_out(id: JobId) -> Error {
    let message = format!(
        "this server's API cannot reach {id} without the other tasks of its array; name the whole \
         array as {}, or use Slurm's own commands",
        id.base()
    );
    Error::new(ErrorKind::Unsupported, message)
}

/// Counts the failures that a reply lists job by job, under status 200, among its errors.
fn with_failures_by_job(request: Request) -> Call<()> {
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
