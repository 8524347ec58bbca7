//! `scontrol show nodes`.

use std::{collections::HashMap, process::ExitCode};

use anyhow::Result;
use slurmrest::{
    Client,
    model::{Limit, Node, NodeFlag},
};

use super::{Session, hostlists, if_set, or_null, report};
use crate::stand_ins::{format::tres, site};

const USUAL_PORT: u16 = 6818;

pub async fn show(session: &Session, names: Option<&str>) -> Result<ExitCode> {
    let slurm = &session.cluster.client;
    let names = names.map(hostlists::parse).transpose()?;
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
    let record = |node: &Node| lines(session, node, site_port);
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

fn lines(session: &Session, node: &Node, site_port: u16) -> Vec<String> {
    let mut lines = hardware(session, node, site_port);
    lines.extend(condition(session, node));
    lines.retain(|line| !line.is_empty());
    lines.extend(power(session, node));
    let notes = notes(session, node);
    // These releases end the lines on power with a separator of their own.
    if session.is_since(24, 5) && !session.is_since(25, 5) {
        lines.push(String::new());
    }
    lines.extend(notes.into_iter().filter(|line| !line.is_empty()));
    lines
}

fn hardware(session: &Session, node: &Node, site_port: u16) -> Vec<String> {
    let above_zero = |count: u64| (count > 0).then_some(count);
    let effective_cpus = session.is_since(22, 5).then_some(node.effective_cpus);
    if !session.is_since(23, 2) {
        report::not_given("the CPUs and memory that a node keeps for the system");
    }
    let drained = node.gres_drained.as_deref().unwrap_or("N/A");
    let detail = |line: String| {
        if session.shows_details {
            line
        } else {
            String::new()
        }
    };
    let restricted_cores = above_zero(node.restricted_cores_per_gpu.into())
        .map(|count| format!("{count}({})", or_null(node.restricted_cores.as_ref())));
    vec![
        format!(
            "NodeName={} {}{}CoresPerSocket={} ",
            node.name,
            if_set("Arch", node.architecture.as_ref(), " "),
            if_set("CpuBind", node.cpu_binding.as_ref(), " "),
            node.cores_per_socket
        ),
        format!(
            "CPUAlloc={} {}CPUTot={} CPULoad={}",
            node.allocated_cpus,
            if_set("CPUEfctv", effective_cpus, " "),
            node.cpus,
            node.load
                .map_or_else(|| "N/A".to_owned(), |load| format!("{load:.2}"))
        ),
        format!(
            "AvailableFeatures={}",
            or_null(Some(node.features.join(",")))
        ),
        format!(
            "ActiveFeatures={}",
            or_null(Some(node.active_features.join(",")))
        ),
        format!("Gres={}", or_null(node.gres.as_ref())),
        detail(format!("GresDrain={drained}")),
        detail(if_set("GresUsed", node.gres_used.as_ref(), "")),
        [
            if_set("NodeAddr", node.address.as_ref(), " "),
            if_set("NodeHostName", node.hostname.as_ref(), " "),
            if_set("BcastAddr", node.broadcast_address.as_ref(), " "),
            if_set("Port", node.port.filter(|&port| port != site_port), " "),
            if_set("Version", node.slurmd_version.as_ref(), ""),
        ]
        .concat(),
        if_set("OS", node.operating_system.as_ref(), " "),
        format!(
            "RealMemory={} AllocMem={} FreeMem={} Sockets={} Boards={}",
            node.memory.mib(),
            node.allocated_memory.mib(),
            (node.free_memory).map_or_else(|| "N/A".to_owned(), |free| free.mib().to_string()),
            node.sockets,
            node.boards
        ),
        [
            if_set(
                "CoreSpecCount",
                above_zero(node.specialized_cores.into()),
                " ",
            ),
            if_set("CPUSpecList", node.specialized_cpus.as_ref(), " "),
            if_set(
                "MemSpecLimit",
                above_zero(node.specialized_memory.mib()),
                "",
            ),
        ]
        .concat(),
        if_set("RestrictedCoresPerGPU", restricted_cores, " "),
    ]
}

fn condition(session: &Session, node: &Node) -> Vec<String> {
    let time = |time| session.time_format.show_or(time, "None");
    let is_reboot = |flag| matches!(flag, &NodeFlag::RebootRequested | &NodeFlag::RebootIssued);
    let next_state = (node.next_state.as_ref()).filter(|_| node.state_flags.iter().any(is_reboot));
    let resume_time = session.is_since(23, 2).then(|| time(node.resume_time));
    let suspend_time = node.suspend_time.map(|time| match time {
        Limit::At(time) => time.as_secs().to_string(),
        Limit::Unlimited => "INFINITE".to_owned(),
    });
    let partitions = Some(node.partitions.join(",")).filter(|names| !names.is_empty());
    vec![
        format!(
            "State={} ThreadsPerCore={} TmpDisk={} Weight={} Owner={} MCS_label={}",
            site::complete_state(node),
            node.threads_per_core,
            node.temporary_disk.mib(),
            node.weight,
            (node.owner.as_deref()).map_or_else(|| "N/A".to_owned(), site::user_with_id),
            node.mcs_label.as_deref().unwrap_or("N/A")
        ),
        if_set("NextState", next_state, ""),
        if_set("Partitions", partitions, " "),
        format!(
            "BootTime={} SlurmdStartTime={}",
            time(node.boot_time),
            time(node.slurmd_start_time)
        ),
        format!(
            "LastBusyTime={}{}{}",
            session.time_format.show_or(node.last_busy_time, "Unknown"),
            if_set(" ResumeAfterTime", resume_time, ""),
            if_set(" SuspendTime", suspend_time, "")
        ),
        format!("CfgTRES={}", tres(&node.tres)),
        format!("AllocTRES={}", tres(&node.tres_allocated)),
    ]
}

fn power(session: &Session, node: &Node) -> Vec<String> {
    let none = if session.is_since(23, 11) {
        "n/a"
    } else {
        "n/s"
    };
    let watts = match node.current_watts.zip(node.average_watts) {
        Some((current, average)) => format!("CurrentWatts={current} AveWatts={average}"),
        None if session.is_since(23, 2) => format!("CurrentWatts={none} AveWatts={none}"),
        None => "CurrentWatts=0 AveWatts=0".to_owned(),
    };
    if session.is_since(24, 5) {
        return vec![watts];
    }
    report::not_given("all of a node's sensors");
    let sensors = format!("ExtSensorsJoules={none} ExtSensorsWatts=0 ExtSensorsTemp={none}");
    vec!["CapWatts=n/a".to_owned(), watts, sensors]
}

fn notes(session: &Session, node: &Node) -> Vec<String> {
    let reason = node.reason.iter().flat_map(|reason| reason.lines());
    let mut lines = Vec::from_iter(reason.map(|line| format!("       {line}")));
    if let Some(first) = lines.first_mut() {
        first.replace_range(.."Reason=".len(), "Reason=");
        if let Some(time) = node.reason_time {
            let user = node.reason_user.as_deref().unwrap_or("nobody");
            *first += &format!(" [{user}@{}]", session.time_format.show(time));
        }
    }
    lines.extend([
        if_set("Comment", node.comment.as_ref(), ""),
        if_set("Extra", node.extra.as_ref(), ""),
        if_set("InstanceId", node.instance_id.as_ref(), " ")
            + &if_set("InstanceType", node.instance_type.as_ref(), ""),
        if_set("ReservationName", node.reservation.as_ref(), ""),
        if_set("Topology", node.topology.as_ref(), ""),
    ]);
    lines
}
