//! The controller's jobs.

// Rustdoc shows the calls in this order, which the blank lines keep from being sorted.
mod read;
mod stream;

mod allocations;

mod control;

mod cancel_matching;
mod completion;
mod signal_rights;
mod update;

use std::collections::HashSet;

use super::Client;
use crate::{
    Error, ErrorKind, Result, dialect,
    model::{Job, JobFilter, JobId},
};

impl Client {
    /// All records of the job, array or heterogeneous job that `id` belongs to.
    async fn records_numbered_as(&self, id: JobId) -> Result<Vec<Job>> {
        let records = self.call(|server| dialect::jobs::by_number(server, id.base()));
        records.await.map_err(|error| match error.kind() {
            ErrorKind::NotFound => error.context(no_such_job(id)),
            _ => error,
        })
    }

    /// Fails unless each job whose owner has no name is known not to belong to the filter's users.
    async fn require_decided_owners(&self, filter: &JobFilter, jobs: &[Job]) -> Result<()> {
        let is_undecided = |job: &&Job| filter.matches(job).is_none();
        let undecided: Vec<&Job> = jobs.iter().filter(is_undecided).collect();
        let Some(example) = undecided.first() else {
            return Ok(());
        };
        let owners = jobs.iter().filter_map(|job| job.user.as_deref());
        let owners: HashSet<String> = owners.map(str::to_lowercase).collect();
        let all_lack_associations = self.server().await?.newest("slurmdb").is_some()
            && undecided.iter().all(|job| job.association_id.is_none());
        for name in filter.user_names() {
            // Either all jobs with this user's id have the name, or all would have an association.
            let is_decided = owners.contains(&name.to_lowercase())
                || all_lack_associations && self.has_association(name).await?;
            if !is_decided {
                return Err(Error::unsupported(format!(
                    "cannot tell whether job {} belongs to {name}, because neither slurmrestd's \
                     host nor accounting knows the name of its owner; give the user's Unix id \
                     instead of the name",
                    example.id
                )));
            }
        }
        Ok(())
    }
}

/// The records that are about `id`. It fails if there are none.
fn those_covering(id: JobId, mut records: Vec<Job>) -> Result<Vec<Job>> {
    Job::retain_covering(&mut records, id);
    if records.is_empty() {
        return Err(Error::new(ErrorKind::NotFound, no_such_job(id)));
    }
    Ok(records)
}

fn no_such_job(id: JobId) -> String {
    format!("the controller has no job {id}")
}

/// The tasks that have not started come after those that have.
fn sort(jobs: &mut [Job]) {
    jobs.sort_unstable_by_key(|job| (job.id.base(), job.array_tasks.is_some(), job.id));
}
