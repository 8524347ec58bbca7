//! `sacct`.

mod fields;
mod line;
mod search;
mod selection;
pub(super) mod users;

use std::{
    collections::BTreeSet,
    io::{self, Write},
    process::ExitCode,
};

use anyhow::{Context as _, Result, bail, ensure};
use fields::Source;
use line::{Line, Look};
use search::Search;
use slurmrest::{
    Client,
    model::{JobRecord, Release, Timestamp},
};

use super::{
    Cluster, CommandLine, Opt,
    format::{Columns, Scale, Style, TimeFormat, Unit, joined, print_names},
    report,
};
use crate::{defaults, output};

#[rustfmt::skip]
pub const OPTIONS: &[Opt] = &[
    Opt::new("-A, --accounts=NAMES", "Only jobs charged to these accounts"),
    Opt::new("-L, --allclusters", "The jobs of every cluster"),
    Opt::new("-X, -t, --allocations", "No steps"),
    Opt::new("-a, --allusers", "Everyone's jobs"),
    Opt::new("--array", "A line for each pending task"),
    Opt::new("-x, --associations=IDS", "Only jobs of these associations"),
    Opt::new("-B, --batch-script", "Print the scripts of the jobs in --jobs"),
    Opt::new("-b, --brief", "The fields JobID, State and ExitCode"),
    Opt::new("-M, --clusters, --cluster=NAMES", "The jobs of these clusters, or of all"),
    Opt::new("-C, --constraints=TEXTS", "Only jobs with all of these in their constraint"),
    Opt::new("--delimiter=TEXT", "The delimiter of parsable output"),
    Opt::new("-D, --duplicates", "Every run of a job, not only its last"),
    Opt::new("-E, --endtime=TIME", "The end of the period"),
    Opt::new("--expand-patterns", "Fill in the patterns in StdIn, StdOut and StdErr"),
    Opt::new("-o, --format, --fields=FIELDS", "The fields, each as Name or Name%width"),
    Opt::new("-g, --group, --gid=NAMES", "Only jobs of these groups"),
    Opt::new("-h, --help", "Print this help"),
    Opt::new("-e, --helpformat, --help-fields", "List the fields that this server gives"),
    Opt::new("--helpstate", "List the states"),
    Opt::new("-j, --jobs=IDS", "Only these jobs or steps, such as 7,8_1,9.batch"),
    Opt::new("--local", "Only this cluster's jobs"),
    Opt::new("-l, --long", "Many fields"),
    Opt::new("--name=NAMES", "Only jobs with these names"),
    Opt::new("-I, --ncpus=MIN[-MAX]", "Only jobs that had this many CPUs"),
    Opt::new("-i, --nnodes=MIN[-MAX]", "Only jobs that had this many nodes"),
    Opt::new("--noconvert", "Keep amounts in the unit that they are counted in"),
    Opt::new("-N, --nodelist=NODES", "Only jobs that had one of these nodes"),
    Opt::new("-n, --noheader", "No header"),
    Opt::new("-p, --parsable", "End each value with the delimiter"),
    Opt::new("-P, --parsable2", "Put the delimiter between values"),
    Opt::new("-r, --partition=NAMES", "Only jobs of these partitions"),
    Opt::new("-q, --qos=NAMES", "Only jobs with these QOS"),
    Opt::new("-R, --reason=CODES", "Only jobs that last waited for these reasons"),
    Opt::new("-S, --starttime=TIME", "The start of the period"),
    Opt::new("-s, --state=STATES", "Only jobs that were in these states in the period"),
    Opt::new("-K, --timelimit-max=TIME", "With --timelimit-min, the longest time limit"),
    Opt::new("-k, --timelimit-min=TIME", "Only jobs with this time limit, or from this one"),
    Opt::new("-T, --truncate", "Clip times to the period"),
    Opt::new("--units=K|M|G|T|P", "Show amounts in this unit"),
    Opt::new("-U, --usage", "Print this help"),
    Opt::new("-u, --user, --uid=NAMES", "Only these users' jobs"),
    Opt::new("-v, --verbose", "Has no effect"),
    Opt::new("-W, --wckeys=NAMES", "Only jobs with these wckeys"),
    Opt::lacking("-c, --completion", "slurmrestd does not read the job completion log"),
    Opt::lacking("--env-vars", "slurmrestd does not give a past job's environment"),
    Opt::lacking("--federation", "name the clusters with -M"),
    Opt::lacking("-f, --file=FILE", "slurmrestd does not read the job completion log"),
    Opt::lacking("-F, --flags=FLAGS", "print the field Flags instead"),
    Opt::lacking("--helpreason", "see Slurm's page of job reason codes"),
    Opt::lacking("--json[=PARSER]", "use `slurmrest history --json`"),
    Opt::lacking("--use-local-uid", "print the field User instead"),
    Opt::lacking("--whole-hetjob[=yes|no]", "give the id of the whole job, or ID+OFFSET"),
    Opt::lacking("--yaml[=PARSER]", "use `slurmrest history --json`"),
];

const STATES: &str = "PENDING RUNNING SUSPENDED COMPLETED CANCELLED FAILED TIMEOUT NODE_FAIL \
    PREEMPTED BOOT_FAIL DEADLINE OUT_OF_MEMORY";

pub async fn run(line: CommandLine) -> Result<ExitCode> {
    if line.has("helpformat") {
        let release = Cluster::any()?.release().await?;
        return print_names(fields::served(release), 19);
    }
    if line.has("helpstate") {
        return print_names(STATES.split(' '), 19);
    }
    if let Some(word) = line.operands.first() {
        bail!("Unknown arguments: {word}");
    }
    let search = Search::new(&line, Timestamp::now())?;
    let databases = search::databases(&line).await?;
    let first = &databases.first().context("no cluster is named")?.0;
    let release = first.release().await?;
    let style = line.style(line.value("delimiter"));
    let columns = fields::columns(&format(&line)?, release, style)?;
    let mut look = look(&line, release)?;
    let jobs = search.run(&databases).await?;

    if line.has("batch-script") {
        output::write(|out| write_scripts(out, &jobs, &line))?;
        return Ok(ExitCode::SUCCESS);
    }
    look_up_numbers(&first.client, &columns, &jobs, &mut look).await?;
    let expands_arrays = line.has("array");
    let lines = jobs.iter().flat_map(|job| {
        let lines = Line::all_of(job, &look, expands_arrays);
        let shows_job = search.shows_job_line(job);
        lines.filter(move |line| shows_job || line.step.is_some())
    });
    columns.print(!line.has("noheader"), lines, fields::cell)?;
    Ok(ExitCode::SUCCESS)
}

fn format(line: &CommandLine) -> Result<String> {
    ensure!(
        !line.has("long") || !line.has("format"),
        "Options -o(--format) and -l(--long) are mutually exclusive"
    );
    let mut lists: Vec<&str> = line.values("format").collect();
    lists.extend(line.has("brief").then_some(fields::BRIEF));
    lists.extend(line.has("long").then_some(fields::LONG));
    if lists.is_empty() {
        return Ok(defaults::variable("SACCT_FORMAT").unwrap_or(fields::DEFAULT.into()));
    }
    Ok(lists.join(","))
}

fn look(line: &CommandLine, release: Release) -> Result<Look> {
    let scale = match line.value("units") {
        Some(unit) => {
            Scale::To(Unit::parse(unit).context("Invalid unit type; give K, M, G, T or P")?)
        }
        None => line.scale(),
    };
    Ok(Look {
        release,
        scale,
        times: TimeFormat::from_env(),
        now: Timestamp::now(),
        expands_patterns: line.has("expand-patterns"),
        user_ids: Default::default(),
        group_ids: Default::default(),
        qos_ids: Default::default(),
    })
}

/// Records name users and QOS where sacct prints their numbers. These are fetched only if they show.
async fn look_up_numbers(
    client: &Client,
    columns: &Columns<Source>,
    jobs: &[JobRecord],
    look: &mut Look,
) -> Result<()> {
    let shows = |name: &str, shortest: usize| {
        columns.columns.iter().any(|column| {
            let has_room =
                columns.style != Style::Aligned || column.width.unsigned_abs() as usize >= shortest;
            column.field.name == name && has_room
        })
    };
    let mut users = BTreeSet::new();
    for job in jobs {
        if shows("State", "CANCELLED by 1".len()) {
            let steps = job.steps.iter().flatten().map(|step| &step.cancelled_by);
            let cancellers = steps.chain([&job.cancelled_by]).flatten();
            users.extend(cancellers.map(String::as_str));
        }
        users.extend(job.user.as_deref().filter(|_| shows("UID", 0)));
    }
    look.user_ids = users::ids_of(client, users).await;
    if shows("GID", 0) {
        look.group_ids = users::group_ids(client, jobs).await;
    }
    if shows("QOSRAW", 0) && !jobs.is_empty() {
        let known = client.qos().await?.into_iter();
        look.qos_ids = known.map(|qos| (qos.name, qos.id)).collect();
    }
    Ok(())
}

fn write_scripts(out: &mut dyn Write, jobs: &[JobRecord], line: &CommandLine) -> io::Result<()> {
    for job in jobs {
        if !line.has("noheader") {
            writeln!(out, "Batch Script for {}\n{:-<80}", line::label(job), "")?;
        }
        let script = job.script.as_deref().unwrap_or("NONE\n");
        write!(
            out,
            "{}",
            joined(script.split('\n').map(report::shown), "\n")
        )?;
    }
    Ok(())
}
