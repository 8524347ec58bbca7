//! `scontrol show partitions`.

use std::process::ExitCode;

use anyhow::Result;
use slurmrest::model::{
    MemoryPer, Partition,
    PartitionFlag::{self, *},
    TimeSpan,
};

use super::{Record, Session, or_null, record::seconds, report};
use crate::stand_ins::{
    format::{commas, or, tres},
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
    let records = wanted.map(|partition| record(partition, session, configuration.as_ref()));
    session.show_records("Partition", name, records)
}

fn record(partition: &Partition, session: &Session, settings: Option<&Configuration>) -> Record {
    report::not_given("a partition's JobDefaults");
    let mut record = Record::default();
    record.line("PartitionName", &partition.name);
    access(&mut record, partition, session);
    limits(&mut record, partition, session, settings);
    resources(&mut record, partition, session);
    power_saving(&mut record, partition, settings);
    record
}

fn access(record: &mut Record, partition: &Partition, session: &Session) {
    record.line("AllowGroups", or(&partition.allow_groups, "ALL"));
    let mut rule = |noun: &str, allowed: &[String], denied: &[String]| match (allowed, denied) {
        ([], [_, ..]) => record.add(&format!("Deny{noun}"), commas(denied)),
        _ => record.add(&format!("Allow{noun}"), or(allowed, "ALL")),
    };
    rule(
        "Accounts",
        &partition.allow_accounts,
        &partition.deny_accounts,
    );
    rule("Qos", &partition.allow_qos, &partition.deny_qos);
    record.line("AllocNodes", or(&partition.alloc_nodes, "ALL"));
    record.add_if("Alternate", &partition.alternate);
    record.add("Default", yes_or_no(site::is_default(partition)));
    if let Some(binding) = &partition.cpu_binding {
        record.add("CpuBind", binding);
        record.space();
    }
    record.add("QoS", or(&partition.qos, "N/A"));
    record.line("DefaultTime", or(partition.default_time, "NONE"));
    record.add("DisableRootJobs", flag(partition, NoRoot));
    if session.is_since(26, 5) {
        record.add("Exclusive", exclusive(partition));
    } else {
        record.add("ExclusiveUser", flag(partition, ExclusiveUser));
        if session.is_since(24, 5) {
            record.add("ExclusiveTopo", flag(partition, ExclusiveTopology));
        }
    }
    record.add("GraceTime", partition.grace_time.as_secs());
    record.add("Hidden", flag(partition, Hidden));
}

fn limits(
    record: &mut Record,
    partition: &Partition,
    session: &Session,
    settings: Option<&Configuration>,
) {
    let oversubscribe = site::oversubscribe(partition, session.release);
    let over_time = (partition.over_time_limit).map(|time| time.map(TimeSpan::as_mins));
    record.line("MaxNodes", partition.max_nodes);
    record.add("MaxTime", partition.max_time);
    record.add("MinNodes", partition.min_nodes);
    record.add("LLN", flag(partition, LeastLoadedNodes));
    record.add("MaxCPUsPerNode", partition.max_cpus_per_node);
    if session.is_since(23, 2) {
        record.add("MaxCPUsPerSocket", partition.max_cpus_per_socket);
    }
    record.line_if("NodeSets", &partition.node_sets);
    record.line("Nodes", or_null([&partition.nodes]));
    record.line("PriorityJobFactor", partition.priority_job_factor);
    record.add("PriorityTier", partition.priority_tier);
    record.add("RootOnly", flag(partition, RootOnly));
    record.add("ReqResv", flag(partition, RequiresReservation));
    record.add("OverSubscribe", oversubscribe);
    record.line("OverTimeLimit", or(over_time, "NONE"));
    record.add("PreemptMode", site::preempt_mode(partition, settings));
}

fn resources(record: &mut Record, partition: &Partition, session: &Session) {
    if partition.select_type_parameters.is_none() {
        report::not_given("a partition's SelectTypeParameters; they are shown as NONE");
    }
    let parameters = partition.select_type_parameters.iter().flatten();
    record.line_if("Topology", &partition.topology);
    record.line("State", or(&partition.state, "UNKNOWN"));
    record.add("TotalCPUs", partition.total_cpus);
    record.add("TotalNodes", partition.total_nodes);
    record.add("SelectTypeParameters", or(parameters, "NONE"));
    record.line("JobDefaults", "(null)");
    let [default, max] = [partition.default_memory, partition.max_memory].map(memory);
    record.lines.push(format!("Def{default} Max{max}"));
    if session.is_since(22, 5) {
        record.line("TRES", or_null([tres(&partition.tres)]));
    }
    record.line_if("TRESBillingWeights", &partition.billing_weights);
}

/// The line that only a site with programs to save power has.
fn power_saving(record: &mut Record, partition: &Partition, settings: Option<&Configuration>) {
    let Some(settings) = settings else {
        let what = "whether the site saves power; a partition's times for that are left out";
        return report::not_given(what);
    };
    let is_set = |name: &str| settings.get(name).is_some_and(|path| !path.is_empty());
    if is_set("SuspendProgram") && is_set("ResumeProgram") {
        let time = |time: Option<_>| or(time.map(seconds), "GLOBAL");
        record.line("ResumeTimeout", time(partition.resume_timeout));
        record.add("SuspendTimeout", time(partition.suspend_timeout));
        record.add("SuspendTime", time(partition.suspend_time));
        record.add("PowerDownOnIdle", flag(partition, PowerDownOnIdle));
    }
}

fn flag(partition: &Partition, flag: PartitionFlag) -> &'static str {
    yes_or_no(site::has_flag(partition, flag))
}

fn yes_or_no(is_on: bool) -> &'static str {
    if is_on { "YES" } else { "NO" }
}

fn exclusive(partition: &Partition) -> &'static str {
    match partition.oversubscribe.as_deref() {
        _ if site::has_flag(partition, ExclusiveTopology) => "TOPO",
        Some("EXCLUSIVE") => "NODE",
        _ if site::has_flag(partition, ExclusiveUser) => "USER",
        _ => "NO",
    }
}

fn memory(amount: Option<MemoryPer>) -> String {
    match amount {
        Some(MemoryPer::Cpu(memory)) => format!("MemPerCPU={}", memory.mib()),
        Some(MemoryPer::Node(memory)) => format!("MemPerNode={}", memory.mib()),
        None => "MemPerNode=UNLIMITED".to_owned(),
    }
}
