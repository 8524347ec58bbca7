//! The accounting database's routes.

pub(super) mod accounts;
pub(super) mod associations;
pub(super) mod qos;
pub(super) mod users;

use serde_json::Value;

use super::{
    http::{Call, Outcome, Reply, errno},
    site::{Key, State},
    wire::{EMPTY, Row, Wire, row},
};

pub(super) fn ping(_: &mut State, call: &Call) -> Outcome {
    let ping = row! { &call.wire;
        "hostname" => "localhost";
        "latency" => 100;
        "primary" "responding" => true;
        [45..] "status" => "No error";
    };
    Ok(Reply::list("pings", [ping]))
}

pub(super) fn tres(state: &mut State, call: &Call) -> Outcome {
    let tracked = state.database.tres.iter();
    let rows = tracked.map(|(name, _)| call.wire.tres_entry(name, 0));
    Ok(Reply::list("TRES", rows))
}

pub(super) fn clusters(state: &mut State, call: &Call) -> Outcome {
    let (database, wire) = (&state.database, &call.wire);
    let root = associations::short(database, &Key::new("root", "", ""), wire);
    let cluster = row! { wire;
        "name" => database.cluster;
        "controller.host" => "127.0.0.1";
        "controller.port" => 6817;
        "nodes" => "";
        "tres" => EMPTY;
        "rpc_version" => u32::from(*wire.build.versions.end()) << 8;
        "flags" => EMPTY;
        [..45] "select_plugin" => if wire.since(24, 5) { "" } else { "cons_tres" };
        [..39] "associations.root" => Value::Null;
        [39..] "associations.root" => root;
    };
    Ok(Reply::list("clusters", [cluster]))
}

/// A list. An empty one is an error up to v0.0.38, and comes with a warning after.
fn found(key: &str, rows: impl Iterator<Item = Row>, wire: &Wire) -> Outcome {
    let mut rows = rows.peekable();
    match rows.peek() {
        Some(_) => Ok(Reply::list(key, rows)),
        None if wire.is(..39) => Err(errno::EMPTY_RESULT.because("Nothing found")),
        None => Ok(Reply::list(key, []).warning(format!("slurmdb_{key}_get() found nothing"))),
    }
}

/// Whether a record is the one that the path names. A path that names none means all.
fn is_named(call: &Call, name: &str) -> bool {
    call.name.is_empty() || call.name.eq_ignore_ascii_case(name)
}

/// An entry of `coordinators`, which names a user on an account and an account on a user.
fn coordinator(name: &str, is_direct: bool, wire: &Wire) -> Row {
    row! { wire;
        "name" => name;
        [..39] "direct" => u32::from(is_direct);
        [39..] "direct" => is_direct;
    }
}
