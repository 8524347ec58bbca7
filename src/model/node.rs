use serde::{Deserialize, Serialize};

use super::{Gres, Limit, Memory, NewNodeState, TimeSpan, Timestamp, Tres, macros::named_enum};

/// A compute node: what `scontrol show node` tells.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Node {
    /// The name that Slurm knows it by.
    pub name: String,
    /// The base state. An idle node may still take no jobs: see [`is_usable`](Self::is_usable).
    pub state: NodeState,
    /// Drain, NotResponding and the like.
    pub state_flags: Vec<NodeFlag>,
    /// Why it is down or drained.
    pub reason: Option<String>,
    /// Who gave that reason.
    pub reason_user: Option<String>,
    /// When they gave it.
    pub reason_time: Option<Timestamp>,
    /// The partitions that it serves.
    pub partitions: Vec<String>,
    /// How many CPUs it has.
    pub cpus: u32,
    /// How many of them jobs may have: all but those of `CoreSpecCount` or `CpuSpecList`.
    pub effective_cpus: u32,
    /// How many of them jobs hold.
    pub allocated_cpus: u32,
    /// How many sockets it has.
    pub sockets: u32,
    /// The cores in each socket.
    pub cores_per_socket: u32,
    /// The threads in each core.
    pub threads_per_core: u32,
    /// The load average that it last reported.
    pub load: Option<f64>,
    /// `RealMemory`: what Slurm may hand out.
    pub memory: Memory,
    /// `MemSpecLimit`: how much of that is kept for the system.
    pub specialized_memory: Memory,
    /// How much of it jobs hold.
    pub allocated_memory: Memory,
    /// What its operating system last reported as free.
    pub free_memory: Option<Memory>,
    /// How many GPUs it has, whether or not the site tracks them as TRES.
    pub gpus: u64,
    /// How many of them jobs hold, whole or in part: as shards, or through MPS.
    pub allocated_gpus: u64,
    /// Its GPUs and other generic resources, by model.
    pub gres_configured: Gres,
    /// Those that jobs hold.
    pub gres_allocated: Gres,
    /// Its generic resources in Slurm's words, with their sockets: `gpu:a100:4(S:0-1)`.
    pub gres: Option<String>,
    /// Those that jobs hold, with their indices: `gpu:a100:1(IDX:0)`.
    pub gres_used: Option<String>,
    /// Its resources, as far as the site tracks them.
    pub tres: Tres,
    /// Those that jobs hold.
    pub tres_allocated: Tres,
    /// The features that it can have.
    pub features: Vec<String>,
    /// The features that it has now.
    pub active_features: Vec<String>,
    /// Its weight: of the nodes that suit a job, those with the lowest weight are chosen.
    pub weight: u32,
    /// The address that the controller reaches it at.
    pub address: Option<String>,
    /// Its architecture, such as `x86_64`, once it has registered.
    pub architecture: Option<String>,
    /// Its kernel's name and version, once it has registered.
    pub operating_system: Option<String>,
    /// The release of its slurmd, once it has registered.
    pub slurmd_version: Option<String>,
    /// When it booted.
    pub boot_time: Option<Timestamp>,
    /// An administrator's comment.
    pub comment: Option<String>,
    /// `Extra`: any text, which jobs can select nodes by.
    pub extra: Option<String>,
    /// `NodeHostname`.
    pub hostname: Option<String>,
    /// The port of its slurmd.
    pub port: Option<u16>,
    /// `BcastAddr`: the address that sbcast sends files to.
    pub broadcast_address: Option<String>,
    /// How many boards it has.
    pub boards: u32,
    /// `TmpDisk`: the size of its temporary file system.
    pub temporary_disk: Memory,
    /// `CoreSpecCount`: how many cores are kept for the system.
    pub specialized_cores: u32,
    /// `CpuSpecList`: which CPUs are kept for the system, such as `0-1`.
    pub specialized_cpus: Option<String>,
    /// `RestrictedCoresPerGPU`: how many cores only a job with that GPU may have.
    pub restricted_cores_per_gpu: u32,
    /// Which cores those are, such as `0-3`.
    pub restricted_cores: Option<String>,
    /// `CpuBind`: how tasks are bound by default, such as `cores`.
    pub cpu_binding: Option<String>,
    /// Its generic resources that are out of service, in Slurm's words.
    pub gres_drained: Option<String>,
    /// The one user whose jobs it may run for now.
    pub owner: Option<String>,
    /// The security category of the jobs that it may run for now.
    pub mcs_label: Option<String>,
    /// The reservation that it is in now. From v0.0.39.
    pub reservation: Option<String>,
    /// The state that it gets after a reboot.
    pub next_state: Option<NewNodeState>,
    /// When its slurmd started.
    pub slurmd_start_time: Option<Timestamp>,
    /// When it last ran a job.
    pub last_busy_time: Option<Timestamp>,
    /// When the controller will resume it. From v0.0.39.
    pub resume_time: Option<Timestamp>,
    /// `SuspendTime`: how long it idles before it is powered down. From v0.0.45.
    pub suspend_time: Option<Limit<TimeSpan>>,
    /// The power that it draws. From v0.0.39.
    pub current_watts: Option<u32>,
    /// The mean of that. From v0.0.39.
    pub average_watts: Option<u32>,
    /// A cloud's id for it. From v0.0.40.
    pub instance_id: Option<String>,
    /// A cloud's name for its kind of machine. From v0.0.40.
    pub instance_type: Option<String>,
    /// Its place in each topology, such as `tree:switch1`. From v0.0.43.
    pub topology: Option<String>,
}

impl Node {
    /// Whether it is in service: it runs jobs, or can start them when they come.
    pub fn is_usable(&self) -> bool {
        use NodeFlag::{Drain, Fail, InvalidRegistration, Maintenance, NotResponding};
        let is_out_of_service = |flag: &NodeFlag| {
            matches!(
                flag,
                Drain | Fail | InvalidRegistration | Maintenance | NotResponding
            )
        };
        matches!(
            self.state,
            NodeState::Idle | NodeState::Mixed | NodeState::Allocated
        ) && !self.state_flags.iter().any(is_out_of_service)
    }

    /// How many GPUs of one model jobs hold, whole or in part. `None` is for GPUs that have no model.
    pub fn allocated_gpus_of(&self, model: Option<&str>) -> u64 {
        let count = |gres: &Gres| {
            let mut models = gres.models("gpu");
            models
                .find(|&(listed, _)| listed == model)
                .map_or(0, |(_, count)| count)
        };
        let configured = count(&self.gres_configured);
        if configured == self.gpus {
            // Slurm may name the model in only one of its two lists.
            return self.allocated_gpus;
        }
        let shared = Gres::of_shared_gpus(self.gres_used.as_deref().unwrap_or_default());
        (count(&self.gres_allocated).saturating_add(count(&shared))).min(configured)
    }

    /// Whether a job runs on it, or is ending there.
    pub fn is_busy(&self) -> bool {
        matches!(self.state, NodeState::Mixed | NodeState::Allocated)
            || self.state_flags.contains(&NodeFlag::Completing)
    }

    /// Whether it takes no new jobs, but still runs some.
    pub fn is_draining(&self) -> bool {
        self.state_flags.contains(&NodeFlag::Drain) && self.is_busy()
    }

    /// Whether it takes no new jobs and runs none, so that it is safe to work on.
    pub fn is_drained(&self) -> bool {
        self.state_flags.contains(&NodeFlag::Drain) && !self.is_busy()
    }

    /// Whether it is down or takes no more jobs, and so would change if it were resumed.
    pub(crate) fn is_down_or_drain(&self) -> bool {
        self.state == NodeState::Down || self.state_flags.contains(&NodeFlag::Drain)
    }
}

named_enum! {
    /// How busy a node is. [`NodeFlag`]s add to it.
    #[derive(Default)]
    pub enum NodeState {
        /// It has not registered yet.
        #[default]
        Unknown = "UNKNOWN",
        /// It is out of service.
        Down = "DOWN",
        /// It runs no job.
        Idle = "IDLE",
        /// Jobs hold some of its CPUs.
        Mixed = "MIXED",
        /// Jobs hold all of its CPUs.
        Allocated = "ALLOCATED",
        /// It is in an error state.
        Error = "ERROR",
        /// It is configured for later use.
        Future = "FUTURE",
    }
}

named_enum! {
    /// A condition that a node is in, in addition to its [`NodeState`].
    pub enum NodeFlag {
        /// It takes no new jobs.
        Drain = "DRAIN",
        /// It takes no new jobs, because it is expected to fail.
        Fail = "FAIL",
        /// A job on it is ending.
        Completing = "COMPLETING",
        /// Its slurmd does not answer.
        NotResponding = "NOT_RESPONDING" | "NO_RESPOND",
        /// It registered with fewer resources than it is configured to have.
        InvalidRegistration = "INVALID_REG",
        /// It is in a maintenance reservation.
        Maintenance = "MAINTENANCE" | "MAINT",
        /// It is in a reservation.
        Reserved = "RESERVED",
        /// The scheduler keeps it for a waiting job.
        Planned = "PLANNED",
        /// It is created on demand.
        Cloud = "CLOUD",
        /// It is to be powered down.
        PowerDown = "POWER_DOWN",
        /// It is being powered down.
        PoweringDown = "POWERING_DOWN",
        /// It is switched off to save power.
        PoweredDown = "POWERED_DOWN",
        /// It is being powered up.
        PoweringUp = "POWERING_UP",
        /// It is to be rebooted.
        RebootRequested = "REBOOT_REQUESTED",
        /// It has been told to reboot.
        RebootIssued = "REBOOT_ISSUED",
    }
}
