//! Provisioning files, plans and reports, on the mock. The live suite checks the writes themselves.

#[path = "../support/mod.rs"]
mod support;

mod applying;
mod concurrency;
mod exact_users;
mod files;
mod planning;
mod preempt_modes;
mod single;
mod values;
mod wckeys;
mod widening;

use slurmrest::{
    Client, ErrorKind, Result,
    mock::{Server, Site},
    provision::{Plan, Report, Step},
};

/// A file of the first release, which every later one must read alike.
const FIRST_FORMAT: &str = include_str!("first-format.yaml");

async fn sample(release: &str) -> (Server, Client) {
    start(Site::sample(), release).await
}

/// A mock, and a client of its root.
async fn start(site: Site, release: &str) -> (Server, Client) {
    let mock = site.start(release).await.unwrap();
    let slurm = mock.client("root").await.unwrap();
    (mock, slurm)
}

async fn plan(slurm: &Client, yaml: &str) -> Result<Plan> {
    slurm.plan(&yaml.parse()?).await
}

/// The plan of a file, which must be valid.
async fn planned(slurm: &Client, yaml: &str) -> Plan {
    plan(slurm, yaml).await.expect(yaml)
}

/// What comes of applying a valid file.
async fn try_apply(slurm: &Client, yaml: &str) -> Report {
    slurm.apply(&planned(slurm, yaml).await, |_| {}).await
}

/// Applies a file, which must succeed.
async fn apply(slurm: &Client, yaml: &str) {
    try_apply(slurm, yaml).await.into_result().expect(yaml);
}

/// Asserts that a call failed in this way, with these words in its message.
#[track_caller]
fn assert_fails<T>(result: Result<T>, kind: ErrorKind, words: &str) {
    let Err(error) = result else {
        panic!("nothing failed with {words:?}");
    };
    assert_eq!(error.kind(), kind, "{error}");
    assert!(error.to_string().contains(words), "{words:?} in {error}");
}

/// The cells of a table that has a line for each row, after an empty one.
fn rows<const N: usize>(table: &str) -> impl Iterator<Item = [&str; N]> {
    table.lines().skip(1).map(|line| {
        let cells = Vec::from_iter(line.trim_start().split(" | "));
        cells.try_into().expect(line)
    })
}

fn titles(plan: &Plan) -> Vec<String> {
    plan.steps().iter().map(Step::title).collect()
}

fn writes(mock: &Server) -> usize {
    let requests = mock.requests().into_iter();
    requests.filter(|request| request.method != "GET").count()
}
