//! The poller's side of a [`Watch`].

use std::time::Duration;

use tokio::sync::watch;

use super::{
    Watcher,
    status::{Report, Watch},
    tracker::Tracker,
};
use crate::{model::JobId, poll::SHORTEST_INTERVAL};

#[derive(Debug)]
pub(super) struct Subscription {
    pub tracker: Tracker,
    pub interval: Duration,
    reports: watch::Sender<Report>,
}

impl Subscription {
    pub fn new(id: JobId, watcher: &Watcher) -> (Self, Watch) {
        let (reports, watch) = Watch::new(id, watcher.limits);
        // A short wait must not be over before the shared poll comes round.
        let half_timeout = watcher.limits.timeout.map_or(Duration::MAX, |all| all / 2);
        let subscription = Self {
            tracker: Tracker::new(id, watcher.patience),
            interval: watcher.interval.min(half_timeout).max(SHORTEST_INTERVAL),
            reports,
        };
        (subscription, watch)
    }

    /// Whether the [`Watch`] or a clone of it still exists.
    pub fn is_watched(&self) -> bool {
        !self.reports.is_closed()
    }

    /// Passes on the tracker's report, and wakes the watches if it has changed.
    pub fn publish(&self) {
        let report = self.tracker.report();
        self.reports.send_if_modified(|last| {
            let has_changed = report.differs_from(last);
            *last = report;
            has_changed
        });
    }
}
