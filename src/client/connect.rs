//! Making a client, and handles on it that differ in one setting.

use std::time::Instant;

use super::{Client, ClientBuilder};
use crate::Result;

/// # Connecting
impl Client {
    /// Connects as the environment says, and learns the server's API versions.
    ///
    /// See [`ClientBuilder::from_env`] for the variables.
    ///
    /// ```no_run
    /// # async fn run() -> slurmrest::Result<()> {
    /// let slurm = slurmrest::Client::from_env().await?;
    /// println!("Slurm {}", slurm.info().await?.release);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// The same as for [`ClientBuilder::connect`].
    pub async fn from_env() -> Result<Self> {
        ClientBuilder::from_env().connect().await
    }

    /// Starts building a client for `http://host:port`, `https://host/prefix` or `unix:/path`.
    pub fn builder(url: impl Into<String>) -> ClientBuilder {
        ClientBuilder::default().url(url)
    }

    /// A client that acts as `user`, on the same connections.
    ///
    /// Slurm allows this to a token of root or SlurmUser. A
    /// [signing key](crate::auth::TokenSource::signing_key) signs for the user instead.
    pub fn as_user(&self, user: &str) -> Self {
        self.with_transport(self.transport.as_user(user))
    }

    /// A client whose reads see the present state. They share no request that is already in flight,
    /// and ask a caching proxy not to use its copy.
    pub fn uncached(&self) -> Self {
        self.with_transport(self.transport.uncached())
    }

    /// A client whose calls end by `deadline`, however many requests they take. The deadline
    /// replaces [the timeout](ClientBuilder::timeout), so it can also allow more time.
    ///
    /// A call that runs out of time fails as `Unavailable`. Unlike a dropped future, its error
    /// tells whether a write [may have applied](crate::Error::may_have_applied).
    ///
    /// ```no_run
    /// use std::time::{Duration, Instant};
    ///
    /// # async fn run(slurm: slurmrest::Client) -> slurmrest::Result<()> {
    /// let deadline = Instant::now() + Duration::from_secs(2);
    /// let partitions = slurm.with_deadline(deadline).partitions().await?;
    /// # Ok(()) }
    /// ```
    pub fn with_deadline(&self, deadline: Instant) -> Self {
        self.with_transport(self.transport.with_deadline(Some(deadline.into())))
    }

    /// A client for requests that have something to fall back on.
    pub(crate) fn without_retries(&self) -> Self {
        self.with_transport(self.transport.without_retries())
    }

    /// Waits for something that other calls hold, but not past the deadline.
    pub(crate) async fn wait_for<T>(&self, turn: impl Future<Output = T>) -> Result<T> {
        self.transport
            .until_deadline(async { Ok(turn.await) })
            .await
    }

    /// A client for work that outlives its caller or serves others too, such as a shared poll.
    pub(crate) fn without_deadline(&self) -> Self {
        self.with_transport(self.transport.with_deadline(None))
    }
}
