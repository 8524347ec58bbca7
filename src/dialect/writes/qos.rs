//! Writes to a QOS.

use reqwest::Method;
use serde_json::json;

use super::{QosIds, adding, body::Body, changing, written};
use crate::{
    Result, compat,
    model::{ApiVersion, Difference, Field, Name, Values},
    server::Server,
    transport::Call,
};

pub(crate) fn create(
    server: &Server,
    name: &Name,
    settings: &[Difference],
    ids: &QosIds,
) -> Result<Call<()>> {
    let (version, request) = adding(server, "slurmdb/qos")?;
    // The description is the one that sacctmgr gives.
    let json = json!({"name": name, "description": name});
    let record = body(json, version, ids).with(settings)?;
    let key = if version.has(compat::QOS_BY_NAME) {
        "QOS"
    } else {
        "qos"
    };
    Ok(written(request.json(&json!({key: [record]}))))
}

/// Limits that are left out are kept, but flags and the preemption mode would be reset.
pub(crate) fn change(
    server: &Server,
    name: &Name,
    current: &Values,
    differences: &[Difference],
    ids: &QosIds,
) -> Result<Call<()>> {
    let request = changing(server, Method::POST, "slurmdb/qos")?;
    let json = json!({"name": name, "flags": ["NOT_SET"]});
    let mut body = body(json, ApiVersion::V40, ids);
    body.set(Field::PREEMPT_MODE, current.get(Field::PREEMPT_MODE))?;
    let record = body.with(differences)?;
    Ok(written(request.json(&json!({"qos": [record]}))))
}

pub(crate) fn remove(server: &Server, name: &Name, ids: &QosIds) -> Result<Call<()>> {
    let request = changing(server, Method::DELETE, "slurmdb/qos/{}")?;
    Ok(written(request.segment(ids.reference(name)?)))
}

fn body(json: serde_json::Value, version: ApiVersion, ids: &QosIds) -> Body<'_> {
    Body {
        json,
        version,
        ids,
        path_of,
    }
}

fn path_of(field: Field) -> Option<&'static str> {
    Some(match field.key {
        "description" | "flags" | "priority" | "usage_factor" | "usage_threshold" => field.key,
        "preempt" => "preempt.list",
        "preempt_mode" => "preempt.mode",
        "preempt_exempt_time" => "preempt.exempt_time",
        "grace_time" => "limits.grace_time",
        "limit_factor" => "limits.factor",
        "grp_jobs" => "limits.max.active_jobs.count",
        "grp_jobs_accrue" => "limits.max.active_jobs.accruing",
        "grp_submit_jobs" => "limits.max.jobs.count",
        "grp_tres" => "limits.max.tres.total",
        "grp_tres_mins" => "limits.max.tres.minutes.total",
        "grp_tres_run_mins" => "limits.max.tres.minutes.per.qos",
        "grp_wall" => "limits.max.wall_clock.per.qos",
        "max_jobs_per_account" => "limits.max.jobs.active_jobs.per.account",
        "max_jobs_per_user" => "limits.max.jobs.active_jobs.per.user",
        "max_jobs_accrue_per_account" => "limits.max.accruing.per.account",
        "max_jobs_accrue_per_user" => "limits.max.accruing.per.user",
        "max_submit_jobs_per_account" => "limits.max.jobs.per.account",
        "max_submit_jobs_per_user" => "limits.max.jobs.per.user",
        "max_tres" => "limits.max.tres.per.job",
        "max_tres_per_account" => "limits.max.tres.per.account",
        "max_tres_per_node" => "limits.max.tres.per.node",
        "max_tres_per_user" => "limits.max.tres.per.user",
        "max_tres_mins" => "limits.max.tres.minutes.per.job",
        "max_tres_run_mins_per_account" => "limits.max.tres.minutes.per.account",
        "max_tres_run_mins_per_user" => "limits.max.tres.minutes.per.user",
        "max_wall" => "limits.max.wall_clock.per.job",
        "min_tres" => "limits.min.tres.per.job",
        "min_priority_threshold" => "limits.min.priority_threshold",
        _ => return None,
    })
}
