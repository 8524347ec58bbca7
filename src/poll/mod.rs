//! The one polling loop, which the store and the watcher both run on.
//!
//! It decides when to ask: at the shortest interval that a subscriber wants, more slowly while the
//! server is slow or failing, and not at all without subscribers. A [`Poller`] decides what to ask.

mod backoff;
mod clock;
mod cursor;
mod pacer;
mod registry;

use std::time::Duration;

pub(crate) use backoff::Backoff;
pub(crate) use clock::{Clock, Skew};
pub(crate) use cursor::Cursor;
pub use pacer::Pacer;
pub(crate) use registry::send_if_running;
use registry::{Inbox, Key};
use tokio::{
    runtime::Handle,
    time::{Instant, timeout_at},
};

use crate::{Client, Result, model::JobFilter};

pub(crate) const DEFAULT_INTERVAL: Duration = Duration::from_secs(2);
pub(crate) const SHORTEST_INTERVAL: Duration = Duration::from_millis(100);
pub(crate) const LONGEST_INTERVAL: Duration = Duration::from_secs(24 * 60 * 60);
/// Lets the subscribers that a program starts together share the first poll.
const FIRST_POLL_DELAY: Duration = Duration::from_millis(10);

/// What is asked in each poll, and who is told. Each user of a client has at most one of a type
/// for each filter.
pub(crate) trait Poller: Send + 'static {
    type Subscription: Send + 'static;

    fn new(client: Client, filter: JobFilter) -> Self;

    /// Takes a subscription, and returns the longest pause that it allows before the next poll.
    fn add(&mut self, subscription: Self::Subscription) -> Duration;

    /// Drops the subscriptions that nobody reads, and returns the shortest interval among the rest.
    fn shortest_interval(&mut self) -> Option<Duration>;

    /// Runs before each poll. Its time does not count as the server's.
    fn prepare(&mut self, _interval: Duration) -> impl Future<Output = ()> + Send {
        async {}
    }

    /// Asks the server and tells the subscribers, also of a failure.
    fn poll(&mut self) -> impl Future<Output = Result<()>> + Send;
}

/// Hands a subscription to the poller of the client's user, and starts that if it is not running.
pub(crate) fn subscribe<P: Poller>(
    client: &Client,
    filter: &JobFilter,
    subscription: P::Subscription,
) {
    // Without a runtime the subscription is dropped, which its reader reports.
    let Ok(runtime) = Handle::try_current() else {
        return;
    };
    let key = Key::new(client, filter, &runtime);
    if let Some(inbox) = registry::send_or_register::<P>(client, &key, subscription) {
        runtime.spawn(Task::<P>::new(client.without_deadline(), key, inbox).run());
    }
}

struct Task<P: Poller> {
    client: Client,
    key: Key,
    inbox: Inbox<P>,
    poller: P,
    backoff: Backoff,
}

impl<P: Poller> Task<P> {
    fn new(client: Client, key: Key, inbox: Inbox<P>) -> Self {
        Self {
            poller: P::new(client.clone(), key.filter.clone()),
            client,
            key,
            inbox,
            backoff: Backoff::default(),
        }
    }

    async fn run(mut self) {
        self.pause(FIRST_POLL_DELAY).await;
        while let Some(interval) = self.interval_or_unregister() {
            self.poller.prepare(interval).await;
            _ = self.backoff.observe(self.poller.poll()).await;
            self.pause(interval).await;
        }
    }

    /// Waits for the next poll. It does so after the last subscriber too, so that subscribing again
    /// and again cannot poll any faster.
    async fn pause(&mut self, mut interval: Duration) {
        let start = Instant::now();
        loop {
            let end = self.backoff.end_of_pause(start, interval);
            let Ok(Some(added)) = timeout_at(end, self.inbox.recv()).await else {
                return;
            };
            interval = interval.min(self.poller.add(added));
            if Instant::now() >= end {
                return;
            }
        }
    }

    /// The pause after the next poll. Without subscribers there is none, and the task is to end.
    fn interval_or_unregister(&mut self) -> Option<Duration> {
        registry::unregister_if_none::<P, _>(&self.client, &self.key, || {
            while let Ok(added) = self.inbox.try_recv() {
                self.poller.add(added);
            }
            self.poller.shortest_interval()
        })
    }
}

#[cfg(test)]
mod tests {
    use tokio::{sync::mpsc, time::sleep};

    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    /// Tells each subscriber when a poll starts. The server takes as long as the slowest one says.
    struct Ticker(Vec<Subscriber>);

    struct Subscriber {
        interval: Duration,
        reply_time: Duration,
        polls: mpsc::UnboundedSender<Instant>,
    }

    impl Poller for Ticker {
        type Subscription = Subscriber;

        fn new(_: Client, _: JobFilter) -> Self {
            Self(Vec::new())
        }

        fn add(&mut self, subscriber: Subscriber) -> Duration {
            let interval = subscriber.interval;
            self.0.push(subscriber);
            interval
        }

        fn shortest_interval(&mut self) -> Option<Duration> {
            self.0.retain(|subscriber| !subscriber.polls.is_closed());
            self.0.iter().map(|subscriber| subscriber.interval).min()
        }

        async fn poll(&mut self) -> Result<()> {
            (self.0.iter()).for_each(|subscriber| _ = subscriber.polls.send(Instant::now()));
            sleep(self.0.iter().map(|subscriber| subscriber.reply_time).sum()).await;
            Ok(())
        }
    }

    fn client() -> Client {
        let token = crate::auth::TokenSource::fixed("unused");
        let builder = Client::builder("http://127.0.0.1:1");
        builder.token(token).build().unwrap()
    }

    fn polls(client: &Client, interval: u32, reply_time: u32) -> mpsc::UnboundedReceiver<Instant> {
        let (polls, receiver) = mpsc::unbounded_channel();
        let subscriber = Subscriber {
            interval: interval * SECOND,
            reply_time: reply_time * SECOND,
            polls,
        };
        subscribe::<Ticker>(client, &JobFilter::default(), subscriber);
        receiver
    }

    async fn seconds_between(polls: &mut mpsc::UnboundedReceiver<Instant>) -> u64 {
        let first = polls.recv().await.unwrap();
        (polls.recv().await.unwrap() - first).as_secs()
    }

    #[tokio::test(start_paused = true)]
    async fn a_pause_follows_the_shortest_interval_unless_the_server_is_slow() {
        let client = client();
        let mut rare = polls(&client, 60, 0);
        assert_eq!(seconds_between(&mut rare).await, 60);

        let frequent = polls(&client, 2, 0);
        assert_eq!(seconds_between(&mut rare).await, 2);

        let slow = polls(&client, 2, 4);
        assert_eq!(seconds_between(&mut rare).await, 4 + 8);

        drop((frequent, slow));
        assert_eq!(seconds_between(&mut rare).await, 60);
    }

    #[tokio::test(start_paused = true)]
    async fn each_user_has_a_loop_of_their_own() {
        let client = client();
        let _frequent = polls(&client.as_user("ada"), 2, 0);
        assert_eq!(seconds_between(&mut polls(&client, 60, 0)).await, 60);
    }
}
