//! Follows one job through what the controller and slurmdbd say of it. It does no I/O and reads no
//! clock: the poller tells it what was seen and when, and asks what it still wants to know.

mod identity;
mod part;
mod reason_reads;
#[cfg(test)]
mod tests;

use std::{
    collections::BTreeMap,
    time::{Duration, SystemTime},
};

use identity::Identity;
use part::{Part, Presence};
pub(super) use reason_reads::ReasonReads;

use super::{
    dependencies::{Dependencies, Stuck},
    purged_tasks::{Evidence, FirstSeen},
    snapshot::Snapshot,
    status::{Report, Status},
};
use crate::{
    Error, ErrorKind,
    dialect::polling::Observation,
    model::{ExitStatus, JobId, JobState, Timestamp},
    poll::Skew,
};

/// How long slurmdbd may lack a record before that is taken to mean that there is none.
const ACCOUNTING_DELAY: Duration = Duration::from_secs(15);
/// Practically no site starts, ends and purges a job within this time.
const TOO_SHORT_TO_RUN: Duration = Duration::from_secs(5);
/// A job may have ended this long before the first reply that shows it running was asked for.
const FIRST_REPLY_AGE: Duration = Duration::from_secs(3);
/// The same for later replies, which a proxy that ignores `no-cache` may have kept.
const LATER_REPLY_AGE: Duration = Duration::from_secs(120);
/// A job that the controller still lists is assumed to have ended at most this long ago.
const LONGEST_RETENTION: Duration = Duration::from_secs(24 * 60 * 60);
/// How long an array's outcome may be held back to see how long the controller keeps finished jobs.
const LONGEST_PURGE_CHECK: Duration = Duration::from_secs(90);
/// The pause between checks during that time. Each takes a list of all jobs.
const PURGE_CHECK_INTERVAL: Duration = Duration::from_secs(5);
/// Slurm's default `MinJobAge`. Within it, an id is reused only if the controller loses its state.
const USUAL_RETENTION: Duration = Duration::from_secs(300);
/// An array with more tasks takes too long a reply to be read just in case.
const MOST_PARTS_TO_IDENTIFY: usize = 100;

#[derive(Debug)]
pub(super) struct Tracker {
    id: JobId,
    /// Differs from `id` when that turns out to be the own number of a task or component.
    name: JobId,
    patience: Duration,
    parts: BTreeMap<JobId, Part>,
    last_listed: Option<SystemTime>,
    first_seen: Option<FirstSeen>,
    /// A time at which some part was surely still pending or running.
    known_active_at: Option<SystemTime>,
    identity: Identity,
    reason_reads: ReasonReads,
    has_read_details: bool,
    has_read_history: bool,
    /// Whether accounting or the controller has shown that no task of the array went unseen.
    has_all_tasks: bool,
    next_purge_check: Option<SystemTime>,
    /// Since when slurmdbd has been answering without a record of the outcome.
    history_unclear_since: Option<SystemTime>,
    error: Option<(SystemTime, Error)>,
    is_abandoned: bool,
    status: Option<Status>,
    stuck: Option<Stuck>,
}

impl Tracker {
    pub fn new(id: JobId, patience: Duration) -> Self {
        Self {
            id,
            name: id,
            patience,
            parts: BTreeMap::new(),
            last_listed: None,
            first_seen: None,
            known_active_at: None,
            identity: Identity::default(),
            reason_reads: ReasonReads::default(),
            has_read_details: false,
            has_read_history: false,
            has_all_tasks: false,
            next_purge_check: None,
            history_unclear_since: None,
            error: None,
            is_abandoned: false,
            status: None,
            stuck: None,
        }
    }

    /// The number to ask Slurm about.
    pub fn number(&self) -> u32 {
        self.name.base()
    }

    /// Notes whether the id may have been reused since the last list. Call it before applying one.
    ///
    /// A few jobs can be checked after any gap, and many only after a long one.
    pub fn note_gap(&mut self, now: SystemTime, is_one_of_few: bool) {
        let gap = self
            .last_listed
            .map_or(Duration::ZERO, |last| since(last, now));
        let is_cheap = is_one_of_few && self.parts.len() <= MOST_PARTS_TO_IDENTIFY;
        let was_interrupted = self.error.is_some() && is_cheap;
        if was_interrupted {
            self.reason_reads = ReasonReads::default();
        }
        let trusted = if is_cheap {
            TOO_SHORT_TO_RUN
        } else {
            USUAL_RETENTION
        };
        if was_interrupted || gap > trusted || !self.parts.values().any(Part::is_listed) {
            self.identity.doubt();
        }
    }

    /// Applies the controller's list, which was asked for at `now`. Parts that it lacks were purged.
    pub fn apply_listing(&mut self, snapshot: &Snapshot, now: SystemTime) {
        let is_too_short_to_run = (self.last_listed.replace(now))
            .is_some_and(|last| since(last, now) <= TOO_SHORT_TO_RUN);
        let presence = if is_too_short_to_run && snapshot.has_any_part_of(self.number()) {
            Presence::JustRemoved
        } else {
            Presence::Removed
        };
        let listed = self.parts.values_mut().filter(|part| part.is_listed());
        listed.for_each(|part| part.presence = presence);
        self.update_parts(snapshot, None, now);
    }

    /// The number of a record that the controller should be asked for in full.
    pub fn wants_details(&self) -> Option<u32> {
        if self.identity.is_replaced() {
            return None;
        }
        // An id that nobody knows may be a task's own number, which v0.0.40's cheap route omits.
        if self.parts.is_empty() && self.history_unclear_since.is_some() {
            return (!self.has_read_details).then(|| self.number());
        }
        let part = self.outcome_part()?;
        let is_unclear = part.observed.exit.is_none() || self.identity.is_in_doubt();
        let is_wanted = is_unclear && part.is_listed() && !self.has_read_details;
        is_wanted.then(|| part.observed.number.unwrap_or(self.number()))
    }

    /// Applies full records from the controller. They need not cover all of the job.
    pub fn apply_details(&mut self, snapshot: &Snapshot, skew: Option<Skew>, now: SystemTime) {
        self.has_read_details = true;
        self.update_parts(snapshot, skew, now);
    }

    /// Whether a full record can be told from a later job's only by the controller's clock.
    pub fn wants_skew(&self) -> bool {
        self.identity.is_in_doubt() && !self.identity.is_known()
    }

    /// Whether the job is in the queue, and it takes a full record to know it again later, or to
    /// be sure that it is still the same.
    pub fn lacks_identity(&self) -> bool {
        (!self.identity.is_known() || self.identity.is_in_doubt())
            && self.parts.values().any(Part::is_queued)
            && self.parts.len() <= MOST_PARTS_TO_IDENTIFY
            && !self.name.is_federated()
    }

    /// Whether the job is pending, and its reason takes a request of its own.
    pub fn lacks_reason(&self) -> bool {
        let is_pending = |status: &Status| status.state == JobState::Pending;
        let is_untold = |part: &Part| part.is_queued() && part.observed.has_only_state();
        // A job of a federation can only be read from the list of all jobs.
        self.status.as_ref().is_some_and(is_pending)
            && self.parts.values().any(is_untold)
            && !self.name.is_federated()
    }

    pub fn is_read_due(&self, now: SystemTime) -> bool {
        self.reason_reads.is_due(now)
    }

    /// Takes only the reasons and the job's identity from the controller's full records.
    pub fn apply_reasons(&mut self, snapshot: &Snapshot, skew: Option<Skew>, now: SystemTime) {
        self.reason_reads.note(now);
        if self.is_replaced_in(snapshot, skew) {
            return;
        }
        for record in snapshot.parts_of(self.name) {
            let part = self
                .parts
                .get_mut(&record.id)
                .map(|part| &mut part.observed);
            if let Some(part) = part.filter(|part| part.state == record.state) {
                part.reason = record.reason;
            }
        }
        self.status = self.progress().or(self.status.take());
    }

    pub fn has_pending_part(&self) -> bool {
        let is_pending = |part: &Part| part.is_queued() && part.observed.state == JobState::Pending;
        self.parts.values().any(is_pending)
    }

    /// Notes whether all that is left of the job is stuck, and returns whether that is news.
    pub fn apply_dependencies(&mut self, dependencies: &Dependencies) -> bool {
        if dependencies.is_unread(self.number()) {
            return false;
        }
        let mut causes = self
            .parts
            .values()
            .filter(|part| part.is_queued())
            .map(|part| {
                let is_pending = part.observed.state == JobState::Pending;
                is_pending.then(|| dependencies.stuck(part.observed.id))?
            });
        let first = causes.next().flatten();
        let was_stuck = self.stuck.is_some();
        self.stuck = first.filter(|_| causes.all(|cause| cause.is_some()));
        self.stuck.is_some() && !was_stuck
    }

    /// Whether the outcome needs facts that only slurmdbd has.
    pub fn wants_history(&self) -> bool {
        let Some(part) = self.outcome_part() else {
            return self.last_listed.is_some() && !self.parts.values().any(Part::is_queued);
        };
        let lacks_exit = part.observed.exit.is_none() && self.wants_details().is_none();
        (self.may_hide_failed_task() || lacks_exit) && !self.has_read_history
    }

    /// When a later job was given this id, going by the controller and these runs of slurmdbd.
    pub fn find_replacement(
        &mut self,
        runs: &[&Observation],
        skew: Option<Skew>,
    ) -> Option<Timestamp> {
        let was_replaced = self.identity.is_replaced();
        let replaced_at = self.identity.find_replacement(runs, skew);
        if replaced_at.is_some() && !was_replaced {
            self.forget_parts();
        }
        replaced_at
    }

    /// Applies slurmdbd's records, or that the site has none.
    pub fn apply_history(
        &mut self,
        history: Option<&Snapshot>,
        skew: Option<Skew>,
        now: SystemTime,
    ) {
        let is_overdue =
            since(*self.history_unclear_since.get_or_insert(now), now) >= ACCOUNTING_DELAY;
        let is_recorded = history.is_some_and(|history| self.add_records(history, skew));
        self.cancel_unrecorded_parts(history, is_overdue);
        if self.outcome_part().is_none() {
            return self.on_missing_outcome(history.is_some(), is_overdue, now);
        }
        self.has_read_history = is_recorded || is_overdue || history.is_none() || !self.is_array();
        self.has_all_tasks |= is_recorded;
        let runs = history.map_or_else(Vec::new, |history| history.parts_of(self.name));
        if is_recorded && runs.iter().all(Observation::is_final) {
            self.identity.trust();
        }
        self.error = None;
        self.finish_if_known();
    }

    /// Whether the controller should be asked for signs that it has purged no task of the array.
    pub fn wants_purge_check(&self) -> bool {
        self.is_unconfirmed_success() && self.next_purge_check <= self.last_listed
    }

    pub fn apply_purge_check(&mut self, evidence: &Evidence, now: SystemTime) {
        let tasks: Vec<_> = self.parts.values().map(|part| &part.observed).collect();
        let is_certain_at = |time| {
            (self.first_seen).is_some_and(|seen| evidence.rules_out_other_tasks(&tasks, seen, time))
        };
        if is_certain_at(now) {
            self.has_all_tasks = true;
            return self.finish_if_known();
        }
        let deadline = self.history_unclear_since.unwrap_or(now) + LONGEST_PURGE_CHECK;
        if is_certain_at(deadline) {
            self.next_purge_check = Some(now + PURGE_CHECK_INTERVAL);
            return;
        }
        let message = format!(
            "cannot tell whether array {} succeeded: the tasks that slurmctld listed did, but \
             it may have purged others before the wait began, and accounting has no record of \
             them; wait for each task, as in {0}_[1-9]",
            self.id
        );
        self.abandon(Error::new(ErrorKind::NotFound, message), now);
    }

    /// Notes that Slurm could not be asked.
    pub fn on_error(&mut self, cause: Error, now: SystemTime) {
        self.history_unclear_since = None;
        self.retry_or_give_up(cause, now);
    }

    pub fn abandon(&mut self, cause: Error, now: SystemTime) {
        self.error = Some((now, cause));
        self.is_abandoned = true;
    }

    pub fn is_on_sibling(&self) -> bool {
        self.parts
            .values()
            .any(|part| part.observed.sibling.is_some())
    }

    pub fn is_over(&self) -> bool {
        self.is_abandoned || self.status.as_ref().is_some_and(Status::is_finished)
    }

    pub fn report(&self) -> Report {
        let mut status = self.status.clone();
        if let Some((status, stuck)) = status.as_mut().zip(self.stuck.clone())
            && status.state == JobState::Pending
        {
            (status.stuck_on, status.reason) = (Some(stuck.on), stuck.reason);
        }
        Report {
            status,
            error: self.error.as_ref().map(|(_, cause)| cause.clone()),
            is_last: self.is_over(),
        }
    }

    /// Whether the controller's job with this id is a later one.
    fn is_replaced_in(&mut self, snapshot: &Snapshot, skew: Option<Skew>) -> bool {
        if !self.identity.is_replaced() {
            let parts = snapshot.parts_of(self.name_in(snapshot));
            self.identity.check(&parts, skew);
            if self.identity.is_replaced() {
                self.forget_parts();
            }
        }
        self.identity.is_replaced()
    }

    /// The last lists may already have been of the later job.
    fn forget_parts(&mut self) {
        self.parts.clear();
        (self.known_active_at, self.history_unclear_since) = (None, None);
        (self.has_read_history, self.has_all_tasks) = (false, false);
    }

    fn update_parts(&mut self, snapshot: &Snapshot, skew: Option<Skew>, now: SystemTime) {
        if self.is_replaced_in(snapshot, skew) {
            return;
        }
        self.update_name(snapshot);
        let parts = self.parts_in(snapshot);
        if self.first_seen.is_none() && !parts.is_empty() {
            self.identity.note_seen(now);
            self.first_seen = Some(FirstSeen {
                at: now,
                was_all_pending: parts.iter().all(|part| part.state == JobState::Pending),
            });
        }
        for mut observed in parts {
            if matches!(observed.state, JobState::Pending | JobState::Running) {
                let later = self.known_active_at.map(|at| at.max(now - LATER_REPLY_AGE));
                self.known_active_at = later.or(Some(now - FIRST_REPLY_AGE));
            }
            let known = self.parts.get(&observed.id).map(|part| &part.observed);
            if let Some(known) = known.filter(|known| known.state == observed.state)
                && observed.has_only_state()
            {
                observed.reason.clone_from(&known.reason);
            }
            if let Some(known) =
                known.filter(|known| known.is_final() && known.state == observed.state)
            {
                observed.exit = observed.exit.or(known.exit);
            }
            self.parts
                .insert(observed.id, Part::new(observed, Presence::Listed));
        }
        match self.progress() {
            Some(status) => {
                self.status = Some(status);
                (self.has_read_details, self.has_read_history) = (false, false);
                (self.history_unclear_since, self.error) = (None, None);
            }
            None => self.finish_if_known(),
        }
    }

    /// Adds the facts in these records, unless they are of an earlier job or run with this id.
    fn add_records(&mut self, history: &Snapshot, skew: Option<Skew>) -> bool {
        let earliest_end = self
            .known_active_at
            .zip(skew)
            .and_then(|(at, skew)| skew.apply(at));
        let if_listed = self
            .first_seen
            .map(|first| (first.at - LONGEST_RETENTION).into());
        let earliest_end = earliest_end.or(if_listed);
        let runs = history.parts_of(self.name_in(history));
        if !runs
            .iter()
            .any(|run| !run.is_final() || run.ended >= earliest_end)
        {
            return false;
        }
        self.update_name(history);
        for run in self.parts_in(history) {
            match self.parts.get_mut(&run.id) {
                Some(part) if part.observed.is_final() => {
                    let exit = run.exit.filter(|_| run.state == part.observed.state);
                    part.observed.exit = part.observed.exit.or(exit);
                }
                Some(_) if !run.is_final() => {}
                _ => _ = self.parts.insert(run.id, Part::new(run, Presence::Removed)),
            }
        }
        true
    }

    fn cancel_unrecorded_parts(&mut self, history: Option<&Snapshot>, is_overdue: bool) {
        let is_pending = |part: &&mut Part| part.observed.state == JobState::Pending;
        for part in self.parts.values_mut().filter(is_pending) {
            if part.was_cancelled(history, is_overdue) {
                (part.observed.state, part.observed.flags) = (JobState::Cancelled, Vec::new());
            }
        }
    }

    /// Notes that neither daemon has told how the job ended.
    fn on_missing_outcome(&mut self, has_accounting: bool, is_overdue: bool, now: SystemTime) {
        let (kind, finding) = match (self.parts.is_empty(), has_accounting) {
            _ if self.identity.is_replaced() => (
                ErrorKind::NotFound,
                "has left slurmctld with no record of its end, and its id now names a later job",
            ),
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
                "was purged between two polls, and there is no accounting to tell how it ended",
            ),
            (false, true) => (
                ErrorKind::Unavailable,
                "has left slurmctld, but slurmdbd has no record of its end",
            ),
        };
        let mut message = format!("job {} {finding}", self.id);
        let sibling = |part: &Part| part.observed.sibling.as_ref()?.name.clone();
        if let Some(cluster) = self.parts.values().find_map(sibling) {
            message += &format!("; the cluster {cluster} took it, so use its slurmrestd");
        }
        let cause = Error::new(kind, message);
        if kind == ErrorKind::NotFound && is_overdue {
            self.abandon(cause, now);
        } else {
            self.retry_or_give_up(cause, now);
        }
    }

    fn retry_or_give_up(&mut self, cause: Error, now: SystemTime) {
        let start = self.error.take().map_or(now, |(start, _)| start);
        if since(start, now) < self.patience {
            self.error = Some((start, cause));
        } else {
            let context = format!("gave up on job {} after {:?}", self.id, self.patience);
            self.abandon(cause.context(context), now);
        }
    }

    fn finish_if_known(&mut self) {
        let has_all_facts = self.wants_details().is_none()
            && !self.wants_history()
            && !self.is_unconfirmed_success();
        if let Some(part) = self.outcome_part().filter(|_| has_all_facts) {
            self.status = Some(self.status_of(part, part.observed.exit, self.parts.len()));
            self.error = None;
        }
    }

    /// The status, while some part is in the queue.
    fn progress(&self) -> Option<Status> {
        let queued = || self.parts.values().filter(|part| part.is_queued());
        let part = queued().min_by_key(|part| part.observed.state != JobState::Running)?;
        Some(self.status_of(part, None, self.parts.len() - queued().count()))
    }

    /// The part whose outcome stands for the job's, once all are over.
    fn outcome_part(&self) -> Option<&Part> {
        let is_over = self.parts.values().all(|part| part.observed.is_final());
        let rank = |part: &&Part| match part.observed.state {
            JobState::Completed => 2,
            JobState::Cancelled => 1,
            _ => 0,
        };
        is_over.then(|| self.parts.values().min_by_key(rank))?
    }

    fn status_of(&self, part: &Part, exit: Option<ExitStatus>, finished_parts: usize) -> Status {
        Status {
            id: self.id,
            state: part.observed.state.clone(),
            state_flags: part.observed.flags.clone(),
            reason: part.observed.reason.clone(),
            exit,
            parts: self.parts.len(),
            finished_parts,
            stuck_on: None,
        }
    }

    /// Whether an array seems to have succeeded, and accounting could not confirm it.
    fn is_unconfirmed_success(&self) -> bool {
        self.may_hide_failed_task() && self.has_read_history && !self.has_all_tasks
    }

    /// Tasks that failed may have been purged before the first poll.
    fn may_hide_failed_task(&self) -> bool {
        let outcome = self.outcome_part().map(|part| &part.observed.state);
        self.is_array() && outcome == Some(&JobState::Completed)
    }

    fn is_array(&self) -> bool {
        self.name.is_plain() && self.parts.keys().copied().any(JobId::is_task)
    }

    fn name_in(&self, snapshot: &Snapshot) -> JobId {
        match self.name {
            JobId::Plain(number) if !self.parts.contains_key(&self.name) => {
                snapshot.name_of(number).unwrap_or(self.name)
            }
            name => name,
        }
    }

    fn update_name(&mut self, snapshot: &Snapshot) {
        let name = self.name_in(snapshot);
        if name != self.name {
            self.name = name;
            self.parts.clear();
        }
    }

    /// The job's parts in a snapshot. They replace an entry that stood for tasks not yet listed.
    fn parts_in(&mut self, snapshot: &Snapshot) -> Vec<Observation> {
        let parts = snapshot.parts_of(self.name);
        let whole = JobId::Plain(self.number());
        let is_open = self
            .parts
            .get(&whole)
            .is_some_and(|part| !part.observed.is_final());
        if is_open && parts.iter().any(|part| part.id.is_task()) {
            self.parts.remove(&whole);
        }
        parts
    }
}

fn since(earlier: SystemTime, now: SystemTime) -> Duration {
    now.duration_since(earlier).unwrap_or_default()
}
