//! Works out which associations the entries of users stand for.

use std::collections::BTreeMap;

use super::planning::{Declared, Planner, joined, spelling};
use crate::{
    model::{AssociationKey, AssociationSettings, Field, Name, NameSet},
    provision::declaration::{Entry, absent, names, present},
};

impl Planner<'_> {
    /// The associations of users. For each user, those of the default account come first.
    pub(super) fn declared_users(&mut self) -> Vec<Declared> {
        let file = self.file;
        for entry in &file.partition_defaults {
            let is_in_use =
                |(key, _): (&AssociationKey, _)| key.partition.as_ref() == Some(&entry.name);
            if !self.state.tree.iter().any(is_in_use) {
                self.partition_spelling(entry);
            }
        }
        let with_account = names(file.users.iter().filter(|user| user.account.is_some()));
        let mut declared = Vec::new();
        for (user, entries) in self.entries_by_user() {
            let record = self.record_of(&entries);
            let default = record.edits.name(Field::DEFAULT_ACCOUNT);
            let mut rows: Vec<Declared> = Vec::new();
            for entry in entries.iter().filter(|entry| entry.is_about_association()) {
                if let Some(key) = self.key_of_entry(entry, default) {
                    self.check_partitions(entry, &key, &entries);
                    self.note_open_partitions(entry, &key);
                    rows.extend(self.associations_of(entry, key));
                }
            }
            let is_required = entries.iter().any(|entry| !entry.only_holds_removals);
            let is_new = is_required && !self.state.tree.has_user(user);
            if is_new && !entries.iter().any(|entry| entry.is_about_association()) {
                rows.extend(self.first_association(&record, &with_account));
            }
            let mut seen = BTreeMap::new();
            for Declared { key, entry } in &rows {
                if let Some(first) = seen.insert(key, entry.line) {
                    self.duplicate(entry.line, format_args!("association {key}"), first);
                }
            }
            self.note_unaffected(user, &entries, &rows);
            rows.sort_by_key(|row| Some(&row.key.account) != default);
            declared.extend(rows);
        }
        declared
    }

    pub(super) fn user_spelling(&self, name: &Name) -> Name {
        if self.file.preserve_case_user && !self.state.users.contains_key(name) {
            return name.clone();
        }
        spelling(&self.state.users, name)
    }

    /// The user and account of an entry. Without `account`, it is about the default one.
    fn key_of_entry(&mut self, entry: &Entry, default: Option<&Name>) -> Option<AssociationKey> {
        let current = self.state.tree.default_account(&entry.name);
        let Some(account) = entry.account.as_ref().or(default).or(current) else {
            self.report_missing_account(entry);
            return None;
        };
        Some(self.key_of(&entry.name, account))
    }

    /// Refuses an entry that names no partition to keep, where that could mean several things.
    /// `entries` are all those of the same user.
    fn check_partitions(&mut self, entry: &Entry, key: &AssociationKey, entries: &[&Entry]) {
        if entry.all_partitions || present(&entry.members).next().is_some() {
            return;
        }
        let (user, account, tree) = (&entry.name, &key.account, &self.state.tree);
        let existing = tree
            .keys_within(key)
            .filter_map(|other| other.partition.as_ref());
        let mut partitions = Vec::from_iter(existing.map(|name| &**name));
        if !entry.members.is_empty() {
            let is_kept = |other: &AssociationKey| {
                absent(&entry.members).all(|gone| other.partition.as_ref() != Some(&gone.name))
            };
            if entry.edits_any(AssociationSettings::FIELDS) && tree.keys_within(key).any(is_kept) {
                let cause = format!(
                    "the settings of user {user} would apply to no association, because all the \
                     entry's partitions are absent; list the partitions that they are for"
                );
                self.problems.invalid(entry.line, cause);
            }
            return;
        }
        if tree.get(key).is_some() {
            return;
        }
        if partitions.is_empty() && entry.account.is_none() {
            let is_in_account =
                |other: &&&Entry| other.account.as_ref().is_none_or(|own| own == account);
            let siblings = entries.iter().filter(is_in_account);
            let listed = siblings.flat_map(|sibling| present(&sibling.members));
            partitions.extend(listed.map(|partition| &*partition.name));
        }
        if !partitions.is_empty() {
            let cause = format!(
                "user {user} has account {account} for single partitions only; write `partitions: \
                 [{}]` to mean those, or `all_partitions: true` to open every partition",
                partitions.join(", ")
            );
            self.problems.invalid(entry.line, cause);
        }
    }

    /// Marking a partition absent does not close it to a user whose association is for all of them.
    fn note_open_partitions(&mut self, entry: &Entry, key: &AssociationKey) {
        if self.state.tree.get(key).is_some() {
            for Entry { name, .. } in absent(&entry.members) {
                let note = format!("association {key} still allows partition {name}");
                self.notes.insert(note);
            }
        }
    }

    /// Settings that name no partition, or no account, may look as if they reached all of a user's
    /// associations. Says which ones they do not reach.
    fn note_unaffected(&mut self, user: &Name, entries: &[&Entry], rows: &[Declared]) {
        let sets_limits_without_partition = |entry: &&&Entry| {
            entry.members.is_empty()
                && !entry.all_partitions
                && entry.edits_any(AssociationSettings::FIELDS)
        };
        for entry in entries.iter().filter(sets_limits_without_partition) {
            let is_in_account = |key: &&AssociationKey| {
                entry.account.as_ref().is_none_or(|own| *own == key.account)
            };
            for key in self.state.tree.keys_of(user).filter(is_in_account) {
                if rows.iter().all(|row| row.key != *key) {
                    let note =
                        format!("the settings of user {user} do not apply to association {key}");
                    self.notes.insert(note);
                }
            }
        }
    }

    /// An association for each partition of an entry, or one for all partitions if it has none.
    fn associations_of(&mut self, entry: &Entry, key: AssociationKey) -> Vec<Declared> {
        let settings = Entry {
            edits: entry.edits.only(AssociationSettings::FIELDS),
            members: Vec::new(),
            ..entry.clone()
        };
        if entry.members.is_empty() {
            return vec![Declared {
                key,
                entry: settings,
            }];
        }
        let defaults = &self.file.partition_defaults;
        let row = |partition: &Entry| {
            let default = defaults.iter().find(|entry| entry.name == partition.name);
            let mut entry = default.cloned().unwrap_or_default();
            entry.overlay(&settings);
            entry.overlay(partition);
            let mut key = key.clone();
            key.partition = Some(partition.name.clone());
            if self.state.tree.get(&key).is_none() {
                key.partition = Some(self.partition_spelling(partition));
            }
            Declared { key, entry }
        };
        present(&entry.members).map(row).collect()
    }

    /// As in sacctmgr, naming only a default account is enough to add a user.
    /// `with_account` has the users of whom some entry names an account.
    fn first_association(&mut self, record: &Entry, with_account: &NameSet) -> Option<Declared> {
        let Some(account) = record.edits.name(Field::DEFAULT_ACCOUNT) else {
            let is_known = self.state.users.contains_key(&record.name);
            if !is_known && !with_account.contains(&record.name) {
                self.report_missing_account(record);
            }
            return None;
        };
        Some(Declared {
            key: self.key_of(&record.name, account),
            entry: Entry::at_line(record.line, ""),
        })
    }

    fn key_of(&self, user: &Name, account: &Name) -> AssociationKey {
        let account = spelling(&self.state.accounts, account);
        AssociationKey::user(&self.user_spelling(user), &account)
    }

    fn report_missing_account(&mut self, entry: &Entry) {
        let user = &entry.name;
        let cause = format!("user {user} is new to this cluster, and needs an `account`");
        self.problems.invalid(entry.line, cause);
    }

    /// The controller's spelling of a partition, which must exist.
    fn partition_spelling(&mut self, entry: &Entry) -> Name {
        let name = &entry.name;
        let Some(known) = &self.state.partitions else {
            self.notes
                .insert("partitions are unchecked: the server does not list them".into());
            return name.clone();
        };
        if !known.contains(name) {
            let cause = format!("there is no partition {name}, only {}", joined(known));
            self.problems.invalid(entry.line, cause);
        }
        known.get(name).unwrap_or(name).clone()
    }
}
