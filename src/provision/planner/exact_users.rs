//! Turns an account's `exact_users` into entries for those who join and those who leave, which are
//! then checked and planned like any others.

use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet},
};

use super::planning::{Planner, Removals};
use crate::{
    Result,
    dialect::writes::Write,
    model::{AssociationKey, Name, NameSet},
    provision::{
        declaration::{Declaration, Entry, ExactUsers, absent, names, present, required},
        operation::Operation,
        problems::Problems,
        state::State,
    },
};

/// The declaration, with an entry for each user who must join or leave an account.
pub(in crate::provision) fn with_joiners_and_leavers<'a>(
    file: &'a Declaration,
    state: &State,
) -> Result<Cow<'a, Declaration>> {
    if file.lists_of_users().next().is_none() {
        return Ok(Cow::Borrowed(file));
    }
    let declared = declared_members(file, state);
    let removed_outright = absent(&file.users).filter(|user| user.members.is_empty());
    let removed_outright: BTreeMap<_, _> = removed_outright
        .map(|user| ((user.account.as_ref(), &user.name), user))
        .collect();
    let (mut whole, mut problems) = (file.clone(), Problems::default());
    let nobody = BTreeMap::new();
    for (account, exact) in file.lists_of_users() {
        let listed = names(&exact.users);
        check_list(account, exact, &listed, state, &mut problems);
        let declared = declared.get(account).unwrap_or(&nobody);
        for (name, entry) in declared.iter().filter(|(name, _)| !listed.contains(name)) {
            let cause = format!(
                "user {name} has an entry for account {account}, but is not among its \
                 exact_users; list the user there, or take the entry out"
            );
            problems.invalid(entry.line, cause);
        }

        let key = AssociationKey::account(account);
        let members = (state.tree.keys_within(&key)).filter_map(|key| key.user.clone());
        let mut members = NameSet::from_iter(members);
        let has_own_removal = |name| {
            let mut accounts = [None, Some(account)].into_iter();
            accounts.any(|account| removed_outright.contains_key(&(account, name)))
        };
        let leavers = (members.difference(&listed)).filter(|name| !has_own_removal(name));
        whole.users.extend(leavers.map(|name| Entry {
            line: exact.line,
            account: Some(account.clone()),
            is_absent: true,
            is_leaver: true,
            ..Entry::named(name.clone())
        }));
        for user in &exact.users {
            if !declared.contains_key(&user.name) && members.insert(user.name.clone()) {
                whole.users.push(Entry {
                    account: Some(account.clone()),
                    all_partitions: true,
                    ..user.clone()
                });
            }
        }
    }
    problems.into_result(&file.source)?;
    Ok(Cow::Owned(whole))
}

/// For each account, the users whose own entries give them an association with it.
fn declared_members<'a>(
    file: &'a Declaration,
    state: &'a State,
) -> BTreeMap<&'a Name, BTreeMap<&'a Name, &'a Entry>> {
    let named_defaults = file.default_accounts();
    let named_defaults = BTreeMap::from_iter(named_defaults.map(|(user, name)| (&user.name, name)));
    let mut members = BTreeMap::<_, BTreeMap<_, _>>::new();
    for user in present(&file.users) {
        let only_removes = !user.members.is_empty() && present(&user.members).next().is_none();
        if !user.is_about_association() || only_removes {
            continue;
        }
        let account = (user.account.as_ref())
            .or(named_defaults.get(&user.name).copied())
            .or(state.tree.default_account(&user.name));
        if let Some(account) = account {
            members.entry(account).or_default().insert(&user.name, user);
        }
    }
    members
}

fn check_list(
    account: &Name,
    exact: &ExactUsers,
    listed: &NameSet,
    state: &State,
    problems: &mut Problems,
) {
    if listed.is_empty() && !exact.says_none {
        // This is most likely a failed template or query.
        let cause = format!(
            "`exact_users` of account {account} is empty; to remove all its users, write \
             `no_users: true` instead"
        );
        problems.invalid(exact.line, cause);
    } else if *account == Name::root() && !listed.contains(&Name::root()) {
        let cause = "user root cannot leave account root; list it among the `exact_users`";
        problems.invalid(exact.line, cause);
    }
    // Names that have run together would be added as one user, and each be removed.
    for Entry { name, line, .. } in &exact.users {
        let is_separator = |letter: char| letter.is_whitespace() || ",;".contains(letter);
        if name.contains(is_separator) && !state.tree.has_user(name) {
            let cause = format!(
                "`exact_users` of account {account} has {:?} as one name; list each user \
                 separately, as in [ada, grace]",
                &**name
            );
            problems.invalid(*line, cause);
        }
    }
}

impl Planner<'_> {
    /// Refuses other entries that contradict a list, which would never reach a steady state.
    pub(super) fn check_exact_users(&mut self, removals: &Removals<'_>) {
        let file = self.file;
        let mut defaults = BTreeMap::<&Name, Vec<&Entry>>::new();
        for (user, account) in file.default_accounts() {
            defaults.entry(account).or_default().push(user);
        }
        for (account, exact) in file.lists_of_users() {
            let key = AssociationKey::account(account);
            let staying = (self.tree.keys_within(&key)).filter(|key| !removals.contains_key(key));
            let staying = NameSet::from_iter(staying.filter_map(|key| key.user.clone()));
            for Entry { name, line, .. } in &exact.users {
                if !staying.contains(name) {
                    let cause = format!(
                        "user {name} is among the exact_users of account {account}, but another \
                         entry removes the user from it"
                    );
                    self.problems.invalid(*line, cause);
                }
            }
            let listed = names(&exact.users);
            for user in defaults.get(account).into_iter().flatten() {
                if !listed.contains(&user.name) {
                    let cause = format!(
                        "default_account: {} is not among the exact_users of {account}",
                        user.name
                    );
                    self.problems.invalid(user.line, cause);
                }
            }
        }
    }

    /// The users whose record some entry needs, even if they leave their last account.
    pub(super) fn users_named_elsewhere(&self) -> NameSet {
        names(required(&self.file.users).chain(self.file.coordinators()))
    }

    /// Says who keeps power over an account that they leave.
    pub(super) fn note_leaving_coordinators(&mut self) {
        let Self { file, state, .. } = *self;
        let writes = self.operations.iter().map(|operation| &operation.write);
        let removed = BTreeSet::from_iter(writes.filter_map(|write| match write {
            Write::RemoveUser(user) => Some((user, None)),
            Write::RemoveCoordinator { account, user } => Some((user, Some(account))),
            _ => None,
        }));
        for Entry { name, account, .. } in file.leavers() {
            let Some(record) = account.as_ref().and_then(|name| state.accounts.get(name)) else {
                continue;
            };
            let mut coordinators = record.coordinators.iter();
            if coordinators.any(|coordinator| coordinator.user.eq_ignore_ascii_case(name))
                && !removed.contains(&(name, None))
                && !removed.contains(&(name, account.as_ref()))
            {
                let account = &record.name;
                (self.notes).insert(format!(
                    "{name} leaves account {account}, but still coordinates it"
                ));
            }
        }
    }

    /// Removes a leaver's record right after their last association. Should a later step fail, the
    /// next plan could not tell that the user had ever been in the account.
    pub(super) fn remove_leavers_one_by_one(&mut self) {
        let leavers = names(self.file.leavers());
        let mut last_removal = BTreeMap::new();
        for (index, operation) in self.operations.iter().enumerate() {
            if let Write::RemoveAssociation { key, .. } = &operation.write {
                last_removal.extend(key.user.clone().map(|user| (user, index)));
            }
        }
        let place = |(index, operation): &(usize, Operation)| match &operation.write {
            // slurmdbd reads `_` as any character, so such a record waits for the others.
            Write::RemoveUser(user) if leavers.contains(user) && !user.contains('_') => {
                *last_removal.get(user).unwrap_or(index)
            }
            _ => *index,
        };
        let mut operations = Vec::from_iter(self.operations.drain(..).enumerate());
        operations.sort_by_key(place);
        (self.operations).extend(operations.into_iter().map(|(_, operation)| operation));
    }
}
