//! Reads the records that a write to slurmdbd is about to change.

use reqwest::Method;
use serde_json::Value;

use super::draft::items;
use crate::{
    Client, Result, compat,
    dialect::associations::Switch,
    model::ApiVersion,
    server,
    transport::{Call, Request, Subject},
};

pub(super) async fn has_qos(client: &Client, version: ApiVersion, name: &str) -> Result<bool> {
    let all = qos(client, version).await?;
    let mut names = all.iter().filter_map(|qos| qos["name"].as_str());
    Ok(names.any(|known| known.eq_ignore_ascii_case(name)))
}

pub(super) async fn qos(client: &Client, version: ApiVersion) -> Result<Vec<Value>> {
    list(client, version, "qos", |request| request).await
}

/// Every account, with its coordinators.
pub(super) async fn accounts(client: &Client, version: ApiVersion) -> Result<Vec<Value>> {
    list(client, version, "accounts", |request| {
        let request = request.about(Subject::AccountList).large_listing();
        if version.has(compat::ACCOUNT_SWITCHES_RENAMED) {
            request.query("WithCoordinators", true)
        } else if version.has(compat::COORDINATORS_ON_REQUEST) {
            request.query("with_coords", true)
        } else {
            request
        }
    })
    .await
}

/// The associations of some accounts. Where the version allows, inherited limits are left out.
pub(super) async fn associations(
    client: &Client,
    version: ApiVersion,
    account: Option<&str>,
) -> Result<Vec<Value>> {
    list(client, version, "associations", |request| {
        let mut request = request.large_listing();
        if let Some(account) = account {
            request = request.narrowed_by("account", account);
        }
        if version.has(compat::ASSOCIATION_SWITCHES) {
            request = request.query(Switch::ONLY_OWN_LIMITS.name(version), true);
        }
        request
    })
    .await
}

async fn list(
    client: &Client,
    version: ApiVersion,
    route: &'static str,
    add_query: impl FnOnce(Request) -> Request,
) -> Result<Vec<Value>> {
    let request = server::request(Method::GET, "slurmdb", version, route);
    let is_deleted = |record: &Value| items(&record["flags"]).iter().any(|flag| flag == "DELETED");
    let call = Call::list(add_query(request), route, move |record: Value| {
        (!is_deleted(&record)).then_some(record)
    });
    client.uncached().send_as_is(version, call).await
}
