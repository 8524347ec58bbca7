//! `nodes`.

pub mod states;

use std::collections::HashSet;

use anyhow::{Result, bail};
use slurmrest::{
    Client,
    model::{Hostlist, Memory, Node, NodeFlag, PartitionSummary},
};

use states::States;

use crate::{
    context::Context,
    output::{self, Table, gres, list, optional},
};

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// Only these, such as cn[001-004],head
    names: Option<Hostlist>,
    /// Only those of these partitions
    #[arg(short, long, value_name = "PARTITIONS", value_delimiter = ',')]
    partition: Vec<String>,
    /// Only those in these states, as in sinfo: idle, mixed, alloc (which includes mixed), down,
    /// drain, future and so on. idle+cloud needs both, and ~drain is the opposite of drain
    #[arg(short = 't', long, alias = "states", value_name = "STATES")]
    state: Vec<States>,
    /// Count the allocated, idle, other and total nodes of each partition, as sinfo -s does
    #[arg(short, long, alias = "summarize")]
    summary: bool,
}

impl Arguments {
    pub async fn run(self, context: &Context, slurm: &Client) -> Result<()> {
        let mut nodes = match self.candidates(slurm).await? {
            Some(names) => slurm.nodes_named(&names).await?,
            None => slurm.nodes().await?,
        };
        if self.state.iter().any(States::asks_for_future_nodes) {
            nodes.extend(slurm.future_nodes().await?);
        }
        let nodes = self.select(nodes)?;
        if !self.summary {
            return context.show(&nodes[..], table);
        }
        let mut partitions = self.partition;
        if partitions.is_empty() {
            let all = slurm.partitions().await?;
            partitions.extend(all.into_iter().map(|partition| partition.name));
        }
        let summary = |name: &String| PartitionSummary::of(name, &nodes);
        let summaries = Vec::from_iter(partitions.iter().map(summary));
        context.show(&summaries[..], summary_table)
    }

    /// The only nodes that can match, if the arguments tell.
    async fn candidates(&self, slurm: &Client) -> Result<Option<Hostlist>> {
        if self.names.is_some() || self.partition.is_empty() {
            return Ok(self.names.clone());
        }
        let partitions = slurm.partitions().await?;
        let wanted = partitions
            .iter()
            .filter(|partition| self.partition.contains(&partition.name));
        let members = Vec::from_iter(wanted.map(|partition| &*partition.nodes));
        Ok(members.join(",").parse().ok())
    }

    fn select(&self, mut nodes: Vec<Node>) -> Result<Vec<Node>> {
        let partitions = self.partition.join(" or ");
        if !self.partition.is_empty() {
            let is_wanted = |name: &String| self.partition.contains(name);
            nodes.retain(|node| node.partitions.iter().any(is_wanted));
            if nodes.is_empty() && self.names.is_none() {
                bail!("no node is in a partition named {partitions:?}");
            }
        }
        if let Some(names) = &self.names {
            nodes.retain(|node| names.contains(&node.name));
            if nodes.is_empty() {
                let place = match &*partitions {
                    "" => "the cluster".into(),
                    _ => format!("partition {partitions}"),
                };
                bail!("{place} has none of the nodes \"{names}\"");
            }
            let found: HashSet<&str> = nodes.iter().map(|node| node.name.as_str()).collect();
            if let Some(missing) = names.iter().find(|name| !found.contains(name.as_str())) {
                output::note(format_args!(
                    "some names match no node here, such as {missing}"
                ));
            }
        }
        if !self.state.is_empty() {
            nodes.retain(|node| self.state.iter().any(|states| states.matches(node)));
        }
        Ok(nodes)
    }
}

fn table(nodes: &[Node]) -> Table {
    let gib = |memory: Memory| format!("{:.0}", memory.mib() as f64 / 1024.0);
    let cpus = |node: &Node| format!("{}/{}", node.allocated_cpus, node.cpus);
    let gpus = |node: &Node| format!("{}/{}", node.allocated_gpus, node.gpus);
    let memory = |node: &Node| format!("{}/{}", gib(node.allocated_memory), gib(node.memory));
    Table::of(nodes)
        .column("NODE", |node| &node.name)
        .column("STATE", states)
        .column("CPUS", cpus)
        .column("GPUS", |node| optional((node.gpus > 0).then(|| gpus(node))))
        .column("GIB", memory)
        .column("REASON", |node| optional(node.reason.as_ref()))
        .column("GRES", |node| gres(&node.gres_configured))
        .column("FEATURES", |node| list(&node.features))
        .column("PARTITIONS", |node| list(&node.partitions))
        .finish()
}

fn states(node: &Node) -> String {
    let flags = node.state_flags.iter().map(|flag| match flag {
        NodeFlag::Drain if node.is_draining() => "DRAINING",
        NodeFlag::Drain => "DRAINED",
        flag => flag.as_str(),
    });
    list([node.state.as_str()].into_iter().chain(flags))
}

fn summary_table(summaries: &[PartitionSummary]) -> Table {
    let gpus = |row: &PartitionSummary| optional((row.gpus.total > 0).then_some(row.gpus));
    Table::of(summaries)
        .column("PARTITION", |row| &row.partition)
        .column("NODES(A/I/O/T)", |row| row.nodes)
        .column("CPUS(A/I/O/T)", |row| row.cpus)
        .column("GPUS(A/I/O/T)", gpus)
        .column("DRAINING", |row| row.draining)
        .column("DRAINED", |row| row.drained)
        .column("GRES", |row| gres(&row.gres_configured))
        .column("GRES USED", |row| gres(&row.gres_allocated))
        .finish()
}
