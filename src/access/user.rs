//! One user's questions to a snapshot.

use std::collections::BTreeSet;

use super::{
    Choice, Combination, MenuItem, Snapshot, Unchecked, Verdict,
    groups::Groups,
    menu::{Field, arrange},
    placement::{Destination, Lookup, Placement, is_same},
    rules::judge,
    snapshot::Site,
    standing::Standings,
};
use crate::model::Association;

/// What one user may submit to on one cluster. No method makes a request.
#[derive(Debug, Clone)]
pub struct UserAccess {
    snapshot: Snapshot,
    name: String,
    pub(super) groups: Groups,
}

impl UserAccess {
    /// States all the user's Unix groups, the primary one included, for `AllowGroups`.
    #[must_use]
    pub fn with_groups(mut self, groups: impl IntoIterator<Item: Into<String>>) -> Self {
        self.groups = Groups::Stated(groups.into_iter().map(Into::into).collect());
        self
    }

    /// The user's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Slurm's name for the cluster. `None` up to 23.02 on a site without accounting.
    pub fn cluster(&self) -> Option<&str> {
        self.site().cluster.as_deref()
    }

    /// Every combination that is not rejected, by partition, account and QOS.
    pub fn options(&self) -> Vec<Choice<'_>> {
        self.choices(false)
    }

    /// Each of the user's accounts with every partition and every QOS, rejected or not.
    pub fn all_options(&self) -> Vec<Choice<'_>> {
        self.choices(true)
    }

    /// Judges one combination, after filling in what it leaves out as Slurm would.
    pub fn check<'a>(&'a self, wanted: Combination<'a>) -> Choice<'a> {
        // A form sends an empty field for a value that was not chosen.
        let named = |name: Option<&'a str>| name.filter(|name| !name.is_empty());
        let destination = Destination::of(self.site(), named(wanted.partition));
        let placement = Placement::new(
            self,
            destination,
            named(wanted.account),
            &mut Standings::default(),
        );
        judge(self, &placement, named(wanted.qos))
    }

    /// What Slurm fills in for a job that names nothing, as far as it is known. For the default QOS
    /// of another account or partition, [`check`](Self::check) them.
    pub fn defaults(&self) -> Combination<'_> {
        let choice = self.check(Combination::default());
        Combination {
            account: choice.account,
            partition: choice.partition,
            qos: choice.qos.filter(|_| choice.account.is_some()),
        }
    }

    /// The partitions, each with the accounts that may use it, each with its QOS.
    pub fn queues(&self) -> Vec<MenuItem<'_>> {
        menu(
            &self.options(),
            &[Field::Partition, Field::Account, Field::Qos],
        )
    }

    /// The accounts, each with the partitions that it may use, each with its QOS.
    pub fn accounts(&self) -> Vec<MenuItem<'_>> {
        menu(
            &self.options(),
            &[Field::Account, Field::Partition, Field::Qos],
        )
    }

    /// The QOS that go with an account in a partition.
    pub fn qos<'a>(&'a self, account: &'a str, partition: &'a str) -> Vec<MenuItem<'a>> {
        let destination = Destination::of(self.site(), Some(partition));
        let mut options = Vec::new();
        let placement = Placement::new(self, destination, Some(account), &mut Standings::default());
        self.add_choices(&placement, false, &mut options);
        menu(&options, &[Field::Qos])
    }

    /// The rules that the verdicts leave out, because the server does not reveal them.
    pub fn unchecked(&self) -> Vec<Unchecked> {
        Unchecked::on(self.site())
    }

    pub(super) fn new(snapshot: Snapshot, name: &str) -> Self {
        Self {
            snapshot,
            name: name.to_owned(),
            groups: Groups::UNKNOWN,
        }
    }

    pub(super) fn site(&self) -> &Site {
        &self.snapshot.0
    }

    pub(super) fn rows(&self) -> &[Association] {
        self.site().rows_of(&self.name)
    }

    pub(super) fn rows_in<'a>(
        &'a self,
        account: Option<&str>,
    ) -> impl Iterator<Item = &'a Association> {
        (self.rows().iter()).filter(move |row| is_same(account, &row.account))
    }

    pub(super) fn default_account(&self) -> Option<&str> {
        let row = self.rows().iter().find(|row| row.is_default)?;
        Some(&row.account)
    }

    fn choices(&self, with_rejected: bool) -> Vec<Choice<'_>> {
        let mut accounts: BTreeSet<_> = (self.rows().iter())
            .map(|row| Some(row.account.as_str()))
            .collect();
        if accounts.is_empty() {
            accounts.insert(None);
        }
        let (mut choices, mut standings) = (Vec::new(), Standings::default());
        for destination in self.destinations() {
            for &account in &accounts {
                let placement = Placement::new(self, destination.clone(), account, &mut standings);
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
        let named = self.rows().iter().map(|row| row.partition.as_deref());
        let names: BTreeSet<_> = named.chain([None]).collect();
        (names.into_iter().map(|name| Destination::of(site, name))).collect()
    }

    fn add_choices<'a>(
        &'a self,
        placement: &Placement<'a>,
        with_rejected: bool,
        choices: &mut Vec<Choice<'a>>,
    ) {
        let site = self.site();
        if !with_rejected && placement.reasons.verdict() == Verdict::Rejected {
            return;
        }
        let mut add = |qos: Option<&'a String>| {
            let choice = judge(self, placement, qos.map(String::as_str));
            if with_rejected || choice.verdict != Verdict::Rejected {
                choices.push(choice);
            }
        };
        let own_rows = || self.rows_in(placement.account);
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
            _ => site
                .qos
                .values()
                .for_each(|qos| add(Some(&qos.record.name))),
        }
    }
}

fn menu<'a>(options: &[Choice<'a>], fields: &[Field]) -> Vec<MenuItem<'a>> {
    arrange(&options.iter().collect::<Vec<_>>(), fields)
}
