//! Which nodes a job gets: the first that will do.

use std::collections::HashMap;

use super::Run;
use crate::{
    mock::site::{State, host_names, total_tres},
    model::{Gres, Job, MemoryPer, Node},
    why::may_serve,
};

/// What a job asks of its nodes, beyond what its record tells.
#[derive(Debug, Clone, Default)]
pub(in crate::mock) struct NodeNeeds {
    pub cpus_on_each: u32,
    pub gres_on_each: Gres,
}

/// The CPUs that jobs hold, by node.
pub(super) type BusyCpus = HashMap<String, u32>;

pub(super) struct Place {
    pub partition: String,
    pub hosts: Vec<String>,
}

impl State {
    /// `None` if no partition of the job has enough nodes with room for their part of it.
    pub(super) fn place(&self, run: &Run, busy: &BusyCpus) -> Option<Place> {
        run.job.partition.split(',').find_map(|partition| {
            Some(Place {
                hosts: self.hosts_in(partition, run, busy)?,
                partition: partition.to_owned(),
            })
        })
    }

    /// Whether Slurm could run a job in a partition, if all its nodes were up and idle. Unlike the
    /// mock, it can give each node a different share.
    pub(in crate::mock::site) fn could_place(&self, run: &Run, partition: &str) -> bool {
        if self.hosts_in(partition, run, &BusyCpus::new()).is_some() {
            return true;
        }
        let job = &run.job;
        let mut nodes = Vec::from_iter(self.candidates(run, partition));
        nodes.sort_by_key(|node| nodes_needed(node, job));
        nodes.truncate(job.details.max_nodes.unwrap_or(u32::MAX) as usize);
        let total = total_tres(nodes.into_iter());
        (job.tres_requested.iter()).all(|(name, count)| total.get(name) >= Some(count))
    }

    /// The nodes of a partition that a job may have, the required ones first.
    fn candidates<'a>(
        &'a self,
        run: &'a Run,
        partition: &'a str,
    ) -> impl Iterator<Item = &'a Node> {
        let job = &run.job;
        let (required, excluded) = (
            host_names(&job.required_nodes),
            host_names(&job.excluded_nodes),
        );
        let reserved = self
            .reservation_of(job)
            .map(|reservation| host_names(&reservation.nodes));
        let named = Vec::from_iter(required.iter().filter_map(|name| self.nodes.get(name)));
        let may_add = required.len() < job.node_count as usize;
        let others = self.nodes.values().take_while(move |_| may_add);
        let others = others.filter(move |node| !required.contains(&node.name));
        named.into_iter().chain(others).filter(move |node| {
            node.partitions.iter().any(|name| name == partition)
                && suits(node, run)
                && !excluded.contains(&node.name)
                && reserved
                    .as_ref()
                    .is_none_or(|reserved| reserved.contains(&node.name))
        })
    }

    fn hosts_in(&self, partition: &str, run: &Run, busy: &BusyCpus) -> Option<Vec<String>> {
        let job = &run.job;
        let candidates = || {
            self.candidates(run, partition)
                .filter(|node| node.is_usable())
        };
        // Tasks spill onto more nodes if they must.
        let mut count = job.node_count;
        if !candidates().any(|node| nodes_needed(node, job) <= count) {
            count = candidates().map(|node| nodes_needed(node, job)).min()?;
            if job.details.max_nodes.is_some_and(|most| count > most) {
                return None;
            }
        }
        let has_room = |node: &&Node| {
            let held = busy.get(&node.name).copied().unwrap_or(0);
            nodes_needed(node, job) <= count
                && node.cpus.saturating_sub(held) >= job.cpus.div_ceil(count)
        };
        let chosen = candidates().filter(has_room).take(count as usize);
        let hosts = Vec::from_iter(chosen.map(|node| node.name.clone()));
        (hosts.len() == count as usize).then_some(hosts)
    }
}

/// How many such nodes it takes to hold a job.
fn nodes_needed(node: &Node, job: &Job) -> u32 {
    let wanted = job
        .tres_requested
        .iter()
        .filter(|(name, _)| *name != "node");
    let counts = wanted.map(|(name, count)| match node.tres.get(name) {
        Some(own @ 1..) => count.div_ceil(own).try_into().unwrap_or(u32::MAX),
        _ => u32::MAX,
    });
    counts.max().unwrap_or(1)
}

/// Whether a node has what a job cannot spread over several.
fn suits(node: &Node, run: &Run) -> bool {
    let (job, needs) = (&run.job, &run.needs);
    let cpus = needs
        .cpus_on_each
        .max(job.cpus_per_task.unwrap_or(1).into());
    let memory = match job.memory {
        Some(MemoryPer::Node(each)) => each.mib(),
        Some(MemoryPer::Cpu(each)) => each.mib().saturating_mul(cpus.into()),
        None => 0,
    };
    let has_gres = |(name, model, count): (&str, Option<&str>, u64)| {
        let models = node.gres_configured.models(name);
        let fitting = models.filter(|(own, _)| model.is_none() || *own == model);
        fitting.map(|(_, count)| count).sum::<u64>() >= count
    };
    node.cpus >= cpus
        && node.memory.mib() >= memory
        && needs.gres_on_each.iter().all(has_gres)
        && (job.constraint.as_deref()).is_none_or(|wanted| may_serve(wanted, &node.features))
}
