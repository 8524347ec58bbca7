use serde_json::{Value, json};

use super::found;
use crate::{
    dialect::associations::PARENT_FAIRSHARE,
    mock::{
        http::{Call, Outcome},
        site::{Database, Key, State, limits},
        wire::{EMPTY, Row, Wire, row, text},
    },
    model::{Association, Fairshare, Limit},
};

pub(in crate::mock) fn list(state: &mut State, call: &Call) -> Outcome {
    let (database, wire) = (&state.database, &call.wire);
    let is_on = |old, new| wire.is(40..) && call.is_on(if wire.is(..42) { old } else { new });
    let only_defaults = is_on("only_defaults", "Filter to only defaults");
    let rows = database
        .rows
        .iter()
        .filter(|(_, (_, own))| wire.is(..38) || matches(own, call));
    let rows = rows.filter_map(|(key, (_, own))| {
        let row = database.effective(own);
        (row.is_default || !only_defaults).then(|| encode(database, key, row, wire))
    });
    found("associations", rows, wire)
}

/// The form in which other records refer to an association.
pub(super) fn short(database: &Database, key: &Key, wire: &Wire) -> Row {
    row! { wire;
        "cluster" => database.cluster;
        "account" => key.account;
        "user" => text(&key.user);
        "partition" => text(&key.partition);
        [40..] "id" => database.rows.get(key).map_or(0, |(id, _)| *id);
    }
}

fn matches(row: &Association, call: &Call) -> bool {
    call.admits("cluster", Some(&row.cluster))
        && call.admits("account", Some(&row.account))
        && call.admits("user", row.user.as_deref())
        && call.admits("partition", row.partition.as_deref())
}

fn encode(database: &Database, key: &Key, mut it: Association, wire: &Wire) -> Row {
    let identity = short(database, key, wire);
    let qos_ids = it.qos.iter().filter_map(|name| database.find_qos(name));
    let mut row = identity.clone().and(row! { wire;
        [40..41] "id" => identity;
        "parent_account" => it.parent;
        [40..] "lineage" => lineage(database, key);
        [..39] "is_default" => u32::from(it.is_default);
        [39..] "is_default" => it.is_default;
        "flags" => Vec::from_iter((it.is_default && wire.is(..39)).then_some("DEFAULT"));
        [..38] "qos" => Vec::from_iter(qos_ids.map(|qos| qos.id.to_string()));
        [38..] "qos" => it.qos;
        "default.qos" => it.default_qos;
        "shares_raw" => match it.fairshare {
            Fairshare::Parent => PARENT_FAIRSHARE,
            Fairshare::Shares(shares) => shares,
        };
        "priority" => Limit::from(it.priority);
        "min.priority_threshold" => Limit::from(it.limits.min_priority_threshold);
        [40..] "comment" => it.comment;
        [..39] "usage" => Value::Null;
        [39..40] "usage" => json!({});
        [40..] "accounting" => EMPTY;
    });
    for (_, path, field) in limits::of_association(&mut it.limits) {
        row.put(path, field.encode(wire));
    }
    row
}

/// Such as `/science/physics/0-ada/gpu/`.
fn lineage(database: &Database, key: &Key) -> String {
    let accounts = database.lineage(&key.account).into_iter().skip(1).map(text);
    let user = text(&key.user).map(|user| format!("0-{user}"));
    let segments = accounts.chain([user, text(&key.partition)]).flatten();
    segments.fold("/".into(), |path: String, segment| path + &segment + "/")
}
