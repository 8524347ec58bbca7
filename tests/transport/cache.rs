//! What is kept between runs saves requests, and never changes an answer.

use std::{fs, path::Path, time::Duration};

use slurmrest::{
    Client,
    mock::{Server, Site},
    model::{ApiVersion, JobFilter},
};

use crate::{
    requests_for,
    support::{Replay, release},
};

/// What a new run of a program would have.
async fn connect(replay: &Replay, folder: &Path) -> Client {
    let builder = replay.client_builder().cache_dir(folder);
    builder.connect().await.unwrap()
}

/// The request with which a new run lists the partitions.
async fn listing(replay: &Replay, folder: &Path) -> String {
    connect(replay, folder).await.partitions().await.unwrap();
    replay.requests().await.pop().unwrap()
}

fn listing_on(version: u8) -> String {
    format!("GET /slurm/v0.0.{version}/partitions?flags=ALL")
}

#[tokio::test]
async fn only_the_first_run_reads_the_routes_until_an_upgrade() {
    let (replay, folder) = (
        Replay::whole(release("24.11")).await,
        tempfile::tempdir().unwrap(),
    );
    for _ in 0..3 {
        assert_eq!(listing(&replay, folder.path()).await, listing_on(42));
    }
    assert_eq!(requests_for(&replay, "/openapi").await, 1);

    // This release still answers v0.0.42.
    replay.upgrade(release("25.05"));
    for _ in 0..2 {
        assert_eq!(listing(&replay, folder.path()).await, listing_on(43));
    }
    assert_eq!(requests_for(&replay, "/openapi").await, 2);
}

#[tokio::test]
async fn a_version_that_is_loaded_later_is_used() {
    let replay = Replay::serving(release("24.11"), &[40]).await;
    let folder = tempfile::tempdir().unwrap();
    for _ in 0..2 {
        assert_eq!(listing(&replay, folder.path()).await, listing_on(40));
    }
    assert_eq!(requests_for(&replay, "/openapi").await, 1);

    replay.upgrade(release("24.11"));
    assert_eq!(listing(&replay, folder.path()).await, listing_on(42));
    let info = connect(&replay, folder.path()).await.info().await.unwrap();
    assert_eq!(info.slurm, Some(ApiVersion::V42));
}

#[tokio::test]
async fn a_damaged_or_unwritable_cache_changes_nothing() {
    let (replay, folder) = (
        Replay::whole(release("24.11")).await,
        tempfile::tempdir().unwrap(),
    );
    connect(&replay, folder.path()).await;
    let file = fs::read_dir(folder.path())
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .path();
    let good = fs::read_to_string(&file).unwrap();
    let altered = good.replace("slurm/partitions", "slurm/partitionz");
    for damaged in ["", &good[..good.len() / 2], &altered] {
        fs::write(&file, damaged).unwrap();
        assert_eq!(listing(&replay, folder.path()).await, listing_on(42));
        assert_eq!(fs::read_to_string(&file).unwrap(), good);
    }
    assert_eq!(listing(&replay, &file.join("below")).await, listing_on(42));
}

#[tokio::test(flavor = "multi_thread")]
async fn the_command_keeps_routes_in_the_cache_folder_but_no_secret() {
    use crate::support::{jwt, run, slurmrest};

    let (replay, home) = (crate::site().await, tempfile::tempdir().unwrap());
    let token = jwt::token("root", 600);
    let partitions = |server: &str| {
        let mut command = slurmrest();
        command.env("HOME", home.path()).env("SLURM_JWT", &token);
        run(command.args(["partitions", server])).success()
    };
    partitions("--demo");
    assert_eq!(fs::read_dir(home.path()).unwrap().count(), 0);

    let url = format!("--url={}", replay.url());
    assert_eq!(partitions(&url), partitions(&url));
    assert_eq!(requests_for(&replay, "/openapi").await, 1);
    let mut files = fs::read_dir(home.path().join(".cache/slurmrest")).unwrap();
    let text = fs::read_to_string(files.next().unwrap().unwrap().path()).unwrap();
    assert!(!text.contains(&token) && !text.contains("127.0.0.1"));
}

/// As through an SSH tunnel. Both count from the same time, as all clusters do after midnight.
#[tokio::test]
async fn two_clusters_that_take_turns_at_one_url_share_no_queue() {
    let start = async |cluster, own_job| {
        let site = Site::new(cluster).partition("batch", "Default=YES");
        let site = site.account("lab", "").user("bob", "Account=lab");
        let site = site.user("alice", "Account=lab").job("alice", own_job);
        let site = (0..400).fold(site, |site, _| site.job("bob", "Hold=YES"));
        let mock = site.start("26.05").await.unwrap();
        mock.advance_clock(Duration::from_secs(120)).unwrap();
        mock
    };
    let since = async |mock: &Server| {
        let statistics = mock.client("alice").await.unwrap().diagnostics().await;
        statistics.unwrap().since
    };
    let mocks = loop {
        let alpha = start("alpha", "Hold=YES").await;
        let beta = start("beta", "JobState=COMPLETED").await;
        if since(&alpha).await == since(&beta).await {
            break [alpha, beta];
        }
    };
    let folder = tempfile::tempdir().unwrap();
    for mock in mocks {
        let address = mock.url().replace("http://", "").parse().unwrap();
        let builder = mock.client_builder("alice").url("http://tunnel.invalid");
        let builder = builder.configure_http(move |http| http.resolve("tunnel.invalid", address));
        let slurm = builder.cache_dir(folder.path()).connect().await.unwrap();
        let own = slurm.jobs_matching(JobFilter::default().user("alice"));
        assert_eq!(own.await.unwrap().len(), 1);
        let mut requests = mock.requests().into_iter();
        assert!(!requests.any(|request| request.path == "/slurm/v0.0.45/jobs"));
    }
}
