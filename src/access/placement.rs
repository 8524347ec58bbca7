//! slurmctld's first steps, which do not depend on the QOS: finding the partition and the association.

use std::sync::Arc;

use super::{
    chain::{AssociationChain, ChainCache},
    names::is_same,
    site::{Accounting, Site, Target},
    submitter::Submitter,
    unchecked::Unchecked,
    verdict::{
        Reasons, Rule,
        Verdict::{Allowed, Rejected, Unknown},
    },
};
use crate::model::{Association, Partition, PartitionFlag, PartitionState};

/// Where a job would go, and who would pay for it.
pub(super) struct Placement<'a> {
    pub destination: Destination<'a>,
    /// The account that was named, or else the default.
    pub account: Option<&'a str>,
    pub is_default_account: bool,
    pub lookup: Lookup<'a>,
    pub chain: Arc<AssociationChain<'a>>,
    pub reasons: Reasons,
}

/// Where the jobs sent to a partition go.
#[derive(Clone, Default)]
pub(super) struct Destination<'a> {
    /// The partition that was named, or else the default.
    pub name: Option<&'a str>,
    pub named: Option<&'a Partition>,
    /// The one that takes the job. `None` if there is none, or it is not known.
    pub target: Option<Target<'a>>,
    pub reasons: Reasons,
}

/// The outcome of looking for a job's association.
#[derive(Clone, Copy)]
pub(super) enum Lookup<'a> {
    Found(&'a Association),
    Missing,
    Uncertain,
}

impl<'a> Destination<'a> {
    pub fn of(site: &'a Site, name: Option<&'a str>) -> Self {
        let is_default =
            |partition: &Partition| partition.has_flag(PartitionFlag::Default) == Some(true);
        let index = match name {
            Some(name) => site.find_partition(name),
            None => site.partitions.iter().position(is_default),
        };
        if let Some(index) = index {
            return Self::at(site, index);
        }
        let mut reasons = Reasons::default();
        match name {
            _ if site.are_partitions_private => reasons.add(
                Rule::Partition,
                Unknown,
                "the site keeps its partitions private",
            ),
            Some(name) => reasons.add(
                Rule::Partition,
                Rejected,
                format!("there is no partition {name}"),
            ),
            None if Unchecked::PartitionFlags.applies_to(site) => reasons.add(
                Rule::DefaultPartition,
                Unknown,
                "this release does not tell which partition is the default; name one",
            ),
            None => reasons.add(
                Rule::DefaultPartition,
                Rejected,
                "there is no default partition; name one",
            ),
        }
        Self {
            name,
            reasons,
            ..Self::default()
        }
    }

    /// The partition at this index, or the first of its alternates that takes jobs.
    pub fn at(site: &'a Site, index: usize) -> Self {
        let named = site.partitions.get(index);
        let mut destination = Self {
            name: named.map(|partition| partition.name.as_str()),
            named,
            target: site.partition(index),
            reasons: Reasons::default(),
        };
        if let Some(closed) = named.filter(|partition| !takes_jobs(partition)) {
            destination.follow_alternates(site, closed);
        }
        destination
    }

    /// The name under which associations are looked up.
    pub fn target_name(&self) -> Option<&'a str> {
        self.target
            .map(|target| target.partition.name.as_str())
            .or(self.name)
    }

    fn follow_alternates(&mut self, site: &'a Site, closed: &Partition) {
        self.target = None;
        let state = closed.state.as_ref().map_or("", PartitionState::as_str);
        let why_closed = format!("partition {} is {state}", closed.name);
        let mut next = closed.alternate.as_deref();
        // Alternates may form a cycle.
        for _ in &site.partitions {
            let Some(name) = next else { break };
            let index = site.find_partition(name);
            match index.and_then(|index| site.partition(index)) {
                Some(alternate) if !takes_jobs(alternate.partition) => {
                    next = alternate.partition.alternate.as_deref();
                }
                Some(open) => {
                    self.target = Some(open);
                    let message = format!("{why_closed}, so its jobs go to {name}");
                    return self.reasons.add(Rule::PartitionState, Allowed, message);
                }
                None => {
                    let message = format!("{why_closed}, and its alternate {name} does not exist");
                    return self.reasons.add(Rule::Partition, Rejected, message);
                }
            }
        }
        let message = format!("{why_closed} and takes no jobs");
        self.reasons.add(Rule::PartitionState, Rejected, message);
    }
}

fn takes_jobs(partition: &Partition) -> bool {
    use PartitionState::{Drain, Inactive};
    !matches!(partition.state, Some(Drain | Inactive))
}

impl<'a> Placement<'a> {
    /// The placement of one job, with Slurm's defaults for what it does not name.
    pub fn of(user: &'a Submitter, account: Option<&'a str>, partition: Option<&'a str>) -> Self {
        let destination = Destination::of(&user.site, partition);
        Self::new(user, destination, account, &mut ChainCache::default())
    }

    /// The QOS of a job that names none, if there is one and it is known.
    pub fn default_qos(&self) -> Option<&'a str> {
        let is_certain = !matches!(self.lookup, Lookup::Uncertain);
        self.chain.default_qos.filter(|_| is_certain)
    }

    pub fn new(
        user: &'a Submitter,
        destination: Destination<'a>,
        named: Option<&'a str>,
        chains: &mut ChainCache<'a>,
    ) -> Self {
        let site = &*user.site;
        let default = user.default_account();
        let account = named.or(default);
        let mut reasons = destination.reasons.clone();
        let mut lookup = look_up(user, account, &destination);
        match (lookup, site.accounting) {
            (Lookup::Missing, Accounting::Read) if site.enforcement.associations => {
                let message = why_missing(user, account, &destination);
                reasons.add(Rule::Association, Rejected, message);
            }
            (Lookup::Missing, Accounting::Read) => {
                lookup = look_up(user, default, &destination);
                if let Lookup::Found(row) = lookup {
                    let cause = why_missing(user, account, &destination);
                    let message = format!("{cause}, so the job is charged to {}", row.account);
                    reasons.add(Rule::Association, Allowed, message);
                }
            }
            (Lookup::Uncertain, Accounting::Read) if !site.shows_all_rows_of(&user.name) => {
                let message = format!(
                    "the site hides other users' associations; ask with a token of {} or of an operator",
                    user.name
                );
                reasons.add(Rule::Association, Unknown, message);
            }
            _ => {}
        }
        Self {
            destination,
            account,
            is_default_account: account.is_some_and(|account| is_same(default, account)),
            lookup,
            chain: chains.of(site, lookup.found()),
            reasons,
        }
    }
}

impl<'a> Lookup<'a> {
    pub fn found(self) -> Option<&'a Association> {
        match self {
            Self::Found(row) => Some(row),
            Self::Missing | Self::Uncertain => None,
        }
    }
}

/// A row for the partition wins outright over the account's general row.
fn look_up<'a>(user: &'a Submitter, account: Option<&str>, to: &Destination) -> Lookup<'a> {
    let site = &*user.site;
    let mut rows = user.rows_in(account).peekable();
    if rows.peek().is_none() {
        let is_certain =
            site.accounting != Accounting::NotServed && site.shows_all_rows_of(&user.name);
        return if is_certain {
            Lookup::Missing
        } else {
            Lookup::Uncertain
        };
    }
    let mut general = Lookup::Missing;
    for row in rows {
        match (&row.partition, to.target_name()) {
            (None, _) => general = Lookup::Found(row),
            (Some(_), None) => return Lookup::Uncertain,
            (Some(own), Some(name)) if own.eq_ignore_ascii_case(name) => return Lookup::Found(row),
            (Some(_), Some(_)) => {}
        }
    }
    general
}

fn why_missing(user: &Submitter, account: Option<&str>, to: &Destination) -> String {
    let name = &user.name;
    match (account, to.target_name()) {
        _ if user.rows().is_empty() => format!("{name} has no association on this cluster"),
        (None, _) => format!("{name} has no default account; name one"),
        (Some(account), Some(partition)) if user.rows_in(Some(account)).next().is_some() => {
            format!("{name} has no association with account {account} for partition {partition}")
        }
        (Some(account), _) => format!("{name} has no association with account {account}"),
    }
}
