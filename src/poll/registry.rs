//! The pollers that are running for a client and its clones.

use std::{collections::HashMap, sync::Mutex};

use tokio::{
    runtime::{self, Handle},
    sync::mpsc,
};

use super::Poller;
use crate::{Client, model::JobFilter, sync::lock};

/// Where a poller receives new subscriptions.
pub(super) type Inbox<P> = mpsc::UnboundedReceiver<<P as Poller>::Subscription>;

/// The channel to each user's poller. It must hold no client, or that would never be dropped.
struct Registry<P: Poller>(Mutex<Pollers<P>>);

type Pollers<P> = HashMap<Key, mpsc::UnboundedSender<<P as Poller>::Subscription>>;

/// Which subscriptions share a poller.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Key {
    /// The user that is acted as.
    user: Option<String>,
    pub filter: JobFilter,
    /// Each runtime has its own pollers, because one that is not being driven polls nothing.
    runtime: runtime::Id,
}

impl Key {
    pub fn new(client: &Client, filter: &JobFilter, runtime: &Handle) -> Self {
        Self {
            user: client.named_user().map(str::to_owned),
            filter: filter.clone(),
            runtime: runtime.id(),
        }
    }
}

/// Sends a subscription to the poller of the client's user. If there is none, returns the inbox of
/// the poller that the caller must start, with the subscription in it.
pub(super) fn send_or_register<P: Poller>(
    client: &Client,
    key: &Key,
    subscription: P::Subscription,
) -> Option<Inbox<P>> {
    let registry = client.task_state::<Registry<P>>();
    let mut pollers = lock(&registry.0);
    // A poller whose runtime was shut down could not unregister.
    pollers.retain(|_, poller| !poller.is_closed());
    let unsent = match pollers.get(key) {
        Some(poller) => poller.send(subscription).err()?.0,
        None => subscription,
    };
    let (sender, inbox) = mpsc::unbounded_channel();
    sender.send(unsent).ok()?;
    pollers.insert(key.clone(), sender);
    Some(inbox)
}

/// Sends a subscription to the poller of the client's user, or drops it if there is none.
pub(crate) fn send_if_running<P: Poller>(
    client: &Client,
    filter: &JobFilter,
    subscription: P::Subscription,
) {
    let registry = client.task_state::<Registry<P>>();
    if let Ok(runtime) = Handle::try_current()
        && let Some(poller) = lock(&registry.0).get(&Key::new(client, filter, &runtime))
    {
        _ = poller.send(subscription);
    }
}

/// Removes the calling poller if `check` gives `None`. No subscription can be sent while that runs.
pub(super) fn unregister_if_none<P: Poller, T>(
    client: &Client,
    key: &Key,
    check: impl FnOnce() -> Option<T>,
) -> Option<T> {
    let registry = client.task_state::<Registry<P>>();
    let mut pollers = lock(&registry.0);
    let outcome = check();
    if outcome.is_none() {
        pollers.remove(key);
    }
    outcome
}

impl<P: Poller> Default for Registry<P> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}
