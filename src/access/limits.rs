//! The limits in effect for a choice, and what they mean for its smallest job.

use std::{collections::BTreeMap, fmt};

use serde::Serialize;

use super::{
    Rule, Verdict,
    choice::Reasons,
    precedence::{Measure, Sources},
};
use crate::model::{QosFlag, TimeSpan, Tres};

/// The tightest bound in effect on each measure of a job. What is absent is not limited.
///
/// Resources are named and counted as in [`Tres`].
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Limits<'a> {
    /// The time limit that a job may ask for.
    pub wall_time: Option<Bound<'a, TimeSpan>>,
    /// Jobs that run at once.
    pub running_jobs: Option<Bound<'a, u64>>,
    /// Jobs that are pending or running at once.
    pub submitted_jobs: Option<Bound<'a, u64>>,
    /// The resources of one job.
    pub tres_per_job: BTreeMap<&'a str, Bound<'a, u64>>,
    /// The resources of one job on each node.
    pub tres_per_node: BTreeMap<&'a str, Bound<'a, u64>>,
    /// The resources of all running jobs of the user, the account or the QOS.
    pub tres_in_use: BTreeMap<&'a str, Bound<'a, u64>>,
    /// Resources times minutes, of one job or of many.
    pub tres_minutes: BTreeMap<&'a str, Bound<'a, u64>>,
    /// The least that a job must ask for.
    pub min_tres: BTreeMap<&'a str, Bound<'a, u64>>,
}

/// A limit's value, and where it comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Bound<'a, T> {
    /// The value.
    pub value: T,
    /// Its name in sacctmgr or slurm.conf, such as `MaxJobsPerUser`.
    pub limit: &'static str,
    /// The level that set it.
    pub set_by: Level<'a>,
}

/// Where a limit is set. Each variant holds a name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(tag = "level", content = "name", rename_all = "snake_case")]
pub enum Level<'a> {
    /// The partition itself.
    Partition(&'a str),
    /// The partition's QOS.
    PartitionQos(&'a str),
    /// The job's QOS.
    Qos(&'a str),
    /// The user's association with this account, or an account above it that is private.
    Association(&'a str),
    /// The job's account, or one above it.
    Account(&'a str),
}

impl<'a> Limits<'a> {
    pub(super) fn of(sources: &Sources<'a>) -> Self {
        let mut limits = Self::default();
        sources.each_limit(|measure, bound| limits.tighten(measure, bound));
        let Some(partition) = sources.partition else {
            return limits;
        };
        let mut add = |measure, limit, value: Option<u64>, lifted_by: Option<QosFlag>| {
            if let Some(value) = value
                && !lifted_by.is_some_and(|flag| sources.qos_has(flag))
            {
                let set_by = Level::Partition(&partition.name);
                limits.tighten(
                    measure,
                    Bound {
                        value,
                        limit,
                        set_by,
                    },
                );
            }
        };
        let max_time = partition.max_time.value().map(TimeSpan::as_mins);
        let max_nodes = partition.max_nodes.value().map(u64::from);
        let min_nodes = (partition.min_nodes > 1).then_some(partition.min_nodes.into());
        let max_cpus = partition.max_cpus_per_node.value().map(u64::from);
        use {Measure::*, QosFlag::*};
        add(WallTime, "MaxTime", max_time, Some(PartitionTimeLimit));
        add(
            PerJob("node"),
            "MaxNodes",
            max_nodes,
            Some(PartitionMaxNodes),
        );
        add(
            Least("node"),
            "MinNodes",
            min_nodes,
            Some(PartitionMinNodes),
        );
        add(PerNode("cpu"), "MaxCPUsPerNode", max_cpus, None);
        limits
    }

    fn tighten(&mut self, measure: Measure<'a>, bound: Bound<'a, u64>) {
        let kept = match measure {
            Measure::WallTime => {
                let bound = Bound {
                    value: TimeSpan::from_mins(bound.value),
                    limit: bound.limit,
                    set_by: bound.set_by,
                };
                return self.wall_time.get_or_insert(bound).lower_to(bound);
            }
            Measure::Least(resource) => {
                let kept = self.min_tres.entry(resource).or_insert(bound);
                *kept = std::cmp::max_by_key(bound, *kept, |it| it.value);
                return;
            }
            Measure::RunningJobs => self.running_jobs.get_or_insert(bound),
            Measure::SubmittedJobs => self.submitted_jobs.get_or_insert(bound),
            Measure::PerJob(resource) => self.tres_per_job.entry(resource).or_insert(bound),
            Measure::PerNode(resource) => self.tres_per_node.entry(resource).or_insert(bound),
            Measure::InUse(resource) => self.tres_in_use.entry(resource).or_insert(bound),
            Measure::Minutes(resource) => self.tres_minutes.entry(resource).or_insert(bound),
        };
        kept.lower_to(bound);
    }
}

impl<T: Ord> Bound<'_, T> {
    fn lower_to(&mut self, other: Self) {
        if other.value < self.value {
            *self = other;
        }
    }
}

/// Finds the limits that stop even a job of one minute and one CPU on each of the fewest nodes.
pub(super) fn check(sources: &Sources, reasons: &mut Reasons) {
    let nodes = u64::from(sources.default_nodes);
    let is_billed_by_cpu = (sources.partition).is_some_and(|it| it.billing_weights.is_none());
    let needed = |resource| match resource {
        "cpu" | "node" | "mem" => nodes,
        "billing" if is_billed_by_cpu => nodes,
        _ => 0,
    };
    let rejected = (Verdict::Rejected, "no job is accepted");
    let blocked = (Verdict::Blocked, "no job can start");
    let denies = sources.deny_on_limit();
    let too_big = if denies { rejected } else { blocked };
    sources.each_limit(|measure, bound| {
        use Measure::*;
        let ((verdict, fate), resource) = match measure {
            SubmittedJobs if bound.value == 0 => (rejected, None),
            RunningJobs if bound.value == 0 => (blocked, None),
            WallTime if bound.value == 0 => (too_big, None),
            InUse(it) if bound.value < needed(it) && sources.is_overlooked(it, &bound) => {
                (blocked, Some(it))
            }
            PerJob(it) | InUse(it) | Minutes(it) if bound.value < needed(it) => (too_big, Some(it)),
            PerNode(it) if bound.value == 0 && needed(it) > 0 => (too_big, Some(it)),
            Least(it) if bound.value > needed(it) => (when_too_small(denies), Some(it)),
            _ => return,
        };
        let value = match resource {
            Some(resource) => Tres::from_iter([(resource, bound.value)]).to_string(),
            None => bound.value.to_string(),
        };
        let Bound { limit, set_by, .. } = bound;
        let message = format!("{set_by} has {limit} {value}: {fate}");
        reasons.add(Rule::Limit, verdict, message);
    });
}

/// A bigger job would pass, so a least size is no ground to leave an option out of a form.
pub(super) fn when_too_small(is_refused: bool) -> (Verdict, &'static str) {
    match is_refused {
        true => (Verdict::Unknown, "a job that asks for less is rejected"),
        false => (Verdict::Allowed, "a job that asks for less will not start"),
    }
}

impl fmt::Display for Level<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Partition(name) => write!(f, "partition {name}"),
            Self::PartitionQos(name) => write!(f, "the partition's QOS {name}"),
            Self::Qos(name) => write!(f, "QOS {name}"),
            Self::Association(account) => write!(f, "the user's association with {account}"),
            Self::Account(name) => write!(f, "account {name}"),
        }
    }
}
