use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{TimeSpan, Timestamp};

/// How the controller is doing: what `sdiag` tells.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Diagnostics {
    /// When these figures were taken, by the controller's clock.
    pub time: Option<Timestamp>,
    /// When the counts of jobs and cycles last started from zero, as they do at midnight UTC.
    pub since: Option<Timestamp>,
    /// The threads that are serving requests.
    pub server_threads: u32,
    /// The agents that are sending messages to nodes.
    pub agents: u32,
    /// The threads that those agents have.
    pub agent_threads: u32,
    /// The messages that wait to be sent to nodes.
    pub agent_queue: u32,
    /// The messages that wait to be sent to slurmdbd. It grows while slurmdbd is down.
    pub database_queue: u32,
    /// How long the controller's host takes to read its clock 1,000 times.
    pub clock_latency: TimeSpan,
    /// How many jobs were submitted.
    pub jobs_submitted: u32,
    /// How many jobs started.
    pub jobs_started: u32,
    /// How many of those the backfill scheduler started.
    pub jobs_backfilled: u32,
    /// How many jobs ran to their end, whatever their exit code.
    pub jobs_completed: u32,
    /// How many jobs were cancelled.
    pub jobs_cancelled: u32,
    /// How many jobs failed through a fault of Slurm's or of a node's.
    pub jobs_failed: u32,
    /// How many jobs were pending when the controller last counted, which it does twice a minute.
    pub jobs_pending: u32,
    /// How many jobs were running then.
    pub jobs_running: u32,
    /// When that count was made.
    pub jobs_counted: Option<Timestamp>,
    /// The main scheduler.
    pub scheduler: SchedulerCycles,
    /// The backfill scheduler.
    pub backfill: SchedulerCycles,
    /// What only the backfill scheduler reports.
    pub backfill_details: BackfillDetails,
    /// The requests served, by type of message. `None` on v0.0.37, which does not tell.
    pub rpcs_by_type: Option<Vec<RpcCount>>,
    /// The requests served, by user. `None` on v0.0.37.
    pub rpcs_by_user: Option<Vec<RpcCount>>,
}

/// The work of one of the controller's two schedulers.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct SchedulerCycles {
    /// How often it has run.
    pub count: u32,
    /// How long its last run took.
    pub last: TimeSpan,
    /// How long a run takes on average.
    pub mean: TimeSpan,
    /// How long its longest run took. `None` for backfill on v0.0.39 and v0.0.40.
    pub max: Option<TimeSpan>,
    /// How long all its runs took. `None` for backfill before v0.0.39, and else before v0.0.41.
    pub total: Option<TimeSpan>,
    /// How many jobs all its runs looked at. It is told when [`total`](Self::total) is.
    pub total_depth: Option<u64>,
    /// How many jobs a run looks at on average.
    pub mean_depth: u32,
    /// How many jobs were waiting at its last run.
    pub queue_length: u32,
    /// How many runs ended for each reason, by Slurm's name for it, such as `end_job_queue` or
    /// `bf_max_time`. `None` before v0.0.40.
    pub exits: Option<BTreeMap<String, u64>>,
}

/// More on the backfill scheduler. Older API versions do not tell the fields that are `None`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct BackfillDetails {
    /// Whether it is running now.
    pub is_active: bool,
    /// When it last ran, if it has.
    pub last_run: Option<Timestamp>,
    /// How many jobs it has started since the controller did.
    pub jobs_since_start: u32,
    /// How many components of heterogeneous jobs it has started.
    pub components_started: u32,
    /// How many jobs its last run looked at.
    pub last_depth: Option<u64>,
    /// How many of those it tried to find a place for.
    pub last_tried: Option<u64>,
    /// How many jobs a run tries on average.
    pub mean_tried: u32,
    /// How many jobs all its runs tried.
    pub total_tried: Option<u64>,
    /// How many jobs are waiting at a run, on average.
    pub mean_queue_length: u32,
    /// The sum of the queue's lengths at all its runs.
    pub total_queue_length: Option<u64>,
    /// How many time slots its last run tested.
    pub last_table_size: Option<u64>,
    /// How many time slots a run tests on average.
    pub mean_table_size: Option<u64>,
    /// How many time slots all its runs tested.
    pub total_table_size: Option<u64>,
}

/// The requests of one type or user, since the controller started or `sdiag --reset`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct RpcCount {
    /// The type, such as `REQUEST_JOB_INFO`, or the user's name.
    pub name: String,
    /// The type's number, or the user's id.
    pub id: Option<u32>,
    /// How many there were.
    pub count: u64,
    /// How long they took in all.
    pub total_time: TimeSpan,
}
