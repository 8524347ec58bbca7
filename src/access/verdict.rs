//! Verdicts, and the reasons for them.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The outcome of a submission, from best to worst.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// The job is accepted and can start.
    Allowed,
    /// The job is accepted but will not start, as in a partition that is down.
    Blocked,
    /// A rule is set and its input is missing, such as the user's Unix groups.
    Unknown,
    /// The job is refused.
    Rejected,
}

/// What one rule found. It is displayed as a sentence for people.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Reason {
    /// The rule.
    pub rule: Rule,
    /// The verdict if this were the only reason.
    pub verdict: Verdict,
    pub(super) message: String,
}

/// One of slurmctld's checks.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Rule {
    /// The partition, or its `Alternate`, must exist.
    Partition,
    /// A job that names no partition needs a default one.
    DefaultPartition,
    /// The partition's `State`, and its `Alternate`.
    PartitionState,
    /// The user needs an association for the account and partition.
    Association,
    /// The QOS must exist, be one of the association's, and be fit for a job with no reservation.
    Qos,
    /// The partition's `ReqResv`.
    RequiresReservation,
    /// The partition's `RootOnly`.
    RootOnly,
    /// The partition's `DisableRootJobs`.
    NoRoot,
    /// The partition's `AllocNodes`.
    AllocNodes,
    /// The partition must have room for the smallest job.
    PartitionSize,
    /// The partition's `AllowGroups`.
    PartitionGroups,
    /// The partition's `AllowAccounts` and `DenyAccounts`.
    PartitionAccounts,
    /// The partition's `AllowQos` and `DenyQos`.
    PartitionQos,
    /// A limit of an association or a QOS.
    Limit,
}

/// The reasons found so far.
#[derive(Debug, Clone, Default)]
pub(super) struct Reasons(pub Vec<Reason>);

impl Reasons {
    pub fn add(&mut self, rule: Rule, verdict: Verdict, message: impl Into<String>) {
        self.0.push(Reason {
            rule,
            verdict,
            message: message.into(),
        });
    }

    pub fn verdict(&self) -> Verdict {
        let worst = self.0.iter().map(|reason| reason.verdict).max();
        worst.unwrap_or(Verdict::Allowed)
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Allowed => "allowed",
            Self::Blocked => "blocked",
            Self::Unknown => "unknown",
            Self::Rejected => "rejected",
        })
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.message)
    }
}
