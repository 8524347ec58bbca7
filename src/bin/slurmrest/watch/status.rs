//! `slurmrest status`: one of the three words that Snakemake understands.

use std::{fmt, process::ExitCode, time::Duration};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use slurmrest::{
    Error, ErrorKind,
    model::JobId,
    watch::{Event, Status},
};

use super::{FIRST_ANSWER, explain, sidecar::Contact};
use crate::{
    context::{Context, duration},
    output,
};

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// A job (42), a whole array (42), a task (42_3) or a heterogeneous component (42+1)
    id: JobId,
    /// How long an outage of Slurm may last, if there is no sidecar [default: 30s]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    patience: Option<Duration>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Answer {
    pub status: Word,
    /// Why the word is not simply what Slurm says now.
    pub note: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Word {
    Running,
    Success,
    Failed,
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
        match Contact::from_env(&context.options) {
            Some(sidecar) => sidecar.ask(self.id).await,
            None => Ok(None),
        }
    }

    async fn ask_slurm(&self, context: &Context) -> Result<Answer> {
        let watcher = context.client().await?.watcher();
        let patience = self.patience.unwrap_or(FIRST_ANSWER);
        let mut watch = watcher.patience(patience).watch(self.id);
        while let Some(event) = watch.next_event().await {
            if let Some(answer) = Answer::to(event) {
                return Ok(answer?);
            }
        }
        anyhow::bail!("the watcher stopped without an answer")
    }
}

impl Answer {
    /// What to say on this news, unless it is that there is no news.
    pub fn to(event: Event) -> Option<Result<Self, Error>> {
        match event {
            Event::Changed(status) => Some(Ok(Self::of(&status))),
            // An error would abort the whole workflow, and this job will never deliver.
            Event::Abandoned { cause, .. } if cause.kind() == ErrorKind::NotFound => {
                Some(Ok(Self::despite(Word::Failed, &cause)))
            }
            Event::Abandoned { cause, .. } => Some(Err(cause)),
            _ => None,
        }
    }

    pub fn despite(status: Word, cause: &Error) -> Self {
        let note = Some(explain(cause));
        Self { status, note }
    }

    fn of(status: &Status) -> Self {
        let status = match (status.is_finished(), status.succeeded()) {
            (false, _) => Word::Running,
            (true, true) => Word::Success,
            (true, false) => Word::Failed,
        };
        Self { status, note: None }
    }
}

impl fmt::Display for Word {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Running => "running",
            Self::Success => "success",
            Self::Failed => "failed",
        })
    }
}
