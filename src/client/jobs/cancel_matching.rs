//! Cancelling the jobs that match a filter.

use std::collections::{BTreeMap, HashMap};

use super::control::require_cancellable_alone;
use crate::{
    Client, Error, ErrorKind, Result,
    dialect::jobs::control::{self, CancelReport},
    finder::{self, owners::Owners},
    model::{ArrayTasks, Job, JobFilter, JobId, JobState, Outcomes},
};

/// How many jobs one request cancels, where the server can take several.
const MAX_AT_ONCE: usize = 500;

/// An id to cancel, and the listed record that it stands for or starts with.
#[derive(Clone, Copy)]
struct Target<'a> {
    id: JobId,
    job: &'a Job,
}

/// The outcomes so far. After an outage nothing more is sent.
#[derive(Default)]
struct Progress {
    outcomes: BTreeMap<JobId, Result<()>>,
    outage: Option<Error>,
}

/// # Cancelling many jobs
impl Client {
    /// Cancels every unfinished job that matches: `scancel --user`, `--name`, `--state` and so on.
    ///
    /// It is stricter than [`jobs_matching`](Self::jobs_matching), as scancel is stricter than
    /// squeue. The names of jobs and users must match in letter case, and a job that waits for
    /// several partitions matches only if the filter has them all.
    ///
    /// It first finds the jobs, at the cost of `jobs_matching`. A job that has left
    /// the filter's states by the time that it is reached is spared, and has no outcome. It is no
    /// error if none matches.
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
        let slurm = self.uncached();
        let mut jobs = finder::records_for(&slurm, &filter, &|state, _| !state.has_ended()).await?;
        // This comes first, because the names that accounting adds are in lower case.
        jobs.retain(|job| !filter.excludes_owner_as_spelt(job));
        slurm.complete(&mut jobs).await;
        jobs.sort_unstable_by_key(Job::sort_key);
        let filter = Owners::of(&filter, jobs.iter())
            .decided_with(&slurm)
            .await?;

        let targets = targets(&jobs, &filter)?;
        let mut progress = Progress::default();
        if control::can_cancel_many(&*slurm.current_server().await?) {
            Box::pin(slurm.cancel_in_batches(targets, &filter, &mut progress)).await;
        } else {
            Box::pin(slurm.cancel_one_by_one(&targets, &filter, &mut progress)).await;
        }
        let mut outcomes = Outcomes::default();
        outcomes.extend(progress.outcomes);
        Ok(outcomes)
    }

    async fn cancel_in_batches(
        &self,
        targets: Vec<Target<'_>>,
        filter: &JobFilter,
        progress: &mut Progress,
    ) {
        let mut right_by_owner = HashMap::new();
        let mut allowed = Vec::new();
        for target in targets {
            let Target { id, job } = target;
            if progress.skips(&[id]) {
                continue;
            }
            let owner = (job.user_id, &job.user);
            let right = match right_by_owner.get(&owner) {
                Some(right) => Result::clone(right),
                None => self.require_right_to_signal(job).await,
            };
            right_by_owner.insert(owner, right.clone());
            match right.and_then(|()| require_cancellable_alone(job)) {
                Ok(()) => allowed.push(target),
                refusal => progress.add(id, self.explain_failure(refusal, "cancel", id).await),
            }
        }
        // This controller does not know the state of a job that a sibling has taken.
        let (local, on_siblings): (Vec<_>, _) =
            (allowed.into_iter()).partition(|target| target.job.siblings.is_empty());
        let states = filter.states_to_cancel(local.iter().map(|target| target.job));
        for (targets, states) in [(local, states), (on_siblings, vec![None])] {
            for batch in targets.chunks(MAX_AT_ONCE) {
                let ids = Vec::from_iter(batch.iter().map(|target| target.id));
                self.cancel_batch(ids, &states, progress).await;
            }
        }
    }

    /// The controller tests one state in a request, so jobs in another state are sent again.
    async fn cancel_batch(
        &self,
        mut ids: Vec<JobId>,
        states: &[Option<JobState>],
        progress: &mut Progress,
    ) {
        for state in states {
            if ids.is_empty() || progress.skips(&ids) {
                return;
            }
            let call = |server: &_| control::cancel_many(server, &ids, state.as_ref());
            let reports = match self.call(call).await {
                Ok(reports) => reports,
                Err(error) => Vec::from_iter(ids.iter().map(|&id| CancelReport {
                    id,
                    outcome: Some(Err(error.clone())),
                    has_other_state: false,
                })),
            };
            ids.clear();
            for report in reports {
                let id = report.id;
                if let Some(outcome) = report.outcome {
                    progress.add(id, self.explain_failure(outcome, "cancel", id).await);
                }
                ids.extend(report.has_other_state.then_some(id));
            }
        }
    }

    /// For a server that cannot test a job's state. Each job is read again just before its turn.
    async fn cancel_one_by_one(
        &self,
        listed: &[Target<'_>],
        filter: &JobFilter,
        progress: &mut Progress,
    ) {
        for parts in listed.chunk_by(|a, b| a.id.base() == b.id.base()) {
            let mut ids = Vec::from_iter(parts.iter().map(|target| target.id));
            if progress.skips(&ids) {
                continue;
            }
            if !filter.allows_every_state() {
                match self.ids_that_still_match(ids[0].base(), filter).await {
                    Ok(matching) => ids = matching,
                    Err(error) => {
                        ids.iter()
                            .for_each(|&id| progress.add(id, Err(error.clone())));
                        continue;
                    }
                }
            }
            for id in ids {
                if !progress.skips(&[id]) {
                    progress.add(id, unless_gone(self.cancel(id).await));
                }
            }
        }
    }

    async fn ids_that_still_match(&self, number: u32, filter: &JobFilter) -> Result<Vec<JobId>> {
        let records = unless_gone(self.job(number).await)?;
        let targets = targets(&records, filter)?;
        Ok(targets.iter().map(|target| target.id).collect())
    }
}

impl Progress {
    /// An array can have an outcome for each state, and then a failure counts.
    fn add(&mut self, id: JobId, outcome: Result<()>) {
        if let Err(error) = &outcome
            && matches!(
                error.kind(),
                ErrorKind::Unavailable | ErrorKind::Authentication
            )
        {
            self.outage = Some(error.clone());
        }
        let outcome = match (self.outcomes.remove(&id), outcome) {
            (Some(Ok(())), Err(error)) | (Some(Err(error)), Ok(())) => {
                Err(error.with_may_have_applied(true))
            }
            (_, outcome) => outcome,
        };
        self.outcomes.insert(id, outcome);
    }

    /// After an outage, fails these jobs without a request and returns true.
    fn skips(&mut self, ids: &[JobId]) -> bool {
        let Some(outage) = self.outage.clone() else {
            return false;
        };
        for &id in ids {
            let error =
                (outage.clone()).context(format!("job {id} was skipped after this failure"));
            self.add(id, Err(error.with_may_have_applied(false)));
        }
        self.outage = Some(outage);
        true
    }
}

/// A job that was listed a moment ago, and is not found now, has ended.
fn unless_gone<T: Default>(outcome: Result<T>) -> Result<T> {
    match outcome {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(T::default()),
        outcome => outcome,
    }
}

/// The unfinished jobs that match. An array is named as a whole only if all that is left of it
/// matches. As in scancel, the first component of a heterogeneous job stands for all.
fn targets<'a>(jobs: &'a [Job], filter: &JobFilter) -> Result<Vec<Target<'a>>> {
    let unfinished = Vec::from_iter(jobs.iter().filter(|job| !job.state.has_ended()));
    let is_leader = |job: &Job| matches!(job.id, JobId::Component { offset: 0, .. });
    let mut targets = Vec::new();
    for parts in unfinished.chunk_by(|a, b| a.id.base() == b.id.base()) {
        let matching = Vec::from_iter(parts.iter().copied().filter(|job| filter.cancels(job)));
        if let Some(&job) = matching.first()
            && (matching.len() == parts.len() || is_leader(job))
        {
            let id = job.id.base().into();
            targets.push(Target { id, job });
            continue;
        }
        for job in matching {
            if (job.array_tasks.as_ref()).is_some_and(ArrayTasks::is_truncated) {
                return Err(Error::unsupported(format!(
                    "slurmrestd does not tell all the pending tasks of array {}; cancel them by id",
                    job.id
                )));
            }
            targets.extend(job.ids().map(|id| Target { id, job }));
        }
    }
    Ok(targets)
}
