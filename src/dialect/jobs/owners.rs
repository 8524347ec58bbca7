//! The user of an association, who is a job's owner where slurmrestd's host cannot name one.

use reqwest::Method;

use crate::{
    Result, compat,
    dialect::{
        associations::ROUTE,
        names::is_safe_in_url,
        wire::{Text, record},
    },
    server::Server,
    transport::Call,
};

/// The user of the association with this id on the server's cluster. `None` if it is hidden.
///
/// It takes a request for each, because from v0.0.41 a list of associations may give every id as 0.
pub(crate) fn association_user(server: &Server, id: u32) -> Result<Call<Option<String>>> {
    let (_, mut request) = server.route_with(compat::ASSOCIATION_ID_FILTER, Method::GET, ROUTE)?;
    let cluster = server.cluster.clone().unwrap_or_default();
    if is_safe_in_url(&cluster) {
        request = request.query("cluster", &cluster);
    }
    let read = |reply: Reply, _: &_| match reply.rows.unwrap_or_default().as_mut_slice() {
        [only] => std::mem::take(&mut only.user).non_empty(),
        // Several rows mean that a filter was ignored.
        _ => None,
    };
    Ok(Call::object(request.query("id", id), read).if_empty(|| None))
}

record! {
    struct Reply {
        rows: Option<Vec<Row>> = "associations",
    }
}

record! {
    struct Row {
        user: Text = "user",
    }
}
