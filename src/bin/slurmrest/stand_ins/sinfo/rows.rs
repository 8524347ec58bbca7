//! Groups nodes into lines: those that the printed fields do not tell apart share one.

use std::collections::{HashMap, HashSet};

use slurmrest::model::{Node, NodeFlag, NodeState, Partition, Release};

use super::{
    fields::{Splits, Value},
    request::Request,
};
use crate::stand_ins::{
    format::{Scale, Template, TimeFormat},
    site::Configuration,
};

/// What all lines of one cluster share.
pub struct Surroundings {
    pub release: Release,
    /// Known to sinfo only under `-M`.
    pub cluster: Option<String>,
    pub configuration: Option<Configuration>,
    pub scale: Scale,
    pub time_format: TimeFormat,
}

pub struct Row<'a> {
    pub surroundings: &'a Surroundings,
    /// Of several partitions, the first.
    pub partition: &'a Partition,
    /// That partition's place in the controller's list.
    pub position: usize,
    /// A partition with no matching node has a line without any.
    pub nodes: Vec<&'a Node>,
}

pub fn group<'a>(
    request: &Request,
    template: &Template<Value>,
    surroundings: &'a Surroundings,
    partitions: &'a [Partition],
    nodes: &'a [Node],
) -> Vec<Row<'a>> {
    let row = |position: usize, nodes: Vec<&'a Node>| Row {
        surroundings,
        partition: &partitions[position],
        position,
        nodes,
    };
    let mut members = HashMap::<&str, Vec<&Node>>::new();
    for node in nodes {
        for partition in &node.partitions {
            members.entry(partition).or_default().push(node);
        }
    }
    let singles = (0..).zip(partitions).flat_map(|(position, partition)| {
        let members = members.get(&*partition.name).into_iter().flatten();
        members.map(move |&node| (position, node))
    });
    if request.is_by_node {
        return Vec::from_iter(singles.map(|(position, node)| row(position, vec![node])));
    }

    let names_partitions =
        (template.fields()).any(|field| field.value.splits == Splits::EachPartition);
    let empty_rows = (0..partitions.len()).filter(|_| names_partitions);
    let mut rows = Vec::from_iter(empty_rows.map(|position| row(position, Vec::new())));
    let (mut row_with_key, mut placed) = (HashMap::new(), HashSet::new());
    for (position, node) in singles {
        let key = key(request, template, &row(position, vec![node]));
        let index = *row_with_key.entry(key).or_insert_with(|| {
            // Reasons are grouped across partitions, so any empty line will do for one.
            let is_free = |row: &Row| {
                row.nodes.is_empty() && (row.position == position || request.lists_reasons)
            };
            (rows.iter().take(partitions.len()).position(is_free)).unwrap_or_else(|| {
                rows.push(row(position, Vec::new()));
                rows.len() - 1
            })
        });
        if placed.insert((index, &node.name)) {
            rows[index].nodes.push(node);
        }
    }
    rows
}

/// What a line with one node must share with another for them to become one.
fn key(request: &Request, template: &Template<Value>, row: &Row) -> Vec<String> {
    let part = |value: &Value| match value.splits {
        Splits::EachPartition if !request.lists_reasons => Some(row.position.to_string()),
        Splits::Partitions if !request.lists_reasons => Some((value.of)(row).into_text()),
        Splits::Nodes => Some((value.of)(row).into_text()),
        Splits::NodesIfExact if request.is_exact => Some((value.of)(row).into_text()),
        Splits::CpusIfExact if request.is_exact => Some(row.nodes.first()?.cpus.to_string()),
        _ => None,
    };
    (template.fields().filter_map(|field| part(&field.value))).collect()
}

impl Row<'_> {
    /// The least and the most that a node of the line has. Both are 0 without a node.
    pub fn range<T: Ord + Copy + Default>(&self, of: impl Fn(&Node) -> T) -> (T, T) {
        let values = || self.nodes.iter().map(|node| of(node));
        values().min().zip(values().max()).unwrap_or_default()
    }

    /// A text that the line's nodes share.
    pub fn text(&self, of: impl Fn(&Node) -> Option<String>) -> Option<String> {
        of(self.nodes.first()?).filter(|text| !text.is_empty())
    }

    /// How many nodes are allocated, idle, other, and in all.
    pub fn node_counts(&self) -> [u64; 4] {
        let mut counts = [0, 0, 0, self.nodes.len() as u64];
        for node in &self.nodes {
            match node.is_busy() {
                true => counts[0] += 1,
                false => counts[idle_or_other(node)] += 1,
            }
        }
        counts
    }

    /// The same for CPUs.
    pub fn cpu_counts(&self) -> [u64; 4] {
        let mut counts = [0; 4];
        for node in &self.nodes {
            counts[0] += u64::from(node.allocated_cpus);
            counts[idle_or_other(node)] += u64::from(node.cpus.saturating_sub(node.allocated_cpus));
            counts[3] += u64::from(node.cpus);
        }
        counts
    }
}

fn idle_or_other(node: &Node) -> usize {
    let is_other = node.state == NodeState::Down || node.state_flags.contains(&NodeFlag::Drain);
    if is_other { 2 } else { 1 }
}
