//! The value of `--state`, as `sinfo` reads it.

use std::str::FromStr;

use anyhow::{Context as _, Error, Result, ensure};
use slurmrest::model::{Node, NodeFlag, NodeState};

/// Such as `idle,mixed` or `idle+~drain`.
#[derive(Debug, Clone)]
pub struct States {
    /// Each condition, and whether it is to hold.
    terms: Vec<(Condition, bool)>,
    needs_all: bool,
}

#[derive(Debug, Clone, PartialEq)]
enum Condition {
    State(NodeState),
    /// By its name in Slurm's replies.
    Flag(&'static str),
    /// Jobs hold some of its CPUs, or all.
    Allocated,
    Draining,
    Drained,
}

/// The start of a name is enough, and the first that fits is meant. The order is sinfo's.
const NAMES: [(&str, Condition); 29] = [
    ("UNKNOWN", Condition::State(NodeState::Unknown)),
    ("DOWN", Condition::State(NodeState::Down)),
    ("IDLE", Condition::State(NodeState::Idle)),
    ("ALLOCATED", Condition::Allocated),
    ("MIXED", Condition::State(NodeState::Mixed)),
    ("FUTURE FUTR", Condition::State(NodeState::Future)),
    ("BLOCKED", Condition::Flag("BLOCKED")),
    ("INVALID_REG", Condition::Flag("INVALID_REG")),
    ("PLANNED PLND", Condition::Flag("PLANNED")),
    ("DRAIN", Condition::Flag("DRAIN")),
    ("DRAINED", Condition::Drained),
    ("RESERVED RESV", Condition::Flag("RESERVED")),
    ("DRAINING DRNG", Condition::Draining),
    ("DYNAMIC_FUTURE", Condition::Flag("DYNAMIC_FUTURE")),
    ("DYNAMIC_NORM", Condition::Flag("DYNAMIC_NORM")),
    ("COMPLETING", Condition::Flag("COMPLETING")),
    (
        "NO_RESPOND NOT_RESPONDING",
        Condition::Flag("NOT_RESPONDING"),
    ),
    ("POWERING_DOWN POWRING_DN", Condition::Flag("POWERING_DOWN")),
    ("POWERED_DOWN POWERED_DN", Condition::Flag("POWERED_DOWN")),
    ("POWER_DOWN POW_DN", Condition::Flag("POWER_DOWN")),
    ("POWER_UP POW_UP", Condition::Flag("POWER_UP")),
    ("POWERING_UP", Condition::Flag("POWERING_UP")),
    ("FAIL", Condition::Flag("FAIL")),
    ("MAINTENANCE", Condition::Flag("MAINTENANCE")),
    ("REBOOT_REQUESTED BOOT", Condition::Flag("REBOOT_REQUESTED")),
    (
        "REBOOT_ISSUED REBOOT^ BOOT^",
        Condition::Flag("REBOOT_ISSUED"),
    ),
    ("CLOUD", Condition::Flag("CLOUD")),
    ("EXTERNAL", Condition::Flag("EXTERNAL")),
    ("ERROR", Condition::State(NodeState::Error)),
];

impl States {
    pub fn matches(&self, node: &Node) -> bool {
        let is_met = |(condition, holds): &(Condition, bool)| condition.holds_for(node) == *holds;
        if self.needs_all {
            self.terms.iter().all(is_met)
        } else {
            self.terms.iter().any(is_met)
        }
    }

    pub fn asks_for_future_nodes(&self) -> bool {
        self.terms
            .contains(&(Condition::State(NodeState::Future), true))
    }
}

impl FromStr for States {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim().to_uppercase().replace('-', "_");
        if text == "ALL" {
            return Ok(Self {
                terms: Vec::new(),
                needs_all: true,
            });
        }
        let words = text.split([',', '+', '&']).map(str::trim);
        let term = |word: &str| match word.strip_prefix(['~', '!']) {
            Some(name) => Ok((Condition::named(name)?, false)),
            None => Ok((Condition::named(word)?, true)),
        };
        let terms = words.filter(|word| !word.is_empty()).map(term);
        let terms = terms.collect::<Result<Vec<_>>>()?;
        ensure!(!terms.is_empty(), "name a node state, such as idle");
        Ok(Self {
            terms,
            needs_all: text.contains(['+', '&']),
        })
    }
}

impl Condition {
    fn named(word: &str) -> Result<Self> {
        let fits = |names: &str| names.split(' ').any(|name| name.starts_with(word));
        let found = NAMES.into_iter().find(|(names, _)| fits(names));
        // The releases of sinfo disagree on which state these few letters mean.
        let is_ambiguous = word.is_empty() || word.len() > 1 && "POWER_".starts_with(word);
        let (_, condition) = found.filter(|_| !is_ambiguous).context(
            "not a node state; write idle, mixed, allocated, down, drain, draining, drained, or \
             another that the STATE column shows",
        )?;
        Ok(condition)
    }

    fn holds_for(&self, node: &Node) -> bool {
        let has = |flag: NodeFlag| node.state_flags.contains(&flag);
        // sinfo's filter, unlike its table, does not count a job that is completing.
        let runs_jobs = matches!(node.state, NodeState::Mixed | NodeState::Allocated);
        match self {
            Self::State(state) => node.state == *state,
            Self::Flag(name) => has((*name).into()),
            Self::Allocated => node.allocated_cpus > 0,
            Self::Draining => has(NodeFlag::Drain) && runs_jobs,
            Self::Drained => has(NodeFlag::Drain) && !runs_jobs,
        }
    }
}
