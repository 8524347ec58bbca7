//! What is sent, how often, and for how long it is waited for.

use std::time::{Duration, Instant};

use serde_json::json;
use slurmrest::auth::TokenSource;
use slurmrest::model::{AssociationFilter, JobSpec};
use slurmrest::{Client, ErrorKind};
use wiremock::matchers::path;
use wiremock::{Mock, ResponseTemplate};

use crate::support::{self, Replay};
use crate::{ASSOCIATIONS, PARTITIONS, requests_for, site};

#[tokio::test]
async fn credentials_go_in_the_two_headers_that_every_release_reads() {
    let replay = site().await;
    let token = support::jwt::token("root", 600);
    let slurm = Client::builder(replay.url()).token(TokenSource::fixed(&*token));
    let slurm = slurm.connect().await.unwrap();
    slurm.as_user("chemist").partitions().await.unwrap();
    slurm.partitions().await.unwrap();

    let requests = replay.server.received_requests().await.unwrap();
    let users: Vec<_> = requests
        .iter()
        .map(|request| &request.headers["x-slurm-user-name"])
        .collect();
    assert_eq!(users, ["root", "root", "chemist", "root"]);
    for request in requests {
        assert_eq!(request.headers["x-slurm-user-token"], token);
        assert!(!request.headers.contains_key("authorization"));
    }
}

#[tokio::test]
async fn a_user_name_that_is_no_header_is_refused_unsent() {
    let replay = site().await;
    let slurm = replay.client().await;
    for name in ["", " ", "chemist\r\nX-Other: 1"] {
        let error = slurm.as_user(name).partitions().await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidInput, "{name:?}");
    }
    assert_eq!(requests_for(&replay, PARTITIONS).await, 0);
}

#[tokio::test]
async fn names_are_percent_encoded_slurms_way() {
    let replay = site().await;
    let filter = AssociationFilter::default().user("a b+c&d=e;f:gh#é~-_.");
    replay
        .client()
        .await
        .associations_matching(filter)
        .await
        .unwrap();

    let requests = replay.requests().await;
    let sent = requests
        .iter()
        .find(|line| line.contains(ASSOCIATIONS))
        .unwrap();
    assert!(
        sent.ends_with("user=a%20b%2Bc%26d%3De%3Bf%3Agh%23%C3%A9~-_."),
        "{sent}"
    );
}

#[tokio::test]
async fn a_path_prefix_is_kept() {
    let replay = site().await;
    let recorded = support::pair("24.11", 42);
    replay.answer(
        "GET",
        "/hpc/rest/openapi",
        recorded.release.exchange("openapi").response(),
    );
    replay.answer(
        "GET",
        &format!("/hpc/rest{PARTITIONS}"),
        recorded.exchange("partition").response(),
    );
    for prefix in ["/hpc/rest", "/hpc/rest/"] {
        let slurm = replay
            .client_builder()
            .url(replay.url() + prefix)
            .connect()
            .await
            .unwrap();
        assert_eq!(slurm.partitions().await.unwrap()[0].name, "gpu");
    }
}

#[test]
fn a_url_that_cannot_work_is_refused_without_quoting_it() {
    for url in [
        "",
        "head:6820",
        "ftp://head",
        "unix:",
        "http://me:hunter2@head",
        "http://head/?a",
    ] {
        let error = Client::builder(url).build().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidInput, "{url}");
        assert!(!format!("{error} {error:?}").contains("hunter2"));
    }
}

#[tokio::test]
async fn a_redirect_does_not_take_the_token_along() {
    let (replay, elsewhere) = (site().await, support::empty_server().await);
    let slurm = replay.client().await;
    for status in [301, 302, 307, 308] {
        let redirect = ResponseTemplate::new(status).insert_header("Location", elsewhere.uri());
        replay.answer("GET", PARTITIONS, redirect);
        let error = slurm.partitions().await.unwrap_err();
        assert!(error.to_string().contains("redirect"), "{error}");
    }
    assert!(elsewhere.received_requests().await.unwrap().is_empty());
}

#[tokio::test]
async fn a_proxy_that_echoes_a_submission_does_not_put_it_in_the_error() {
    let replay = site().await;
    let slurm = replay.client().await;
    for status in [200, 400] {
        let echo = ResponseTemplate::new(status).set_body_string("bad request: KEY=hunter2");
        replay.answer("POST", "/slurm/v0.0.42/job/submit", echo);
        let error = slurm
            .submit(JobSpec::script("#!/bin/sh\nKEY=hunter2 true"))
            .await
            .unwrap_err();
        assert_eq!(error.status(), Some(status));
        assert!(!format!("{error:?}").contains("hunter2"), "{error}");
    }
}

#[tokio::test]
async fn a_read_outlasts_a_short_outage() {
    for outage in [
        ResponseTemplate::new(503),
        slurm_error(422, 1800),
        slurm_error(200, 5004),
    ] {
        let replay = site().await;
        fail_first(&replay, 2, outage).await;
        assert_eq!(replay.client().await.partitions().await.unwrap().len(), 13);
        assert_eq!(requests_for(&replay, PARTITIONS).await, 3);
    }
}

#[tokio::test]
async fn a_refusal_is_not_retried_whatever_its_status() {
    for status in [500, 502, 503] {
        let replay = site().await;
        replay.answer("GET", PARTITIONS, slurm_error(status, 2002));
        replay.client().await.partitions().await.unwrap_err();
        assert_eq!(requests_for(&replay, PARTITIONS).await, 1, "{status}");
    }
}

#[tokio::test]
async fn retries_are_bounded() {
    let replay = site().await;
    replay.answer("GET", PARTITIONS, ResponseTemplate::new(503));
    let slurm = replay.client_builder().retries(2).connect().await.unwrap();
    assert_eq!(
        slurm.partitions().await.unwrap_err().kind(),
        ErrorKind::Unavailable
    );
    assert_eq!(requests_for(&replay, PARTITIONS).await, 3);
}

#[tokio::test]
async fn a_bad_gateway_may_be_a_crash_and_is_tried_only_once_more() {
    let replay = site().await;
    replay.answer("GET", PARTITIONS, ResponseTemplate::new(502));
    replay.client().await.partitions().await.unwrap_err();
    assert_eq!(requests_for(&replay, PARTITIONS).await, 2);
}

#[tokio::test]
async fn retry_after_is_waited_out() {
    let replay = site().await;
    fail_first(
        &replay,
        1,
        ResponseTemplate::new(429).insert_header("Retry-After", "1"),
    )
    .await;
    let slurm = replay.client().await;
    let started = Instant::now();
    slurm.partitions().await.unwrap();
    assert!(started.elapsed() >= Duration::from_secs(1));
}

#[tokio::test]
async fn a_retry_after_beyond_the_deadline_is_passed_to_the_caller() {
    for value in [
        "3600",
        "Fri, 01 Jan 2100 00:00:00 GMT",
        "18446744073709551615",
    ] {
        let replay = site().await;
        replay.answer(
            "GET",
            PARTITIONS,
            ResponseTemplate::new(503).insert_header("Retry-After", value),
        );
        let error = replay.client().await.partitions().await.unwrap_err();
        assert!(
            error.retry_after() >= Some(Duration::from_secs(3600)),
            "{value}: {error:?}"
        );
        assert_eq!(requests_for(&replay, PARTITIONS).await, 1);
    }
}

#[tokio::test]
async fn the_deadline_ends_every_waiting_call_and_frees_its_turn() {
    let replay = site().await;
    replay.answer(
        "GET",
        PARTITIONS,
        ResponseTemplate::new(200).set_delay(Duration::from_secs(3600)),
    );
    let slurm = replay
        .client_builder()
        .timeout(Duration::from_secs(2))
        .connect()
        .await
        .unwrap();
    for outcome in futures_util::future::join_all((0..10).map(|_| slurm.partitions())).await {
        let error = outcome.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Unavailable);
        assert!(error.to_string().contains("timeout"), "{error}");
    }
    replay.restore();
    slurm.partitions().await.unwrap();
}

#[tokio::test]
async fn the_longest_deadline_is_no_deadline() {
    let replay = site().await;
    fail_first(&replay, 1, ResponseTemplate::new(503)).await;
    let slurm = replay
        .client_builder()
        .timeout(Duration::MAX)
        .connect()
        .await
        .unwrap();
    assert_eq!(slurm.partitions().await.unwrap().len(), 13);
}

fn slurm_error(status: u16, number: i32) -> ResponseTemplate {
    let body = json!({"partitions": [], "errors": [{"error_number": number}]});
    ResponseTemplate::new(status).set_body_json(body)
}

async fn fail_first(replay: &Replay, times: u64, reply: ResponseTemplate) {
    Mock::given(path(PARTITIONS))
        .respond_with(reply)
        .up_to_n_times(times)
        .mount(&replay.server)
        .await;
}
