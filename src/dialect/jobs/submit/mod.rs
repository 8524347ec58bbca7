//! Submitting a batch job, through the newest API version that can take all of it.

mod body;
mod submission;

use reqwest::Method;
#[cfg(test)]
pub(crate) use submission::describe_versions;
pub(crate) use submission::{Component, Requirement, Submission, limit_field};

use crate::{
    Error, Result, SlurmError, compat,
    dialect::wire::{Number, record},
    model::{ApiVersion, JobId, Submitted},
    server::Server,
    transport::{Call, Envelope, Subject, errno},
};

const ROUTE: &str = "slurm/job/submit";

record! {
    struct Reply {
        id: Number = "job_id",
        message: Option<String> = "job_submit_user_msg",
    }
}

/// Gives the new job, if the reply has its id.
pub(crate) fn submit(server: &Server, submission: &Submission) -> Result<Call<Option<Submitted>>> {
    let (newest, _) = server.route(Method::POST, ROUTE)?;
    let obstacles = |version| body::obstacles(submission, version, server.release);
    let (version, request) = server
        .route_where(|version| obstacles(version).is_empty(), Method::POST, ROUTE)
        .map_err(|_| unsupported(server, obstacles))?;

    let mut warnings = submission.warnings.clone();
    if newest.has(compat::OOM_KILL_STEP) && !version.has(compat::OOM_KILL_STEP) {
        warnings.push(format!(
            "only API {version} takes these options, and it gives the job OOMKillStep=0 instead \
             of the site's setting"
        ));
    }
    let body = body::body(submission, version, server.release);
    let request = request.about(Subject::NewJob).json(&body);
    let read = move |reply: Reply, envelope: &Envelope| {
        let id = reply.id.positive()?;
        let message = reply.message.unwrap_or_default();
        let lines = message.lines().filter(|line| !line.trim().is_empty());
        Some(Submitted {
            id: JobId::Plain(id),
            messages: lines.map(str::to_owned).collect(),
            warnings: [warnings.clone(), unread_fields(envelope)].concat(),
        })
    };
    // A reply with an id means that the job exists, whatever errors it lists.
    Ok(Call::object(request, read).accept_errors_if(|job, _| job.is_some()))
}

/// What the server says of fields that it did not read. Its other warnings and errors only tell why
/// the job is waiting.
fn unread_fields(envelope: &Envelope) -> Vec<String> {
    let ignored = (envelope.warnings.iter()).filter(|warning| warning.contains("Ignoring"));
    let is_parse_error = |error: &&SlurmError| error.number >= Some(errno::PARSE_FAILURE);
    let unparsed = envelope.errors.iter().filter(is_parse_error);
    (ignored.cloned().chain(unparsed.map(ToString::to_string))).collect()
}

/// The error for a job that no API version takes. It names the obstacles that all versions share,
/// or every obstacle if they share none.
fn unsupported(server: &Server, obstacles: impl Fn(ApiVersion) -> Vec<String>) -> Error {
    let is_offered = |&version: &ApiVersion| {
        let route = server.route_where(|offered| offered == version, Method::POST, ROUTE);
        route.is_ok()
    };
    let by_version: Vec<_> = ApiVersion::all()
        .filter(is_offered)
        .map(obstacles)
        .collect();
    let mut reasons = by_version.concat();
    reasons.sort();
    reasons.dedup();
    let is_everywhere = |reason: &String| by_version.iter().all(|reasons| reasons.contains(reason));
    let release = server.release;
    let problem = if reasons.iter().any(is_everywhere) {
        reasons.retain(is_everywhere);
        format!("slurmrestd {release} cannot take this job")
    } else {
        format!("no one API version of slurmrestd {release} takes all of these options")
    };
    Error::unsupported(format!("{problem}: {}", reasons.join("; ")))
}
