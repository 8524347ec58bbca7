//! A job as the mock keeps it.

mod allocations;
mod dependency;
mod lifecycle;
mod placement;
mod queue;
mod script;

use std::{collections::BTreeSet, sync::Arc, time::SystemTime};

pub(super) use placement::NodeNeeds;
pub(in crate::mock) use queue::Progress;
pub(super) use queue::Queue;
pub(in crate::mock) use script::{Order, Recipients, Script, Warning, exit_code};

use super::state::later;
use crate::model::{ExitStatus, Job, JobId, JobState, Memory, TimeSpan, Timestamp, Tres};

/// How long the controller keeps a finished job.
pub(super) const MIN_JOB_AGE: TimeSpan = TimeSpan::from_mins(5);

/// One run of a job, or the tasks of an array that have not yet had one.
#[derive(Debug, Clone, Default)]
pub(in crate::mock) struct Run {
    pub job: Job,
    /// The tasks that share this record.
    pub tasks: BTreeSet<u32>,
    pub array_shape: Option<ArrayShape>,
    pub max_running: Option<u32>,
    pub needs: NodeNeeds,
    pub hosts: Vec<String>,
    /// Why it can never start, as Slurm's code.
    pub stuck_reason: Option<String>,
    /// What held it back when it was last reviewed, as Slurm's code.
    pub obstacle: Option<String>,
    pub hold: Option<Hold>,
    /// `None` leaves it to the site.
    pub kills_on_invalid_dependency: Option<bool>,
    pub script: Option<Arc<Script>>,
    /// The earliest time at which it may start.
    pub begin: Option<Timestamp>,
    /// The code that it ends with when jobs advance by themselves.
    pub exit_code: u8,
    pub cpu_time: TimeSpan,
    pub max_rss: Memory,
    /// What it used of `gres/gpuutil` and `gres/gpumem`.
    pub gpu_use: Tres,
    pub cancelled_by: Option<String>,
    /// When it was submitted or requeued.
    pub queued: Option<SystemTime>,
}

/// The indices of an array as it was submitted.
#[derive(Debug, Clone, Copy)]
pub(in crate::mock) struct ArrayShape {
    pub count: usize,
    pub first: u32,
    pub last: u32,
    pub step: u32,
}

impl ArrayShape {
    pub fn of(tasks: &BTreeSet<u32>) -> Option<Self> {
        let (&first, &last) = (tasks.first()?, tasks.last()?);
        let mut gaps = (tasks.iter().zip(tasks.iter().skip(1))).map(|(low, high)| high - low);
        let even_gap = gaps.next().filter(|&first| gaps.all(|gap| gap == first));
        Some(Self {
            count: tasks.len(),
            first,
            last,
            step: even_gap.unwrap_or(1),
        })
    }
}

/// Who has held a job, which decides who may release it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::mock) enum Hold {
    User,
    Admin,
}

impl Run {
    pub fn user(&self) -> &str {
        self.job.user.as_deref().unwrap_or_default()
    }

    pub fn is_pending(&self) -> bool {
        self.job.state == JobState::Pending
    }

    pub fn is_running(&self) -> bool {
        self.job.state == JobState::Running
    }

    pub fn has_ended(&self) -> bool {
        self.job.state.has_ended()
    }

    /// How many jobs and array tasks it stands for.
    pub fn job_count(&self) -> usize {
        self.tasks.len().max(1)
    }

    /// Whether the id names this record, or a task in it.
    pub fn is_named_by(&self, id: JobId) -> bool {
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

    /// The name of its output file as it was typed, or the default one.
    pub fn output_pattern(&self) -> &str {
        let is_array = self.array().0 != 0;
        let default = if is_array {
            "slurm-%A_%a.out"
        } else {
            "slurm-%j.out"
        };
        self.job.standard_output.as_deref().unwrap_or(default)
    }

    /// A full path with the common patterns filled in. A missing index is Slurm's number for unset.
    pub fn expand(&self, pattern: &str) -> String {
        let job = &self.job;
        let (array, index) = self.array();
        let array = if array == 0 { job.raw_id } else { array };
        let path = pattern
            .replace("%A", &array.to_string())
            .replace("%a", &index.unwrap_or(u32::MAX - 1).to_string())
            .replace("%j", &job.raw_id.to_string())
            .replace("%u", self.user())
            .replace("%x", &job.name);
        match &job.working_directory {
            Some(directory) if !path.starts_with('/') => format!("{directory}/{path}"),
            _ => path,
        }
    }

    /// When its time is up, if it has started.
    pub fn time_limit_ends(&self) -> Option<Timestamp> {
        let limit = self.job.time_limit?.value()?;
        Some(later(self.job.start_time?, limit))
    }

    fn update_priority(&mut self) {
        let priority = 10_000_i32.saturating_sub(self.job.nice).max(1);
        self.job.priority = Some(self.hold.map_or(priority.cast_unsigned(), |_| 0));
    }

    /// Ends it. One of `state` and `exit` is enough, since each implies the other.
    pub fn end(&mut self, state: Option<JobState>, exit: Option<ExitStatus>, time: Timestamp) {
        use JobState::{Cancelled, Completed, Failed, NodeFail, OutOfMemory, Preempted, Timeout};

        let job = &mut self.job;
        let is_success = exit == Some(ExitStatus::exited(0));
        let state = state.unwrap_or(if is_success { Completed } else { Failed });
        let exit = exit.unwrap_or(match state {
            Failed | NodeFail => ExitStatus::exited(1),
            OutOfMemory => ExitStatus::signalled(125),
            Cancelled | Preempted | Timeout if !self.hosts.is_empty() => ExitStatus::signalled(15),
            _ => ExitStatus::exited(0),
        });
        let reason = match state {
            Failed if exit.signal.is_some() => Some("RaisedSignal"),
            Failed => Some("NonZeroExitCode"),
            Timeout => Some("TimeLimit"),
            OutOfMemory => Some("OutOfMemory"),
            JobState::Deadline => Some("DeadLine"),
            _ => None,
        };
        job.reason = reason.map(str::to_owned).or(job.reason.take());
        job.start_time.get_or_insert(time);
        (job.state, job.exit, job.end_time) = (state, Some(exit), Some(time));
    }
}
