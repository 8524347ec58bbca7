//! `scontrol show hostnames` and `hostlist`, which need no server.

use std::{fs::File, io::Read, io::Write, process::ExitCode};

use anyhow::{Context as _, Result, ensure};
use slurmrest::model::Hostlist;

use super::report;
use crate::{
    defaults, output,
    stand_ins::format::{hostlist, sorted_nodes},
};

/// As in Slurm.
const LARGEST_FILE: u64 = 1 << 20;
pub const MAX_NAMES: u64 = 1 << 20;

/// Like scontrol, it succeeds even if the list is missing or wrong.
pub fn expand(list: Option<&str>) -> Result<ExitCode> {
    let list = (list.map(str::to_owned)).or_else(|| defaults::variable("SLURM_NODELIST"));
    let list = list.context("host list is empty");
    match list.and_then(|list| hostlist(&list, MAX_NAMES)) {
        Ok(hosts) => output::write(|out| {
            (hosts.iter()).try_for_each(|name| writeln!(out, "{}", report::shown(&name)))
        })?,
        Err(error) => report::error(error),
    }
    Ok(ExitCode::SUCCESS)
}

/// `source` is a list, the absolute path of a file with one, or `-` for standard input.
pub fn compress(source: Option<&str>, is_sorted: bool) -> Result<ExitCode> {
    let list = match source.context("give the names of some hosts, or a file of them")? {
        "-" => read(std::io::stdin()).context("cannot read standard input")?,
        path if path.starts_with('/') => {
            let file = File::open(path).map_err(Into::into);
            (file.and_then(read)).with_context(|| format!("cannot read {path}"))?
        }
        list => list.to_owned(),
    };
    let names = Vec::from_iter(hostlist(&list, MAX_NAMES)?.iter());
    output::line(report::shown(&match is_sorted {
        true => sorted_nodes(names),
        false => Hostlist::compress(&names),
    }))?;
    Ok(ExitCode::SUCCESS)
}

fn read(source: impl Read) -> Result<String> {
    let mut text = String::new();
    source.take(LARGEST_FILE).read_to_string(&mut text)?;
    ensure!((text.len() as u64) < LARGEST_FILE, "it has 1 MiB or more");
    Ok(text)
}
