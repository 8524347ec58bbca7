//! Jobs and resources, on the recordings of every release.

#[path = "../support/mod.rs"]
mod support;

mod command;
mod control;
mod parsing;
mod reading;
mod submitting;
#[cfg(target_os = "linux")]
mod terminal;

use serde_json::Value;
use support::{Pair, Replay};

/// A server that accepts every submission.
async fn accepting(pair: Pair) -> Replay {
    let replay = Replay::start(pair).await;
    replay.substitute(pair.exchange("submit"));
    replay
}

/// The requests that change something: method and target, and body.
async fn writes(replay: &Replay) -> Vec<(String, Value)> {
    let bodies = replay.server.received_requests().await.unwrap();
    let bodies = bodies
        .iter()
        .map(|request| request.body_json().unwrap_or_default());
    let all = replay.requests().await.into_iter().zip(bodies);
    all.filter(|(line, _)| !line.starts_with("GET")).collect()
}
