use std::{fmt, time::Duration};

use serde::{Deserialize, Serialize};

use super::{RunState, Step};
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
    /// slurmdbd stores a backtick in place of each double quote.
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
    /// How many nodes it was given.
    pub node_count: Option<u32>,
    /// `ConsumedEnergyRaw`: the joules that its nodes used. It is 0 or `None` unless the run has
    /// ended and the site measures energy.
    pub energy: Option<u64>,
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
    /// The administrators' comment.
    pub admin_comment: Option<String>,
    /// A comment by Slurm itself, such as a burst buffer's error.
    pub system_comment: Option<String>,
    /// The text of `--extra`, if the site stores it. From v0.0.39.
    pub extra: Option<String>,
    /// The batch script, if it was [asked for](super::HistoryFilter::with_script) and the site
    /// stores scripts (`AccountingStoreFlags=job_script`).
    pub script: Option<String>,
    /// `DerivedExitCode`: the worst exit of its steps so far. Up to v0.0.39, only a signal is told.
    pub derived_exit: Option<ExitStatus>,
    /// The node whose failure ended the run. From v0.0.39.
    pub failed_node: Option<String>,
    /// How often the job was requeued before this run. From v0.0.42.
    pub restarts: Option<u32>,
    /// How it was scheduled, in the API's words, such as `STARTED_ON_BACKFILL`.
    pub flags: Vec<String>,
    /// The number of the association that is charged. From v0.0.40.
    pub association_id: Option<u32>,
    /// The wckey.
    pub wckey: Option<String>,
    /// Whether the job named no wckey, and so got its owner's default one.
    pub has_default_wckey: bool,
    /// The reservation that it ran in. From v0.0.39.
    pub reservation: Option<String>,
    /// The number of that reservation.
    pub reservation_id: Option<u32>,
    /// The reservations that it asked for, with commas between them. From v0.0.43.
    pub reservation_requested: Option<String>,
    /// The QOS that it asked for, with commas between them. From v0.0.42.
    pub qos_requested: Option<String>,
    /// `ReqCPUS`: the CPUs that it asked for.
    pub cpus_requested: Option<u32>,
    /// The features that its nodes had to have: `--constraint`.
    pub constraint: Option<String>,
    /// The licences that it asked for. From v0.0.39.
    pub licenses: Option<String>,
    /// The path of its OCI container.
    pub container: Option<String>,
    /// Its label for multi-category security.
    pub mcs_label: Option<String>,
    /// The nodes in each segment of a block topology: `--segment`. From v0.0.43.
    pub segment_size: Option<u32>,
    /// Whom it kept off its nodes, such as `NO`, `NODE` or `USER`. From v0.0.45.
    pub exclusive: Option<String>,
    /// Whether it could share its CPUs, such as `NO` or `OK`. From v0.0.45.
    pub oversubscribe: Option<String>,
    /// The id of this run that Slurm never hands out again. From v0.0.45.
    pub sluid: Option<String>,
    /// The same for the job as it was before it was resized.
    pub original_sluid: Option<String>,
    /// The full path of the file for standard input. Accounting has it from Slurm 24.05.
    pub standard_input: Option<String>,
    /// The file for standard input as sacct shows it, with patterns such as `%j` left in.
    pub input_pattern: Option<String>,
    /// The same for standard output.
    pub output_pattern: Option<String>,
    /// The same for standard error, if it has a file of its own.
    pub error_pattern: Option<String>,
    /// Every step of the run. `None` if they were not asked for.
    pub steps: Option<Vec<Step>>,
}

/// Leaves out the submit line and the script, which may hold a password.
impl fmt::Debug for JobRecord {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        crate::text::debug_without_secrets(f.debug_struct("JobRecord"), self)
    }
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

    /// A job's name as slurmdbd stores it.
    pub(crate) fn stored_name(name: &str) -> String {
        name.replace('"', "`")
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
