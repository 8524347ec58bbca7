use std::{cmp::Reverse, collections::BTreeMap};

use super::{Planner, Wanted, absent, present, shared_with, spelling};
use crate::{
    dialect::writes::Write,
    model::{AccountSettings, AssociationKey, Field, Name, Value},
    provision::{Step, declaration::Entry},
};

impl Planner<'_> {
    /// Parents come first, so that no step meets a missing one or a cycle.
    pub(super) fn wanted_accounts(&mut self) -> Vec<Wanted> {
        let Self { file, state, .. } = *self;
        let rows = state.tree.iter().filter(|(key, _)| key.user.is_none());
        let mut parents: BTreeMap<Name, Vec<Name>> = rows
            .map(|(key, row)| {
                let parent = row.values.name(Field::PARENT).cloned();
                (key.account.clone(), Vec::from_iter(parent))
            })
            .collect();
        for entry in present(&file.accounts) {
            let parent = parents
                .entry(entry.name.clone())
                .or_insert(vec![Name::root()]);
            if let Some(named) = self.named_parent(entry) {
                *parent = vec![named];
            }
        }

        let mut wanted = Vec::new();
        for entry in self.in_dependency_order(&file.accounts, Field::PARENT, &parents) {
            let key = AssociationKey::account(&spelling(&state.accounts, &entry.name));
            let mut entry = entry.clone();
            let named = self.named_parent(&entry);
            if let Some(parent) = named.as_ref().filter(|it| !parents.contains_key(it)) {
                let cause = format!("parent: there is no account {parent}, here or on the cluster");
                self.problems.mistake(entry.line_of(Field::PARENT), cause);
            }
            let is_new = state.tree.get(&key).is_none();
            if let Some(parent) = named.or(is_new.then(Name::root)) {
                entry.edits.put(Field::PARENT, Some(Value::Name(parent)));
            }
            wanted.push(Wanted { key, entry });
        }
        wanted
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
                let step = Step::new(Write::ChangeAccount(name.clone()), differences);
                self.push(
                    step.noting(shared_with(state.elsewhere.accounts.get(name))),
                    entry,
                );
            }
        }
    }

    /// slurmrestd passes over a new coordinator who already is one through a parent. So removals
    /// come first, and sub-accounts before their parents.
    pub(super) fn write_coordinators(&mut self) {
        let Self { file, state, .. } = *self;
        let mut accounts: Vec<&Entry> = present(&file.accounts).collect();
        let depth = |name: &Name| self.tree.ancestry(&AssociationKey::account(name)).count();
        accounts.sort_by_cached_key(|it| Reverse(depth(&it.name)));
        // `Some(false)` for one who coordinates through a parent.
        let is_direct = |account: &Entry, user: &Entry| {
            let mut all = state.accounts.get(&account.name)?.coordinators.iter();
            Some(
                all.find(|it| it.user.eq_ignore_ascii_case(&user.name))?
                    .direct,
            )
        };

        let mut dismissed = Vec::new();
        for account in &accounts {
            for user in absent(&account.members).filter(|it| is_direct(account, it) == Some(true)) {
                dismissed.push(&user.name);
                self.write_coordinator(account, user);
            }
        }
        for account in &accounts {
            for user in present(&account.members) {
                let is_moved = || self.is_moved(&account.name);
                match is_direct(account, user) {
                    Some(true) => {}
                    Some(false) if !dismissed.contains(&&user.name) && !is_moved() => {}
                    _ => self.write_coordinator(account, user),
                }
            }
        }
    }

    fn write_coordinator(&mut self, account: &Entry, entry: &Entry) {
        let account = spelling(&self.state.accounts, &account.name);
        let user = self.user_spelling(&entry.name);
        let shared = shared_with(self.state.elsewhere.accounts.get(&account));
        let is_declared = self.tree.keys_of(&user).next().is_some();
        if !is_declared && !self.state.users.contains_key(&user) {
            let cause = format!("coordinators: there is no user {user}, here or in the database");
            self.problems.mistake(entry.line, cause);
        }
        let write = match entry.is_absent {
            true => Write::RemoveCoordinator { account, user },
            false => Write::AddCoordinator { account, user },
        };
        self.push(Step::new(write, Vec::new()).noting(shared), entry);
    }

    /// Whether the accounts above this one are others than they were.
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
