//! Listing and writing wckeys, the labels by which a site counts usage across accounts.

use reqwest::Method;
use serde_json::json;

use super::{adding, adds_both, changing, written};
use crate::{
    Result, compat,
    dialect::wire::{Names, Number, Text, record},
    model::{self, ApiVersion, Name},
    server::Server,
    transport::Call,
};

const WCKEYS: &str = "slurmdb/wckeys";

/// One user's right to use a wckey on one cluster, which compares as slurmdbd does.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Wckey {
    pub cluster: Name,
    pub user: Name,
    pub name: Name,
}

/// The wckeys of every cluster.
pub(crate) fn list(server: &Server) -> Result<Call<Vec<model::Wckey>>> {
    let (version, mut request) = server.route(Method::GET, WCKEYS)?;
    if version.has(compat::WCKEY_FILTERS) {
        // This changes nothing, while early 24.05 reads an empty query as a null pointer.
        request = request.query("with_deleted", false);
    }
    let request = request.large_listing();
    Ok(Call::list(request, "wckeys", Row::into_model))
}

/// Those that are their user's default.
pub(crate) fn defaults(server: &Server) -> Result<Call<Vec<Wckey>>> {
    let can_filter = !server.release.has(compat::WCKEY_FILTER_CRASH);
    let tells = |version: ApiVersion| {
        version.has(compat::WCKEY_FILTERS) && can_filter || version.has(compat::WCKEY_DEFAULT_FLAG)
    };
    let (version, mut request) = server.route_where(tells, Method::GET, WCKEYS)?;
    let is_filtered = version.has(compat::WCKEY_FILTERS);
    if is_filtered {
        request = request.switch("only_defaults");
    }
    let request = request.large_listing();
    Ok(Call::list(request, "wckeys", move |row: Row| {
        let is_default = is_filtered || row.flags.has("DEFAULT");
        row.into_model().filter(|_| is_default).map(Wckey::from)
    }))
}

/// Each user with a default wckey, which the server picks from any cluster.
pub(crate) fn defaults_by_user(server: &Server) -> Result<Call<Vec<(Name, Name)>>> {
    let (version, mut request) = server.route(Method::GET, "slurmdb/users")?;
    if version.has(compat::WCKEY_FILTERS) {
        request = request.switch("with_wckeys");
    }
    let request = request.large_listing();
    Ok(Call::list(request, "users", |row: UserRow| {
        Some((row.name.0.into(), row.default.non_empty()?.into()))
    }))
}

/// Whether [`create`] can add a default for a user who has another.
pub(crate) fn can_replace_default(server: &Server) -> bool {
    adds_both(server) && !server.release.has(compat::WCKEY_SHORTCUT_CRASH)
}

/// Gives each user a wckey that they lack. Defaults must all have the same name.
pub(crate) fn create(
    server: &Server,
    cluster: &str,
    keys: &[(&Name, &Name)],
    are_defaults: bool,
) -> Result<Call<()>> {
    let Some((_, name)) = keys
        .first()
        .filter(|_| are_defaults && can_replace_default(server))
    else {
        return create_rows(server, cluster, keys, are_defaults);
    };
    let request = changing(server, Method::POST, "slurmdb/users_association")?;
    let users = Vec::from_iter(keys.iter().map(|(user, _)| user));
    Ok(written(request.json(&json!({
        "association_condition": {"users": users, "clusters": [cluster], "wckeys": [name]},
        "user": {"defaultwckey": name},
    }))))
}

/// Makes a wckey the default on every cluster where the user has it.
pub(crate) fn make_default(server: &Server, user: &Name, name: &Name) -> Result<Call<()>> {
    let request = changing(server, Method::POST, "slurmdb/users")?;
    let record = json!({"name": user, "default": {"wckey": name}});
    Ok(written(request.json(&json!({"users": [record]}))))
}

/// Takes a wckey from every user on every cluster. The route has no filter.
pub(crate) fn remove(server: &Server, name: &Name) -> Result<Call<()>> {
    let request = changing(server, Method::DELETE, "slurmdb/wckey/{}")?;
    Ok(written(request.segment(name)))
}

fn create_rows(
    server: &Server,
    cluster: &str,
    keys: &[(&Name, &Name)],
    are_defaults: bool,
) -> Result<Call<()>> {
    let (version, request) = adding(server, WCKEYS)?;
    let record = |(user, name): &(&Name, &Name)| {
        let mut record = json!({"cluster": cluster, "user": user, "name": name});
        if version.has(compat::WCKEY_DEFAULT_FLAG) {
            // The id is required, and then ignored.
            record["id"] = json!(0);
            if are_defaults {
                record["flags"] = json!(["DEFAULT"]);
            }
        }
        record
    };
    let records = Vec::from_iter(keys.iter().map(record));
    Ok(written(request.json(&json!({"wckeys": records}))))
}

record! {
    struct Row {
        cluster: Text = "cluster",
        user: Text = "user",
        name: Text = "name",
        id: Number = "id",
        flags: Names = "flags",
    }
}

record! {
    struct UserRow {
        name: Text = "name",
        default: Text = "default.wckey",
    }
}

impl Row {
    fn into_model(self) -> Option<model::Wckey> {
        (!self.flags.has("DELETED")).then(|| model::Wckey {
            name: self.name.0,
            cluster: self.cluster.0,
            user: self.user.0,
            id: self.id.u32().unwrap_or(0),
        })
    }
}

impl From<model::Wckey> for Wckey {
    fn from(wckey: model::Wckey) -> Self {
        Self {
            cluster: wckey.cluster.into(),
            user: wckey.user.into(),
            name: wckey.name.into(),
        }
    }
}
