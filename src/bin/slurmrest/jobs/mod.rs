//! `jobs`, `job`, `nodes`, `submit` and `cancel`.

mod cancel;
mod list;
mod nodes;
mod show;
mod submit;

use std::process::ExitCode;

use anyhow::Result;
use slurmrest::model::{Hostlist, JobId};

use crate::context::Context;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// List the jobs that the controller holds, as squeue does
    Jobs(list::Filter),
    /// Show one job, whether it waits, runs or ended long ago
    Job {
        /// A job (42), an array task (42_3) or a heterogeneous component (42+1)
        id: JobId,
    },
    /// List the nodes, with their states and what is in use
    Nodes {
        /// Only these, such as cn[001-004],head
        names: Option<Hostlist>,
        /// Only those of this partition
        #[arg(short, long)]
        partition: Option<String>,
    },
    /// Submit a batch script as sbatch does, and print the job's id
    Submit(submit::Submit),
    /// Cancel jobs, or send them a signal
    Cancel(cancel::Cancel),
}

impl Command {
    pub async fn run(self, context: &Context) -> Result<ExitCode> {
        match self {
            Self::Jobs(filter) => list::jobs(context, &filter).await,
            Self::Job { id } => show::job(context, id).await,
            Self::Nodes { names, partition } => nodes::list(context, names, partition).await,
            Self::Submit(submit) => return submit.run(context).await,
            Self::Cancel(cancel) => return cancel.run(context).await,
        }?;
        Ok(ExitCode::SUCCESS)
    }
}
