//! Calls that work on every release and return the model.

mod accounting;
mod builder;
mod call;
mod diagnose;
mod discovery;
mod identity;
mod jobs;
mod memo;
#[cfg(feature = "__typed")]
mod raw;
mod resources;
mod site;
mod switches;
mod write_lock;

use std::{
    any::{Any, TypeId},
    collections::HashMap,
    fmt,
    sync::{Arc, Mutex, PoisonError},
};

pub use builder::ClientBuilder;
use discovery::Discovery;
use memo::Memo;
pub(crate) use write_lock::Writes;

use crate::{Result, model::Release, server::Server, text::Redacted, transport::Transport};

/// A connection to one slurmrestd, of any release.
///
/// Make one and clone it: clones share connections, tokens and what has been learnt about the
/// server. Every call has a deadline, and dropping its future is safe.
///
/// A read shares the request of an identical one by the same user that is in flight, unless a write
/// through any clone has ended since that began. To be sure of seeing what another program has just
/// written, use [`uncached`](Self::uncached).
#[derive(Clone)]
pub struct Client {
    transport: Transport,
    shared: Arc<Shared>,
}

#[derive(Debug)]
struct Shared {
    discovery: Discovery,
    configured_cluster: Option<String>,
    deduced_cluster: Memo<Result<String>>,
    reads_switches: Memo<Result<(Release, bool)>>,
    task_states: Mutex<HashMap<TypeId, Arc<dyn Any + Send + Sync>>>,
}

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

    /// What is known of the server, which usually takes no request.
    pub(crate) async fn server(&self) -> Result<Arc<Server>> {
        self.shared.discovery.server(&self.transport).await
    }

    /// Like [`server`](Self::server), for a caller that is about to write.
    pub(crate) async fn current_server(&self) -> Result<Arc<Server>> {
        self.shared.discovery.current_server(&self.transport).await
    }

    /// What is known of the server without asking it.
    #[cfg(feature = "__typed")]
    pub(crate) fn known_server(&self) -> Option<Arc<Server>> {
        self.shared.discovery.known_server()
    }

    /// The user to act as, if that was named rather than left to the token.
    pub(crate) fn named_user(&self) -> Option<&str> {
        self.transport.user()
    }

    pub(crate) fn token_source(&self) -> &crate::auth::TokenSource {
        self.transport.tokens().source()
    }

    /// The one `T` that all clones of this client share, such as the watcher's polls.
    pub(crate) fn task_state<T: Default + Send + Sync + 'static>(&self) -> Arc<T> {
        let states = self.shared.task_states.lock();
        let mut states = states.unwrap_or_else(PoisonError::into_inner);
        let state = states
            .entry(TypeId::of::<T>())
            .or_insert_with(|| Arc::new(T::default()));
        Arc::clone(state).downcast().unwrap_or_default()
    }

    fn with_transport(&self, transport: Transport) -> Self {
        Self {
            transport,
            shared: Arc::clone(&self.shared),
        }
    }

    fn new(transport: Transport, discovery: Discovery, cluster: Option<String>) -> Self {
        let shared = Shared {
            discovery,
            configured_cluster: cluster,
            deduced_cluster: Memo::default(),
            reads_switches: Memo::default(),
            task_states: Mutex::default(),
        };
        Self {
            transport,
            shared: Arc::new(shared),
        }
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client")
            .field("transport", &Redacted(&self.transport))
            .field("shared", &Redacted(&self.shared))
            .finish()
    }
}
