//! Asks the controller about the watched jobs, by the cheapest route that it has.

use std::{
    collections::BTreeSet,
    time::{Duration, SystemTime},
};

use tokio::time::Instant;

use super::{clock::Clock, snapshot::Snapshot};
use crate::{
    Client, Error, ErrorKind, Result,
    dialect::{
        jobs,
        polling::{self, MOST_NAMED, Observation},
    },
    model::{JobId, Timestamp},
};

/// The whole list is fetched at least this often. Then a clock that is set back, or a proxy that
/// ignores `no-cache`, can delay a change but not hide it.
const LISTING_MAX_AGE: Duration = Duration::from_secs(60);
/// The controller reads its clock before it waits for the lock under which it makes a change.
const STAMP_DELAY: Duration = Duration::from_secs(1);

/// What is remembered from one poll to the next.
#[derive(Debug, Default)]
pub(super) struct Fetcher {
    listing: Option<Listing>,
    /// Where the next batch starts, when there are more arrays than one request can name.
    next_array: u32,
}

pub(super) struct Fetched {
    pub snapshot: Snapshot,
    /// Numbers that were not asked about in this poll.
    pub skipped: BTreeSet<u32>,
}

#[derive(Debug)]
struct Listing {
    jobs: Vec<Observation>,
    fetched: Instant,
    /// Any change that `jobs` lacks is stamped with this second or a later one.
    cursor: Option<Timestamp>,
}

impl Fetcher {
    /// Takes at most two requests, once the server's routes are known.
    pub async fn fetch(
        &mut self,
        client: &Client,
        clock: &mut Clock,
        numbers: &BTreeSet<u32>,
    ) -> Result<Fetched> {
        if let Some(fetched) = self.states(client, numbers).await? {
            return Ok(fetched);
        }
        let snapshot = match numbers.first() {
            // On a busy site some job has always changed, and the list is long.
            Some(&only) if numbers.len() == 1 && !JobId::Plain(only).is_federated() => {
                Snapshot::new(&job(client, only).await?, numbers)
            }
            _ => Snapshot::new(self.all_jobs(client, clock).await?, numbers),
        };
        let skipped = BTreeSet::new();
        Ok(Fetched { snapshot, skipped })
    }

    async fn states(
        &mut self,
        client: &Client,
        numbers: &BTreeSet<u32>,
    ) -> Result<Option<Fetched>> {
        let (mut rows, mut skipped) = (Vec::new(), numbers.clone());
        if numbers.len() > MOST_NAMED {
            let Some(overview) = client.call_if_supported(polling::overview).await? else {
                return Ok(None);
            };
            skipped.retain(|number| overview.arrays.contains(number));
            rows = overview.jobs;
        }
        let named = next_batch(&skipped, &mut self.next_array, MOST_NAMED);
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
        let snapshot = Snapshot::new(&rows, numbers);
        Ok(Some(Fetched { snapshot, skipped }))
    }

    async fn all_jobs(&mut self, client: &Client, clock: &mut Clock) -> Result<&[Observation]> {
        let skew = clock.skew(client).await.unwrap_or_default();
        let cursor = skew.apply(SystemTime::now() - STAMP_DELAY);
        let known = (self.listing.take()).filter(|it| it.fetched.elapsed() < LISTING_MAX_AGE);
        let since = known.as_ref().and_then(|listing| listing.cursor);
        let changed = client.call(|server| polling::jobs_changed_since(server, since));
        let listing = changed.await?.map(|jobs| Listing {
            jobs,
            fetched: Instant::now(),
            cursor,
        });
        self.listing = listing.or(known);
        let nothing_sent = || Error::new(ErrorKind::Decode, "the server sent no job list");
        Ok(&self.listing.as_ref().ok_or_else(nothing_sent)?.jobs)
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
