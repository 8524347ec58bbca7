//! The mock as a service: a key that stays, and controls over HTTP.

use serde_json::{Value, json};
use slurmrest::{
    Client, ErrorKind,
    auth::TokenSource,
    mock::{Server, Site},
    model::JobState,
};

use crate::{HOUR, job, raw, record, send, start, status, submit};

async fn steer(mock: &Server, request: &str, body: Value) -> Value {
    let reply = send(mock, "root", &request.replace(' ', " /mock/"), Some(&body)).await;
    assert_eq!(reply.status, 200, "{request}: {}", reply.text);
    reply.json()
}

#[tokio::test]
async fn every_control_is_there_over_http() {
    let mock = start(Site::sample().keep_requests(2), "25.05").await;
    let steer = async |request: &str, body| steer(&mock, request, body).await;
    let token = steer("POST tokens", json!({"user": "physicist", "seconds": 60})).await;
    let token = TokenSource::fixed(token["token"].as_str().unwrap());
    let slurm = Client::builder(mock.url()).token(token).retries(0);
    let slurm = slurm.connect().await.unwrap();
    let id = submit(&slurm, job()).await;
    for (action, body, state) in [
        ("start", json!({}), JobState::Running),
        ("end", json!({"state": "TIMEOUT"}), JobState::Timeout),
        ("requeue", json!({}), JobState::Pending),
        ("finish", json!({"exit_code": 3}), JobState::Failed),
    ] {
        steer(&format!("POST jobs/{id}/{action}"), body).await;
        assert_eq!(record(&slurm, id).await.state, state);
    }
    steer(&format!("POST jobs/{id}/purge"), json!({})).await;
    assert_eq!(slurm.job(id).await.unwrap_err().kind(), ErrorKind::NotFound);

    steer("POST daemons/slurmdbd/stop", json!({})).await;
    assert_eq!(
        slurm.qos().await.unwrap_err().kind(),
        ErrorKind::Unavailable
    );
    steer("POST daemons/slurmdbd/start", json!({})).await;
    slurm.qos().await.unwrap();

    let path = "/slurm/v0.0.43/diag";
    let status = async || status(&mock, &format!("GET {path}"), None).await;
    steer("POST requests/fail", json!({"count": 1, "status": 429})).await;
    steer("POST replies/lose", json!({"count": 1})).await;
    steer("POST replies/delay", json!({"seconds": 0.001})).await;
    for expected in [429, 502, 200] {
        assert_eq!(status().await, expected);
    }
    steer("POST stubs", json!({"path": path, "status": 418})).await;
    assert_eq!(status().await, 418);
    steer("DELETE stubs", json!({})).await;
    assert_eq!(status().await, 200);

    let log = steer("GET requests", json!({})).await;
    assert_eq!(log["requests"].as_array().unwrap().len(), 2);
    assert_eq!(log["requests"][1]["path"], path);
    steer("DELETE requests", json!({})).await;
    assert_eq!(mock.requests(), []);

    steer("POST release", json!({"release": "26.05"})).await;
    assert_eq!(steer("GET release", json!({})).await["release"], "26.05.5");
    let before = mock.now().unix();
    steer("POST clock/advance", json!({"seconds": 7200})).await;
    assert!(steer("GET clock", json!({})).await["now"].as_i64() >= Some(before + 7200));
    assert_eq!(
        slurm.jobs().await.unwrap_err().kind(),
        ErrorKind::Authentication
    );
}

#[tokio::test]
async fn a_bad_control_says_what_is_wrong() {
    let mock = Site::sample().start("26.05").await.unwrap();
    let refusal = async |user, request: &str| {
        let (path, body) = request.split_once(' ').unwrap();
        let body: Value = serde_json::from_str(body).unwrap();
        let reply = send(&mock, user, &format!("POST /mock/{path}"), Some(&body)).await;
        (
            reply.status,
            reply.json()["error"].as_str().unwrap().to_owned(),
        )
    };
    for (request, expected, message) in [
        ("jobs/99/start {}", 404, "no job 99"),
        ("jobs/5/end {}", 400, r#"needs the key "state""#),
        (r#"jobs/5/end {"state":"LATE"}"#, 400, "cannot end as LATE"),
        (r#"jobs/5/finish {"exit_code":300}"#, 400, "exit_code"),
        (r#"clock/advance {"seconds":-1}"#, 400, "seconds"),
        (
            r#"requests/fail {"count":1,"status":200}"#,
            400,
            "not a failure",
        ),
        ("daemons/slurmd/stop {}", 404, "slurmctld,slurmdbd"),
    ] {
        let (status, error) = refusal("root", request).await;
        assert_eq!(status, expected, "{request}: {error}");
        assert!(error.contains(message), "{request}: {error}");
    }
    let (status, error) = refusal("physicist", r#"jobs/5/end {"state":"TIMEOUT"}"#).await;
    assert!(
        status == 403 && error.contains("only root's token"),
        "{error}"
    );
    let without_token = raw::send(&mock.url(), &[], "GET /mock/clock", None).await;
    assert_eq!(without_token.status, 401);
}

#[tokio::test]
async fn with_a_key_a_token_stays_the_same_across_starts() {
    let start = async || start(Site::sample().signing_key("secret"), "26.05").await;
    let (first, second) = (start().await, start().await);
    second.advance_clock(HOUR).unwrap();
    assert_eq!(first.lasting_token("root"), second.lasting_token("root"));

    let key = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&key, "secret").unwrap();
    let signing = Client::builder(first.url()).token(TokenSource::signing_key(key.path()));
    let slurm = signing.user("chemist").connect().await.unwrap();
    assert!(!slurm.jobs().await.unwrap().is_empty());
}
