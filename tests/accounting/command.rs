//! The commands, as a process.

use std::process::Command;

use serde_json::json;
use wiremock::ResponseTemplate;

use crate::database::{Database, Run};
use crate::support::{self, Finished, Replay, pair, run};

const THAT_DAY: &str = "history -S 2023-11-14 -E 2023-11-16";

fn command(replay: &Replay) -> Command {
    let mut command = support::slurmrest();
    command
        .env("SLURMRESTD_URL", replay.url())
        .envs([("SLURM_JWT", "unchecked"), ("SLURM_USER_NAME", "root")]);
    command
}

fn slurmrest(replay: &Replay, arguments: &str) -> Finished {
    run(command(replay).args(arguments.split(' ')))
}

fn named(names: &[&'static str]) -> Vec<Run> {
    let run = |(id, &name)| Run {
        id,
        name,
        end: Some(1),
        ..Run::default()
    };
    (1..).zip(names).map(run).collect()
}

#[tokio::test]
async fn csv_holds_no_formula_and_no_escape() {
    let names = [
        "=1+1",
        " @SUM(A1)",
        "-2",
        "a;+3",
        "x,\"y\"\n=z\x1b[2J",
        "a-b",
    ];
    let database = Database::start(named(&names)).await;
    let text = slurmrest(&database.replay, &format!("{THAT_DAY} --csv")).success();
    let mut reader = csv::Reader::from_reader(text.as_bytes());
    let found: Vec<_> = (reader.records())
        .map(|row| row.unwrap()[2].to_owned())
        .collect();
    assert_eq!(found[..4], ["'=1+1", "' @SUM(A1)", "'-2", "a;'+3"]);
    assert!(found[4].starts_with("x,\"y\"") && !found[4].contains(['\n', '\x1b']));
    assert_eq!(found[5], "a-b");
}

#[tokio::test]
async fn json_is_one_document_of_any_length_and_a_failure_is_none() {
    let arguments = format!("{THAT_DAY} --json");
    for count in [0, 1, 450] {
        let database = Database::start(named(&vec!["job"; count])).await;
        let printed = slurmrest(&database.replay, &arguments).json();
        assert_eq!(printed.as_array().unwrap().len(), count);
    }
    let database = Database::start(named(&["a", "b"])).await;
    database.table.lock().unwrap().most = Some(1);
    let finished = slurmrest(&database.replay, &arguments);
    assert_eq!(finished.stdout, "");
    assert!(finished.failure().contains("7006"));
}

#[tokio::test]
async fn a_misspelt_state_is_refused() {
    let database = Database::start(Vec::new()).await;
    let said = slurmrest(&database.replay, "history --state faild").failure();
    assert!(said.contains("not a job state") && said.contains("FAILED"));
}

#[tokio::test]
async fn times_follow_the_local_zone_through_its_changes() {
    let database = Database::start(Vec::new()).await;
    // 02:30 did not happen in March, and happened twice in October.
    for (typed, unix) in [
        ("2023-03-26T02:30", 1679794200),
        ("2023-10-29T02:30", 1698539400),
    ] {
        let mut command = command(&database.replay);
        command.env("TZ", "CET-1CEST,M3.5.0,M10.5.0/3");
        run(command.args(["history", "-S", typed, "-E", &typed.replace("T02", "T05")])).success();
        let requests = database.replay.requests().await.join("\n");
        assert!(
            requests.contains(&format!("start_time=uts{unix}")),
            "{requests}"
        );
    }
}

#[tokio::test]
async fn eff_prints_null_for_what_was_not_measured() {
    let replay = Replay::start(pair("24.11", 42)).await;
    for id in [1, 5, 77] {
        let jobs = pair("24.11", 42).exchange("jobs").response();
        replay.answer("GET", &format!("/slurm/v0.0.42/job/{id}"), jobs);
    }
    let done = slurmrest(&replay, "eff 1 --json").json();
    assert!((done["cpu_seconds"].as_f64().unwrap() - 1.440).abs() < 0.001);
    assert_eq!(done["memory_bytes"], 204_787_712);

    let running = slurmrest(&replay, "eff 5 --json").json();
    for key in [
        "cpu_seconds",
        "cpu_efficiency",
        "memory_bytes",
        "memory_efficiency",
    ] {
        assert_eq!(running.get(key), Some(&json!(null)), "{key}");
    }
    let said = slurmrest(&replay, "eff 77").failure();
    assert!(said.contains("neither the controller nor accounting has job 77"));
}

#[tokio::test]
async fn the_tree_is_shown_where_the_site_hides_accounts() {
    let replay = Replay::start(pair("24.11", 42)).await;
    let open = slurmrest(&replay, "tree --json").json();
    let denied = json!({"accounts": [], "errors": [{"error_number": 2002}]});
    let denied = ResponseTemplate::new(500).set_body_json(denied);
    replay.answer("GET", "/slurmdb/v0.0.42/accounts", denied);
    let private = slurmrest(&replay, "tree --json").json();
    assert_eq!(private[5]["account"], open[5]["account"]);
    assert_eq!(open[0]["coordinators"], json!([]));
    assert_eq!(private[0].get("coordinators"), Some(&json!(null)));
}

#[tokio::test]
async fn a_branch_keeps_the_accounts_above_it() {
    let replay = Replay::start(pair("24.11", 42)).await;
    for command in ["shares", "tree"] {
        let line = format!("{command} -u physicist -A science --json");
        let rows = slurmrest(&replay, &line).json();
        let accounts: Vec<_> = (rows.as_array().unwrap().iter())
            .map(|row| &row["account"])
            .collect();
        assert_eq!(accounts, ["root", "science", "physics", "physics"]);
        let said = slurmrest(&replay, &format!("{command} -u nobody")).failure();
        assert!(said.contains("no such user"), "{said}");
    }
}

#[tokio::test]
async fn a_job_has_local_times_and_names_a_source_that_is_missing() {
    let replay = Replay::start(pair("24.11", 42)).await;
    let submitted = |zone| {
        let shown = run(command(&replay).env("TZ", zone).args(["job", "1"])).success();
        let line = shown.lines().find_map(|row| row.strip_prefix("Submitted"));
        chrono::NaiveDateTime::parse_from_str(line.unwrap().trim(), "%F %T").unwrap()
    };
    let jobs = pair("24.11", 42).exchange("jobs").response();
    replay.answer("GET", "/slurm/v0.0.42/job/1", jobs);
    assert_eq!((submitted("JST-9") - submitted("UTC")).num_hours(), 9);
    assert_eq!(slurmrest(&replay, "job 1").stderr, "");

    replay.answer("GET", "/slurmdb/v0.0.42/jobs", ResponseTemplate::new(403));
    let finished = slurmrest(&replay, "job 1");
    assert!(finished.stderr.contains("accounting cannot be asked"));
    finished.success();

    replay.restore();
    replay.answer("GET", "/slurm/v0.0.42/job/1", ResponseTemplate::new(403));
    let finished = slurmrest(&replay, "job 1");
    assert!(finished.stderr.contains("this comes from accounting"));
    assert!(finished.success().contains("COMPLETED"));
}
