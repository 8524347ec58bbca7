use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{ambiguous, found};
use crate::{
    dialect::associations::PARENT_FAIRSHARE,
    mock::{
        call::Call,
        errno,
        reply::{Outcome, Problem, Reply},
        site::{Database, Key, State, limits, shifted},
        wire::{EMPTY, Row, Wire, row, text},
    },
    model::{Association, Fairshare, Limit, Timestamp, Tres},
};

pub(in crate::mock) fn list(state: &mut State, call: &Call) -> Outcome {
    let (database, wire) = (&state.database, &call.wire);
    let is_on = |old, new| wire.is(40..) && call.is_on(if wire.is(..42) { old } else { new });
    if wire.is(42..) && call.values("Include usage").len() > 1 {
        let warning = "Unable to convert to boolean from list. Flag Include usage is false.";
        return Ok(Reply::list("associations", []).warning(warning));
    }
    let only_defaults = is_on("only_defaults", "Filter to only defaults");
    let only_own = is_on("without_parent_limits", "Exclude limits from parents");
    let (mut usage, mut usage_start) = (BTreeMap::new(), Timestamp::default());
    if is_on("with_usage", "Include usage") {
        usage_start = whole_hour(call, "usage_start")?;
        usage = state.usage_between(usage_start, whole_hour(call, "usage_end")?);
    }
    let with_sub_accounts = is_on("with_sub_accts", "Include sub acct information");
    let is_below = |own: &Association| {
        // Slurm's lineages leave out the root.
        let mut above = database.lineage(&own.account).into_iter().skip(1);
        above.any(|account| matches_as_if_in(account, own, call))
    };
    // v0.0.37 ignores every filter.
    let is_wanted = |own: &Association| {
        wire.is(..38)
            || (matches(own, call) || with_sub_accounts && is_below(own))
                && (own.is_default || !only_defaults)
    };
    let rows = database.rows.iter().filter(|(_, own)| is_wanted(own));
    let rows = rows.map(|(key, own)| {
        let row = if only_own {
            without_parents(own)
        } else {
            database.effective(own)
        };
        let used = usage.get(key).into_iter().flat_map(Tres::iter);
        let accounting = used.map(|(name, seconds)| {
            row! { wire;
                "id" => database.row_id(key);
                [42..] "id_alt" => 0;
                "start" => usage_start.unix();
                "TRES" => wire.tres_entry(name, 0);
                "allocated.seconds" => seconds;
            }
        });
        encode(database, key, row, wire)
            .and(row! { wire; [40..] "accounting" => Vec::from_iter(accounting); })
    });
    found("associations", rows, wire)
}

pub(in crate::mock) fn one(state: &mut State, call: &Call) -> Outcome {
    let (database, wire) = (&state.database, &call.wire);
    let rows = database.rows.iter().filter(|(_, own)| matches(own, call));
    if rows.clone().count() > 1 && wire.is(38..) {
        let errno = ambiguous(errno::AMBIGUOUS_QUERY, wire);
        let why = "Ambiguous request: More than 1 association would have been dumped.";
        return Ok(Reply::list("associations", []).error(errno.because(why)));
    }
    let rows = rows.map(|(key, own)| encode(database, key, database.effective(own), wire));
    found("associations", rows, wire)
}

/// The form in which other records refer to an association.
pub(super) fn short(database: &Database, key: &Key, wire: &Wire) -> Row {
    row! { wire;
        "cluster" => database.cluster;
        "account" => key.account;
        "user" => text(&key.user);
        "partition" => text(&key.partition);
        [40..] "id" => database.row_id(key);
    }
}

pub(super) fn matches(row: &Association, call: &Call) -> bool {
    matches_as_if_in(&row.account, row, call)
}

fn matches_as_if_in(account: &str, row: &Association, call: &Call) -> bool {
    // An account's row has an empty user, which MariaDB also finds as a space.
    let users = row.user.as_deref().map_or(["", " "], |user| [user; 2]);
    call.passes_filter("cluster", Some(&row.cluster))
        && call.passes_filter("account", Some(account))
        && users
            .iter()
            .any(|user| call.passes_filter("user", Some(user)))
        && call.passes_filter("partition", row.partition.as_deref())
}

/// Usage is rolled up by the hour, once the hour is over.
fn whole_hour(call: &Call, key: &str) -> Result<Timestamp, Problem> {
    let time = call.time(key)?.unwrap_or(call.wire.now).min(call.wire.now);
    Ok(shifted(time, -(time.unix() % 3600)))
}

/// Of the adjustments to an inherited QOS list, only the additions show.
fn without_parents(own: &Association) -> Association {
    let kept = own.qos.iter().filter(|name| !name.starts_with('-'));
    Association {
        qos: kept
            .map(|name| name.trim_start_matches('+').to_owned())
            .collect(),
        ..own.clone()
    }
}

fn encode(database: &Database, key: &Key, mut association: Association, wire: &Wire) -> Row {
    let identity = short(database, key, wire);
    let qos_ids = association
        .qos
        .iter()
        .filter_map(|name| database.find_qos(name));
    let mut row = identity.clone().and(row! { wire;
        [40..41] "id" => identity;
        "parent_account" => association.parent;
        [40..] "lineage" => lineage(database, key);
        [..39] "is_default" => u32::from(association.is_default);
        [39..] "is_default" => association.is_default;
        "flags" => Vec::from_iter((association.is_default && wire.is(..39)).then_some("DEFAULT"));
        [..38] "qos" => Vec::from_iter(qos_ids.map(|qos| qos.id.to_string()));
        [38..] "qos" => association.qos;
        "default.qos" => association.default_qos;
        "shares_raw" => match association.fairshare {
            Fairshare::Parent => PARENT_FAIRSHARE,
            Fairshare::Shares(shares) => shares,
        };
        "priority" => Limit::from(association.priority);
        "min.priority_threshold" => Limit::from(association.limits.min_priority_threshold);
        [40..] "comment" => association.comment;
        [..39] "usage" => Value::Null;
        [39..40] "usage" => json!({});
        [40..] "accounting" => EMPTY;
    });
    for (_, path, field) in limits::of_association(&mut association.limits) {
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
