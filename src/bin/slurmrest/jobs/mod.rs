//! Listing, showing, submitting and controlling jobs.

mod columns;
mod control;
mod filter;
mod list;
mod show;
pub mod submit;
mod why;

use std::process::ExitCode;

use anyhow::Result;
use slurmrest::{Client, model::JobId};

use crate::context::Context;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// List the jobs that the controller holds, as squeue does
    Jobs(list::Arguments),
    /// Show one job, whether it waits, runs or ended long ago
    Job {
        /// A job (42), an array task (42_3) or a heterogeneous component (42+1)
        id: JobId,
    },
    /// Explain why a job has not started, and whether it ever will
    Why {
        /// A job (42), an array task (42_3) or a heterogeneous component (42+1)
        id: JobId,
    },
    /// Submit a batch script as sbatch does, and print the job's id
    Submit(submit::Submit),
    /// Change jobs, such as their time limit or partition
    Update(control::Update),
    /// Keep jobs from starting
    Hold(control::Jobs),
    /// Let held jobs start
    Release(control::Jobs),
    /// Send running or finished jobs back to the queue
    Requeue(control::Jobs),
    /// Cancel jobs, or send them a signal
    Cancel(control::Cancel),
}

impl Command {
    pub async fn run(self, context: &Context) -> Result<ExitCode> {
        let succeed = |()| ExitCode::SUCCESS;
        match self {
            Self::Jobs(arguments) => arguments.run(context).await.map(succeed),
            Self::Job { id } => show::job(context, id).await.map(succeed),
            Self::Why { id } => why::why(context, id).await.map(succeed),
            Self::Submit(submit) => submit.run(context).await,
            Self::Update(update) => update.run(context).await,
            Self::Hold(jobs) => jobs.each(context, Client::hold_job).await,
            Self::Release(jobs) => jobs.each(context, Client::release_job).await,
            Self::Requeue(jobs) => jobs.each(context, Client::requeue).await,
            Self::Cancel(cancel) => cancel.run(context).await,
        }
    }
}
