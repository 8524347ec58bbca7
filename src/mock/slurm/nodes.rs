use std::collections::HashMap;

use serde_json::json;

use super::is_unchanged;
use crate::{
    mock::{
        call::Call,
        errno,
        reply::{Outcome, Reply},
        site::State,
        wire::{EMPTY, Encode, NO_TEXT, Number, Row, Wire, csv, row},
    },
    model::{Node, NodeState, Tres},
};

pub(in crate::mock) fn list(state: &mut State, call: &Call) -> Outcome {
    let wire = &call.wire;
    if is_unchanged(call, state.jobs_changed.max(state.started))? {
        return Err(errno::NO_CHANGE.into());
    }
    if !call.name.is_empty() && !state.nodes.contains_key(&call.name) {
        let problem = if wire.is(..39) {
            errno::INVALID_NODE.into()
        } else {
            errno::NONE.because(format!("Failure to query node {}", call.name))
        };
        return Ok(Reply::from(row! { wire; [..40] "nodes" => EMPTY; }).error(problem));
    }
    let mut used = HashMap::<&String, Tres>::new();
    for run in state.running_jobs() {
        let is_spread = |(name, _): &(&str, u64)| !["node", "billing"].contains(name);
        let held = || run.job.tres_allocated.iter().filter(is_spread);
        for host in &run.hosts {
            let share = held().map(|(name, count)| (name, count / run.hosts.len() as u64));
            used.entry(host).or_default().add_all(share);
        }
    }
    let constants = constants(state, wire);
    let shows_future = wire.is(40..) && call.values("flags").contains(&"FUTURE");
    let nodes = (state.nodes.values())
        .filter(|node| call.name.is_empty() || node.name == call.name)
        .filter(|node| shows_future || node.state != NodeState::Future);
    let rows = nodes.map(|node| {
        // The mock starts jobs without regard to room, but a node is never more than full.
        let used = used.get(&node.name).into_iter().flat_map(Tres::iter);
        let used = used.map(|(name, count)| (name, count.min(node.tres.get(name).unwrap_or(0))));
        constants
            .clone()
            .and(encode(node, &used.collect(), state, wire))
    });
    Ok(Reply::list("nodes", rows).and(row! { wire; [40..] "last_update" => wire.now; }))
}

fn encode(node: &Node, used: &Tres, state: &State, wire: &Wire) -> Row {
    let (cpus, busy) = (u64::from(node.cpus), used.cpus().unwrap_or(0));
    let base = match node.state {
        NodeState::Idle if busy == cpus => "ALLOCATED",
        NodeState::Idle if busy > 0 => "MIXED",
        ref other => other.as_str(),
    };
    let flags = Vec::from_iter(node.state_flags.iter().map(|flag| flag.as_str()));
    let memory = used.get("mem").unwrap_or(0);
    let nobody = (wire.is(39..) || wire.since(23, 11)).then_some("");
    let gres_used = (node.gres.as_ref()).map(|_| gpus_in_use(node, used.gpus().unwrap_or(0)));
    let active_features = match &node.active_features {
        named if named.is_empty() => &node.features,
        named => named,
    };
    row! { wire;
        "name" "hostname" "address" => node.name;
        [..39] "state" => base.to_lowercase();
        [..39] "state_flags" => flags;
        [39..] "state" => [&[base], &flags[..]].concat();
        "reason" => node.reason;
        "reason_changed_at" => node.reason.as_ref().map(|_| node.reason_time.unwrap_or(state.started));
        "reason_set_by_user" => json!(node.reason.as_ref().map(|_| node.reason_user.as_deref().unwrap_or("root")).or(nobody));
        "partitions" => node.partitions;
        "cpus", [39..] "effective_cpus" => cpus;
        "sockets" => node.sockets;
        "cores" => node.cores_per_socket;
        "threads" => node.threads_per_core;
        "alloc_cpus" => busy;
        [..39] "idle_cpus", [39..] "alloc_idle_cpus" => cpus - busy;
        [..39] "cpu_load", [40..] "cpu_load" => busy * 100;
        [39..40] "cpu_load" => Some(busy * 100);
        "real_memory" => node.memory.mib();
        "alloc_memory" => memory;
        [..39] "free_memory", [39..] "free_mem" => Some(node.memory.mib() - memory);
        "gres" => node.gres;
        "gres_used" => gres_used.unwrap_or_default();
        "tres" => node.tres;
        "tres_used" => if used.is_empty() && wire.is(..39) { json!(null) } else { used.encode(wire) };
        [..45] "tres_weighted" => busy as f64;
        [..39] "features" => csv(&node.features);
        [39..] "features" => node.features;
        [..39] "active_features" => csv(active_features);
        [39..] "active_features" => active_features;
        "weight" => node.weight;
        "comment" => node.comment;
        "extra" => node.extra;
        "temporary_disk" => node.temporary_disk.mib();
        [39..] "resume_after" => Number::Whole(node.resume_time.map_or(0, |time| time.unix().cast_unsigned()));
    }
}

/// Such as `gpu:a100:2(IDX:0-1)`. Jobs get the node's first model.
pub(super) fn gpus_in_use(node: &Node, count: u64) -> String {
    let model = node
        .gres_configured
        .models("gpu")
        .find_map(|(model, _)| model);
    let indices = match count {
        0 => "N/A".to_owned(),
        1 => "0".to_owned(),
        _ => format!("0-{}", count - 1),
    };
    format!("gpu:{}:{count}(IDX:{indices})", model.unwrap_or("(null)"))
}

/// The keys that are the same for every node of the mock.
fn constants(state: &State, wire: &Wire) -> Row {
    row! { wire;
        "burstbuffer_network_address" "mcs_label",
        [39..] "cluster_name" "owner" "reservation" "specialized_cpus",
        [40..] "instance_id" "instance_type",
        [41..] "gpu_spec",
        [43..] "topology" => NO_TEXT;

        "cpu_binding",
        [39..] "specialized_cores" "specialized_memory" "energy.average_watts" "energy.last_collected"
        "energy.base_consumed_energy" "energy.consumed_energy" "energy.previous_consumed_energy",
        [41..] "res_cores_per_gpu" => 0;

        "boards" => 1;
        "boot_time" "last_busy" "slurmd_start_time" => state.started;
        "architecture" => "x86_64";
        "operating_system" => "Linux";
        "gres_drained" => "N/A";
        "port" => 6818;
        [..39] "slurmd_version", [39..] "version" => wire.build.release.to_string();
        [..39] "owner" => Number::Unset;
        [..39] "next_state_after_reboot" => "invalid";
        [39..] "next_state_after_reboot" => ["INVALID"];
        [..39] "next_state_after_reboot_flags", [43..] "cert_flags" => EMPTY;
        [39..] "energy.current_watts", [43..] "tls_cert_last_renewal" => Number::Whole(0);
        [39..45] "external_sensors" "power" => json!({});
        [45..] "suspend_time" => Number::Infinite;
    }
}
