//! All limits on a job, and what they mean for the smallest one.

use super::{
    limit_fields::Measure,
    limits::{Bound, Level},
    precedence::LimitSources,
    verdict::{Reasons, Rule, Verdict},
};
use crate::model::{QosFlag, TimeSpan, Tres};

/// Calls `found` with the limits of the QOS and associations, together with the partition's own.
pub(super) fn each_in_effect(sources: &LimitSources, mut found: impl FnMut(Measure, Bound<u64>)) {
    sources.each_limit(&mut found);
    let Some(partition) = sources.partition else {
        return;
    };
    let mut add = |measure, name, value: Option<u64>| {
        if let Some(value) = value {
            let level = Level::Partition(partition.name.clone());
            found(measure, Bound::new(name, value, level));
        }
    };
    if !sources.qos_has(QosFlag::PartitionTimeLimit) {
        let minutes = partition.max_time.value().map(TimeSpan::as_mins);
        add(Measure::WallTime, "MaxTime", minutes);
    }
    if !sources.qos_has(QosFlag::PartitionMaxNodes) {
        let nodes = partition.max_nodes.value().map(u64::from);
        add(Measure::PerJob("node"), "MaxNodes", nodes);
    }
    if !sources.qos_has(QosFlag::PartitionMinNodes) {
        let nodes = (partition.min_nodes > 1).then_some(partition.min_nodes.into());
        add(Measure::Minimum("node"), "MinNodes", nodes);
    }
    let cpus = partition.max_cpus_per_node.value().map(u64::from);
    add(Measure::PerNode("cpu"), "MaxCPUsPerNode", cpus);
}

/// Finds the limits that stop even a job of one minute and one CPU on each of the fewest nodes.
pub(super) fn check(sources: &LimitSources, reasons: &mut Reasons) {
    let nodes = u64::from(sources.default_nodes);
    let is_billed_by_cpu =
        (sources.partition).is_some_and(|partition| partition.billing_weights.is_none());
    let needed = |resource: &str| match resource {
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
        let resource = measure.resource();
        let needed = resource.map_or(1, needed);
        let (verdict, consequence) = match measure {
            Minimum(_) if bound.value > needed => when_too_small(denies),
            PerNode(_) if bound.value == 0 && needed > 0 => too_big,
            Minimum(_) | PerNode(_) => return,
            _ if bound.value >= needed => return,
            SubmittedJobs => rejected,
            RunningJobs => blocked,
            InUse(resource) if sources.is_left_to_scheduler(resource, &bound) => blocked,
            WallTime | PerJob(_) | InUse(_) | Minutes(_) | Allocation(_) => too_big,
        };
        let value = match resource {
            Some(resource) => Tres::from_iter([(resource, bound.value)]).to_string(),
            None => bound.value.to_string(),
        };
        let Bound { limit, set_by, .. } = bound;
        let message = format!("{set_by} has {limit} {value}: {consequence}");
        reasons.add(Rule::Limit, verdict, message);
    });
}

/// A bigger job would pass, so a minimum size is no reason to leave an option out of a form.
pub(super) fn when_too_small(is_refused: bool) -> (Verdict, &'static str) {
    if is_refused {
        (Verdict::Unknown, "a job that asks for less is rejected")
    } else {
        (Verdict::Allowed, "a job that asks for less will not start")
    }
}
