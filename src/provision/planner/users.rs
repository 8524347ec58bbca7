use std::collections::BTreeMap;

use super::{Doomed, Planner, Wanted, present, shared_with, spelling};
use crate::{
    dialect::writes::{Write, refusals},
    model::{AssociationKey, AssociationSettings, Difference, Field, Name, UserSettings, Value},
    provision::{Step, declaration::Entry},
};

impl<'a> Planner<'a> {
    /// The associations of users. For each user, those of the default account come first.
    pub(super) fn wanted_users(&mut self) -> Vec<Wanted> {
        let file = self.file;
        for entry in &file.partition_defaults {
            let is_in_use =
                |(key, _): (&AssociationKey, _)| key.partition.as_ref() == Some(&entry.name);
            if !self.state.tree.iter().any(is_in_use) {
                self.partition_spelling(entry);
            }
        }
        let mut wanted = Vec::new();
        for (user, entries) in self.entries_by_user() {
            let record = self.record_of(&entries);
            let default = default_account(&record);
            let mut rows: Vec<Wanted> = Vec::new();
            for entry in &entries {
                rows.extend(self.rows_of(entry, default));
            }
            if rows.is_empty() && self.state.tree.keys_of(user).next().is_none() {
                rows.extend(self.first_row(&record));
            }
            let mut seen = BTreeMap::new();
            for Wanted { key, entry } in &rows {
                if let Some(first) = seen.insert(key, entry.line) {
                    self.duplicate(entry.line, format_args!("association {key}"), first);
                }
            }
            rows.sort_by_key(|it| Some(&it.key.account) != default);
            wanted.extend(rows);
        }
        wanted
    }

    /// Admin levels and default accounts, which must have moved before their associations go.
    pub(super) fn write_user_records(&mut self, doomed: &Doomed<'_>) {
        let mut records: BTreeMap<&Name, Entry> = BTreeMap::new();
        for (key, cause) in doomed {
            let line = cause.entry.line;
            records.extend(key.user.iter().map(|it| {
                (
                    it,
                    Entry {
                        line,
                        ..Entry::default()
                    },
                )
            }));
        }
        for (user, entries) in self.entries_by_user() {
            records.insert(user, self.record_of(&entries));
        }
        for (user, record) in records {
            let user = self.user_spelling(user);
            self.write_default_account(&user, &record, doomed);

            let current = self.state.users.get(&user).map(UserSettings::values_of);
            let edits = record.edits.only(&[Field::ADMIN_LEVEL]);
            let differences = edits.differences(&current.unwrap_or_default());
            if !differences.is_empty() {
                let shared = shared_with(Some(&self.state.elsewhere.clusters));
                self.push(
                    Step::new(Write::ChangeUser(user), differences).noting(shared),
                    &record,
                );
            }
        }
    }

    pub(super) fn user_spelling(&self, name: &Name) -> Name {
        match self.file.preserve_case_user && !self.state.users.contains_key(name) {
            true => name.clone(),
            false => spelling(&self.state.users, name),
        }
    }

    fn write_default_account(&mut self, user: &Name, record: &Entry, doomed: &Doomed<'_>) {
        let (going, staying): (Vec<_>, Vec<_>) = self
            .tree
            .keys_of(user)
            .cloned()
            .partition(|key| doomed.contains_key(key));
        let is_marked = |key: &AssociationKey| self.tree.get(key).is_some_and(|row| row.is_default);
        let staying_in = |account: &Name| staying.iter().find(|key| key.account == *account);
        let current = self.tree.default_account(user).cloned();
        let named = default_account(record);
        let heir = match (named, &current) {
            (Some(named), _) => staying_in(named),
            (None, Some(current)) => staying_in(current).or(staying.first()),
            (None, None) => None,
        };
        let Some(heir) = heir.cloned() else {
            if let Some(named) = named {
                let cause = format!("default_account: {user} has no association with {named}");
                self.problems
                    .mistake(record.line_of(Field::DEFAULT_ACCOUNT), cause);
            }
            return;
        };

        let mut step = Step::new(Write::MakeDefault(heir.clone()), Vec::new());
        if current.as_ref() != Some(&heir.account) {
            step.differences.push(Difference {
                slot: Field::DEFAULT_ACCOUNT.into(),
                from: current.map(Value::Name),
                to: Some(Value::Name(heir.account.clone())),
            });
            if named.is_none() {
                step.is_implied = true;
                step.notes
                    .push("the old one goes; set default_account to choose another".into());
            }
        } else if let Some(marked) = going.iter().find(|key| is_marked(key)) {
            if let Some(reason) = refusals::of_partial_default_removal(self.state.release) {
                let line = doomed.get(marked).map_or(record.line, |it| it.entry.line);
                self.problems.refusal(
                    line,
                    format!("cannot remove association {marked}: {reason}"),
                );
            }
            if staying.iter().any(is_marked) {
                return;
            }
            step.notes.push(format!(
                "association {heir} takes over the mark of the default"
            ));
        } else {
            return;
        }
        self.push(step, record);
    }

    /// In the order of the file.
    fn entries_by_user(&self) -> Vec<(&'a Name, Vec<&'a Entry>)> {
        let mut by_user = BTreeMap::<&Name, Vec<&Entry>>::new();
        for entry in present(&self.file.users) {
            by_user.entry(&entry.name).or_default().push(entry);
        }
        let mut by_user = Vec::from_iter(by_user);
        by_user.sort_by_key(|(_, entries)| entries.first().map(|it| it.line));
        by_user
    }

    /// The settings of the user's record, from whichever of the user's entries have them.
    fn record_of(&mut self, entries: &[&Entry]) -> Entry {
        let mut record = Entry::default();
        for entry in entries.iter().rev() {
            for &field in UserSettings::FIELDS {
                let Some(value) = entry.edits.get(field) else {
                    continue;
                };
                if record.edits.get(field).is_some_and(|other| other != value) {
                    let what = format!("another {} of {}", field.key, entry.name);
                    self.duplicate(record.line_of(field), what, entry.line_of(field));
                }
                if field == Field::DEFAULT_ACCOUNT && value.is_none() {
                    let cause = "default_account can be moved, but not cleared";
                    self.problems.mistake(entry.line_of(field), cause);
                }
                record.edits.put(field, value.clone());
                record.lines.insert(field, entry.line_of(field));
            }
            (record.name, record.line) = (entry.name.clone(), entry.line);
        }
        record
    }

    /// An association for each partition of an entry, or one for all partitions if it has none.
    fn rows_of(&mut self, entry: &Entry, default: Option<&Name>) -> Vec<Wanted> {
        let settings = Entry {
            edits: entry.edits.only(AssociationSettings::FIELDS),
            members: Vec::new(),
            ..entry.clone()
        };
        if entry.account.is_none() && entry.members.is_empty() && settings.edits.0.is_empty() {
            return Vec::new();
        }
        let current = self.state.tree.default_account(&entry.name);
        let Some(account) = entry.account.as_ref().or(default).or(current) else {
            self.needs_account(entry);
            return Vec::new();
        };
        let key = self.key_of(&entry.name, account);
        if entry.members.is_empty() {
            return vec![Wanted {
                key,
                entry: settings,
            }];
        }
        let defaults = &self.file.partition_defaults;
        let row = |partition: &Entry| {
            let default = defaults.iter().find(|it| it.name == partition.name);
            let mut entry = default.cloned().unwrap_or_default();
            entry.overlay(&settings);
            entry.overlay(partition);
            let mut key = key.clone();
            key.partition = Some(partition.name.clone());
            if self.state.tree.get(&key).is_none() {
                key.partition = Some(self.partition_spelling(partition));
            }
            Wanted { key, entry }
        };
        present(&entry.members).map(row).collect()
    }

    /// As in sacctmgr, naming only a default account is enough to add a user.
    fn first_row(&mut self, record: &Entry) -> Option<Wanted> {
        let has_account = |it: &Entry| it.name == record.name && it.account.is_some();
        let Some(account) = default_account(record) else {
            let is_known = self.state.users.contains_key(&record.name);
            if !is_known && !self.file.users.iter().any(has_account) {
                self.needs_account(record);
            }
            return None;
        };
        Some(Wanted {
            key: self.key_of(&record.name, account),
            entry: Entry {
                line: record.line,
                ..Entry::default()
            },
        })
    }

    fn key_of(&self, user: &Name, account: &Name) -> AssociationKey {
        AssociationKey::user(
            &self.user_spelling(user),
            &spelling(&self.state.accounts, account),
        )
    }

    fn needs_account(&mut self, entry: &Entry) {
        let cause = format!(
            "user {} is new to this cluster, and needs an `account`",
            entry.name
        );
        self.problems.mistake(entry.line, cause);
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
            let cause = format!(
                "there is no partition {name}, only {}",
                super::joined(known)
            );
            self.problems.mistake(entry.line, cause);
        }
        known.get(name).unwrap_or(name).clone()
    }
}

fn default_account(record: &Entry) -> Option<&Name> {
    match record.edits.get(Field::DEFAULT_ACCOUNT)? {
        Some(Value::Name(account)) => Some(account),
        _ => None,
    }
}
