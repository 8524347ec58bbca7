//! scontrol's commands for jobs.

mod allocations;
mod change;
mod record;

use std::{collections::HashMap, process::ExitCode};

use anyhow::Result;
pub use change::{change, update};
use slurmrest::model::{Job, JobFilter, JobId};

use super::Session;
use crate::stand_ins::{report, squeue::queue};

/// `scontrol show job [ID]`.
pub async fn show(session: &Session, id: Option<&str>) -> Result<ExitCode> {
    let slurm = &session.cluster.client;
    let jobs = match id {
        None => queue::matching(slurm, JobFilter::default(), session.shows_all).await?,
        Some(text) => {
            let invalid =
                |_| report::verbatim("scontrol_print_job error: Invalid job id specified");
            let id: JobId = text.parse().map_err(invalid)?;
            let records = queue::numbered(slurm, id.base()).await?;
            let jobs = Vec::from_iter(records.iter().filter_map(|job| queue::part_named(job, id)));
            // Before Slurm 26.05 this goes to standard output.
            match (jobs.is_empty(), session.is_since(26, 5)) {
                (true, true) => return Err(report::verbatim(format!("Job {id} not found"))),
                (true, false) => return session.not_found("Job", Some(&id.to_string())),
                (false, _) => jobs,
            }
        }
    };
    let mut allocations = HashMap::new();
    if session.shows_details {
        allocations = allocations::lines(session, &jobs).await?;
    }
    let record = |job: &Job| {
        let allocation = allocations.remove(&job.id).unwrap_or_default();
        record::of(job, allocation, session)
    };
    session.show_records("Job", None, jobs.iter().map(record))
}
