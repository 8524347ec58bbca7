//! The numbers of users and groups, which job records lack.
//!
//! The controller's statistics have the name and number of everyone who has sent it a request, such
//! as a cancellation. This host's own users come second, since in a container they may be others.

use std::{
    collections::{BTreeSet, HashMap},
    time::{Duration, Instant},
};

use anyhow::{Context as _, Result};
use futures_util::future::try_join_all;
use slurmrest::{Client, auth::UserIds, model::JobRecord};

use super::report;

/// The numbers of those of these users that can be found.
pub async fn ids_of(client: &Client, names: BTreeSet<&str>) -> HashMap<String, u32> {
    let mut ids = HashMap::from([("root".to_owned(), 0)]);
    if names.iter().any(|name| *name != "root") {
        ids.extend(seen_by_controller(client).await);
    }
    for name in names {
        if ids.contains_key(name) {
            continue;
        }
        match UserIds::from_host(name) {
            Ok(user) => {
                report::not_given(format_args!("the uid of {name}, so it is this host's"));
                ids.insert(user.name, user.uid);
            }
            Err(_) => report::not_given(format_args!("the uid of {name}")),
        }
    }
    ids
}

/// The number of each group whose last job the controller still has.
pub async fn group_ids(client: &Client, jobs: &[JobRecord]) -> HashMap<String, u32> {
    let last_jobs: HashMap<_, _> = jobs.iter().map(|job| (&job.group, job.id)).collect();
    let mut ids = HashMap::new();
    for id in last_jobs.into_values() {
        let live = briefly(client).job(id).await.unwrap_or_default().pop();
        ids.extend(live.and_then(|job| job.group.zip(job.group_id)));
    }
    ids
}

/// The names of users who are given by name or by number.
pub async fn names_of(client: &Client, users: impl Iterator<Item = &str>) -> Result<Vec<String>> {
    try_join_all(users.map(|user| name_of(client, user))).await
}

async fn name_of(client: &Client, user: &str) -> Result<String> {
    match user.parse::<u32>() {
        Err(_) => Ok(user.to_owned()),
        Ok(0) => Ok("root".to_owned()),
        Ok(wanted) => {
            let mut seen = seen_by_controller(client).await.into_iter();
            let found = seen.find(|(_, id)| *id == wanted).map(|(name, _)| name);
            found.with_context(|| {
                format!("slurmrestd does not tell who has the uid {user}; give the login name")
            })
        }
    }
}

/// Nobody while the controller is down.
async fn seen_by_controller(client: &Client) -> Vec<(String, u32)> {
    let statistics = briefly(client).diagnostics().await.ok();
    let counts = statistics.and_then(|statistics| statistics.rpcs_by_user);
    let counts = counts.into_iter().flatten();
    Vec::from_iter(counts.filter_map(|count| Some((count.name, count.id?))))
}

/// sacct works without the controller, so it must not wait long for one that is down.
fn briefly(client: &Client) -> Client {
    client.with_deadline(Instant::now() + Duration::from_secs(3))
}
