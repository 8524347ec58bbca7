//! `sacctmgr dump`: a cluster's accounts and users, in the file that `sacctmgr load` reads.

use std::{collections::HashMap, fs, process::ExitCode};

use anyhow::{Context as _, Result, bail};
use serde_json::Value;
use slurmrest::model::{TimeSpan, User};

use super::{
    Session,
    words::{Word, Words},
};
use crate::{
    output,
    stand_ins::{format::commas, report},
};

/// `FairShare=parent`.
const PARENT_SHARES: &str = "2147483647";

/// An association's settings in the file's order, by their keys in an export.
#[rustfmt::skip]
const LIMITS: [(&str, &str); 20] = [
    ("default_qos", "DefaultQOS"), ("fairshare", "Fairshare"), ("grp_tres_mins", "GrpTRESMins"),
    ("grp_tres_run_mins", "GrpTRESRunMins"), ("grp_tres", "GrpTRES"), ("grp_jobs", "GrpJobs"),
    ("grp_jobs_accrue", "GrpJobsAccrue"), ("grp_submit_jobs", "GrpSubmitJobs"),
    ("grp_wall", "GrpWall"), ("max_tres_mins", "MaxTRESMinsPerJob"),
    ("max_tres_run_mins", "MaxTRESRunMins"), ("max_tres", "MaxTRESPerJob"),
    ("max_tres_per_node", "MaxTRESPerNode"), ("max_jobs", "MaxJobs"),
    ("max_jobs_accrue", "MaxJobsAccrue"), ("max_submit_jobs", "MaxSubmitJobs"),
    ("max_wall", "MaxWallDurationPerJob"), ("min_priority_threshold", "MinPrioThresh"),
    ("priority", "Priority"), ("qos", "QOS"),
];

pub async fn run(session: &Session, words: &Words) -> Result<ExitCode> {
    let mut words = Vec::from_iter(words.all());
    let path = Word::take(&mut words, "File", 1);
    let name = match (Word::take(&mut words, "Cluster", 1), &words[..]) {
        (Some(name), []) => name,
        (None, [word]) if word.value.is_none() => word.key.clone(),
        _ => bail!("write `dump CLUSTER [file=PATH]`"),
    };
    let target = session.target(&[name]).await?;
    // Only an export tells what an association has set itself from what it inherits.
    let (export, users) = tokio::try_join!(target.slurm.export(), target.slurm.users())?;
    if export.is_partial() {
        bail!("the database hides a part of itself from this user");
    }
    report::warning(
        "this stand-in's dump has no comments, no lines for QOS, and no QOS that an association \
         takes away from its parent's",
    );
    let text = lines(&target.name, &serde_json::to_value(&export)?, &users).join("\n") + "\n";
    let default = format!("./{}.cfg", target.name);
    if path.is_none() {
        let default = report::shown(&default);
        output::line(format_args!(" No filename given, using {default}."))?;
    }
    let path = path.unwrap_or(default);
    fs::write(&path, text).with_context(|| format!("cannot write {path}"))?;
    Ok(ExitCode::SUCCESS)
}

fn lines(cluster: &str, export: &Value, users: &[User]) -> Vec<String> {
    let users: HashMap<_, _> = users.iter().map(|user| (&*user.name, user)).collect();
    // Each parent's lines for its users and then its accounts, with the name of each account.
    let mut children = HashMap::<String, Vec<(String, Option<String>)>>::new();
    let mut first_entries = HashMap::new();
    for entry in items(&export["users"]) {
        let name = text(&entry["name"]);
        // A user's first entry has what belongs to the user.
        let first = *first_entries.entry(name.clone()).or_insert(entry);
        let of_user = of_user(first, users.get(&*name).copied());
        let line = |partition: &Value, settings| {
            let (partition, limits) = (quoted("Partition", partition), limits(settings));
            (format!("User - '{name}'{partition}{of_user}{limits}"), None)
        };
        let siblings = children.entry(text(&entry["account"])).or_default();
        match items(&entry["partitions"]) {
            [] => siblings.push(line(&Value::Null, entry)),
            partitions => siblings.extend(partitions.iter().map(|own| line(&own["name"], own))),
        }
    }
    let mut lines = Vec::new();
    let mut accounts = Vec::from_iter(items(&export["accounts"]));
    accounts.sort_by_key(|account| account["name"].as_str());
    for account in accounts {
        let (name, limits) = (text(&account["name"]), limits(account));
        if account["parent"].is_null() {
            lines.push(format!("Cluster - '{cluster}'{limits}"));
            continue;
        }
        let description = quoted("Description", &account["description"]);
        let organization = quoted("Organization", &account["organization"]);
        let line = format!("Account - '{name}'{description}{organization}{limits}");
        let siblings = children.entry(text(&account["parent"])).or_default();
        siblings.push((line, Some(name)));
    }
    let mut parents = vec!["root".to_owned()];
    while let Some(parent) = parents.pop() {
        if let Some(below) = children.remove(&parent) {
            let (below, accounts): (Vec<_>, Vec<_>) = below.into_iter().unzip();
            lines.push(format!("Parent - '{parent}'"));
            lines.extend(below);
            parents.extend(accounts.into_iter().flatten().rev());
        }
    }
    lines
}

fn of_user(entry: &Value, user: Option<&User>) -> String {
    let mut coordinated = user.map_or(Vec::new(), |user| user.coordinates.clone());
    coordinated.sort();
    [
        quoted("DefaultAccount", &entry["default_account"]),
        quoted("DefaultWCKey", &entry["default_wckey"]),
        quoted("AdminLevel", &entry["admin_level"]),
        quoted("Coordinator", &coordinated.into()),
        quoted("WCKeys", &entry["wckeys"]),
    ]
    .concat()
}

fn limits(entry: &Value) -> String {
    let setting = |(key, name): (&str, &str)| match (key, text(&entry[key])) {
        ("fairshare", shares) if shares.is_empty() => format!(":{name}=1"),
        ("fairshare", shares) if shares == "parent" => format!(":{name}={PARENT_SHARES}"),
        ("qos" | "default_qos", _) => quoted(name, &entry[key]),
        (_, value) if value.is_empty() => value,
        ("grp_wall" | "max_wall", time) => match time.parse::<TimeSpan>() {
            Ok(time) => format!(":{name}={}", time.as_mins()),
            Err(_) => format!(":{name}={time}"),
        },
        (_, value) => format!(":{name}={value}"),
    };
    quoted("Comment", &entry["comment"]) + &LIMITS.map(setting).concat()
}

/// `:Name='value'`, or nothing for an empty value.
fn quoted(name: &str, value: &Value) -> String {
    match text(value) {
        empty if empty.is_empty() => empty,
        text => format!(":{name}='{text}'"),
    }
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(items) => commas(items.iter().map(text)),
        other => other.to_string(),
    }
}
