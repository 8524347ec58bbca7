//! The keys from v0.0.39, which go straight to the controller: what `sbatch` derives is derived here.

use std::collections::BTreeSet;

use serde_json::json;

use super::{Job, open_mode};
use crate::model::{
    ApiVersion, Hostlist, Limit, Memory, Options, Release, Sharing, Submission, TimeSpan, When,
};

/// From here on it is `gres/gpu`, not `gres:gpu`, and a task's CPUs count among its TRES.
const TRES_RESPELT: Release = Release::new(23, 11);
/// From here on a task's TRES are written `cpu=2`, not `cpu:2`.
const TRES_WITH_EQUALS: Release = Release::new(24, 5);
/// Slurm expands no longer hostlist, and will refuse one.
const MOST_NODES: usize = 1 << 16;
/// No host has a longer name, so Slurm will refuse a list that holds one.
const LONGEST_HOST_NAME: usize = 255;

impl Job {
    pub(super) fn set_fields(
        &mut self,
        submission: &Submission,
        version: ApiVersion,
        release: Release,
    ) {
        let options = &submission.options;
        let time = |when: &When| match when {
            When::At(time) => json!(time.unix()),
            When::OnCluster(text) => json!(text),
        };
        let minutes = |limit: Limit<TimeSpan>| match limit {
            Limit::At(span) => json!({"set": true, "number": span.as_mins()}),
            Limit::Unlimited => json!({"set": false, "infinite": true}),
        };
        let sharing = options.exclusive.map(|sharing| match sharing {
            Sharing::Nobody => "none",
            Sharing::User => "user",
            Sharing::Mcs => "mcs",
        });
        self.set(
            "argv",
            Some(submission.argv()).filter(|argv| !argv.is_empty()),
        );
        self.set("time_limit", options.time_limit.map(minutes));
        self.set("time_minimum", options.time_min.map(minutes));
        self.set("begin_time", options.begin.as_ref().map(time));
        self.set("deadline", options.deadline.as_ref().map(time));
        self.set(
            "requeue",
            (options.requeue || options.no_requeue).then_some(options.requeue),
        );
        self.set(
            "required_nodes",
            options.required_nodes.as_ref().map(|nodes| [nodes]),
        );
        self.set(
            "excluded_nodes",
            options.excluded_nodes.as_ref().map(|nodes| [nodes]),
        );
        self.set(
            "shared",
            sharing
                .or(options.oversubscribe.then_some("oversubscribe"))
                .map(|it| [it]),
        );
        self.set("open_mode", open_mode(options).map(|mode| [mode]));
        // Left out, this is "no" rather than the site's choice, which is what 65534 asks for.
        self.set(
            "oom_kill_step",
            (version >= ApiVersion::V42).then_some(u16::MAX - 1),
        );
        self.set_counts(options);
        self.set_tres(options, release);
        self.set_notices(options);
        self.set_environment(submission, release);
    }

    fn set_counts(&mut self, options: &Options) {
        let per_node = options.tasks_per_node.map(u32::from);
        let min_nodes = options
            .nodes
            .map(|nodes| nodes.min)
            .or_else(|| listed_nodes(options));
        let fixed_nodes = options.nodes.is_none_or(|nodes| nodes.min == nodes.max);
        let one_on_each_node = min_nodes.filter(|_| fixed_nodes);
        let tasks = options.expected_tasks().or(one_on_each_node).unwrap_or(1);
        let filled_nodes = options
            .tasks
            .zip(per_node)
            .map(|(tasks, each)| tasks.div_ceil(each));
        let cpus = u64::from(tasks) * u64::from(options.cpus_per_task.unwrap_or(1));
        self.set("tasks", options.tasks);
        self.set("minimum_nodes", min_nodes.or(filled_nodes));
        self.set("maximum_nodes", options.nodes.map(|nodes| nodes.max));
        self.set("minimum_cpus", cpus.min(i32::MAX.unsigned_abs().into()));
        let flags = [
            options.tasks.map(|_| "EXACT_TASK_COUNT_REQUESTED"),
            options.cpus_per_task.map(|_| "EXACT_CPU_COUNT_REQUESTED"),
            options.kill_on_invalid_dependency.map(|kills| match kills {
                true => "KILL_INVALID_DEPENDENCY",
                false => "NO_KILL_INVALID_DEPENDENCY",
            }),
        ];
        self.set("flags", listed(flags));
    }

    /// These strings go to the controller as they are, so their spelling follows the release.
    fn set_tres(&mut self, options: &Options, release: Release) {
        let gres = |prefix, list: &Option<String>| gres_items(release, prefix, list.as_deref());
        let per_gpu = |amount: Option<u64>| gres("gpu:", &amount.map(|it| it.to_string())).pop();
        let per_node = [
            gres("gpu:", &options.gpus_per_node),
            gres("", &options.gres),
        ]
        .concat();
        self.set("tres_per_job", joined(gres("gpu:", &options.gpus)));
        self.set("tres_per_node", joined(per_node));
        self.set("tres_per_task", tres_per_task(options, release));
        self.set("tres_bind", tres_bind(options, release));
        self.set(
            "cpus_per_tres",
            per_gpu(options.cpus_per_gpu.map(u64::from)),
        );
        self.set(
            "memory_per_tres",
            per_gpu(options.memory_per_gpu.map(Memory::mib)),
        );
    }

    /// Adds the variables that `sbatch` sets from 23.11, for `srun` and for MPI's launchers.
    fn set_environment(&mut self, submission: &Submission, release: Release) {
        const EXTERNAL: &str = "--external-launcher";
        let options = &submission.options;
        let mut variables = submission.environment.clone();
        if release >= TRES_RESPELT {
            let per_task = tres_per_task(options, release);
            variables.extend(per_task.map(|tres| ("SLURM_TRES_PER_TASK".into(), tres)));
            variables.extend(tres_bind(options, release).map(|it| ("SLURM_TRES_BIND".into(), it)));
            let mut or_set = |name: &str, value: &str| {
                *variables.entry(name.into()).or_insert(value.into()) == value
            };
            or_set("OMPI_MCA_plm_slurm_args", EXTERNAL);
            or_set("PRTE_MCA_plm_slurm_args", EXTERNAL);
            if or_set("HYDRA_BOOTSTRAP", "slurm") {
                or_set("HYDRA_LAUNCHER_EXTRA_ARGS", EXTERNAL);
            }
            if or_set("I_MPI_HYDRA_BOOTSTRAP", "slurm") {
                or_set("I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS", EXTERNAL);
            }
        }
        let assignments = variables
            .iter()
            .map(|(name, value)| format!("{name}={value}"));
        self.set("environment", assignments.collect::<Vec<_>>());
    }

    fn set_notices(&mut self, options: &Options) {
        let events =
            options
                .mail_types
                .iter()
                .flat_map(|types| &types.0)
                .map(|&event| match event {
                    "TIME_LIMIT" => "TIME=100%",
                    "TIME_LIMIT_90" => "TIME=90%",
                    "TIME_LIMIT_80" => "TIME=80%",
                    "TIME_LIMIT_50" => "TIME=50%",
                    "INVALID_DEPEND" => "INVALID_DEPENDENCY",
                    same => same,
                });
        self.set("mail_type", listed(events.map(Some)));
        if let Some(warning) = &options.warning {
            let flags = [
                warning.only_script.then_some("BATCH_JOB"),
                warning.at_reservation_end.then_some("RESERVATION_JOB"),
            ];
            self.set("kill_warning_signal", warning.signal.number().to_string());
            self.set(
                "kill_warning_delay",
                json!({"set": true, "number": warning.seconds_ahead}),
            );
            self.set("kill_warning_flags", listed(flags));
        }
    }
}

pub(super) fn lacking_in_v39(options: &Options) -> Option<&'static str> {
    let is_text = |when: &Option<When>| matches!(when, Some(When::OnCluster(_)));
    [
        (
            "--begin, other than now+... or a time with its zone",
            is_text(&options.begin),
        ),
        (
            "--deadline, other than now+... or a time with its zone",
            is_text(&options.deadline),
        ),
        ("--nice", options.nice.is_some()),
    ]
    .into_iter()
    .find_map(|(option, is_lacking)| is_lacking.then_some(option))
}

/// Each item of a list such as `a100:2,v100:1`, as a generic resource.
fn gres_items(release: Release, prefix: &str, list: Option<&str>) -> Vec<String> {
    let gres = if release >= TRES_RESPELT {
        "gres/"
    } else {
        "gres:"
    };
    let items = list.into_iter().flat_map(|list| list.split(','));
    let bare = items.map(|it| it.trim_start_matches("gres:").trim_start_matches("gres/"));
    bare.map(|item| format!("{gres}{prefix}{item}")).collect()
}

fn tres_per_task(options: &Options, release: Release) -> Option<String> {
    let cpus = options.cpus_per_task.filter(|_| release >= TRES_RESPELT);
    let gpus = gres_items(release, "gpu:", options.gpus_per_task.as_deref());
    let respelt = |item: String| match item.rsplit_once(':') {
        Some((name, count)) if release >= TRES_WITH_EQUALS => format!("{name}={count}"),
        _ => item,
    };
    let items = cpus
        .map(|cpus| format!("cpu:{cpus}"))
        .into_iter()
        .chain(gpus);
    joined(items.map(respelt).collect())
}

/// A task that asks for GPUs sees only its own.
fn tres_bind(options: &Options, release: Release) -> Option<String> {
    let first = options.gpus_per_task.as_ref()?.split(',').next()?;
    let count: u64 = first.rsplit(':').next()?.parse().ok()?;
    let gpu = if release >= TRES_RESPELT {
        "gres/gpu"
    } else {
        "gpu"
    };
    Some(format!("{gpu}:per_task:{count}"))
}

/// How many nodes `--nodelist` names, but no more than there are tasks for.
fn listed_nodes(options: &Options) -> Option<u32> {
    let hosts: Hostlist = options.required_nodes.as_ref()?.parse().ok()?;
    let names = hosts.iter().take_while(|it| it.len() <= LONGEST_HOST_NAME);
    let distinct: BTreeSet<String> = names.take(MOST_NODES).collect();
    let count = u32::try_from(distinct.len())
        .ok()
        .filter(|&count| count > 0)?;
    Some(options.tasks.map_or(count, |tasks| tasks.min(count)))
}

fn joined(items: Vec<String>) -> Option<String> {
    (!items.is_empty()).then(|| items.join(","))
}

fn listed(names: impl IntoIterator<Item = Option<&'static str>>) -> Option<Vec<&'static str>> {
    Some(names.into_iter().flatten().collect::<Vec<_>>()).filter(|names| !names.is_empty())
}
