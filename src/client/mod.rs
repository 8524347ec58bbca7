//! Calls that work on every release and return the model.

mod accounting;
mod builder;
mod diagnose;
mod identity;
mod jobs;
mod memo;
#[cfg(feature = "__typed")]
mod raw;
mod resources;
mod site;

use std::{sync::Arc, time::Duration};

pub use builder::ClientBuilder;
use memo::Memo;

use crate::{
    Result,
    model::ApiVersion,
    negotiate::Api,
    transport::{Call, Cause, Transport},
};

/// How long a fresh look at `/openapi` is trusted when a route is missing all the same.
const RENEGOTIATION_PAUSE: Duration = Duration::from_secs(10);

/// A connection to one slurmrestd, of any release.
///
/// Make one and clone it: clones share connections, tokens and what has been learnt about the
/// server. Every call has a deadline, and dropping its future is safe.
#[derive(Debug, Clone)]
pub struct Client {
    transport: Transport,
    shared: Arc<Shared>,
}

#[derive(Debug)]
struct Shared {
    pinned: Option<Arc<Api>>,
    negotiated: Memo<Result<Negotiated>>,
    configured_cluster: Option<String>,
    cluster: Memo<Result<String>>,
    watcher: crate::watch::Slot,
}

#[derive(Debug, Clone)]
struct Negotiated {
    api: Arc<Api>,
    /// Whether this look at the server found just what the one before it had.
    was_in_vain: bool,
}

impl Client {
    /// Connects as the environment says, and learns the server's API versions.
    ///
    /// See [`ClientBuilder::from_env`] for the variables.
    pub async fn from_env() -> Result<Self> {
        ClientBuilder::from_env().connect().await
    }

    /// Starts on a client for `http://host:port`, `https://host/prefix` or `unix:/path`.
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

    /// A client whose reads ask a caching proxy for the present state rather than its copy.
    pub fn uncached(&self) -> Self {
        self.with_transport(self.transport.uncached())
    }

    /// Sends the call that `describe` makes for the routes on offer.
    ///
    /// If the site was upgraded and the route is gone, it negotiates and describes the call again.
    pub(crate) async fn call<T: Send + 'static>(
        &self,
        describe: impl Fn(&Api) -> Result<Call<T>>,
    ) -> Result<T> {
        let mut api = self.api().await?;
        let mut may_renegotiate = true;
        loop {
            let call = describe(&api)?;
            if self.shared.configured_cluster.is_some() && !call.is_for_database() {
                Box::pin(self.require_configured_cluster(&api)).await?;
            }
            let failure = match self.transport.send(call).await {
                Ok(value) => return Ok(value),
                Err(failure) => failure,
            };
            if failure.cause != Cause::NoRoute || !may_renegotiate {
                return Err(Box::pin(self.diagnose(failure)).await);
            }
            may_renegotiate = false;
            api = match Box::pin(self.negotiate(Some(&api))).await? {
                newer if newer != api => newer,
                _ => return Err(failure.error),
            };
        }
    }

    /// The routes on offer. Only the first call, or the first after a failure, asks the server.
    pub(crate) async fn api(&self) -> Result<Arc<Api>> {
        Box::pin(self.negotiate(None)).await
    }

    /// The routes on offer, if they are known without asking.
    #[cfg(feature = "__typed")]
    pub(crate) fn known_api(&self) -> Option<Arc<Api>> {
        Some(self.shared.negotiated.peek()?.ok()?.api)
    }

    /// The user to act as, if that was named rather than left to the token.
    pub(crate) fn named_user(&self) -> Option<&str> {
        self.transport.user()
    }

    pub(crate) fn token_source(&self) -> &crate::auth::TokenSource {
        self.transport.tokens().source()
    }

    /// Where the watcher that all clones share is kept.
    pub(crate) fn watcher_slot(&self) -> &crate::watch::Slot {
        &self.shared.watcher
    }

    async fn negotiate(&self, outdated: Option<&Arc<Api>>) -> Result<Arc<Api>> {
        if let Some(api) = &self.shared.pinned {
            return Ok(Arc::clone(api));
        }
        let is_current = |known: &Result<Negotiated>, age| {
            known.as_ref().is_ok_and(|known| {
                !outdated.is_some_and(|outdated| Arc::ptr_eq(outdated, &known.api))
                    || known.was_in_vain && age < RENEGOTIATION_PAUSE
            })
        };
        let discover = async {
            let transport = if outdated.is_some() {
                &self.transport.uncached()
            } else {
                &self.transport
            };
            let api = Arc::new(Api::discover(transport).await?);
            Ok(Negotiated {
                was_in_vain: outdated == Some(&api),
                api,
            })
        };
        Ok(self.shared.negotiated.get(is_current, discover).await?.api)
    }

    fn with_transport(&self, transport: Transport) -> Self {
        Self {
            transport,
            shared: Arc::clone(&self.shared),
        }
    }

    fn new(transport: Transport, pinned: Option<ApiVersion>, cluster: Option<String>) -> Self {
        let shared = Shared {
            pinned: pinned.map(|version| Arc::new(Api::Pinned(version))),
            negotiated: Memo::default(),
            configured_cluster: cluster,
            cluster: Memo::default(),
            watcher: Default::default(),
        };
        Self {
            transport,
            shared: Arc::new(shared),
        }
    }
}
