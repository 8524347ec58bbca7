//! The mock as a service: a key that stays, and controls over HTTP.

use serde_json::{Value, json};
use slurmrest::{
    Client, ErrorKind,
    auth::TokenSource,
    mock::{Server, Site},
    model::{JobSpec, JobState},
};

use crate::{HOUR, raw, send};

async fn steer(mock: &Server, request: &str, body: Value) -> Value {
    let reply = send(mock, "root", &request.replace(' ', " /mock/"), Some(&body)).await;
    assert_eq!(reply.status, 200, "{request}: {}", reply.text);
    reply.json()
}

#[tokio::test]
async fn every_control_is_there_over_http() {
    let mock = Site::sample()
        .keep_requests(2)
        .start("25.05")
        .await
        .unwrap();
    let steer = async |request: &str, body| steer(&mock, request, body).await;
    let token = steer("POST tokens", json!({"user": "physicist", "seconds": 60})).await;
    let token = TokenSource::fixed(token["token"].as_str().unwrap());
    let slurm = Client::builder(mock.url()).token(token).retries(0);
    let slurm = slurm.connect().await.unwrap();
    let id = slurm.submit(JobSpec::command("true")).await.unwrap();
    for (action, body, state) in [
        ("start", json!({}), JobState::Running),
        ("end", json!({"state": "TIMEOUT"}), JobState::Timeout),
        ("requeue", json!({}), JobState::Pending),
        ("finish", json!({"exit_code": 3}), JobState::Failed),
    ] {
        steer(&format!("POST jobs/{id}/{action}"), body).await;
        assert_eq!(slurm.job(id).await.unwrap()[0].state, state);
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
    let status = async || {
        send(&mock, "root", &format!("GET {path}"), None)
            .await
            .status
    };
    steer("POST requests/fail", json!({"count": 1, "status": 429})).await;
    steer("POST replies/lose", json!({"count": 1})).await;
    steer("POST replies/delay", json!({"seconds": 0.001})).await;
    assert_eq!(
        [status().await, status().await, status().await],
        [429, 502, 200]
    );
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
    for (user, path, body, status, message) in [
        (
            "physicist",
            "jobs/5/end",
            json!({"state": "TIMEOUT"}),
            403,
            "only root's token",
        ),
        ("root", "jobs/99/start", json!({}), 404, "no job 99"),
        (
            "root",
            "jobs/5/end",
            json!({}),
            400,
            "needs the key \"state\"",
        ),
        (
            "root",
            "jobs/5/end",
            json!({"state": "LATE"}),
            400,
            "cannot end as LATE",
        ),
        (
            "root",
            "jobs/5/finish",
            json!({"exit_code": 300}),
            400,
            "exit_code",
        ),
        (
            "root",
            "clock/advance",
            json!({"seconds": -1}),
            400,
            "seconds",
        ),
        (
            "root",
            "requests/fail",
            json!({"count": 1, "status": 200}),
            400,
            "not a failure",
        ),
        (
            "root",
            "daemons/slurmd/stop",
            json!({}),
            404,
            "slurmctld,slurmdbd",
        ),
    ] {
        let reply = send(&mock, user, &format!("POST /mock/{path}"), Some(&body)).await;
        let error = reply.json()["error"]
            .as_str()
            .unwrap_or_default()
            .to_owned();
        assert!(
            reply.status == status && error.contains(message),
            "{path}: {}",
            reply.text
        );
    }
    assert_eq!(
        raw::send(&mock.url(), &[], "GET /mock/clock", None)
            .await
            .status,
        401
    );
}

#[tokio::test]
async fn with_a_key_a_token_stays_the_same_across_starts() {
    let start = async || {
        Site::sample()
            .signing_key("secret")
            .start("26.05")
            .await
            .unwrap()
    };
    let (first, second) = (start().await, start().await);
    second.advance_clock(HOUR).unwrap();
    assert_eq!(first.lasting_token("root"), second.lasting_token("root"));

    let key = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&key, "secret").unwrap();
    let signing = Client::builder(first.url()).token(TokenSource::signing_key(key.path()));
    let slurm = signing.user("chemist").connect().await.unwrap();
    assert!(!slurm.jobs().await.unwrap().is_empty());
}
