//! Makes a client's writes one at a time where each starts from a read.
//!
//! slurmrestd replaces whole values, such as an account's coordinators or a job's time limit. So
//! a write reads the record and sends it back changed, and would undo another that came in between.

use std::sync::Arc;

use tokio::sync::{Mutex, OwnedMutexGuard};

use super::Client;
use crate::Result;

/// What the writes are about. Writes about different things do not wait for each other.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Writes {
    Database,
    Reservations,
    TimeLimits,
}

/// A lock for each of [`Writes`].
#[derive(Default)]
struct Locks([Arc<Mutex<()>>; 3]);

impl Client {
    /// Waits until such writes that any clone began earlier have ended, but not past the deadline.
    pub(crate) async fn lock(&self, writes: Writes) -> Result<OwnedMutexGuard<()>> {
        let lock = Arc::clone(&self.task_state::<Locks>().0[writes as usize]);
        let turn = self.wait_for(lock.lock_owned()).await;
        turn.map_err(|error| error.context("this client's earlier writes have not ended"))
    }
}
