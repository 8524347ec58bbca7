//! The controller's jobs.

mod cancel_matching;
mod completion;
mod control;
mod signal_rights;
mod stream;
mod update;

use std::collections::HashSet;

use super::Client;
use crate::{
    Error, ErrorKind, Result, dialect,
    model::{Job, JobFilter, JobId},
};

impl Client {
    /// Every job that the controller holds, in order of id: `squeue --all --states=all`.
    ///
    /// On a large site this is many megabytes. To follow jobs, use the [watcher](Self::watcher).
    /// To go through them without keeping them all, use [`stream_jobs`](Self::stream_jobs).
    ///
    /// ```no_run
    /// # async fn run(slurm: slurmrest::Client) -> slurmrest::Result<()> {
    /// for job in slurm.jobs().await? {
    ///     println!("{} is {}", job.id, job.state);
    /// }
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`Unavailable`](ErrorKind::Unavailable) while the controller is down. Jobs that the site hides
    /// from this user are left out, with no error.
    #[doc(alias = "squeue")]
    pub async fn jobs(&self) -> Result<Vec<Job>> {
        let mut jobs = self.call(dialect::jobs::list).await?;
        self.complete(&mut jobs).await;
        sort(&mut jobs);
        Ok(jobs)
    }

    /// Some of the [`jobs`](Self::jobs). slurmrestd has no filters, so this costs as much as all.
    ///
    /// ```no_run
    /// # async fn run(slurm: slurmrest::Client) -> slurmrest::Result<()> {
    /// use slurmrest::model::{JobFilter, JobState};
    ///
    /// let filter = JobFilter::default().user("ada").state(JobState::Pending);
    /// let waiting = slurm.jobs_matching(filter).await?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`jobs`](Self::jobs). [`Unsupported`](ErrorKind::Unsupported) if the filter names a
    /// user, and neither slurmrestd's host nor accounting can tell whether some job is theirs.
    #[doc(alias = "squeue")]
    pub async fn jobs_matching(&self, filter: JobFilter) -> Result<Vec<Job>> {
        let mut jobs = self.jobs().await?;
        self.require_decided_owners(&filter, &jobs).await?;
        jobs.retain(|job| filter.matches(job) == Some(true));
        Ok(jobs)
    }

    /// The controller's records of one job, in order of id: `scontrol show job ID`.
    ///
    /// That is one record, unless `id` is a whole array or heterogeneous job.
    ///
    /// ```no_run
    /// # async fn run(slurm: slurmrest::Client) -> slurmrest::Result<()> {
    /// for record in slurm.job(42).await? {
    ///     println!("{} writes to {:?}", record.id, record.standard_output);
    /// }
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`NotFound`](ErrorKind::NotFound), also for a job that ended some minutes ago.
    /// [`find_job`](Self::find_job) finds those too.
    #[doc(alias = "scontrol")]
    pub async fn job(&self, id: impl Into<JobId>) -> Result<Vec<Job>> {
        let id = id.into();
        let mut records = self.records_numbered_as(id).await?;
        self.complete(&mut records).await;
        let mut records = those_covering(id, records)?;
        if let (JobId::Task { index, .. }, [shared]) = (id, &mut records[..])
            && shared
                .array_tasks
                .take_if(|tasks| tasks.contains(index) == Some(true))
                .is_some()
        {
            shared.id = id;
            dialect::jobs::set_task_in_output_paths(shared);
        }
        sort(&mut records);
        Ok(records)
    }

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
    records.retain(|record| record.covers(id));
    // A task with a record of its own is not also in the part of a list that was cut off.
    if id.is_task() && records.len() > 1 {
        records.retain(|record| record.id == id);
    }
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
