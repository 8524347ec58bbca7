//! The options that `wait` and `sidecar` share.

use std::time::Duration;

use anyhow::Result;
use slurmrest::watch::Watcher;

use crate::{
    context::Context,
    values::{WithEach, duration},
};

/// How long a command that has had no answer at all keeps trying. Its URL may just be wrong.
pub const FIRST_ANSWER_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Debug, clap::Args)]
pub struct PollOptions {
    /// The pause between polls [default: 2s]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    interval: Option<Duration>,
    /// How long an outage of Slurm may last [default: 10m]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    pub patience: Option<Duration>,
}

impl PollOptions {
    pub async fn watcher(&self, context: &Context) -> Result<Watcher> {
        let watcher = context.client().await?.watcher();
        Ok(watcher
            .with_each(self.interval, Watcher::interval)
            .with_each(self.patience, Watcher::patience))
    }
}
