//! Raw requests: how a path is read, and what is refused unsent.

use serde_json::json;
use slurmrest::{ErrorKind, mock::Site, model::JobState};

#[tokio::test]
async fn a_raw_request_reads_and_writes_in_slurms_own_terms() {
    let mock = Site::sample().start("24.11").await.unwrap();
    let slurm = mock.client("root").await.unwrap();
    let body = json!({"comment": "by hand"});
    let sent = slurm.raw_request("post", "/slurm/v0.0.41/job/5/", &[], Some(&body));
    sent.await.unwrap();
    let query = [("flags", "ALL,DETAIL")];
    let reply = slurm.raw_request("GET", "slurm/job/5", &query, None).await;
    assert_eq!(reply.unwrap()["jobs"][0]["comment"], "by hand");
    let request = mock.requests().pop().unwrap();
    assert_eq!(request.path, "/slurm/v0.0.42/job/5");
    assert_eq!(request.query, [("flags".into(), "ALL,DETAIL".into())]);

    let missing = slurm.raw_request("GET", "slurm/job/999", &[], None).await;
    assert_eq!(missing.unwrap_err().kind(), ErrorKind::NotFound);
}

#[tokio::test]
async fn a_harmful_or_malformed_request_is_refused_unsent() {
    let mock = Site::sample().start("23.11").await.unwrap();
    let slurm = mock.client("root").await.unwrap();
    let empty_qos = json!({"associations": [{"account": "physics", "qos": [""]}]});
    let body = Some(&empty_qos);
    for (method, path, body, cause) in [
        ("PUT", "slurm/ping", None, "not GET, POST or DELETE"),
        ("GET", "slurm", None, "not a path"),
        ("GET", "http://localhost/slurm/ping", None, "not a path"),
        ("GET", "slurm/job/5?flags=ALL", None, "not a path"),
        ("GET", "slurm/job/..", None, "not a name"),
        ("GET", "slurm/ping", body, "takes no body"),
        ("POST", "slurm/job/5", None, "needs a body"),
        ("POST", "slurmdb/associations", body, "would crash"),
        ("DELETE", "slurm/v0.0.40/job/7_1", None, "the whole job"),
        ("DELETE", "slurm/v0.0.40/jobs/", None, "cancel_matching"),
        ("DELETE", "slurm/v0.0.40//jobs", None, "not a path"),
        ("DELETE", "slurmdb/associations", None, "remove_association"),
        ("DELETE", "slurmdb/Associations", None, "not a path"),
    ] {
        let error = slurm.raw_request(method, path, &[], body).await;
        let error = error.unwrap_err().to_string();
        assert!(error.contains(cause), "{method} {path}: {error}");
    }
    assert!(mock.requests().iter().all(|sent| sent.method == "GET"));
    assert_eq!(slurm.job(5).await.unwrap()[0].state, JobState::Running);
}
