//! Cancelling, signalling and requeueing jobs.

use super::those_covering;
use crate::{
    Client, Error, ErrorKind, Result, SlurmError,
    dialect::{
        jobs::control::{self, Recipients},
        polling::{self, Observation},
    },
    finder,
    model::{Job, JobId, JobState, Signal},
    transport::errno,
};

/// The number with which Slurm refuses scancel a pending component.
const NOT_WHOLE_JOB: i32 = 2108;

/// # Cancelling, signalling and requeueing a job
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
    /// for somebody else's, on every release. [`Rejected`](ErrorKind::Rejected) for a pending
    /// component of a heterogeneous job, other than the first, which stands for the whole job.
    /// [`Unsupported`](ErrorKind::Unsupported) if the server's only routes would reach other tasks too.
    #[doc(alias = "scancel")]
    pub async fn cancel(&self, id: impl Into<JobId>) -> Result<()> {
        let id = id.into();
        let outcome = self.send_signal(id, Signal::KILL, Recipients::All).await;
        self.explain_failure(outcome, "cancel", id).await
    }

    /// Sends a signal to a running job's script and all its steps: `scancel --full --signal`.
    ///
    /// The steps get it from `srun`, which passes on USR1 and USR2 but not every signal. A script
    /// that does not trap it usually dies of it, and the job ends. To spare the script, use
    /// [`signal_steps`](Self::signal_steps).
    ///
    /// # Errors
    ///
    /// As for [`cancel`](Self::cancel), and [`Rejected`](ErrorKind::Rejected) for a pending job. If
    /// only some tasks of an array refuse, the error [may have applied](Error::may_have_applied).
    #[doc(alias = "scancel")]
    pub async fn signal(&self, id: impl Into<JobId>, signal: Signal) -> Result<()> {
        let id = id.into();
        let outcome = self.send_signal(id, signal, Recipients::All).await;
        self.explain_failure(outcome, "signal", id).await
    }

    /// Sends a signal to a running job's steps, and spares its script: `scancel --signal`.
    ///
    /// The steps are what `srun` has started. Unlike in scancel, [`Signal::KILL`] ends only them,
    /// and the script goes on.
    ///
    /// ```no_run
    /// # async fn run(slurm: slurmrest::Client) -> slurmrest::Result<()> {
    /// use slurmrest::model::Signal;
    ///
    /// slurm.signal_steps(42, Signal::USR2).await?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`signal`](Self::signal), and [`Unsupported`](ErrorKind::Unsupported) before Slurm
    /// 23.11.7.
    #[doc(alias = "scancel")]
    pub async fn signal_steps(&self, id: impl Into<JobId>, signal: Signal) -> Result<()> {
        let id = id.into();
        let outcome = self.send_signal(id, signal, Recipients::Steps).await;
        self.explain_failure(outcome, "signal", id).await
    }

    /// Sends a signal to the shell that runs a job's script, and to nothing that the shell has
    /// started: `scancel --batch --signal`.
    ///
    /// # Errors
    ///
    /// As for [`signal_steps`](Self::signal_steps).
    #[doc(alias = "scancel")]
    pub async fn signal_script(&self, id: impl Into<JobId>, signal: Signal) -> Result<()> {
        let id = id.into();
        let outcome = self.send_signal(id, signal, Recipients::Script).await;
        self.explain_failure(outcome, "signal", id).await
    }

    /// Sends a running or finished job back to the queue: `scontrol requeue`.
    ///
    /// # Errors
    ///
    /// [`Unsupported`](ErrorKind::Unsupported) before Slurm 26.05.
    /// [`InvalidInput`](ErrorKind::InvalidInput) for a component, since Slurm requeues a
    /// heterogeneous job only as a whole. Otherwise as for [`signal`](Self::signal).
    #[doc(alias = "scontrol")]
    pub async fn requeue(&self, id: impl Into<JobId>) -> Result<()> {
        let id = id.into();
        let outcome = self.call(|server| control::requeue(server, id)).await;
        let outcome = self.mark_if_partial(outcome, id).await;
        self.explain_failure(outcome, "requeue", id).await
    }

    async fn send_signal(&self, id: JobId, signal: Signal, recipients: Recipients) -> Result<()> {
        let target = Box::pin(self.checked_signal_target(id, recipients)).await?;
        let outcome = self.call(|server| control::signal(server, target, signal, recipients));
        let outcome = outcome.await.map_err(|error| match error.slurm_number() {
            // That is how Slurm says that the job is not running.
            Some(errno::JOB_IN_TRANSITION) if signal != Signal::KILL => {
                error.with_kind(ErrorKind::Rejected)
            }
            _ => error,
        });
        self.mark_if_partial(outcome, target).await
    }

    /// The id by which a signal reaches what `id` names and nothing else. It fails where scancel
    /// would refuse, but slurmrestd would do harm.
    pub(crate) async fn checked_signal_target(
        &self,
        id: JobId,
        recipients: Recipients,
    ) -> Result<JobId> {
        let may_hang = self.denied_signal_may_hang().await?;
        let server = self.server().await?;
        if !may_hang && !control::signal_needs_records(&server, id, recipients) {
            return Ok(id);
        }
        if !may_hang && id.is_plain() && !self.may_be_component(id).await? {
            return Ok(id);
        }
        let records = match self.current_records(id).await {
            // `PrivateData` may hide the job, and then the controller denies the signal.
            Err(error) if error.kind() == ErrorKind::NotFound && id.is_plain() && !may_hang => {
                return Ok(id);
            }
            records => records?,
        };
        if let Some(job) = records.iter().find(|job| !job.state.has_ended()) {
            self.require_right_to_signal(job).await?;
        }
        if let [job] = &records[..] {
            require_cancellable_alone(job)?;
        }
        control::signal_target(&server, id, recipients, &records)
    }

    async fn may_be_component(&self, id: JobId) -> Result<bool> {
        let rows = self.current_states(id).await?;
        Ok(rows.is_none_or(|rows| rows.iter().any(|row| row.id.is_component())))
    }

    async fn count_records(&self, id: JobId) -> Result<usize> {
        match self.current_states(id).await? {
            Some(rows) => Ok(rows.len()),
            None => Ok(self.current_records(id).await?.len()),
        }
    }

    /// A row for each record of a job, if the server can tell. That is a hundredth of the bytes of
    /// an array's records, and spares the list of all jobs that reading one of a federation costs.
    async fn current_states(&self, id: JobId) -> Result<Option<Vec<Observation>>> {
        let (slurm, numbers) = (self.uncached(), [id.base()]);
        if !finder::are_states_safe(&slurm).await? {
            return Ok(None);
        }
        let rows = slurm.call_if_supported(|server| polling::states_of(server, &numbers));
        Ok(rows.await?.flatten())
    }

    pub(super) async fn current_records(&self, id: JobId) -> Result<Vec<Job>> {
        those_covering(id, self.uncached().records_numbered_as(id).await?)
    }

    /// Slurm acts on each part of a job by itself, and reports a failure if any part refuses.
    async fn mark_if_partial(&self, outcome: Result<()>, id: JobId) -> Result<()> {
        match outcome {
            Err(error) if error.kind() == ErrorKind::Rejected && id.is_plain() => {
                let may_have_parts = match Box::pin(self.count_records(id)).await {
                    Ok(count) => count > 1,
                    Err(lookup) => lookup.kind() != ErrorKind::NotFound,
                };
                let may_have_applied = may_have_parts || error.may_have_applied();
                Err(error.with_may_have_applied(may_have_applied))
            }
            outcome => outcome,
        }
    }

    pub(super) async fn explain_failure(
        &self,
        outcome: Result<()>,
        action: &str,
        id: JobId,
    ) -> Result<()> {
        let Err(mut error) = outcome else {
            return Ok(());
        };
        if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::Rejected) {
            error = Box::pin(self.name_other_cluster(id, error)).await;
        }
        if error.slurm_number() == Some(errno::INVALID_USER) {
            error =
                error.context("only its owner, a coordinator of its account or an operator may");
        }
        Err(error.context(format_args!("cannot {action} job {id}")))
    }
}

/// Without one of its components a pending job can never start, and it keeps nodes from others.
/// A signal to the first component reaches them all.
pub(super) fn require_cancellable_alone(job: &Job) -> Result<()> {
    match job.id {
        JobId::Component {
            leader,
            offset: 1..,
        } if job.state == JobState::Pending => Err(Error::new(
            ErrorKind::Rejected,
            format!(
                "it is a pending component of heterogeneous job {leader}, whose other components \
                 could never start without it; name the whole job as {leader}"
            ),
        )
        .with_slurm_errors(vec![SlurmError::new(NOT_WHOLE_JOB, "")])),
        _ => Ok(()),
    }
}
