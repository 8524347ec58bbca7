//! The same calls for programs without an async runtime.
//!
//! ```no_run
//! use slurmrest::{blocking::Client, model::JobSpec};
//!
//! # fn main() -> slurmrest::Result<()> {
//! let slurm = Client::from_env()?;
//! let job = slurm.submit(JobSpec::script("#!/bin/sh\nhostname"))?;
//! println!("job {job} ended as {}", slurm.wait(job)?.state);
//! # Ok(()) }
//! ```
//!
//! A stream is an iterator here. The [watcher](crate::watch), the [store](crate::store), the typed
//! versions, and the settings of [`usage`](crate::Client::usage) and
//! [`history`](crate::Client::history) are reached through [`Client::run`]:
//!
//! ```no_run
//! # use slurmrest::{blocking::Client, model::{JobId, Timestamp}};
//! # fn run(slurm: Client, jobs: Vec<JobId>, year: std::ops::Range<Timestamp>) {
//! let outcomes = slurm.run(async |slurm| slurm.watcher().wait_all(jobs).await);
//! let months = slurm.run(async |slurm| slurm.usage(year).by_month().await);
//! # }
//! ```

mod calls;

use std::{sync::Arc, time::Instant};

pub use calls::Access;
use tokio::{runtime, task::coop};

use crate::{ClientBuilder, Error, ErrorKind, Result};

/// A [`crate::Client`] whose calls block the calling thread. Their results and errors are the same.
///
/// Clones share everything, and may be used from many threads at once. One background thread
/// serves their connections, and ends with the last clone.
#[derive(Debug, Clone)]
pub struct Client {
    inner: crate::Client,
    runtime: Arc<Runtime>,
}

#[derive(Debug)]
struct Runtime {
    handle: runtime::Handle,
    /// Taken when it is dropped.
    owned: Option<runtime::Runtime>,
}

impl Client {
    /// Connects as [the environment](ClientBuilder::from_env) says.
    ///
    /// # Errors
    ///
    /// As [`ClientBuilder::connect`].
    pub fn from_env() -> Result<Self> {
        Self::connect(ClientBuilder::from_env())
    }

    /// Connects with these settings.
    ///
    /// # Errors
    ///
    /// As [`ClientBuilder::connect`].
    pub fn connect(settings: ClientBuilder) -> Result<Self> {
        let runtime = Runtime::start()?;
        let inner = runtime.block_on(settings.connect())?;
        Ok(Self { inner, runtime })
    }

    /// Wraps an async client, such as one from [`ClientBuilder::build`] or a cluster file.
    ///
    /// # Errors
    ///
    /// `Unavailable` if the system refuses a thread.
    pub fn new(inner: crate::Client) -> Result<Self> {
        let runtime = Runtime::start()?;
        Ok(Self { inner, runtime })
    }

    /// Runs any async code on the client, and waits for its result.
    pub fn run<T>(&self, work: impl AsyncFnOnce(&crate::Client) -> T) -> T {
        self.runtime.block_on(async { work(&self.inner).await })
    }

    /// As [`crate::Client::as_user`].
    pub fn as_user(&self, user: &str) -> Self {
        self.wrap(self.inner.as_user(user))
    }

    /// As [`crate::Client::uncached`].
    pub fn uncached(&self) -> Self {
        self.wrap(self.inner.uncached())
    }

    /// As [`crate::Client::with_deadline`].
    pub fn with_deadline(&self, deadline: Instant) -> Self {
        self.wrap(self.inner.with_deadline(deadline))
    }

    fn wrap(&self, inner: crate::Client) -> Self {
        let runtime = Arc::clone(&self.runtime);
        Self { inner, runtime }
    }
}

impl Runtime {
    /// Its worker closes idle connections and renews tokens between calls.
    fn start() -> Result<Arc<Self>> {
        let mut builder = runtime::Builder::new_multi_thread();
        let runtime = builder
            .worker_threads(1)
            .thread_name("slurmrest")
            .enable_all()
            .build();
        let runtime = runtime.map_err(|error| {
            Error::new(ErrorKind::Unavailable, "cannot start the client's thread")
                .with_source(error)
        })?;
        Ok(Arc::new(Self {
            handle: runtime.handle().clone(),
            owned: Some(runtime),
        }))
    }

    /// Tokio's own `block_on` would panic in a caller that is inside some other runtime.
    fn block_on<T>(&self, work: impl Future<Output = T>) -> T {
        let _context = self.handle.enter();
        futures_executor::block_on(coop::unconstrained(work))
    }
}

/// An ordinary drop would panic inside another runtime, too.
impl Drop for Runtime {
    fn drop(&mut self) {
        if let Some(runtime) = self.owned.take() {
            runtime.shutdown_background();
        }
    }
}
