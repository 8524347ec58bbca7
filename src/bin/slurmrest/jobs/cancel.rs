use std::process::ExitCode;

use anyhow::Result;
use futures_util::{StreamExt, stream};
use serde::Serialize;
use slurmrest::model::{JobId, Signal};

use crate::{context::Context, output};

/// Enough to keep the client's connections busy, and few enough that none waits out its deadline.
const AT_ONCE: usize = 20;

#[derive(Debug, clap::Args)]
pub struct Cancel {
    /// Jobs or whole arrays (42), array tasks (42_3, 42_[5-9]) or heterogeneous components (42+1)
    #[arg(required = true, value_name = "ID", value_parser = |text: &str| JobId::parse_list(text).map(Ids))]
    ids: Vec<Ids>,
    /// Send this signal, such as USR1, to the script and its steps instead
    #[arg(short, long)]
    signal: Option<Signal>,
}

#[derive(Debug, Clone)]
struct Ids(Vec<JobId>);

#[derive(Serialize)]
struct Outcome {
    id: JobId,
    error: Option<String>,
}

impl Cancel {
    /// Tries every job, and fails if Slurm refused any.
    pub async fn run(self, context: &Context) -> Result<ExitCode> {
        let slurm = context.client().await?;
        let send = async |id: JobId| {
            let outcome = match self.signal {
                Some(signal) => slurm.signal(id, signal).await,
                None => slurm.cancel(id).await,
            };
            let error = outcome
                .err()
                .map(|error| format!("{:#}", anyhow::Error::new(error)));
            if let Some(error) = &error {
                output::note(format_args!("error: {error}"));
            }
            Outcome { id, error }
        };
        let ids = self.ids.iter().flat_map(|ids| &ids.0).copied();
        let outcomes: Vec<_> = stream::iter(ids.map(send))
            .buffered(AT_ONCE)
            .collect()
            .await;
        if context.options.json {
            output::even_if_closed(output::json(&outcomes))?;
        }
        Ok(if outcomes.iter().any(|outcome| outcome.error.is_some()) {
            ExitCode::FAILURE
        } else {
            ExitCode::SUCCESS
        })
    }
}
