//! Creates, changes and removes QOS.

use std::collections::BTreeMap;

use super::planning::{Planner, joined, shared_with, spelling};
use crate::{
    compat,
    dialect::writes::Write,
    model::{Difference, Field, Name, Qos, QosSettings, Value, Values},
    provision::{
        declaration::{Entry, absent, present},
        operation::Operation,
    },
};

impl Planner<'_> {
    /// A QOS comes after those that it preempts, so that no request meets a missing one or a cycle.
    pub(super) fn write_qos(&mut self) {
        let Self { file, state, .. } = *self;
        let preempts = self.preemption_lists();
        for entry in self.in_dependency_order(&file.qos, Field::PREEMPT, &preempts) {
            let name = spelling(&state.qos, &entry.name);
            let Some(current) = state.qos.get(&name) else {
                let settings = entry.edits.differences(&Values::default());
                let shared = shared_with(Some(&state.other_clusters.names));
                let operation = Operation::new(Write::CreateQos(name), settings);
                self.push(operation.with_notes(shared), entry);
                continue;
            };
            if entry.edits.0.is_empty() {
                continue;
            }
            let mut values = QosSettings::values_of(current);
            if current.preempt_mode_is_hidden {
                values.put(Field::PREEMPT_MODE, Some(Value::Text("(hidden)".into())));
            }
            let mut differences = entry.edits.differences(&values);
            differences.retain(|difference| !self.follows_from_removals(difference));
            if !differences.is_empty() {
                self.change_qos(&name, differences, entry);
            }
        }
    }

    /// A QOS is removed before those that it preempts.
    pub(super) fn remove_qos(&mut self) {
        let Self { file, state, .. } = *self;
        let mut preempts = self.preemption_lists();
        let mut waiting =
            Vec::from_iter(absent(&file.qos).filter(|qos| state.qos.contains_key(&qos.name)));
        while !waiting.is_empty() {
            let is_preempted = |entry: &Entry| {
                let mut lists = waiting.iter().filter_map(|other| preempts.get(&other.name));
                lists.any(|list| list.contains(&entry.name))
            };
            let next = waiting.iter().position(|qos| !is_preempted(qos));
            let entry = waiting.remove(next.unwrap_or(0));
            let name = spelling(&state.qos, &entry.name);
            if let Some(clusters) = state.other_clusters.qos.get(&name) {
                let clusters = joined(clusters);
                let cause = format!("cannot remove qos {name}: cluster {clusters} uses it");
                self.problems.invalid(entry.line, cause);
            }
            let mut notes = Vec::from_iter(shared_with(Some(&state.other_clusters.names)));
            preempts.remove(&name);
            for (other, list) in preempts.iter_mut().filter(|(_, list)| list.contains(&name)) {
                notes.extend(self.remove_from_preemption_list(other, list, entry));
            }
            notes.extend(self.remove_from_associations(entry));
            let operation = Operation::new(Write::RemoveQos(name), Vec::new());
            self.push(operation.with_notes(notes), entry);
        }
    }

    /// Takes an absent QOS out of another's preemption list. Returns a note if its removal does that.
    fn remove_from_preemption_list(
        &mut self,
        other: &Name,
        list: &mut Vec<Name>,
        removed: &Entry,
    ) -> Option<String> {
        let as_value = |list: &[Name]| Some(Value::Names(list.iter().cloned().collect()));
        let from = as_value(list);
        list.retain(|name| *name != removed.name);
        if self.release_has(compat::QOS_REMOVAL_ENDS_PREEMPTION) {
            return Some(format!("also leaves the preemption list of qos {other}"));
        }
        if list.is_empty() {
            let cause = format!(
                "cannot remove qos {}: before Slurm 25.05 the preemption list of qos {other} must \
                 be emptied first; run: sacctmgr modify qos {other} set Preempt=",
                removed.name
            );
            self.problems.unsupported(removed.line, cause);
            return None;
        }
        let difference = Difference {
            setting: Field::PREEMPT.into(),
            from,
            to: as_value(list),
        };
        self.change_qos(other, vec![difference], removed);
        None
    }

    /// Takes an absent QOS out of associations' lists. Returns a note for each that its removal
    /// takes it out of.
    fn remove_from_associations(&mut self, removed: &Entry) -> Vec<String> {
        let name = &removed.name;
        let corrupts_lists = self.release_has(compat::QOS_REMOVAL_CORRUPTS_LISTS);
        let mut notes = Vec::new();
        for (key, list) in self.tree.remove_qos(name) {
            let is_whole = list.contains(name);
            if is_whole && list.len() == 1 {
                let cause = format!(
                    "cannot remove qos {name}: it is the only QOS of association {key}, which would \
                     gain all those of its parent; give that association another `qos` list"
                );
                self.problems.invalid(removed.line, cause);
            } else if !corrupts_lists || list.len() == 1 {
                notes.push(format!("also leaves the list of association {key}"));
            } else if is_whole {
                let mut rest = list.clone();
                rest.remove(name);
                let difference = Difference {
                    setting: Field::QOS.into(),
                    from: Some(Value::Names(list)),
                    to: Some(Value::Names(rest)),
                };
                let write = Write::ChangeAssociation(key);
                self.push(Operation::new(write, vec![difference]), removed);
            } else {
                let cause = format!(
                    "cannot remove qos {name}: before Slurm 24.05.3 that corrupts the QOS list of \
                     association {key}; give that association a whole `qos` list without it"
                );
                self.problems.unsupported(removed.line, cause);
            }
        }
        notes
    }

    /// `cause` is the entry that needs the change, which may be that of another QOS.
    fn change_qos(&mut self, name: &Name, differences: Vec<Difference>, cause: &Entry) {
        let Self { file, state, .. } = *self;
        // A QOS that this plan creates has no hidden settings.
        if let Some(current) = state.qos.get(name) {
            let own_entry = present(&file.qos).find(|qos| qos.name == *name);
            if let Some(reason) = why_mode_would_be_lost(current, own_entry) {
                let message = format!("cannot change qos {name}: {reason}");
                self.problems.unsupported(cause.line, message);
            }
        }
        let shared = shared_with(Some(&state.other_clusters.names));
        let operation = Operation::new(Write::ChangeQos(name.clone()), differences);
        self.push(operation.with_notes(shared), cause);
    }

    /// No request empties a preemption list, but removing all that is in it does.
    fn follows_from_removals(&self, Difference { setting, from, to }: &Difference) -> bool {
        let is_absent = |name: &Name| absent(&self.file.qos).any(|qos| qos.name == *name);
        (setting.field == Field::PREEMPT && to.is_none())
            && from.iter().flat_map(Value::names).all(is_absent)
            && self.release_has(compat::QOS_REMOVAL_ENDS_PREEMPTION)
    }

    /// What each QOS will preempt.
    fn preemption_lists(&self) -> BTreeMap<Name, Vec<Name>> {
        let current = self.state.qos.iter();
        let mut lists: BTreeMap<Name, Vec<Name>> = current
            .map(|(name, qos)| (name.clone(), qos.preempt.iter().map(Name::from).collect()))
            .collect();
        for entry in present(&self.file.qos) {
            let list = lists.entry(entry.name.clone()).or_default();
            if let Some(declared) = entry.edits.get(Field::PREEMPT) {
                *list = declared.iter().flat_map(Value::names).cloned().collect();
            }
        }
        lists
    }
}

/// Every change to a QOS replaces its preemption mode, and slurmrestd can neither show nor set
/// `WITHIN` and `PRIORITY`. Only the caller can tell that a mode has neither.
fn why_mode_would_be_lost(current: &Qos, entry: Option<&Entry>) -> Option<String> {
    let is_confirmed = entry.is_some_and(|entry| entry.preempt_mode_is_complete);
    let is_replaced = entry.is_some_and(|entry| entry.edits.get(Field::PREEMPT_MODE).is_some());
    let name = &current.name;
    let command = format!("sacctmgr show qos {name} format=name,preemptmode%30");
    if current.preempt_mode_is_hidden {
        return (!is_confirmed || !is_replaced).then(|| {
            format!(
                "it would lose its preemption mode, which slurmrestd can neither show nor set (see \
                 `{command}`); use sacctmgr, or replace the mode by giving qos {name} both \
                 `preempt_mode` and `preempt_mode_is_complete: true`"
            )
        });
    }
    (!current.preempt_mode.is_empty() && !is_confirmed).then(|| {
        format!(
            "its preemption mode may include WITHIN or PRIORITY, which slurmrestd does not show and \
             would drop. Run `{command}`; if it shows neither, give qos {name} \
             `preempt_mode_is_complete: true`, and otherwise make the change with sacctmgr"
        )
    })
}
