//! Times a request, without the time that it waits for whoever takes its rows.

use std::time::Duration;

use tokio::{
    sync::watch,
    time::{Instant, timeout},
};

/// Its value tells whether it is paused.
#[derive(Clone, Default)]
pub(super) struct Timer(watch::Sender<bool>);

impl Timer {
    /// Ends when the timer has run for this long.
    pub async fn run_for(&self, mut time: Duration) {
        let mut is_paused = self.0.subscribe();
        loop {
            let started = Instant::now();
            let pause = is_paused.wait_for(|&is_paused| is_paused);
            if timeout(time, pause).await.is_err() {
                return;
            }
            time = time.saturating_sub(started.elapsed());
            _ = is_paused.wait_for(|&is_paused| !is_paused).await;
        }
    }

    pub async fn paused_during<T>(&self, work: impl Future<Output = T>) -> T {
        self.0.send_replace(true);
        let outcome = work.await;
        self.0.send_replace(false);
        outcome
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::sleep;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn only_the_time_between_pauses_counts() {
        let (timer, started) = (Timer::default(), Instant::now());
        let work = async {
            loop {
                sleep(Duration::from_secs(4)).await;
                timer.paused_during(sleep(Duration::from_secs(100))).await;
            }
        };
        tokio::select! {
            () = timer.run_for(Duration::from_secs(10)) => {}
            () = work => {}
        }
        assert_eq!(started.elapsed().as_secs(), 10 + 2 * 100);
    }
}
