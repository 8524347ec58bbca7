//! The controller's routes.

pub(super) mod control;
pub(super) mod jobs;
pub(super) mod node_states;
pub(super) mod nodes;
pub(super) mod partitions;
pub(super) mod reservation_writes;
pub(super) mod shares;
pub(super) mod status;
pub(super) mod submit;
pub(super) mod update;

use super::{
    call::Call,
    errno::{self, Errno},
    reply::{Outcome, Problem, Reply},
    site::State,
    wire::{Wire, row},
};
use crate::model::{JobId, Partition, PartitionFlag, Timestamp};

pub(super) fn ping(_: &mut State, call: &Call) -> Outcome {
    Ok(pings(&call.wire, None))
}

pub(super) fn pings(wire: &Wire, failure: Option<Errno>) -> Reply {
    let ping = row! { wire;
        "hostname" => "head";
        [..39] "ping", [39..45] "pinged" => if failure.is_none() { "UP" } else { "DOWN" };
        [..39] "status" => 0;
        [45..] "status" => failure.unwrap_or(errno::NONE).1;
        [..45] "mode" => "primary";
        [39..] "latency" => 100;
        [42..] "primary" => true;
        [42..] "responding" => failure.is_none();
    };
    Reply::list("pings", [ping])
}

/// Whether the caller's `update_time` is after the last change, so that there is nothing to send.
fn is_unchanged(call: &Call, changed: Timestamp) -> Result<bool, Problem> {
    let since = if call.wire.is(..40) {
        call.value("update_time").and_then(|text| text.parse().ok())
    } else {
        call.time("update_time")?.map(Timestamp::unix)
    };
    Ok(since > Some(changed.unix()))
}

/// From v0.0.40 a listing leaves out the partitions that are hidden or closed to the caller's groups.
fn visible_partitions<'a>(
    state: &'a State,
    call: &Call,
) -> impl Iterator<Item = &'a Partition> + use<'a> {
    let wants_all = call.has_flag("ALL");
    let shows_all = call.wire.is(..40) || wants_all || state.is_operator(&call.user);
    let groups = state.groups_of(&call.user);
    state.partitions.iter().filter(move |partition| {
        let allowed = &partition.allow_groups;
        let is_open = allowed.is_empty() || groups.iter().any(|group| allowed.contains(group));
        shows_all || is_open && partition.has_flag(PartitionFlag::Hidden) != Some(true)
    })
}

/// The job that the path names.
fn job_id(call: &Call) -> Result<JobId, Problem> {
    call.name.parse().map_err(|_| unreadable_job(call))
}

fn unreadable_job(call: &Call) -> Problem {
    let errno = if call.wire.is(..39) {
        errno::INVALID_JOB_DESCRIPTION
    } else {
        errno::INVALID_QUERY
    };
    errno.because(format!("Unable to find JobId={}", call.name))
}
