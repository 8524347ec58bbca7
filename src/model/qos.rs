use serde::{Deserialize, Serialize};

use super::{Limit, TimeSpan, Tres, macros::named_enum};

/// A quality of service: what `sacctmgr show qos` tells. Every cluster in a database shares it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Qos {
    /// The name.
    pub name: String,
    /// The database's number for it.
    pub id: u32,
    /// The description.
    pub description: Option<String>,
    /// What it adds to the priority of its jobs.
    pub priority: Option<u32>,
    /// The switches that are set.
    pub flags: Vec<QosFlag>,
    /// The QOS whose jobs this one's may preempt, sorted by name.
    pub preempt: Vec<String>,
    /// How its own jobs are preempted. Empty means as the cluster says, unless the mode is hidden.
    /// slurmrestd never shows `WITHIN` or `PRIORITY`, so a list that is not empty may lack them.
    pub preempt_mode: Vec<PreemptMode>,
    /// Whether `preempt_mode` is empty because slurmrestd did not show it: the mode is only `WITHIN`
    /// or `PRIORITY`. This is detected from v0.0.40.
    pub preempt_mode_is_hidden: bool,
    /// How long its jobs run before they can be preempted.
    pub preempt_exempt_time: Option<TimeSpan>,
    /// How long a preempted job may keep running.
    pub grace_time: TimeSpan,
    /// What its jobs' usage is multiplied by.
    pub usage_factor: Option<f64>,
    /// The fair-share usage above which an association may not start jobs in it.
    pub usage_threshold: Option<f64>,
    /// What an association's TRES limits are multiplied by for its jobs.
    pub limit_factor: Option<f64>,
    /// The limits.
    pub limits: QosLimits,
}

/// The limits of a [`Qos`], named as in sacctmgr. A `grp_` limit bounds the sum over all its jobs.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct QosLimits {
    /// `GrpJobs`: running jobs.
    pub grp_jobs: Limit<u32>,
    /// `GrpJobsAccrue`: pending jobs that gain priority with age.
    pub grp_jobs_accrue: Limit<u32>,
    /// `GrpSubmitJobs`: pending and running jobs. `None` before v0.0.42, which do not tell.
    pub grp_submit_jobs: Option<Limit<u32>>,
    /// `GrpTRES`: resources in use at once.
    pub grp_tres: Tres,
    /// `GrpTRESMins`: resource-minutes used. `None` before v0.0.42, which do not tell.
    pub grp_tres_mins: Option<Tres>,
    /// `GrpTRESRunMins`: resource-minutes that running jobs have yet to use.
    pub grp_tres_run_mins: Tres,
    /// `GrpWall`: run time of past and running jobs.
    pub grp_wall: Limit<TimeSpan>,
    /// `MaxJobsPerAccount`: running jobs.
    pub max_jobs_per_account: Limit<u32>,
    /// `MaxJobsPerUser`: running jobs.
    pub max_jobs_per_user: Limit<u32>,
    /// `MaxJobsAccruePerAccount`: pending jobs that gain priority with age.
    pub max_jobs_accrue_per_account: Limit<u32>,
    /// `MaxJobsAccruePerUser`: pending jobs that gain priority with age.
    pub max_jobs_accrue_per_user: Limit<u32>,
    /// `MaxSubmitJobsPerAccount`: pending and running jobs.
    pub max_submit_jobs_per_account: Limit<u32>,
    /// `MaxSubmitJobsPerUser`: pending and running jobs.
    pub max_submit_jobs_per_user: Limit<u32>,
    /// `MaxTRES`: resources of one job.
    pub max_tres: Tres,
    /// `MaxTRESPerAccount`: resources in use at once.
    pub max_tres_per_account: Tres,
    /// `MaxTRESPerNode`: resources of one job on each node.
    pub max_tres_per_node: Tres,
    /// `MaxTRESPerUser`: resources in use at once.
    pub max_tres_per_user: Tres,
    /// `MaxTRESMins`: resource-minutes of one job.
    pub max_tres_mins: Tres,
    /// `MaxTRESRunMinsPerAccount`: resource-minutes that running jobs have yet to use.
    pub max_tres_run_mins_per_account: Tres,
    /// `MaxTRESRunMinsPerUser`: resource-minutes that running jobs have yet to use.
    pub max_tres_run_mins_per_user: Tres,
    /// `MaxWall`: the time limit of one job.
    pub max_wall: Limit<TimeSpan>,
    /// `MinTRES`: the least that one job must ask for.
    pub min_tres: Tres,
    /// `MinPrioThreshold`: the priority below which the scheduler reserves nothing for a job.
    pub min_priority_threshold: Option<u32>,
}

named_enum! {
    /// A switch of a QOS, named as in sacctmgr.
    pub enum QosFlag {
        /// A job over a limit is rejected instead of left pending.
        DenyOnLimit = "DenyOnLimit" | "DENY_LIMIT",
        /// A job that would be over the usage threshold is rejected.
        EnforceUsageThreshold = "EnforceUsageThreshold" | "ENFORCE_USAGE_THRESHOLD",
        /// Usage in this QOS does not decay.
        NoDecay = "NoDecay" | "NO_DECAY",
        /// The backfill scheduler reserves nothing for its jobs.
        NoReserve = "NoReserve" | "NO_RESERVE",
        /// Its limits come before those of the partition's QOS.
        OverPartQos = "OverPartQOS" | "OVERRIDE_PARTITION_QOS",
        /// Its jobs may exceed the partition's `MaxNodes`.
        PartitionMaxNodes = "PartitionMaxNodes" | "PARTITION_MAXIMUM_NODE",
        /// Its jobs may be under the partition's `MinNodes`.
        PartitionMinNodes = "PartitionMinNodes" | "PARTITION_MINIMUM_NODE",
        /// Set by Slurm on a relative QOS that is some partition's.
        PartitionQos = "PartitionQOS" | "PARTITION_QOS",
        /// Its jobs may exceed the partition's `MaxTime`.
        PartitionTimeLimit = "PartitionTimeLimit" | "PARTITION_TIME_LIMIT",
        /// Its TRES limits are percentages.
        Relative = "Relative",
        /// Its jobs must name a reservation.
        RequiresReservation = "RequiresReservation" | "REQUIRED_RESERVATION",
        /// A job starts only if it can finish within the limits once its usage is scaled.
        UsageFactorSafe = "UsageFactorSafe" | "USAGE_FACTOR_SAFE",
    }
}

named_enum! {
    /// What happens to a preempted job.
    pub enum PreemptMode {
        /// It is cancelled.
        Cancel = "CANCEL",
        /// It goes back to the queue.
        Requeue = "REQUEUE",
        /// It is suspended.
        Suspend = "SUSPEND",
        /// It takes turns with the other job.
        Gang = "GANG",
        /// Jobs of the same QOS may preempt it.
        Within = "WITHIN",
        /// Only a job of higher priority may preempt it.
        Priority = "PRIORITY",
    }
}
