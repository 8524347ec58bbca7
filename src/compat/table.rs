//! The table. A range includes its start and excludes its end, as in Rust.
//!
//! Paths in the evidence are of Slurm's source. "NEWS" is its release notes, and "replies" are
//! those under `tests/`.

use super::rows;

/// The release that introduced each API version, from v0.0.37.
pub(super) const FIRST_RELEASES: [&str; 9] = [
    "21.08", "22.05", "23.02", "23.11", "24.05", "24.11", "25.05", "25.11", "26.05",
];

// What an API version sends and takes, on whichever release serves it.
rows! { ApiVersion:
    // Any request.

    /// The dialects speak it. A newer typed module is not used by them until this row says so.
    DIALECTS: 37..46, "the conformance scenario";
    /// The `meta` of a reply names the cluster.
    CLUSTER_IN_META: 40.., "replies";
    /// The controller's routes want slurmdbd too, and most fail on a site that has none.
    CONTROLLER_ROUTES_NEED_DATABASE: 39..40, "init_connection in openapi/v0.0.39/api.c; seen on 23.02.8";
    /// Listings of the controller take `flags=ALL`, and without it leave out what is hidden.
    SHOW_FLAGS: 40.., "slurmrestd/plugins/openapi/slurmctld";
    /// A list in a query is written as repeated keys. Before, it is written with commas.
    REPEATED_QUERY_KEYS: 40.., "serializer/url-encoded";
    /// `update_time` is read as a date, so seconds since 1970 need the prefix `uts`.
    UPDATE_TIME_IS_DATE: 40.., "data_parser/v0.0.40/parsers.c";
    /// It is served by the plugins `slurmctld` and `slurmdbd`, rather than by plugins of its own.
    SHARED_HANDLERS: 40.., "slurmrestd/plugins/openapi";

    // The controller's settings and statistics.

    /// A partition comes without its flags. v0.0.39 leaves out its state too.
    NO_PARTITION_FLAGS: 39..45, "replies";
    /// A partition's memory is sent raw, and its default memory again in place of its default time.
    RAW_PARTITION_MEMORY: ..38, "openapi/v0.0.37/partitions.c";
    /// A ping gives its answer while slurmdbd is down, on every release.
    PING_IGNORES_DATABASE: ..40, "seen on 23.11.11";
    /// Licences can be listed.
    LICENSES: 38.., "the served /openapi";
    /// The controller's settings can be read.
    CONTROLLER_SETTINGS: 45.., "the served /openapi";
    /// The fair-share table can be read.
    SHARES: 40.., "the served /openapi";
    /// `diag` counts RPCs by type and by user.
    RPC_COUNTS: 38.., "openapi/v0.0.38/diag.c";
    /// `diag` sends the mean length of backfill's queue in place of the mean size of its table.
    MEAN_TABLE_SIZE_WRONG: 39.., "data_parser/v0.0.39/parsers.c to v0.0.45/parsers.c";

    // Changing nodes and reservations.

    /// A node can be updated.
    NODE_UPDATE: 39.., "the served /openapi";
    /// Several nodes can be updated at once, with their names in the body.
    BULK_NODE_UPDATE: 42.., "the served /openapi";
    /// Reservations can be created, changed and removed.
    RESERVATION_WRITES: 43.., "the served /openapi";
    /// A reservation takes the flags `FORCE_START`, `REPLACE_DOWN`, `NO_ANY_NODES` and `NO_MAGNETIC`.
    EVERY_RESERVATION_FLAG: 44.., "data_parser/v0.0.44/parsers.c";

    // Reading and changing jobs.

    /// A job that has no time limit is sent with null for it.
    NULL_TIME_LIMIT: ..39, "replies";
    /// A job does not tell whether it has its nodes to itself, or may share CPUs.
    NO_JOB_SHARING: 45.., "JOB_INFO in data_parser/v0.0.45/parsers.c; seen on 26.05.5";
    /// `jobs/state` gives the states of jobs cheaply.
    JOB_STATES: 40.., "the served /openapi";
    /// `jobs/state` names a started task by its own number, not by its array's.
    JOB_STATES_MISNAME_TASKS: 41.., "data_parser/v0.0.41/parsers.c";
    /// An update reaches the one record with that number, rather than a task or a whole array.
    UPDATE_BY_RECORD: 39.., "openapi/v0.0.39/jobs.c";
    /// An update ignores the job's new name.
    UPDATE_IGNORES_NAME: ..39, "slurm_opt_create_job_desc in common/slurm_opt.c; seen on 22.05.8";
    /// `job/{id}` parses the id itself. It refuses any of a federation, and mostly drops a suffix.
    JOB_PATH_PARSES_IDS: 39.., "op_handler_job in slurmrestd's jobs.c; seen on 26.05.5";
    /// `DELETE job/{id}` minds the suffix of `7_1`, and lists a refusal in its reply.
    SIGNAL_REPORTS_BY_JOB: 42.., "data_parser/v0.0.42/parsers.c";
    /// `DELETE jobs` signals the jobs that its body names, and lists each refusal.
    BULK_SIGNAL: 40.., "the served /openapi";
    /// An update of a job is refused without an `environment`, which is then ignored.
    UPDATE_NEEDS_ENVIRONMENT: 39..40, "seen on 23.02.8 and 23.11.4";
    /// A job's output files come with some of their patterns already filled in.
    EXPANDED_OUTPUT_PATHS: 39..43, "slurm_get_job_stdout in api/job_info.c";

    // Submitting.

    /// A job's keys go to sbatch's own option parser. Later, they go straight to the controller.
    SBATCH_KEYS: ..39, "openapi/v0.0.38/jobs.c";
    /// The keys of a job are those of v0.0.37, which has no `prefer` and misspells others.
    FIRST_SBATCH_KEYS: ..38, "openapi/v0.0.37/jobs.c";
    /// A job has `oom_kill_step`.
    OOM_KILL_STEP: 42.., "data_parser/v0.0.42/parsers.c";
    /// A job's keys are the controller's own fields, which include many that older versions refuse.
    JOB_FIELDS: 39.., "data_parser/v0.0.39/parsers.c";
    /// A job has `prefer` and `container`.
    PREFER_AND_CONTAINER: 38.., "openapi/v0.0.38/jobs.c";
    /// The fields `nice` and `group_id` are read. v0.0.39 has them, but crashes on any value.
    NICE_AND_GROUP_FIELDS: 40.., "data_parser/v0.0.40/parsers.c";
    /// A job's memory draws a warning if it is a bare number.
    BARE_MEMORY_WARNS: 40..42, "seen on 24.11.5";
    /// A job has the field `cores_per_socket`, which the next four versions lack.
    EARLY_CORES_PER_SOCKET: 40..41, "data_parser/v0.0.40/parsers.c";
    /// A job has the field `cores_per_socket` again.
    CORES_PER_SOCKET: 45.., "data_parser/v0.0.45/parsers.c";
    /// The misspelling of [`GRES_FLAG_MISSPELT`] was never corrected in this version.
    GRES_FLAG_STAYS_MISSPELT: 39..40, "data_parser/v0.0.39/parsers.c; seen on 24.05.8";
    /// A job has the flag `GRES_ONE_TASK_PER_SHARING`.
    GRES_SHARING_FLAG: 40..41, "data_parser/v0.0.40/parsers.c";
    /// `distribution` is read. v0.0.38 and earlier take it and then discard it.
    DISTRIBUTION: 41.., "data_parser/v0.0.41/parsers.c, openapi/v0.0.38/jobs.c";
    /// A job has `segment_size`, and can be exclusive within its topology.
    TOPOLOGY_FIELDS: 41.., "data_parser/v0.0.41/parsers.c";
    /// A job has the flag `STEPMGR_ENABLED`.
    STEP_MANAGER_FLAG: 41.., "data_parser/v0.0.41/parsers.c";
    /// A job has `resv_mpi_ports`.
    RESERVED_PORTS: 41..42, "data_parser/v0.0.41/parsers.c";
    /// A job has the flag `EXTERNAL_JOB`.
    EXTERNAL_JOB_FLAG: 43.., "data_parser/v0.0.43/parsers.c";
    /// A job has the flags `SPREAD_SEGMENTS` and `CONSOLIDATE_SEGMENTS`.
    SEGMENT_FLAGS: 44.., "data_parser/v0.0.44/parsers.c";
    /// A job has the flag `EXPEDITED_REQUEUE`.
    EXPEDITED_REQUEUE_FLAG: 44.., "data_parser/v0.0.44/parsers.c";
    /// A job has `container_type`.
    CONTAINER_TYPE: 45.., "data_parser/v0.0.45/parsers.c";
    /// A job has `memory_update_margin` and `memory_update_delay`.
    MEMORY_UPDATE: 45.., "data_parser/v0.0.45/parsers.c";

    // Reading the accounting database.

    /// Deleted users are listed, with nothing to tell them from the others.
    LISTS_DELETED_USERS: ..38, "openapi/dbv0.0.37/users.c";
    /// Deleted clusters are listed, with nothing to tell them from the others.
    LISTS_DELETED_CLUSTERS: ..40, "openapi/dbv0.0.39/cluster.c";
    /// An association holds the ids of its QOS instead of their names.
    ASSOCIATION_QOS_IDS: ..38, "replies";
    /// An association names the accounts above it.
    ASSOCIATION_LINEAGE: 40.., "replies";
    /// Associations can be listed with their usage, without inherited limits, or only the defaults.
    ASSOCIATION_SWITCHES: 40.., "data_parser/v0.0.40/parsers.c";
    /// Those switches are sentences, such as `Include usage`. The old names are ignored.
    ASSOCIATION_SWITCHES_RENAMED: 42.., "data_parser/v0.0.42/parsers.c";
    /// Accounts and users come without coordinators, unless a switch asks for them.
    COORDINATORS_ON_REQUEST: 40.., "data_parser/v0.0.40/parsers.c";
    /// For accounts, that switch is `WithCoordinators`. The old name is ignored.
    ACCOUNT_SWITCHES_RENAMED: 41.., "data_parser/v0.0.41/parsers.c";
    /// A QOS has its `GrpSubmitJobs` and `GrpTRESMins`.
    EVERY_QOS_LIMIT: 42.., "data_parser/v0.0.42/parsers.c";
    /// A QOS with the cluster's preemption mode says `DISABLED`, so an empty mode is an unknown one.
    DEFAULT_PREEMPT_MODE_NAMED: 40.., "data_parser/v0.0.40/parsers.c";
    /// A job record has its eligible time in place of its start time.
    NO_RECORD_START_TIME: ..38, "openapi/dbv0.0.37/parse.c";
    /// A job record says `SUCCESS` of every exit that no signal caused, whatever its code.
    NO_RECORD_EXIT_CODE: ..40, "replies";
    /// A search for job records can ask for their scripts.
    RECORD_SCRIPTS: 40.., "data_parser/v0.0.40/parsers.c";
    /// Job records can be searched by user name and by state name. Before, states are numbers.
    SEARCH_BY_NAMES: 40.., "openapi/slurmdbd/jobs.c";
    /// Any switch in a search for job records turns off the default ones.
    SEARCH_SWITCH_CLEARS_DEFAULTS: 40.., "openapi/slurmdbd/jobs.c";
    /// An association can be looked up by its id.
    ASSOCIATION_ID_FILTER: 40.., "data_parser/v0.0.40/parsers.c";
    /// A wckey has the flag `DEFAULT`. Adding one with it leaves the flag on the old default too.
    WCKEY_DEFAULT_FLAG: ..39, "openapi/dbv0.0.38/parse.c; seen on 22.05.8";
    /// Wckeys can be filtered, for example to the defaults.
    WCKEY_FILTERS: 40.., "data_parser/v0.0.40/parsers.c";
    /// A job record has the names of its output files, as they were typed.
    RECORD_OUTPUT_PATHS: 41.., "data_parser/v0.0.41/parsers.c";

    // Writing to the accounting database.

    /// Records can be created with the settings asked for. v0.0.37 sets omitted limits to 0.
    SAFE_CREATES: 38.., "openapi/dbv0.0.37/qos.c";
    /// Records can be changed and removed safely, and added together with their associations.
    /// Older versions do not tell an association's own limits from those that it inherits.
    SAFE_CHANGES: 40.., "openapi/slurmdbd/associations.c";
    /// An association can be given a comment, and a QOS the flag `Relative`.
    COMMENT_AND_RELATIVE: 40.., "data_parser/v0.0.40/parsers.c";
    /// Numbers are written bare. Later, a bare number draws a warning.
    BARE_NUMBERS: ..40, "data_parser/v0.0.40/parsers.c";
    /// QOS are written under the key `QOS`, and referred to by name rather than by id.
    QOS_BY_NAME: ..39, "openapi/dbv0.0.38/qos.c";
    /// The first `data_parser` plugin, in which only some numbers of a record are objects.
    FIRST_DATA_PARSER: 39..40, "plugins/data_parser";
}

// How a release behaves, down to its patch level.
rows! { Release:
    // Any request.

    /// A switch with a space in its name may be ignored, which from v0.0.42 is every switch of an
    /// association query. Builds that report the same release differ, so the server is asked.
    SWITCHES_MAY_BE_IGNORED: "26.05.0".."26.11.1", "common/data.c; seen on 26.05.0 and 26.11.0-0rc1, but not on 26.05.5";
    /// Of a key that a query repeats, only the last value counts.
    LAST_QUERY_KEY_WINS: .."23.11.5", "serializer/url-encoded; seen on 23.11.4";
    /// The type of a value in a query is guessed, so `user=007` means user 7.
    QUERY_TYPES_GUESSED: .."23.11.5", "serializer/url-encoded";
    /// An escaped byte in a path is dropped with all before it, so `job/123%2B1` reaches job 1.
    PATH_ESCAPE_DROPS_PREFIX: "26.05.0".."26.05.2", "Slurm's commit 0e91e757d4";
    /// Beside a token with its user's ids, that user's name is refused, and any other is ignored.
    IDS_NAME_CHECK_INVERTED: "26.05.0".."26.05.3", "Slurm's commit ecd11992c5; seen on 26.05.0";
    /// A body that arrives in pieces crashes slurmrestd if a later piece ends at certain lengths.
    BODY_OVERRUNS_BUFFER: .."22.05.5", "Slurm's commit b892d67a1c; seen on 21.08.8";
    /// Every route of [`SHARED_HANDLERS`] fails on a site without slurmdbd.
    SHARED_HANDLERS_NEED_DATABASE: "23.11.0".."23.11.2", "Slurm's commit 424972e28c; seen on 23.11.0";

    // The controller's settings and statistics.
    /// A node that is asked for by name comes with the partitions of the cluster's first node.
    NAMED_NODE_HAS_WRONG_PARTITIONS: .."25.05.4", "slurm_populate_node_partitions in api/node_info.c; seen on 24.11.5";

    /// From v0.0.40, a ping fails while slurmdbd is down.
    PING_NEEDS_DATABASE: "23.11.0".."24.05.3", "NEWS of 24.05.3; seen on 23.11.11";
    /// `diag` can divide by zero and crash slurmrestd, in the version that counts RPCs.
    RPC_COUNTS_CRASH: .."22.05.7", "NEWS of 22.05.7";
    /// Cloud nodes are left out of the listing while they are powered down.
    CLOUD_NODES_HIDDEN: .."23.02.0", "_is_cloud_hidden in slurmctld/node_mgr.c";
    /// Asking for `shares` crashes slurmrestd.
    SHARES_CRASH: "24.05.0".."24.05.2", "NEWS of 24.05.2; seen on 24.05.1";

    // Reading and changing jobs.

    /// `DELETE jobs` is missing or, in 23.11.6, cancels a whole array for one pending task.
    BULK_SIGNAL_UNRELIABLE: .."23.11.7", "NEWS of 23.11.6 and 23.11.7; seen on 23.11.4";
    /// `DELETE jobs` silently skips a pending task that has its array's own record to itself.
    BULK_SIGNAL_SKIPS_LAST_TASK: .."24.05.1", "NEWS of 24.05.1";
    /// Without accounting, slurmctld hangs for good where it should deny a signal that came through
    /// v0.0.40 or later. It waits for a lock that it holds itself.
    DENIED_SIGNAL_HANGS: "23.11.6".., "job_mgr_signal_jobs in slurmctld/job_mgr.c; seen on 24.11 and 26.11";
    /// A signal through v0.0.40 or later takes `7+2` for job 9 without a check, and cancels a pending
    /// component by itself. scancel refuses both.
    SIGNAL_TRUSTS_COMPONENTS: "23.11.6".., "_walk_jobs_by_selected_step in slurmctld/job_mgr.c; seen on 24.11 and 26.05";
    /// slurmctld frees a job's reservation twice if it refuses an ordinary user's change of the
    /// partition, QOS or account, unless the update names the reservation. 25.11.8 has the fix too.
    REFUSED_MOVE_CRASH: .."26.05.4", "Slurm's commit 77907d1d93; seen on 24.11.5";
    /// A new QOS replaces the job's time limit with its `MaxWall`, unless the update gives a limit.
    /// 25.11.0 does not do that.
    QOS_REPLACES_TIME_LIMIT: "25.05.6".."25.11.5", "Slurm's commits 93cf06a373 and 72768616dc; seen on 25.05.9";
    /// v0.0.40 ignores a job's `hold`, but takes `priority`.
    NO_HOLD_IN_V40: "23.11.0".."23.11.2", "NEWS of 23.11.2";
    /// v0.0.39 ignores a job's `hold`, and before 23.02.2 wants an update in another shape.
    NO_HOLD_IN_V39: "23.02.0".."23.02.4", "NEWS of 23.02.2 and 23.02.4";
    /// slurmdbd hears of a pending job, and of a change to any job, only every 5 s.
    JOBS_RECORDED_LATE: .."24.11", "_set_db_inx_thread in accounting_storage_slurmdbd.c; seen on 24.05.4";
    /// `jobs/state` is missing, misnames tasks, or fails when no job matches.
    JOB_STATES_UNRELIABLE: .."23.11.7", "NEWS of 23.11.5 to 23.11.7";

    // The names of output files.

    /// `%b` is the last digit of a task's index.
    OUTPUT_PATTERN_B: "24.11.0".., "slurmd/common/fname.c";
    /// `%r` is the number of restarts, and `%S` the SLUID.
    OUTPUT_PATTERNS_R_AND_S: "25.11.0".., "common/print_fields.c; seen on 25.11.8";
    /// slurmd and slurmrestd fill in patterns with the same code. Before, slurmrestd leaves some
    /// out and misreads others, and slurmd treats backslashes and numbers in ways of its own.
    ONE_OUTPUT_EXPANSION: "25.11.0".., "Slurm's commits b96c2b0e3f and 12a990834d";
    /// A width with a leading zero, as in `%03a`, makes slurmd miss the pattern.
    OUTPUT_WIDTH_MISREAD: "25.11.0".."25.11.2", "common/print_fields.c";
    /// slurmd keeps `%20z`, which is no pattern, as it is. Before, it writes `0z`.
    OUTPUT_KEEPS_UNKNOWN_PATTERNS: "25.11.2".., "common/print_fields.c";

    // Submitting.

    /// `batch_features` can crash the versions that use sbatch's option parser. The last patch
    /// levels of 22.05 have the fix too.
    BATCH_FEATURES_CRASH: .."23.02.2", "openapi/v0.0.38/jobs.c, seen on 23.02.0";
    /// A `group_id` that is a name rather than a number can crash slurmrestd.
    GROUP_NAME_CRASH: "23.11.0".., "seen on 24.11.5";
    /// v0.0.39 crashes on the fields `memory_per_node` and `memory_per_cpu`.
    MEMORY_FIELDS_CRASH: "23.02.0".."23.02.1", "NEWS of 23.02.1";
    /// Of several flags in one array, only the last is kept.
    ONLY_LAST_FLAG_KEPT: "23.02.0".."23.02.7", "data_parser/v0.0.39/parsing.c";
    /// v0.0.40 crashes on the field `nice`.
    NICE_FIELD_CRASH: "23.11.0".."23.11.2", "data_parser/v0.0.40/parsers.c";
    /// v0.0.40 ignores the field `cores_per_socket`.
    CORES_PER_SOCKET_IGNORED: "23.11.0".."23.11.5", "data_parser/v0.0.40/parsers.c";
    /// The flag `GRES_BINDING_DISABLED` is spelt `GRED_BINDING_DISABLED`.
    GRES_FLAG_MISSPELT: .."24.05.3", "data_parser/v0.0.41/parsers.c";
    /// A job that comes without `oom_kill_step` gets 0, rather than the site's `OOMKillStep`.
    OOM_KILL_STEP_DEFAULTS_TO_OFF: "24.11.0".., "api/init_msg.c";

    // What sbatch makes of its options.

    /// Generic resources are written `gres/gpu`, not `gres:gpu`, and a task's CPUs count as TRES.
    TRES_WITH_SLASH: "23.11.0".., "common/slurm_opt.c";
    /// A task's TRES are written `cpu=2`, not `cpu:2`.
    TRES_WITH_EQUALS: "24.05.0".., "common/slurm_opt.c";
    /// `--ntasks-per-node` sets the number of tasks, and `--nodelist` raises the number of nodes.
    SBATCH_INFERS_MORE_COUNTS: .."23.02.0", "sbatch/opt.c";
    /// `--gpu-bind` and `--gpus-per-task` have variables of their own in the job's environment.
    SBATCH_EXPORTS_GPU_OPTIONS: .."23.11.0", "common/env.c";
    /// The job's environment has `SLURM_TRES_BIND`.
    SBATCH_EXPORTS_TRES_BIND: "23.11.0".., "common/env.c";
    /// The job's environment tells the launchers of MPI to use `srun --external-launcher`.
    SBATCH_EXPORTS_MPI_LAUNCHERS: "23.11.2".., "common/env.c";
    /// The job's environment has `SLURM_NETWORK`.
    SBATCH_EXPORTS_NETWORK: "24.05.1".."24.11.0", "sbatch/opt.c";
    /// `--ntasks` and `--ntasks-per-node` set the least number of nodes.
    SBATCH_COUNTS_NODES_OF_TASKS: "23.11.2".., "common/slurm_opt.c";
    /// `--gpus-per-task` goes into `--tres-per-task` after parsing, in front, unless it is 0.
    /// v0.0.38 skips that step, and so drops the option.
    SBATCH_MERGES_GPUS_LATE: "23.11.7".., "common/slurm_opt.c";
    /// The least number of CPUs covers `--cpus-per-gpu` for all GPUs.
    SBATCH_COUNTS_CPUS_OF_GPUS: "24.05.0".., "interfaces/gres.c";
    /// The least number of CPUs covers the tasks that follow from the GPUs.
    SBATCH_COUNTS_CPUS_OF_IMPLIED_TASKS: "25.05.1".., "interfaces/gres.c";
    /// A repeated `--mail-type` adds to the earlier ones. Later releases keep only the last.
    SBATCH_ADDS_MAIL_TYPES: .."25.05.0", "common/slurm_opt.c";
    /// `--get-user-env` can have a value.
    SBATCH_TAKES_LOGIN_MODE: .."25.05.0", "common/slurm_opt.c";
    /// `--hint` also gives way to `--sockets-per-node` and `--cores-per-socket`.
    SBATCH_HINT_YIELDS_TO_SOCKETS: "25.11.0".., "common/slurm_opt.c";
    /// A number of nodes that is no multiple of `--segment` is refused.
    SBATCH_CHECKS_SEGMENTS: "26.05.0".., "common/slurm_opt.c";
    /// `--gpus-per-node` together with `--gres=gpu` is refused.
    SBATCH_REFUSES_GPUS_TWICE: "26.05.0".., "common/slurm_opt.c";

    // Admitting a job.

    /// A partition's account lists cover sub-accounts, and `AllowGroups` is subject to
    /// `EnforcePartLimits`.
    ACCOUNT_TREES: "23.02.0".., "slurmctld/partition_mgr.c, and recorded verdicts";
    /// A job that names no size has one node, instead of its partition's `MinNodes`.
    ONE_NODE_BY_DEFAULT: "23.02.0".., "slurmctld/job_mgr.c";
    /// A partition's QOS lists are checked before its other lists.
    QOS_LISTS_FIRST: "24.11.0".., "slurmctld/job_mgr.c, and recorded verdicts";
    /// A job is held against the second QOS's `GrpTRES` and `MaxTRESPerUser` even if the first QOS
    /// sets the other of the two.
    SEPARATE_QOS_TOTALS: "25.11.0".., "slurmctld/acct_policy.c";

    // Reading the accounting database.

    /// `PrivateData=users` hides the accounts above a user too.
    PRIVATE_ANCESTORS: "23.11.0".., "mysql/as_mysql_assoc.c";
    /// v0.0.38 too sends a record's eligible time in place of its start time.
    ALL_RECORDS_LACK_START_TIME: .."22.05.8", "NEWS of 22.05.8";
    /// From v0.0.40, a query cannot name a job of a federation.
    QUERY_REFUSES_FEDERATED_IDS: .."23.11.6", "unfmt_job_id_string in common/slurm_protocol_defs.c";
    /// From v0.0.40, a search with any switch finds no job that ran, unless it has `scheduler_unset`.
    SEARCH_NEEDS_SCHEDULER_UNSET: .."24.05.4", "NEWS of 24.05.4; seen on 23.11.4";
    /// From v0.0.40, the state to search for is mixed with uninitialised memory.
    SEARCH_MISREADS_STATES: .."24.05.2", "NEWS of 24.05.2";
    /// Listing wckeys with `only_defaults` or `usage_start` crashes slurmrestd.
    WCKEY_FILTER_CRASH: "23.11.0".."25.05.3", "NEWS of 25.05.3; seen on 23.11.11 and 24.11.5";
    /// Roll-ups are added up by columns that slurmdbd no longer fills.
    ROLLUPS_MISS_ASSOCIATIONS: "23.11.0".."23.11.2", "Slurm's commit 8be46d2404";
    /// sreport widens a period to whole hours. Before, it moves each end to the nearest hour.
    SREPORT_ROUNDS_OUTWARDS: "25.05.0".., "Slurm's commit be741e340a";

    // Writing to the accounting database.

    /// Removing an association also takes those whose lineage matches it by SQL's `LIKE`.
    REMOVAL_MATCHES_SIMILAR_NAMES: .."24.05.4", "mysql/as_mysql_assoc.c; seen on 24.05.0";
    /// It does so again, unless the removal names a partition.
    REMOVAL_WITHOUT_PARTITION_MATCHES_SIMILAR_NAMES: "25.11.4".., "mysql/as_mysql_assoc.c";
    /// A user's default association can be removed if another one is marked as a default too.
    DEFAULT_REMOVABLE_BESIDE_ANOTHER: "25.11.6".., "mysql/accounting_storage_mysql.c, and refused on 25.11.0";
    /// Removing a QOS takes it out of preemption lists. Before, its id stays in them.
    QOS_REMOVAL_ENDS_PREEMPTION: "25.05.0".., "mysql/as_mysql_qos.c";
    /// The QOS lists, flags and preemption mode of a record that is written are ignored or misread.
    LISTS_IN_RECORDS_IGNORED: .."22.05.3", "NEWS of 22.05.3";
    /// v0.0.39 keeps only the last of several flags, and crashes on an account without coordinators.
    FIRST_PARSER_MISREADS_RECORDS: "23.02.0".."23.02.7", "NEWS of 23.02.5 and 23.02.7";
    /// An association for one partition is not added beside the user's one for all partitions.
    PARTITION_ASSOCIATION_IGNORED: "23.11.0".."23.11.2", "mysql/as_mysql_assoc.c; seen on 23.11.0";
    /// Removing a user's default association together with another of theirs is refused.
    JOINT_REMOVAL_REFUSED: "23.11.0".."23.11.1", "mysql/accounting_storage_mysql.c; seen on 23.11.0";
    /// Removing a QOS joins the ids on either side of it in an association's list.
    QOS_REMOVAL_CORRUPTS_LISTS: .."24.05.3", "mysql/as_mysql_qos.c; seen on 24.05.0";
    /// Adding a wckey through `users_association` hangs or crashes a slurmdbd without `TrackWCKey`.
    WCKEY_SHORTCUT_CRASH: "23.11.0".."23.11.4", "NEWS of 23.11.4; seen on 23.11.0";
}

// Requests that only the typed modules and `raw_request` can make.
rows! { ApiVersion:
    /// Deleting a QOS is done by the code that [`UNKNOWN_QOS_DELETE_CRASH`] is about.
    QOS_DELETE_OF_FIRST_VERSION: ..38, "openapi/dbv0.0.37/qos.c";
    /// Changing an association is done by the code that [`EMPTIED_TRES_CRASH`] is about.
    ASSOCIATION_TRES_DIFFED_UNCHECKED: 38..39, "openapi/dbv0.0.38/associations.c";
    /// Writing an account removes the coordinators that the request does not list.
    ACCOUNT_WRITE_SETS_COORDINATORS: 39.., "openapi/dbv0.0.39/accounts.c; seen on 24.11 and 26.05";
}

rows! { Release:
    /// In v0.0.39 to v0.0.41, `DELETE job/7_1` signals all of job 7.
    TYPED_SIGNAL_DROPS_TASK: .."24.11.0", "slurmrestd/plugins/openapi/slurmctld/jobs.c";
    /// Deleting a QOS that does not exist crashes v0.0.37.
    UNKNOWN_QOS_DELETE_CRASH: .."23.02.0", "openapi/dbv0.0.37/qos.c; seen on 22.05.8";
    /// Changing an association without one of its TRES limits crashes v0.0.38.
    EMPTIED_TRES_CRASH: .."23.11.9", "NEWS of 23.11.9; seen on 22.05.8";
    /// A job's `argv` can crash the versions that use sbatch's option parser.
    ARGV_CRASH: .."22.05.9", "NEWS of 22.05.9; seen on 22.05.8";
    /// A job's `crontab` crashes slurmrestd.
    CRONTAB_CRASH: "23.02.0".."24.05.1", "NEWS of 23.11.8 and 24.05.1";
    /// An empty query or object is read as a null pointer, which some routes then follow.
    EMPTY_OBJECT_CRASH: "24.05.0".."24.05.2", "NEWS of 24.05.2; seen on 24.05.0";
}
