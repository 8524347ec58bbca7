use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
};

use super::planning::{Declared, Planner, shared_with, spelling};
use crate::{
    dialect::writes::Write,
    model::{AccountSettings, AssociationKey, Field, Name, Value},
    provision::{
        declaration::{Entry, absent, present, required},
        operation::Operation,
    },
};

impl Planner<'_> {
    /// Parents come first, so that no operation meets a missing one or a cycle.
    pub(super) fn declared_accounts(&mut self) -> Vec<Declared> {
        let Self { file, state, .. } = *self;
        let current_parent = |key: &AssociationKey| state.tree.get(key)?.values.name(Field::PARENT);
        let mut parents = BTreeMap::new();
        for (key, _) in state.tree.accounts() {
            parents.insert(
                key.account.clone(),
                Vec::from_iter(current_parent(key).cloned()),
            );
        }
        for entry in required(&file.accounts) {
            let parent = (parents.entry(entry.name.clone())).or_insert(vec![Name::root()]);
            if let Some(named) = self.named_parent(entry) {
                *parent = vec![named];
            }
        }

        let mut declared = Vec::new();
        for entry in self.in_dependency_order(&file.accounts, Field::PARENT, &parents) {
            let key = AssociationKey::account(&spelling(&state.accounts, &entry.name));
            let mut entry = entry.clone();
            let named = self.named_parent(&entry);
            // PrivateData can hide the account that is the parent already.
            let current = current_parent(&key);
            let is_unknown = |name: &&Name| !parents.contains_key(name) && Some(*name) != current;
            if let Some(parent) = named.as_ref().filter(is_unknown) {
                let cause = format!("parent: there is no account {parent}, here or on the cluster");
                self.problems.invalid(entry.line_of(Field::PARENT), cause);
            }
            let is_new = state.tree.get(&key).is_none();
            if let Some(parent) = named.or(is_new.then(Name::root)) {
                entry.edits.put(Field::PARENT, Some(Value::Name(parent)));
            }
            declared.push(Declared { key, entry });
        }
        declared
    }

    pub(super) fn write_account_records(&mut self) {
        let Self { file, state, .. } = *self;
        for entry in present(&file.accounts) {
            let Some((name, account)) = state.accounts.get_key_value(&entry.name) else {
                continue;
            };
            let edits = entry.edits.only(AccountSettings::FIELDS);
            let differences = edits.differences(&AccountSettings::values_of(account));
            if !differences.is_empty() {
                let operation = Operation::new(Write::ChangeAccount(name.clone()), differences);
                let shared = shared_with(state.other_clusters.accounts.get(name));
                self.push(operation.with_notes(shared), entry);
            }
        }
    }

    /// slurmrestd ignores a new coordinator who already is one through a parent. So removals
    /// come first, and sub-accounts before their parents.
    pub(super) fn write_coordinators(&mut self) {
        let Self { file, state, .. } = *self;
        let mut accounts: Vec<&Entry> = present(&file.accounts).collect();
        let depth = |name: &Name| self.tree.ancestry(&AssociationKey::account(name)).count();
        accounts.sort_by_cached_key(|account| Reverse(depth(&account.name)));
        // `Some(false)` for one who coordinates through a parent.
        let is_direct = |account: &Entry, user: &Entry| {
            let mut all = state.accounts.get(&account.name)?.coordinators.iter();
            let found =
                all.find(|coordinator| coordinator.user.eq_ignore_ascii_case(&user.name))?;
            Some(found.direct)
        };

        let mut removed = BTreeSet::new();
        for account in &accounts {
            let is_named = |user: &&Entry| is_direct(account, user) == Some(true);
            for user in absent(&account.members).filter(is_named) {
                removed.insert(&user.name);
                self.write_coordinator(account, user);
            }
        }
        for account in &accounts {
            for user in present(&account.members) {
                let is_moved = || self.is_moved(&account.name);
                match is_direct(account, user) {
                    Some(true) => {}
                    Some(false) if !removed.contains(&&user.name) && !is_moved() => {}
                    _ => self.write_coordinator(account, user),
                }
            }
        }
    }

    fn write_coordinator(&mut self, account: &Entry, entry: &Entry) {
        let account = spelling(&self.state.accounts, &account.name);
        let user = self.user_spelling(&entry.name);
        let shared = shared_with(self.state.other_clusters.accounts.get(&account));
        let is_declared = self.tree.has_user(&user);
        if !is_declared && !self.state.users.contains_key(&user) {
            let cause = format!("coordinators: there is no user {user}, here or in the database");
            self.problems.invalid(entry.line, cause);
        }
        let write = if entry.is_absent {
            Write::RemoveCoordinator { account, user }
        } else {
            Write::AddCoordinator { account, user }
        };
        self.push(Operation::new(write, Vec::new()).with_notes(shared), entry);
    }

    /// Whether the plan puts this account under other accounts than before.
    fn is_moved(&self, account: &Name) -> bool {
        let key = AssociationKey::account(account);
        self.tree.lineage(&key) != self.state.tree.lineage(&key)
    }

    fn named_parent(&self, entry: &Entry) -> Option<Name> {
        match entry.edits.get(Field::PARENT)? {
            Some(Value::Name(parent)) => Some(spelling(&self.state.accounts, parent)),
            _ => Some(Name::root()),
        }
    }
}
