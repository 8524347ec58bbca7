//! What a user may submit to: accounts, partitions and QOS, as slurmctld would decide.
//!
//! ```no_run
//! use slurmrest::access::Combination;
//!
//! # async fn run(slurm: slurmrest::Client) -> slurmrest::Result<()> {
//! let access = slurm.access().user("chemist").await?;
//! for option in access.options() {
//!     println!("{:?} {:?} {:?}: {}", option.account, option.partition, option.qos, option.verdict);
//! }
//! for reason in access.check(Combination::default().partition("gpu")).reasons {
//!     println!("{reason}");
//! }
//! # Ok(()) }
//! ```
//!
//! The rules are pure functions over a [`Snapshot`], which a portal can keep and ask about many users.

mod choice;
mod fetch;
mod groups;
mod limits;
mod menu;
mod placement;
mod precedence;
mod rules;
mod snapshot;
mod standing;
mod unchecked;
mod user;

pub use choice::{Choice, Combination, IsDefault, Reason, Rule, Verdict};
pub use fetch::Access;
pub use limits::{Bound, Level, Limits};
pub use menu::MenuItem;
pub use snapshot::{Snapshot, SnapshotBuilder};
pub use unchecked::Unchecked;
pub use user::UserAccess;
