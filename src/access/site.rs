//! A cluster's rules, indexed for questions about any user.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    fmt,
};

use serde::{Deserialize, Serialize};

use super::{limit_fields::lowest_of_qos, names::key};
use crate::{
    compat,
    model::{Association, ControllerSettings, Enforcement, Partition, Qos, Release},
};

/// The values that a [`Site`] is made of, which are also its serde form.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct SiteData {
    pub release: Release,
    pub cluster: Option<String>,
    pub partitions: Option<Vec<Partition>>,
    pub accounting: Option<(Vec<Association>, Vec<Qos>)>,
    pub settings: Option<ControllerSettings>,
    pub enforcement: Option<Enforcement>,
    pub view: View,
}

/// Whose associations the database shows.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum View {
    #[default]
    Everyone,
    /// `PrivateData=users`: all of this user's, and some of others' if the user is a coordinator.
    Own(String),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Accounting {
    Read,
    Absent,
    /// slurmrestd serves no accounting routes, though the cluster may have a database.
    NotServed,
}

pub(super) struct Site {
    pub release: Release,
    pub cluster: Option<String>,
    /// Empty if `are_partitions_private`.
    pub partitions: Vec<Partition>,
    pub are_partitions_private: bool,
    pub accounting: Accounting,
    pub settings: Option<ControllerSettings>,
    pub enforcement: Enforcement,
    pub is_enforcement_assumed: bool,
    pub view: View,
    /// These maps have their keys in lower case, as slurmdbd stores them.
    pub qos: BTreeMap<String, KnownQos>,
    accounts: HashMap<String, Association>,
    users: HashMap<String, Vec<Association>>,
    /// In the order of `partitions`.
    account_lists: Vec<AccountList>,
}

#[derive(Debug)]
pub(super) struct KnownQos {
    pub record: Qos,
    /// None of its limits stops a job with this many nodes and CPUs.
    pub lowest_limit: u64,
}

/// A partition, with what its names refer to.
#[derive(Clone, Copy)]
pub(super) struct Target<'a> {
    pub partition: &'a Partition,
    pub accounts: &'a AccountList,
    pub qos: Option<&'a KnownQos>,
}

/// Whichever of `AllowAccounts` and `DenyAccounts` is in force.
#[derive(Debug)]
pub(super) enum AccountList {
    None,
    Allow(HashSet<String>),
    Deny(HashSet<String>),
}

impl Site {
    pub fn new(data: SiteData) -> Self {
        let accounting = match (&data.accounting, &data.settings) {
            (_, Some(settings)) if !settings.has_accounting => Accounting::Absent,
            (Some(_), _) => Accounting::Read,
            (None, _) => Accounting::NotServed,
        };
        let told = data.settings.as_ref().map(|settings| settings.enforcement);
        let enforcement = told.or(data.enforcement);
        let records = data.accounting.filter(|_| accounting == Accounting::Read);
        let (associations, qos) = records.unwrap_or_default();
        let known = |record: Qos| KnownQos {
            lowest_limit: lowest_of_qos(&record),
            record,
        };
        let qos = qos.into_iter().map(|qos| (key(&qos.name), known(qos)));
        let mut site = Site {
            release: data.release,
            cluster: data.cluster,
            are_partitions_private: data.partitions.is_none(),
            partitions: data.partitions.unwrap_or_default(),
            accounting,
            settings: data.settings,
            enforcement: enforcement.unwrap_or(Enforcement::STRICT),
            is_enforcement_assumed: enforcement.is_none(),
            view: data.view,
            qos: qos.collect(),
            accounts: HashMap::new(),
            users: HashMap::new(),
            account_lists: Vec::new(),
        };
        associations.into_iter().for_each(|row| site.insert(row));
        let list_of = |partition| site.account_list(partition);
        site.account_lists = site.partitions.iter().map(list_of).collect();
        site
    }

    /// The values from which [`new`](Self::new) makes this site, or its part that bears on one user.
    pub fn to_data(&self, only_user: Option<&str>) -> SiteData {
        let mut rows: Vec<Association> = match only_user {
            Some(user) => self.rows_of(user).to_vec(),
            None => self.users.values().flatten().cloned().collect(),
        };
        rows.extend(self.accounts.values().cloned());
        rows.sort_by(|a, b| (&a.account, &a.user).cmp(&(&b.account, &b.user)));
        let qos = self.qos.values().map(|qos| qos.record.clone()).collect();
        SiteData {
            release: self.release,
            cluster: self.cluster.clone(),
            partitions: (!self.are_partitions_private).then(|| self.partitions.clone()),
            accounting: (self.accounting == Accounting::Read).then_some((rows, qos)),
            settings: self.settings.clone(),
            enforcement: (!self.is_enforcement_assumed).then_some(self.enforcement),
            view: self.view.clone(),
        }
    }

    pub fn rows_of(&self, user: &str) -> &[Association] {
        self.users.get(&key(user)).map_or(&[], Vec::as_slice)
    }

    /// Whether a user has no associations but those of [`rows_of`](Self::rows_of).
    pub fn shows_all_rows_of(&self, user: &str) -> bool {
        match &self.view {
            View::Everyone => true,
            View::Own(viewer) => viewer.eq_ignore_ascii_case(user),
        }
    }

    /// An account's own row.
    pub fn account(&self, name: &str) -> Option<&Association> {
        (self.accounts.get(name)).or_else(|| self.accounts.get(&key(name)))
    }

    pub fn find_qos(&self, name: &str) -> Option<&KnownQos> {
        self.qos.get(name).or_else(|| self.qos.get(&key(name)))
    }

    pub fn find_partition(&self, name: &str) -> Option<usize> {
        self.partitions
            .iter()
            .position(|partition| partition.name == name)
    }

    pub fn partition(&self, index: usize) -> Option<Target<'_>> {
        let partition = self.partitions.get(index)?;
        Some(Target {
            partition,
            accounts: self.account_lists.get(index)?,
            qos: partition.qos.as_ref().and_then(|name| self.find_qos(name)),
        })
    }

    /// The account of a row and those above it, nearest first.
    pub fn lineage<'a>(&'a self, row: &'a Association) -> Vec<&'a str> {
        let mut names = vec![row.account.as_str()];
        if let Some(ancestors) = &row.ancestors {
            names.extend(ancestors.iter().rev().map(String::as_str));
            return names;
        }
        let parent = |name: &&str| self.account(name)?.parent.as_deref();
        while let Some(name) = names.last().and_then(parent)
            && !names.contains(&name)
        {
            names.push(name);
        }
        names
    }

    /// Before v0.0.45 SlurmUser is taken to have its customary name.
    pub fn is_superuser(&self, user: &str) -> bool {
        let settings = self.settings.as_ref();
        user == "root" || user == settings.map_or("slurm", |settings| &settings.slurm_user)
    }

    fn insert(&mut self, row: Association) {
        let is_foreign = |cluster: &String| !cluster.eq_ignore_ascii_case(&row.cluster);
        if self.cluster.as_ref().is_some_and(is_foreign) {
            return;
        }
        match &row.user {
            Some(user) => self.users.entry(key(user)).or_default().push(row),
            None => _ = self.accounts.insert(key(&row.account), row),
        }
    }

    fn account_list(&self, partition: &Partition) -> AccountList {
        let has_trees = self.release.has(compat::ACCOUNT_TREES);
        if has_trees && (!self.enforcement.associations || self.accounting == Accounting::Absent) {
            return AccountList::None;
        }
        // The controller drops the accounts that it does not find, and a list with none left.
        let sees_every_account = self.accounting == Accounting::Read && self.view == View::Everyone;
        let in_force = |names: &[String]| -> Option<HashSet<String>> {
            let names = names.iter();
            let kept: HashSet<String> = if has_trees {
                names
                    .filter(|name| !sees_every_account || self.account(name).is_some())
                    .map(|name| key(name))
                    .collect()
            } else {
                names.cloned().collect()
            };
            (!kept.is_empty()).then_some(kept)
        };
        (in_force(&partition.allow_accounts).map(AccountList::Allow))
            .or_else(|| in_force(&partition.deny_accounts).map(AccountList::Deny))
            .unwrap_or(AccountList::None)
    }
}

/// Leaves out the associations, of which there may be a hundred thousand.
impl fmt::Debug for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Site")
            .field("cluster", &self.cluster)
            .field("release", &self.release)
            .field("enforcement", &self.enforcement)
            .field("partitions", &self.partitions.len())
            .field("users", &self.users.len())
            .finish_non_exhaustive()
    }
}
