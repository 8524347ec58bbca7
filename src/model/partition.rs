use serde::{Deserialize, Serialize};

use super::{Limit, Memory, PreemptMode, TimeSpan, Tres, macros::named_enum};

/// A queue of jobs and the nodes that serve it: what `scontrol show partition` tells.
///
/// An empty allow or deny list is no rule. Where both are set, Slurm reads only the allow list.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Partition {
    /// The name, whose letter case matters.
    pub name: String,
    /// Whether it takes and starts jobs. `None` on v0.0.39, which does not tell.
    pub state: Option<PartitionState>,
    /// Default, Hidden and the like. `None` on v0.0.39 to v0.0.44, which do not tell.
    pub flags: Option<Vec<PartitionFlag>>,
    /// The nodes, as a hostlist such as `cn[001-004],head`.
    pub nodes: String,
    /// How many nodes it has.
    pub total_nodes: u32,
    /// How many CPUs those nodes have.
    pub total_cpus: u32,
    /// All the resources of those nodes.
    pub tres: Tres,
    /// `AllowAccounts`.
    pub allow_accounts: Vec<String>,
    /// `DenyAccounts`.
    pub deny_accounts: Vec<String>,
    /// `AllowQos`.
    pub allow_qos: Vec<String>,
    /// `DenyQos`.
    pub deny_qos: Vec<String>,
    /// `AllowGroups`: Unix groups, of which the user must be in one.
    pub allow_groups: Vec<String>,
    /// `AllocNodes`: the hosts that may submit, as a hostlist.
    pub alloc_nodes: Option<String>,
    /// The partition that takes new jobs while this one is draining or inactive.
    pub alternate: Option<String>,
    /// The QOS whose limits apply to every job here. It does not become the job's QOS.
    pub qos: Option<String>,
    /// `MaxTime`.
    pub max_time: Limit<TimeSpan>,
    /// `DefaultTime`. `None` if it is not set, and always on v0.0.37, which sends another field.
    pub default_time: Option<Limit<TimeSpan>>,
    /// `MinNodes` for one job.
    pub min_nodes: u32,
    /// `MaxNodes` for one job.
    pub max_nodes: Limit<u32>,
    /// `MaxCPUsPerNode`.
    pub max_cpus_per_node: Limit<u32>,
    /// `DefMemPerCPU` or `DefMemPerNode`, if the partition sets its own.
    pub default_memory: Option<MemoryPer>,
    /// `MaxMemPerCPU` or `MaxMemPerNode`, if the partition sets its own.
    pub max_memory: Option<MemoryPer>,
    /// `GraceTime`: how long a preempted job may keep running.
    pub grace_time: TimeSpan,
    /// `PriorityTier`: a higher tier is scheduled first, whatever the jobs' priorities.
    pub priority_tier: u32,
    /// `PriorityJobFactor`: the partition's part in a job's priority.
    pub priority_job_factor: u32,
    /// `TRESBillingWeights`, as written in slurm.conf.
    pub billing_weights: Option<String>,
    /// `MaxCPUsPerSocket`.
    pub max_cpus_per_socket: Limit<u32>,
    /// The `NodeSet`s that its nodes were named by. From v0.0.39.
    pub node_sets: Option<String>,
    /// `OverTimeLimit`: how long a job may outlast its limit, if the partition sets its own.
    pub over_time_limit: Option<Limit<TimeSpan>>,
    /// `OverSubscribe`: `NO`, `EXCLUSIVE`, `YES:4` or `FORCE:4`. From v0.0.39.
    pub oversubscribe: Option<String>,
    /// `PreemptMode`. Empty means as the cluster says. From v0.0.45.
    pub preempt_mode: Option<Vec<PreemptMode>>,
    /// `SelectTypeParameters`, such as `CR_SOCKET`. Empty means as the cluster says. v0.0.41 to
    /// v0.0.44 tell only that much, and older versions nothing.
    pub select_type_parameters: Option<Vec<String>>,
    /// `CpuBind`: how tasks are bound by default, such as `cores`. From v0.0.39.
    pub cpu_binding: Option<String>,
    /// `SuspendTime`: how long a node idles before it is powered down, if the partition sets its
    /// own. From v0.0.39, as are the next two.
    pub suspend_time: Option<Limit<TimeSpan>>,
    /// `SuspendTimeout`, if the partition sets its own.
    pub suspend_timeout: Option<Limit<TimeSpan>>,
    /// `ResumeTimeout`, if the partition sets its own.
    pub resume_timeout: Option<Limit<TimeSpan>>,
    /// The name of its topology. From v0.0.43.
    pub topology: Option<String>,
}

impl Partition {
    /// Whether a flag is set, or `None` if the server does not tell.
    pub fn has_flag(&self, flag: PartitionFlag) -> Option<bool> {
        self.flags.as_ref().map(|flags| flags.contains(&flag))
    }
}

/// An amount of memory, and what it is counted for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum MemoryPer {
    /// For each CPU.
    #[serde(rename = "per_cpu")]
    Cpu(Memory),
    /// For each node.
    #[serde(rename = "per_node")]
    Node(Memory),
}

named_enum! {
    /// Whether a partition takes new jobs, and whether it starts them.
    pub enum PartitionState {
        /// Takes jobs and starts them.
        Up = "UP",
        /// Takes jobs but starts none.
        Down = "DOWN",
        /// Takes no jobs but starts those that are queued.
        Drain = "DRAIN",
        /// Takes no jobs and starts none.
        Inactive = "INACTIVE",
    }
}

named_enum! {
    /// A switch of a partition.
    pub enum PartitionFlag {
        /// Takes the jobs that name no partition.
        Default = "DEFAULT",
        /// Left out of listings. It takes jobs all the same.
        Hidden = "HIDDEN",
        /// `RootOnly`: only root and SlurmUser may submit.
        RootOnly = "ROOT_ONLY",
        /// `ReqResv`: a job must name a reservation.
        RequiresReservation = "REQ_RESV" | "reservation_required",
        /// `DisableRootJobs`.
        NoRoot = "NO_ROOT",
        /// `LLN`: jobs go to the least loaded nodes.
        LeastLoadedNodes = "LLN" | "least_loaded_nodes",
        /// `ExclusiveUser`: a node runs one user's jobs at a time.
        ExclusiveUser = "EXCLUSIVE_USER",
        /// `ExclusiveTopo`: a segment of the topology runs one job at a time.
        ExclusiveTopology = "EXCLUSIVE_TOPO",
        /// `PowerDownOnIdle`: a node is powered down as soon as its jobs have ended.
        PowerDownOnIdle = "PDOI",
    }
}
