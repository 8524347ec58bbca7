//! What the finder remembers of a server: for all clones of a client and, in the cache's folder, for
//! the next run of a program.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use serde::{Deserialize, Serialize};
use tokio::sync::{Mutex, OwnedMutexGuard};

use super::{Counters, Size, census::Census};
use crate::{Client, Result, model::Timestamp};

const FILE: &str = "queue";
/// For how many seconds it is trusted that accounting shows a user all jobs, or does not.
const VISIBILITY_MAX_AGE: u64 = 3600;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Memory {
    /// One URL may lead to several clusters in turn, as a tunnel's does.
    cluster: Option<String>,
    pub census: Option<Census>,
    /// For each user, whether accounting shows them every job, and when that was found.
    visibility: BTreeMap<String, (bool, Timestamp)>,
    /// A count of requests to change a job, and when it was first seen with no message waiting.
    updates: Option<(u64, Timestamp)>,
}

/// One caller's turn with the memory, so that callers do not each take a census.
pub(super) struct Turn {
    client: Client,
    before: Memory,
    memory: OwnedMutexGuard<Option<Memory>>,
}

impl Memory {
    /// The census, if it is of use to this user. It may be old.
    pub fn census_for(&mut self, user: &str) -> Option<&mut Census> {
        let is_usable =
            |census: &&mut Census| census.only_for.as_ref().is_none_or(|own| own == user);
        self.census.as_mut().filter(is_usable)
    }

    /// The size of the queue, as far as it is known without looking.
    pub fn size(&mut self, user: &str, counters: &Counters) -> Option<Size> {
        let census = self.census_for(user)?;
        Some(counters.grown(census.size, &census.taken))
    }

    pub fn sees_all_jobs(&self, user: &str) -> Option<bool> {
        self.visibility.get(user).map(|&(sees_all, _)| sees_all)
    }

    pub fn note_visibility(&mut self, user: &str, sees_all: bool, now: Timestamp) {
        self.visibility.insert(user.into(), (sees_all, now));
    }

    /// How long ago the last change of a job had left the controller's queue for slurmdbd, at the
    /// least. `None` if it may still be there.
    pub fn time_since_updates(&self, counters: &Counters) -> Option<Duration> {
        let (count, seen) = self.updates?;
        // The clock is cut to whole seconds.
        let seconds = counters.now.since(seen).as_secs().saturating_sub(1);
        (count >= counters.updates).then_some(Duration::from_secs(seconds))
    }

    fn update(&mut self, counters: &Counters) {
        // The counts of another day or run of the controller cannot be compared with these.
        if (self.census.as_ref()).is_some_and(|census| !counters.is_comparable_with(&census.taken))
        {
            (self.census, self.updates) = (None, None);
            self.visibility.clear();
        }
        let is_current = |time| counters.now.since(time).as_secs() < VISIBILITY_MAX_AGE;
        self.visibility.retain(|_, (_, time)| is_current(*time));
        let is_new = self
            .updates
            .is_none_or(|(count, _)| count < counters.updates);
        if is_new && counters.database_queue == 0 {
            let seen = (counters.updates > 0).then_some(counters.now);
            self.updates = Some((counters.updates, seen.unwrap_or_default()));
        }
    }
}

impl Turn {
    pub async fn take(client: &Client) -> Result<Self> {
        let cluster = client.server().await?.cluster.clone();
        let shared: Arc<Mutex<Option<Memory>>> = client.task_state();
        let mut memory = client.wait_for(shared.lock_owned()).await?;
        let known = memory.take().or_else(|| client.cache()?.load(FILE));
        let before = known
            .filter(|known| known.cluster == cluster)
            .unwrap_or(Memory {
                cluster,
                ..Memory::default()
            });
        *memory = Some(before.clone());
        Ok(Self {
            client: client.clone(),
            before,
            memory,
        })
    }

    /// What still holds at the time of these counters.
    pub fn memory(&mut self, counters: &Counters) -> &mut Memory {
        let memory = self.memory.get_or_insert_default();
        memory.update(counters);
        memory
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        if let (Some(cache), Some(memory)) = (self.client.cache(), &*self.memory)
            && *memory != self.before
        {
            cache.store(FILE, memory);
        }
    }
}
