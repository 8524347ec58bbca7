//! Whether a job is too big. It is then refused, or else left pending forever.

use super::{jobs::Run, state::State};
use crate::{
    access::{Choice, Level, Limits, Verdict},
    mock::errno::{self, Errno},
    model::{Job, Limit, MemoryPer, Partition, PartitionState, QosFlag},
};

/// Why a job that was accepted will never start, as Slurm's code.
type StuckReason = Option<String>;

const NO_NODES: &str = "BadConstraints";

impl State {
    pub(super) fn check_size(
        &self,
        run: &Run,
        choice: &Choice,
        partition: &Partition,
    ) -> Result<StuckReason, Errno> {
        let job = &run.job;
        match self.exceeds_partition(job, partition) {
            Some((errno, _)) if self.enforcement().partitions => return Err(errno),
            Some((_, reason)) => return Ok(Some(reason.into())),
            None => {}
        }
        // Slurm looks for a held job's nodes only once it is released, when it is too late to refuse.
        let lacks_nodes = (!self.could_place(run, &partition.name)).then_some(NO_NODES);
        if lacks_nodes.is_some()
            && run.hold.is_none()
            && run.stuck_reason.as_deref() != Some(NO_NODES)
        {
            return Err(errno::NO_SUCH_NODES);
        }
        let limits = choice.limits();
        let most = limits.submitted_jobs.as_ref();
        let is_one_too_many =
            most.is_some_and(|most| self.submitted_with(run, &most.set_by) > most.value);
        let exceeded = exceeds_limits(job, &limits);
        let denies = |qos| self.has_flag(qos, QosFlag::DenyOnLimit);
        if is_one_too_many || exceeded.is_some() && (denies(&job.qos) || denies(&partition.qos)) {
            return Err(errno::POLICY);
        }
        let down = (partition.state == Some(PartitionState::Down)).then_some("PartitionDown");
        let blocked = (choice.verdict == Verdict::Blocked).then_some("PartitionConfig");
        Ok((down.map(Into::into).or(exceeded)).or(blocked.or(lacks_nodes).map(Into::into)))
    }

    /// If the job exceeds a limit of its partition: the error under `EnforcePartLimits`, and the
    /// pending reason without it.
    fn exceeds_partition(&self, job: &Job, partition: &Partition) -> Option<(Errno, &'static str)> {
        let is_bound = |exemption| !self.has_flag(&job.qos, exemption);
        let is_too_wide = Limit::At(job.node_count) > partition.max_nodes;
        let is_too_long = job.time_limit > Some(partition.max_time);
        let is_too_narrow = job.node_count < partition.min_nodes;
        let is_too_big = match (job.memory, partition.max_memory) {
            (Some(MemoryPer::Node(wanted)), Some(MemoryPer::Node(most))) => {
                wanted > most && most.bytes() > 0
            }
            _ => false,
        };
        if partition.state == Some(PartitionState::Down) {
            None
        } else if job.cpus > partition.total_cpus {
            Some((errno::TOO_MANY_CPUS, "PartitionConfig"))
        } else if job.node_count > partition.total_nodes
            || is_too_narrow && is_bound(QosFlag::PartitionMinNodes)
            || is_too_wide && is_bound(QosFlag::PartitionMaxNodes)
        {
            Some((errno::INVALID_NODE_COUNT, "PartitionNodeLimit"))
        } else if is_too_long && is_bound(QosFlag::PartitionTimeLimit) {
            Some((errno::INVALID_TIME_LIMIT, "PartitionTimeLimit"))
        } else if is_too_big {
            Some((errno::INVALID_MEMORY, "MaxMemPerLimit"))
        } else {
            None
        }
    }

    /// How many of its user's jobs would count against a limit on submissions, with this one.
    fn submitted_with(&self, new: &Run, level: &Level) -> u64 {
        let counts = |run: &&Run| match level {
            _ if run.user() != new.user() || run.job.raw_id == new.job.raw_id => false,
            Level::Qos(_) => run.job.qos == new.job.qos,
            Level::Partition(_) | Level::PartitionQos(_) => run.job.partition == new.job.partition,
            Level::Association(_) | Level::Account(_) => run.job.account == new.job.account,
        };
        let runs = self.unfinished_jobs().filter(counts).chain([new]);
        runs.map(|run| run.job_count() as u64).sum()
    }

    fn has_flag(&self, qos: &Option<String>, flag: QosFlag) -> bool {
        let qos = qos.as_ref().and_then(|name| self.database.find_qos(name));
        qos.is_some_and(|qos| qos.flags.contains(&flag))
    }
}

/// Slurm's code for the first limit that the job breaks by itself.
fn exceeds_limits(job: &Job, limits: &Limits) -> StuckReason {
    let owner = |level: &Level| match level {
        Level::Qos(_) | Level::PartitionQos(_) => "QOS",
        _ => "Assoc",
    };
    if let Some(bound) = &limits.wall_time
        && job.time_limit > Some(Limit::At(bound.value))
    {
        let owner = owner(&bound.set_by);
        return Some(format!("{owner}MaxWallDurationPerJobLimit"));
    }
    let mut minimums = limits.min_tres.iter();
    if let Some((name, _)) =
        minimums.find(|(name, least)| job.tres_requested.get(name).unwrap_or(0) < least.value)
    {
        let reason = match name.as_str() {
            "cpu" => "QOSMinCpuNotSatisfied",
            "node" => "QOSMinNode",
            "mem" => "QOSMinMemory",
            "billing" => "QOSMinBilling",
            _ => "QOSMinGRES",
        };
        return Some(reason.into());
    }
    let mut bounds = limits.tres_per_job.iter().chain(&limits.tres_in_use);
    let (name, bound) =
        bounds.find(|(name, bound)| job.tres_requested.get(name) > Some(bound.value))?;
    let owner = owner(&bound.set_by);
    let (resource, suffix) = match (name.as_str(), &*bound.limit, owner) {
        ("cpu", ..) => ("Cpu", "Limit"),
        ("node", ..) => ("Node", "Limit"),
        ("mem", "GrpTRES", _) => ("Mem", "Limit"),
        ("mem", _, "Assoc") => ("Mem", ""),
        ("mem", ..) => ("Memory", ""),
        ("billing", ..) => ("Billing", ""),
        _ => ("GRES", ""),
    };
    Some(match &*bound.limit {
        "GrpTRES" => format!("{owner}Grp{resource}{suffix}"),
        "MaxTRESPerAccount" => format!("Max{resource}PerAccount"),
        "MaxTRESPerUser" => format!("QOSMax{resource}PerUser{suffix}"),
        _ => format!("{owner}Max{resource}PerJob{suffix}"),
    })
}
