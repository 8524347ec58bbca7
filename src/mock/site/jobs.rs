//! The life of a job, from the queue to the database.

use std::{collections::BTreeSet, ops::RangeInclusive, time::Instant};

use super::{State, shifted};
use crate::{
    Error, ErrorKind, Result,
    model::{ExitStatus, Job, JobFlag, JobId, JobState, Memory, Node, TimeSpan, Timestamp, Tres},
};

/// One run of a job, or the tasks of an array that have not yet had one.
#[derive(Debug, Clone)]
pub(in crate::mock) struct Run {
    pub job: Job,
    /// The tasks that share this record.
    pub tasks: BTreeSet<u32>,
    pub max_running: Option<u32>,
    pub hosts: Vec<String>,
    /// Why it can never start, as Slurm's code.
    pub obstacle: Option<&'static str>,
    /// The code that it ends with if it is left to itself.
    pub exit_code: u8,
    pub cpu_time: TimeSpan,
    pub max_rss: Memory,
    pub cancelled_by: Option<String>,
    /// When it was queued or started.
    pub moved: Instant,
}

impl Run {
    pub fn user(&self) -> &str {
        self.job.user.as_deref().unwrap_or_default()
    }

    /// Whether the id names this record, or a task in it.
    pub fn answers_to(&self, id: JobId) -> bool {
        match id {
            JobId::Task { array, index } if self.tasks.contains(&index) => array == self.job.raw_id,
            _ => id.includes(self.job.id) || id == self.job.raw_id.into(),
        }
    }

    /// The number of its array, or 0, and its index if it is one task.
    pub fn array(&self) -> (u32, Option<u32>) {
        match self.job.id {
            JobId::Task { array, index } => (array, Some(index)),
            _ if self.tasks.is_empty() => (0, None),
            _ => (self.job.raw_id, None),
        }
    }

    /// The number of its heterogeneous job, or 0, and its offset in that.
    pub fn component(&self) -> (u32, Option<u32>) {
        match self.job.id {
            JobId::Component { leader, offset } => (leader, Some(offset)),
            _ => (0, None),
        }
    }

    pub fn set_hold(&mut self, is_held: bool) {
        let job = &mut self.job;
        job.priority = if is_held { 0 } else { 10_000 };
        if job.state == JobState::Pending {
            let dependency = job.dependency.as_ref().map(|_| "Dependency");
            let reason = is_held
                .then_some("JobHeldUser")
                .or(self.obstacle)
                .or(dependency);
            job.reason = reason.map(str::to_owned);
            let eligible = job.eligible_time.unwrap_or(Timestamp::now());
            job.eligible_time = (!is_held).then_some(eligible);
        }
    }

    /// Ends it. One of `state` and `exit` is enough, since each implies the other.
    pub fn end(&mut self, state: Option<JobState>, exit: Option<ExitStatus>, time: Timestamp) {
        use JobState::{Cancelled, Completed, Failed, OutOfMemory, Preempted, Timeout};

        let job = &mut self.job;
        let is_success = exit == Some(ExitStatus::exited(0));
        let state = state.unwrap_or(if is_success { Completed } else { Failed });
        let exit = exit.unwrap_or(match state {
            Failed => ExitStatus::exited(1),
            OutOfMemory => ExitStatus::signalled(125),
            Cancelled | Preempted | Timeout if !self.hosts.is_empty() => ExitStatus::signalled(15),
            _ => ExitStatus::exited(0),
        });
        let reason = match state {
            Failed if exit.signal.is_some() => Some("RaisedSignal"),
            Failed => Some("NonZeroExitCode"),
            Timeout => Some("TimeLimit"),
            OutOfMemory => Some("OutOfMemory"),
            _ => None,
        };
        job.reason = reason.map(str::to_owned).or(job.reason.take());
        job.start_time.get_or_insert(time);
        (job.state, job.exit, job.end_time) = (state, Some(exit), Some(time));
    }
}

impl State {
    pub fn find_jobs(&self, id: JobId) -> impl Iterator<Item = &Run> {
        let runs = self.jobs.range(self.numbers_of(id));
        runs.map(|(_, run)| run)
            .filter(move |run| run.answers_to(id))
    }

    /// The records of a job, to change. A task gets a record of its own first.
    pub fn change_jobs(&mut self, id: JobId) -> impl Iterator<Item = &mut Run> {
        if let JobId::Task { array, index } = id {
            self.split_off(array, index);
        }
        self.jobs_changed = Timestamp::now();
        let runs = self.jobs.range_mut(self.numbers_of(id));
        runs.map(|(_, run)| run)
            .filter(move |run| run.answers_to(id))
    }

    pub fn start_job(&mut self, id: JobId, time: Timestamp) -> Result<()> {
        let is_pending = |state: &JobState| *state == JobState::Pending;
        self.require(id, "is not pending", is_pending)?;
        let pending = self
            .change_jobs(id)
            .filter(|run| is_pending(&run.job.state));
        for number in Vec::from_iter(pending.map(|run| run.job.raw_id)) {
            self.start_up_to(usize::MAX, number, time);
        }
        Ok(())
    }

    pub fn end_job(
        &mut self,
        id: JobId,
        state: Option<JobState>,
        exit: Option<ExitStatus>,
        time: Timestamp,
    ) -> Result<()> {
        if let Some(state) = state.as_ref().filter(|state| !state.has_ended()) {
            return Err(Error::invalid_input(format!("a job cannot end as {state}")));
        }
        self.require(id, "has already ended", |state| !state.has_ended())?;
        let is_pending = self
            .find_jobs(id)
            .any(|run| run.job.state == JobState::Pending);
        if is_pending && !matches!(state, Some(JobState::Cancelled | JobState::Deadline)) {
            self.start_job(id, time)?;
        }
        for run in self
            .change_jobs(id)
            .filter(|run| !run.job.state.has_ended())
        {
            run.end(state.clone(), exit, time);
        }
        Ok(())
    }

    pub fn requeue_job(&mut self, id: JobId) -> Result<()> {
        self.require(id, "has not started", |state| *state != JobState::Pending)?;
        let now = Timestamp::now();
        let started = self
            .change_jobs(id)
            .filter(|run| run.job.state != JobState::Pending);
        let earlier = Vec::from_iter(started.map(|run| {
            let mut earlier = run.clone();
            if !earlier.job.state.has_ended() {
                earlier.end(Some(JobState::Cancelled), None, now);
                earlier.job.state_flags = vec![JobFlag::Requeued];
            }
            // The database tells the runs of a job apart by this time.
            earlier.job.submit_time = earlier.job.submit_time.min(Some(shifted(now, -1)));
            let job = &mut run.job;
            (job.state, job.submit_time, job.restarts) =
                (JobState::Pending, Some(now), job.restarts + 1);
            (job.eligible_time, job.start_time, job.end_time, job.exit) = (None, None, None, None);
            (job.nodes, job.batch_host, job.tres_allocated) = (None, None, Tres::default());
            (run.hosts, run.cancelled_by, run.moved) = (Vec::new(), None, Instant::now());
            run.set_hold(run.job.priority == 0);
            earlier
        }));
        self.past_runs.extend(earlier);
        Ok(())
    }

    pub fn purge_job(&mut self, id: JobId) -> Result<()> {
        self.require(id, "has not ended", JobState::has_ended)?;
        let ended = self.find_jobs(id).filter(|run| run.job.state.has_ended());
        let numbers = Vec::from_iter(ended.map(|run| run.job.raw_id));
        self.past_runs
            .extend(numbers.iter().filter_map(|number| self.jobs.remove(number)));
        self.jobs_changed = Timestamp::now();
        Ok(())
    }

    pub(super) fn add(&mut self, mut run: Run) -> u32 {
        self.last_job_id += 1;
        run.job.raw_id = self.last_job_id;
        self.jobs.insert(self.last_job_id, run);
        self.jobs_changed = Timestamp::now();
        self.last_job_id
    }

    /// Starts a record's job, or at most so many of its tasks.
    pub(super) fn start_up_to(&mut self, most: usize, number: u32, time: Timestamp) {
        let tasks = self
            .jobs
            .get(&number)
            .into_iter()
            .flat_map(|run| &run.tasks);
        let tasks = Vec::from_iter(tasks.take(most).copied());
        if tasks.is_empty() && most > 0 {
            self.start(number, time);
        }
        for index in tasks {
            if let Some(own) = self.split_off(number, index) {
                self.start(own, time);
            }
        }
    }

    /// The numbers that the records of a job can have. Only tasks and components need a search.
    fn numbers_of(&self, id: JobId) -> RangeInclusive<u32> {
        let first = id.base();
        match self.jobs.get(&first) {
            Some(run) if run.array().0 == 0 && run.component().0 == 0 => first..=first,
            _ => first..=u32::MAX,
        }
    }

    /// Gives a task that shares a record its own. The last one keeps the array's number.
    fn split_off(&mut self, array: u32, index: u32) -> Option<u32> {
        let shared = self
            .jobs
            .get_mut(&array)
            .filter(|run| run.tasks.contains(&index))?;
        let mut others = std::mem::take(&mut shared.tasks);
        others.remove(&index);
        if others.is_empty() {
            shared.job.id = JobId::Task { array, index };
            return Some(array);
        }
        let mut task = shared.clone();
        task.job.id = JobId::Task { array, index };
        shared.tasks = others;
        if shared.max_running.is_some() {
            shared.job.reason.get_or_insert("JobArrayTaskLimit".into());
        }
        Some(self.add(task))
    }

    /// Puts a job on the first nodes that are big enough, however busy they are.
    fn start(&mut self, number: u32, time: Timestamp) {
        let Some(run) = self.jobs.get_mut(&number) else {
            return;
        };
        let job = &mut run.job;
        job.partition
            .truncate(job.partition.find(',').unwrap_or(job.partition.len()));
        let suitable = self
            .nodes
            .values()
            .filter(|node| node.is_usable() && suits(node, job));
        run.hosts = suitable
            .take(job.node_count as usize)
            .map(|it| it.name.clone())
            .collect();
        if run.hosts.is_empty() {
            let mut nodes = self.nodes.values();
            let any = nodes.find(|node| node.partitions.contains(&job.partition));
            run.hosts.extend(any.map(|node| node.name.clone()));
        }
        (job.state, job.reason, job.dependency) = (JobState::Running, None, None);
        (job.nodes, job.batch_host) = (Some(run.hosts.join(",")), run.hosts.first().cloned());
        job.tres_allocated = job.tres_requested.clone();
        job.submit_time = job.submit_time.min(Some(time));
        job.eligible_time = Some(job.eligible_time.unwrap_or(time).min(time));
        job.start_time = Some(time);
        (run.moved, self.jobs_changed) = (Instant::now(), Timestamp::now());
    }

    /// Fails unless some record of the job is in a fit state.
    fn require(
        &self,
        id: JobId,
        otherwise: &str,
        is_fit: impl Fn(&JobState) -> bool,
    ) -> Result<()> {
        if self.find_jobs(id).next().is_none() {
            return Err(Error::new(
                ErrorKind::NotFound,
                format!("the mock's controller has no job {id}"),
            ));
        }
        match self.find_jobs(id).any(|run| is_fit(&run.job.state)) {
            true => Ok(()),
            false => Err(Error::invalid_input(format!(
                "the mock's job {id} {otherwise}"
            ))),
        }
    }
}

/// Whether a node is in a job's partition, and has room for its part of the job.
pub(super) fn suits(node: &Node, job: &Job) -> bool {
    let each = |count: u64| count.div_ceil(job.node_count.max(1).into());
    let mut needs = job
        .tres_requested
        .iter()
        .filter(|(name, _)| *name != "node");
    job.partition
        .split(',')
        .any(|name| node.partitions.iter().any(|it| it == name))
        && needs.all(|(name, count)| node.tres.get(name) >= Some(each(count)))
}
