//! The newest jobs, which accounting may not have yet.
//!
//! The controller gives out numbers in ascending order, and tells slurmdbd of jobs in that order too.
//! So if accounting has one job, it has all before it, and only the later ones need to be read.

use std::collections::BTreeSet;

use super::{
    census::{Census, Newest, numbers_in, size_of},
    memory::Memory,
    narrowing::Search,
    records_of, reuse, rows_of,
};
use crate::{
    Result, compat,
    dialect::polling::{self, Conditions, MAX_NAMED, Scope},
    model::{Job, JobId, JobRecord, JobState},
};

/// Within how many seconds a release with `JOBS_RECORDED_LATE` has recorded a pending job.
const RECORDING_DELAY: u64 = 10;
/// After so many unused numbers, and all the jobs that were counted, the queue has ended.
const LONGEST_GAP: u32 = MAX_NAMED as u32 / 2;
/// For how many more batches than the new jobs need they are looked for.
const SPARE_BATCHES: u64 = 4;

/// Which jobs accounting shows to a user.
enum Visibility {
    All,
    Some,
    /// It showed all that were tried, but would have shown those in any case.
    Unknown,
    /// It lacks a job, but may not have heard of it yet.
    Late,
}

pub(super) fn tasks_added(search: &Search<'_>, newest: &Newest) -> u64 {
    (search.counters.tasks_submitted).saturating_sub(newest.tasks_submitted)
}

/// Finds the jobs that were submitted since the last time. Returns false if some were not found, as
/// when they have been purged already.
pub(super) async fn catch_up(search: &Search<'_>, newest: &mut Newest) -> Result<bool> {
    let added = tasks_added(search, newest);
    if added == 0 && !newest.is_from_listing {
        return Ok(true);
    }
    let (mut found, mut rows_found, mut asked) = (BTreeSet::new(), 0, newest.number);
    for _ in 0..added / MAX_NAMED as u64 + SPARE_BATCHES {
        let last = asked.saturating_add(MAX_NAMED as u32);
        let Some(rows) = rows_of(&search.client, &(asked..=last).skip(1).collect()).await? else {
            break;
        };
        found.extend(numbers_in(&rows));
        (rows_found, asked) = (rows_found + size_of(&rows).rows, last);
        let highest = found.last().copied().unwrap_or(newest.number);
        if rows_found >= added && asked.saturating_sub(highest) >= LONGEST_GAP {
            newest.extend(found.split_off(&newest.number.saturating_add(1)));
            newest.tasks_submitted = search.counters.tasks_submitted;
            newest.is_from_listing = false;
            return Ok(true);
        }
    }
    Ok(false)
}

/// Whether accounting shows this user every job of the census, but for the few that it then names as
/// unrecorded.
pub(super) async fn check_accounting(search: &Search<'_>, memory: &mut Memory) -> Result<bool> {
    let is_known_to_see_all = memory.sees_all_jobs(&search.user).is_some();
    let Some(census) = &mut memory.census else {
        return Ok(false);
    };
    let mut ids = Vec::from_iter(census.newest.unrecorded.last().copied().map(JobId::Plain));
    let mut records = unfiltered(search, &ids).await?;
    if !note_recorded(search, &records, &mut census.newest).await?
        && ids.len() < census.newest.unrecorded.len()
    {
        ids = Vec::from_iter(census.newest.unrecorded.iter().copied().map(JobId::Plain));
        records = unfiltered(search, &ids).await?;
        note_recorded(search, &records, &mut census.newest).await?;
    }
    let is_complete = census.newest.is_rest_recorded;
    if is_known_to_see_all {
        return Ok(is_complete);
    }
    let sees_all = match visibility(search, census, &records).await? {
        Visibility::All => true,
        Visibility::Some => false,
        Visibility::Unknown => return Ok(is_complete && search.is_for_own_jobs()),
        Visibility::Late => return Ok(false),
    };
    memory.note_visibility(&search.user, sees_all, search.counters.now);
    Ok(is_complete && sees_all)
}

/// Notes the newest of these records that vouches for all jobs before it. Returns whether one does.
async fn note_recorded(
    search: &Search<'_>,
    records: &[JobRecord],
    newest: &mut Newest,
) -> Result<bool> {
    let counters = &search.counters;
    let is_late = (search.client.server().await?.release).has(compat::JOBS_RECORDED_LATE);
    // Such a release sends a job that runs at once, ahead of earlier ones that are pending.
    let came_in_order = |record: &&JobRecord| {
        let age = counters.now.since(record.submit_time).as_secs();
        !is_late || record.state == JobState::Pending || age >= RECORDING_DELAY
    };
    let candidates = (records.iter().filter(came_in_order))
        .filter(|record| newest.unrecorded.contains(&record.raw_id));
    let Some(record) = candidates.max_by_key(|record| (record.raw_id, record.submit_time)) else {
        return Ok(false);
    };
    // A record from before the controller started may be of an earlier job with that number.
    let is_same_job = record.submit_time > counters.since || {
        let jobs = records_of(&search.client, record.raw_id).await?;
        jobs.iter().any(|job| reuse::is_present_run(record, job))
    };
    if is_same_job {
        newest.note_recorded_up_to(record.raw_id);
    }
    Ok(is_same_job)
}

/// Under `PrivateData=jobs`, which slurmdbd does not tell, it shows only a user's own jobs and those
/// of the accounts that they coordinate.
async fn visibility(
    search: &Search<'_>,
    census: &Census,
    seen: &[JobRecord],
) -> Result<Visibility> {
    let user = &search.user;
    let privileges = search
        .client
        .call(|server| polling::privileges(server, user))
        .await?;
    let is_of_stranger = |record: &JobRecord| {
        let coordinated = &privileges.coordinated_accounts;
        reuse::has_other_owner(record.user.as_deref(), Some(user))
            && (record.account.as_ref()).is_some_and(|account| !coordinated.contains(account))
    };
    if privileges.is_operator || seen.iter().any(is_of_stranger) {
        return Ok(Visibility::All);
    }
    let records = unfiltered(search, &census.witnesses).await?;
    let is_shown = |id: &JobId| records.iter().any(|record| record.raw_id == id.base());
    if records.iter().any(is_of_stranger) {
        return Ok(Visibility::All);
    }
    let Some(missing) = census.witnesses.iter().find(|id| !is_shown(id)) else {
        return Ok(Visibility::Unknown);
    };
    let is_new = |job: &Job| {
        let submitted = job.submit_time.unwrap_or_default();
        search.counters.now.since(submitted).as_secs() < RECORDING_DELAY
    };
    let is_late = search.counters.database_queue > 0
        || records_of(&search.client, missing.base())
            .await?
            .iter()
            .any(is_new);
    Ok(if is_late {
        Visibility::Late
    } else {
        Visibility::Some
    })
}

async fn unfiltered(search: &Search<'_>, ids: &[JobId]) -> Result<Vec<JobRecord>> {
    // Without ids the search would be for every job of the day.
    if ids.is_empty() {
        return Ok(Vec::new());
    }
    search
        .recorded(Conditions::default(), Scope::Ids(ids))
        .await
}
