//! Writes to an account and its coordinators.

use reqwest::Method;
use serde_json::json;

use super::{QosIds, adding, adds_both, associations, changing, refusals, written};
use crate::{
    Result,
    model::{Account, AccountSettings, AssociationKey, Difference, Field, Name, Values},
    server::Server,
    transport::Call,
};

/// Adds the record, where [`create_association`] does not. It would overwrite an existing one.
pub(crate) fn create_record(
    server: &Server,
    name: &Name,
    settings: &[Difference],
) -> Result<Call<()>> {
    let (_, request) = adding(server, "slurmdb/accounts")?;
    let (description, organization) = texts(name, settings);
    let record = json!({"name": name, "description": description, "organization": organization});
    Ok(written(request.json(&json!({"accounts": [record]}))))
}

/// Whether [`create_association`] and its like for users need the record to exist already.
pub(crate) fn needs_record_first(server: &Server) -> bool {
    !adds_both(server)
}

/// Adds the account to a cluster. A record that exists is left as it is.
pub(crate) fn create_association(
    server: &Server,
    cluster: &str,
    name: &Name,
    settings: &[Difference],
    ids: &QosIds,
) -> Result<Call<()>> {
    let (description, organization) = texts(name, settings);
    let mut settings = settings.to_vec();
    settings.retain(|change| !AccountSettings::FIELDS.contains(&change.setting.field));
    if !adds_both(server) {
        let key = AssociationKey::account(name);
        return associations::create_rows(server, cluster, &[&key], false, &settings, ids);
    }
    let request = changing(server, Method::POST, "slurmdb/accounts_association")?;
    Ok(written(request.json(&json!({
        "association_condition": {
            "accounts": [name],
            // Without this, every cluster.
            "clusters": [cluster],
            "association": associations::shortcut_record(&settings, ids)?,
        },
        "account": {"description": description, "organization": organization},
    }))))
}

/// Stores the whole record. It must list the inherited coordinators too, or slurmrestd tries to
/// remove them.
pub(crate) fn replace(server: &Server, account: &Account) -> Result<Call<()>> {
    let request = changing(server, Method::POST, "slurmdb/accounts")?;
    refusals::require_text(&account.description)?;
    refusals::require_text(&account.organization)?;
    let coordinators = account.coordinators.iter();
    Ok(written(request.json(&json!({"accounts": [{
        "name": account.name,
        "description": account.description,
        "organization": account.organization,
        "coordinators": Vec::from_iter(coordinators.map(|one| json!({"name": one.user}))),
    }]}))))
}

pub(crate) fn remove(server: &Server, name: &Name) -> Result<Call<()>> {
    let request = changing(server, Method::DELETE, "slurmdb/account/{}")?;
    Ok(written(request.segment(name)))
}

/// The description and organization, with sacctmgr's defaults.
fn texts(name: &Name, settings: &[Difference]) -> (String, String) {
    let mut values = Values::default();
    values.apply(settings);
    let text = |field, default: &Name| {
        let given = values.get(field).map(ToString::to_string);
        given.unwrap_or_else(|| default.to_string())
    };
    let parent = values
        .name(Field::PARENT)
        .filter(|&name| *name != Name::root());
    (
        text(Field::DESCRIPTION, name),
        text(Field::ORGANIZATION, parent.unwrap_or(name)),
    )
}
