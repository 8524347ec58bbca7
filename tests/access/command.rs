//! `slurmrest queues`, on the recordings of 26.05.

use serde_json::json;

use crate::support::{self, Finished, Replay, jwt};

#[tokio::test(flavor = "multi_thread")]
async fn the_table_merges_qos_and_keeps_reasons_below() {
    let printed = queues("--user student --all --partition open --groups student")
        .await
        .success();
    let row = printed.lines().nth(1).unwrap().split_whitespace();
    assert!(
        row.eq(["open", "teaching*", "debug,normal*", "-", "rejected", "[1]"]),
        "{printed}"
    );
    assert!(printed.contains("[1] partition open denies account teaching"));
}

#[tokio::test(flavor = "multi_thread")]
async fn json_has_the_options_and_what_was_not_checked() {
    let answer = queues("--json --user engineer --groups a,hpcstaff -p staff -q long")
        .await
        .json();
    let [option] = &answer["options"].as_array().unwrap()[..] else {
        panic!("{answer}");
    };
    let keys = [
        "cluster",
        "account",
        "partition",
        "qos",
        "verdict",
        "reasons",
    ];
    assert_eq!(
        json!(keys.map(|key| &option[key])),
        json!(["alpha", "ops", "staff", "long", "allowed", []])
    );
    assert_eq!(answer["failures"], json!([]));
    assert!(answer["unchecked"][0].is_string());
    assert_eq!(answer["clusters"][0]["defaults"]["qos"], "preempt");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_check_shows_limits_or_fails_with_the_reason() {
    let allowed = queues("--check -p gpu").await.success();
    assert!(
        allowed.contains("cpu=16 (MaxTRESPerUser of the partition's QOS gpucap)"),
        "{allowed}"
    );
    let rejected = queues("--check -p gpu -A teaching").await;
    assert_eq!(rejected.code, Some(1));
    assert!(
        rejected
            .stdout
            .contains("partition gpu does not allow account teaching")
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn an_empty_answer_says_why() {
    let printed = queues("--user guest").await.success();
    assert!(printed.starts_with("No options: guest has no association on this cluster"));
}

async fn queues(arguments: &str) -> Finished {
    let replay = Replay::whole(support::release("26.05")).await;
    let mut command = support::slurmrest();
    command.env("SLURM_JWT", jwt::token("physicist", 600));
    support::run(
        command
            .args(["--url", &replay.url(), "queues"])
            .args(arguments.split(' ')),
    )
}
