//! Accounts and users.

use reqwest::Method;

use super::{
    names::is_safe_in_url,
    wire::{Names, Number, Text, record},
};
use crate::{
    Error, Result, compat,
    model::{Account, Coordinator, User},
    server::Server,
    transport::{Call, Subject},
};

pub(crate) fn accounts(server: &Server) -> Result<Call<Vec<Account>>> {
    let (version, mut request) = server.route(Method::GET, "slurmdb/accounts")?;
    if version.has(compat::ACCOUNT_SWITCHES_RENAMED) {
        request = request.switch("WithCoordinators");
    } else if version.has(compat::COORDINATORS_ON_REQUEST) {
        request = request.switch("with_coords");
    }
    let request = request.about(Subject::AccountList).large_listing();
    Ok(Call::list(request, "accounts", AccountRow::into_model))
}

/// One account, or none. On this route the switch has kept its first name.
pub(crate) fn account(server: &Server, name: &str) -> Result<Call<Vec<Account>>> {
    let (version, mut request) = server.route(Method::GET, "slurmdb/account/{}")?;
    if !is_safe_in_url(name) {
        return Err(Error::unsupported(format!(
            "slurmrestd cannot look up the account {name:?}"
        )));
    }
    if version.has(compat::COORDINATORS_ON_REQUEST) {
        request = request.switch("with_coords");
    }
    Ok(Call::list(
        request.segment(name),
        "accounts",
        AccountRow::into_model,
    ))
}

/// Users without their default accounts, which the server picks from any cluster.
pub(crate) fn users(server: &Server) -> Result<Call<Vec<User>>> {
    let (version, mut request) = server.route(Method::GET, "slurmdb/users")?;
    if version.has(compat::COORDINATORS_ON_REQUEST) {
        request = request.switch("with_coords");
    }
    Ok(Call::list(
        request.large_listing(),
        "users",
        UserRow::into_model,
    ))
}

record! {
    struct AccountRow {
        name: Text = "name",
        description: Text = "description",
        organization: Text = "organization",
        coordinators: Option<Vec<CoordinatorRow>> = "coordinators",
        flags: Names = "flags",
    }
}

record! {
    struct UserRow {
        name: Text = "name",
        admin_level: Text = "administrator_level",
        coordinates: Option<Vec<CoordinatorRow>> = "coordinators",
        flags: Names = "flags",
    }
}

record! {
    /// Names a user on an account's row, and an account on a user's.
    struct CoordinatorRow {
        name: Text = "name",
        direct: Number = "direct",
    }
}

impl AccountRow {
    fn into_model(self) -> Option<Account> {
        let coordinator = |row: CoordinatorRow| Coordinator {
            user: row.name.0,
            direct: row.direct.is_true(),
        };
        (!self.flags.has("DELETED")).then(|| Account {
            name: self.name.0,
            description: self.description.0,
            organization: self.organization.0,
            coordinators: self
                .coordinators
                .into_iter()
                .flatten()
                .map(coordinator)
                .collect(),
        })
    }
}

impl UserRow {
    fn into_model(self) -> Option<User> {
        (!self.flags.has("DELETED")).then(|| User {
            name: self.name.0,
            default_account: None,
            admin_level: self
                .admin_level
                .non_empty()
                .map(Into::into)
                .unwrap_or_default(),
            coordinates: self
                .coordinates
                .into_iter()
                .flatten()
                .map(|row| row.name.0)
                .collect(),
        })
    }
}
