//! `scontrol show licenses`.

use std::{io::Write, process::ExitCode};

use anyhow::{Result, ensure};
use slurmrest::model::License;

use super::{Session, report};
use crate::output;

pub async fn show(session: &Session, name: Option<&str>) -> Result<ExitCode> {
    let mut licenses = session.cluster.client.licenses().await?;
    if licenses.is_empty() {
        output::line("No licenses configured in Slurm.")?;
        return Ok(ExitCode::SUCCESS);
    }
    if let Some(name) = name {
        licenses.retain(|license| license.name == name);
        let may_be_none = !session.is_since(26, 5);
        ensure!(
            may_be_none || !licenses.is_empty(),
            "there is no license {name:?}"
        );
    }
    licenses.sort_by(|one, other| one.name.cmp(&other.name));
    let between = if session.is_one_line { " " } else { "\n    " };
    output::write(|out| {
        let mut records = licenses.iter().map(|license| lines(session, license));
        records.try_for_each(|lines| writeln!(out, "{}", lines.join(between)))
    })?;
    Ok(ExitCode::SUCCESS)
}

fn lines(session: &Session, license: &License) -> Vec<String> {
    let License {
        total,
        used,
        free,
        reserved,
        ..
    } = license;
    let remote = if license.is_remote { "yes" } else { "no" };
    let mut lines = vec![
        format!("LicenseName={}", report::shown(&license.name)),
        format!("Total={total} Used={used} Free={free} Reserved={reserved} Remote={remote}"),
    ];
    if let Some(nodes) = &license.nodes {
        report::not_given("the Mode of a hierarchical resource");
        lines.push(format!("Nodes={}", report::shown(nodes)));
    } else if let (Some(consumed), Some(deficit)) = (license.last_consumed, license.last_deficit) {
        let time = session.time_format.show_or(license.last_update, "Unknown");
        lines.push(format!(
            "LastConsumed={consumed} LastDeficit={deficit} LastUpdate={time}"
        ));
    }
    lines
}
