//! Waiting for jobs, with one poll for any number of them, and reading their output.
//!
//! ```no_run
//! # async fn run(slurm: slurmrest::Client, job: slurmrest::model::JobId) -> slurmrest::Result<()> {
//! let outcome = slurm.wait(job).await?;
//! if !outcome.succeeded() {
//!     eprintln!("job {} ended as {}", outcome.id, outcome.state);
//! }
//! # Ok(()) }
//! ```
//!
//! # When a job is finished
//!
//! A job is finished once it has ended, has left COMPLETING and is not on its way back to the queue.
//! An array or a heterogeneous job is finished when all its parts are, and has failed if any has.
//! A job that the controller has purged, or that a sibling in a federation has taken, is looked up in
//! slurmdbd.
//!
//! # Limits on a wait
//!
//! A wait fails when nothing can be learnt for longer than the watcher's
//! [patience](Watcher::patience), and after 15 s if Slurm knows no such job. It also ends when
//! the job [is stuck](Status::is_stuck). Any other job that stays in the queue is waited for without
//! end, unless the watcher has a [timeout](Watcher::timeout).
//! Dropping any future, stream or [`Watch`] only stops watching the job.

mod dependencies;
mod federation;
mod fetcher;
mod logs;
mod poller;
mod purged_tasks;
mod snapshot;
mod status;
mod subscription;
mod tracker;

use std::time::Duration;

use futures_util::{Stream, StreamExt, future, stream};
pub use logs::{LogChunk, LogOptions, LogStream};
use poller::WatchPoller;
use status::WaitLimits;
pub use status::{Event, Status, Watch};
use subscription::Subscription;

use crate::{
    Client, Result,
    model::{JobFilter, JobId},
    poll,
};

/// A handle on the poll that a [`Client`] and its clones share.
///
/// The poll is a task on the current Tokio runtime, and runs only while some job is watched. Its
/// requests do not grow with the number of jobs or waiters. Each user that a client
/// [acts as](Client::as_user) has a poll of their own, since Slurm may show them different jobs.
/// While that user's [store](crate::store) polls the jobs as often, the watcher reads it instead.
#[derive(Debug, Clone)]
#[must_use]
pub struct Watcher {
    client: Client,
    interval: Duration,
    patience: Duration,
    limits: WaitLimits,
}

/// # Waiting for jobs
impl Client {
    /// Waits until a job is finished or [stuck](Status::is_stuck): `sbatch --wait`. One that failed
    /// is `Ok` too: see [`Status::succeeded`].
    ///
    /// To wait for many jobs or with a timeout, or to see each change, use the [`watcher`](Self::watcher).
    ///
    /// # Errors
    ///
    /// As for [`Watcher::wait`].
    pub async fn wait(&self, job: impl Into<JobId>) -> Result<Status> {
        self.watcher().wait(job).await
    }

    /// A handle for waiting for jobs and following them. All handles share one poll.
    pub fn watcher(&self) -> Watcher {
        Watcher {
            client: self.uncached(),
            interval: poll::DEFAULT_INTERVAL,
            patience: Duration::from_secs(10 * 60),
            limits: WaitLimits::default(),
        }
    }
}

impl Watcher {
    /// The pause between polls: 2 s by default, and at least 100 ms.
    ///
    /// The shared poll follows the shortest interval among the jobs being watched, and slows down
    /// for a server that is slow or failing.
    pub fn interval(mut self, interval: Duration) -> Self {
        self.interval = interval.clamp(poll::SHORTEST_INTERVAL, poll::LONGEST_INTERVAL);
        self
    }

    /// How long an outage, or a lag of the accounting, may last before a wait fails: 10 minutes by
    /// default.
    pub fn patience(mut self, patience: Duration) -> Self {
        self.patience = patience;
        self
    }

    /// Ends each wait after this long, with a [`TimedOut`](crate::ErrorKind::TimedOut) error. The
    /// job carries on. There is no timeout by default, and none for events.
    ///
    /// ```no_run
    /// # use std::time::Duration;
    /// # async fn run(slurm: slurmrest::Client, jobs: Vec<slurmrest::model::JobId>) {
    /// let watcher = slurm.watcher().timeout(Duration::from_secs(3600));
    /// for outcome in watcher.wait_all(jobs).await {
    ///     match outcome {
    ///         Ok(status) => println!("job {} is {}", status.id, status.state),
    ///         Err(error) => println!("{error}"),
    ///     }
    /// }
    /// # }
    /// ```
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.limits.timeout = Some(timeout);
        self
    }

    /// Whether a wait goes on while its job [is stuck](Status::is_stuck), as that of `sbatch --wait`
    /// does, so that someone can mend or cancel the job. By default it ends.
    pub fn wait_while_stuck(mut self, wait_while_stuck: bool) -> Self {
        self.limits.waits_while_stuck = wait_while_stuck;
        self
    }

    /// Waits until a job is finished or [stuck](Status::is_stuck). One that failed is `Ok` too: see
    /// [`Status::succeeded`].
    ///
    /// The answer comes with a poll, so awaiting jobs one after another takes an interval for
    /// each. [`wait_all`](Self::wait_all) does not.
    ///
    /// ```no_run
    /// # async fn run(slurm: slurmrest::Client) -> slurmrest::Result<()> {
    /// let status = slurm.watcher().wait(42).await?;
    /// println!("{} with {:?}", status.state, status.exit);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`NotFound`](crate::ErrorKind::NotFound) if Slurm does not know the job, or cannot tell how
    /// all of it ended. [`Unavailable`](crate::ErrorKind::Unavailable) if an outage lasts longer than
    /// the [`patience`](Self::patience). [`Authentication`](crate::ErrorKind::Authentication) if the
    /// token is refused and cannot be renewed. [`TimedOut`](crate::ErrorKind::TimedOut) after the
    /// [`timeout`](Self::timeout). After an error the job may still be running.
    #[doc(alias = "sbatch --wait")]
    pub async fn wait(&self, job: impl Into<JobId>) -> Result<Status> {
        self.watch(job).finished().await
    }

    /// Waits until all these jobs are finished or stuck, and returns an outcome for each, in their
    /// order. After the [`timeout`](Self::timeout), those that have ended keep theirs.
    pub async fn wait_all(&self, jobs: impl IntoIterator<Item = JobId>) -> Vec<Result<Status>> {
        future::join_all(self.watch_all(jobs).into_iter().map(Watch::finished)).await
    }

    /// What happens to these jobs. The stream ends when each is finished or abandoned, and so goes
    /// on after a job has become [stuck](Status::is_stuck).
    ///
    /// A job's first event is its present state. States that come and go between two polls, or
    /// while the stream is not read, are missed; the last one never is.
    pub fn events<I: IntoIterator<Item = JobId>>(
        &self,
        jobs: I,
    ) -> impl Stream<Item = Event> + Send + Unpin + use<I> {
        let next = |mut watch: Watch| async { Some((watch.next_event().await?, watch)) };
        let watches = self.watch_all(jobs).into_iter();
        stream::select_all(watches.map(|watch| stream::unfold(watch, next).boxed()))
    }

    /// Keeps a job's status up to date, until the job is finished or the [`Watch`] is dropped.
    pub fn watch(&self, job: impl Into<JobId>) -> Watch {
        let (subscription, watch) = Subscription::new(job.into(), self);
        self.subscribe(vec![subscription]);
        watch
    }

    fn watch_all(&self, jobs: impl IntoIterator<Item = JobId>) -> Vec<Watch> {
        let pairs = jobs.into_iter().map(|job| Subscription::new(job, self));
        let (subscriptions, watches) = pairs.unzip();
        self.subscribe(subscriptions);
        watches
    }

    /// Not generic, so that the poller is compiled here and not in each crate that watches.
    fn subscribe(&self, subscriptions: Vec<Subscription>) {
        poll::subscribe::<WatchPoller>(&self.client, &JobFilter::default(), subscriptions);
    }
}
