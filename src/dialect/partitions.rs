use std::mem::take;

use reqwest::Method;

use super::{
    database_outage::is_unused_lookup,
    wire::{Names, Number, Text, record, tres_in},
};
use crate::{
    Result, SlurmError, compat,
    model::{ApiVersion, Limit, MemoryPer, Partition, PartitionFlag},
    server::Server,
    transport::{Call, Request, Subject, errno},
};

/// Every partition, hidden ones included.
pub(crate) fn list(server: &Server) -> Result<Call<Vec<Partition>>> {
    // An older version that sends flags tells more.
    let (version, mut request) =
        server.route_preferring(sends_flags, Method::GET, "slurm/partitions")?;
    if version.has(compat::SHOW_FLAGS) {
        request = request.query("flags", "ALL");
    }
    Ok(call(version, request))
}

/// The partitions that the controller shows this user by default: not hidden, and not closed by
/// AllowGroups. Before v0.0.40 there is no such listing.
pub(crate) fn list_visible(server: &Server) -> Result<Call<Vec<Partition>>> {
    let (version, request) =
        server.route_with(compat::SHOW_FLAGS, Method::GET, "slurm/partitions")?;
    Ok(call(version, request))
}

/// Whether [`list`] tells the flags and [`list_visible`] does not.
pub(crate) fn only_full_list_has_flags(server: &Server) -> bool {
    let route = "slurm/partitions";
    let visible = server.route_with(compat::SHOW_FLAGS, Method::GET, route);
    visible.is_ok_and(|(version, _)| !sends_flags(version))
        && server.route_where(sends_flags, Method::GET, route).is_ok()
}

fn sends_flags(version: ApiVersion) -> bool {
    !version.has(compat::NO_PARTITION_FLAGS)
}

fn call(version: ApiVersion, request: Request) -> Call<Vec<Partition>> {
    let request = request.about(Subject::PartitionList);
    Call::list(request, "partitions", move |row: Row| {
        Some(row.into_model(version))
    })
    .accept_errors_if(|partitions, errors| {
        !partitions.is_empty() && errors.iter().all(is_database_down)
    })
}

fn is_database_down(error: &SlurmError) -> bool {
    error.number == Some(errno::DATABASE_CONNECTION) || is_unused_lookup(error)
}

record! {
    /// The second path of a field is that of v0.0.37 and v0.0.38.
    struct Row {
        name: Text = "name",
        state: Text = "partition.state" | "state",
        flags: Names = "flags",
        exclusive: Text = "partition.exclusive",
        nodes: Text = "nodes.configured" | "nodes",
        total_nodes: Number = "nodes.total" | "total_nodes",
        total_cpus: Number = "cpus.total" | "total_cpus",
        tres: Text = "tres.configured" | "tres",
        allow_accounts: Names = "accounts.allowed" | "allowed_accounts",
        deny_accounts: Names = "accounts.deny" | "denied_accounts",
        allow_qos: Names = "qos.allowed" | "allowed_qos",
        deny_qos: Names = "qos.deny" | "denied_qos",
        allow_groups: Names = "groups.allowed" | "allowed_groups",
        alloc_nodes: Text = "nodes.allowed_allocation" | "allowed_allocation_nodes",
        alternate: Text = "alternate" | "alternative",
        qos: Text = "qos.assigned" | "qos",
        max_time: Number = "maximums.time" | "max_time_limit",
        default_time: Number = "defaults.time" | "default_time_limit",
        min_nodes: Number = "minimums.nodes" | "min nodes per job",
        max_nodes: Number = "maximums.nodes" | "maximum_nodes_per_job",
        max_cpus_per_node: Number = "maximums.cpus_per_node" | "maximum_cpus_per_node",
        default_memory_per_cpu: Number = "defaults.partition_memory_per_cpu" | "default_memory_per_cpu",
        default_memory_per_node: Number = "defaults.partition_memory_per_node" | "default_memory_per_node",
        /// Despite its name, per node unless its top bit is set. So is the next raw field.
        raw_default_memory: Number = "defaults.memory_per_cpu",
        max_memory_per_cpu: Number = "maximums.partition_memory_per_cpu" | "maximum_memory_per_cpu",
        max_memory_per_node: Number = "maximums.partition_memory_per_node" | "maximum_memory_per_node",
        raw_max_memory: Number = "maximums.memory_per_cpu",
        grace_time: Number = "grace_time" | "preemption_grace_time",
        priority_tier: Number = "priority.tier" | "priority_tier",
        priority_job_factor: Number = "priority.job_factor" | "priority_job_factor",
        billing_weights: Text = "tres.billing_weights" | "billing_weights",
        max_cpus_per_socket: Number = "maximums.cpus_per_socket",
        node_sets: Text = "node_sets",
        over_time_limit: Number = "maximums.over_time_limit" | "over_time_limit",
        oversubscribe: Text = "partition.oversubscribe",
        /// Until the field above replaces it: a count of jobs, with the top bit for `FORCE`.
        raw_oversubscribe: Number = "maximums.shares",
        preempt_mode: Option<Names> = "preempt_mode",
        select_type: Option<Names> = "select_type",
        cpu_binding: Text = "cpus.task_binding",
        suspend_time: Number = "suspend_time",
        suspend_timeout: Number = "timeouts.suspend",
        resume_timeout: Number = "timeouts.resume",
        topology: Text = "topology",
    }
}

impl Row {
    fn into_model(mut self, version: ApiVersion) -> Partition {
        if version.has(compat::RAW_PARTITION_MEMORY) {
            // It sends both amounts raw, and the default one again in place of the default time.
            self.raw_default_memory = take(&mut self.default_memory_per_cpu);
            self.raw_max_memory = take(&mut self.max_memory_per_node);
            self.default_time = Number::Unset;
        }
        // v0.0.45 has moved these out of the flags and of `OverSubscribe`.
        match &*self.exclusive.0 {
            "USER" => self.flags.0.push(PartitionFlag::ExclusiveUser.into()),
            "TOPO" => self.flags.0.push(PartitionFlag::ExclusiveTopology.into()),
            "NODE" => self.oversubscribe.0 = "EXCLUSIVE".into(),
            _ => {}
        }
        Partition {
            name: self.name.0,
            state: self.state.non_empty().map(Into::into),
            flags: sends_flags(version).then(|| self.flags.values(&[])),
            nodes: self.nodes.0,
            total_nodes: self.total_nodes.count(),
            total_cpus: self.total_cpus.count(),
            tres: tres_in(&self.tres),
            allow_accounts: allow_list(self.allow_accounts),
            deny_accounts: self.deny_accounts.0,
            allow_qos: allow_list(self.allow_qos),
            deny_qos: self.deny_qos.0,
            allow_groups: allow_list(self.allow_groups),
            alloc_nodes: self.alloc_nodes.non_empty().filter(|nodes| !is_all(nodes)),
            alternate: self.alternate.non_empty(),
            qos: self.qos.non_empty(),
            max_time: self.max_time.minutes().unwrap_or_default(),
            default_time: self.default_time.minutes(),
            min_nodes: self.min_nodes.count(),
            max_nodes: self.max_nodes.limit(),
            max_cpus_per_node: self.max_cpus_per_node.limit(),
            default_memory: memory(
                self.default_memory_per_cpu,
                self.default_memory_per_node,
                self.raw_default_memory,
            ),
            max_memory: memory(
                self.max_memory_per_cpu,
                self.max_memory_per_node,
                self.raw_max_memory,
            ),
            grace_time: self.grace_time.seconds().unwrap_or_default(),
            priority_tier: self.priority_tier.count(),
            priority_job_factor: self.priority_job_factor.count(),
            billing_weights: self.billing_weights.non_empty(),
            max_cpus_per_socket: self.max_cpus_per_socket.limit(),
            node_sets: self.node_sets.non_empty(),
            over_time_limit: match self.over_time_limit {
                Number::Infinite | Number::Integer(-1 | 0xffff) => Some(Limit::Unlimited),
                minutes => minutes.u16().and(minutes.minutes()),
            },
            oversubscribe: (self.oversubscribe.non_empty())
                .or_else(|| self.raw_oversubscribe.u16().map(oversubscribe)),
            preempt_mode: self.preempt_mode.map(|modes| {
                let mode = |name: String| {
                    if name == "DISABLED" {
                        "OFF".into()
                    } else {
                        name.into()
                    }
                };
                modes
                    .values(&["CLUSTER_GLOBAL"])
                    .into_iter()
                    .map(mode)
                    .collect()
            }),
            // Older versions send `SOCKET` for `CR_SOCKET_MEMORY` too.
            select_type_parameters: (self.select_type.map(|names| names.values(&["NONE"])))
                .filter(|names: &Vec<String>| names.iter().all(|name| name.starts_with("CR_"))),
            cpu_binding: super::nodes::cpu_binding(&self.cpu_binding),
            suspend_time: self.suspend_time.seconds_limit(),
            suspend_timeout: self.suspend_timeout.seconds_limit(),
            resume_timeout: self.resume_timeout.seconds_limit(),
            topology: self.topology.non_empty(),
        }
    }
}

fn oversubscribe(raw: u16) -> String {
    const FORCE: u16 = 0x8000;
    match raw & !FORCE {
        0 => "EXCLUSIVE".to_owned(),
        jobs if raw & FORCE != 0 => format!("FORCE:{jobs}"),
        1 => "NO".to_owned(),
        jobs => format!("YES:{jobs}"),
    }
}

fn allow_list(names: Names) -> Vec<String> {
    match &names.0[..] {
        [only] if is_all(only) => Vec::new(),
        _ => names.0,
    }
}

fn is_all(name: &str) -> bool {
    name.eq_ignore_ascii_case("ALL")
}

fn memory(per_cpu: Number, per_node: Number, raw: Number) -> Option<MemoryPer> {
    (per_cpu.memory().map(MemoryPer::Cpu))
        .or(per_node.memory().map(MemoryPer::Node))
        .or(raw.memory_per())
}
