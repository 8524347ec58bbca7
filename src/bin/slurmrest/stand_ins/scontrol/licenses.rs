//! `scontrol show licenses`.

use std::{io::Write, process::ExitCode};

use anyhow::{Result, ensure};
use slurmrest::model::License;

use super::{Record, Session, report};
use crate::{output, stand_ins::format::joined};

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
        for license in &licenses {
            let lines = record(license, session).lines;
            let shown = lines.iter().map(|line| report::shown(line));
            writeln!(out, "{}", joined(shown, between))?;
        }
        Ok(())
    })?;
    Ok(ExitCode::SUCCESS)
}

fn record(license: &License, session: &Session) -> Record {
    let mut record = Record::default();
    record.line("LicenseName", &license.name);
    record.line("Total", license.total);
    record.add("Used", license.used);
    record.add("Free", license.free);
    record.add("Reserved", license.reserved);
    record.add("Remote", if license.is_remote { "yes" } else { "no" });
    if let Some(nodes) = &license.nodes {
        report::not_given("the Mode of a hierarchical resource");
        record.line("Nodes", nodes);
    } else if let (Some(consumed), Some(deficit)) = (license.last_consumed, license.last_deficit) {
        let time = session.time_format.show_or(license.last_update, "Unknown");
        record.line("LastConsumed", consumed);
        record.add("LastDeficit", deficit);
        record.add("LastUpdate", time);
    }
    record
}
