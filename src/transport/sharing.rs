//! Lets identical reads that are in flight together share one request.
//!
//! The first reader leads: it sends the request, and hands the reply to those who follow. If it
//! gives up, one of them leads in its place.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use tokio::sync::broadcast;

use super::{Failure, Login, Request, reply::Reply};
use crate::sync::lock;

/// The reads that others may still join.
#[derive(Debug, Default)]
pub(super) struct SharedReads(Mutex<HashMap<Key, broadcast::Sender<Exchange>>>);

/// What makes two reads identical. All handles of a client have the same source of tokens, so the
/// user's name decides whose token is sent.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) struct Key {
    user: Option<Arc<str>>,
    target: String,
    largest_reply: u64,
}

/// A request that was sent, and what came back.
pub(super) struct Exchange {
    pub login: Login,
    pub was_slow: bool,
    pub reply: Result<Arc<Reply>, Failure>,
}

pub(super) enum Role<'a> {
    Leader(Leader<'a>),
    Follower(Exchange),
}

/// Dropping it sends its followers back to ask again.
pub(super) struct Leader<'a> {
    reads: &'a SharedReads,
    key: Key,
    followers: broadcast::Sender<Exchange>,
}

/// Keeps later reads from joining those that began before a write ended.
pub(super) struct WriteGuard<'a>(&'a SharedReads);

impl Key {
    /// `None` for a request that must not be shared.
    pub fn of(request: &Request, user: Option<&Arc<str>>) -> Option<Self> {
        if request.changes_state || request.body.is_some() {
            return None;
        }
        Some(Self {
            user: user.cloned(),
            target: request.target().ok()?,
            largest_reply: request.largest_reply,
        })
    }
}

impl SharedReads {
    /// Waits for the reply to an identical read, if one is in flight.
    pub async fn join(&self, key: Key) -> Role<'_> {
        loop {
            let mut reply = {
                let mut reads = lock(&self.0);
                let Some(leader) = reads.get(&key) else {
                    let followers = broadcast::Sender::new(1);
                    reads.insert(key.clone(), followers.clone());
                    return Role::Leader(Leader {
                        reads: self,
                        key,
                        followers,
                    });
                };
                leader.subscribe()
            };
            if let Ok(exchange) = reply.recv().await {
                return Role::Follower(exchange);
            }
        }
    }

    pub fn start_write(&self) -> WriteGuard<'_> {
        WriteGuard(self)
    }
}

impl Leader<'_> {
    pub fn has_followers(&self) -> bool {
        self.followers.receiver_count() > 0
    }

    pub fn share(self, exchange: &Exchange) {
        if self.has_followers() {
            let _ = self.followers.send(exchange.clone());
        }
    }
}

impl Drop for Leader<'_> {
    fn drop(&mut self) {
        let mut reads = lock(&self.reads.0);
        // After a write, the entry may be that of a later read.
        if (reads.get(&self.key)).is_some_and(|channel| channel.same_channel(&self.followers)) {
            reads.remove(&self.key);
        }
    }
}

impl Drop for WriteGuard<'_> {
    fn drop(&mut self) {
        lock(&self.0.0).clear();
    }
}

impl Clone for Exchange {
    fn clone(&self) -> Self {
        let copy = |failure: &Failure| Failure::new(failure.error.clone(), failure.cause);
        Self {
            login: self.login.clone(),
            was_slow: self.was_slow,
            reply: self.reply.as_ref().map(Arc::clone).map_err(copy),
        }
    }
}
