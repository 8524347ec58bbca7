use serde_json::Value;

use super::{is_unchanged, visible_partitions};
use crate::{
    mock::{
        call::Call,
        errno,
        reply::{Outcome, Reply},
        site::State,
        wire::{EMPTY, Number, Row, Wire, csv, raw_memory, row, split_memory, text},
    },
    model::{Limit, Partition, PartitionFlag, TimeSpan},
};

pub(in crate::mock) fn list(state: &mut State, call: &Call) -> Outcome {
    let wire = &call.wire;
    if is_unchanged(call, state.started)? {
        return match wire.version {
            39 => Ok(row! { wire; "partitions" => Value::Null; }.into()),
            _ if wire.is(40..) && !wire.since(24, 5) => Ok(Reply::default()),
            _ => Err(errno::NO_CHANGE.into()),
        };
    }
    Ok(reply(visible_partitions(state, call), wire))
}

pub(in crate::mock) fn one(state: &mut State, call: &Call) -> Outcome {
    let wire = &call.wire;
    if let Some(partition) = state.partitions.iter().find(|one| one.name == call.name) {
        return Ok(reply([partition].into_iter(), wire));
    }
    let why = format!("Unable to find partition {}", call.name);
    Ok(match wire.version {
        ..39 => Reply::list("partitions", []).error(errno::INVALID_PARTITION),
        _ if wire.since(26, 5) => Reply::default().warning(why),
        _ => Reply::from(row! { wire; [..40] "partitions" => Value::Null; })
            .error(errno::INVALID_QUERY.because(why)),
    })
}

fn reply<'a>(partitions: impl Iterator<Item = &'a Partition>, wire: &Wire) -> Reply {
    let by_version = if wire.is(..39) { old } else { new };
    let rows = partitions.map(|partition| common(partition, wire).and(by_version(partition, wire)));
    Reply::list("partitions", rows).and(row! { wire; [40..] "last_update" => wire.now; })
}

fn common(partition: &Partition, wire: &Wire) -> Row {
    let state = partition
        .state
        .as_ref()
        .map_or("UP", |state| state.as_str());
    let flags = partition.flags.iter().flatten().map(|flag| match flag {
        _ if wire.is(39..) => flag.to_string(),
        PartitionFlag::RequiresReservation => "reservation_required".into(),
        PartitionFlag::LeastLoadedNodes => "least_loaded_nodes".into(),
        _ => flag.as_str().to_lowercase(),
    });
    row! { wire;
        "name" => partition.name;
        [..39] "state" => state;
        [40..] "partition.state" => [state];
        [..39] "flags", [45..] "flags" => Vec::from_iter(flags);
        [..39] "nodes", [39..] "nodes.configured" => text(&partition.nodes);
        [..39] "total_nodes", [39..] "nodes.total" => partition.total_nodes;
        [..39] "total_cpus", [39..] "cpus.total" => partition.total_cpus;
        [..39] "tres", [39..] "tres.configured" => partition.tres;
        [..39] "billing_weights", [39..] "tres.billing_weights" => partition.billing_weights;
        [..39] "allowed_accounts", [39..] "accounts.allowed" => csv(&partition.allow_accounts);
        [..39] "denied_accounts", [39..] "accounts.deny" => csv(&partition.deny_accounts);
        [..39] "allowed_qos", [39..] "qos.allowed" => csv(&partition.allow_qos);
        [..39] "denied_qos", [39..] "qos.deny" => csv(&partition.deny_qos);
        [..39] "qos", [39..] "qos.assigned" => partition.qos;
        [..39] "allowed_groups", [39..] "groups.allowed" => csv(&partition.allow_groups);
        [..39] "allowed_allocation_nodes", [39..] "nodes.allowed_allocation" => partition.alloc_nodes;
        [..39] "alternative", [39..] "alternate" => partition.alternate;
        [..39] "min nodes per job", [39..] "minimums.nodes" => partition.min_nodes;
        [..39] "preemption_grace_time", [39..] "grace_time" => partition.grace_time.as_secs();
        [..39] "priority_tier", [39..] "priority.tier" => partition.priority_tier;
        [..39] "priority_job_factor", [39..] "priority.job_factor" => partition.priority_job_factor;
    }
}

fn old(partition: &Partition, wire: &Wire) -> Row {
    let signed = |limit: Limit<u64>| limit.value().map_or(-1, u64::cast_signed);
    let minutes = |limit: Limit<TimeSpan>| signed(limit.map(TimeSpan::as_mins));
    let (default_per_cpu, default_per_node) = split_memory(partition.default_memory);
    let (max_per_cpu, max_per_node) = split_memory(partition.max_memory);
    // v0.0.37 sends the default memory where the default time should be.
    let default_time = partition.default_time.map(|time| match time {
        Limit::At(_) if wire.is(..38) => raw_memory(partition.default_memory),
        _ => minutes(time),
    });
    row! { wire;
        "max_time_limit" => minutes(partition.max_time);
        "default_time_limit" => Value::from(default_time);
        "maximum_nodes_per_job" => signed(partition.max_nodes.map(u64::from));
        "maximum_cpus_per_node" => signed(partition.max_cpus_per_node.map(u64::from));
        [..38] "default_memory_per_cpu" => raw_memory(partition.default_memory);
        [..38] "maximum_memory_per_node" => raw_memory(partition.max_memory);
        [38..] "default_memory_per_cpu" => default_per_cpu;
        [38..] "default_memory_per_node" => default_per_node;
        [38..] "maximum_memory_per_cpu" => max_per_cpu;
        [38..] "maximum_memory_per_node" => max_per_node;
        "over_time_limit" => Number::Unset;
        [..38] "preemption_mode" => ["requeue", "gang_schedule"];
        [38..] "preemption_mode" => ["disabled"];
    }
}

fn new(partition: &Partition, wire: &Wire) -> Row {
    let or_zero = |(per_cpu, per_node): (Option<u64>, Option<u64>)| {
        (per_cpu, per_node.or(per_cpu.is_none().then_some(0)))
    };
    let (default_per_cpu, default_per_node) = or_zero(split_memory(partition.default_memory));
    let (max_per_cpu, max_per_node) = or_zero(split_memory(partition.max_memory));
    row! { wire;
        "maximums.time" => partition.max_time;
        "defaults.time" => partition.default_time;
        "maximums.nodes" => partition.max_nodes;
        "maximums.cpus_per_node" => partition.max_cpus_per_node;
        "defaults.memory_per_cpu" => raw_memory(partition.default_memory);
        "maximums.memory_per_cpu" => raw_memory(partition.max_memory);
        [40..] "defaults.partition_memory_per_cpu" => default_per_cpu;
        [40..] "defaults.partition_memory_per_node" => default_per_node;
        [40..] "maximums.partition_memory_per_cpu" => max_per_cpu;
        [40..] "maximums.partition_memory_per_node" => max_per_node;

        "cluster" "defaults.job" "node_sets", [43..] "topology" => "";
        "maximums.cpus_per_socket" => Number::Infinite;
        "maximums.over_time_limit" "suspend_time" "timeouts.resume" "timeouts.suspend" => Number::Unset;
        "maximums.shares", [40..] "maximums.oversubscribe.jobs" => u32::from(wire.is(..45));
        [..45] "cpus.task_binding" => 0;
        [40..] "maximums.oversubscribe.flags", [41..45] "select_type", [45..] "cpus.task_binding" => EMPTY;
        [45..] "partition.exclusive" "partition.oversubscribe" => "NO";
        [45..] "select_type" => ["NONE"];
        [45..] "preempt_mode" => ["CLUSTER_GLOBAL"];
    }
}
