//! Writes one record. It is a declaration of one entry, planned against only the rows that matter
//! to it, so it has all the checks of a plan and is read back like one.

use std::borrow::Cow;

use crate::{
    Client, Error, ErrorKind, Result,
    client::Writes,
    model::{AssociationFilter, Field, Name},
    provision::{
        declaration::Declaration, execution::Execution, planner, record::Record, scope::Scope,
        state::State, step::Action,
    },
};

impl Client {
    pub(super) async fn remove_record(&self, record: Record) -> Result<()> {
        let mut declaration = Declaration::default().absent(&record);
        declaration.keeps_records = matches!(record, Record::Association(_));
        self.write_record(Action::Remove, record, declaration).await
    }

    pub(super) async fn write_record(
        &self,
        action: Action,
        record: Record,
        declaration: Declaration,
    ) -> Result<()> {
        let _turn = self.lock(Writes::Database).await?;
        let scope = match &record {
            Record::Association(key) if key.user.is_none() && action == Action::Change => {
                Scope::of(self, &declaration).await?
            }
            _ => rows_needed(action, &record, &declaration),
        };
        let state = State::read(self, scope).await?;
        planner::require_visible(&declaration, &state)?;
        check_existence(action, &record, &state)?;
        check_single_partitions(action, &record, &state)?;
        let execution = Execution::new(Cow::Owned(declaration), state)?;
        let mut operations = execution.operations.iter();
        if let Some(implied) = operations.find(|operation| operation.is_implied) {
            let also = implied.title();
            let cause = format!("removing {record} would also {also}; do that first");
            return Err(Error::new(ErrorKind::Rejected, cause));
        }
        let (_, result) = execution.run(self, |_| {}).await;
        result
    }
}

/// Only a removal, or a change to the tree of accounts, needs every association.
fn rows_needed(action: Action, record: &Record, declaration: &Declaration) -> Scope {
    let of_account = |name: &str| AssociationFilter::default().account(name);
    let of_user = |name: &str| AssociationFilter::default().user(name);
    let all = vec![AssociationFilter::default()];
    let associations = match (record, action) {
        (Record::Coordinator { account, .. }, _) => vec![of_account(account)],
        (_, Action::Remove) | (Record::Account(_), Action::Create) => all,
        (Record::Qos(_), _) => Vec::new(),
        (Record::Wckey { user, .. }, _) => vec![of_user(user)],
        (Record::Account(name), _) => vec![of_account(name)],
        (Record::User(name), _) => {
            let accounts = declaration.users.iter().filter_map(|entry| {
                let default = entry.edits.name(Field::DEFAULT_ACCOUNT);
                entry.account.as_ref().or(default)
            });
            let of_accounts = accounts.map(|account| of_account(account));
            of_accounts.chain([of_user(name)]).collect()
        }
        (Record::Association(key), _) => match &key.user {
            Some(user) => vec![of_account(&key.account), of_user(user)],
            None => all,
        },
    };
    Scope {
        associations,
        partitions: action == Action::Create && declaration.names_partitions(),
        wckeys: matches!(record, Record::Wckey { .. }),
        ..Scope::default()
    }
}

/// A declaration would create what is missing and accept what exists. These calls do neither.
fn check_existence(action: Action, record: &Record, state: &State) -> Result<()> {
    if let Record::Coordinator { account, .. } = record {
        check_existence(Action::Change, &Record::Account(account.clone()), state)?;
    }
    let exists = exists(action, record, state);
    if action == Action::Create && exists {
        let cause = format!("{record} already exists");
        return Err(Error::new(ErrorKind::AlreadyExists, cause));
    }
    if action != Action::Create && !exists {
        if state.caller.users_are_hidden && matches!(record, Record::User(_)) {
            let cause = format!("PrivateData hides whether there is a {record}");
            return Err(Error::new(ErrorKind::Permission, cause));
        }
        let cause = format!("there is no {record} on cluster {}", state.cluster);
        return Err(Error::new(ErrorKind::NotFound, cause));
    }
    Ok(())
}

/// Removing a user's association for all partitions would take those for single partitions too.
fn check_single_partitions(action: Action, record: &Record, state: &State) -> Result<()> {
    if let (Action::Remove, Record::Association(key)) = (action, record)
        && key.user.is_some()
        && key.partition.is_none()
        && let Some(other) = state.tree.keys_within(key).find(|other| *other != key)
    {
        let cause = format!("remove association {other} first");
        return Err(Error::new(ErrorKind::Rejected, cause));
    }
    Ok(())
}

fn exists(action: Action, record: &Record, state: &State) -> bool {
    match record {
        Record::Qos(name) => state.qos.contains_key(&Name::from(name)),
        Record::Account(name) => state.tree.has_account(&name.into()),
        Record::User(name) if action == Action::Remove => {
            state.users.contains_key(&Name::from(name))
        }
        Record::User(name) => state.tree.has_user(&name.into()),
        Record::Association(key) => state.tree.get(key).is_some(),
        Record::Wckey { user, name } => {
            let mut names = state.wckeys.of_user(&user.into());
            names.any(|own| own.eq_ignore_ascii_case(name))
        }
        Record::Coordinator { account, user } => {
            let mut coordinators = state.direct_coordinators(&account.into());
            coordinators.any(|name| name.eq_ignore_ascii_case(user))
        }
    }
}
