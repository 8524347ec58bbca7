//! Users' wckeys.

use super::{commit, found, is_named, records, require_authority};
use crate::mock::{
    call::Call,
    errno,
    reply::{Outcome, Reply},
    site::State,
    wire::{EMPTY, row},
};

pub(in crate::mock) fn list(state: &mut State, call: &Call) -> Outcome {
    let (database, wire) = (&state.database, &call.wire);
    match require_authority(state, call, None) {
        Err(refusal) if wire.is(..40) => return Ok(Reply::list("wckeys", []).error(refusal)),
        other => other?,
    }
    let mut wckeys = database.all_wckeys();
    wckeys.retain(|(name, user), wckey| {
        let passes_filters = call.passes_filter("cluster", Some(&database.cluster))
            && call.passes_filter("name", Some(name))
            && call.passes_filter("user", Some(user))
            && (wckey.is_default || !call.is_on("only_defaults"));
        is_named(call, name) && (wire.is(..40) || passes_filters)
    });
    let rows = wckeys.into_iter().map(|((name, user), wckey)| {
        row! { wire;
            [..39] "accounts", [39..] "accounting" => EMPTY;
            "cluster" => database.cluster;
            "id" => wckey.id;
            "name" => name;
            "user" => user;
            "flags" => Vec::from_iter((wckey.is_default && wire.is(..39)).then_some("DEFAULT"));
        }
    });
    found("wckeys", rows, wire)
}

/// Adds or overwrites the records. A new default does not unmark the old one.
pub(in crate::mock) fn post(state: &mut State, call: &Call) -> Outcome {
    require_authority(state, call, None)?;
    commit(state, |state| {
        let names = records(call, "wckeys", "name")?;
        let users = records(call, "wckeys", "user")?;
        for ((name, record), (user, _)) in names.into_iter().zip(users) {
            let is_default = call.wire.is(..39) && record["flags"][0] == "DEFAULT";
            state.database.add_wckey(user, name, is_default);
        }
        Ok(Reply::default())
    })
}

/// Takes the wckey from all its users, and gives none of them another default.
pub(in crate::mock) fn remove(state: &mut State, call: &Call) -> Outcome {
    require_authority(state, call, None)?;
    let (database, wire) = (&mut state.database, &call.wire);
    let all = database.all_wckeys().into_keys();
    let line = |(name, user)| format!("C = {} W = {name} U = {user}", database.cluster);
    let removed = Vec::from_iter(all.filter(|(name, _)| is_named(call, name)).map(line));
    for own in database.wckeys.values_mut() {
        own.retain(|name, _| !is_named(call, name));
    }
    if removed.is_empty() && wire.is(..39) {
        return Err(errno::EMPTY_RESULT.because("Nothing found"));
    }
    Ok(row! { wire; "deleted_wckeys" => removed; }.into())
}
