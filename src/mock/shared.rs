//! The one state that the test, the HTTP server and the runner share.

use std::sync::{Arc, Mutex, MutexGuard};

use tokio::sync::Notify;

use super::http::Slurmrestd;

#[derive(Clone)]
pub(super) struct Shared {
    slurmrestd: Arc<Mutex<Slurmrestd>>,
    /// Wakes the runner.
    pub changed: Arc<Notify>,
}

impl Shared {
    pub fn new(slurmrestd: Slurmrestd) -> Self {
        Self {
            slurmrestd: Arc::new(Mutex::new(slurmrestd)),
            changed: Arc::default(),
        }
    }

    pub fn lock(&self) -> MutexGuard<'_, Slurmrestd> {
        crate::sync::lock(&self.slurmrestd)
    }

    /// Brings the jobs up to date, makes a change, and lets the jobs follow it.
    pub fn change<T>(&self, change: impl FnOnce(&mut Slurmrestd) -> T) -> T {
        let mut slurmrestd = self.lock();
        slurmrestd.state.catch_up();
        let outcome = change(&mut slurmrestd);
        slurmrestd.state.catch_up();
        self.changed.notify_one();
        outcome
    }
}
