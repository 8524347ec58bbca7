//! The nodes that a job asks for by name.

use super::{
    files::option_file,
    table::{Options, Source},
    values::{Distribution, Hosts},
};
use crate::{
    Error, Result,
    model::{Hostlist, JobSpec},
};

/// The longest hostlist that Slurm expands.
const MAX_NODES: usize = 1 << 16;
/// The longest name that a host can have.
const LONGEST_NAME: usize = 255;

/// Replaces each file of nodes with its list.
pub(super) fn read_files(spec: &JobSpec, options: &mut Options) -> Result<()> {
    let is_path = |hosts: &&Hosts| hosts.0.contains('/');
    let from_variable =
        (spec.inherited.as_ref()).and_then(|process| process.variables.get("SLURM_HOSTFILE"));
    let file = match (&options.node_file, &options.required_nodes, from_variable) {
        (Some(path), _, _) => Some(("nodefile", path.0.clone())),
        (_, Some(hosts), _) => is_path(&hosts).then(|| ("nodelist", hosts.0.clone())),
        (_, _, Some(path)) => {
            options.distribution = Some(Distribution::arbitrary());
            (options.sources).insert("distribution", Source::Implied("SLURM_HOSTFILE"));
            Some(("nodelist", path.to_string_lossy().into_owned()))
        }
        _ => None,
    };
    if let Some((option, path)) = file {
        let mut names = names_in(&option_file(spec, option, &path)?)?;
        let has_line_per_task = options.is_arbitrary() && option == "nodelist";
        if let Some(tasks) = options.tasks.filter(|_| has_line_per_task) {
            if names.len() < tasks.0 as usize {
                let message = format!("{path} names fewer nodes than there are tasks");
                return Err(Error::invalid_input(message));
            }
            names.truncate(tasks.0 as usize);
        }
        options.required_nodes = Some(Hosts(Hostlist::compress(&names)));
    }
    if let Some(path) = options.excluded_nodes.as_ref().filter(is_path) {
        let names = names_in(&option_file(spec, "exclude", &path.0)?)?;
        options.excluded_nodes = Some(Hosts(Hostlist::compress(&names)));
    }
    Ok(())
}

/// The names in a hostlist, in its order and with its repeats.
pub(super) fn expand(list: &str) -> Result<Vec<String>> {
    let hosts: Hostlist = list.parse()?;
    let names = hosts.iter().take_while(|name| name.len() <= LONGEST_NAME);
    let names: Vec<_> = names.take(MAX_NODES).collect();
    if names.len() as u64 != hosts.count() {
        return Err(too_many());
    }
    Ok(names)
}

/// Sorts as Slurm does, and drops repeats.
pub(super) fn sorted(mut names: Vec<String>) -> Vec<String> {
    names.sort_by(|one, other| Hostlist::compare(one, other));
    names.dedup();
    names
}

/// Reads a file of hostlists, in which `#` starts a comment and `cn1*4` stands for four of `cn1`.
fn names_in(text: &str) -> Result<Vec<String>> {
    let lines = text.trim_start_matches('\u{feff}').split(['\n', '\r']);
    let mut names = Vec::new();
    for line in lines.filter_map(|line| line.split('#').next()) {
        for item in expand(line)? {
            let (name, times) = item.split_once('*').unwrap_or((&item, "1"));
            let times = times.parse().unwrap_or(1);
            if times > MAX_NODES - names.len() {
                return Err(too_many());
            }
            names.extend(std::iter::repeat_n(name.to_owned(), times));
        }
    }
    if names.is_empty() {
        return Err(Error::invalid_input("the file of nodes is empty"));
    }
    Ok(names)
}

fn too_many() -> Error {
    Error::invalid_input(format!(
        "a list of nodes may have {MAX_NODES} names, each of at most {LONGEST_NAME} bytes"
    ))
}
