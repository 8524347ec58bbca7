//! Narrows a filter by user, account or name to some numbers, with the help of accounting.
//!
//! A job that matches is one of these three:
//!
//! 1. It had not ended at the last [census](super::census), and accounting lists it.
//! 2. It had ended, so that the census has its id, and accounting tells whether it matches.
//! 3. It is among the [newest](super::newest), which accounting may not have yet.

use std::{collections::BTreeSet, time::Duration};

use tokio::time::{Instant, sleep_until};

use super::{
    Counters, Found, Size, StateTest,
    census::{Census, numbers_in},
    costs,
    counters::CLOCK_MARGIN,
    memory::{Memory, Turn},
    newest, rows_of,
};
use crate::{
    Client, Result, compat,
    dialect::{
        self,
        polling::{self, Conditions, MAX_SEARCHED_IDS, QueueRow, Scope},
    },
    model::{JobFilter, JobId, JobRecord, Timestamp},
};

/// For how many seconds a census is used. Accounting also lists each job that has ended since.
const CENSUS_MAX_AGE: u64 = 600;
/// How often a release with `JOBS_RECORDED_LATE` sends changes to slurmdbd.
const SENDING_INTERVAL: Duration = Duration::from_secs(5);
/// What Slurm's guide to busy sites gives for `CommitDelay`, and more than any site would set.
const USUAL_COMMIT_DELAY: Duration = Duration::from_secs(1);
const LONGEST_COMMIT_DELAY: Duration = Duration::from_secs(60);
/// About how many requests narrowing takes.
const USUAL_REQUESTS: usize = 8;
/// A longer `jobs/state` is not risked on a guess: it goes on after the client has given up.
const DEAREST_GUESSED_CENSUS: Duration = Duration::from_secs(5);
/// If one job in this many matches, finding and reading each costs about as much as a listing.
const LISTING_SHARE: usize = 5;
/// So few jobs are read without first asking whether the controller still has them.
const FEW: usize = 8;

/// One attempt to narrow a filter.
pub(super) struct Search<'a> {
    /// It does not retry, since the listing is there to fall back on.
    pub client: Client,
    pub counters: Counters,
    pub user: String,
    cluster: String,
    conditions: Conditions<'a>,
    is_wanted: StateTest<'a>,
}

pub(super) async fn locate(
    client: &Client,
    filter: &JobFilter,
    is_wanted: StateTest<'_>,
) -> Result<Found> {
    let search = unless_failed(Search::begin(client, filter, is_wanted).await);
    if let Some(search) = &search
        && let Some(numbers) = unless_failed(search.numbers().await)
    {
        return Ok(Found::Among(numbers));
    }
    let jobs = client.call(dialect::jobs::list).await?;
    if let Some(search) = search {
        search
            .learn_from(&Vec::from_iter(jobs.iter().map(QueueRow::from)))
            .await?;
    }
    Ok(Found::Listed(jobs))
}

/// Whatever is wrong with the controller, the listing reports it.
fn unless_failed<T>(outcome: Result<Option<T>>) -> Option<T> {
    let note = |error: &_| tracing::debug!(%error, "could not narrow the filter; listing all jobs");
    outcome.inspect_err(note).ok().flatten()
}

impl<'a> Search<'a> {
    async fn begin(
        client: &Client,
        filter: &'a JobFilter,
        is_wanted: StateTest<'a>,
    ) -> Result<Option<Self>> {
        let conditions = Conditions::of(filter);
        let server = client.server().await?;
        if conditions.is_empty() || !server.has_accounting || !polling::numbers_each_record(&server)
        {
            return Ok(None);
        }
        let client = client.uncached().without_retries();
        Ok(Some(Self {
            counters: Counters::read(&client).await?,
            user: client.user_name().await?,
            cluster: client.cluster_name().await?,
            conditions,
            is_wanted,
            client,
        }))
    }

    /// `None` if a listing costs less, or if some job could be missed.
    async fn numbers(&self) -> Result<Option<BTreeSet<u32>>> {
        let mut turn = Turn::take(&self.client).await?;
        let memory = turn.memory(&self.counters);
        let size = memory
            .size(&self.user, &self.counters)
            .unwrap_or(self.counters.guess);
        if !is_worth_it(Duration::ZERO, size) || memory.sees_all_jobs(&self.user) == Some(false) {
            return Ok(None);
        }
        // A job's owner never changes, so a search by owner needs no wait.
        let by_owner = self.conditions.only_users();
        let (conditions, wait) = match self.wait_for_changes(memory, size).await? {
            Some(wait) if wait.is_zero() || by_owner.is_empty() => (self.conditions, wait),
            _ if by_owner.is_empty() => return Ok(None),
            _ => (by_owner, Duration::ZERO),
        };
        let all_recorded_at = Instant::now() + wait;
        if !self.update_census(memory).await? || !newest::check_accounting(self, memory).await? {
            return Ok(None);
        }
        let census = memory.census.clone();
        drop(turn);
        self.client.wait_for(sleep_until(all_recorded_at)).await?;
        match census {
            Some(census) => self.numbers_given(&census, conditions).await,
            None => Ok(None),
        }
    }

    /// How long it may take until accounting has every change of a job's name or account. `None` if
    /// that is not known, or is longer than a listing takes.
    async fn wait_for_changes(&self, memory: &Memory, queue: Size) -> Result<Option<Duration>> {
        if self.conditions == self.conditions.only_users() {
            return Ok(Some(Duration::ZERO));
        }
        let release = self.client.server().await?.release;
        let sending = if release.has(compat::JOBS_RECORDED_LATE) {
            SENDING_INTERVAL
        } else {
            Duration::ZERO
        };
        let Some(passed) = memory.time_since_updates(&self.counters) else {
            return Ok(None);
        };
        if passed >= sending + LONGEST_COMMIT_DELAY {
            return Ok(Some(Duration::ZERO));
        }
        let setting = self.client.call_if_supported(polling::commit_delay).await;
        let committing = match setting {
            Ok(Some(Some(delay))) => LONGEST_COMMIT_DELAY.min(delay.into()),
            _ => USUAL_COMMIT_DELAY,
        };
        // A quarter more is for the commit itself.
        let wait = ((sending + committing) * 5 / 4).saturating_sub(passed);
        Ok((wait < queue.records_cost()).then_some(wait))
    }

    /// Returns whether the memory now has a census that is current and of use.
    async fn update_census(&self, memory: &mut Memory) -> Result<bool> {
        let known = memory.size(&self.user, &self.counters);
        let size = known.unwrap_or(self.counters.guess);
        if let Some(census) = memory
            .census_for(&self.user)
            .filter(|census| self.is_current(census))
        {
            let added = Size::of_plain_jobs(newest::tasks_added(self, &census.newest));
            if !census.is_in_order || !is_worth_it(added.states_cost(), size) {
                return Ok(false);
            }
            if newest::catch_up(self, &mut census.newest).await? {
                return Ok(true);
            }
        }
        let is_risky = known.is_none() && size.states_cost() > DEAREST_GUESSED_CENSUS;
        if is_risky || !is_worth_it(size.states_cost(), size) {
            return Ok(false);
        }
        let Some(rows) = self.client.call(polling::queue).await? else {
            return Ok(false);
        };
        let census = memory
            .census
            .insert(Census::new(self.counters, &rows, None));
        Ok(census.is_in_order && is_worth_it(Duration::ZERO, census.size))
    }

    /// Its sample no longer stands for a queue that has grown much.
    fn is_current(&self, census: &Census) -> bool {
        let added = self.counters.grown(Size::default(), &census.taken);
        self.counters.now.since(census.taken.now).as_secs() < CENSUS_MAX_AGE
            && added.records <= census.size.records / LISTING_SHARE as u64
    }

    async fn numbers_given(
        &self,
        census: &Census,
        conditions: Conditions<'_>,
    ) -> Result<Option<BTreeSet<u32>>> {
        let sampled = self
            .recorded(conditions, Scope::Ids(&census.sample))
            .await?;
        let sampled = BTreeSet::from_iter(sampled.iter().map(|record| record.raw_id));
        let matches = census
            .sample
            .iter()
            .filter(|id| sampled.contains(&id.base()));
        if matches.count() * LISTING_SHARE >= census.sample.len() {
            return Ok(None);
        }

        let start =
            Timestamp::from_unix(census.taken.now.unix() - CLOCK_MARGIN as i64).unwrap_or_default();
        let mut records = self.recorded(conditions, Scope::NotEndedBy(start)).await?;
        self.add_recorded(&mut records, conditions, census.ended.clone())
            .await?;
        // A task can have another name or account than its array, so it is tried by its own number.
        if conditions != conditions.only_users() {
            let tasks = census.ended.iter().filter(|id| id.is_task());
            let numbers = tasks.map(|id| JobId::Plain(id.base())).collect();
            self.add_recorded(&mut records, conditions, numbers).await?;
        }

        self.drop_unwanted(&mut records).await?;
        let mut numbers = BTreeSet::from_iter(records.iter().map(|record| record.id.base()));
        numbers.extend(&census.newest.unrecorded);
        let count = numbers.len().max(records.len());
        Ok((!super::is_listing_cheaper(&numbers, count, census.size)).then_some(numbers))
    }

    /// Adds the matching records of those `ids` that have none yet.
    async fn add_recorded(
        &self,
        records: &mut Vec<JobRecord>,
        conditions: Conditions<'_>,
        mut ids: Vec<JobId>,
    ) -> Result<()> {
        let found = BTreeSet::from_iter(records.iter().map(|record| record.raw_id));
        ids.retain(|id| !found.contains(&id.base()));
        for batch in ids.chunks(MAX_SEARCHED_IDS) {
            records.extend(self.recorded(conditions, Scope::Ids(batch)).await?);
        }
        Ok(())
    }

    /// Leaves out jobs in another state, and those that the controller has purged or lost, as it has
    /// runaway jobs.
    async fn drop_unwanted(&self, records: &mut Vec<JobRecord>) -> Result<()> {
        // The states of an array would be a row for each pending task.
        let is_plain = |record: &JobRecord| record.id.is_plain() && record.array_tasks.is_none();
        let plain = records.iter().filter(|record| is_plain(record));
        let plain = BTreeSet::from_iter(plain.map(|record| record.raw_id));
        if plain.len() > FEW
            && let Some(mut rows) = rows_of(&self.client, &plain).await?
        {
            rows.retain(|row| (self.is_wanted)(&row.state, &row.flags));
            let present = numbers_in(&rows);
            records.retain(|record| !is_plain(record) || present.contains(&record.raw_id));
        }
        Ok(())
    }

    pub fn is_for_own_jobs(&self) -> bool {
        matches!(self.conditions.users, [only] if *only == self.user)
    }

    pub async fn recorded(
        &self,
        conditions: Conditions<'_>,
        scope: Scope<'_>,
    ) -> Result<Vec<JobRecord>> {
        let search = |server: &_| polling::recorded_jobs(server, &self.cluster, conditions, scope);
        self.client.call(search).await
    }

    /// A listing serves as a census too, unless there is a better one.
    async fn learn_from(&self, rows: &[QueueRow]) -> Result<()> {
        let mut turn = Turn::take(&self.client).await?;
        let memory = turn.memory(&self.counters);
        let is_better = |census: &Census| census.only_for.is_none() && self.is_current(census);
        let census = Census::new(self.counters, rows, Some(self.user.clone()));
        if !memory.census.as_ref().is_some_and(is_better) {
            memory.census = Some(census);
        }
        Ok(())
    }
}

/// Whether narrowing, which begins with this cost, is likely to spare much of a listing.
fn is_worth_it(first_cost: Duration, queue: Size) -> bool {
    (first_cost + costs::reading(USUAL_REQUESTS, 0)) * 3 < queue.records_cost()
}
