//! The metrics of nodes: of each, in all, and by partition. They count as slurmctld's do.

use std::collections::HashSet;

use slurmrest::model::{Memory, Node, NodeFlag, NodeState, Partition};

use super::page::{Groups, Page, Sum};

const STATES: [(&str, NodeState); 5] = [
    ("alloc", NodeState::Allocated),
    ("down", NodeState::Down),
    ("idle", NodeState::Idle),
    ("mixed", NodeState::Mixed),
    ("unknown", NodeState::Unknown),
];

const FUTURE: Sum<Node> = ("future", "Nodes in the state FUTURE", |node| {
    (node.state == NodeState::Future).into()
});

/// A flag's name in the metrics of the cluster, in those of a partition, and in Slurm's replies.
const FLAGS: [(&str, &str, &str); 19] = [
    ("blocked", "blocked", "BLOCKED"),
    ("cloud", "cloud", "CLOUD"),
    ("completing", "cg", "COMPLETING"),
    ("dyn_future", "dyn_future", "DYNAMIC_FUTURE"),
    ("dyn_normal", "dyn_normal", "DYNAMIC_NORM"),
    ("external", "external", "EXTERNAL"),
    ("fail", "fail", "FAIL"),
    ("invalid_reg", "invalid_reg", "INVALID_REG"),
    ("maint", "maint", "MAINTENANCE"),
    ("noresp", "no_resp", "NOT_RESPONDING"),
    ("planned", "planned", "PLANNED"),
    ("power_down", "power_down", "POWER_DOWN"),
    ("power_up", "power_up", "POWER_UP"),
    ("powered_down", "powered_down", "POWERED_DOWN"),
    ("powering_down", "powering_down", "POWERING_DOWN"),
    ("powering_up", "powering_up", "POWERING_UP"),
    ("reboot_issued", "reboot_issued", "REBOOT_ISSUED"),
    ("reboot_req", "reboot_requested", "REBOOT_REQUESTED"),
    ("resv", "resv", "RESERVED"),
];

#[rustfmt::skip]
const DRAINS: [Sum<Node>; 3] = [
    ("draining", "Nodes that take no new jobs but still run some", |node| node.is_draining().into()),
    ("drained", "Nodes that take no new jobs and run none", |node| node.is_drained().into()),
    ("drain", "The same as the drained nodes, as in slurmctld", |node| node.is_drained().into()),
];

#[rustfmt::skip]
const OF_A_NODE: [Sum<Node>; 9] = [
    ("cpus", "CPUs", |node| node.cpus.into()),
    ("cpus_alloc", "CPUs that jobs hold", |node| node.allocated_cpus.into()),
    ("cpus_effective", "CPUs that jobs may have", |node| node.effective_cpus.into()),
    ("cpus_idle", "CPUs that no job holds", idle_cpus),
    ("gpus", "GPUs", |node| node.gpus),
    ("gpus_alloc", "GPUs that jobs hold, whole or in part", |node| node.allocated_gpus),
    ("memory_bytes", "Memory", |node| node.memory.bytes()),
    ("memory_alloc_bytes", "Memory that jobs hold", |node| node.allocated_memory.bytes()),
    ("memory_effective_bytes", "Memory that jobs may have", |node| effective_memory(node).bytes()),
];

#[rustfmt::skip]
const OF_A_PARTITION: [Sum<Node>; 8] = [
    ("gpus", "GPUs", |node| node.gpus),
    ("nodes_cpus_alloc", "CPUs that jobs hold", |node| node.allocated_cpus.into()),
    ("nodes_cpus_efctv", "CPUs that jobs may have", |node| node.effective_cpus.into()),
    ("nodes_cpus_idle", "CPUs that no job holds", idle_cpus),
    ("nodes_mem_tot", "Memory, in MiB", |node| node.memory.mib()),
    ("nodes_mem_alloc", "Memory that jobs hold, in MiB", |node| node.allocated_memory.mib()),
    ("nodes_mem_avail", "Memory that jobs may have, in MiB", |node| effective_memory(node).mib()),
    ("nodes_mem_free", "Memory that nodes report as free, in MiB", |node| {
        node.free_memory.unwrap_or_default().mib()
    }),
];

/// `future` is `None` where the server has not told which nodes are configured for later use.
pub fn add(page: &mut Page, present: &[Node], future: Option<&[Node]>, partitions: &[Partition]) {
    // The future nodes are read less often, so one of them may have joined since.
    let joined: HashSet<&String> = present.iter().map(|node| &node.name).collect();
    let still_future = (future.into_iter().flatten()).filter(|node| !joined.contains(&node.name));
    let nodes = Vec::from_iter(present.iter().chain(still_future));
    let nodes = || nodes.iter().copied();

    let all = Groups::all(nodes());
    page.sum("slurm_nodes", "Nodes", &all, |_| 1);
    let flags = FLAGS.map(|(name, _, flag)| (name, flag));
    add_states(page, "slurm_nodes", &all, &flags);

    let names = partitions.iter().map(|partition| &partition.name);
    let partitions = Groups::by("partition", nodes(), |node| &node.partitions).including(names);
    let flags = FLAGS.map(|(_, name, flag)| (name, flag));
    add_states(page, "slurm_partition_nodes", &partitions, &flags);
    page.sums("slurm_partition", &partitions, &OF_A_PARTITION);
    if future.is_some() {
        page.sums("slurm_nodes", &all, &[FUTURE]);
        page.sums("slurm_partition_nodes", &partitions, &[FUTURE]);
    }

    let each = Groups::by("node", nodes(), |node| [&node.name]);
    page.sums("slurm_node", &each, &OF_A_NODE);
    for node in nodes() {
        // A node that has not reported is not out of memory.
        if let Some(free) = node.free_memory {
            let help = "Memory that the node reports as free";
            let labels = vec![("node", node.name.clone())];
            let name = "slurm_node_memory_free_bytes";
            page.set(name, help, labels, free.bytes() as f64);
        }
    }
}

fn add_states(page: &mut Page, prefix: &str, groups: &Groups<Node>, flags: &[(&str, &str)]) {
    for (name, state) in STATES {
        let help = format!("Nodes in the state {state}");
        let is_in_state = |node: &Node| (node.state == state).into();
        page.sum(&format!("{prefix}_{name}"), &help, groups, is_in_state);
    }
    for &(name, flag) in flags {
        let (help, flag) = (format!("Nodes with the flag {flag}"), NodeFlag::from(flag));
        let has_flag = |node: &Node| node.state_flags.contains(&flag).into();
        page.sum(&format!("{prefix}_{name}"), &help, groups, has_flag);
    }
    page.sums(prefix, groups, &DRAINS);
}

fn idle_cpus(node: &Node) -> u64 {
    node.effective_cpus
        .saturating_sub(node.allocated_cpus)
        .into()
}

fn effective_memory(node: &Node) -> Memory {
    Memory::from_bytes((node.memory.bytes()).saturating_sub(node.specialized_memory.bytes()))
}
