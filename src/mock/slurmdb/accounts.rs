use super::{associations, commit, coordinator, found, is_named, records, require_authority};
use crate::{
    mock::{
        call::Call,
        reply::{Outcome, Reply},
        site::State,
        wire::{EMPTY, row},
    },
    model::{Account, Coordinator},
};

pub(in crate::mock) fn list(state: &mut State, call: &Call) -> Outcome {
    let (database, wire) = (&state.database, &call.wire);
    // The switches were renamed, except on the route for one account.
    let wants = |old, new| match wire.version {
        ..=39 => true,
        _ if wire.is(41..) && call.name.is_empty() => call.is_on(new),
        _ => call.is_on(old),
    };
    let encode = |account: &Account| {
        let keys = database.keys_of_account(&account.name);
        let keys = keys.take_while(|_| wants("with_assocs", "WithAssociations"));
        let coordinators = database.coordinators(&account.name).into_iter();
        let coordinators = coordinators.filter(|_| wants("with_coords", "WithCoordinators"));
        row! { wire;
            "name" => account.name;
            "description" => account.description;
            "organization" => account.organization;
            "associations" => Vec::from_iter(keys.map(|key| associations::short(database, key, wire)));
            "coordinators" => Vec::from_iter(coordinators.map(|one| coordinator(&one.user, one.direct, wire)));
            "flags" => EMPTY;
        }
    };
    let is_wanted = |account: &&Account| is_named(call, &account.name);
    let accounts = database.accounts.values().filter(is_wanted);
    found("accounts", accounts.map(encode), wire)
}

/// Adds or overwrites the records, and makes no association.
pub(in crate::mock) fn post(state: &mut State, call: &Call) -> Outcome {
    commit(state, |state| {
        for (name, record) in records(call, "accounts", "name")? {
            require_authority(state, call, Some(name))?;
            let present = state.database.coordinators(&name.to_lowercase());
            let account = state.database.account_mut(name);
            describe(account, record);
            if call.wire.is(39..) {
                // Those who are not restated are removed.
                let listed = record["coordinators"].as_array().into_iter().flatten();
                let users = listed.filter_map(|entry| Some(entry["name"].as_str()?.to_lowercase()));
                let is_inherited =
                    |user: &String| present.iter().any(|old| old.user == *user && !old.direct);
                let named = users.filter(|user| !is_inherited(user));
                account.coordinators = named
                    .map(|user| Coordinator { user, direct: true })
                    .collect();
            }
        }
        Ok(Reply::default())
    })
}

pub(super) fn describe(account: &mut Account, record: &serde_json::Value) {
    let fields = [
        ("description", &mut account.description),
        ("organization", &mut account.organization),
    ];
    for (key, field) in fields {
        if let Some(text) = record[key].as_str() {
            text.clone_into(field);
        }
    }
}
