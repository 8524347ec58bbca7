//! Submitting a batch job.

mod fields;
mod sbatch_keys;

use reqwest::Method;
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::fit_first;
use crate::{
    Error, Result,
    dialect::wire::{Number, record},
    model::{ApiVersion, JobId, Memory, Options, Release, Submission},
    negotiate::Api,
    transport::{Call, Envelope},
};

/// Gives the new job's id, if the reply has one. `release` is needed only if the API
/// [depends on it](super::depends_on_release).
pub(crate) fn submit(
    api: &Api,
    release: Option<Release>,
    submission: &Submission,
) -> Result<Call<Option<JobId>>> {
    // v0.0.39 lacks some things that v0.0.38 has, and the release that stops at it serves both.
    let lacking = fields::lacking_in_v39(&submission.options);
    let is_fit = |&version: &ApiVersion| version != ApiVersion::V39 || lacking.is_none();
    let (version, request) =
        api.route_among(fit_first(is_fit), Method::POST, "slurm/job/submit")?;

    let mut job = Job::default();
    job.set_common(&submission.options);
    let script = match (release.filter(|_| version >= ApiVersion::V39), lacking) {
        (_, Some(option)) if version == ApiVersion::V39 => return Err(lacks(version, option)),
        (Some(release), _) => {
            job.set_fields(submission, version, release);
            submission.script.as_str().into()
        }
        (None, _) => {
            job.set_sbatch_keys(submission, version)?;
            // `argv` makes slurmrestd crash, after it has submitted the job.
            (submission.script_with_arguments())
                .ok_or_else(|| lacks(version, "arguments for a script that is not a shell's"))?
        }
    };
    let request = request.json(&json!({"script": script, "job": job.0}));
    let id = |reply: Reply, _: &Envelope| reply.id.u32().filter(|&id| id != 0).map(JobId::Plain);
    // An error beside an id only tells why the job is waiting.
    Ok(Call::object(request, id).stands_despite(|id, _| id.is_some()))
}

record! {
    struct Reply {
        id: Number = "job_id",
    }
}

/// The `job` object of the request.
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

    fn set_common(&mut self, options: &Options) {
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
    }
}

fn lacks(version: ApiVersion, option: &str) -> Error {
    Error::unsupported(format!("this server's API {version} cannot take {option}"))
}

fn open_mode(options: &Options) -> Option<&'static str> {
    options
        .open_mode
        .as_ref()
        .map(|mode| if mode.appends { "APPEND" } else { "TRUNCATE" })
}
