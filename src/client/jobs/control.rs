//! Cancelling, signalling, holding and requeueing jobs.

use super::those_covering;
use crate::{
    Client, Error, ErrorKind, Result,
    dialect::jobs::control,
    model::{Job, JobId, Signal},
};

impl Client {
    /// Cancels a job, a whole array or one task: `scancel`.
    ///
    /// A job that is already over counts as cancelled.
    ///
    /// ```no_run
    /// # async fn run(slurm: slurmrest::Client) -> slurmrest::Result<()> {
    /// use slurmrest::model::JobId;
    ///
    /// slurm.cancel(42).await?;
    /// slurm.cancel("43_7".parse::<JobId>()?).await?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`NotFound`](ErrorKind::NotFound) for an unknown job and [`Permission`](ErrorKind::Permission)
    /// for somebody else's, on every release. [`Unsupported`](ErrorKind::Unsupported) if the server's
    /// only routes would reach other tasks too.
    #[doc(alias = "scancel")]
    pub async fn cancel(&self, id: impl Into<JobId>) -> Result<()> {
        let id = id.into();
        let outcome = self.send_signal(id, Signal::KILL).await;
        self.explain_failure(outcome, "cancel", id).await
    }

    /// Sends a signal to a running job's script and all its steps: `scancel --full --signal`.
    ///
    /// # Errors
    ///
    /// As for [`cancel`](Self::cancel), and [`Rejected`](ErrorKind::Rejected) for a pending job. If
    /// only some tasks of an array refuse, the error [may have applied](Error::may_have_applied).
    #[doc(alias = "scancel")]
    pub async fn signal(&self, id: impl Into<JobId>, signal: Signal) -> Result<()> {
        let id = id.into();
        let outcome = self.send_signal(id, signal).await;
        self.explain_failure(outcome, "signal", id).await
    }

    /// Keeps a job, or every part of it, from starting: `scontrol hold`.
    ///
    /// ```no_run
    /// # async fn run(slurm: slurmrest::Client) -> slurmrest::Result<()> {
    /// slurm.hold_job(42).await?;
    /// slurm.release_job(42).await?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`Rejected`](ErrorKind::Rejected) for a job that has ended. From Slurm 24.05,
    /// [`Unsupported`](ErrorKind::Unsupported) for a task that still shares its
    /// [record](Job::array_tasks), and for a job of a federation. An array takes a request for each
    /// record, so after a failure some tasks [may be held](Error::may_have_applied).
    #[doc(alias = "scontrol")]
    pub async fn hold_job(&self, id: impl Into<JobId>) -> Result<()> {
        let id = id.into();
        let outcome = self.set_hold(id, true).await;
        self.explain_failure(outcome, "hold", id).await
    }

    /// Lets a held job start: `scontrol release`.
    ///
    /// # Errors
    ///
    /// As for [`hold_job`](Self::hold_job). [`Permission`](ErrorKind::Permission) if an
    /// administrator held the job and this user is not one.
    #[doc(alias = "scontrol")]
    pub async fn release_job(&self, id: impl Into<JobId>) -> Result<()> {
        let id = id.into();
        let outcome = self.set_hold(id, false).await;
        self.explain_failure(outcome, "release", id).await
    }

    /// Sends a running or finished job back to the queue: `scontrol requeue`.
    ///
    /// # Errors
    ///
    /// [`Unsupported`](ErrorKind::Unsupported) before Slurm 26.05. Otherwise as for
    /// [`signal`](Self::signal).
    #[doc(alias = "scontrol")]
    pub async fn requeue(&self, id: impl Into<JobId>) -> Result<()> {
        let id = id.into();
        let outcome = self.call(|server| control::requeue(server, id)).await;
        let outcome = self.mark_if_partial(outcome, id).await;
        self.explain_failure(outcome, "requeue", id).await
    }

    async fn send_signal(&self, mut id: JobId, signal: Signal) -> Result<()> {
        let server = self.server().await?;
        if control::signal_needs_records(&server, id) {
            id = control::signal_target(&server, id, &self.current_records(id).await?)?;
        }
        let outcome = self.call(|server| control::signal(server, id, signal));
        self.mark_if_partial(outcome.await, id).await
    }

    async fn set_hold(&self, id: JobId, is_held: bool) -> Result<()> {
        let records = self.current_records(id).await?;
        if records.iter().all(|record| record.state.has_ended()) {
            return Err(Error::new(ErrorKind::Rejected, "it has already ended"));
        }
        let targets = control::hold_targets(&*self.server().await?, id, &records)?;
        for (done, &target) in targets.iter().enumerate() {
            let update = self.call(|server| control::set_hold(server, id, target, is_held));
            let Err(error) = update.await else { continue };
            if done > 0 {
                let progress = format!("{done} of its {} records were changed", targets.len());
                return Err(error.context(progress).with_may_have_applied(true));
            }
            // Old versions update all records with one request, and any of them may refuse.
            let is_all_at_once = targets == [id] && records.len() > 1;
            if is_all_at_once && may_differ_between_records(&error, &records) {
                return Err(error.with_may_have_applied(true));
            }
            return Err(error);
        }
        Ok(())
    }

    async fn current_records(&self, id: JobId) -> Result<Vec<Job>> {
        those_covering(id, self.uncached().records_numbered_as(id).await?)
    }

    /// Slurm acts on each part of a job by itself, and reports a failure if any part refuses.
    async fn mark_if_partial(&self, outcome: Result<()>, id: JobId) -> Result<()> {
        match outcome {
            Err(error) if error.kind() == ErrorKind::Rejected && id.is_plain() => {
                let may_have_parts = match Box::pin(self.current_records(id)).await {
                    Ok(records) => records.len() > 1,
                    Err(lookup) => lookup.kind() != ErrorKind::NotFound,
                };
                let may_have_applied = may_have_parts || error.may_have_applied();
                Err(error.with_may_have_applied(may_have_applied))
            }
            outcome => outcome,
        }
    }

    async fn explain_failure(&self, outcome: Result<()>, action: &str, id: JobId) -> Result<()> {
        let Err(mut error) = outcome else {
            return Ok(());
        };
        if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::Rejected) {
            error = Box::pin(self.name_other_cluster(id, error)).await;
        }
        Err(error.context(format_args!("cannot {action} job {id}")))
    }
}

/// Whether some records of a job can have accepted an update that another refused with this error.
fn may_differ_between_records(error: &Error, records: &[Job]) -> bool {
    let is_held_by_admin = |job: &Job| job.reason.as_deref() == Some("JobHeldAdmin");
    match error.kind() {
        ErrorKind::Rejected => true,
        ErrorKind::Permission => {
            records.iter().any(is_held_by_admin) && !records.iter().all(is_held_by_admin)
        }
        _ => false,
    }
}
