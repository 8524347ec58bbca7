//! The poller's side of a [`Watch`].

use std::time::Duration;

use tokio::sync::watch;

use super::{
    status::{Report, Watch},
    tracker::Tracker,
};
use crate::model::JobId;

#[derive(Debug)]
pub(super) struct Subscription {
    pub tracker: Tracker,
    pub interval: Duration,
    reports: watch::Sender<Report>,
}

impl Subscription {
    pub fn new(id: JobId, interval: Duration, patience: Duration) -> (Self, Watch) {
        let (reports, watch) = Watch::new(id);
        let subscription = Self {
            tracker: Tracker::new(id, patience),
            interval,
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
