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
    modify::matching,
    say,
    words::Words,
};

const ACCOUNT_WIDTH: usize = 10;
const NOTHING: &str = " Nothing deleted";
const NO_CONDITION: &str = "say what to delete with `where`; nothing was deleted";

pub async fn qos(session: &Session, words: &Words) -> Result<ExitCode> {
    let conditions = Conditions::read(&conditions::QOS, words.all())?;
    ensure!(
        conditions.has_any(&["QosLevel", "Descriptions", "Ids"]),
        NO_CONDITION
    );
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
    let is_by_record = conditions.has_any(&["AdminLevel", "DefaultAccount"]);
    let is_narrowed = conditions.selects_associations(&["Accounts"]);
    ensure!(
        conditions.has("Users") || is_by_record || is_narrowed,
        NO_CONDITION
    );
    let target = session.target(conditions.names("Clusters")).await?;
    if !is_narrowed && !conditions.has("Clusters") {
        let users = target.slurm.users().await?.into_iter();
        let names = users
            .filter(|user| conditions.allows_user(user))
            .map(|user| user.name);
        return delete_records(session, &target, "users", names.collect(), Record::User).await;
    }
    ensure!(
        !is_by_record,
        "select users either by their own settings or by their associations"
    );

    let mut rows = matching(&target, &conditions).await?;
    rows.retain(|row| row.user.is_some());
    if rows.is_empty() {
        return say(&[NOTHING], ExitCode::FAILURE);
    }
    let keys = Vec::from_iter(rows.iter().map(AssociationKey::from));
    let plan = plan_removal(
        &target,
        &absent(keys.iter().cloned().map(Record::Association)),
    )
    .await?;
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
    let lines = [
        section("Deleting user associations...", described),
        section("Deleting users (No Associations)...", left_without),
    ];
    session
        .commit(&lines.concat(), apply(&target.slurm, &plan))
        .await
}

pub async fn accounts(session: &Session, words: &Words) -> Result<ExitCode> {
    let conditions = Conditions::read(&conditions::ACCOUNTS, words.all())?;
    let is_by_record = conditions.has_any(&["Descriptions", "Organizations"]);
    let is_narrowed = conditions.selects_associations(&["Clusters"]);
    ensure!(
        conditions.has_any(&["Accounts", "Parents", "Ids"]) || is_by_record,
        NO_CONDITION
    );
    ensure!(
        !conditions.has("Users"),
        "to delete a user's association, write `delete user`"
    );
    let target = session.target(conditions.names("Clusters")).await?;
    if !is_narrowed {
        let accounts = target.slurm.accounts().await?.into_iter();
        let accounts = accounts.filter(|account| conditions.allows_account(account));
        let names = accounts.map(|account| account.name).collect();
        return delete_records(session, &target, "accounts", names, Record::Account).await;
    }
    ensure!(
        !is_by_record,
        "select accounts either by their own settings or by their associations"
    );

    let rows = matching(&target, &conditions).await?;
    let of_accounts = Vec::from_iter(rows.iter().filter(|row| row.user.is_none()));
    if of_accounts.is_empty() {
        return say(&[NOTHING], ExitCode::FAILURE);
    }
    let absent = absent(
        of_accounts
            .iter()
            .map(|row| Record::Account(row.account.clone())),
    );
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
    ensure!(conditions.has_any(&["Users", "Accounts"]), NO_CONDITION);
    let mut pairs = Vec::new();
    for account in session.slurm.accounts().await? {
        let named = account
            .coordinators
            .into_iter()
            .filter(|coordinator| coordinator.direct);
        pairs.extend(named.map(|coordinator| (coordinator.user, account.name.clone())));
    }
    pairs.retain(|(user, account)| {
        conditions.allows("Users", user) && conditions.allows("Accounts", account)
    });
    pairs.sort();
    let mut lines = section(
        "Removing Coordinators with user name",
        conditions.names("Users"),
    );
    if lines.is_empty() {
        lines.push(" Removing All Coordinators".to_owned());
    }
    match section("From Account(s)", conditions.names("Accounts")) {
        none if none.is_empty() => lines.push(" From all accounts".to_owned()),
        accounts => lines.extend(accounts),
    }
    if pairs.is_empty() {
        lines.push(" Nothing removed".to_owned());
        return say(&lines, ExitCode::FAILURE);
    }
    let described = pairs
        .iter()
        .map(|(user, account)| format!("U = {user:9} A = {account:10}"));
    lines.extend(section(
        "Removed Coordinators (sub accounts not listed)...",
        described,
    ));
    let absent = absent(
        pairs
            .into_iter()
            .map(|(user, account)| Record::Coordinator { account, user }),
    );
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
        return say(&[NOTHING], ExitCode::FAILURE);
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
    if let Some(step) = plan
        .steps()
        .iter()
        .find(|step| step.action() != Action::Remove)
    {
        bail!(
            "You can not remove the default account of a user: give {} another first; nothing was deleted",
            step.record()
        );
    }
    Ok(plan)
}
