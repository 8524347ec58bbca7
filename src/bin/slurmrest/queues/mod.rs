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

/// The cluster of a config file that has this label, or its only one.
pub fn configured_cluster(
    _path: &std::path::Path,
    _label: Option<&str>,
) -> Result<slurmrest::ClientBuilder> {
    anyhow::bail!("this build reads no cluster file")
}
