use serde::{Deserialize, Serialize};

use super::JobId;
use crate::model::Memory;

/// What a job was given on one node: a line of `scontrol --details show job`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Allocation {
    /// The job, task or component.
    pub job: JobId,
    /// The node's name.
    pub node: String,
    /// How many CPUs it has there.
    pub cpus: u32,
    /// The cores that those are on, counted from 0 across the node's sockets.
    pub cores: Vec<u32>,
    /// The memory that it has there.
    pub memory: Memory,
    /// Its generic resources there, with their indices: `gpu:a100:2(IDX:0-1)`.
    pub gres: Option<String>,
}
