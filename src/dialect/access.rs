//! The narrow queries that one user's access needs.

use reqwest::Method;

use super::{
    associations::Row,
    names::is_safe_in_url,
    wire::{Text, record},
};
use crate::{
    Error, Result,
    model::{AdminLevel, Association},
    server::Server,
    transport::Call,
};

/// slurmrestd reads a request's head from a buffer of 4 KiB, which the token shares.
const LONGEST_FILTER: usize = 1500;

/// The rows of these accounts, and perhaps of others. Their users' rows come too, because no filter
/// can leave them out.
pub(crate) fn rows_of_accounts(
    server: &Server,
    cluster: &str,
    accounts: &[&str],
) -> Result<Call<Vec<Association>>> {
    let (_, request) = server.route(Method::GET, "slurmdb/associations")?;
    let mut request = request.large_listing();
    if is_safe_in_url(cluster) {
        request = request.query("cluster", cluster);
    }
    let encoded_length: usize = accounts.iter().map(|name| name.len() + "%2C".len()).sum();
    if encoded_length <= LONGEST_FILTER && accounts.iter().all(|name| is_safe_in_url(name)) {
        request = request.narrowed_by("account", accounts.join(","));
    }
    Ok(Call::list(request, "associations", Row::into_model))
}

/// A user's privileges. `None` if the database has no such user.
pub(crate) fn admin_level(server: &Server, user: &str) -> Result<Call<Option<AdminLevel>>> {
    if !is_safe_in_url(user) {
        return Err(Error::unsupported(format!(
            "slurmrestd misreads the name {user:?}"
        )));
    }
    let (_, request) = server.route(Method::GET, "slurmdb/user/{}")?;
    let user = user.to_owned();
    let call = Call::object(request.segment(&user), move |reply: Users, _| {
        let mut users = reply.users.into_iter().flatten();
        let row = users.find(|row| row.name.0.eq_ignore_ascii_case(&user))?;
        row.admin_level.non_empty().map(Into::into)
    });
    Ok(call.if_empty(|| None))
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
