//! The controller's jobs as Slurm's commands get them: in its order, and without the hidden ones.

use std::{
    cmp::Reverse,
    collections::{HashMap, HashSet},
};

use anyhow::{Error, Result};
use slurmrest::{
    Client, ErrorKind,
    model::{Job, JobFilter, JobFlag, JobId, Partition},
};

use crate::stand_ins::{report, site};

/// The records under one number. Those of an array's tasks come newest first.
pub async fn numbered(slurm: &Client, number: u32) -> Result<Vec<Job>> {
    let unknown = "slurm_load_jobs error: Invalid job id specified";
    let mut jobs = match slurm.job(number).await {
        Err(error) if error.kind() == ErrorKind::NotFound => return Err(report::verbatim(unknown)),
        jobs => jobs?,
    };
    if jobs.iter().any(is_of_array) {
        jobs.sort_by_key(|job| (job.raw_id != number, Reverse(job.raw_id)));
    }
    Ok(jobs)
}

/// Which of the controller's records a listing has.
#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    /// Those in the partitions that the user can see, unless a sibling has taken the job.
    Local,
    /// Those in the partitions that the user can see.
    Federation,
    All,
}

pub async fn matching(slurm: &Client, filter: JobFilter, scope: Scope) -> Result<Vec<Job>> {
    let visible = async {
        if scope == Scope::All {
            return Ok(None);
        }
        visible_partitions(slurm).await
    };
    let jobs = async { Ok(slurm.jobs_matching(filter).await?) };
    let (mut jobs, visible) = tokio::try_join!(jobs, visible)?;
    sort_as_made(&mut jobs);
    if let Some(visible) = visible {
        let is_visible = |name: &str| visible.iter().any(|partition| partition.name == name);
        jobs.retain(|job| job.partition.split(',').any(is_visible));
    }
    if scope == Scope::Local {
        jobs.retain(|job| !is_on_sibling(job));
    }
    Ok(jobs)
}

/// `None` if they cannot be told, so that no job is to be left out.
async fn visible_partitions(slurm: &Client) -> Result<Option<Vec<Partition>>> {
    let is_private = |error: &Error| {
        error.downcast_ref().map(slurmrest::Error::kind) == Some(ErrorKind::Permission)
    };
    match site::partitions(slurm, false).await {
        Err(error) if is_private(&error) => {
            report::not_given("the partitions, so jobs in hidden ones are listed too");
            Ok(None)
        }
        partitions => partitions.map(Some),
    }
}

pub fn is_of_array(job: &Job) -> bool {
    matches!(job.id, JobId::Task { .. }) || job.array_tasks.is_some()
}

/// Whether `id` names the record, or a task that may wait in it.
pub fn is_named(job: &Job, id: JobId) -> bool {
    match (id, &job.array_tasks) {
        (JobId::Task { array, index }, Some(tasks)) => {
            array == job.id.base() && tasks.contains(index) != Some(false)
        }
        _ => id.includes(job.id) || id == job.raw_id.into(),
    }
}

/// As much of a record as `id` names. A shared record becomes that of the one task.
pub fn part_named(job: &Job, id: JobId) -> Option<Job> {
    let mut job = is_named(job, id).then(|| job.clone())?;
    if let JobId::Task { index, .. } = id
        && job.array_tasks.take().is_some()
    {
        job.id = id;
        for path in [&mut job.standard_output, &mut job.standard_error] {
            *path = (path.as_ref()).map(|path| path.replace("%a", &index.to_string()));
        }
    }
    Some(job)
}

fn is_on_sibling(job: &Job) -> bool {
    !job.siblings.is_empty() || job.state_flags.contains(&JobFlag::Revoked)
}

/// The controller keeps records in the order in which it made them, which settles squeue's ties.
///
/// A task that leaves an array takes the array's record and a new number. The other tasks get a new
/// record, under the array's number.
fn sort_as_made(jobs: &mut [Job]) {
    jobs.sort_by_cached_key(|job| (is_of_array(job) && job.raw_id == job.id.base(), job.raw_id));
    let numbers = HashSet::<u32>::from_iter(jobs.iter().map(|job| job.raw_id));
    let (mut last_splits, mut places) = (HashMap::new(), HashMap::new());
    for job in jobs.iter().filter(|job| is_of_array(job)) {
        let (array, before) = (job.id.base(), job.raw_id.saturating_sub(1));
        // A gap before the first task's number is likely an earlier task that has been purged.
        let follows_gap =
            matches!(job.id, JobId::Task { index: 1.., .. }) && !numbers.contains(&before);
        let first = if follows_gap { before } else { array }.max(array);
        let last_split = last_splits.insert(array, job.raw_id);
        places.insert(job.raw_id, last_split.unwrap_or(first));
    }
    jobs.sort_by_cached_key(|job| places.get(&job.raw_id).copied().unwrap_or(job.raw_id));
}
