//! Writes to an association, and the listing of what it has set itself.

use reqwest::Method;
use serde_json::{Value as Json, json};

use super::{QosIds, adding, adds_both, body::Body, changing, written};
use crate::{
    Result,
    dialect::associations::Row,
    model::{
        ApiVersion, Association, AssociationFilter, AssociationKey, Difference, Field, Kind, Name,
        Values,
    },
    negotiate::Api,
    transport::Call,
};

/// Whether [`list_own`] is on offer.
pub(crate) fn reveals_own(api: &Api) -> bool {
    api.newest("slurmdb") >= Some(ApiVersion::V40)
}

/// Rows without what they inherit. Of a `QOS+=` or `QOS-=`, only the additions show.
pub(crate) fn list_own(api: &Api, filter: &AssociationFilter) -> Result<Call<Vec<Association>>> {
    let route = "slurmdb/associations";
    let (version, mut request) = api.route_since(ApiVersion::V40, Method::GET, route)?;
    let names = [
        ("cluster", filter.cluster_name()),
        ("account", filter.account.as_deref()),
        ("user", filter.user.as_deref()),
    ];
    for (key, name) in names {
        // The rows are filtered here too.
        if let Some(name) = name.filter(|name| super::refusals::of_name(name).is_none()) {
            request = request.query(key, name);
        }
    }
    let switch = match version >= ApiVersion::V42 {
        true => "Exclude limits from parents",
        false => "without_parent_limits",
    };
    let filter = filter.clone();
    let convert = move |row: Row| row.into_model().filter(|row| filter.matches(row));
    Ok(Call::list(
        request.query(switch, true),
        "associations",
        convert,
    ))
}

/// Adds associations that differ in nothing but the user. From v0.0.40 it adds missing users too.
pub(crate) fn create_for_users(
    api: &Api,
    cluster: &str,
    keys: &[&AssociationKey],
    is_default: bool,
    settings: &[Difference],
    ids: &QosIds,
) -> Result<Call<()>> {
    let (Some(first), true) = (keys.first(), adds_both(api)) else {
        return create_plainly(api, cluster, keys, is_default, settings, ids);
    };
    let request = changing(api, Method::POST, "slurmdb/users_association")?;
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
    let user = match is_default {
        true => json!({"defaultaccount": first.account}),
        false => json!({}),
    };
    let body = json!({"association_condition": condition, "user": user});
    Ok(written(request.json(&body)))
}

/// Changes an existing association, whose own settings are `current`.
pub(crate) fn change(
    api: &Api,
    cluster: &str,
    key: &AssociationKey,
    current: &Values,
    differences: &[Difference],
    ids: &QosIds,
) -> Result<Call<()>> {
    let record = changed_record(cluster, key, current, differences, ids)?;
    post(api, record)
}

/// The `users` route would move the default on every cluster.
pub(crate) fn make_default(
    api: &Api,
    cluster: &str,
    key: &AssociationKey,
    current: &Values,
) -> Result<Call<()>> {
    let mut record = changed_record(cluster, key, current, &[], &QosIds::default())?;
    record["is_default"] = json!(true);
    post(api, record)
}

/// The singular route undoes the removal if the filter matched more than one row.
pub(crate) fn remove(api: &Api, cluster: &str, key: &AssociationKey) -> Result<Call<()>> {
    let mut request = changing(api, Method::DELETE, "slurmdb/association")?
        .query("cluster", cluster)
        .query("account", &key.account);
    for (part, name) in [("user", &key.user), ("partition", &key.partition)] {
        if let Some(name) = name {
            request = request.query(part, name);
        }
    }
    Ok(written(request))
}

/// This route has no such guard, and takes an empty or misspelt filter to mean everything.
pub(crate) fn remove_all_of(api: &Api, cluster: &str, user: &Name) -> Result<Call<()>> {
    super::refusals::require_name(cluster)?;
    super::refusals::require_name(user)?;
    let request = changing(api, Method::DELETE, "slurmdb/associations")?;
    Ok(written(
        request.query("cluster", cluster).query("user", user),
    ))
}

/// Before v0.0.40, the route that also changes a row is the only one that adds it.
pub(super) fn create_plainly(
    api: &Api,
    cluster: &str,
    keys: &[&AssociationKey],
    is_default: bool,
    settings: &[Difference],
    ids: &QosIds,
) -> Result<Call<()>> {
    let (version, request) = adding(api, "slurmdb/associations")?;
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
    for (slot, count) in &wanted.0 {
        if let Some(resource) = &slot.resource {
            body.add_resource(slot.field, resource, Some(count))?;
        }
    }
    let mut others = differences.to_vec();
    others.retain(|it| it.slot.field.kind != Kind::Tres);
    body.with(&others)
}

fn post(api: &Api, record: Json) -> Result<Call<()>> {
    let request = changing(api, Method::POST, "slurmdb/associations")?;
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
