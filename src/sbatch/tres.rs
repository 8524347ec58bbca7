//! GPUs and other trackable resources, spelt as each release's controller wants them.

use super::{
    options::excludes,
    table::{Options, Source},
    values::{GresFlags, SmallCount, Text, Value},
};
use crate::{Error, Result, compat, model::Release};

/// The kinds of resource that cannot be asked for by the task.
const NOT_PER_TASK: [&str; 8] = [
    "mem", "energy", "node", "billing", "fs", "vmem", "pages", "bb",
];

/// An amount of a generic resource.
pub(super) struct Gres<'a> {
    pub name: &'a str,
    pub kind: Option<&'a str>,
    pub count: u64,
}

/// The controller's lists, which gather the options for GPUs and for other resources.
pub(super) struct TresLists {
    pub per_job: Vec<String>,
    pub per_node: Vec<String>,
    pub per_socket: Vec<String>,
    pub per_task: Vec<String>,
}

impl<'a> Gres<'a> {
    /// Reads `gres/gpu`, `gres/gpu:a100=2` or `gres:gpu:2k`. Gives `None` for another kind of
    /// resource, and for an amount of 0.
    pub fn parse(item: &'a str) -> Option<Self> {
        let item = item.strip_prefix("gres/").or(item.strip_prefix("gres:"))?;
        let counted = item.rsplit_once(['=', ':']);
        let counted = counted.and_then(|(rest, count)| Some((rest, scaled(count)?)));
        let (rest, count) = counted.unwrap_or((item, 1));
        let (name, kind) =
            (rest.split_once(':')).map_or((rest, None), |(name, kind)| (name, Some(kind)));
        (count > 0).then_some(Self { name, kind, count })
    }
}

impl TresLists {
    pub fn of(options: &Options, release: Release) -> Self {
        let gpus = |list| gres_items(list, "gpu:", release);
        let mut per_task = items(&options.tres_per_task);
        if !release.has(compat::TRES_WITH_SLASH) {
            per_task.extend(gpus(&options.gpus_per_task));
        }
        Self {
            per_job: gpus(&options.gpus),
            per_node: [
                gpus(&options.gpus_per_node),
                gres_items(&options.gres, "", release),
            ]
            .concat(),
            per_socket: gpus(&options.gpus_per_socket),
            per_task,
        }
    }
}

/// Keeps `--tres-per-task` in step with `--cpus-per-task` and `--gpus-per-task`, and binds each
/// task to what it asks for.
pub(super) fn complete(options: &mut Options, release: Release) -> Result<()> {
    options
        .gres
        .take_if(|list| list.0.eq_ignore_ascii_case("none"));
    let has_gpus = |list: &Text| list.0.split(',').any(|item| item.starts_with("gpu"));
    if release.has(compat::SBATCH_REFUSES_GPUS_TWICE) && options.gres.as_ref().is_some_and(has_gpus)
    {
        options.refuse_together("gpus-per-node", &["gres"])?;
    }

    let mut per_task = items(&options.tres_per_task);
    for item in &mut per_task {
        if let Some(kind) = NOT_PER_TASK.iter().find(|&kind| item.starts_with(kind)) {
            let message = format!("--tres-per-task cannot ask for {kind}");
            return Err(Error::invalid_input(message));
        }
        if release.has(compat::TRES_WITH_SLASH) && item.starts_with("gres:") {
            *item = item.replacen(':', "/", 1);
        }
    }
    add_gpus(options, &mut per_task, release)?;
    add_cpus(options, &mut per_task, release)?;
    bind(options, &per_task, release);

    let shares_gres = |flags: &GresFlags| flags.0.contains(GresFlags::ONE_TASK);
    let is_shared = |item: &String| Gres::parse(item).is_some_and(|gres| gres.name != "gpu");
    if options.gres_flags.as_ref().is_some_and(shares_gres) && !per_task.iter().any(is_shared) {
        return Err(Error::invalid_input(
            "--gres-flags=one-task-per-sharing needs a shared resource in --tres-per-task",
        ));
    }
    options.tres_per_task = Text::read(&per_task.join(","))?;
    Ok(())
}

/// The start of a generic resource's name.
pub(super) fn gres_prefix(release: Release) -> &'static str {
    if release.has(compat::TRES_WITH_SLASH) {
        "gres/"
    } else {
        "gres:"
    }
}

fn add_gpus(options: &mut Options, per_task: &mut Vec<String>, release: Release) -> Result<()> {
    let is_gpu = |item: &String| Gres::parse(item).is_some_and(|gres| gres.name == "gpu");
    if options.gpus_per_task.is_some() && per_task.iter().any(is_gpu) {
        if options.source("gpus-per-task") == Some(Source::Variable) {
            options.unset("gpus-per-task");
        } else if options.source("tres-per-task") == Some(Source::Variable) {
            per_task.retain(|item| !is_gpu(item));
        } else {
            return Err(excludes("gpus-per-task", "tres-per-task=gres/gpu"));
        }
    }
    let gpus = gres_items(&options.gpus_per_task, "gpu:", release);
    if release.has(compat::SBATCH_MERGES_GPUS_LATE) {
        for Gres { kind, count, .. } in gpus.iter().filter_map(|item| Gres::parse(item)) {
            let kind = kind.map_or(String::new(), |kind| format!(":{kind}"));
            per_task.insert(0, format!("gres/gpu{kind}{}{count}", equals(release)));
        }
    } else if release.has(compat::TRES_WITH_SLASH) {
        per_task.extend(gpus);
    }
    Ok(())
}

fn add_cpus(options: &mut Options, per_task: &mut Vec<String>, release: Release) -> Result<()> {
    let has_equals = release.has(compat::TRES_WITH_EQUALS);
    let start = if has_equals { "cpu" } else { "cpu:" };
    let is_cpus = |item: &String| item.to_ascii_lowercase().starts_with(start);
    if options.source("tres-per-task") == Some(Source::Variable)
        && (options.cpus_per_task.is_some() || options.cpus_per_gpu.is_some())
    {
        per_task.retain(|item| !is_cpus(item));
    }
    if let Some(item) = per_task.iter().find(|item| is_cpus(item)) {
        options.refuse_together("tres-per-task", &["cpus-per-task", "cpus-per-gpu"])?;
        let count = item.rsplit(['=', ':']).next().unwrap_or(item);
        options.cpus_per_task =
            SmallCount::read(count).map_err(|error| error.context("--tres-per-task"))?;
    } else if let Some(cpus) = options.cpus_per_task
        && release.has(compat::TRES_WITH_SLASH)
    {
        per_task.insert(0, format!("cpu{}{cpus}", equals(release)));
    }
    Ok(())
}

fn bind(options: &mut Options, per_task: &[String], release: Release) {
    let has_slash = release.has(compat::TRES_WITH_SLASH);
    if let Some(binding) = &options.gpu_binding {
        let gpu = if has_slash { "gres/gpu" } else { "gpu" };
        options.tres_binding = Some(Text(format!("{gpu}:{binding}")));
    }
    if !has_slash {
        return;
    }
    let mut bindings = Vec::from_iter(options.tres_binding.take().map(|list| list.0));
    let resources: Vec<_> = per_task
        .iter()
        .filter_map(|item| Gres::parse(item))
        .collect();
    for Gres { name, .. } in &resources {
        if !bindings.iter().any(|binding| binding.contains(name)) {
            let same = resources.iter().filter(|gres| gres.name == *name);
            let count = same.fold(0_u64, |sum, gres| sum.saturating_add(gres.count));
            bindings.push(format!("gres/{name}:per_task:{count}"));
        }
    }
    options.tres_binding = (!bindings.is_empty()).then(|| Text(bindings.join("+")));
}

fn equals(release: Release) -> char {
    if release.has(compat::TRES_WITH_EQUALS) {
        '='
    } else {
        ':'
    }
}

pub(super) fn items(list: &Option<Text>) -> Vec<String> {
    let items = list.iter().flat_map(|list| list.0.split(','));
    (items.filter(|item| !item.is_empty()).map(str::to_owned)).collect()
}

/// Each item of a list such as `a100:2,v100:1`, as a generic resource that starts with `name`.
fn gres_items(list: &Option<Text>, name: &str, release: Release) -> Vec<String> {
    let spell = |item: &String| {
        let bare = item.trim_start_matches("gres:").trim_start_matches("gres/");
        format!("{}{name}{bare}", gres_prefix(release))
    };
    items(list).iter().map(spell).collect()
}

/// Reads `4`, `2k` or `2KiB` for 2048, or `2kB` for 2000.
fn scaled(text: &str) -> Option<u64> {
    let digits = text.trim_end_matches(char::is_alphabetic);
    let unit = text[digits.len()..].to_ascii_lowercase();
    let (letter, base) = match unit.as_bytes() {
        [] => return digits.parse().ok(),
        [letter] | [letter, b'i', b'b'] => (letter, 1024_u64),
        [letter, b'b'] => (letter, 1000),
        _ => return None,
    };
    let (_, power) = b"kmgtp".iter().zip(1..).find(|unit| unit.0 == letter)?;
    base.pow(power).checked_mul(digits.parse().ok()?)
}
