//! Calls that work on every release and return the model.

// Rustdoc shows the calls in this order, which the blank lines keep from being sorted.
mod connect;
mod identity;
mod site;

mod nodes;
mod reservations;

mod jobs;

mod accounting;
mod builder;
mod call;
mod diagnose;
mod discovery;
mod memo;
mod raw;
mod switches;
mod write_lock;

use std::{
    any::{Any, TypeId},
    collections::HashMap,
    fmt,
    sync::{Arc, Mutex},
};

pub use builder::ClientBuilder;
use discovery::Discovery;
use memo::Memo;
pub(crate) use write_lock::Writes;

use crate::{
    Result,
    model::Release,
    server::{FileCache, Server},
    sync::lock,
    text::Redacted,
    transport::Transport,
};

/// A connection to one slurmrestd, of any release.
///
/// Make one and clone it: clones share connections, tokens and what has been learnt about the
/// server. Every call has a deadline, and dropping its future is safe.
///
/// A read shares the request of an identical one by the same user that is in flight, unless a write
/// through any clone has ended since that began. To be sure of seeing what another program has just
/// written, use [`uncached`](Self::uncached).
///
/// # Tasks
///
/// | For | See |
/// |---|---|
/// | The connection | [Connecting](#connecting), [asking about the server](#asking-about-the-server) |
/// | The cluster | [Its setup](#reading-how-the-site-is-set-up), [nodes](#nodes), [reservations](#reservations) |
/// | Running jobs | [Submitting](#submitting-jobs), [waiting](#waiting-for-jobs), [cancelling](#cancelling-signalling-and-requeueing-a-job), [changing](#changing-a-job) |
/// | Reading jobs | [The queue](#reading-the-queue), [why one waits](#explaining-a-waiting-job), [a copy in memory](#keeping-jobs-and-nodes-in-memory), [past jobs](#past-jobs) |
/// | Accounts | [What users may submit to](#what-users-may-submit-to), [usage](#usage-and-shares), [provisioning](#provisioning-from-a-file) |
///
/// # Looking up a job
///
/// | Call | Asks | Use it for |
/// |---|---|---|
/// | [`find_job`](Self::find_job) | Both daemons | A job that may be waiting, running or long over. If in doubt, use this |
/// | [`job`](Self::job) | The controller | A job in the queue, in full detail. It is `NotFound` some minutes after it ends |
/// | [`job_records`](Self::job_records) | The accounting database | Every run of many jobs, with what each used. It may lag by some seconds |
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

    pub(crate) fn cache(&self) -> Option<&FileCache> {
        self.shared.discovery.cache.as_ref()
    }

    pub(crate) fn token_source(&self) -> &crate::auth::TokenSource {
        self.transport.tokens().source()
    }

    /// The one `T` that all clones of this client share, such as the watcher's polls.
    pub(crate) fn task_state<T: Default + Send + Sync + 'static>(&self) -> Arc<T> {
        let mut states = lock(&self.shared.task_states);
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
