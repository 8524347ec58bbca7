//! scontrol's commands for jobs.

mod allocations;
mod change;
mod record;

use std::process::ExitCode;

use anyhow::Result;
pub use change::{change, update};
use slurmrest::model::{Job, JobFilter, JobId};

use super::Session;
use crate::{
    output,
    stand_ins::{report, squeue::queue},
};

/// `scontrol show job [ID]`.
pub async fn show(session: &Session, id: Option<&str>) -> Result<ExitCode> {
    let slurm = &session.cluster.client;
    let jobs = match id {
        None => queue::matching(slurm, JobFilter::default(), session.shows_all).await?,
        Some(text) => {
            let invalid =
                |_| report::verbatim("scontrol_print_job error: Invalid job id specified");
            let id: JobId = text.parse().map_err(invalid)?;
            let records = queue::numbered(slurm, id.base()).await?.into_iter();
            let jobs = Vec::from_iter(records.filter_map(|job| part_named(id, job)));
            if jobs.is_empty() {
                return not_found(session, id);
            }
            jobs
        }
    };
    if jobs.is_empty() && !session.is_quiet {
        output::line("No jobs in the system")?;
    }
    let detailed = if session.shows_details {
        &jobs[..]
    } else {
        &[]
    };
    let mut allocations = allocations::lines(session, detailed).await?;
    output::write(|out| {
        jobs.iter().try_for_each(|job| {
            let allocation = allocations.remove(&job.id).unwrap_or_default();
            session.write_record(out, &record::lines(job, allocation, session))
        })
    })?;
    Ok(ExitCode::SUCCESS)
}

/// Before Slurm 26.05 this goes to standard output.
fn not_found(session: &Session, id: JobId) -> Result<ExitCode> {
    let message = format!("Job {id} not found");
    if session.is_since(26, 5) {
        return Err(report::verbatim(message));
    }
    if !session.is_quiet {
        output::line(message)?;
    }
    Ok(ExitCode::FAILURE)
}

/// The record, if it is what `id` names. A shared record becomes that of the one task.
fn part_named(id: JobId, mut job: Job) -> Option<Job> {
    match (id, &job.array_tasks) {
        (JobId::Plain(_), _) => Some(job),
        (JobId::Task { index, .. }, Some(tasks)) if tasks.contains(index) != Some(false) => {
            for path in [&mut job.standard_output, &mut job.standard_error] {
                *path = (path.as_ref()).map(|path| path.replace("%a", &index.to_string()));
            }
            (job.id, job.array_tasks) = (id, None);
            Some(job)
        }
        _ => (job.id == id).then_some(job),
    }
}
