//! scontrol's commands for jobs.

mod allocations;
mod change;
mod record;

use std::{collections::HashMap, process::ExitCode};

use anyhow::Result;
pub use change::{change, update};
use slurmrest::model::{Job, JobFilter, JobId};

use super::Session;
use crate::stand_ins::{
    report,
    squeue::queue::{self, Scope},
};

/// `scontrol show job [ID]`.
pub async fn show(session: &Session, id: Option<&str>) -> Result<ExitCode> {
    let slurm = &session.cluster.client;
    let invalid = |_| report::verbatim("scontrol_print_job error: Invalid job id specified");
    let id: Option<JobId> = id.map(str::parse).transpose().map_err(invalid)?;
    let jobs = match id {
        None if session.shows_all => {
            queue::matching(slurm, JobFilter::default(), Scope::All).await?
        }
        None => queue::matching(slurm, JobFilter::default(), Scope::Local).await?,
        Some(id) => {
            let records = queue::numbered(slurm, id.base()).await?;
            Vec::from_iter(records.iter().filter_map(|job| queue::part_named(job, id)))
        }
    };
    // Before Slurm 26.05 this goes to standard output, as for other records.
    if let Some(id) = id.filter(|_| jobs.is_empty() && session.is_since(26, 5)) {
        return Err(report::verbatim(format!("Job {id} not found")));
    }
    let mut allocations = HashMap::new();
    if session.shows_details {
        allocations = allocations::lines(session, &jobs).await?;
    }
    let record = |job: &Job| {
        let allocation = allocations.remove(&job.id).unwrap_or_default();
        record::of(job, allocation, session)
    };
    let name = id.map(|id| id.to_string());
    session.show_records("Job", name.as_deref(), jobs.iter().map(record))
}
