use serde::{Deserialize, Serialize};

use super::{ApiVersion, Release, TimeSpan, Tres};

/// A cluster in the accounting database: what `sacctmgr show cluster` tells.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Cluster {
    /// The `ClusterName`.
    pub name: String,
    /// The address of its controller, while that is registered with the database.
    pub controller_host: Option<String>,
    /// The port of its controller, while that is registered with the database.
    pub controller_port: Option<u16>,
    /// The nodes, as a hostlist.
    pub nodes: String,
    /// All the resources of those nodes.
    pub tres: Tres,
    /// The version of Slurm's protocol that its controller last spoke.
    pub rpc_version: Option<u16>,
    /// How its Slurm was built or is run, such as `MULTIPLE_SLURMD` or `EXTERNAL`.
    pub flags: Vec<String>,
}

/// A kind of resource that the database counts: what `sacctmgr show tres` tells.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct TrackedResource {
    /// Its name in a [`Tres`], such as `cpu` or `gres/gpu`.
    pub name: String,
    /// The database's number for it.
    pub id: u32,
}

/// The answer of one controller to `scontrol ping`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Ping {
    /// The controller's host.
    pub host: String,
    /// Whether it is the primary rather than a backup.
    pub primary: bool,
    /// Whether it answered.
    pub responding: bool,
    /// How long slurmrestd waited for it, from v0.0.39.
    pub latency: Option<TimeSpan>,
}

/// What a slurmrestd is and offers.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ServerInfo {
    /// The release of slurmrestd.
    pub release: Release,
    /// The cluster's name. `None` if an old release cannot tell and the client was not told.
    pub cluster: Option<String>,
    /// The newest usable version of the controller's routes, if they are served.
    pub slurm: Option<ApiVersion>,
    /// The newest usable version of the accounting routes, if they are served.
    pub slurmdb: Option<ApiVersion>,
}
