//! Declare QOS, accounts, users and their limits in a file; see what differs; make it so.
//!
//! Nothing changes that the file does not name, and nothing is removed unless it is marked absent.
//! The same holds for the single calls, such as [`Client::change_association`].
//!
//! ```no_run
//! # async fn run(slurm: slurmrest::Client) -> slurmrest::Result<()> {
//! use slurmrest::provision::Declaration;
//!
//! let declaration: Declaration = "users: [{name: guest, account: physics, max_jobs: 4}]".parse()?;
//! let plan = slurm.plan(&declaration).await?;
//! println!("{plan}");
//! slurm.apply(&plan, |_steps_sent| {}).await.into_result()?;
//! # Ok(()) }
//! ```

mod apply;
mod declaration;
mod export;
mod file;
mod plan;
mod planner;
mod problems;
mod report;
mod send;
mod single;
mod state;
mod step;
mod tree;

pub use declaration::Declaration;
pub use export::Export;
pub use plan::Plan;
pub use report::{Outcome, Report};
pub use step::{Action, Step};

#[cfg(doc)]
use crate::Client;
