//! `nodes`.

use std::collections::HashSet;

use anyhow::{Result, bail};
use slurmrest::{
    Client,
    model::{Gres, Hostlist, Memory, Node, NodeFlag, NodeState, PartitionSummary},
};

use crate::{
    context::Context,
    output::{self, Table, optional},
};

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// Only these, such as cn[001-004],head
    names: Option<Hostlist>,
    /// Only those of this partition
    #[arg(short, long)]
    partition: Option<String>,
    /// Only those in these states, such as idle, mixed, allocated, down, draining, drained or future
    #[arg(short = 't', long, alias = "states", value_name = "STATES", value_delimiter = ',', value_parser = condition)]
    state: Vec<Condition>,
    /// Count the allocated, idle, other and total nodes of each partition, as sinfo -s does
    #[arg(short, long, alias = "summarize")]
    summary: bool,
}

#[derive(Debug, Clone)]
enum Condition {
    State(NodeState),
    Flag(NodeFlag),
    Draining,
    Drained,
}

impl Arguments {
    pub async fn run(self, context: &Context, slurm: &Client) -> Result<()> {
        let mut nodes = slurm.nodes().await?;
        let is_future = |it: &Condition| matches!(it, Condition::State(NodeState::Future));
        if self.state.iter().any(is_future) {
            nodes.extend(slurm.future_nodes().await?);
        }
        let nodes = self.select(nodes)?;
        if !self.summary {
            return context.show(&nodes[..], table);
        }
        let mut partitions = Vec::from_iter(self.partition);
        if partitions.is_empty() {
            partitions.extend(slurm.partitions().await?.into_iter().map(|it| it.name));
        }
        let summaries = partitions.iter().map(|it| PartitionSummary::of(it, &nodes));
        context.show(&Vec::from_iter(summaries)[..], summary_table)
    }

    fn select(&self, mut nodes: Vec<Node>) -> Result<Vec<Node>> {
        if let Some(partition) = &self.partition {
            nodes.retain(|node| node.partitions.contains(partition));
            if nodes.is_empty() {
                bail!("no node is in a partition named {partition:?}");
            }
        }
        if let Some(names) = &self.names {
            nodes.retain(|node| names.contains(&node.name));
            if nodes.is_empty() {
                let partition = self.partition.as_ref();
                let place = partition.map_or("the cluster".into(), |it| format!("partition {it}"));
                bail!("{place} has none of the nodes \"{names}\"");
            }
            let found: HashSet<&str> = nodes.iter().map(|node| node.name.as_str()).collect();
            if let Some(missing) = names.iter().find(|name| !found.contains(name.as_str())) {
                output::note(format_args!(
                    "some names match no node here, such as {missing}"
                ));
            }
        }
        nodes
            .retain(|node| self.state.is_empty() || self.state.iter().any(|it| it.holds_for(node)));
        Ok(nodes)
    }
}

impl Condition {
    fn holds_for(&self, node: &Node) -> bool {
        match self {
            Self::State(state) => node.state == *state,
            Self::Flag(flag) => node.state_flags.contains(flag),
            Self::Draining => node.is_draining(),
            Self::Drained => node.is_drained(),
        }
    }
}

/// Takes sinfo's names and abbreviations.
fn condition(text: &str) -> Result<Condition> {
    let word = text.trim().to_uppercase().replace('-', "_");
    let name = match &*word {
        "DRAINING" | "DRNG" => return Ok(Condition::Draining),
        "DRAINED" => return Ok(Condition::Drained),
        "ALLOC" => "ALLOCATED",
        "FUTR" => "FUTURE",
        "UNK" => "UNKNOWN",
        "MIX" => "MIXED",
        "COMP" => "COMPLETING",
        "RESV" => "RESERVED",
        name => name,
    };
    Ok(match (name.into(), name.into()) {
        (NodeState::Other(_), NodeFlag::Other(_)) => bail!(
            "not a node state; write idle, mixed, allocated, down, drain, draining, drained, or \
             another that the STATE column shows"
        ),
        (NodeState::Other(_), flag) => Condition::Flag(flag),
        (state, _) => Condition::State(state),
    })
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
