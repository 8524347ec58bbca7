//! All that a site's daemons know.

use std::{
    collections::{BTreeMap, HashMap},
    time::Duration,
};

use super::{
    database::{Database, Key},
    jobs::{Progress, Queue, Run},
    settings::Settings,
};
use crate::model::{
    AdminLevel, Enforcement, Job, JobId, JobState, License, Memory, Node, Partition, Reservation,
    TimeSpan, Timestamp, Tres,
};

#[derive(Debug, Clone, Default)]
pub(in crate::mock) struct State {
    pub partitions: Vec<Partition>,
    /// Each as it is when it runs no job.
    pub nodes: BTreeMap<String, Node>,
    pub reservations: Vec<Reservation>,
    pub licenses: Vec<License>,
    /// The generic resources that a job may name although no node has them.
    pub(super) gres_types: Vec<String>,
    pub memory_per_cpu: Memory,
    pub(super) enforcement: Option<Enforcement>,
    pub(super) ignores_partition_limits: bool,
    /// When the controller read its configuration.
    pub started: Timestamp,
    /// How far a test has advanced the clock.
    pub(super) clock_ahead: Duration,
    /// Where a test moves jobs by hand, time does nothing until the test advances it too.
    pub(super) keeps_time: bool,
    /// How long the controller keeps a job that has ended, if not until a test purges it.
    pub(super) min_job_age: Option<TimeSpan>,
    /// How long a job's processes get between SIGTERM and SIGKILL.
    pub kill_wait: TimeSpan,
    pub(super) kills_on_invalid_dependency: bool,
    pub(super) max_array_size: u32,

    pub(super) user_ids: BTreeMap<String, u32>,
    /// How many requests the controller has answered, by the sender's name and uid.
    pub requests: BTreeMap<(String, u32), u64>,
    /// The Unix groups of each user, besides the one of their own name.
    pub(super) groups: BTreeMap<String, Vec<String>>,
    pub has_accounting: bool,
    pub database: Database,

    /// The controller's records, by their own numbers.
    pub jobs: BTreeMap<u32, Run>,
    /// The runs that only the database still has.
    pub(super) past_runs: Vec<Run>,
    pub(super) last_job_id: u32,
    pub jobs_changed: Timestamp,
    /// Jobs wait here, with their owners, until the rest of the site has been described.
    pub(super) described_jobs: Vec<(String, Settings)>,
    pub progress: Progress,
    pub(super) queue: Queue,
    /// The number of each task's own record, and the last number of each job with several.
    pub(super) last_numbers: HashMap<JobId, u32>,
}

/// Whether a user is root or SlurmUser.
pub(in crate::mock) fn is_superuser(user: &str) -> bool {
    matches!(user, "root" | "slurm")
}

pub(in crate::mock) fn shifted(time: Timestamp, seconds: i64) -> Timestamp {
    Timestamp::from_unix(time.unix().saturating_add(seconds)).unwrap_or(time)
}

pub(in crate::mock) fn later(time: Timestamp, span: TimeSpan) -> Timestamp {
    shifted(time, span.as_secs().cast_signed())
}

pub(super) fn find_or_add<T>(
    list: &mut Vec<T>,
    is_match: impl Fn(&T) -> bool,
    new: impl FnOnce() -> T,
) -> &mut T {
    let index = list.iter().position(is_match).unwrap_or(list.len());
    if index == list.len() {
        list.push(new());
    }
    &mut list[index]
}

impl State {
    pub fn is_operator(&self, user: &str) -> bool {
        let record = self.database.users.get(user);
        is_superuser(user) || record.is_some_and(|record| record.admin_level != AdminLevel::None)
    }

    pub fn is_administrator(&self, user: &str) -> bool {
        let level = self
            .database
            .users
            .get(user)
            .map(|record| &record.admin_level);
        is_superuser(user) || level == Some(&AdminLevel::Administrator)
    }

    /// Whether a user is an operator or, where an account is given, coordinates it.
    pub fn manages(&self, user: &str, account: Option<&str>) -> bool {
        let coordinators = account.map(|name| self.database.coordinators(&name.to_lowercase()));
        self.is_operator(user)
            || coordinators
                .iter()
                .flatten()
                .any(|named| named.user == user)
    }

    pub fn groups_of(&self, user: &str) -> Vec<String> {
        let others = self.groups.get(user).into_iter().flatten().cloned();
        others.chain([user.to_owned()]).collect()
    }

    /// Anyone has a login, numbered in order of appearance.
    pub(super) fn user_id(&mut self, user: &str) -> u32 {
        // What a script writes belongs to the local user, whoever submitted it.
        #[cfg(unix)]
        if self.progress == Progress::Scripts {
            return rustix::process::geteuid().as_raw();
        }
        let next = 1000 + self.user_ids.len() as u32;
        match user {
            "root" => 0,
            _ => *self.user_ids.entry(user.to_owned()).or_insert(next),
        }
    }

    pub fn count_request(&mut self, user: &str) {
        let sender = (user.to_owned(), self.user_id(user));
        *self.requests.entry(sender).or_default() += 1;
    }

    pub fn accounting_storage(&self) -> &'static str {
        if self.has_accounting {
            "accounting_storage/slurmdbd"
        } else {
            ""
        }
    }

    pub fn enforcement(&self) -> Enforcement {
        let has_users = self.database.users.len() > 1;
        let implied = has_users.then_some(Enforcement::STRICT);
        let enforcement = self.enforcement.or(implied).filter(|_| self.has_accounting);
        Enforcement {
            partitions: !self.ignores_partition_limits,
            ..enforcement.unwrap_or_default()
        }
    }

    /// Every run that the database has, with the earlier runs of a job first.
    pub fn runs(&self) -> impl Iterator<Item = &Run> {
        self.past_runs.iter().chain(self.jobs.values())
    }

    pub fn running_jobs(&self) -> impl Iterator<Item = &Run> {
        self.jobs.values().filter(|run| run.is_running())
    }

    pub fn unfinished_jobs(&self) -> impl Iterator<Item = &Run> {
        self.jobs.values().filter(|run| !run.has_ended())
    }

    /// The association that a run is charged to.
    pub fn association_of(&self, run: &Run) -> Key {
        let (account, user) = (run.job.account.as_deref().unwrap_or_default(), run.user());
        let specific = Key::new(account, user, &run.job.partition);
        if self.database.rows.contains_key(&specific) {
            specific
        } else {
            Key::new(account, user, "")
        }
    }

    /// The resource-seconds of each association in a period, with those of all below it.
    pub fn usage_between(&self, start: Timestamp, end: Timestamp) -> BTreeMap<Key, Tres> {
        self.resource_seconds(|job| {
            let until = job.end_time.unwrap_or(end).min(end);
            Some(until.since(job.start_time?.max(start)).as_secs())
        })
    }

    /// The same for the time that running jobs have left until their time limits.
    pub fn reserved_by_running_jobs(&self) -> BTreeMap<Key, Tres> {
        self.resource_seconds(|job| {
            let limit = job.time_limit?.value()?.as_secs();
            let left = limit.saturating_sub(job.run_time(self.now()).as_secs());
            (job.state == JobState::Running).then_some(left)
        })
    }

    fn resource_seconds(&self, seconds_of: impl Fn(&Job) -> Option<u64>) -> BTreeMap<Key, Tres> {
        let mut usage = BTreeMap::<Key, Tres>::new();
        for run in self.runs() {
            let Some(seconds) = seconds_of(&run.job) else {
                continue;
            };
            let key = self.association_of(run);
            let above = self.database.lineage(&key.account).into_iter();
            for key in above.map(Key::of_account).chain([key]) {
                let held = run.job.tres_allocated.iter();
                let used = held.map(|(name, count)| (name, count.saturating_mul(seconds)));
                usage.entry(key).or_default().add_all(used);
            }
        }
        usage
    }
}
