//! What running jobs hold: CPUs, a place under their array's limit, and perhaps processes.

use std::{collections::HashMap, time::SystemTime};

use chrono::{DateTime, Local};

use super::{
    Run,
    placement::BusyCpus,
    script::{Order, Recipients, Warning},
};
use crate::{
    mock::site::state::State,
    model::{ExitStatus, JobId, JobState, Signal},
};

#[derive(Debug, Clone, Default)]
pub(super) struct Allocations {
    by_job: HashMap<u32, Allocation>,
    busy_cpus: BusyCpus,
    /// How many each array has.
    by_array: HashMap<u32, u32>,
    /// Those that the runner has not taken yet, each with its job's number.
    orders: Vec<(u32, Order)>,
}

#[derive(Debug, Clone)]
struct Allocation {
    array: u32,
    /// Tells the runs of a job apart.
    restarts: u32,
    since: SystemTime,
    hosts: Vec<String>,
    cpus_on_each: u32,
    processes: Processes,
    was_warned: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Processes {
    None,
    Running,
    Stopping,
}

impl State {
    pub fn take_orders(&mut self) -> Vec<(u32, Order)> {
        std::mem::take(&mut self.queue.allocations.orders)
    }

    /// The runner's report that a job's processes have gone.
    pub fn script_ended(&mut self, number: u32, exit: ExitStatus) {
        let allocation = self.queue.allocations.release(number);
        self.note_change(number);
        let (Some(allocation), Some(run)) = (allocation, self.jobs.get_mut(&number)) else {
            return;
        };
        if allocation.processes == Processes::Running {
            // The script runs for all components of a heterogeneous job.
            let whole = match run.job.id {
                JobId::Component { leader, .. } => leader.into(),
                id => id,
            };
            let now = self.now();
            let runs = self.change_jobs(whole);
            for run in runs.filter(|run| run.job.raw_id == number || run.component().0 != 0) {
                run.end(None, Some(exit), now);
            }
        } else if matches!(run.job.state, JobState::Cancelled | JobState::Timeout) {
            run.job.exit = Some(exit);
        }
    }

    /// Where no script runs, SIGINT, SIGKILL and SIGTERM end a job, and it survives the others.
    pub fn signal_job(&mut self, id: JobId, signal: Signal, recipients: Recipients) {
        let running = (self.find_jobs(id)).filter(|run| run.is_running());
        let numbers = running.map(|run| (run.job.raw_id, run.script.is_some()));
        for (number, has_script) in Vec::from_iter(numbers) {
            if has_script {
                let order = Order::Signal(signal, recipients);
                self.queue.allocations.orders.push((number, order));
            } else if [Signal::INT, Signal::KILL, Signal::TERM].contains(&signal) {
                let exit = ExitStatus::signalled(signal.number());
                self.end_run(number, None, Some(exit), self.exact_now());
            }
        }
    }

    /// Whether a job has ended, and its processes have gone.
    pub(super) fn is_over(&self, run: &Run) -> bool {
        run.has_ended() && !self.is_completing(run)
    }

    /// Whether a job has been ended or requeued, but still has processes.
    pub fn is_completing(&self, run: &Run) -> bool {
        let allocation = self.queue.allocations.by_job.get(&run.job.raw_id);
        !run.is_running() && allocation.is_some_and(|held| held.processes != Processes::None)
    }

    pub(super) fn busy_cpus(&self) -> &BusyCpus {
        &self.queue.allocations.busy_cpus
    }

    /// Gives a job that has started its allocation, and takes it from one that has stopped.
    pub(super) fn update_allocation(&mut self, number: u32, time: SystemTime) {
        let (run, allocations) = (self.jobs.get(&number), &mut self.queue.allocations);
        let running = run.filter(|run| run.is_running());
        if let Some(held) = allocations.by_job.get_mut(&number)
            && running.is_none_or(|run| run.job.restarts != held.restarts)
        {
            match held.processes {
                Processes::None => drop(allocations.release(number)),
                Processes::Running => {
                    held.processes = Processes::Stopping;
                    let order = Order::Stop(last_words(number, held, run, time));
                    allocations.orders.push((number, order));
                }
                Processes::Stopping => {}
            }
        }
        if let Some(run) = running.filter(|_| !allocations.has(number)) {
            allocations.grant(run, time);
        }
    }
}

impl Allocations {
    pub fn has(&self, number: u32) -> bool {
        self.by_job.contains_key(&number)
    }

    pub fn since(&self, number: u32) -> Option<SystemTime> {
        self.by_job.get(&number).map(|held| held.since)
    }

    /// How many jobs have processes.
    pub fn scripts(&self) -> usize {
        let has_processes = |held: &&Allocation| held.processes != Processes::None;
        self.by_job.values().filter(has_processes).count()
    }

    pub fn of_array(&self, array: u32) -> u32 {
        self.by_array.get(&array).copied().unwrap_or(0)
    }

    pub fn warn_once(&mut self, number: u32, warning: Warning) {
        if let Some(held) = self.by_job.get_mut(&number).filter(|held| !held.was_warned) {
            held.was_warned = true;
            let order = Order::Signal(warning.signal, warning.recipients);
            self.orders.push((number, order));
        }
    }

    fn grant(&mut self, run: &Run, time: SystemTime) {
        let job = &run.job;
        let mut processes = Processes::None;
        if run.script.is_some() {
            processes = Processes::Running;
            let order = Order::Start(Box::new(run.clone()));
            self.orders.push((job.raw_id, order));
        }
        let held = Allocation {
            array: job.id.base(),
            restarts: job.restarts,
            since: time,
            hosts: run.hosts.clone(),
            cpus_on_each: job.cpus.div_ceil(run.hosts.len().max(1) as u32),
            processes,
            was_warned: false,
        };
        for host in &held.hosts {
            let busy = self.busy_cpus.entry(host.clone()).or_default();
            *busy = busy.saturating_add(held.cpus_on_each);
        }
        *self.by_array.entry(held.array).or_default() += 1;
        self.by_job.insert(job.raw_id, held);
    }

    fn release(&mut self, number: u32) -> Option<Allocation> {
        let held = self.by_job.remove(&number)?;
        for host in &held.hosts {
            let busy = self.busy_cpus.entry(host.clone()).or_default();
            *busy = busy.saturating_sub(held.cpus_on_each);
        }
        if let Some(count @ 2..) = self.by_array.remove(&held.array) {
            self.by_array.insert(held.array, count - 1);
        }
        Some(held)
    }
}

/// What slurmstepd writes to the error file of a job that it stops.
fn last_words(number: u32, held: &Allocation, run: Option<&Run>, time: SystemTime) -> String {
    let cause = match run.map(|run| &run.job.state) {
        Some(JobState::Timeout) => " DUE TO TIME LIMIT",
        Some(JobState::Preempted) => " DUE TO PREEMPTION",
        Some(JobState::Pending | JobState::Running) => " DUE TO JOB REQUEUE",
        _ => "",
    };
    let host = held.hosts.first().map_or("", String::as_str);
    let time = DateTime::<Local>::from(time).format("%Y-%m-%dT%H:%M:%S");
    format!("*** JOB {number} ON {host} CANCELLED AT {time}{cause} ***")
}
