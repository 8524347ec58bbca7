//! The path of a request: what counts as a failure, what goes on the wire, and which version.

#[path = "../support/mod.rs"]
mod support;

mod blocking;
mod cache;
mod connections;
mod long_lists;
mod negotiation;
mod raw;
mod replies;
mod requests;
mod service;
mod sharing;
mod timing;

use support::Replay;

const PARTITIONS: &str = "/slurm/v0.0.42/partitions";
const ASSOCIATIONS: &str = "/slurmdb/v0.0.42/associations";

/// A healthy 24.11 that serves v0.0.42 alone.
async fn site() -> Replay {
    Replay::start(support::pair("24.11", 42)).await
}

async fn requests_for(replay: &Replay, route: &str) -> usize {
    replay
        .requests()
        .await
        .iter()
        .filter(|line| line.contains(route))
        .count()
}
