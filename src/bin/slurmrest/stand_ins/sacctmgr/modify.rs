//! `sacctmgr modify`. Like sacctmgr, it reports each record that matches, even if nothing differs.

use std::{
    collections::{HashMap, HashSet},
    process::ExitCode,
};

use anyhow::{Result, bail, ensure};
use slurmrest::{
    model::{AccountSettings, Association, AssociationSettings, UserSettings},
    provision::Declaration,
};

use super::{
    Session,
    commit::{Target, declare, describe, describe_row, section},
    conditions::{self, Conditions, Names, take_admin_level},
    fields::{FIELDS, Row, Value},
    order, say,
    settings::{self, Given},
    words::{Word, Words},
};
use crate::stand_ins::format::Field;

const ACCOUNT_WIDTH: usize = 20;
const NO_SETTING: &str = "say what to change with `set`";
const NO_CONDITION: &str =
    "say what to modify with `where`; this stand-in does not modify everything";

/// The settings that reach the rows below an account unless those have their own.
#[rustfmt::skip]
const INHERITED: [&str; 8] = [
    "DefaultQOS", "MaxJobs", "MaxJobsAccrue", "MaxSubmitJobs", "MaxWallDurationPerJob",
    "MinPrioThreshold", "Priority", "QosLevel",
];

/// Those that reach all rows below it.
const REACHING_ALL: [&str; 5] = [
    "Parent",
    "MaxTRES",
    "MaxTRESPerNode",
    "MaxTRESMinsPerJob",
    "MaxTRESRunMins",
];

pub async fn qos(session: &Session, words: &Words) -> Result<ExitCode> {
    let conditions = Conditions::read(&conditions::QOS, words.conditions())?;
    let given = Given::read(settings::OF_QOS, words.settings())?;
    ensure!(!given.is_empty(), NO_SETTING);
    ensure!(conditions.narrows_qos(), NO_CONDITION);
    let slurm = &session.slurm;
    let mut matching = slurm.qos().await?;
    matching.retain(|qos| conditions.allows_qos(qos));
    if matching.is_empty() {
        return session.nothing("modified");
    }
    let mut declaration = Declaration::default();
    for qos in &matching {
        declaration = declaration.qos(&qos.name, &given.for_qos(qos)?.0);
    }
    let write = async {
        match &matching[..] {
            [qos] => Ok(slurm.change_qos(&qos.name, &given.for_qos(qos)?.0).await?),
            _ => declare(slurm, &declaration).await,
        }
    };
    let lines = section("Modified qos...", matching.iter().map(|qos| &qos.name));
    session.commit(&lines, write).await
}

pub async fn users(session: &Session, words: &Words) -> Result<ExitCode> {
    let conditions = Conditions::read(&conditions::USERS, words.conditions())?;
    let mut rest = Vec::from_iter(words.settings());
    let mut own = UserSettings::default();
    if let Some(name) = Word::take_lower(&mut rest, "DefaultAccount", 8) {
        own = own.default_account(name);
    }
    if let Some(level) = take_admin_level(&mut rest)? {
        own = own.admin_level(level);
    }
    let default_wckey = Word::take(&mut rest, "DefaultWCKey", 8);
    let given = Given::read(settings::OF_ASSOCIATION, rest)?;
    let sets_users = own != UserSettings::default() || default_wckey.is_some();
    ensure!(sets_users || !given.is_empty(), NO_SETTING);
    ensure!(conditions.narrows_users(), NO_CONDITION);
    if sets_users && conditions.selects_associations(&["Accounts"]) {
        bail!("a user's own settings do not belong to one association; select the users by name");
    }

    let target = session.target(conditions.names("Clusters")).await?;
    let slurm = &target.slurm;
    let mut rows = target.matching(&conditions).await?;
    rows.retain(|row| row.user.is_some());
    if conditions.selects_records() {
        let mut users = slurm.users().await?;
        users.retain(|user| conditions.allows_user(user));
        let names = HashSet::<_>::from_iter(users.into_iter().map(|user| Some(user.name)));
        rows.retain(|row| names.contains(&row.user));
    }
    if rows.is_empty() {
        return nothing(session, "user", sets_users);
    }
    let mut names = Vec::from_iter(rows.iter().flat_map(|row| &row.user).filter(|_| sets_users));
    names.sort();
    names.dedup();
    let changed = if given.is_empty() { &[] } else { &rows[..] };
    let described = changed.iter().map(|row| describe_row(row, ACCOUNT_WIDTH));
    let mut lines = section("Modified users...", &names);
    lines += &section("Modified user associations...", described);

    let (limits, _) = given.for_associations()?;
    let mut declaration = Declaration::default();
    for name in &names {
        declaration = declaration.user(name, &own);
        if let Some(wckey) = &default_wckey {
            declaration = declaration.default_wckey(name, wckey);
        }
    }
    let write = async {
        // One record is changed by a call that reads only the rows that matter to it.
        match (&names[..], changed) {
            ([name], []) if default_wckey.is_none() => Ok(slurm.change_user(name, &own).await?),
            ([], [row]) => Ok(slurm.change_association(&row.into(), &limits).await?),
            _ => declare(slurm, &with_associations(declaration, changed, &limits)).await,
        }
    };
    session.commit(&lines, write).await
}

pub async fn accounts(session: &Session, words: &Words) -> Result<ExitCode> {
    let conditions = Conditions::read(&conditions::ACCOUNTS, words.conditions())?;
    let mut rest = Vec::from_iter(words.settings());
    let mut own = AccountSettings::default();
    if let Some(text) = Word::take_lower(&mut rest, "Description", 1) {
        own = own.description(text);
    }
    if let Some(text) = Word::take_lower(&mut rest, "Organization", 1) {
        own = own.organization(text);
    }
    let given = Given::read(settings::OF_ASSOCIATION, rest)?;
    let sets_accounts = own != AccountSettings::default();
    ensure!(sets_accounts || !given.is_empty(), NO_SETTING);
    ensure!(conditions.narrows_accounts(), NO_CONDITION);
    if conditions.has("Users") {
        bail!("to change a user's association, write `modify user`");
    }

    let target = session.target(conditions.names("Clusters")).await?;
    let slurm = &target.slurm;
    let mut rows = target.matching(&conditions).await?;
    rows.retain(|row| row.user.is_none());
    if conditions.selects_records() {
        let mut accounts = slurm.accounts().await?;
        accounts.retain(|account| conditions.allows_account(account));
        let names = Names::of(accounts.iter().map(|account| &account.name));
        rows.retain(|row| names.has(&row.account));
    }
    if rows.is_empty() {
        return nothing(session, "account", sets_accounts);
    }
    let names = rows.iter().map(|row| &row.account);
    let mut names = Vec::from_iter(names.filter(|_| sets_accounts));
    names.sort();
    let changed = if given.is_empty() { &[] } else { &rows[..] };
    let described = with_heirs(&target, changed, &given).await?;
    let mut lines = section("Modified accounts...", &names);
    lines += &section("Modified account associations...", described);

    let (limits, _) = given.for_associations()?;
    let declaration =
        (names.iter()).fold(Declaration::default(), |all, name| all.account(name, &own));
    let write = async {
        match (&names[..], changed) {
            ([name], []) => Ok(slurm.change_account(name, &own).await?),
            ([], [row]) => Ok(slurm.change_association(&row.into(), &limits).await?),
            _ => declare(slurm, &with_associations(declaration, changed, &limits)).await,
        }
    };
    session.commit(&lines, write).await
}

fn nothing(session: &Session, noun: &str, sets_records: bool) -> Result<ExitCode> {
    let ending = if sets_records { "s" } else { " associations" };
    ensure!(session.is_since(25, 5), "no {noun}{ending} match");
    let lines = format!(" Modified {noun}{ending}...\n  Nothing modified");
    say(&lines, ExitCode::FAILURE)
}

fn with_associations(
    declaration: Declaration,
    rows: &[Association],
    limits: &AssociationSettings,
) -> Declaration {
    (rows.iter()).fold(declaration, |all, row| all.association(&row.into(), limits))
}

/// A line for each of these accounts, and for each row below it that the change reaches.
async fn with_heirs(
    target: &Target,
    accounts: &[Association],
    given: &Given<AssociationSettings>,
) -> Result<Vec<String>> {
    let reaches_all = REACHING_ALL.iter().any(|name| given.get(name).is_some());
    let inherited = INHERITED.iter().filter(|name| given.get(name).is_some());
    let inherited = inherited.filter_map(|name| FIELDS.iter().find(|field| field.is_named(name)));
    let inherited = Vec::from_iter(inherited);
    let mut all = Vec::new();
    if reaches_all || !inherited.is_empty() {
        all = target.slurm.associations().await?;
    }
    // A row is taken to inherit a value that equals its account's.
    let inherits = |row: &Association, account: &Association| {
        let [row, account] = [row, account].map(Row::of_association);
        let is_equal = |field: &&Field<Value>| (field.value)(&row) == (field.value)(&account);
        reaches_all || inherited.iter().any(is_equal)
    };
    let mut heirs = HashMap::<&str, Vec<&Association>>::new();
    for (row, path) in all.iter().zip(order::paths(&all)) {
        for (depth, &above) in (1..path.len()).zip(&path) {
            let account = &all[above];
            if path[depth..].iter().all(|&at| inherits(&all[at], account)) {
                heirs.entry(&account.account).or_default().push(row);
            }
        }
    }
    let mut lines = Vec::new();
    for account in accounts {
        lines.push(describe_row(account, ACCOUNT_WIDTH));
        for &row in heirs.get(&*account.account).into_iter().flatten() {
            lines.push(describe(&row.cluster, &row.into(), ACCOUNT_WIDTH));
        }
    }
    Ok(lines)
}
