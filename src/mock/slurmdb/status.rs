//! What the database says about itself and its cluster.

use serde_json::Value;

use super::associations;
use crate::mock::{
    call::Call,
    reply::{Outcome, Reply},
    site::{Key, State, hostlist_of, total_tres},
    wire::{EMPTY, row},
};

pub(in crate::mock) fn ping(_: &mut State, call: &Call) -> Outcome {
    let ping = row! { &call.wire;
        "hostname" => "localhost";
        "latency" => 100;
        "primary" "responding" => true;
        [45..] "status" => "No error";
    };
    Ok(Reply::list("pings", [ping]))
}

pub(in crate::mock) fn tres(state: &mut State, call: &Call) -> Outcome {
    let tracked = state.database.tres.iter();
    let rows = tracked.map(|(name, _)| call.wire.tres_entry(name, 0));
    Ok(Reply::list("TRES", rows))
}

pub(in crate::mock) fn clusters(state: &mut State, call: &Call) -> Outcome {
    let (database, wire) = (&state.database, &call.wire);
    let root = associations::short(database, &Key::of_account("root"), wire);
    let total = total_tres(state.nodes.values());
    let tracked = database.tres.iter();
    let tracked = tracked.map(|(name, _)| wire.tres_entry(name, total.get(name).unwrap_or(0)));
    let cluster = row! { wire;
        "name" => database.cluster;
        "controller.host" => "127.0.0.1";
        "controller.port" => 6817;
        "nodes" => hostlist_of(state.nodes.values());
        "tres" => Vec::from_iter(tracked);
        "rpc_version" => u32::from(*wire.build.versions.end()) << 8;
        "flags" => EMPTY;
        [..45] "select_plugin" => if wire.since(24, 5) { "" } else { "cons_tres" };
        [..39] "associations.root" => Value::Null;
        [39..] "associations.root" => root;
    };
    Ok(Reply::list("clusters", [cluster]))
}
