use serde::{Deserialize, Serialize};

use super::Timestamp;

/// A pool of software licences: what `scontrol show licenses` tells.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct License {
    /// The name, for `--licenses`.
    pub name: String,
    /// How many the cluster has.
    pub total: u32,
    /// How many jobs hold.
    pub used: u32,
    /// How many no job holds.
    pub free: u32,
    /// How many are in reservations.
    pub reserved: u32,
    /// Whether the accounting database shares them out among clusters.
    pub is_remote: bool,
    /// The nodes that this pool serves, if it is one layer of a hierarchical resource. Such a
    /// resource has an entry for each layer, all with the same name. Slurm 25.05 does not tell.
    pub nodes: Option<String>,
    /// How many the licence server last reported in use, on any cluster or none. From v0.0.39.
    pub last_consumed: Option<u32>,
    /// How many of those the controller keeps back, because they are used outside Slurm.
    pub last_deficit: Option<u32>,
    /// When the database's record of a remote licence last changed.
    pub last_update: Option<Timestamp>,
}
