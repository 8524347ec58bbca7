//! Keeps the jobs current, by whichever requests cost the server least.

use std::{collections::HashSet, sync::Arc, time::Duration};

use tokio::time::Instant;

use super::{
    differences::{Differences, Records},
    writer::{Cache, Checked, Settings, reuse},
};
use crate::{
    Client, ErrorKind, Result,
    dialect::polling::{self, QueueRow},
    model::{ArrayTasks, Job, JobId},
    poll::{Clock, Cursor},
};

/// How many rows of `jobs/state` cost the server as much as one job's record.
const ROWS_PER_RECORD: u64 = 50;
/// How many records cost the server as much as one more request.
const RECORDS_PER_REQUEST: usize = 10;
/// By default the time between listings grows with the queue, so that their share of the server's
/// time does not.
const LISTING_INTERVAL_PER_RECORD: Duration = Duration::from_millis(30);
const SHORTEST_DEFAULT_LISTING_INTERVAL: Duration = Duration::from_secs(30);

#[derive(Debug, Default)]
pub(super) struct JobCache {
    records: Records,
    /// Numbers that `jobs/state` has, but whose records this user may not read.
    hidden: HashSet<u32>,
    /// How many rows they had in its last reply.
    hidden_rows: u64,
    /// When the last list came, or a listing that was due began. `None` until the first list.
    last_listing: Option<Instant>,
    cursor: Cursor,
    clock: Clock,
}

impl Cache for JobCache {
    type Item = Job;
    type Key = u32;

    fn key(job: &Job) -> u32 {
        job.raw_id
    }

    fn items(&self) -> Arc<[Arc<Job>]> {
        let mut jobs = Vec::from_iter(self.records.values().cloned());
        jobs.sort_by_key(|job| (job.id.base(), job.array_tasks.is_some(), job.id));
        jobs.into()
    }

    async fn update(&mut self, client: &Client, settings: &[Settings]) -> Result<Checked> {
        let is_listing_due = self.is_listing_due(settings);
        if is_listing_due {
            // If the queue is too long to list now, the polls until the next try can still work.
            self.last_listing = self.last_listing.map(|_| Instant::now());
            self.cursor = Cursor::default();
        }
        if polling::queue(&*client.server().await?).is_ok() && self.are_states_cheap() {
            if is_listing_due {
                return self.list(client).await;
            }
            if let Some(rows) = client.call_if_supported(polling::queue).await?.flatten() {
                return self.catch_up_with(&rows, client).await;
            }
        }
        self.list_if_changed(client).await
    }
}

impl JobCache {
    fn is_listing_due(&self, settings: &[Settings]) -> bool {
        let records = self.records.len().try_into().unwrap_or(u32::MAX);
        let default = SHORTEST_DEFAULT_LISTING_INTERVAL.max(LISTING_INTERVAL_PER_RECORD * records);
        let mut intervals = (settings.iter()).map(|it| it.listing_interval.unwrap_or(default));
        (self.last_listing).is_none_or(|at| intervals.any(|interval| at.elapsed() >= interval))
    }

    /// Whether `jobs/state` costs less than a listing. It has a row for each pending task, and for
    /// each job that is hidden from this user.
    fn are_states_cheap(&self) -> bool {
        let records = self.records.len() as u64;
        let shared = (self.records.values()).filter_map(|job| job.array_tasks.as_ref());
        let rows = records + self.hidden_rows + shared.map(ArrayTasks::count).sum::<u64>();
        rows <= records * ROWS_PER_RECORD
    }

    async fn catch_up_with(&mut self, rows: &[QueueRow], client: &Client) -> Result<Checked> {
        let mut differences = Differences::between(&self.records, rows);
        let unknown = differences.unknown.clone();
        (differences.unknown).retain(|number| !self.hidden.contains(number));
        let checked = if self.is_listing_cheaper_than(&differences) {
            self.list(client).await?
        } else {
            self.apply(client, differences).await?
        };
        let is_hidden = |number: &u32| !self.records.contains_key(number);
        self.hidden = unknown.into_iter().filter(is_hidden).collect();
        let hidden_rows = rows.iter().filter(|row| self.hidden.contains(&row.number));
        self.hidden_rows = hidden_rows.count() as u64;
        Ok(checked)
    }

    fn is_listing_cheaper_than(&self, differences: &Differences) -> bool {
        let numbers = differences.numbers_to_read();
        // A job of a federation can only be read from the list of all jobs.
        let is_federated = numbers.iter().any(|&it| JobId::Plain(it).is_federated());
        // The reply for an array's own number holds all of its records.
        let is_sent =
            |job: &&Arc<Job>| numbers.contains(&job.raw_id) || numbers.contains(&job.id.base());
        let sent = self.records.values().filter(is_sent).count();
        is_federated || numbers.len() * RECORDS_PER_REQUEST + sent > self.records.len()
    }

    async fn apply(&mut self, client: &Client, differences: Differences) -> Result<Checked> {
        let mut unread = differences.numbers_to_read();
        for number in differences.removed {
            self.records.remove(&number);
        }
        for (number, tasks) in differences.remaining_tasks {
            if let Some(job) = self.records.get_mut(&number) {
                Arc::make_mut(job).array_tasks = Some(tasks);
            }
        }
        while let Some(number) = unread.pop_first() {
            let jobs = match client.job(number).await {
                // It is hidden, or was purged just now.
                Err(error) if error.kind() == ErrorKind::NotFound => {
                    self.records.remove(&number);
                    continue;
                }
                jobs => jobs?,
            };
            for job in jobs {
                unread.remove(&job.raw_id);
                let job = reuse(self.records.get(&job.raw_id), job);
                self.records.insert(job.raw_id, job);
            }
        }
        Ok(Checked::States)
    }

    async fn list(&mut self, client: &Client) -> Result<Checked> {
        self.replace_all(client.jobs().await?);
        Ok(Checked::AllFields)
    }

    async fn list_if_changed(&mut self, client: &Client) -> Result<Checked> {
        // It is put back only on success, so that a list that was not stored is asked for again.
        let mut cursor = std::mem::take(&mut self.cursor);
        if let Some(mut jobs) = cursor.jobs_if_changed(client, &mut self.clock).await? {
            client.complete(&mut jobs).await;
            self.replace_all(jobs);
        }
        self.cursor = cursor;
        Ok(Checked::AllFields)
    }

    fn replace_all(&mut self, jobs: Vec<Job>) {
        let entry = |job: Job| (job.raw_id, reuse(self.records.get(&job.raw_id), job));
        self.records = jobs.into_iter().map(entry).collect();
        self.last_listing = Some(Instant::now());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The seconds after a listing at which the next is due.
    async fn time_to_listing(records: u32, intervals: &[Option<u64>]) -> u64 {
        let start = Instant::now();
        let cache = JobCache {
            records: (0..records).map(|it| (it, Arc::default())).collect(),
            last_listing: Some(start),
            ..JobCache::default()
        };
        let settings = Vec::from_iter(intervals.iter().map(|seconds| Settings {
            listing_interval: seconds.map(Duration::from_secs),
            ..Settings::default()
        }));
        while !cache.is_listing_due(&settings) {
            tokio::time::advance(Duration::from_secs(1)).await;
        }
        start.elapsed().as_secs()
    }

    #[tokio::test(start_paused = true)]
    async fn a_longer_queue_is_listed_less_often_unless_a_handle_says_otherwise() {
        assert_eq!(time_to_listing(10, &[None]).await, 30);
        assert_eq!(time_to_listing(10_000, &[None]).await, 300);
        assert_eq!(time_to_listing(10_000, &[None, Some(45)]).await, 45);
        assert_eq!(time_to_listing(10, &[Some(600)]).await, 600);
    }
}
