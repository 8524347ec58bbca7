//! Real Slurm sites to test against.

/// What to do with a site.
#[derive(Debug, clap::Subcommand)]
pub enum Command {}

impl Command {
    pub fn run(self) -> anyhow::Result<()> {
        match self {}
    }
}

/// Options of the live suite.
#[derive(Debug, clap::Args)]
pub struct Live {}

impl Live {
    pub fn run(self) -> anyhow::Result<()> {
        anyhow::bail!("there is no live suite yet")
    }
}
