//! Writes to an association.

use reqwest::Method;
use serde_json::{Value as Json, json};

use super::{QosIds, RemovalScope, adding, adds_both, body::Body, changing, refusals, written};
use crate::{
    Result,
    model::{ApiVersion, AssociationKey, Difference, Field, Kind, Values},
    server::Server,
    transport::Call,
};

/// Adds associations that differ in nothing but the user. From v0.0.40 it adds missing users too.
pub(crate) fn create_for_users(
    server: &Server,
    cluster: &str,
    keys: &[&AssociationKey],
    is_default: bool,
    settings: &[Difference],
    ids: &QosIds,
) -> Result<Call<()>> {
    let Some(first) = keys.first().filter(|_| adds_both(server)) else {
        return create_rows(server, cluster, keys, is_default, settings, ids);
    };
    let request = changing(server, Method::POST, "slurmdb/users_association")?;
    let mut condition = json!({
        "users": Vec::from_iter(keys.iter().map(|key| &key.user)),
        "accounts": [first.account],
        // Without this, every cluster.
        "clusters": [cluster],
        "association": shortcut_record(settings, ids)?,
    });
    if let Some(partition) = &first.partition {
        condition["partitions"] = json!([partition]);
    }
    let user = if is_default {
        json!({"defaultaccount": first.account})
    } else {
        // This changes nothing, while an empty object crashes slurmrestd before 24.05.2.
        json!({"adminlevel": ["Not Set"]})
    };
    let body = json!({"association_condition": condition, "user": user});
    Ok(written(request.json(&body)))
}

/// Changes an existing association, whose own settings are `current`.
pub(crate) fn change(
    server: &Server,
    cluster: &str,
    key: &AssociationKey,
    current: &Values,
    differences: &[Difference],
    ids: &QosIds,
) -> Result<Call<()>> {
    let record = changed_record(cluster, key, current, differences, ids)?;
    post(server, record)
}

/// The `users` route would move the default on every cluster.
pub(crate) fn make_default(
    server: &Server,
    cluster: &str,
    key: &AssociationKey,
    current: &Values,
) -> Result<Call<()>> {
    let mut record = changed_record(cluster, key, current, &[], &QosIds::default())?;
    record["is_default"] = json!(true);
    post(server, record)
}

/// Removes an association, and those that `scope` adds to it.
pub(crate) fn remove(
    server: &Server,
    cluster: &str,
    key: &AssociationKey,
    scope: RemovalScope,
) -> Result<Call<()>> {
    let (account, user) = (Some(key.account_name()), key.user_name());
    let (route, account, partition) = match (scope, user) {
        // The singular route undoes the removal if the filter matched more than one row.
        (RemovalScope::One, _) | (_, None) => {
            ("slurmdb/association", account, key.partition_name())
        }
        (RemovalScope::UserInAccount, _) => ("slurmdb/associations", account, None),
        (RemovalScope::User, _) => ("slurmdb/associations", None, None),
    };
    let mut request = changing(server, Method::DELETE, route)?;
    let filters = [
        ("cluster", Some(cluster)),
        ("account", account),
        ("user", user),
        ("partition", partition),
    ];
    for (filter, name) in filters {
        if let Some(name) = name {
            // An empty filter would match everything.
            refusals::require_name(name)?;
            request = request.query(filter, name);
        }
    }
    Ok(written(request))
}

/// Before v0.0.40, the route that also changes a row is the only one that adds it.
pub(super) fn create_rows(
    server: &Server,
    cluster: &str,
    keys: &[&AssociationKey],
    is_default: bool,
    settings: &[Difference],
    ids: &QosIds,
) -> Result<Call<()>> {
    let (version, request) = adding(server, "slurmdb/associations")?;
    let record = |key: &&AssociationKey| {
        // An account's row needs a null user: with "" it gets no parent.
        let mut json = identity(cluster, key);
        if is_default {
            json["is_default"] = json!(1);
        }
        body(json, version, ids).with(settings)
    };
    let records = keys.iter().map(record).collect::<Result<Vec<_>>>()?;
    Ok(written(request.json(&json!({"associations": records}))))
}

/// The settings as the routes `accounts_association` and `users_association` spell them.
pub(super) fn shortcut_record(settings: &[Difference], ids: &QosIds) -> Result<Json> {
    let mut body = body(json!({}), ApiVersion::V40, ids);
    body.path_of = |field| Some(paths_of(field)?.1);
    body.with(settings)
}

fn changed_record(
    cluster: &str,
    key: &AssociationKey,
    current: &Values,
    differences: &[Difference],
    ids: &QosIds,
) -> Result<Json> {
    let mut json = identity(cluster, key);
    json["user"] = json!(key.user.as_deref().unwrap_or(""));
    // An empty list means "leave". With none, the inherited list would become the row's own.
    json["qos"] = json!([]);
    let mut body = body(json, ApiVersion::V40, ids);

    // Every TRES limit that is not restated is cleared.
    let mut wanted = current.clone();
    wanted.apply(differences);
    for (setting, count) in &wanted.0 {
        if let Some(resource) = &setting.resource {
            body.add_resource(setting.field, resource, Some(count))?;
        }
    }
    let mut others = differences.to_vec();
    others.retain(|change| change.setting.field.kind != Kind::Tres);
    body.with(&others)
}

fn post(server: &Server, record: Json) -> Result<Call<()>> {
    let request = changing(server, Method::POST, "slurmdb/associations")?;
    Ok(written(request.json(&json!({"associations": [record]}))))
}

fn identity(cluster: &str, key: &AssociationKey) -> Json {
    let mut json = json!({"cluster": cluster, "account": key.account, "user": key.user});
    if let Some(partition) = &key.partition {
        json["partition"] = json!(partition);
    }
    json
}

fn body(json: Json, version: ApiVersion, ids: &QosIds) -> Body<'_> {
    Body {
        json,
        version,
        ids,
        path_of: |field| Some(paths_of(field)?.0),
    }
}

/// A field's path in an association, and its key in the two shortcut routes.
fn paths_of(field: Field) -> Option<(&'static str, &'static str)> {
    Some(match field.key {
        "parent" => ("parent_account", "parent"),
        "qos" => ("qos", "qoslevel"),
        "default_qos" => ("default.qos", "defaultqos"),
        "fairshare" => ("shares_raw", "fairshare"),
        "priority" => ("priority", "priority"),
        "comment" => ("comment", "comment"),
        "grp_jobs" => ("max.jobs.per.count", "grpjobs"),
        "grp_jobs_accrue" => ("max.jobs.per.accruing", "grpjobsaccrue"),
        "grp_submit_jobs" => ("max.jobs.per.submitted", "grpsubmitjobs"),
        "grp_tres" => ("max.tres.total", "grptres"),
        "grp_tres_mins" => ("max.tres.group.minutes", "grptresmins"),
        "grp_tres_run_mins" => ("max.tres.group.active", "grptresrunmins"),
        "grp_wall" => ("max.per.account.wall_clock", "grpwall"),
        "max_jobs" => ("max.jobs.active", "maxjobs"),
        "max_jobs_accrue" => ("max.jobs.accruing", "maxjobsaccrue"),
        "max_submit_jobs" => ("max.jobs.total", "maxsubmitjobs"),
        "max_tres" => ("max.tres.per.job", "maxtresperjob"),
        "max_tres_per_node" => ("max.tres.per.node", "maxtrespernode"),
        "max_tres_mins" => ("max.tres.minutes.per.job", "maxtresminsperjob"),
        "max_tres_run_mins" => ("max.tres.minutes.total", "maxtresrunmins"),
        "max_wall" => ("max.jobs.per.wall_clock", "maxwalldurationperjob"),
        "min_priority_threshold" => ("min.priority_threshold", "minpriothresh"),
        _ => return None,
    })
}
