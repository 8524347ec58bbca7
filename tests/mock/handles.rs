//! What a test can do to a running mock.

use std::time::Duration;

use serde_json::json;
use slurmrest::{
    Client, ErrorKind,
    auth::TokenSource,
    mock::{
        RELEASES, Server, Site,
        wiremock::{
            Mock, ResponseTemplate,
            matchers::{body_json, method, path},
        },
    },
    model::{ApiVersion, ExitStatus, JobFilter, JobId, JobSpec, JobState, RunState, Steps},
};

use crate::{HOUR, job, raw, record, send, serve, status, submit, tiny};

async fn sample(release: &str) -> (Server, Client) {
    let mock = Site::sample().start(release).await.unwrap();
    let builder = mock.client_builder("physicist").retries(0);
    let slurm = builder.connect().await.unwrap();
    (mock, slurm)
}

#[tokio::test]
async fn a_job_is_started_requeued_ended_and_purged() {
    for &release in RELEASES {
        let (mock, slurm) = sample(release).await;
        let id = submit(&slurm, job()).await;
        let state = async || {
            let job = record(&slurm, id).await;
            (job.state, job.restarts)
        };
        mock.start_job(id).unwrap();
        assert_eq!(state().await, (JobState::Running, 0));
        mock.requeue_job(id).unwrap();
        assert_eq!(state().await, (JobState::Pending, 1));
        mock.end_job(id, JobState::Timeout).unwrap();
        assert_eq!(state().await, (JobState::Timeout, 1));
        mock.purge_job(id).unwrap();
        assert_eq!(slurm.job(id).await.unwrap_err().kind(), ErrorKind::NotFound);

        let runs = slurm.job_records(&[id], Steps::Skip).await.unwrap();
        let states = Vec::from_iter(runs.into_iter().map(|run| run.state));
        let expected = [RunState::Requeued, JobState::Timeout.into()];
        assert_eq!(states, expected, "{release}");
        let outcome = slurm.watcher().wait(id).await.unwrap();
        assert_eq!(outcome.state, JobState::Timeout);
    }
}

#[tokio::test]
async fn the_tasks_of_an_array_end_one_by_one() {
    let (mock, slurm) = sample("24.11").await;
    let array = submit(&slurm, job().option("array", "1-9:2")).await;
    let first: JobId = format!("{array}_1").parse().unwrap();
    mock.finish_job(first, 7).unwrap();
    let waiting = slurm.job(array).await.unwrap().pop().unwrap().array_tasks;
    assert_eq!(waiting.unwrap().to_string(), "3-9:2");
    mock.finish_job(array, 0).unwrap();
    let status = slurm.watcher().wait(array).await.unwrap();
    assert_eq!(status.parts, 5);
    assert_eq!(status.exit, Some(ExitStatus::exited(7)));
}

#[tokio::test]
async fn a_move_that_makes_no_sense_is_an_error() {
    let (mock, _) = sample("24.11").await;
    for (outcome, message) in [
        (mock.start_job(999), "the mock's controller has no job 999"),
        (mock.start_job(5), "the mock's job 5 is not pending"),
        (mock.finish_job(1, 0), "the mock's job 1 has already ended"),
        (
            mock.end_job(5, JobState::Pending),
            "a job cannot end as PENDING",
        ),
        (mock.requeue_job(6), "the mock's job 6 has not started"),
        (mock.purge_job(5), "the mock's job 5 has not ended"),
    ] {
        assert_eq!(outcome.unwrap_err().to_string(), message);
    }
}

#[tokio::test]
async fn jobs_left_to_themselves_follow_their_scripts_and_dependencies() {
    let site = tiny().advance_jobs_every(Duration::ZERO);
    let (_mock, slurm) = serve(site, "26.05", "ada").await;
    let first = submit(&slurm, JobSpec::command("date; exit 4")).await;
    let after = async |kind| submit(&slurm, job().dependency(format!("{kind}:{first}"))).await;
    let (never, rescue) = (after("afterok").await, after("afternotok").await);
    let watcher = slurm.watcher().interval(Duration::ZERO);
    assert!(watcher.wait(rescue).await.unwrap().succeeded());
    let exit = watcher.wait(first).await.unwrap().exit;
    assert_eq!(exit, Some(ExitStatus::exited(4)));
    assert_eq!(slurm.job(never).await.unwrap()[0].state, JobState::Pending);
}

#[tokio::test]
async fn failed_requests_have_no_effect_but_lost_replies_do() {
    let (mock, slurm) = sample("25.05").await;
    mock.fail_requests(2, 429);
    for _ in 0..2 {
        assert_eq!(slurm.submit(job()).await.unwrap_err().status(), Some(429));
    }
    assert_eq!(slurm.jobs().await.unwrap().len(), 13);
    mock.lose_replies(1);
    assert!(slurm.submit(job()).await.unwrap_err().may_have_applied());
    assert_eq!(slurm.jobs().await.unwrap().len(), 14);
}

#[tokio::test]
async fn a_slow_reply_misses_the_deadline() {
    let (mock, _) = sample("25.05").await;
    let builder = mock.client_builder("root");
    let slurm = builder.timeout(Duration::from_millis(50)).build().unwrap();
    mock.delay_replies(HOUR);
    let error = slurm.ping().await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unavailable);
}

#[tokio::test]
async fn a_client_and_its_job_outlive_an_upgrade() {
    let (mock, slurm) = sample("22.05").await;
    let id = submit(&slurm, job().name("old")).await;
    mock.upgrade("26.05").unwrap();
    assert_eq!(slurm.job(id).await.unwrap()[0].name, "old");
    assert_eq!(slurm.info().await.unwrap().slurm, Some(ApiVersion::V45));
}

#[tokio::test]
async fn requests_are_logged_also_those_for_stubs() {
    let (mock, slurm) = sample("24.11").await;
    mock.clear_requests();
    let route = "/slurmdb/v0.0.42/diag";
    let lacking = send(&mock, "root", &format!("GET {route}"), None).await;
    assert!(lacking.status == 501 && lacking.text.contains("the mock lacks it"));
    mock.mount(Mock::given(path(route)).respond_with(ResponseTemplate::new(418)))
        .await;
    let with_query = format!("GET {route}?a=b+c");
    assert_eq!(status(&mock, &with_query, None).await, 418);
    submit(&slurm, job().name("seen")).await;

    let [_, stubbed, post] = &mock.requests()[..] else {
        panic!("{:?}", mock.requests());
    };
    assert_eq!(stubbed.path, route);
    assert_eq!(stubbed.query, [("a".into(), "b c".into())]);
    assert_eq!(post.method, "POST");
    assert_eq!(post.user.as_deref(), Some("physicist"));
    assert_eq!(post.body.as_ref().unwrap()["job"]["name"], "seen");
}

#[tokio::test]
async fn headers_count_as_they_do_in_each_release() {
    for (release, statuses) in [("22.05", [401, 401, 200]), ("23.02", [200, 200, 401])] {
        let (mock, _) = sample(release).await;
        let token = mock.token("root", HOUR);
        let bearer = format!("Bearer {token}");
        let [name, token] = raw::credentials("root", &token);
        let bearer = ("Authorization", bearer.as_str());
        for (headers, status) in [&[token][..], &[bearer], &[name, token, bearer]]
            .iter()
            .zip(statuses)
        {
            let response = raw::send(&mock.url(), headers, "GET /slurm/v0.0.38/ping", None).await;
            assert_eq!(response.status, status, "{release} {}", headers.len());
        }
    }
}

#[tokio::test]
async fn one_mock_refuses_the_token_of_another() {
    let ((mock, _), (other, _)) = (sample("24.11").await, sample("24.11").await);
    let builder = Client::builder(mock.url()).token(TokenSource::fixed(other.token("root", HOUR)));
    let error = builder.connect().await.unwrap().jobs().await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Authentication);
}

#[tokio::test]
async fn a_misspelt_filter_deletes_every_association() {
    let site = Site::new("c").account("a", "").user("ada", "Account=a");
    let mock = site.start("24.11").await.unwrap();
    let request = "DELETE /slurmdb/v0.0.42/associations?usr=x";
    let reply = send(&mock, "root", request, None).await.json();
    assert_eq!(reply["removed_associations"].as_array().unwrap().len(), 4);
}

/// A request that fails must also leave nothing behind.
#[tokio::test]
async fn nonsense_is_answered_with_an_error() {
    let (mock, slurm) = sample("26.05").await;
    let lists = |record: serde_json::Value| json!({"qos": [record], "accounts": [record], "users": [record], "associations": [record], "job": record, "script": "#!"});
    let bad_values = lists(json!({
        "name": "n", "account": "ops", "priority": -7, "tasks": "many", "administrator_level": "king",
        "environment": ["A=1"], "current_working_directory": "/",
    }));
    for body in [
        json!([]),
        json!({"job": 1, "qos": {}}),
        lists(json!(null)),
        lists(json!({"name": []})),
    ] {
        for route in [
            "slurm/v0.0.45/job/submit",
            "slurm/v0.0.45/job/5",
            "slurmdb/v0.0.45/accounts",
        ] {
            let status = status(&mock, &format!("POST /{route}"), Some(&body)).await;
            assert!(status >= 400, "{route} {body}");
        }
    }
    for route in [
        "slurm/v0.0.45/job/submit",
        "slurmdb/v0.0.45/qos",
        "slurmdb/v0.0.45/users",
        "slurmdb/v0.0.45/associations",
    ] {
        let status = status(&mock, &format!("POST /{route}"), Some(&bad_values)).await;
        assert_eq!(status, 400, "{route}");
    }
    assert_eq!(slurm.qos().await.unwrap().len(), 5);
    assert_eq!(slurm.users().await.unwrap().len(), 5);
}

#[tokio::test]
async fn it_can_be_dropped_by_a_task_that_has_no_budget_left() {
    let (mock, _) = sample("26.05").await;
    while tokio::task::coop::has_budget_remaining() {
        tokio::task::coop::consume_budget().await;
    }
    // A failure here is a hang.
    drop(mock);
}

/// A proxy's 429 means that the request did not reach Slurm.
fn turned_away() -> ResponseTemplate {
    ResponseTemplate::new(429)
}

#[tokio::test]
async fn jobs_may_be_cancelled_after_a_lost_reply_and_an_outage() {
    let (mock, slurm) = sample("26.05").await;
    let all_at_once = Mock::given(method("DELETE")).and(path("/slurm/v0.0.45/jobs"));
    let lost = all_at_once.respond_with(ResponseTemplate::new(502));
    mock.mount(lost.with_priority(2)).await;
    mock.mount(Mock::given(method("DELETE")).respond_with(turned_away()))
        .await;

    let own = JobFilter::default().user("physicist");
    let failed = slurm.cancel_matching(own).await.unwrap().failed;
    assert_eq!(failed.len(), 2);
    for (id, error) in failed {
        assert!(error.may_have_applied(), "{error}");
        assert!(error.to_string().contains(&format!("job {id}")), "{error}");
    }
}

#[tokio::test]
async fn nodes_may_be_drained_after_an_unknown_name_and_an_outage() {
    let mock = Site::sample().start("26.05").await.unwrap();
    let slurm = mock.client_builder("root").retries(0).build().unwrap();
    let alone = json!({"name": ["gpu01"], "state": ["DRAIN"], "reason": "fan"});
    mock.mount(Mock::given(body_json(alone)).respond_with(turned_away()))
        .await;

    let names = "gpu01,nosuch".parse().unwrap();
    let error = slurm.drain_nodes(&names, "fan").await.unwrap_err();
    let nodes = slurm.nodes().await.unwrap();
    assert!(
        nodes
            .iter()
            .any(|node| node.name == "gpu01" && node.is_drained())
    );
    assert!(error.may_have_applied(), "{error}");
}

/// Slurm 26.05 gave this reason for `--qos=normal,debug`, and then started the job under `normal`.
#[tokio::test]
async fn a_job_that_breaks_the_limit_of_one_of_its_qos_still_waits() {
    let (mock, slurm) = sample("26.05").await;
    let job = json!({
        "job_id": 40, "job_state": ["PENDING"], "state_reason": "QOSMaxWallDurationPerJobLimit",
        "user_name": "physicist", "account": "teaching", "partition": "steady",
        "qos": "normal,debug", "time_limit": 60,
    });
    let reply = ResponseTemplate::new(200).set_body_json(json!({"errors": [], "jobs": [job]}));
    mock.mount(Mock::given(path("/slurm/v0.0.45/job/40")).respond_with(reply))
        .await;

    let why = slurm.why(40).await.unwrap();
    assert_eq!(why.outlook, Some(slurmrest::model::Outlook::Waiting));
    assert!(why.explanation.contains("00:30:00 of QOS debug"), "{why:?}");
}
