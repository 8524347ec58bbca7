//! Removes what is marked absent, with an operation for every association.

use std::{cmp::Reverse, collections::BTreeMap};

use super::{
    patterns::LikeIndex,
    planning::{Declared, Planner, RemovalCause, Removals, joined},
};
use crate::{
    compat,
    dialect::writes::{RemovalScope, Write, refusals},
    model::{AssociationKey, Name, NameSet},
    provision::{
        declaration::{Entry, absent, names, required},
        operation::Operation,
        tree::Tree,
    },
};

impl<'a> Planner<'a> {
    /// The associations of `target` that are marked absent, or are below an account that is.
    pub(super) fn removals(&mut self, declared: &[Declared], target: &Tree) -> Removals<'a> {
        let file = self.file;
        let mut removals = Removals::new();
        let accounts: BTreeMap<&Name, &Entry> = absent(&file.accounts)
            .map(|account| (&account.name, account))
            .collect();
        for (key, _) in target.iter().filter(|_| !accounts.is_empty()) {
            let mut ancestry = target.ancestry(key);
            if let Some(entry) = ancestry.find_map(|(above, _)| accounts.get(&above.account)) {
                let is_indirect = key.user.is_some() || key.account != entry.name;
                removals.insert(key.clone(), RemovalCause { entry, is_indirect });
            }
        }
        // Reversed, so that a user's first entry counts.
        let named_defaults = file.default_accounts().rev();
        let named_defaults =
            BTreeMap::from_iter(named_defaults.map(|(user, name)| (&user.name, name)));
        for user in &file.users {
            let default = named_defaults.get(&user.name).copied();
            let default = default.or(self.state.tree.default_account(&user.name));
            for key in target.keys_of(&user.name) {
                if let Some(entry) = absent_entry(user, default, key) {
                    let is_indirect = false;
                    removals.insert(key.clone(), RemovalCause { entry, is_indirect });
                }
            }
        }

        for entry in absent(&file.accounts).chain(absent(&file.users)) {
            if entry.name == Name::root() && entry.account.is_none() {
                self.problems.invalid(entry.line, "root cannot be removed");
            }
        }
        for Declared { key, entry } in declared {
            if let Some(cause) = removals.get(key) {
                let name = &cause.entry.name;
                let place = match cause.entry.line {
                    0 => String::new(),
                    line => format!(" on line {line}"),
                };
                let cause = format!(
                    "association {key} would be removed with {name}, which is marked absent{place}"
                );
                self.problems.invalid(entry.line, cause);
            }
        }
        let is_whole = |user: &&Entry| user.account.is_none() && user.members.is_empty();
        let absent_users = names(absent(&file.users).filter(is_whole));
        for entry in file.coordinators().chain(required(&file.users)) {
            if absent_users.contains(&entry.name) {
                self.problems
                    .invalid(entry.line, format!("user {} is marked absent", entry.name));
            }
        }
        removals
    }

    /// Children come before their parents, so that each request removes only what it names.
    pub(super) fn remove_associations(&mut self, removals: &Removals<'_>) {
        let mut ordered = Vec::from_iter(removals);
        // Users come before accounts, and a user's default account after the others.
        ordered.sort_by_cached_key(|&(key, _)| match &key.user {
            Some(user) => {
                let is_default = self.tree.default_account(user) == Some(&key.account);
                (None, user, is_default, key.partition.is_none())
            }
            None => {
                let depth = self.tree.ancestry(key).count();
                (Some(Reverse(depth)), &key.account, false, false)
            }
        });
        let rows = self.tree.iter().filter(|_| !removals.is_empty());
        let lineages = rows
            .map(|(key, _)| (self.tree.lineage(key), key.clone()))
            .collect();
        for (key, cause) in ordered {
            let scope = self.removal_scope(key, removals);
            let names_partition = key.partition.is_some() && scope == RemovalScope::One;
            if let Some(other) = self.similar_association(key, names_partition, &lineages) {
                let reason = format!(
                    "cannot remove association {key}: this release of slurmdbd reads _ as any \
                     character, and would also remove association {other}"
                );
                self.problems.unsupported(cause.entry.line, reason);
            }
            let write = Write::RemoveAssociation {
                key: key.clone(),
                scope,
            };
            let note = if cause.entry.is_leaver {
                Some("is not among the account's exact users".into())
            } else {
                let account = &cause.entry.name;
                (cause.is_indirect).then(|| format!("is removed with account {account}"))
            };
            let mut operation = Operation::new(write, Vec::new()).with_notes(note);
            operation.is_implied = cause.is_indirect;
            self.push(operation, cause.entry);
            self.tree.remove(key);
        }
    }

    /// How many of its user's associations the request for this one may take.
    fn removal_scope(&self, key: &AssociationKey, removals: &Removals<'_>) -> RemovalScope {
        let Some(user) = &key.user else {
            return RemovalScope::One;
        };
        if self.release_has(compat::JOINT_REMOVAL_REFUSED) {
            return RemovalScope::One;
        }
        let is_removed = |key: &AssociationKey| removals.contains_key(key);
        if self.state.caller.users_are_hidden {
            if self.tree.keys_within(key).all(is_removed) {
                return RemovalScope::UserInAccount;
            }
        } else if self.tree.keys_of(user).all(is_removed) {
            return RemovalScope::User;
        }
        RemovalScope::One
    }

    /// Removes the records of absent users and accounts, unless that would reach anything else.
    pub(super) fn remove_records(&mut self) {
        let Self { file, state, .. } = *self;
        let needed = self.users_named_elsewhere();
        let users =
            absent(&file.users).filter(|user| !(user.is_leaver && needed.contains(&user.name)));
        let users: BTreeMap<&Name, &Entry> = users.map(|user| (&user.name, user)).collect();
        let is_in_use = |name: &&Name| {
            self.tree.has_user(name) || state.other_clusters.users.contains_key(name)
        };
        let users_in_use = index_of(state.users.keys().filter(is_in_use));
        for (name, entry) in users {
            let Some((name, user)) = state.users.get_key_value(name) else {
                continue;
            };
            if self.tree.has_user(name) {
                continue;
            }
            let others = users_in_use.starting_like(name).copied();
            let reason_to_keep = reason_to_keep(name, state.other_clusters.users.get(name), others);
            let roles =
                (user.coordinates.iter()).map(|name| format!("stops coordinating account {name}"));
            let operation =
                Operation::new(Write::RemoveUser(name.clone()), Vec::new()).with_notes(roles);
            self.remove_record(operation, reason_to_keep, entry);
        }
        // slurmdbd matches an account's name against lineages, which hold partitions' names too.
        let here =
            (self.tree.iter()).flat_map(|(key, _)| key.partition.iter().chain([&key.account]));
        let in_lineages = here
            .chain(state.other_clusters.accounts.keys())
            .chain(&state.other_clusters.partitions);
        let in_lineages = NameSet::from_iter(in_lineages.cloned());
        let in_lineages = index_of(in_lineages.iter());
        for entry in absent(&file.accounts) {
            let Some((name, _)) = state.accounts.get_key_value(&entry.name) else {
                continue;
            };
            let others = in_lineages.starting_like(name).copied();
            let reason_to_keep =
                reason_to_keep(name, state.other_clusters.accounts.get(name), others);
            let coordinators = state.direct_coordinators(name);
            let roles = coordinators.map(|user| format!("{user} stops coordinating it"));
            let operation =
                Operation::new(Write::RemoveAccount(name.clone()), Vec::new()).with_notes(roles);
            self.remove_record(operation, reason_to_keep, entry);
        }
    }

    fn remove_record(
        &mut self,
        operation: Operation,
        reason_to_keep: Option<String>,
        entry: &Entry,
    ) {
        let not_allowed = || "only an operator may remove it".to_owned();
        match reason_to_keep.or(self.state.caller.is_only_coordinator.then(not_allowed)) {
            Some(reason) => {
                let record = operation.record();
                self.notes
                    .insert(format!("the record of {record} stays: {reason}"));
            }
            None => self.push(operation, entry),
        }
    }

    /// An association that slurmdbd would remove along with this one.
    fn similar_association<'k>(
        &self,
        key: &AssociationKey,
        names_partition: bool,
        lineages: &'k LikeIndex<AssociationKey>,
    ) -> Option<&'k AssociationKey> {
        let pattern = self.tree.lineage(key);
        if !pattern.contains('_')
            || !refusals::removes_similar_names(self.state.server.release, names_partition)
        {
            return None;
        }
        let is_same_kind = |other: &AssociationKey| other.user.is_some() == key.user.is_some();
        let mut similar = lineages.starting_like(&pattern);
        similar.find(|&other| other != key && is_same_kind(other) && self.tree.get(other).is_some())
    }
}

fn index_of<'n>(names: impl Iterator<Item = &'n Name>) -> LikeIndex<&'n Name> {
    names.map(|name| (&**name, name)).collect()
}

/// The entry, a user's or one of its partitions', that marks an association absent.
fn absent_entry<'a>(
    user: &'a Entry,
    default_account: Option<&Name>,
    key: &AssociationKey,
) -> Option<&'a Entry> {
    let is_this = |partition: &&Entry| key.partition.as_ref() == Some(&partition.name);
    if user.is_absent {
        let is_listed = user.members.is_empty() || user.members.iter().any(|one| is_this(&one));
        let is_in_account = user.account.as_ref().is_none_or(|own| *own == key.account);
        return (is_listed && is_in_account).then_some(user);
    }
    let partition = absent(&user.members).find(is_this)?;
    let account = user.account.as_ref().or(default_account)?;
    (*account == key.account).then_some(partition)
}

/// Why a record cannot be removed, though it has no association left on this cluster.
fn reason_to_keep<'n>(
    name: &Name,
    clusters: Option<&NameSet>,
    neighbours: impl Iterator<Item = &'n Name>,
) -> Option<String> {
    match clusters {
        Some(clusters) => Some(format!("cluster {} uses it", joined(clusters))),
        None => refusals::unsafe_record_removal(name, neighbours),
    }
}
