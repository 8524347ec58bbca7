//! The rules that a server does not reveal.

use std::fmt;

use serde::{Serialize, Serializer};

use super::snapshot::{Accounting, Site, View};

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
    pub(super) fn on(site: &Site) -> Vec<Self> {
        let partitions = || site.partitions.iter();
        let has_limits = site.accounting == Accounting::Read && site.enforcement.limits;
        let lacks_qos_limits =
            (site.qos.values()).any(|qos| qos.record.limits.grp_submit_jobs.is_none());
        let may_have_plugins =
            (site.settings.as_ref()).is_none_or(|it| !it.job_submit_plugins.is_empty());
        let cases = [
            (Self::Enforcement, site.is_enforcement_assumed),
            (Self::Partitions, site.are_partitions_private),
            (
                Self::PartitionFlags,
                partitions().any(|it| it.flags.is_none()),
            ),
            (
                Self::PartitionState,
                partitions().any(|it| it.state.is_none()),
            ),
            (Self::Accounting, site.accounting == Accounting::Unseen),
            (Self::PrivateAssociations, site.view != View::Everyone),
            (Self::QosGroupLimits, has_limits && lacks_qos_limits),
            (Self::Usage, has_limits),
            (Self::Wckeys, site.enforcement.wckeys),
            (Self::SubmitPlugins, may_have_plugins),
        ];
        let applying = cases.into_iter().filter(|&(_, applies)| applies);
        applying.map(|(rule, _)| rule).collect()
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
