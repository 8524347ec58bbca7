//! The cluster's jobs and nodes in memory, kept current at a small cost to the server.
//!
//! ```no_run
//! use slurmrest::model::{JobFilter, JobState};
//!
//! # async fn run(slurm: slurmrest::Client) -> slurmrest::Result<()> {
//! // Keep the store, and clone it into whatever needs it.
//! let store = slurm.store();
//!
//! let filter = JobFilter::default().user("ada").state(JobState::Pending);
//! let waiting = store.jobs_matching(filter).await?;
//! println!("{} jobs were waiting {:?} ago", waiting.items.len(), waiting.age);
//! if let Some(error) = &waiting.error {
//!     eprintln!("Slurm cannot be reached: {error}");
//! }
//! # Ok(()) }
//! ```
//!
//! # How current it is
//!
//! Each poll finds the jobs that are new, are gone or have another state, and reads those again.
//! What changes without the state, such as a priority or the reason for waiting, is renewed by a
//! slower [listing](Store::listing_interval) of all jobs. A [`Snapshot`] gives the age of both.
//!
//! # Outages
//!
//! The store never gives up, and a failure never empties it. It keeps answering with what it last
//! knew, with a growing [`age`](Snapshot::age) and with the [`error`](Snapshot::error).
//!
//! # Whose view it is
//!
//! A store holds what Slurm shows to its client's user. Each user that a client
//! [acts as](Client::as_user) has a separate one.

mod differences;
mod events;
mod jobs;
mod nodes;
mod reader;
mod snapshot;
mod writer;

use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};

pub use events::Event;
use futures_util::Stream;
use jobs::JobCache;
use nodes::NodeCache;
use reader::Reader;
pub use snapshot::Snapshot;
use tokio::time::{Instant, timeout};
pub(crate) use writer::Contents;
use writer::Settings;

pub use crate::poll::Pacer;
use crate::{
    Client, Result,
    model::{Job, JobFilter, JobId, Node},
    poll,
};

/// A handle on the jobs and nodes that a [`Client`] and its clones keep in memory.
///
/// Jobs and nodes are each polled from the first time they are asked for, by a task on the current
/// Tokio runtime, until the last handle and stream are dropped. Cloning and reading are cheap.
#[derive(Debug, Clone)]
#[must_use = "the store is kept current only until this is dropped"]
pub struct Store {
    client: Client,
    filter: JobFilter,
    settings: Settings,
    jobs: Arc<OnceLock<Reader<JobCache>>>,
    nodes: Arc<OnceLock<Reader<NodeCache>>>,
}

/// # Keeping jobs and nodes in memory
impl Client {
    /// A handle on this user's jobs and nodes in memory. All handles share one copy and one poll.
    #[doc(alias = "cache", alias = "reflector")]
    pub fn store(&self) -> Store {
        Store::new(self.uncached(), JobFilter::default(), Settings::default())
    }
}

impl Store {
    /// A store whose jobs are only those that match, in place of any filter that this one has.
    ///
    /// With an id, a user, an account or a job's name it costs about what its matches cost, so a
    /// program can have one for each visitor. Handles with equal filters share one poll.
    ///
    /// ```no_run
    /// use slurmrest::model::JobFilter;
    ///
    /// # async fn run(slurm: slurmrest::Client) -> slurmrest::Result<()> {
    /// let store = slurm.store().following(JobFilter::default().user("ada"));
    /// println!("Ada has {} jobs", store.jobs().await?.items.len());
    /// # Ok(()) }
    /// ```
    pub fn following(self, filter: JobFilter) -> Self {
        Self::new(self.client, filter, self.settings)
    }

    /// The pause between polls: 2 s by default, and at least 100 ms.
    ///
    /// The shared poll follows the shortest interval among its handles, and slows down for a server
    /// that is slow or failing.
    pub fn interval(mut self, interval: Duration) -> Self {
        self.settings.interval = interval.clamp(poll::SHORTEST_INTERVAL, poll::LONGEST_INTERVAL);
        Self::new(self.client, self.filter, self.settings)
    }

    /// The time between listings of all jobs, which renew what changes without a job's state.
    ///
    /// By default it is 30 s for each 1,000 jobs, and at least 30 s.
    pub fn listing_interval(mut self, interval: Duration) -> Self {
        self.settings.listing_interval = Some(interval);
        Self::new(self.client, self.filter, self.settings)
    }

    /// Every job as [`Client::jobs`] lists them, or those that the store [follows](Self::following).
    /// Only the first call waits for the server.
    ///
    /// # Errors
    ///
    /// Those of [`Client::jobs`], until the store has listed the jobs once. After that, a failure
    /// is only noted in [`Snapshot::error`].
    pub async fn jobs(&self) -> Result<Snapshot<Job>> {
        self.job_reader().snapshot().await
    }

    /// The [`jobs`](Self::jobs) of some users, accounts, partitions or states.
    ///
    /// # Errors
    ///
    /// As for [`jobs`](Self::jobs). [`Unsupported`](crate::ErrorKind::Unsupported) if the filter
    /// names a user who may own a job whose owner has no known name.
    pub async fn jobs_matching(&self, filter: JobFilter) -> Result<Snapshot<Job>> {
        self.jobs().await?.matching(&filter)
    }

    /// The records of one job, task, array or heterogeneous job. A task that has not started is in
    /// the record that it shares. There are none if the store does not have the job.
    ///
    /// # Errors
    ///
    /// As for [`jobs`](Self::jobs).
    pub async fn job(&self, id: impl Into<JobId>) -> Result<Snapshot<Job>> {
        let id = id.into();
        Ok(self.jobs().await?.filter(|job| job.covers(id)))
    }

    /// The [`jobs`](Self::jobs) from a poll that begins after this call, and so shows a job that was
    /// just submitted or cancelled. It shortens the pause before that poll to 100 ms.
    ///
    /// ```no_run
    /// # async fn run(slurm: slurmrest::Client, store: slurmrest::store::Store) -> slurmrest::Result<()> {
    /// slurm.cancel(42).await?;
    /// let jobs = store.refresh_jobs().await?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// Those of [`Client::jobs`], if that poll fails.
    pub async fn refresh_jobs(&self) -> Result<Snapshot<Job>> {
        let asked = Instant::now();
        self.job_reader()
            .refresh(&self.client, &self.filter, asked)
            .await
    }

    /// Every node, as [`Client::nodes`] lists them. Only the first call waits for the server.
    ///
    /// # Errors
    ///
    /// Those of [`Client::nodes`], until the store has listed the nodes once.
    pub async fn nodes(&self) -> Result<Snapshot<Node>> {
        self.node_reader().snapshot().await
    }

    /// How the jobs change. It starts with [`Event::Added`] for each, and then [`Event::Synced`].
    ///
    /// A reader that falls behind gets the net change since it last read, so it needs no buffer.
    /// The stream ends only if the store's runtime shuts down.
    ///
    /// ```no_run
    /// use futures_util::StreamExt;
    /// use slurmrest::store::Event;
    ///
    /// # async fn run(slurm: slurmrest::Client) {
    /// let mut events = slurm.store().job_events();
    /// while let Some(event) = events.next().await {
    ///     if let Event::Changed { before, after } = event {
    ///         println!("{}: {} to {}", after.id, before.state, after.state);
    ///     }
    /// }
    /// # }
    /// ```
    pub fn job_events(&self) -> impl Stream<Item = Event<Job>> + Send + Unpin + use<> {
        events::stream(self.job_reader().clone())
    }

    /// How the nodes change, as [`job_events`](Self::job_events) tells of jobs.
    pub fn node_events(&self) -> impl Stream<Item = Event<Node>> + Send + Unpin + use<> {
        events::stream(self.node_reader().clone())
    }

    fn new(client: Client, filter: JobFilter, settings: Settings) -> Self {
        Self {
            client,
            filter,
            settings,
            jobs: Arc::default(),
            nodes: Arc::default(),
        }
    }

    fn job_reader(&self) -> &Reader<JobCache> {
        (self.jobs).get_or_init(|| Reader::start(&self.client, &self.filter, self.settings))
    }

    fn node_reader(&self) -> &Reader<NodeCache> {
        (self.nodes)
            .get_or_init(|| Reader::start(&self.client, &JobFilter::default(), self.settings))
    }
}

/// The jobs from a poll that began after `time`, if this user's store is running and has them.
///
/// It waits for that poll only if the store is healthy and polls at least every `interval`.
pub(crate) async fn jobs_polled_after(
    client: &Client,
    time: Instant,
    interval: Duration,
) -> Option<Contents<Job>> {
    let reader = Reader::<JobCache>::of_running(client);
    let state = reader.wait_for(|state| {
        state.is_polled_after(time)
            || state.error.is_some()
            || state.interval.is_some_and(|own| own > interval)
    });
    let state = timeout(2 * interval, state).await.ok()?;
    state.contents.filter(|contents| contents.checked > time)
}
