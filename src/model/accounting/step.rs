use std::fmt;

use serde::{Deserialize, Serialize};

use super::RunState;
use crate::model::{ExitStatus, Memory, TimeSpan, Timestamp, Tres};

/// A part of a job's run: its script, or one call of `srun`.
///
/// What it used is recorded when it ends, and only if the site gathers it (`JobAcctGatherType`).
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Step {
    /// What follows the dot in `42.0`: a number, `batch`, `extern` or `interactive`.
    pub id: String,
    /// The name, by default that of the program.
    pub name: String,
    /// The state.
    pub state: RunState,
    /// How it ended, with the same gaps as [`JobRecord::exit`](super::JobRecord::exit).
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
    /// `UserCPU`: the part of [`cpu_time`](Self::cpu_time) outside the kernel.
    pub user_cpu_time: Option<TimeSpan>,
    /// `SystemCPU`: the part inside it.
    pub system_cpu_time: Option<TimeSpan>,
    /// `TRESUsageIn*`: what its tasks used and read.
    pub usage_in: StepUsage,
    /// `TRESUsageOut*`: what they wrote. For `energy` it is the power in watts.
    pub usage_out: StepUsage,
    /// `ConsumedEnergyRaw`: the joules that its nodes used meanwhile.
    pub energy: Option<u64>,
    /// `AveCPUFreq`: the mean frequency of its CPUs, in kilohertz.
    pub cpu_frequency: Option<u64>,
    /// The lowest frequency of `--cpu-freq`: kilohertz, or `Low`, `Medium`, `High` or `Highm1`.
    /// Slurm records 0 for a step that `srun` did not start.
    pub min_cpu_frequency: Option<String>,
    /// The same for the highest.
    pub max_cpu_frequency: Option<String>,
    /// The governor of `--cpu-freq`, such as `OnDemand`.
    pub cpu_governor: Option<String>,
    /// `Layout`: how its tasks were spread, such as `Block` or `Cyclic`.
    pub distribution: Option<String>,
    /// How many nodes it had.
    pub node_count: Option<u32>,
    /// How long it was suspended.
    pub suspended: TimeSpan,
    /// Its own time limit, if it has one. From v0.0.43.
    pub time_limit: Option<TimeSpan>,
    /// Who cancelled this step alone.
    pub cancelled_by: Option<String>,
    /// The command that started it. From v0.0.45.
    pub submit_line: Option<String>,
    /// The full path of its own file for standard input, with patterns left in. From v0.0.43.
    pub input_pattern: Option<String>,
    /// The same for standard output.
    pub output_pattern: Option<String>,
    /// The same for standard error.
    pub error_pattern: Option<String>,
}

/// What was measured of a step's tasks, by resource.
///
/// `cpu` counts milliseconds, `energy` joules, `pages` page faults and `gres/gpuutil` percent. The
/// others, such as `mem`, `vmem` and `fs/disk`, count bytes.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct StepUsage {
    /// The mean of the tasks.
    pub average: Tres,
    /// Their sum.
    pub total: Tres,
    /// For each resource, the task that used most.
    pub max: Vec<TaskUsage>,
    /// For each resource, the task that used least.
    pub min: Vec<TaskUsage>,
}

/// What one task used of one resource.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct TaskUsage {
    /// The resource, such as `mem`.
    pub resource: String,
    /// The amount, in the units of [`StepUsage`].
    pub count: u64,
    /// The task's rank. Energy is measured by node, and has none.
    pub task: Option<u32>,
    /// The node that it ran on.
    pub node: Option<String>,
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

/// Leaves out the submit line, which may hold a password.
impl fmt::Debug for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        crate::text::debug_without_secrets(f.debug_struct("Step"), self)
    }
}

/// Such as `1 (solver), with 3:0`.
impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.id)?;
        if self.name != self.id {
            write!(f, " ({})", self.name)?;
        }
        self.exit.map_or(Ok(()), |exit| write!(f, ", with {exit}"))
    }
}
