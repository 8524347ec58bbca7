//! Asks the controller about the watched jobs, by the cheapest route that it has.

use std::{
    collections::BTreeSet,
    time::{Duration, SystemTime},
};

use tokio::time::Instant;

use super::snapshot::Snapshot;
use crate::{
    Client, ErrorKind, Result,
    dialect::{
        jobs,
        polling::{self, MAX_NAMED, Observation},
    },
    model::{Job, JobId},
    poll::{Clock, Cursor},
    store,
};

/// The whole list is fetched at least this often, whether or not Slurm reports a change.
const LISTING_MAX_AGE: Duration = Duration::from_secs(60);

/// What is remembered from one poll to the next.
#[derive(Debug)]
pub(super) struct Fetcher {
    listing: Option<Listing>,
    /// Where the next batch starts, when there are more arrays than one request can name.
    next_array: u32,
    /// A poll of the store is of use only if it began after this.
    newer_than: Instant,
    stored: Option<store::Contents<Job>>,
}

pub(super) struct Fetched {
    pub snapshot: Snapshot,
    /// Numbers that were not asked about in this poll.
    pub skipped: BTreeSet<u32>,
    pub asked_at: SystemTime,
}

#[derive(Debug)]
struct Listing {
    jobs: Vec<Observation>,
    fetched: Instant,
    cursor: Cursor,
}

impl Fetcher {
    pub fn new() -> Self {
        Self {
            listing: None,
            next_array: 0,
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

    /// Takes at most two requests, once the server's routes are known.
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
        if let Some(fetched) = self.states(client, numbers).await? {
            return Ok(fetched);
        }
        let asked_at = SystemTime::now();
        let snapshot = match numbers.first() {
            // On a busy site some job has always changed, and the list is long.
            Some(&only) if numbers.len() == 1 && !JobId::Plain(only).is_federated() => {
                Snapshot::new(&job(client, only).await?, numbers)
            }
            _ => Snapshot::new(self.all_jobs(client, clock).await?, numbers),
        };
        Ok(Fetched {
            snapshot,
            skipped: BTreeSet::new(),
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
                skipped: BTreeSet::new(),
                asked_at: SystemTime::now() - stored.checked.elapsed(),
            }
        })
    }

    async fn states(
        &mut self,
        client: &Client,
        numbers: &BTreeSet<u32>,
    ) -> Result<Option<Fetched>> {
        let asked_at = SystemTime::now();
        let (mut rows, mut skipped) = (Vec::new(), numbers.clone());
        if numbers.len() > MAX_NAMED {
            let Some(overview) = client.call_if_supported(polling::overview).await? else {
                return Ok(None);
            };
            skipped.retain(|number| overview.arrays.contains(number));
            rows = overview.jobs;
        }
        let named = next_batch(&skipped, &mut self.next_array, MAX_NAMED);
        skipped.retain(|number| !named.contains(number));
        let named = Vec::from_iter(named);
        if !named.is_empty() {
            match client
                .call_if_supported(|server| polling::states_of(server, &named))
                .await?
                .flatten()
            {
                Some(states) => rows.extend(states),
                None => return Ok(None),
            }
        }
        Ok(Some(Fetched {
            snapshot: Snapshot::new(&rows, numbers),
            skipped,
            asked_at,
        }))
    }

    async fn all_jobs(&mut self, client: &Client, clock: &mut Clock) -> Result<&[Observation]> {
        let known = (self.listing.take()).filter(|it| it.fetched.elapsed() < LISTING_MAX_AGE);
        let mut listing = known.unwrap_or_else(|| Listing {
            jobs: Vec::new(),
            fetched: Instant::now(),
            cursor: Cursor::default(),
        });
        if let Some(jobs) = listing.cursor.jobs_if_changed(client, clock).await? {
            (listing.jobs, listing.fetched) = (jobs, Instant::now());
        }
        Ok(&self.listing.insert(listing).jobs)
    }
}

/// The full record with this number, and the others of an array that it leads.
pub(super) async fn job(client: &Client, number: u32) -> Result<Vec<Observation>> {
    match client.call(|server| jobs::by_number(server, number)).await {
        Ok(jobs) => Ok(jobs.into_iter().map(Into::into).collect()),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
        Err(error) => Err(error),
    }
}

/// Up to `most` of the waiting numbers. It starts at `next` and wraps around, so that none starves.
pub(super) fn next_batch(waiting: &BTreeSet<u32>, next: &mut u32, most: usize) -> BTreeSet<u32> {
    let round = waiting.range(*next..).chain(waiting.range(..*next));
    let turn = round.take(most).copied();
    turn.inspect(|number| *next = number.wrapping_add(1))
        .collect()
}
