//! A job as the mock keeps it.

mod lifecycle;

use std::{collections::BTreeSet, time::Instant};

use crate::model::{ExitStatus, Job, JobId, JobState, Memory, Node, TimeSpan, Timestamp, Tres};

/// How long the controller keeps a finished job.
pub(super) const MIN_JOB_AGE: TimeSpan = TimeSpan::from_mins(5);

/// One run of a job, or the tasks of an array that have not yet had one.
#[derive(Debug, Clone)]
pub(in crate::mock) struct Run {
    pub job: Job,
    /// The tasks that share this record.
    pub tasks: BTreeSet<u32>,
    pub max_running: Option<u32>,
    pub hosts: Vec<String>,
    /// Why it can never start, as Slurm's code.
    pub stuck_reason: Option<String>,
    pub hold: Option<Hold>,
    /// The earliest time at which it may start.
    pub begin: Option<Timestamp>,
    /// The code that it ends with when jobs advance by themselves.
    pub exit_code: u8,
    pub cpu_time: TimeSpan,
    pub max_rss: Memory,
    /// What it used of `gres/gpuutil` and `gres/gpumem`.
    pub gpu_use: Tres,
    pub cancelled_by: Option<String>,
    /// When it was queued or started.
    pub last_change: Instant,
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
        let path = pattern
            .replace(
                "%A",
                &if array == 0 { job.raw_id } else { array }.to_string(),
            )
            .replace("%a", &index.unwrap_or(u32::MAX - 1).to_string())
            .replace("%j", &job.raw_id.to_string())
            .replace("%u", self.user())
            .replace("%x", &job.name);
        match job
            .working_directory
            .as_ref()
            .filter(|_| !path.starts_with('/'))
        {
            Some(directory) => format!("{directory}/{path}"),
            None => path,
        }
    }

    /// Works out its priority and, while it is pending, its reason and when it may start.
    pub fn refresh_queue_status(&mut self) {
        let (job, now) = (&mut self.job, Timestamp::now());
        let priority = 10_000_i32.saturating_sub(job.nice).max(1).cast_unsigned();
        job.priority = Some(if self.hold.is_some() { 0 } else { priority });
        if job.state != JobState::Pending {
            return;
        }
        let begin = self.begin.filter(|&time| time > now);
        let hold = self.hold.map(|hold| match hold {
            Hold::User => "JobHeldUser",
            Hold::Admin => "JobHeldAdmin",
        });
        let dependency = job.dependency.as_ref().map(|_| "Dependency");
        let reason = (hold.or(dependency)).or(begin.map(|_| "BeginTime"));
        job.reason = reason.or(self.stuck_reason.as_deref()).map(str::to_owned);
        job.expected_start_time = begin;
        let since = job.eligible_time.unwrap_or(now).min(now);
        job.eligible_time = begin.or(hold.is_none().then_some(since));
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
            _ => None,
        };
        job.reason = reason.map(str::to_owned).or(job.reason.take());
        job.start_time.get_or_insert(time);
        (job.state, job.exit, job.end_time) = (state, Some(exit), Some(time));
    }
}

/// Whether a node is in a job's partition, and has room for its part of the job.
pub(super) fn fits_on(node: &Node, job: &Job) -> bool {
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
