//! Slurm's objects as plain data, the same on every release.
//!
//! Slurm's sentinels and units do not appear here. What a server does not reveal is `None`, never a
//! guess. The serde form of these types is what `slurmrest --json` prints.

mod account;
mod accounting;
mod association;
mod change;
mod cluster;
mod diagnostics;
mod gres;
mod hostlist;
mod job;
mod license;
mod limit;
pub(crate) mod macros;
mod memory;
mod node;
mod node_settings;
mod outcomes;
mod partition;
mod qos;
mod reservation;
mod settings;
mod summary;
mod time;
mod tres;
mod version;

pub use account::*;
pub use accounting::*;
pub use association::*;
pub use change::*;
pub use cluster::*;
pub use diagnostics::*;
pub use gres::*;
pub use hostlist::*;
pub use job::*;
pub use license::*;
pub use limit::*;
pub use memory::Memory;
pub use node::*;
pub use node_settings::*;
pub use outcomes::*;
pub use partition::*;
pub use qos::*;
pub use reservation::*;
pub use settings::*;
pub use summary::*;
pub use time::*;
pub use tres::*;
pub use version::*;
