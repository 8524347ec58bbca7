//! `sacctmgr add`. What exists already is left as it is.

use std::{collections::BTreeSet, process::ExitCode};

use anyhow::{Context as _, Result, ensure};
use slurmrest::{
    model::{AccountSettings, Association, AssociationFilter, AssociationKey, Qos, UserSettings},
    provision::Declaration,
};

use super::{
    Session,
    commit::{Target, declare, describe, section},
    conditions::{self, Conditions, Grammar, admin_level, is_same},
    say,
    settings::{self, Given},
    words::{Word, Words},
};
use crate::stand_ins::report;

const ACCOUNT_WIDTH: usize = 20;

const NEW_QOS: Grammar = Grammar {
    names: "Qos",
    keys: &[("Names", 1)],
    switches: &[],
    has_associations: false,
};

#[rustfmt::skip]
const NEW_ACCOUNTS: Grammar = Grammar {
    names: "Accounts",
    keys: &[("Names", 1), ("Accounts", 1), ("Acct", 4), ("Clusters", 1)],
    ..NEW_QOS
};

#[rustfmt::skip]
const NEW_USERS: Grammar = Grammar {
    names: "Users",
    keys: &[
        ("Names", 1), ("Users", 1), ("Accounts", 3), ("Acct", 4), ("Clusters", 1), ("Partitions", 4),
        ("WCKeys", 1),
    ],
    ..NEW_QOS
};

/// What comes of one association that was asked for.
enum Entry {
    Added(AssociationKey),
    /// With sacctmgr's line on why.
    Skipped(String),
}

pub async fn qos(session: &Session, words: &Words) -> Result<ExitCode> {
    let (named, rest) = split(&NEW_QOS, words)?;
    let (settings, mut repeated) = Given::read(settings::OF_QOS, rest)?.for_qos(&Qos::default())?;
    let known = session.slurm.qos().await?;
    let mut names = lower_case(&named, "Qos")?;
    names.retain(|name| !known.iter().any(|qos| is_same(&qos.name, name)));
    let Some(last) = names.last() else {
        return say(&[" Nothing new added."], ExitCode::FAILURE);
    };
    if !repeated.iter().any(|line| line.contains("Description")) {
        repeated.insert(0, format!("  Description    = {last}"));
    }
    let lines = [
        section("Adding QOS(s)", &names),
        vec![" Settings".to_owned()],
        repeated,
    ];
    let write = async {
        for name in &names {
            session.slurm.create_qos(name, &settings).await?;
        }
        Ok(())
    };
    session.commit(&lines.concat(), write).await
}

pub async fn accounts(session: &Session, words: &Words) -> Result<ExitCode> {
    let (named, mut rest) = split(&NEW_ACCOUNTS, words)?;
    let description = Word::take(&mut rest, "Description", 1).map(|text| text.to_ascii_lowercase());
    let organization =
        Word::take(&mut rest, "Organization", 1).map(|text| text.to_ascii_lowercase());
    let (limits, repeated) = Given::read(settings::OF_ASSOCIATION, rest)?.for_associations()?;
    let names = lower_case(&named, "Accounts")?;
    let target = session.target(named.names("Clusters")).await?;
    let filter = names
        .iter()
        .fold(AssociationFilter::default(), AssociationFilter::account);
    let slurm = &target.slurm;
    let (records, rows) = tokio::try_join!(slurm.accounts(), slurm.associations_matching(filter))?;

    let entry = |name: &String| match has_account(&rows, name) {
        true => Entry::Skipped(format!(
            "Already existing account {name} on cluster {}",
            target.name
        )),
        false => Entry::Added(AssociationKey::account(name)),
    };
    let entries = Vec::from_iter(names.iter().map(entry));
    let described = describe_entries(session, &target, &entries);
    let keys = added_keys(&entries);
    if keys.is_empty() {
        return say(&[format!(" {}", described.join("\n"))], ExitCode::FAILURE);
    }
    let added = Vec::from_iter(keys.iter().map(AssociationKey::account_name));
    let is_new = |name: &&&str| !records.iter().any(|account| is_same(&account.name, name));
    let mut lines = section("Adding Account(s)", added.iter().filter(is_new));
    if !lines.is_empty() {
        lines.extend(section(
            "Settings",
            [
                format!(
                    "Description     = {}",
                    description.as_deref().unwrap_or("Account Name")
                ),
                format!(
                    "Organization    = {}",
                    organization.as_deref().unwrap_or("Parent/Account Name")
                ),
            ],
        ));
    }
    lines.extend(described);
    if !repeated.is_empty() {
        lines.extend([" Settings".to_owned()].into_iter().chain(repeated));
    }

    let mut texts = AccountSettings::default();
    if let Some(description) = description {
        texts = texts.description(description);
    }
    if let Some(organization) = organization {
        texts = texts.organization(organization);
    }
    let mut declaration = Declaration::default();
    for name in added.iter().filter(is_new) {
        declaration = declaration.account(name, &texts);
    }
    let declaration = (keys.iter()).fold(declaration, |all, key| all.association(key, &limits));
    session.commit(&lines, declare(slurm, &declaration)).await
}

pub async fn users(session: &Session, words: &Words) -> Result<ExitCode> {
    let (named, mut rest) = split(&NEW_USERS, words)?;
    let default_account =
        Word::take(&mut rest, "DefaultAccount", 8).map(|name| name.to_ascii_lowercase());
    let default_wckey =
        Word::take(&mut rest, "DefaultWCKey", 8).map(|name| name.to_ascii_lowercase());
    let level = Word::take(&mut rest, "AdminLevel", 2).map(|typed| admin_level(&typed));
    let level = level
        .map(|level| level.context("AdminLevel is None, Operator or Administrator"))
        .transpose()?;
    let (limits, repeated) = Given::read(settings::OF_ASSOCIATION, rest)?.for_associations()?;
    let users = lower_case(&named, "Users")?;
    let accounts = with_default(named.names("Accounts"), default_account.as_ref());
    let wckeys = with_default(named.names("WCKeys"), default_wckey.as_ref());
    ensure!(
        !accounts.is_empty() || !wckeys.is_empty(),
        "name the user's account, as in account=physics"
    );

    let target = session.target(named.names("Clusters")).await?;
    let slurm = &target.slurm;
    let of_users = users.iter().fold(
        AssociationFilter::default().all_clusters(),
        AssociationFilter::user,
    );
    let of_users = slurm.associations_matching(of_users).await?;
    let entries = user_entries(
        &target,
        &users,
        &accounts,
        named.names("Partitions"),
        &of_users,
    )
    .await?;
    let (keys, described) = (
        added_keys(&entries),
        describe_entries(session, &target, &entries),
    );
    let wckeys = missing_wckeys(&target, &users, &wckeys).await?;
    if keys.is_empty() && wckeys.is_empty() {
        let cause = if described.is_empty() {
            vec!["Request didn't affect anything".to_owned()]
        } else {
            described
        };
        let advice = "Nothing added.\nMake sure the accounts requested here have been added to the \
            system/cluster. (sacctmgr add account...)";
        return say(
            &[cause, vec![advice.to_owned()]].concat(),
            ExitCode::FAILURE,
        );
    }
    let new_users = without_record(&target, &users, &of_users).await?;

    let mut lines = section("Adding User(s)", &new_users);
    if !lines.is_empty() {
        lines.push(" Settings".to_owned());
        lines.extend(
            default_account
                .iter()
                .map(|name| format!("  Default Account = {name}")),
        );
        lines.extend(
            default_wckey
                .iter()
                .map(|name| format!("  Default WCKey   = {name}")),
        );
        lines.extend(
            level
                .iter()
                .map(|level| format!("  Admin Level     = {level}")),
        );
    }
    lines.extend(described);
    let wckey_line =
        |(user, name): &(&str, &str)| format!("C = {:10} W = {name:10} U = {user:9}", target.name);
    lines.extend(section("Wckey(s)", wckeys.iter().map(wckey_line)));
    if !repeated.is_empty() {
        lines.extend(
            [" Non Default Settings".to_owned()]
                .into_iter()
                .chain(repeated),
        );
    }

    if let ([key], [], None, None) = (&keys[..], &wckeys[..], &default_account, &level) {
        // This reads only the rows that matter to it, where a plan reads all.
        let write = async { Ok(slurm.create_association(key, &limits).await?) };
        return session.commit(&lines, write).await;
    }
    let mut declaration = (keys.iter()).fold(Declaration::default(), |all, key| {
        all.association(key, &limits)
    });
    for user in &users {
        let mut settings = UserSettings::default();
        let is_in_default = |key: &&AssociationKey| {
            key.user_name() == Some(user) && Some(key.account_name()) == default_account.as_deref()
        };
        if let Some(key) = keys.iter().find(is_in_default) {
            settings = settings.default_account(key.account_name());
        }
        if let Some(level) = level.clone().filter(|_| new_users.contains(&user)) {
            settings = settings.admin_level(level);
        }
        if settings != UserSettings::default() {
            declaration = declaration.user(user, &settings);
        }
    }
    for (user, name) in wckeys {
        declaration = match default_wckey.as_deref() {
            Some(default) if default == name => declaration.default_wckey(user, name),
            _ => declaration.wckey(user, name),
        };
    }
    session.commit(&lines, declare(slurm, &declaration)).await
}

pub async fn coordinators(session: &Session, words: &Words) -> Result<ExitCode> {
    let named = Conditions::read(&conditions::COORDINATORS, words.all())?;
    let (users, accounts) = (
        lower_case(&named, "Users")?,
        lower_case(&named, "Accounts")?,
    );
    // A declaration would create an account that is missing.
    let known = session.slurm.accounts().await?;
    let mut declaration = Declaration::default();
    for account in &accounts {
        let exists = known.iter().any(|known| is_same(&known.name, account));
        ensure!(exists, "there is no account {account:?}");
        declaration = (users.iter()).fold(declaration, |all, user| all.coordinator(account, user));
    }
    let lines = [
        section("Adding Coordinator User(s)", &users),
        section("To Account(s) and all sub-accounts", &accounts),
    ];
    session
        .commit(&lines.concat(), declare(&session.slurm, &declaration))
        .await
}

/// The words that name what to add, and the others.
fn split<'a>(grammar: &Grammar, words: &'a Words) -> Result<(Conditions, Vec<&'a Word>)> {
    let (naming, rest): (Vec<_>, _) = words.all().partition(|word| grammar.key_of(word).is_some());
    Ok((Conditions::read(grammar, naming.into_iter())?, rest))
}

/// The names under a key that must have some, as sacctmgr stores them.
fn lower_case(named: &Conditions, key: &str) -> Result<Vec<String>> {
    let names = with_default(named.names(key), None);
    ensure!(!names.is_empty(), "name the {} to add", key.to_lowercase());
    Ok(names)
}

/// A default is added too, if it is not among the names.
fn with_default(names: &[String], default: Option<&String>) -> Vec<String> {
    let default = default.filter(|default| !names.iter().any(|name| is_same(name, default)));
    let names = names.iter().chain(default).filter(|name| !name.is_empty());
    names.map(|name| name.to_ascii_lowercase()).collect()
}

fn has_account(rows: &[Association], name: &str) -> bool {
    rows.iter().any(|row| is_same(&row.account, name))
}

/// The associations that the users lack, and the accounts that the cluster lacks.
async fn user_entries(
    target: &Target,
    users: &[String],
    accounts: &[String],
    partitions: &[String],
    of_users: &[Association],
) -> Result<Vec<Entry>> {
    let mut entries = Vec::new();
    if accounts.is_empty() {
        return Ok(entries);
    }
    let filter = accounts
        .iter()
        .fold(AssociationFilter::default(), AssociationFilter::account);
    let of_accounts = target.slurm.associations_matching(filter).await?;
    let here = of_users.iter().filter(|row| row.cluster == target.name);
    let existing = BTreeSet::from_iter(here.map(AssociationKey::from));
    let partitions = with_default(partitions, None);
    for account in accounts {
        if !has_account(&of_accounts, account) {
            let line = format!("No account {account} on cluster {}, skipping.", target.name);
            entries.push(Entry::Skipped(line));
            continue;
        }
        for user in users {
            let in_partition =
                |name: &String| AssociationKey::user_in_partition(user, account, name);
            let in_all = partitions
                .is_empty()
                .then(|| AssociationKey::user(user, account));
            let keys = partitions.iter().map(in_partition).chain(in_all);
            entries.extend(keys.filter(|key| !existing.contains(key)).map(Entry::Added));
        }
    }
    Ok(entries)
}

/// Each user with each of these wckeys that they lack.
async fn missing_wckeys<'a>(
    target: &Target,
    users: &'a [String],
    names: &'a [String],
) -> Result<Vec<(&'a str, &'a str)>> {
    if names.is_empty() {
        return Ok(Vec::new());
    }
    let mut known = target.slurm.wckeys().await?;
    known.retain(|wckey| wckey.cluster == target.name);
    let pairs = users
        .iter()
        .flat_map(|user| names.iter().map(move |name| (&**user, &**name)));
    let is_known = |user, name| {
        known
            .iter()
            .any(|key| is_same(&key.user, user) && is_same(&key.name, name))
    };
    Ok(pairs
        .filter(|&(user, name)| !is_known(user, name))
        .collect())
}

/// The users that the database does not know. All are listed only if several have no association.
async fn without_record<'a>(
    target: &Target,
    users: &'a [String],
    of_users: &[Association],
) -> Result<Vec<&'a String>> {
    let has_association = |user: &str| {
        of_users
            .iter()
            .flat_map(|row| &row.user)
            .any(|name| is_same(name, user))
    };
    let mut unknown = Vec::from_iter(users.iter().filter(|user| !has_association(user)));
    if let [only] = unknown[..] {
        if target.slurm.admin_level(only).await?.is_some() {
            unknown.clear();
        }
    } else if !unknown.is_empty() {
        let records = target.slurm.users().await?;
        unknown.retain(|user| !records.iter().any(|record| is_same(&record.name, user)));
    }
    Ok(unknown)
}

fn added_keys(entries: &[Entry]) -> Vec<AssociationKey> {
    let key = |entry: &Entry| match entry {
        Entry::Added(key) => Some(key.clone()),
        Entry::Skipped(_) => None,
    };
    entries.iter().filter_map(key).collect()
}

fn describe_entries(session: &Session, target: &Target, entries: &[Entry]) -> Vec<String> {
    if !session.is_since(23, 11) {
        report::warning("this stand-in describes what it adds in the words of Slurm 23.11");
    }
    let mut heading = Some(" Associations =".to_owned());
    let mut lines = Vec::new();
    for entry in entries {
        match entry {
            Entry::Added(key) => {
                lines.extend(heading.take());
                lines.push(format!("  {}", describe(&target.name, key, ACCOUNT_WIDTH)));
            }
            Entry::Skipped(reason) => lines.push(reason.clone()),
        }
    }
    lines
}
