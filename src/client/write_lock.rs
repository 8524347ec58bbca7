//! Makes a client's writes to the accounting database one at a time.
//!
//! slurmrestd replaces whole lists, such as an account's coordinators. So a write reads the record
//! and sends it back changed, and would undo another that came in between.

use std::sync::Arc;

use tokio::sync::{Mutex, OwnedMutexGuard};

use super::Client;
use crate::Result;

#[derive(Default)]
struct WriteLock(Arc<Mutex<()>>);

impl Client {
    /// Waits until the writes that any clone began earlier have ended, but not past the deadline.
    pub(crate) async fn lock_database_writes(&self) -> Result<OwnedMutexGuard<()>> {
        let lock = Arc::clone(&self.task_state::<WriteLock>().0);
        let turn = async { Ok(lock.lock_owned().await) };
        let turn = self.transport.until_deadline(turn).await;
        turn.map_err(|error| error.context("this client's earlier writes have not ended"))
    }
}
