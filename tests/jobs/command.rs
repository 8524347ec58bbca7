//! `slurmrest jobs`, `nodes` and `cancel`.

use std::process::Command;

use serde_json::json;
use wiremock::ResponseTemplate;

use crate::{
    support::{self, Replay, jwt, pair, run},
    writes,
};

fn slurmrest(replay: &Replay, arguments: &str) -> Command {
    let mut command = support::slurmrest();
    command
        .env("SLURMRESTD_URL", replay.url())
        .env("SLURM_JWT", jwt::token("physicist", 3600))
        .args(arguments.split(' '));
    command
}

#[tokio::test]
async fn jobs_and_nodes_are_listed_and_filtered() {
    let replay = Replay::start(pair("24.11", 42)).await;
    let listed = |arguments, key: &str| {
        let entries = run(&mut slurmrest(&replay, arguments)).json();
        json!(
            entries
                .as_array()
                .unwrap()
                .iter()
                .map(|it| &it[key])
                .collect::<Vec<_>>()
        )
    };
    assert_eq!(
        listed("jobs --json --name array", "id"),
        json!(["7_0", "7_1", "7"])
    );
    assert_eq!(
        listed("jobs --json -A Physics -t all", "id"),
        json!(["1", "6", "7_0", "7_1", "7"])
    );
    assert_eq!(
        listed(
            "associations --json -u Chemist,engineer -A ops,chemistry",
            "user"
        ),
        json!(["engineer", "chemist", "chemist"])
    );
    assert!(
        run(&mut slurmrest(&replay, "nodes cn[001-005] -p gpu"))
            .failure()
            .contains("partition gpu has none of the nodes")
    );
    assert_eq!(
        listed("jobs --json --me -t r,CD", "state"),
        json!(["COMPLETED", "COMPLETED", "RUNNING"])
    );
    assert_eq!(
        listed("nodes --json cn[003-009],head -p batch", "name"),
        json!(["cn003", "cn004", "head"])
    );
    assert!(
        run(&mut slurmrest(&replay, "jobs"))
            .success()
            .contains("7_[2-9%1]")
    );
    assert!(
        run(&mut slurmrest(&replay, "jobs -t runing"))
            .failure()
            .contains("not a job state")
    );
}

#[tokio::test]
async fn a_jobs_name_cannot_drive_the_terminal() {
    let replay = Replay::start(pair("24.11", 42)).await;
    let jobs = json!({"errors": [], "jobs": [{"job_id": 1, "name": "\u{1b}[2J\u{9b}"}]});
    for route in ["jobs", "job/1"] {
        let reply = ResponseTemplate::new(200).set_body_json(&jobs);
        replay.answer("GET", &format!("/slurm/v0.0.42/{route}"), reply);
    }
    for arguments in ["jobs", "jobs --json", "job 1"] {
        let shown = run(&mut slurmrest(&replay, arguments)).success();
        assert!(!shown.contains(['\u{1b}', '\u{9b}']), "{shown:?}");
    }
}

#[tokio::test]
async fn cancel_takes_ranges_and_goes_on_after_a_refusal() {
    let recorded = pair("24.11", 42);
    let replay = Replay::start(recorded).await;
    replay.substitute(recorded.exchange("cancel-unknown"));
    replay.answer(
        "GET",
        "/slurm/v0.0.42/job/8",
        recorded.exchange("jobs").response(),
    );
    for route in ["job/7_2", "job/7_4", "job/8"] {
        replay.answer(
            "DELETE",
            &format!("/slurm/v0.0.42/{route}"),
            recorded.exchange("cancel").response(),
        );
    }
    assert!(
        run(&mut slurmrest(&replay, "cancel 7_2 seven"))
            .failure()
            .contains("not a job id")
    );
    assert_eq!(writes(&replay).await, []);
    let complaint = run(&mut slurmrest(&replay, "cancel 999999 7_[2-4:2%1] 8+0")).failure();
    assert!(
        complaint.contains("job 999999") && complaint.lines().count() == 1,
        "{complaint}"
    );
    assert_eq!(writes(&replay).await.len(), 4);
}

#[test]
fn a_closed_pipe_does_not_hide_a_refusal() {
    for arguments in ["cancel 999999 --json", "queues --check -p nowhere"] {
        let (_, unread) = std::io::pipe().unwrap();
        let mut command = support::slurmrest();
        command.arg("--demo").args(arguments.split(' '));
        assert_eq!(run(command.stdout(unread)).code, Some(1), "{arguments}");
    }
}

#[tokio::test]
async fn the_demo_never_reaches_a_real_server() {
    let replay = Replay::start(pair("24.11", 42)).await;
    let arguments = format!("--url {} cancel 5 --demo", replay.url());
    let complaint = run(&mut slurmrest(&replay, &arguments)).failure();
    assert!(complaint.contains("choose one of"), "{complaint}");
    assert!(replay.requests().await.is_empty());
}
