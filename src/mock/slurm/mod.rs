//! The controller's routes.

pub(super) mod partitions;

use super::{
    http::{Call, Outcome, Reply, errno::Errno},
    site::State,
    wire::{Wire, row},
};
use crate::model::Timestamp;

/// The host of the controller.
const HOST: &str = "head";

pub(super) fn ping(_: &mut State, call: &Call) -> Outcome {
    Ok(pings(&call.wire, None))
}

pub(super) fn pings(wire: &Wire, failure: Option<Errno>) -> Reply {
    let ping = row! { wire;
        "hostname" => HOST;
        [..39] "ping", [39..45] "pinged" => if failure.is_none() { "UP" } else { "DOWN" };
        [..39] "status" => 0;
        [45..] "status" => failure.map_or("No error", |errno| errno.1);
        [..45] "mode" => "primary";
        [39..] "latency" => 100;
        [42..] "primary" => true;
        [42..] "responding" => failure.is_none();
    };
    Reply::list("pings", [ping])
}

/// Whether the caller's `update_time` is after the last change, so that there is nothing to send.
fn is_unchanged(call: &Call, changed: Timestamp) -> bool {
    let since = call
        .value("update_time")
        .and_then(|time| match time.strip_prefix("uts") {
            Some(seconds) => seconds.parse::<i64>().ok().filter(|_| call.wire.is(40..)),
            None => time.parse().ok().filter(|_| !call.wire.is(40..42)),
        });
    since.is_some_and(|since| since > changed.unix())
}
