//! The rules that the verdicts leave out.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::{
    placement::Placement,
    rules::Checked,
    site::{Accounting, Site, View},
    verdict::{Reason, Rule, Verdict},
};
use crate::model::{Limit, Qos, Tres};

/// A rule that a verdict does not take into account. Its text and serde forms are a sentence for people.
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

    /// A word or two for it, such as `RootOnly/ReqResv`.
    pub fn label(self) -> &'static str {
        match self {
            Self::Enforcement => "enforcement",
            Self::Partitions => "partitions",
            Self::PartitionFlags => "RootOnly/ReqResv",
            Self::PartitionState => "partition state",
            Self::Accounting => "accounting",
            Self::PrivateAssociations => "private accounts",
            Self::QosGroupLimits => "QOS group limits",
            Self::Usage => "usage",
            Self::Wckeys => "wckeys",
            Self::SubmitPlugins => "job_submit",
        }
    }

    pub(super) fn on(site: &Site) -> Vec<Self> {
        let applies = |rule: &Self| rule.applies_to(site);
        Self::ALL.into_iter().filter(applies).collect()
    }

    /// The rules that could overturn one verdict.
    pub(super) fn behind(site: &Site, placement: &Placement, checked: &Checked) -> Vec<Self> {
        let verdict = checked.reasons.verdict();
        if verdict == Verdict::Rejected {
            let refusals = || (checked.reasons.0.iter()).filter(|reason| reason.verdict == verdict);
            let could_lift_all = |rule: &Self| match rule {
                Self::Enforcement => refusals().all(needs_enforcement),
                // An `AllowAccounts` is void if none of its accounts exists.
                _ => refusals().all(|refusal| refusal.rule == Rule::PartitionAccounts),
            };
            let rules = [Self::Enforcement, Self::PrivateAssociations].into_iter();
            return Vec::from_iter(
                rules.filter(|rule| rule.applies_to(site) && could_lift_all(rule)),
            );
        }
        let (sources, chain) = (&checked.sources, &placement.chain);
        let all_qos = || [sources.qos, sources.partition_qos].into_iter().flatten();
        let partition = sources.partition;
        let is_allocation = |minutes: Option<&Tres>, wall| {
            minutes.is_some_and(|tres| !tres.is_empty()) || wall != Limit::Unlimited
        };
        let has_allocation = || {
            let mut of_rows = chain.rows.iter().map(|row| &row.limits);
            let mut of_qos = all_qos().map(|qos| &qos.limits);
            of_rows.any(|limits| is_allocation(Some(&limits.grp_tres_mins), limits.grp_wall))
                || of_qos
                    .any(|limits| is_allocation(limits.grp_tres_mins.as_ref(), limits.grp_wall))
        };
        let bears_on_it = |rule: &Self| match rule {
            Self::PartitionFlags => partition.is_some_and(|partition| partition.flags.is_none()),
            Self::PartitionState => partition.is_some_and(|partition| partition.state.is_none()),
            // The chain has the user's row and one for each account that can be seen.
            Self::PrivateAssociations => {
                rule.applies_to(site) && chain.rows.len() <= chain.lineage.len()
            }
            Self::QosGroupLimits => has_limits(site) && all_qos().any(lacks_group_limits),
            Self::Usage => has_limits(site) && has_allocation(),
            _ => rule.applies_to(site),
        };
        Self::ALL.into_iter().filter(bears_on_it).collect()
    }

    pub(super) fn applies_to(self, site: &Site) -> bool {
        let mut partitions = site.partitions.iter();
        match self {
            Self::Enforcement => site.is_enforcement_assumed,
            Self::Partitions => site.are_partitions_private,
            Self::PartitionFlags => partitions.any(|partition| partition.flags.is_none()),
            Self::PartitionState => partitions.any(|partition| partition.state.is_none()),
            Self::Accounting => site.accounting == Accounting::NotServed,
            Self::PrivateAssociations => site.view != View::Everyone,
            Self::QosGroupLimits => {
                has_limits(site) && site.qos.values().any(|qos| lacks_group_limits(&qos.record))
            }
            Self::Usage => has_limits(site),
            Self::Wckeys => site.enforcement.wckeys,
            Self::SubmitPlugins => (site.settings.as_ref())
                .is_none_or(|settings| !settings.job_submit_plugins.is_empty()),
        }
    }
}

/// Writes a verdict with the rules that could overturn it.
pub(super) fn write_verdict(
    f: &mut fmt::Formatter<'_>,
    verdict: Verdict,
    unchecked: &[Unchecked],
) -> fmt::Result {
    if unchecked.is_empty() {
        return write!(f, "{verdict}");
    }
    let labels = Vec::from_iter(unchecked.iter().map(|rule| rule.label()));
    write!(f, "{verdict} (not checked: {})", labels.join(", "))
}

fn has_limits(site: &Site) -> bool {
    site.accounting == Accounting::Read && site.enforcement.limits
}

fn lacks_group_limits(qos: &Qos) -> bool {
    qos.limits.grp_submit_jobs.is_none()
}

/// Whether a site that enforces less may accept a job that is refused for this reason.
fn needs_enforcement(refusal: &Reason) -> bool {
    use Rule::*;
    matches!(
        refusal.rule,
        Association
            | Qos
            | Limit
            | PartitionSize
            | PartitionGroups
            | PartitionAccounts
            | PartitionQos
    )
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
        let rule = Self::ALL
            .into_iter()
            .find(|rule| rule.to_string() == sentence);
        rule.ok_or_else(|| de::Error::custom(format!("{sentence:?} is not an unchecked rule")))
    }
}
