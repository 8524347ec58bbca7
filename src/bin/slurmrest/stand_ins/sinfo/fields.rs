//! What sinfo can print.

use slurmrest::model::{
    Limit, Memory, Node, NodeFlag, NodeState, PartitionFlag, Release, TimeSpan,
};

use self::Splits::{
    CpusIfExact, EachPartition, NoNodes, NoPartitions, Nodes, NodesIfExact, Partitions,
};
use super::{rows::Row, states};
use crate::stand_ins::{
    format::{Cell, Field, Unit, joined, or, short_duration, size, sorted_nodes},
    report, site,
};

pub struct Value {
    pub splits: Splits,
    pub of: fn(&Row) -> Cell,
}

/// What a field puts on separate lines if its values differ.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Splits {
    /// Partitions, each of which then has a line even without nodes.
    EachPartition,
    Partitions,
    /// Nothing: it is the first partition's value.
    NoPartitions,
    Nodes,
    /// Nodes under `--exact`. Otherwise it is a range.
    NodesIfExact,
    /// Nodes with different numbers of CPUs, under `--exact`.
    CpusIfExact,
    /// Nothing: it sums up the nodes.
    NoNodes,
}

impl Splits {
    pub fn is_about_partitions(self) -> bool {
        matches!(self, EachPartition | Partitions | NoPartitions)
    }
}

const fn field(
    name: &'static str,
    heading: &'static str,
    splits: Splits,
    of: fn(&Row) -> Cell,
) -> Field<Value> {
    Field::new(name, heading, Value { splits, of })
}

#[rustfmt::skip]
pub static FIELDS: &[Field<Value>] = &[
    field("AllocMem", "ALLOCMEM", Nodes, |row| row.range(|node| node.allocated_memory.mib()).0.into()),
    field("AllocNodes", "ALLOCNODES", NoPartitions, |row| row.partition.alloc_nodes.as_deref().unwrap_or("all").into()).letter('S'),
    field("Available", "AVAIL", Partitions, availability).letter('a'),
    field("Cluster", "CLUSTER", NoPartitions, |row| row.surroundings.cluster.as_deref().unwrap_or("N/A").into()).letter('V'),
    field("Comment", "COMMENT", Nodes, |row| or_null(row, |node| node.comment.clone())),
    field("Cores", "CORES", NodesIfExact, |row| count(row, |node| node.cores_per_socket).into()).letter('Y'),
    field("CPUs", "CPUS", NodesIfExact, |row| count(row, |node| node.cpus).into()).letter('c'),
    field("CPUsLoad", "CPU_LOAD", NodesIfExact, load).letter('O'),
    field("CPUsState", "CPUS(A/I/O/T)", CpusIfExact, |row| joined(row.cpu_counts(), "/").into()).letter('C'),
    field("DefaultTime", "DEFAULTTIME", Partitions, |row| row.partition.default_time.map_or_else(|| "n/a".into(), time_limit)).letter('L'),
    field("Disk", "TMP_DISK", NodesIfExact, |row| at_least(row.range(|node| node.temporary_disk.mib())).into()).letter('d'),
    field("Extra", "EXTRA", Nodes, |row| or_null(row, |node| node.extra.clone())),
    field("Features", "AVAIL_FEATURES", Nodes, |row| or_null(row, |node| Some(node.features.join(",")))).letter('f'),
    field("features_act", "ACTIVE_FEATURES", Nodes, |row| or_null(row, |node| Some(node.active_features.join(",")))).letter('b'),
    field("FreeMem", "FREE_MEM", NodesIfExact, |row| reported(row, free_mib, |mib| mib.to_string())).letter('e'),
    field("Gres", "GRES", Nodes, |row| or_null(row, |node| node.gres.clone())).letter('G'),
    field("GresUsed", "GRES_USED", Nodes, gres_used),
    field("Groups", "GROUPS", Partitions, |row| or(&row.partition.allow_groups, "all").into()).letter('g'),
    field("MaxCPUsPerNode", "MAX_CPUS_PER_NODE", Partitions, |row| row.partition.max_cpus_per_node.to_string().into()).letter('B'),
    field("Memory", "MEMORY", NodesIfExact, |row| at_least(row.range(|node| node.memory.mib())).into()).letter('m'),
    field("NodeAddr", "NODE_ADDR", Nodes, |row| row.text(|node| node.address.clone()).into()).letter('o').whole_heading(),
    field("NodeAI", "NODES(A/I)", NoNodes, |row| joined(&row.node_counts()[..2], "/").into()).letter('A'),
    field("NodeAIOT", "NODES(A/I/O/T)", NoNodes, |row| joined(row.node_counts(), "/").into()).letter('F'),
    field("NodeHost", "HOSTNAMES", Nodes, |row| row.text(|node| node.hostname.clone()).into()).letter('n').whole_heading(),
    field("NodeList", "NODELIST", NoNodes, |row| sorted_nodes(row.nodes.iter().map(|node| &node.name)).into()).letter('N').whole_heading(),
    field("Nodes", "NODES", NoNodes, |row| row.nodes.len().into()).letter('D'),
    field("OverSubscribe", "OVERSUBSCRIBE", NoPartitions, |row| site::oversubscribe(row.partition, row.surroundings.release).into()).letter('h').aliases(&["Share"]),
    field("Partition", "PARTITION", EachPartition, starred_partition).letter('P'),
    field("PartitionName", "PARTITION", EachPartition, |row| (&row.partition.name).into()).letter('R'),
    field("Port", "PORT", NodesIfExact, |row| scaled(row, row.nodes.first().and_then(|node| node.port).unwrap_or(0).into()).into()),
    field("PreemptMode", "PREEMPT_MODE", Partitions, |row| site::preempt_mode(row.partition, row.surroundings.configuration.as_ref()).into()).letter('M'),
    field("PriorityJobFactor", "PRIO_JOB_FACTOR", Partitions, |row| scaled(row, row.partition.priority_job_factor).into()).letter('I'),
    field("PriorityTier", "PRIO_TIER", Partitions, |row| scaled(row, row.partition.priority_tier).into()).letter('p'),
    field("Reason", "REASON", Nodes, |row| text_or(row, "none", |node| node.reason.clone())).letter('E'),
    field("Reservation", "RESERVATION", Nodes, |row| row.text(|node| node.reservation.clone()).into()).letter('i').since(23, 2),
    field("Root", "ROOT", Partitions, |row| if site::has_flag(row.partition, PartitionFlag::RootOnly) { "yes" } else { "no" }.into()).letter('r'),
    field("Size", "JOB_SIZE", Partitions, job_size).letter('s'),
    field("Sockets", "SOCKETS", NodesIfExact, |row| count(row, |node| node.sockets).into()).letter('X'),
    field("SocketCoreThread", "S:C:T", NodesIfExact, layout).letter('z'),
    field("StateCompact", "STATE", Nodes, |row| text_or(row, "n/a", |node| Some(states::short(node, row.surroundings.release)))).letter('t'),
    field("StateComplete", "STATECOMPLETE", Nodes, |row| text_or(row, "n/a", |node| Some(site::complete_state(node).to_lowercase()))),
    field("StateLong", "STATE", Nodes, |row| text_or(row, "n/a", |node| Some(states::long(node, row.surroundings.release)))).letter('T'),
    field("Threads", "THREADS", NodesIfExact, |row| count(row, |node| node.threads_per_core).into()).letter('Z'),
    field("Time", "TIMELIMIT", Partitions, |row| time_limit(row.partition.max_time)).letter('l'),
    field("TimeStamp", "TIMESTAMP", Nodes, |row| text_or(row, "Unknown", |node| Some(row.surroundings.time_format.show(node.reason_time?)))).letter('H'),
    field("User", "USER", Nodes, |row| reason_user(row).unwrap_or("Unknown").into()).letter('u'),
    field("UserLong", "USER", Nodes, |row| reason_user(row).map_or_else(|| "Unknown".to_owned(), site::user_with_id).into()).letter('U'),
    field("Version", "VERSION", NodesIfExact, |row| text_or(row, "N/A", |node| node.slurmd_version.clone())).letter('v'),
    field("Weight", "WEIGHT", NodesIfExact, |row| at_least(row.range(|node| node.weight)).into()).letter('w'),
];

/// The user with id 0 stands for nobody: in a line without nodes, and for a node whose state is still
/// that of slurm.conf. slurmrestd names no user without a reason, but only slurm.conf takes a node
/// out of service without one.
pub fn reason_user<'a>(row: &Row<'a>) -> Option<&'a str> {
    let is_as_configured = |node: &Node| {
        let is_out = |flag| matches!(flag, &NodeFlag::Drain | &NodeFlag::Fail);
        let is_absent = matches!(
            node.state,
            NodeState::Down | NodeState::Future | NodeState::Unknown
        );
        node.reason.is_none() && (is_absent || node.state_flags.iter().any(is_out))
    };
    match row.nodes.first() {
        Some(node) if !is_as_configured(node) => node.reason_user.as_deref(),
        _ => Some("root"),
    }
}

/// What a node has not reported sorts last.
pub fn free_mib(node: &Node) -> u64 {
    node.free_memory.map_or(u64::MAX, Memory::mib)
}

pub fn hundredths_of_load(node: &Node) -> u64 {
    (node.load).map_or(u64::MAX, |load| (load * 100.0).round() as u64)
}

fn text_or(row: &Row, none: &str, of: impl Fn(&Node) -> Option<String>) -> Cell {
    or(row.text(of), none).into()
}

fn or_null(row: &Row, of: fn(&Node) -> Option<String>) -> Cell {
    row.text(of).map_or(Cell::Null, Cell::Text)
}

fn scaled(row: &Row, number: u32) -> String {
    size(number.into(), Unit::One, row.surroundings.scale)
}

/// `8`, or `8+` if some nodes have more.
fn at_least<T: PartialEq + ToString>((least, most): (T, T)) -> String {
    least.to_string() + if least == most { "" } else { "+" }
}

fn count(row: &Row, of: fn(&Node) -> u32) -> String {
    let (least, most) = row.range(of);
    at_least((scaled(row, least), scaled(row, most)))
}

/// `1`, or `1-4`.
fn from_to(least: String, most: &str) -> Cell {
    match least == most {
        true => least.into(),
        false => format!("{least}-{most}").into(),
    }
}

fn reported(row: &Row, of: fn(&Node) -> u64, show: fn(u64) -> String) -> Cell {
    let show = |value| match value {
        u64::MAX => "N/A".to_owned(),
        _ => show(value),
    };
    let (least, most) = row.range(of);
    from_to(show(least), &show(most))
}

fn load(row: &Row) -> Cell {
    reported(row, hundredths_of_load, |load| {
        format!("{}.{:02}", load / 100, load % 100)
    })
}

fn layout(row: &Row) -> Cell {
    let sockets = count(row, |node| node.sockets);
    let cores = count(row, |node| node.cores_per_socket);
    let threads = count(row, |node| node.threads_per_core);
    format!("{sockets}:{cores}:{threads}").into()
}

fn time_limit(limit: Limit<TimeSpan>) -> Cell {
    or(limit.value().map(short_duration), "infinite").into()
}

fn starred_partition(row: &Row) -> Cell {
    let name = row.partition.name.clone();
    if site::is_default(row.partition) {
        Cell::Starred(name)
    } else {
        name.into()
    }
}

fn availability(row: &Row) -> Cell {
    if row.partition.state.is_none() {
        report::not_given("a partition's state");
    }
    or(&row.partition.state, "unknown").to_lowercase().into()
}

fn gres_used(row: &Row) -> Cell {
    let has_none = row.nodes.first().is_some_and(|node| node.gres.is_none());
    if has_none && row.surroundings.release < Release::new(24, 11) {
        report::warning("GresUsed is (null) for a node without GRES, where sinfo may count 0");
    }
    or_null(row, |node| node.gres_used.clone())
}

fn job_size(row: &Row) -> Cell {
    let most = row.partition.max_nodes.value();
    let least = row.partition.min_nodes.max(u32::from(most != Some(0)));
    let most = or(most.map(|most| scaled(row, most)), "infinite");
    from_to(scaled(row, least), &most)
}
