use std::collections::HashMap;

use super::{
    associations, commit, coordinator, found, is_named, non_empty, records, require_authority,
};
use crate::{
    mock::{
        call::Call,
        reply::{Outcome, Reply},
        site::{Settings, State},
        wire::{EMPTY, Row, row},
    },
    model::User,
};

pub(in crate::mock) fn list(state: &mut State, call: &Call) -> Outcome {
    let (database, wire) = (&state.database, &call.wire);
    let wants = |switch| wire.is(..40) || call.is_on(switch);
    let mut rows = HashMap::<&str, Vec<Row>>::new();
    // slurmdbd finds the default account among the associations, so only if it is asked for those.
    let mut defaults = HashMap::new();
    for (key, own) in database.rows.iter().take_while(|_| wants("with_assocs")) {
        let row = associations::short(database, key, wire);
        rows.entry(&key.user).or_default().push(row);
        defaults.extend(own.is_default.then_some((&key.user, key.account.as_str())));
    }
    let mut coordinated = HashMap::<String, Vec<Row>>::new();
    let accounts = database.accounts.keys();
    for account in accounts.take_while(|_| wants("with_coords")) {
        for named in database.coordinators(account) {
            let row = coordinator(account, named.direct, wire);
            coordinated.entry(named.user).or_default().push(row);
        }
    }
    let encode = |user: &User| {
        row! { wire;
            "name" => user.name;
            [..39] "administrator_level" => user.admin_level.as_str();
            [39..] "administrator_level" => [user.admin_level.as_str()];
            "associations" => rows.remove(user.name.as_str()).unwrap_or_default();
            "coordinators" => coordinated.remove(&user.name).unwrap_or_default();
            "default.account" => defaults.get(&user.name).unwrap_or(&"");
            "default.wckey" => database.default_wckey(&user.name).filter(|_| wants("with_wckeys")).unwrap_or("");
            [39..] "old_name" => "";
            [44..] "default.qos" => 0;
            [38..39] "flags", [39..] "wckeys" => EMPTY;
            [39..] "flags" => ["NONE"];
        }
    };
    let is_wanted = |user: &&User| is_named(call, &user.name);
    let users = database.users.values().filter(is_wanted);
    found("users", users.map(encode), wire)
}

/// Adds or changes the records, and makes no association.
pub(in crate::mock) fn post(state: &mut State, call: &Call) -> Outcome {
    require_authority(state, call, None)?;
    commit(state, |state| {
        for (name, record) in records(call, "users", "name")? {
            let mut settings = Settings::from_json(record, [("AdminLevel", "administrator_level")]);
            settings.read("AdminLevel", &mut state.database.user_mut(name).admin_level);
            settings.finish()?;
            if let Some(account) = non_empty(&record["default"]["account"]) {
                (state.database).set_default_account(name, Some(account), account);
            }
            if let Some(wckey) = record["default"]["wckey"].as_str() {
                state.database.set_default_wckey(name, wckey);
            }
        }
        Ok(Reply::default())
    })
}
