//! `sacctmgr delete`.

use std::{collections::BTreeSet, process::ExitCode};

use anyhow::{Result, bail, ensure};
use slurmrest::{
    model::AssociationKey,
    provision::{Action, Declaration, Plan, Record},
};

use super::{
    Session,
    commit::{Target, apply, describe_row, plan, section},
    conditions::{self, Conditions},
    say,
    words::Words,
};

const ACCOUNT_WIDTH: usize = 10;
const NOTHING: &str = " Nothing deleted";
const NO_CONDITION: &str = "say what to delete with `where`; nothing was deleted";

pub async fn qos(session: &Session, words: &Words) -> Result<ExitCode> {
    let conditions = Conditions::read(&conditions::QOS, words.all())?;
    ensure!(conditions.narrows_qos(), NO_CONDITION);
    let all = session.slurm.qos().await?;
    let matching = all.iter().filter(|qos| conditions.allows_qos(qos));
    let names = Vec::from_iter(matching.map(|qos| &qos.name));
    if names.is_empty() {
        return session.nothing("deleted");
    }
    let absent = absent(names.iter().map(|&name| Record::Qos(name.clone())));
    let plan = plan(&session.slurm, &absent).await?;
    let lines = section("Deleting QOS(s)...", names);
    session.commit(&lines, apply(&session.slurm, &plan)).await
}

pub async fn users(session: &Session, words: &Words) -> Result<ExitCode> {
    let conditions = Conditions::read(&conditions::USERS, words.all())?;
    ensure!(conditions.narrows_users(), NO_CONDITION);
    let target = session.target(conditions.names("Clusters")).await?;
    if !conditions.selects_associations(&["Accounts", "Clusters"]) {
        let mut users = target.slurm.users().await?;
        users.retain(|user| conditions.allows_user(user));
        let names = users.into_iter().map(|user| user.name).collect();
        return delete_records(session, &target, "users", names, Record::User).await;
    }
    if conditions.selects_records() {
        bail!("select users either by their own settings or by their associations");
    }

    let mut rows = target.matching(&conditions).await?;
    rows.retain(|row| row.user.is_some());
    if rows.is_empty() {
        return say(NOTHING, ExitCode::FAILURE);
    }
    let keys = BTreeSet::from_iter(rows.iter().map(AssociationKey::from));
    let absent = absent(rows.iter().map(|row| Record::Association(row.into())));
    let plan = plan_removal(&target, &absent).await?;
    let mut left_without = Vec::new();
    for step in plan.steps() {
        match step.record() {
            Record::User(name) => left_without.push(name),
            Record::Association(key) if !keys.contains(key) => {
                bail!("slurmrestd would also delete the association {key}; nothing was deleted");
            }
            _ => {}
        }
    }
    let described = rows.iter().map(|row| describe_row(row, ACCOUNT_WIDTH));
    let mut lines = section("Deleting user associations...", described);
    lines += &section("Deleting users (No Associations)...", left_without);
    session.commit(&lines, apply(&target.slurm, &plan)).await
}

pub async fn accounts(session: &Session, words: &Words) -> Result<ExitCode> {
    let conditions = Conditions::read(&conditions::ACCOUNTS, words.all())?;
    ensure!(conditions.narrows_accounts(), NO_CONDITION);
    if conditions.has("Users") {
        bail!("to delete a user's association, write `delete user`");
    }
    let target = session.target(conditions.names("Clusters")).await?;
    if !conditions.selects_associations(&["Clusters"]) {
        let accounts = target.slurm.accounts().await?.into_iter();
        let accounts = accounts.filter(|account| conditions.allows_account(account));
        let names = accounts.map(|account| account.name).collect();
        return delete_records(session, &target, "accounts", names, Record::Account).await;
    }
    if conditions.selects_records() {
        bail!("select accounts either by their own settings or by their associations");
    }

    let mut rows = target.matching(&conditions).await?;
    rows.retain(|row| row.user.is_none());
    if rows.is_empty() {
        return say(NOTHING, ExitCode::FAILURE);
    }
    let absent = absent(rows.into_iter().map(|row| Record::Account(row.account)));
    let plan = plan_removal(&target, &absent.keep_records(true)).await?;
    let removed = BTreeSet::from_iter(plan.steps().iter().filter_map(|step| match step.record() {
        Record::Association(key) => Some(key),
        _ => None,
    }));
    let mut rows = target.slurm.associations().await?;
    rows.retain(|row| removed.contains(&AssociationKey::from(row)));
    let described = rows.iter().map(|row| describe_row(row, ACCOUNT_WIDTH));
    let lines = section("Deleting account associations...", described);
    session.commit(&lines, apply(&target.slurm, &plan)).await
}

pub async fn coordinators(session: &Session, words: &Words) -> Result<ExitCode> {
    let conditions = Conditions::read(&conditions::COORDINATORS, words.all())?;
    let (users, accounts) = (conditions.names("Users"), conditions.names("Accounts"));
    ensure!(!users.is_empty() || !accounts.is_empty(), NO_CONDITION);
    let mut pairs = Vec::new();
    for account in session.slurm.accounts().await? {
        let direct = account.coordinators.into_iter().filter(|by| by.direct);
        pairs.extend(direct.map(|by| (by.user, account.name.clone())));
    }
    pairs.retain(|(user, account)| {
        conditions.allows("Users", user) && conditions.allows("Accounts", account)
    });
    pairs.sort();
    let mut lines = match users {
        [] => " Removing All Coordinators\n".to_owned(),
        _ => section("Removing Coordinators with user name", users),
    };
    match accounts {
        [] => lines += " From all accounts\n",
        _ => lines += &section("From Account(s)", accounts),
    }
    if pairs.is_empty() {
        return say(&(lines + " Nothing removed"), ExitCode::FAILURE);
    }
    let heading = "Removed Coordinators (sub accounts not listed)...";
    let describe = |(user, account): &(String, String)| format!("U = {user:9} A = {account:10}");
    lines += &section(heading, pairs.iter().map(describe));
    let record = |(user, account)| Record::Coordinator { account, user };
    let absent = absent(pairs.into_iter().map(record));
    let plan = plan(&session.slurm, &absent).await?;
    session.commit(&lines, apply(&session.slurm, &plan)).await
}

/// Deletes users or accounts, with their associations.
async fn delete_records(
    session: &Session,
    target: &Target,
    noun: &str,
    names: Vec<String>,
    record: fn(String) -> Record,
) -> Result<ExitCode> {
    if names.is_empty() {
        return say(NOTHING, ExitCode::FAILURE);
    }
    let plan = plan_removal(target, &absent(names.iter().cloned().map(record))).await?;
    let lines = section(&format!("Deleting {noun}..."), names);
    session.commit(&lines, apply(&target.slurm, &plan)).await
}

fn absent(records: impl Iterator<Item = Record>) -> Declaration {
    records.fold(Declaration::default(), |all, record| all.absent(&record))
}

/// A plan gives a user who loses their default account another. sacctmgr refuses instead.
async fn plan_removal(target: &Target, absent: &Declaration) -> Result<Plan> {
    let plan = plan(&target.slurm, absent).await?;
    if let Some(step) = (plan.steps().iter()).find(|step| step.action() != Action::Remove) {
        bail!(
            "You can not remove the default account of a user: give {} another first; nothing was deleted",
            step.record()
        );
    }
    Ok(plan)
}
