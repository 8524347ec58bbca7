//! Learns the states of some jobs again and again, each by the route that is cheapest for it.
//!
//! `jobs/state` is far cheaper than a job's record, except for an array with many pending tasks: it
//! has a row for each, where they share one record.

use std::{
    collections::{BTreeSet, HashMap},
    time::Duration,
};

use tokio::time::Instant;

use super::{Size, is_listing_cheaper, queue_size, records::has_federated, records_of_each};
use crate::{
    Client, Result,
    dialect::polling::{self, MAX_NAMED, MAX_NAMED_ARRAYS, Observation, QueueRow},
    model::ArrayTasks,
    poll::{Clock, Cursor},
};

/// The whole list is fetched at least this often, whether or not Slurm reports a change.
const LISTING_MAX_AGE: Duration = Duration::from_secs(60);
/// So few records are read without first asking how long the queue is.
const FEW: usize = 4;

/// What is remembered from one poll to the next.
#[derive(Debug, Default)]
pub(crate) struct StateReader {
    shapes: HashMap<u32, Shape>,
    listing: Option<Listing>,
}

/// What the last reply showed of one job.
#[derive(Debug, Clone, Copy, Default)]
struct Shape {
    size: Size,
    is_array: bool,
    /// Whether its record cuts the list of pending tasks off. `size.rows` is then an upper limit.
    is_cut: bool,
}

#[derive(Debug)]
struct Listing {
    jobs: Vec<Observation>,
    fetched: Instant,
    cursor: Cursor,
}

impl StateReader {
    /// Every record of these jobs, and maybe of others.
    pub async fn read(
        &mut self,
        client: &Client,
        clock: &mut Clock,
        numbers: &BTreeSet<u32>,
    ) -> Result<Vec<Observation>> {
        self.shapes.retain(|number, _| numbers.contains(number));
        if polling::queue(&*client.server().await?).is_ok() {
            if let Some(observed) = self.read_each(client, numbers).await? {
                return Ok(observed);
            }
        } else if numbers.len() == 1 && !has_federated(numbers) {
            // On a busy site some job has always changed, and the list is long.
            return observe(client, numbers).await;
        }
        let observed = self.all_jobs(client, clock).await?.to_vec();
        self.note_records(numbers, &observed, u64::MAX);
        Ok(observed)
    }

    /// `None` if a listing costs less, or if the server's answer is unclear.
    async fn read_each(
        &mut self,
        client: &Client,
        numbers: &BTreeSet<u32>,
    ) -> Result<Option<Vec<Observation>>> {
        let has_new = numbers
            .iter()
            .any(|number| !self.shapes.contains_key(number));
        let mut by_record = self.select(numbers, |shape| shape.is_some_and(Shape::prefers_record));
        let mut queue = Size::default();
        if has_new || by_record.len() > FEW {
            // A site that withholds `diag` may have a queue of any size.
            queue = (queue_size(client).await).unwrap_or(Size::of_plain_jobs(u32::MAX.into()));
            // A new job may be an array with as many pending tasks as the whole queue.
            let is_safe = queue.has_affordable_states() && queue.has_cheap_states();
            if !is_safe && !has_federated(numbers) {
                by_record.extend(self.select(numbers, |shape| shape.is_none()));
            }
            let records = |number| {
                self.shapes
                    .get(number)
                    .map_or(1, |shape| shape.size.records)
            };
            let records = by_record.iter().map(records).sum::<u64>() as usize;
            if by_record.len() > FEW && is_listing_cheaper(&by_record, records, queue) {
                return Ok(None);
            }
        }

        let mut observed = observe(client, &by_record).await?;
        self.note_records(
            &by_record,
            &observed,
            if has_new { queue.rows } else { u64::MAX },
        );
        let is_partial = |shape: Option<Shape>| {
            shape.is_some_and(|shape| shape.is_cut && !shape.prefers_record())
        };
        let partial = self.select(&by_record, is_partial);
        observed.retain(|record| !partial.contains(&record.id.base()));

        let by_state = &(numbers - &by_record) | &partial;
        let states = self.read_states(client, &by_state).await?;
        Ok(states.map(|states| [observed, states].concat()))
    }

    /// The rows of tasks do not say which array they are in, so arrays take a request of their own.
    async fn read_states(
        &mut self,
        client: &Client,
        numbers: &BTreeSet<u32>,
    ) -> Result<Option<Vec<Observation>>> {
        let mut arrays = self.select(numbers, |shape| shape.is_some_and(|shape| shape.is_array));
        let mut observed = Vec::new();
        if numbers.len() <= MAX_NAMED_ARRAYS {
            arrays.clone_from(numbers);
        }
        for batch in Vec::from_iter(numbers - &arrays).chunks(MAX_NAMED) {
            let overview = client.call_if_supported(|server| polling::overview(server, batch));
            let Some(overview) = overview.await? else {
                return Ok(None);
            };
            arrays.extend(overview.arrays.intersection(numbers));
            observed.extend(overview.jobs);
        }
        for batch in Vec::from_iter(arrays).chunks(MAX_NAMED_ARRAYS) {
            let states = client.call_if_supported(|server| polling::states_of(server, batch));
            let Some(states) = states.await?.flatten() else {
                return Ok(None);
            };
            observed.extend(states);
        }
        for (number, shape) in shapes_of(numbers, &observed) {
            let is_cut = self.shapes.get(&number).is_some_and(|known| known.is_cut);
            self.shapes.insert(number, Shape { is_cut, ..shape });
        }
        Ok(Some(observed))
    }

    /// An array has at most `most_rows`, and never more than it had.
    fn note_records(&mut self, numbers: &BTreeSet<u32>, observed: &[Observation], most_rows: u64) {
        for (number, mut shape) in shapes_of(numbers, observed) {
            if shape.is_cut {
                let known = self.shapes.get(&number);
                shape.size.rows = known.map_or(most_rows, |known| known.size.rows);
            }
            self.shapes.insert(number, shape);
        }
    }

    fn select(
        &self,
        numbers: &BTreeSet<u32>,
        is_wanted: impl Fn(Option<Shape>) -> bool,
    ) -> BTreeSet<u32> {
        let is_wanted = |number: &&u32| is_wanted(self.shapes.get(number).copied());
        numbers.iter().filter(is_wanted).copied().collect()
    }

    async fn all_jobs(&mut self, client: &Client, clock: &mut Clock) -> Result<&[Observation]> {
        let known =
            (self.listing.take()).filter(|listing| listing.fetched.elapsed() < LISTING_MAX_AGE);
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

impl Shape {
    fn prefers_record(self) -> bool {
        let is_worth_the_whole_list = self.is_cut && self.size.has_affordable_states();
        !self.size.has_cheap_states() && !is_worth_the_whole_list
    }
}

/// The rows of these jobs as the server names them, or `None` if one cannot be read.
pub(crate) async fn rows_of(
    client: &Client,
    numbers: &BTreeSet<u32>,
) -> Result<Option<Vec<QueueRow>>> {
    let mut rows = Vec::new();
    for batch in Vec::from_iter(numbers.iter().copied()).chunks(MAX_NAMED) {
        let reply = client.call_if_supported(|server| polling::rows_of(server, batch));
        let Some(reply) = reply.await?.flatten() else {
            return Ok(None);
        };
        rows.extend(reply);
    }
    Ok(Some(rows))
}

async fn observe(client: &Client, numbers: &BTreeSet<u32>) -> Result<Vec<Observation>> {
    let records = records_of_each(client, numbers).await?;
    Ok(records.into_iter().map(Observation::from).collect())
}

fn shapes_of(numbers: &BTreeSet<u32>, observed: &[Observation]) -> HashMap<u32, Shape> {
    let mut shapes = HashMap::from_iter(numbers.iter().map(|&number| (number, Shape::default())));
    let mut records = BTreeSet::new();
    for part in observed {
        let Some(shape) = shapes.get_mut(&part.id.base()) else {
            continue;
        };
        shape.size.records += u64::from(part.number.is_none_or(|number| records.insert(number)));
        shape.size.rows += part.tasks.as_ref().map_or(1, ArrayTasks::count);
        shape.is_array |= part.id.is_task() || part.tasks.is_some();
        shape.is_cut |= part.tasks.as_ref().is_some_and(ArrayTasks::is_truncated);
    }
    shapes
}
