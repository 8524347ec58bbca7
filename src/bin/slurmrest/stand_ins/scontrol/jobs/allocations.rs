//! The lines that `scontrol --details show job` adds for a job that has started.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;
use slurmrest::{
    ErrorKind,
    model::{Allocation, Hostlist, Job, JobId},
};

use crate::stand_ins::{
    format::{sorted_nodes, tasks},
    report,
    scontrol::{Session, or_null},
};

/// The lines of each of the jobs that have any.
pub async fn lines(session: &Session, jobs: &[Job]) -> Result<HashMap<JobId, Vec<String>>> {
    let slurm = &session.cluster.client;
    let started = jobs.iter().filter(|job| job.nodes.is_some());
    let mut parts = Vec::new();
    for number in BTreeSet::from_iter(started.map(|job| job.id.base())) {
        match slurm.job_allocations(number).await {
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(error) if error.kind() == ErrorKind::Unsupported => {
                report::not_given("what a job has on each node");
                break;
            }
            more => parts.extend(more?),
        }
    }
    let mut threads = HashMap::new();
    if !parts.is_empty() {
        let names = sorted_nodes(BTreeSet::from_iter(parts.iter().map(|part| &part.node)));
        for node in slurm.nodes_named(&names.parse()?).await? {
            threads.insert(node.name, node.threads_per_core);
        }
    }
    let is_indented = !session.is_one_line || !session.is_since(25, 11);
    let indent = if is_indented { "  " } else { "" };
    let by_id: HashMap<_, _> = jobs.iter().map(|job| (job.id, job)).collect();
    let lines_of_job = |parts: &[Allocation]| {
        let job = by_id.get(&parts[0].job)?;
        let mut lines = vec![format!("JOB_GRES={}", total_gres(job))];
        let shares = Vec::from_iter(parts.iter().map(|part| (&part.node, share(part, &threads))));
        for alike in shares.chunk_by(|(_, one), (_, other)| one == other) {
            let nodes = Hostlist::compress(&Vec::from_iter(alike.iter().map(|(node, _)| node)));
            lines.push(format!("{indent}Nodes={nodes} {}", alike[0].1));
        }
        Some((job.id, lines))
    };
    let by_job = parts.chunk_by(|one, other| one.job == other.job);
    Ok(by_job.filter_map(lines_of_job).collect())
}

/// Slurm counts every thread of the job's cores.
fn share(part: &Allocation, threads: &HashMap<String, u32>) -> String {
    let threads = threads.get(&part.node).copied().unwrap_or(1);
    let threads = threads.clamp(1, u16::MAX.into());
    let cpus = part.cores.iter().flat_map(|core| {
        let first = core.saturating_mul(threads);
        first..first.saturating_add(threads)
    });
    format!(
        "CPU_IDs={} Mem={} GRES={}",
        tasks::ranges(&Vec::from_iter(cpus)),
        part.memory.mib(),
        part.gres.as_deref().unwrap_or_default()
    )
}

fn total_gres(job: &Job) -> String {
    if !job.gres_requested.is_empty() {
        report::not_given("the models in JOB_GRES of which a job has none");
    }
    let kind = |(name, model, count)| match model {
        Some(model) => format!("{name}:{model}:{count}"),
        None => format!("{name}:{count}"),
    };
    or_null(job.gres_allocated.iter().map(kind))
}
