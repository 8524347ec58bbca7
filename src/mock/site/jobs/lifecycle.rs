//! Starting, ending, requeueing and purging jobs.

use std::{ops::RangeInclusive, time::Instant};

use super::{MIN_JOB_AGE, Run, fits_on};
use crate::{
    Error, ErrorKind, Result,
    mock::site::state::{State, shifted},
    model::{ExitStatus, JobFlag, JobId, JobState, Timestamp, Tres},
};

impl State {
    pub fn find_jobs(&self, id: JobId) -> impl Iterator<Item = &Run> {
        let runs = self.jobs.range(self.numbers_of(id));
        runs.map(|(_, run)| run)
            .filter(move |run| run.is_named_by(id))
    }

    /// The records of a job, to change. A task gets a record of its own first.
    pub fn change_jobs(&mut self, id: JobId) -> impl Iterator<Item = &mut Run> {
        if let JobId::Task { array, index } = id {
            self.give_own_record(array, index);
        }
        self.jobs_changed = Timestamp::now();
        let runs = self.jobs.range_mut(self.numbers_of(id));
        runs.map(|(_, run)| run)
            .filter(move |run| run.is_named_by(id))
    }

    pub fn start_job(&mut self, id: JobId, time: Timestamp) -> Result<()> {
        let is_pending = |state: &JobState| *state == JobState::Pending;
        self.require(id, "is not pending", is_pending)?;
        let pending = self
            .change_jobs(id)
            .filter(|run| is_pending(&run.job.state));
        for number in Vec::from_iter(pending.map(|run| run.job.raw_id)) {
            self.start_at_most(usize::MAX, number, time);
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
            (run.hosts, run.cancelled_by, run.last_change) = (Vec::new(), None, Instant::now());
            run.refresh_queue_status();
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
        // A client without accounting goes by an array's age to tell if a task can have been purged.
        if !self.has_accounting {
            let old_enough = Some(shifted(
                Timestamp::now(),
                -MIN_JOB_AGE.as_secs().cast_signed(),
            ));
            for run in self.change_jobs(id.base().into()) {
                run.job.submit_time = run.job.submit_time.min(old_enough);
            }
        }
        self.jobs_changed = Timestamp::now();
        Ok(())
    }

    pub(in crate::mock::site) fn add(&mut self, mut run: Run) -> u32 {
        self.last_job_id += 1;
        run.job.raw_id = self.last_job_id;
        self.jobs.insert(self.last_job_id, run);
        self.jobs_changed = Timestamp::now();
        self.last_job_id
    }

    /// Starts a record's job, or at most so many of its tasks.
    pub(in crate::mock::site) fn start_at_most(
        &mut self,
        most: usize,
        number: u32,
        time: Timestamp,
    ) {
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
            if let Some(own) = self.give_own_record(number, index) {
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
    fn give_own_record(&mut self, array: u32, index: u32) -> Option<u32> {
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
        let fitting = self
            .nodes
            .values()
            .filter(|node| node.is_usable() && fits_on(node, job));
        run.hosts = fitting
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
        (job.start_time, job.expected_start_time) = (Some(time), None);
        (run.last_change, self.jobs_changed) = (Instant::now(), Timestamp::now());
    }

    /// Fails unless some record of the job is in an allowed state.
    fn require(
        &self,
        id: JobId,
        otherwise: &str,
        is_allowed: impl Fn(&JobState) -> bool,
    ) -> Result<()> {
        if self.find_jobs(id).next().is_none() {
            return Err(Error::new(
                ErrorKind::NotFound,
                format!("the mock's controller has no job {id}"),
            ));
        }
        if self.find_jobs(id).any(|run| is_allowed(&run.job.state)) {
            Ok(())
        } else {
            Err(Error::invalid_input(format!(
                "the mock's job {id} {otherwise}"
            )))
        }
    }
}
