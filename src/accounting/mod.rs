//! What jobs did and who used the cluster, without `sacct`, `seff` or `sreport`.
//!
//! ```no_run
//! # async fn run(slurm: slurmrest::Client, monday: slurmrest::model::Timestamp) -> slurmrest::Result<()> {
//! use futures_util::TryStreamExt;
//! use slurmrest::model::{HistoryFilter, JobState};
//!
//! let failures = HistoryFilter::default().since(monday).state(JobState::Failed);
//! let mut history = slurm.history(failures);
//! while let Some(record) = history.try_next().await? {
//!     println!("{} failed after {}", record.id, record.elapsed);
//! }
//! # Ok(()) }
//! ```
//!
//! Start from [`Client::history`](crate::Client::history), [`find_job`](crate::Client::find_job),
//! [`efficiency`](crate::Client::efficiency), [`usage`](crate::Client::usage),
//! [`balances`](crate::Client::balances) or [`account_tree`](crate::Client::account_tree).

mod balance;
mod calls;
mod efficiency;
mod find;
mod grouping;
mod history;
mod subtree;
mod tree;
mod usage;
mod windows;

pub use balance::{Balance, Balances};
pub use efficiency::{Efficiency, EfficiencyReport, JobEfficiency};
pub use find::FoundJob;
pub use history::History;
pub use tree::TreeRow;
pub use usage::UsageRequest;
