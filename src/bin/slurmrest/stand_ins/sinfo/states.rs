//! sinfo's one word for a node's state and flags.

use slurmrest::model::{
    Node,
    NodeFlag::{self, *},
    NodeState, Release,
};

use crate::stand_ins::site::has_state_flag;

/// The signs after a word, of which a node gets the first that applies.
const SIGNS: [(NodeFlag, &str); 8] = [
    (Maintenance, "$"),
    (RebootIssued, "^"),
    (RebootRequested, "@"),
    (PoweringUp, "#"),
    (PoweringDown, "%"),
    (PoweredDown, "~"),
    (PowerDown, "!"),
    (NotResponding, "*"),
];

#[rustfmt::skip]
const SHORT_WORDS: [(&str, &str); 12] = [
    ("allocated", "alloc"), ("blocked", "block"), ("completing", "comp"), ("drained", "drain"),
    ("draining", "drng"), ("failing", "failg"), ("future", "futr"), ("mixed", "mix"),
    ("planned", "plnd"), ("reboot", "boot"), ("reserved", "resv"), ("unknown", "unk"),
];

pub fn long(node: &Node, release: Release) -> String {
    let (word, sign) = word_and_sign(node, release);
    format!("{word}{sign}")
}

pub fn short(node: &Node, release: Release) -> String {
    let (word, sign) = word_and_sign(node, release);
    let short = SHORT_WORDS.iter().find(|(long, _)| *long == word);
    format!("{}{sign}", short.map_or(word, |(_, short)| short))
}

fn word_and_sign(node: &Node, release: Release) -> (&'static str, &'static str) {
    let has = |flag| node.state_flags.contains(&flag);
    let sign = SIGNS.into_iter().find(|(flag, _)| has(flag.clone()));
    let sign = sign.map_or("", |(_, sign)| sign);
    let silence = if has(NotResponding) { "*" } else { "" };
    let runs_jobs = matches!(node.state, NodeState::Allocated | NodeState::Mixed);
    let is_failing = node.is_busy()
        && (node.state != NodeState::Mixed || has(Completing) || release >= Release::new(25, 11));
    match &node.state {
        _ if has(InvalidRegistration) => ("inval", ""),
        state if has(Maintenance) && !has(Drain) && !runs_jobs && *state != NodeState::Down => {
            ("maint", silence)
        }
        _ if has(RebootIssued) && !runs_jobs => ("reboot", "^"),
        _ if has(RebootRequested) && !runs_jobs => ("reboot", silence),
        _ if node.is_draining() => ("draining", sign),
        _ if has(Drain) => ("drained", sign),
        _ if has(Fail) => (if is_failing { "failing" } else { "fail" }, silence),
        NodeState::Down => ("down", sign),
        NodeState::Allocated if sign.is_empty() && has(Completing) => ("allocated", "+"),
        NodeState::Allocated => ("allocated", sign),
        _ if has(Completing) => ("completing", sign),
        NodeState::Idle if !sign.is_empty() => ("idle", sign),
        NodeState::Idle if has(Reserved) => ("reserved", ""),
        NodeState::Idle if has_state_flag(node, "BLOCKED") => ("blocked", ""),
        NodeState::Idle if has(Planned) => ("planned", ""),
        NodeState::Idle => ("idle", ""),
        NodeState::Mixed if sign.is_empty() && has(Planned) => ("mixed", "-"),
        NodeState::Mixed => ("mixed", sign),
        NodeState::Future => ("future", sign),
        NodeState::Unknown => ("unknown", silence),
        _ => ("?", ""),
    }
}

/// Where a state sorts: by its weightiest flag, and then by its base.
pub fn rank(node: &Node) -> u64 {
    const BASES: &str = "UNKNOWN DOWN IDLE ALLOCATED ERROR MIXED FUTURE";
    const FLAGS_BY_WEIGHT: &str = "EXTERNAL RESERVED UNDRAIN CLOUD RESUME DRAIN COMPLETING \
        NOT_RESPONDING POWERED_DOWN FAIL POWERING_UP MAINTENANCE REBOOT_REQUESTED REBOOT_CANCELED \
        POWERING_DOWN DYNAMIC_FUTURE REBOOT_ISSUED PLANNED INVALID_REG POWER_DOWN POWER_UP \
        POWER_DRAIN DYNAMIC_NORM BLOCKED";
    let base = (BASES.split(' ')).position(|base| base == node.state.as_str());
    let flags = (4..).zip(FLAGS_BY_WEIGHT.split(' '));
    let flags = flags.filter(|(_, flag)| has_state_flag(node, flag));
    flags.fold(base.unwrap_or(0) as u64, |rank, (bit, _)| rank | 1 << bit)
}
