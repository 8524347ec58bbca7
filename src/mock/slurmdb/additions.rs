//! Adding and changing associations.

use serde_json::{Map, Value};

use super::{accounts::describe, commit, non_empty, records, require_authority, resolve_qos};
use crate::{
    mock::{
        call::Call,
        errno::{self, Errno},
        reply::{Outcome, Problem, Reply},
        site::{Database, Key, Settings, State, limits, text_of},
        wire::{Wire, text},
    },
    model::{AssociationLimits, Tres},
};

/// `POST associations`, which adds a row or else changes it.
pub(in crate::mock) fn associations(state: &mut State, call: &Call) -> Outcome {
    commit(state, |state| {
        for (account, record) in records(call, "associations", "account")? {
            let part = |key: &str| record[key].as_str().unwrap_or_default();
            let key = Key::new(account, part("user"), part("partition"));
            let is_new_account = state.database.account_row(account).is_none();
            let managed = if is_new_account {
                part("parent_account")
            } else {
                account
            };
            require_authority(state, call, Some(managed))?;
            require_cluster(&state.database, &record["cluster"])?;
            post(&mut state.database, key, record, &call.wire)?;
        }
        Ok(Reply::default())
    })
}

/// `POST accounts_association`, which only adds.
pub(in crate::mock) fn accounts(state: &mut State, call: &Call) -> Outcome {
    let condition = &call.body["association_condition"];
    let parent = condition["association"]["parent"].as_str();
    require_authority(state, call, parent)?;
    require_cluster(&state.database, &condition["clusters"])?;
    commit(state, |state| {
        let database = &mut state.database;
        let mut added = names(&condition["accounts"]);
        added.retain(|name| database.account_row(name).is_none());
        for name in &added {
            if !database.accounts.contains_key(name) {
                describe(database.account_mut(name), &call.body["account"]);
            }
            let settings = shortcut_settings(&condition["association"]);
            set(database, Key::of_account(name), settings)?;
        }
        report("added_accounts", &added)
    })
}

/// `POST users_association`, which only adds, and ignores accounts that do not exist.
pub(in crate::mock) fn users(state: &mut State, call: &Call) -> Outcome {
    let condition = &call.body["association_condition"];
    let mut accounts = names(&condition["accounts"]);
    for account in &accounts {
        require_authority(state, call, Some(account))?;
    }
    accounts.retain(|name| state.database.account_row(name).is_some());
    require_cluster(&state.database, &condition["clusters"])?;
    let wckeys = names(&condition["wckeys"]);
    if !wckeys.is_empty() {
        require_authority(state, call, None)?;
    }
    let default_wckey = names(&call.body["user"]["defaultwckey"]).pop();
    let mut partitions = names(&condition["partitions"]);
    partitions.extend(partitions.is_empty().then(String::new));
    let default = non_empty(&call.body["user"]["defaultaccount"]);
    commit(state, |state| {
        let database = &mut state.database;
        let mut added = Vec::new();
        for user in names(&condition["users"]) {
            let mut keys = Vec::new();
            for account in &accounts {
                keys.extend(partitions.iter().map(|name| Key::new(account, &user, name)));
            }
            keys.retain(|key| !database.rows.contains_key(key));
            for key in &keys {
                let settings = shortcut_settings(&condition["association"]);
                set(database, key.clone(), settings)?;
            }
            if let Some(first) = keys.first() {
                database.set_default_account(&user, default, &first.account);
            }
            let is_new = |name: &&String| !database.has_wckey(&user, name);
            let new_wckeys = Vec::from_iter(wckeys.iter().filter(is_new));
            for &name in &new_wckeys {
                database.add_wckey(&user, name, false);
                if default_wckey.as_ref() == Some(name) {
                    database.set_default_wckey(&user, name);
                }
            }
            if !keys.is_empty() || !new_wckeys.is_empty() {
                added.push(user);
            }
        }
        report("added_users", &added)
    })
}

/// The reply of the two shortcut routes.
fn report(key: &str, added: &[String]) -> Outcome {
    if added.is_empty() {
        return Err(errno::NO_CHANGE.into());
    }
    let mut reply = Reply::default();
    reply.body.put(key, added.join("\n").into());
    Ok(reply)
}

fn post(database: &mut Database, key: Key, record: &Value, wire: &Wire) -> Result<(), Problem> {
    let mut blank = AssociationLimits::default();
    let limits = limits::of_association(&mut blank).into_iter();
    let paths = limits.map(|(names, path, _)| (names, path)).chain([
        ("Parent", "parent_account"),
        ("QOS", "qos"),
        ("DefaultQOS", "default.qos"),
        ("Fairshare", "shares_raw"),
        ("Priority", "priority"),
        ("MinPrioThreshold", "min.priority_threshold"),
    ]);
    let mut settings = Settings::from_json(record, paths);
    let exists = database.rows.contains_key(&key);
    match (exists, record["comment"].as_str()) {
        (true, _) if wire.is(..38) => return Ok(()),
        (true, _) => reset_omitted(database, &key, record),
        (false, comment) => settings.push("Comment", comment.unwrap_or_default()),
    }
    set(database, key.clone(), settings)?;
    if !key.user.is_empty() {
        let is_default = record["is_default"] == true || record["is_default"] == 1;
        database.row_mut(key.clone()).is_default |= is_default;
        database.set_default_account(&key.user, is_default.then_some(&key.account), &key.account);
    } else if !exists && record["user"] == "" {
        // Slurm stores such a row without its parent, so nothing below it inherits a QOS.
        database.row_mut(key).parent = None;
    }
    Ok(())
}

/// A change erases the TRES limits that it does not restate, and pins an inherited QOS list.
fn reset_omitted(database: &mut Database, key: &Key, record: &Value) {
    let own = database.row_mut(key.clone()).clone();
    let inherited = database.effective(&own).qos;
    let row = database.row_mut(key.clone());
    if record["qos"].is_null() {
        row.qos = inherited;
    }
    let own = &mut row.limits;
    (own.grp_tres, own.grp_tres_mins, own.grp_tres_run_mins) = Default::default();
    (own.max_tres, own.max_tres_mins, own.max_tres_run_mins) = Default::default();
    own.max_tres_per_node = Tres::default();
}

/// The keys of the two shortcut routes are sacctmgr's names.
fn shortcut_settings(association: &Value) -> Settings {
    let keys = association.as_object().into_iter().flat_map(Map::keys);
    Settings::from_json(association, keys.map(|key| (key.as_str(), key.as_str())))
}

/// Adds or changes a row, with slurmdbd's checks.
fn set(database: &mut Database, key: Key, mut settings: Settings) -> Result<(), Problem> {
    // An empty list or parent means "leave", but an empty default clears it.
    let mut given = |names| settings.take::<String>(names).and_then(text);
    let (list, parent) = (given("QOS|QosLevel"), given("Parent"));
    if let Some(list) = list {
        settings.push("QOS", resolve_qos(database, &list)?);
    }
    if let Some(default) = settings.take::<String>("DefaultQOS") {
        settings.push("DefaultQOS", resolve_qos(database, &default)?);
    }
    let require = |account, errno: Errno| {
        let found = database.require_account(account);
        found.map_err(|error| errno.because(error))
    };
    if key.user.is_empty() {
        if let Some(parent) = &parent {
            require(parent, errno::INVALID_PARENT)?;
            settings.push("Parent", parent);
        }
        database.account_mut(&key.account);
    } else {
        require(&key.account, errno::INVALID_ACCOUNT)?;
        database.user_mut(&key.user);
    }
    // A new account has no users to check.
    let is_new_account = key.user.is_empty() && !database.rows.contains_key(&key);
    database.set_row(key.clone(), settings)?;
    if !is_new_account && leaves_default_qos_unusable(database, &key) {
        return Err(errno::DEFAULT_QOS.into());
    }
    Ok(())
}

/// Whether a user at or below this row has a default QOS that they may not use.
fn leaves_default_qos_unusable(database: &Database, changed: &Key) -> bool {
    let is_unusable = |key: &Key| {
        let row = database.rows.get(key).map(|own| database.effective(own));
        row.is_some_and(|row| row.default_qos.is_some_and(|qos| !row.qos.contains(&qos)))
    };
    if !changed.user.is_empty() {
        return is_unusable(changed);
    }
    let accounts = database.keys_of_user("").map(|own| own.account.as_str());
    let below = accounts.filter(|account| database.lineage(account).contains(&&*changed.account));
    let mut keys = below.flat_map(|account| database.keys_of_account(account));
    keys.any(|key| !key.user.is_empty() && is_unusable(key))
}

fn require_cluster(database: &Database, clusters: &Value) -> Result<(), Problem> {
    let names = names(clusters);
    match names.iter().find(|name| **name != database.cluster) {
        Some(name) => Err(errno::NOT_SUPPORTED.because(format!("the mock has no cluster {name}"))),
        None => Ok(()),
    }
}

fn names(list: &Value) -> Vec<String> {
    let list = text_of(list).unwrap_or_default().to_lowercase();
    list.split(',')
        .filter(|name| !name.is_empty())
        .map(str::to_owned)
        .collect()
}
