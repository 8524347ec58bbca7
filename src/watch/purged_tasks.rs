//! Whether every task of an array was seen, where accounting cannot say.
//!
//! The controller purges finished tasks one by one, and does not report how many an array had. So an
//! array counts as successful only if something rules out a task that was purged before the watch.

use std::{
    collections::{HashMap, HashSet},
    ops::RangeInclusive,
    time::SystemTime,
};

use crate::{
    Client, Result,
    dialect::{
        polling::{self, Observation},
        settings,
    },
    model::{JobId, JobState, TimeSpan, Timestamp},
    poll::Skew,
};

/// The lowest `MinJobAge` that Slurm's manual allows for, in seconds.
const LOWEST_MIN_JOB_AGE: u64 = 2;
/// The controller purges once in every `MinJobAge` seconds, within these bounds.
const PURGE_INTERVAL: RangeInclusive<u64> = 10..=60;
/// By how many seconds a busy controller is allowed to purge late.
const PURGE_LATENESS: u64 = 10;
/// By how many seconds an age can be too low, since both clocks are cut to whole seconds.
const CLOCK_ERROR: u64 = 3;

/// When the controller first listed some part of a job.
#[derive(Debug, Clone, Copy)]
pub(super) struct FirstSeen {
    pub at: SystemTime,
    pub was_all_pending: bool,
}

/// What the controller shows of its purging.
#[derive(Debug, Default)]
pub(super) struct Evidence {
    /// Every job that it still has.
    pub jobs: Vec<Observation>,
    pub min_job_age: Option<TimeSpan>,
    pub skew: Skew,
}

impl Evidence {
    pub async fn fetch(client: &Client, skew: Skew) -> Result<Self> {
        let jobs = client.call(|server| polling::jobs_changed_since(server, None));
        let jobs = jobs.await?.unwrap_or_default();
        // Few releases report the setting, so it is optional.
        let min_job_age = client.call_if_supported(settings::min_job_age).await;
        Ok(Self {
            jobs,
            min_job_age: min_job_age.ok().flatten().flatten(),
            skew,
        })
    }

    /// Whether the array has no tasks besides `tasks`, which are in order of index. With a time in the
    /// future, whether that will be known then, provided that the controller purges nothing until then.
    pub fn rules_out_other_tasks(
        &self,
        tasks: &[&Observation],
        first_seen: FirstSeen,
        time: SystemTime,
    ) -> bool {
        let Some(array) = tasks.first().map(|task| task.id.base()) else {
            return false;
        };
        let retention = self.shortest_retention(tasks, time);
        self.has_older_finished_job(array)
            || self.was_too_young_to_purge(array, first_seen, retention)
            || self.has_no_room_for_more(array, tasks)
    }

    /// Jobs are purged in the order in which they ended.
    fn has_older_finished_job(&self, array: u32) -> bool {
        let times = self.earliest_end().zip(self.submit_time(array));
        times.is_some_and(|(ended, submitted)| ended <= submitted)
    }

    fn was_too_young_to_purge(&self, array: u32, first_seen: FirstSeen, retention: u64) -> bool {
        let times = self.skew.apply(first_seen.at).zip(self.submit_time(array));
        times.is_some_and(|(seen, submitted)| {
            let age = seen.since(submitted).as_secs();
            age + CLOCK_ERROR < retention || age < LOWEST_MIN_JOB_AGE && first_seen.was_all_pending
        })
    }

    fn submit_time(&self, array: u32) -> Option<Timestamp> {
        let parts = self.jobs.iter().filter(|job| job.id.base() == array);
        parts.filter_map(|part| part.submitted).min()
    }

    /// How many seconds the controller keeps a finished job, at the least.
    fn shortest_retention(&self, tasks: &[&Observation], time: SystemTime) -> u64 {
        match self.min_job_age.map(TimeSpan::as_secs) {
            Some(0) => return u64::MAX,
            Some(setting) => return setting,
            None => {}
        }
        // No other task has kept this one in the controller since the watch began.
        let is_only_task = |job: &&Observation| matches!(tasks, [only] if only.id == job.id);
        let only_task = self.jobs.iter().find(is_only_task);
        let ends = only_task.and_then(|task| task.ended).into_iter();
        let earliest_end = ends.chain(self.earliest_end()).min();
        let Some((time, ended)) = self.skew.apply(time).zip(earliest_end) else {
            return 0;
        };
        // A job stays for `MinJobAge`, and then for at most one interval.
        let kept = time.since(ended).as_secs().saturating_sub(PURGE_LATENESS);
        let interval = (kept / 2).clamp(*PURGE_INTERVAL.start(), *PURGE_INTERVAL.end());
        kept.saturating_sub(interval)
    }

    /// When the first job ended, of those that only `MinJobAge` keeps in the controller.
    fn earliest_end(&self) -> Option<Timestamp> {
        let is_purged_on_time = |job: &&Observation| match job.id {
            JobId::Plain(_) => job.state != JobState::Cancelled,
            // The record with an array's own number stays as long as any other of its tasks.
            JobId::Task { array, .. } => job.number != Some(array),
            JobId::Component { .. } => false,
        };
        let finished = self.jobs.iter().filter(|job| job.is_final());
        let purgeable = finished.filter(is_purged_on_time);
        purgeable.filter_map(|job| job.ended).min()
    }

    /// Tasks start in order of index. Each takes the next job number, except the last, which keeps the
    /// array's own and is purged last. So a purged task leaves a gap in the indices or the numbers.
    fn has_no_room_for_more(&self, array: u32, tasks: &[&Observation]) -> bool {
        let indices = tasks.iter().map(|task| task.id.task_index());
        let Some(indices) = indices.collect::<Option<Vec<u32>>>() else {
            return false;
        };
        let listed = self.jobs.iter().chain(tasks.iter().copied());
        let numbers: HashMap<JobId, u32> = listed
            .filter_map(|job| Some((job.id, job.number?)))
            .collect();
        let taken: HashSet<u32> = numbers.values().copied().collect();
        let has_no_gap_before = |task: &Observation| {
            numbers.get(&task.id).is_some_and(|&number| {
                number > array && (array + 1..number).all(|between| taken.contains(&between))
            })
        };
        // Even steps prove nothing: 1, 3 and 5 may be what is left of 1, 3, 4 and 5.
        let are_consecutive = indices.windows(2).all(|pair| pair[0] + 1 == pair[1]);
        are_consecutive && (indices[0] == 0 || has_no_gap_before(tasks[0]))
    }
}
