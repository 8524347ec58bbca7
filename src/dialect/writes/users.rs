//! Writes to a user's record.

use reqwest::Method;
use serde_json::json;

use super::{QosIds, adding, body::Body, changing, written};
use crate::{
    Result,
    model::{ApiVersion, Difference, Field, Name},
    server::Server,
    transport::Call,
};

/// Adds records, where adding an association does not. It would overwrite existing ones.
pub(crate) fn create_records(server: &Server, names: &[&Name]) -> Result<Call<()>> {
    let (_, request) = adding(server, "slurmdb/users")?;
    let records = Vec::from_iter(names.iter().map(|name| json!({"name": name})));
    Ok(written(request.json(&json!({"users": records}))))
}

pub(crate) fn change(server: &Server, name: &Name, differences: &[Difference]) -> Result<Call<()>> {
    let request = changing(server, Method::POST, "slurmdb/users")?;
    let body = Body {
        json: json!({"name": name}),
        version: ApiVersion::V40,
        ids: &QosIds::default(),
        path_of: |field| (field == Field::ADMIN_LEVEL).then_some("administrator_level"),
    };
    let record = body.with(differences)?;
    Ok(written(request.json(&json!({"users": [record]}))))
}

pub(crate) fn remove(server: &Server, name: &Name) -> Result<Call<()>> {
    let request = changing(server, Method::DELETE, "slurmdb/user/{}")?;
    Ok(written(request.segment(name)))
}
