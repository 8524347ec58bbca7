//! The polling loop's pace, for calls that a program repeats itself.

use std::time::Duration;

use tokio::time::{Instant, sleep_until};

use super::{Backoff, LONGEST_INTERVAL, SHORTEST_INTERVAL};
use crate::Result;

/// Spaces out a call that you repeat, as the store spaces out its polls.
///
/// The pause is at least the interval. It is longer after a slow answer, grows with each failure in
/// a row, and obeys a proxy's `Retry-After`.
///
/// ```no_run
/// use std::time::Duration;
/// use slurmrest::store::Pacer;
///
/// # async fn run(slurm: slurmrest::Client) {
/// let mut pacer = Pacer::new(Duration::from_secs(10));
/// loop {
///     match pacer.run(slurm.licenses()).await {
///         Ok(licenses) => println!("{licenses:?}"),
///         Err(error) => eprintln!("{error}"),
///     }
/// }
/// # }
/// ```
#[derive(Debug)]
pub struct Pacer {
    interval: Duration,
    backoff: Backoff,
    last_end: Option<Instant>,
}

impl Pacer {
    /// The interval is at least 100 ms.
    pub fn new(interval: Duration) -> Self {
        Self {
            interval,
            backoff: Backoff::default(),
            last_end: None,
        }
    }

    /// Changes the interval, also for the pause that has begun.
    pub fn set_interval(&mut self, interval: Duration) {
        self.interval = interval;
    }

    /// Waits until the next call is due, and makes it. The first is due at once.
    ///
    /// # Errors
    ///
    /// Those of the call.
    pub async fn run<T>(&mut self, call: impl Future<Output = Result<T>>) -> Result<T> {
        if let Some(last_end) = self.last_end {
            let interval = self.interval.clamp(SHORTEST_INTERVAL, LONGEST_INTERVAL);
            sleep_until(self.backoff.end_of_pause(last_end, interval)).await;
        }
        let outcome = self.backoff.observe(call).await;
        self.last_end = Some(Instant::now());
        outcome
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::sleep;

    use super::*;
    use crate::{Error, ErrorKind};

    const SECOND: Duration = Duration::from_secs(1);

    /// The seconds until a call begins, which then takes `seconds` and gives `outcome`.
    async fn pause(pacer: &mut Pacer, seconds: u32, outcome: Result<()>) -> u64 {
        let (asked, mut pause) = (Instant::now(), Duration::ZERO);
        let call = async {
            pause = asked.elapsed();
            sleep(seconds * SECOND).await;
            outcome
        };
        _ = pacer.run(call).await;
        pause.as_secs()
    }

    #[tokio::test(start_paused = true)]
    async fn a_pause_is_the_interval_unless_the_server_is_slow_or_failing() {
        let mut pacer = Pacer::new(2 * SECOND);
        assert_eq!(pause(&mut pacer, 0, Ok(())).await, 0);
        assert_eq!(pause(&mut pacer, 3, Ok(())).await, 2);
        assert_eq!(pause(&mut pacer, 0, Ok(())).await, 6);

        let down = || Err(Error::new(ErrorKind::Unavailable, "down"));
        for _ in 0..10 {
            _ = pacer.run(async { down() }).await;
        }
        assert!(pause(&mut pacer, 0, down()).await >= 7);
        pacer.set_interval(60 * SECOND);
        assert_eq!(pause(&mut pacer, 0, Ok(())).await, 60);
    }
}
