use super::{associations, coordinator, found, is_named};
use crate::{
    mock::{
        http::{Call, Outcome},
        site::State,
        wire::{EMPTY, row},
    },
    model::Account,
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
        let keys = database
            .rows
            .keys()
            .filter(|key| key.account == account.name);
        let keys = keys.take_while(|_| wants("with_assocs", "WithAssociations"));
        let coordinators = database.coordinators(&account.name).into_iter();
        let coordinators = coordinators.filter(|_| wants("with_coords", "WithCoordinators"));
        row! { wire;
            "name" => account.name;
            "description" => account.description;
            "organization" => account.organization;
            "associations" => Vec::from_iter(keys.map(|key| associations::short(database, key, wire)));
            "coordinators" => Vec::from_iter(coordinators.map(|it| coordinator(&it.user, it.direct, wire)));
            "flags" => EMPTY;
        }
    };
    let accounts = database
        .accounts
        .values()
        .filter(|it| is_named(call, &it.name));
    found("accounts", accounts.map(encode), wire)
}
