//! Requests that are known to crash or hang some release of Slurm, and so are not sent to it.

use serde_json::Value;

use super::{
    draft::{Draft, items},
    existing,
};
use crate::{
    Client, Error, ErrorKind, Result,
    compat::{self, Row},
    model::{JobId, Release},
    transport::Subject,
};

pub(super) async fn check(client: &Client, draft: &Draft) -> Result<()> {
    if draft.method == "POST" && has_empty_qos_name(draft.body()) {
        return Err(Error::invalid_input(
            "an empty name in a list of QOS would crash slurmrestd; for none, give an empty list",
        ));
    }
    for (releases, what) in known_crashes(draft)? {
        let release = client.current_server().await?.release;
        if release.has(releases) {
            return Err(would_crash(release, what));
        }
    }
    if ["DELETE slurm/job/{}", "DELETE slurm/jobs"].contains(&draft.route().as_str()) {
        check_signal(client, draft).await?;
    }
    if draft.route() == "POST slurm/job/{}" {
        check_move(client, draft).await?;
    }
    let version = draft.version()?;
    if draft.route() == "DELETE slurmdb/qos/{}"
        && version.has(compat::QOS_DELETE_OF_FIRST_VERSION)
        && (client.current_server().await?.release).has(compat::UNKNOWN_QOS_DELETE_CRASH)
    {
        let name = draft.segment.as_deref().unwrap_or_default();
        if !existing::has_qos(client, version, name).await? {
            let message = format!("there is no QOS {name:?}");
            return Err(Error::new(ErrorKind::NotFound, message));
        }
    }
    Ok(())
}

/// Fails if slurmctld [would crash](compat::REFUSED_MOVE_CRASH) on refusing this update.
async fn check_move(client: &Client, draft: &Draft) -> Result<()> {
    let has_field = |key: &str| {
        draft.body()[key]
            .as_str()
            .is_some_and(|text| !text.is_empty())
    };
    let Some(id) = job_in_path(draft) else {
        return Ok(());
    };
    if !["partition", "qos", "account"].into_iter().any(has_field)
        || has_field("reservation")
        || !(client.current_server().await?.release).has(compat::REFUSED_MOVE_CRASH)
    {
        return Ok(());
    }
    let records = client.uncached().job(id).await?;
    match records.into_iter().find_map(|job| job.reservation) {
        None => Ok(()),
        Some(name) => Err(Error::unsupported(format!(
            "slurmctld would crash if it refused to move a job that is in a reservation, so this \
             was not sent; also set `reservation` to {name:?}"
        ))),
    }
}

fn job_in_path(draft: &Draft) -> Option<JobId> {
    draft.segment.as_deref()?.parse().ok()
}

/// Fails if slurmctld [might hang](compat::DENIED_SIGNAL_HANGS) on another user's job, or would
/// [reach the wrong one](compat::SIGNAL_TRUSTS_COMPONENTS).
async fn check_signal(client: &Client, draft: &Draft) -> Result<()> {
    let may_hang = client.denied_signal_may_hang().await?;
    let in_body = items(&draft.body()["jobs"]).iter();
    let in_body = Vec::from_iter(in_body.filter_map(|id| id.as_str()?.parse().ok()));
    for id in job_in_path(draft).into_iter().chain(in_body) {
        if id.is_component() || may_hang && draft.segment.is_some() {
            let recipients = crate::dialect::jobs::control::Recipients::All;
            client.checked_signal_target(id, recipients).await?;
        }
    }
    let is_own_name = |name: String| draft.body()["user_name"] == name;
    if !may_hang || job_in_path(draft).is_some() || client.user_name().await.is_ok_and(is_own_name)
    {
        return Ok(());
    }
    Err(Error::unsupported(
        "without accounting, slurmctld would hang if this matched another user's job, so it was not \
         sent; set `user_name` to your own name, or use `cancel` or `cancel_matching`",
    ))
}

pub(super) fn would_crash(release: Release, what: &str) -> Error {
    Error::unsupported(format!(
        "{what} would crash slurmrestd {release}, so it was not sent; a later Slurm fixes this"
    ))
}

/// The releases that this request crashes, with the part of it that does.
fn known_crashes(draft: &Draft) -> Result<Vec<(Row<Release>, &'static str)>> {
    let (route, version, body) = (draft.route(), draft.version()?, draft.body());
    let is = |routes: &[&str]| routes.contains(&route.as_str());
    let is_submission = draft.subject() == Some(Subject::NewJob);
    let has_job_field = |field: &str| {
        let mut jobs = [body, &body["job"]].into_iter().chain(items(&body["jobs"]));
        (is_submission || is(&["POST slurm/job/{}"])) && jobs.any(|job| !is_empty(&job[field]))
    };
    let has_parameter = |name: &str| draft.query.iter().any(|(key, _)| *key == name);
    let has_sbatch_keys = version.has(compat::SBATCH_KEYS);
    let crashes = [
        (
            is(&["GET slurm/shares"]),
            compat::SHARES_CRASH,
            "asking for shares",
        ),
        (
            is(&["GET slurmdb/instance", "GET slurmdb/instances"]) && draft.query.is_empty(),
            compat::EMPTY_OBJECT_CRASH,
            "asking for instances without a filter",
        ),
        (
            is(&["POST slurm/job/{}"]) && is_empty(body),
            compat::EMPTY_OBJECT_CRASH,
            "an update without any field",
        ),
        (
            is(&["POST slurmdb/users_association"]) && is_empty(&body["user"]),
            compat::EMPTY_OBJECT_CRASH,
            "a `user` without any field, such as an `adminlevel` of `Not Set`,",
        ),
        (
            is(&["GET slurmdb/wckeys"])
                && version.has(compat::WCKEY_FILTERS)
                && (has_parameter("only_defaults") || has_parameter("usage_start")),
            compat::WCKEY_FILTER_CRASH,
            "listing wckeys with `only_defaults` or `usage_start`",
        ),
        (
            is(&["POST slurmdb/users_association"])
                && !is_empty(&body["association_condition"]["wckeys"]),
            compat::WCKEY_SHORTCUT_CRASH,
            "adding `wckeys` together with an association",
        ),
        (
            is(&["GET slurm/diag"]) && version.has(compat::RPC_COUNTS),
            compat::RPC_COUNTS_CRASH,
            "asking for diagnostics in this version",
        ),
        (
            has_sbatch_keys && has_job_field("argv"),
            compat::ARGV_CRASH,
            "a job with `argv`",
        ),
        (
            has_sbatch_keys && has_job_field("batch_features"),
            compat::BATCH_FEATURES_CRASH,
            "a job with `batch_features`",
        ),
        (
            !has_sbatch_keys && has_job_field("crontab"),
            compat::CRONTAB_CRASH,
            "a job with `crontab`",
        ),
    ];
    let applying = crashes.into_iter().filter(|(applies, ..)| *applies);
    Ok(applying.map(|(_, row, what)| (row, what)).collect())
}

fn is_empty(value: &Value) -> bool {
    match value {
        Value::Object(fields) => fields.is_empty(),
        Value::Array(items) => items.is_empty(),
        other => other.is_null(),
    }
}

/// Looks at an association's `qos` and a QOS's `preempt.list`, wherever they are in the body.
fn has_empty_qos_name(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(has_empty_qos_name),
        Value::Object(fields) => fields.iter().any(|(key, value)| {
            let is_qos_list = matches!(key.as_str(), "qos" | "qoslevel" | "list");
            is_qos_list && items(value).iter().any(|name| name == "") || has_empty_qos_name(value)
        }),
        _ => false,
    }
}
