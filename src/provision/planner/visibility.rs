//! Refuses entries about what `PrivateData` hides from the caller, which must not be taken for absent.

use std::collections::BTreeMap;

use crate::{
    ErrorKind, Result,
    dialect::writes::accounts::needs_record_first,
    model::{AccountSettings, AssociationKey, Field, Name, NameSet},
    provision::{
        declaration::{Declaration, Entry, names, present, required},
        problems::Problems,
        state::State,
    },
};

/// Fails unless the caller can see enough to compare every entry with the database.
pub(in crate::provision) fn require_visible(
    declaration: &Declaration,
    state: &State,
) -> Result<()> {
    if !state.caller.users_are_hidden && !state.caller.accounts_are_hidden {
        return Ok(());
    }
    let view = View::new(declaration, state);
    let accounts = declaration.accounts.iter();
    let accounts = accounts.map(|entry| (entry, view.hidden_for_account(entry)));
    let users = declaration.users.iter();
    let users = users.map(|entry| (entry, view.hidden_for_user(entry)));
    let mut problems = Problems::default();
    for (entry, hidden) in accounts.chain(users) {
        if let Some(what) = hidden {
            problems.invalid(entry.line, format!("PrivateData hides {what}"));
        }
    }
    let result = problems.into_result(&declaration.source);
    result.map_err(|error| error.with_kind(ErrorKind::Permission))
}

struct View<'a> {
    state: &'a State,
    coordinated: NameSet,
    new_accounts: NameSet,
    /// The entries of each user that are not marked absent.
    users: BTreeMap<&'a Name, Vec<&'a Entry>>,
}

impl<'a> View<'a> {
    fn new(declaration: &'a Declaration, state: &'a State) -> Self {
        // Where this matters, the caller's record is the only one listed.
        let coordinated = state.users.values().flat_map(|user| &user.coordinates);
        let is_new = |account: &&Entry| !state.tree.has_account(&account.name);
        Self {
            state,
            coordinated: coordinated.map(Name::from).collect(),
            new_accounts: names(required(&declaration.accounts).filter(is_new)),
            users: declaration.entries_by_user(),
        }
    }

    /// What an account's entry depends on and the caller cannot see.
    fn hidden_for_account(&self, entry: &Entry) -> Option<String> {
        let State { caller, tree, .. } = self.state;
        let name = &entry.name;
        if entry.is_absent {
            return self.hidden_account(name);
        }
        // Users who are hidden would be taken for gone.
        if entry.exact_users.is_some()
            && let Some(hidden) = self.hidden_account(name)
        {
            return Some(hidden);
        }
        let has_record = self.state.accounts.contains_key(name);
        let record_is_hidden = caller.accounts_are_hidden && !has_record;
        let named_parent = entry.edits.name(Field::PARENT);
        let new_parent = match tree.get(&AssociationKey::account(name)) {
            Some(row) => {
                let edits_record =
                    entry.edits_any(AccountSettings::FIELDS) || !entry.members.is_empty();
                if record_is_hidden && edits_record {
                    return Some(format!("the record of account {name}; ask an operator"));
                }
                named_parent
                    .filter(|&parent| Some(parent) != row.values.name(Field::PARENT))
                    .cloned()
            }
            None => {
                // Before v0.0.40, adding a record overwrites one that exists.
                let may_overwrite = record_is_hidden && needs_record_first(&self.state.server);
                if may_overwrite || caller.users_are_hidden && has_record {
                    return Some(format!(
                        "whether this cluster has account {name}; ask an operator"
                    ));
                }
                Some(named_parent.cloned().unwrap_or_else(Name::root))
            }
        };
        let unseen = present(&entry.members).find(|user| {
            caller.users_are_hidden
                && !tree.has_user(&user.name)
                && !self.users.contains_key(&user.name)
        });
        match unseen {
            Some(Entry { name, .. }) => {
                Some(format!("whether there is a user {name}; ask an operator"))
            }
            None => self.hidden_account(&new_parent?),
        }
    }

    /// What a user's entry depends on and the caller cannot see.
    fn hidden_for_user(&self, entry: &Entry) -> Option<String> {
        let State { caller, tree, .. } = self.state;
        let name = &entry.name;
        if !caller.users_are_hidden {
            return None;
        }
        // Removing a wckey depends on who else has it.
        let is_own = self.state.users.contains_key(name);
        if entry.names_wckeys() && (!is_own || entry.wckeys.iter().any(|wckey| wckey.is_absent)) {
            return Some("other users' wckeys; ask an operator".into());
        }
        if is_own {
            return None;
        }
        if entry.is_absent {
            return match &entry.account {
                Some(account) => self.hidden_account(account),
                None => Some(format!(
                    "which other accounts user {name} has; name the `account` to remove them from"
                )),
            };
        }
        if entry.edits.get(Field::ADMIN_LEVEL).is_some() {
            return Some(format!("the admin level of user {name}; ask an operator"));
        }
        if !tree.has_user(name) && needs_record_first(&self.state.server) {
            return Some(format!(
                "whether there is a user {name}, whose record this release would overwrite; use \
                 sacctmgr"
            ));
        }
        let named_default = entry.edits.name(Field::DEFAULT_ACCOUNT);
        if tree.default_account(name).is_none() {
            if named_default.is_some() && tree.has_user(name) {
                return Some(format!(
                    "the default account of user {name}; ask an operator"
                ));
            }
            if entry.account.is_none() && self.needs_default_account(entry) {
                return Some(format!(
                    "the default account of user {name}; name an `account`"
                ));
            }
        }
        let mut accounts = entry.account.iter().chain(named_default);
        accounts.find_map(|account| self.hidden_account(account))
    }

    /// Whether an entry without `account` can only be understood by knowing the present default.
    fn needs_default_account(&self, entry: &Entry) -> bool {
        let entries = || self.users.get(&entry.name).into_iter().flatten();
        if entries().any(|other| other.edits.name(Field::DEFAULT_ACCOUNT).is_some()) {
            return false;
        }
        let is_known =
            self.state.tree.has_user(&entry.name) || entries().any(|other| other.account.is_some());
        entry.is_about_association() || !is_known
    }

    /// Names an account unless all its associations are visible, or it is known not to exist.
    fn hidden_account(&self, name: &Name) -> Option<String> {
        let State { caller, tree, .. } = self.state;
        let mut above = tree.ancestry(&AssociationKey::account(name));
        let is_visible = !caller.users_are_hidden
            || self.coordinated.contains(name)
            || above.any(|(key, _)| self.coordinated.contains(&key.account))
            || self.new_accounts.contains(name)
            || !caller.accounts_are_hidden && !self.state.accounts.contains_key(name);
        (!is_visible).then(|| {
            format!("the associations of account {name}, which this user does not coordinate")
        })
    }
}
