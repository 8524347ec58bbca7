use std::collections::HashSet;

use anyhow::{Result, bail};
use slurmrest::model::{Hostlist, Memory, Node, NodeFlag};

use crate::{
    context::Context,
    output::{self, Table, optional},
};

pub async fn list(
    context: &Context,
    names: Option<Hostlist>,
    partition: Option<String>,
) -> Result<()> {
    let mut nodes = context.client().await?.nodes().await?;
    if let Some(partition) = &partition {
        nodes.retain(|node| node.partitions.contains(partition));
        if nodes.is_empty() {
            bail!("no node is in a partition named {partition:?}");
        }
    }
    if let Some(names) = names {
        nodes.retain(|node| names.contains(&node.name));
        if nodes.is_empty() {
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
    context.show(&nodes[..], table)
}

fn table(nodes: &[Node]) -> Table {
    let gib = |memory: Memory| format!("{:.1}", memory.mib() as f64 / 1024.0);
    let row = |node: &Node| {
        let flags = node.state_flags.iter().map(NodeFlag::as_str);
        [
            node.name.clone(),
            output::list([node.state.as_str()].into_iter().chain(flags)),
            format!("{}/{}", node.allocated_cpus, node.cpus),
            format!("{}/{}", gib(node.allocated_memory), gib(node.memory)),
            optional(node.gres.as_ref()),
            output::list(&node.features),
            optional(node.reason.as_ref()),
            output::list(&node.partitions),
        ]
    };
    Table::new(
        [
            "NODE",
            "STATE",
            "CPUS USED",
            "GIB USED",
            "GRES",
            "FEATURES",
            "REASON",
            "PARTITIONS",
        ],
        nodes.iter().map(row),
    )
}
