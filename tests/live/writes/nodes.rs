//! Changes to nodes.

use fastrand::Rng;

use super::{Change, mostly, pick};

/// Empties the queue too.
pub const RESET: &str = "
squeue -aho %A | xargs -r scancel 2>/dev/null || true
until [[ -z $(squeue -ah) ]]; do ((SECONDS < 90)); sleep 0.2; done
scontrol update NodeName=head,second,cn[001-004],gpu[01-02] State=RESUME 2>/dev/null || true";

pub fn known_traps(twins: &super::Twins) -> Vec<Change> {
    let can_drain = twins.has_release("23.02");
    let traps = [
        drain("root", "drain", "cn[001-002]", "fan"),
        resume("root", "ALL"),
    ];
    traps.map(|trap| trap.must_succeed_if(can_drain)).into()
}

pub fn change(rng: &mut Rng) -> Change {
    let user = mostly(rng, "root");
    let idle = [
        "cn001",
        "cn[002-004]",
        "cn1",
        "CN001",
        "gpu01,cn001,gpu01",
        "pair",
        "nosuch",
        "+cn001",
    ];
    let reason = pick(rng, &["fan", "007", "null", "a,b", "é"]);
    match rng.u8(..6) {
        0..=1 => drain(user, "drain", pick(rng, &idle), reason),
        2 => drain(user, "down", pick(rng, &idle), reason),
        3 => drain(user, "drain", pick(rng, &["all", "head"]), reason),
        4 => resume(user, pick(rng, &idle)),
        _ => resume(user, pick(rng, &["ALL", "all", "head"])),
    }
}

fn drain(user: &'static str, state: &str, nodes: &str, reason: &str) -> Change {
    let theirs = format!("scontrol update NodeName={nodes} State={state} Reason={reason}");
    Change::new(user, &format!("{state} {nodes} --reason {reason}"), &theirs)
}

fn resume(user: &'static str, nodes: &str) -> Change {
    let theirs = format!("scontrol update NodeName={nodes} State=RESUME");
    Change::new(user, &format!("resume {nodes}"), &theirs)
}
