//! Keeps the jobs current, by whichever requests cost the server least.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use tokio::time::Instant;

use super::{
    differences::{Differences, Records},
    writer::{Cache, Checked, Settings, reuse},
};
use crate::{
    Client, Result,
    dialect::{
        jobs,
        polling::{self, QueueRow},
    },
    finder::{self, Found, Growth, Size, owners::Owners},
    model::{Job, JobFilter},
    poll::{Clock, Cursor},
};

/// By default the time between listings grows with the queue, so that their share of the server's
/// time does not.
const LISTING_INTERVAL_PER_RECORD: Duration = Duration::from_millis(30);
const SHORTEST_DEFAULT_LISTING_INTERVAL: Duration = Duration::from_secs(30);

#[derive(Debug, Default)]
pub(super) struct JobCache {
    /// The whole queue, or the records of the `followed` numbers. Not all of them need match.
    records: Records,
    /// The numbers that the filter was narrowed to.
    followed: Option<BTreeSet<u32>>,
    /// The filter as it applies to these records.
    filter: JobFilter,
    /// Numbers that `jobs/state` has, but whose records this user may not read.
    hidden: HashSet<u32>,
    /// How many rows they had in its last reply.
    hidden_rows: u64,
    /// When the last list came, or a listing that was due began. `None` until the first list.
    last_listing: Option<Instant>,
    growth: Growth,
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
        let is_match = |job: &&Arc<Job>| self.filter.matches(job) == Some(true);
        let mut jobs = Vec::from_iter(self.records.values().filter(is_match).cloned());
        jobs.sort_by_key(|job| job.sort_key());
        jobs.into()
    }

    async fn update(
        &mut self,
        client: &Client,
        filter: &JobFilter,
        settings: &[Settings],
    ) -> Result<Checked> {
        let is_listing_due = self.is_listing_due(settings);
        if is_listing_due {
            // If the queue is too long to list now, the polls until the next try can still work.
            self.last_listing = self.last_listing.map(|_| Instant::now());
            self.cursor = Cursor::default();
        }
        let checked = if !filter.is_empty() && (is_listing_due || self.followed.is_some()) {
            self.update_matches(client, filter, is_listing_due).await?
        } else {
            self.update_queue(client, is_listing_due).await?
        };
        let jobs = self.records.values().map(AsRef::as_ref);
        self.filter = Owners::of(filter, jobs).decided_with(client).await?;
        Ok(checked)
    }
}

impl JobCache {
    fn is_listing_due(&self, settings: &[Settings]) -> bool {
        let records = self.records.len().try_into().unwrap_or(u32::MAX);
        let default = SHORTEST_DEFAULT_LISTING_INTERVAL.max(LISTING_INTERVAL_PER_RECORD * records);
        let mut intervals =
            (settings.iter()).map(|handle| handle.listing_interval.unwrap_or(default));
        (self.last_listing).is_none_or(|at| intervals.any(|interval| at.elapsed() >= interval))
    }

    async fn update_queue(&mut self, client: &Client, is_listing_due: bool) -> Result<Checked> {
        if polling::queue(&*client.server().await?).is_ok() {
            let mut known = Size::of_records(self.records.values().map(AsRef::as_ref));
            known.rows += self.hidden_rows;
            if self.growth.size(client, known).await.has_cheap_states() {
                if is_listing_due {
                    return self.read_all(client).await;
                }
                if let Some(rows) = client.call_if_supported(polling::queue).await?.flatten() {
                    return self.catch_up_with(&rows, client).await;
                }
            }
        }
        self.list_if_changed(client).await
    }

    async fn update_matches(
        &mut self,
        client: &Client,
        filter: &JobFilter,
        is_listing_due: bool,
    ) -> Result<Checked> {
        // It is put back only on success, so that new jobs that were not found are looked for again.
        let mut growth = std::mem::take(&mut self.growth);
        let mut followed = self
            .followed
            .clone()
            .filter(|_| !is_listing_due)
            .unwrap_or_default();
        if growth.has_new_jobs(client).await || is_listing_due {
            // A job in another state may come to match.
            match finder::locate(client, filter, &|_, _| true).await? {
                Found::Among(numbers) => followed.extend(numbers),
                Found::Listed(jobs) => {
                    self.followed = None;
                    return Ok(self.replace_all(client, jobs).await);
                }
            }
        }
        (self.followed, self.growth) = (Some(followed.clone()), growth);
        if is_listing_due {
            return self.read_all(client).await;
        }

        // A new job may be a large array, whose record costs less than its states.
        let mut parts = HashMap::<u32, Vec<&Job>>::new();
        for job in self.records.values() {
            parts.entry(job.id.base()).or_default().push(job);
        }
        let is_read = |number: &u32| match parts.get(number) {
            Some(parts) => !Size::of_records(parts.iter().copied()).has_cheap_states(),
            None => !self.records.contains_key(number) && !self.hidden.contains(number),
        };
        let (to_read, others): (BTreeSet<u32>, _) = followed.into_iter().partition(is_read);
        let Some(mut rows) = finder::rows_of(client, &others).await? else {
            return self.read_all(client).await;
        };
        let jobs = finder::records_of_each(client, &to_read).await?;
        rows.extend(
            self.store(client, jobs)
                .await
                .iter()
                .map(|job| QueueRow::from(&**job)),
        );
        let checked = self.catch_up_with(&rows, client).await?;
        let is_absent = |number: &&u32| !self.records.contains_key(number);
        let absent = Vec::from_iter(self.followed.iter().flatten().filter(is_absent).copied());
        self.hidden.extend(absent);
        Ok(checked)
    }

    async fn catch_up_with(&mut self, rows: &[QueueRow], client: &Client) -> Result<Checked> {
        let mut differences = Differences::between(&self.records, rows);
        let unknown = differences.unknown.clone();
        (differences.unknown).retain(|number| !self.hidden.contains(number));
        let checked = if self.is_reading_all_cheaper_than(&differences) {
            self.read_all(client).await?
        } else {
            self.apply(client, differences).await?
        };
        let is_hidden = |number: &u32| !self.records.contains_key(number);
        self.hidden = unknown.into_iter().filter(is_hidden).collect();
        let hidden_rows = rows.iter().filter(|row| self.hidden.contains(&row.number));
        self.hidden_rows = hidden_rows.count() as u64;
        Ok(checked)
    }

    fn is_reading_all_cheaper_than(&self, differences: &Differences) -> bool {
        let numbers = differences.numbers_to_read();
        // The reply for an array's own number holds all of its records.
        let is_sent =
            |job: &&Arc<Job>| numbers.contains(&job.raw_id) || numbers.contains(&job.id.base());
        let sent = self.records.values().filter(is_sent).count() + differences.unknown.len();
        let all = Size::of_plain_jobs((self.records.len() + differences.unknown.len()) as u64);
        let are_fewer = |followed: &BTreeSet<u32>| numbers.len() <= followed.len();
        !self.followed.as_ref().is_some_and(are_fewer)
            && finder::is_listing_cheaper(&numbers, sent, all)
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
            let jobs = finder::records_of(client, number).await?;
            // It is hidden, or was purged just now.
            if jobs.is_empty() {
                self.records.remove(&number);
            }
            for job in self.store(client, jobs).await {
                unread.remove(&job.raw_id);
            }
        }
        Ok(Checked::States)
    }

    async fn read_all(&mut self, client: &Client) -> Result<Checked> {
        let jobs = match &self.followed {
            Some(numbers) => finder::records_of_each(client, numbers).await?,
            None => client.call(jobs::list).await?,
        };
        Ok(self.replace_all(client, jobs).await)
    }

    async fn list_if_changed(&mut self, client: &Client) -> Result<Checked> {
        // It is put back only on success, so that a list that was not stored is asked for again.
        let mut cursor = std::mem::take(&mut self.cursor);
        if let Some(jobs) = cursor.jobs_if_changed(client, &mut self.clock).await? {
            self.replace_all(client, jobs).await;
        }
        self.cursor = cursor;
        Ok(Checked::AllFields)
    }

    async fn replace_all(&mut self, client: &Client, jobs: Vec<Job>) -> Checked {
        let stored = self.store(client, jobs).await.into_iter();
        self.records = stored.map(|job| (job.raw_id, job)).collect();
        self.last_listing = Some(Instant::now());
        Checked::AllFields
    }

    /// Completes these records, and puts them in place of the known ones.
    async fn store(&mut self, client: &Client, mut jobs: Vec<Job>) -> Vec<Arc<Job>> {
        client.complete(&mut jobs).await;
        let store = |job: Job| {
            let job = reuse(self.records.get(&job.raw_id), job);
            self.records.insert(job.raw_id, Arc::clone(&job));
            job
        };
        jobs.into_iter().map(store).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The seconds after a listing at which the next is due.
    async fn time_to_listing(records: u32, intervals: &[Option<u64>]) -> u64 {
        let start = Instant::now();
        let cache = JobCache {
            records: (0..records)
                .map(|number| (number, Arc::default()))
                .collect(),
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
