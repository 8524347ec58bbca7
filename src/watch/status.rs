//! What the watcher reports about a job.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::{sync::watch, time::timeout};

use crate::{
    Error, ErrorKind, Result,
    model::{ExitStatus, JobFlag, JobId, JobState, PendingReason},
};

/// The state of a watched job or, once it is finished, its outcome.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Status {
    /// The job, as it was asked for.
    pub id: JobId,
    /// Its state. For an array or a heterogeneous job, that of a running part, or else of a pending
    /// one. Once all parts have ended, that of the first that failed, or else that was cancelled.
    pub state: JobState,
    /// The flags that go with the state, such as COMPLETING.
    pub state_flags: Vec<JobFlag>,
    /// Why it waits or failed, as Slurm's code: `Priority`, `JobHeldUser`, `TimeLimit`.
    ///
    /// A pending job's reason can be a minute old. It is `None` while over 20 watched jobs are
    /// pending, unless the job is stuck, a [store](crate::store) is polling or Slurm is older than
    /// 23.11.7.
    pub reason: Option<String>,
    /// How a finished job's script ended, if Slurm tells. Up to v0.0.39 it does not tell the code
    /// of a failed job that the controller has purged.
    pub exit: Option<ExitStatus>,
    /// How many tasks or components have been seen; 1 for any other job.
    pub parts: usize,
    /// How many of them are over.
    pub finished_parts: usize,
    /// Set if the job [is stuck](Self::is_stuck): the job whose dependency has failed. That is this
    /// job or a part of it, or one that it waits for, maybe through others.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stuck_on: Option<JobId>,
}

/// A change in what is known of a watched job.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Event {
    /// The job has this status now. It is also sent when a stale status is confirmed again.
    Changed(Status),
    /// Nothing can be learnt of the job for now. The watcher keeps trying.
    Stale {
        /// The job.
        id: JobId,
        /// An outage, a lag of the accounting, or that no such job has been found yet.
        cause: Error,
    },
    /// The watcher has given up. This says nothing about the job, which may still be running.
    Abandoned {
        /// The job.
        id: JobId,
        /// Of kind [`NotFound`](ErrorKind::NotFound) if Slurm knows nothing of it any more.
        cause: Error,
    },
}

/// A subscription to one job, from [`Watcher::watch`](super::Watcher::watch). Clones share it.
#[derive(Debug, Clone)]
#[must_use = "the job is watched only until this is dropped"]
pub struct Watch {
    id: JobId,
    reports: watch::Receiver<Report>,
    has_sent_last_event: bool,
    limits: WaitLimits,
}

/// What ends a wait for a job that is not finished.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct WaitLimits {
    pub timeout: Option<Duration>,
    pub waits_while_stuck: bool,
}

/// All that is known of a job after a poll.
#[derive(Debug, Clone, Default)]
pub(super) struct Report {
    pub status: Option<Status>,
    pub error: Option<Error>,
    pub is_last: bool,
}

impl Default for Status {
    fn default() -> Self {
        Self::new(JobId::default(), JobState::Unknown)
    }
}

impl Status {
    /// The status of a job of one part, as for a test. It is finished if the state is an end.
    ///
    /// ```
    /// use slurmrest::{model::JobState, watch::Status};
    ///
    /// assert!(Status::new(42, JobState::Completed).succeeded());
    /// assert!(!Status::new(42, JobState::Running).is_finished());
    /// ```
    pub fn new(id: impl Into<JobId>, state: JobState) -> Self {
        Self {
            id: id.into(),
            state_flags: Vec::new(),
            reason: None,
            exit: (state == JobState::Completed).then_some(ExitStatus::exited(0)),
            parts: 1,
            finished_parts: state.has_ended().into(),
            state,
            stuck_on: None,
        }
    }

    /// Why it waits, if it is pending and the reason is known.
    pub fn pending_reason(&self) -> Option<PendingReason> {
        let code = self.reason.as_deref();
        code.filter(|_| self.state == JobState::Pending)
            .map(Into::into)
    }

    /// Whether the job is over for good.
    pub fn is_finished(&self) -> bool {
        self.finished_parts == self.parts
    }

    /// Whether all that is left of the job can never start, because of a dependency that has failed.
    ///
    /// It is not finished: it stays in the queue until someone cancels it, or cancels or changes
    /// the job in [`stuck_on`](Self::stuck_on).
    #[doc(alias = "DependencyNeverSatisfied")]
    pub fn is_stuck(&self) -> bool {
        self.stuck_on.is_some()
    }

    /// If the job is stuck, the cause and the cure in a sentence.
    pub fn why_stuck(&self) -> Option<String> {
        let (id, cause) = (self.id, self.stuck_on?);
        Some(if cause.base() == id.base() {
            format!(
                "job {cause} can never start, because its dependency has failed; it stays in the \
                 queue until it is cancelled or its dependency is changed"
            )
        } else {
            format!(
                "job {id} is stuck behind job {cause}, whose dependency has failed; both stay in \
                 the queue until they are cancelled or changed"
            )
        })
    }

    /// Whether the job is finished, and all of it is COMPLETED.
    pub fn succeeded(&self) -> bool {
        self.is_finished() && self.state == JobState::Completed
    }
}

impl Watch {
    /// The job that is watched.
    pub fn id(&self) -> JobId {
        self.id
    }

    /// The status as last learnt, without a request. There is none before the first poll.
    pub fn status(&self) -> Option<Status> {
        self.reports.borrow().status.clone()
    }

    /// Why [`status`](Self::status) may be out of date, if it may.
    pub fn staleness(&self) -> Option<Error> {
        let is_dropped = self.reports.has_changed().is_err();
        let report = self.reports.borrow();
        if is_dropped && !report.is_last {
            Some(no_runtime())
        } else {
            report.error.clone()
        }
    }

    /// Waits for the next event. There is none after the job is finished or abandoned.
    pub async fn next_event(&mut self) -> Option<Event> {
        let id = self.id;
        while !self.has_sent_last_event {
            let is_dropped = self.reports.changed().await.is_err();
            let report = self.reports.borrow_and_update().clone();
            self.has_sent_last_event = report.is_last || is_dropped;
            let error = is_dropped.then(no_runtime).or(report.error);
            return Some(match (error, report.status) {
                (Some(cause), _) if self.has_sent_last_event => Event::Abandoned { id, cause },
                (Some(cause), _) => Event::Stale { id, cause },
                (None, Some(status)) => Event::Changed(status),
                (None, None) => continue,
            });
        }
        None
    }

    /// Waits until the job is finished or stuck, as [`Watcher::wait`](super::Watcher::wait) does.
    pub async fn finished(mut self) -> Result<Status> {
        let limits = self.limits;
        let ends_wait = |report: &Report| {
            let is_stuck = report.error.is_none() && report.status.iter().any(Status::is_stuck);
            report.is_last || is_stuck && !limits.waits_while_stuck
        };
        let last = async { (self.reports.wait_for(ends_wait).await).map(|last| last.clone()) };
        let last = match limits.timeout {
            Some(limit) => (timeout(limit, last).await).map_err(|_| self.timed_out(limit))?,
            None => last.await,
        };
        let last = last.map_err(|_| no_runtime())?;
        last.error.map_or(last.status.ok_or_else(no_runtime), Err)
    }

    fn timed_out(&self, limit: Duration) -> Error {
        let Report { status, error, .. } = self.reports.borrow().clone();
        let id = self.id;
        let message = match status {
            Some(Status { state, reason, .. }) => {
                let reason = reason.map(|reason| format!(" ({reason})"));
                let reason = reason.unwrap_or_default();
                format!("job {id} has not ended after {limit:?}; it was last {state}{reason}")
            }
            None => format!("job {id} has not ended after {limit:?}, as far as could be learnt"),
        };
        let timed_out = Error::new(ErrorKind::TimedOut, message);
        error.into_iter().fold(timed_out, Error::with_source)
    }

    pub(super) fn new(id: JobId, limits: WaitLimits) -> (watch::Sender<Report>, Self) {
        let (sender, reports) = watch::channel(Report::default());
        let watch = Self {
            id,
            reports,
            has_sent_last_event: false,
            limits,
        };
        (sender, watch)
    }
}

impl Report {
    /// Whether this is worth waking the job's waiters for.
    pub fn differs_from(&self, other: &Self) -> bool {
        let error = |report: &Self| report.error.as_ref().map(Error::kind);
        (&self.status, error(self), self.is_last) != (&other.status, error(other), other.is_last)
    }
}

fn no_runtime() -> Error {
    let message = "the watcher's Tokio runtime is not running; watch the job from one that is";
    Error::new(ErrorKind::Unavailable, message)
}
