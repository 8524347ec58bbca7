//! Waiting for jobs, and telling a workflow engine how they are doing.

mod sidecar;
mod status;
mod wait;

use std::{process::ExitCode, time::Duration};

use anyhow::Result;
use slurmrest::watch::Watcher;

use crate::context::{Context, duration};

/// How long a command that has had no answer at all keeps trying. Its URL may just be wrong.
const FIRST_ANSWER: Duration = Duration::from_secs(30);

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Wait until jobs are finished
    #[command(after_help = wait::EXIT_STATUS)]
    Wait(wait::Arguments),
    /// Print running, success or failed for a job, as Snakemake wants
    Status(status::Arguments),
    /// Serve `status` from one poll for all jobs, as Snakemake's sidecar
    ///
    /// The first line printed is the value of SNAKEMAKE_CLUSTER_SIDECAR_VARS, by which `status`
    /// finds the sidecar. It listens on 127.0.0.1 until it gets SIGTERM or SIGINT.
    Sidecar(Pace),
}

#[derive(Debug, clap::Args)]
pub struct Pace {
    /// The pause between polls [default: 2s]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    interval: Option<Duration>,
    /// How long an outage of Slurm may last [default: 10m]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    patience: Option<Duration>,
}

impl Command {
    pub async fn run(self, context: &Context) -> Result<ExitCode> {
        match self {
            Self::Wait(arguments) => arguments.run(context).await,
            Self::Status(arguments) => arguments.run(context).await,
            Self::Sidecar(pace) => sidecar::serve(context, &pace).await,
        }
    }
}

impl Pace {
    async fn watcher(&self, context: &Context) -> Result<Watcher> {
        let mut watcher = context.client().await?.watcher();
        if let Some(interval) = self.interval {
            watcher = watcher.interval(interval);
        }
        if let Some(patience) = self.patience {
            watcher = watcher.patience(patience);
        }
        Ok(watcher)
    }
}

/// An error with its sources, on one line.
fn explain(error: &slurmrest::Error) -> String {
    format!("{:#}", anyhow::Error::new(error.clone()))
}
