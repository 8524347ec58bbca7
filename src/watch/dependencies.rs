//! Finds the watched jobs that are stuck: their dependency has failed, or that of a job that they
//! wait for. It does no I/O: the poller asks which records to read, and passes them in.
//!
//! Only a job's full record has its dependency. So each is read once, and again when a job that it
//! names has ended or is stuck. A job is called stuck only in the poll that read it, because its
//! owner may have changed its dependency since an earlier one.

use std::{
    cmp::Reverse,
    collections::BTreeMap,
    time::{Duration, SystemTime},
};

use super::tracker::ReasonReads;
use crate::{
    dialect::polling::Observation,
    model::{ArrayTasks, JobId, JobState, PendingReason},
    why::dependency::{self, Condition},
};

/// A record is read again after this long in any case, to notice that it was given a dependency.
const LONGEST_PAUSE: Duration = Duration::from_secs(60 * 60);
/// The unwatched jobs whose end is awaited take turns, at this pace.
const PAUSE_PER_UNWATCHED_JOB: Duration = Duration::from_secs(6);
/// A hundred times what a record costs the server, so that a large array is read rarely.
const PAUSE_PER_RECORD: Duration = Duration::from_millis(50);

/// The watched jobs that are pending and all that they wait for, by number.
#[derive(Debug, Default)]
pub(super) struct Dependencies {
    jobs: BTreeMap<u32, Entry>,
    /// Whether each watched job has a pending part.
    watched: BTreeMap<u32, bool>,
}

/// Why a job is stuck.
#[derive(Debug, Clone)]
pub(super) struct Stuck {
    /// The job whose dependency has failed.
    pub on: JobId,
    pub reason: Option<String>,
}

#[derive(Debug, Default)]
struct Entry {
    records: BTreeMap<JobId, Record>,
    read_at: Option<SystemTime>,
    reads: ReasonReads,
    /// How many of its conditions were decided when it was read.
    decided_when_read: usize,
}

#[derive(Debug)]
struct Record {
    tasks: Option<ArrayTasks>,
    is_pending: bool,
    has_ended: bool,
    reason: Option<String>,
    /// Every group must be met, and one of its conditions meets it.
    groups: Vec<Vec<Condition>>,
    stuck_on: Option<JobId>,
}

impl Dependencies {
    /// Starts a poll. `watched` tells whether each watched job has a pending part.
    pub fn follow(&mut self, watched: BTreeMap<u32, bool>) {
        self.watched = watched;
        self.link();
    }

    /// A new waiter must not be told what may have been mended since.
    pub fn forget_stuck_jobs(&mut self) {
        for entry in self.jobs.values_mut().filter(|entry| entry.is_stuck()) {
            *entry = Entry::default();
        }
    }

    /// Takes what it can use of the full records that a poll has brought anyway.
    pub fn note_listed(&mut self, records: &[Observation], now: SystemTime) {
        let mut by_number = BTreeMap::<u32, Vec<&Observation>>::new();
        for record in records {
            by_number.entry(record.id.base()).or_default().push(record);
        }
        let mut unseen = Vec::from_iter(self.jobs.keys().copied());
        while let Some(number) = unseen.pop() {
            if let Some(records) = by_number.remove(&number) {
                self.note(number, records, now);
                unseen.extend(self.jobs.get(&number).into_iter().flat_map(Entry::awaited));
            }
        }
    }

    /// Takes all records of this number. There are none if the job is gone or hidden.
    pub fn note<'a>(
        &mut self,
        number: u32,
        records: impl IntoIterator<Item = &'a Observation>,
        now: SystemTime,
    ) {
        let entry = self.jobs.entry(number).or_default();
        let records = records.into_iter();
        entry.records = records.map(|part| (part.id, Record::new(part))).collect();
        entry.read_at = Some(now);
        entry.reads.note(now);
    }

    /// Decides which jobs are stuck, after records were noted.
    pub fn judge(&mut self, now: SystemTime) {
        self.link();
        let mut suspects = Vec::new();
        for (&number, entry) in &mut self.jobs {
            for (&id, record) in &mut entry.records {
                let was_stuck = record.stuck_on.take().is_some();
                if record.is_pending && (was_stuck || entry.read_at == Some(now)) {
                    suspects.push((number, id));
                }
            }
        }
        loop {
            let before = suspects.len();
            suspects.retain(|&(number, id)| !self.mark_if_stuck(number, id));
            if suspects.len() == before {
                break;
            }
        }
        let read = (self.jobs.iter()).filter(|(_, entry)| entry.read_at == Some(now));
        let counts = Vec::from_iter(read.map(|(&number, entry)| (number, self.decided(entry))));
        for (number, decided) in counts {
            let entry = self.jobs.entry(number).or_default();
            if decided > entry.decided_when_read {
                // Slurm takes a moment to draw the conclusion.
                entry.reads = ReasonReads::default();
                entry.reads.note(now);
            }
            entry.decided_when_read = decided;
        }
    }

    /// The number whose records would tell most, if any should be read now.
    pub fn next_due(&self, now: SystemTime) -> Option<u32> {
        let is_polled_by_record = |number: u32, entry: &Entry| {
            !self.watched.contains_key(&number) && entry.awaits_nothing() && !entry.has_ended()
        };
        let polled = (self.jobs.iter()).filter(|&(&number, job)| is_polled_by_record(number, job));
        let turn = times(PAUSE_PER_UNWATCHED_JOB, polled.count()).min(LONGEST_PAUSE);
        let urgency = |number: u32, entry: &Entry| {
            let Some(read_at) = entry.read_at else {
                return Some(1 + u8::from(self.watched.contains_key(&number)));
            };
            let age = now.duration_since(read_at).unwrap_or_default();
            let decided = self.decided(entry);
            let is_unsettled = decided > 0 || entry.is_stuck() || entry.records.is_empty();
            if age.is_zero() || age < times(PAUSE_PER_RECORD, entry.records.len()) {
                None
            } else if decided > entry.decided_when_read {
                Some(0)
            } else if is_unsettled || is_polled_by_record(number, entry) && age >= turn {
                entry.reads.is_due(now).then_some(3)
            } else {
                (age >= LONGEST_PAUSE).then_some(4)
            }
        };
        // A job of a federation can only be read from the list of all jobs.
        let readable =
            (self.jobs.iter()).filter(|(number, _)| !JobId::Plain(**number).is_federated());
        // Later jobs are likelier to have a dependency.
        let ranked = readable.filter_map(|(&number, entry)| {
            Some((urgency(number, entry)?, entry.read_at, Reverse(number)))
        });
        ranked.min().map(|(_, _, Reverse(number))| number)
    }

    /// Whether this job is yet to be read for the first time.
    pub fn is_unread(&self, number: u32) -> bool {
        (self.jobs.get(&number)).is_some_and(|entry| entry.read_at.is_none())
    }

    /// The jobs that are followed only because others wait for them.
    pub fn unwatched(&self) -> impl Iterator<Item = u32> {
        let numbers = self.jobs.keys().copied();
        numbers.filter(|number| !self.watched.contains_key(number))
    }

    /// Why this job, task or component is stuck, if it is.
    pub fn stuck(&self, id: JobId) -> Option<Stuck> {
        let record = self.jobs.get(&id.base())?.record_of(id)?;
        Some(Stuck {
            on: record.stuck_on?,
            reason: record.reason.clone(),
        })
    }

    /// Keeps an entry for each pending watched job and all that it waits for, and no other.
    fn link(&mut self) {
        let pending = self.watched.iter().filter(|(_, is_pending)| **is_pending);
        let mut unseen = Vec::from_iter(pending.map(|(&number, _)| number));
        let mut linked = BTreeMap::new();
        while let Some(number) = unseen.pop() {
            // A watched job that has started is not stuck, and is unwatched once it has ended.
            if !linked.contains_key(&number) && self.watched.get(&number) != Some(&false) {
                let entry = self.jobs.remove(&number).unwrap_or_default();
                unseen.extend(entry.awaited());
                linked.insert(number, entry);
            }
        }
        self.jobs = linked;
    }

    fn mark_if_stuck(&mut self, number: u32, id: JobId) -> bool {
        let cause = self.cause(number, id);
        let entry = self.jobs.get_mut(&number);
        if let Some(record) = entry.and_then(|entry| entry.records.get_mut(&id)) {
            record.stuck_on = cause;
        }
        cause.is_some()
    }

    /// The job whose failed dependency keeps this record from starting.
    fn cause(&self, number: u32, id: JobId) -> Option<JobId> {
        let entry = self.jobs.get(&number)?;
        let record = entry.records.get(&id)?;
        let reason = record.reason.as_deref().map(PendingReason::from);
        if reason == Some(PendingReason::DependencyNeverSatisfied) {
            return Some(id);
        }
        let of_group = |group: &Vec<Condition>| {
            let causes = group.iter().map(|each| self.blocker(id, record, each));
            let causes = causes.collect::<Option<Vec<JobId>>>()?;
            // While one alternative is open, its job is the one to see to.
            causes.into_iter().min_by_key(|&cause| cause == id)
        };
        // Components start together or not at all.
        let of_components = || {
            entry
                .stuck_on()
                .filter(|_| matches!(id, JobId::Component { .. }))
        };
        (record.groups.iter().find_map(of_group)).or_else(of_components)
    }

    fn blocker(&self, id: JobId, record: &Record, condition: &Condition) -> Option<JobId> {
        if *condition == Condition::Failed {
            return Some(id);
        }
        let awaited = condition.awaited_by(id)?;
        let entry = self.jobs.get(&awaited.base())?;
        // A task that has no counterpart waits for the whole array.
        let of_task = |index| {
            let array = awaited.base();
            let counterpart = entry.record_of(JobId::Task { array, index });
            counterpart.map_or_else(|| entry.stuck_on(), |task| task.stuck_on)
        };
        match (condition, &record.tasks, id) {
            (Condition::SameTaskSucceeds(_), _, JobId::Task { index, .. }) => of_task(index),
            // The tasks that share this record each wait for another task.
            (Condition::SameTaskSucceeds(_), Some(tasks), _) => {
                let mut causes = ArrayTasks::indices_in(Some(tasks)).map(of_task);
                let first = causes.next().filter(|_| !tasks.is_truncated())?;
                first.filter(|_| causes.all(|cause| cause.is_some()))
            }
            _ if awaited.is_plain() => entry.stuck_on(),
            _ => entry.record_of(awaited)?.stuck_on,
        }
    }

    /// How many of a job's conditions have failed, or name a job that is over or stuck.
    fn decided(&self, entry: &Entry) -> usize {
        let is_decided = |id: JobId, condition: &Condition| {
            let Some(awaited) = condition.awaited_by(id) else {
                return *condition == Condition::Failed;
            };
            (self.jobs.get(&awaited.base())).is_some_and(|other| match other.record_of(awaited) {
                Some(task) if awaited.is_task() => task.has_ended || task.stuck_on.is_some(),
                _ => other.has_ended() || other.is_stuck(),
            })
        };
        let conditions = entry.conditions();
        conditions
            .filter(|&(id, each)| is_decided(id, each))
            .count()
    }
}

impl Entry {
    fn conditions(&self) -> impl Iterator<Item = (JobId, &Condition)> {
        self.records.iter().flat_map(|(&id, record)| {
            let conditions = record.groups.iter().flatten();
            conditions.map(move |condition| (id, condition))
        })
    }

    fn awaited(&self) -> impl Iterator<Item = u32> {
        (self.conditions()).filter_map(|(id, condition)| Some(condition.awaited_by(id)?.base()))
    }

    fn awaits_nothing(&self) -> bool {
        self.awaited().next().is_none()
    }

    /// A task that has not started may share the record of its array.
    fn record_of(&self, id: JobId) -> Option<&Record> {
        self.records.get(&id).or_else(|| {
            let JobId::Task { array, index } = id else {
                return None;
            };
            let shared = self.records.get(&JobId::Plain(array))?;
            (shared.tasks.as_ref()?.contains(index) != Some(false)).then_some(shared)
        })
    }

    fn has_ended(&self) -> bool {
        self.read_at.is_some() && self.records.values().all(|record| record.has_ended)
    }

    fn is_stuck(&self) -> bool {
        self.stuck_on().is_some()
    }

    /// One stuck part keeps the whole job from ending.
    fn stuck_on(&self) -> Option<JobId> {
        self.records.values().find_map(|record| record.stuck_on)
    }
}

impl Record {
    fn new(part: &Observation) -> Self {
        let is_pending = part.state == JobState::Pending;
        let dependency = part.dependency.as_deref().filter(|_| is_pending);
        Self {
            tasks: part.tasks.clone(),
            is_pending,
            has_ended: part.is_final(),
            reason: part.reason.clone(),
            groups: dependency.map(dependency::groups).unwrap_or_default(),
            stuck_on: None,
        }
    }
}

fn times(pause: Duration, count: usize) -> Duration {
    pause * count.try_into().unwrap_or(u32::MAX)
}
