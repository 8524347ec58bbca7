//! The partitions, nodes and reservations that sinfo and scontrol show a user.

use std::collections::BTreeMap;

use anyhow::Result;
use slurmrest::{
    Client, ErrorKind,
    model::{Hostlist, Node, Partition, PartitionFlag, Release, Reservation, Timestamp},
};

use super::{
    format::{commas, joined, or},
    report,
};
use crate::defaults;

/// Names the default partition where slurmrestd does not.
const DEFAULT_PARTITION: &str = "SLURMREST_DEFAULT_PARTITION";

/// The controller's settings, by name.
pub type Configuration = BTreeMap<String, String>;

/// Without `shows_all`, those that are hidden or closed to the user's groups are left out.
pub async fn partitions(slurm: &Client, shows_all: bool) -> Result<Vec<Partition>> {
    if !shows_all && let Some(visible) = if_supported(slurm.visible_partitions().await)? {
        return Ok(visible);
    }
    let mut partitions = slurm.partitions().await?;
    let is_hidden = |partition: &Partition| partition.has_flag(PartitionFlag::Hidden) == Some(true);
    let may_be_left_out =
        |partition: &Partition| is_hidden(partition) || !partition.allow_groups.is_empty();
    if !shows_all && partitions.iter().any(may_be_left_out) && slurm.user_name().await? != "root" {
        report::not_given("the partitions that this user is shown; only hidden ones are left out");
        partitions.retain(|partition| !is_hidden(partition));
    }
    Ok(partitions)
}

/// All nodes, or those with these names.
pub async fn nodes(
    slurm: &Client,
    names: Option<&Hostlist>,
    shows_future: bool,
) -> Result<Vec<Node>> {
    let mut nodes = match names {
        Some(names) => slurm.nodes_named(names).await?,
        None => slurm.nodes().await?,
    };
    if shows_future {
        let future = slurm.future_nodes().await?.into_iter();
        nodes.extend(future.filter(|node| names.is_none_or(|names| names.contains(&node.name))));
        nodes.sort_by(|one, other| Hostlist::compare(&one.name, &other.name));
    }
    Ok(nodes)
}

/// `None` on a release that does not give it.
pub async fn configuration(slurm: &Client) -> Result<Option<Configuration>> {
    if_supported(slurm.configuration().await)
}

pub fn if_supported<T>(answer: slurmrest::Result<T>) -> Result<Option<T>> {
    match answer {
        Err(error) if error.kind() == ErrorKind::Unsupported => Ok(None),
        answer => Ok(Some(answer?)),
    }
}

pub fn is_default(partition: &Partition) -> bool {
    (partition.has_flag(PartitionFlag::Default)).unwrap_or_else(|| {
        let name = defaults::variable(DEFAULT_PARTITION);
        if name.is_none() {
            report::not_given(format_args!(
                "the default partition; set {DEFAULT_PARTITION}"
            ));
        }
        name.as_ref() == Some(&partition.name)
    })
}

pub fn has_flag(partition: &Partition, flag: PartitionFlag) -> bool {
    partition.has_flag(flag).unwrap_or_else(|| {
        report::not_given("a partition's switches, such as RootOnly; they are shown as off");
        false
    })
}

pub fn oversubscribe(partition: &Partition, release: Release) -> &str {
    match partition.oversubscribe.as_deref() {
        Some("EXCLUSIVE") if release >= Release::new(26, 5) => "NO",
        Some(setting) => setting,
        None => {
            report::not_given("a partition's OverSubscribe; it is shown as NO");
            "NO"
        }
    }
}

/// The partition's own mode, or else the cluster's.
pub fn preempt_mode(partition: &Partition, configuration: Option<&Configuration>) -> String {
    let of_cluster = configuration.and_then(|settings| settings.get("PreemptMode"));
    match (&partition.preempt_mode, of_cluster) {
        (Some(own), _) if !own.is_empty() => spell_preempt_mode(&commas(own)),
        (Some(_), Some(of_cluster)) => spell_preempt_mode(of_cluster),
        _ => {
            report::not_given("a partition's PreemptMode; it is shown as OFF");
            "OFF".to_owned()
        }
    }
}

/// Slurm's commands put what happens to the job last: `GANG,SUSPEND`.
pub fn spell_preempt_mode(modes: &str) -> String {
    let mut modes = Vec::from_iter(modes.split(',').filter(|mode| *mode != "DISABLED"));
    modes.sort_by_key(|mode| ["CANCEL", "REQUEUE", "SUSPEND"].contains(mode));
    or(modes, "OFF")
}

/// The base state with all flags: `IDLE+DRAIN`.
pub fn complete_state(node: &Node) -> String {
    const FLAGS_IN_ORDER: &str = "BLOCKED CLOUD COMPLETING DRAIN DYNAMIC_FUTURE DYNAMIC_NORM \
        EXTERNAL INVALID_REG FAIL MAINTENANCE POWER_DOWN POWER_UP POWERED_DOWN REBOOT_REQUESTED \
        REBOOT_ISSUED RESERVED RESUME NOT_RESPONDING PLANNED POWERING_UP POWERING_DOWN";
    let is_set = |flag: &&str| has_state_flag(node, flag);
    let flags = FLAGS_IN_ORDER.split(' ').filter(is_set);
    joined([node.state.as_str()].into_iter().chain(flags), "+")
}

pub fn has_state_flag(node: &Node, name: &str) -> bool {
    node.state_flags.iter().any(|flag| flag.as_str() == name)
}

pub fn reservation_state(reservation: &Reservation) -> &'static str {
    match reservation.is_active(Timestamp::now()) {
        true => "ACTIVE",
        false => "INACTIVE",
    }
}

/// `root(0)`. slurmrestd gives only the name, and no other user's id follows from it.
pub fn user_with_id(name: &str) -> String {
    if name == "root" {
        return "root(0)".to_owned();
    }
    report::not_given("the UID of a user who is named on a node");
    name.to_owned()
}
