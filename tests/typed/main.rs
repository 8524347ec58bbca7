//! The typed modules against recorded replies. Run with `--features all-versions`.

#![cfg(feature = "all-versions")]

#[path = "../support/mod.rs"]
mod common;
mod operations;
mod recordings;
mod requests;
mod values;

use common::{Pair, Replay};
use slurmrest::{Client, auth::TokenSource};

/// A replay of one version, and a client that does not retry.
async fn serve(pair: Pair) -> (Replay, Client) {
    let replay = Replay::start(pair).await;
    let client = connect(&replay, 0).await;
    (replay, client)
}

async fn connect(replay: &Replay, retries: usize) -> Client {
    let builder = Client::builder(replay.url())
        .token(TokenSource::fixed(common::jwt::token("physicist", 3600)));
    builder.retries(retries).connect().await.unwrap()
}
