//! The answer for one combination of account, partition and QOS.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{
    limit_checks,
    limit_fields::Measure,
    limits::{Bound, Limits},
    names::is_same,
    placement::Placement,
    precedence::LimitSources,
    rules::{self, Checked},
    submitter::Submitter,
    unchecked::{Unchecked, write_verdict},
    verdict::{Reason, Rule, Verdict},
};
use crate::{
    model::{Partition, PartitionFlag},
    printable,
};

/// The account, partition and QOS to [check](super::UserAccess::check). `None` leaves the choice to
/// Slurm.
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

/// The account, partition and QOS that Slurm gives a job. `None` where there is none, or it is not
/// known.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Assignment {
    /// The account that is charged.
    pub account: Option<String>,
    /// The partition that takes the job.
    pub partition: Option<String>,
    /// The job's QOS.
    pub qos: Option<String>,
}

/// What slurmctld would do with the smallest job that names a combination.
///
/// Its text is one line, with the verdict and what that leaves [`unchecked`](Self::unchecked). Its
/// serde form has the [`limits`](Self::limits) too.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(from = "StoredChoice", into = "StoredChoice")]
#[non_exhaustive]
pub struct Choice {
    /// Slurm's name for the cluster. `None` up to 23.02 on a site without accounting.
    pub cluster: Option<String>,
    /// The account that was named, or else the default, if there is one and it is known.
    pub account: Option<String>,
    /// The partition that was named, or else the default.
    pub partition: Option<String>,
    /// The QOS that was named, or else the default.
    pub qos: Option<String>,
    /// The outcome.
    pub verdict: Verdict,
    /// The rules that could overturn the verdict, and that the server does not reveal. From 24.05 to
    /// 25.11, a partition that is `RootOnly` is allowed with [`Unchecked::PartitionFlags`] here.
    pub unchecked: Vec<Unchecked>,
    /// Why, in the order of slurmctld's checks. An allowed choice may have remarks here.
    pub reasons: Vec<Reason>,
    /// What the job ends up with. It differs where a partition hands its jobs to an `Alternate`,
    /// and where a site that enforces little replaces an account or drops a QOS.
    pub given: Assignment,
    /// Which of the three Slurm would also pick by itself.
    pub is_default: IsDefault,
    /// Whether the partition is known to be left out of listings. It takes jobs all the same.
    pub is_hidden: bool,
    limits: LazyLimits,
}

/// Which parts of a [`Choice`] are known to be defaults.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct IsDefault {
    /// The account is the user's default.
    pub account: bool,
    /// The partition is the cluster's default.
    pub partition: bool,
    /// The QOS is the default for this account in this partition.
    pub qos: bool,
}

/// Finding the limits costs far more than the verdict, and most callers want few of them.
#[derive(Debug, Clone)]
enum LazyLimits {
    Of(Submitter),
    Loaded(Box<Limits>),
}

impl Choice {
    /// The reason for which slurmctld would refuse the job, which decides its error.
    pub fn refusal(&self) -> Option<&Reason> {
        self.reasons
            .iter()
            .find(|reason| reason.verdict == Verdict::Rejected)
    }

    /// The limits in effect, each with the level that set it.
    pub fn limits(&self) -> Limits {
        if let LazyLimits::Loaded(limits) = &self.limits {
            return Limits::clone(limits);
        }
        let mut limits = Limits::default();
        self.each_limit(|measure, bound| limits.tighten(measure, bound));
        limits
    }

    /// Calls `found` with every limit in effect, also one that a stricter one hides. A choice that
    /// was loaded from its serde form has none.
    pub(crate) fn each_limit(&self, found: impl FnMut(Measure, Bound<u64>)) {
        self.with_sources(|sources| limit_checks::each_in_effect(sources, found));
    }

    /// The same for the limits of a QOS or an association for which Slurm refuses a job, rather than
    /// leaving it pending.
    pub(crate) fn each_limit_on_submitting(&self, mut found: impl FnMut(Measure, Bound<u64>)) {
        self.with_sources(|sources| {
            sources.each_limit(|measure, bound| match measure {
                Measure::RunningJobs => {}
                Measure::SubmittedJobs => found(measure, bound),
                _ if sources.deny_on_limit() => found(measure, bound),
                _ => {}
            });
        });
    }

    fn with_sources(&self, read: impl FnOnce(&LimitSources)) {
        if let LazyLimits::Of(user) = &self.limits {
            let placement = Placement::of(user, self.account.as_deref(), self.partition.as_deref());
            read(&rules::check(user, &placement, self.qos.as_deref()).sources);
        }
    }

    pub(super) fn new(user: &Submitter, placement: &Placement, checked: Checked) -> Self {
        let owned = |name: Option<&str>| name.map(str::to_owned);
        let destination = &placement.destination;
        let is_default =
            |partition: &Partition| partition.has_flag(PartitionFlag::Default) == Some(true);
        let charged = placement.lookup.found().map(|row| row.account.as_str());
        Self {
            cluster: user.site.cluster.clone(),
            account: owned(placement.account),
            partition: owned(destination.name),
            qos: owned(checked.qos_name),
            verdict: checked.reasons.verdict(),
            unchecked: Unchecked::behind(&user.site, placement, &checked),
            reasons: checked.reasons.0,
            given: Assignment {
                account: owned(charged.or(placement.account)),
                partition: owned(destination.target_name()),
                qos: checked.sources.qos.map(|qos| qos.name.clone()),
            },
            is_default: IsDefault {
                account: placement.is_default_account,
                partition: destination.named.is_some_and(is_default),
                qos: (checked.qos_name).is_some_and(|name| is_same(placement.default_qos(), name)),
            },
            is_hidden: destination
                .named
                .is_some_and(|partition| user.is_hidden(partition)),
            limits: LazyLimits::Of(user.clone()),
        }
    }
}

impl fmt::Display for Choice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = [&self.account, &self.partition, &self.qos];
        let [account, partition, qos] = names.map(|name| printable(name.as_deref().unwrap_or("-")));
        write!(f, "account {account}, partition {partition}, QOS {qos}: ")?;
        write_verdict(f, self.verdict, &self.unchecked)
    }
}

/// The serde form of a [`Choice`].
#[derive(Serialize, Deserialize)]
struct StoredChoice {
    cluster: Option<String>,
    account: Option<String>,
    partition: Option<String>,
    qos: Option<String>,
    verdict: Verdict,
    #[serde(default)]
    unchecked: Vec<Unchecked>,
    /// A sentence for each reason.
    reasons: Vec<String>,
    /// The rule and verdict of each reason, in the same order.
    rules: Vec<StoredRule>,
    given: Assignment,
    is_default: IsDefault,
    is_hidden: bool,
    limits: Limits,
}

#[derive(Serialize, Deserialize)]
struct StoredRule {
    rule: Rule,
    verdict: Verdict,
}

impl From<Choice> for StoredChoice {
    fn from(choice: Choice) -> Self {
        let limits = choice.limits();
        let split = |reason: Reason| {
            let (rule, verdict) = (reason.rule, reason.verdict);
            (reason.message, StoredRule { rule, verdict })
        };
        let (reasons, rules) = choice.reasons.into_iter().map(split).unzip();
        Self {
            cluster: choice.cluster,
            account: choice.account,
            partition: choice.partition,
            qos: choice.qos,
            verdict: choice.verdict,
            unchecked: choice.unchecked,
            reasons,
            rules,
            given: choice.given,
            is_default: choice.is_default,
            is_hidden: choice.is_hidden,
            limits,
        }
    }
}

impl From<StoredChoice> for Choice {
    fn from(stored: StoredChoice) -> Self {
        let join = |(message, StoredRule { rule, verdict })| Reason {
            rule,
            verdict,
            message,
        };
        let reasons = stored.reasons.into_iter().zip(stored.rules).map(join);
        Self {
            cluster: stored.cluster,
            account: stored.account,
            partition: stored.partition,
            qos: stored.qos,
            verdict: stored.verdict,
            unchecked: stored.unchecked,
            reasons: reasons.collect(),
            given: stored.given,
            is_default: stored.is_default,
            is_hidden: stored.is_hidden,
            limits: LazyLimits::Loaded(Box::new(stored.limits)),
        }
    }
}
