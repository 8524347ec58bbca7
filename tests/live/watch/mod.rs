//! The watcher, the store and their commands, against what Slurm's own commands show.

mod exporter;
mod finding;
mod logs;
mod outcomes;
mod restarts;
#[path = "../../watch/scrape.rs"]
pub mod scrape;
mod snakemake;
mod store;
mod stuck;

use std::{thread, time::Duration};

use slurmrest::{
    Client,
    model::JobId,
    watch::{Status, Watcher},
};

use crate::support::{Site, SiteBuilder, Suite, wait_until};

/// Makes the controller forget a finished job at its next purge.
const FORGETFUL: &str = "MinJobAge=2";

/// A site whose jobs go to the one node that can run them, without delay.
fn site(suite: Suite) -> SiteBuilder {
    let settings = "PartitionName=solo Nodes=head Default=YES
        SchedulerParameters=bf_interval=1,batch_sched_delay=0,sched_interval=1";
    Site::builder(suite).append("slurm.conf", settings)
}

/// Runs a test that mostly waits on all releases at once.
fn side_by_side(test: fn(Suite)) {
    thread::scope(|scope| {
        for suite in Suite::ALL.into_iter().filter(|suite| suite.is_selected()) {
            scope.spawn(move || test(suite));
        }
    });
}

/// Fails the test, rather than waiting for ever.
async fn soon<T>(wait: impl Future<Output = T>) -> T {
    let bounded = tokio::time::timeout(Duration::from_secs(120), wait);
    bounded.await.expect("the wait should have ended")
}

fn quick(client: &Client) -> Watcher {
    client.watcher().interval(Duration::from_millis(250))
}

fn sbatch(site: &Site, arguments: &str) -> JobId {
    let id = site.sh_as("physicist", &format!("sbatch --parsable {arguments}"));
    id.parse().unwrap()
}

/// A shell command that lasts until the test makes the file /tmp/`gate`.
fn until_open(gate: &str) -> String {
    format!("until [ -e /tmp/{gate} ]; do sleep 0.2; done")
}

/// A status as `sacct` prints it.
fn shown(status: &Status) -> String {
    let exit = status.exit.map_or("?".into(), |exit| exit.to_string());
    format!("{}|{exit}", status.state)
}

/// The state and exit code of a job's last run, once that has ended.
async fn sacct(site: &Site, id: &str) -> String {
    let mut row = String::new();
    wait_until(&format!("sacct shows the end of {id}"), async || {
        let rows = site.sh(&format!("sacct -nPX -j {id} -o state,exitcode"));
        let (state, exit) = rows.lines().last().unwrap_or("|").split_once('|').unwrap();
        let state = state.split(' ').next().unwrap();
        row = format!("{state}|{exit}");
        !["", "PENDING", "RUNNING", "REQUEUED"].contains(&state)
    })
    .await;
    row
}

async fn wait_for_purge(site: &Site, id: JobId) {
    wait_until("the job is purged", async || {
        let listed = site.sh("squeue --noheader --states=all --format=%F");
        !listed.lines().any(|line| line == id.to_string())
    })
    .await;
}
