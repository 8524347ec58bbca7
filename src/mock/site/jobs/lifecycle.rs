//! Starting, ending, requeueing and purging jobs.

use std::ops::RangeInclusive;

use super::{
    MIN_JOB_AGE, Progress, Run,
    placement::{BusyCpus, Place},
};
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
        self.jobs_changed = self.now();
        let numbers = Vec::from_iter(self.find_jobs(id).map(|run| run.job.raw_id));
        self.queue.changed.extend(numbers);
        let runs = self.jobs.range_mut(self.numbers_of(id));
        runs.map(|(_, run)| run)
            .filter(move |run| run.is_named_by(id))
    }

    pub fn start_job(&mut self, id: JobId, time: Timestamp) -> Result<()> {
        self.require(id, "is not pending", Run::is_pending)?;
        let pending = self.change_jobs(id).filter(|run| run.is_pending());
        for number in Vec::from_iter(pending.map(|run| run.job.raw_id)) {
            // The last task of an array keeps the array's number.
            while self
                .start_next(number, time)
                .is_some_and(|own| own != number)
            {}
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
        self.require(id, "has already ended", |run| !run.has_ended())?;
        let is_pending = self.find_jobs(id).any(Run::is_pending);
        if is_pending && !matches!(state, Some(JobState::Cancelled | JobState::Deadline)) {
            self.start_job(id, time)?;
        }
        for run in self.change_jobs(id).filter(|run| !run.has_ended()) {
            run.end(state.clone(), exit, time);
        }
        Ok(())
    }

    pub fn requeue_job(&mut self, id: JobId) -> Result<()> {
        self.require(id, "has not started", |run| !run.is_pending())?;
        let now = self.now();
        let started = self.change_jobs(id).filter(|run| !run.is_pending());
        let earlier = Vec::from_iter(started.map(|run| {
            let mut earlier = run.clone();
            if !earlier.has_ended() {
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
            (job.reason, run.obstacle, earlier.script) = (None, None, None);
            (run.hosts, run.cancelled_by, run.queued) = (Vec::new(), None, None);
            earlier
        }));
        self.past_runs.extend(earlier);
        Ok(())
    }

    pub fn purge_job(&mut self, id: JobId) -> Result<()> {
        self.require(id, "has not ended", Run::has_ended)?;
        self.forget(id);
        // A client without accounting goes by an array's age to tell if a task can have been purged.
        if !self.has_accounting {
            let old_enough = Some(shifted(self.now(), -MIN_JOB_AGE.as_secs().cast_signed()));
            for run in self.change_jobs(id.base().into()) {
                run.job.submit_time = run.job.submit_time.min(old_enough);
            }
        }
        Ok(())
    }

    /// Leaves the runs of a job that have ended to the database.
    pub(super) fn forget(&mut self, id: JobId) {
        let ended = self.find_jobs(id).filter(|run| run.has_ended());
        for number in Vec::from_iter(ended.map(|run| run.job.raw_id)) {
            let run = self.jobs.remove(&number);
            self.past_runs.extend(run.map(|run| Run {
                script: None,
                ..run
            }));
            self.note_change(number);
        }
    }

    pub(super) fn note_change(&mut self, number: u32) {
        self.queue.changed.insert(number);
        self.jobs_changed = self.now();
    }

    pub(in crate::mock::site) fn add(&mut self, mut run: Run) -> u32 {
        self.last_job_id += 1;
        run.job.raw_id = self.last_job_id;
        let (id, number) = (run.job.id, self.last_job_id);
        if id != number.into() {
            self.last_numbers
                .extend([(id, number), (id.base().into(), number)]);
        }
        self.jobs.insert(number, run);
        self.note_change(number);
        number
    }

    /// Starts a record's job, or the first of its tasks. Gives the number of what it started.
    pub(super) fn start_next(&mut self, number: u32, time: Timestamp) -> Option<u32> {
        let own = match self.jobs.get(&number)?.tasks.first() {
            Some(&index) => self.give_own_record(number, index)?,
            None => number,
        };
        self.start(own, time);
        Some(own)
    }

    /// The numbers that the records of a job can have.
    fn numbers_of(&self, id: JobId) -> RangeInclusive<u32> {
        let last = self.last_numbers.get(&id).copied().unwrap_or(id.base());
        match id {
            JobId::Plain(first) => first..=last,
            _ => last..=last,
        }
    }

    /// Gives a task that shares a record its own. The last one keeps the array's number.
    pub(super) fn give_own_record(&mut self, array: u32, index: u32) -> Option<u32> {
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
        Some(self.add(task))
    }

    /// Starts a job, even if its nodes are busy or it fits on none.
    fn start(&mut self, number: u32, time: Timestamp) {
        let Some(run @ Run { job, .. }) = self.jobs.get(&number) else {
            return;
        };
        let minds_room = self.progress == Progress::Scripts;
        let free = minds_room.then(|| self.place(run, self.busy_cpus()));
        let place = (free.flatten()).or_else(|| self.place(run, &BusyCpus::new()));
        let Place { partition, hosts } = place.unwrap_or_else(|| {
            let partition = job.partition.split(',').next().unwrap_or_default().into();
            let nodes = self.nodes.values();
            let nodes = nodes.filter(|node| node.partitions.contains(&partition));
            let names = nodes.map(|node| node.name.clone());
            let hosts = names.take(job.node_count as usize).collect();
            Place { partition, hosts }
        });
        self.note_change(number);
        let Some(run) = self.jobs.get_mut(&number) else {
            return;
        };
        let job = &mut run.job;
        if hosts.len() > job.node_count as usize {
            job.node_count = hosts.len() as u32;
            job.tres_requested.insert("node", job.node_count.into());
        }
        (job.partition, run.hosts) = (partition, hosts);
        (job.state, job.reason, job.dependency) = (JobState::Running, None, None);
        (job.nodes, job.batch_host) = (Some(run.hosts.join(",")), run.hosts.first().cloned());
        job.tres_allocated = job.tres_requested.clone();
        job.submit_time = job.submit_time.min(Some(time));
        job.eligible_time = Some(job.eligible_time.unwrap_or(time).min(time));
        (job.start_time, job.expected_start_time) = (Some(time), None);
    }

    /// Fails unless some record of the job is in an allowed state.
    fn require(&self, id: JobId, otherwise: &str, is_allowed: fn(&Run) -> bool) -> Result<()> {
        if self.find_jobs(id).next().is_none() {
            let message = format!("the mock's controller has no job {id}");
            return Err(Error::new(ErrorKind::NotFound, message));
        }
        if !self.find_jobs(id).any(is_allowed) {
            let message = format!("the mock's job {id} {otherwise}");
            return Err(Error::invalid_input(message));
        }
        Ok(())
    }
}
