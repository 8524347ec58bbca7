//! The background task: it decides what to ask and when, and passes the answers to the trackers.

use std::{
    collections::{BTreeSet, HashMap},
    sync::{Mutex, MutexGuard, PoisonError},
    time::{Duration, SystemTime},
};

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};
use tokio::{
    runtime::Handle,
    sync::{mpsc, watch},
    time::{Instant, timeout_at},
};

use super::{
    Watcher,
    clock::Clock,
    snapshot::Snapshot,
    status::{Report, Watch},
    survey::{self, Surveyor, take_turn},
    tracker::Tracker,
};
use crate::{
    Client, Error, ErrorKind, Result,
    dialect::polling::{self, Sighting},
    model::{JobId, Steps},
};

/// Lets the waiters that a program starts together share the first poll.
const GATHERING: Duration = Duration::from_millis(10);
/// The longest pause that a slow or failing server earns, unless the interval is longer.
const LONGEST_RESPITE: Duration = Duration::from_secs(15);
/// A proxy may ask for a longer one, up to this.
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(120);
/// How many jobs one poll looks up in slurmdbd. That is four or five requests.
const MOST_RECALLED: usize = 1000;
/// How many full records one poll asks the controller for, one by one.
const MOST_DETAILED: usize = 4;
/// With more records than this to ask for, one list of all jobs is the lesser evil.
const LONGEST_BACKLOG: usize = 4 * MOST_DETAILED;

/// The way to each user's poller. It holds no client, which would then never be dropped.
#[derive(Debug, Default)]
pub(crate) struct Slot(Mutex<Pollers>);

type Pollers = HashMap<Option<String>, mpsc::UnboundedSender<Vec<Subscription>>>;

/// The poller's side of a [`Watch`].
#[derive(Debug)]
pub(super) struct Subscription {
    tracker: Tracker,
    interval: Duration,
    reports: watch::Sender<Report>,
}

struct Poller {
    client: Client,
    inbox: mpsc::UnboundedReceiver<Vec<Subscription>>,
    subscriptions: Vec<Subscription>,
    surveyor: Surveyor,
    clock: Clock,
    has_been_answered: bool,
    controller: Respite,
    database: Respite,
    next_recalled: u32,
    /// A queue can be too long for the server to list in time.
    has_listing_failed: bool,
}

/// Keeps the poller away from a daemon that fails, for longer each time.
#[derive(Default)]
struct Respite {
    pauses: Option<ExponentialBackoff>,
    until: Option<Instant>,
}

impl Slot {
    /// Hands the subscriptions to the poller of the client's user, which is started if need be.
    pub(super) fn subscribe(client: &Client, subscriptions: Vec<Subscription>) {
        let user = client.named_user().map(str::to_owned);
        let mut pollers = client.watcher_slot().pollers();
        let unsent = match pollers.get(&user) {
            Some(poller) => poller.send(subscriptions).err().map(|unsent| unsent.0),
            None => Some(subscriptions),
        };
        // Without a runtime the subscriptions are dropped, which their watches report.
        if let (Some(subscriptions), Ok(runtime)) = (unsent, Handle::try_current()) {
            let (sender, inbox) = mpsc::unbounded_channel();
            pollers.insert(user, sender);
            runtime.spawn(Poller::new(client.clone(), inbox, subscriptions).run());
        }
    }

    fn pollers(&self) -> MutexGuard<'_, Pollers> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Subscription {
    pub fn new(id: JobId, watcher: &Watcher) -> (Self, Watch) {
        let (reports, watch) = Watch::new(id);
        let subscription = Self {
            tracker: Tracker::new(id, watcher.patience),
            interval: watcher.interval,
            reports,
        };
        (subscription, watch)
    }

    fn publish(&self) {
        let report = self.tracker.report();
        self.reports.send_if_modified(|last| {
            let is_news = report.differs_from(last);
            *last = report;
            is_news
        });
    }
}

impl Poller {
    fn new(
        client: Client,
        inbox: mpsc::UnboundedReceiver<Vec<Subscription>>,
        subscriptions: Vec<Subscription>,
    ) -> Self {
        Self {
            client,
            inbox,
            subscriptions,
            surveyor: Surveyor::default(),
            clock: Clock::default(),
            has_been_answered: false,
            controller: Respite::default(),
            database: Respite::default(),
            next_recalled: 0,
            has_listing_failed: false,
        }
    }

    async fn run(mut self) {
        let mut interval = GATHERING;
        loop {
            self.pause(interval).await;
            if self.retire() {
                return;
            }
            let intervals = self.subscriptions.iter().map(|it| it.interval);
            interval = intervals.min().unwrap_or(interval);
            let started = Instant::now();
            match self.poll().await {
                Ok(()) => self.controller.answered_in(started.elapsed()),
                Err(error) => self.controller_failed(error).await,
            }
            self.publish();
        }
    }

    /// It pauses after its last job too, so that waits in a row cannot poll any faster.
    async fn pause(&mut self, mut interval: Duration) {
        let start = Instant::now();
        loop {
            let end = (start + interval).max(self.controller.until.unwrap_or(start));
            let Ok(Some(newcomers)) = timeout_at(end, self.inbox.recv()).await else {
                return;
            };
            interval = (newcomers.iter().map(|it| it.interval)).fold(interval, Duration::min);
            self.subscriptions.extend(newcomers);
            if Instant::now() >= end {
                return;
            }
        }
    }

    /// Leaves the slot if nobody is watching. Under its lock, no subscription can be on its way.
    fn retire(&mut self) -> bool {
        let mut pollers = self.client.watcher_slot().pollers();
        while let Ok(newcomers) = self.inbox.try_recv() {
            self.subscriptions.extend(newcomers);
        }
        self.subscriptions.retain(|it| !it.reports.is_closed());
        if self.subscriptions.is_empty() {
            pollers.remove(&self.client.named_user().map(str::to_owned));
        }
        self.subscriptions.is_empty()
    }

    async fn poll(&mut self) -> Result<()> {
        let numbers = self.numbers(|tracker| Some(tracker.number()));
        let now = SystemTime::now();
        let survey = (self.surveyor).survey(&self.client, &mut self.clock, &numbers);
        let survey = survey.await?;
        self.has_been_answered = true;
        for tracker in self.trackers() {
            if !survey.skipped.contains(&tracker.number()) {
                tracker.see(&survey.snapshot, now);
            }
        }
        self.publish();

        let backlog = self.numbers(Tracker::wants_details).len();
        self.read_history(backlog > MOST_DETAILED).await;
        let wanted = self.numbers(Tracker::wants_details);
        let is_shrinking = wanted.len() < backlog;
        match wanted.len() <= LONGEST_BACKLOG || is_shrinking || self.has_listing_failed {
            true => self.read_details(&wanted).await,
            false => self.read_all_details().await,
        }
    }

    /// Asks slurmdbd what only it knows and, if `relieves_controller`, for exit statuses too.
    async fn read_history(&mut self, relieves_controller: bool) {
        let is_served = |tracker: &Tracker| {
            tracker.wants_history() || relieves_controller && tracker.wants_details().is_some()
        };
        let waiting = self.numbers(|tracker| is_served(tracker).then(|| tracker.number()));
        if waiting.is_empty() || self.database.holds() {
            return;
        }
        let numbers = take_turn(&waiting, &mut self.next_recalled, MOST_RECALLED);
        let history = history(&self.client, &numbers).await;
        let skew = match &history {
            Ok(Some(_)) => self.clock.skew(&self.client).await,
            _ => None,
        };
        match &history {
            Ok(_) => self.database = Respite::default(),
            Err(error) => self.database.failed(error),
        }
        let now = SystemTime::now();
        for tracker in self.trackers().filter(|tracker| is_served(tracker)) {
            match &history {
                Ok(_) if !numbers.contains(&tracker.number()) => {}
                Ok(history) => tracker.recall(history.as_ref(), skew, now),
                Err(_) if !tracker.wants_history() => {}
                Err(error) if error.kind() == ErrorKind::InvalidInput => {
                    tracker.abandon(error.clone(), now);
                }
                Err(error) => tracker.suffer(error.clone(), now),
            }
        }
    }

    async fn read_details(&mut self, wanted: &BTreeSet<u32>) -> Result<()> {
        for &number in wanted.iter().take(MOST_DETAILED) {
            let now = SystemTime::now();
            let jobs = match survey::job(&self.client, number).await {
                Err(error) if is_withheld(&error) => Vec::new(),
                jobs => jobs?,
            };
            self.pass_details(&jobs, now, |wanted| wanted == number);
        }
        Ok(())
    }

    async fn read_all_details(&mut self) -> Result<()> {
        let now = SystemTime::now();
        let listing = (self.client).call(|api| polling::jobs_changed_since(api, None));
        let listing = listing.await;
        self.has_listing_failed = listing.is_err();
        let jobs = listing?.unwrap_or_default();
        self.pass_details(&jobs, now, |_| true);
        Ok(())
    }

    fn pass_details(&mut self, jobs: &[Sighting], now: SystemTime, covers: impl Fn(u32) -> bool) {
        let is_served = |tracker: &Tracker| tracker.wants_details().is_some_and(&covers);
        let numbers = self.numbers(|tracker| is_served(tracker).then(|| tracker.number()));
        let snapshot = Snapshot::new(jobs, &numbers);
        for tracker in self.trackers().filter(|tracker| is_served(tracker)) {
            tracker.see_details(&snapshot, now);
        }
    }

    async fn controller_failed(&mut self, error: Error) {
        tracing::debug!(%error, "a poll failed");
        self.controller.failed(&error);
        // While daemons restart, even a good token can seem bad, or be impossible to renew.
        let is_hopeless = match error.kind() {
            ErrorKind::Unavailable => false,
            _ if !self.has_been_answered => true,
            _ => self.client.token_source().is_fixed() && self.client.token_info().await.is_err(),
        };
        let now = SystemTime::now();
        for tracker in self.trackers() {
            match is_hopeless {
                true => tracker.abandon(error.clone(), now),
                false => tracker.suffer(error.clone(), now),
            }
        }
    }

    fn publish(&mut self) {
        self.subscriptions.iter().for_each(Subscription::publish);
        self.subscriptions.retain(|it| !it.tracker.is_over());
    }

    fn numbers(&self, pick: impl Fn(&Tracker) -> Option<u32>) -> BTreeSet<u32> {
        let trackers = self.subscriptions.iter().map(|it| &it.tracker);
        (trackers.filter(|tracker| !tracker.is_over()))
            .filter_map(pick)
            .collect()
    }

    fn trackers(&mut self) -> impl Iterator<Item = &mut Tracker> {
        let trackers = self.subscriptions.iter_mut().map(|it| &mut it.tracker);
        trackers.filter(|tracker| !tracker.is_over())
    }
}

impl Respite {
    fn holds(&self) -> bool {
        self.until.is_some_and(|until| Instant::now() < until)
    }

    /// A slow server is kept busy for no more than a third of the time.
    fn answered_in(&mut self, time: Duration) {
        self.pauses = None;
        self.until = Some(Instant::now() + (time * 2).min(LONGEST_RESPITE));
    }

    fn failed(&mut self, error: &Error) {
        // The jitter adds up to as much again.
        let pauses = ExponentialBuilder::new()
            .with_min_delay(Duration::from_millis(250))
            .with_max_delay(LONGEST_RESPITE / 2)
            .with_jitter()
            .without_max_times();
        let pause = self.pauses.get_or_insert_with(|| pauses.build()).next();
        let asked = error.retry_after().map(|it| it.min(LONGEST_RETRY_AFTER));
        self.until = pause.max(asked).map(|pause| Instant::now() + pause);
    }
}

/// slurmdbd's records of these jobs, or `None` if the site offers this user no accounting.
async fn history(client: &Client, numbers: &BTreeSet<u32>) -> Result<Option<Snapshot>> {
    let ids: Vec<JobId> = numbers.iter().copied().map(JobId::Plain).collect();
    match client.job_records(&ids, Steps::Skip).await {
        Ok(records) => {
            let runs = records.into_iter().map(Into::into).collect();
            Ok(Some(Snapshot::of_history(runs, numbers)))
        }
        Err(error) if is_withheld(&error) => Ok(None),
        Err(error) => Err(error),
    }
}

/// What a site withholds is done without, rather than waited for.
fn is_withheld(error: &Error) -> bool {
    matches!(error.kind(), ErrorKind::Unsupported | ErrorKind::Permission)
}
