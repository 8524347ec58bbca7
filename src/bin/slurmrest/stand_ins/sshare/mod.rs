//! `sshare`.

mod fields;

use std::{collections::HashMap, process::ExitCode};

use anyhow::{Result, anyhow};
use fields::{FIELDS, Line};
use slurmrest::model::Share;

use super::{
    Cluster, CommandLine, Opt,
    format::Columns,
    report,
    sacct::{
        options::{SharedOptions, write_names},
        users,
    },
};
use crate::output;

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

pub async fn run(line: CommandLine) -> Result<ExitCode> {
    if line.has("helpformat") {
        output::write(|out| write_names(out, FIELDS.iter().map(|field| field.name), 17))?;
        return Ok(ExitCode::SUCCESS);
    }
    let names = line.value("clusters");
    let mut status = ExitCode::SUCCESS;
    for (index, cluster) in Cluster::chosen(names).await?.iter().enumerate() {
        if names.is_some() {
            let gap = if index > 0 { "\n" } else { "" };
            output::line(format_args!("{gap}CLUSTER: {}", cluster.name().await?))?;
        }
        if let Err(error) = print(cluster, &line).await {
            status = report::failure(&error);
        }
    }
    Ok(status)
}

async fn print(cluster: &Cluster, line: &CommandLine) -> Result<()> {
    let mut shares = cluster.client.shares().await?;
    let is_fair_tree = shares.iter().any(|share| share.level.is_some());
    let format = format(line, is_fair_tree);
    let columns = Columns::parse(&format, FIELDS, cluster.release().await?, line.style(None))
        .map_err(|name| anyhow!("Invalid field requested: \"{name}\""))?;

    let users = wanted_users(cluster, line).await?;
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
    output::write(|out| {
        if !line.has("noheader") {
            columns.write_header(out)?;
        }
        for (share, depth) in with_depths(&shares) {
            let line = Line {
                share,
                depth,
                cluster: &name,
                is_fair_tree,
            };
            columns.write_row(out, |field| (field.value)(&line))?;
        }
        Ok(())
    })
}

fn format(line: &CommandLine, is_fair_tree: bool) -> String {
    if line.has("format") {
        return Vec::from_iter(line.values("format")).join(",");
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
    Vec::from_iter(shown.map(|(names, _)| names)).join(",")
}

/// Nobody stands for everybody.
async fn wanted_users(cluster: &Cluster, line: &CommandLine) -> Result<Vec<String>> {
    if line.wants_all_users("all", "users") {
        return Ok(Vec::new());
    }
    let named = users::names_of(&cluster.client, line.items("users")).await?;
    if named.is_empty() {
        return Ok(vec![cluster.client.user_name().await?]);
    }
    Ok(named)
}

/// A line is indented only below the accounts that are shown.
fn with_depths(shares: &[Share]) -> impl Iterator<Item = (&Share, usize)> {
    let mut depths = HashMap::<&str, usize>::new();
    shares.iter().map(move |share| {
        let above = share
            .parent
            .as_deref()
            .and_then(|parent| depths.get(parent));
        let depth = above.map_or(0, |depth| depth + 1);
        if share.user.is_none() {
            depths.insert(&share.account, depth);
        }
        (share, depth)
    })
}
