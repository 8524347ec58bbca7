//! Which nodes a job gets: the first that will do.

use std::collections::{BTreeSet, HashMap};

use crate::{
    mock::site::state::State,
    model::{Hostlist, Job, Node},
    why::may_serve,
};

/// The CPUs that jobs hold, by node.
pub(super) type BusyCpus = HashMap<String, u32>;

pub(super) struct Place {
    pub partition: String,
    pub hosts: Vec<String>,
}

impl State {
    /// `None` if no partition of the job has enough nodes with room for their part of it.
    pub(super) fn place(&self, job: &Job, busy: &BusyCpus) -> Option<Place> {
        job.partition.split(',').find_map(|partition| {
            Some(Place {
                hosts: self.hosts_in(partition, job, busy)?,
                partition: partition.to_owned(),
            })
        })
    }

    fn hosts_in(&self, partition: &str, job: &Job, busy: &BusyCpus) -> Option<Vec<String>> {
        let (required, excluded) = (names(&job.required_nodes), names(&job.excluded_nodes));
        let reserved = self.reservation_of(job).map(|it| names(&it.nodes));
        let is_candidate = |node: &&Node| {
            node.is_usable()
                && node.partitions.iter().any(|name| name == partition)
                && has_features_for(node, job)
                && !excluded.contains(&node.name)
                && reserved.as_ref().is_none_or(|it| it.contains(&node.name))
        };
        let candidates = || {
            let named = required.iter().filter_map(|name| self.nodes.get(name));
            let others = (self.nodes.values()).filter(|_| required.len() < job.node_count as usize);
            let others = others.filter(|node| !required.contains(&node.name));
            named.chain(others).filter(is_candidate)
        };
        // Tasks spill onto more nodes if they must.
        let mut count = job.node_count;
        if !candidates().any(|node| is_big_enough(node, job, count)) {
            let most_cpus = candidates().map(|node| node.cpus).max()?;
            count = count.max(job.cpus.div_ceil(most_cpus.max(1)));
        }
        let has_room = |node: &&Node| {
            let held = busy.get(&node.name).copied().unwrap_or(0);
            is_big_enough(node, job, count)
                && node.cpus.saturating_sub(held) >= job.cpus.div_ceil(count)
        };
        let chosen = candidates().filter(has_room).take(count as usize);
        let hosts = Vec::from_iter(chosen.map(|node| node.name.clone()));
        (hosts.len() == count as usize).then_some(hosts)
    }
}

/// Whether a node can hold its part of a job that is spread over so many.
pub(in crate::mock::site) fn is_big_enough(node: &Node, job: &Job, nodes: u32) -> bool {
    let needs = job.tres_requested.iter();
    needs
        .filter(|(name, _)| *name != "node")
        .all(|(name, count)| node.tres.get(name) >= Some(count.div_ceil(nodes.max(1).into())))
}

pub(in crate::mock::site) fn has_features_for(node: &Node, job: &Job) -> bool {
    (job.constraint.as_deref()).is_none_or(|constraint| may_serve(constraint, &node.features))
}

/// The names in a hostlist that has been checked.
fn names(hostlist: &Option<String>) -> BTreeSet<String> {
    let hosts = hostlist.as_deref().and_then(|list| list.parse().ok());
    hosts.iter().flat_map(Hostlist::iter).collect()
}
