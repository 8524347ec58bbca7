//! Submitting a batch job.
//!
//! Up to v0.0.38 slurmrestd runs `sbatch`'s own option parser on the job's keys. From v0.0.39 they
//! go straight into the request to the controller, so what `sbatch` derives is derived here.

use reqwest::Method;
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::control::fit_first;
use crate::{
    Error, Result,
    dialect::wire::{Number, record},
    model::{
        ApiVersion, JobId, Limit, Memory, Options, Release, Sharing, Submission, TimeSpan, When,
    },
    negotiate::Api,
    transport::{Call, Envelope},
};

/// Gives the new job's id, if the reply has one. See [`depends_on_release`](super::depends_on_release).
pub(crate) fn submit(
    api: &Api,
    release: Option<Release>,
    submission: &Submission,
) -> Result<Call<Option<JobId>>> {
    let options = &submission.options;
    // v0.0.39 lacks some things that v0.0.38 has, and the releases that stop at it serve both.
    let is_fit =
        |&version: &ApiVersion| version != ApiVersion::V39 || lacking_in_v39(options).is_none();
    let (version, request) =
        api.route_among(fit_first(is_fit), Method::POST, "slurm/job/submit")?;

    let mut job = Job::default();
    job.set_common(submission);
    match release.filter(|_| version >= ApiVersion::V39) {
        Some(release) => job.set_fields(submission, version, release)?,
        None => job.set_sbatch_options(submission, version)?,
    }
    let request = request.json(&json!({"script": submission.script, "job": job.0}));
    let id = |reply: Reply, _: &Envelope| reply.id.u32().filter(|&id| id != 0).map(JobId::Plain);
    // An error beside an id only tells why the job is waiting.
    Ok(Call::object(request, id).stands_despite(|id, _| id.is_some()))
}

record! {
    struct Reply {
        id: Number = "job_id",
    }
}

#[derive(Default)]
struct Job(Map<String, Value>);

impl Job {
    fn set(&mut self, key: &str, value: impl Serialize) {
        // Some versions take null for zero, or for "clear".
        let value = serde_json::to_value(value)
            .ok()
            .filter(|value| !value.is_null());
        self.0.extend(value.map(|value| (key.to_owned(), value)));
    }

    fn set_common(&mut self, submission: &Submission) {
        let options = &submission.options;
        self.set("name", &options.name);
        self.set("partition", &options.partition);
        self.set("account", &options.account);
        self.set("qos", &options.qos);
        self.set("reservation", &options.reservation);
        self.set("wckey", &options.wckey);
        self.set("comment", &options.comment);
        self.set("array", &options.array);
        self.set("dependency", &options.dependency);
        self.set("hold", options.hold.then_some(true));
        self.set("nice", options.nice.map(|nice| nice.0));
        self.set("tasks", options.tasks);
        self.set("tasks_per_node", options.tasks_per_node);
        self.set("tasks_per_socket", options.tasks_per_socket);
        self.set("tasks_per_core", options.tasks_per_core);
        self.set("cpus_per_task", options.cpus_per_task);
        self.set("minimum_cpus_per_node", options.cpus_per_node);
        self.set("threads_per_core", options.threads_per_core);
        self.set("memory_per_node", options.memory_per_node.map(Memory::mib));
        self.set("memory_per_cpu", options.memory_per_cpu.map(Memory::mib));
        self.set(
            "temporary_disk_per_node",
            options.temporary_disk.map(Memory::mib),
        );
        self.set("licenses", &options.licenses);
        self.set("constraints", &options.constraint);
        self.set("prefer", &options.prefer);
        self.set("current_working_directory", &options.directory);
        self.set("standard_output", &options.output);
        self.set("standard_error", &options.error);
        self.set("standard_input", &options.input);
        self.set("mail_user", &options.mail_user);
        self.set(
            "argv",
            Some(&submission.argv).filter(|argv| !argv.is_empty()),
        );
    }

    /// The keys of v0.0.37 and v0.0.38, which take the same text as `sbatch`.
    fn set_sbatch_options(&mut self, submission: &Submission, version: ApiVersion) -> Result<()> {
        let options = &submission.options;
        let is_v37 = version == ApiVersion::V37;
        if is_v37 && options.prefer.is_some() {
            return Err(lacks(version, "--prefer"));
        }
        let time = |when: &When| match when {
            When::At(time) => format!("uts{}", time.unix()),
            When::OnCluster(text) => text.clone(),
        };
        let minutes = |limit: Limit<TimeSpan>| limit.map(TimeSpan::as_mins).to_string();
        let sharing = options.exclusive.map(|sharing| match sharing {
            Sharing::Nobody => "exclusive",
            Sharing::User => "user",
            Sharing::Mcs => "mcs",
        });
        let mail = options
            .mail_types
            .as_ref()
            .map(|types| Vec::from_iter(types.0.iter().copied()).join(","));
        let warning = options.warning.as_ref().map(|warning| {
            let targets = match (warning.at_reservation_end, warning.only_script) {
                (true, true) => "RB:",
                (true, false) => "R:",
                (false, true) => "B:",
                (false, false) => "",
            };
            format!(
                "{targets}{}@{}",
                warning.signal.number(),
                warning.seconds_ahead
            )
        });
        self.set("environment", &submission.environment);
        self.set("time_limit", options.time_limit.map(minutes));
        self.set(
            if is_v37 {
                "time minimum"
            } else {
                "time_minimum"
            },
            options.time_min.map(minutes),
        );
        self.set("begin_time", options.begin.as_ref().map(time));
        self.set("deadline", options.deadline.as_ref().map(time));
        self.set(
            "kill_on_invalid_dependency",
            options.kill_on_invalid_dependency,
        );
        self.set("requeue", options.requeue.then_some(true));
        self.set("no_requeue", options.no_requeue.then_some(true));
        self.set(
            "nodes",
            options.nodes.map(|it| format!("{}-{}", it.min, it.max)),
        );
        self.set("memory_per_gpu", options.memory_per_gpu.map(Memory::mib));
        self.set("gres", &options.gres);
        self.set("gpus", &options.gpus);
        self.set("gpus_per_node", &options.gpus_per_node);
        self.set("gpus_per_task", &options.gpus_per_task);
        self.set("cpus_per_gpu", options.cpus_per_gpu);
        self.set("nodelist", &options.required_nodes);
        self.set("exclude_nodes", &options.excluded_nodes);
        self.set(
            "exclusive",
            sharing.or(options.oversubscribe.then_some("oversubscribe")),
        );
        self.set("open_mode", open_mode(options).map(str::to_lowercase));
        self.set("signal", warning);
        self.set("mail_type", mail.filter(|types| !types.is_empty()));
        Ok(())
    }

    /// The keys from v0.0.39.
    fn set_fields(
        &mut self,
        submission: &Submission,
        version: ApiVersion,
        release: Release,
    ) -> Result<()> {
        let options = &submission.options;
        if let Some(option) = lacking_in_v39(options).filter(|_| version == ApiVersion::V39) {
            return Err(lacks(version, option));
        }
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
        let variables = submission
            .environment
            .iter()
            .map(|(name, value)| format!("{name}={value}"));
        self.set("environment", variables.collect::<Vec<_>>());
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
        self.set_counts(options);
        self.set_tres(options, release);
        self.set_notices(options);
        Ok(())
    }

    fn set_counts(&mut self, options: &Options) {
        let per_node = options.tasks_per_node.map(u32::from);
        let min_nodes = options.nodes.map(|nodes| nodes.min);
        let fixed_nodes = options.nodes.is_none_or(|nodes| nodes.min == nodes.max);
        let spread = min_nodes.unwrap_or(1).saturating_mul(per_node.unwrap_or(1));
        let tasks = options.tasks.or(fixed_nodes.then_some(spread)).unwrap_or(1);
        let filled_nodes = options
            .tasks
            .zip(per_node)
            .map(|(tasks, each)| tasks.div_ceil(each));
        let cpus = u64::from(tasks) * u64::from(options.cpus_per_task.unwrap_or(1));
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
        let is_23_11 = release >= Release::new(23, 11);
        let gres = if is_23_11 { "gres/" } else { "gres:" };
        let equals = if release >= Release::new(24, 5) {
            "="
        } else {
            ":"
        };
        let each = |prefix: &str, list: &Option<String>| -> Vec<String> {
            let items = list.iter().flat_map(|list| list.split(','));
            let bare = items.map(|it| it.trim_start_matches("gres:").trim_start_matches("gres/"));
            bare.map(|item| format!("{gres}{prefix}{item}")).collect()
        };
        let joined = |items: Vec<String>| (!items.is_empty()).then(|| items.join(","));

        let per_node = [
            each("gpu:", &options.gpus_per_node),
            each("", &options.gres),
        ]
        .concat();
        let cpus = options
            .cpus_per_task
            .filter(|_| is_23_11)
            .map(|cpus| format!("cpu:{cpus}"));
        let gpus = each("gpu:", &options.gpus_per_task);
        let count_of = |item: &String| {
            item.rsplit(':')
                .next()
                .and_then(|it| it.parse::<u64>().ok())
        };
        let bound = gpus
            .first()
            .and_then(count_of)
            .map(|count| format!("{}gpu:per_task:{count}", if is_23_11 { gres } else { "" }));
        let per_task = cpus
            .into_iter()
            .chain(gpus)
            .map(|item| match item.rsplit_once(':') {
                Some((name, count)) => format!("{name}{equals}{count}"),
                None => item,
            });
        self.set("tres_per_job", joined(each("gpu:", &options.gpus)));
        self.set("tres_per_node", joined(per_node));
        self.set("tres_per_task", joined(per_task.collect()));
        self.set("tres_bind", bound);
        self.set(
            "cpus_per_tres",
            options.cpus_per_gpu.map(|cpus| format!("{gres}gpu:{cpus}")),
        );
        self.set(
            "memory_per_tres",
            options
                .memory_per_gpu
                .map(|it| format!("{gres}gpu:{}", it.mib())),
        );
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

fn lacking_in_v39(options: &Options) -> Option<&'static str> {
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

fn lacks(version: ApiVersion, option: &str) -> Error {
    Error::unsupported(format!(
        "this server's API {version} cannot take {option}; remove it"
    ))
}

fn open_mode(options: &Options) -> Option<&'static str> {
    options
        .open_mode
        .as_ref()
        .map(|mode| if mode.appends { "APPEND" } else { "TRUNCATE" })
}

fn listed(names: impl IntoIterator<Item = Option<&'static str>>) -> Option<Vec<&'static str>> {
    Some(names.into_iter().flatten().collect::<Vec<_>>()).filter(|names| !names.is_empty())
}
