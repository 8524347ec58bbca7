//! `slurmrest status`: one of the three words that Snakemake understands.

use std::{process::ExitCode, time::Duration};

use anyhow::Result;
use slurmrest::model::JobId;

use super::{answer::Answer, options::FIRST_ANSWER_TIMEOUT, sidecar::SidecarAddress};
use crate::{context::Context, output, values::duration};

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// A job (42), a whole array (42), a task (42_3) or a heterogeneous component (42+1)
    id: JobId,
    /// How long an outage of Slurm may last, if there is no sidecar [default: 30s]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    patience: Option<Duration>,
}

impl Arguments {
    pub async fn run(self, context: &Context) -> Result<ExitCode> {
        let answer = match self.ask_sidecar(context).await? {
            Some(answer) => answer,
            None => self.ask_slurm(context).await?,
        };
        answer.note.iter().for_each(output::note);
        context.show(&answer, |answer| answer.status)?;
        Ok(ExitCode::SUCCESS)
    }

    async fn ask_sidecar(&self, context: &Context) -> Result<Option<Answer>> {
        match SidecarAddress::from_env(&context.options) {
            Some(sidecar) => sidecar.ask(self.id).await,
            None => Ok(None),
        }
    }

    async fn ask_slurm(&self, context: &Context) -> Result<Answer> {
        let watcher = context.client().await?.watcher();
        let patience = self.patience.unwrap_or(FIRST_ANSWER_TIMEOUT);
        let mut watch = watcher.patience(patience).watch(self.id);
        while let Some(event) = watch.next_event().await {
            if let Some(answer) = Answer::from_event(event) {
                return Ok(answer?);
            }
        }
        anyhow::bail!("the watcher stopped without an answer")
    }
}
