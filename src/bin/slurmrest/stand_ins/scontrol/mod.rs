//! `scontrol`: its options, and which command its words mean.

mod config;
mod hostlists;
mod jobs;
mod licenses;
mod nodes;
mod partitions;
mod record;
mod reservations;
mod update_nodes;

use std::{fmt::Display, io::Write, process::ExitCode};

use anyhow::{Error, Result, anyhow, bail};
use record::{Record, or_null};
use slurmrest::model::Release;

use super::{
    Cluster, CommandLine, Opt,
    format::{TimeFormat, joined},
    keywords::{Keywords, meant},
    report,
};
use crate::{defaults, output};

#[rustfmt::skip]
pub const OPTIONS: &[Opt] = &[
    Opt::new("-a, --all", "Also show hidden partitions, and their nodes and jobs"),
    Opt::new("-M, --clusters, --cluster=NAME", "The cluster to ask"),
    Opt::new("-d, --details", "Show more"),
    Opt::new("-F, --future", "Also show future nodes"),
    Opt::new("-h, --help", "Print this help"),
    Opt::new("--hide", "Undo --all and --details"),
    Opt::new("--local", "Show only this cluster of a federation, as always here"),
    Opt::new("-o, --oneliner", "Print each record on one line"),
    Opt::new("-Q, --quiet", "Do not say that a record was not found"),
    Opt::lacking("--federation", "name one cluster with -M"),
    Opt::lacking("--sibling", "name one cluster with -M"),
    Opt::lacking("--json[=PARSER]", "use slurmrest --json"),
    Opt::lacking("--yaml[=PARSER]", "use slurmrest --json"),
    Opt::lacking("-u, --uid=USER", "set SLURM_USER_NAME"),
    Opt::lacking("-v, --verbose", "leave it out"),
];

/// Those that we lack are here too, so that an abbreviation means what it means to scontrol.
#[rustfmt::skip]
const COMMANDS: Keywords = &[
    ("cancel_reboot", 3), ("completing", 2), ("create", 2), ("delete", 1), ("errnumstr", 2),
    ("getaddrs", 8), ("gethost", 7), ("help", 2), ("hold", 4), ("holdu", 5), ("listpids", 1),
    ("listjobs", 5), ("liststeps", 5), ("notify", 1), ("pidinfo", 3), ("ping", 3), ("power", 2),
    ("reboot_nodes", 3), ("reconfigure", 3), ("release", 3), ("requeue", 3), ("requeuehold", 11),
    ("resume", 3), ("setdebug", 2), ("setdebugflags", 9), ("schedloglevel", 3), ("show", 3),
    ("shutdown", 8), ("suspend", 2), ("takeover", 8), ("token", 3), ("top", 3), ("uhold", 3),
    ("update", 1), ("version", 4), ("wait_job", 2), ("write", 5),
];

#[rustfmt::skip]
const SHOWN: Keywords = &[
    ("aliases", 1), ("assoc_mgr", 2), ("bbstat", 2), ("burstbuffer", 2), ("cache", 2),
    ("config", 1), ("daemons", 1), ("dwstat", 2), ("federations", 1), ("hostnames", 5),
    ("hostlist", 5), ("hostlistsorted", 9), ("jobs", 1), ("jobid", 1), ("licenses", 2),
    ("nodes", 1), ("partitions", 2), ("partitionname", 2), ("reservations", 1),
    ("reservationname", 1), ("resources", 4), ("slurmd", 2), ("steps", 2), ("topoconf", 5),
    ("topology", 1),
];

/// The keys that say what `update` changes. Of several, the first here counts.
#[rustfmt::skip]
const UPDATED: Keywords = &[
    ("JobId", 3), ("JobName", 3), ("StepId", 4), ("ReservationName", 3), ("NodeName", 3),
    ("PartitionName", 3),
];

/// The cluster, and the options that every command heeds.
pub struct Session {
    pub cluster: Cluster,
    pub release: Release,
    pub shows_all: bool,
    pub shows_details: bool,
    pub shows_future: bool,
    pub is_one_line: bool,
    pub is_quiet: bool,
    pub time_format: TimeFormat,
}

pub async fn run(line: CommandLine) -> Result<ExitCode> {
    let Some((command, words)) = line.operands.split_first() else {
        bail!("this stand-in has no prompt; give a command, such as `scontrol show nodes`");
    };
    let session = Session::start(&line);
    match meant(COMMANDS, command) {
        Some("show") => show(&line, words).await,
        Some("update") => update(&session.await?, words).await,
        Some("ping") => config::ping(&session.await?).await,
        Some("power") => update_nodes::power(&session.await?, words).await,
        Some("holdu") => jobs::change(&session.await?, "uhold", words).await,
        Some(verb @ ("hold" | "uhold" | "release" | "requeue" | "requeuehold")) => {
            jobs::change(&session.await?, verb, words).await
        }
        Some("version") => {
            output::line(super::version(&session.await?.cluster).await?)?;
            Ok(ExitCode::SUCCESS)
        }
        Some("help") => output::line(super::options::help(&line)).map(|()| ExitCode::SUCCESS),
        Some(other) => Err(lacks(other)),
        None => Err(report::verbatim(format!("invalid keyword: {command}"))),
    }
}

async fn show(line: &CommandLine, words: &[String]) -> Result<ExitCode> {
    let first = words.first();
    let first = first.ok_or_else(|| report::verbatim("too few arguments for keyword:show"))?;
    let (entity, name) = match first.split_once('=') {
        Some((entity, name)) => (entity, Some(name)),
        None => (&**first, words.get(1).map(String::as_str)),
    };
    let session = Session::start(line);
    match meant(SHOWN, entity) {
        None => Err(report::verbatim(format!(
            "invalid entity:{first} for keyword:show"
        ))),
        Some(entity @ ("assoc_mgr" | "topology")) => Err(lacks(format_args!("show {entity}"))),
        _ if words.len() > 2 => Err(report::verbatim("too many arguments for keyword:show")),
        Some("hostnames") => hostlists::expand(name),
        Some("hostlist") => hostlists::compress(name, false),
        Some("hostlistsorted") => hostlists::compress(name, true),
        Some("config") => config::show(&session.await?).await,
        Some("jobs" | "jobid") => jobs::show(&session.await?, name).await,
        Some("licenses") => licenses::show(&session.await?, name).await,
        Some("nodes") => nodes::show(&session.await?, name).await,
        Some("partitions" | "partitionname") => partitions::show(&session.await?, name).await,
        Some("reservations" | "reservationname") => reservations::show(&session.await?, name).await,
        Some(other) => Err(lacks(format_args!("show {other}"))),
    }
}

async fn update(session: &Session, words: &[String]) -> Result<ExitCode> {
    let key_of = |word: &String| meant(UPDATED, word.split(['=', '+', '-']).next()?);
    let keys = Vec::from_iter(words.iter().filter_map(key_of));
    match UPDATED.iter().find(|(key, _)| keys.contains(key)) {
        Some(("JobId" | "JobName", _)) => jobs::update(session, words).await,
        Some(("NodeName", _)) => update_nodes::update(session, words).await,
        Some((other, _)) => Err(lacks(format_args!("update {other}="))),
        None => bail!("say what to update, with JobId= or NodeName="),
    }
}

fn lacks(command: impl Display) -> Error {
    anyhow!("this stand-in lacks `{command}`")
}

impl Session {
    async fn start(line: &CommandLine) -> Result<Self> {
        let name = Cluster::names(line);
        let cluster = Cluster::one(name.as_deref()).await?;
        // Of an option and `--hide`, the later counts.
        let is_on = |option: &str, by_default: bool| {
            (line.last_of(&[option, "hide"])).map_or(by_default, |last| last == option)
        };
        Ok(Self {
            release: cluster.release().await?,
            cluster,
            shows_all: is_on("all", defaults::variable("SCONTROL_ALL").is_some()),
            shows_details: is_on("details", false),
            shows_future: line.has("future") || defaults::variable("SCONTROL_FUTURE").is_some(),
            is_one_line: line.has("oneliner"),
            is_quiet: line.has("quiet"),
            time_format: TimeFormat::from_env(),
        })
    }

    /// Whether the server's scontrol is of this release or a later one.
    pub fn is_since(&self, major: u16, minor: u16) -> bool {
        self.release >= Release::new(major, minor)
    }

    /// Prints the records that were found under `name`, or under no name, or says that there are none.
    fn show_records(
        &self,
        noun: &str,
        name: Option<&str>,
        records: impl Iterator<Item = Record>,
    ) -> Result<ExitCode> {
        let mut records = records.peekable();
        if records.peek().is_none() {
            let (message, status) = match name {
                Some(name) => (format!("{noun} {name} not found"), 1),
                None => (format!("No {}s in the system", noun.to_lowercase()), 0),
            };
            if !self.is_quiet {
                output::line(report::shown(&message))?;
            }
            return Ok(status.into());
        }
        let (between, end) = match self.is_one_line {
            true => (" ", "\n"),
            false => ("\n   ", "\n\n"),
        };
        output::write(|out| {
            records.try_for_each(|record| {
                let lines = record.lines.iter().map(|line| report::shown(line));
                write!(out, "{}{end}", joined(lines, between))
            })
        })?;
        Ok(ExitCode::SUCCESS)
    }
}
