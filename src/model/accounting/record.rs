use std::{fmt, time::Duration};

use serde::{Deserialize, Serialize};

use super::RunState;
use crate::model::{
    ArrayTasks, ExitStatus, JobId, JobState, Limit, Memory, TimeSpan, Timestamp, Tres,
};

/// One run of a job in the accounting database: a line of `sacct --duplicates`.
///
/// A job that was requeued or resized has several, and so has a number that Slurm handed out again.
/// [`raw_id`](Self::raw_id) and [`submit_time`](Self::submit_time) tell them apart. The database
/// lags some seconds behind the controller.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct JobRecord {
    /// `42`, `7_1` or `8+1`. The record that tasks share has the id of the whole array.
    pub id: JobId,
    /// The job's own number, `SLURM_JOB_ID`. A task or component has its own.
    pub raw_id: u32,
    /// The tasks that share this record, because none of them has started.
    pub array_tasks: Option<ArrayTasks>,
    /// The cluster.
    pub cluster: String,
    /// The name, which is whatever its owner typed: show it through [`printable`](crate::printable).
    pub name: String,
    /// The state of this run.
    pub state: RunState,
    /// The last reason that it had to wait, as Slurm's code.
    pub reason: Option<String>,
    /// How the script ended. `None` until the run has. Up to v0.0.39 Slurm hides exit codes, so it
    /// is also `None` unless the run completed or a signal ended it.
    pub exit: Option<ExitStatus>,
    /// Who cancelled it.
    pub cancelled_by: Option<String>,
    /// The owner. Up to v0.0.38, `None` for a job that has no association.
    pub user: Option<String>,
    /// The Unix group, if slurmrestd's host knows it.
    pub group: Option<String>,
    /// The account that is charged.
    pub account: Option<String>,
    /// The partition. A job that has not started may name several, with commas between them.
    pub partition: String,
    /// The QOS.
    pub qos: Option<String>,
    /// The priority when the record was last written.
    pub priority: Option<u32>,
    /// When the job was submitted or, for a later run, requeued or resized.
    pub submit_time: Timestamp,
    /// From when it could start. `None` if it has been held, or has waited for a dependency, ever
    /// since it was submitted.
    pub eligible_time: Option<Timestamp>,
    /// When the run started, if it did. v0.0.37 does not tell until the run has ended.
    pub start_time: Option<Timestamp>,
    /// When the run ended, or was cancelled.
    pub end_time: Option<Timestamp>,
    /// How long it has run, without the time it was suspended.
    pub elapsed: TimeSpan,
    /// How long it was suspended.
    pub suspended: TimeSpan,
    /// The time limit. `None` if it is the partition's, not yet recorded or, up to v0.0.38, unlimited.
    pub time_limit: Option<Limit<TimeSpan>>,
    /// The nodes that it was given, as a hostlist. `None` if it has not started.
    pub nodes: Option<String>,
    /// The resources that it asked for.
    pub tres_requested: Tres,
    /// The resources that it was given.
    pub tres_allocated: Tres,
    /// The directory that it starts in.
    pub working_directory: Option<String>,
    /// The full path of the file for standard output. Accounting has it from Slurm 24.05.
    pub standard_output: Option<String>,
    /// The same for standard error, which by default goes to the file for standard output.
    pub standard_error: Option<String>,
    /// The command that submitted it, from v0.0.39.
    pub submit_line: Option<String>,
    /// The owner's comment, if the site stores them.
    pub comment: Option<String>,
    /// Every step of the run. `None` if they were not asked for.
    pub steps: Option<Vec<Step>>,
}

/// A part of a job's run: its script, or one call of `srun`.
///
/// What it used is recorded when it ends, and only if the site gathers it (`JobAcctGatherType`).
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Step {
    /// What follows the dot in `42.0`: a number, `batch`, `extern` or `interactive`.
    pub id: String,
    /// The name, by default that of the program.
    pub name: String,
    /// The state.
    pub state: RunState,
    /// How it ended, with the same gaps as [`JobRecord::exit`].
    pub exit: Option<ExitStatus>,
    /// When it started.
    pub start_time: Option<Timestamp>,
    /// When it ended.
    pub end_time: Option<Timestamp>,
    /// How long it has run, without the time it was suspended.
    pub elapsed: TimeSpan,
    /// Its nodes, as a hostlist.
    pub nodes: Option<String>,
    /// How many tasks it had.
    pub tasks: Option<u32>,
    /// The resources that it was given.
    pub tres_allocated: Tres,
    /// `TotalCPU`: the user and system time of all its tasks.
    pub cpu_time: Option<TimeSpan>,
    /// `MaxRSS`: the peak memory of its largest task.
    pub max_task_memory: Option<Memory>,
    /// `mem` in `TRESUsageInTot`: the sum of its tasks' peaks.
    pub memory: Option<Memory>,
    /// `gres/gpuutil` in `TRESUsageInTot`: how busy its GPUs were, where 100 is one busy GPU. Slurm
    /// measures this from 23.02, on NVIDIA and AMD GPUs that it detects by itself.
    pub gpu_utilization: Option<u64>,
    /// `gres/gpumem` in `TRESUsageInTot`: the sum of its tasks' peaks of GPU memory.
    pub gpu_memory: Option<Memory>,
}

/// Such as `1 (solver), with 3:0`.
/// Leaves out the submit line, which may hold a password.
impl fmt::Debug for JobRecord {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        crate::text::debug_without_secrets(f.debug_struct("JobRecord"), self)
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.id)?;
        if self.name != self.id {
            write!(f, " ({})", self.name)?;
        }
        self.exit.map_or(Ok(()), |exit| write!(f, ", with {exit}"))
    }
}

/// Whether to fetch the steps of jobs. They make a reply several times larger.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum Steps {
    /// Only the jobs: `sacct --allocations`.
    #[default]
    Skip,
    /// The jobs with their steps.
    Include,
}

/// A job's own number and its submit time, which identify a record within a cluster.
pub(crate) type RunKey = (u32, Timestamp);

impl JobRecord {
    /// A record with this id and state, and nothing else set, as for a test.
    pub fn new(id: impl Into<JobId>, state: impl Into<RunState>) -> Self {
        let id = id.into();
        Self {
            id,
            raw_id: id.base(),
            state: state.into(),
            ..Self::default()
        }
    }

    /// Whether this is a record of that job: of itself, of a task or component of it, or the one
    /// that it shares with other tasks.
    pub fn belongs_to(&self, id: JobId) -> bool {
        match (id, &self.array_tasks) {
            (JobId::Task { array, index }, Some(tasks)) => {
                self.id.base() == array && tasks.contains(index) == Some(true)
            }
            _ => id.includes(self.id) || id == JobId::Plain(self.raw_id),
        }
    }

    /// Whether the run was ever given nodes.
    pub fn has_started(&self) -> bool {
        self.nodes.is_some()
    }

    /// `TotalCPU`: the CPU time of the steps that have ended, if any was measured.
    pub fn cpu_time(&self) -> Option<TimeSpan> {
        let times = self.steps.iter().flatten().filter_map(|step| step.cpu_time);
        let total = times.map(Duration::from).reduce(Duration::saturating_add);
        total.map(TimeSpan::from)
    }

    /// The memory of the step that used most, if any was measured.
    pub fn peak_memory(&self) -> Option<Memory> {
        let steps = self.steps.iter().flatten();
        steps.filter_map(|step| step.memory).max()
    }

    /// The step that failed first, if the steps were asked for. The script's own step, `batch`,
    /// counts only if no call of `srun` failed.
    pub fn failed_step(&self) -> Option<&Step> {
        use JobState::{Failed, NodeFail, OutOfMemory, Timeout};

        let has_failed = |step: &&Step| match &step.state {
            RunState::Job(Failed | NodeFail | OutOfMemory | Timeout) => true,
            // This is also how a step ends that crashes, or that outlasts the job's time limit.
            RunState::Job(JobState::Cancelled) => self.state != step.state,
            _ => false,
        };
        let steps = self.steps.iter().flatten().filter(has_failed);
        let first = steps.min_by_key(|step| (step.id.parse::<u32>().is_err(), step.end_time));
        first.filter(|_| self.state.has_ended() && self.state != JobState::Completed)
    }

    pub(crate) fn key(&self) -> RunKey {
        (self.raw_id, self.submit_time)
    }
}
