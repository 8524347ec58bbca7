//! Gets the states of the watched jobs: from the store if it has them, and else from the controller.

use std::{
    collections::BTreeSet,
    time::{Duration, SystemTime},
};

use tokio::time::Instant;

use super::snapshot::Snapshot;
use crate::{
    Client, Result,
    dialect::polling::Observation,
    finder::{self, StateReader},
    model::{Job, JobId},
    poll::Clock,
    store,
};

/// What is remembered from one poll to the next.
#[derive(Debug)]
pub(super) struct Fetcher {
    states: StateReader,
    /// A poll of the store is of use only if it began after this.
    newer_than: Instant,
    stored: Option<store::Contents<Job>>,
}

pub(super) struct Fetched {
    pub snapshot: Snapshot,
    /// The rows that are full records, also of jobs that are not watched.
    pub records: Vec<Observation>,
    pub asked_at: SystemTime,
}

impl Fetcher {
    pub fn new() -> Self {
        Self {
            states: StateReader::default(),
            newer_than: Instant::now(),
            stored: None,
        }
    }

    /// Rules out the store's earlier polls, which may be from before a job was requeued.
    pub fn require_newer_answer(&mut self) {
        self.newer_than = Instant::now();
    }

    /// Takes the jobs for the next [`fetch`](Self::fetch) from the store, if one is polling them.
    pub async fn wait_for_store(&mut self, client: &Client, interval: Duration) {
        self.stored = store::jobs_polled_after(client, self.newer_than, interval).await;
    }

    pub async fn fetch(
        &mut self,
        client: &Client,
        clock: &mut Clock,
        numbers: &BTreeSet<u32>,
    ) -> Result<Fetched> {
        if let Some(fetched) = self.take_stored(numbers) {
            return Ok(fetched);
        }
        self.require_newer_answer();
        let asked_at = SystemTime::now();
        let mut observed = self.states.read(client, clock, numbers).await?;
        let snapshot = Snapshot::new(&observed, numbers);
        observed.retain(|row| !row.has_only_state());
        Ok(Fetched {
            snapshot,
            records: observed,
            asked_at,
        })
    }

    /// `None` unless the store has every job. One that it lacks may only be hidden from its list,
    /// and it is slow to follow the jobs of a federation.
    fn take_stored(&mut self, numbers: &BTreeSet<u32>) -> Option<Fetched> {
        let stored = self.stored.take()?;
        let is_wanted =
            |job: &&Job| numbers.contains(&job.id.base()) || numbers.contains(&job.raw_id);
        let jobs = stored.items.iter().map(AsRef::as_ref).filter(is_wanted);
        let rows: Vec<Observation> = jobs.cloned().map(Into::into).collect();
        let snapshot = Snapshot::new(&rows, numbers);
        let is_known = |&number: &u32| {
            let is_listed = snapshot.has_any_part_of(number) || snapshot.name_of(number).is_some();
            is_listed && !JobId::Plain(number).is_federated()
        };
        numbers.iter().all(is_known).then(|| {
            self.newer_than = stored.checked;
            Fetched {
                snapshot,
                records: rows,
                asked_at: SystemTime::now() - stored.checked.elapsed(),
            }
        })
    }
}

/// The full record with this number, and the others of an array that it leads.
pub(super) async fn job(client: &Client, number: u32) -> Result<Vec<Observation>> {
    let records = finder::records_of(client, number).await?;
    Ok(records.into_iter().map(Into::into).collect())
}
