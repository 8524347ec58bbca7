//! The pollers that are running for a client and its clones.

use std::{
    collections::HashMap,
    sync::{Mutex, MutexGuard, PoisonError},
};

use tokio::{
    runtime::{self, Handle},
    sync::mpsc,
};

use super::Poller;
use crate::Client;

/// Where a poller receives new subscriptions.
pub(super) type Inbox<P> = mpsc::UnboundedReceiver<<P as Poller>::Subscription>;

/// The channel to each user's poller. It must hold no client, or that would never be dropped.
struct Registry<P: Poller>(Mutex<Pollers<P>>);

/// Each runtime has its own pollers, because one that is not being driven polls nothing.
type Pollers<P> = HashMap<PollerKey, mpsc::UnboundedSender<<P as Poller>::Subscription>>;
/// The user that is acted as, and the runtime.
type PollerKey = (Option<String>, runtime::Id);

/// Sends a subscription to the poller of the client's user. If there is none, returns the inbox of
/// the poller that the caller must start, with the subscription in it.
pub(super) fn send_or_register<P: Poller>(
    client: &Client,
    runtime: &Handle,
    subscription: P::Subscription,
) -> Option<Inbox<P>> {
    let key = poller_key(client, runtime);
    let registry = client.task_state::<Registry<P>>();
    let mut pollers = registry.pollers();
    // A poller whose runtime was shut down could not unregister.
    pollers.retain(|_, poller| !poller.is_closed());
    let unsent = match pollers.get(&key) {
        Some(poller) => poller.send(subscription).err()?.0,
        None => subscription,
    };
    let (sender, inbox) = mpsc::unbounded_channel();
    sender.send(unsent).ok()?;
    pollers.insert(key, sender);
    Some(inbox)
}

/// Sends a subscription to the poller of the client's user, or drops it if there is none.
pub(crate) fn send_if_running<P: Poller>(client: &Client, subscription: P::Subscription) {
    let registry = client.task_state::<Registry<P>>();
    if let Ok(runtime) = Handle::try_current()
        && let Some(poller) = registry.pollers().get(&poller_key(client, &runtime))
    {
        _ = poller.send(subscription);
    }
}

/// Removes the calling poller if `check` gives `None`. No subscription can be sent while that runs.
pub(super) fn unregister_if_none<P: Poller, T>(
    client: &Client,
    check: impl FnOnce() -> Option<T>,
) -> Option<T> {
    let registry = client.task_state::<Registry<P>>();
    let mut pollers = registry.pollers();
    let outcome = check();
    if outcome.is_none() {
        pollers.remove(&poller_key(client, &Handle::current()));
    }
    outcome
}

impl<P: Poller> Registry<P> {
    fn pollers(&self) -> MutexGuard<'_, Pollers<P>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<P: Poller> Default for Registry<P> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

fn poller_key(client: &Client, runtime: &Handle) -> PollerKey {
    (client.named_user().map(str::to_owned), runtime.id())
}
