//! The controller's jobs as Slurm's commands get them: in its order, and without the hidden ones.

use std::{cmp::Reverse, collections::HashMap};

use anyhow::Result;
use slurmrest::{
    Client, ErrorKind,
    model::{Job, JobFilter, JobFlag, JobId, Partition, PartitionFlag},
};

use crate::stand_ins::report;

/// The records under one number. Those of an array's tasks come newest first.
pub async fn numbered(slurm: &Client, number: u32) -> Result<Vec<Job>> {
    let mut jobs = slurm
        .job(number)
        .await
        .map_err(|error| match error.kind() {
            ErrorKind::NotFound => {
                report::verbatim("slurm_load_jobs error: Invalid job id specified")
            }
            _ => error.into(),
        })?;
    if jobs.iter().any(is_of_array) {
        jobs.sort_by_key(|job| (job.raw_id != number, Reverse(job.raw_id)));
    }
    Ok(jobs)
}

/// The matching jobs. Unless `shows_all`, those in partitions that the user cannot see are left out.
pub async fn matching(slurm: &Client, filter: JobFilter, shows_all: bool) -> Result<Vec<Job>> {
    let visible = async {
        if shows_all {
            return Ok(None);
        }
        visible_partitions(slurm).await
    };
    let (mut jobs, visible) = tokio::try_join!(slurm.jobs_matching(filter), visible)?;
    sort_as_made(&mut jobs);
    if let Some(visible) = visible {
        let is_visible = |name: &str| visible.iter().any(|partition| partition.name == name);
        jobs.retain(|job| job.partition.split(',').any(is_visible) && !is_on_sibling(job));
    }
    Ok(jobs)
}

/// `None` if they cannot be told, so that no job is to be left out.
async fn visible_partitions(slurm: &Client) -> slurmrest::Result<Option<Vec<Partition>>> {
    let partitions = match slurm.visible_partitions().await {
        Err(error) if error.kind() == ErrorKind::Unsupported => unhidden_partitions(slurm).await,
        partitions => partitions,
    };
    match partitions {
        Err(error) if error.kind() == ErrorKind::Permission => {
            report::not_given("the partitions, so jobs in hidden ones are listed too");
            Ok(None)
        }
        partitions => partitions.map(Some),
    }
}

/// For releases that cannot say what one user sees. Root sees all.
async fn unhidden_partitions(slurm: &Client) -> slurmrest::Result<Vec<Partition>> {
    let mut partitions = slurm.partitions().await?;
    if slurm.user_name().await? == "root" {
        return Ok(partitions);
    }
    partitions.retain(|partition| partition.has_flag(PartitionFlag::Hidden) != Some(true));
    let is_doubtful =
        |partition: &Partition| partition.flags.is_none() || !partition.allow_groups.is_empty();
    if partitions.iter().any(is_doubtful) {
        report::not_given("the partitions that are closed to this user, whose jobs are listed too");
    }
    Ok(partitions)
}

pub fn is_of_array(job: &Job) -> bool {
    matches!(job.id, JobId::Task { .. }) || job.array_tasks.is_some()
}

fn is_on_sibling(job: &Job) -> bool {
    !job.siblings.is_empty() || job.state_flags.contains(&JobFlag::Revoked)
}

/// The controller keeps records in the order in which it made them, which settles squeue's ties.
///
/// A task that leaves an array takes the array's record and a new number. The other tasks get a new
/// record, under the array's number.
fn sort_as_made(jobs: &mut [Job]) {
    jobs.sort_by_key(|job| (is_of_array(job) && job.raw_id == job.id.base(), job.raw_id));
    let mut last_split = HashMap::new();
    let mut places = HashMap::new();
    for job in jobs.iter().filter(|job| is_of_array(job)) {
        let array = job.id.base();
        places.insert(
            job.raw_id,
            last_split.insert(array, job.raw_id).unwrap_or(array),
        );
    }
    jobs.sort_by_cached_key(|job| places.get(&job.raw_id).copied().unwrap_or(job.raw_id));
}
