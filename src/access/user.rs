//! One user's questions to a snapshot.

use std::{collections::BTreeSet, sync::Arc};

use serde::{Deserialize, Serialize};

use super::{
    chain::ChainCache,
    choice::{Assignment, Choice, Combination},
    groups::Groups,
    limits::Level,
    menu::{Field, MenuItem, arrange},
    placement::{Destination, Lookup, Placement},
    rules,
    site::Site,
    submitter::Submitter,
    unchecked::Unchecked,
    verdict::Verdict,
};
use crate::model::{Partition, QosFlag};

/// What one user may submit to on one cluster. No method makes a request.
///
/// Its serde form has the cluster's rules and this user's associations, but no other user's.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(transparent)]
pub struct UserAccess(Submitter);

impl UserAccess {
    /// States all the user's Unix groups, the primary one included, for `AllowGroups`.
    #[must_use]
    pub fn with_groups(mut self, groups: impl IntoIterator<Item: Into<String>>) -> Self {
        self.set_groups(Groups::Stated(groups.into_iter().map(Into::into).collect()));
        self
    }

    /// The user's name.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// Slurm's name for the cluster. `None` up to 23.02 on a site without accounting.
    pub fn cluster(&self) -> Option<&str> {
        self.site().cluster.as_deref()
    }

    /// Every combination that is not rejected, by partition, account and QOS.
    pub fn options(&self) -> Vec<Choice> {
        self.choices(false)
    }

    /// Each of the user's accounts with every partition and every QOS, rejected or not.
    pub fn all_options(&self) -> Vec<Choice> {
        self.choices(true)
    }

    /// Checks one combination, after filling in what it leaves out as Slurm would.
    pub fn check(&self, wanted: Combination<'_>) -> Choice {
        // A form sends an empty field for a value that was not chosen.
        let [account, partition, qos] = [wanted.account, wanted.partition, wanted.qos]
            .map(|field| field.filter(|name| !name.is_empty()));
        let placement = Placement::of(&self.0, account, partition);
        Choice::new(&self.0, &placement, rules::check(&self.0, &placement, qos))
    }

    /// What Slurm fills in for a job that names nothing, as far as it is known. For the default QOS
    /// of another account or partition, [`check`](Self::check) them.
    pub fn defaults(&self) -> Assignment {
        let choice = self.check(Combination::default());
        Assignment {
            qos: choice.qos.filter(|_| choice.account.is_some()),
            account: choice.account,
            partition: choice.partition,
        }
    }

    /// The partitions, each with the accounts that may use it, each with its QOS.
    pub fn queues(&self) -> Vec<MenuItem> {
        let fields = [Field::Partition, Field::Account, Field::Qos];
        menu(&self.options(), &fields)
    }

    /// The accounts, each with the partitions that it may use, each with its QOS.
    pub fn accounts(&self) -> Vec<MenuItem> {
        let fields = [Field::Account, Field::Partition, Field::Qos];
        menu(&self.options(), &fields)
    }

    /// The QOS that go with an account in a partition.
    pub fn qos(&self, account: &str, partition: &str) -> Vec<MenuItem> {
        let placement = Placement::of(&self.0, Some(account), Some(partition));
        let mut options = Vec::new();
        self.add_choices(&placement, false, &mut options);
        menu(&options, &[Field::Qos])
    }

    /// The rules that some verdicts leave out, mostly because the server does not reveal them. Each
    /// [`Choice`] has those that bear on it.
    pub fn unchecked(&self) -> Vec<Unchecked> {
        Unchecked::on(self.site())
    }

    pub(super) fn new(site: Arc<Site>, name: &str) -> Self {
        Self(Submitter {
            site,
            name: name.into(),
            groups: Arc::new(Groups::UNKNOWN),
            unlisted: Arc::default(),
        })
    }

    pub(super) fn set_groups(&mut self, groups: Groups) {
        self.0.groups = Arc::new(groups);
    }

    pub(super) fn set_unlisted(&mut self, partitions: Arc<[String]>) {
        self.0.unlisted = partitions;
    }

    /// Whether what counts against an allocation at this level goes down with time, if that is known.
    pub(crate) fn usage_expires(&self, level: Option<&Level>) -> Option<bool> {
        let site = self.site();
        if let Some(Level::Qos(name) | Level::PartitionQos(name)) = level {
            let qos = &site.find_qos(name)?.record;
            if qos.flags.contains(&QosFlag::NoDecay) {
                return Some(false);
            }
        }
        site.settings.as_ref()?.usage_expires
    }

    pub(crate) fn partition(&self, name: Option<&str>) -> Option<&Partition> {
        let site = self.site();
        site.partitions.get(site.find_partition(name?)?)
    }

    pub(super) fn site(&self) -> &Site {
        &self.0.site
    }

    fn choices(&self, with_rejected: bool) -> Vec<Choice> {
        let mut accounts: BTreeSet<_> = (self.0.rows().iter())
            .map(|row| Some(row.account.as_str()))
            .collect();
        if accounts.is_empty() {
            accounts.insert(None);
        }
        let (mut choices, mut chains) = (Vec::new(), ChainCache::default());
        for destination in self.destinations() {
            for &account in &accounts {
                let placement = Placement::new(&self.0, destination.clone(), account, &mut chains);
                self.add_choices(&placement, with_rejected, &mut choices);
            }
        }
        choices
    }

    /// Where partitions are private, the user's associations may still name some.
    fn destinations(&self) -> Vec<Destination<'_>> {
        let site = self.site();
        if !site.are_partitions_private {
            let indices = 0..site.partitions.len();
            return indices.map(|index| Destination::at(site, index)).collect();
        }
        let named = self.0.rows().iter().map(|row| row.partition.as_deref());
        let names: BTreeSet<_> = named.chain([None]).collect();
        (names.into_iter().map(|name| Destination::of(site, name))).collect()
    }

    fn add_choices<'a>(
        &'a self,
        placement: &Placement<'a>,
        with_rejected: bool,
        choices: &mut Vec<Choice>,
    ) {
        let site = self.site();
        if !with_rejected && placement.reasons.verdict() == Verdict::Rejected {
            return;
        }
        let mut add = |qos: Option<&'a String>| {
            let checked = rules::check(&self.0, placement, qos.map(String::as_str));
            if with_rejected || checked.reasons.verdict() != Verdict::Rejected {
                choices.push(Choice::new(&self.0, placement, checked));
            }
        };
        let own_rows = || self.0.rows_in(placement.account);
        match placement.lookup {
            _ if site.qos.is_empty() => add(None),
            Lookup::Uncertain if own_rows().next().is_none() => add(None),
            Lookup::Found(row) if site.enforcement.qos && !with_rejected => {
                row.qos.iter().map(Some).for_each(add);
            }
            Lookup::Uncertain if site.enforcement.qos => {
                let listed: BTreeSet<_> = own_rows().flat_map(|row| &row.qos).collect();
                listed.into_iter().map(Some).for_each(add);
            }
            _ => (site.qos.values()).for_each(|qos| add(Some(&qos.record.name))),
        }
    }
}

fn menu(options: &[Choice], fields: &[Field]) -> Vec<MenuItem> {
    arrange(&options.iter().collect::<Vec<_>>(), fields)
}
