//! `sbatch`: what `slurmrest submit` does, with sbatch's output and exit statuses.

use std::{ffi::OsString, process::ExitCode, sync::LazyLock, time::Duration};

use anyhow::{Error, Result};
use slurmrest::{
    Client,
    model::{JobSpec, SbatchOption, Submitted},
};

use super::{Cluster, CommandLine, Opt, answer_common_options, report};
use crate::{defaults, jobs::submit, output};

/// sbatch's status for an option that it cannot read.
const BAD_OPTION: u8 = 255;
/// Slurm's numbers for a controller that takes no job now, but may soon.
const QUEUE_FULL: [i32; 2] = [11, 2007];
/// The options for whose bad values the status is 1: its counts, and those that it checks later.
const WITH_STATUS_1: &str = "array core-spec cores-per-socket cpus-per-gpu cpus-per-task \
    extra-node-info hint mincpus ntasks ntasks-per-core ntasks-per-gpu ntasks-per-node \
    ntasks-per-socket ntasks-per-tres propagate resv-ports sockets-per-node switches thread-spec \
    threads-per-core wait-all-nodes";
/// The library's words for such mistakes in a script or a variable, which it tells in no other way.
const WORDS_FOR_STATUS_1: [&str; 5] = [
    "the job script is",
    "the job script must",
    "is not a whole number",
    "--array: ",
    " excludes --",
];
const MAX_RETRIES: u64 = 15;

static OPTIONS: LazyLock<Vec<Opt>> = LazyLock::new(|| {
    let own = [
        Opt::new("--wrap=COMMAND", "Run a shell command instead of a script"),
        Opt::new("-h, --help", "Print this help"),
        Opt::lacking(
            "--test-only",
            "slurmrestd cannot test a job without submitting it",
        ),
    ];
    (SbatchOption::all().iter().map(Opt::of_sbatch).chain(own)).collect()
});

pub async fn run(words: Vec<OsString>) -> Result<ExitCode> {
    let (lines, script) = match read_components(words) {
        Ok(read) => read,
        Err(error) => return Ok(bad_option(&error)),
    };
    for line in &lines {
        if answer_common_options(line).await? {
            return Ok(ExitCode::SUCCESS);
        }
    }
    submit(&lines, script).await.or_else(|error| {
        let status = defaults::variable("SLURM_EXIT_ERROR").and_then(|text| text.parse().ok());
        let Some(status @ 1..=u8::MAX) = status else {
            return Err(error);
        };
        report::failure(&error);
        Ok(status.into())
    })
}

/// The options of each component of the job, and the script with its arguments.
fn read_components(mut words: Vec<OsString>) -> Result<(Vec<CommandLine>, Vec<OsString>)> {
    let mut lines = Vec::new();
    loop {
        let (line, rest) = CommandLine::parse_up_to_program(&OPTIONS, words)?;
        lines.push(line);
        match rest.split_first() {
            Some((colon, after)) if colon == ":" => words = after.to_vec(),
            _ => return Ok((lines, rest)),
        }
    }
}

async fn submit(lines: &[CommandLine], script: Vec<OsString>) -> Result<ExitCode> {
    let wrap = lines.iter().rev().find_map(|line| line.value("wrap"));
    let components = lines.iter().map(job_options).collect();
    let spec = submit::job_spec(components, wrap.map(str::to_owned), script)?;
    let names = match spec.value_of("clusters") {
        Ok(names) => names,
        Err(error) if is_bad_option(lines, &error) => return Ok(bad_option(&error.into())),
        Err(error) => return Err(error.into()),
    };
    let is_parsable = spec.value_of("parsable")?.is_some();
    let must_wait = spec.value_of("wait")?.is_some();

    let clusters = Cluster::chosen(names.as_deref()).await?;
    let cluster = &clusters[0];
    // An outage that is found now is known to have left no job behind.
    cluster.release().await?;
    let name = match names {
        Some(_) => Some(cluster.name().await?),
        None => None,
    };
    if let Some(name) = name.as_ref().filter(|_| clusters.len() > 1) {
        report::warning(format_args!(
            "the job goes to {name}, without checking which cluster could start it first"
        ));
    }
    // A label of the cluster file need not be Slurm's name, which the library would check.
    let job = send(&cluster.client, spec.option("clusters", "")).await?;
    job.warnings.iter().for_each(report::warning);
    if !lines.iter().any(|line| line.has("quiet")) {
        for message in &job.messages {
            output::to_stderr(format_args!("sbatch: {message}"));
        }
        output::even_if_closed(output::line(match (is_parsable, name) {
            (true, None) => job.id.to_string(),
            (true, Some(name)) => format!("{};{name}", job.id),
            (false, None) => format!("Submitted batch job {}", job.id),
            (false, Some(name)) => format!("Submitted batch job {} on cluster {name}", job.id),
        }))?;
    }
    if !must_wait {
        return Ok(ExitCode::SUCCESS);
    }
    submit::exit_code_of(&cluster.client, job.id).await
}

fn job_options(line: &CommandLine) -> Vec<(&'static str, String)> {
    let options = line.options.iter().filter(|(name, _)| *name != "wrap");
    Vec::from_iter(options.map(|(name, value)| (*name, value.clone().unwrap_or_default())))
}

/// Like sbatch, it waits about two minutes for room in a full queue.
async fn send(client: &Client, spec: JobSpec) -> Result<Submitted> {
    let mut retries = 0;
    loop {
        let error = match client.submit_with_messages(spec.clone()).await {
            Ok(job) => return Ok(job),
            Err(error) => error,
        };
        let is_full = (error.slurm_number()).is_some_and(|number| QUEUE_FULL.contains(&number));
        if !is_full || error.may_have_applied() || retries == MAX_RETRIES {
            return Err(refusal(error));
        }
        report::warning("the controller takes no job now; retrying");
        retries += 1;
        tokio::time::sleep(Duration::from_secs(retries)).await;
    }
}

/// Programs look for sbatch's own line, so it comes before our explanation.
fn refusal(error: slurmrest::Error) -> Error {
    let line =
        report::slurm_text(&error).map(|text| format!("Batch job submission failed: {text}"));
    let error = Error::new(error);
    if let Some(line) = line.filter(|_| !report::is_outage(&error)) {
        report::error(line);
    }
    error
}

/// Whether sbatch has the status [`BAD_OPTION`] for a job that cannot be read. That depends on the
/// option at fault, which is the first that is refused on its own.
fn is_bad_option(lines: &[CommandLine], error: &slurmrest::Error) -> bool {
    let is_refused = |(name, value): &(&str, String)| {
        let alone = JobSpec::command("true").option(name, value);
        alone.value_of(name).is_err()
    };
    if let Some((name, _)) = lines.iter().flat_map(job_options).find(is_refused) {
        return !WITH_STATUS_1.split(' ').any(|known| known == name);
    }
    let message = error.to_string();
    !WORDS_FOR_STATUS_1
        .iter()
        .any(|words| message.contains(words))
}

fn bad_option(error: &Error) -> ExitCode {
    report::failure(error);
    BAD_OPTION.into()
}
