//! A submission's request body for one API version, and what keeps a version from taking it.

use serde_json::{Map, Value, json};

use super::submission::{Component, Submission, describe_versions, limit_field};
use crate::{
    compat,
    model::{ApiVersion, Limit, Release},
};

/// The keys that v0.0.37 misspells, each with its spelling there.
const MISSPELT_KEYS: [(&str, &str); 2] =
    [("time_minimum", "time minimum"), ("mcs_label", "msc_label")];
const MEMORY_FIELDS: [&str; 2] = ["memory_per_node", "memory_per_cpu"];

/// Why this version would refuse the job, or make a different one of it.
pub(super) fn obstacles(
    submission: &Submission,
    version: ApiVersion,
    release: Release,
) -> Vec<String> {
    let unmet = (submission.requirements.iter())
        .filter(|needed| !needed.versions.iter().any(|&row| version.has(row)))
        .map(|needed| {
            format!(
                "{} needs API {}",
                needed.what,
                describe_versions(needed.versions)
            )
        });
    let defects =
        (submission.components.iter()).flat_map(|component| defects(component, version, release));
    unmet.chain(defects.map(str::to_owned)).collect()
}

pub(super) fn body(submission: &Submission, version: ApiVersion, release: Release) -> Value {
    let job = |component: &Component| {
        let mut job = if version.has(compat::SBATCH_KEYS) {
            sbatch_keys(submission, component, version)
        } else {
            fields(submission, component, version, release)
        };
        job.extend(component.custom.clone());
        job
    };
    let mut body = match &submission.components[..] {
        [only] => json!({"job": job(only)}),
        several => json!({"jobs": several.iter().map(job).collect::<Vec<_>>()}),
    };
    let rewritten = submission.script_with_arguments.as_ref();
    let script = rewritten.filter(|_| version.has(compat::SBATCH_KEYS));
    if let Some(script) = script.or(submission.script.as_ref()) {
        body["script"] = script.as_str().into();
    }
    body
}

fn defects(component: &Component, version: ApiVersion, release: Release) -> Vec<&'static str> {
    let is_custom = |key: &str| {
        component
            .custom
            .keys()
            .any(|custom| custom.eq_ignore_ascii_case(key))
    };
    let has_field = |key| component.fields.contains_key(key) || is_custom(key);
    let has_several_flags = (component.fields.values())
        .any(|value| value.as_array().is_some_and(|flags| flags.len() > 1));
    let group = (component.custom.get("group_id")).or(component.fields.get("group_id"));
    let has_group_name =
        (group.and_then(Value::as_str)).is_some_and(|group| group.parse::<u32>().is_err());
    let defects: &[_] = if version.has(compat::SBATCH_KEYS) {
        &[
            (
                is_custom("argv"),
                "the field argv can crash API v0.0.37 and v0.0.38",
            ),
            (
                release.has(compat::BATCH_FEATURES_CRASH) && has_field("batch_features"),
                "--batch needs API v0.0.39, or Slurm 23.02.2",
            ),
            (
                release.has(compat::SBATCH_MERGES_GPUS_LATE)
                    && component.sbatch_keys.contains_key("gpus_per_task"),
                "--gpus-per-task needs API v0.0.39 or later on this release",
            ),
        ]
    } else {
        &[
            (
                !version.has(compat::NICE_AND_GROUP_FIELDS)
                    && (is_custom("nice") || is_custom("group_id")),
                "the fields nice and group_id crash API v0.0.39",
            ),
            (
                !version.has(compat::DISTRIBUTION) && is_custom("distribution"),
                "the field distribution crashes API v0.0.39 and v0.0.40",
            ),
            (
                release.has(compat::GROUP_NAME_CRASH) && has_group_name,
                "--gid must be a number, because a name can crash slurmrestd",
            ),
            (
                release.has(compat::MEMORY_FIELDS_CRASH)
                    && MEMORY_FIELDS.into_iter().any(has_field),
                "--mem and --mem-per-cpu need Slurm 23.02.1, or API v0.0.38",
            ),
            (
                release.has(compat::ONLY_LAST_FLAG_KEPT) && has_several_flags,
                "several flags or mail types at once need Slurm 23.02.7, or API v0.0.38",
            ),
            (
                release.has(compat::NICE_FIELD_CRASH) && has_field("nice"),
                "--nice needs Slurm 23.11.2, or API v0.0.38",
            ),
            (
                release.has(compat::CORES_PER_SOCKET_IGNORED) && has_field("cores_per_socket"),
                "--cores-per-socket needs Slurm 23.11.5, or API v0.0.38",
            ),
        ]
    };
    let present = defects.iter().filter(|(is_present, _)| *is_present);
    present.map(|&(_, reason)| reason).collect()
}

/// Leaves out `argv`, which makes these versions crash after they have submitted the job.
fn sbatch_keys(
    submission: &Submission,
    component: &Component,
    version: ApiVersion,
) -> Map<String, Value> {
    let mut job = component.sbatch_keys.clone();
    job.insert("environment".into(), json!(submission.environment));
    if version.has(compat::FIRST_SBATCH_KEYS) {
        for (key, spelling) in MISSPELT_KEYS {
            if let Some(value) = job.remove(key) {
                job.insert(spelling.into(), value);
            }
        }
    }
    job
}

fn fields(
    submission: &Submission,
    component: &Component,
    version: ApiVersion,
    release: Release,
) -> Map<String, Value> {
    let mut job = component.fields.clone();
    if submission.script.is_some() {
        let variables = submission.environment.iter();
        let assignments = variables.map(|(name, value)| format!("{name}={value}"));
        job.insert("environment".into(), assignments.collect());
    }
    if !submission.argv.is_empty() {
        job.insert("argv".into(), json!(submission.argv));
    }
    let lacks_hold = release.has(compat::NO_HOLD_IN_V39) || release.has(compat::NO_HOLD_IN_V40);
    if lacks_hold && job.remove("hold").is_some() {
        job.insert("priority".into(), 0.into());
    }
    if version.has(compat::BARE_MEMORY_WARNS) {
        for key in MEMORY_FIELDS {
            if let Some(amount) = job.get(key).and_then(Value::as_u64) {
                job.insert(key.into(), limit_field(Limit::At(amount)));
            }
        }
    }
    if version.has(compat::OOM_KILL_STEP) && release.has(compat::OOM_KILL_STEP_DEFAULTS_TO_OFF) {
        // Slurm's mark for "unset", which asks for the site's setting.
        job.entry("oom_kill_step").or_insert((u16::MAX - 1).into());
    }
    if (release.has(compat::GRES_FLAG_MISSPELT) || version.has(compat::GRES_FLAG_STAYS_MISSPELT))
        && let Some(Value::Array(flags)) = job.get_mut("flags")
        && let Some(flag) = flags
            .iter_mut()
            .find(|flag| *flag == "GRES_BINDING_DISABLED")
    {
        *flag = "GRED_BINDING_DISABLED".into();
    }
    job
}
