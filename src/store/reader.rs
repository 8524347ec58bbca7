//! A reader's side of the channel from the writer.

use tokio::{sync::watch, time::Instant};

use super::{
    Snapshot,
    writer::{Cache, Demand, Settings, State, Subscription, Writer},
};
use crate::{Client, Error, ErrorKind, Result, model::JobFilter, poll};

/// The writer polls for as long as a reader from [`start`](Self::start), or a clone of it, exists.
#[derive(Debug)]
pub(super) struct Reader<C: Cache>(watch::Receiver<State<C::Item>>);

impl<C: Cache> Reader<C> {
    /// Subscribes to this user's writer, and starts it if it is not running.
    pub fn start(client: &Client, filter: &JobFilter, settings: Settings) -> Self {
        let (subscription, reader) = Self::new(Demand::Polls(settings));
        poll::subscribe::<Writer<C>>(client, filter, subscription);
        reader
    }

    /// Reads this user's writer of all items if there is one, without asking it to poll.
    pub fn of_running(client: &Client) -> Self {
        let (subscription, reader) = Self::new(Demand::Nothing);
        poll::send_if_running::<Writer<C>>(client, &JobFilter::default(), subscription);
        reader
    }

    /// What the writer has, once it has polled.
    pub async fn snapshot(&self) -> Result<Snapshot<C::Item>> {
        snapshot(self.wait_for(|state| state.polled.is_some()).await)
    }

    /// Asks for a poll soon, and returns the result of the first that began after `time`.
    pub async fn refresh(
        &self,
        client: &Client,
        filter: &JobFilter,
        time: Instant,
    ) -> Result<Snapshot<C::Item>> {
        poll::send_if_running::<Writer<C>>(client, filter, Self::new(Demand::Refresh).0);
        let mut state = self.wait_for(|state| state.is_polled_after(time)).await;
        state.error.take().map_or_else(|| snapshot(state), Err)
    }

    /// The first state that `is_wanted`. If the writer is gone, its last one with an error.
    pub async fn wait_for(&self, is_wanted: impl Fn(&State<C::Item>) -> bool) -> State<C::Item> {
        let mut reader = self.clone();
        _ = reader.0.wait_for(is_wanted).await;
        reader.state()
    }

    /// The present state, which [`changed`](Self::changed) then counts as seen.
    pub fn state(&mut self) -> State<C::Item> {
        let mut state = self.0.borrow_and_update().clone();
        if self.0.has_changed().is_err() {
            state.error = Some(no_runtime());
        }
        state
    }

    /// Waits for a state that has not been seen. Returns false if the writer is gone.
    pub async fn changed(&mut self) -> bool {
        self.0.changed().await.is_ok()
    }

    fn new(demand: Demand) -> (Subscription<C::Item>, Self) {
        let (states, receiver) = watch::channel(State::default());
        (Subscription { states, demand }, Self(receiver))
    }
}

impl<C: Cache> Clone for Reader<C> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

fn snapshot<T>(state: State<T>) -> Result<Snapshot<T>> {
    let Some(contents) = state.contents else {
        return Err(state.error.unwrap_or_else(no_runtime));
    };
    Ok(Snapshot {
        items: contents.items,
        age: contents.checked.elapsed(),
        listing_age: contents.listed.elapsed(),
        error: state.error,
    })
}

fn no_runtime() -> Error {
    let message = "the store's Tokio runtime is not running; make a new store on one that is";
    Error::new(ErrorKind::Unavailable, message)
}
