//! Compares a declaration with the state of the database. No I/O happens here.
//!
//! The planner works on a copy of the association tree, which it changes along with each step.

mod accounts;
mod associations;
mod qos;
mod removals;
mod users;

use std::collections::{BTreeMap, BTreeSet};

use super::{
    Declaration, Step,
    declaration::Entry,
    problems::{Line, Problems},
    state::State,
    tree::Tree,
};
use crate::{
    Result,
    dialect::writes::{Write, refusals},
    model::{AccountSettings, AssociationKey, Field, Kind, Name, NameSet},
};

/// The steps, and what is to be said about the plan as a whole.
pub(super) fn plan(file: &Declaration, state: &State) -> Result<(Vec<Step>, Vec<String>)> {
    let mut planner = Planner {
        file,
        state,
        tree: state.tree.clone(),
        steps: Vec::new(),
        notes: BTreeSet::new(),
        problems: Problems::default(),
    };
    if planner.is_for_this_cluster() {
        planner.run();
    }
    planner.problems.into_result(&file.source)?;
    Ok((planner.steps, Vec::from_iter(planner.notes)))
}

struct Planner<'a> {
    file: &'a Declaration,
    state: &'a State,
    /// The associations as they will be after `steps`.
    tree: Tree,
    steps: Vec<Step>,
    notes: BTreeSet<String>,
    problems: Problems,
}

/// An association that the file asks for, with all the settings that apply to it.
struct Wanted {
    key: AssociationKey,
    entry: Entry,
}

/// The associations that are to go, each with the entry that causes it.
type Doomed<'a> = BTreeMap<AssociationKey, Cause<'a>>;

#[derive(Clone, Copy)]
struct Cause<'a> {
    entry: &'a Entry,
    /// Whether the entry is that of an account above the association.
    is_indirect: bool,
}

impl Planner<'_> {
    fn run(&mut self) {
        self.check_references();
        self.write_qos();

        let mut wanted = self.wanted_accounts();
        wanted.extend(self.wanted_users());
        let (changes, target) = self.changes(&wanted);
        let doomed = self.doomed(&wanted, &target);
        self.check_default_qos(&wanted, target, &doomed);

        let postponed = self.write_associations(changes);
        self.write_account_records();
        self.write_user_records(&doomed);
        self.write_coordinators();
        self.remove_associations(&doomed);
        for change in postponed {
            self.write_change(change);
        }
        if !self.file.keeps_records {
            self.remove_records();
        }
        self.remove_qos();
    }

    fn is_for_this_cluster(&mut self) -> bool {
        let actual = &self.state.cluster;
        let Some((named, line)) = self.file.cluster.as_ref().filter(|(it, _)| it != actual) else {
            return true;
        };
        let cause = format!("the file is for cluster {named}, but this is cluster {actual}");
        self.problems.mistake(*line, cause);
        false
    }

    /// Checks every resource and QOS that the file mentions, whether or not it leads to a step.
    fn check_references(&mut self) {
        let Self { file, state, .. } = *self;
        let mut qos: BTreeMap<&Name, bool> = state.qos.keys().map(|name| (name, false)).collect();
        qos.extend(file.qos.iter().map(|it| (&it.name, it.is_absent)));

        let sections = [
            &file.qos,
            &file.accounts,
            &file.partition_defaults,
            &file.users,
        ];
        let entries = sections.into_iter().flat_map(|entries| present(entries));
        for entry in entries.flat_map(|it| present(&it.members).chain([it])) {
            for (slot, value) in &entry.edits.0 {
                let (key, line) = (slot.field.key, entry.line_of(slot.field));
                if let Some(name) = slot
                    .resource
                    .as_ref()
                    .filter(|it| !state.resources.contains(it))
                {
                    let tracked = joined(&state.resources);
                    let cause = format!("{key}: the database tracks no {name}, only {tracked}");
                    self.problems.mistake(line, cause);
                }
                let is_qos = matches!(slot.field.kind, Kind::Qos | Kind::QosList);
                for name in value.iter().filter(|_| is_qos).flat_map(|it| it.names()) {
                    let (is_needed, name) = name.adjustment().unwrap_or((true, name.clone()));
                    let cause = match qos.get(&name) {
                        None => format!("{key}: there is no QOS {name}, here or in the database"),
                        Some(true) if is_needed => format!("{key}: QOS {name} is marked absent"),
                        Some(_) => continue,
                    };
                    self.problems.mistake(line, cause);
                }
            }
        }
    }

    /// Adds a step, or the reasons why it cannot be made.
    fn push(&mut self, mut step: Step, entry: &Entry) {
        let (api, title) = (&*self.state.api, step.title());
        if let Some(reason) = refusals::of_write(api, &step.write) {
            self.problems
                .refusal(entry.line, format!("cannot {title}: {reason}"));
        }
        for name in step.subject().names() {
            if let Some(reason) = refusals::of_name(name) {
                self.problems.mistake(entry.line, reason);
            }
        }
        if matches!(step.write, Write::CreateQos(_) | Write::CreateAccount(_)) {
            for &field in AccountSettings::FIELDS {
                if entry.edits.get(field) == Some(&None) {
                    let cause = format!("cannot {title}: {} is empty; leave it out", field.key);
                    self.problems.mistake(entry.line_of(field), cause);
                }
            }
        }
        for difference in &mut step.differences {
            let field = difference.slot.field;
            let (line, cannot) = (
                entry.line_of(field),
                format!("cannot {title}: {}", field.key),
            );
            if let Some(reason) = refusals::of_difference(api, &step.write, difference) {
                self.problems.refusal(line, format!("{cannot}: {reason}"));
            }
            if let Some(reason) = difference
                .to
                .as_ref()
                .and_then(|it| refusals::of_value(field, it))
            {
                self.problems.mistake(line, format!("{cannot}: {reason}"));
            }
            if let Some(name) = &mut difference.slot.resource {
                *name = self.state.resources.get(name).unwrap_or(name).clone();
            }
        }
        self.steps.push(step);
    }

    /// Orders names so that each comes after those it depends on, and reports a loop.
    fn in_dependency_order<'e>(
        &mut self,
        entries: &'e [Entry],
        field: Field,
        dependencies: &BTreeMap<Name, Vec<Name>>,
    ) -> Vec<&'e Entry> {
        let mut levels = BTreeMap::<&Name, usize>::new();
        let mut waiting: Vec<_> = dependencies.iter().collect();
        for level in 0.. {
            let is_placed = |name| levels.contains_key(name) || !dependencies.contains_key(name);
            let (ready, others): (Vec<_>, Vec<_>) =
                (waiting.into_iter()).partition(|(_, needed)| needed.iter().all(is_placed));
            if ready.is_empty() {
                break;
            }
            levels.extend(ready.into_iter().map(|(name, _)| (name, level)));
            waiting = others;
        }
        let (mut ordered, looped): (Vec<&Entry>, Vec<&Entry>) =
            present(entries).partition(|it| levels.contains_key(&it.name));
        ordered.sort_by_key(|it| levels.get(&it.name));

        for entry in looped
            .into_iter()
            .filter(|it| it.edits.get(field).is_some())
        {
            let unplaced = |name: &&Name| {
                let needed = dependencies.get(*name)?;
                needed
                    .iter()
                    .find(|it| dependencies.contains_key(it) && !levels.contains_key(it))
            };
            let mut seen = BTreeSet::new();
            let mut chain = Vec::new();
            for name in std::iter::successors(Some(&entry.name), unplaced) {
                chain.push(name.to_string());
                if !seen.insert(name) {
                    break;
                }
            }
            let cause = format!("{} leads into a cycle: {}", field.key, chain.join(" -> "));
            self.problems.mistake(entry.line_of(field), cause);
        }
        ordered
    }

    fn duplicate(&mut self, line: Line, what: impl std::fmt::Display, first: Line) {
        self.problems
            .mistake(line, format!("{what} is already on line {first}"));
    }
}

fn present(entries: &[Entry]) -> impl Iterator<Item = &Entry> {
    entries.iter().filter(|it| !it.is_absent)
}

fn absent(entries: &[Entry]) -> impl Iterator<Item = &Entry> {
    entries.iter().filter(|it| it.is_absent)
}

/// A record's name as the database has it or, for a new one, as sacctmgr would store it.
fn spelling<T>(records: &BTreeMap<Name, T>, name: &Name) -> Name {
    let stored = records
        .get_key_value(name)
        .map(|(stored, _)| stored.clone());
    stored.unwrap_or_else(|| name.lower_case())
}

fn shared_with(clusters: Option<&NameSet>) -> Option<String> {
    let clusters = clusters.filter(|it| !it.is_empty())?;
    Some(format!("shared with cluster {}", joined(clusters)))
}

fn joined(names: &NameSet) -> String {
    Vec::from_iter(names.iter().map(|it| &**it)).join(", ")
}
