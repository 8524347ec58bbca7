//! A cluster's rules at one moment, indexed for questions about any user.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    fmt,
    sync::Arc,
};

use super::{UserAccess, precedence::lowest_of_qos};
use crate::model::{Association, ControllerSettings, Enforcement, Partition, Qos, Release};

/// From here on a partition's account lists cover sub-accounts, and `AllowGroups` is subject to
/// `EnforcePartLimits`.
pub(super) const ACCOUNT_TREES: Release = Release::new(23, 2);

/// What decides admission to one cluster. Asking it makes no request, and clones share the data.
///
/// It does not follow the cluster: fetch a new one every few minutes.
#[derive(Clone)]
pub struct Snapshot(pub(super) Arc<Site>);

/// Makes a [`Snapshot`] of values that you already have.
///
/// ```
/// use slurmrest::access::{Combination, Snapshot, Verdict};
/// use slurmrest::model::{Partition, PartitionState, Release};
///
/// let mut paused = Partition::default();
/// paused.name = "paused".into();
/// paused.state = Some(PartitionState::Down);
/// let snapshot = Snapshot::builder(Release::new(24, 11)).partitions(vec![paused]).build();
///
/// let access = snapshot.user("chemist");
/// assert_eq!(access.check(Combination::default().partition("paused")).verdict, Verdict::Blocked);
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct SnapshotBuilder {
    release: Release,
    cluster: Option<String>,
    partitions: Option<Vec<Partition>>,
    accounting: Option<(Vec<Association>, Vec<Qos>)>,
    settings: Option<ControllerSettings>,
    enforcement: Option<Enforcement>,
    view: View,
}

/// Whose associations the database shows.
#[derive(Debug, Clone, PartialEq)]
pub(super) enum View {
    Everyone,
    /// `PrivateData=users`: all of this user's, and some of others' if the user is a coordinator.
    Own(String),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Accounting {
    Read,
    Absent,
    /// slurmrestd serves no accounting routes, though the cluster may have a database.
    Unseen,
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

impl Snapshot {
    /// Starts on a snapshot of a cluster that runs this release.
    pub fn builder(release: Release) -> SnapshotBuilder {
        SnapshotBuilder {
            release,
            cluster: None,
            partitions: None,
            accounting: None,
            settings: None,
            enforcement: None,
            view: View::Everyone,
        }
    }

    /// What this user may submit to. Add their groups with [`UserAccess::with_groups`].
    pub fn user(&self, name: &str) -> UserAccess {
        UserAccess::new(self.clone(), name)
    }
}

impl SnapshotBuilder {
    /// The cluster's name. Associations of other clusters are then left out.
    pub fn cluster(mut self, name: impl Into<String>) -> Self {
        self.cluster = Some(name.into());
        self
    }

    /// Every partition, with its count of nodes. Without this call they count as private.
    pub fn partitions(mut self, partitions: Vec<Partition>) -> Self {
        self.partitions = Some(partitions);
        self
    }

    /// The associations, of accounts and of users, with what they inherit filled in; and every QOS.
    pub fn accounting(mut self, associations: Vec<Association>, qos: Vec<Qos>) -> Self {
        self.accounting = Some((associations, qos));
        self
    }

    /// The controller's settings.
    pub fn settings(mut self, settings: ControllerSettings) -> Self {
        self.settings = Some(settings);
        self
    }

    /// What the controller enforces, for want of its [`settings`](Self::settings). With neither,
    /// [`Enforcement::STRICT`] is assumed.
    pub fn enforcement(mut self, enforcement: Enforcement) -> Self {
        self.enforcement = Some(enforcement);
        self
    }

    pub(super) fn view(mut self, view: View) -> Self {
        self.view = view;
        self
    }

    /// Indexes the values.
    pub fn build(self) -> Snapshot {
        let accounting = match (&self.accounting, &self.settings) {
            (_, Some(settings)) if !settings.has_accounting => Accounting::Absent,
            (Some(_), _) => Accounting::Read,
            (None, _) => Accounting::Unseen,
        };
        let enforcement = (self.settings.as_ref().map(|it| it.enforcement)).or(self.enforcement);
        let records = self.accounting.filter(|_| accounting == Accounting::Read);
        let (associations, qos) = records.unwrap_or_default();
        let known = |record: Qos| {
            let lowest_limit = lowest_of_qos(&record);
            (
                key(&record.name),
                KnownQos {
                    record,
                    lowest_limit,
                },
            )
        };
        let mut site = Site {
            release: self.release,
            cluster: self.cluster,
            are_partitions_private: self.partitions.is_none(),
            partitions: self.partitions.unwrap_or_default(),
            accounting,
            settings: self.settings,
            enforcement: enforcement.unwrap_or(Enforcement::STRICT),
            is_enforcement_assumed: enforcement.is_none(),
            view: self.view,
            qos: qos.into_iter().map(known).collect(),
            accounts: HashMap::new(),
            users: HashMap::new(),
            account_lists: Vec::new(),
        };
        associations.into_iter().for_each(|row| site.insert(row));
        site.account_lists = (site.partitions.iter().map(|it| site.account_list(it))).collect();
        Snapshot(Arc::new(site))
    }
}

impl Site {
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
        self.partitions.iter().position(|it| it.name == name)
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
        user == "root" || user == self.settings.as_ref().map_or("slurm", |it| &it.slurm_user)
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
        let has_trees = self.release >= ACCOUNT_TREES;
        if has_trees && (!self.enforcement.associations || self.accounting == Accounting::Absent) {
            return AccountList::None;
        }
        // The controller drops the accounts that it does not find, and a list with none left.
        let sees_every_account = self.accounting == Accounting::Read && self.view == View::Everyone;
        let in_force = |names: &[String]| -> Option<HashSet<String>> {
            let names = names.iter();
            let kept: HashSet<String> = match has_trees {
                true => names
                    .filter(|name| !sees_every_account || self.account(name).is_some())
                    .map(|name| key(name))
                    .collect(),
                false => names.cloned().collect(),
            };
            (!kept.is_empty()).then_some(kept)
        };
        (in_force(&partition.allow_accounts).map(AccountList::Allow))
            .or_else(|| in_force(&partition.deny_accounts).map(AccountList::Deny))
            .unwrap_or(AccountList::None)
    }
}

pub(super) fn key(name: &str) -> String {
    name.to_ascii_lowercase()
}

/// Leaves out the associations, of which there may be a hundred thousand.
impl fmt::Debug for Snapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Snapshot")
            .field("cluster", &self.0.cluster)
            .field("release", &self.0.release)
            .field("enforcement", &self.0.enforcement)
            .field("partitions", &self.0.partitions.len())
            .field("users", &self.0.users.len())
            .finish_non_exhaustive()
    }
}
