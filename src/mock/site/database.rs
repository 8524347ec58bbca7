//! What slurmdbd keeps about one cluster, and how associations inherit.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    limits,
    settings::{Settings, read},
    state::find_or_add,
};
use crate::{
    Error, Result,
    model::{Account, AdminLevel, Association, Coordinator, Limit, Qos, TimeSpan, Tres, User},
};

/// The resources that every database tracks, in order of id.
const STANDARD_TRES: [&str; 8] = [
    "cpu", "mem", "energy", "node", "billing", "fs/disk", "vmem", "pages",
];

#[derive(Debug, Clone, Default, PartialEq)]
pub(in crate::mock) struct Database {
    pub cluster: String,
    /// The resources that it tracks, with their ids.
    pub tres: Vec<(String, u32)>,
    pub qos: Vec<Qos>,
    /// Each with only the coordinators that were named for it.
    pub accounts: BTreeMap<String, Account>,
    pub users: BTreeMap<String, User>,
    /// Each with only its own settings. An entry of `qos` may begin with `+` or `-`.
    pub rows: BTreeMap<Key, Association>,
    /// The keys of `rows` by user, which `row_mut` and `remove_row` keep up.
    keys_by_user: BTreeMap<String, BTreeSet<Key>>,
    /// By user and then by name.
    pub wckeys: BTreeMap<String, BTreeMap<String, Wckey>>,
    last_wckey_id: u32,
    last_qos_id: u32,
    last_row_id: u32,
}

/// What identifies an association. A part that it lacks is empty.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::mock) struct Key {
    pub account: String,
    pub user: String,
    pub partition: String,
}

#[derive(Debug, Clone, PartialEq)]
pub(in crate::mock) struct Wckey {
    pub id: u32,
    pub is_default: bool,
}

impl Key {
    pub fn new(account: &str, user: &str, partition: &str) -> Self {
        Self {
            account: account.to_lowercase(),
            user: user.to_lowercase(),
            partition: partition.to_lowercase(),
        }
    }

    /// An account's own association.
    pub fn of_account(name: &str) -> Self {
        Self::new(name, "", "")
    }
}

impl Database {
    /// The state after `sacctmgr add cluster`.
    pub fn new(cluster: &str) -> Self {
        let mut database = Self {
            cluster: cluster.to_lowercase(),
            tres: Vec::from_iter(STANDARD_TRES.map(str::to_owned).into_iter().zip(1..)),
            ..Self::default()
        };
        database.qos_mut("normal").description = Some("Normal QOS default".into());
        database.account_mut("root").description = "default root account".into();
        database.row_mut(Key::of_account("root")).qos = vec!["normal".into()];
        database.user_mut("root").admin_level = AdminLevel::Administrator;
        database.row_mut(Key::new("root", "root", "")).is_default = true;
        database
    }

    pub fn rename(&mut self, cluster: &str) {
        self.cluster = cluster.to_lowercase();
        for row in self.rows.values_mut() {
            row.cluster.clone_from(&self.cluster);
        }
    }

    pub fn track(&mut self, resource: &str) {
        if !self.tres.iter().any(|(name, _)| name == resource) {
            let last = self.tres.last().map_or(0, |(_, id)| *id);
            self.tres.push((resource.to_owned(), last.max(1000) + 1));
        }
    }

    pub fn find_qos(&self, name: &str) -> Option<&Qos> {
        self.qos
            .iter()
            .find(|qos| qos.name.eq_ignore_ascii_case(name))
    }

    /// Adds or changes a QOS.
    pub fn set_qos(&mut self, name: &str, mut settings: Settings) -> Result<()> {
        let qos = self.qos_mut(name);
        read! { settings;
            "Description" => qos.description,
            "Flags" => qos.flags,
            "Preempt" => qos.preempt,
            "PreemptMode" => qos.preempt_mode,
            "PreemptExemptTime" => qos.preempt_exempt_time,
            "UsageFactor" => qos.usage_factor,
            "UsageThreshold" => qos.usage_threshold,
            "LimitFactor" => qos.limit_factor,
            "MinPrioThreshold" => qos.limits.min_priority_threshold,
        }
        if let Some(priority) = settings.take::<Option<u32>>("Priority") {
            qos.priority = priority.or(Some(0));
        }
        if let Some(seconds) = settings.take::<Option<u64>>("GraceTime") {
            qos.grace_time = TimeSpan::from_secs(seconds.unwrap_or(0));
        }
        for (names, _, field) in limits::of_qos(&mut qos.limits, true) {
            settings.read(names, field);
        }
        settings.finish()
    }

    /// Adds or changes an association.
    pub fn set_row(&mut self, key: Key, mut settings: Settings) -> Result<()> {
        let parent = settings.take::<String>("Parent");
        let parent = parent.as_deref().map(str::to_lowercase);
        if let Some(parent) = parent.as_ref().filter(|_| key.user.is_empty()) {
            self.require_account(parent)?;
            if self.lineage(parent).contains(&key.account.as_str()) {
                let message = format!("{parent} cannot be the parent, as it is below this account");
                return Err(Error::invalid_input(message));
            }
        }
        let row = self.row_mut(key);
        if row.user.is_none() && row.account != "root" && parent.is_some() {
            row.parent = parent;
        }
        if let Some(names) = settings.take::<Vec<String>>("QOS|QosLevel") {
            row.qos = apply_to_own(&row.qos, &names);
        }
        read! { settings;
            "DefaultQOS" => row.default_qos,
            "Fairshare|Share" => row.fairshare,
            "Priority" => row.priority,
            "Comment" => row.comment,
            "MinPrioThreshold|MinPrioThresh" => row.limits.min_priority_threshold,
        }
        for (names, _, field) in limits::of_association(&mut row.limits) {
            settings.read(names, field);
        }
        settings.finish()
    }

    /// Makes an account a user's default. With none named, `fallback` becomes it if they have none.
    pub fn set_default_account(&mut self, user: &str, named: Option<&str>, fallback: &str) {
        let account = named.unwrap_or(fallback).to_lowercase();
        let keys = Vec::from_iter(self.keys_of_user(user).cloned());
        let Some(first) = keys.iter().find(|key| key.account == account) else {
            return;
        };
        if named.is_some() {
            for other in keys.iter().filter(|key| key.account != account) {
                self.row_mut(other.clone()).is_default = false;
            }
        }
        if !keys.iter().any(|key| self.is_default(key)) {
            self.row_mut(first.clone()).is_default = true;
        }
    }

    pub fn is_default(&self, key: &Key) -> bool {
        self.rows.get(key).is_some_and(|row| row.is_default)
    }

    pub fn keys_of_user(&self, user: &str) -> impl Iterator<Item = &Key> + use<'_> {
        let keys = self.keys_by_user.get(&user.to_lowercase());
        keys.into_iter().flatten()
    }

    /// The account's own key, and then those of its users.
    pub fn keys_of_account(&self, account: &str) -> impl Iterator<Item = &Key> {
        let from_there = self.rows.range(Key::of_account(account)..);
        let keys = from_there.map(|(key, _)| key);
        keys.take_while(move |key| key.account == account)
    }

    /// Adds or overwrites a wckey. It also becomes the default if the user then has none.
    pub fn add_wckey(&mut self, user: &str, name: &str, is_default: bool) {
        let (user, name) = (user.to_lowercase(), name.to_lowercase());
        let is_default = is_default || self.default_wckey(&user).is_none_or(|old| old == name);
        let own = self.wckeys.entry(user).or_default();
        let id = own.get(&name).map(|old| old.id).unwrap_or_else(|| {
            self.last_wckey_id += 1;
            self.last_wckey_id
        });
        own.insert(name, Wckey { id, is_default });
    }

    pub fn has_wckey(&self, user: &str, name: &str) -> bool {
        (self.wckeys.get(user)).is_some_and(|own| own.contains_key(name))
    }

    pub fn default_wckey(&self, user: &str) -> Option<&str> {
        let mut own = self.wckeys.get(user)?.iter();
        own.find_map(|(name, wckey)| wckey.is_default.then_some(name.as_str()))
    }

    /// Does nothing unless the user has the wckey.
    pub fn set_default_wckey(&mut self, user: &str, name: &str) {
        let name = name.to_lowercase();
        let own = self.wckeys.get_mut(&user.to_lowercase());
        if let Some(own) = own.filter(|own| own.contains_key(&name)) {
            for (other, wckey) in own {
                wckey.is_default = *other == name;
            }
        }
    }

    /// Each wckey with its name and its user, in the order of those.
    pub fn all_wckeys(&self) -> BTreeMap<(&String, &String), &Wckey> {
        let mut all = BTreeMap::new();
        for (user, own) in &self.wckeys {
            all.extend(own.iter().map(|(name, wckey)| ((name, user), wckey)));
        }
        all
    }

    /// Fails unless the account is on this cluster.
    pub fn require_account(&self, name: &str) -> Result<()> {
        let missing = || Error::invalid_input(format!("there is no account {name}; add it first"));
        self.account_row(name).map(drop).ok_or_else(missing)
    }

    pub fn qos_mut(&mut self, name: &str) -> &mut Qos {
        let name = name.to_lowercase();
        let new = || {
            self.last_qos_id += 1;
            Qos {
                id: self.last_qos_id,
                name: name.clone(),
                description: Some(name.clone()),
                priority: Some(0),
                usage_factor: Some(1.0),
                ..Qos::default()
            }
        };
        find_or_add(&mut self.qos, |qos| qos.name == name, new)
    }

    pub fn account_mut(&mut self, name: &str) -> &mut Account {
        let entry = self.accounts.entry(name.to_lowercase());
        entry.or_insert_with_key(|name| Account {
            name: name.clone(),
            description: name.clone(),
            organization: name.clone(),
            coordinators: Vec::new(),
        })
    }

    pub fn user_mut(&mut self, name: &str) -> &mut User {
        let entry = self.users.entry(name.to_lowercase());
        entry.or_insert_with_key(|name| User {
            name: name.clone(),
            ..User::default()
        })
    }

    /// A new account goes under root.
    pub fn row_mut(&mut self, key: Key) -> &mut Association {
        let named = |name: &String| Some(name.clone()).filter(|name| !name.is_empty());
        self.rows.entry(key).or_insert_with_key(|key| {
            self.last_row_id += 1;
            let of_user = self.keys_by_user.entry(key.user.clone()).or_default();
            of_user.insert(key.clone());
            let has_parent = key.user.is_empty() && key.account != "root";
            Association {
                id: Some(self.last_row_id),
                cluster: self.cluster.clone(),
                account: key.account.clone(),
                user: named(&key.user),
                partition: named(&key.partition),
                parent: has_parent.then(|| "root".into()),
                ..Association::default()
            }
        })
    }

    pub fn remove_row(&mut self, key: &Key) {
        self.rows.remove(key);
        if let Some(of_user) = self.keys_by_user.get_mut(&key.user) {
            of_user.remove(key);
        }
    }

    pub fn account_row(&self, name: &str) -> Option<&Association> {
        self.rows.get(&Key::of_account(name))
    }

    /// 0 for an association that does not exist.
    pub fn row_id(&self, key: &Key) -> u32 {
        self.rows.get(key).and_then(|row| row.id).unwrap_or(0)
    }

    /// An account and those above it, from root down.
    pub fn lineage(&self, account: &str) -> Vec<&str> {
        let parent = |row: &&Association| self.account_row(row.parent.as_deref()?);
        let upwards = std::iter::successors(self.account_row(account), parent);
        let mut names = Vec::from_iter(upwards.map(|row| row.account.as_str()));
        names.reverse();
        names
    }

    /// A row as slurmdbd lists it: with the QOS and the `max_` limits that it inherits.
    pub fn effective(&self, own: &Association) -> Association {
        let mut row = own.clone();
        let lineage = self.lineage(&own.account);
        let above = &lineage[..lineage.len().saturating_sub(own.user.is_none().into())];
        let above = Vec::from_iter(above.iter().filter_map(|name| self.account_row(name)));
        for ancestor in above.iter().rev() {
            inherit(&mut row, ancestor);
        }
        let lists = above.iter().map(|row| &row.qos).chain([&own.qos]);
        row.qos = lists.fold(Vec::new(), |inherited, own| apply(inherited, own));
        row.qos
            .sort_by_key(|name| self.find_qos(name).map(|qos| qos.id));
        let ancestors = lineage.iter().filter(|name| **name != own.account);
        row.ancestors = Some(ancestors.map(ToString::to_string).collect());
        row
    }

    /// Those who were named for an account or for one above it.
    pub fn coordinators(&self, account: &str) -> Vec<Coordinator> {
        let mut found: Vec<Coordinator> = Vec::new();
        let above = self.lineage(account).into_iter().rev().skip(1);
        for (distance, name) in std::iter::once(account).chain(above).enumerate() {
            let record = self.accounts.get(name);
            for named in record.iter().flat_map(|record| &record.coordinators) {
                if !found.iter().any(|known| known.user == named.user) {
                    let (user, direct) = (named.user.clone(), distance == 0);
                    found.push(Coordinator { user, direct });
                }
            }
        }
        found
    }
}

fn inherit(row: &mut Association, above: &Association) {
    fn limit<T: Copy>(own: &mut Limit<T>, above: Limit<T>) {
        *own = own.value().or(above.value()).into();
    }
    fn tres(own: &mut Tres, above: &Tres) {
        *own = above.iter().chain(own.iter()).collect();
    }

    row.default_qos = row.default_qos.take().or(above.default_qos.clone());
    row.priority = row.priority.or(above.priority);
    let (own, above) = (&mut row.limits, &above.limits);
    own.min_priority_threshold = own.min_priority_threshold.or(above.min_priority_threshold);
    limit(&mut own.max_jobs, above.max_jobs);
    limit(&mut own.max_jobs_accrue, above.max_jobs_accrue);
    limit(&mut own.max_submit_jobs, above.max_submit_jobs);
    limit(&mut own.max_wall, above.max_wall);
    tres(&mut own.max_tres, &above.max_tres);
    tres(&mut own.max_tres_per_node, &above.max_tres_per_node);
    tres(&mut own.max_tres_mins, &above.max_tres_mins);
    tres(&mut own.max_tres_run_mins, &above.max_tres_run_mins);
}

fn is_delta(name: &str) -> bool {
    name.starts_with(['+', '-'])
}

/// A plain list replaces the inherited one. Entries with `+` and `-` adjust it.
fn apply(mut list: Vec<String>, own: &[String]) -> Vec<String> {
    if own.iter().any(|name| !is_delta(name)) {
        list.clear();
    }
    for entry in own {
        let name = entry.trim_start_matches(['+', '-']);
        list.retain(|listed| listed != name);
        list.extend((!entry.starts_with('-')).then(|| name.to_owned()));
    }
    list
}

/// A row's own list after a change. Adjustments stay adjustments on a row that has no plain list.
fn apply_to_own(own: &[String], change: &[String]) -> Vec<String> {
    let change = Vec::from_iter(change.iter().map(|name| name.to_lowercase()));
    if !change.iter().any(|name| is_delta(name)) {
        change
    } else if own.iter().all(|name| is_delta(name)) {
        [own, &change].concat()
    } else {
        apply(own.to_vec(), &change)
    }
}
