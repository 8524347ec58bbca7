//! The rules that the verdicts leave out.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::site::{Accounting, Site, View};

/// A rule that no verdict takes into account. Its text and serde forms are a sentence for people.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Unchecked {
    /// What the controller enforces, before v0.0.45 and unless it was stated.
    Enforcement,
    /// Everything about partitions, under `PrivateData=partitions`.
    Partitions,
    /// `RootOnly`, `ReqResv`, `DisableRootJobs` and the default partition, on v0.0.39 to v0.0.44.
    PartitionFlags,
    /// The state of partitions, on v0.0.39.
    PartitionState,
    /// Associations and QOS, if slurmrestd serves no accounting routes.
    Accounting,
    /// The accounts and users that `PrivateData=users` hides.
    PrivateAssociations,
    /// A QOS's `GrpSubmitJobs` and `GrpTRESMins`, before v0.0.42.
    QosGroupLimits,
    /// How much of each limit is used already.
    Usage,
    /// Workload characterization keys, where they are enforced.
    Wckeys,
    /// The site's `JobSubmitPlugins`, unless it is known to have none.
    SubmitPlugins,
}

impl Unchecked {
    const ALL: [Self; 10] = [
        Self::Enforcement,
        Self::Partitions,
        Self::PartitionFlags,
        Self::PartitionState,
        Self::Accounting,
        Self::PrivateAssociations,
        Self::QosGroupLimits,
        Self::Usage,
        Self::Wckeys,
        Self::SubmitPlugins,
    ];

    pub(super) fn on(site: &Site) -> Vec<Self> {
        let partitions = || site.partitions.iter();
        let has_limits = site.accounting == Accounting::Read && site.enforcement.limits;
        let lacks_qos_limits =
            (site.qos.values()).any(|qos| qos.record.limits.grp_submit_jobs.is_none());
        let may_have_plugins =
            (site.settings.as_ref()).is_none_or(|it| !it.job_submit_plugins.is_empty());
        let applies = |rule: &Self| match rule {
            Self::Enforcement => site.is_enforcement_assumed,
            Self::Partitions => site.are_partitions_private,
            Self::PartitionFlags => partitions().any(|it| it.flags.is_none()),
            Self::PartitionState => partitions().any(|it| it.state.is_none()),
            Self::Accounting => site.accounting == Accounting::NotServed,
            Self::PrivateAssociations => site.view != View::Everyone,
            Self::QosGroupLimits => has_limits && lacks_qos_limits,
            Self::Usage => has_limits,
            Self::Wckeys => site.enforcement.wckeys,
            Self::SubmitPlugins => may_have_plugins,
        };
        Self::ALL.into_iter().filter(applies).collect()
    }
}

impl fmt::Display for Unchecked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Enforcement => {
                "AccountingStorageEnforce and EnforcePartLimits (not revealed; taken to be on)"
            }
            Self::Partitions => "partitions and their rules (hidden by PrivateData=partitions)",
            Self::PartitionFlags => {
                "RootOnly, ReqResv, DisableRootJobs and the default partition (not revealed)"
            }
            Self::PartitionState => "the state of partitions (not revealed)",
            Self::Accounting => "associations and QOS, if any (no slurmdb routes are served)",
            Self::PrivateAssociations => {
                "other users and accounts, with their limits (hidden by PrivateData=users)"
            }
            Self::QosGroupLimits => "GrpSubmitJobs and GrpTRESMins of a QOS (not revealed)",
            Self::Usage => "how much of each limit is used already",
            Self::Wckeys => "wckeys, which the site enforces",
            Self::SubmitPlugins => "job_submit plugins, which may change or refuse any job",
        })
    }
}

impl Serialize for Unchecked {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Unchecked {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let sentence = String::deserialize(deserializer)?;
        let rule = Self::ALL.into_iter().find(|it| it.to_string() == sentence);
        rule.ok_or_else(|| de::Error::custom(format!("{sentence:?} is not an unchecked rule")))
    }
}
