use std::collections::BTreeMap;

use super::{Planner, absent, joined, present, shared_with, spelling};
use crate::{
    dialect::writes::Write,
    model::{AssociationKey, Field, Name, NameSet, Value, Values},
    provision::{Step, tree::Tree},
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
            let differences = entry.edits.differences(current);
            if differences.is_empty() {
                continue;
            }
            let mut step = Step::new(Write::ChangeQos(name.clone()), differences).noting(shared);
            match (entry.edits.get(Field::PREEMPT_MODE), current.get(Field::PREEMPT_MODE)) {
                (None, None) if state.unreadable_modes.contains(&name) => {
                    let cause = format!(
                        "cannot change qos {name}: it would lose its preemption mode WITHIN, which \
                         no release's API can set; use sacctmgr, or give a preempt_mode"
                    );
                    self.problems.refusal(entry.line, cause);
                }
                (None, Some(mode)) => step.notes.push(format!(
                    "preempt_mode stays {mode}; a WITHIN beside it, which the API hides, would be lost"
                )),
                _ => {}
            }
            self.push(step, entry);
        }
    }

    pub(super) fn remove_qos(&mut self) {
        let Self { file, state, .. } = *self;
        let preempts = self.preemption();
        for entry in absent(&file.qos).filter(|it| state.qos.contains_key(&it.name)) {
            let name = spelling(&state.qos, &entry.name);
            if let Some(clusters) = state.elsewhere.qos.get(&name) {
                let clusters = joined(clusters);
                let cause = format!("cannot remove qos {name}: cluster {clusters} uses it");
                self.problems.mistake(entry.line, cause);
            }
            let mut notes = Vec::from_iter(shared_with(Some(&state.elsewhere.clusters)));
            for (other, _) in preempts.iter().filter(|(_, list)| list.contains(&name)) {
                notes.push(format!("also leaves the preemption list of qos {other}"));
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
