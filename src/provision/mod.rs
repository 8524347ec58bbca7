//! Declare QOS, accounts, users and their limits; see what differs; make the database match.
//!
//! Nothing changes that the [`Declaration`] does not name, and nothing is removed unless it is
//! marked absent, or left out of an account's [exact users](Declaration::exact_users). The same holds
//! for the calls that write one record, such as [`Client::change_association`].
//!
//! ```no_run
//! # async fn run(slurm: slurmrest::Client) -> slurmrest::Result<()> {
//! use slurmrest::model::{AssociationKey, AssociationSettings};
//! use slurmrest::provision::Declaration;
//!
//! let limits = AssociationSettings::default().max_jobs(4);
//! let guest = AssociationKey::user("guest", "physics");
//! let declaration = Declaration::default().association(&guest, &limits);
//! let plan = slurm.plan(&declaration).await?;
//! println!("{plan}");
//! slurm.apply(&plan, |_steps_sent| {}).await.into_result()?;
//! # Ok(()) }
//! ```

mod active_jobs;
mod apply;
mod declaration;
mod execution;
mod export;
#[cfg(feature = "yaml")]
mod file;
mod logins;
mod operation;
mod plan;
mod planner;
mod problems;
mod record;
mod report;
mod scope;
mod send;
mod single;
mod state;
mod step;
mod tree;
mod wckeys;

pub use declaration::Declaration;
pub use export::Export;
pub use plan::Plan;
pub use record::Record;
pub use report::Report;
pub use step::{Action, Outcome, SettingChange, Step};

#[cfg(doc)]
use crate::Client;
