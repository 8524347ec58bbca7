//! What squeue can print of a job.

use slurmrest::model::{
    ExitStatus, Job, JobDetails, JobFlag, JobId, JobOption, JobState, Limit, Release, TimeSpan,
    Timestamp,
};

use super::{
    files::{self, Files},
    queue::is_of_array,
    rows::Row,
    spelling,
};
use crate::stand_ins::{
    format::{self, Cell, Field, Scale, TimeFormat, Unit, or, tasks},
    report,
};

const NOT_APPLICABLE: &str = "N/A";
/// Slurm takes any longer time for a mistake.
const LONGEST_SPAN: i64 = 365 * 24 * 3600;
/// An id is cut here, whatever its column's width.
const LONGEST_ID: usize = 31;
/// In a federation, the bits of a job's number from this one up are its cluster's.
const CLUSTER_BIT: u32 = 26;

/// How values are written in one listing.
pub struct Style {
    pub release: Release,
    pub now: Timestamp,
    pub times: TimeFormat,
    pub scale: Scale,
    pub expands_patterns: bool,
}

pub struct Line<'a> {
    row: &'a Row,
    job: &'a Job,
    details: &'a JobDetails,
    style: &'a Style,
}

pub type Value = fn(&Line<'_>) -> Cell;

const fn field(name: &'static str, heading: &'static str, value: Value) -> Field<Value> {
    Field::new(name, heading, value)
}

#[rustfmt::skip]
pub static FIELDS: &[Field<Value>] = &[
    // Which job it is.
    field("JobArrayID", "JOBID", |line| line.id()).letter('i'),
    field("JobID", "JOBID", |line| line.job.raw_id.into()).letter('A'),
    field("ArrayJobID", "ARRAY_JOB_ID", |line| line.array().into()).letter('F'),
    field("ArrayTaskID", "ARRAY_TASK_ID", |line| or_na(line.tasks())).letter('K'),
    field("HetJobID", "HET_JOB_ID", |line| or_na(line.component().map(|(leader, _)| leader))).aliases(&["PackJobID"]),
    field("HetJobOffset", "HET_JOB_OFFSET", |line| or_na(line.component().map(|(_, offset)| offset))).aliases(&["PackJobOffset"]),
    field("HetJobIDSet", "HET_JOB_ID_SET", |line| or_na(line.details.component_ids.as_ref())).aliases(&["PackJobIDSet"]),
    field("SLUID", "SLUID", |line| text(&line.job.sluid)).letter('s').since(25, 11),
    field("Name", "NAME", |line| line.job.name.as_str().into()).letter('j'),
    field("Cluster", "CLUSTER", |line| text(&line.details.cluster)),

    // Whose it is.
    field("UserName", "USER", |line| spelling::user(line.job).into_owned().into()).letter('u'),
    field("UserID", "UID", |line| line.job.user_id.unwrap_or(0).into()).letter('U'),
    field("GroupName", "GROUP", |line| spelling::group(line.job).into_owned().into()).letter('g'),
    field("GroupID", "GROUP", |line| line.job.group_id.unwrap_or(0).into()).letter('G'),
    field("Account", "ACCOUNT", |line| text(&line.job.account)).letter('a'),
    field("AssocID", "ASSOC_ID", |line| line.job.association_id.unwrap_or(0).into()),
    field("WCKey", "WCKEY", |line| spelling::wckey(line.job).map_or(Cell::Null, Cell::from)).letter('w'),
    field("MCSLabel", "MCSLABEL", |line| text(&line.job.mcs_label)),

    // Where it stands.
    field("State", "STATE", |line| spelling::state(line.job).into()).letter('T'),
    field("StateCompact", "ST", |line| spelling::short_state(line.job).into()).letter('t'),
    field("Reason", "REASON", |line| spelling::reason(line.job).into()).letter('r'),
    field("ReasonList", "NODELIST(REASON)", |line| line.nodes_or_reason()).letter('R').whole_heading(),
    field("Partition", "PARTITION", |line| line.job.partition.as_str().into()).letter('P'),
    field("QOS", "QOS", |line| text(&line.job.qos)).letter('q'),
    field("Reservation", "RESERVATION", |line| text(&line.job.reservation)).letter('v'),
    field("Priority", "PRIORITY", |line| format!("{:.14}", f64::from(line.priority()) / f64::from(u32::MAX)).into()).letter('p'),
    field("PriorityLong", "PRIORITY", |line| line.priority().into()).letter('Q'),
    field("Nice", "NICE", |line| line.job.nice.into()).letter('y'),
    field("Dependency", "DEPENDENCY", |line| text(&line.job.dependency)).letter('E'),
    field("Requeue", "REQUEUE", |line| u8::from(line.job.requeue).into()),
    field("RestartCnt", "RESTART_COUNT", |line| line.job.restarts.into()),
    field("exit_code", "EXIT_CODE", |line| line.exit(spelling::exit(line.job))),
    field("DerivedEC", "DERIVED_EC", |line| line.exit(spelling::derived_exit(line.job))),

    // Times.
    field("SubmitTime", "SUBMIT_TIME", |line| line.time(line.job.submit_time)).letter('V'),
    field("EligibleTime", "ELIGIBLE_TIME", |line| line.time(line.job.eligible_time)),
    field("AccrueTime", "ACCRUE_TIME", |line| line.time(line.job.accrue_time)),
    field("LastSchedEval", "LAST_SCHED_EVAL", |line| line.time(line.job.last_scheduled_time)),
    field("StartTime", "START_TIME", |line| line.time(spelling::start(line.job))).letter('S'),
    field("EndTime", "END_TIME", |line| line.end()).letter('e'),
    field("Deadline", "DEADLINE", |line| line.time(line.job.deadline)),
    field("PreemptTime", "PREEMPT_TIME", |line| line.time(line.details.preempt_time)),
    // Slurm takes the instant for a number of minutes.
    field("ResizeTime", "RESIZE_TIME", |line| line.details.resize_time.map_or(NOT_APPLICABLE, |_| "INVALID").into()),
    field("PendingTime", "PENDING_TIME", |line| line.pending_seconds().into()),
    field("TimeUsed", "TIME", |line| Cell::Whole(span(Some(line.job.run_time(line.style.now))))).letter('M'),
    field("TimeLimit", "TIME_LIMIT", |line| line.if_limited(|| span(line.job.time_limit.and_then(Limit::value)))).letter('l'),
    field("TimeLeft", "TIME_LEFT", |line| line.if_limited(|| seconds(time_left(line.job, line.style.now).unwrap_or(0)))).letter('L'),
    field("MinTime", "TIME_MIN", |line| span(line.details.min_time).into()),
    field("DelayBoot", "DELAY_BOOT", |line| span(line.details.delay_boot).into()),

    // Nodes.
    field("NodeList", "NODELIST", |line| nodes(&line.job.nodes)).letter('N').whole_heading(),
    field("SchedNodes", "SCHEDNODES", |line| line.since_v39("SchedNodes", line.job.planned_nodes.clone()).map_or(Cell::Null, Cell::Whole)).letter('Y').whole_heading(),
    field("ReqNodes", "REQ_NODES", |line| nodes(&line.job.required_nodes)).letter('n'),
    field("ExcNodes", "EXC_NODES", |line| nodes(&line.job.excluded_nodes)).since(24, 5),
    field("", "EXC_NODES", |line| nodes(&line.job.excluded_nodes)).letter('x'),
    field("BatchHost", "EXEC_HOST", |line| line.host().as_deref().unwrap_or("n/a").into()).letter('B'),
    field("NumNodes", "NODES", |line| line.job.node_count.into()).letter('D'),
    field("MaxNodes", "MAX_NODES", |line| line.details.max_nodes.unwrap_or(line.job.node_count).into()),
    field("Feature", "FEATURES", |line| text(&line.job.constraint)).letter('f'),
    field("Prefer", "PREFER", |line| text(&line.details.preferred_features)).since(22, 5),
    field("Contiguous", "CONTIGUOUS", |line| line.option(JobOption::Contiguous)).letter('O'),
    field("Reboot", "REBOOT", |line| line.option(JobOption::Reboot)),
    field("OverSubscribe", "OVER_SUBSCRIBE", |line| spelling::sharing(line.job, line.style.release).0.into()).letter('h').aliases(&["Shared"]),
    field("Exclusive", "EXCLUSIVE", |line| spelling::sharing(line.job, line.style.release).1.into()).since(26, 5),
    field("SegmentSize", "SEGMENT_SIZE", |line| or_na(line.details.segment_size)).since(25, 5),
    field("ReqSwitch", "REQ_SWITCH", |line| line.since_v39("ReqSwitch", line.details.switches).unwrap_or(0).into()),
    field("Wait4Switch", "WAIT4SWITCH", |line| span(line.since_v39("Wait4Switch", line.details.switch_wait)).into()),
    field("Network", "NETWORK", |line| text(line.since_v39("Network", &line.details.network))),

    // CPUs and tasks.
    field("NumCPUs", "CPUS", |line| line.job.cpus.into()).letter('C'),
    field("MaxCPUs", "MAX_CPUS", |line| line.details.max_cpus.unwrap_or(line.job.cpus).into()),
    field("MinCPUs", "MIN_CPUS", |line| line.count(line.details.min_cpus_per_node.or(Some(0))).into()).letter('c'),
    field("NumTasks", "TASKS", |line| line.job.tasks.unwrap_or(u32::MAX - 1).into()),
    field("CPUsPerTask", "CPUS_PER_TASK", |line| spelling::cpus_per_task(line.job).into()).aliases(&["cpus-per-task"]),
    field("Sockets", "SOCKETS_PER_NODE", |line| line.count(line.details.sockets_per_node).into()).letter('H'),
    field("Cores", "CORES_PER_SOCKET", |line| line.count(line.details.cores_per_socket).into()).letter('I'),
    field("Threads", "THREADS_PER_CORE", |line| line.count(line.details.threads_per_core).into()).letter('J'),
    field("SCT", "S:C:T", |line| line.layout()).letter('z'),
    field("NTPerNode", "NTASKS_PER_NODE", |line| line.details.tasks_per_node.unwrap_or(0).into()),
    field("NTPerSocket", "NTASKS_PER_SOCKET", |line| or_na(line.details.tasks_per_socket)),
    field("NTPerCore", "NTASKS_PER_CORE", |line| or_na(line.details.tasks_per_core)),
    field("CoreSpec", "CORE_SPEC", |line| line.core_spec()).letter('X'),
    // No option of Slurm's sets these three.
    field("NTPerBoard", "NTASKS_PER_BOARD", |_| 0.into()),
    field("SPerBoard", "SOCKETS_PER_BOARD", |_| 0.into()),
    field("BoardsPerNode", "BOARDS_PER_NODE", |_| 0.into()),

    // Other resources.
    field("MinMemory", "MIN_MEMORY", |line| spelling::mebibytes(spelling::memory(line.job), line.style.scale).into()).letter('m'),
    field("MinTmpDisk", "MIN_TMP_DISK", |line| spelling::mebibytes(line.details.tmp_disk, line.style.scale).into()).letter('d'),
    field("tres-alloc", "TRES_ALLOC", |line| or_na(spelling::current_tres(line.job))).aliases(&["Tres"]),
    field("tres-per-job", "TRES_PER_JOB", |line| or_na(line.details.tres_per_job.as_ref())),
    field("tres-per-node", "TRES_PER_NODE", |line| or_na(line.details.tres_per_node.as_ref())).letter('b').aliases(&["Gres"]),
    field("tres-per-socket", "TRES_PER_SOCKET", |line| or_na(line.details.tres_per_socket.as_ref())),
    field("tres-per-task", "TRES_PER_TASK", |line| or_na(line.details.tres_per_task.as_ref())),
    field("tres-bind", "TRES_BIND", |line| or_na(line.details.tres_bind.as_ref())),
    field("tres-freq", "TRES_FREQ", |line| or_na(line.details.tres_frequency.as_ref())),
    field("cpus-per-tres", "CPUS_PER_TRES", |line| or_na(line.details.cpus_per_tres.as_ref())),
    field("mem-per-tres", "MEM_PER_TRES", |line| or_na(line.details.memory_per_tres.as_ref())),
    field("Licenses", "LICENSES", |line| text(&line.job.licenses)).letter('W'),
    field("LicensesAlloc", "LICENSES_ALLOC", |line| text(&line.details.licenses_allocated)).since(25, 5),
    field("BurstBuffer", "BURST_BUFFER", |line| text(&line.details.burst_buffer)),
    field("BurstBufferState", "BURST_BUFFER_STATE", |line| text(&line.details.burst_buffer_state)),

    // What it runs.
    field("Command", "COMMAND", |line| text(&line.job.command)).letter('o'),
    field("WorkDir", "WORK_DIR", |line| text(&line.job.working_directory)).letter('Z'),
    field("StdIn", "STDIN", |line| text(&line.details.standard_input)),
    field("StdOut", "STDOUT", |line| text(&line.output_files().output)),
    field("StdErr", "STDERR", |line| text(&line.output_files().error)),
    field("BatchFlag", "BATCH_FLAG", |line| u8::from(line.details.is_batch).into()),
    field("CronJob", "CRON_JOB", |line| if line.details.has(JobOption::Cron) { "Yes" } else { "No" }.into()).since(25, 5),
    field("AllocNodes", "ALLOC_NODES", |line| text(line.since_v39("AllocNodes", &line.details.submit_host))),
    field("AllocSID", "ALLOC_SID", |_| not_given("AllocSID", "0")),
    field("Container", "CONTAINER", |line| text(&line.details.container)),
    field("ContainerID", "CONTAINERID", |line| text(&line.details.container_id)).since(23, 2),
    field("ContainerType", "CONTAINERTYPE", |line| text(&line.details.container_type)).since(26, 5),
    field("Profile", "PROFILE", |line| line.profile()),
    field("Comment", "COMMENT", |line| text(&line.job.comment)).letter('k'),
    field("admin_comment", "ADMIN_COMMENT", |line| text(&line.job.admin_comment)),
    field("system_comment", "SYSTEM_COMMENT", |line| text(&line.details.system_comment)),

    // Federations.
    field("Origin", "ORIGIN", |line| line.details.origin.as_deref().unwrap_or("NA").into()),
    field("OriginRaw", "ORIGIN_RAW", |line| match line.job.raw_id >> CLUSTER_BIT { 0 => "NA".into(), cluster => cluster.into() }),
    field("ClusterFeature", "CLUSTER_FEATURES", |line| text(&line.details.cluster_features)),
    field("SiblingsActive", "ACTIVE_SIBLINGS", |line| or(spelling::active_siblings(line.job), "NA").into()),
    field("SiblingsViable", "VIABLE_SIBLINGS", |line| or(&line.details.viable_siblings, "NA").into()),
    field("SiblingsActiveRaw", "ACTIVE_SIBLINGS_RAW", |line| line.cluster_numbers()),
    field("SiblingsViableRaw", "VIALBLE_SIBLINGS_RAW", |line| line.cluster_numbers()),
];

impl<'a> Line<'a> {
    pub fn new(row: &'a Row, style: &'a Style) -> Self {
        Self {
            row,
            job: &row.job,
            details: &row.job.details,
            style,
        }
    }

    fn id(&self) -> Cell {
        let Some(tasks) = &self.row.tasks else {
            return self.job.id.to_string().into();
        };
        let mut id = format!("{}_[{tasks}]", self.job.id.base());
        if tasks::has_chosen_room() {
            return Cell::Whole(id);
        }
        id.truncate(LONGEST_ID);
        id.into()
    }

    fn array(&self) -> u32 {
        if is_of_array(self.job) {
            return self.job.id.base();
        }
        self.job.raw_id
    }

    fn tasks(&self) -> Option<String> {
        match self.job.id {
            JobId::Task { index, .. } => Some(index.to_string()),
            _ => self.row.tasks.clone(),
        }
    }

    fn component(&self) -> Option<(u32, u32)> {
        match self.job.id {
            JobId::Component { leader, offset } => Some((leader, offset)),
            _ => None,
        }
    }

    fn nodes_or_reason(&self) -> Cell {
        use JobState::{Deadline, Failed, OutOfMemory, Pending, Timeout};

        let (state, flags) = (&self.job.state, &self.job.state_flags);
        let has_reason = matches!(state, Pending | Timeout | OutOfMemory | Deadline | Failed)
            || flags.contains(&JobFlag::StageOut);
        if has_reason && !flags.contains(&JobFlag::Completing) {
            return format!("({})", spelling::reason(self.job)).into();
        }
        nodes(&self.job.nodes)
    }

    fn priority(&self) -> u32 {
        let in_partition = self.row.in_partition.map(|(_, priority)| priority);
        in_partition.or(self.job.priority).unwrap_or(0)
    }

    /// Before Slurm 23.02 it is the status that `wait` gave.
    fn exit(&self, exit: ExitStatus) -> Cell {
        if self.style.release >= Release::new(23, 2) {
            return exit.to_string().into();
        }
        u16::from_be_bytes([exit.code, exit.signal].map(Option::unwrap_or_default)).into()
    }

    fn time(&self, time: Option<Timestamp>) -> Cell {
        self.style.times.show_or(time, NOT_APPLICABLE).into()
    }

    fn end(&self) -> Cell {
        match spelling::end(self.job) {
            Some(Limit::Unlimited) => "NONE".into(),
            end => self.time(end.and_then(Limit::value)),
        }
    }

    fn pending_seconds(&self) -> u64 {
        let now = self.style.now;
        let until = spelling::start(self.job).map_or(now, |start| start.min(now));
        until.since(self.job.submit_time.unwrap_or(now)).as_secs()
    }

    fn if_limited(&self, text: impl Fn() -> String) -> Cell {
        match self.job.time_limit {
            None => "NOT_SET".into(),
            Some(Limit::Unlimited) => "UNLIMITED".into(),
            Some(Limit::At(_)) => Cell::Whole(text()),
        }
    }

    fn since_v39<T>(&self, name: &str, value: T) -> T {
        spelling::told_since(self.style.release, (23, 2), name);
        value
    }

    /// Where its script runs or, if it has none, where it was submitted.
    fn host(&self) -> &Option<String> {
        if self.details.is_batch {
            return &self.job.batch_host;
        }
        self.since_v39("AllocNodes", &self.details.submit_host)
    }

    fn option(&self, option: JobOption) -> Cell {
        u8::from(self.details.has(option)).into()
    }

    fn count(&self, count: Option<u16>) -> String {
        let with_unit = |count: u16| format::size(count.into(), Unit::One, self.style.scale);
        or(count.map(with_unit), "*")
    }

    fn layout(&self) -> Cell {
        let counts = spelling::layout(self.job).map(|count| self.count(count));
        counts.join(":").into()
    }

    fn core_spec(&self) -> Cell {
        match self.details.specialized_threads {
            Some(threads) => format!("{threads} Threads").into(),
            None => or_na(self.details.specialized_cores),
        }
    }

    fn output_files(&self) -> Files {
        if self.style.expands_patterns {
            return files::expanded(self.job);
        }
        files::as_typed(self.job, self.style.release)
    }

    fn profile(&self) -> Cell {
        let kinds = self.details.profile.iter().map(|kind| {
            let (first, rest) = kind.split_at_checked(1).unwrap_or_default();
            first.to_uppercase() + &rest.to_lowercase()
        });
        or(kinds, "NotSet").into()
    }

    fn cluster_numbers(&self) -> Cell {
        if self.details.viable_siblings.is_empty() {
            return "NA".into();
        }
        not_given("siblings by number", "NA")
    }
}

/// The seconds until the job reaches its limit, if it has one. Negative once it is past it.
pub fn time_left(job: &Job, now: Timestamp) -> Option<i64> {
    let limit = job.time_limit?.value()?.as_secs();
    Some(limit.cast_signed() - job.run_time(now).as_secs().cast_signed())
}

fn text(text: &Option<String>) -> Cell {
    text.as_ref().map_or(Cell::Null, Cell::from)
}

fn or_na(value: Option<impl Into<Cell>>) -> Cell {
    value.map_or_else(|| NOT_APPLICABLE.into(), Into::into)
}

fn not_given(name: &str, placeholder: &str) -> Cell {
    report::not_given(format_args!("a job's {name}"));
    placeholder.into()
}

fn nodes(list: &Option<String>) -> Cell {
    Cell::Whole(spelling::nodes(list))
}

fn span(span: Option<TimeSpan>) -> String {
    seconds(span.unwrap_or_default().as_secs().cast_signed())
}

fn seconds(seconds: i64) -> String {
    match seconds {
        0..=LONGEST_SPAN => format::short_duration(TimeSpan::from_secs(seconds.cast_unsigned())),
        _ => "INVALID".to_owned(),
    }
}
