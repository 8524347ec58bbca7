//! The lines of slurm.conf.

use std::collections::BTreeMap;

use super::{
    settings::{Parse, Settings, read},
    state::{State, find_or_add, later, shifted},
};
use crate::{
    Error, Result,
    model::{
        Enforcement, Hostlist, License, Limit, Memory, MemoryPer, Node, NodeFlag, NodeState,
        Partition, PartitionFlag, PartitionState, Reservation, TimeSpan, Timestamp, Tres,
    },
};

/// More would make every listing of nodes take minutes.
const MAX_NODES: u64 = 100_000;

const IGNORED_OF_NODES: &str = "BcastAddr CoreSpecCount CpuBind CPUSpecList GresConf MemSpecLimit \
    NodeAddr NodeHostname Parameters Port RestrictedCoresPerGPU SuspendTime TmpDisk Topology TRESWeights";
const IGNORED_OF_PARTITIONS: &str = "CpuBind DefCPUPerGPU DefMemPerGPU Exclusive ExclusiveTopo \
    MaxCPUsPerSocket OverSubscribe OverTimeLimit PowerDownOnIdle PreemptMode ResumeTimeout \
    SelectTypeParameters Shared SuspendTime SuspendTimeout Topology";

pub(super) const PARTITION_FLAGS: [(&str, PartitionFlag); 7] = [
    ("Default", PartitionFlag::Default),
    ("Hidden", PartitionFlag::Hidden),
    ("RootOnly", PartitionFlag::RootOnly),
    ("ReqResv", PartitionFlag::RequiresReservation),
    ("DisableRootJobs", PartitionFlag::NoRoot),
    ("LLN", PartitionFlag::LeastLoadedNodes),
    ("ExclusiveUser", PartitionFlag::ExclusiveUser),
];

impl State {
    pub(super) fn set_conf(&mut self, mut settings: Settings) -> Result<()> {
        if let Some(words) = settings.take::<String>("AccountingStorageEnforce") {
            // Old files have a number.
            self.enforcement = Some(Enforcement::parse(match words.as_str() {
                "0" => "none",
                "1" => "associations",
                "2" => "limits",
                words => words,
            })?);
        }
        if let Some(plugin) = settings.take::<String>("AccountingStorageType") {
            self.has_accounting = plugin.ends_with("slurmdbd");
        }
        if let Some(word) = settings.take::<String>("EnforcePartLimits") {
            self.ignores_partition_limits = matches!(bool::parse(&word), Ok(false));
        }
        read! { settings;
            "DefMemPerCPU" => self.memory_per_cpu,
            "GresTypes" => self.gres_types,
            "MaxArraySize" => self.max_array_size,
        }
        if let Some(seconds) = settings.take::<u32>("KillWait") {
            self.kill_wait = TimeSpan::from_secs(seconds.into());
        }
        if let Some(seconds) = settings.take::<u32>("MinJobAge") {
            self.min_job_age = (seconds > 0).then_some(TimeSpan::from_secs(seconds.into()));
        }
        for key in ["DependencyParameters", "SchedulerParameters"] {
            let words = settings.take::<Vec<String>>(key).unwrap_or_default();
            self.kills_on_invalid_dependency |=
                words.iter().any(|word| word == "kill_invalid_depend");
        }
        let tracked = settings.take::<Vec<String>>("AccountingStorageTRES");
        for name in tracked.unwrap_or_default() {
            self.database.track(&name);
        }
        if let Some(licenses) = settings.take::<String>("Licenses") {
            let license = |(name, total): (&str, u32)| License {
                name: name.to_owned(),
                total,
                ..License::default()
            };
            self.licenses = counts(&licenses).map(license).collect();
        }
        settings.finish()
    }

    pub(super) fn set_nodes(&mut self, names: &str, settings: &Settings) -> Result<()> {
        let hosts: Hostlist = names.parse()?;
        if hosts.count() > MAX_NODES {
            return Err(Error::invalid_input(format!(
                "the mock takes {MAX_NODES} nodes at most"
            )));
        }
        for name in hosts.iter() {
            let node = self.nodes.entry(name).or_insert_with_key(|name| Node {
                name: name.clone(),
                state: NodeState::Idle,
                cpus: 64,
                memory: Memory::from_mib(256_000),
                weight: 1,
                ..Node::default()
            });
            set_node(node, settings.clone())?;
            if node.tres.gpus().is_some() {
                self.database.track("gres/gpu");
            }
        }
        Ok(())
    }

    pub(super) fn set_reservation(&mut self, name: &str, mut settings: Settings) -> Result<()> {
        let new = || Reservation {
            name: name.to_owned(),
            start_time: Timestamp::now(),
            end_time: shifted(Timestamp::now(), 3600),
            ..Reservation::default()
        };
        let reservation = find_or_add(&mut self.reservations, |old| old.name == name, new);
        let mut duration = reservation.end_time.since(reservation.start_time);
        read! { settings;
            "StartTime" => reservation.start_time,
            "Duration" => duration,
            "Nodes" => reservation.nodes,
            "PartitionName" => reservation.partition,
            "Users" => reservation.users,
            "Groups" => reservation.groups,
            "Accounts" => reservation.accounts,
            "Flags" => reservation.flags,
        }
        reservation.end_time = later(reservation.start_time, duration);
        settings.finish()
    }

    /// Adds up the nodes of partitions and reservations, once all are described.
    pub(super) fn count_nodes(&mut self) -> Result<()> {
        if self.nodes.is_empty() {
            self.set_nodes("node[1-4]", &Settings::default())?;
        }
        for partition in &mut self.partitions {
            let nodes = listed_nodes(&self.nodes, &partition.nodes)
                .map_err(|error| error.context(format!("partition {}", partition.name)))?;
            partition.nodes = hostlist_of(nodes.iter().copied());
            partition.tres = total_tres(nodes.iter().copied());
            partition.total_nodes = count(partition.tres.nodes());
            partition.total_cpus = count(partition.tres.cpus());
            for name in Vec::from_iter(nodes.iter().map(|node| node.name.clone())) {
                let node = self.nodes.entry(name);
                node.and_modify(|node| node.partitions.push(partition.name.clone()));
            }
        }
        for reservation in &mut self.reservations {
            let hostlist = reservation.nodes.as_deref().unwrap_or("ALL");
            reserve(listed_nodes(&self.nodes, hostlist)?, reservation);
        }
        Ok(())
    }

    pub(super) fn set_partition(&mut self, name: &str, mut settings: Settings) -> Result<()> {
        let new = || Partition {
            name: name.to_owned(),
            nodes: "ALL".into(),
            state: Some(PartitionState::Up),
            priority_tier: 1,
            priority_job_factor: 1,
            ..Partition::default()
        };
        // Of several defaults, the last counts.
        if settings.clone().take("Default") == Some(true) {
            let others = self.partitions.iter_mut();
            for flags in others.flat_map(|other| &mut other.flags) {
                flags.retain(|flag| *flag != PartitionFlag::Default);
            }
        }
        settings.skip(IGNORED_OF_PARTITIONS);
        let partition = find_or_add(&mut self.partitions, |old| old.name == name, new);
        read! { settings;
            "Nodes" => partition.nodes,
            "State" => partition.state,
            "AllowAccounts" => partition.allow_accounts,
            "DenyAccounts" => partition.deny_accounts,
            "AllowQos" => partition.allow_qos,
            "DenyQos" => partition.deny_qos,
            "AllowGroups" => partition.allow_groups,
            "AllocNodes" => partition.alloc_nodes,
            "Alternate" => partition.alternate,
            "QOS" => partition.qos,
            "MaxTime" => partition.max_time,
            "DefaultTime" => partition.default_time,
            "MinNodes" => partition.min_nodes,
            "MaxNodes" => partition.max_nodes,
            "MaxCPUsPerNode" => partition.max_cpus_per_node,
            "PriorityTier|Priority" => partition.priority_tier,
            "PriorityJobFactor" => partition.priority_job_factor,
            "TRESBillingWeights" => partition.billing_weights,
        }
        let default_memory = memory(&mut settings, "DefMemPerCPU", "DefMemPerNode");
        partition.default_memory = default_memory.or(partition.default_memory);
        let max_memory = memory(&mut settings, "MaxMemPerCPU", "MaxMemPerNode");
        partition.max_memory = max_memory.or(partition.max_memory);
        if let Some(seconds) = settings.take("GraceTime") {
            partition.grace_time = TimeSpan::from_secs(seconds);
        }
        let flags = partition.flags.get_or_insert_default();
        for (key, flag) in PARTITION_FLAGS {
            if let Some(is_set) = settings.take::<bool>(key) {
                flags.retain(|old| *old != flag);
                flags.extend(is_set.then_some(flag));
            }
        }
        let is_all = |name: &String| name.eq_ignore_ascii_case("ALL");
        partition.allow_accounts.retain(|name| !is_all(name));
        partition.allow_qos.retain(|name| !is_all(name));
        partition.allow_groups.retain(|name| !is_all(name));
        partition.alloc_nodes.take_if(|nodes| is_all(nodes));
        let accounts = (partition.allow_accounts.iter_mut()).chain(&mut partition.deny_accounts);
        let qos = (partition.allow_qos.iter_mut()).chain(&mut partition.deny_qos);
        for name in accounts.chain(qos) {
            *name = name.to_lowercase();
        }
        settings.finish()
    }
}

fn set_node(node: &mut Node, mut settings: Settings) -> Result<()> {
    settings.skip(IGNORED_OF_NODES);
    set_cpus(node, &mut settings);
    read! { settings;
        "RealMemory" => node.memory,
        "Features|Feature" => node.features,
        "Gres" => node.gres,
        "Weight" => node.weight,
        "Reason" => node.reason,
        "Comment" => node.comment,
    }
    if let Some(state) = settings.take::<String>("State") {
        (node.state, node.state_flags) = match state.to_uppercase().as_str() {
            "DRAIN" | "DRAINED" => (NodeState::Idle, vec![NodeFlag::Drain]),
            "FAIL" | "FAILING" => (NodeState::Idle, vec![NodeFlag::Fail]),
            // Such a node is idle once it has started.
            "UNKNOWN" | "CLOUD" => (NodeState::Idle, Vec::new()),
            state => (Parse::parse(state)?, Vec::new()),
        };
    }
    let cpus = u64::from(node.cpus);
    node.gres_configured = node.gres.as_deref().unwrap_or_default().parse()?;
    node.tres = Tres::default();
    node.tres.add_all([
        ("cpu", cpus),
        ("mem", node.memory.mib()),
        ("billing", cpus),
        ("gres/gpu", node.gres_configured.gpus()),
    ]);
    settings.finish()
}

/// Either of a node's CPUs and their layout follows from the other.
fn set_cpus(node: &mut Node, settings: &mut Settings) {
    let mut count = |names| settings.take::<u32>(names).map(|count| count.max(1));
    let (cpus, boards) = (count("CPUs|Procs"), count("Boards").unwrap_or(1));
    let on_boards = count("SocketsPerBoard").map(|sockets| sockets.saturating_mul(boards));
    let sockets = count("Sockets").or(on_boards);
    let (cores, threads) = (count("CoresPerSocket"), count("ThreadsPerCore"));
    if cpus.or(sockets).or(cores).or(threads).is_none() && node.sockets > 0 {
        return;
    }
    (node.cores_per_socket, node.threads_per_core) = (cores.unwrap_or(1), threads.unwrap_or(1));
    let each = node.cores_per_socket.saturating_mul(node.threads_per_core);
    let by_layout =
        (sockets.or(cores).or(threads)).map(|_| sockets.unwrap_or(boards).saturating_mul(each));
    node.cpus = cpus.or(by_layout).unwrap_or(node.cpus);
    node.sockets = sockets.unwrap_or((node.cpus / each).max(1));
}

pub(in crate::mock) fn total_tres<'a>(nodes: impl Iterator<Item = &'a Node>) -> Tres {
    let mut total = Tres::default();
    total.add_all(nodes.flat_map(|node| node.tres.iter().chain([("node", 1)])));
    total
}

/// Reads a list such as `matlab:2,gpu:a100:4,stata`, where a missing count is 1.
pub(in crate::mock) fn counts(list: &str) -> impl Iterator<Item = (&str, u32)> {
    list.split(',').filter(|item| !item.is_empty()).map(|item| {
        let (name, count) = item.rsplit_once([':', '=']).unwrap_or((item, ""));
        count.parse().map_or((item, 1), |count| (name, count))
    })
}

/// The nodes of a hostlist or of `ALL`, each once.
pub(in crate::mock) fn listed_nodes<'a>(
    nodes: &'a BTreeMap<String, Node>,
    hostlist: &str,
) -> Result<Vec<&'a Node>> {
    if hostlist.eq_ignore_ascii_case("ALL") {
        return Ok(nodes.values().collect());
    }
    let mut listed = BTreeMap::new();
    for name in hostlist.parse::<Hostlist>()?.iter() {
        let Some(node) = nodes.get(&name) else {
            return Err(Error::invalid_input(format!(
                "the mock has no node {name}; add it with `nodes` or NodeName"
            )));
        };
        listed.insert(name, node);
    }
    Ok(listed.into_values().collect())
}

/// Sorted and in ranges, however they were named.
pub(in crate::mock) fn hostlist_of<'a>(nodes: impl Iterator<Item = &'a Node>) -> String {
    let mut names = Vec::from_iter(nodes.map(|node| &node.name));
    names.sort_by(|one, other| Hostlist::compare(one, other));
    Hostlist::compress(&names)
}

pub(in crate::mock) fn reserve(nodes: Vec<&Node>, reservation: &mut Reservation) {
    let total = total_tres(nodes.iter().copied());
    reservation.nodes = Some(hostlist_of(nodes.into_iter()));
    reservation.node_count = count(total.nodes());
    reservation.tres = total.iter().filter(|(name, _)| *name == "cpu").collect();
}

fn count(total: Option<u64>) -> u32 {
    total.unwrap_or(0).try_into().unwrap_or(u32::MAX)
}

pub(super) fn memory(
    settings: &mut Settings,
    per_cpu: &'static str,
    per_node: &'static str,
) -> Option<MemoryPer> {
    let mut amount = |names| settings.take(names).and_then(Limit::value);
    let per_cpu = amount(per_cpu).map(MemoryPer::Cpu);
    amount(per_node).map(MemoryPer::Node).or(per_cpu)
}
