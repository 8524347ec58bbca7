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
