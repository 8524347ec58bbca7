//! Tokens, load and outages on real daemons.

use std::fs;
use std::process::Command;
use std::time::{Duration, Instant};

use futures_util::future::try_join_all;
use slurmrest::auth::{TokenCommand, TokenSource};
use slurmrest::{Client, ErrorKind, Result};

use crate::common::{self, jwt};
use crate::support::{Daemon, Site, Suite, on_each_release, wait_until};

on_each_release!(
    polling_on_five_second_tokens_never_fails,
    every_way_in_works_and_every_bad_token_is_told,
    a_thousand_calls_leave_room_for_others,
    a_stopped_daemon_is_named_and_outlived,
    private_partitions_are_neither_an_outage_nor_a_bad_token,
);

async fn polling_on_five_second_tokens_never_fails(suite: Suite) {
    let site = Site::start(suite);
    let command = TokenCommand::new(site.scontrol(), ["token"]).username("chemist");
    let slurm = client(
        &site,
        TokenSource::command(command.lifespan(Duration::from_secs(5))),
    );

    let (started, mut expiries) = (Instant::now(), Vec::new());
    while started.elapsed() < Duration::from_secs(30) {
        assert_eq!(slurm.partitions().await.unwrap().len(), 13);
        assert_eq!(slurm.associations().await.unwrap().len(), 15);
        expiries.push(slurm.token_info().await.unwrap().expires);
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    expiries.dedup();
    assert!((6..=20).contains(&expiries.len()), "{expiries:?}");
}

async fn every_way_in_works_and_every_bad_token_is_told(suite: Suite) {
    let cap = "AuthAltParameters=jwt_key=/etc/slurm/jwt_hs256.key,max_token_lifespan=60";
    let site = Site::builder(suite).append("slurm.conf", cap).start();
    let socket = site
        .client_builder("chemist")
        .url(format!("unix:{}", site.socket().display()));
    let signed = client(&site, TokenSource::signing_key(site.key_file())).as_user("chemist");
    let delegated = site.client("root").await.as_user("chemist");
    let capped = client(
        &site,
        own_scontrol(&site, "chemist", Duration::from_secs(3600)),
    );
    for slurm in [socket.build().unwrap(), signed, delegated, capped.clone()] {
        assert_eq!(slurm.partitions().await.unwrap().len(), 13);
        assert_eq!(slurm.associations().await.unwrap().len(), 15);
        assert_eq!(slurm.user_name().await.unwrap(), "chemist");
    }
    assert!(capped.token_info().await.unwrap().expires.unwrap().unix() <= jwt::now() + 60);

    let mut by_default = site.slurmrest("root");
    let path = format!(
        "{}:/usr/bin:/bin",
        site.scontrol().parent().unwrap().display()
    );
    by_default
        .env_remove("SLURM_JWT")
        .env("PATH", path)
        .arg("info");
    assert!(
        common::run(&mut by_default)
            .success()
            .contains("scontrol token")
    );

    let wrong_key = client(&site, TokenSource::fixed(jwt::token("chemist", 600)));
    let garbled = client(&site, TokenSource::fixed("not-a-jwt")).as_user("chemist");
    let impostor = site.client("student").await.as_user("chemist");
    for slurm in [wrong_key, garbled, impostor] {
        assert_fails(slurm.partitions().await, ErrorKind::Authentication, "token");
        assert_fails(
            slurm.associations().await,
            ErrorKind::Authentication,
            "token",
        );
        assert_fails(slurm.ping().await, ErrorKind::Authentication, "token");
    }

    // Each release refuses in its own way, and each refusal must lead to the new token.
    let file = tempfile::NamedTempFile::new().unwrap();
    for asks_database in [false, true] {
        fs::write(&file, jwt::token("chemist", 600)).unwrap();
        let slurm = client(&site, TokenSource::file(file.path()));
        slurm.token_info().await.unwrap();
        fs::write(&file, site.sh("scontrol token username=chemist")).unwrap();
        if asks_database {
            assert_eq!(slurm.qos().await.unwrap().len(), 5);
        } else {
            assert_eq!(slurm.partitions().await.unwrap().len(), 13);
        }
    }
}

async fn a_thousand_calls_leave_room_for_others(suite: Suite) {
    let site = Site::start(suite);
    let busy = site.client("root").await;
    let bystander = site
        .client_builder("student")
        .retries(0)
        .connect()
        .await
        .unwrap();
    let calls = (0..1000).map(|n| {
        let slurm = busy.as_user(["physicist", "chemist"][n % 2]);
        async move {
            slurm
                .partitions()
                .await
                .map(|partitions| assert_eq!(partitions.len(), 13))
        }
    });
    let load = tokio::spawn(try_join_all(calls.collect::<Vec<_>>()));

    let (mut answers, mut most_open) = (0, 0);
    while !load.is_finished() {
        assert!(bystander.ping().await.unwrap()[0].responding);
        answers += 1;
        most_open = most_open.max(open_connections(&site));
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    load.await.unwrap().unwrap();
    assert!(
        answers > 1 && (2..=10).contains(&most_open),
        "{answers} answers, {most_open} open"
    );
    wait_until("idle connections close", async || {
        open_connections(&site) == 0
    })
    .await;
}

async fn a_stopped_daemon_is_named_and_outlived(suite: Suite) {
    // slurmrestd tries a silent controller for this long.
    let site = Site::builder(suite)
        .append("slurm.conf", "MessageTimeout=5")
        .start();
    let slurm = site.client("chemist").await;
    let works = async || slurm.partitions().await.is_ok() && slurm.associations().await.is_ok();
    assert!(works().await);

    site.stop_daemon(Daemon::Slurmdbd);
    for slurm in [&slurm, &site.client("chemist").await] {
        assert_fails(
            slurm.associations().await,
            ErrorKind::Unavailable,
            "slurmdbd",
        );
        assert_eq!(slurm.partitions().await.unwrap().len(), 13);
    }
    site.start_daemon(Daemon::Slurmdbd);

    let newcomer = site.client("chemist").await;
    site.stop_daemon(Daemon::Slurmctld);
    let (partitions, pings) = tokio::join!(slurm.partitions(), newcomer.ping());
    assert_fails(partitions, ErrorKind::Unavailable, "");
    match pings {
        Ok(pings) => assert!(!pings[0].responding),
        failed => assert_fails(failed, ErrorKind::Unavailable, "slurmctld"),
    }
    assert_eq!(newcomer.associations().await.unwrap().len(), 15);
    site.start_daemon(Daemon::Slurmctld);

    site.stop_daemon(Daemon::Slurmrestd);
    assert_fails(
        slurm.partitions().await,
        ErrorKind::Unavailable,
        &site.url(),
    );
    site.start_daemon(Daemon::Slurmrestd);
    assert!(works().await);

    // The routes in use vanish, as they do in an upgrade.
    site.serve_only(suite.apis()[0]);
    assert!(works().await);
}

async fn private_partitions_are_neither_an_outage_nor_a_bad_token(suite: Suite) {
    let site = Site::builder(suite)
        .append("slurm.conf", "PrivateData=partitions")
        .start();
    let slurm = client(&site, TokenSource::fixed(site.token("student")));
    assert_fails(
        slurm.partitions().await,
        ErrorKind::Permission,
        "PrivateData",
    );
    assert_fails(slurm.nodes().await, ErrorKind::Permission, "partitions");
    assert_eq!(
        site.client("root").await.partitions().await.unwrap().len(),
        13
    );

    site.stop_daemon(Daemon::Slurmdbd);
    assert_fails(
        slurm.qos().await,
        ErrorKind::Unavailable,
        "though slurmctld accepts",
    );
}

fn client(site: &Site, source: TokenSource) -> Client {
    Client::builder(site.url())
        .token(source)
        .retries(0)
        .build()
        .unwrap()
}

/// `scontrol token` as an ordinary user, whom `max_token_lifespan` binds.
fn own_scontrol(site: &Site, user: &str, lifespan: Duration) -> TokenSource {
    let lab = concat!(env!("CARGO_MANIFEST_DIR"), "/xtask/lab/slurm-lab");
    let command = TokenCommand::new(lab, ["exec", &site.name, "-u", user, "scontrol", "token"]);
    TokenSource::command(command.lifespan(lifespan))
}

/// Established connections to the site's port, by the kernel's count.
fn open_connections(site: &Site) -> usize {
    let filter = format!("sport = :{}", site.port());
    let listed = common::run(Command::new("ss").args(["-Htn", "state", "established", &filter]));
    listed.success().lines().count()
}

#[track_caller]
fn assert_fails<T: std::fmt::Debug>(outcome: Result<T>, kind: ErrorKind, naming: &str) {
    let error = outcome.unwrap_err();
    assert!(
        error.kind() == kind && error.to_string().contains(naming),
        "{:?}: {error}",
        error.kind()
    );
}
