//! What `why` reads. The live suite holds its answers against the scheduler.

use slurmrest::{
    mock::{Server, Site},
    model::{JobSpec, Outlook},
};

fn routes(mock: &Server) -> Vec<String> {
    let route = |path: &str| path.splitn(4, '/').last().unwrap().to_owned();
    Vec::from_iter(mock.requests().iter().map(|request| route(&request.path)))
}

fn job() -> JobSpec {
    JobSpec::script("#!/bin/sh\ntrue").partition("open")
}

#[tokio::test]
async fn a_job_that_only_waits_its_turn_takes_no_listing_of_jobs_or_nodes() {
    let mock = Site::sample().start("26.05").await.unwrap();
    let slurm = mock.client("chemist").await.unwrap();
    let id = slurm.submit(job()).await.unwrap();
    mock.clear_requests();
    assert_eq!(slurm.why(id).await.unwrap().outlook, Some(Outlook::Waiting));
    assert_eq!(
        routes(&mock),
        [&format!("job/{id}"), "partitions", "node/head"]
    );
}

#[tokio::test]
async fn a_long_chain_is_followed_to_its_end_in_a_bounded_number_of_requests() {
    let mock = Site::sample().start("26.05").await.unwrap();
    let slurm = mock.client("chemist").await.unwrap();
    let first = slurm.submit(job()).await.unwrap();
    slurm.hold_job(first).await.unwrap();
    let mut last = first;
    for _ in 0..60 {
        let next = job().dependency(format!("afterok:{last}"));
        last = slurm.submit(next).await.unwrap();
    }
    mock.clear_requests();
    let why = slurm.why(last).await.unwrap();
    assert_eq!(why.outlook, Some(Outlook::NeedsAction));
    assert!(
        why.explanation.contains(&format!("waits for job {first}.")),
        "{why:?}"
    );
    assert!(routes(&mock).len() < 40, "{:?}", routes(&mock));
}
