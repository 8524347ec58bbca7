//! Changing, holding and releasing jobs.
//!
//! From v0.0.39 an update reaches only the one record with the number that it names. Older versions
//! reach a whole array, but report the result of only some tasks. So every record gets its own update.

use reqwest::Method;
use serde_json::{Map, Value, json};

use super::{
    control::{
        JOB, cannot_reach_alone, cannot_reach_federated, takes_any_id, with_failures_by_job,
    },
    submit::limit_field,
};
use crate::{
    Error, ErrorKind, Result, SlurmError, compat,
    model::{ApiVersion, Job, JobId, JobSettings, JobState, Limit, MemoryPer, Release, TimeSpan},
    server::Server,
    transport::{Call, Request, Subject, errno},
};

/// What one request does to a record.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Update<'a> {
    Hold,
    Release,
    /// Every setting but the throttle.
    Change(&'a JobSettings),
    /// An array's throttle, which Slurm keeps in the record that has the array's own number.
    Throttle(Limit<u32>),
}

/// The id by which an update reaches `record`, or the part of it that `asked` names.
fn target(version: ApiVersion, asked: JobId, record: &Job) -> Result<JobId> {
    if !version.has(compat::UPDATE_BY_RECORD) {
        return Ok(if asked.is_task() { asked } else { record.id });
    }
    let has_other_tasks =
        (record.array_tasks.iter()).any(|tasks| tasks.count() > 1 || tasks.is_truncated());
    if asked.is_task() && has_other_tasks {
        return Err(cannot_reach_alone(asked));
    }
    Ok(record.raw_id.into())
}

/// Updates one record of the job that was `asked` for, or the task of it that `asked` names.
pub(crate) fn send(
    server: &Server,
    asked: JobId,
    record: &Job,
    update: Update,
) -> Result<Call<()>> {
    let (version, mut request) = route(server, asked, update)?;
    let target = match update {
        Update::Throttle(_) => asked,
        _ => target(version, asked, record)?,
    };
    let mut body = match update {
        Update::Hold => hold(true, version, server.release),
        Update::Release => hold(false, version, server.release),
        Update::Change(settings) => changes(settings, record, version, server.release)?,
        Update::Throttle(tasks) => object("array", tasks.value().unwrap_or(0).to_string()),
    };
    // The controller stores the settings one by one, and keeps those before one that it refuses.
    if body.len() > 1 {
        request = request.about(Subject::Job).may_apply_in_part();
    }
    if let (Update::Change(settings), Some(reservation)) = (update, &record.reservation)
        && settings.moves_job()
        && server.release.has(compat::REFUSED_MOVE_CRASH)
    {
        body.insert("reservation".into(), reservation.as_str().into());
    }
    if version.has(compat::UPDATE_NEEDS_ENVIRONMENT) {
        body.insert("environment".into(), json!(["UNUSED=1"]));
    }
    let call = with_failures_by_job(request.segment(target).json(&body)).if_unchanged(|| ());
    Ok(call.accept_errors_if(|(), errors| errors.iter().all(is_harmless_for_array)))
}

/// An update that changes nothing, and fails unless the user may change the job.
pub(crate) fn nothing(server: &Server, record: &Job) -> Result<Call<()>> {
    let (_, request) = server.route_with(compat::UPDATE_BY_RECORD, Method::POST, JOB)?;
    // An empty body crashes some releases.
    let body = object("job_id", record.raw_id);
    let request = request.segment(record.raw_id).json(&body);
    Ok(with_failures_by_job(request).if_unchanged(|| ()))
}

/// For an array, v0.0.37 and v0.0.38 list one task's result as an error, even if that is a success
/// or the task has ended.
fn is_harmless_for_array(error: &SlurmError) -> bool {
    error.description.contains("job array update")
        && matches!(error.number, None | Some(errno::JOB_FINISHED))
}

fn hold(is_held: bool, version: ApiVersion, release: Release) -> Map<String, Value> {
    if version.has(compat::UPDATE_BY_RECORD) && release.has(compat::NO_HOLD_IN_V40) {
        // This is what `hold` stands for: a priority of 0, or an infinite one to release.
        let priority = json!({"set": is_held, "infinite": !is_held, "number": 0});
        return object("priority", priority);
    }
    object("hold", is_held)
}

fn changes(
    settings: &JobSettings,
    record: &Job,
    version: ApiVersion,
    release: Release,
) -> Result<Map<String, Value>> {
    let texts = settings.texts();
    let mut body: Map<_, _> = texts.map(|(key, text)| (key.into(), text.into())).collect();
    let takes_sbatch_values = version.has(compat::SBATCH_KEYS);
    if let Some(limit) = time_limit(settings, record, release)? {
        let minutes = limit.map(TimeSpan::as_mins);
        let value = if takes_sbatch_values {
            minutes.to_string().into()
        } else {
            limit_field(minutes)
        };
        body.insert("time_limit".into(), value);
    }
    if let Some(time) = settings.begin {
        let value = if takes_sbatch_values {
            format!("uts{}", time.unix()).into()
        } else {
            time.unix().into()
        };
        body.insert("begin_time".into(), value);
    }
    if let Some(memory) = settings.memory {
        let (key, amount) = match memory {
            MemoryPer::Node(amount) => ("memory_per_node", amount.mib()),
            MemoryPer::Cpu(amount) => ("memory_per_cpu", amount.mib()),
        };
        let value = if version.has(compat::BARE_MEMORY_WARNS) {
            limit_field(Limit::At(amount))
        } else {
            amount.into()
        };
        body.insert(key.into(), value);
    }
    if let Some(nodes) = settings.node_count {
        // Slurm would take nodes from under the job's steps, whose environment only scontrol mends.
        if record.state != JobState::Pending {
            let message = "it has started, and only scontrol can then change its number of nodes";
            return Err(Error::new(ErrorKind::Rejected, message));
        }
        if takes_sbatch_values {
            body.insert("nodes".into(), nodes.into());
        } else {
            body.extend(["minimum_nodes", "maximum_nodes"].map(|key| (key.into(), nodes.into())));
        }
    }
    body.extend(settings.nice.map(|amount| ("nice".into(), amount.into())));
    Ok(body)
}

/// The time limit to send, which is the job's own where Slurm would otherwise replace it.
fn time_limit(
    settings: &JobSettings,
    record: &Job,
    release: Release,
) -> Result<Option<Limit<TimeSpan>>> {
    if let Some(change) = settings.time_limit {
        return change.applied_to(record.time_limit).map(Some);
    }
    if settings.qos.is_none() || !release.has(compat::QOS_REPLACES_TIME_LIMIT) {
        return Ok(None);
    }
    record.time_limit.map(Some).ok_or_else(|| {
        Error::unsupported(format!(
            "Slurm {release} would give the job the new QOS's longest time; give a time limit too"
        ))
    })
}

fn object(key: &str, value: impl Into<Value>) -> Map<String, Value> {
    Map::from_iter([(key.to_owned(), value.into())])
}

fn route(server: &Server, asked: JobId, update: Update) -> Result<(ApiVersion, Request)> {
    let is_preferred = |version: ApiVersion| {
        let reaches_it = if asked.is_task() || asked.is_federated() {
            takes_any_id(version)
        } else {
            !version.has(compat::UPDATE_NEEDS_ENVIRONMENT)
        };
        reaches_it && defect(update, version, server.release).is_none()
    };
    let (version, request) = server.route_preferring(is_preferred, Method::POST, JOB)?;
    if asked.is_federated() && !takes_any_id(version) {
        return Err(cannot_reach_federated("scontrol"));
    }
    match defect(update, version, server.release) {
        Some(defect) => Err(Error::unsupported(format!("{defect}; use scontrol"))),
        None => Ok((version, request)),
    }
}

/// Why this version cannot make the update.
fn defect(update: Update, version: ApiVersion, release: Release) -> Option<&'static str> {
    let (sets_name, sets_nice) = match update {
        Update::Change(settings) => (settings.name.is_some(), settings.nice.is_some()),
        _ => (false, false),
    };
    let crashes_on_nice =
        !version.has(compat::NICE_AND_GROUP_FIELDS) || release.has(compat::NICE_FIELD_CRASH);
    if version.has(compat::UPDATE_IGNORES_NAME) {
        sets_name.then_some("changing a job's name needs API v0.0.39 and Slurm 23.02.4")
    } else if release.has(compat::NO_HOLD_IN_V39) {
        Some("before Slurm 23.02.4 only API v0.0.38 can change a job, and not its name")
    } else if sets_nice && crashes_on_nice {
        Some("before Slurm 23.11.2 only API v0.0.38 can change a job's nice, and not its name")
    } else {
        None
    }
}
