//! The mock, held against the recordings and against the behaviour of real sites.

#[path = "../behaviour/mod.rs"]
mod behaviour;
#[path = "../support/mod.rs"]
mod support;

mod clock;
mod command;
mod files;
mod handles;
mod operating;
#[cfg(unix)]
mod programs;
mod recorded;
#[cfg(target_os = "linux")]
mod scripts;
mod service;
mod sites;
mod stage;
#[cfg(feature = "all-versions")]
mod typed;

use std::time::Duration;

use behaviour::raw;
use serde_json::Value;
use slurmrest::{
    Client,
    mock::{Server, Site},
    model::{Job, JobId, JobSpec},
};

const HOUR: Duration = Duration::from_secs(3600);

/// One partition, and no account or user.
fn tiny() -> Site {
    Site::new("tiny").partition("main", "Default=YES")
}

async fn start(site: Site, release: &str) -> Server {
    site.start(release).await.unwrap()
}

/// Starts a site, and connects to it as a user.
async fn serve(site: Site, release: &str, user: &str) -> (Server, Client) {
    let mock = start(site, release).await;
    let slurm = mock.client(user).await.unwrap();
    (mock, slurm)
}

/// A job that does nothing.
fn job() -> JobSpec {
    JobSpec::command("true").working_directory("/tmp")
}

async fn submit(slurm: &Client, spec: JobSpec) -> JobId {
    slurm.submit(spec).await.unwrap()
}

/// The controller's first record of a job.
async fn record(slurm: &Client, id: JobId) -> Job {
    slurm.job(id).await.unwrap().remove(0)
}

/// Sends a request such as `GET /slurm/v0.0.42/jobs` with a good token.
async fn send(mock: &Server, user: &str, request: &str, body: Option<&Value>) -> raw::Response {
    let token = mock.token(user, HOUR);
    raw::send(&mock.url(), &raw::credentials(user, &token), request, body).await
}

/// The status of the reply to root's request.
async fn status(mock: &Server, request: &str, body: Option<&Value>) -> u16 {
    send(mock, "root", request, body).await.status
}

/// Its line in the output tells that some tests were left out.
#[cfg(not(feature = "all-versions"))]
#[test]
#[ignore = "the tests of the typed versions need `--all-features`"]
fn typed_versions() {
    panic!("run `cargo test --all-features`");
}
