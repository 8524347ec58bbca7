//! How squeue and `scontrol show job` spell the parts of a job.

use std::borrow::Cow;

use slurmrest::model::{
    ExitStatus, Job, JobFlag, JobState, Limit, Memory, MemoryPer, Release, Sharing, Timestamp,
};

use crate::stand_ins::{
    format::{self, Scale, Unit},
    report,
};

/// A longer list of nodes is left as it was typed, rather than expanded to be sorted.
const MOST_NODES: u64 = 100_000;

/// The flags that take the place of a job's state, the strongest first, with their abbreviations.
static FLAGS: [(JobFlag, Option<&str>); 13] = [
    (JobFlag::Completing, Some("CG")),
    (JobFlag::StageOut, Some("SO")),
    (JobFlag::Configuring, Some("CF")),
    (JobFlag::Expediting, None),
    (JobFlag::Resizing, Some("RS")),
    (JobFlag::Requeued, Some("RQ")),
    (JobFlag::RequeueFederation, Some("RF")),
    (JobFlag::RequeueHold, Some("RH")),
    (JobFlag::SpecialExit, Some("SE")),
    (JobFlag::Stopped, Some("ST")),
    (JobFlag::Revoked, Some("RV")),
    (JobFlag::ReservationDeleted, Some("RD")),
    (JobFlag::Signaling, Some("SI")),
];

/// A value that slurmrestd sends only from a release on.
pub fn told_since(release: Release, (major, minor): (u16, u16), what: &str) {
    if release < Release::new(major, minor) {
        report::not_given(format_args!(
            "a job's {what} before Slurm {major}.{minor:02}"
        ));
    }
}

pub fn state(job: &Job) -> &str {
    let mut flags = FLAGS.iter().map(|(flag, _)| flag);
    let flag = flags.find(|flag| job.state_flags.contains(flag));
    flag.map_or(job.state.as_str(), JobFlag::as_str)
}

pub fn short_state(job: &Job) -> &'static str {
    let mut flags = (FLAGS.iter()).filter(|(flag, _)| job.state_flags.contains(flag));
    (flags.find_map(|(_, short)| *short)).unwrap_or(match job.state {
        JobState::Pending => "PD",
        JobState::Running => "R",
        JobState::Suspended => "S",
        JobState::Completed => "CD",
        JobState::Cancelled => "CA",
        JobState::Failed => "F",
        JobState::Timeout => "TO",
        JobState::NodeFail => "NF",
        JobState::Preempted => "PR",
        JobState::BootFail => "BF",
        JobState::Deadline => "DL",
        JobState::OutOfMemory => "OOM",
        _ => "?",
    })
}

pub fn reason_code(job: &Job) -> &str {
    job.reason.as_deref().unwrap_or("None")
}

pub fn reason(job: &Job) -> &str {
    job.reason_details.as_deref().unwrap_or(reason_code(job))
}

pub fn user(job: &Job) -> Cow<'_, str> {
    name_or_id(&job.user, job.user_id, "user")
}

pub fn group(job: &Job) -> Cow<'_, str> {
    name_or_id(&job.group, job.group_id, "group")
}

fn name_or_id<'a>(name: &'a Option<String>, id: Option<u32>, kind: &str) -> Cow<'a, str> {
    name.as_deref().map(Cow::from).unwrap_or_else(|| {
        report::not_given(format_args!(
            "the name of every {kind}, so some are numbers"
        ));
        id.unwrap_or_default().to_string().into()
    })
}

pub fn wckey(job: &Job) -> Option<&str> {
    (job.wckey.as_deref()).or(job.details.has_blank_wckey.then_some("*"))
}

/// When it started, or is expected to.
pub fn start(job: &Job) -> Option<Timestamp> {
    job.start_time.or(job.expected_start_time)
}

/// When it ended, or is expected to. `Unlimited` if it has a start but neither.
pub fn end(job: &Job) -> Option<Limit<Timestamp>> {
    let is_endless = job.time_limit == Some(Limit::Unlimited) && start(job).is_some();
    let end = job.end_time.or(job.expected_end_time).map(Limit::At);
    end.or(is_endless.then_some(Limit::Unlimited))
}

/// Slurm stores a bare 1 when it fails a job itself, and prints that as signal 1.
pub fn exit(job: &Job) -> ExitStatus {
    use JobState::{BootFail, Deadline, Failed, NodeFail};

    let is_slurms = matches!(job.state, Failed | NodeFail | BootFail | Deadline)
        && reason_code(job) != "NonZeroExitCode";
    match job.exit {
        Some(exit) if is_slurms && exit.code == Some(1) => ExitStatus::signalled(1),
        exit => exit.unwrap_or(ExitStatus::exited(0)),
    }
}

pub fn derived_exit(job: &Job) -> ExitStatus {
    job.derived_exit.unwrap_or(ExitStatus::exited(0))
}

/// The memory for each node or each CPU.
pub fn memory(job: &Job) -> Option<Memory> {
    (job.memory).map(|(MemoryPer::Cpu(amount) | MemoryPer::Node(amount))| amount)
}

pub fn mebibytes(amount: Option<Memory>, scale: Scale) -> String {
    format::size(amount.map_or(0, Memory::mib) as f64, Unit::Mega, scale)
}

/// What it was given or, failing that, asked for.
pub fn current_tres(job: &Job) -> Option<String> {
    let mut both = [&job.tres_allocated, &job.tres_requested].into_iter();
    both.find(|tres| !tres.is_empty()).map(format::tres)
}

/// A list of nodes, sorted and with ranges.
pub fn nodes(list: &Option<String>) -> String {
    let list = list.as_deref().unwrap_or_default();
    match format::hostlist(list, MOST_NODES) {
        Ok(nodes) => format::sorted_nodes(nodes.iter()),
        Err(_) => list.to_owned(),
    }
}

/// The values of `OverSubscribe` and `Exclusive`, which were one before Slurm 26.05.
pub fn sharing(job: &Job, release: Release) -> (&'static str, &'static str) {
    if job.details.sharing.is_none() {
        report::not_given("a job's OverSubscribe and Exclusive, which are shown as NO");
    }
    let (before, after) = match job.details.sharing {
        Some(Sharing::Exclusive) => ("NO", ("NO", "NODE")),
        Some(Sharing::Oversubscribe) => ("YES", ("YES", "NO")),
        Some(Sharing::User) => ("USER", ("NO", "USER")),
        Some(Sharing::Mcs) => ("MCS", ("NO", "MCS")),
        Some(Sharing::Topology) => ("TOPO", ("NO", "TOPO")),
        _ => ("OK", ("NO", "NO")),
    };
    if release < Release::new(26, 5) {
        return (before, "");
    }
    after
}

/// Up to v0.0.38 slurmrestd leaves it out, but the controller works out the CPUs of a node from it.
pub fn cpus_per_task(job: &Job) -> u16 {
    job.cpus_per_task.unwrap_or_else(|| {
        report::not_given("a job's CPUs per task, which are worked out from those per node");
        let details = &job.details;
        details.min_cpus_per_node.unwrap_or(1) / details.tasks_per_node.unwrap_or(1).max(1)
    })
}

/// The sockets of a node, cores of a socket and threads of a core that it asked for.
pub fn layout(job: &Job) -> [Option<u16>; 3] {
    let details = &job.details;
    [
        details.sockets_per_node,
        details.cores_per_socket,
        details.threads_per_core,
    ]
}

/// The clusters of a federation that have the job now.
pub fn active_siblings(job: &Job) -> Vec<String> {
    let listed = [&job.siblings[..], &job.queued_on].concat();
    if listed.is_empty() && job.details.origin.is_some() {
        return Vec::from_iter(job.details.cluster.clone());
    }
    listed
}
