//! Calls that work on every release and return the model.

mod accounting;
mod builder;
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

use std::{
    any::{Any, TypeId},
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError},
};

pub use builder::ClientBuilder;
use discovery::Discovery;
use memo::Memo;

use crate::{
    Error, ErrorKind, Result,
    model::Release,
    server::Server,
    transport::{Call, Cause, Failure, Transport},
};

/// A connection to one slurmrestd, of any release.
///
/// Make one and clone it: clones share connections, tokens and what has been learnt about the
/// server. Every call has a deadline, and dropping its future is safe.
///
/// A read shares the request of an identical one by the same user that is in flight, unless a write
/// through any clone has ended since that began. To be sure of seeing what another program has just
/// written, use [`uncached`](Self::uncached).
#[derive(Debug, Clone)]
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

    /// Sends the call that `describe` makes for this server.
    ///
    /// The server is looked at again if it seems to lack the route, or answers a read as another
    /// release. If it has changed, the call is described and sent once more.
    pub(crate) async fn call<T: Send + 'static>(
        &self,
        describe: impl Fn(&Server) -> Result<Call<T>>,
    ) -> Result<T> {
        let mut server = self.server().await?;
        let mut call = describe(&server);
        let is_write = call.as_ref().is_ok_and(Call::changes_state);
        if is_write {
            let current = self.current_server().await?;
            if current != server {
                (call, server) = (describe(&current), current);
            }
        }
        let outcome = self.send(&server, call).await;
        let latest = match &outcome {
            Err(failure) if failure.cause == Cause::NoRoute => {
                Box::pin(self.shared.discovery.rediscover(&self.transport, &server)).await?
            }
            _ if is_write
                || self
                    .transport
                    .identity()
                    .is_none_or(|it| server.matches(&it)) =>
            {
                Arc::clone(&server)
            }
            _ => self.server().await?,
        };
        let outcome = if latest == server {
            outcome
        } else {
            Box::pin(self.send(&latest, describe(&latest))).await
        };
        match outcome {
            Ok(value) => Ok(value),
            Err(failure) => Err(Box::pin(self.diagnose(failure)).await),
        }
    }

    /// Like [`call`](Self::call), for a caller that has another way if the server cannot do this.
    /// It then returns `None`, without looking at the server again.
    pub(crate) async fn call_if_supported<T: Send + 'static>(
        &self,
        describe: impl Fn(&Server) -> Result<Call<T>>,
    ) -> Result<Option<T>> {
        let is_unsupported = |error: &Error| error.kind() == ErrorKind::Unsupported;
        if describe(&*self.server().await?).is_err_and(|error| is_unsupported(&error)) {
            return Ok(None);
        }
        match self.call(describe).await {
            Err(error) if is_unsupported(&error) => Ok(None),
            outcome => outcome.map(Some),
        }
    }

    /// What is known of the server, which usually takes no request.
    pub(crate) async fn server(&self) -> Result<Arc<Server>> {
        Box::pin(self.shared.discovery.server(&self.transport)).await
    }

    /// Like [`server`](Self::server), for a caller that is about to write.
    pub(crate) async fn current_server(&self) -> Result<Arc<Server>> {
        Box::pin(self.shared.discovery.current_server(&self.transport)).await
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

    async fn send<T: Send + 'static>(
        &self,
        server: &Server,
        call: Result<Call<T>>,
    ) -> Result<T, Failure> {
        let call = call.map_err(|error| match error.kind() {
            ErrorKind::Unsupported => Failure::new(error, Cause::NoRoute),
            _ => error.into(),
        })?;
        self.require_right_target(server, &call).await?;
        self.transport.send(call).await
    }

    /// Refuses a call that would reach another cluster, or another record, than the one meant.
    async fn require_right_target<T: 'static>(
        &self,
        server: &Server,
        call: &Call<T>,
    ) -> Result<()> {
        if call.has_escape_in_path() && server.release.has(crate::compat::PATH_ESCAPE_DROPS_PREFIX)
        {
            return Err(Error::unsupported(format!(
                "slurmrestd {} would read only the end of a name or id that has a character such \
                 as + or @, and act on another record; Slurm 26.05.2 fixes this",
                server.release
            )));
        }
        if !call.is_for_database() {
            self.require_configured_cluster(server)?;
            Box::pin(self.require_known_cluster(server)).await?;
        }
        Ok(())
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
