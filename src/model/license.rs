use serde::{Deserialize, Serialize};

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
}
