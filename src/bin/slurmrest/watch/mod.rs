//! Waiting for jobs, and telling a workflow engine or Prometheus how they are doing.

mod answer;
mod exporter;
mod logs;
mod options;
mod secret;
mod server;
mod sidecar;
mod signals;
mod status;
mod wait;

use std::process::ExitCode;

use anyhow::Result;

use crate::context::Context;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Wait until jobs are finished, or can never start
    #[command(after_help = wait::EXIT_STATUS)]
    Wait(wait::Arguments),
    /// Print a job's output, if this host sees its files
    ///
    /// A file of its own for standard error is printed on standard error. A terminal gets control
    /// characters as their escapes, and a pipe or a file the job's very bytes.
    Logs(logs::Arguments),
    /// Print running, success or failed for a job, as Snakemake wants
    Status(status::Arguments),
    /// Serve `status` from one poll for all jobs, as Snakemake's sidecar
    ///
    /// The first line printed is the value of SNAKEMAKE_CLUSTER_SIDECAR_VARS, by which `status`
    /// finds the sidecar. It listens on 127.0.0.1 until it gets SIGTERM or SIGINT.
    Sidecar(options::PollOptions),
    /// Serve the cluster's metrics to Prometheus, under the names that slurmctld uses from 25.11
    ///
    /// A scrape of /metrics is answered from memory, and costs Slurm nothing. The first line printed
    /// is the URL to scrape. It runs until it gets SIGTERM or SIGINT.
    Exporter(exporter::Arguments),
}

impl Command {
    pub async fn run(self, context: &Context) -> Result<ExitCode> {
        match self {
            Self::Wait(arguments) => arguments.run(context).await,
            Self::Logs(arguments) => arguments.run(context).await,
            Self::Status(arguments) => arguments.run(context).await,
            Self::Sidecar(poll) => sidecar::serve(context, &poll).await,
            Self::Exporter(arguments) => arguments.run(context).await,
        }
    }
}
