//! The accounting database's routes.

pub(super) mod accounts;
pub(super) mod additions;
pub(super) mod associations;
pub(super) mod jobs;
pub(super) mod qos;
pub(super) mod removals;
pub(super) mod status;
pub(super) mod users;
pub(super) mod wckeys;

use serde_json::Value;

use super::{
    call::Call,
    errno::{self, Errno},
    reply::{Outcome, Problem, Reply},
    site::{Database, State},
    wire::{EMPTY, Row, Wire, row},
};

/// A list. An empty one is an error up to v0.0.38, and comes with a warning after.
fn found(key: &str, rows: impl Iterator<Item = Row>, wire: &Wire) -> Outcome {
    let mut rows = rows.peekable();
    match rows.peek() {
        Some(_) => Ok(Reply::list(key, rows)),
        None if wire.is(..39) => {
            let mut reply = Reply::from(errno::EMPTY_RESULT.because("Nothing found"));
            if key != "associations" {
                reply.body.put(key, EMPTY.into());
            }
            Ok(reply)
        }
        None => Ok(Reply::list(key, []).warning(format!("slurmdb_{key}_get() found nothing"))),
    }
}

/// The error for a request that may match only one association. Newer versions have their own.
fn ambiguous(own: Errno, wire: &Wire) -> Errno {
    if wire.is(..40) {
        errno::INVALID_QUERY
    } else {
        own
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

/// Makes a change whole or not at all, as slurmdbd commits once for each request.
fn commit(state: &mut State, change: impl FnOnce(&mut State) -> Outcome) -> Outcome {
    let before = state.database.clone();
    change(state).inspect_err(|_| state.database = before)
}

/// The records of a request's body, each with the name under `name_key`.
fn records<'a>(
    call: &'a Call,
    key: &str,
    name_key: &str,
) -> Result<Vec<(&'a str, &'a Value)>, Problem> {
    let list = call.body[key].as_array();
    let list =
        list.ok_or_else(|| errno::INVALID_QUERY.because(format!("Missing list \"{key}\"")))?;
    let missing = || errno::PARSING.because(format!("Missing required field \"{name_key}\""));
    let named = |record: &'a Value| Ok((non_empty(&record[name_key]).ok_or_else(missing)?, record));
    list.iter().map(named).collect()
}

fn non_empty(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}

fn require_authority(state: &State, call: &Call, account: Option<&str>) -> Result<(), Problem> {
    let is_allowed = state.manages(&call.user, account);
    is_allowed.then_some(()).ok_or(errno::ACCESS_DENIED.into())
}

/// Names the QOS in a list such as `+long,2`, where a number is an id.
fn resolve_qos(database: &Database, list: &str) -> Result<String, Problem> {
    let resolve = |entry: &str| {
        let name = entry.trim_start_matches(['+', '-']);
        let qos = match name.parse::<u32>() {
            Ok(id) => database.qos.iter().find(|qos| qos.id == id),
            Err(_) => database.find_qos(name),
        };
        let unknown = || errno::INVALID_QOS.because(format!("Unable to resolve QOS: {name}"));
        Ok(entry.replace(name, &qos.ok_or_else(unknown)?.name))
    };
    let entries = list.split(',').filter(|entry| !entry.is_empty());
    let names: Result<Vec<_>, Problem> = entries.map(resolve).collect();
    Ok(names?.join(","))
}
