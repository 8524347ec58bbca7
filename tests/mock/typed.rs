//! The typed modules read the mock's replies, in every version of every release.

#[path = "../typed/operations/mod.rs"]
mod operations;

use operations::Arguments;
use serde_json::json;
use slurmrest::{ErrorKind, mock::Site, model::JobState};

use crate::{job, serve, submit, support};

/// Routes, each with where its first record is named, and that name.
const LISTS: [(&str, &str, &str); 15] = [
    ("slurm/ping", "/pings/0/hostname", "head"),
    ("slurm/partitions", "/partitions/0/name", "batch"),
    ("slurm/nodes", "/nodes/0/name", "cn001"),
    ("slurm/jobs", "/jobs/0/name", "completed"),
    ("slurm/jobs/state", "/jobs/0/job_id", "1"),
    ("slurm/reservations", "/reservations/0/name", "maintenance"),
    ("slurm/licenses", "/licenses/0/LicenseName", "matlab"),
    ("slurm/shares", "/shares/shares/0/name", "root"),
    ("slurm/conf", "/slurm_conf/ClusterName", "alpha"),
    (
        "slurmdb/associations",
        "/associations/0/account",
        "chemistry",
    ),
    ("slurmdb/accounts", "/accounts/0/name", "chemistry"),
    ("slurmdb/users", "/users/0/name", "chemist"),
    ("slurmdb/qos", "/qos/0/name", "normal"),
    ("slurmdb/clusters", "/clusters/0/name", "alpha"),
    ("slurmdb/job/{}", "/jobs/0/steps/0/step/name", "batch"),
];

#[tokio::test]
async fn every_list_decodes() {
    let mut decoded = 0;
    for pair in support::pairs() {
        let (_mock, slurm) = serve(
            Site::sample().conf("Licenses=matlab"),
            pair.release.name,
            "physicist",
        )
        .await;
        let reads = operations::of(pair.api)
            .filter(|call| call.method == "GET" && !call.name.ends_with("_if_changed"));
        for operation in reads {
            let list = LISTS.iter().find(|(route, ..)| *route == operation.route);
            let Some((route, pointer, name)) = list else {
                continue;
            };
            let arguments = Arguments {
                segment: "1".into(),
                ..Arguments::default()
            };
            let reply = operation.call(&slurm, arguments).await;
            let reply = reply
                .unwrap_or_else(|error| panic!("{pair} {route}: {error}"))
                .json;
            let found = reply
                .pointer(pointer)
                .or(reply.pointer(&pointer.replace("qos", "QOS")));
            assert_eq!(found, Some(&(*name).into()), "{pair} {route}");
            decoded += 1;
        }
    }
    assert!(decoded > 27 * 11, "{decoded}");
}

#[tokio::test]
async fn a_refused_signal_is_an_error_in_the_versions_that_hide_it() {
    let (mock, owner) = serve(Site::sample(), "24.11", "physicist").await;
    let job = submit(&owner, job()).await;
    let other = mock.client("student").await.unwrap();
    let (api, query) = (other.v0_0_41().unwrap(), Default::default());
    let error = api.delete_job(job, &query).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Permission);
    let api = owner.v0_0_41().unwrap();
    api.delete_job(job, &query).await.unwrap();
    assert_eq!(owner.job(job).await.unwrap()[0].state, JobState::Cancelled);
}

#[tokio::test]
async fn a_qos_with_a_preemption_mode_of_its_own_is_not_written() {
    let site = Site::sample()
        .qos("both", "PreemptMode=WITHIN,CANCEL")
        .qos("within", "PreemptMode=WITHIN");
    let mock = site.start("24.11").await.unwrap();
    let api = mock.client("root").await.unwrap().v0_0_42().unwrap();
    for (name, is_written) in [("both", false), ("within", false), ("preempt", true)] {
        let qos = json!({"qos": [{"name": name, "preempt": {"mode": ["CANCEL"]}}]});
        let body = serde_json::from_value(qos).unwrap();
        let outcome = api.post_db_qos(&body).await;
        assert_eq!(outcome.is_ok(), is_written, "{name}: {outcome:?}");
    }
}
