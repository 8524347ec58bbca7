//! Follows one job through what the controller and slurmdbd say of it. It does no I/O and reads no
//! clock: the poller tells it what was seen and when, and asks what it still wants to know.

mod part;
#[cfg(test)]
mod tests;

use std::{
    collections::BTreeMap,
    time::{Duration, SystemTime},
};

use part::{Part, Place};

use super::{
    clock::Skew,
    snapshot::Snapshot,
    status::{Report, Status},
};
use crate::{
    Error, ErrorKind,
    dialect::polling::Sighting,
    model::{ExitStatus, JobId, JobState},
};

/// How long slurmdbd is given to hear of a job, before its silence is taken as the answer.
const GRACE: Duration = Duration::from_secs(15);
/// In so short a time, hardly any site runs a job, ends it and purges it.
const BRIEF: Duration = Duration::from_secs(5);
/// A job may have ended this long before the first reply that shows it running was asked for.
const FIRST_REPLY_AGE: Duration = Duration::from_secs(3);
/// The same for later replies, which a proxy that ignores `no-cache` may have kept.
const LATER_REPLY_AGE: Duration = Duration::from_secs(120);

#[derive(Debug)]
pub(super) struct Tracker {
    id: JobId,
    /// Differs from `id` when that turns out to be the own number of a task or component.
    name: JobId,
    patience: Duration,
    parts: BTreeMap<JobId, Part>,
    surveyed: Option<SystemTime>,
    /// A time at which some part was surely still pending or running.
    alive: Option<SystemTime>,
    has_read_details: bool,
    has_read_history: bool,
    /// Since when slurmdbd has answered without settling the matter.
    doubt: Option<SystemTime>,
    trouble: Option<(SystemTime, Error)>,
    is_abandoned: bool,
    status: Option<Status>,
}

impl Tracker {
    pub fn new(id: JobId, patience: Duration) -> Self {
        Self {
            id,
            name: id,
            patience,
            parts: BTreeMap::new(),
            surveyed: None,
            alive: None,
            has_read_details: false,
            has_read_history: false,
            doubt: None,
            trouble: None,
            is_abandoned: false,
            status: None,
        }
    }

    /// The number to ask Slurm about.
    pub fn number(&self) -> u32 {
        self.name.base()
    }

    /// Takes in the controller's list, as asked for at `now`. What it lacks has left the controller.
    pub fn see(&mut self, snapshot: &Snapshot, now: SystemTime) {
        let is_brief = (self.surveyed.replace(now)).is_some_and(|last| since(last, now) <= BRIEF);
        let place = match is_brief && snapshot.knows(self.number()) {
            true => Place::Vanished,
            false => Place::Gone,
        };
        let listed = self.parts.values_mut().filter(|it| it.is_listed());
        listed.for_each(|part| part.place = place);
        self.list(snapshot, now);
    }

    /// The number of a record whose exit status the controller should be asked for.
    pub fn wants_details(&self) -> Option<u32> {
        let part = self.deciding_part()?;
        let is_wanted = part.seen.exit.is_none() && part.is_listed() && !self.has_read_details;
        is_wanted.then(|| part.seen.number.unwrap_or(self.number()))
    }

    /// Takes in full records from the controller. They need not cover all of the job.
    pub fn see_details(&mut self, snapshot: &Snapshot, now: SystemTime) {
        self.has_read_details = true;
        self.list(snapshot, now);
    }

    /// Whether only slurmdbd can tell the rest.
    pub fn wants_history(&self) -> bool {
        let Some(part) = self.deciding_part() else {
            return self.surveyed.is_some() && !self.parts.values().any(Part::is_queued);
        };
        // Tasks that failed may have been purged before the first poll.
        let may_hide_failure = self.is_array() && part.seen.state == JobState::Completed;
        let lacks_exit = part.seen.exit.is_none() && self.wants_details().is_none();
        (may_hide_failure || lacks_exit) && !self.has_read_history
    }

    /// Takes in slurmdbd's records, or that the site has none.
    pub fn recall(&mut self, history: Option<&Snapshot>, skew: Option<Skew>, now: SystemTime) {
        let is_overdue = since(*self.doubt.get_or_insert(now), now) >= GRACE;
        let is_recorded = history.is_some_and(|history| self.record(history, skew));
        self.cancel_unrecorded_parts(history, is_overdue);
        if self.deciding_part().is_none() {
            return self.miss(history.is_some(), is_overdue, now);
        }
        self.has_read_history = is_recorded || is_overdue || history.is_none() || !self.is_array();
        self.trouble = None;
        self.conclude();
    }

    /// Notes that Slurm could not be asked.
    pub fn suffer(&mut self, cause: Error, now: SystemTime) {
        self.doubt = None;
        self.endure(cause, now);
    }

    pub fn abandon(&mut self, cause: Error, now: SystemTime) {
        self.trouble = Some((now, cause));
        self.is_abandoned = true;
    }

    pub fn is_over(&self) -> bool {
        self.is_abandoned || self.status.as_ref().is_some_and(Status::is_finished)
    }

    pub fn report(&self) -> Report {
        Report {
            status: self.status.clone(),
            trouble: self.trouble.as_ref().map(|(_, cause)| cause.clone()),
            is_last: self.is_over(),
        }
    }

    fn list(&mut self, snapshot: &Snapshot, now: SystemTime) {
        self.learn_name(snapshot);
        for mut seen in self.parts_in(snapshot) {
            if matches!(seen.state, JobState::Pending | JobState::Running) {
                let later = self.alive.map(|alive| alive.max(now - LATER_REPLY_AGE));
                self.alive = later.or(Some(now - FIRST_REPLY_AGE));
            }
            let known = self.parts.get(&seen.id).map(|part| &part.seen);
            if let Some(known) = known.filter(|it| it.is_final() && it.state == seen.state) {
                seen.exit = seen.exit.or(known.exit);
            }
            self.parts.insert(seen.id, Part::new(seen, Place::Listed));
        }
        match self.progress() {
            Some(status) => {
                self.status = Some(status);
                (self.has_read_details, self.has_read_history) = (false, false);
                (self.doubt, self.trouble) = (None, None);
            }
            None => self.conclude(),
        }
    }

    /// Adds what the records tell, unless they are of an earlier job or run with this id.
    fn record(&mut self, history: &Snapshot, skew: Option<Skew>) -> bool {
        let alive = (self.alive.zip(skew)).and_then(|(at, skew)| skew.apply(at));
        let runs = history.parts_of(self.name_in(history));
        if !runs.iter().any(|run| !run.is_final() || run.ended >= alive) {
            return false;
        }
        self.learn_name(history);
        for run in self.parts_in(history) {
            match self.parts.get_mut(&run.id) {
                Some(part) if part.seen.is_final() => {
                    let exit = run.exit.filter(|_| run.state == part.seen.state);
                    part.seen.exit = part.seen.exit.or(exit);
                }
                Some(_) if !run.is_final() => {}
                _ => _ = self.parts.insert(run.id, Part::new(run, Place::Gone)),
            }
        }
        true
    }

    fn cancel_unrecorded_parts(&mut self, history: Option<&Snapshot>, is_overdue: bool) {
        let is_pending = |part: &&mut Part| part.seen.state == JobState::Pending;
        for part in self.parts.values_mut().filter(is_pending) {
            if part.was_cancelled(history, is_overdue) {
                (part.seen.state, part.seen.flags) = (JobState::Cancelled, Vec::new());
            }
        }
    }

    /// Notes that neither daemon has told how the job ended.
    fn miss(&mut self, has_accounting: bool, is_overdue: bool, now: SystemTime) {
        let (kind, finding) = match (self.parts.is_empty(), has_accounting) {
            (true, true) => (
                ErrorKind::NotFound,
                "is known to neither slurmctld nor slurmdbd; check the id, the cluster and the user",
            ),
            (true, false) => (
                ErrorKind::NotFound,
                "is not known to slurmctld, and there is no accounting to look it up in",
            ),
            (false, false) => (
                ErrorKind::NotFound,
                "left slurmctld unseen, and there is no accounting to tell how it ended",
            ),
            (false, true) => (
                ErrorKind::Unavailable,
                "has left slurmctld, but slurmdbd has no record of its end",
            ),
        };
        let cause = Error::new(kind, format!("job {} {finding}", self.id));
        match kind == ErrorKind::NotFound && is_overdue {
            true => self.abandon(cause, now),
            false => self.endure(cause, now),
        }
    }

    fn endure(&mut self, cause: Error, now: SystemTime) {
        let start = self.trouble.take().map_or(now, |(start, _)| start);
        if since(start, now) < self.patience {
            self.trouble = Some((start, cause));
        } else {
            let context = format!("gave up on job {} after {:?}", self.id, self.patience);
            self.abandon(cause.context(context), now);
        }
    }

    fn conclude(&mut self) {
        let is_informed = self.wants_details().is_none() && !self.wants_history();
        if let Some(part) = self.deciding_part().filter(|_| is_informed) {
            self.status = Some(self.status_of(part, part.seen.exit, self.parts.len()));
            self.trouble = None;
        }
    }

    /// The status, while some part is in the queue.
    fn progress(&self) -> Option<Status> {
        let queued = || self.parts.values().filter(|part| part.is_queued());
        let part = queued().min_by_key(|part| part.seen.state != JobState::Running)?;
        Some(self.status_of(part, None, self.parts.len() - queued().count()))
    }

    /// The part whose outcome stands for the job's, once all are over.
    fn deciding_part(&self) -> Option<&Part> {
        let is_over = self.parts.values().all(|part| part.seen.is_final());
        let rank = |part: &&Part| match part.seen.state {
            JobState::Completed => 2,
            JobState::Cancelled => 1,
            _ => 0,
        };
        is_over.then(|| self.parts.values().min_by_key(rank))?
    }

    fn status_of(&self, part: &Part, exit: Option<ExitStatus>, finished_parts: usize) -> Status {
        Status {
            id: self.id,
            state: part.seen.state.clone(),
            state_flags: part.seen.flags.clone(),
            exit,
            parts: self.parts.len(),
            finished_parts,
        }
    }

    fn is_array(&self) -> bool {
        matches!(self.name, JobId::Plain(_)) && self.parts.keys().copied().any(is_task)
    }

    fn name_in(&self, snapshot: &Snapshot) -> JobId {
        match self.name {
            JobId::Plain(number) if !self.parts.contains_key(&self.name) => {
                snapshot.name_of(number).unwrap_or(self.name)
            }
            name => name,
        }
    }

    fn learn_name(&mut self, snapshot: &Snapshot) {
        let name = self.name_in(snapshot);
        if name != self.name {
            self.name = name;
            self.parts.clear();
        }
    }

    /// The job's parts in a snapshot. They replace an entry that stood for tasks not yet listed.
    fn parts_in(&mut self, snapshot: &Snapshot) -> Vec<Sighting> {
        let parts = snapshot.parts_of(self.name);
        let whole = JobId::Plain(self.number());
        let is_open = self.parts.get(&whole).is_some_and(|it| !it.seen.is_final());
        if is_open && parts.iter().any(|part| is_task(part.id)) {
            self.parts.remove(&whole);
        }
        parts
    }
}

fn is_task(id: JobId) -> bool {
    matches!(id, JobId::Task { .. })
}

fn since(earlier: SystemTime, now: SystemTime) -> Duration {
    now.duration_since(earlier).unwrap_or_default()
}
