//! Moves jobs along as time passes and other jobs end.
//!
//! A job is reviewed only when it has changed, or when a job or a time that it awaits has come, so
//! that a request costs the same however long the queue is.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    mem::take,
    time::{Duration, SystemTime},
};

use super::{Hold, Run, allocations::Allocations, placement::BusyCpus};
use crate::{
    mock::site::state::State,
    model::{ExitStatus, Job, JobId, JobState, Limit, Reservation, Timestamp},
};

/// A large site would otherwise use up this host's processes and open files.
const MOST_SCRIPTS: usize = 100;

/// What moves jobs along.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(in crate::mock) enum Progress {
    #[default]
    ByHand,
    /// A job is pending for this long, and then runs for as long.
    Every(Duration),
    Scripts,
}

#[derive(Debug, Clone, Default)]
pub(in crate::mock::site) struct Queue {
    /// The jobs to review, by their own numbers.
    pub(super) changed: BTreeSet<u32>,
    timers: BTreeSet<(SystemTime, u32)>,
    /// The jobs to review when another has started or ended.
    waiting_for: HashMap<JobId, BTreeSet<u32>>,
    /// The jobs that nothing holds back, by partition.
    ready: BTreeMap<String, BTreeSet<u32>>,
    pub(super) allocations: Allocations,
}

impl State {
    /// Does all that has fallen due, each thing at its own time. Call it before and after a change.
    pub fn catch_up(&mut self) {
        let now = self.exact_now();
        while let Some(&(due, _)) = self.queue.timers.first().filter(|(due, _)| *due <= now) {
            while let Some(&(_, number)) =
                self.queue.timers.first().filter(|(next, _)| *next == due)
            {
                self.queue.timers.pop_first();
                self.queue.changed.insert(number);
            }
            // A script cannot start in the past.
            self.settle(due, self.progress != Progress::Scripts);
        }
        if self.keeps_time {
            self.end_reservations();
        }
        self.settle(now, true);
    }

    /// How long until `catch_up` has something to do, if nothing changes.
    pub fn time_until_due(&self) -> Option<Duration> {
        let (due, _) = self.queue.timers.first()?;
        Some(due.duration_since(self.exact_now()).unwrap_or_default())
    }

    /// For a change that may bear on any job, such as one to nodes or reservations.
    pub fn review_every_job(&mut self) {
        self.queue.changed.extend(self.jobs.keys());
    }

    /// Works out a pending job's priority and reason. Tells whether it may start.
    pub(in crate::mock::site) fn review_pending(&mut self, number: u32, time: SystemTime) -> bool {
        let Some(run) = self.jobs.get(&number) else {
            return false;
        };
        let (array, seconds) = (run.job.id.base(), Timestamp::from(time));
        let mut dependency = self.remaining_dependency(run, time);
        let begin = run.begin.filter(|&begin| begin > seconds);
        let reservation = self.reservation_of(&run.job);
        let lost_reservation = run.job.reservation.is_some() && reservation.is_none();
        let reserved_from = reservation.map(|reservation| reservation.start_time);
        let reserved_from = reserved_from.filter(|&start| start > seconds);
        let most_running = self.jobs.get(&array).and_then(|first| first.max_running);
        let is_throttled =
            most_running.is_some_and(|most| self.queue.allocations.of_array(array) >= most);
        let has_no_nodes =
            self.progress == Progress::Scripts && self.place(run, &BusyCpus::new()).is_none();
        let obstacles = [
            (run.hold == Some(Hold::User), "JobHeldUser"),
            (run.hold == Some(Hold::Admin), "JobHeldAdmin"),
            (dependency.can_never_be_met, "DependencyNeverSatisfied"),
            (dependency.text.is_some(), "Dependency"),
            (begin.is_some(), "BeginTime"),
            (reserved_from.is_some(), "Reservation"),
            (lost_reservation, "ReservationDeleted"),
            (is_throttled, "JobArrayTaskLimit"),
        ];
        let obstacle = (obstacles.iter().find(|(applies, _)| *applies))
            .map(|(_, reason)| *reason)
            .or(run.stuck_reason.as_deref())
            .or(has_no_nodes.then_some("ReqNodeNotAvail"))
            .map(str::to_owned);

        dependency
            .jobs
            .extend(is_throttled.then_some(JobId::from(array)));
        for other in dependency.jobs {
            let waiting = self.queue.waiting_for.entry(other).or_default();
            waiting.insert(number);
        }
        let starts = begin.into_iter().chain(reserved_from).map(SystemTime::from);
        for due in starts.chain(dependency.times) {
            self.is_due(due, number, time);
        }

        let now = self.now();
        let Some(run) = self.jobs.get_mut(&number) else {
            return false;
        };
        run.queued.get_or_insert(time);
        run.update_priority();
        let job = &mut run.job;
        job.expected_start_time = begin;
        let since = job.eligible_time.unwrap_or(seconds).min(seconds);
        job.eligible_time = begin.or(run.hold.is_none().then_some(since));
        if job.dependency != dependency.text {
            (job.dependency, self.jobs_changed) = (dependency.text, now);
        }
        // A reason from the site's description stays until there is news.
        if run.obstacle != obstacle {
            job.reason.clone_from(&obstacle);
            (run.obstacle, self.jobs_changed) = (obstacle, now);
        }
        let may_start = run.obstacle.is_none();
        let kills = run.kills_on_invalid_dependency;
        if dependency.can_never_be_met && kills.unwrap_or(self.kills_on_invalid_dependency) {
            self.end_run(number, Some(JobState::Cancelled), None, time);
        }
        may_start
    }

    pub(in crate::mock::site) fn reservation_of(&self, job: &Job) -> Option<&Reservation> {
        let name = job.reservation.as_ref()?;
        self.reservations
            .iter()
            .find(|reservation| reservation.name == *name)
    }

    pub(super) fn end_run(
        &mut self,
        number: u32,
        state: Option<JobState>,
        exit: Option<ExitStatus>,
        time: SystemTime,
    ) {
        if let Some(run) = self.jobs.get_mut(&number) {
            run.end(state, exit, time.into());
            self.note_change(number);
        }
    }

    fn settle(&mut self, time: SystemTime, may_start: bool) {
        loop {
            for number in take(&mut self.queue.changed) {
                self.review(number, time);
            }
            if self.queue.changed.is_empty() && may_start {
                self.start_ready_jobs(time);
            }
            if self.queue.changed.is_empty() {
                return;
            }
        }
    }

    fn review(&mut self, number: u32, time: SystemTime) {
        self.queue.ready.retain(|_, ready| {
            ready.remove(&number);
            !ready.is_empty()
        });
        self.update_allocation(number, time);
        let Some(run) = self.jobs.get_mut(&number) else {
            return;
        };
        run.update_priority();
        let (id, state) = (run.job.id, run.job.state.clone());
        match state {
            JobState::Pending => self.queue_if_ready(number, time),
            JobState::Running => self.end_if_due(number, time),
            _ => self.purge_if_due(number, time),
        }
        if state != JobState::Pending {
            for name in [id, id.base().into(), number.into()] {
                let waiting = self.queue.waiting_for.remove(&name);
                self.queue.changed.extend(waiting.into_iter().flatten());
            }
        }
    }

    fn queue_if_ready(&mut self, number: u32, time: SystemTime) {
        self.separate_corresponding_tasks(number);
        let may_start = self.review_pending(number, time);
        let run = &self.jobs[&number];
        let (queued, latest_start) = (run.queued.unwrap_or(time), latest_start(&run.job));
        if !run.is_pending() {
            return;
        }
        if latest_start.is_some_and(|due| self.keeps_time && self.is_due(due, number, time)) {
            return self.end_run(number, Some(JobState::Deadline), None, time);
        }
        let is_ready = match self.progress {
            Progress::ByHand => false,
            Progress::Every(step) => self.is_due_after(queued, step, number, time),
            // The processes of an earlier run must have gone.
            Progress::Scripts => !self.queue.allocations.has(number),
        };
        if let Some(run) = self.jobs.get_mut(&number).filter(|_| may_start && is_ready) {
            run.job.reason.get_or_insert("Priority".into());
            let ready = self.queue.ready.entry(run.job.partition.clone());
            ready.or_default().insert(number);
        }
    }

    /// With `aftercorr` each task waits for another job, so each needs a record of its own.
    fn separate_corresponding_tasks(&mut self, array: u32) {
        let Run { job, tasks, .. } = &self.jobs[&array];
        if (job.dependency.as_deref()).is_some_and(|text| text.contains("aftercorr")) {
            for index in tasks.clone() {
                self.give_own_record(array, index);
            }
        }
    }

    /// Each partition's jobs start in the order of their numbers.
    fn start_ready_jobs(&mut self, time: SystemTime) {
        for partition in Vec::from_iter(self.queue.ready.keys().cloned()) {
            while let Some(&number) = self.queue.ready.get(&partition).and_then(BTreeSet::first) {
                // A task that has just started may have used up its array's limit.
                if self.review_pending(number, time) {
                    if !self.has_room_for(number) {
                        break;
                    }
                    if let Some(started) = self.start_next(number, time.into()) {
                        self.update_allocation(started, time);
                    }
                }
                self.review(number, time);
            }
        }
    }

    fn has_room_for(&mut self, number: u32) -> bool {
        let run = &self.jobs[&number];
        let has_room = || {
            self.queue.allocations.scripts() < MOST_SCRIPTS
                && self.place(run, self.busy_cpus()).is_some()
        };
        if self.progress != Progress::Scripts || has_room() {
            return true;
        }
        if run.job.reason.as_deref() != Some("Resources") {
            self.jobs_changed = self.now();
            let run = self.jobs.entry(number);
            run.and_modify(|run| run.job.reason = Some("Resources".into()));
        }
        false
    }

    fn end_if_due(&mut self, number: u32, time: SystemTime) {
        let run = &self.jobs[&number];
        let exit = ExitStatus::exited(run.exit_code);
        let warning = run.script.as_ref().and_then(|script| script.warning);
        let reservation = self
            .reservation_of(&run.job)
            .map(|reservation| reservation.end_time);
        let ends = run.time_limit_ends().into_iter().chain(reservation);
        let limit = ends.min().filter(|_| self.keeps_time);
        let limit = limit.map(SystemTime::from);

        if let (Some(limit), Some(warning)) = (limit, warning)
            && self.is_due(limit - Duration::from(warning.lead), number, time)
        {
            self.queue.allocations.warn_once(number, warning);
        }
        if let Progress::Every(step) = self.progress
            && let Some(since) = self.queue.allocations.since(number)
            && self.is_due_after(since, step, number, time)
        {
            self.end_run(number, None, Some(exit), time);
        } else if limit.is_some_and(|limit| self.is_due(limit, number, time)) {
            self.end_run(number, Some(JobState::Timeout), None, time);
        }
    }

    /// An array is forgotten all at once, because dependencies ask how its tasks ended.
    fn purge_if_due(&mut self, number: u32, time: SystemTime) {
        let Some(age) = self.min_job_age.filter(|_| self.keeps_time) else {
            return;
        };
        let due = |run: &Run| SystemTime::from(run.job.end_time?).checked_add(age.into());
        let run = &self.jobs[&number];
        let (whole, own_time) = (run.job.id.base().into(), due(run));
        if own_time.is_some_and(|own_time| self.is_due(own_time, number, time))
            && (self.find_jobs(whole))
                .all(|run| self.is_over(run) && due(run).is_some_and(|due| due <= time))
        {
            self.forget(whole);
        }
    }

    /// Whether a time has come. If not, the job is reviewed again then.
    fn is_due(&mut self, due: SystemTime, number: u32, time: SystemTime) -> bool {
        if due > time {
            self.queue.timers.insert((due, number));
        }
        due <= time
    }

    fn is_due_after(
        &mut self,
        since: SystemTime,
        wait: Duration,
        number: u32,
        time: SystemTime,
    ) -> bool {
        (since.checked_add(wait)).is_some_and(|due| self.is_due(due, number, time))
    }
}

/// The first moment at which a job can no longer end by its deadline.
fn latest_start(job: &Job) -> Option<SystemTime> {
    let length = job.time_limit.and_then(Limit::value).unwrap_or_default();
    let deadline = SystemTime::from(job.deadline?) + Duration::from_secs(1);
    deadline.checked_sub(length.into())
}
