//! Limits the requests in flight, and keeps a connection free of large listings.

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
            listings: Semaphore::new(connections.saturating_sub(1).max(1)),
        }
    }

    /// Listings wait in a queue of their own first, so that a small request passes them all.
    pub async fn acquire(&self, request: &Request) -> [Option<SemaphorePermit<'_>>; 2] {
        // The semaphores are never closed.
        let listing = if request.is_large_listing() {
            self.listings.acquire().await.ok()
        } else {
            None
        };
        [listing, self.any.acquire().await.ok()]
    }
}
