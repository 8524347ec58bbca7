//! `scontrol show partitions`.

use std::process::ExitCode;

use anyhow::Result;
use slurmrest::model::{Limit, MemoryPer, Partition, PartitionFlag, TimeSpan};

use super::{Session, if_set, or_null, report};
use crate::stand_ins::{
    format::tres,
    site::{self, Configuration},
};

pub async fn show(session: &Session, name: Option<&str>) -> Result<ExitCode> {
    let slurm = &session.cluster.client;
    let (partitions, configuration) = tokio::try_join!(
        site::partitions(slurm, session.shows_all),
        site::configuration(slurm)
    )?;
    let is_wanted = |partition: &&Partition| name.is_none_or(|name| name == partition.name);
    let wanted = partitions.iter().filter(is_wanted);
    let records = wanted.map(|partition| lines(session, partition, configuration.as_ref()));
    session.show_records("Partition", name, records)
}

fn lines(
    session: &Session,
    partition: &Partition,
    configuration: Option<&Configuration>,
) -> Vec<String> {
    let flag = |flag| yes_or_no(site::has_flag(partition, flag));
    let since = |major, minor, text: String| match session.is_since(major, minor) {
        true => text,
        false => String::new(),
    };
    report::not_given("a partition's JobDefaults");
    let lines = [
        format!("PartitionName={}", partition.name),
        format!(
            "{} {} {}",
            rule("Groups", &partition.allow_groups, &[]),
            rule(
                "Accounts",
                &partition.allow_accounts,
                &partition.deny_accounts
            ),
            rule("Qos", &partition.allow_qos, &partition.deny_qos)
        ),
        format!(
            "AllocNodes={} {}Default={} {}QoS={}",
            partition.alloc_nodes.as_deref().unwrap_or("ALL"),
            if_set("Alternate", partition.alternate.as_ref(), " "),
            yes_or_no(site::is_default(partition)),
            if_set("CpuBind", partition.cpu_binding.as_ref(), "  "),
            partition.qos.as_deref().unwrap_or("N/A")
        ),
        format!(
            "DefaultTime={} DisableRootJobs={} {} GraceTime={} Hidden={}",
            (partition.default_time).map_or_else(|| "NONE".to_owned(), |time| time.to_string()),
            flag(PartitionFlag::NoRoot),
            exclusive(session, partition),
            partition.grace_time.as_secs(),
            flag(PartitionFlag::Hidden)
        ),
        format!(
            "MaxNodes={} MaxTime={} MinNodes={} LLN={} MaxCPUsPerNode={}{}",
            partition.max_nodes,
            partition.max_time,
            partition.min_nodes,
            flag(PartitionFlag::LeastLoadedNodes),
            partition.max_cpus_per_node,
            since(
                23,
                2,
                format!(" MaxCPUsPerSocket={}", partition.max_cpus_per_socket)
            )
        ),
        if_set("NodeSets", partition.node_sets.as_ref(), ""),
        format!("Nodes={}", or_null(Some(&partition.nodes))),
        format!(
            "PriorityJobFactor={} PriorityTier={} RootOnly={} ReqResv={} OverSubscribe={}",
            partition.priority_job_factor,
            partition.priority_tier,
            flag(PartitionFlag::RootOnly),
            flag(PartitionFlag::RequiresReservation),
            site::oversubscribe(partition, session.release)
        ),
        format!(
            "OverTimeLimit={} PreemptMode={}",
            (partition.over_time_limit).map_or_else(
                || "NONE".to_owned(),
                |time| time.map(TimeSpan::as_mins).to_string()
            ),
            site::preempt_mode(partition, configuration)
        ),
        if_set("Topology", partition.topology.as_ref(), ""),
        format!(
            "State={} TotalCPUs={} TotalNodes={} SelectTypeParameters={}",
            partition
                .state
                .as_ref()
                .map_or("UNKNOWN", |state| state.as_str()),
            partition.total_cpus,
            partition.total_nodes,
            select_type_parameters(partition)
        ),
        "JobDefaults=(null)".to_owned(),
        format!(
            "Def{} Max{}",
            memory(partition.default_memory),
            memory(partition.max_memory)
        ),
        since(
            22,
            5,
            format!("TRES={}", or_null(Some(tres(&partition.tres)))),
        ),
        if_set("TRESBillingWeights", partition.billing_weights.as_ref(), ""),
        power_saving(partition, configuration),
    ];
    lines.into_iter().filter(|line| !line.is_empty()).collect()
}

fn yes_or_no(is_on: bool) -> &'static str {
    if is_on { "YES" } else { "NO" }
}

/// Such as `AllowQos=ALL` or `DenyQos=debug`.
fn rule(noun: &str, allowed: &[String], denied: &[String]) -> String {
    match (allowed, denied) {
        ([], []) => format!("Allow{noun}=ALL"),
        ([], denied) => format!("Deny{noun}={}", denied.join(",")),
        (allowed, _) => format!("Allow{noun}={}", allowed.join(",")),
    }
}

fn exclusive(session: &Session, partition: &Partition) -> String {
    let user = site::has_flag(partition, PartitionFlag::ExclusiveUser);
    let topology = site::has_flag(partition, PartitionFlag::ExclusiveTopology);
    if session.is_since(26, 5) {
        let node = partition.oversubscribe.as_deref() == Some("EXCLUSIVE");
        let kinds = [(topology, "TOPO"), (node, "NODE"), (user, "USER")];
        let kind = kinds.into_iter().find(|&(is_set, _)| is_set);
        return format!("Exclusive={}", kind.map_or("NO", |(_, name)| name));
    }
    let (user, topology) = (yes_or_no(user), yes_or_no(topology));
    if session.is_since(24, 5) {
        format!("ExclusiveUser={user} ExclusiveTopo={topology}")
    } else {
        format!("ExclusiveUser={user}")
    }
}

fn select_type_parameters(partition: &Partition) -> String {
    match &partition.select_type_parameters {
        Some(names) if !names.is_empty() => return names.join(","),
        Some(_) => {}
        None => report::not_given("a partition's SelectTypeParameters; they are shown as NONE"),
    }
    "NONE".to_owned()
}

fn memory(amount: Option<MemoryPer>) -> String {
    match amount {
        Some(MemoryPer::Cpu(memory)) => format!("MemPerCPU={}", memory.mib()),
        Some(MemoryPer::Node(memory)) => format!("MemPerNode={}", memory.mib()),
        None => "MemPerNode=UNLIMITED".to_owned(),
    }
}

/// The line that only a site with programs to save power has.
fn power_saving(partition: &Partition, configuration: Option<&Configuration>) -> String {
    let Some(configuration) = configuration else {
        report::not_given(
            "whether the site saves power; a partition's times for that are left out",
        );
        return String::new();
    };
    let is_set = |name: &str| configuration.get(name).is_some_and(|path| !path.is_empty());
    if !is_set("SuspendProgram") || !is_set("ResumeProgram") {
        return String::new();
    }
    let seconds = |time: Option<Limit<TimeSpan>>| match time {
        Some(Limit::At(time)) => time.as_secs().to_string(),
        Some(Limit::Unlimited) => "INFINITE".to_owned(),
        None => "GLOBAL".to_owned(),
    };
    format!(
        "ResumeTimeout={} SuspendTimeout={} SuspendTime={} PowerDownOnIdle={}",
        seconds(partition.resume_timeout),
        seconds(partition.suspend_timeout),
        seconds(partition.suspend_time),
        yes_or_no(site::has_flag(partition, PartitionFlag::PowerDownOnIdle))
    )
}
