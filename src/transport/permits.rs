//! Limits the requests in flight, and keeps half of the connections free of large listings.

use tokio::sync::{Semaphore, SemaphorePermit};

use super::Request;

#[derive(Debug)]
pub(super) struct Permits {
    any: Semaphore,
    listings: Semaphore,
}

impl Permits {
    pub fn new(connections: usize) -> Self {
        Self {
            any: Semaphore::new(connections),
            // On two cores, slurmrestd 26.05 works on only three requests at a time.
            listings: Semaphore::new(connections.div_ceil(2)),
        }
    }

    /// Listings wait in a queue of their own first, so that a small request passes them all.
    pub async fn acquire(&self, request: &Request) -> [Option<SemaphorePermit<'_>>; 2] {
        // The semaphores are never closed.
        let listing = if request.is_large_listing {
            self.listings.acquire().await.ok()
        } else {
            None
        };
        [listing, self.any.acquire().await.ok()]
    }
}
