//! `sacctmgr add`. What exists already is left as it is.

use std::{
    collections::{BTreeSet, HashSet},
    process::ExitCode,
};

use anyhow::{Result, bail, ensure};
use slurmrest::{
    Client,
    model::{
        AccountSettings, AdminLevel, Association, AssociationFilter, AssociationKey, Qos,
        UserSettings,
    },
    provision::Declaration,
};

use super::{
    Session,
    commit::{Target, declare, describe, section},
    conditions::{self, Conditions, Grammar, Names, is_same, take_admin_level},
    say,
    settings::{self, Given},
    words::{Word, Words},
};
use crate::stand_ins::{format::or, report};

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

/// The associations to add, and sacctmgr's lines on them and on those that it skips.
#[derive(Default)]
struct Additions {
    keys: Vec<AssociationKey>,
    lines: String,
}

impl Additions {
    fn new(session: &Session) -> Self {
        if !session.is_since(23, 11) {
            report::warning("this stand-in describes what it adds in the words of Slurm 23.11");
        }
        Self::default()
    }

    fn add(&mut self, cluster: &str, key: AssociationKey) {
        if self.keys.is_empty() {
            self.lines += " Associations =\n";
        }
        self.lines += &format!("  {}\n", describe(cluster, &key, ACCOUNT_WIDTH));
        self.keys.push(key);
    }
}

pub async fn qos(session: &Session, words: &Words) -> Result<ExitCode> {
    let (named, rest) = split(&NEW_QOS, words)?;
    let (settings, mut repeated) = Given::read(settings::OF_QOS, rest)?.for_qos(&Qos::default())?;
    let known = session.slurm.qos().await?;
    let mut names = lower_case(&named, "Qos")?;
    names.retain(|name| !known.iter().any(|qos| is_same(&qos.name, name)));
    let Some(last) = names.last() else {
        return say(" Nothing new added.", ExitCode::FAILURE);
    };
    if !repeated.iter().any(|line| line.contains("Description")) {
        repeated.insert(0, format!("Description    = {last}"));
    }
    let lines = section("Adding QOS(s)", &names) + &section("Settings", repeated);
    let write = async {
        for name in &names {
            session.slurm.create_qos(name, &settings).await?;
        }
        Ok(())
    };
    session.commit(&lines, write).await
}

pub async fn accounts(session: &Session, words: &Words) -> Result<ExitCode> {
    let (named, mut rest) = split(&NEW_ACCOUNTS, words)?;
    let description = Word::take_lower(&mut rest, "Description", 1);
    let organization = Word::take_lower(&mut rest, "Organization", 1);
    let (limits, repeated) = Given::read(settings::OF_ASSOCIATION, rest)?.for_associations()?;
    let names = lower_case(&named, "Accounts")?;
    let target = session.target(named.names("Clusters")).await?;
    let (slurm, cluster) = (&target.slurm, &target.name);
    let (records, here) = tokio::try_join!(slurm.accounts(), accounts_here(slurm, &names))?;

    let mut additions = Additions::new(session);
    for name in &names {
        if here.has(name) {
            additions.lines += &format!("Already existing account {name} on cluster {cluster}\n");
        } else {
            additions.add(cluster, AssociationKey::account(name));
        }
    }
    if additions.keys.is_empty() {
        return say(&format!(" {}", additions.lines), ExitCode::FAILURE);
    }
    let known = Names::of(records.iter().map(|account| &account.name));
    let is_new = |name: &&String| !here.has(name) && !known.has(name);
    let mut lines = section("Adding Account(s)", names.iter().filter(is_new));
    if !lines.is_empty() {
        let description = description.as_deref().unwrap_or("Account Name");
        let organization = organization.as_deref().unwrap_or("Parent/Account Name");
        lines += &format!(" Settings\n  Description     = {description}\n");
        lines += &format!("  Organization    = {organization}\n");
    }
    lines += &additions.lines;
    lines += &section("Settings", repeated);

    let mut texts = AccountSettings::default();
    if let Some(description) = description {
        texts = texts.description(description);
    }
    if let Some(organization) = organization {
        texts = texts.organization(organization);
    }
    let mut declaration = Declaration::default();
    for name in names.iter().filter(is_new) {
        declaration = declaration.account(name, &texts);
    }
    for key in &additions.keys {
        declaration = declaration.association(key, &limits);
    }
    session.commit(&lines, declare(slurm, &declaration)).await
}

pub async fn users(session: &Session, words: &Words) -> Result<ExitCode> {
    let (named, mut rest) = split(&NEW_USERS, words)?;
    let default_account = Word::take_lower(&mut rest, "DefaultAccount", 8);
    let default_wckey = Word::take_lower(&mut rest, "DefaultWCKey", 8);
    let level = take_admin_level(&mut rest)?;
    let (limits, repeated) = Given::read(settings::OF_ASSOCIATION, rest)?.for_associations()?;
    let users = lower_case(&named, "Users")?;
    let accounts = with_default(named.names("Accounts"), default_account.as_ref());
    let wckeys = with_default(named.names("WCKeys"), default_wckey.as_ref());
    let partitions = with_default(named.names("Partitions"), None);
    if accounts.is_empty() && wckeys.is_empty() {
        bail!("name the user's account, as in account=physics");
    }

    let target = session.target(named.names("Clusters")).await?;
    let (slurm, cluster) = (&target.slurm, &target.name);
    let everywhere = AssociationFilter::default().all_clusters();
    let of_users = users.iter().fold(everywhere, AssociationFilter::user);
    let of_users = slurm.associations_matching(of_users).await?;
    let own_rows = of_users.iter().filter(|row| row.cluster == *cluster);
    let existing = BTreeSet::from_iter(own_rows.map(AssociationKey::from));
    let here = accounts_here(slurm, &accounts).await?;
    let mut additions = Additions::new(session);
    for account in &accounts {
        if !here.has(account) {
            additions.lines += &format!("No account {account} on cluster {cluster}, skipping.\n");
            continue;
        }
        let keys = (users.iter()).flat_map(|user| keys_of(user, account, &partitions));
        for key in keys.filter(|key| !existing.contains(key)) {
            additions.add(cluster, key);
        }
    }
    let keys = &additions.keys;
    let wckeys = missing_wckeys(&target, &users, &wckeys).await?;
    if keys.is_empty() && wckeys.is_empty() {
        let cause = or([&additions.lines], "Request didn't affect anything\n");
        let advice = "Nothing added.\nMake sure the accounts requested here have been added to the \
            system/cluster. (sacctmgr add account...)";
        return say(&(cause + advice), ExitCode::FAILURE);
    }
    let new_users = without_record(slurm, &users, &of_users).await?;

    let mut lines = section("Adding User(s)", &new_users);
    if !lines.is_empty() {
        lines += " Settings\n";
        for (label, value) in [
            ("Default Account", default_account.as_deref()),
            ("Default WCKey", default_wckey.as_deref()),
            ("Admin Level", level.as_ref().map(AdminLevel::as_str)),
        ] {
            lines.extend(value.map(|value| format!("  {label:15} = {value}\n")));
        }
    }
    let wckey_line =
        |(user, name): &(&str, &str)| format!("C = {cluster:10} W = {name:10} U = {user:9}");
    lines += &additions.lines;
    lines += &section("Wckey(s)", wckeys.iter().map(wckey_line));
    lines += &section("Non Default Settings", repeated);

    if let ([key], [], None, None) = (&keys[..], &wckeys[..], &default_account, &level) {
        // This reads only the rows that matter to it, where a plan reads all.
        let write = async { Ok(slurm.create_association(key, &limits).await?) };
        return session.commit(&lines, write).await;
    }
    let mut declaration = Declaration::default();
    let mut joining_default = HashSet::new();
    for key in keys {
        declaration = declaration.association(key, &limits);
        if default_account.as_deref() == Some(key.account_name()) {
            joining_default.extend(key.user_name());
        }
    }
    let new_users = Names::of(new_users);
    for user in &users {
        let mut settings = UserSettings::default();
        if let Some(account) = &default_account
            && joining_default.contains(&**user)
        {
            settings = settings.default_account(account.as_str());
        }
        if let Some(level) = level.clone().filter(|_| new_users.has(user)) {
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
    let users = lower_case(&named, "Users")?;
    let accounts = lower_case(&named, "Accounts")?;
    let slurm = &session.slurm;
    // A declaration would create an account that is missing.
    let known = Names::of(slurm.accounts().await?.iter().map(|account| &account.name));
    let mut declaration = Declaration::default();
    for account in &accounts {
        ensure!(known.has(account), "there is no account {account:?}");
        declaration = (users.iter()).fold(declaration, |all, user| all.coordinator(account, user));
    }
    let mut lines = section("Adding Coordinator User(s)", &users);
    lines += &section("To Account(s) and all sub-accounts", &accounts);
    session.commit(&lines, declare(slurm, &declaration)).await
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

/// Those of these accounts that the cluster has.
async fn accounts_here(slurm: &Client, names: &[String]) -> slurmrest::Result<Names> {
    let mut rows = Vec::new();
    if !names.is_empty() {
        let filter = (names.iter()).fold(AssociationFilter::default(), AssociationFilter::account);
        rows = slurm.associations_matching(filter).await?;
    }
    Ok(Names::of(rows.iter().map(|row| &row.account)))
}

fn keys_of(user: &str, account: &str, partitions: &[String]) -> Vec<AssociationKey> {
    let in_partition = |name: &String| AssociationKey::user_in_partition(user, account, name);
    match partitions {
        [] => vec![AssociationKey::user(user, account)],
        _ => partitions.iter().map(in_partition).collect(),
    }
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
    let lower = |user: &str, name: &str| (user.to_ascii_lowercase(), name.to_ascii_lowercase());
    let known = HashSet::<_>::from_iter(known.iter().map(|wckey| lower(&wckey.user, &wckey.name)));
    let pairs = (users.iter()).flat_map(|user| names.iter().map(move |name| (&**user, &**name)));
    let missing = pairs.filter(|(user, name)| !known.contains(&lower(user, name)));
    Ok(missing.collect())
}

/// The users that the database does not know. All are listed only if several have no association.
async fn without_record<'a>(
    slurm: &Client,
    users: &'a [String],
    of_users: &[Association],
) -> Result<Vec<&'a String>> {
    let associated = Names::of(of_users.iter().flat_map(|row| &row.user));
    let mut unknown = Vec::from_iter(users.iter().filter(|user| !associated.has(user)));
    if let [only] = unknown[..] {
        if slurm.admin_level(only).await?.is_some() {
            unknown.clear();
        }
    } else if !unknown.is_empty() {
        let known = Names::of(slurm.users().await?.iter().map(|user| &user.name));
        unknown.retain(|user| !known.has(user));
    }
    Ok(unknown)
}
