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
    let mut add = |measure, limit: &str, value: Option<u64>, lifted_by: Option<QosFlag>| {
        if let Some(value) = value
            && !lifted_by.is_some_and(|flag| sources.qos_has(flag))
        {
            let (limit, set_by) = (limit.to_owned(), Level::Partition(partition.name.clone()));
            found(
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
        Minimum("node"),
        "MinNodes",
        min_nodes,
        Some(PartitionMinNodes),
    );
    add(PerNode("cpu"), "MaxCPUsPerNode", max_cpus, None);
}

/// Finds the limits that stop even a job of one minute and one CPU on each of the fewest nodes.
pub(super) fn check(sources: &LimitSources, reasons: &mut Reasons) {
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
        let ((verdict, consequence), resource) = match measure {
            SubmittedJobs if bound.value == 0 => (rejected, None),
            RunningJobs if bound.value == 0 => (blocked, None),
            WallTime if bound.value == 0 => (too_big, None),
            InUse(it) if bound.value < needed(it) && sources.is_left_to_scheduler(it, &bound) => {
                (blocked, Some(it))
            }
            PerJob(it) | InUse(it) | Minutes(it) | Allocation(it) if bound.value < needed(it) => {
                (too_big, Some(it))
            }
            PerNode(it) if bound.value == 0 && needed(it) > 0 => (too_big, Some(it)),
            Minimum(it) if bound.value > needed(it) => (when_too_small(denies), Some(it)),
            _ => return,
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
