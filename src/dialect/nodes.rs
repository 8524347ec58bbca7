use reqwest::Method;

use super::wire::{Names, Number, Text, gres_in, record, tres_in};
use crate::{
    Error, Result, compat,
    model::{Memory, Node, NodeState},
    server::Server,
    transport::{Call, Subject},
};

/// Every node but the [`future`] ones. Without flags, every version includes those of hidden
/// partitions.
///
/// The route for one node would not do: it tells what was allocated when all were last listed.
pub(crate) fn list(server: &Server) -> Result<Call<Vec<Node>>> {
    let (_, request) = server.route(Method::GET, "slurm/nodes")?;
    let request = request.about(Subject::NodeList).large_listing();
    Ok(Call::list(request, "nodes", Row::into_model))
}

/// One node, with its state but with an outdated count of what is allocated.
pub(crate) fn named(server: &Server, name: &str) -> Result<Call<Vec<Node>>> {
    let (_, request) = server.route(Method::GET, "slurm/node/{}")?;
    Ok(Call::list(request.segment(name), "nodes", Row::into_model))
}

/// The nodes in the state FUTURE. The controller sends them only on request, and with all the others.
pub(crate) fn future(server: &Server) -> Result<Call<Vec<Node>>> {
    if server.release.has(compat::LAST_QUERY_KEY_WINS) {
        return Err(Error::unsupported(
            "listing future nodes needs Slurm 23.11.5 or later",
        ));
    }
    let (_, request) = server.route_with(compat::SHOW_FLAGS, Method::GET, "slurm/nodes")?;
    let request = request.about(Subject::NodeList).large_listing();
    let request = request.query("flags", "ALL").query("flags", "FUTURE");
    let convert = |row: Row| row.into_model().filter(|it| it.state == NodeState::Future);
    Ok(Call::list(request, "nodes", convert))
}

record! {
    /// The second path of a field is that of v0.0.37 and v0.0.38.
    struct Row {
        name: Text = "name",
        /// The base state and, from v0.0.39, its flags.
        state: Text = "state",
        state_flags: Text = "state_flags",
        reason: Text = "reason",
        reason_user: Text = "reason_set_by_user",
        reason_time: Number = "reason_changed_at",
        partitions: Names = "partitions",
        cpus: Number = "cpus",
        effective_cpus: Number = "effective_cpus",
        allocated_cpus: Number = "alloc_cpus",
        sockets: Number = "sockets",
        cores_per_socket: Number = "cores",
        threads_per_core: Number = "threads",
        hundredths_of_load: Number = "cpu_load",
        memory: Number = "real_memory",
        specialized_memory: Number = "specialized_memory",
        allocated_memory: Number = "alloc_memory",
        free_memory: Number = "free_mem" | "free_memory",
        gres: Text = "gres",
        gres_used: Text = "gres_used",
        tres: Text = "tres",
        tres_allocated: Text = "tres_used",
        features: Names = "features",
        active_features: Names = "active_features",
        weight: Number = "weight",
        address: Text = "address",
        architecture: Text = "architecture",
        operating_system: Text = "operating_system",
        slurmd_version: Text = "version" | "slurmd_version",
        boot_time: Number = "boot_time",
        comment: Text = "comment",
    }
}

impl Row {
    /// Nothing for the nameless entries that stand in for deleted nodes.
    fn into_model(self) -> Option<Node> {
        let count = |number: Number| number.u32().unwrap_or(0);
        let (cpus, allocated_cpus) = (count(self.cpus), count(self.allocated_cpus));
        let mut names = self
            .state
            .0
            .split(',')
            .chain(self.state_flags.0.split(','))
            .filter(|it| !it.is_empty());
        let effective_cpus = self.effective_cpus.u32().unwrap_or(cpus);
        let is_partly_used = (1..effective_cpus).contains(&allocated_cpus);
        let state = match names.next().map(NodeState::from).unwrap_or_default() {
            // Up to v0.0.39 it is left to the client to tell these apart.
            NodeState::Allocated if is_partly_used => NodeState::Mixed,
            state => state,
        };
        let reason = self.reason.non_empty();
        let (gres_configured, gres_allocated) = (gres_in(&self.gres.0), gres_in(&self.gres_used.0));
        let allocated_gpus = match shared_gpus_in(&self.gres_used.0) {
            0 => gres_allocated.gpus(),
            shared => (gres_allocated.gpus().saturating_add(shared)).min(gres_configured.gpus()),
        };
        let gres = self.gres.non_empty();
        Some(Node {
            name: self.name.non_empty()?,
            state,
            state_flags: names.map(Into::into).collect(),
            reason_user: self.reason_user.non_empty().filter(|_| reason.is_some()),
            reason_time: self.reason_time.timestamp().filter(|_| reason.is_some()),
            reason,
            partitions: self.partitions.0,
            cpus,
            effective_cpus,
            allocated_cpus,
            sockets: count(self.sockets),
            cores_per_socket: count(self.cores_per_socket),
            threads_per_core: count(self.threads_per_core),
            load: self
                .hundredths_of_load
                .u32()
                .map(|load| f64::from(load) / 100.0),
            memory: self.memory.memory().unwrap_or_default(),
            specialized_memory: self.specialized_memory.memory().unwrap_or_default(),
            allocated_memory: self.allocated_memory.memory().unwrap_or_default(),
            free_memory: self.free_memory.u64().map(Memory::from_mib),
            gpus: gres_configured.gpus(),
            allocated_gpus,
            gres_configured,
            gres_allocated,
            gres_used: self.gres_used.non_empty().filter(|_| gres.is_some()),
            gres,
            tres: tres_in(&self.tres),
            tres_allocated: tres_in(&self.tres_allocated),
            features: self.features.0,
            active_features: self.active_features.0,
            weight: count(self.weight),
            address: self.address.non_empty(),
            architecture: self.architecture.non_empty(),
            operating_system: self.operating_system.non_empty(),
            slurmd_version: self.slurmd_version.non_empty(),
            boot_time: self.boot_time.timestamp(),
            comment: self.comment.non_empty(),
        })
    }
}

/// How many GPUs have shards or MPS in use. Slurm counts none of them as a GPU in use.
///
/// From 23.11 an entry has each GPU's shares, as in `shard:5(3/4,2/4,0/4)`. Before, its count is
/// that of the GPUs, as in `shard:2(IDX:0-1)`.
fn shared_gpus_in(gres_used: &str) -> u64 {
    let gpus_in = |entry: &str| {
        let (before, details) = entry.split_once('(')?;
        let counted = before.rsplit(',').next()?;
        if !matches!(counted.split(':').next()?, "shard" | "mps") {
            return None;
        }
        if details.starts_with("IDX:") {
            return counted.rsplit(':').next()?.parse().ok();
        }
        let held = details.split(',').filter_map(|gpu| gpu.split_once('/'));
        let is_used = |(held, _): &(&str, &str)| held.parse::<u64>().is_ok_and(|held| held > 0);
        Some(held.filter(is_used).count() as u64)
    };
    let gres_used = gres_used.replace("(null)", "");
    let counts = gres_used.split(')').filter_map(gpus_in);
    counts.fold(0, u64::saturating_add)
}
