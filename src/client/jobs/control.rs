//! Cancelling, signalling and requeueing jobs.

use super::those_covering;
use crate::{
    Client, Error, ErrorKind, Result,
    dialect::jobs::control,
    model::{ArrayTasks, Job, JobFilter, JobId, Outcomes, Signal},
    transport::errno,
};

/// How many jobs one request cancels, where the server can take several.
const MAX_AT_ONCE: usize = 500;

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

    /// Cancels every unfinished job that matches: `scancel --user`, `--name`, `--state` and so on.
    ///
    /// It lists the jobs first, which costs as much as [`jobs`](Self::jobs). It is no error if none
    /// matches.
    ///
    /// ```no_run
    /// # async fn run(slurm: slurmrest::Client) -> slurmrest::Result<()> {
    /// use slurmrest::model::{JobFilter, JobState};
    ///
    /// let waiting = JobFilter::default().user("ada").state(JobState::Pending);
    /// let cancelled = slurm.cancel_matching(waiting).await?.into_result()?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`InvalidInput`](ErrorKind::InvalidInput) for a filter that every job matches. Otherwise as
    /// for [`jobs_matching`](Self::jobs_matching). Each job fails by itself, as for
    /// [`cancel`](Self::cancel).
    #[doc(alias = "scancel")]
    pub async fn cancel_matching(&self, filter: JobFilter) -> Result<Outcomes<JobId>> {
        if filter.is_empty() {
            return Err(Error::invalid_input(
                "the filter matches every job; name a user, a job name, a state or a partition",
            ));
        }
        let jobs = self.uncached().jobs().await?;
        self.require_decided_owners(&filter, &jobs).await?;
        let may_send_together = self.may_signal_together(&jobs, &filter).await?;
        let mut outcomes = Outcomes::default();
        let mut outage = None;
        for batch in ids_to_cancel(&jobs, &filter)?.chunks(MAX_AT_ONCE) {
            if let Some(error) = &outage {
                outcomes.extend(skipped(batch, error, false));
                continue;
            }
            let cancelled = if may_send_together {
                Box::pin(self.cancel_batch(batch, &mut outcomes)).await
            } else {
                Box::pin(self.cancel_each(batch, false, &mut outcomes)).await
            };
            outage = cancelled.err();
        }
        Ok(outcomes)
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

    /// Adds the outcome of each job. It fails if there is no point in trying more.
    async fn cancel_batch(&self, ids: &[JobId], outcomes: &mut Outcomes<JobId>) -> Result<()> {
        let all = self.call_if_supported(|server| control::cancel_many(server, ids));
        let may_be_cancelled = match all.await {
            Ok(Some(())) => {
                outcomes.succeeded.extend(ids);
                return Ok(());
            }
            Ok(None) => false,
            // When Slurm refuses some of the jobs, it still cancels the others.
            Err(error) => error.may_have_applied() || !is_outage(&error),
        };
        // Cancelling twice does no harm, and this tells which jobs were refused.
        self.cancel_each(ids, may_be_cancelled, outcomes).await
    }

    /// Like [`cancel_batch`](Self::cancel_batch), with a request for each job.
    async fn cancel_each(
        &self,
        ids: &[JobId],
        may_be_cancelled: bool,
        outcomes: &mut Outcomes<JobId>,
    ) -> Result<()> {
        for (place, &id) in ids.iter().enumerate() {
            match self.cancel_listed(id).await {
                Err(error) if is_outage(&error) => {
                    let may_have_applied = may_be_cancelled || error.may_have_applied();
                    let own = error.clone().with_may_have_applied(may_have_applied);
                    outcomes.failed.push((id, own));
                    outcomes.extend(skipped(&ids[place + 1..], &error, may_be_cancelled));
                    return Err(error);
                }
                outcome => outcomes.extend([(id, outcome)]),
            }
        }
        Ok(())
    }

    /// Cancels a job that was just listed. A task that is not found counts as cancelled, because
    /// one without a record of its own leaves no trace.
    async fn cancel_listed(&self, id: JobId) -> Result<()> {
        match self.cancel(id).await {
            Err(error) if id.is_task() && error.kind() == ErrorKind::NotFound => Ok(()),
            outcome => outcome,
        }
    }

    async fn send_signal(&self, mut id: JobId, signal: Signal) -> Result<()> {
        Box::pin(self.require_safe_signal(id)).await?;
        let server = self.server().await?;
        if control::signal_needs_records(&server, id) {
            id = control::signal_target(&server, id, &self.current_records(id).await?)?;
        }
        let outcome = self.call(|server| control::signal(server, id, signal));
        self.mark_if_partial(outcome.await, id).await
    }

    pub(super) async fn current_records(&self, id: JobId) -> Result<Vec<Job>> {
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

/// Whether the next request would fail in the same way, whichever job it is for.
fn is_outage(error: &Error) -> bool {
    matches!(
        error.kind(),
        ErrorKind::Unavailable | ErrorKind::Authentication
    )
}

/// The outcomes of jobs that were not tried one by one, because of an outage.
fn skipped(
    ids: &[JobId],
    outage: &Error,
    may_be_cancelled: bool,
) -> impl Iterator<Item = (JobId, Result<()>)> {
    ids.iter().map(move |&id| {
        let error = (outage.clone()).context(format!("job {id} was skipped after this failure"));
        (id, Err(error.with_may_have_applied(may_be_cancelled)))
    })
}

/// The ids by which to cancel the unfinished jobs that match. An array or a heterogeneous job is
/// named as a whole only if all that is left of it matches.
fn ids_to_cancel(jobs: &[Job], filter: &JobFilter) -> Result<Vec<JobId>> {
    let unfinished = Vec::from_iter(jobs.iter().filter(|job| !job.state.has_ended()));
    let mut ids = Vec::new();
    for parts in unfinished.chunk_by(|a, b| a.id.base() == b.id.base()) {
        let matching = Vec::from_iter(parts.iter().filter(|it| filter.matches(it) == Some(true)));
        if matching.len() == parts.len() {
            ids.push(parts[0].id.base().into());
            continue;
        }
        for part in matching {
            if (part.array_tasks.as_ref()).is_some_and(ArrayTasks::is_truncated) {
                return Err(Error::unsupported(format!(
                    "slurmrestd does not tell all the pending tasks of array {}; cancel them by id",
                    part.id
                )));
            }
            ids.extend(part.ids());
        }
    }
    Ok(ids)
}
