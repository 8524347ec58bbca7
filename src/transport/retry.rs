//! Decides whether a failed request is sent again, and when.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};

use super::{Cause, Failure};
use crate::ErrorKind;

const FIRST_BACKOFF: Duration = Duration::from_millis(200);

pub(super) struct Retries {
    backoff: ExponentialBackoff,
    /// Whether the request is one that no release crashes on.
    is_harmless: bool,
    has_had_bad_gateway: bool,
}

impl Retries {
    pub fn new(retries: usize, is_harmless: bool) -> Self {
        let backoff = ExponentialBuilder::new()
            .with_min_delay(FIRST_BACKOFF)
            .with_jitter()
            .with_max_times(retries);
        Self {
            backoff: backoff.build(),
            is_harmless,
            has_had_bad_gateway: false,
        }
    }

    /// How long to wait before the next attempt, if there is to be one.
    pub fn pause_after(&mut self, failure: &Failure) -> Option<Duration> {
        let is_brief_outage = failure.error.kind() == ErrorKind::Unavailable
            && failure.cause != Cause::Permanent
            && !failure.was_slow;
        if !is_brief_outage || self.may_crash_server(failure) {
            return None;
        }
        let asked = failure.error.retry_after().unwrap_or_default();
        Some(self.backoff.next()?.saturating_add(asked))
    }

    /// A request that crashed slurmrestd would crash it again as soon as it has restarted.
    fn may_crash_server(&mut self, failure: &Failure) -> bool {
        // A proxy gives 502 both for a crash and for a restart, so that gets a second try.
        let is_bad_gateway = failure.error.status() == Some(502)
            && failure.cause == Cause::Interrupted
            && failure.error.slurm_errors().is_empty();
        let is_second = is_bad_gateway && self.has_had_bad_gateway;
        self.has_had_bad_gateway |= is_bad_gateway;
        !self.is_harmless && (failure.cause == Cause::HungUp || is_second)
    }
}
