//! How well jobs used what they reserved.

use std::{collections::HashSet, time::Duration};

use serde::{Deserialize, Serialize};

use crate::model::{JobId, JobRecord, Limit, Memory, RunState, TimeSpan};

/// The efficiency of some runs, together and one by one.
///
/// Get one from [`Client::efficiency`](crate::Client::efficiency), or collect a [`History`](super::History) that has steps.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct EfficiencyReport {
    /// The CPU figures are sums over the runs that were measured. Those of memory, GPUs and time are the
    /// highest of any run, which is what one request for all of them must cover.
    #[serde(flatten)]
    pub total: Efficiency,
    /// Each run.
    pub jobs: Vec<JobEfficiency>,
}

/// The efficiency of one run.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct JobEfficiency {
    /// The job.
    pub id: JobId,
    /// Its name.
    pub name: String,
    /// The state of the run.
    pub state: RunState,
    /// The figures.
    #[serde(flatten)]
    pub efficiency: Efficiency,
}

/// What `seff` reports. An efficiency is a fraction, which is 1 if all that was reserved was used.
///
/// What was not measured is `None`, as is all of a run that has not ended.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Efficiency {
    /// The CPU time of all steps.
    #[serde(rename = "cpu_seconds")]
    pub cpu_time: Option<TimeSpan>,
    /// The elapsed time, times the CPUs allocated.
    #[serde(rename = "cpu_allocated_seconds")]
    pub cpu_allocated: Option<TimeSpan>,
    /// CPU time used, divided by CPU time allocated.
    pub cpu_efficiency: Option<f64>,
    /// The memory of the step that used most. Slurm samples it, and may miss a short peak.
    #[serde(rename = "memory_bytes")]
    pub memory: Option<Memory>,
    /// The memory allocated, on all nodes together.
    #[serde(rename = "memory_allocated_bytes")]
    pub memory_allocated: Option<Memory>,
    /// Memory used, divided by memory allocated.
    pub memory_efficiency: Option<f64>,
    /// How many GPUs it was allocated, if the site tracks them.
    pub gpus: Option<u64>,
    /// How busy the GPUs were in the step that used them most, where 1 is every GPU fully busy.
    pub gpu_efficiency: Option<f64>,
    /// The GPU memory of the step that used most, on all its GPUs together.
    #[serde(rename = "gpu_memory_bytes")]
    pub gpu_memory: Option<Memory>,
    /// How long the run lasted.
    #[serde(rename = "elapsed_seconds")]
    pub elapsed: Option<TimeSpan>,
    /// The time limit, if it had one of its own.
    #[serde(rename = "time_limit_seconds")]
    pub time_limit: Option<TimeSpan>,
    /// Elapsed time, divided by the time limit.
    pub time_efficiency: Option<f64>,
}

impl Extend<JobRecord> for EfficiencyReport {
    fn extend<I: IntoIterator<Item = JobRecord>>(&mut self, records: I) {
        for record in records {
            let efficiency = Efficiency::of(&record);
            self.total.add_run(&efficiency);
            self.jobs.push(JobEfficiency {
                id: record.id,
                name: record.name,
                state: record.state,
                efficiency,
            });
        }
    }
}

impl EfficiencyReport {
    /// Adds the runs of another report, except those of jobs that this one has.
    pub fn merge(&mut self, other: Self) {
        let known: HashSet<JobId> = self.jobs.iter().map(|job| job.id).collect();
        for job in (other.jobs.into_iter()).filter(|job| !known.contains(&job.id)) {
            self.total.add_run(&job.efficiency);
            self.jobs.push(job);
        }
    }
}

impl Efficiency {
    /// The efficiency of a run. Without its steps, only that of time is known.
    pub fn of(record: &JobRecord) -> Self {
        if !record.has_started() || !record.state.has_ended() {
            return Self::default();
        }
        let (cpu_time, memory) = (record.cpu_time(), record.peak_memory());
        let cpu_allocated = (record.tres_allocated.cpus())
            .map(|cpus| TimeSpan::from_secs(record.elapsed.as_secs().saturating_mul(cpus)));
        let memory_allocated = record.tres_allocated.memory();
        let time_limit = record.time_limit.and_then(Limit::value);
        let gpus = record.tres_allocated.gpus().filter(|&gpus| gpus > 0);
        // A site that measures GPUs also records zeros for the jobs that have none.
        let gpu_steps = || record.steps.iter().flatten().filter(|_| gpus.is_some());
        let gpu_percent = gpu_steps().filter_map(|step| step.gpu_utilization).max();
        let all_gpus_busy = gpus.map(|gpus| gpus.saturating_mul(100));
        Self {
            gpus,
            gpu_efficiency: fraction(gpu_percent, all_gpus_busy, |percent| percent as f64),
            gpu_memory: gpu_steps().filter_map(|step| step.gpu_memory).max(),
            cpu_time,
            cpu_allocated,
            cpu_efficiency: fraction(cpu_time, cpu_allocated, TimeSpan::as_secs_f64),
            memory,
            memory_allocated,
            memory_efficiency: fraction(memory, memory_allocated, |size| size.bytes() as f64),
            elapsed: Some(record.elapsed),
            time_limit,
            time_efficiency: fraction(Some(record.elapsed), time_limit, TimeSpan::as_secs_f64),
        }
    }

    fn add_run(&mut self, run: &Self) {
        let sum = |a: Option<TimeSpan>, b: Option<TimeSpan>| {
            let spans = a.into_iter().chain(b).map(Duration::from);
            spans.reduce(Duration::saturating_add).map(TimeSpan::from)
        };
        let highest = |a: Option<f64>, b| if b > a { b } else { a };
        if run.cpu_time.is_some() {
            self.cpu_time = sum(self.cpu_time, run.cpu_time);
            self.cpu_allocated = sum(self.cpu_allocated, run.cpu_allocated);
        }
        self.cpu_efficiency = fraction(self.cpu_time, self.cpu_allocated, TimeSpan::as_secs_f64);
        self.memory = self.memory.max(run.memory);
        self.memory_allocated = self.memory_allocated.max(run.memory_allocated);
        self.memory_efficiency = highest(self.memory_efficiency, run.memory_efficiency);
        self.gpus = self.gpus.max(run.gpus);
        self.gpu_efficiency = highest(self.gpu_efficiency, run.gpu_efficiency);
        self.gpu_memory = self.gpu_memory.max(run.gpu_memory);
        self.elapsed = self.elapsed.max(run.elapsed);
        self.time_limit = self.time_limit.max(run.time_limit);
        self.time_efficiency = highest(self.time_efficiency, run.time_efficiency);
    }
}

fn fraction<T>(part: Option<T>, whole: Option<T>, amount: fn(T) -> f64) -> Option<f64> {
    let (part, whole) = (amount(part?), amount(whole?));
    (whole > 0.0).then(|| part / whole)
}
