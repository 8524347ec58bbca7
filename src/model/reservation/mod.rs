mod flag;
mod settings;

pub use flag::ReservationFlag;
use serde::{Deserialize, Serialize};
pub(crate) use settings::FlagChanges;
pub use settings::ReservationSettings;

use super::{TimeSpan, Timestamp, Tres};

/// Resources set aside for a time: what `scontrol show reservation` tells.
///
/// In the lists of who may use it, a name with a leading `-` is one who may not.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Reservation {
    /// The name, for `--reservation`.
    pub name: String,
    /// When it starts.
    pub start_time: Timestamp,
    /// When it ends.
    pub end_time: Timestamp,
    /// Its nodes, as a hostlist.
    pub nodes: Option<String>,
    /// How many nodes it has.
    pub node_count: u32,
    /// The resources that it holds.
    pub tres: Tres,
    /// The partition that its nodes are taken from.
    pub partition: Option<String>,
    /// The features that its nodes must have.
    pub features: Option<String>,
    /// The licences that it holds, such as `matlab:2`.
    pub licenses: Option<String>,
    /// The users who may use it.
    pub users: Vec<String>,
    /// The Unix groups that may use it.
    pub groups: Vec<String>,
    /// The accounts that may use it.
    pub accounts: Vec<String>,
    /// Maintenance, Daily and the like. Some versions omit PURGE_COMP or REPLACE_DOWN.
    pub flags: Vec<ReservationFlag>,
    /// How many cores it has.
    pub core_count: u32,
    /// Its cores on the nodes that it has only a part of. From v0.0.39.
    pub cores: Vec<ReservedCores>,
    /// The burst buffers that it holds, such as `datawarp:1G`.
    pub burst_buffer: Option<String>,
    /// `MaxStartDelay`: how long another job may run into it.
    pub max_start_delay: Option<TimeSpan>,
    /// With the flag `PURGE_COMP`, how long it may stay unused.
    pub purge_after: Option<TimeSpan>,
}

/// The part of a node that a [`Reservation`] has.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct ReservedCores {
    /// The node.
    pub node: String,
    /// Its cores, such as `0-1,16-17`.
    pub cores: String,
}

impl Reservation {
    /// Whether it is in force at this time.
    pub fn is_active(&self, time: Timestamp) -> bool {
        (self.start_time..self.end_time).contains(&time)
    }
}
