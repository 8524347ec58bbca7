//! Timeouts, deadlines and backoff, on a paused clock. Nothing here waits for a socket.

#![cfg(unix)]

use std::{future::pending, io, time::Duration};

use slurmrest::{Client, ClientBuilder, ErrorKind, auth::TokenSource};
use tokio::time::Instant;

/// A server whose socket does not exist, so that each attempt fails at once.
fn stopped_server() -> ClientBuilder {
    let folder = tempfile::tempdir().unwrap();
    let url = format!("unix:{}/slurmrestd.sock", folder.path().display());
    Client::builder(url).token(TokenSource::fixed("a-token"))
}

fn silent_source() -> TokenSource {
    TokenSource::custom(pending::<io::Result<String>>)
}

/// How a call fails, and after how many milliseconds.
async fn failure_of(slurm: Client) -> (ErrorKind, u128) {
    let started = Instant::now();
    let error = slurm.partitions().await.unwrap_err();
    (error.kind(), started.elapsed().as_millis())
}

#[tokio::test(start_paused = true)]
async fn each_pause_is_twice_as_long_with_up_to_as_much_again_in_jitter() {
    for (retries, least) in [(0, 0), (1, 200), (3, 200 + 400 + 800)] {
        let (kind, taken) = failure_of(stopped_server().retries(retries).build().unwrap()).await;
        assert_eq!(kind, ErrorKind::Unavailable);
        assert!(
            (least..=2 * least + 5).contains(&taken),
            "{retries}: {taken} ms"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn no_retry_starts_after_the_timeout() {
    let builder = stopped_server()
        .retries(100)
        .timeout(Duration::from_secs(5));
    let (_, taken) = failure_of(builder.build().unwrap()).await;
    assert!((1400..5000).contains(&taken), "{taken} ms");
}

#[tokio::test(start_paused = true)]
async fn a_token_source_has_twenty_seconds() {
    let slurm = stopped_server().token(silent_source()).build().unwrap();
    assert_eq!(failure_of(slurm).await, (ErrorKind::Authentication, 20_000));
}

#[tokio::test(start_paused = true)]
async fn a_deadline_ends_one_call_and_leaves_the_client_as_it_was() {
    let builder = stopped_server().token(silent_source());
    let slurm = builder.timeout(Duration::from_secs(7)).build().unwrap();
    let deadline = (Instant::now() + Duration::from_secs(2)).into_std();
    let hurried = failure_of(slurm.with_deadline(deadline)).await;
    assert_eq!(hurried, (ErrorKind::Unavailable, 2000));
    assert_eq!(failure_of(slurm).await, (ErrorKind::Unavailable, 7000));
}
