//! Changing, holding and releasing jobs.

use serde_json::Value;

use super::{control::authorise, job_id};
use crate::{
    mock::{
        call::Call,
        errno::{self, Errno},
        reply::{Outcome, Problem, Reply},
        site::{Hold, Run, Settings, State, read},
        wire::row,
    },
    model::{Job, JobId, Memory, MemoryPer, Partition},
};

/// The keys that the mock can update, by the settings that they stand for.
const KEYS: [(&str, &str); 10] = [
    ("TimeLimit", "time_limit"),
    ("Partition", "partition"),
    ("QOS", "qos"),
    ("Account", "account"),
    ("JobName", "name"),
    ("Comment", "comment"),
    ("Dependency", "dependency"),
    ("Nice", "nice"),
    ("EligibleTime", "begin_time"),
    ("ArrayTaskThrottle", "array"),
];
/// An update's `environment` and `job_id` have no effect, and its `reservation` must be the job's own.
const OTHER_KEYS: [&str; 5] = ["hold", "priority", "environment", "job_id", "reservation"];
const ONLY_WHILE_PENDING: [&str; 5] = ["partition", "qos", "account", "dependency", "begin_time"];
/// These too need a pending job. The mock takes the fewest nodes that a job accepts.
const SIZE_KEYS: [&str; 5] = [
    "memory_per_node",
    "memory_per_cpu",
    "nodes",
    "minimum_nodes",
    "maximum_nodes",
];

pub(in crate::mock) fn update(state: &mut State, call: &Call) -> Outcome {
    let (id, wire) = (job_id(call)?, &call.wire);
    let reply = Reply::from(row! { wire; [40..] "results" => Value::Null; });
    if wire.is(39..40) && call.body.get("environment").is_none() {
        let why = "Missing required field 'environment' in dictionary";
        return Ok(reply.error(errno::PATH_NOT_FOUND.because(why)));
    }
    require_known_keys(&call.body)?;
    if wire.is(40..) && id.is_task() {
        let why = "Rejecting request. Submit job update against Array Job's JobID instead";
        return Ok(reply.error(errno::INVALID_QUERY.because(why)));
    }
    // From v0.0.39 an update reaches the one record with that number, and an index is dropped.
    let id = match id {
        _ if wire.is(..39) => id,
        JobId::Component { leader, offset } => leader.saturating_add(offset).into(),
        _ => id.base().into(),
    };
    if let Err(errno) = authorise(state, &call.user, id, errno::INVALID_USER) {
        return Ok(reply.error(errno.because("Job update requested failed")));
    }
    let is_reached = |run: &&mut Run| wire.is(..39) || run.job.raw_id == id.base();
    let reached = state.change_jobs(id).filter(is_reached);
    let runs = Vec::from_iter(reached.map(|run| run.clone()));
    let is_array = runs.iter().any(|run| run.array().0 != 0);
    let mut results = Vec::new();
    for run in runs {
        let number = run.job.raw_id;
        let result = updated(state, call, run)?;
        results.push(result.map(|run| state.jobs.insert(number, run)).err());
    }
    // Up to v0.0.38 one task's result is listed as an error, even a success.
    Ok(match results.first().copied().flatten() {
        first if is_array && wire.is(..39) => {
            let errno = first.unwrap_or(errno::NONE);
            reply
                .error(errno.because("job array update failed"))
                .status(200)
        }
        Some(errno) => reply.error(errno.because("Job update requested failed")),
        None => reply,
    })
}

fn require_known_keys(body: &Value) -> Result<(), Problem> {
    let is_known = |key: &str| {
        OTHER_KEYS.contains(&key)
            || SIZE_KEYS.contains(&key)
            || KEYS.iter().any(|(_, path)| *path == key)
    };
    let body = body.as_object().filter(|body| !body.is_empty());
    let mut keys = body.ok_or(errno::INVALID_JOB_DESCRIPTION)?.keys();
    match keys.find(|key| !is_known(key)) {
        Some(key) => Err(errno::NOT_SUPPORTED.because(format!("the mock cannot update {key}"))),
        None => Ok(()),
    }
}

/// The record after the update, or the controller's refusal. The outer error is a malformed value.
fn updated(state: &State, call: &Call, old: Run) -> Result<Result<Run, Errno>, Problem> {
    let (body, mut run) = (&call.body, old.clone());
    if (body["reservation"].as_str())
        .is_some_and(|name| old.job.reservation.as_deref() != Some(name))
    {
        return Err(errno::NOT_SUPPORTED.because("the mock cannot change a job's reservation"));
    }
    let mut settings = Settings::from_json(body, KEYS);
    read! { settings;
        "Partition" => run.job.partition,
        "QOS" => run.job.qos,
        "Account" => run.job.account,
        "JobName" => run.job.name,
        "Comment" => run.job.comment,
        "Dependency" => run.job.dependency,
        "Nice" => run.job.nice,
        "EligibleTime" => run.begin,
    }
    run.job.time_limit = settings.take("TimeLimit").or(run.job.time_limit);
    resize(&mut run.job, body);
    if call.wire.is(..39) {
        run.job.name.clone_from(&old.job.name);
    }
    let throttle = settings.take::<u32>("ArrayTaskThrottle");
    settings.finish()?;
    if let Some(tasks) = throttle.filter(|_| run.job.raw_id == run.array().0) {
        run.max_running = (tasks > 0).then_some(tasks);
    }

    let is_operator = state.is_operator(&call.user);
    let is_pending = old.is_pending();
    let is_held = hold_in(body);
    let lifts_admin_hold = is_held == Some(false) && old.hold == Some(Hold::Admin);
    let is_too_long = |partition: &Partition| {
        partition.name == run.job.partition && run.job.time_limit > Some(partition.max_time)
    };
    let gains_time = run.job.time_limit > old.job.time_limit
        && (!is_pending || state.partitions.iter().any(is_too_long));
    let gains = gains_time || run.job.nice < old.job.nice.min(0);
    let may_release = state.manages(&call.user, old.job.account.as_deref());
    let mut pending_keys = ONLY_WHILE_PENDING.iter().chain(&SIZE_KEYS);
    if old.has_ended() && throttle.is_none() {
        return Ok(Err(errno::JOB_FINISHED));
    } else if gains && !is_operator || lifts_admin_hold && !may_release {
        return Ok(Err(errno::ACCESS_DENIED));
    } else if !is_pending && pending_keys.any(|&key| !body[key].is_null()) {
        return Ok(Err(errno::JOB_NOT_PENDING));
    }
    match is_held {
        Some(true) if is_operator => run.hold = Some(Hold::Admin),
        Some(true) => run.hold = old.hold.or(Some(Hold::User)),
        Some(false) if is_operator && body["nice"].is_null() => {
            (run.hold, run.job.nice) = (None, 0)
        }
        Some(false) => run.hold = None,
        None => {}
    }
    Ok(if is_pending {
        state.admit_again(run, call.wire.build.release)
    } else {
        Ok(run)
    })
}

fn resize(job: &mut Job, body: &Value) {
    let number = |key: &str| body[key].as_u64().or(body[key]["number"].as_u64());
    let memory = |key| number(key).map(Memory::from_mib);
    job.memory = (memory("memory_per_node").map(MemoryPer::Node))
        .or(memory("memory_per_cpu").map(MemoryPer::Cpu))
        .or(job.memory);
    if let Some(nodes) = number("minimum_nodes").or(number("nodes")) {
        job.node_count = nodes.try_into().unwrap_or(u32::MAX);
        job.cpus = job.cpus.max(job.node_count);
    }
}

/// `hold` stands for a priority of 0, and its opposite for an infinite one.
fn hold_in(body: &Value) -> Option<bool> {
    let priority = &body["priority"];
    let is_released = priority["infinite"] == true;
    let by_priority = (is_released || priority["number"] == 0).then_some(!is_released);
    body["hold"].as_bool().or(by_priority)
}
