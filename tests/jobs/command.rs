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

/// Standard error of a command that must fail.
#[track_caller]
fn refusal(replay: &Replay, arguments: &str) -> String {
    run(&mut slurmrest(replay, arguments)).failure()
}

#[tokio::test]
async fn jobs_and_nodes_are_listed_and_filtered() {
    let replay = Replay::start(pair("24.11", 42)).await;
    let listed = |arguments: &str, key: &str| {
        let entries = run(slurmrest(&replay, arguments).arg("--json")).json();
        let entries = entries.as_array().unwrap().iter();
        Vec::from_iter(entries.map(|entry| entry[key].as_str().unwrap())).join(" ")
    };
    assert_eq!(listed("jobs --name array", "id"), "7_0 7_1 7");
    assert_eq!(listed("jobs -A Physics -t all", "id"), "1 6 7_0 7_1 7");
    let states = listed("jobs --me -t r,CD", "state");
    assert_eq!(states, "COMPLETED COMPLETED RUNNING");
    let users = listed("associations -u Chemist,engineer -A ops,chemistry", "user");
    assert_eq!(users, "engineer chemist chemist");
    let names = listed("nodes cn[003-009],head -p batch", "name");
    assert_eq!(names, "cn003 cn004 head");

    let table = run(&mut slurmrest(&replay, "jobs")).success();
    assert!(table.contains("7_[2-9%1]"), "{table}");
    let said = refusal(&replay, "nodes cn[001-005] -p gpu");
    assert!(said.contains("partition gpu has none of the nodes"));
    assert!(refusal(&replay, "jobs -t runing").contains("not a job state"));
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
    let jobs = recorded.exchange("jobs").response();
    replay.answer("GET", "/slurm/v0.0.42/job/8", jobs);
    for id in ["7_2", "7_4", "8"] {
        let cancelled = recorded.exchange("cancel").response();
        replay.answer("DELETE", &format!("/slurm/v0.0.42/job/{id}"), cancelled);
    }
    assert!(refusal(&replay, "cancel 7_2 seven").contains("not a job id"));
    assert_eq!(writes(&replay).await, []);
    let complaint = refusal(&replay, "cancel 999999 7_[2-4:2%1] 8+0");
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
    let complaint = refusal(&replay, &arguments);
    assert!(complaint.contains("choose one of"), "{complaint}");
    assert!(replay.requests().await.is_empty());
}
