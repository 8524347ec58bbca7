use std::collections::BTreeMap;

use super::{Planner, absent, joined, present, shared_with, spelling};
use crate::{
    dialect::writes::{Write, refusals},
    model::{AssociationKey, Difference, Field, Name, NameSet, Value, Values},
    provision::{Step, declaration::Entry, tree::Tree},
};

impl Planner<'_> {
    /// A QOS comes after those that it preempts, so that no step meets a missing one or a cycle.
    pub(super) fn write_qos(&mut self) {
        let Self { file, state, .. } = *self;
        let preempts = self.preemption();
        for entry in self.in_dependency_order(&file.qos, Field::PREEMPT, &preempts) {
            let name = spelling(&state.qos, &entry.name);
            let shared = shared_with(Some(&state.elsewhere.clusters));
            let Some(current) = state.qos.get(&name) else {
                let settings = entry.edits.differences(&Values::default());
                self.push(
                    Step::new(Write::CreateQos(name), settings).noting(shared),
                    entry,
                );
                continue;
            };
            if !entry.edits.0.is_empty() && self.is_incomplete(&name, entry) {
                continue;
            }
            let mut differences = entry.edits.differences(current);
            differences.retain(|it| !self.follows_from_removals(it));
            if !differences.is_empty() {
                self.change_qos(&name, differences, entry);
            }
        }
    }

    /// A QOS goes before those that it preempts.
    pub(super) fn remove_qos(&mut self) {
        let Self { file, state, .. } = *self;
        let mut preempts = self.preemption();
        let mut waiting =
            Vec::from_iter(absent(&file.qos).filter(|it| state.qos.contains_key(&it.name)));
        while !waiting.is_empty() {
            let is_preempted = |entry: &Entry| {
                let mut lists = waiting.iter().filter_map(|other| preempts.get(&other.name));
                lists.any(|list| list.contains(&entry.name))
            };
            let entry =
                waiting.remove(waiting.iter().position(|it| !is_preempted(it)).unwrap_or(0));
            let name = spelling(&state.qos, &entry.name);
            if let Some(clusters) = state.elsewhere.qos.get(&name) {
                let clusters = joined(clusters);
                let cause = format!("cannot remove qos {name}: cluster {clusters} uses it");
                self.problems.mistake(entry.line, cause);
            }
            let mut notes = Vec::from_iter(shared_with(Some(&state.elsewhere.clusters)));
            preempts.remove(&name);
            for (other, list) in preempts.iter_mut().filter(|(_, list)| list.contains(&name)) {
                notes.extend(self.stop_preempting(other, list, entry));
            }
            for (key, inherits) in strike_qos(&mut self.tree, &name) {
                let after = if inherits {
                    ", which then inherits its list"
                } else {
                    ""
                };
                notes.push(format!("also leaves the list of association {key}{after}"));
            }
            self.push(
                Step::new(Write::RemoveQos(name), Vec::new()).noting(notes),
                entry,
            );
        }
    }

    /// Takes an absent QOS out of another's preemption list. Returns a note if its removal does that.
    fn stop_preempting(
        &mut self,
        other: &Name,
        list: &mut Vec<Name>,
        gone: &Entry,
    ) -> Option<String> {
        let as_value = |list: &[Name]| Some(Value::Names(list.iter().cloned().collect()));
        let from = as_value(list);
        list.retain(|it| *it != gone.name);
        if refusals::removal_ends_preemption(self.state.release) {
            return Some(format!("also leaves the preemption list of qos {other}"));
        }
        if list.is_empty() {
            let cause = format!(
                "cannot remove qos {}: before Slurm 25.05 the preemption list of qos {other} must \
                 be emptied first, which only sacctmgr can do",
                gone.name
            );
            self.problems.refusal(gone.line, cause);
            return None;
        }
        let slot = Field::PREEMPT.into();
        self.change_qos(
            other,
            vec![Difference {
                slot,
                from,
                to: as_value(list),
            }],
            gone,
        );
        None
    }

    /// Every change resets the preemption mode, so one that is not named has to be restated.
    fn change_qos(&mut self, name: &Name, differences: Vec<Difference>, entry: &Entry) {
        let state = self.state;
        if self.is_incomplete(name, entry) {
            return;
        }
        let mut step = Step::new(Write::ChangeQos(name.clone()), differences)
            .noting(shared_with(Some(&state.elsewhere.clusters)));
        let is_named = entry.name == *name && entry.edits.get(Field::PREEMPT_MODE).is_some();
        match state
            .qos
            .get(name)
            .and_then(|it| it.get(Field::PREEMPT_MODE))
        {
            _ if is_named => {}
            Some(mode) => step.notes.push(format!(
                "preempt_mode stays {mode}; a WITHIN beside it, which the API hides, would be lost"
            )),
            None if state.unreadable_modes.contains(name) => {
                let cause = format!(
                    "cannot change qos {name}: it would lose its preemption mode WITHIN, which no \
                     release's API can set; use sacctmgr, or give a preempt_mode"
                );
                self.problems.refusal(entry.line, cause);
            }
            None => {}
        }
        self.push(step, entry);
    }

    /// Reports a QOS that cannot be compared or restated.
    fn is_incomplete(&mut self, name: &Name, entry: &Entry) -> bool {
        let cause = self.state.incomplete_qos.get(name);
        cause
            .inspect(|cause| self.problems.refusal(entry.line, cause))
            .is_some()
    }

    /// No request empties a preemption list, but removing all that is in it does.
    fn follows_from_removals(&self, Difference { slot, from, to }: &Difference) -> bool {
        let is_absent = |name: &Name| absent(&self.file.qos).any(|it| it.name == *name);
        (slot.field == Field::PREEMPT && to.is_none())
            && from.iter().flat_map(Value::names).all(is_absent)
            && refusals::removal_ends_preemption(self.state.release)
    }

    /// What each QOS will preempt.
    fn preemption(&self) -> BTreeMap<Name, Vec<Name>> {
        let list = |value: Option<&Value>| {
            value
                .into_iter()
                .flat_map(Value::names)
                .cloned()
                .collect::<Vec<_>>()
        };
        let current = self.state.qos.iter();
        let mut preempts: BTreeMap<Name, Vec<Name>> = current
            .map(|(name, values)| (name.clone(), list(values.get(Field::PREEMPT))))
            .collect();
        for entry in present(&self.file.qos) {
            let preempted = preempts.entry(entry.name.clone()).or_default();
            if let Some(wanted) = entry.edits.get(Field::PREEMPT) {
                *preempted = list(wanted.as_ref());
            }
        }
        preempts
    }
}

/// Takes a QOS out of every list, as its removal does. Tells of each whether it is left empty.
pub(super) fn strike_qos(tree: &mut Tree, qos: &Name) -> Vec<(AssociationKey, bool)> {
    let is_other = |it: &&Name| *it != qos && it.adjustment().is_none_or(|(_, name)| name != *qos);
    let shortened = tree.iter().filter_map(|(key, row)| {
        let list = row.values.names(Field::QOS)?;
        let rest: NameSet = list.iter().filter(is_other).cloned().collect();
        (rest.len() < list.len()).then(|| (key.clone(), rest))
    });
    let mut struck = Vec::new();
    for (key, rest) in Vec::from_iter(shortened) {
        struck.push((key.clone(), rest.is_empty()));
        if let Some(row) = tree.get_mut(&key) {
            row.values.put(Field::QOS, Some(Value::Names(rest)));
        }
    }
    struck
}
