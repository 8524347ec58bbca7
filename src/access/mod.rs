//! What a user may submit to: accounts, partitions and QOS, as slurmctld would decide.
//!
//! ```no_run
//! use slurmrest::access::Combination;
//!
//! # async fn run(slurm: slurmrest::Client) -> slurmrest::Result<()> {
//! let access = slurm.access().user("chemist").await?;
//! for option in access.options() {
//!     println!("{option}");
//! }
//! for reason in access.check(Combination::default().partition("gpu")).reasons {
//!     println!("{reason}");
//! }
//! # Ok(()) }
//! ```
//!
//! The rules are pure functions over a [`Snapshot`], which a portal can keep and ask about many users.

mod chain;
mod choice;
mod demand;
mod fetch;
mod groups;
mod limit_checks;
mod limit_fields;
mod limits;
mod menu;
mod names;
mod placement;
mod precedence;
mod rules;
mod site;
mod snapshot;
mod submitter;
mod unchecked;
mod user;
mod verdict;

pub use choice::{Assignment, Choice, Combination, IsDefault};
pub(crate) use demand::Demand;
pub use fetch::Access;
pub(crate) use limit_fields::Measure;
pub use limits::{Bound, Level, Limits};
pub use menu::MenuItem;
pub use snapshot::{Snapshot, SnapshotBuilder};
pub use unchecked::Unchecked;
pub use user::UserAccess;
pub use verdict::{Reason, Rule, Verdict};

pub use crate::why::{Explanation, ReachedLimit};
