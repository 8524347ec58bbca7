//! Keeps a signal to another user's job from [hanging slurmctld](crate::compat::DENIED_SIGNAL_HANGS).

use crate::{
    Client, Result,
    dialect::jobs::{control, update},
    model::Job,
    transport::errno,
};

impl Client {
    /// Whether slurmctld might hang if it has to deny this user a signal.
    pub(crate) async fn denied_signal_may_hang(&self) -> Result<bool> {
        Ok(control::denial_may_hang(&*self.current_server().await?)
            && !self.user_name().await.is_ok_and(|name| name == "root"))
    }

    /// Where a denial might hang slurmctld, tries this user's right to another's job with an update
    /// that changes nothing. The answer holds for every job of that owner.
    pub(super) async fn require_right_to_signal(&self, job: &Job) -> Result<()> {
        if !self.denied_signal_may_hang().await?
            || job.user.is_some() && job.user == self.user_name().await.ok()
        {
            return Ok(());
        }
        match self.call(|server| update::nothing(server, job)).await {
            // The controller looks at the job's state after the user's right.
            Err(error) if error.slurm_number() == Some(errno::JOB_FINISHED) => Ok(()),
            outcome => outcome.map_err(|error| error.with_may_have_applied(false)),
        }
    }
}
