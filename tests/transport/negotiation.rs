//! Choosing API versions, at first and after an upgrade.

use futures_util::future::try_join_all;
use serde_json::{Map, json};
use slurmrest::ErrorKind;
use slurmrest::model::ApiVersion;
use wiremock::ResponseTemplate;

use crate::support::{Replay, pair, release};
use crate::{PARTITIONS, requests_for, site};

#[tokio::test]
async fn each_family_gets_its_own_version_and_newer_ones_are_passed_over() {
    let replay = Replay::whole(release("24.11")).await;
    let paths = [
        "/slurm/v0.0.42/partitions/",
        "/slurm/v0.0.46/partitions/",
        "/slurmdb/v0.0.40/qos",
    ];
    offer(&replay, &paths);
    let slurm = replay.client().await;
    slurm.partitions().await.unwrap();
    slurm.qos().await.unwrap();
    assert_eq!(
        replay.requests().await,
        [
            "GET /openapi",
            "GET /slurmdb/v0.0.40/clusters",
            "GET /slurm/v0.0.42/partitions?flags=ALL",
            "GET /slurmdb/v0.0.40/qos"
        ]
    );
}

#[tokio::test]
async fn a_missing_family_is_unsupported_and_spares_the_other() {
    let replay = site().await;
    offer(
        &replay,
        &["/slurm/v0.0.42/partitions/", "/slurm/v0.0.42/ping/"],
    );
    let slurm = replay.client().await;
    let error = slurm.associations().await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unsupported);
    assert!(error.to_string().contains("slurmdb"), "{error}");
    assert_eq!(slurm.partitions().await.unwrap().len(), 13);
    let info = slurm.info().await.unwrap();
    assert_eq!((info.slurm, info.slurmdb), (Some(ApiVersion::V42), None));

    offer(
        &replay,
        &[
            "/slurmdb/v0.0.42/associations/",
            "/slurmdb/v0.0.42/clusters/",
        ],
    );
    let slurm = replay.client().await;
    assert_eq!(
        slurm.partitions().await.unwrap_err().kind(),
        ErrorKind::Unsupported
    );
    assert_eq!(slurm.associations().await.unwrap().len(), 15);
}

#[tokio::test]
async fn no_version_in_common_names_both_lists() {
    let replay = site().await;
    offer(&replay, &["/slurm/v0.0.36/ping", "/slurm/v0.0.99/ping"]);
    let error = replay.client_builder().connect().await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unsupported);
    for version in ["v0.0.36", "v0.0.99", "v0.0.37", "v0.0.45"] {
        assert!(error.to_string().contains(version), "{error}");
    }
}

#[tokio::test]
async fn pinning_skips_the_spec() {
    let replay = Replay::whole(release("24.11")).await;
    let pinned = |version| replay.client_builder().api_version(version).connect();
    pinned(ApiVersion::V41)
        .await
        .unwrap()
        .partitions()
        .await
        .unwrap();
    assert_eq!(
        replay.requests().await,
        [
            "GET /slurmdb/v0.0.41/clusters",
            "GET /slurm/v0.0.41/partitions?flags=ALL"
        ]
    );

    let error = pinned(ApiVersion::V38).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unsupported);
    assert!(error.to_string().contains("v0.0.38"), "{error}");
}

#[tokio::test]
async fn callers_carry_on_through_upgrades_with_one_negotiation_for_each() {
    let replay = Replay::whole(release("21.08")).await;
    let slurm = replay.client().await;
    for (upgrades, name) in ["21.08", "24.05", "26.05"].into_iter().enumerate() {
        replay.upgrade(release(name));
        for rows in try_join_all((0..20).map(|_| slurm.associations()))
            .await
            .unwrap()
        {
            assert_eq!(rows[0].qos, ["normal"], "{name}");
        }
        assert!(
            slurm
                .info()
                .await
                .unwrap()
                .release
                .to_string()
                .starts_with(name)
        );
        assert_eq!(requests_for(&replay, "/openapi").await, 1 + upgrades);
    }
}

#[tokio::test]
async fn a_route_that_a_proxy_hides_does_not_cost_a_spec_for_each_call() {
    let replay = site().await;
    replay.answer(
        "GET",
        PARTITIONS,
        pair("24.11", 42).exchange("route-unknown").response(),
    );
    let slurm = replay.client().await;
    for _ in 0..10 {
        assert_eq!(
            slurm.partitions().await.unwrap_err().kind(),
            ErrorKind::Unsupported
        );
    }
    assert_eq!(requests_for(&replay, "/openapi").await, 2);
}

#[tokio::test]
async fn a_client_built_during_an_outage_negotiates_afterwards() {
    let replay = site().await;
    replay.answer("GET", "/openapi", ResponseTemplate::new(502));
    let slurm = replay.client_builder().retries(0).build().unwrap();
    assert_eq!(
        slurm.partitions().await.unwrap_err().kind(),
        ErrorKind::Unavailable
    );
    replay.restore();
    assert_eq!(slurm.partitions().await.unwrap().len(), 13);
}

fn offer(replay: &Replay, paths: &[&str]) {
    let paths: Map<_, _> = paths
        .iter()
        .map(|path| (path.to_string(), json!({"get": {}})))
        .collect();
    replay.answer(
        "GET",
        "/openapi",
        ResponseTemplate::new(200).set_body_json(json!({"paths": paths})),
    );
}
