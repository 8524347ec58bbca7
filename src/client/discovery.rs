//! Keeps what is known of the server current, through upgrades and changes of its plugins.

use std::{sync::Arc, time::Duration};

use futures_util::future::BoxFuture;

use super::memo::Memo;
use crate::{
    Result,
    model::ApiVersion,
    server::{FileCache, Server},
    transport::{Identity, Transport},
};

/// After `/openapi` was read again and had not changed, it is not read for this long.
const REDISCOVERY_PAUSE: Duration = Duration::from_secs(10);
/// If the last reply is older than this, the release is checked before a write. A write cannot be
/// sent again if its reply shows that it was written for another release.
const LONGEST_TRUSTED_GAP: Duration = Duration::from_secs(2);

/// What all clones of a client know of their server.
#[derive(Debug)]
pub(super) struct Discovery {
    pub pinned: Option<ApiVersion>,
    pub cache: Option<FileCache>,
    latest: Memo<Result<Discovered>>,
}

#[derive(Debug, Clone)]
struct Discovered {
    server: Arc<Server>,
    is_from_cache: bool,
    /// Set if the server was the same as the time before. It holds what replies said then.
    unchanged_despite: Option<Identity>,
}

impl Discovery {
    pub fn new(pinned: Option<ApiVersion>, cache: Option<FileCache>) -> Self {
        Self {
            pinned,
            cache,
            latest: Memo::default(),
        }
    }

    /// The server is asked only by the first call, after a failure, and when a reply has named
    /// another release or cluster.
    pub async fn server(&self, transport: &Transport) -> Result<Arc<Server>> {
        self.discover(transport, None).await
    }

    /// Like [`server`](Self::server), but does not rely on a reply from more than a moment ago.
    pub async fn current_server(&self, transport: &Transport) -> Result<Arc<Server>> {
        let server = self.server(transport).await?;
        if transport.time_since_last_reply() < LONGEST_TRUSTED_GAP {
            return Ok(server);
        }
        self.check_release(transport, &server).await
    }

    /// Like [`current_server`](Self::current_server), for a caller that reports the routes without
    /// trying them, and so would not notice that cached ones have gone.
    pub async fn server_without_cache(&self, transport: &Transport) -> Result<Arc<Server>> {
        let server = self.current_server(transport).await?;
        if matches!(self.latest.peek(), Some(Ok(known)) if known.is_from_cache) {
            return self.rediscover(transport, &server).await;
        }
        Ok(server)
    }

    /// Looks at the server again, because it seems to lack a route.
    pub async fn rediscover(
        &self,
        transport: &Transport,
        outdated: &Arc<Server>,
    ) -> Result<Arc<Server>> {
        let server = self.discover(transport, Some(outdated)).await?;
        if Arc::ptr_eq(&server, outdated) {
            // `/openapi` was not read again, but a small request still shows an upgrade.
            return self.check_release(transport, &server).await;
        }
        Ok(server)
    }

    /// What is known of the server without asking it.
    pub fn known_server(&self) -> Option<Arc<Server>> {
        Some(self.latest.peek()?.ok()?.server)
    }

    fn check_release<'a>(
        &'a self,
        transport: &'a Transport,
        server: &'a Server,
    ) -> BoxFuture<'a, Result<Arc<Server>>> {
        Box::pin(async {
            // If the server is down, the call that follows reports that better.
            let _ = server.probe(&transport.uncached().without_retries()).await;
            self.server(transport).await
        })
    }

    fn discover<'a>(
        &'a self,
        transport: &'a Transport,
        outdated: Option<&'a Arc<Server>>,
    ) -> BoxFuture<'a, Result<Arc<Server>>> {
        let is_current = move |known: &Result<Discovered>, age| {
            let (Ok(known), Some(heard)) = (known, transport.identity()) else {
                return false;
            };
            let is_in_doubt = !known.server.matches(&heard)
                || outdated.is_some_and(|outdated| Arc::ptr_eq(outdated, &known.server));
            !is_in_doubt || known.unchanged_despite == Some(heard) && age < REDISCOVERY_PAUSE
        };
        Box::pin(async move {
            let latest = self.latest.get(is_current, self.fetch(transport));
            Ok(transport.until_deadline(latest).await?.server)
        })
    }

    async fn fetch(&self, transport: &Transport) -> Result<Discovered> {
        let (previous, heard) = (self.known_server(), transport.identity());
        let cache = self.cache.as_ref().filter(|_| self.pinned.is_none());
        // Other callers share the outcome, so this one's deadline must not decide it.
        let mut transport = transport.with_deadline(None);
        if previous.is_some() {
            transport = transport.uncached();
        } else if let Some(cache) = cache
            && let Some(server) = Server::from_cache(&transport, cache).await?
        {
            return Ok(Discovered {
                server: Arc::new(server),
                is_from_cache: true,
                unchanged_despite: None,
            });
        }
        let server = Arc::new(Server::discover(&transport, self.pinned).await?);
        if let Some(cache) = cache {
            server.store_in(cache);
        }
        let is_unchanged = previous.as_ref() == Some(&server);
        Ok(Discovered {
            server,
            is_from_cache: false,
            unchanged_despite: heard.filter(|_| is_unchanged),
        })
    }
}
