//! The pollers that are running for a client and its clones.

use std::{
    collections::HashMap,
    sync::{Mutex, MutexGuard, PoisonError},
};

use tokio::{
    runtime::{self, Handle},
    sync::mpsc,
};

use super::subscription::Subscription;
use crate::Client;

/// Where a poller receives new subscriptions.
pub(super) type Inbox = mpsc::UnboundedReceiver<Vec<Subscription>>;

/// The channel to each user's poller. It must hold no client, or that would never be dropped.
#[derive(Debug, Default)]
struct Registry(Mutex<Pollers>);

/// Each runtime has its own pollers, because one that is not being driven polls nothing.
type Pollers = HashMap<PollerKey, mpsc::UnboundedSender<Vec<Subscription>>>;
/// The user that is acted as, and the runtime.
type PollerKey = (Option<String>, runtime::Id);

/// Sends the subscriptions to the poller of the client's user. If there is none, returns them with
/// the inbox of the poller that the caller must start.
pub(super) fn send_or_register(
    client: &Client,
    runtime: &Handle,
    subscriptions: Vec<Subscription>,
) -> Option<(Inbox, Vec<Subscription>)> {
    let key = poller_key(client, runtime);
    let registry = client.task_state::<Registry>();
    let mut pollers = registry.pollers();
    // A poller whose runtime was shut down could not unregister.
    pollers.retain(|_, poller| !poller.is_closed());
    let unsent = match pollers.get(&key) {
        Some(poller) => poller.send(subscriptions).err()?.0,
        None => subscriptions,
    };
    let (sender, inbox) = mpsc::unbounded_channel();
    pollers.insert(key, sender);
    Some((inbox, unsent))
}

/// Removes the calling poller if it is idle. No subscription can be sent while `is_idle` runs.
pub(super) fn unregister_if(client: &Client, is_idle: impl FnOnce() -> bool) -> bool {
    let registry = client.task_state::<Registry>();
    let mut pollers = registry.pollers();
    let is_idle = is_idle();
    if is_idle {
        pollers.remove(&poller_key(client, &Handle::current()));
    }
    is_idle
}

impl Registry {
    fn pollers(&self) -> MutexGuard<'_, Pollers> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn poller_key(client: &Client, runtime: &Handle) -> PollerKey {
    (client.named_user().map(str::to_owned), runtime.id())
}
