//! The watcher, the store and their commands, against the mock and the recordings.

mod commands;
mod cost;
mod exporter;
#[cfg(target_os = "linux")]
mod logs;
mod outcomes;
mod scrape;
mod store;
mod stuck;
#[path = "../support/mod.rs"]
mod support;

use std::time::Duration;

use slurmrest::{
    Client,
    mock::{Server, Site},
    model::JobId,
    watch::{Event, Status, Watch, Watcher},
};

/// A release of each way to poll: 304, a warning, true task names and false ones.
const POLLING_RELEASES: [&str; 4] = ["22.05", "23.02", "23.11", "26.05"];
const INTERVAL: Duration = Duration::from_millis(100);

/// A site with `count` jobs of alice's, numbered from 1.
async fn site_with(count: u32, settings: &str, release: &str) -> Server {
    let site = Site::new("alpha").partition("batch", "Default=YES");
    let site = site.account("lab", "").user("alice", "Account=lab");
    let site = (0..count).fold(site, |site, _| site.job("alice", settings));
    site.start(release).await.unwrap()
}

fn quick(client: &Client) -> Watcher {
    client.watcher().interval(INTERVAL)
}

fn id(text: &str) -> JobId {
    text.parse().unwrap()
}

/// Fails the test, rather than waiting for ever.
async fn soon<T>(wait: impl Future<Output = T>) -> T {
    let bounded = tokio::time::timeout(Duration::from_secs(60), wait);
    bounded.await.expect("the wait should have ended")
}

async fn next(watch: &mut Watch) -> Event {
    soon(watch.next_event()).await.unwrap()
}

/// A status as `sacct` prints it.
fn shown(status: &Status) -> String {
    let exit = status.exit.map_or("?".into(), |exit| exit.to_string());
    format!("{} {exit}", status.state)
}
