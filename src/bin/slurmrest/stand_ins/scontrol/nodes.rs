//! `scontrol show nodes`.

use std::{collections::HashMap, process::ExitCode};

use anyhow::Result;
use slurmrest::{
    Client,
    model::{Memory, Node, NodeFlag},
};

use super::{Record, Session, hostlists::MAX_NAMES, or_null, record::seconds, report};
use crate::stand_ins::{
    format::{hostlist, or, tres},
    site,
};

const USUAL_PORT: u16 = 6818;

pub async fn show(session: &Session, names: Option<&str>) -> Result<ExitCode> {
    let slurm = &session.cluster.client;
    let names = names.map(|list| hostlist(list, MAX_NAMES)).transpose()?;
    let mut nodes = site::nodes(slurm, names.as_ref(), session.shows_future).await?;
    if !session.shows_all {
        let shown = site::partitions(slurm, false).await?;
        nodes.retain_mut(|node| {
            let had_none = node.partitions.is_empty();
            (node.partitions).retain(|name| shown.iter().any(|partition| partition.name == *name));
            had_none || !node.partitions.is_empty()
        });
    }
    let site_port = site_port(slurm, &nodes).await?;
    let record = |node: &Node| {
        let mut record = Record::default();
        hardware(&mut record, node, session, site_port);
        condition(&mut record, node, session);
        power(&mut record, node, session);
        notes(&mut record, node, session);
        record
    };
    let Some(names) = names else {
        return session.show_records("Node", None, nodes.iter().map(record));
    };
    let by_name: HashMap<_, _> = nodes.iter().map(|node| (&node.name, node)).collect();
    let mut status = ExitCode::SUCCESS;
    for name in names.iter() {
        let node = by_name.get(&name).copied();
        session.show_records("Node", Some(&name), node.map(record).into_iter())?;
        if node.is_none() {
            status = ExitCode::FAILURE;
        }
    }
    Ok(status)
}

/// `SlurmdPort`. A node's port is shown only if it is another.
async fn site_port(slurm: &Client, nodes: &[Node]) -> Result<u16> {
    if nodes.iter().all(|node| node.port == Some(USUAL_PORT)) {
        return Ok(USUAL_PORT);
    }
    let configuration = site::configuration(slurm).await?;
    let port = configuration.and_then(|settings| settings.get("SlurmdPort")?.parse().ok());
    Ok(port.unwrap_or_else(|| {
        report::not_given(format_args!("SlurmdPort; it is taken to be {USUAL_PORT}"));
        USUAL_PORT
    }))
}

fn hardware(record: &mut Record, node: &Node, session: &Session, site_port: u16) {
    let above_zero = |count: u64| (count > 0).then_some(count);
    if !session.is_since(23, 2) {
        report::not_given("the CPUs and memory that a node keeps for the system");
    }
    let load = node.load.map(|load| format!("{load:.2}"));
    record.line("NodeName", &node.name);
    record.add_if("Arch", &node.architecture);
    record.add_if("CpuBind", &node.cpu_binding);
    record.add("CoresPerSocket", node.cores_per_socket);
    record.space();
    record.line("CPUAlloc", node.allocated_cpus);
    if session.is_since(22, 5) {
        record.add("CPUEfctv", node.effective_cpus);
    }
    record.add("CPUTot", node.cpus);
    record.add("CPULoad", or(load, "N/A"));
    record.line("AvailableFeatures", or_null(&node.features));
    record.line("ActiveFeatures", or_null(&node.active_features));
    record.line("Gres", or_null(&node.gres));
    if session.shows_details {
        record.line("GresDrain", or(&node.gres_drained, "N/A"));
        record.line_if("GresUsed", &node.gres_used);
    }
    record.line_if("NodeAddr", &node.address);
    record.add_if("NodeHostName", &node.hostname);
    record.add_if("BcastAddr", &node.broadcast_address);
    record.add_if("Port", node.port.filter(|&port| port != site_port));
    record.add_or_space("Version", node.slurmd_version.as_ref());
    record.line_if("OS", &node.operating_system);
    record.space();
    record.line("RealMemory", node.memory.mib());
    record.add("AllocMem", node.allocated_memory.mib());
    record.add("FreeMem", or(node.free_memory.map(Memory::mib), "N/A"));
    record.add("Sockets", node.sockets);
    record.add("Boards", node.boards);
    record.line_if("CoreSpecCount", above_zero(node.specialized_cores.into()));
    record.add_if("CPUSpecList", &node.specialized_cpus);
    record.add_or_space("MemSpecLimit", above_zero(node.specialized_memory.mib()));
    if let count @ 1.. = node.restricted_cores_per_gpu {
        let cores = or_null(&node.restricted_cores);
        record.line("RestrictedCoresPerGPU", format!("{count}({cores}) "));
    }
}

fn condition(record: &mut Record, node: &Node, session: &Session) {
    let time = |time| session.time_format.show_or(time, "None");
    let is_reboot = |flag| matches!(flag, &NodeFlag::RebootRequested | &NodeFlag::RebootIssued);
    let owner = node.owner.as_deref().map(site::user_with_id);
    let last_busy = session.time_format.show_or(node.last_busy_time, "Unknown");
    record.line("State", site::complete_state(node));
    record.add("ThreadsPerCore", node.threads_per_core);
    record.add("TmpDisk", node.temporary_disk.mib());
    record.add("Weight", node.weight);
    record.add("Owner", or(owner, "N/A"));
    record.add("MCS_label", or(&node.mcs_label, "N/A"));
    if node.state_flags.iter().any(is_reboot) {
        record.line_if("NextState", &node.next_state);
    }
    record.line_if("Partitions", &node.partitions);
    record.space();
    record.line("BootTime", time(node.boot_time));
    record.add("SlurmdStartTime", time(node.slurmd_start_time));
    record.line("LastBusyTime", last_busy);
    if session.is_since(23, 2) {
        record.add("ResumeAfterTime", time(node.resume_time));
    }
    record.add_if("SuspendTime", node.suspend_time.map(seconds));
    record.line("CfgTRES", tres(&node.tres));
    record.line("AllocTRES", tres(&node.tres_allocated));
}

fn power(record: &mut Record, node: &Node, session: &Session) {
    let none = match session.is_since(23, 11) {
        true => "n/a",
        false => "n/s",
    };
    let unmeasured = if session.is_since(23, 2) { none } else { "0" };
    let (current, average) = node.current_watts.zip(node.average_watts).unzip();
    record.line_if("CapWatts", (!session.is_since(24, 5)).then_some("n/a"));
    record.line("CurrentWatts", or(current, unmeasured));
    record.add("AveWatts", or(average, unmeasured));
    if !session.is_since(24, 5) {
        report::not_given("all of a node's sensors");
        record.line("ExtSensorsJoules", none);
        record.add("ExtSensorsWatts", 0);
        record.add("ExtSensorsTemp", none);
    } else if !session.is_since(25, 5) {
        // These releases end the lines on power with a separator of their own.
        record.lines.push(String::new());
    }
}

fn notes(record: &mut Record, node: &Node, session: &Session) {
    let mut reason = node.reason.iter().flat_map(|reason| reason.lines());
    if let Some(first) = reason.next() {
        let user = or(&node.reason_user, "nobody");
        let signed = |time| format!("{first} [{user}@{}]", session.time_format.show(time));
        record.line("Reason", or(node.reason_time.map(signed), first));
    }
    (record.lines).extend(reason.map(|line| format!("       {line}")));
    record.line_if("Comment", &node.comment);
    record.line_if("Extra", &node.extra);
    record.line_if("InstanceId", &node.instance_id);
    record.add_or_space("InstanceType", node.instance_type.as_ref());
    record.line_if("ReservationName", &node.reservation);
    record.line_if("Topology", &node.topology);
}
