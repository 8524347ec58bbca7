use std::{borrow::Borrow, sync::Arc};

use serde::{Deserialize, Serialize};

use super::{ArrayTasks, ExitStatus, JobDetails, JobFlag, JobId, JobState, PendingReason};
use crate::model::{Gres, Limit, MemoryPer, TimeSpan, Timestamp, Tres};

/// One record of the controller: what `scontrol show job` tells.
///
/// Each task of an array gets a record when it is scheduled or changed. Until then the tasks share
/// one, which lists them in [`array_tasks`](Self::array_tasks). Each component of a heterogeneous
/// job has its own. The controller forgets a job some minutes after its end (`MinJobAge`).
///
/// To make one for a test, start from [`Job::new`] and set the fields that matter.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Job {
    /// `42`, `7_1` or `8+1`. The record that tasks share has the id of the *whole* array, so act on
    /// [`ids`](Self::ids) to leave the other tasks alone.
    pub id: JobId,
    /// The record's own number, `SLURM_JOB_ID`. A task or component has its own.
    pub raw_id: u32,
    /// Its id among all clusters and for all time, such as `s6H1MBBKQ8W800`. From v0.0.44.
    pub sluid: Option<String>,
    /// The tasks that share this record.
    pub array_tasks: Option<ArrayTasks>,
    /// The name, which is whatever its owner typed: show it through [`printable`](crate::printable).
    pub name: String,
    /// The base state.
    pub state: JobState,
    /// Flags such as COMPLETING. Up to v0.0.39 Slurm reports one at most.
    pub state_flags: Vec<JobFlag>,
    /// In a federation, the other clusters that have taken the job over from this one.
    ///
    /// Its state, times and nodes then come from the shared accounting database. If that cannot be
    /// asked, the state is [`Unknown`](JobState::Unknown), with the flag [`Revoked`](JobFlag::Revoked).
    pub siblings: Vec<String>,
    /// In a federation, every cluster in whose queue a pending job waits. Its
    /// [`reason`](Self::reason) is only that of this cluster.
    pub queued_on: Vec<String>,
    /// Why it waits or failed, as Slurm's code: `Priority`, `JobHeldUser`, `NonZeroExitCode`.
    pub reason: Option<String>,
    /// The reason in more words, where Slurm has them.
    pub reason_details: Option<String>,
    /// How the script ended. `None` until the run has.
    pub exit: Option<ExitStatus>,
    /// The worst exit of its steps so far.
    pub derived_exit: Option<ExitStatus>,
    /// The owner's name. `None` if neither slurmrestd's host nor accounting knows it.
    pub user: Option<String>,
    /// The owner's Unix id.
    pub user_id: Option<u32>,
    /// The Unix group that it runs in.
    pub group_id: Option<u32>,
    /// That group's name, if slurmrestd's host knows it. v0.0.37 does not tell.
    pub group: Option<String>,
    /// The account that is charged.
    pub account: Option<String>,
    /// The id of the association that is charged. `None` if the job has none.
    pub association_id: Option<u32>,
    /// The partition. A pending job may name several, with commas between them.
    pub partition: String,
    /// The QOS. A pending job may name several, with commas between them.
    pub qos: Option<String>,
    /// The workload characterisation key. A default one starts with `*`.
    pub wckey: Option<String>,
    /// Its label at a site with multi-category security, which can decide who sees the job.
    pub mcs_label: Option<String>,
    /// The reservation that it runs in.
    pub reservation: Option<String>,
    /// Its place in the queue: higher goes first, and 0 is held.
    pub priority: Option<u32>,
    /// What is taken off its priority: `--nice`.
    pub nice: i32,
    /// What it still waits for, such as `afterok:41(unfulfilled)`.
    pub dependency: Option<String>,
    /// Whether it may be requeued.
    pub requeue: bool,
    /// How often it has been requeued.
    pub restarts: u32,
    /// When it was submitted, or last requeued.
    pub submit_time: Option<Timestamp>,
    /// From when it may start, once no hold or dependency stands in the way.
    pub eligible_time: Option<Timestamp>,
    /// From when it has gained priority by waiting.
    pub accrue_time: Option<Timestamp>,
    /// When a scheduler last considered it.
    pub last_scheduled_time: Option<Timestamp>,
    /// Whether that was the backfill scheduler. From v0.0.39.
    pub was_last_scheduled_by_backfill: bool,
    /// Whether the backfill scheduler started it. From v0.0.39.
    pub is_backfilled: bool,
    /// When this run started or, if it never did, was cancelled.
    pub start_time: Option<Timestamp>,
    /// When this run ended.
    pub end_time: Option<Timestamp>,
    /// When the scheduler expects a pending job to start.
    pub expected_start_time: Option<Timestamp>,
    /// When a job that has not ended would reach its time limit, if it has one.
    pub expected_end_time: Option<Timestamp>,
    /// When it must have ended.
    pub deadline: Option<Timestamp>,
    /// From when it may be preempted, at a site that preempts. From v0.0.39.
    pub preemptable_time: Option<Timestamp>,
    /// When it was last suspended or resumed.
    pub suspend_time: Option<Timestamp>,
    /// How long it had run by [`suspend_time`](Self::suspend_time).
    pub run_time_before_suspend: TimeSpan,
    /// The time limit. `None` while it is left to the partition.
    pub time_limit: Option<Limit<TimeSpan>>,
    /// The nodes that it was given, as a hostlist.
    pub nodes: Option<String>,
    /// The nodes that the scheduler plans to give a pending job, as a hostlist. From v0.0.39.
    pub planned_nodes: Option<String>,
    /// The node that runs the script.
    pub batch_host: Option<String>,
    /// The nodes that it must have, as a hostlist.
    pub required_nodes: Option<String>,
    /// The nodes that it must not have, as a hostlist.
    pub excluded_nodes: Option<String>,
    /// How many nodes it has or, while pending, needs at least.
    pub node_count: u32,
    /// How many CPUs it has or, while pending, needs at least.
    pub cpus: u32,
    /// How many tasks it asked for.
    pub tasks: Option<u32>,
    /// The CPUs for each task. Up to v0.0.38 Slurm may not tell.
    pub cpus_per_task: Option<u16>,
    /// The memory that it asked for. `None` if that is all of a node's, or goes by GPU.
    pub memory: Option<MemoryPer>,
    /// The resources that it asked for.
    pub tres_requested: Tres,
    /// The resources that it was given.
    pub tres_allocated: Tres,
    /// The GPUs and other generic resources that it asked for, on all its nodes together.
    pub gres_requested: Gres,
    /// Those that it was given, by model. Once it has ended, Slurm tells only those that the site
    /// tracks as TRES.
    pub gres_allocated: Gres,
    /// The features that its nodes must have: `--constraint`.
    pub constraint: Option<String>,
    /// The licences that it needs, such as `matlab:2`.
    pub licenses: Option<String>,
    /// The path of the script that `sbatch` was given. Old releases add its arguments.
    pub command: Option<String>,
    /// The command line that submitted it. From v0.0.44.
    pub submit_line: Option<String>,
    /// The directory that it starts in.
    pub working_directory: Option<String>,
    /// The full path of the file for standard output. `None` for an interactive job.
    ///
    /// A pattern stays in the path only while its value is undecided: `%N` until the job starts,
    /// and `%a` and `%j` while tasks share the record.
    pub standard_output: Option<String>,
    /// The same for standard error, which by default goes to the file for standard output.
    pub standard_error: Option<String>,
    /// The owner's comment.
    pub comment: Option<String>,
    /// An administrator's comment.
    pub admin_comment: Option<String>,
    /// The rarer options and facts.
    pub details: Arc<JobDetails>,
}

/// Leaves out the command lines, whose arguments may hold a password.
impl std::fmt::Debug for Job {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        crate::text::debug_without_secrets(f.debug_struct("Job"), self)
    }
}

impl Job {
    /// A job with this id and state, and nothing else set.
    ///
    /// ```
    /// use slurmrest::model::{Job, JobState};
    ///
    /// let mut job = Job::new(42, JobState::Running);
    /// job.user = Some("ada".into());
    /// assert!(!job.is_finished());
    /// ```
    pub fn new(id: impl Into<JobId>, state: JobState) -> Self {
        let id = id.into();
        Self {
            id,
            raw_id: id.base(),
            state,
            ..Self::default()
        }
    }

    /// Whether the job is over and will not run again: see [`JobState::is_final`].
    pub fn is_finished(&self) -> bool {
        self.state.is_final(&self.state_flags)
    }

    /// Whether it is kept from starting until someone releases it.
    pub fn is_held(&self) -> bool {
        self.state == JobState::Pending && self.priority == Some(0)
    }

    /// How many GPUs it was given or, failing that, asked for.
    pub fn gpus(&self) -> u64 {
        match self.gres_allocated.gpus() {
            0 => self.gres_requested.gpus(),
            given => given,
        }
    }

    /// Why it waits, if it is pending. [`Client::why`](crate::Client::why) tells more.
    pub fn pending_reason(&self) -> Option<PendingReason> {
        let code = self.reason.as_deref().unwrap_or("None");
        (self.state == JobState::Pending).then(|| code.into())
    }

    /// The jobs that this record stands for: its id, or each of its [`array_tasks`](Self::array_tasks).
    pub fn ids(&self) -> impl Iterator<Item = JobId> + '_ {
        let array = self.id.base();
        let indices = self.array_tasks.iter().flat_map(ArrayTasks::iter);
        let own = self.array_tasks.is_none().then_some(self.id);
        indices
            .map(move |index| JobId::Task { array, index })
            .chain(own)
    }

    /// The record once for each of its [`ids`](Self::ids), as `squeue --array` lists it.
    pub fn each_task(&self) -> impl Iterator<Item = Self> + '_ {
        let without_list = Self {
            array_tasks: None,
            ..self.clone()
        };
        self.ids().map(move |id| Self {
            id,
            ..without_list.clone()
        })
    }

    /// Its place in a listing: by id, with the tasks that have not started after those that have.
    pub(crate) fn sort_key(&self) -> (u32, bool, JobId) {
        (self.id.base(), self.array_tasks.is_some(), self.id)
    }

    /// Whether this record is, or may be, about `id` or a part of it.
    pub(crate) fn covers(&self, id: JobId) -> bool {
        match (id, &self.array_tasks) {
            (JobId::Plain(number), _) => number == self.raw_id || id.includes(self.id),
            (JobId::Task { array, index }, Some(tasks)) => {
                array == self.id.base() && tasks.contains(index) != Some(false)
            }
            _ => id == self.id,
        }
    }

    /// Keeps the records that are about `id`.
    pub(crate) fn retain_covering(records: &mut Vec<impl Borrow<Self>>, id: JobId) {
        records.retain(|record| record.borrow().covers(id));
        // A task with a record of its own is not also in the part of a list that was cut off.
        if id.is_task() && records.len() > 1 {
            records.retain(|record| record.borrow().id == id);
        }
    }

    /// How long this run had lasted at `now`, without the time it was suspended.
    pub fn run_time(&self, now: Timestamp) -> TimeSpan {
        let Some(start) = self.start_time else {
            return TimeSpan::default();
        };
        let end = self.end_time.unwrap_or(now);
        match self.suspend_time {
            _ if self.state == JobState::Suspended => self.run_time_before_suspend,
            Some(resumed) => {
                let before = self.run_time_before_suspend.as_secs();
                TimeSpan::from_secs(before.saturating_add(end.since(resumed).as_secs()))
            }
            None => end.since(start),
        }
    }
}
