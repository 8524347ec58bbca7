//! Pauses between requests to a daemon that is slow or failing.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};
use tokio::time::Instant;

use crate::{Error, Result};

const LONGEST_PAUSE: Duration = Duration::from_secs(15);
/// A proxy may ask for a longer pause, up to this.
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(120);

/// When a daemon may be asked again. The pause grows with each failure in a row.
#[derive(Debug, Default)]
pub(crate) struct Backoff {
    pauses: Option<ExponentialBackoff>,
    pub until: Option<Instant>,
}

impl Backoff {
    pub fn is_waiting(&self) -> bool {
        self.until.is_some_and(|until| Instant::now() < until)
    }

    /// When a pause ends that would last `interval` for a server that is well.
    pub fn end_of_pause(&self, start: Instant, interval: Duration) -> Instant {
        (start + interval).max(self.until.unwrap_or(start))
    }

    /// Makes a poll, and notes how it went.
    pub async fn observe<T>(&mut self, poll: impl Future<Output = Result<T>>) -> Result<T> {
        let started = Instant::now();
        let outcome = poll.await;
        match &outcome {
            Ok(_) => self.answered_in(started.elapsed()),
            Err(error) => {
                tracing::debug!(%error, "a poll failed");
                self.failed(error);
            }
        }
        outcome
    }

    /// A slow server is kept busy for no more than a third of the time.
    pub fn answered_in(&mut self, time: Duration) {
        self.pauses = None;
        self.until = Some(Instant::now() + (time * 2).min(LONGEST_PAUSE));
    }

    pub fn failed(&mut self, error: &Error) {
        // The jitter can double a pause.
        let pauses = ExponentialBuilder::new()
            .with_min_delay(Duration::from_millis(250))
            .with_max_delay(LONGEST_PAUSE / 2)
            .with_jitter()
            .without_max_times();
        let pause = self.pauses.get_or_insert_with(|| pauses.build()).next();
        let asked = error
            .retry_after()
            .map(|pause| pause.min(LONGEST_RETRY_AFTER));
        self.until = pause.max(asked).map(|pause| Instant::now() + pause);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ErrorKind;

    fn pause_after(backoff: &mut Backoff, retry_after: Option<u64>) -> Duration {
        let error = Error::new(ErrorKind::Unavailable, "down");
        backoff.failed(&error.with_retry_after(retry_after.map(Duration::from_secs)));
        backoff.until.unwrap() - Instant::now()
    }

    #[tokio::test(start_paused = true)]
    async fn pauses_grow_to_a_limit_and_start_again_after_an_answer() {
        let mut backoff = Backoff::default();
        let pauses: Vec<_> = (0..20).map(|_| pause_after(&mut backoff, None)).collect();
        assert!(pauses[0] <= Duration::from_millis(500));
        assert!((LONGEST_PAUSE / 2..=LONGEST_PAUSE).contains(&pauses[19]));

        backoff.answered_in(Duration::from_secs(3));
        tokio::time::advance(Duration::from_secs(5)).await;
        assert!(backoff.is_waiting());
        tokio::time::advance(Duration::from_secs(1)).await;
        assert!(!backoff.is_waiting());
        assert!(pause_after(&mut backoff, None) <= Duration::from_millis(500));
    }

    #[tokio::test(start_paused = true)]
    async fn retry_after_is_obeyed_up_to_two_minutes() {
        let mut backoff = Backoff::default();
        assert_eq!(pause_after(&mut backoff, Some(40)).as_secs(), 40);
        assert_eq!(pause_after(&mut backoff, Some(86_400)).as_secs(), 120);
    }
}
