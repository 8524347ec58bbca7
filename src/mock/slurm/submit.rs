//! `POST job/submit`. As in Slurm, `#SBATCH` lines mean nothing here.

use std::{collections::BTreeMap, sync::Arc};

use serde_json::Value;

use crate::{
    mock::{
        call::Call,
        errno::{self, Errno},
        reply::{Outcome, Problem, Reply},
        site::{
            JobRequest, Progress, Recipients, Run, Script, Settings, State, Warning, exit_code,
            text_of,
        },
        wire::{NO_TEXT, Wire, row},
    },
    model::TimeSpan,
};

/// The keys that the mock reads, in any version, by the settings that they stand for.
const KEYS: &[(&str, &str)] = &[
    ("JobName", "name"),
    ("Partition", "partition"),
    ("Account", "account"),
    ("QOS", "qos"),
    ("Reservation", "reservation"),
    ("Dependency", "dependency"),
    ("EligibleTime", "begin_time"),
    ("TimeLimit", "time_limit"),
    ("Requeue", "requeue"),
    ("Hold", "hold"),
    ("Array", "array"),
    ("NumNodes", "minimum_nodes"),
    ("MaxNodes", "maximum_nodes"),
    ("MinCPUsNode", "minimum_cpus_per_node"),
    ("NumCPUs", "minimum_cpus"),
    ("NumTasks", "tasks"),
    ("NtasksPerNode", "tasks_per_node"),
    ("CPUsPerTask", "cpus_per_task"),
    ("Mem", "memory_per_node"),
    ("MinMemoryCPU", "memory_per_cpu"),
    ("Gres", "gres"),
    ("Gres", "tres_per_node"),
    ("TresPerJob", "tres_per_job"),
    ("TresPerTask", "tres_per_task"),
    ("Features", "constraints"),
    ("ReqNodeList", "required_nodes"),
    ("ReqNodeList", "nodelist"),
    ("ExcNodeList", "excluded_nodes"),
    ("ExcNodeList", "exclude_nodes"),
    ("Deadline", "deadline"),
    ("KillOnInvalidDependency", "kill_on_invalid_dependency"),
    ("TimeMin", "time_minimum"),
    ("MinTmpDiskNode", "temporary_disk_per_node"),
    ("Prefer", "prefer"),
    ("StdIn", "standard_input"),
    ("MailUser", "mail_user"),
    ("Extra", "extra"),
    ("Licenses", "licenses"),
    ("WorkDir", "current_working_directory"),
    ("StdOut", "standard_output"),
    ("StdErr", "standard_error"),
    ("Comment", "comment"),
    ("AdminComment", "admin_comment"),
    ("Nice", "nice"),
    ("WCKey", "wckey"),
];

pub(in crate::mock) fn submit(state: &mut State, call: &Call) -> Outcome {
    let (body, wire) = (&call.body, &call.wire);
    // A list is one heterogeneous job.
    let descriptions = match (&body["job"], &body["jobs"]) {
        (Value::Object(_), _) => std::slice::from_ref(&body["job"]),
        (_, Value::Array(components)) if !components.is_empty() => components,
        _ => return Err(errno::INVALID_JOB_DESCRIPTION.into()),
    };
    let inner_script = descriptions[0]["script"].as_str().filter(|_| wire.is(39..));
    let script = body["script"].as_str().or(inner_script);
    let script = match script.unwrap_or_default() {
        "" if wire.is(..39) => return Err(errno::NO_SCRIPT.into()),
        "" => {
            let why = "Populated \"script\" field is required for job submission";
            return Err(errno::INVALID_QUERY.because(why));
        }
        script => script,
    };
    let mut requests = Vec::new();
    for (offset, description) in descriptions.iter().enumerate() {
        require_environment_and_directory(description, wire)?;
        let mut settings = settings(description);
        if descriptions.len() > 1 {
            settings.push("HetJobOffset", offset);
        }
        let mut request = JobRequest::read(&call.user, &mut settings);
        settings.finish()?;
        request.run.exit_code = exit_code(script).unwrap_or(0);
        if state.progress == Progress::Scripts && offset == 0 {
            request.run.script = Some(Arc::new(read_script(script, description)));
        }
        if !state.is_operator(&call.user) {
            check_privileges(&request.run, description).map_err(refusal)?;
        }
        requests.push(state.admit(request, wire.build.release).map_err(refusal)?);
    }
    let numbers = Vec::from_iter(requests.into_iter().map(|request| state.queue(request)));
    let first = state.jobs.get(&numbers[0]);
    let is_held = first.is_some_and(|run| run.job.is_held());
    Ok(accepted(numbers[0], is_held, wire))
}

/// Only operators may ask for these.
fn check_privileges(run: &Run, description: &Value) -> Result<(), Errno> {
    if run.job.nice < 0 {
        Err(errno::INVALID_NICE)
    } else if description["reboot"] == true {
        Err(errno::ACCESS_DENIED)
    } else {
        Ok(())
    }
}

fn settings(description: &Value) -> Settings {
    let mut settings = Settings::from_json(description, KEYS.iter().copied());
    let given = |key: &str| text_of(&description[key]);
    // These come as `sbatch` takes them: `2-4`, `a100:2`.
    if let Some(nodes) = given("nodes") {
        let counts = nodes.split(':').next().unwrap_or_default();
        let counts = || counts.split(['-', ',']);
        settings.push("NumNodes", counts().next().unwrap_or_default());
        settings.push("MaxNodes", counts().next_back().unwrap_or_default());
    }
    for (name, key) in [
        ("Gres", "gpus_per_node"),
        ("TresPerTask", "gpus_per_task"),
        ("TresPerJob", "gpus"),
    ] {
        if let Some(gpus) = given(key) {
            settings.push(name, format!("gpu:{gpus}"));
        }
    }
    if description["priority"] == 0 {
        settings.push("Hold", true);
    }
    if description["no_requeue"] == true {
        settings.push("Requeue", false);
    }
    for flag in given("flags").unwrap_or_default().split(',') {
        match flag {
            "KILL_INVALID_DEPENDENCY" => settings.push("KillOnInvalidDependency", true),
            "NO_KILL_INVALID_DEPENDENCY" => settings.push("KillOnInvalidDependency", false),
            _ => {}
        }
    }
    if let Some(path) = description["argv"][0].as_str() {
        settings.push("Command", path);
    }
    settings
}

fn read_script(text: &str, description: &Value) -> Script {
    let given = |key: &str| text_of(&description[key]);
    let arguments = description["argv"].as_array().into_iter().flatten();
    Script {
        text: text.to_owned(),
        arguments: arguments.skip(1).filter_map(text_of).collect(),
        environment: environment(&description["environment"]),
        appends: given("open_mode").is_some_and(|mode| mode.starts_with(['a', 'A'])),
        warning: warning(description),
    }
}

fn environment(variables: &Value) -> BTreeMap<String, String> {
    let by_name = (variables.as_object().into_iter().flatten())
        .filter_map(|(name, value)| Some((name.clone(), text_of(value)?)));
    let assignments = (variables.as_array().into_iter().flatten())
        .filter_map(|assignment| assignment.as_str()?.split_once('='))
        .map(|(name, value)| (name.to_owned(), value.to_owned()));
    by_name.chain(assignments).collect()
}

/// Up to v0.0.38 it comes as sbatch takes it, `USR1@60`, and after that in three keys.
fn warning(description: &Value) -> Option<Warning> {
    let given = |key: &str| text_of(&description[key]);
    let typed = given("signal").or(given("kill_warning_signal"))?;
    let (signal, seconds) = typed.split_once('@').unwrap_or((&typed, "60"));
    let seconds = given("kill_warning_delay").unwrap_or(seconds.into());
    let is_for_script =
        given("kill_warning_flags").is_some_and(|flags| flags.contains("BATCH_JOB"));
    Some(Warning {
        signal: signal.parse().ok()?,
        recipients: if is_for_script {
            Recipients::Script
        } else {
            Recipients::Steps
        },
        lead: TimeSpan::from_secs(seconds.parse::<u16>().ok()?.into()),
    })
}

/// Nothing is inherited, so a job must bring its environment and, from 23.11, its directory.
fn require_environment_and_directory(description: &Value, wire: &Wire) -> Result<(), Problem> {
    let has_environment = match &description["environment"] {
        Value::Object(variables) => !variables.is_empty(),
        Value::Array(variables) => !variables.is_empty() && wire.is(39..),
        _ => false,
    };
    let lacks_directory = description["current_working_directory"].is_null();
    match (has_environment, wire.version) {
        (false, ..39) => Err(errno::PARSING.because("environment must be set")),
        (false, _) if wire.since(25, 5) => Err(refusal(errno::NO_ENVIRONMENT)),
        (false, _) => Err(refusal(errno::WRITING_TO_FILE)),
        (true, 39..) if lacks_directory && wire.since(23, 11) => Err(refusal(errno::NO_DIRECTORY)),
        (true, _) => Ok(()),
    }
}

fn refusal(errno: Errno) -> Problem {
    errno.because("Batch job submission failed")
}

/// A held job comes with an error beside its id up to v0.0.38, and with a warning after.
fn accepted(number: u32, is_held: bool, wire: &Wire) -> Reply {
    let Errno(code, text) = if is_held {
        errno::JOB_HELD
    } else {
        errno::NONE
    };
    let reply = Reply::from(row! { wire;
        "job_id", [39..42] "result.job_id" => number;
        [..39] "step_id" => "BATCH";
        [39..] "step_id", [39..42] "result.step_id" => "batch";
        "job_submit_user_msg", [39..42] "result.job_submit_user_msg" => NO_TEXT;
        [39..42] "result.error_code" => code;
        [39..42] "result.error" => text;
    });
    match (is_held, wire.version) {
        (false, _) => reply,
        (true, ..39) => reply.error(errno::JOB_HELD).status(200),
        (true, _) => reply.warning(text),
    }
}
