//! `squeue`.

mod fields;
pub mod files;
pub mod queue;
mod rows;
mod selection;
mod sort;
pub mod spelling;

use std::{env, io::Write, mem, process::ExitCode};

use anyhow::{Result, bail};
use fields::{FIELDS, Line, Style, Value};
use rows::Row;
use selection::Selection;
use slurmrest::model::{Job, Release, Timestamp};
use sort::Order;

use super::{
    Cluster, CommandLine, Opt,
    format::{self, Template, TimeFormat},
    listing::{self, Place},
    report,
};
use crate::output;

const NO_DUMPS: &str = "use `slurmrest jobs --json`";
const NO_FEDERATION: &str = "slurmrestd lists one cluster; name the clusters with -M";

#[rustfmt::skip]
pub const OPTIONS: &[Opt] = &[
    Opt::new("-j, --jobs[=IDS]", "Only these jobs"),
    Opt::new("-u, --user, --users=NAMES", "Only these users' jobs"),
    Opt::new("--me", "Only the jobs of the token's user"),
    Opt::new("--notme", "Only the jobs of others"),
    Opt::new("-n, --name=NAMES", "Only jobs with these names"),
    Opt::new("-t, --states=STATES", "Only jobs in these states, or `all`"),
    Opt::new("-A, -U, --accounts=NAMES", "Only jobs of these accounts"),
    Opt::new("-p, --partitions=NAMES", "Only jobs in these partitions"),
    Opt::new("-q, --qos=NAMES", "Only jobs with these QOS"),
    Opt::new("-R, --reservation=NAMES", "Only jobs in these reservations"),
    Opt::new("-L, --licenses=NAMES", "Only jobs that need these licences"),
    Opt::new("-w, --nodelist, --nodes, --node=NODES", "Only jobs on these nodes"),
    Opt::new("--running-over=TIME", "Only jobs that have run this long"),
    Opt::new("--running-under=TIME", "Only running jobs that have not"),
    Opt::new("-a, --all", "Also jobs in hidden partitions"),
    Opt::new("--hide", "Not jobs in hidden partitions"),
    Opt::new("-M, --clusters, --cluster=NAMES", "Ask these clusters, or `all`"),
    Opt::new("--local", "Leave out the jobs that a sibling in the federation has taken"),
    Opt::new("-o, --format=FORMAT", "The fields, by letter: '%.8i %j'"),
    Opt::new("-O, --Format=FORMAT", "The fields, by name: JobID:.8,Name"),
    Opt::new("-l, --long", "More fields"),
    Opt::new("--start", "When pending jobs are expected to start"),
    Opt::new("--only-job-state", "Only ids and states"),
    Opt::new("-S, --sort=LETTERS", "The order: P,t,-p"),
    Opt::new("-r, --array", "A line for each task of an array"),
    Opt::new("-P, --priority", "A line for each partition of a job"),
    Opt::new("-h, --noheader", "No header"),
    Opt::new("--noconvert", "Keep amounts in their own units"),
    Opt::new("--expand-patterns", "Fill in the patterns in file names"),
    Opt::new("-i, --iterate=SECONDS", "List again and again"),
    Opt::new("--helpformat", "List the letters of --format"),
    Opt::new("--helpFormat", "List the names of --Format"),
    Opt::lacking("--helpstate", "a wrong --states lists the states"),
    Opt::lacking("-s, --steps[=IDS]", "slurmrestd does not list running steps; use sacct"),
    Opt::lacking("--federation", NO_FEDERATION),
    Opt::lacking("--sibling, --sib", NO_FEDERATION),
    Opt::lacking("--json[=PARSER]", NO_DUMPS),
    Opt::lacking("--yaml[=PARSER]", NO_DUMPS),
    Opt::lacking("-v, --verbose", "it prints the real command's inner state"),
];

/// The options that older releases refuse.
const NEWER_OPTIONS: [(&str, Release); 5] = [
    ("only-job-state", Release::new(23, 11)),
    ("notme", Release::new(24, 5)),
    ("expand-patterns", Release::new(24, 5)),
    ("running-over", Release::new(25, 11)),
    ("running-under", Release::new(25, 11)),
];

/// The only options that may come with `--only-job-state`.
const WITH_ONLY_STATE: &str = "only-job-state jobs states clusters local format Format sort array \
                               noheader noconvert expand-patterns iterate hide";

const DEFAULT_FORMAT: &str = "%.18i %.9P %.8j %.8u %.2t %.10M %.6D %R";
const LONG_FORMAT: &str = "%.18i %.9P %.8j %.8u %.8T %.10M %.9l %.6D %R";
const START_FORMAT: &str = "%.18i %.9P %.8j %.8u %.2t %.19S %.6D %20Y %R";
const STATE_FORMAT: &str = "%.18i %.2t";

struct Listing<'a> {
    line: &'a CommandLine,
    selection: Selection,
    order: Order,
    has_header: bool,
}

pub async fn run(line: CommandLine) -> Result<ExitCode> {
    if line.has("helpformat") || line.has("helpFormat") {
        return list_fields(line.has("helpformat")).await;
    }
    check_combination(&line)?;
    let order = line.value_or("sort", env::var("SQUEUE_SORT").ok());
    let order = order.as_deref().or(line.has("start").then_some("S"));
    let table = Listing {
        selection: Selection::read(&line)?,
        order: Order::parse(order.unwrap_or(sort::DEFAULT))?,
        has_header: !line.has("noheader"),
        line: &line,
    };
    let print = async |cluster: &Cluster, place| table.print(cluster, place).await;
    listing::run(&line, print).await
}

impl Listing<'_> {
    async fn print(&self, cluster: &Cluster, place: Place) -> Result<()> {
        let release = cluster.release().await?;
        for (name, since) in NEWER_OPTIONS {
            if self.line.has(name) && release < since {
                bail!("the squeue of Slurm {release} has no --{name}");
            }
        }
        let mut rows = self.rows(cluster).await?;
        if place.is_named && self.has_header {
            listing::print_title(&cluster.name().await?, place.position)?;
        }
        let style = Style {
            release,
            now: Timestamp::now(),
            times: TimeFormat::from_env(),
            scale: self.line.scale(),
            expands_patterns: self.line.has("expand-patterns"),
        };
        self.order.sort(&mut rows, style.now);
        let (template, is_default) = self.template(release);
        // Without a header, nothing else would tell the clusters apart.
        let cluster_column = is_default && place.is_one_of_several && !self.has_header;
        let write_row = |out: &mut dyn Write, row: &Row| {
            if cluster_column {
                let name = row.job.details.cluster.as_deref().unwrap_or_default();
                write!(out, "{:10.10} ", report::shown(name))?;
            }
            let line = Line::new(row, &style);
            template.write_row(out, |field| (field.value)(&line))
        };
        output::write(|out| {
            if self.has_header {
                template.write_header(out)?;
            }
            let lists_each_task = self.lists_each_task();
            for mut row in rows {
                if !lists_each_task || row.tasks.is_none() {
                    write_row(out, &row)?;
                    continue;
                }
                if row.tasks.as_ref().is_some_and(|tasks| tasks.contains(':')) {
                    report::warning(
                        "like Slurm's, this omits the last task of a range with a step",
                    );
                    row.indices.pop();
                }
                for index in mem::take(&mut row.indices) {
                    row.become_task(index);
                    write_row(out, &row)?;
                }
            }
            Ok(())
        })
    }

    async fn rows(&self, cluster: &Cluster) -> Result<Vec<Row>> {
        let (slurm, selection) = (&cluster.client, &self.selection);
        let jobs = selection.fetch(slurm).await?.into_iter();
        let mut rows = Vec::from_iter(jobs.map(|job| match selection.is_only_state {
            true => Row::of_state(job, selection),
            false => Row::new(job, selection),
        }));
        if rows.iter().any(|row| is_cut_off(&row.job)) {
            report::not_given("all tasks of a scattered array, so some are missing");
        }
        if self.line.has("priority") || is_set("SQUEUE_PRIORITY") {
            let partitions = slurm.partitions().await?;
            let each = rows.iter().flat_map(|row| row.in_each(&partitions));
            rows = (each.filter(|row| selection.allows_partition(&row.job.partition))).collect();
        }
        if self.lists_each_task() {
            return Ok(rows);
        }
        Ok(rows::combine_pending_tasks(rows))
    }

    fn lists_each_task(&self) -> bool {
        self.line.has("array") || is_set("SQUEUE_ARRAY")
    }

    /// The format, and whether it is a default one that has room for the cluster's name.
    fn template(&self, release: Release) -> (Template<Value>, bool) {
        let line = self.line;
        let takes_variables = (line.last_of(&["format", "Format", "long", "start"])).is_none();
        let chosen = |option, variable| match takes_variables {
            true => env::var(variable).ok(),
            false => line.value(option).map(str::to_owned),
        };
        let letters = chosen("format", "SQUEUE_FORMAT");
        // `--start` has its way even over `--Format`.
        let letters = letters.or_else(|| line.has("start").then(|| START_FORMAT.to_owned()));
        let names = chosen("Format", "SQUEUE_FORMAT2");
        let is_default = letters.is_none() && names.is_none() && !line.has("only-job-state");
        let from_letters = |format: &str| Template::from_letters(format, FIELDS, release);
        let template = match (letters, names) {
            (Some(all), _) if all.eq_ignore_ascii_case("%all") => {
                from_letters(&every_letter(release))
            }
            (Some(letters), _) => from_letters(&letters),
            (None, Some(names)) => Template::from_names(&names, FIELDS, release),
            _ if line.has("only-job-state") => from_letters(STATE_FORMAT),
            _ if line.has("long") => from_letters(LONG_FORMAT),
            _ => from_letters(DEFAULT_FORMAT),
        };
        for name in &template.unknown {
            report::error(format_args!("Invalid job format specification: {name}"));
        }
        (template, is_default)
    }
}

fn check_combination(line: &CommandLine) -> Result<()> {
    for other in ["Format", "long"] {
        if line.has("format") && line.has(other) {
            bail!("--format is incompatible with --{other}");
        }
    }
    let mut given = line.options.iter().map(|(name, _)| *name);
    match given.find(|name| !WITH_ONLY_STATE.split(' ').any(|allowed| allowed == *name)) {
        Some(name) if line.has("only-job-state") => {
            bail!("--only-job-state is incompatible with --{name}")
        }
        _ => Ok(()),
    }
}

fn every_letter(release: Release) -> String {
    let letters = format::letters(FIELDS, release).into_iter();
    format::joined(letters.map(|letter| format!("%{letter}")), "|")
}

async fn list_fields(as_letters: bool) -> Result<ExitCode> {
    let release = Cluster::any()?.release().await?;
    let mut fields = Vec::from_iter(FIELDS.iter().filter(|field| field.exists_in(release)));
    fields.sort_by_key(|field| field.name.to_lowercase());
    let (words, per_line): (Vec<String>, _) = if as_letters {
        let letters = fields.iter().filter_map(|field| field.letter);
        (letters.map(|letter| format!("%{letter:5}")).collect(), 8)
    } else {
        let named = fields.iter().filter(|field| !field.name.is_empty());
        let names = named.map(|field| format!("{:20}", field.name));
        (names.collect(), 4)
    };
    (words.chunks(per_line)).try_for_each(|words| output::line(words.concat()))?;
    Ok(ExitCode::SUCCESS)
}

fn is_cut_off(job: &Job) -> bool {
    (job.array_tasks.as_ref()).is_some_and(|tasks| tasks.is_truncated())
}

fn is_set(variable: &str) -> bool {
    env::var_os(variable).is_some()
}
