//! `sacctmgr modify`. Like sacctmgr, it reports each record that matches, even if nothing differs.

use std::process::ExitCode;

use anyhow::{Context as _, Result, bail, ensure};
use slurmrest::{
    model::{AccountSettings, Association, AssociationKey, AssociationSettings, UserSettings},
    provision::Declaration,
};

use super::{
    Session,
    commit::{Target, declare, describe, describe_row, section},
    conditions::{self, Conditions, admin_level, is_same},
    fields::{FIELDS, Row},
    order, say,
    settings::{self, Given},
    words::{Word, Words},
};

const ACCOUNT_WIDTH: usize = 20;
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
    ensure!(!given.is_empty(), "say what to change with `set`");
    ensure!(
        conditions.has_any(&["QosLevel", "Descriptions", "Ids"]),
        NO_CONDITION
    );
    let mut matching = session.slurm.qos().await?;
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
            [only] => Ok(session
                .slurm
                .change_qos(&only.name, &given.for_qos(only)?.0)
                .await?),
            _ => declare(&session.slurm, &declaration).await,
        }
    };
    let lines = section("Modified qos...", matching.iter().map(|qos| &qos.name));
    session.commit(&lines, write).await
}

pub async fn users(session: &Session, words: &Words) -> Result<ExitCode> {
    let conditions = Conditions::read(&conditions::USERS, words.conditions())?;
    let mut rest = Vec::from_iter(words.settings());
    let mut own = UserSettings::default();
    if let Some(name) = Word::take(&mut rest, "DefaultAccount", 8) {
        own = own.default_account(name.to_ascii_lowercase());
    }
    if let Some(typed) = Word::take(&mut rest, "AdminLevel", 2) {
        own = own.admin_level(
            admin_level(&typed).context("AdminLevel is None, Operator or Administrator")?,
        );
    }
    let default_wckey = Word::take(&mut rest, "DefaultWCKey", 8);
    let given = Given::read(settings::OF_ASSOCIATION, rest)?;
    let sets_users = own != UserSettings::default() || default_wckey.is_some();
    let is_by_association = conditions.selects_associations(&["Accounts"]);
    let is_by_record = conditions.has_any(&["AdminLevel", "DefaultAccount"]);
    ensure!(
        sets_users || !given.is_empty(),
        "say what to change with `set`"
    );
    ensure!(
        conditions.has("Users") || is_by_association || is_by_record,
        NO_CONDITION
    );
    ensure!(
        !(sets_users && is_by_association),
        "a user's own settings do not belong to one association; select the users by name"
    );

    let target = session.target(conditions.names("Clusters")).await?;
    let mut rows = matching(&target, &conditions).await?;
    rows.retain(|row| row.user.is_some());
    if is_by_record {
        let mut users = target.slurm.users().await?;
        users.retain(|user| conditions.allows_user(user));
        rows.retain(|row| {
            users
                .iter()
                .any(|user| Some(&user.name) == row.user.as_ref())
        });
    }
    if rows.is_empty() {
        return nothing(
            session,
            if sets_users {
                "users"
            } else {
                "user associations"
            },
        );
    }
    let mut names = Vec::from_iter(rows.iter().flat_map(|row| &row.user).filter(|_| sets_users));
    names.sort();
    names.dedup();
    let changed = if given.is_empty() { &[] } else { &rows[..] };
    let described = changed.iter().map(|row| describe_row(row, ACCOUNT_WIDTH));
    let lines = [
        section("Modified users...", &names),
        section("Modified user associations...", described),
    ];

    let (limits, _) = given.for_associations()?;
    let write = async {
        let mut declaration = Declaration::default();
        match (&names[..], changed, &default_wckey) {
            ([name], [], None) => return Ok(target.slurm.change_user(name, &own).await?),
            ([], ..) => return change_associations(&target, changed, &limits).await,
            _ => {}
        }
        for name in &names {
            declaration = declaration.user(name, &own);
            if let Some(wckey) = &default_wckey {
                declaration = declaration.default_wckey(name, wckey);
            }
        }
        declare(
            &target.slurm,
            &with_associations(declaration, changed, &limits),
        )
        .await
    };
    session.commit(&lines.concat(), write).await
}

pub async fn accounts(session: &Session, words: &Words) -> Result<ExitCode> {
    let conditions = Conditions::read(&conditions::ACCOUNTS, words.conditions())?;
    let mut rest = Vec::from_iter(words.settings());
    let mut own = AccountSettings::default();
    if let Some(text) = Word::take(&mut rest, "Description", 1) {
        own = own.description(text.to_ascii_lowercase());
    }
    if let Some(text) = Word::take(&mut rest, "Organization", 1) {
        own = own.organization(text.to_ascii_lowercase());
    }
    let given = Given::read(settings::OF_ASSOCIATION, rest)?;
    let sets_accounts = own != AccountSettings::default();
    let is_by_record = conditions.has_any(&["Descriptions", "Organizations"]);
    ensure!(
        sets_accounts || !given.is_empty(),
        "say what to change with `set`"
    );
    ensure!(
        conditions.has_any(&["Accounts", "Parents", "Ids"]) || is_by_record,
        NO_CONDITION
    );
    ensure!(
        !conditions.has("Users"),
        "to change a user's association, write `modify user`"
    );

    let target = session.target(conditions.names("Clusters")).await?;
    let mut rows = matching(&target, &conditions).await?;
    rows.retain(|row| row.user.is_none());
    if is_by_record {
        let mut accounts = target.slurm.accounts().await?;
        accounts.retain(|account| conditions.allows_account(account));
        rows.retain(|row| {
            accounts
                .iter()
                .any(|account| is_same(&account.name, &row.account))
        });
    }
    if rows.is_empty() {
        return nothing(
            session,
            if sets_accounts {
                "accounts"
            } else {
                "account associations"
            },
        );
    }
    let mut names = Vec::from_iter(
        rows.iter()
            .map(|row| &row.account)
            .filter(|_| sets_accounts),
    );
    names.sort();
    let changed = if given.is_empty() { &[] } else { &rows[..] };
    let described = with_heirs(&target, changed, &given).await?;
    let lines = [
        section("Modified accounts...", &names),
        section("Modified account associations...", described),
    ];

    let (limits, _) = given.for_associations()?;
    let write = async {
        let declaration =
            (names.iter()).fold(Declaration::default(), |all, name| all.account(name, &own));
        match (&names[..], changed) {
            ([name], []) => Ok(target.slurm.change_account(name, &own).await?),
            ([], _) => change_associations(&target, changed, &limits).await,
            _ => {
                declare(
                    &target.slurm,
                    &with_associations(declaration, changed, &limits),
                )
                .await
            }
        }
    };
    session.commit(&lines.concat(), write).await
}

pub async fn matching(target: &Target, conditions: &Conditions) -> Result<Vec<Association>> {
    let mut rows = conditions.associations(&target.slurm).await?;
    rows.retain(|row| row.cluster == target.name);
    Ok(rows)
}

fn nothing(session: &Session, what: &str) -> Result<ExitCode> {
    if !session.is_since(25, 5) {
        bail!("no {what} match");
    }
    say(
        &[format!(" Modified {what}...\n  Nothing modified")],
        ExitCode::FAILURE,
    )
}

fn with_associations(
    declaration: Declaration,
    rows: &[Association],
    limits: &AssociationSettings,
) -> Declaration {
    (rows.iter()).fold(declaration, |all, row| all.association(&row.into(), limits))
}

/// One association is changed by a call that reads only the rows that matter to it.
async fn change_associations(
    target: &Target,
    rows: &[Association],
    limits: &AssociationSettings,
) -> Result<()> {
    match rows {
        [only] => Ok(target
            .slurm
            .change_association(&only.into(), limits)
            .await?),
        _ => {
            declare(
                &target.slurm,
                &with_associations(Declaration::default(), rows, limits),
            )
            .await
        }
    }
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
        let [row, account] = [row, account].map(|association| Row {
            association: Some(association),
            ..Row::default()
        });
        reaches_all
            || inherited
                .iter()
                .any(|field| (field.value)(&row) == (field.value)(&account))
    };
    let (paths, mut lines) = (order::paths(&all), Vec::new());
    for account in accounts {
        lines.push(describe_row(account, ACCOUNT_WIDTH));
        let key = AssociationKey::from(account);
        for (row, path) in all.iter().zip(&paths) {
            let rows = path.iter().map(|&position| &all[position]);
            let below = Vec::from_iter(
                rows.skip_while(|&row| AssociationKey::from(row) != key)
                    .skip(1),
            );
            if !below.is_empty() && below.iter().all(|row| inherits(row, account)) {
                lines.push(describe(&row.cluster, &row.into(), ACCOUNT_WIDTH));
            }
        }
    }
    Ok(lines)
}
