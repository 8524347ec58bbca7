//! `nodes`.

pub mod states;

use std::collections::HashSet;

use anyhow::{Result, bail};
use slurmrest::{
    Client,
    model::{Gres, Hostlist, Memory, Node, NodeFlag, PartitionSummary},
};

use states::States;

use crate::{
    context::Context,
    output::{self, Table, optional},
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
            partitions.extend(slurm.partitions().await?.into_iter().map(|it| it.name));
        }
        let summaries = partitions.iter().map(|it| PartitionSummary::of(it, &nodes));
        context.show(&Vec::from_iter(summaries)[..], summary_table)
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
    let row = |node: &Node| {
        [
            node.name.clone(),
            states(node),
            format!("{}/{}", node.allocated_cpus, node.cpus),
            optional((node.gpus > 0).then(|| format!("{}/{}", node.allocated_gpus, node.gpus))),
            format!("{}/{}", gib(node.allocated_memory), gib(node.memory)),
            optional(node.reason.as_ref()),
            gres(&node.gres_configured),
            output::list(&node.features),
            output::list(&node.partitions),
        ]
    };
    Table::new(
        [
            "NODE",
            "STATE",
            "CPUS",
            "GPUS",
            "GIB",
            "REASON",
            "GRES",
            "FEATURES",
            "PARTITIONS",
        ],
        nodes.iter().map(row),
    )
}

fn states(node: &Node) -> String {
    let flags = node.state_flags.iter().map(|flag| match flag {
        NodeFlag::Drain if node.is_draining() => "DRAINING",
        NodeFlag::Drain => "DRAINED",
        flag => flag.as_str(),
    });
    output::list([node.state.as_str()].into_iter().chain(flags))
}

fn summary_table(summaries: &[PartitionSummary]) -> Table {
    let row = |it: &PartitionSummary| {
        [
            it.partition.clone(),
            it.nodes.to_string(),
            it.cpus.to_string(),
            optional((it.gpus.total > 0).then_some(it.gpus)),
            it.draining.to_string(),
            it.drained.to_string(),
            gres(&it.gres_configured),
            gres(&it.gres_allocated),
        ]
    };
    Table::new(
        [
            "PARTITION",
            "NODES(A/I/O/T)",
            "CPUS(A/I/O/T)",
            "GPUS(A/I/O/T)",
            "DRAINING",
            "DRAINED",
            "GRES",
            "GRES USED",
        ],
        summaries.iter().map(row),
    )
}

fn gres(gres: &Gres) -> String {
    optional((!gres.is_empty()).then_some(gres))
}
