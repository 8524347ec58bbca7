//! The table of `sbatch`'s options. Parsing, `--help`, each API version's request, the job's
//! variables and the manual's table all follow from it.

use std::collections::BTreeMap;

use super::{
    definition::{Definition, Field, option},
    values::*,
};
use crate::{
    Result,
    compat::{self, SBATCH_KEYS},
    model::{ArrayTasks, Timestamp},
};

/// A row of the table.
pub(super) struct Entry {
    pub definition: Definition,
    pub help: &'static str,
    /// The option's value, if it has one.
    pub value: fn(&Options) -> Option<&dyn Value>,
    pub set: fn(&mut Options, &str) -> Result<()>,
    pub unset: fn(&mut Options),
}

/// Where an option's value came from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Source {
    Script,
    Variable,
    /// The spec, or the command line.
    Spec,
    /// The option with this name.
    Implied(&'static str),
}

/// Declares [`TABLE`], and [`Options`] with a field for each of its rows.
macro_rules! table {
    ($(#[doc = $help:literal] $field:ident: $type:ty = $definition:expr;)*) => {
        /// The options of one component. This has no `Debug`, because values may hold secrets.
        #[derive(Clone, Default)]
        pub(super) struct Options {
            $(pub $field: Option<$type>,)*
            /// By the names of the options that were given.
            pub sources: BTreeMap<&'static str, Source>,
            /// From `#PBS -W umask=`, or for a job that names no directory.
            pub umask: Option<u32>,
        }

        pub(super) static TABLE: &[Entry] = &[$(Entry {
            definition: $definition,
            help: $help.trim_ascii(),
            value: |options| Some(options.$field.as_ref()?),
            set: |options, text| set(&mut options.$field, text),
            unset: |options| options.$field = None,
        },)*];
    };
}

fn set<T: Value>(field: &mut Option<T>, text: &str) -> Result<()> {
    *field = match (T::read(text)?, field.take()) {
        (Some(value), Some(earlier)) => Some(value.after(earlier)),
        (value, _) => value,
    };
    Ok(())
}

// A row without a field is worked into other fields, as `--gpus` is, or is not for the server.
table! {
    /// The job's name
    name: Text = option("job-name").short('J').takes("NAME").set_by(&["SBATCH_JOB_NAME"])
        .key("name").exports("SLURM_JOB_NAME");
    /// The partition, or several with commas between them
    partition: Text = option("partition").short('p').takes("NAME").set_by(&["SBATCH_PARTITION"])
        .per_component().key("partition");
    /// The account to charge
    account: Text = option("account").short('A').takes("NAME").set_by(&["SBATCH_ACCOUNT"])
        .key("account");
    /// The QOS
    qos: Text = option("qos").short('q').takes("NAME").set_by(&["SBATCH_QOS"]).key("qos");
    /// The reservation to run in
    reservation: Text = option("reservation").takes("NAME").set_by(&["SBATCH_RESERVATION"])
        .key("reservation");
    /// The workload characterization key
    wckey: Text = option("wckey").takes("KEY").set_by(&["SBATCH_WCKEY"]).key("wckey");
    /// A comment
    comment: Text = option("comment").takes("TEXT").key("comment");
    /// Any text, or conditions on the nodes' own extra data
    extra: Text = option("extra").takes("TEXT").field_only("extra");
    /// The group for multi-category security
    mcs_label: Text = option("mcs-label").takes("LABEL").key("mcs_label");
    /// The user to run as; only root may set it
    user: Text = option("uid").takes("USER").field_only("user_id");
    /// The number of the group to run as; only root may set it
    group: Text = option("gid").takes("GROUP")
        .field("group_id").needs(&[compat::NICE_AND_GROUP_FIELDS]);
    /// The cluster: this server's own, or with --config any in the file
    clusters: Text = option("clusters").alias("cluster").short('M').takes("NAME")
        .set_by(&["SBATCH_CLUSTERS", "SLURM_CLUSTERS"]);
    /// Features that a cluster of the federation must have
    cluster_constraint: Text = option("cluster-constraint").takes("FEATURES")
        .set_by(&["SBATCH_CLUSTER_CONSTRAINT"]).key("cluster_constraint");

    /// The time limit: minutes, H:M:S or D-H:M:S
    time_limit: Minutes = option("time").short('t').takes("TIME").set_by(&["SBATCH_TIMELIMIT"])
        .key("time_limit");
    /// The least that the limit may be cut to for an earlier start
    time_min: Minutes = option("time-min").takes("TIME").key("time_minimum");
    /// Do not start before this: now+1hour, 16:00, 2026-12-01T09:00
    begin: Timestamp = option("begin").short('b').takes("WHEN").key("begin_time");
    /// Remove the job if it cannot end by this
    deadline: Timestamp = option("deadline").takes("WHEN").key("deadline");
    /// Run as an array of tasks: 0-99%10
    array: ArrayTasks = option("array").short('a').takes("TASKS").set_by(&["SBATCH_ARRAY_INX"])
        .key("array");
    /// Wait for other jobs: afterok:41:42
    dependency: Text = option("dependency").short('d').takes("CONDITION")
        .key("dependency").exports("SLURM_JOB_DEPENDENCY");
    /// Whether to cancel the job if its dependency can never be met: yes or no
    kill_on_invalid_dependency: KillOnInvalidDependency = option("kill-on-invalid-dep")
        .takes("ANSWER").field("flags").sbatch_key("kill_on_invalid_dependency");
    /// Keep the job from starting until it is released
    hold: Switch = option("hold").short('H').key("hold");
    /// Lower the priority by this much, or by 100
    nice: Nice = option("nice").may_take("AMOUNT")
        .key("nice").needs(&[SBATCH_KEYS, compat::NICE_AND_GROUP_FIELDS]);
    /// The priority, or TOP; only operators may set it
    priority: Priority = option("priority").takes("NUMBER").key("priority");
    /// Allow the job to be requeued; with `expedite`, ahead of other jobs
    requeue: Requeue = option("requeue").may_take("HOW").set_by(&["SBATCH_REQUEUE"])
        .replaces(&["no-requeue"]).key("requeue");
    /// Never requeue the job
    no_requeue: Switch = option("no-requeue").set_by(&["SBATCH_NO_REQUEUE"])
        .replaces(&["requeue"]).sent_as(Field::False("requeue")).sbatch_key("no_requeue");
    /// Keep running if one of the nodes fails, unless the value is `off`
    no_kill: NoKill = option("no-kill").short('k').may_take("OFF").set_by(&["SBATCH_NO_KILL"])
        .field("kill_on_node_fail").sbatch_key("no_kill");

    /// How many nodes: 2, 2-4, or 1,2,4
    nodes: Nodes = option("nodes").short('N').takes("COUNT").per_component().key("nodes");
    /// Prefer the lower end of a range of nodes
    use_min_nodes: Switch = option("use-min-nodes").set_by(&["SBATCH_USE_MIN_NODES"])
        .per_component().flag("PREFER_MINIMUM_NODE_COUNT").sbatch_key("minimum_nodes");
    /// How many tasks
    tasks: Count = option("ntasks").short('n').takes("COUNT")
        .per_component().key("tasks").exports_each("SLURM_NTASKS");
    /// The tasks on each node
    tasks_per_node: SmallCount = option("ntasks-per-node").alias("tasks-per-node").takes("COUNT")
        .per_component().key("tasks_per_node").exports_each("SLURM_NTASKS_PER_NODE");
    /// The most tasks on each socket
    tasks_per_socket: SmallCount = option("ntasks-per-socket").takes("COUNT")
        .per_component().key("tasks_per_socket").exports_each("SLURM_NTASKS_PER_SOCKET");
    /// The most tasks on each core
    tasks_per_core: SmallCount = option("ntasks-per-core").takes("COUNT")
        .per_component().key("tasks_per_core").exports_each("SLURM_NTASKS_PER_CORE");
    /// The tasks for each GPU
    tasks_per_gpu: SmallCount = option("ntasks-per-gpu").takes("COUNT").per_component()
        .field("ntasks_per_tres").sbatch_key("ntasks_per_gpu").exports_each("SLURM_NTASKS_PER_GPU");
    /// The tasks for each GPU, under its older name
    tasks_per_tres: SmallCount = option("ntasks-per-tres").takes("COUNT")
        .per_component().key("ntasks_per_tres").exports_each("SLURM_NTASKS_PER_TRES");
    /// The CPUs for each task
    cpus_per_task: SmallCount = option("cpus-per-task").short('c').takes("COUNT")
        .per_component().key("cpus_per_task").exports_each("SLURM_CPUS_PER_TASK");
    /// The fewest CPUs on each node
    cpus_per_node: SmallCount = option("mincpus").takes("COUNT")
        .per_component().key("minimum_cpus_per_node");
    /// Allow several tasks on each CPU
    overcommit: Switch = option("overcommit").short('O').set_by(&["SBATCH_OVERCOMMIT"])
        .per_component().field_only("overcommit");
    /// The fewest sockets in each node
    sockets_per_node: SmallCount = option("sockets-per-node").takes("COUNT")
        .per_component().key("sockets_per_node");
    /// The fewest cores in each socket
    cores_per_socket: SmallCount = option("cores-per-socket").takes("COUNT")
        .per_component().key("cores_per_socket")
        .needs(&[SBATCH_KEYS, compat::EARLY_CORES_PER_SOCKET, compat::CORES_PER_SOCKET]);
    /// The threads to use in each core
    threads_per_core: SmallCount = option("threads-per-core").takes("COUNT")
        .set_by(&["SBATCH_THREADS_PER_CORE"])
        .per_component().key("threads_per_core").exports_each("SLURM_THREADS_PER_CORE");
    /// The fewest sockets, cores and threads at once: 2:8:1
    node_shape: NodeShape = option("extra-node-info").short('B').takes("S:C:T").per_component()
        .replaces(&["sockets-per-node", "cores-per-socket", "threads-per-core"]);
    /// How to use the cores: compute_bound, memory_bound, multithread or nomultithread
    hint: Hints = option("hint").takes("HINT").set_by(&["SLURM_HINT", "SBATCH_HINT"])
        .per_component().exports("SLURM_HINT");
    /// The cores of each node to leave to the system
    core_spec: SpecializedCores = option("core-spec").short('S').takes("COUNT")
        .set_by(&["SBATCH_CORE_SPEC"]).per_component().key("core_specification");
    /// The threads of each node to leave to the system
    thread_spec: Number<1, MAX_SPECIALIZED> = option("thread-spec").takes("COUNT")
        .set_by(&["SBATCH_THREAD_SPEC"]).per_component().key("thread_specification");
    /// How tasks are spread over nodes, sockets and cores: block:cyclic, plane=4
    distribution: Distribution = option("distribution").short('m').takes("METHOD")
        .set_by(&["SBATCH_DISTRIBUTION"])
        .per_component().field("distribution").needs(&[compat::DISTRIBUTION]);
    /// Spread the tasks over as many nodes as possible
    spread_job: Switch = option("spread-job").set_by(&["SBATCH_SPREAD_JOB"])
        .per_component().flag("SPREAD_JOB").sbatch_key("spread_job");
    /// The CPUs' frequency or governor: high, 2400000, low-high:ondemand
    cpu_frequency: Text = option("cpu-freq").takes("FREQUENCY").set_by(&["SBATCH_CPU_FREQ_REQ"])
        .per_component().key("cpu_frequency").exports("SLURM_CPU_FREQ_REQ");

    /// The memory on each node: 500M, 16G, or 0 for all
    memory_per_node: Mebibytes = option("mem").takes("SIZE").set_by(&["SBATCH_MEM_PER_NODE"])
        .key("memory_per_node");
    /// The memory for each CPU
    memory_per_cpu: Mebibytes = option("mem-per-cpu").takes("SIZE").set_by(&["SBATCH_MEM_PER_CPU"])
        .per_component().key("memory_per_cpu");
    /// The memory for each GPU
    memory_per_gpu: Mebibytes = option("mem-per-gpu").takes("SIZE").set_by(&["SBATCH_MEM_PER_GPU"])
        .per_component().sbatch_key("memory_per_gpu").exports_each("SLURM_MEM_PER_GPU");
    /// How tasks are bound to NUMA domains: local, map_mem:0,1
    memory_binding: MemoryBinding = option("mem-bind").takes("TYPE").set_by(&["SBATCH_MEM_BIND"])
        .per_component().key("memory_binding");
    /// Cut the memory to what is in use plus a margin, after a delay: 20@10
    memory_update: MemoryUpdate = option("mem-update").takes("MARGIN@DELAY")
        .field("memory_update_margin").needs(&[compat::MEMORY_UPDATE]);
    /// Whether running out of memory in one task kills its whole step: 0 or 1
    oom_kill_step: OptionalNumber<1, 1> = option("oom-kill-step").may_take("0|1")
        .field("oom_kill_step").needs(&[compat::OOM_KILL_STEP]);
    /// The temporary disk space on each node
    temporary_disk: Mebibytes = option("tmp").takes("SIZE")
        .per_component().key("temporary_disk_per_node");

    /// Generic resources on each node: gpu:a100:2
    gres: Text = option("gres").takes("LIST").set_by(&["SBATCH_GRES"])
        .per_component().sbatch_key("gres");
    /// How generic resources are bound: enforce-binding or disable-binding
    gres_flags: GresFlags = option("gres-flags").takes("FLAGS").set_by(&["SBATCH_GRES_FLAGS"])
        .per_component().field("flags").sbatch_key("gres_flags");
    /// The GPUs for the whole job: 2, or a100:2
    gpus: Text = option("gpus").short('G').takes("GPUS").set_by(&["SBATCH_GPUS"])
        .per_component().sbatch_key("gpus").exports_each("SLURM_GPUS");
    /// The GPUs on each node
    gpus_per_node: Text = option("gpus-per-node").takes("GPUS").set_by(&["SBATCH_GPUS_PER_NODE"])
        .per_component().sbatch_key("gpus_per_node").exports_each("SLURM_GPUS_PER_NODE");
    /// The GPUs on each socket
    gpus_per_socket: Text = option("gpus-per-socket").takes("GPUS")
        .set_by(&["SBATCH_GPUS_PER_SOCKET"])
        .per_component().sbatch_key("gpus_per_socket").exports_each("SLURM_GPUS_PER_SOCKET");
    /// The GPUs for each task
    gpus_per_task: Text = option("gpus-per-task").takes("GPUS").set_by(&["SBATCH_GPUS_PER_TASK"])
        .per_component().sbatch_key("gpus_per_task")
        .exports_each("SLURM_GPUS_PER_TASK").only_in(compat::SBATCH_EXPORTS_GPU_OPTIONS);
    /// The CPUs for each GPU
    cpus_per_gpu: SmallCount = option("cpus-per-gpu").takes("COUNT")
        .set_by(&["SBATCH_CPUS_PER_GPU"])
        .per_component().sbatch_key("cpus_per_gpu").exports_each("SLURM_CPUS_PER_GPU");
    /// How tasks are bound to GPUs: closest, single:1, none
    gpu_binding: Text = option("gpu-bind").takes("TYPE").set_by(&["SBATCH_GPU_BIND"])
        .per_component().replaces(&["tres-bind"]).sbatch_key("gpu_binding")
        .exports_each("SLURM_GPU_BIND").only_in(compat::SBATCH_EXPORTS_GPU_OPTIONS);
    /// The GPUs' frequency: high, memory=medium
    gpu_frequency: Text = option("gpu-freq").takes("FREQUENCY").set_by(&["SBATCH_GPU_FREQ"])
        .per_component().sbatch_key("gpu_frequency").exports_each("SLURM_GPU_FREQ");
    /// The resources for each task: cpu=4,gres/gpu=1
    tres_per_task: Text = option("tres-per-task").takes("LIST").set_by(&["SBATCH_TRES_PER_TASK"])
        .per_component().needs(&[compat::JOB_FIELDS]).exports_each("SLURM_TRES_PER_TASK");
    /// How tasks are bound to resources: gres/gpu:closest
    tres_binding: Text = option("tres-bind").takes("LIST").set_by(&["SBATCH_TRES_BIND"])
        .per_component().replaces(&["gpu-bind"]).field_only("tres_bind")
        .exports_each("SLURM_TRES_BIND").only_in(compat::SBATCH_EXPORTS_TRES_BIND);
    /// Licences: matlab:2
    licenses: Text = option("licenses").short('L').takes("LIST").per_component().key("licenses");
    /// Hierarchical resources: flat:2
    resources: Text = option("resources").takes("LIST").per_component();
    /// A burst buffer's directives
    burst_buffer: Text = option("bb").takes("TEXT").set_by(&["SBATCH_BURST_BUFFER"])
        .per_component().key("burst_buffer");
    /// A file of a burst buffer's directives
    burst_buffer_file: Text = option("bbf").takes("FILE");
    /// The network resources, in the words of the site's switch plugin
    network: Text = option("network").takes("TYPE").set_by(&["SBATCH_NETWORK"])
        .per_component().field_only("network")
        .exports("SLURM_NETWORK").only_in(compat::SBATCH_EXPORTS_NETWORK);
    /// Reserve ports for MPI: this many, or one more than the tasks of a node
    reserved_ports: OptionalNumber<0, LARGEST_SMALL_COUNT> = option("resv-ports").may_take("COUNT")
        .per_component().field("resv_mpi_ports").needs(&[compat::RESERVED_PORTS]);

    /// Features that the nodes must have
    constraint: Text = option("constraint").short('C').takes("FEATURES")
        .set_by(&["SBATCH_CONSTRAINT"]).per_component().key("constraints");
    /// Features that the nodes should have
    prefer: Text = option("prefer").takes("FEATURES")
        .key("prefer").needs(&[compat::PREFER_AND_CONTAINER]);
    /// Features that the node which runs the script must have
    batch_features: Text = option("batch").takes("FEATURES").set_by(&["SBATCH_BATCH"])
        .key("batch_features");
    /// Nodes that the job must have, or a path to a file of them
    required_nodes: Hosts = option("nodelist").short('w').takes("HOSTS")
        .per_component().replaces(&["nodefile"]).field("required_nodes").sbatch_key("nodelist");
    /// A file of nodes that the job must have
    node_file: Text = option("nodefile").short('F').takes("FILE")
        .per_component().replaces(&["nodelist"]);
    /// Nodes that the job must not have, or a path to a file of them
    excluded_nodes: Hosts = option("exclude").short('x').takes("HOSTS")
        .field("excluded_nodes").sbatch_key("exclude_nodes");
    /// Use nodes that follow one another
    contiguous: Switch = option("contiguous").per_component().field_only("contiguous");
    /// The most network switches, and how long to wait for so few: 1@30
    switches: NetworkSwitches = option("switches").takes("COUNT")
        .set_by(&["SBATCH_REQ_SWITCH", "SBATCH_WAIT4SWITCH"])
        .per_component().field_only("required_switches");
    /// The nodes in each segment of a block topology
    segment: SegmentSize = option("segment").takes("COUNT").set_by(&["SBATCH_SEGMENT_SIZE"])
        .per_component().field("segment_size").needs(&[compat::TOPOLOGY_FIELDS]);
    /// Put each segment in a block of its own
    spread_segments: Switch = option("spread-segments").set_by(&["SBATCH_SPREAD_SEGMENTS"])
        .per_component().flag("SPREAD_SEGMENTS").needs(&[compat::SEGMENT_FLAGS]);
    /// Keep all segments within one higher block
    consolidate_segments: Switch = option("consolidate-segments")
        .set_by(&["SBATCH_CONSOLIDATE_SEGMENTS"])
        .per_component().flag("CONSOLIDATE_SEGMENTS").needs(&[compat::SEGMENT_FLAGS]);
    /// Do not share nodes with other jobs; `user`, `mcs` or `topo` sets another scope
    exclusive: Sharing = option("exclusive").may_take("WITH").set_by(&["SBATCH_EXCLUSIVE"])
        .per_component().field("shared").sbatch_key("exclusive");
    /// Share CPUs with other jobs, where the partition allows
    oversubscribe: Switch = option("oversubscribe").short('s').per_component();
    /// Reboot the nodes first; only operators may
    reboot: Switch = option("reboot").field_only("reboot");
    /// How long to wait for nodes that need no reboot for the job's features
    delay_boot: Seconds = option("delay-boot").takes("TIME").set_by(&["SBATCH_DELAY_BOOT"])
        .key("delay_boot");
    /// Whether the script waits until all nodes have booted: 0 or 1
    wait_all_nodes: ZeroOrOne = option("wait-all-nodes").takes("0|1")
        .set_by(&["SBATCH_WAIT_ALL_NODES"]).key("wait_all_nodes");
    /// Let the job's first node manage its steps, instead of the controller
    step_manager: Switch = option("stepmgr")
        .flag("STEPMGR_ENABLED").needs(&[compat::STEP_MANAGER_FLAG]);
    /// Only allocate external nodes, and run no script
    external: Switch = option("external")
        .per_component().flag("EXTERNAL_JOB").needs(&[compat::EXTERNAL_JOB_FLAG]);

    /// The directory to start in
    directory: Text = option("chdir").short('D').takes("DIR").key("current_working_directory");
    /// The file for standard output, in which %j is the job's id
    output: Text = option("output").short('o').takes("FILE").set_by(&["SBATCH_OUTPUT"])
        .key("standard_output");
    /// The file for standard error, if not that for standard output
    error: Text = option("error").short('e').takes("FILE").set_by(&["SBATCH_ERROR"])
        .key("standard_error");
    /// The file for standard input
    input: Text = option("input").short('i').takes("FILE").set_by(&["SBATCH_INPUT"])
        .key("standard_input");
    /// How to open those files: append or truncate
    open_mode: OpenMode = option("open-mode").takes("MODE").set_by(&["SBATCH_OPEN_MODE"])
        .key("open_mode").exports("SLURM_OPEN_MODE");
    /// The variables to pass on: ALL, NONE, NIL, or a list of NAME and NAME=VALUE
    export: ExportList = option("export").takes("LIST").set_by(&["SBATCH_EXPORT"]);
    /// A file of NAME=VALUE, each ended by a NUL, to pass on instead of this environment
    export_file: Text = option("export-file").takes("FILE");
    /// Start from the user's login environment on the node
    login_environment: LoginMode = option("get-user-env").may_take("MODE")
        .set_by(&["SBATCH_GET_USER_ENV"]);
    /// The resource limits to pass on, whatever the site says: ALL, NONE, or STACK,NOFILE
    propagate: Propagate = option("propagate").may_take("LIMITS");
    /// The OCI bundle to run in
    container: Text = option("container").takes("PATH").set_by(&["SBATCH_CONTAINER"])
        .key("container").needs(&[compat::PREFER_AND_CONTAINER])
        .exports("SLURM_CONTAINER").unless_inherited();
    /// The container's name
    container_id: Text = option("container-id").takes("NAME").set_by(&["SBATCH_CONTAINER_ID"])
        .field_only("container_id").exports("SLURM_CONTAINER_ID").unless_inherited();
    /// The container's type
    container_type: Text = option("container-type").takes("TYPE").set_by(&["SBATCH_CONTAINER_TYPE"])
        .field("container_type").needs(&[compat::CONTAINER_TYPE])
        .exports("SLURM_CONTAINER_TYPE").unless_inherited();
    /// The SELinux context
    context: Text = option("context").takes("CONTEXT").field_only("selinux_context");

    /// A signal ahead of the time limit: USR1@300, or B:USR1@300 for the script alone
    warning_signal: WarningSignal = option("signal").takes("SIGNAL").set_by(&["SBATCH_SIGNAL"])
        .field("kill_warning_signal").sbatch_key("signal");
    /// When to send mail: BEGIN,END,FAIL,ALL and so on
    mail_types: MailTypes = option("mail-type").takes("EVENTS").per_component().key("mail_type");
    /// Where to send mail
    mail_user: Text = option("mail-user").takes("ADDRESS").per_component().key("mail_user");
    /// How often to sample the job's usage, in seconds: task=30
    sampling: Text = option("acctg-freq").takes("LIST").set_by(&["SBATCH_ACCTG_FREQ"])
        .key("account_gather_frequency").exports("SLURM_ACCTG_FREQ");
    /// The data to collect in detail: all, none, or energy,task,lustre,network
    profile: Profile = option("profile").takes("KINDS").set_by(&["SBATCH_PROFILE"])
        .key("profile").exports("SLURM_PROFILE");

    /// Skip the script's #PBS and #BSUB lines
    ignore_pbs: Switch = option("ignore-pbs").set_by(&["SBATCH_IGNORE_PBS"]);
    /// Wait until the job has ended, and exit with its code
    wait: Switch = option("wait").short('W').set_by(&["SBATCH_WAIT"]);
    /// With --clusters, print the cluster's name after the id
    parsable: Switch = option("parsable");
    /// Print neither the id nor the site's messages
    quiet: Switch = option("quiet").short('Q');
    /// Show Slurm's warnings
    verbose: Switch = option("verbose").short('v');
    /// Tell when the job would start
    test_only: Switch = option("test-only")
        .refused("no release of slurmrestd can test a job without submitting it");
    /// Run a shell command instead of a script
    wrap: Text = option("wrap").takes("COMMAND")
        .refused("it takes the place of a script; use it on the command line, or JobSpec::command");
}
