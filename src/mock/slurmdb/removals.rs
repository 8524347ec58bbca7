//! Removing records, with all that depends on them.

use std::collections::BTreeSet;

use super::{ambiguous, associations::matches, commit, require_authority, resolve_qos};
use crate::mock::{
    call::Call,
    errno,
    reply::{Outcome, Problem, Reply},
    site::{Key, State},
    wire::{EMPTY, row},
};

pub(in crate::mock) fn qos(state: &mut State, call: &Call) -> Outcome {
    require_authority(state, call, None)?;
    let (database, wire) = (&mut state.database, &call.wire);
    let Ok(name) = resolve_qos(database, &call.name) else {
        return match wire.version {
            ..39 => Err(errno::EMPTY_RESULT.because("Nothing found")),
            _ if wire.since(26, 5) => Err(errno::NO_CHANGE.into()),
            _ => Ok(Reply::from(row! { wire; "removed_qos" => EMPTY; })
                .warning("slurmdb_qos_remove() found nothing")),
        };
    };
    database.qos.retain(|qos| qos.name != name);
    let rows = database.rows.values_mut().map(|row| {
        row.default_qos.take_if(|default| *default == name);
        &mut row.qos
    });
    for list in rows.chain(database.qos.iter_mut().map(|qos| &mut qos.preempt)) {
        list.retain(|entry| entry.trim_start_matches(['+', '-']) != name);
    }
    Ok(row! { wire; "removed_qos" => [name]; }.into())
}

pub(in crate::mock) fn account(state: &mut State, call: &Call) -> Outcome {
    require_authority(state, call, None)?;
    let name = call.name.to_lowercase();
    commit(state, |state| {
        let removed = state.database.accounts.remove(&name);
        removed.ok_or(errno::NO_CHANGE)?;
        let own = BTreeSet::from([Key::of_account(&name)]);
        remove(state, &with_all_below(state, own))?;
        Ok(row! { &call.wire; [..39] "removed_associations", [39..] "removed_accounts" => [&name]; }.into())
    })
}

pub(in crate::mock) fn user(state: &mut State, call: &Call) -> Outcome {
    require_authority(state, call, None)?;
    let name = call.name.to_lowercase();
    commit(state, |state| {
        state.database.users.remove(&name).ok_or(errno::NO_CHANGE)?;
        for account in state.database.accounts.values_mut() {
            account.coordinators.retain(|named| named.user != name);
        }
        state.database.wckeys.remove(&name);
        let keys = state.database.keys_of_user(&name);
        remove(state, &keys.cloned().collect())?;
        Ok(row! { &call.wire; "removed_users" => [&name]; }.into())
    })
}

/// From v0.0.38 it refuses to take more than one row.
pub(in crate::mock) fn association(state: &mut State, call: &Call) -> Outcome {
    if call.wire.is(38..) && selected(state, call).len() > 1 {
        let why = "ambiguous request: More than 1 association would have been deleted.";
        return Err(ambiguous(errno::AMBIGUOUS_CHANGE, &call.wire).because(why));
    }
    associations(state, call)
}

/// With no filter, or only misspelt ones, this takes every association.
pub(in crate::mock) fn associations(state: &mut State, call: &Call) -> Outcome {
    let keys = selected(state, call);
    keys.iter()
        .try_for_each(|key| require_authority(state, call, Some(&key.account)))?;
    if keys.is_empty() {
        return Err(errno::NO_CHANGE.into());
    }
    remove(state, &keys)?;
    let cluster = &state.database.cluster;
    let lines = keys
        .iter()
        .map(|key| format!("C = {cluster} A = {} U = {}", key.account, key.user));
    Ok(row! { &call.wire; "removed_associations" => Vec::from_iter(lines); }.into())
}

fn selected(state: &State, call: &Call) -> BTreeSet<Key> {
    let rows = state.database.rows.iter();
    let matching = rows.filter(|(_, row)| matches(row, call));
    with_all_below(state, matching.map(|(key, _)| key.clone()).collect())
}

fn with_all_below(state: &State, keys: BTreeSet<Key>) -> BTreeSet<Key> {
    let database = &state.database;
    let is_taken = |key: &&Key| {
        let mut above = database.lineage(&key.account).into_iter();
        keys.contains(key) || above.any(|account| keys.contains(&Key::of_account(account)))
    };
    database.rows.keys().filter(is_taken).cloned().collect()
}

/// A row cannot go while it has jobs, nor a user's default while they have another account.
fn remove(state: &mut State, keys: &BTreeSet<Key>) -> Result<(), Problem> {
    let is_charged_there = |run| keys.contains(&state.association_of(run));
    if state.unfinished_jobs().any(is_charged_there) {
        return Err(errno::JOBS_ON_ASSOCIATION.into());
    }
    let database = &mut state.database;
    let defaults = Vec::from_iter(keys.iter().filter(|key| database.is_default(key)));
    for default in &defaults {
        let own = database.keys_of_user(&default.user);
        let left = Vec::from_iter(own.filter(|key| !keys.contains(key)));
        if !left.is_empty() && left.iter().all(|key| key.account != default.account) {
            return Err(errno::DEFAULT_ACCOUNT.into());
        }
    }
    keys.iter().for_each(|key| database.remove_row(key));
    for default in defaults {
        database.set_default_account(&default.user, None, &default.account);
    }
    Ok(())
}
