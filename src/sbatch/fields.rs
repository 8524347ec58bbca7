//! Writes a component's options as the fields of a request, and tells which API versions take them.

use super::{
    counts::Counts,
    definition::Field,
    table::{Options, Source, TABLE},
    tres::{TresLists, gres_prefix},
};
use crate::{
    Result,
    dialect::jobs::submit::{Component, Requirement},
    model::Release,
};

pub(super) fn component(options: &Options, release: Release) -> Result<Component> {
    let mut job = Component::default();
    for entry in TABLE {
        let Some(value) = (entry.value)(options) else {
            continue;
        };
        match entry.definition.field {
            Some(Field::Key(key)) => value.write_fields(key, &mut job),
            Some(Field::Flag(flag)) => job.set_field("flags", [flag]),
            Some(Field::False(key)) => job.set_field(key, false),
            None => {}
        }
        if let Some(key) = entry.definition.sbatch_key {
            job.set_sbatch_key(key, value.for_sbatch_key());
        }
    }
    write_derived_fields(options, release, &mut job)?;
    Ok(job)
}

/// Writes the fields that come from several options, or whose spelling depends on the release.
fn write_derived_fields(options: &Options, release: Release, job: &mut Component) -> Result<()> {
    let lists = TresLists::of(options, release);
    Counts::of(options, &lists, release)?.write_fields(job);
    let joined = |items: &[String]| (!items.is_empty()).then(|| items.join(","));
    job.set_field("tres_per_job", joined(&lists.per_job));
    job.set_field("tres_per_node", joined(&lists.per_node));
    job.set_field("tres_per_socket", joined(&lists.per_socket));
    job.set_field("tres_per_task", joined(&lists.per_task));

    let gres = gres_prefix(release);
    if let Some(cpus) = options.cpus_per_gpu {
        job.set_field("cpus_per_tres", format!("{gres}gpu:{cpus}"));
    }
    if let Some(memory) = &options.memory_per_gpu {
        job.set_field("memory_per_tres", format!("{gres}gpu:{memory}"));
    }
    if let Some(frequency) = &options.gpu_frequency {
        job.set_field("tres_freq", format!("gpu:{frequency}"));
    }
    // The versions with sbatch's option parser do not bind a task to its GPUs by themselves.
    let binding = options.tres_binding.as_ref();
    if let Some(binding) = binding.and_then(|text| text.0.strip_prefix("gres/gpu:")) {
        job.set_sbatch_key("gpu_binding", binding.into());
    }
    if options.tasks.is_some() {
        job.set_field("flags", ["EXACT_TASK_COUNT_REQUESTED"]);
    }
    if options.cpus_per_task.is_some() {
        job.set_field("flags", ["EXACT_CPU_COUNT_REQUESTED"]);
    }
    Ok(())
}

/// What the options that were given need of the API.
pub(super) fn requirements(options: &Options) -> Vec<Requirement> {
    let mut requirements = Vec::new();
    for entry in TABLE {
        let name = entry.definition.name;
        let (Some(source), Some(value)) = (options.source(name), (entry.value)(options)) else {
            continue;
        };
        if let Some(versions) = entry.definition.needs {
            let what = match source {
                Source::Implied(cause) => format!("--{name}, which {cause} implies,"),
                _ => format!("--{name}"),
            };
            requirements.push(Requirement { what, versions });
        }
        if let Some(versions) = value.needs() {
            let what = format!("--{name}={value}");
            requirements.push(Requirement { what, versions });
        }
    }
    requirements
}
