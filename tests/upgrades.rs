//! A client that keeps running while its site is upgraded.

use std::time::Duration;

use slurmrest::{
    ErrorKind,
    mock::{Server, Site},
    model::{JobId, JobSpec},
};

#[tokio::test]
async fn the_next_submit_has_every_option() {
    let mock = Site::sample().start("22.05").await.unwrap();
    let slurm = mock.client("physicist").await.unwrap();
    let spec = JobSpec::script("#!/bin/sh\n#SBATCH -p gpu --exclude=gpu01 --no-requeue --gpus=2\n");
    slurm.submit(spec.clone()).await.unwrap();

    mock.upgrade("24.11").unwrap();
    slurm.submit(spec).await.unwrap();
    let job = &mock.requests().pop().unwrap().body.unwrap()["job"];
    assert_eq!(job["excluded_nodes"][0], "gpu01");
    assert_eq!(job["requeue"], false);
    assert_eq!(job["tres_per_job"], "gres/gpu:2");
}

#[tokio::test]
async fn a_route_that_an_upgrade_adds_is_used_at_once() {
    let mock = Site::sample().start("25.11").await.unwrap();
    let slurm = mock.client("root").await.unwrap();
    for _ in 0..5 {
        let error = slurm.controller_settings().await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Unsupported);
    }
    // One to connect, and one before the call is first declared unsupported.
    assert_eq!(count(&mock, "/openapi"), 2);

    mock.upgrade("26.05").unwrap();
    slurm.controller_settings().await.unwrap();
}

#[tokio::test]
async fn a_read_that_another_release_answers_is_made_again() {
    let mock = Site::sample().start("25.11").await.unwrap();
    let slurm = mock.client("root").await.unwrap();
    assert_eq!(slurm.partitions().await.unwrap()[0].flags, None);

    // v0.0.44 is still served, but only v0.0.45 has the flags.
    mock.upgrade("26.05").unwrap();
    assert!(slurm.partitions().await.unwrap()[0].flags.is_some());
}

#[tokio::test]
async fn a_write_after_a_silence_is_spelt_for_the_release_that_gets_it() {
    let mock = Site::sample().start("23.11").await.unwrap();
    let slurm = mock.client("physicist").await.unwrap();
    mock.upgrade("24.05").unwrap();
    tokio::time::pause();
    tokio::time::advance(Duration::from_secs(60)).await;
    tokio::time::resume();

    let spec = JobSpec::command("true").cpus_per_task(2);
    slurm.submit(spec).await.unwrap();
    // 23.11 writes `cpu:2`, through a route that 24.05 serves too.
    let job = &mock.requests().pop().unwrap().body.unwrap()["job"];
    assert_eq!(job["tres_per_task"], "cpu=2");
}

#[tokio::test]
async fn a_fault_set_on_the_mock_meets_the_write_rather_than_the_release_check() {
    let mock = Site::sample().start("24.11").await.unwrap();
    let slurm = mock.client("physicist").await.unwrap();
    tokio::time::pause();
    tokio::time::advance(Duration::from_secs(60)).await;
    tokio::time::resume();

    mock.lose_replies(1);
    let error = slurm.submit(JobSpec::command("true")).await.unwrap_err();
    assert!(error.may_have_applied());

    // The program's own reads of the same routes are not spared.
    let slurm = mock.client_builder("physicist").retries(0);
    let slurm = slurm.connect().await.unwrap();
    mock.fail_requests(2, 429);
    assert_eq!(slurm.ping().await.unwrap_err().status(), Some(429));
    assert_eq!(slurm.clusters().await.unwrap_err().status(), Some(429));
}

#[tokio::test]
async fn a_path_without_its_method_is_not_used() {
    let mock = Site::sample().start("23.11.4").await.unwrap();
    let slurm = mock.client("physicist").await.unwrap();
    let spec = JobSpec::command("true").option("array", "0-3");
    let array = slurm.submit(spec).await.unwrap().base();
    slurm.cancel(JobId::Task { array, index: 1 }).await.unwrap();

    let mut deletes = mock.requests();
    deletes.retain(|request| request.method == "DELETE");
    assert_eq!(deletes.len(), 1);
    assert_eq!(deletes[0].path, format!("/slurm/v0.0.38/job/{array}_1"));
}

fn count(mock: &Server, path: &str) -> usize {
    mock.requests()
        .iter()
        .filter(|request| request.path == path)
        .count()
}
