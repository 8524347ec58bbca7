//! What `sbatch` works out from a component's options.

use super::{
    conflicts, hosts,
    table::{Options, Source},
    tres,
    values::{GresFlags, Hosts, Nodes, Number, Sharing, Text, Value},
};
use crate::{
    Error, Result, compat,
    model::{Hostlist, Release},
};

/// Fills in the options that follow from others, as this release's `sbatch` does.
pub(super) fn complete(
    options: &mut Options,
    release: Release,
    warnings: &mut Vec<String>,
) -> Result<()> {
    conflicts::refuse_given(options, release)?;
    tres::complete(options, release)?;
    infer_node_shape(options, release);
    let listed = apply_node_list(options, release)?;
    infer_task_count(options, listed, release, warnings)?;
    conflicts::refuse_inferred(options)?;

    if let Some(cpus) = options.cpus_per_task {
        let per_node = options.cpus_per_node.get_or_insert(cpus);
        per_node.0 = per_node.0.max(cpus.0);
    }
    if let Some(resources) = options.resources.take() {
        let licenses = options.licenses.iter().map(|list| format!("{list},"));
        options.licenses = Some(Text(licenses.collect::<String>() + &resources.0));
    }
    if options.oversubscribe.is_some() {
        options.exclusive = Sharing::read("oversubscribe")?;
    }
    if options.tasks_per_tres.is_some() {
        options.unset("ntasks-per-gpu");
    }
    if options.hold.is_some() {
        options.unset("priority");
    }
    if (options.gres_flags.as_ref()).is_some_and(|flags| flags.0.contains(GresFlags::MANY_TASKS)) {
        // It only overrules a site's default that sbatch applies and slurmrestd does not.
        warnings.push(format!(
            "--gres-flags={}: no API version has this flag, so the job will not show it",
            GresFlags::MANY_TASKS
        ));
    }
    if let Some(types) = &mut options.mail_types {
        if release.has(compat::SBATCH_ADDS_MAIL_TYPES) {
            types.add_earlier();
        }
        let skipped = |word| format!("--mail-type: {word} is not a mail type, so it is ignored");
        warnings.extend(types.unknown.iter().map(skipped));
    }
    Ok(())
}

/// Works `--hint` and `--extra-node-info` into the counts of sockets, cores and threads.
fn infer_node_shape(options: &mut Options, release: Release) {
    let mut overriding = vec!["ntasks-per-core", "threads-per-core", "extra-node-info"];
    if release.has(compat::SBATCH_HINT_YIELDS_TO_SOCKETS) {
        overriding.extend(["sockets-per-node", "cores-per-socket"]);
    }
    // A hint gives way to these, unless they come from variables and it does not.
    let is_variable = |name: &str| options.source(name) == Some(Source::Variable);
    let wins =
        |name: &&str| options.source(name).is_some() && (!is_variable(name) || is_variable("hint"));
    if overriding.iter().any(wins) {
        options.unset("hint");
    } else if options.hint.is_some() && !is_variable("hint") {
        for name in ["sockets-per-node", "cores-per-socket", "threads-per-core"] {
            options.unset(name);
        }
    }

    if let Some([sockets, cores, threads]) = options.node_shape.as_ref().map(|shape| shape.0) {
        options.sockets_per_node = options.sockets_per_node.or(sockets.map(Number));
        options.threads_per_core = options.threads_per_core.or(threads.map(Number));
        if let (None, Some(cores)) = (options.cores_per_socket, cores) {
            imply_cores(options, cores, "--extra-node-info");
        }
    }
    for word in options.hint.clone().into_iter().flat_map(|hint| hint.words) {
        options.threads_per_core = Some(Number(1));
        match word {
            "compute_bound" => {
                options.unset("sockets-per-node");
                options.unset("cores-per-socket");
            }
            "memory_bound" => imply_cores(options, 1, "--hint=memory_bound"),
            "multithread" => {
                options.threads_per_core = None;
                // Slurm's mark for "unlimited".
                options.tasks_per_core = Some(Number(u16::MAX.into()));
            }
            _ => {}
        }
    }
}

fn imply_cores(options: &mut Options, cores: u32, cause: &'static str) {
    options.cores_per_socket = Some(Number(cores));
    (options.sources).insert("cores-per-socket", Source::Implied(cause));
}

/// Lets `--nodelist` set the least number of nodes, and tells how many names it has with repeats.
fn apply_node_list(options: &mut Options, release: Release) -> Result<Option<u32>> {
    // Only the controller can expand a function such as `feature{gpu}`.
    let Some(list) = (options.required_nodes.as_ref()).filter(|list| !list.0.contains('{')) else {
        return Ok(None);
    };
    let names = hosts::expand(&list.0).map_err(|error| error.context("--nodelist"))?;
    let distinct = hosts::sorted(names.clone());
    let sent = if options.is_arbitrary() {
        &names
    } else {
        &distinct
    };
    options.required_nodes = Some(Hosts(Hostlist::compress(sent)));
    let count = distinct.len() as u32;
    let nodes = options.nodes.get_or_insert(Nodes::at_least(count));
    if release.has(compat::SBATCH_INFERS_MORE_COUNTS) {
        nodes.min = nodes.min.max(count);
    }
    Ok(Some(names.len() as u32))
}

fn infer_task_count(
    options: &mut Options,
    listed_names: Option<u32>,
    release: Release,
    warnings: &mut Vec<String>,
) -> Result<()> {
    let is_fixed = options.nodes.as_ref().is_none_or(Nodes::is_fixed);
    let least_nodes = options.nodes.as_ref().map_or(1, |nodes| nodes.min);
    let times = |count: u32, factor: u32| count.saturating_mul(factor);
    if release.has(compat::SBATCH_INFERS_MORE_COUNTS) && is_fixed && options.tasks.is_none() {
        options.tasks = (options.tasks_per_node).map(|each| Number(times(least_nodes, each.0)));
    }
    if let Some(distribution) = &options.distribution
        && let Some(size) = distribution.plane_size
        && times(least_nodes.saturating_sub(1), size) >= options.tasks.map_or(1, |tasks| tasks.0)
    {
        return Err(Error::invalid_input(format!(
            "--distribution=plane={size} leaves a node without tasks; raise --ntasks"
        )));
    }

    let has_size = options.nodes.is_some() || options.node_shape.is_some();
    match (&mut options.nodes, options.tasks) {
        (_, None) if has_size && is_fixed && options.tasks_per_node.is_none() => {
            let shape = [
                options.sockets_per_node,
                options.cores_per_socket,
                options.threads_per_core,
            ];
            let per_node = shape
                .into_iter()
                .flatten()
                .map(|count| count.0)
                .reduce(times);
            options.tasks = per_node.map(|each| Number(times(least_nodes.max(1), each)));
        }
        (Some(nodes), Some(Number(tasks))) if tasks < nodes.min => {
            let asked = nodes.min;
            warnings.push(format!(
                "{tasks} tasks cannot run on {asked} nodes, so the job asks for {tasks}"
            ));
            (nodes.min, nodes.max) = (tasks, Some(tasks));
        }
        (Some(nodes), Some(Number(tasks))) => nodes.max = nodes.max.map(|max| max.min(tasks)),
        _ => {}
    }
    if options.is_arbitrary() && options.tasks.is_none() {
        options.tasks = listed_names.map(Number);
    }
    Ok(())
}
