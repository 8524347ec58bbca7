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
    Client, Result,
    mock::{Server, Site},
    provision::{Plan, Step},
};

/// A file of the first release, which every later one must read alike.
const FIRST_FORMAT: &str = include_str!("first-format.yaml");

async fn sample(release: &str) -> (Server, Client) {
    let mock = Site::sample().start(release).await.unwrap();
    let slurm = mock.client("root").await.unwrap();
    (mock, slurm)
}

async fn plan(slurm: &Client, yaml: &str) -> Result<Plan> {
    slurm.plan(&yaml.parse()?).await
}

/// Applies a file, which must succeed.
async fn apply(slurm: &Client, yaml: &str) {
    let plan = plan(slurm, yaml).await.unwrap();
    slurm.apply(&plan, |_| {}).await.into_result().unwrap();
}

fn titles(plan: &Plan) -> Vec<String> {
    plan.steps().iter().map(Step::title).collect()
}

fn writes(mock: &Server) -> usize {
    mock.requests()
        .iter()
        .filter(|it| it.method != "GET")
        .count()
}
