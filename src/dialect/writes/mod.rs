//! Writes to the accounting database that change nothing but what they name.
//!
//! slurmrestd resets much of what a request leaves out, so each request here either restates it or
//! uses the one spelling that means "leave". What no request can do safely is in [`refusals`].

pub(crate) mod accounts;
pub(crate) mod associations;
mod body;
pub(crate) mod logins;
pub(crate) mod qos;
pub(crate) mod refusals;
pub(crate) mod users;
pub(crate) mod wckeys;

use reqwest::Method;

pub(crate) use self::body::QosIds;
use crate::{
    Result, compat,
    model::{ApiVersion, AssociationKey, Name},
    server::Server,
    transport::{Call, Request},
};

/// Something to do to the database, on one cluster. Its settings are passed separately.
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
    RemoveAssociation {
        key: AssociationKey,
        scope: RemovalScope,
    },
    CreateWckey {
        user: Name,
        name: Name,
        is_default: bool,
    },
    MakeDefaultWckey {
        user: Name,
        name: Name,
    },
    /// Its request takes the wckey from all other users too.
    RemoveWckey {
        user: Name,
        name: Name,
    },
}

/// What the request that removes an association takes. slurmdbd removes a user's default
/// association only together with all the others of that user.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum RemovalScope {
    /// Only that association.
    One,
    /// All of its user's associations with its account.
    UserInAccount,
    /// All of its user's associations.
    User,
}

/// Starts a request that adds records. It prefers v0.0.38 to v0.0.39, which misreads records on some
/// releases and warns about bare numbers.
fn adding(server: &Server, route: &str) -> Result<(ApiVersion, Request)> {
    let is_preferred = |version: ApiVersion| {
        version.has(compat::SAFE_CREATES) && !version.has(compat::FIRST_DATA_PARSER)
    };
    let preferred = server.route_where(is_preferred, Method::POST, route);
    if server.release.has(compat::FIRST_PARSER_MISREADS_RECORDS) {
        return preferred;
    }
    preferred.or_else(|_| server.route_with(compat::SAFE_CREATES, Method::POST, route))
}

/// Starts a request that touches existing records.
fn changing(server: &Server, method: Method, route: &str) -> Result<Request> {
    Ok(server.route_with(compat::SAFE_CHANGES, method, route)?.1)
}

/// Whether one request can add a record together with its association.
fn adds_both(server: &Server) -> bool {
    server.database_has(compat::SAFE_CHANGES)
}

/// Slurm says "nothing changed" or "nothing matched" both when all was as asked and when it ignored
/// the request. Only reading back tells which.
fn written(request: Request) -> Call<()> {
    Call::acknowledged(request)
        .if_unchanged(|| ())
        .if_empty(|| ())
}
