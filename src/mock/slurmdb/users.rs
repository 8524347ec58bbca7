use std::collections::HashMap;

use super::{associations, coordinator, found, is_named};
use crate::{
    mock::{
        http::{Call, Outcome},
        site::State,
        wire::{EMPTY, Row, row},
    },
    model::User,
};

pub(in crate::mock) fn list(state: &mut State, call: &Call) -> Outcome {
    let (database, wire) = (&state.database, &call.wire);
    let wants = |switch| wire.is(..40) || call.is_on(switch);
    let mut rows = HashMap::<&str, Vec<Row>>::new();
    for key in database.rows.keys().take_while(|_| wants("with_assocs")) {
        let row = associations::short(database, key, wire);
        rows.entry(&key.user).or_default().push(row);
    }
    let mut coordinated = HashMap::<String, Vec<Row>>::new();
    for account in database
        .accounts
        .keys()
        .take_while(|_| wants("with_coords"))
    {
        for it in database.coordinators(account) {
            let row = coordinator(account, it.direct, wire);
            coordinated.entry(it.user).or_default().push(row);
        }
    }
    let encode = |user: &User| {
        // slurmdbd finds the default account among the associations, and only if asked for those.
        let default_account = user
            .default_account
            .as_deref()
            .filter(|_| wants("with_assocs"));
        row! { wire;
            "name" => user.name;
            [..39] "administrator_level" => user.admin_level.as_str();
            [39..] "administrator_level" => [user.admin_level.as_str()];
            "associations" => rows.remove(user.name.as_str()).unwrap_or_default();
            "coordinators" => coordinated.remove(&user.name).unwrap_or_default();
            "default.account" => default_account.unwrap_or_default();
            "default.wckey", [39..] "old_name" => "";
            [44..] "default.qos" => 0;
            [38..] "flags", [39..] "wckeys" => EMPTY;
        }
    };
    let users = database
        .users
        .values()
        .filter(|it| is_named(call, &it.name));
    found("users", users.map(encode), wire)
}
