use std::process::ExitCode;

use anyhow::Result;

use crate::context::Context;

#[derive(Debug, clap::Subcommand)]
pub enum Command {}

impl Command {
    pub async fn run(self, _context: &Context) -> Result<ExitCode> {
        match self {}
    }
}

/// The sample site behind `--demo`.
pub struct Demo;

impl Demo {
    pub async fn start() -> Result<Self> {
        anyhow::bail!("this build has no sample site")
    }

    pub fn client_builder(&self) -> slurmrest::ClientBuilder {
        slurmrest::ClientBuilder::default()
    }
}
