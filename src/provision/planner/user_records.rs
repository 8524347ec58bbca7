//! What belongs to a user rather than to one association: the default account and admin level.

use std::collections::BTreeMap;

use super::planning::{Planner, Removals, shared_with};
use crate::{
    dialect::writes::{Write, refusals},
    model::{AssociationKey, Difference, Field, Name, UserSettings, Value},
    provision::{declaration::Entry, operation::Operation},
};

impl<'a> Planner<'a> {
    /// Admin levels and default accounts, which must change before the old default is removed.
    pub(super) fn write_user_records(&mut self, removals: &Removals<'_>) {
        let mut records: BTreeMap<&Name, Entry> = BTreeMap::new();
        for (key, cause) in removals {
            if let Some(user) = &key.user {
                records.insert(user, Entry::at_line(cause.entry.line, user.clone()));
            }
        }
        for (user, entries) in self.entries_by_user() {
            records.insert(user, self.record_of(&entries));
        }
        for (user, record) in records {
            let user = self.user_spelling(user);
            self.write_default_account(&user, &record, removals);

            let current = self.state.users.get(&user).map(UserSettings::values_of);
            let edits = record.edits.only(&[Field::ADMIN_LEVEL]);
            let differences = edits.differences(&current.unwrap_or_default());
            if !differences.is_empty() {
                let shared = shared_with(Some(&self.state.other_clusters.names));
                let operation = Operation::new(Write::ChangeUser(user), differences);
                self.push(operation.with_notes(shared), &record);
            }
        }
    }

    fn write_default_account(&mut self, user: &Name, record: &Entry, removals: &Removals<'_>) {
        let keys = self.tree.keys_of(user).cloned();
        let (removed, staying): (Vec<_>, Vec<_>) = keys.partition(|key| removals.contains_key(key));
        let is_marked = |key: &AssociationKey| self.tree.get(key).is_some_and(|row| row.is_default);
        let staying_in = |account: &Name| staying.iter().find(|key| key.account == *account);
        let current = self.tree.default_account(user).cloned();
        let named = record.edits.name(Field::DEFAULT_ACCOUNT);
        let new_default = match (named, &current) {
            (Some(named), _) => staying_in(named),
            (None, Some(current)) => staying_in(current).or(staying.first()),
            (None, None) => None,
        };
        let Some(new_default) = new_default.cloned() else {
            if let Some(named) = named {
                let cause = format!("default_account: {user} has no association with {named}");
                self.problems
                    .invalid(record.line_of(Field::DEFAULT_ACCOUNT), cause);
            }
            return;
        };

        let mut operation = Operation::new(Write::MakeDefault(new_default.clone()), Vec::new());
        if current.as_ref() != Some(&new_default.account) {
            operation.differences.push(Difference {
                setting: Field::DEFAULT_ACCOUNT.into(),
                from: current.map(Value::Name),
                to: Some(Value::Name(new_default.account.clone())),
            });
            if named.is_none() {
                operation.is_implied = true;
                operation.notes.push(
                    "the old default account is removed; set default_account to choose another"
                        .into(),
                );
            }
        } else if let Some(marked) = removed.iter().find(|key| is_marked(key)) {
            if let Some(reason) = refusals::unsupported_default_removal(self.state.server.release) {
                let line = removals
                    .get(marked)
                    .map_or(record.line, |cause| cause.entry.line);
                let cause = format!("cannot remove association {marked}: {reason}");
                self.problems.unsupported(line, cause);
            }
            if staying.iter().any(is_marked) {
                return;
            }
            let note = format!("association {new_default} becomes the default one");
            operation.notes.push(note);
        } else {
            return;
        }
        self.push(operation, record);
    }

    /// The entries that are not marked absent, in the order of the file.
    pub(super) fn entries_by_user(&self) -> Vec<(&'a Name, Vec<&'a Entry>)> {
        let mut by_user = Vec::from_iter(self.file.entries_by_user());
        by_user.sort_by_key(|(_, entries)| entries.first().map(|entry| entry.line));
        by_user
    }

    /// The settings of the user's record, from whichever of the user's entries have them.
    pub(super) fn record_of(&mut self, entries: &[&Entry]) -> Entry {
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
                    self.problems.invalid(entry.line_of(field), cause);
                }
                record.edits.put(field, value.clone());
                record.lines.insert(field, entry.line_of(field));
            }
            (record.name, record.line) = (entry.name.clone(), entry.line);
        }
        record
    }
}
