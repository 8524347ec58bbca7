//! What every part of the planner shares.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    compat::Row,
    dialect::{
        names,
        writes::{Write, refusals},
    },
    model::{AccountSettings, AssociationKey, Field, Name, NameSet, Release},
    provision::{
        declaration::{Declaration, Entry, required},
        operation::Operation,
        problems::{Line, Problems},
        state::State,
        tree::Tree,
    },
};

/// Collects operations and problems. It applies each operation to its own copy of the tree.
pub(super) struct Planner<'a> {
    pub file: &'a Declaration,
    pub state: &'a State,
    /// The associations as they will be after `operations`.
    pub tree: Tree,
    pub operations: Vec<Operation>,
    pub notes: BTreeSet<String>,
    pub problems: Problems,
}

/// An association that the file asks for, with all the settings that apply to it.
pub(super) struct Declared {
    pub key: AssociationKey,
    pub entry: Entry,
}

/// The associations to remove, each with the entry that causes it.
pub(super) type Removals<'a> = BTreeMap<AssociationKey, RemovalCause<'a>>;

#[derive(Clone, Copy)]
pub(super) struct RemovalCause<'a> {
    pub entry: &'a Entry,
    /// Whether the entry is that of an account above the association.
    pub is_indirect: bool,
}

impl<'a> Planner<'a> {
    pub fn new(file: &'a Declaration, state: &'a State) -> Self {
        Self {
            file,
            state,
            tree: state.tree.clone(),
            operations: Vec::new(),
            notes: BTreeSet::new(),
            problems: Problems::default(),
        }
    }

    pub fn release_has(&self, row: Row<Release>) -> bool {
        self.state.server.release.has(row)
    }

    /// Adds an operation, or the reasons why it cannot be made.
    pub fn push(&mut self, mut operation: Operation, entry: &Entry) {
        let (server, title) = (&*self.state.server, operation.title());
        let unsupported = refusals::unsupported_write(server, &operation.write);
        if let Some(reason) = unsupported.or_else(|| self.why_limits_would_change(&operation)) {
            self.problems
                .unsupported(entry.line, format!("cannot {title}: {reason}"));
        }
        for name in operation.record().names() {
            if let Some(reason) = names::why_unsafe(name) {
                self.problems.invalid(entry.line, reason);
            }
        }
        if let Write::CreateQos(_) | Write::CreateAccount(_) = operation.write {
            for &field in AccountSettings::FIELDS {
                if entry.edits.get(field) == Some(&None) {
                    let cause = format!("cannot {title}: {} is empty; leave it out", field.key);
                    self.problems.invalid(entry.line_of(field), cause);
                }
            }
        }
        for difference in &mut operation.differences {
            let field = difference.setting.field;
            let line = entry.line_of(field);
            let cannot = |reason| format!("cannot {title}: {}: {reason}", field.key);
            if let Some(reason) =
                refusals::unsupported_difference(server, &operation.write, difference)
            {
                self.problems.unsupported(line, cannot(reason));
            }
            if let Some(value) = &difference.to
                && let Some(reason) = refusals::invalid_value(field, value)
            {
                self.problems.invalid(line, cannot(reason));
            }
            if let Some(name) = &mut difference.setting.resource {
                *name = self.state.resources.get(name).unwrap_or(name).clone();
            }
        }
        self.operations.push(operation);
    }

    /// A change to an association must restate its own TRES limits, and none that it inherits.
    fn why_limits_would_change(&self, operation: &Operation) -> Option<String> {
        let (Write::ChangeAssociation(key) | Write::MakeDefault(key)) = &operation.write else {
            return None;
        };
        let is_unclear = !self.state.knows_own_limits
            && (self.state.tree.may_inherit_tres(key) || self.tree.may_inherit_tres(key));
        is_unclear.then(|| {
            "this slurmrestd does not tell the association's own TRES limits from those that it \
             inherits, so a change would pin or erase some; use sacctmgr, or Slurm 26.05.5 or later"
                .into()
        })
    }

    /// Orders names so that each comes after those it depends on, and reports a cycle.
    pub fn in_dependency_order<'e>(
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
        let (mut ordered, in_cycle): (Vec<&Entry>, Vec<&Entry>) =
            required(entries).partition(|entry| levels.contains_key(&entry.name));
        ordered.sort_by_key(|entry| levels.get(&entry.name));

        let is_unplaced =
            |name: &&Name| dependencies.contains_key(name) && !levels.contains_key(name);
        let unplaced = |name: &&Name| dependencies.get(*name)?.iter().find(is_unplaced);
        for entry in in_cycle
            .iter()
            .filter(|entry| entry.edits.get(field).is_some())
        {
            let mut seen = BTreeSet::new();
            let mut chain = Vec::new();
            for name in std::iter::successors(Some(&entry.name), unplaced) {
                chain.push(name.to_string());
                if !seen.insert(name) {
                    break;
                }
            }
            let cause = format!("{} leads into a cycle: {}", field.key, chain.join(" -> "));
            self.problems.invalid(entry.line_of(field), cause);
        }
        ordered
    }

    pub fn duplicate(&mut self, line: Line, what: impl std::fmt::Display, first: Line) {
        let cause = match first {
            0 => format!("{what} is already declared"),
            _ => format!("{what} is already on line {first}"),
        };
        self.problems.invalid(line, cause);
    }
}

/// A record's name as the database has it or, for a new one, as sacctmgr would store it.
pub(super) fn spelling<T>(records: &BTreeMap<Name, T>, name: &Name) -> Name {
    let stored = records.get_key_value(name);
    stored.map_or_else(|| name.lower_case(), |(stored, _)| stored.clone())
}

pub(super) fn shared_with(clusters: Option<&NameSet>) -> Option<String> {
    let clusters = clusters.filter(|names| !names.is_empty())?;
    Some(format!("shared with cluster {}", joined(clusters)))
}

pub(super) fn joined(names: &NameSet) -> String {
    Vec::from_iter(names.iter().map(|name| &**name)).join(", ")
}
