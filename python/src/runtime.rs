//! The threads that do all I/O. Each process has its own.

use std::{
    process,
    sync::{Mutex, PoisonError},
};

use pyo3::Python;
use slurmrest::ErrorKind;
use tokio::runtime::{Builder, Runtime};

use crate::{error::Result, gate};

/// One can wait for the GIL while the other serves the connections.
const WORKERS: usize = 2;

/// With the id of the process that started it. It is only locked under the GIL, which a thread
/// that forks holds too, so a child never finds it locked.
static RUNTIME: Mutex<Option<(u32, &'static Runtime)>> = Mutex::new(None);

/// This process's runtime. A parent's is never dropped, since its threads do not exist here.
pub fn get(_: Python<'_>) -> Result<&'static Runtime> {
    let mut current = RUNTIME.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some((owner, runtime)) = *current
        && owner == process::id()
    {
        return Ok(runtime);
    }
    let runtime = Builder::new_multi_thread()
        .worker_threads(WORKERS)
        .thread_name("slurmrest")
        .on_thread_unpark(gate::worker_wakes)
        .on_thread_park(gate::worker_sleeps)
        .enable_all()
        .build()
        .map_err(|error| {
            slurmrest::Error::new(ErrorKind::Unavailable, "cannot start the client's threads")
                .with_source(error)
        })?;
    let runtime = &*Box::leak(Box::new(runtime));
    *current = Some((process::id(), runtime));
    Ok(runtime)
}
