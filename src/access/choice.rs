//! The answer for one combination of account, partition and QOS.

use std::fmt;

use serde::{Serialize, Serializer, ser::SerializeStruct};

use super::{Limits, precedence::Sources};

/// An account, a partition and a QOS, one of each at most. `None` leaves the choice to Slurm.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize)]
pub struct Combination<'a> {
    /// `--account`.
    pub account: Option<&'a str>,
    /// `--partition`.
    pub partition: Option<&'a str>,
    /// `--qos`.
    pub qos: Option<&'a str>,
}

impl<'a> Combination<'a> {
    /// Names the account.
    pub fn account(mut self, name: &'a str) -> Self {
        self.account = Some(name);
        self
    }

    /// Names the partition.
    pub fn partition(mut self, name: &'a str) -> Self {
        self.partition = Some(name);
        self
    }

    /// Names the QOS.
    pub fn qos(mut self, name: &'a str) -> Self {
        self.qos = Some(name);
        self
    }
}

/// What slurmctld would do with the smallest job that names a combination.
///
/// Its serde form has the [`limits`](Self::limits) too.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Choice<'a> {
    /// Slurm's name for the cluster. `None` up to 23.02 on a site without accounting.
    pub cluster: Option<&'a str>,
    /// The account that was named, or else the default, if there is one and it is known.
    pub account: Option<&'a str>,
    /// The partition, likewise.
    pub partition: Option<&'a str>,
    /// The QOS, likewise.
    pub qos: Option<&'a str>,
    /// The outcome.
    pub verdict: Verdict,
    /// Why, in the order of slurmctld's checks. An allowed choice may have remarks here.
    pub reasons: Vec<Reason>,
    /// What the job ends up with. It differs where a partition hands its jobs to an `Alternate`,
    /// and where a lax site replaces an account or drops a QOS.
    pub given: Combination<'a>,
    /// Which of the three Slurm would also pick by itself.
    pub is_default: IsDefault,
    /// Whether the partition is known to be left out of listings. It takes jobs all the same.
    pub is_hidden: bool,
    pub(super) sources: Sources<'a>,
}

impl<'a> Choice<'a> {
    /// The reason for which slurmctld would refuse the job, which decides its error.
    pub fn refusal(&self) -> Option<&Reason> {
        self.reasons
            .iter()
            .find(|reason| reason.verdict == Verdict::Rejected)
    }

    /// The limits in effect, each with the level that set it.
    pub fn limits(&self) -> Limits<'a> {
        Limits::of(&self.sources)
    }
}

/// Which parts of a [`Choice`] are known to be defaults.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct IsDefault {
    /// The account is the user's default.
    pub account: bool,
    /// The partition is the cluster's default.
    pub partition: bool,
    /// The QOS is the default for this account in this partition.
    pub qos: bool,
}

/// The outcome of a submission, from best to worst.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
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

/// What one rule has to say. Its text and serde forms are a sentence for people.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Reason {
    /// The rule.
    pub rule: Rule,
    /// The verdict if this were the only reason.
    pub verdict: Verdict,
    pub(super) message: String,
}

/// One of slurmctld's checks.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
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

impl Serialize for Reason {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.message)
    }
}

impl Serialize for Choice<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut fields = serializer.serialize_struct("Choice", 10)?;
        fields.serialize_field("cluster", &self.cluster)?;
        fields.serialize_field("account", &self.account)?;
        fields.serialize_field("partition", &self.partition)?;
        fields.serialize_field("qos", &self.qos)?;
        fields.serialize_field("verdict", &self.verdict)?;
        fields.serialize_field("reasons", &self.reasons)?;
        fields.serialize_field("given", &self.given)?;
        fields.serialize_field("is_default", &self.is_default)?;
        fields.serialize_field("is_hidden", &self.is_hidden)?;
        fields.serialize_field("limits", &self.limits())?;
        fields.end()
    }
}
