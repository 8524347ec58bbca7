//! slurmctld's checks of a placed job, in its order.

use super::{
    limit_checks,
    names::{contains, is_same, key},
    placement::{Lookup, Placement},
    precedence::LimitSources,
    site::{AccountList, Accounting, Site, Target},
    submitter::Submitter,
    verdict::{
        Reasons, Rule, Verdict,
        Verdict::{Blocked, Rejected, Unknown},
    },
};
use crate::{
    compat,
    model::{Limit, Partition, PartitionFlag, PartitionState, Qos, QosFlag},
};

/// What the checks of one job found.
pub(super) struct Checked<'a> {
    /// The QOS that was named, or else the default.
    pub qos_name: Option<&'a str>,
    pub reasons: Reasons,
    pub sources: LimitSources<'a>,
}

pub(super) fn check<'a>(
    user: &'a Submitter,
    placement: &Placement<'a>,
    named_qos: Option<&'a str>,
) -> Checked<'a> {
    let site = &*user.site;
    let qos_name = named_qos.or(placement.default_qos());
    let known_qos = qos_name.and_then(|name| site.find_qos(name));
    let mut job = Job {
        user,
        site,
        placement,
        qos_name,
        qos: known_qos.map(|qos| &qos.record),
        reasons: placement.reasons.clone(),
    };
    let destination = &placement.destination;
    job.check_qos();
    let sources = job.sources();
    if let Some(target) = destination.target {
        job.check_partition(target);
        let all_qos = known_qos.into_iter().chain(target.qos);
        let of_qos = all_qos.map(|qos| qos.lowest_limit);
        let lowest = of_qos.fold(placement.chain.lowest_limit, u64::min);
        let is_known = placement.lookup.found().is_some() && job.is_qos_known();
        if is_known && lowest < sources.default_nodes.into() {
            limit_checks::check(&sources, &mut job.reasons);
        }
    }
    Checked {
        qos_name,
        reasons: job.reasons,
        sources,
    }
}

/// The smallest job that a user can send to a placement, and what has been found against it.
struct Job<'a, 'p> {
    user: &'a Submitter,
    site: &'a Site,
    placement: &'p Placement<'a>,
    qos_name: Option<&'a str>,
    qos: Option<&'a Qos>,
    reasons: Reasons,
}

impl<'a> Job<'a, '_> {
    fn check_qos(&mut self) {
        let site = self.site;
        if site.accounting != Accounting::Read {
            return;
        }
        let Some(name) = self.qos_name else {
            if self.reasons.verdict() < Unknown {
                let message = "the default QOS is set on an account that is private; name one";
                self.reasons.add(Rule::Qos, Unknown, message);
            }
            return;
        };
        let row = self.placement.lookup.found();
        let message = match (self.qos, row) {
            (None, _) if site.enforcement.qos => format!("there is no QOS {name}"),
            (Some(_), Some(row)) if site.enforcement.qos && !contains(&row.qos, name) => {
                let (user, account) = (&*self.user.name, &row.account);
                match &row.partition {
                    Some(partition) => format!(
                        "{user} may not use QOS {name} with account {account} in partition {partition}"
                    ),
                    None => format!("{user} may not use QOS {name} with account {account}"),
                }
            }
            _ if self.qos_has(QosFlag::RequiresReservation) => {
                format!("QOS {name} is only for jobs in a reservation")
            }
            _ if self.qos_has(QosFlag::Relative) && self.is_qos_of_a_partition(name) => {
                format!("QOS {name} is relative to a partition, so no job may name it")
            }
            _ => return,
        };
        self.reasons.add(Rule::Qos, Rejected, message);
    }

    fn check_partition(&mut self, target: Target) {
        let partition = target.partition;
        self.check_flags(partition);
        self.check_size(partition);
        let is_qos_first = self.site.release.has(compat::QOS_LISTS_FIRST);
        if is_qos_first {
            self.check_qos_lists(partition);
        }
        self.check_groups(partition);
        self.check_accounts(partition, target.accounts);
        if !is_qos_first {
            self.check_qos_lists(partition);
        }
        if partition.state == Some(PartitionState::Down) {
            let finding = "is DOWN: it takes jobs but starts none";
            self.add_reason(partition, Rule::PartitionState, Blocked, finding);
        }
    }

    fn check_flags(&mut self, partition: &Partition) {
        let has = |flag| partition.has_flag(flag) == Some(true);
        if has(PartitionFlag::RequiresReservation) {
            let finding = "is only for jobs in a reservation";
            self.add_reason(partition, Rule::RequiresReservation, Rejected, finding);
        }
        if has(PartitionFlag::RootOnly) && !self.site.is_superuser(&self.user.name) {
            self.add_reason(partition, Rule::RootOnly, Rejected, "is only for root");
        }
        if has(PartitionFlag::NoRoot) && &*self.user.name == "root" {
            self.add_reason(partition, Rule::NoRoot, Rejected, "takes no jobs of root");
        }
        if let Some(hosts) = &partition.alloc_nodes {
            let finding = format!("takes only jobs submitted on {hosts}");
            self.add_reason(partition, Rule::AllocNodes, Unknown, &finding);
        }
    }

    fn check_size(&mut self, partition: &Partition) {
        // The controller skips these checks while it starts no jobs anyway.
        if partition.state == Some(PartitionState::Down) {
            return;
        }
        let by_default = self.default_nodes(partition);
        let needed = if self.qos_has(QosFlag::PartitionMinNodes) {
            by_default
        } else {
            partition.min_nodes.max(1)
        };
        let has_no_time = partition.max_time.map(|time| time.as_mins()) == Limit::At(0);
        let never_starts = self.never_starts();
        let (verdict, finding) = if partition.total_nodes == 0 {
            (never_starts, "has no nodes".to_owned())
        } else if partition.total_nodes < needed {
            (never_starts, "has fewer nodes than its MinNodes".into())
        } else if has_no_time && !self.qos_has(QosFlag::PartitionTimeLimit) {
            (never_starts, "has a MaxTime of 0".into())
        } else if partition.max_nodes < Limit::At(needed)
            && !self.qos_has(QosFlag::PartitionMaxNodes)
        {
            (Blocked, "has a MaxNodes below its smallest job".into())
        } else if by_default < needed {
            let (verdict, consequence) =
                limit_checks::when_too_small(self.site.enforcement.partitions);
            (verdict, format!("has MinNodes {needed}: {consequence}"))
        } else {
            return;
        };
        self.add_reason(partition, Rule::PartitionSize, verdict, &finding);
    }

    fn check_groups(&mut self, partition: &Partition) {
        let (allowed, user) = (&partition.allow_groups, &*self.user.name);
        if allowed.is_empty() || self.site.is_superuser(user) {
            return;
        }
        let (verdict, membership) = match self.user.groups.include_one_of(allowed) {
            Some(true) => return,
            Some(false) if !self.site.release.has(compat::ACCOUNT_TREES) => {
                (Rejected, " is not a member")
            }
            Some(false) => (self.never_starts(), " is not a member"),
            None => (Unknown, "'s groups are not known"),
        };
        let groups = allowed.join(" or ");
        let finding = format!("is for the Unix group {groups}, and {user}{membership}");
        self.add_reason(partition, Rule::PartitionGroups, verdict, &finding);
    }

    fn check_accounts(&mut self, partition: &Partition, list: &AccountList) {
        let (names, is_allow_list) = match list {
            AccountList::None => return,
            AccountList::Allow(names) => (names, true),
            AccountList::Deny(names) => (names, false),
        };
        let placement = self.placement;
        let has_trees = self.site.release.has(compat::ACCOUNT_TREES);
        let is_listed = |name: &str| {
            if name.contains(char::is_uppercase) {
                names.contains(&key(name))
            } else {
                names.contains(name)
            }
        };
        let covering = placement.chain.lineage.iter().copied();
        let listed = covering
            .take(if has_trees { usize::MAX } else { 1 })
            .find(|name| is_listed(name));
        let finding = match (placement.lookup, listed, is_allow_list) {
            (Lookup::Uncertain, ..) | (Lookup::Missing, _, true) => {
                "is only for some accounts".to_owned()
            }
            (Lookup::Found(row), None, true) => format!("does not allow account {}", row.account),
            (Lookup::Found(row), Some(name), false) if name != row.account => {
                format!("denies account {name}, and so {} below it", row.account)
            }
            (Lookup::Found(_), Some(name), false) => format!("denies account {name}"),
            // With no association, only the check behind EnforcePartLimits reads the job's account.
            (Lookup::Missing, _, false) => match placement.account {
                Some(name) if self.site.enforcement.partitions && is_listed(name) => {
                    format!("denies account {name}")
                }
                _ => return,
            },
            (Lookup::Found(_), ..) => return,
        };
        let verdict = match placement.lookup {
            Lookup::Uncertain => Unknown,
            _ => self.never_starts(),
        };
        self.add_reason(partition, Rule::PartitionAccounts, verdict, &finding);
    }

    fn check_qos_lists(&mut self, partition: &Partition) {
        let (allowed, denied) = (&partition.allow_qos, &partition.deny_qos);
        if self.site.accounting == Accounting::Absent || allowed.is_empty() && denied.is_empty() {
            return;
        }
        if !self.is_qos_known() {
            let finding = "is only for some QOS";
            return self.add_reason(partition, Rule::PartitionQos, Unknown, finding);
        }
        let name = self.qos.map(|qos| qos.name.as_str());
        let finding = match (name, allowed.is_empty()) {
            (Some(name), false) if contains(allowed, name) => return,
            (_, false) => format!("allows only QOS {}", allowed.join(", ")),
            (Some(name), true) if contains(denied, name) => format!("denies QOS {name}"),
            (_, true) => return,
        };
        self.add_reason(partition, Rule::PartitionQos, self.never_starts(), &finding);
    }

    fn sources(&self) -> LimitSources<'a> {
        let target = self.placement.destination.target;
        let partition = target.map(|target| target.partition);
        LimitSources {
            partition,
            partition_qos: target.and_then(|target| target.qos).map(|qos| &qos.record),
            qos: self.qos,
            chain: self.placement.chain.clone(),
            release: self.site.release,
            are_enforced: self.site.enforcement.limits,
            default_nodes: partition.map_or(1, |partition| self.default_nodes(partition)),
        }
    }

    /// The size of a job that names none.
    fn default_nodes(&self, partition: &Partition) -> u32 {
        if self.site.release.has(compat::ONE_NODE_BY_DEFAULT) {
            1
        } else {
            partition.min_nodes.max(1)
        }
    }

    /// The verdict on a job that its partition will never start.
    fn never_starts(&self) -> Verdict {
        if self.site.enforcement.partitions {
            Rejected
        } else {
            Blocked
        }
    }

    fn is_qos_known(&self) -> bool {
        self.site.accounting == Accounting::Read && self.qos_name.is_some()
    }

    fn qos_has(&self, flag: QosFlag) -> bool {
        self.qos.is_some_and(|qos| qos.flags.contains(&flag))
    }

    fn is_qos_of_a_partition(&self, name: &str) -> bool {
        let mut partitions = self.site.partitions.iter();
        self.qos_has(QosFlag::PartitionQos)
            || partitions.any(|other| is_same(other.qos.as_deref(), name))
    }

    /// `finding` continues a sentence that starts with the partition's name.
    fn add_reason(&mut self, partition: &Partition, rule: Rule, verdict: Verdict, finding: &str) {
        let message = ["partition", &partition.name, finding].join(" ");
        self.reasons.add(rule, verdict, message);
    }
}
