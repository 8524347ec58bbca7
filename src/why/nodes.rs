//! Whether a job's partitions have enough nodes in service for it, however long it waits.

use super::{
    constraint,
    facts::{Facts, MAX_NODE_READS},
};
use crate::model::{
    Hostlist, Job, MemoryPer, Node, NodeFlag, NodeState, Partition, PartitionState, PendingReason,
    Reservation, ReservationFlag,
};

const MAX_NODES_SHOWN: usize = 4;

/// What somebody must bring back, if the job can run in none of these partitions until then.
pub(super) async fn obstacle(
    facts: &mut Facts<'_>,
    job: &Job,
    reason: &PendingReason,
    partitions: &[&str],
) -> Option<String> {
    let Some(known) = facts.partitions().await else {
        return from_slurms_words(job);
    };
    let mut sentences = Vec::new();
    for name in partitions {
        let partition = known.iter().find(|partition| partition.name == *name)?;
        sentences.push(match &partition.state {
            Some(state @ (PartitionState::Down | PartitionState::Inactive)) => {
                format!("Partition {name} is {state}, until an administrator brings it up.")
            }
            _ => missing_nodes(facts, job, reason, partition).await?,
        });
    }
    (!sentences.is_empty()).then(|| sentences.join(" "))
}

async fn missing_nodes(
    facts: &mut Facts<'_>,
    job: &Job,
    reason: &PendingReason,
    partition: &Partition,
) -> Option<String> {
    let mut needs = Needs::new(job, partition)?;
    if let Some(name) = &job.reservation {
        let reservations = facts.reservations().await?;
        needs.keep_within(reservations.iter().find(|known| known.name == *name)?);
    }
    let is_said_to_lack_nodes = *reason == PendingReason::NodesUnavailable;
    if !is_said_to_lack_nodes && sample_suffices(facts, &needs).await {
        return None;
    }
    let Some(nodes) = facts.nodes().await else {
        return from_slurms_words(job);
    };
    let listed = nodes
        .iter()
        .filter(|node| needs.partition.contains(&node.name));
    if (listed.count() as u64) < needs.partition.count() && facts.hides_cloud_nodes().await {
        return from_slurms_words(job);
    }
    let suitable = Vec::from_iter(nodes.iter().filter(|node| needs.may_use(node)));
    let (out, in_service): (Vec<&Node>, Vec<&Node>) =
        suitable.iter().partition(|node| needs_administrator(node));
    if out.is_empty() || !needs.are_met_by(&suitable) {
        return None;
    }
    // The record does not tell all that a job needs, such as its GPUs on each node. But Slurm says
    // that the available nodes would not do, and only a reservation could make more available.
    let is_stuck = !needs.are_met_by(&in_service)
        || is_said_to_lack_nodes
            && !job.partition.contains(',')
            && !any_may_come_free(facts, job, &in_service).await;
    is_stuck.then(|| {
        format!(
            "Partition {} has too few nodes in service for it, until an administrator brings back {}.",
            partition.name,
            describe(&out)
        )
    })
}

/// Whether a node or two show that the job can run, which spares listing all nodes.
async fn sample_suffices(facts: &mut Facts<'_>, needs: &Needs<'_>) -> bool {
    let count = needs.node_count();
    if count > MAX_NODE_READS {
        return false;
    }
    let planned = hosts(&needs.job.planned_nodes);
    let likely = [&needs.required, &planned, &needs.reserved]
        .into_iter()
        .flatten()
        .next();
    let mut sample = Vec::new();
    for name in Vec::from_iter(likely.unwrap_or(&needs.partition).iter().take(count)) {
        sample.extend(facts.node(&name).await);
    }
    let is_good = |node: &&Node| needs.may_use(node) && !needs_administrator(node);
    needs.are_met_by(&Vec::from_iter(sample.iter().filter(is_good)))
}

/// Whether some of these nodes are kept from the job only for a time.
async fn any_may_come_free(facts: &mut Facts<'_>, job: &Job, nodes: &[&Node]) -> bool {
    let is_in_transition =
        |node: &&Node| !node.is_usable() || node.state_flags.iter().any(is_transient);
    if job.expected_start_time.is_some() || nodes.iter().any(is_in_transition) {
        return true;
    }
    let Some(reservations) = facts.reservations().await else {
        return true;
    };
    let others =
        (reservations.iter()).filter(|other| Some(&other.name) != job.reservation.as_ref());
    let mut reserved = others.filter_map(|other| hosts(&other.nodes));
    reserved.any(|hosts| nodes.iter().any(|node| hosts.contains(&node.name)))
}

/// All that is left to go by where the site hides nodes or partitions.
fn from_slurms_words(job: &Job) -> Option<String> {
    let (_, nodes) = job
        .reason_details
        .as_ref()?
        .split_once("UnavailableNodes:")?;
    let is_stuck = !nodes.is_empty() && job.expected_start_time.is_none();
    is_stuck.then(|| {
        format!(
            "Unless it waits for a reservation to end, an administrator must bring back {nodes}."
        )
    })
}

/// Which nodes a job may use, and how much of them it needs.
struct Needs<'a> {
    job: &'a Job,
    partition: Hostlist,
    required: Option<Hostlist>,
    excluded: Option<Hostlist>,
    reserved: Option<Hostlist>,
}

impl<'a> Needs<'a> {
    fn new(job: &'a Job, partition: &Partition) -> Option<Self> {
        Some(Self {
            job,
            partition: partition.nodes.parse().ok()?,
            required: hosts(&job.required_nodes),
            excluded: hosts(&job.excluded_nodes),
            reserved: None,
        })
    }

    fn keep_within(&mut self, reservation: &Reservation) {
        let lets_out = |flag: &_| matches!(flag, ReservationFlag::Flex | ReservationFlag::AnyNodes);
        if !reservation.flags.iter().any(lets_out) {
            self.reserved = hosts(&reservation.nodes);
        }
    }

    fn node_count(&self) -> usize {
        self.job.node_count.max(1) as usize
    }

    fn may_use(&self, node: &Node) -> bool {
        let job = self.job;
        let has_node = |hosts: &Hostlist| hosts.contains(&node.name);
        let cpus = job.cpus_per_task.unwrap_or(1);
        let memory = match job.memory {
            Some(MemoryPer::Node(memory)) => memory.mib(),
            Some(MemoryPer::Cpu(memory)) => memory.mib().saturating_mul(cpus.into()),
            None => 0,
        };
        // A job that names at least as many nodes as it needs gets no others.
        let is_complete = |required: &&Hostlist| required.count() >= self.node_count() as u64;
        has_node(&self.partition)
            && !self.excluded.as_ref().is_some_and(has_node)
            && self.reserved.as_ref().is_none_or(has_node)
            && self
                .required
                .as_ref()
                .filter(is_complete)
                .is_none_or(has_node)
            && node.cpus >= cpus.into()
            && node.memory.mib() >= memory
            && (job.constraint.as_ref())
                .is_none_or(|text| constraint::may_serve(text, &node.features))
    }

    /// Whether these nodes would do if they were empty. Each is one that the job may use.
    fn are_met_by(&self, nodes: &[&Node]) -> bool {
        let total = |count: &dyn Fn(&Node) -> u64| {
            (nodes.iter()).fold(0, |sum: u64, node| sum.saturating_add(count(node)))
        };
        let has_required = |required: &Hostlist| {
            total(&|node| required.contains(&node.name).into())
                >= required.count().min(self.node_count() as u64)
        };
        let has_gres = |(name, model, wanted): (&str, Option<&str>, u64)| {
            let of_node = |node: &Node| {
                let models = node.gres_configured.models(name);
                let fitting = models.filter(|(own, _)| model.is_none() || *own == model);
                fitting.map(|(_, count)| count).fold(0, u64::saturating_add)
            };
            total(&of_node) >= wanted
        };
        nodes.len() >= self.node_count()
            && total(&|node| node.cpus.into()) >= self.job.cpus.into()
            && self.required.as_ref().is_none_or(has_required)
            && self.job.gres_requested.iter().all(has_gres)
    }
}

/// Whether a node stays out of service until somebody acts.
fn needs_administrator(node: &Node) -> bool {
    use NodeFlag::{Drain, Fail, InvalidRegistration, NotResponding, PoweredDown};
    let is_fault = |flag: &_| match flag {
        NotResponding => !node.state_flags.contains(&PoweredDown),
        _ => matches!(flag, Drain | Fail | InvalidRegistration),
    };
    let flags = || node.state_flags.iter();
    (node.state == NodeState::Down || flags().any(is_fault)) && !flags().any(is_transient)
}

/// Slurm drains a node, or marks it down, while it reboots it or switches it on or off.
fn is_transient(flag: &NodeFlag) -> bool {
    use NodeFlag::{PowerDown, PoweringDown, PoweringUp, RebootIssued, RebootRequested};
    matches!(
        flag,
        PowerDown | PoweringDown | PoweringUp | RebootIssued | RebootRequested
    )
}

fn hosts(list: &Option<String>) -> Option<Hostlist> {
    list.as_ref().filter(|list| !list.is_empty())?.parse().ok()
}

/// Such as `cn001 (bad DIMM), cn002 and 5 more`.
fn describe(nodes: &[&Node]) -> String {
    let shown = nodes
        .iter()
        .take(MAX_NODES_SHOWN)
        .map(|node| match &node.reason {
            Some(reason) => format!("{} ({reason})", node.name),
            None => node.name.clone(),
        });
    let list = Vec::from_iter(shown).join(", ");
    match nodes.len().saturating_sub(MAX_NODES_SHOWN) {
        0 => list,
        more => format!("{list} and {more} more"),
    }
}
