//! The one writer: it updates a cache in each poll, and publishes the result to the readers.

use std::{fmt::Debug, hash::Hash, sync::Arc, time::Duration};

use tokio::{sync::watch, time::Instant};

use crate::{
    Client, Error, Result,
    model::JobFilter,
    poll::{self, Poller},
};

/// The writer's copy of the jobs or of the nodes, and the way to update it.
pub(super) trait Cache: Default + Send + 'static {
    type Item: Debug + Clone + PartialEq + Send + Sync + 'static;
    type Key: Eq + Hash;

    /// What stays the same when an item changes.
    fn key(item: &Self::Item) -> Self::Key;

    /// The items in order. An item that has not changed keeps its `Arc`.
    fn items(&self) -> Arc<[Arc<Self::Item>]>;

    fn update(
        &mut self,
        client: &Client,
        filter: &JobFilter,
        settings: &[Settings],
    ) -> impl Future<Output = Result<Checked>> + Send;
}

/// What an update has made sure of.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Checked {
    States,
    AllFields,
}

/// What one handle asks of the poll.
#[derive(Debug, Clone, Copy)]
pub(super) struct Settings {
    pub interval: Duration,
    pub listing_interval: Option<Duration>,
}

/// What the readers see.
#[derive(Debug, Clone)]
pub(super) struct State<T> {
    /// `None` until a poll has succeeded.
    pub contents: Option<Contents<T>>,
    /// When the last poll began.
    pub polled: Option<Instant>,
    /// Why it failed.
    pub error: Option<Error>,
    /// The pause that follows it.
    pub interval: Option<Duration>,
}

/// The result of the last good poll.
#[derive(Debug, Clone)]
pub(crate) struct Contents<T> {
    pub items: Arc<[Arc<T>]>,
    /// When that poll began.
    pub checked: Instant,
    /// When the last poll began that checked all fields.
    pub listed: Instant,
}

pub(super) struct Subscription<T> {
    pub states: watch::Sender<State<T>>,
    pub demand: Demand,
}

#[derive(Debug, Clone, Copy)]
pub(super) enum Demand {
    /// Polls, for as long as the subscription lasts.
    Polls(Settings),
    /// One poll soon.
    Refresh,
    /// Only the results of polls that others ask for.
    Nothing,
}

pub(super) struct Writer<C: Cache> {
    client: Client,
    filter: JobFilter,
    cache: C,
    state: State<C::Item>,
    subscriptions: Vec<Subscription<C::Item>>,
}

impl<C: Cache> Poller for Writer<C> {
    type Subscription = Subscription<C::Item>;

    fn new(client: Client, filter: JobFilter) -> Self {
        Self {
            client,
            filter,
            cache: C::default(),
            state: State::default(),
            subscriptions: Vec::new(),
        }
    }

    fn add(&mut self, subscription: Self::Subscription) -> Duration {
        subscription.states.send_replace(self.state.clone());
        let pause = match subscription.demand {
            Demand::Polls(settings) => settings.interval,
            Demand::Refresh => poll::SHORTEST_INTERVAL,
            Demand::Nothing => Duration::MAX,
        };
        self.subscriptions
            .retain(|reader| !reader.states.is_closed());
        self.subscriptions.push(subscription);
        pause
    }

    fn shortest_interval(&mut self) -> Option<Duration> {
        self.subscriptions
            .retain(|reader| !reader.states.is_closed());
        self.state.interval = self.settings().map(|settings| settings.interval).min();
        self.state.interval
    }

    async fn poll(&mut self) -> Result<()> {
        let started = Instant::now();
        let settings = Vec::from_iter(self.settings());
        let outcome = self
            .cache
            .update(&self.client, &self.filter, &settings)
            .await;
        if let Ok(checked) = outcome {
            let earlier = (self.state.contents.take()).filter(|_| checked == Checked::States);
            self.state.contents = Some(Contents {
                items: self.cache.items(),
                checked: started,
                listed: earlier.map_or(started, |contents| contents.listed),
            });
        }
        self.state.polled = Some(started);
        self.state.error = outcome.clone().err();
        for subscription in &self.subscriptions {
            subscription.states.send_replace(self.state.clone());
        }
        outcome.map(drop)
    }
}

impl<C: Cache> Writer<C> {
    fn settings(&self) -> impl Iterator<Item = Settings> {
        self.subscriptions
            .iter()
            .filter_map(|reader| match reader.demand {
                Demand::Polls(settings) => Some(settings),
                Demand::Refresh | Demand::Nothing => None,
            })
    }
}

/// The `Arc` that is already known if the item is unchanged, so that readers can skip it cheaply.
pub(super) fn reuse<T: PartialEq>(known: Option<&Arc<T>>, item: T) -> Arc<T> {
    let unchanged = known.filter(|known| ***known == item);
    unchanged.map_or_else(|| Arc::new(item), Arc::clone)
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            interval: poll::DEFAULT_INTERVAL,
            listing_interval: None,
        }
    }
}

impl<T> State<T> {
    pub fn is_polled_after(&self, time: Instant) -> bool {
        self.polled.is_some_and(|polled| polled > time)
    }
}

impl<T> Default for State<T> {
    fn default() -> Self {
        Self {
            contents: None,
            polled: None,
            error: None,
            interval: None,
        }
    }
}
