//! Writes to the accounting database that change nothing but what they name.
//!
//! slurmrestd resets much of what a request leaves out, so each request here either restates it or
//! uses the one spelling that means "leave". What no request can do safely is in [`refusals`].

pub(crate) mod accounts;
pub(crate) mod associations;
mod body;
pub(crate) mod qos;
pub(crate) mod refusals;
pub(crate) mod users;

use reqwest::Method;

pub(crate) use self::body::QosIds;
use super::wire::{Text, record};
use crate::{
    Result,
    model::{ApiVersion, AssociationKey, Name},
    negotiate::Api,
    transport::{Call, Request},
};

/// Something to do to the database, on one cluster. The settings travel beside it.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Write {
    CreateQos(Name),
    ChangeQos(Name),
    RemoveQos(Name),
    /// The record together with its association.
    CreateAccount(Name),
    ChangeAccount(Name),
    /// The record, which must have no association left on any cluster.
    RemoveAccount(Name),
    /// The record, which comes into being with its first association.
    CreateUser(Name),
    ChangeUser(Name),
    /// Makes this association its user's default.
    MakeDefault(AssociationKey),
    /// The record, which must have no association left on any cluster.
    RemoveUser(Name),
    AddCoordinator {
        account: Name,
        user: Name,
    },
    RemoveCoordinator {
        account: Name,
        user: Name,
    },
    CreateAssociation {
        key: AssociationKey,
        is_default: bool,
    },
    ChangeAssociation(AssociationKey),
    /// With `is_last_of_user`, all the user's associations go in one request, which is the only way
    /// in which slurmdbd gives up several default ones.
    RemoveAssociation {
        key: AssociationKey,
        is_last_of_user: bool,
    },
}

/// The names of the resources that the database tracks. A limit on another is silently dropped.
pub(crate) fn tracked_resources(api: &Api) -> Result<Call<Vec<Name>>> {
    let (_, request) = api.route(Method::GET, "slurmdb/tres")?;
    Ok(Call::list(request, "tres", |row: ResourceRow| {
        Some(match row.name.non_empty() {
            Some(name) => format!("{}/{name}", row.kind.0).into(),
            None => row.kind.0.into(),
        })
    }))
}

record! {
    struct ResourceRow {
        kind: Text = "type",
        name: Text = "name",
    }
}

/// Starts a request that adds records.
fn adding(api: &Api, route: &str) -> Result<(ApiVersion, Request)> {
    api.route_since(ApiVersion::V38, Method::POST, route)
}

/// Starts a request that touches existing records.
fn changing(api: &Api, method: Method, route: &str) -> Result<Request> {
    Ok(api.route_since(ApiVersion::V40, method, route)?.1)
}

/// Whether one request can add a record together with its association.
fn adds_both(api: &Api) -> bool {
    api.newest("slurmdb") >= Some(ApiVersion::V40)
}

/// Slurm says "nothing changed" or "nothing matched" both when all was as asked and when it ignored
/// the request. Only reading back tells which.
fn written(request: Request) -> Call<()> {
    Call::acknowledged(request)
        .if_unchanged(|| ())
        .if_empty(|| ())
}
