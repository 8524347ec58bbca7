use serde::{Deserialize, Serialize};

use super::{Gres, Node};

/// How busy the nodes of one partition are: a line of `sinfo --summarize`, with CPUs and GPUs.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct PartitionSummary {
    /// The partition.
    pub partition: String,
    /// Its nodes. A node that runs a job is allocated, even if it is draining.
    pub nodes: Occupancy,
    /// Their CPUs.
    pub cpus: Occupancy,
    /// Their GPUs, of any model.
    pub gpus: Occupancy,
    /// How many nodes take no new jobs, but still run some.
    pub draining: u64,
    /// How many take no new jobs, and run none.
    pub drained: u64,
    /// The generic resources of all the nodes, by model.
    pub gres_configured: Gres,
    /// Those that jobs hold, also jobs of another partition that shares the nodes.
    pub gres_allocated: Gres,
}

/// The four counts that `sinfo` shows as `A/I/O/T`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Occupancy {
    /// In use by jobs.
    pub allocated: u64,
    /// Not in use, on a node that is neither down nor drained.
    pub idle: u64,
    /// The rest.
    pub other: u64,
    /// All together.
    pub total: u64,
}

impl PartitionSummary {
    /// Adds up those of `nodes` that are in this partition.
    pub fn of<'a>(partition: &str, nodes: impl IntoIterator<Item = &'a Node>) -> Self {
        let mut summary = Self {
            partition: partition.to_owned(),
            ..Self::default()
        };
        let is_member = |node: &&Node| node.partitions.iter().any(|name| name == partition);
        for node in nodes.into_iter().filter(is_member) {
            summary.add(node);
        }
        summary
    }

    fn add(&mut self, node: &Node) {
        let is_out = node.is_down_or_drain();
        self.nodes.add(1, node.is_busy().into(), is_out);
        self.cpus
            .add(node.cpus.into(), node.allocated_cpus.into(), is_out);
        self.gpus.add(node.gpus, node.allocated_gpus, is_out);
        self.draining += u64::from(node.is_draining());
        self.drained += u64::from(node.is_drained());
        self.gres_configured.add_times(&node.gres_configured, 1);
        self.gres_allocated.add_times(&node.gres_allocated, 1);
    }
}

impl Occupancy {
    fn add(&mut self, total: u64, allocated: u64, is_out_of_service: bool) {
        let unused = if is_out_of_service {
            &mut self.other
        } else {
            &mut self.idle
        };
        *unused = unused.saturating_add(total.saturating_sub(allocated));
        self.allocated = self.allocated.saturating_add(allocated);
        self.total = self.total.saturating_add(total);
    }
}

impl std::fmt::Display for Occupancy {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self {
            allocated,
            idle,
            other,
            total,
        } = self;
        f.pad(&format!("{allocated}/{idle}/{other}/{total}"))
    }
}
