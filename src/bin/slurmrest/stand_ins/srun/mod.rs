//! `srun`. slurmrestd starts no steps, so it works only inside a job that the mock runs.

mod step;

use std::{ffi::OsString, process::ExitCode, sync::LazyLock};

use anyhow::{Result, bail};
use slurmrest::model::SbatchOption;

use super::{CommandLine, Opt, answer_common_options, real};
use crate::defaults;

const NO_EFFECT: &str = "Has no effect in the mock";
const NOT_IN_MOCK: &str = "the mock only runs one command for each task";

#[rustfmt::skip]
const OWN_OPTIONS: &[Opt] = &[
    Opt::new("-h, --help", "Print this help"),
    Opt::new("-l, --label", "Start each line of output with the task's number"),
    Opt::new("-K, --kill-on-bad-exit[=0|1]", "End all tasks if one fails"),
    Opt::new("-u, --unbuffered", "Output is never buffered in the mock"),
    Opt::new("-E, --preserve-env", NO_EFFECT),
    Opt::new("-I, --immediate[=SECONDS]", NO_EFFECT),
    Opt::new("-W, --wait=SECONDS", NO_EFFECT),
    Opt::new("-X, --disable-status", NO_EFFECT),
    Opt::new("-r, --relative=NODE", NO_EFFECT),
    Opt::new("--cpu-bind, --cpu_bind=TYPE", NO_EFFECT),
    Opt::new("--exact", NO_EFFECT),
    Opt::new("--jobid=ID", NO_EFFECT),
    Opt::new("--mpi=TYPE", NO_EFFECT),
    Opt::new("--overlap", NO_EFFECT),
    Opt::lacking("-i, --input=FILE", NOT_IN_MOCK),
    Opt::lacking("--bcast[=PATH]", NOT_IN_MOCK),
    Opt::lacking("--het-group=GROUPS", NOT_IN_MOCK),
    Opt::lacking("--multi-prog", NOT_IN_MOCK),
    Opt::lacking("--pty[=SIZE]", NOT_IN_MOCK),
];

/// The options for resources are those of sbatch.
static OPTIONS: LazyLock<Vec<Opt>> = LazyLock::new(|| {
    let is_own = |row: &Opt| OWN_OPTIONS.iter().any(|own| own.name() == row.name());
    let shared = SbatchOption::all().iter().map(Opt::of_sbatch);
    (OWN_OPTIONS.iter().cloned())
        .chain(shared.filter(|row| !is_own(row)))
        .collect()
});

pub async fn run(words: Vec<OsString>) -> Result<ExitCode> {
    let read = CommandLine::parse_up_to_program(&OPTIONS, words);
    if let Ok((line, _)) = &read
        && answer_common_options(line).await?
    {
        return Ok(ExitCode::SUCCESS);
    }
    match defaults::variable(real::MOCK_JOB) {
        Some(folder) => {
            let (line, command) = read?;
            step::run(folder.as_ref(), &line, &command).await
        }
        None if defaults::variable("SLURM_JOB_ID").is_some() => bail!(
            "slurmrestd cannot start job steps, and Slurm's own srun is not on this job's PATH; \
             add its folder to the PATH that the job is submitted with"
        ),
        None => bail!(
            "slurmrestd cannot start job steps; submit the command with sbatch, in whose job srun \
             is Slurm's own"
        ),
    }
}
