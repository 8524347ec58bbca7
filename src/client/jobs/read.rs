//! Reading the controller's jobs.

use super::those_covering;
use crate::{
    Client, Result, dialect,
    finder::{self, owners::Owners},
    model::{Job, JobFilter, JobId},
};

/// # Reading the queue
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
    /// [`Unavailable`](crate::ErrorKind::Unavailable) while the controller is down. Jobs that the site hides
    /// from this user are left out, with no error.
    #[doc(alias = "squeue")]
    pub async fn jobs(&self) -> Result<Vec<Job>> {
        let mut jobs = self.call(dialect::jobs::list).await?;
        self.complete(&mut jobs).await;
        jobs.sort_unstable_by_key(Job::sort_key);
        Ok(jobs)
    }

    /// Some of the [`jobs`](Self::jobs).
    ///
    /// A filter with an id, a user, an account or a job's name costs about what its matches cost.
    /// slurmrestd has no way to narrow the others, so they cost as much as all jobs.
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
    /// As for [`jobs`](Self::jobs). [`Unsupported`](crate::ErrorKind::Unsupported) if the filter names a
    /// user, and neither slurmrestd's host nor accounting can tell whether some job is theirs.
    #[doc(alias = "squeue")]
    pub async fn jobs_matching(&self, filter: JobFilter) -> Result<Vec<Job>> {
        let is_wanted = |state: &_, flags: &_| filter.matches_state(state, flags);
        let mut jobs = finder::records_for(self, &filter, &is_wanted).await?;
        self.complete(&mut jobs).await;
        let filter = Owners::of(&filter, jobs.iter()).decided_with(self).await?;
        jobs.retain(|job| filter.matches(job) == Some(true));
        jobs.sort_unstable_by_key(Job::sort_key);
        Ok(jobs)
    }

    /// The controller's records of one job, in order of id: `scontrol show job ID`.
    ///
    /// That is one record, unless `id` is a whole array or heterogeneous job. See also
    /// [the other ways to look up a job](Self#looking-up-a-job).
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
    /// [`NotFound`](crate::ErrorKind::NotFound), also for a job that ended some minutes ago.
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
        records.sort_unstable_by_key(Job::sort_key);
        Ok(records)
    }
}
