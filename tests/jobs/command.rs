//! `slurmrest jobs`, `nodes`, `submit` and `cancel`.

use std::{fs, process::Command};

use serde_json::json;
use wiremock::ResponseTemplate;

use crate::{
    accepting,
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
        run(&mut slurmrest(&replay, "nodes cn001 -p gpu"))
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
async fn submit_prints_the_id_and_passes_on_no_token() {
    let recorded = pair("22.05", 38);
    let replay = accepting(recorded).await;
    let folder = tempfile::tempdir().unwrap();
    fs::write(
        folder.path().join("job.sh"),
        "#!/bin/sh\n#SBATCH --export=KEEP,SLURM_JWT,NEW=1\n",
    )
    .unwrap();
    let token = jwt::token("physicist", 3600);
    let submit = |arguments| {
        let mut command = slurmrest(&replay, arguments);
        command.current_dir(&folder).envs([
            ("KEEP", "1"),
            ("OTHER", "2"),
            ("SLURM_JWT_FILE", "/x"),
        ]);
        run(command.envs([
            ("SLURM_JWT", &token),
            ("COPY", &token),
            ("NORTH", &jwt::token("ada", 60)),
        ]))
    };
    let id = &recorded.exchange("submit").json()["job_id"];
    assert_eq!(submit("submit job.sh").success(), format!("{id}\n"));
    assert_eq!(
        submit("submit --export=ALL job.sh --json").json(),
        json!({"id": id.to_string()})
    );
    assert!(
        submit("submit job.sh -n 5")
            .failure()
            .contains("--ntasks comes after the script")
    );
    assert!(submit("submit missing.sh").failure().contains("missing.sh"));

    let sent = writes(&replay).await;
    let [listed, all] = [0, 1].map(|index| &sent[index].1["job"]);
    assert_eq!(sent.len(), 2);
    assert_eq!(
        (&all["name"], &all["environment"]["OTHER"]),
        (&json!("job.sh"), &json!("2"))
    );
    assert_eq!(
        json!(["KEEP", "NEW", "OTHER"].map(|name| &listed["environment"][name])),
        json!(["1", "1", null])
    );
    for job in [listed, all] {
        assert!(job["environment"].get("NORTH").is_none());
        assert!(
            !job.to_string().contains(&token) && job["environment"].get("SLURM_JWT_FILE").is_none()
        );
    }
}

#[tokio::test]
async fn cancel_takes_ranges_and_goes_on_after_a_refusal() {
    let recorded = pair("24.11", 42);
    let replay = Replay::start(recorded).await;
    replay.substitute(recorded.exchange("cancel-unknown"));
    for id in ["7_2", "7_4", "8+1"] {
        replay.answer(
            "DELETE",
            &format!("/slurm/v0.0.42/job/{id}"),
            recorded.exchange("cancel").response(),
        );
    }
    assert!(
        run(&mut slurmrest(&replay, "cancel 7_2 seven"))
            .failure()
            .contains("not a job id")
    );
    assert_eq!(writes(&replay).await, []);
    let complaint = run(&mut slurmrest(&replay, "cancel 999999 7_[2-4:2%1] 8+1")).failure();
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
