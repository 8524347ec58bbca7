//! Removes what is marked absent, with a step for every association that goes.

use std::{cmp::Reverse, collections::BTreeMap};

use super::{Cause, Doomed, Planner, Wanted, absent, joined, present};
use crate::{
    dialect::writes::{Write, refusals},
    model::{AssociationKey, Field, Name, NameSet, Value},
    provision::{Step, declaration::Entry, tree::Tree},
};

impl<'a> Planner<'a> {
    /// The associations of `target` that are marked absent, or are below an account that is.
    pub(super) fn doomed(&mut self, wanted: &[Wanted], target: &Tree) -> Doomed<'a> {
        let file = self.file;
        let mut doomed = Doomed::new();
        let accounts: BTreeMap<&Name, &Entry> =
            absent(&file.accounts).map(|it| (&it.name, it)).collect();
        for (key, _) in target.iter().filter(|_| !accounts.is_empty()) {
            if let Some(entry) = target
                .ancestry(key)
                .find_map(|(it, _)| accounts.get(&it.account))
            {
                let is_indirect = key.user.is_some() || key.account != entry.name;
                doomed.insert(key.clone(), Cause { entry, is_indirect });
            }
        }
        for user in &file.users {
            for key in target.keys_of(&user.name) {
                if let Some(entry) = self.marking(user, key) {
                    let is_indirect = false;
                    doomed.insert(key.clone(), Cause { entry, is_indirect });
                }
            }
        }

        for entry in absent(&file.accounts).chain(absent(&file.users)) {
            if entry.name == Name::root() && entry.account.is_none() {
                self.problems.mistake(entry.line, "root cannot be removed");
            }
        }
        for Wanted { key, entry } in wanted {
            if let Some(cause) = doomed.get(key) {
                let (name, line) = (&cause.entry.name, cause.entry.line);
                let cause =
                    format!("association {key} would go with {name}, absent on line {line}");
                self.problems.mistake(entry.line, cause);
            }
        }
        let leaving =
            absent(&file.users).filter(|it| it.account.is_none() && it.members.is_empty());
        let leaving: NameSet = leaving.map(|it| it.name.clone()).collect();
        let coordinators = present(&file.accounts).flat_map(|it| present(&it.members));
        for entry in coordinators.chain(present(&file.users)) {
            if leaving.contains(&entry.name) {
                self.problems
                    .mistake(entry.line, format!("user {} is marked absent", entry.name));
            }
        }
        doomed
    }

    /// Leaves first, so that each request takes exactly what its step names.
    pub(super) fn remove_associations(&mut self, doomed: &Doomed<'_>) {
        let mut ordered = Vec::from_iter(doomed);
        ordered.sort_by_cached_key(|&(key, _)| match &key.user {
            Some(user) => (false, Reverse(0), user, key.partition.is_none()),
            None => (
                true,
                Reverse(self.tree.ancestry(key).count()),
                &key.account,
                false,
            ),
        });
        for (key, cause) in ordered {
            let is_last_of_user = key
                .user
                .as_ref()
                .is_some_and(|user| self.tree.keys_of(user).all(|it| doomed.contains_key(it)));
            let names_partition = key.partition.is_some() && !is_last_of_user;
            if let Some(other) = self.lookalike(key, names_partition) {
                let reason = format!(
                    "cannot remove association {key}: this release of slurmdbd reads _ as any \
                     character, and would also remove association {other}"
                );
                self.problems.refusal(cause.entry.line, reason);
            }
            let write = Write::RemoveAssociation {
                key: key.clone(),
                is_last_of_user,
            };
            let note = format!("goes with account {}", cause.entry.name);
            let mut step = Step::new(write, Vec::new()).noting(cause.is_indirect.then_some(note));
            step.is_implied = cause.is_indirect;
            self.push(step, cause.entry);
            self.tree.remove(key);
        }
    }

    /// Removes the records of absent users and accounts, unless that would reach anything else.
    pub(super) fn remove_records(&mut self) {
        let Self { file, state, .. } = *self;
        let users: BTreeMap<&Name, &Entry> = absent(&file.users).map(|it| (&it.name, it)).collect();
        for (name, entry) in users {
            let Some((name, user)) = state.users.get_key_value(name) else {
                continue;
            };
            if self.tree.keys_of(name).next().is_some() {
                continue;
            }
            let is_in_use = |it: &&Name| {
                self.tree.keys_of(it).next().is_some() || state.elsewhere.users.contains_key(it)
            };
            let others = state
                .users
                .keys()
                .filter(|it| it.len() == name.len())
                .filter(is_in_use);
            let obstacle = obstacle(name, state.elsewhere.users.get(name), others);
            let roles = user
                .coordinates
                .iter()
                .map(|it| format!("stops coordinating account {it}"));
            let step = Step::new(Write::RemoveUser(name.clone()), Vec::new()).noting(roles);
            self.remove_record(step, obstacle, entry);
        }
        for entry in absent(&file.accounts) {
            let Some((name, account)) = state.accounts.get_key_value(&entry.name) else {
                continue;
            };
            // A partition's name has a place in a lineage too.
            let here = self
                .tree
                .iter()
                .flat_map(|(key, _)| key.partition.iter().chain([&key.account]));
            let others = here
                .chain(state.elsewhere.accounts.keys())
                .chain(&state.elsewhere.partitions);
            let obstacle = obstacle(name, state.elsewhere.accounts.get(name), others);
            let coordinators = account.coordinators.iter().filter(|it| it.direct);
            let roles = coordinators.map(|it| format!("{} stops coordinating it", it.user));
            let step = Step::new(Write::RemoveAccount(name.clone()), Vec::new()).noting(roles);
            self.remove_record(step, obstacle, entry);
        }
    }

    fn remove_record(&mut self, step: Step, obstacle: Option<String>, entry: &Entry) {
        match obstacle {
            Some(reason) => {
                let record = step.subject();
                self.notes
                    .insert(format!("the record of {record} stays: {reason}"));
            }
            None => self.push(step, entry),
        }
    }

    /// The entry, a user's or one of its partitions', that marks an association absent.
    fn marking(&self, user: &'a Entry, key: &AssociationKey) -> Option<&'a Entry> {
        let is_this = |it: &&Entry| key.partition.as_ref() == Some(&it.name);
        if user.is_absent {
            let is_listed = user.members.is_empty() || user.members.iter().any(|it| is_this(&it));
            let is_in_account = user.account.as_ref().is_none_or(|it| *it == key.account);
            return (is_listed && is_in_account).then_some(user);
        }
        let account = match (&user.account, user.edits.get(Field::DEFAULT_ACCOUNT)) {
            (Some(account), _) | (None, Some(Some(Value::Name(account)))) => account,
            _ => self.state.tree.default_account(&user.name)?,
        };
        absent(&user.members)
            .find(is_this)
            .filter(|_| *account == key.account)
    }

    /// An association that slurmdbd would remove along with this one.
    fn lookalike(&self, key: &AssociationKey, names_partition: bool) -> Option<AssociationKey> {
        let pattern = self.tree.lineage(key);
        if !pattern.contains('_')
            || !refusals::removes_lookalikes(self.state.release, names_partition)
        {
            return None;
        }
        // Working out a lineage is dear, so compare the last names first.
        let is_near = |other: &&AssociationKey| match (&other.user, &key.user) {
            (Some(other), Some(user)) => refusals::starts_like(other, user),
            (other, user) => other.is_none() && user.is_none(),
        };
        let near = self.tree.iter().map(|(other, _)| other).filter(is_near);
        near.filter(|other| *other != key)
            .find(|other| refusals::starts_like(&self.tree.lineage(other), &pattern))
            .cloned()
    }
}

/// Why a record cannot be removed, though it has no association left on this cluster.
fn obstacle<'n>(
    name: &Name,
    clusters: Option<&NameSet>,
    neighbours: impl Iterator<Item = &'n Name>,
) -> Option<String> {
    match clusters {
        Some(clusters) => Some(format!("cluster {} uses it", joined(clusters))),
        None => refusals::of_record_removal(name, neighbours),
    }
}
