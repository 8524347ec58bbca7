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
        polling::{self, MOST_NAMED, Sighting},
    },
    model::Timestamp,
};

/// "No change" is believed for so long. A clock that is set back, or a proxy that serves its copy
/// when told not to, can then delay a change but not hide it.
const LISTING_LIFE: Duration = Duration::from_secs(60);
/// The controller reads its clock before it waits for the lock under which it makes a change.
const STAMP_DELAY: Duration = Duration::from_secs(1);

/// What is remembered from one survey to the next.
#[derive(Debug, Default)]
pub(super) struct Surveyor {
    listing: Option<Listing>,
    /// Where the next turn starts, when there are more arrays than one request can name.
    next_array: u32,
}

pub(super) struct Survey {
    pub snapshot: Snapshot,
    /// Numbers that have to wait for their turn, and so are neither present nor absent.
    pub skipped: BTreeSet<u32>,
}

#[derive(Debug)]
struct Listing {
    jobs: Vec<Sighting>,
    fetched: Instant,
    /// Any change that `jobs` lacks is stamped with this second or a later one.
    cursor: Option<Timestamp>,
}

impl Surveyor {
    /// Takes at most two requests, once the server's routes are known.
    pub async fn survey(
        &mut self,
        client: &Client,
        clock: &mut Clock,
        numbers: &BTreeSet<u32>,
    ) -> Result<Survey> {
        match self.states(client, numbers).await {
            Ok(Some(survey)) => return Ok(survey),
            Err(error) if error.kind() != ErrorKind::Unsupported => return Err(error),
            _ => {}
        }
        let snapshot = match numbers.first() {
            // On a busy site some job has always changed, and the list is long.
            Some(&only) if numbers.len() == 1 => Snapshot::new(&job(client, only).await?, numbers),
            _ => Snapshot::new(self.all_jobs(client, clock).await?, numbers),
        };
        let skipped = BTreeSet::new();
        Ok(Survey { snapshot, skipped })
    }

    async fn states(&mut self, client: &Client, numbers: &BTreeSet<u32>) -> Result<Option<Survey>> {
        let (mut rows, mut skipped) = (Vec::new(), numbers.clone());
        if numbers.len() > MOST_NAMED {
            let overview = client.call(polling::overview).await?;
            skipped.retain(|number| overview.arrays.contains(number));
            rows = overview.jobs;
        }
        let named = take_turn(&skipped, &mut self.next_array, MOST_NAMED);
        skipped.retain(|number| !named.contains(number));
        let named = Vec::from_iter(named);
        if !named.is_empty() {
            match client.call(|api| polling::states_of(api, &named)).await? {
                Some(states) => rows.extend(states),
                None => return Ok(None),
            }
        }
        let snapshot = Snapshot::new(&rows, numbers);
        Ok(Some(Survey { snapshot, skipped }))
    }

    async fn all_jobs(&mut self, client: &Client, clock: &mut Clock) -> Result<&[Sighting]> {
        let skew = clock.skew(client).await.unwrap_or_default();
        let cursor = skew.apply(SystemTime::now() - STAMP_DELAY);
        let known = (self.listing.take()).filter(|it| it.fetched.elapsed() < LISTING_LIFE);
        let since = known.as_ref().and_then(|listing| listing.cursor);
        let changed = client.call(|api| polling::jobs_changed_since(api, since));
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
pub(super) async fn job(client: &Client, number: u32) -> Result<Vec<Sighting>> {
    match client.call(|api| jobs::by_number(api, number)).await {
        Ok(jobs) => Ok(jobs.into_iter().map(Into::into).collect()),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
        Err(error) => Err(error),
    }
}

/// Up to `most` of the waiting numbers, going round from `next` so that each gets its turn.
pub(super) fn take_turn(waiting: &BTreeSet<u32>, next: &mut u32, most: usize) -> BTreeSet<u32> {
    let round = waiting.range(*next..).chain(waiting.range(..*next));
    let turn = round.take(most).copied();
    turn.inspect(|number| *next = number.wrapping_add(1))
        .collect()
}
