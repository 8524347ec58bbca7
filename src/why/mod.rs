//! Why a job has not started.
//!
//! Slurm gives one reason, and often not the one that lasts. So each job is judged by its
//! [own obstacles](obstacles), and then by those of the [jobs that it waits for](graph).

mod constraint;
pub(crate) mod dependency;
mod facts;
mod graph;
mod limits;
mod nodes;
mod obstacles;

use std::{cmp::Reverse, sync::Arc};

#[cfg(feature = "mock")]
pub(crate) use constraint::may_serve;
pub use limits::ReachedLimit;
use serde::{Deserialize, Serialize};

use self::{facts::Facts, graph::Graph};
use crate::{
    Client, Result,
    accounting::FoundJob,
    model::{Job, JobFlag, JobId, JobState, Outlook, PendingReason, RunState, Timestamp},
};

/// What keeps a job from starting. Made by [`Client::why`].
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Explanation {
    /// The job, or the part of it that this is about.
    pub id: JobId,
    /// Its state.
    pub state: RunState,
    /// Slurm's reason. `None` if the job is not pending.
    pub reason: Option<PendingReason>,
    /// The reason in plain words, with the limits and the outlook.
    pub explanation: String,
    /// Whether it will start by itself. `None` if the job is not pending.
    pub outlook: Option<Outlook>,
    /// The limits that the reason can mean. There are several if an account and one above it both
    /// set the limit, and none if this user may not see them.
    pub limits: Vec<ReachedLimit>,
    /// When the scheduler expects it to start, if it has made a forecast.
    pub expected_start_time: Option<Timestamp>,
}

/// # Explaining a waiting job
impl Client {
    /// Why a job has not started, and whether it ever will: the reason of `squeue`, explained.
    ///
    /// It also looks at the job's limits, partitions and nodes, at its other components, and at the
    /// jobs that it depends on. For an array, it tells of the pending task with the worst outlook.
    /// Of a job that has ended, it tells how.
    ///
    /// ```no_run
    /// # async fn run(slurm: slurmrest::Client) -> slurmrest::Result<()> {
    /// let why = slurm.why(42).await?;
    /// println!("{}", why.explanation);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`find_job`](Self::find_job). If something else cannot be read, the explanation says so.
    #[doc(alias = "squeue")]
    pub async fn why(&self, id: impl Into<JobId>) -> Result<Explanation> {
        let id = id.into();
        match Box::pin(self.why_pending(id)).await? {
            Some(explanation) => Ok(explanation),
            None => Ok(Explanation::not_pending(
                &Box::pin(self.find_job(id)).await?,
            )),
        }
    }

    async fn why_pending(&self, id: JobId) -> Result<Option<Explanation>> {
        let mut facts = Facts::new(self);
        let pending = facts.stalled(id).await?;
        let graph = Graph::explore(&mut facts, &pending).await;
        let is_pending = |job: &&Arc<Job>| job.state == JobState::Pending;
        let worst =
            (pending.iter().filter(is_pending)).min_by_key(|job| Reverse(graph.outlook(job)));
        let Some((job, obstacles)) = worst.and_then(|job| Some((job, graph.obstacles(job)?)))
        else {
            return Ok(None);
        };
        let outlook = graph.outlook(job);
        let promise = obstacles
            .promise
            .iter()
            .filter(|_| outlook == Outlook::Waiting);
        let mut sentences = Vec::from_iter(promise.chain(&obstacles.sentences).cloned());
        sentences.extend(graph.describe_cause(job));
        sentences.extend(facts.failures);
        if outlook == Outlook::Never {
            sentences.push("It can never start as it is: change it, or cancel it.".into());
        }
        Ok(Some(Explanation {
            id: if id.is_task() { id } else { job.id },
            state: job.state.clone().into(),
            reason: job.pending_reason(),
            explanation: sentences.join(" "),
            outlook: Some(outlook),
            limits: obstacles.limits.clone(),
            expected_start_time: (job.expected_start_time).filter(|_| outlook == Outlook::Waiting),
        }))
    }
}

impl Explanation {
    /// Tells of the first part that runs, or else that did not complete.
    fn not_pending(parts: &[FoundJob]) -> Self {
        let rank = |part: &&FoundJob| (part.state.has_ended(), part.state == JobState::Completed);
        let Some(part) = parts.iter().min_by_key(rank) else {
            return Self::default();
        };
        let exit = part.exit.filter(|_| part.state != JobState::Completed);
        let is_configuring = |job: &Job| job.state_flags.contains(&JobFlag::Configuring);
        let start = if part.controller.as_ref().is_some_and(is_configuring) {
            "It has its nodes, and starts once they are powered up and prepared.".into()
        } else {
            format!("It is not waiting: its state is {}.", part.state)
        };
        let sentences = [
            Some(start),
            exit.map(|exit| format!("Its exit code and signal are {exit}.")),
            (part.failed_step.as_ref()).map(|step| format!("The step that failed is {step}.")),
            exit.and_then(|exit| Some(format!("Here {}.", exit.explanation()?))),
        ];
        Self {
            id: part.id,
            state: part.state.clone(),
            explanation: Vec::from_iter(sentences.into_iter().flatten()).join(" "),
            ..Self::default()
        }
    }
}
