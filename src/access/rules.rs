//! slurmctld's checks of a placed job, in its order.

use super::{
    Choice, Combination, IsDefault, Rule, UserAccess, Verdict,
    Verdict::{Blocked, Rejected, Unknown},
    choice::Reasons,
    limits,
    placement::{Lookup, Placement, contains, is_same},
    precedence::Sources,
    snapshot::{ACCOUNT_TREES, AccountList, Accounting, Site, Target, key},
};
use crate::model::{Limit, Partition, PartitionFlag, PartitionState, Qos, QosFlag, Release};

/// From here on a partition's QOS lists are checked before its other lists.
const QOS_LISTS_FIRST: Release = Release::new(24, 11);
/// From here on a job that names no size has one node, instead of its partition's `MinNodes`.
const ONE_NODE_BY_DEFAULT: Release = Release::new(23, 2);

pub(super) fn judge<'a>(
    user: &'a UserAccess,
    placement: &Placement<'a>,
    named_qos: Option<&'a str>,
) -> Choice<'a> {
    let site = user.site();
    let is_certain = !matches!(placement.lookup, Lookup::Uncertain);
    let default_qos = placement.standing.default_qos.filter(|_| is_certain);
    let qos_name = named_qos.or(default_qos);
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
        let of_qos = [known_qos, target.qos]
            .into_iter()
            .flatten()
            .map(|it| it.lowest_limit);
        let lowest = of_qos.fold(placement.standing.lowest_limit, u64::min);
        let is_known = placement.lookup.found().is_some() && job.is_qos_known();
        if is_known && lowest < sources.default_nodes.into() {
            limits::check(&sources, &mut job.reasons);
        }
    }
    let has_flag = |flag| destination.named.and_then(|it| it.has_flag(flag)) == Some(true);
    let charged = placement.lookup.found().map(|row| row.account.as_str());
    Choice {
        cluster: site.cluster.as_deref(),
        account: placement.account,
        partition: destination.name,
        qos: qos_name,
        verdict: job.reasons.verdict(),
        reasons: job.reasons.0,
        given: Combination {
            account: charged.or(placement.account),
            partition: destination.target_name(),
            qos: job.qos.map(|qos| qos.name.as_str()),
        },
        is_default: IsDefault {
            account: placement.is_default_account,
            partition: has_flag(PartitionFlag::Default),
            qos: qos_name.is_some_and(|name| is_same(default_qos, name)),
        },
        is_hidden: has_flag(PartitionFlag::Hidden),
        sources,
    }
}

/// The smallest job that a user can send to a placement, and what has been found against it.
struct Job<'a, 'p> {
    user: &'a UserAccess,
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
                let (user, account) = (self.user.name(), &row.account);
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
        let is_qos_first = self.site.release >= QOS_LISTS_FIRST;
        if is_qos_first {
            self.check_qos_lists(partition);
        }
        self.check_groups(partition);
        self.check_accounts(partition, target.accounts);
        if !is_qos_first {
            self.check_qos_lists(partition);
        }
        if partition.state == Some(PartitionState::Down) {
            let predicate = "is DOWN: it takes jobs but starts none";
            self.say(partition, Rule::PartitionState, Blocked, predicate);
        }
    }

    fn check_flags(&mut self, partition: &Partition) {
        let has = |flag| partition.has_flag(flag) == Some(true);
        if has(PartitionFlag::RequiresReservation) {
            let predicate = "is only for jobs in a reservation";
            self.say(partition, Rule::RequiresReservation, Rejected, predicate);
        }
        if has(PartitionFlag::RootOnly) && !self.site.is_superuser(self.user.name()) {
            self.say(partition, Rule::RootOnly, Rejected, "is only for root");
        }
        if has(PartitionFlag::NoRoot) && self.user.name() == "root" {
            self.say(partition, Rule::NoRoot, Rejected, "takes no jobs of root");
        }
        if let Some(hosts) = &partition.alloc_nodes {
            let predicate = format!("takes only jobs submitted on {hosts}");
            self.say(partition, Rule::AllocNodes, Unknown, &predicate);
        }
    }

    fn check_size(&mut self, partition: &Partition) {
        // The controller skips these checks while it starts no jobs anyway.
        if partition.state == Some(PartitionState::Down) {
            return;
        }
        let by_default = self.default_nodes(partition);
        let needed = match self.qos_has(QosFlag::PartitionMinNodes) {
            true => by_default,
            false => partition.min_nodes.max(1),
        };
        let has_no_time = partition.max_time.map(|time| time.as_mins()) == Limit::At(0);
        let (verdict, predicate) = if partition.total_nodes == 0 {
            (self.barred(), "has no nodes".to_owned())
        } else if partition.total_nodes < needed {
            (self.barred(), "has fewer nodes than its MinNodes".into())
        } else if has_no_time && !self.qos_has(QosFlag::PartitionTimeLimit) {
            (self.barred(), "has a MaxTime of 0".into())
        } else if partition.max_nodes < Limit::At(needed)
            && !self.qos_has(QosFlag::PartitionMaxNodes)
        {
            (Blocked, "has a MaxNodes below its smallest job".into())
        } else if by_default < needed {
            let (verdict, fate) = limits::when_too_small(self.site.enforcement.partitions);
            (verdict, format!("has MinNodes {needed}: {fate}"))
        } else {
            return;
        };
        self.say(partition, Rule::PartitionSize, verdict, &predicate);
    }

    fn check_groups(&mut self, partition: &Partition) {
        let (allowed, user) = (&partition.allow_groups, self.user.name());
        if allowed.is_empty() || self.site.is_superuser(user) {
            return;
        }
        let (verdict, finding) = match self.user.groups.meet(allowed) {
            Some(true) => return,
            Some(false) if self.site.release < ACCOUNT_TREES => (Rejected, " is not a member"),
            Some(false) => (self.barred(), " is not a member"),
            None => (Unknown, "'s groups are not known"),
        };
        let groups = allowed.join(" or ");
        let predicate = format!("is for the Unix group {groups}, and {user}{finding}");
        self.say(partition, Rule::PartitionGroups, verdict, &predicate);
    }

    fn check_accounts(&mut self, partition: &Partition, list: &AccountList) {
        let (names, is_allow_list) = match list {
            AccountList::None => return,
            AccountList::Allow(names) => (names, true),
            AccountList::Deny(names) => (names, false),
        };
        let placement = self.placement;
        let has_trees = self.site.release >= ACCOUNT_TREES;
        let is_listed = |name: &str| match name.contains(char::is_uppercase) {
            true => names.contains(&key(name)),
            false => names.contains(name),
        };
        let covering = placement.standing.lineage.iter().copied();
        let listed = covering
            .take(if has_trees { usize::MAX } else { 1 })
            .find(|name| is_listed(name));
        let (verdict, predicate) = match (placement.lookup, listed, is_allow_list) {
            (Lookup::Uncertain, ..) => (Unknown, "is only for some accounts".to_owned()),
            (Lookup::Found(row), None, true) => (
                self.barred(),
                format!("does not allow account {}", row.account),
            ),
            (Lookup::Found(row), Some(name), false) if name != row.account => (
                self.barred(),
                format!("denies account {name}, and so {} below it", row.account),
            ),
            (Lookup::Found(_), Some(name), false) => {
                (self.barred(), format!("denies account {name}"))
            }
            (Lookup::Missing, _, true) => (self.barred(), "is only for some accounts".to_owned()),
            // With no association, only the check behind EnforcePartLimits reads the job's account.
            (Lookup::Missing, _, false) => match placement.account {
                Some(name) if self.site.enforcement.partitions && is_listed(name) => {
                    (Rejected, format!("denies account {name}"))
                }
                _ => return,
            },
            (Lookup::Found(_), ..) => return,
        };
        self.say(partition, Rule::PartitionAccounts, verdict, &predicate);
    }

    fn check_qos_lists(&mut self, partition: &Partition) {
        let (allowed, denied) = (&partition.allow_qos, &partition.deny_qos);
        if self.site.accounting == Accounting::Absent || allowed.is_empty() && denied.is_empty() {
            return;
        }
        let name = self.qos.map(|qos| qos.name.as_str());
        let (verdict, predicate) = match (name, allowed.is_empty()) {
            _ if !self.is_qos_known() => (Unknown, "is only for some QOS".to_owned()),
            (Some(name), false) if contains(allowed, name) => return,
            (_, false) => (
                self.barred(),
                format!("allows only QOS {}", allowed.join(", ")),
            ),
            (Some(name), true) if contains(denied, name) => {
                (self.barred(), format!("denies QOS {name}"))
            }
            (_, true) => return,
        };
        self.say(partition, Rule::PartitionQos, verdict, &predicate);
    }

    fn sources(&self) -> Sources<'a> {
        let target = self.placement.destination.target;
        let partition = target.map(|it| it.partition);
        Sources {
            partition,
            partition_qos: target.and_then(|it| it.qos).map(|it| &it.record),
            qos: self.qos,
            standing: self.placement.standing.clone(),
            release: self.site.release,
            are_enforced: self.site.enforcement.limits,
            default_nodes: partition.map_or(1, |it| self.default_nodes(it)),
        }
    }

    /// The size of a job that names none.
    fn default_nodes(&self, partition: &Partition) -> u32 {
        match self.site.release >= ONE_NODE_BY_DEFAULT {
            true => 1,
            false => partition.min_nodes.max(1),
        }
    }

    /// What becomes of a job that its partition will never start.
    fn barred(&self) -> Verdict {
        match self.site.enforcement.partitions {
            true => Rejected,
            false => Blocked,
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
        self.qos_has(QosFlag::PartitionQos) || partitions.any(|it| is_same(it.qos.as_deref(), name))
    }

    fn say(&mut self, partition: &Partition, rule: Rule, verdict: Verdict, predicate: &str) {
        let message = ["partition", &partition.name, predicate].join(" ");
        self.reasons.add(rule, verdict, message);
    }
}
