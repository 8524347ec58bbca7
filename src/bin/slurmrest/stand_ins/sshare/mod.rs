//! `sshare`.

mod fields;

use std::{collections::HashMap, process::ExitCode};

use anyhow::{Result, anyhow};
use fields::{FIELDS, Line};
use slurmrest::{
    Client,
    model::{Association, AssociationFilter, Share},
};

use super::{
    Cluster, CommandLine, Opt,
    format::{Columns, commas, print_names},
    listing, report,
    sacct::users,
};

#[rustfmt::skip]
pub const OPTIONS: &[Opt] = &[
    Opt::new("-A, --accounts=NAMES", "Only these accounts and their users"),
    Opt::new("-a, --all", "Every user"),
    Opt::new("-M, --clusters, --cluster=NAMES", "These clusters, or all"),
    Opt::new("-o, --format=FIELDS", "The fields, each as Name or Name%width"),
    Opt::new("-e, --helpformat", "List the fields"),
    Opt::new("-l, --long", "More fields"),
    Opt::new("-n, -h, --noheader", "No header"),
    Opt::new("-p, --parsable", "End each value with |"),
    Opt::new("-P, --parsable2", "Put | between values"),
    Opt::new("-m, --partition", "Add the field Partition"),
    Opt::new("-u, --users=NAMES", "These users, instead of you"),
    Opt::new("-U, --Users", "No lines for accounts"),
    Opt::new("-v, --verbose", "Has no effect"),
    Opt::lacking("--json[=PARSER]", "use `slurmrest shares --json`"),
    Opt::lacking("--yaml[=PARSER]", "use `slurmrest shares --json`"),
];

/// The fields that an association has too.
const NAMES: [&str; 4] = ["Account", "Cluster", "Partition", "User"];

pub async fn run(line: CommandLine) -> Result<ExitCode> {
    if line.has("helpformat") {
        return print_names(FIELDS.iter().map(|field| field.name), 17);
    }
    let names = line.value("clusters");
    let mut status = ExitCode::SUCCESS;
    for (index, cluster) in Cluster::chosen(names).await?.iter().enumerate() {
        if names.is_some() {
            listing::print_title(&cluster.name().await?, index)?;
        }
        if let Err(error) = print(cluster, &line).await {
            status = report::failure(&error);
        }
    }
    Ok(status)
}

async fn print(cluster: &Cluster, line: &CommandLine) -> Result<()> {
    let (client, release) = (&cluster.client, cluster.release().await?);
    let columns = |is_fair_tree| {
        let format = format(line, is_fair_tree);
        let columns = Columns::parse(&format, FIELDS, release, line.style(None));
        columns.map_err(|name| anyhow!("Invalid field requested: \"{name}\""))
    };
    let users = wanted_users(client, line).await?;
    let shows_only_names = (columns(true)?.fields()).all(|field| NAMES.contains(&field.name));
    let mut shares = Vec::new();
    if shows_only_names && line.has("Users") && users == [client.user_name().await?] {
        shares = own_rows(client, &users[0]).await.unwrap_or_default();
    }
    if shares.is_empty() {
        shares = client.shares().await?;
    }
    let is_fair_tree = shares.iter().any(|share| share.level.is_some());
    let columns = columns(is_fair_tree)?;

    let accounts: Vec<String> = line.items("accounts").map(str::to_owned).collect();
    let is_among = |names: &[String], name: &str| {
        names.is_empty() || names.iter().any(|listed| listed.eq_ignore_ascii_case(name))
    };
    shares.retain(|share| {
        let is_its_kind =
            (share.user.as_ref()).map_or(!line.has("Users"), |user| is_among(&users, user));
        is_its_kind && is_among(&accounts, &share.account)
    });
    let name = cluster.name().await?;
    let lines = with_depths(&shares).map(|(share, depth)| Line {
        share,
        depth,
        cluster: &name,
        is_fair_tree,
    });
    let has_header = !line.has("noheader");
    columns.print(has_header, lines, |field, line| (field.value)(line))
}

/// A user's rows without their figures. slurmrestd sends the fair-share table only whole, which is
/// much for a program that only wants the user's accounts.
async fn own_rows(client: &Client, user: &str) -> Result<Vec<Share>> {
    let filter = AssociationFilter::default().user(user);
    let mut rows = client.associations_matching(filter).await?;
    rows.sort_by_cached_key(|row| {
        let path = row.ancestors.iter().flatten().chain([&row.account]);
        (Vec::from_iter(path.cloned()), row.partition.clone())
    });
    let as_share = |row: Association| {
        let mut share = Share::default();
        (share.account, share.user, share.partition) = (row.account, row.user, row.partition);
        share
    };
    Ok(rows.into_iter().map(as_share).collect())
}

fn format(line: &CommandLine, is_fair_tree: bool) -> String {
    if line.has("format") {
        return commas(line.values("format"));
    }
    let is_long = line.has("long");
    let parts = [
        ("Account,User", true),
        ("Partition", line.has("partition")),
        ("RawShares,NormShares,RawUsage", true),
        ("NormUsage", is_long),
        ("EffectvUsage,FairShare", true),
        ("LevelFS", is_long && is_fair_tree),
        ("GrpTRESMins,TRESRunMins", is_long),
    ];
    let shown = parts.into_iter().filter(|(_, is_shown)| *is_shown);
    commas(shown.map(|(names, _)| names))
}

/// Nobody stands for everybody.
async fn wanted_users(client: &Client, line: &CommandLine) -> Result<Vec<String>> {
    if line.wants_all_users("all", "users") {
        return Ok(Vec::new());
    }
    let named = users::names_of(client, line.items("users")).await?;
    if named.is_empty() {
        return Ok(vec![client.user_name().await?]);
    }
    Ok(named)
}

/// A line is indented only below the accounts that are shown.
fn with_depths(shares: &[Share]) -> impl Iterator<Item = (&Share, usize)> {
    let mut depths = HashMap::<&str, usize>::new();
    shares.iter().map(move |share| {
        let above = share.parent.as_deref().and_then(|name| depths.get(name));
        let depth = above.map_or(0, |depth| depth + 1);
        if share.user.is_none() {
            depths.insert(&share.account, depth);
        }
        (share, depth)
    })
}
