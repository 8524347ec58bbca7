use std::{sync::Mutex, time::Duration};

use tokio::time::Instant;

use crate::sync::lock;

/// A value that is fetched once however many callers want it. Those who waited share a failure
/// too, rather than each trying a dead server in turn.
#[derive(Debug)]
pub(super) struct Memo<T> {
    latest: Mutex<Option<(Instant, T)>>,
    turn: tokio::sync::Mutex<()>,
}

impl<T: Clone> Memo<T> {
    /// The latest value if `is_current` accepts it and its age, or else a new one from `fetch`.
    pub async fn get(
        &self,
        is_current: impl Fn(&T, Duration) -> bool,
        fetch: impl Future<Output = T>,
    ) -> T {
        let asked = Instant::now();
        let current = || {
            let latest = lock(&self.latest);
            let (at, value) = latest.as_ref()?;
            (*at > asked || is_current(value, at.elapsed())).then(|| value.clone())
        };
        if let Some(value) = current() {
            return value;
        }
        let _turn = self.turn.lock().await;
        if let Some(value) = current() {
            return value;
        }
        let value = fetch.await;
        *lock(&self.latest) = Some((Instant::now(), value.clone()));
        value
    }

    pub fn peek(&self) -> Option<T> {
        lock(&self.latest).as_ref().map(|(_, value)| value.clone())
    }
}

impl<T> Default for Memo<T> {
    fn default() -> Self {
        Self {
            latest: Mutex::new(None),
            turn: tokio::sync::Mutex::new(()),
        }
    }
}
