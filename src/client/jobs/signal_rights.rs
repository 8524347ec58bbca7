//! Keeps a signal to another user's job from [hanging slurmctld](crate::compat::DENIED_SIGNAL_HANGS).

use crate::{
    Client, Result,
    dialect::jobs::{control, update},
    model::{Job, JobFilter, JobId},
    transport::errno,
};

impl Client {
    /// Whether slurmctld might hang if it has to deny this user a signal.
    pub(crate) async fn denied_signal_may_hang(&self) -> Result<bool> {
        Ok(control::denial_may_hang(&*self.current_server().await?)
            && !self.user_name().await.is_ok_and(|name| name == "root"))
    }

    /// Fails if a signal to this job might hang slurmctld.
    pub(crate) async fn require_safe_signal(&self, id: JobId) -> Result<()> {
        if !self.denied_signal_may_hang().await? {
            return Ok(());
        }
        let records = self.uncached().records_numbered_as(id).await?;
        self.require_right_to_signal(&records).await
    }

    /// Whether one request may signal all the jobs that match, without a check of each.
    pub(super) async fn may_signal_together(
        &self,
        jobs: &[Job],
        filter: &JobFilter,
    ) -> Result<bool> {
        if !self.denied_signal_may_hang().await? {
            return Ok(true);
        }
        let matching = Vec::from_iter(jobs.iter().filter(|job| filter.matches(job) == Some(true)));
        Ok(self.require_right_to_signal(matching).await.is_ok())
    }

    /// Tries this user's right to another's job with an update that changes nothing. Without
    /// accounting only root and SlurmUser have that right, so one job decides for all.
    async fn require_right_to_signal(&self, jobs: impl IntoIterator<Item = &Job>) -> Result<()> {
        let user = self.user_name().await.ok();
        let is_own = |job: &Job| job.user.is_some() && job.user == user;
        let mut unfinished = jobs.into_iter().filter(|job| !job.state.has_ended());
        let Some(job) = unfinished.find(|job| !is_own(job)) else {
            return Ok(());
        };
        match self.call(|server| update::nothing(server, job)).await {
            // The controller looks at the job's state after the user's right.
            Err(error) if error.slurm_number() == Some(errno::JOB_FINISHED) => Ok(()),
            outcome => outcome.map_err(|error| error.with_may_have_applied(false)),
        }
    }
}
