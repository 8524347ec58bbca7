//! Stand-ins for Slurm's commands. The program acts as one when it is run under that name.

mod cluster;
mod format;
mod keywords;
pub mod links;
mod listing;
mod options;
pub mod real;
mod report;
mod sacct;
mod sacctmgr;
mod sbatch;
mod scancel;
mod scontrol;
mod sinfo;
mod site;
mod squeue;
mod srun;
mod sshare;

use std::{
    ffi::OsString,
    path::Path,
    process::ExitCode,
    time::{Duration, Instant},
};

use anyhow::Result;
use cluster::Cluster;
use futures_util::{FutureExt, future::LocalBoxFuture};
use options::{CommandLine, Opt};

use crate::output;

type Running = LocalBoxFuture<'static, Result<ExitCode>>;

pub struct StandIn {
    name: &'static str,
    /// How the real command starts to say that it cannot reach its daemon. Programs look for this.
    outage: &'static str,
    start: fn(Vec<OsString>) -> Running,
}

/// A stand-in whose module has a table of `OPTIONS`, and a `run` that takes what they matched.
macro_rules! stand_in {
    ($module:ident, $outage:expr) => {
        StandIn {
            name: stringify!($module),
            outage: $outage,
            start: |words| with_options($module::OPTIONS, words, $module::run).boxed_local(),
        }
    };
}

static STAND_INS: &[StandIn] = &[
    StandIn {
        name: "sbatch",
        outage: "sbatch: error: Batch job submission failed: Unable to contact slurm controller \
                 (connect failure)",
        start: |words| sbatch::run(words).boxed_local(),
    },
    StandIn {
        name: "srun",
        outage: "srun: error: Unable to contact slurm controller (connect failure)",
        start: |words| srun::run(words).boxed_local(),
    },
    stand_in!(
        sacct,
        "sacct: error: Problem talking to the database: Connection refused"
    ),
    stand_in!(
        sacctmgr,
        "sacctmgr: error: Problem talking to the database: Connection refused"
    ),
    stand_in!(
        scancel,
        "scancel: error: Unable to contact slurm controller (connect failure)"
    ),
    stand_in!(
        scontrol,
        "scontrol: error: Unable to contact slurm controller (connect failure)"
    ),
    stand_in!(
        sinfo,
        "slurm_load_partitions: Unable to contact slurm controller (connect failure)"
    ),
    stand_in!(
        squeue,
        "slurm_load_jobs error: Unable to contact slurm controller (connect failure)"
    ),
    stand_in!(
        sshare,
        "sshare: error: Unable to contact slurm controller (connect failure)"
    ),
];

impl StandIn {
    /// The stand-in that a program's path names, if any.
    pub fn named(program: &Path) -> Option<&'static Self> {
        let name = program.file_stem()?;
        STAND_INS.iter().find(|stand_in| name == stand_in.name)
    }

    pub async fn run(&'static self, words: Vec<OsString>) -> ExitCode {
        report::speak_as(self);
        let outcome = match real::hand_over(self.name, &words) {
            Ok(()) => (self.start)(words).await,
            Err(error) => Err(error),
        };
        outcome.unwrap_or_else(|error| report::failure(&error))
    }
}

async fn with_options(
    table: &'static [Opt],
    words: Vec<OsString>,
    run: impl AsyncFnOnce(CommandLine) -> Result<ExitCode>,
) -> Result<ExitCode> {
    let line = CommandLine::parse(table, words)?;
    if answer_common_options(&line).await? {
        return Ok(ExitCode::SUCCESS);
    }
    run(line).await
}

/// Answers `--help`, `--usage` or `--version`. Returns false if none was given.
async fn answer_common_options(line: &CommandLine) -> Result<bool> {
    if line.has("help") || line.has("usage") {
        output::line(options::help(line))?;
    } else if line.has("version") {
        output::line(version(&Cluster::any()?).await?)?;
    } else {
        return Ok(false);
    }
    Ok(true)
}

/// Debian's build calls itself `slurm-wlm`, which shows only in the folder of its plugins. The
/// release is what programs read, so a controller that does not answer is not waited for.
async fn version(cluster: &Cluster) -> Result<String> {
    let release = cluster.release().await?;
    let client = (cluster.client).with_deadline(Instant::now() + Duration::from_secs(2));
    let settings = client.configuration().await.unwrap_or_default();
    let is_debians = (settings.get("PluginDir")).is_some_and(|path| path.ends_with("/slurm-wlm"));
    let package = if is_debians { "slurm-wlm" } else { "slurm" };
    Ok(format!("{package} {release}"))
}
