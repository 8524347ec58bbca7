//! A job's environment: what it inherits, and what `sbatch` adds for `srun` and the script.

use std::{collections::BTreeMap, ffi::OsString};

use super::table::{Options, TABLE};
use crate::{
    Error, Result, compat,
    model::{Inherited, JobSpec, Release},
};

/// For a job that inherits none.
const DEFAULT_PATH: &str = "/usr/local/bin:/usr/bin:/bin";

/// Makes the node load the user's login environment under the job's own.
const LOGIN_ENVIRONMENT: &str = "SLURM_GET_USER_ENV";

/// Variables that start with these are passed on whatever `--export` says.
const ALWAYS_EXPORTED: [&str; 2] = ["SLURM", "_SLURM_SPANK_OPTION_"];

pub(super) type Variables = BTreeMap<String, String>;

/// What the job inherits, given its first component's options. [`add_options`] adds the rest.
pub(super) fn exported(spec: &JobSpec, options: &Options) -> Result<Variables> {
    let list = options.export.as_ref().map_or("ALL", |list| &list.0);
    let is_only = |word: &str| list.eq_ignore_ascii_case(word);
    let propagates = (options.propagate.as_ref()).is_some_and(|limits| !limits.0.is_empty());
    let mut variables = match &spec.inherited {
        Some(inherited) => select(&of_process(inherited, options), list)?,
        None if propagates => {
            return Err(Error::invalid_input(
                "--propagate passes on this process's limits, so the spec must call inherit()",
            ));
        }
        None => select(&BTreeMap::new(), list)?,
    };
    let mut set_default = |name: &str, value: &str| {
        variables.entry(name.into()).or_insert_with(|| value.into());
    };
    if let Some(mask) = options.umask {
        set_default("SLURM_UMASK", &format!("{mask:04o}"));
    }
    if let Some(directory) = &options.directory {
        set_default("SLURM_SUBMIT_DIR", &directory.0);
    }
    if !is_only("ALL") {
        // srun passes on the same choice.
        set_default("SLURM_EXPORT_ENV", list);
    }
    if options.login_environment.is_some() || !is_only("ALL") && !is_only("NIL") {
        set_default(LOGIN_ENVIRONMENT, "1");
    } else if spec.inherited.is_none() {
        set_default("PATH", DEFAULT_PATH);
        // Only the node knows the user's home.
        let is_set = |name| spec.variables.contains_key(name);
        if is_only("ALL") && !(is_set("HOME") && is_set("USER")) {
            set_default(LOGIN_ENVIRONMENT, "1");
        }
    }
    Ok(variables)
}

/// Adds the options that `sbatch` repeats as variables, because Slurm's daemons do not.
pub(super) fn add_options(
    variables: &mut Variables,
    spec: &JobSpec,
    components: &[Options],
    release: Release,
) {
    for (index, options) in components.iter().enumerate() {
        let mut own = other_variables(spec, options);
        for entry in TABLE {
            let (Some(export), Some(value)) = (entry.definition.export, (entry.value)(options))
            else {
                continue;
            };
            let is_kept = export.keeps_inherited && variables.contains_key(export.variable);
            if is_kept || export.releases.is_some_and(|row| !release.has(row)) {
                continue;
            }
            if export.is_per_component {
                own.push((export.variable, value.to_string()));
            } else if index == 0 {
                variables.insert(export.variable.into(), value.to_string());
            }
        }
        for (name, value) in own {
            if components.len() == 1 {
                variables.insert(name.into(), value);
            } else {
                variables.insert(format!("{name}_PACK_GROUP_{index}"), value.clone());
                variables.insert(format!("{name}_HET_GROUP_{index}"), value);
            }
        }
    }
    if release.has(compat::SBATCH_EXPORTS_MPI_LAUNCHERS) {
        add_mpi_launchers(variables);
    }
}

/// Slurm would cut a value at a NUL, and split a name at an `=`.
pub(super) fn check(variables: &Variables) -> Result<()> {
    let is_bad = |(name, value): &(&String, &String)| !is_name(name) || value.contains('\0');
    match variables.iter().find(is_bad) {
        Some((name, _)) => Err(Error::invalid_input(format!(
            "the job's variable {:?} needs a name without `=`, and no NUL character",
            name.split(['=', '\0']).next().unwrap_or_default()
        ))),
        None => Ok(()),
    }
}

/// The process's variables, with those in which `sbatch` tells the node about the process.
fn of_process(inherited: &Inherited, options: &Options) -> BTreeMap<String, OsString> {
    let mut variables = inherited.variables.clone();
    // A job that submits another must not hand it its own step manager.
    variables.retain(|name, _| is_name(name) && name != "SLURM_STEPMGR");
    if let Some(umask) = inherited.umask.as_ref().filter(|_| options.umask.is_none()) {
        (variables.entry("SLURM_UMASK".into())).or_insert_with(|| umask.into());
    }
    let niceness = inherited.niceness.map(|niceness| niceness.to_string());
    let facts = [
        ("SLURM_SUBMIT_DIR", Some(inherited.directory.clone())),
        ("SLURM_SUBMIT_HOST", inherited.host.clone()),
        ("SLURM_PRIO_PROCESS", niceness),
    ];
    for (name, value) in facts {
        variables.extend(value.map(|value| (name.to_owned(), value.into())));
    }
    if options.login_environment.is_none() && options.export_file.is_none() {
        for (name, limit) in &inherited.limits {
            // The node applies a plain limit if the site says so, and one with a `U` in any case.
            let value = match &options.propagate {
                None => limit.to_string(),
                Some(chosen) if chosen.0.contains(name) => format!("U{limit}"),
                Some(_) => continue,
            };
            variables.insert(format!("SLURM_RLIMIT_{name}"), value.into());
        }
    }
    variables
}

/// Applies `--export`. As in `sbatch`, later items win, and so do inherited `SLURM` variables.
fn select(available: &BTreeMap<String, OsString>, list: &str) -> Result<Variables> {
    let mut chosen = BTreeMap::new();
    for item in export_items(list) {
        if item.eq_ignore_ascii_case("ALL") {
            chosen.extend(available.clone());
        } else if let Some((name, value)) = item.split_once('=') {
            chosen.insert(name.to_owned(), value.into());
        } else if let Some(value) = available.get(item) {
            chosen.insert(item.to_owned(), value.clone());
        }
    }
    for (name, value) in available {
        if ALWAYS_EXPORTED.iter().any(|start| name.starts_with(start)) {
            chosen.insert(name.clone(), value.clone());
        }
    }
    let as_text = |(name, value): (String, OsString)| match value.into_string() {
        Ok(value) => Ok((name, value)),
        Err(_) => Err(Error::invalid_input(format!(
            "the variable {name} is not UTF-8, which slurmrestd needs; unset it"
        ))),
    };
    chosen.into_iter().map(as_text).collect()
}

/// Splits at the commas outside quotes. Only quotes around a whole item are removed.
fn export_items(list: &str) -> Vec<&str> {
    let mut quote = None;
    let is_separator = |character: char| {
        match quote {
            Some(open) if character == open => quote = None,
            None if character == '"' || character == '\'' => quote = Some(character),
            _ => {}
        }
        character == ',' && quote.is_none()
    };
    fn unquoted(item: &str) -> &str {
        let within = |quote| item.strip_prefix(quote)?.strip_suffix(quote);
        within('"').or(within('\'')).unwrap_or(item)
    }
    list.split(is_separator).map(unquoted).collect()
}

/// The variables of a component that are more than a copy of one option's value.
fn other_variables(spec: &JobSpec, options: &Options) -> Vec<(&'static str, String)> {
    let tasks = options.tasks.map(|count| count.to_string());
    let mut variables = Vec::from_iter(tasks.map(|count| ("SLURM_NPROCS", count)));
    if let Some(distribution) = &options.distribution {
        variables.push(("SLURM_DISTRIBUTION", distribution.method.clone()));
        let size = distribution.plane_size;
        variables.extend(size.map(|size| ("SLURM_DIST_PLANESIZE", size.to_string())));
    }
    if let Some(binding) = &options.memory_binding
        && !binding.words().is_empty()
    {
        let is_verbose = binding.is_verbose == Some(true);
        let verbosity = if is_verbose { "verbose" } else { "quiet" };
        // sbatch sets each of these only if its own environment lacks the variable tested here.
        let is_inherited = |name: &str| {
            (spec.inherited.iter()).any(|process| process.variables.contains_key(name))
        };
        if !is_inherited("SBATCH_MEM_BIND") {
            variables.push(("SLURM_MEM_BIND", binding.to_string()));
        }
        if !is_inherited("SLURM_MEM_BIND_VERBOSE") {
            variables.push(("SLURM_MEM_BIND_VERBOSE", verbosity.into()));
        }
        if binding.is_sorted {
            variables.push(("SLURM_MEM_BIND_SORT", "sort".into()));
        }
    }
    variables
}

fn add_mpi_launchers(variables: &mut Variables) {
    const EXTERNAL: &str = "--external-launcher";
    // Tells whether the variable has that value afterwards.
    let mut set_default =
        |name: &str, value: &str| *variables.entry(name.into()).or_insert(value.into()) == value;
    set_default("OMPI_MCA_plm_slurm_args", EXTERNAL);
    set_default("PRTE_MCA_plm_slurm_args", EXTERNAL);
    if set_default("HYDRA_BOOTSTRAP", "slurm") {
        set_default("HYDRA_LAUNCHER_EXTRA_ARGS", EXTERNAL);
    }
    if set_default("I_MPI_HYDRA_BOOTSTRAP", "slurm") {
        set_default("I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS", EXTERNAL);
    }
}

fn is_name(name: &str) -> bool {
    !name.is_empty() && !name.contains(['=', '\0'])
}
