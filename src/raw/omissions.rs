//! A write to slurmdbd erases some settings that it does not mention. Such a write is refused, so
//! that `None` means "leave it" here as everywhere else.

use std::collections::HashMap;

use serde_json::Value;

use super::{
    crashes::would_crash,
    draft::{Draft, items},
    existing,
};
use crate::{Client, Error, Result, compat, model::ApiVersion};

const ASSOCIATION_LISTS: [&str; 7] = [
    "/max/tres/group/active",
    "/max/tres/group/minutes",
    "/max/tres/minutes/per/job",
    "/max/tres/minutes/total",
    "/max/tres/per/job",
    "/max/tres/per/node",
    "/max/tres/total",
];
const QOS_LISTS: [&str; 1] = ["/flags"];
const ACCOUNT_LISTS: [&str; 1] = ["/coordinators"];
/// How replies spell the absence of flags or of a mode.
const NOTHING: [&str; 3] = ["DISABLED", "NOT_SET", "OFF"];

pub(super) async fn check(client: &Client, draft: &Draft) -> Result<()> {
    let (body, version) = (draft.body(), draft.version()?);
    if !draft.route().starts_with("POST slurmdb/") || !version.has(compat::SAFE_CREATES) {
        return Ok(());
    }
    let qos = items(body.get("qos").unwrap_or(&body["QOS"]));
    if !qos.is_empty() {
        let stored = existing::qos(client, version).await?;
        require_lists("QOS", qos, &stored, &["name"], &QOS_LISTS)?;
        require_default_mode(version, qos, &stored)?;
    }
    let accounts = items(&body["accounts"]);
    if version.has(compat::ACCOUNT_WRITE_SETS_COORDINATORS) && omits_any(accounts, &ACCOUNT_LISTS) {
        let stored = existing::accounts(client, version).await?;
        require_lists("account", accounts, &stored, &["name"], &ACCOUNT_LISTS)?;
    }
    check_associations(client, version, items(&body["associations"])).await
}

async fn check_associations(client: &Client, version: ApiVersion, sent: &[Value]) -> Result<()> {
    const KEYS: [&str; 4] = ["cluster", "account", "user", "partition"];

    let Some(first) = sent.first() else {
        return Ok(());
    };
    let is_one_account = sent.iter().all(|row| row["account"] == first["account"]);
    let account = first["account"].as_str().filter(|_| is_one_account);
    let stored = existing::associations(client, version, account).await?;
    require_lists("association", sent, &stored, &KEYS, &ASSOCIATION_LISTS)?;

    let empties_a_list = pairs(sent, &stored, &KEYS).any(|(sent, stored)| {
        (ASSOCIATION_LISTS.iter()).any(|list| has_items(stored, list) && !has_items(sent, list))
    });
    if empties_a_list && version.has(compat::ASSOCIATION_TRES_DIFFED_UNCHECKED) {
        let release = client.current_server().await?.release;
        if release.has(compat::EMPTIED_TRES_CRASH) {
            let what = "an empty list in place of a TRES limit, rather than a count of -1,";
            return Err(would_crash(release, what));
        }
    }
    Ok(())
}

/// A write replaces a QOS's preemption mode, of which no reply shows `WITHIN` and `PRIORITY`.
fn require_default_mode(version: ApiVersion, sent: &[Value], stored: &[Value]) -> Result<()> {
    let has_own_mode = |qos: &Value| {
        let is_hidden = version.has(compat::DEFAULT_PREEMPT_MODE_NAMED)
            && items(&qos["preempt"]["mode"]).is_empty();
        is_hidden || has_items(qos, "/preempt/mode")
    };
    match pairs(sent, stored, &["name"]).find(|(_, stored)| has_own_mode(stored)) {
        Some((_, qos)) => Err(Error::unsupported(format!(
            "the QOS {} has a preemption mode of its own, and a write could drop a WITHIN or \
             PRIORITY that slurmrestd hides; check with `sacctmgr show qos \
             format=name,preemptmode%30`, then use `Client::change_qos` with \
             `preempt_mode_is_complete`",
            qos["name"]
        ))),
        None => Ok(()),
    }
}

fn require_lists(
    noun: &str,
    sent: &[Value],
    stored: &[Value],
    keys: &[&str],
    lists: &[&str],
) -> Result<()> {
    for (sent, stored) in pairs(sent, stored, keys) {
        let is_erased = |list: &&&str| has_items(stored, list) && sent.pointer(list).is_none();
        if let Some(list) = lists.iter().find(is_erased) {
            let names: Vec<&str> = keys.iter().filter_map(|key| sent[key].as_str()).collect();
            return Err(Error::invalid_input(format!(
                "Slurm would erase `{}` of the {noun} {}, because the request leaves it out; give \
                 its present value to keep it, or an empty list to erase it",
                list[1..].replace('/', "."),
                names.join("/"),
            )));
        }
    }
    Ok(())
}

/// Each record of the request that exists already, with what is stored for it.
fn pairs<'a>(
    sent: &'a [Value],
    stored: &'a [Value],
    keys: &'a [&str],
) -> impl Iterator<Item = (&'a Value, &'a Value)> {
    // As in slurmdbd, letter case does not count, and a missing name is an empty one.
    let names = |record: &Value| {
        let name = |key| {
            record[key]
                .as_str()
                .unwrap_or_default()
                .to_ascii_lowercase()
        };
        Vec::from_iter(keys.iter().map(name))
    };
    let stored = HashMap::<_, _>::from_iter(stored.iter().map(|record| (names(record), record)));
    (sent.iter()).filter_map(move |record| Some((record, *stored.get(&names(record))?)))
}

fn omits_any(records: &[Value], lists: &[&str]) -> bool {
    (records.iter()).any(|record| lists.iter().any(|list| record.pointer(list).is_none()))
}

fn has_items(record: &Value, list: &str) -> bool {
    let is_something = |item: &Value| !NOTHING.iter().any(|word| item == word);
    (record.pointer(list)).is_some_and(|list| items(list).iter().any(is_something))
}
