//! `exporter`, run as a process.

use std::{process::Command, time::Duration};

use slurmrest::mock::{Daemon, RELEASES, Server, Site};

use crate::{
    scrape::{Exporter, up, withheld},
    support::{self, run},
};

const GIB: f64 = (1 << 30) as f64;

/// Job 1 runs, and an array of five tasks waits.
async fn site(release: &str) -> Server {
    let site = Site::new("alpha").conf("Licenses=matlab:10");
    let site = site.nodes("cn[1-2]", "CPUs=8 RealMemory=4096");
    let site = site.nodes("later", "CPUs=8 State=FUTURE");
    let site = site.partition("batch", "Nodes=cn[1-2] Default=YES");
    let site = site.partition("spare", "Nodes=cn2");
    let site = site.account("lab", "").user("alice", "Account=lab");
    let site = site.user("olga", "Account=lab AdminLevel=Operator");
    let mock = site.start(release).await.unwrap();
    let slurm = mock.client("alice").await.unwrap();
    let job = || slurmrest::model::JobSpec::command("true");
    let running = job().option("cpus-per-task", 2).option("mem", "1G");
    let running = slurm.submit(running.option("licenses", "matlab:3")).await;
    mock.start_job(running.unwrap()).unwrap();
    slurm.submit(job().option("array", "1-5")).await.unwrap();
    mock
}

fn exporter(mock: &Server, options: &str) -> Exporter {
    Exporter::start(command(mock, "root"), options)
}

fn command(mock: &Server, user: &str) -> Command {
    let mut command = support::slurmrest();
    command.env("SLURMRESTD_URL", mock.url());
    command.env("SLURM_JWT", mock.token(user, Duration::from_secs(3600)));
    command
}

#[tokio::test]
async fn what_only_an_operator_is_known_to_see_takes_a_secret() {
    const SECRET: &str = "0123456789abcdef";
    let mock = site("24.11").await;
    let file = tempfile::NamedTempFile::new().unwrap();
    let option = format!("--secret-file={}", file.path().display());
    let error = run(command(&mock, "olga").args(["exporter", &option])).failure();
    assert!(error.contains("at least 16"), "{error}");

    std::fs::write(file.path(), format!("{SECRET}\n")).unwrap();
    let exporter = Exporter::start(command(&mock, "olga"), &option);
    let open = exporter.when(&withheld("jobs"), 1.0).await;
    let private = [r#""alice""#, r#""lab""#, r#""cn1""#, r#""batch""#];
    let is_private = |name: &String| private.iter().any(|label| name.contains(label));
    assert!(!open.keys().any(is_private) && !open.contains_key("slurm_jobs"));

    let http = reqwest::Client::builder().no_proxy().tls_certs_only([]);
    let http = http.build().unwrap();
    let scrape = async |secret| http.get(&exporter.url).bearer_auth(secret).send().await;
    assert_eq!(scrape("wrong").await.unwrap().status(), 401);
    let whole = scrape(SECRET).await.unwrap().text().await.unwrap();
    assert!(whole.contains(r#"slurm_user_jobs{username="alice"} 2"#));

    let exporter = Exporter::start(command(&mock, "olga"), "--ignore-private-data");
    exporter.when("slurm_jobs", 6.0).await;
}

#[tokio::test]
async fn every_release_has_the_same_names_and_values() {
    for &release in RELEASES {
        let mock = site(release).await;
        let samples = exporter(&mock, "--interval=1s")
            .when("slurm_jobs", 6.0)
            .await;
        for (name, value) in [
            ("slurm_jobs_running", 1.0),
            ("slurm_jobs_pending", 5.0),
            ("slurm_jobs_cpus_alloc", 2.0),
            ("slurm_jobs_memory_alloc", 1024.0),
            ("slurm_jobs_nodes_alloc", 1.0),
            (r#"slurm_user_jobs_pending{username="alice"}"#, 5.0),
            (r#"slurm_account_jobs{account="lab"}"#, 2.0),
            (r#"slurm_partition_jobs_running{partition="batch"}"#, 1.0),
            (r#"slurm_partition_jobs_running{partition="spare"}"#, 0.0),
            (r#"slurm_partition_nodes_mixed{partition="batch"}"#, 1.0),
            (r#"slurm_partition_cpus{partition="spare"}"#, 8.0),
            (r#"slurm_node_memory_bytes{node="cn1"}"#, 4.0 * GIB),
            (r#"slurm_node_memory_alloc_bytes{node="cn1"}"#, GIB),
            (r#"slurm_node_cpus_idle{node="cn1"}"#, 6.0),
            ("slurm_nodes_idle", 1.0),
            ("slurm_sdiag_jobs_submitted", 6.0),
        ] {
            assert_eq!(samples.get(name), Some(&value), "{name} on {release}");
        }

        // What a release lacks is left out, and is no outage.
        let used = samples.get(r#"slurm_licenses_used{license="matlab"}"#);
        assert_eq!(used, (release != "21.08").then_some(&3.0));
        let future = samples.get("slurm_nodes_future");
        assert_eq!(future, (release >= "23.11").then_some(&1.0));
        assert_eq!(samples["slurm_nodes"], 2.0 + future.unwrap_or(&0.0));
        let usage = r#"slurm_fairshare_usage{account="lab",username="alice",partition=""}"#;
        assert_eq!(samples.contains_key(usage), release >= "23.11");
        assert_eq!(
            samples.get(&up("shares")),
            (release >= "23.11").then_some(&1.0)
        );
    }
}

#[tokio::test]
async fn only_the_soonest_reservations_are_named() {
    let site = Site::new("alpha").nodes("cn1", "CPUs=8");
    let mut site = site.partition("batch", "Nodes=cn1 Default=YES");
    for day in 1..=210 {
        let settings = format!("StartTime=now+{day}-0 Duration=60 Nodes=cn1 Users=root");
        site = site.reservation(&format!("day{day}"), &settings);
    }
    let mock = site.start("26.05").await.unwrap();
    let exporter = exporter(&mock, "--interval=1s");
    let samples = exporter.when("slurm_reservations", 210.0).await;
    let metric = |day| format!(r#"slurm_reservation_nodes{{reservation="day{day}"}}"#);
    let is_named = |day| samples.contains_key(&metric(day));
    assert!((1..=200).all(is_named) && !(201..=210).any(is_named));
}

#[tokio::test]
async fn a_scrape_asks_slurm_nothing() {
    let mock = site("26.05").await;
    let exporter = exporter(&mock, "--interval=1h");
    for source in [
        "jobs",
        "nodes",
        "future_nodes",
        "partitions",
        "scheduler",
        "licenses",
        "reservations",
        "shares",
    ] {
        exporter.when(&up(source), 1.0).await;
    }
    mock.clear_requests();
    for _ in 0..5 {
        assert_eq!(exporter.samples().await["slurm_jobs"], 6.0);
    }
    assert!(mock.requests().is_empty());
}

#[tokio::test]
async fn an_outage_never_looks_like_an_idle_cluster() {
    let mock = site("26.05").await;
    mock.stop_daemon(Daemon::Slurmctld);
    let exporter = exporter(&mock, "--interval=100ms");
    let samples = exporter.when(&up("jobs"), 0.0).await;
    let is_about_health = |name: &String| name.starts_with("slurmrest_source_up");
    assert!(samples.keys().all(is_about_health));

    mock.start_daemon(Daemon::Slurmctld);
    exporter.when(&up("jobs"), 1.0).await;
    mock.stop_daemon(Daemon::Slurmctld);
    let age = r#"slurmrest_source_age_seconds{source="jobs"}"#;
    let first = exporter.when(&up("jobs"), 0.0).await;
    assert_eq!(first["slurm_jobs_running"], 1.0);
    assert!(exporter.samples().await[age] > first[age]);

    mock.finish_job(1, 0).unwrap();
    mock.start_daemon(Daemon::Slurmctld);
    exporter.when("slurm_jobs_completed", 1.0).await;
}

#[tokio::test]
async fn the_demo_is_served_on_loopback() {
    let exporter = Exporter::start(support::slurmrest(), "--demo");
    assert!(exporter.url.starts_with("http://127.0.0.1:"));
    exporter
        .when(r#"slurm_licenses{license="matlab"}"#, 10.0)
        .await;

    let taken = exporter.url.split('/').nth(2).unwrap();
    for address in [taken, "no port"] {
        let mut second = support::slurmrest();
        let error = run(second.args(["--demo", "exporter", "--listen", address])).failure();
        assert!(error.contains("give --listen a free port"), "{error}");
    }
}
