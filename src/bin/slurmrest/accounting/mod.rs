//! `history`, `eff`, `usage`, `balance`, `shares` and `tree`.

mod balance;
mod columns;
mod eff;
mod history;
mod period;
mod render;
mod tree;
mod usage;

use std::process::ExitCode;

use anyhow::Result;

use crate::context::Context;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// List past and present jobs from the accounting database, like sacct
    #[command(after_help = period::HELP)]
    History(history::Arguments),
    /// Show how well jobs used the CPUs, memory and time that they reserved, like seff
    #[command(after_help = period::HELP)]
    Eff(eff::Arguments),
    /// Show who was allocated how much in a period, like sreport
    #[command(after_help = period::HELP)]
    Usage(usage::Arguments),
    /// Show what is used and what is left of allocations (GrpTRESMins)
    Balance(balance::Arguments),
    /// Show the fair-share figures of accounts and users, like sshare
    Shares(tree::Subtree),
    /// Show the account tree, with limits and coordinators
    Tree(tree::Subtree),
}

impl Command {
    pub async fn run(self, context: &Context) -> Result<ExitCode> {
        match self {
            Self::History(arguments) => arguments.run(context).await,
            Self::Eff(arguments) => arguments.run(context).await,
            Self::Usage(arguments) => arguments.run(context).await,
            Self::Balance(arguments) => arguments.run(context).await,
            Self::Shares(subtree) => tree::shares(context, &subtree).await,
            Self::Tree(subtree) => tree::accounts(context, &subtree).await,
        }?;
        Ok(ExitCode::SUCCESS)
    }
}
