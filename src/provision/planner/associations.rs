//! Creates and changes associations, in an order that slurmdbd accepts.

use std::collections::BTreeMap;

use super::planning::{Declared, Planner, Removals, joined};
use crate::{
    compat,
    dialect::writes::Write,
    model::{
        AccountSettings, AssociationKey, AssociationSettings, Difference, Edits, Field, Value,
        Values,
    },
    provision::{
        declaration::absent,
        operation::Operation,
        problems::Line,
        tree::{Row, Tree, adjusted},
    },
};

/// What has to happen to one association.
#[derive(Clone)]
pub(super) struct RowChange<'w> {
    declared: &'w Declared,
    is_new: bool,
    differences: Vec<Difference>,
    note: Option<&'static str>,
}

impl Planner<'_> {
    /// What differs, and the tree that results. `declared` has parents before their children.
    pub(super) fn changes<'w>(&mut self, declared: &'w [Declared]) -> (Vec<RowChange<'w>>, Tree) {
        let mut target = self.tree.clone();
        let mut changes = Vec::new();
        for declared @ Declared { key, entry } in declared {
            let is_new = target.get(key).is_none();
            if is_new && key.user.is_some() && !target.has_account(&key.account) {
                let account = &key.account;
                let cause = format!("there is no account {account}, here or on the cluster");
                self.problems.invalid(entry.line, cause);
            }
            let mut edits = entry.edits.only(AssociationSettings::FIELDS);
            let mut change = RowChange {
                declared,
                is_new,
                differences: Vec::new(),
                note: None,
            };
            // The parent is set first, because `+long` and the like adjust its QOS list.
            let row = target.get(key).cloned().unwrap_or_default();
            change.differences = edits.only(&[Field::PARENT]).differences(&row.values);
            change.apply_to(&mut target);
            change.note = resolve_adjustments(&mut edits, &target, key);

            change.differences = edits.differences(&row.values);
            // A value that may be inherited matches, unless the plan changes what is inherited.
            change.differences.retain(|Difference { setting, to, .. }| {
                let is_there = to.is_some() && row.maybe_own.0.get(setting) == to.as_ref();
                !is_there || target.inherited(key, setting) != to.as_ref()
            });
            change.apply_to(&mut target);
            if is_new || !change.differences.is_empty() {
                changes.push(change);
            }
        }
        (changes, target)
    }

    /// Reports each association that would be left with a default QOS that it may not use.
    pub(super) fn check_default_qos(
        &mut self,
        declared: &[Declared],
        mut target: Tree,
        removals: &Removals<'_>,
    ) {
        let removed = BTreeMap::from_iter(absent(&self.file.qos).map(|qos| (&qos.name, qos.line)));
        for name in removed.keys() {
            target.remove_qos(name);
        }
        let entries: BTreeMap<_, _> = declared.iter().map(|row| (&row.key, &row.entry)).collect();
        for (key, _) in target.iter().filter(|(key, _)| !removals.contains_key(key)) {
            let Some(default) = target.unusable_default(key) else {
                continue;
            };
            if self.tree.unusable_default(key) == Some(default) {
                continue;
            }
            let nearest = target
                .ancestry(key)
                .find_map(|(above, _)| entries.get(above));
            let line = (removed.get(default).copied())
                .or(nearest.map(|entry| entry.line_of(Field::DEFAULT_QOS)));
            let cause = format!(
                "the default QOS of association {key} would be {default}, which is not in its list \
                 [{}]; change its default_qos or its qos",
                joined(&target.allowed_qos(key))
            );
            self.problems.invalid(line.unwrap_or_default(), cause);
        }
    }

    /// Returns the changes that have to wait until the removals are done.
    ///
    /// slurmdbd refuses any change that leaves a default QOS outside its list, even for a moment.
    /// Where that would happen, lists first grow, then defaults move, and lists shrink last.
    pub(super) fn write_associations<'w>(
        &mut self,
        changes: Vec<RowChange<'w>>,
    ) -> Vec<RowChange<'w>> {
        let (new_users, mut first): (Vec<_>, Vec<_>) = changes
            .into_iter()
            .partition(|change| change.is_new && change.declared.key.user.is_some());
        let mut last = Vec::new();
        let if_own = self.tree_if_own(&first);
        if !keeps_defaults_usable(&self.tree, &first) || !keeps_defaults_usable(&if_own, &first) {
            let mut defaults = Vec::new();
            for change in first.iter_mut().filter(|change| !change.is_new) {
                defaults.extend(change.split_off(Field::DEFAULT_QOS));
                last.extend(change.widen(&self.tree));
            }
            first.retain(|change| change.is_new || !change.differences.is_empty());
            // Children get their own defaults before their parents, and clear theirs afterwards.
            defaults.reverse();
            defaults.sort_by_key(|change| change.differences.iter().any(|part| part.to.is_none()));
            first.extend(defaults);
            last.reverse();
        }
        for change in first.into_iter().chain(new_users) {
            self.write_change(change);
        }
        last
    }

    pub(super) fn write_change(&mut self, change: RowChange<'_>) {
        let Declared { key, entry } = change.declared;
        let is_first = (key.user.as_ref()).is_some_and(|user| !self.tree.has_user(user));
        let opens_partitions = change.is_new && self.opens_partitions(key);
        if change.is_new {
            self.check_partition_can_be_added(key, entry.line);
        }
        change.apply_to(&mut self.tree);
        let caller = &self.state.caller;
        let write = if change.is_new {
            // A hidden user may have a default account. slurmdbd would store a second one if asked,
            // and marks the first association of a new user without being asked.
            let is_default = is_first && !caller.users_are_hidden;
            Write::CreateAssociation {
                key: key.clone(),
                is_default,
            }
        } else {
            Write::ChangeAssociation(key.clone())
        };
        let mut operation =
            Operation::new(write, change.differences).with_notes(change.note.map(str::to_owned));
        if opens_partitions {
            let note = "opens every partition to a user who has only single partitions";
            operation.notes.push(note.into());
        }
        match &key.user {
            None if change.is_new && !self.state.accounts.contains_key(&key.account) => {
                operation.write = Write::CreateAccount(key.account.clone());
                let texts = entry.edits.only(AccountSettings::FIELDS);
                let texts = texts.differences(&Values::default());
                operation.differences.splice(..0, texts);
                if caller.accounts_are_hidden {
                    let note = "fails if PrivateData hides an account of this name";
                    operation.notes.push(note.into());
                }
            }
            Some(user) if is_first => {
                let mut note = format!("makes {} the user's default account", key.account);
                if caller.users_are_hidden {
                    note += ", unless PrivateData hides that the user has one";
                } else if !self.state.users.contains_key(user) {
                    let write = Write::CreateUser(user.clone());
                    self.push(Operation::new(write, Vec::new()), entry);
                }
                if let Some(row) = self.tree.get_mut(key) {
                    row.is_default = true;
                }
                operation.notes.push(note);
            }
            _ => {}
        }
        self.push(operation, entry);
    }

    fn check_partition_can_be_added(&mut self, key: &AssociationKey, line: Line) {
        let is_for_all = |other: &AssociationKey| other.partition.is_none();
        let is_ignored = self.release_has(compat::PARTITION_ASSOCIATION_IGNORED)
            && key.partition.is_some()
            && self.tree.keys_within(key).any(is_for_all);
        if is_ignored {
            let cause = format!(
                "cannot create association {key}: before Slurm 23.11.2, slurmdbd does not add it \
                 beside the user's association for all partitions"
            );
            self.problems.unsupported(line, cause);
        }
    }

    /// Whether a new association is the first of an existing user that is for all partitions.
    fn opens_partitions(&self, key: &AssociationKey) -> bool {
        let (Some(user), None) = (&key.user, &key.partition) else {
            return false;
        };
        self.state.tree.has_user(user) && self.tree.keys_of(user).all(|own| own.partition.is_some())
    }

    /// The tree as it is if the values to be changed are the associations' own, where the server
    /// does not tell them from inherited ones.
    fn tree_if_own(&self, changes: &[RowChange<'_>]) -> Tree {
        let mut tree = self.tree.clone();
        for change in changes {
            let Some(row) = tree.get_mut(&change.declared.key) else {
                continue;
            };
            for Difference { setting, .. } in &change.differences {
                if let Some(value) = row.maybe_own.0.get(setting) {
                    row.values.put(setting.clone(), Some(value.clone()));
                }
            }
        }
        tree
    }
}

fn keeps_defaults_usable(before: &Tree, changes: &[RowChange<'_>]) -> bool {
    let mut tree = before.clone();
    changes.iter().all(|change| {
        change.apply_to(&mut tree);
        let is_fine =
            |key| tree.unusable_default(key).is_none() || before.unusable_default(key).is_some();
        change.is_new || tree.keys_within(&change.declared.key).all(is_fine)
    })
}

impl RowChange<'_> {
    fn apply_to(&self, tree: &mut Tree) {
        let key = &self.declared.key;
        if tree.get(key).is_none() {
            tree.insert(key.clone(), Row::default());
        }
        if let Some(row) = tree.get_mut(key) {
            row.values.apply(&self.differences);
        }
    }

    fn position_of(&self, field: Field) -> Option<usize> {
        (self.differences.iter()).position(|difference| difference.setting.field == field)
    }

    /// Moves the difference in one field to a change of its own.
    fn split_off(&mut self, field: Field) -> Option<Self> {
        let at = self.position_of(field)?;
        let differences = vec![self.differences.remove(at)];
        Some(Self {
            differences,
            note: None,
            ..*self
        })
    }

    /// Makes this change keep the QOS that are allowed now, and returns the one that drops them.
    fn widen(&mut self, tree: &Tree) -> Option<Self> {
        let at = self.position_of(Field::QOS)?;
        let list = &mut self.differences[at];
        let Some(Value::Names(wanted)) = &list.to else {
            return None;
        };
        let both = Some(Value::Names(wanted | &tree.allowed_qos(&self.declared.key)));
        if both == list.to {
            return None;
        }
        let narrowing = Difference {
            setting: list.setting.clone(),
            from: both.clone(),
            to: std::mem::replace(&mut list.to, both),
        };
        self.differences
            .retain(|difference| difference.from != difference.to);
        Some(Self {
            differences: vec![narrowing],
            note: Some("comes last, so that every default QOS stays allowed in between"),
            ..*self
        })
    }
}

/// Turns `+long` and the like into a whole list, or into nothing if they already hold.
fn resolve_adjustments(
    edits: &mut Edits,
    tree: &Tree,
    key: &AssociationKey,
) -> Option<&'static str> {
    let Some(Some(Value::Names(list))) = edits.get(Field::QOS) else {
        return None;
    };
    list.first()?.adjustment()?;
    let allowed = tree.allowed_qos(key);
    let wanted = adjusted(allowed.clone(), list);
    if wanted == allowed {
        edits.0.remove(&Field::QOS.into());
        return None;
    }
    (edits.0).insert(Field::QOS.into(), Some(Value::Names(wanted)));
    Some("the API stores only whole QOS lists, so this one will not follow its parent's")
}
