//! Warns of new users whom the cluster's hosts do not know by name.
//!
//! The controller looks a name up when its association is added. If that fails, it refuses the
//! user's jobs until it looks again. No route tells what the controller found, but slurmrestd
//! looks names up too, and its host usually has the same users.

use std::collections::BTreeSet;

use super::{operation::Operation, state::State};
use crate::{
    Client, Result,
    dialect::writes::{Write, logins},
    model::Name,
    server::Server,
};

/// A request stops at its first unknown name, so each of those takes another.
const MAX_REQUESTS: usize = 10;

/// Notes about the new users who have no login, and about those who were not looked up.
pub(super) async fn notes(client: &Client, state: &State, operations: &[Operation]) -> Vec<String> {
    if !logins::can_look_up(&state.server) {
        return Vec::new();
    }
    let writes = operations.iter().map(|operation| &operation.write);
    let added = writes.filter_map(|write| match write {
        Write::CreateAssociation { key, .. } => key.user.as_ref(),
        _ => None,
    });
    let new_users = BTreeSet::from_iter(added.filter(|user| !state.tree.has_user(user)));
    let names = logins::those_that_fit(new_users.iter().copied());
    let (unknown, checked) = match find_unknown(client, &state.server, &names).await {
        Ok(found) => found,
        Err(error) => return vec![format!("the logins of new users are unchecked: {error}")],
    };
    let mut notes = Vec::new();
    if !unknown.is_empty() {
        notes.push(format!(
            "slurmrestd's host has no login for {}; if the controller's host has none either, \
             create it first, or their jobs are refused until slurmctld reloads",
            unknown.join(", ")
        ));
    }
    if checked < new_users.len() {
        let count = new_users.len() - checked;
        notes.push(format!(
            "the logins of {count} of the new users are unchecked"
        ));
    }
    notes
}

/// The names that slurmrestd cannot look up, and how many names it was asked about.
async fn find_unknown<'a>(
    client: &Client,
    server: &Server,
    names: &[&'a Name],
) -> Result<(Vec<&'a str>, usize)> {
    let (mut unknown, mut checked) = (Vec::new(), 0);
    for _ in 0..MAX_REQUESTS {
        let Some(batch) = logins::batches(server, &names[checked..]).next() else {
            break;
        };
        match client.call(|server| logins::look_up(server, batch)).await {
            Ok(()) => checked += batch.len(),
            Err(error) => {
                let index = logins::first_unknown(&error, batch).ok_or(error)?;
                unknown.push(&**batch[index]);
                checked += index + 1;
            }
        }
    }
    Ok((unknown, checked))
}
