//! `sacctmgr`: its options, and which command its words mean.

mod add;
mod commit;
mod conditions;
mod delete;
mod dump;
mod fields;
mod modify;
mod order;
mod settings;
mod show;
mod words;

use std::process::ExitCode;

use anyhow::{Context as _, Result, bail, ensure};
use slurmrest::{Client, model::Release};

use self::words::Words;
use super::{
    Cluster, CommandLine, Opt,
    format::Style,
    keywords::{Keywords, meant},
    report, version,
};
use crate::output;

#[rustfmt::skip]
pub const OPTIONS: &[Opt] = &[
    Opt::new("-s, --associations", "Show users and accounts with their associations"),
    Opt::new("-h, --help", "Print this help"),
    Opt::new("-i, --immediate", "Write without asking"),
    Opt::new("-n, --noheader", "Print no header"),
    Opt::new("-o, --oneliner", "Does nothing, as in sacctmgr"),
    Opt::new("-p, --parsable", "End each value with |"),
    Opt::new("-P, --parsable2", "Put | between the values"),
    Opt::new("-Q, --quiet", "Does nothing: sacctmgr prints the same with it"),
    Opt::new("-r, --readonly", "Refuse to write"),
    Opt::lacking("--json[=PARSER]", "use slurmrest export"),
    Opt::lacking("--yaml[=PARSER]", "use slurmrest export"),
    Opt::lacking("-v, --verbose", "leave it out"),
];

/// Those that we lack are here too, so that an abbreviation means what it means to sacctmgr.
#[rustfmt::skip]
const COMMANDS: Keywords = &[
    ("add", 3), ("archive", 3), ("clear", 3), ("create", 3), ("delete", 3), ("dump", 3),
    ("help", 2), ("list", 3), ("load", 2), ("modify", 1), ("ping", 4), ("reconfigure", 4),
    ("remove", 3), ("rollup", 2), ("show", 3), ("shutdown", 4), ("update", 1), ("version", 4),
];

#[rustfmt::skip]
const ENTITIES: Keywords = &[
    ("associations", 2), ("accounts", 1), ("acct", 4), ("clusters", 2), ("configuration", 3),
    ("coordinators", 2), ("events", 1), ("federations", 1), ("instances", 1), ("job", 1),
    ("problems", 1), ("qos", 1), ("reservations", 4), ("resources", 1), ("runawayjobs", 2),
    ("stats", 1), ("tres", 3), ("transactions", 1), ("users", 1), ("wckeys", 1),
];

/// The database, and the options that every command heeds.
struct Session {
    slurm: Client,
    release: Release,
    style: Style,
    has_header: bool,
    is_immediate: bool,
    shows_associations: bool,
}

pub async fn run(line: CommandLine) -> Result<ExitCode> {
    let [typed, rest @ ..] = &line.operands[..] else {
        bail!("this stand-in has no prompt; give a command, such as `sacctmgr show users`");
    };
    let command = match meant(COMMANDS, typed) {
        Some("show" | "list") => "show",
        Some("add" | "create") => "add",
        Some("modify" | "update") => "modify",
        Some("delete" | "remove") => "delete",
        Some("dump") => return dump::run(&Session::start(&line).await?, &Words::read(rest)).await,
        Some("help") => return say(&super::options::help(&line), ExitCode::SUCCESS),
        Some("version") => return say(&version(&Cluster::any()?).await?, ExitCode::SUCCESS),
        Some(other) => bail!("this stand-in lacks `{other}`"),
        None => return Err(report::verbatim(format!("invalid keyword: {typed}"))),
    };
    let kinds = "associations, users, accounts, qos, clusters, tres or wckeys";
    let entity = rest.first().and_then(|typed| meant(ENTITIES, typed));
    let entity = entity.with_context(|| format!("say what to {command}: {kinds}"))?;
    let entity = if entity == "acct" { "accounts" } else { entity };
    ensure!(
        command == "show" || !line.has("readonly"),
        "--readonly forbids `{command}`"
    );
    let words = Words::read(&rest[1..]);
    let session = &Session::start(&line).await?;
    match (command, entity) {
        ("show", "associations") => show::associations(session, &words).await,
        ("show", "users") => show::users(session, &words).await,
        ("show", "accounts") => show::accounts(session, &words).await,
        ("show", "qos") => show::qos(session, &words).await,
        ("show", "clusters") => show::clusters(session, &words).await,
        ("show", "tres") => show::resources(session, &words).await,
        ("show", "wckeys") => show::wckeys(session, &words).await,
        ("add", "users") => add::users(session, &words).await,
        ("add", "accounts") => add::accounts(session, &words).await,
        ("add", "qos") => add::qos(session, &words).await,
        ("add", "coordinators") => add::coordinators(session, &words).await,
        ("modify", "users") => modify::users(session, &words).await,
        ("modify", "accounts") => modify::accounts(session, &words).await,
        ("modify", "qos") => modify::qos(session, &words).await,
        ("delete", "users") => delete::users(session, &words).await,
        ("delete", "accounts") => delete::accounts(session, &words).await,
        ("delete", "qos") => delete::qos(session, &words).await,
        ("delete", "coordinators") => delete::coordinators(session, &words).await,
        _ => bail!("this stand-in lacks `{command} {entity}`"),
    }
}

impl Session {
    async fn start(line: &CommandLine) -> Result<Self> {
        let cluster = Cluster::any()?;
        Ok(Self {
            release: cluster.release().await?,
            slurm: cluster.client,
            style: line.style(None),
            has_header: !line.has("noheader"),
            is_immediate: line.has("immediate"),
            shows_associations: line.has("associations"),
        })
    }

    /// Whether the server's sacctmgr is of this release or a later one.
    fn is_since(&self, major: u16, minor: u16) -> bool {
        self.release >= Release::new(major, minor)
    }
}

/// Prints lines that may hold text from Slurm, and passes `status` on.
fn say(text: &str, status: ExitCode) -> Result<ExitCode> {
    let mut lines = text.split_terminator('\n');
    output::even_if_closed(lines.try_for_each(|line| output::line(report::shown(line))))?;
    Ok(status)
}
