//! Limits the requests in flight, and keeps half of the connections free of large listings.

use tokio::sync::{Semaphore, SemaphorePermit};

use super::UntypedCall;

#[derive(Debug)]
pub(super) struct Permits {
    any: Semaphore,
    listings: Semaphore,
    /// For the replies that are read at the caller's pace.
    streams: Semaphore,
}

/// The right to one connection.
pub(super) struct Permit<'a> {
    shared: [Option<SemaphorePermit<'a>>; 2],
    stream: Option<SemaphorePermit<'a>>,
}

impl Permits {
    pub fn new(connections: usize) -> Self {
        Self {
            any: Semaphore::new(connections),
            // On two cores, slurmrestd 26.05 works on only three requests at a time.
            listings: Semaphore::new(connections.div_ceil(2)),
            streams: Semaphore::new(connections.div_ceil(2)),
        }
    }

    /// Listings wait in a queue of their own first, so that a small request passes them all.
    pub async fn acquire(&self, call: &UntypedCall) -> Permit<'_> {
        let stream = acquire_if(call.take_rows.is_some(), &self.streams).await;
        let listing = acquire_if(call.request.is_large_listing, &self.listings).await;
        Permit {
            shared: [listing, acquire_if(true, &self.any).await],
            stream,
        }
    }
}

impl Permit<'_> {
    /// Once slurmrestd has built a stream's reply, other requests need not wait for it. They must
    /// not, since its reader may be waiting for one of them.
    pub fn note_reply(&mut self) {
        if self.stream.is_some() {
            self.shared = [None, None];
        }
    }
}

async fn acquire_if(is_needed: bool, semaphore: &Semaphore) -> Option<SemaphorePermit<'_>> {
    if !is_needed {
        return None;
    }
    // The semaphores are never closed.
    semaphore.acquire().await.ok()
}
