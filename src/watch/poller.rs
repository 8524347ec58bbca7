//! One poll of the watcher: it decides what to ask, and passes the answers to the trackers.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    time::{Duration, SystemTime},
};

use super::{
    dependencies::Dependencies,
    federation,
    fetcher::{self, Fetcher},
    purged_tasks::Evidence,
    snapshot::Snapshot,
    subscription::Subscription,
    tracker::Tracker,
};
use crate::{
    Client, Error, ErrorKind, Result,
    dialect::polling::{self, Observation},
    finder,
    model::{JobFilter, JobId, Steps},
    poll::{Backoff, Clock, Poller, Skew},
};

/// How many jobs one poll looks up in slurmdbd. That is four or five requests.
const MAX_HISTORY_LOOKUPS: usize = 1000;
/// How many full records one poll asks the controller for, one by one.
const MAX_DETAIL_LOOKUPS: usize = 4;
/// The same if slurmdbd cannot tell how the jobs ended, and a listing costs more.
const MAX_RECORDS_PER_POLL: usize = 100;
/// With more jobs than this, reading their reasons or identities would cost more than the polls.
const MAX_REASONS_FOLLOWED: usize = 20;

pub(super) struct WatchPoller {
    client: Client,
    subscriptions: Vec<Subscription>,
    fetcher: Fetcher,
    dependencies: Dependencies,
    clock: Clock,
    has_succeeded: bool,
    database: Backoff,
    /// For looking up the jobs that siblings have taken, which must not hold up other look-ups.
    siblings: Backoff,
    next_history_lookup: u32,
    /// A queue can be too long for the server to list in time.
    has_listing_failed: bool,
}

impl Poller for WatchPoller {
    type Subscription = Vec<Subscription>;

    fn new(client: Client, _: JobFilter) -> Self {
        Self {
            client,
            subscriptions: Vec::new(),
            fetcher: Fetcher::new(),
            dependencies: Dependencies::default(),
            clock: Clock::default(),
            has_succeeded: false,
            database: Backoff::default(),
            siblings: Backoff::default(),
            next_history_lookup: 0,
            has_listing_failed: false,
        }
    }

    fn add(&mut self, added: Vec<Subscription>) -> Duration {
        let interval = added.iter().map(|watch| watch.interval).min();
        self.subscriptions.extend(added);
        self.fetcher.require_newer_answer();
        self.dependencies.forget_stuck_jobs();
        interval.unwrap_or(Duration::MAX)
    }

    fn shortest_interval(&mut self) -> Option<Duration> {
        self.subscriptions.retain(Subscription::is_watched);
        self.subscriptions.iter().map(|watch| watch.interval).min()
    }

    async fn prepare(&mut self, interval: Duration) {
        self.fetcher.wait_for_store(&self.client, interval).await;
    }

    async fn poll(&mut self) -> Result<()> {
        let outcome = self.update_trackers().await;
        if let Err(error) = &outcome {
            self.controller_failed(error).await;
        }
        self.publish();
        outcome
    }
}

impl WatchPoller {
    async fn update_trackers(&mut self) -> Result<()> {
        let numbers = self.numbers(|tracker| Some(tracker.number()));
        let fetched = self.fetcher.fetch(&self.client, &mut self.clock, &numbers);
        let mut fetched = fetched.await?;
        let now = fetched.asked_at;
        self.has_succeeded = true;
        let followed = self
            .follow_to_siblings(&mut fetched.snapshot, &numbers)
            .await;
        for tracker in self.trackers() {
            tracker.note_gap(now, numbers.len() <= MAX_REASONS_FOLLOWED);
            tracker.apply_listing(&fetched.snapshot, now);
            // A mistake in the settings, such as a missing cluster name, will not go away.
            if let Err(error) = &followed
                && error.kind() == ErrorKind::InvalidInput
                && tracker.is_on_sibling()
            {
                tracker.abandon(error.clone(), now);
            }
        }
        self.follow_dependencies(&fetched.records, now);
        self.read_reasons(now).await;
        self.read_dependencies(now).await;
        self.publish();

        let backlog = self.numbers(Tracker::wants_details).len();
        self.read_history(backlog > MAX_DETAIL_LOOKUPS).await;
        let wanted = self.numbers(Tracker::wants_details);
        // While slurmdbd is working the backlog off, the controller is asked for only a few.
        let is_shrinking = wanted.len() < backlog;
        let most = if is_shrinking {
            MAX_DETAIL_LOOKUPS
        } else {
            wanted.len()
        };
        self.read_details(wanted.into_iter().take(most).collect())
            .await?;
        self.check_for_purged_tasks().await
    }

    async fn follow_to_siblings(
        &mut self,
        snapshot: &mut Snapshot,
        numbers: &BTreeSet<u32>,
    ) -> Result<()> {
        if self.siblings.is_waiting() {
            return Ok(());
        }
        let outcome = federation::follow_to_siblings(&self.client, snapshot, numbers).await;
        match &outcome {
            Ok(()) => self.siblings = Backoff::default(),
            Err(error) => self.siblings.failed(error),
        }
        outcome
    }

    async fn check_for_purged_tasks(&mut self) -> Result<()> {
        if !self.trackers().any(|tracker| tracker.wants_purge_check()) {
            return Ok(());
        }
        let skew = self.clock.skew(&self.client).await.unwrap_or_default();
        let evidence = Evidence::fetch(&self.client, skew).await?;
        let now = SystemTime::now();
        for tracker in self
            .trackers()
            .filter(|tracker| tracker.wants_purge_check())
        {
            tracker.apply_purge_check(&evidence, now);
        }
        Ok(())
    }

    /// Asks slurmdbd what only it knows. Asking it for exit statuses too spares the controller.
    async fn read_history(&mut self, includes_exit_statuses: bool) {
        let is_included = |tracker: &Tracker| {
            tracker.wants_history() || includes_exit_statuses && tracker.wants_details().is_some()
        };
        let waiting = self.numbers(|tracker| is_included(tracker).then(|| tracker.number()));
        if waiting.is_empty() || self.database.is_waiting() {
            return;
        }
        let numbers = next_batch(&waiting, &mut self.next_history_lookup, MAX_HISTORY_LOOKUPS);
        let history = history(&self.client, &numbers).await;
        let skew = match &history {
            Ok(Some(_)) => self.clock.skew(&self.client).await,
            _ => None,
        };
        let history = history.map(|runs| Some(self.without_later_jobs(runs?, &numbers, skew)));
        match &history {
            Ok(_) => self.database = Backoff::default(),
            Err(error) => self.database.failed(error),
        }
        let now = SystemTime::now();
        for tracker in self.trackers().filter(|tracker| is_included(tracker)) {
            match &history {
                Ok(_) if !numbers.contains(&tracker.number()) => {}
                Ok(history) => tracker.apply_history(history.as_ref(), skew, now),
                Err(_) if !tracker.wants_history() => {}
                Err(error) if error.kind() == ErrorKind::InvalidInput => {
                    tracker.abandon(error.clone(), now);
                }
                Err(error) => tracker.on_error(error.clone(), now),
            }
        }
    }

    /// Leaves out the runs of jobs that were given a watched job's id after it.
    fn without_later_jobs(
        &mut self,
        mut runs: Vec<Observation>,
        numbers: &BTreeSet<u32>,
        skew: Option<Skew>,
    ) -> Snapshot {
        let mut by_number = HashMap::<u32, Vec<&Observation>>::new();
        for run in &runs {
            by_number.entry(run.id.base()).or_default().push(run);
        }
        let replacement = |tracker: &mut Tracker| {
            let runs = by_number.get(&tracker.number())?;
            Some((tracker.number(), tracker.find_replacement(runs, skew)?))
        };
        let replaced_at: HashMap<_, _> = self.trackers().filter_map(replacement).collect();
        runs.retain(|run| {
            (replaced_at.get(&run.id.base())).is_none_or(|&time| run.submitted < Some(time))
        });
        Snapshot::of_history(runs, numbers)
    }

    async fn skew_if_wanted(&mut self) -> Option<Skew> {
        if !self.trackers().any(|tracker| tracker.wants_skew()) {
            return None;
        }
        self.clock.skew(&self.client).await
    }

    async fn read_details(&mut self, wanted: BTreeSet<u32>) -> Result<()> {
        if !self.has_listing_failed && finder::should_list(&self.client, &wanted).await {
            return self.read_all_details().await;
        }
        for number in wanted.into_iter().take(MAX_RECORDS_PER_POLL) {
            let now = SystemTime::now();
            let jobs = match fetcher::job(&self.client, number).await {
                Err(error) if is_not_offered(&error) => Vec::new(),
                jobs => jobs?,
            };
            self.apply_details_to_trackers(&jobs, now, |wanted| wanted == number)
                .await;
        }
        Ok(())
    }

    /// Reads the records of a few jobs in the queue. No outcome depends on that, so a failure is no
    /// outage.
    async fn read_reasons(&mut self, now: SystemTime) {
        let pending = self.numbers(|tracker| tracker.lacks_reason().then(|| tracker.number()));
        let follows_reasons = pending.len() <= MAX_REASONS_FOLLOWED;
        let are_few = self.numbers(|tracker| Some(tracker.number())).len() <= MAX_REASONS_FOLLOWED;
        let due = self.numbers(|tracker| {
            let is_wanted =
                follows_reasons && tracker.lacks_reason() || are_few && tracker.lacks_identity();
            (is_wanted && tracker.is_read_due(now)).then(|| tracker.number())
        });
        for &number in due.iter().take(MAX_DETAIL_LOOKUPS) {
            let jobs = fetcher::job(&self.client, number).await.unwrap_or_default();
            self.dependencies.note(number, &jobs, now);
            let (snapshot, skew) = (Snapshot::new(&jobs, &due), self.skew_if_wanted().await);
            for tracker in self.trackers().filter(|tracker| tracker.number() == number) {
                tracker.apply_reasons(&snapshot, skew, now);
            }
        }
    }

    fn follow_dependencies(&mut self, records: &[Observation], now: SystemTime) {
        let mut watched = BTreeMap::new();
        for tracker in self.trackers() {
            *watched.entry(tracker.number()).or_default() |= tracker.has_pending_part();
        }
        self.dependencies.follow(watched);
        self.dependencies.note_listed(records, now);
    }

    /// Reads a few records to find stuck jobs, and more for as long as that finds some, or leads up
    /// a chain of unwatched ones. As with the reasons, a failure is no outage.
    async fn read_dependencies(&mut self, now: SystemTime) {
        self.find_stuck_jobs(now);
        let mut spare_reads = MAX_DETAIL_LOOKUPS;
        for _ in 0..MAX_RECORDS_PER_POLL {
            let Some(number) = self.dependencies.next_due(now) else {
                return;
            };
            let unwatched = BTreeSet::from_iter(self.dependencies.unwatched());
            let extends_chain = self.dependencies.is_unread(number)
                && unwatched.contains(&number)
                && unwatched.len() <= MAX_RECORDS_PER_POLL;
            let read = fetcher::job(&self.client, number).await;
            self.dependencies.note(number, read.iter().flatten(), now);
            if !self.find_stuck_jobs(now) && !extends_chain {
                spare_reads -= 1;
            }
            if spare_reads == 0 || read.is_err() {
                return;
            }
        }
    }

    /// Returns whether any was not known to be stuck.
    fn find_stuck_jobs(&mut self, now: SystemTime) -> bool {
        self.dependencies.judge(now);
        let mut has_news = false;
        for subscription in &mut self.subscriptions {
            has_news |= subscription.tracker.apply_dependencies(&self.dependencies);
        }
        has_news
    }

    async fn read_all_details(&mut self) -> Result<()> {
        let now = SystemTime::now();
        let listing = (self.client).call(|server| polling::jobs_changed_since(server, None));
        let listing = listing.await;
        self.has_listing_failed = listing.is_err();
        let jobs = listing?.unwrap_or_default();
        self.apply_details_to_trackers(&jobs, now, |_| true).await;
        Ok(())
    }

    async fn apply_details_to_trackers(
        &mut self,
        jobs: &[Observation],
        now: SystemTime,
        covers: impl Fn(u32) -> bool,
    ) {
        let skew = self.skew_if_wanted().await;
        let is_included = |tracker: &Tracker| tracker.wants_details().is_some_and(&covers);
        let numbers = self.numbers(|tracker| is_included(tracker).then(|| tracker.number()));
        let snapshot = Snapshot::new(jobs, &numbers);
        for tracker in self.trackers().filter(|tracker| is_included(tracker)) {
            tracker.apply_details(&snapshot, skew, now);
        }
    }

    async fn controller_failed(&mut self, error: &Error) {
        // While daemons restart, even a good token can seem bad, or be impossible to renew.
        let is_permanent = match error.kind() {
            ErrorKind::Unavailable => false,
            _ if !self.has_succeeded => true,
            _ => self.client.token_source().is_fixed() && self.client.token_info().await.is_err(),
        };
        let now = SystemTime::now();
        for tracker in self.trackers() {
            if is_permanent {
                tracker.abandon(error.clone(), now);
            } else {
                tracker.on_error(error.clone(), now);
            }
        }
    }

    fn publish(&mut self) {
        self.subscriptions.iter().for_each(Subscription::publish);
        self.subscriptions.retain(|watch| !watch.tracker.is_over());
    }

    fn numbers(&self, pick: impl Fn(&Tracker) -> Option<u32>) -> BTreeSet<u32> {
        let trackers = self.subscriptions.iter().map(|watch| &watch.tracker);
        (trackers.filter(|tracker| !tracker.is_over()))
            .filter_map(pick)
            .collect()
    }

    fn trackers(&mut self) -> impl Iterator<Item = &mut Tracker> {
        let trackers = self
            .subscriptions
            .iter_mut()
            .map(|watch| &mut watch.tracker);
        trackers.filter(|tracker| !tracker.is_over())
    }
}

/// slurmdbd's records of these jobs, or `None` if the site offers this user no accounting.
async fn history(client: &Client, numbers: &BTreeSet<u32>) -> Result<Option<Vec<Observation>>> {
    let ids: Vec<JobId> = numbers.iter().copied().map(JobId::Plain).collect();
    match client.job_records(&ids, Steps::Skip).await {
        Ok(records) => Ok(Some(records.into_iter().map(Into::into).collect())),
        Err(error) if is_not_offered(&error) => Ok(None),
        Err(error) => Err(error),
    }
}

/// Up to `most` of the waiting numbers. It starts at `next` and wraps around, so that none starves.
fn next_batch(waiting: &BTreeSet<u32>, next: &mut u32, most: usize) -> BTreeSet<u32> {
    let round = waiting.range(*next..).chain(waiting.range(..*next));
    let turn = round.take(most).copied();
    turn.inspect(|number| *next = number.wrapping_add(1))
        .collect()
}

/// Whether the site does not offer this to the user, so that asking again is pointless.
fn is_not_offered(error: &Error) -> bool {
    matches!(error.kind(), ErrorKind::Unsupported | ErrorKind::Permission)
}
