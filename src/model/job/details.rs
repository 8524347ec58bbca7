use std::{
    cell::RefCell,
    collections::{BTreeMap, HashSet},
    sync::Arc,
};

use serde::{Deserialize, Serialize};

use crate::model::{Memory, TimeSpan, Timestamp, macros::named_enum};

/// How many different details a thread remembers, to share them with the jobs that it reads next.
const REMEMBERED: usize = 256;

/// The rest of a [`Job`](super::Job): sbatch's rarer options, and facts that few jobs have.
///
/// Jobs that are alike in all of it share one copy. To change it in a test, use [`Arc::make_mut`].
/// Its JSON form leaves out what is `None`, which for most jobs is nearly all.
#[derive(Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct JobDetails {
    /// The cluster that holds the record.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cluster: Option<String>,
    /// Whether it runs a script, rather than coming from `salloc` or `srun`.
    pub is_batch: bool,
    /// Whether it has no wckey at a site that tracks them, which Slurm writes as `*`.
    pub has_blank_wckey: bool,
    /// The host that it was submitted from. From v0.0.39.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub submit_host: Option<String>,
    /// The file for standard input.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub standard_input: Option<String>,
    /// `--output` with its patterns, such as `%j`. v0.0.39 to v0.0.42 do not tell.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output_pattern: Option<String>,
    /// The same for `--error`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error_pattern: Option<String>,
    /// How many tasks of its array may run at once.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub array_throttle: Option<u32>,
    /// The numbers of all components of a heterogeneous job, such as `8-9`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub component_ids: Option<String>,
    /// The shortest time limit that it accepts: `--time-min`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min_time: Option<TimeSpan>,
    /// The most nodes that it accepts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_nodes: Option<u32>,
    /// The only numbers of nodes that it accepts, as in `--nodes=2,4,8`. From v0.0.39.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node_counts: Option<String>,
    /// The most CPUs that it accepts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_cpus: Option<u32>,
    /// The fewest CPUs that it needs on each node: `--mincpus`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min_cpus_per_node: Option<u16>,
    /// The temporary disk space that it needs on each node: `--tmp`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tmp_disk: Option<Memory>,
    /// `--sockets-per-node`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sockets_per_node: Option<u16>,
    /// `--cores-per-socket`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cores_per_socket: Option<u16>,
    /// `--threads-per-core`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub threads_per_core: Option<u16>,
    /// `--ntasks-per-node`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tasks_per_node: Option<u16>,
    /// `--ntasks-per-socket`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tasks_per_socket: Option<u16>,
    /// `--ntasks-per-core`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tasks_per_core: Option<u16>,
    /// `--ntasks-per-gpu`. From v0.0.39.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tasks_per_gpu: Option<u16>,
    /// The cores of each node that are left to the system: `--core-spec`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub specialized_cores: Option<u16>,
    /// The same in threads: `--thread-spec`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub specialized_threads: Option<u16>,
    /// The nodes in each segment of a block topology: `--segment`. From v0.0.43.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub segment_size: Option<u16>,
    /// The most leaf switches that its nodes may span: `--switches`. From v0.0.39.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub switches: Option<u32>,
    /// How long it waits for so few switches.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub switch_wait: Option<TimeSpan>,
    /// Whom it shares its nodes with. v0.0.45 does not tell.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sharing: Option<Sharing>,
    /// Its options that are only on or off.
    pub options: Vec<JobOption>,
    /// How long it waits rather than have nodes rebooted for a feature: `--delay-boot`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delay_boot: Option<TimeSpan>,
    /// The features that it would like its nodes to have: `--prefer`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub preferred_features: Option<String>,
    /// The features that the script's node must have: `--batch`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub batch_features: Option<String>,
    /// The features that its cluster must have: `--cluster-constraint`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cluster_features: Option<String>,
    /// The lowest frequency of `--cpu-freq`: kilohertz, `Low`, `Medium`, `High` or `Highm1`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min_cpu_frequency: Option<String>,
    /// The highest, or the only one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_cpu_frequency: Option<String>,
    /// The governor of `--cpu-freq`, such as `Performance`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cpu_governor: Option<String>,
    /// After how long its memory is cut to what it uses: `--mem-update`. From v0.0.45.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub memory_update_delay: Option<TimeSpan>,
    /// The percentage that it then keeps beyond its use.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub memory_update_margin: Option<u16>,
    /// `--network`. From v0.0.39.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub network: Option<String>,
    /// What it asked for as a whole, as Slurm writes it: `gres/gpu:4`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tres_per_job: Option<String>,
    /// What it asked for on each node: `--gres`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tres_per_node: Option<String>,
    /// What it asked for on each socket.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tres_per_socket: Option<String>,
    /// What it asked for with each task.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tres_per_task: Option<String>,
    /// The CPUs for each of a resource: `--cpus-per-gpu`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cpus_per_tres: Option<String>,
    /// The mebibytes for each of a resource: `--mem-per-gpu`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub memory_per_tres: Option<String>,
    /// `--tres-bind` or `--gpu-bind`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tres_bind: Option<String>,
    /// `--gpu-freq`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tres_frequency: Option<String>,
    /// The licences that it was given. From v0.0.43.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub licenses_allocated: Option<String>,
    /// What is profiled, such as `ENERGY`. Empty if that is left to the site.
    pub profile: Vec<String>,
    /// The events that cause mail, as `--mail-type` names them. From v0.0.39.
    pub mail_types: Vec<String>,
    /// Who gets that mail. `None` if no event causes any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mail_user: Option<String>,
    /// The burst buffer that it asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub burst_buffer: Option<String>,
    /// What that burst buffer is doing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub burst_buffer_state: Option<String>,
    /// The path of its OCI container bundle.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub container: Option<String>,
    /// The name of its container.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub container_id: Option<String>,
    /// The kind of its container. From v0.0.45.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub container_type: Option<String>,
    /// Its SELinux context.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub selinux_context: Option<String>,
    /// When `scrontab` runs it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cron: Option<String>,
    /// `--extra`. From v0.0.39.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extra: Option<String>,
    /// Slurm's own comment.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub system_comment: Option<String>,
    /// The node whose failure ended it. From v0.0.39.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failed_node: Option<String>,
    /// When it was told that it would be preempted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub preempt_time: Option<Timestamp>,
    /// When its size last changed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resize_time: Option<Timestamp>,
    /// In a federation, the cluster that it was submitted to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub origin: Option<String>,
    /// In a federation, the clusters that could run it.
    pub viable_siblings: Vec<String>,
    /// Its priority in each partition, while it waits in several. From v0.0.42.
    pub partition_priorities: BTreeMap<String, u32>,
}

named_enum! {
    /// Whom a job shares its nodes with, as it or its partition asked.
    pub enum Sharing {
        /// Whomever the partition's `OverSubscribe` allows.
        AsPartition = "as_partition",
        /// Nobody: `--exclusive`.
        Exclusive = "exclusive" | "none",
        /// Other jobs may even use its CPUs: `--oversubscribe`.
        Oversubscribe = "oversubscribe" | "shared",
        /// Only jobs of its owner: `--exclusive=user`.
        User = "user",
        /// Only jobs with its security label: `--exclusive=mcs`.
        Mcs = "mcs",
        /// Nobody, in its whole segment of the topology: `--exclusive=topo`.
        Topology = "topo",
    }
}

named_enum! {
    /// An option of a job that is only on or off.
    pub enum JobOption {
        /// `--contiguous`.
        Contiguous = "CONTIGUOUS",
        /// `--reboot`.
        Reboot = "REBOOT",
        /// `--kill-on-invalid-dep=yes`.
        KillOnInvalidDependency = "KILL_INVALID_DEPENDENCY" | "KILL_INV_DEP",
        /// `--kill-on-invalid-dep=no`.
        KeepOnInvalidDependency = "NO_KILL_INVALID_DEPENDENCY" | "NO_KILL_INV_DEP",
        /// `--gres-flags=enforce-binding`.
        EnforceGresBinding = "GRES_BINDING_ENFORCED" | "GRES_ENFORCE_BIND",
        /// `--gres-flags=disable-binding`.
        DisableGresBinding = "GRES_BINDING_DISABLED" | "GRED_BINDING_DISABLED" | "GRES_DISABLE_BIND",
        /// `--spread-job`.
        SpreadJob = "SPREAD_JOB",
        /// `--spread-segments`.
        SpreadSegments = "SPREAD_SEGMENTS",
        /// `--consolidate-segments`.
        ConsolidateSegments = "CONSOLIDATE_SEGMENTS",
        /// `--requeue=expedite`.
        ExpeditedRequeue = "EXPEDITED_REQUEUE",
        /// `--stepmgr`.
        StepManager = "STEPMGR_ENABLED",
        /// It comes from `scrontab`.
        Cron = "CRON_JOB",
    }
}

impl JobDetails {
    /// Whether the job has this option.
    pub fn has(&self, option: JobOption) -> bool {
        self.options.contains(&option)
    }

    /// The copy that a recent job has, if that is equal. A site has far fewer kinds than jobs.
    pub(crate) fn shared(self) -> Arc<Self> {
        thread_local! {
            static RECENT: RefCell<HashSet<Arc<JobDetails>>> = RefCell::default();
        }
        RECENT.with_borrow_mut(|recent| {
            if let Some(equal) = recent.get(&self) {
                return Arc::clone(equal);
            }
            if recent.len() >= REMEMBERED {
                recent.clear();
            }
            let details = Arc::new(self);
            recent.insert(Arc::clone(&details));
            details
        })
    }
}

impl std::fmt::Debug for JobDetails {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        crate::text::debug_without_secrets(f.debug_struct("JobDetails"), self)
    }
}
