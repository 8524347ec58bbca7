use reqwest::Method;

use super::{
    polling::if_changed_since,
    wire::{Names, Number, Text, gres_in, record, tres_in},
};
use crate::{
    Error, Result, compat,
    model::{Gres, Memory, NewNodeState, Node, NodeState},
    server::Server,
    transport::{Call, Subject},
};

/// Every node but the [`future`] ones. Without flags, every version includes those of hidden
/// partitions.
pub(crate) fn list(server: &Server) -> Result<Call<Vec<Node>>> {
    let (_, request) = server.route(Method::GET, "slurm/nodes")?;
    let request = request.about(Subject::NodeList).large_listing();
    Ok(Call::list(request, "nodes", Row::into_model))
}

/// Makes the controller count what is allocated on each node, which it does only for a listing.
///
/// It counts first, and then finds that nothing has changed since a time in the far future.
pub(crate) fn recount(server: &Server) -> Result<Call<()>> {
    const FAR_FUTURE: i64 = 4_000_000_000;
    let (version, request) = server.route(Method::GET, "slurm/nodes")?;
    let request = if_changed_since(version, request, FAR_FUTURE);
    Ok(Call::acknowledged(request.about(Subject::NodeList)).if_unchanged(|| ()))
}

/// One node. What is allocated on it is as of the last listing or [`recount`].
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
    let convert = |row: Row| {
        row.into_model()
            .filter(|node| node.state == NodeState::Future)
    };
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
        extra: Text = "extra",
        hostname: Text = "hostname",
        port: Number = "port",
        broadcast_address: Text = "burstbuffer_network_address",
        boards: Number = "boards",
        temporary_disk: Number = "temporary_disk",
        specialized_cores: Number = "specialized_cores",
        specialized_cpus: Text = "specialized_cpus",
        restricted_cores_per_gpu: Number = "res_cores_per_gpu",
        restricted_cores: Text = "gpu_spec",
        cpu_binding: Text = "cpu_binding",
        gres_drained: Text = "gres_drained",
        owner: Text = "owner",
        mcs_label: Text = "mcs_label",
        reservation: Text = "reservation",
        next_state: Names = "next_state_after_reboot",
        slurmd_start_time: Number = "slurmd_start_time",
        last_busy_time: Number = "last_busy",
        resume_time: Number = "resume_after",
        suspend_time: Number = "suspend_time",
        current_watts: Number = "energy.current_watts",
        average_watts: Number = "energy.average_watts",
        instance_id: Text = "instance_id",
        instance_type: Text = "instance_type",
        topology: Text = "topology",
    }
}

impl Row {
    /// Nothing for the nameless entries that stand in for deleted nodes.
    fn into_model(self) -> Option<Node> {
        let (cpus, allocated_cpus) = (self.cpus.count(), self.allocated_cpus.count());
        let mut names = self
            .state
            .0
            .split(',')
            .chain(self.state_flags.0.split(','))
            .filter(|name| !name.is_empty());
        let effective_cpus = self.effective_cpus.u32().unwrap_or(cpus);
        let is_partly_used = (1..effective_cpus).contains(&allocated_cpus);
        let state = match names.next().map(NodeState::from).unwrap_or_default() {
            // Up to v0.0.39 it is left to the client to tell these apart.
            NodeState::Allocated if is_partly_used => NodeState::Mixed,
            state => state,
        };
        let reason = self.reason.non_empty();
        let (gres_configured, gres_allocated) = (gres_in(&self.gres.0), gres_in(&self.gres_used.0));
        let allocated_gpus = match Gres::of_shared_gpus(&self.gres_used.0).gpus() {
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
            sockets: self.sockets.count(),
            cores_per_socket: self.cores_per_socket.count(),
            threads_per_core: self.threads_per_core.count(),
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
            weight: self.weight.count(),
            address: self.address.non_empty(),
            architecture: self.architecture.non_empty(),
            operating_system: self.operating_system.non_empty(),
            slurmd_version: self.slurmd_version.non_empty(),
            boot_time: self.boot_time.timestamp(),
            comment: self.comment.non_empty(),
            extra: self.extra.non_empty(),
            hostname: self.hostname.non_empty(),
            port: self.port.u16(),
            broadcast_address: self.broadcast_address.non_empty(),
            boards: self.boards.count(),
            temporary_disk: self.temporary_disk.memory().unwrap_or_default(),
            specialized_cores: self.specialized_cores.count(),
            specialized_cpus: self.specialized_cpus.non_empty(),
            restricted_cores_per_gpu: self.restricted_cores_per_gpu.count(),
            restricted_cores: self.restricted_cores.non_empty(),
            cpu_binding: cpu_binding(&self.cpu_binding),
            gres_drained: self.gres_drained.non_empty().filter(|gres| gres != "N/A"),
            owner: self.owner.non_empty(),
            mcs_label: self.mcs_label.non_empty(),
            reservation: self.reservation.non_empty(),
            next_state: [NewNodeState::Resume, NewNodeState::Down]
                .into_iter()
                .find(|state| {
                    !self.next_state.has("INVALID") && self.next_state.has(state.as_str())
                }),
            slurmd_start_time: self.slurmd_start_time.timestamp(),
            last_busy_time: self.last_busy_time.timestamp(),
            resume_time: self.resume_time.timestamp(),
            suspend_time: self.suspend_time.seconds_limit(),
            current_watts: self.current_watts.u32(),
            average_watts: self.current_watts.u32().and(self.average_watts.u32()),
            instance_id: self.instance_id.non_empty(),
            instance_type: self.instance_type.non_empty(),
            topology: self.topology.non_empty(),
        })
    }
}

/// Reads `CpuBind`, which comes as bits or, for a partition from v0.0.45, as their names.
pub(super) fn cpu_binding(sent: &Text) -> Option<String> {
    const BINDINGS: [(u32, &str); 7] = [
        (0x1, "verbose"),
        (0x2, "threads"),
        (0x4, "cores"),
        (0x8, "sockets"),
        (0x10, "ldoms"),
        (0x20, "none"),
        (0x8_0000, "off"),
    ];
    let (bits, names) = (sent.0.parse().unwrap_or(0), sent.0.to_lowercase());
    let is_set = |(bit, name): &&(u32, &str)| bits & bit != 0 || names.contains(name);
    let set = Vec::from_iter(BINDINGS.iter().filter(is_set).map(|&(_, name)| name));
    (!set.is_empty()).then(|| set.join(","))
}
