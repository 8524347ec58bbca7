//! The narrow queries that one user's access needs.

use reqwest::Method;

use super::{
    associations::Row,
    is_mistaken_for_value,
    wire::{Text, record},
};
use crate::{
    Error, Result,
    model::{AdminLevel, ApiVersion, Association},
    negotiate::Api,
    transport::Call,
};

/// slurmrestd reads a request's head from a buffer of 4 KiB, which the token shares.
const LONGEST_FILTER: usize = 1500;

/// Whether a user's rows name the accounts above them.
pub(crate) fn sends_ancestors(api: &Api) -> bool {
    api.newest("slurmdb") >= Some(ApiVersion::V40)
}

/// At least the rows of these accounts and their users. No filter leaves the users out.
pub(crate) fn rows_of_accounts(
    api: &Api,
    cluster: &str,
    accounts: &[&str],
) -> Result<Call<Vec<Association>>> {
    let (_, mut request) = api.route(Method::GET, "slurmdb/associations")?;
    if is_plain(cluster) {
        request = request.query("cluster", cluster);
    }
    let encoded_length: usize = accounts.iter().map(|name| name.len() + "%2C".len()).sum();
    if encoded_length <= LONGEST_FILTER && accounts.iter().all(|name| is_plain(name)) {
        request = request.query("account", accounts.join(","));
    }
    Ok(Call::list(request, "associations", Row::into_model))
}

/// A user's privileges. `None` if the database has no such user.
pub(crate) fn admin_level(api: &Api, user: &str) -> Result<Call<Option<AdminLevel>>> {
    if is_mistaken_for_value(user) {
        return Err(Error::unsupported(format!(
            "slurmrestd misreads the name {user:?}"
        )));
    }
    let (_, request) = api.route(Method::GET, "slurmdb/user/{}")?;
    let user = user.to_owned();
    let call = Call::object(request.segment(&user), move |reply: Users, _| {
        let mut users = reply.users.into_iter().flatten();
        let row = users.find(|row| row.name.0.eq_ignore_ascii_case(&user))?;
        row.admin_level.non_empty().map(Into::into)
    });
    Ok(call.if_empty(|| None))
}

/// Whether a name passes unchanged through slurmrestd's and slurmdbd's reading of a filter.
fn is_plain(name: &str) -> bool {
    let is_ordinary = |c: char| c.is_ascii_alphanumeric() || "-._".contains(c);
    name.chars().all(is_ordinary) && !name.starts_with('-') && !is_mistaken_for_value(name)
}

record! {
    struct Users {
        users: Option<Vec<UserRow>> = "users",
    }
}

record! {
    struct UserRow {
        name: Text = "name",
        admin_level: Text = "administrator_level",
    }
}
