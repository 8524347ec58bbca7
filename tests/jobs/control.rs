//! What is sent to cancel or hold a job, on the versions that the live suite cannot run.

use serde_json::json;
use slurmrest::{
    ErrorKind,
    mock::{Request, Site},
    model::{JobFilter, JobId, JobSpec},
};
use wiremock::ResponseTemplate;

use crate::{
    support::{Pair, Replay, pair, pairs, release},
    writes,
};

/// A server that knows array 7 and acknowledges any change to it.
async fn with_array(replay: Replay, pairs: impl IntoIterator<Item = Pair>) -> Replay {
    for pair in pairs {
        let route = |rest: &str| format!("/slurm/{}/{rest}", pair.version());
        replay.answer("GET", &route("job/7"), pair.exchange("jobs").response());
        for rest in ["jobs", "job/7", "job/12", "job/7_1", "job/7_5"] {
            for method in ["DELETE", "POST"] {
                replay.answer(method, &route(rest), pair.exchange("cancel").response());
            }
        }
    }
    replay
}

fn id(text: &str) -> JobId {
    text.parse().unwrap()
}

#[tokio::test]
async fn a_task_is_never_named_to_a_route_that_drops_its_index() {
    for pair in pairs() {
        let replay = with_array(Replay::start(pair).await, [pair]).await;
        replay.client().await.cancel(id("7_1")).await.unwrap();
        let (target, body) = match pair.api {
            39 => ("job/12?signal=9", json!(null)),
            40 | 41 => (
                "jobs",
                json!({"jobs": ["7_1"], "signal": "9", "flags": ["FULL_JOB"]}),
            ),
            _ => ("job/7_1?signal=9", json!(null)),
        };
        let line = format!("DELETE /slurm/{}/{target}", pair.version());
        assert_eq!(writes(&replay).await, [(line, body)], "{pair:?}");
    }
}

#[tokio::test]
async fn a_task_without_a_number_needs_another_version_than_39() {
    let alone = pair("23.02", 39);
    let replay = with_array(Replay::start(alone).await, [alone]).await;
    let slurm = replay.client().await;
    assert_eq!(
        slurm.cancel(id("7_5")).await.unwrap_err().kind(),
        ErrorKind::Unsupported
    );
    assert_eq!(
        slurm.hold_job(id("7_5")).await.unwrap_err().kind(),
        ErrorKind::Unsupported
    );
    assert_eq!(writes(&replay).await, []);

    let whole = release("23.02");
    let replay = with_array(Replay::whole(whole).await, whole.pairs()).await;
    let slurm = replay.client().await;
    slurm.cancel(id("7_5")).await.unwrap();
    slurm.hold_job(id("7_5")).await.unwrap();
    let lines: Vec<_> = writes(&replay)
        .await
        .into_iter()
        .map(|(line, _)| line)
        .collect();
    assert_eq!(
        lines,
        [
            "DELETE /slurm/v0.0.38/job/7_5?signal=9",
            "POST /slurm/v0.0.38/job/7_5"
        ]
    );
}

#[tokio::test]
async fn a_refused_cancel_is_an_error() {
    for pair in pairs() {
        for (case, kind) in [
            ("cancel-denied", ErrorKind::Permission),
            ("cancel-unknown", ErrorKind::NotFound),
        ] {
            let (replay, recorded) = (Replay::start(pair).await, pair.exchange(case));
            replay.substitute(recorded);
            // From 24.11 the route for many jobs answers as v0.0.42's route for one does.
            let bulk = crate::support::pair("24.11", 42).exchange(case).response();
            replay.answer("DELETE", &format!("/slurm/{}/jobs", pair.version()), bulk);
            let job = id(recorded.route().rsplit('/').next().unwrap());
            // `PrivateData` hides another's job in this way.
            let hidden = pair.exchange("job-unknown").response();
            replay.answer("GET", recorded.route(), hidden);
            let error = replay.client().await.cancel(job).await.unwrap_err();
            assert_eq!(
                (error.kind(), error.may_have_applied()),
                (kind, false),
                "{pair:?}: {error}"
            );
        }
    }
}

#[tokio::test]
async fn a_proxys_page_does_not_pass_for_a_cancel() {
    let replay = Replay::start(pair("24.11", 42)).await;
    let page = ResponseTemplate::new(200).set_body_json(json!({"status": []}));
    replay.answer("DELETE", "/slurm/v0.0.42/job/7_1", page);
    let error = replay.client().await.cancel(id("7_1")).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Decode, "{error}");
}

#[tokio::test]
async fn a_refusal_that_names_no_job_is_not_taken_for_success() {
    let replay = Replay::start(pair("24.11", 42)).await;
    let denied = json!({"error": {"code": 2002, "string": "Access/permission denied"}});
    let reply = ResponseTemplate::new(200).set_body_json(json!({"status": [denied], "errors": []}));
    replay.answer("DELETE", "/slurm/v0.0.42/jobs", reply);
    let slurm = replay.client().await;
    let own = JobFilter::default().user("physicist");
    let outcomes = slurm.cancel_matching(own).await.unwrap();
    assert_eq!(outcomes.succeeded, []);
    let error = outcomes.into_result().unwrap_err();
    assert_eq!(
        (error.kind(), error.may_have_applied()),
        (ErrorKind::Permission, true),
        "{error}"
    );
}

#[tokio::test]
async fn nothing_is_done_on_another_cluster_than_the_named_one() {
    for pair in pairs().filter(|pair| pair.api >= 40) {
        let replay = with_array(Replay::start(pair).await, [pair]).await;
        let slurm = replay.client_builder().cluster("beta").build().unwrap();
        for error in [
            slurm.cancel(7).await.unwrap_err(),
            slurm.hold_job(7).await.unwrap_err(),
            slurm.partitions().await.unwrap_err(),
            slurm.watcher().wait(7).await.unwrap_err(),
            slurm.submit(JobSpec::command("true")).await.unwrap_err(),
            slurm.jobs().await.unwrap_err(),
            slurm.nodes().await.unwrap_err(),
        ] {
            assert!(
                error.to_string().contains("alpha, not beta"),
                "{pair:?}: {error}"
            );
        }
        assert_eq!(writes(&replay).await, []);

        let slurm = replay.client_builder().cluster("Alpha").build().unwrap();
        slurm.cancel(7).await.unwrap();
    }
}

#[tokio::test]
async fn a_cancel_that_reaches_no_controller_is_not_called_forbidden() {
    let replay = Replay::start(pair("24.11", 42)).await;
    let reply = json!({"status": [], "errors": [{
        "description": "Signal request failed",
        "error_number": 1,
        "error": "Operation not permitted",
    }]});
    let reply = ResponseTemplate::new(500).set_body_json(reply);
    replay.answer("DELETE", "/slurm/v0.0.42/job/7_1", reply);
    let error = replay.client().await.cancel(id("7_1")).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unavailable, "{error}");
}

#[tokio::test]
async fn holding_an_array_may_have_applied_once_one_record_is_held() {
    let recorded = pair("24.11", 42);
    let replay = with_array(Replay::start(recorded).await, [recorded]).await;
    let slurm = replay.client().await;
    let denied = json!({"errors": [{"error_number": 2002, "error": "Access/permission denied"}]});
    // The shared record 7 is held first, and then the running task's record 12.
    for (refused, may_have_applied) in [(12, true), (7, false)] {
        let reply = ResponseTemplate::new(500).set_body_json(&denied);
        replay.answer("POST", &format!("/slurm/v0.0.42/job/{refused}"), reply);
        let error = slurm.hold_job(7).await.unwrap_err();
        assert_eq!(error.may_have_applied(), may_have_applied, "{error}");
    }
}

#[tokio::test]
async fn an_array_is_cancelled_without_reading_its_records() {
    let server = Site::sample().start("26.05").await.unwrap();
    let slurm = server.client("physicist").await.unwrap();
    let array = slurm.submit(JobSpec::command("true").array(0..100));
    let array = array.await.unwrap();
    server.clear_requests();
    slurm.cancel(array).await.unwrap();
    let line = |request: &Request| format!("{} {}", request.method, request.path);
    let mut requests = Vec::from_iter(server.requests().iter().map(line));
    requests.retain(|line| line.contains("/job"));
    assert_eq!(
        requests,
        [
            "GET /slurm/v0.0.45/jobs/state".to_owned(),
            format!("DELETE /slurm/v0.0.45/job/{array}")
        ]
    );
}
