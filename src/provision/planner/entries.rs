//! Checks each entry by itself, whether or not it leads to a change.

use std::collections::{BTreeMap, BTreeSet};

use super::planning::{Planner, joined};
use crate::{
    model::{Field, Kind, Name, Value},
    provision::declaration::{Declaration, Entry, absent, names, present, required},
};

impl Planner<'_> {
    pub(super) fn check_cluster(&mut self) {
        let actual = &self.state.cluster;
        if let Some((named, line)) = &self.file.cluster
            && named != actual
        {
            let cause = format!("the file is for cluster {named}, but this is cluster {actual}");
            self.problems.invalid(*line, cause);
        }
    }

    /// Refuses a record that is both declared and marked absent, which only code can do.
    pub(super) fn check_contradictions(&mut self) {
        let file = self.file;
        let coordinators = (file.accounts.iter()).map(|account| ("coordinator", &account.members));
        let lists = [("qos", &file.qos), ("account", &file.accounts)];
        for (noun, entries) in lists.into_iter().chain(coordinators) {
            let removed = names(absent(entries));
            for entry in required(entries).filter(|entry| removed.contains(&entry.name)) {
                let cause = format!("{noun} {} is both declared and marked absent", entry.name);
                self.problems.invalid(entry.line, cause);
            }
        }
    }

    /// Refuses an empty value that could mean both "none" and "all".
    pub(super) fn check_empty_values(&mut self) {
        let file = self.file;
        let lists_none = |user: &&Entry| user.lists_partitions && user.members.is_empty();
        for entry in file.users.iter().filter(lists_none) {
            let cause = format!(
                "`partitions` of user {} is empty; list the partitions, or leave the key out: then \
                 `all_partitions: true` opens every partition, and `state: absent` removes them all",
                entry.name
            );
            self.problems.invalid(entry.line, cause);
        }
        for entry in present_entries(file) {
            for (setting, value) in &entry.edits.0 {
                if !value.as_ref().is_some_and(Value::is_empty) {
                    continue;
                }
                let cure = match setting.field {
                    Field::QOS => {
                        "list the QOS to allow, clear it with -1 to inherit the parent's, or set \
                         max_submit_jobs to 0 to allow no jobs"
                    }
                    Field::PARENT => "name an account, which may be root",
                    _ => "give a value",
                };
                let cause = format!("{} of {} is empty; {cure}", setting.field.key, entry.name);
                self.problems.invalid(entry.line_of(setting.field), cause);
            }
        }
    }

    /// Checks that every resource and QOS that is mentioned exists.
    pub(super) fn check_references(&mut self) {
        let Self { file, state, .. } = *self;
        let mut is_absent: BTreeMap<&Name, bool> =
            state.qos.keys().map(|name| (name, false)).collect();
        is_absent.extend(file.qos.iter().map(|qos| (&qos.name, qos.is_absent)));

        for entry in present_entries(file) {
            for (setting, value) in &entry.edits.0 {
                let (key, line) = (setting.field.key, entry.line_of(setting.field));
                if let Some(name) = &setting.resource
                    && !state.resources.contains(name)
                {
                    let tracked = joined(&state.resources);
                    let cause = format!("{key}: the database tracks no {name}, only {tracked}");
                    self.problems.invalid(line, cause);
                }
                let Some(value) = value else { continue };
                if let Some(cause) = misplaced_sign(setting.field, value) {
                    self.problems
                        .invalid(line, format!("{key} of {}: {cause}", entry.name));
                    continue;
                }
                let is_qos = matches!(setting.field.kind, Kind::Qos | Kind::QosList);
                for name in value.names().into_iter().filter(|_| is_qos) {
                    let (is_needed, name) = name.adjustment().unwrap_or((true, name.clone()));
                    let cause = match is_absent.get(&name) {
                        None => format!("{key}: there is no QOS {name}, here or in the database"),
                        Some(true) if is_needed => format!("{key}: QOS {name} is marked absent"),
                        Some(_) => continue,
                    };
                    self.problems.invalid(line, cause);
                }
            }
        }
        for entry in present(&file.users).filter(|user| user.edits.get(Field::PARENT).is_some()) {
            let cause = "only an account's own association has a parent";
            self.problems.invalid(entry.line, cause);
        }
    }
}

/// Only an association's `qos` takes `+long` and the like. slurmrestd would look for that name.
fn misplaced_sign(field: Field, value: &Value) -> Option<String> {
    let names = value.names();
    let adjusted = Vec::from_iter(names.iter().filter_map(|name| Some(name.adjustment()?.1)));
    if adjusted.is_empty() {
        None
    } else if matches!(value, Value::Name(_)) {
        Some("it takes a name, without + or -".into())
    } else if field != Field::QOS {
        Some("it takes the whole list, without + or -".into())
    } else if adjusted.len() < names.len() {
        Some("give either the whole list, or a + or - before every name".into())
    } else {
        let mut seen = BTreeSet::new();
        let name = adjusted.iter().find(|&name| !seen.insert(name))?;
        Some(format!("it has both +{name} and -{name}"))
    }
}

/// Every entry that is not marked absent, partitions and coordinators included.
fn present_entries(file: &Declaration) -> impl Iterator<Item = &Entry> {
    let entries = file.sections().into_iter().flat_map(present);
    entries.flat_map(|entry| present(&entry.members).chain([entry]))
}
