//! Listing, draining and reserving nodes.

mod list;
mod reservations;

use std::process::ExitCode;

use anyhow::Result;
pub use list::states::States;
use slurmrest::model::Hostlist;

use crate::{context::Context, outcomes};

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// List the nodes, with their states and what is in use
    Nodes(list::Arguments),
    /// Let nodes finish their jobs, but start no more
    Drain(OutOfService),
    /// Take nodes out of service now, which ends their jobs
    Down(OutOfService),
    /// Bring drained or down nodes back into service
    Resume {
        /// The nodes, such as cn[001-004],head
        nodes: Hostlist,
    },
    /// Let drained nodes take jobs again, but leave down ones down
    Undrain {
        /// The nodes, such as cn[001-004],head
        nodes: Hostlist,
    },
    /// Power nodes down once they are idle, on a site that saves power
    PowerDown {
        /// The nodes, such as cn[001-004],head
        nodes: Hostlist,
    },
    /// Power nodes up, on a site that saves power
    PowerUp {
        /// The nodes, such as cn[001-004],head
        nodes: Hostlist,
    },
    /// List the reservations, or create, update or delete one
    Reservations {
        #[command(subcommand)]
        action: Option<Box<reservations::Action>>,
    },
}

#[derive(Debug, clap::Args)]
pub struct OutOfService {
    /// The nodes, such as cn[001-004],head
    nodes: Hostlist,
    /// Why, for others to read
    #[arg(short, long, value_name = "TEXT")]
    reason: String,
}

impl Command {
    pub async fn run(self, context: &Context) -> Result<ExitCode> {
        let slurm = context.client().await?;
        let changed = match self {
            Self::Drain(drain) => slurm.drain_nodes(&drain.nodes, &drain.reason).await?,
            Self::Down(down) => slurm.set_nodes_down(&down.nodes, &down.reason).await?,
            Self::Resume { nodes } => slurm.resume_nodes(&nodes).await?,
            Self::Undrain { nodes } => slurm.undrain_nodes(&nodes).await?,
            Self::PowerDown { nodes } => slurm.power_down_nodes(&nodes).await?,
            Self::PowerUp { nodes } => slurm.power_up_nodes(&nodes).await?,
            Self::Nodes(arguments) => {
                arguments.run(context, &slurm).await?;
                return Ok(ExitCode::SUCCESS);
            }
            Self::Reservations { action } => {
                reservations::run(context, &slurm, action.map(|boxed| *boxed)).await?;
                return Ok(ExitCode::SUCCESS);
            }
        };
        outcomes::report(context, "node", outcomes::each(changed))
    }
}
