//! Rules that the default site does not use. The live suite holds them against `sbatch`.

use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use slurmrest::{
    access::{
        Combination, Rule, Snapshot, UserAccess,
        Verdict::{self, *},
    },
    model::{Association, Enforcement, Partition, Qos},
};

#[test]
fn alternates_are_followed_and_cycles_end() {
    let user = ann(
        "24.11",
        "associations",
        json!([
            {"name": "tail", "state": "DRAIN", "alternate": "ring"},
            {"name": "ring", "state": "INACTIVE", "alternate": "ring"},
            {"name": "lost", "state": "DRAIN", "alternate": "nosuch"},
            {"name": "old", "state": "INACTIVE", "alternate": "older"},
            {"name": "older", "state": "DRAIN", "alternate": "new"},
            {"name": "new"},
        ]),
    );
    assert_eq!(refusal(&user, "tail", "normal"), Some(Rule::PartitionState));
    assert_eq!(refusal(&user, "lost", "normal"), Some(Rule::Partition));
    let moved = user.check(Combination::default().partition("old"));
    assert_eq!(
        (moved.verdict, moved.given.partition.as_deref()),
        (Allowed, Some("new"))
    );
}

#[test]
fn account_lists_follow_the_release_and_the_enforcement() {
    let partitions = json!([
        {"name": "parent", "allow_accounts": ["science"]},
        {"name": "gone", "allow_accounts": ["nosuch"]},
        {"name": "fallback", "allow_accounts": ["nosuch"], "deny_accounts": ["science"]},
        {"name": "both", "allow_accounts": ["physics"], "deny_accounts": ["physics"]},
    ]);
    let strict = "associations,partitions";
    let cases = [
        ("22.05", strict, [Rejected, Rejected, Rejected, Allowed]),
        ("22.05", "none", [Blocked, Blocked, Blocked, Allowed]),
        ("23.02", strict, [Allowed, Allowed, Rejected, Allowed]),
        (
            "23.02",
            "associations",
            [Allowed, Allowed, Blocked, Allowed],
        ),
        ("23.02", "partitions", [Allowed; 4]),
    ];
    for (release, enforcement, expected) in cases {
        let user = ann(release, enforcement, partitions.clone());
        let found =
            ["parent", "gone", "fallback", "both"].map(|name| verdict(&user, name, "normal"));
        assert_eq!(found, expected, "{release} {enforcement}");
    }
}

#[test]
fn limits_that_stop_every_job_decide_the_verdict() {
    let partitions = json!([{"name": "plain"}, {"name": "lifted", "qos": "roomy"}]);
    let user = ann("24.11", "limits", partitions.clone());
    let verdicts =
        |partition| ["closed", "idle", "denying"].map(|qos| verdict(&user, partition, qos));
    assert_eq!(verdicts("plain"), [Rejected, Blocked, Rejected]);
    // The first level to set a limit wins, even over a stricter one.
    assert_eq!(verdicts("lifted"), [Allowed; 3]);
    assert_eq!(
        verdict(&ann("24.11", "associations", partitions), "plain", "closed"),
        Allowed
    );
}

#[test]
fn a_least_size_leaves_the_option_on_the_form() {
    let partitions = json!([{"name": "wide", "min_nodes": 2}, {"name": "plain"}]);
    let user = ann("24.11", "limits,partitions", partitions.clone());
    assert_eq!(verdict(&user, "plain", "gpu"), Unknown);
    assert_eq!(verdict(&user, "wide", "normal"), Unknown);
    assert_eq!(
        verdict(&ann("22.05", "partitions", partitions), "wide", "normal"),
        Allowed
    );
}

#[test]
fn a_lax_site_replaces_the_account() {
    let user = ann("24.11", "none", json!([{"name": "plain"}]));
    let choice = user.check(Combination::default().partition("plain").account("science"));
    assert_eq!(
        (choice.verdict, choice.given.account.as_deref()),
        (Allowed, Some("physics"))
    );
}

#[test]
fn a_default_qos_outside_the_list_is_discarded() {
    let user = ann("24.11", "qos", json!([{"name": "plain"}]));
    assert_eq!(user.defaults().qos.as_deref(), Some("normal"));
}

#[test]
fn enforcement_reads_as_in_slurm_conf() {
    let read = |text: &str| {
        text.parse::<Enforcement>()
            .map(|enforced| enforced.to_string())
    };
    assert_eq!(read("Safe, nosteps").unwrap(), "associations,limits");
    assert_eq!(read("none").unwrap(), "none");
    assert!(read("limit").is_err());
}

/// A user in physics, which is below science.
fn ann(release: &str, enforcement: &str, partitions: Value) -> UserAccess {
    let mut plain = Partition::default();
    (plain.total_nodes, plain.flags) = (4, Some(Vec::new()));
    let associations = json!([
        {"account": "root"},
        {"account": "science", "parent": "root"},
        {"account": "physics", "parent": "science"},
        {"account": "physics", "user": "ann", "is_default": true,
         "qos": ["idle", "normal"], "default_qos": "gpu"},
    ]);
    let qos = json!([
        {"name": "normal"},
        {"name": "closed", "limits": {"max_submit_jobs_per_user": 0}},
        {"name": "idle", "limits": {"max_tres": {"cpu": 0}}},
        {"name": "denying", "flags": ["DenyOnLimit"], "limits": {"max_tres": {"cpu": 0}}},
        {"name": "roomy", "limits": {"max_submit_jobs_per_user": 9, "max_tres": {"cpu": 9}}},
        {"name": "gpu", "flags": ["DenyOnLimit"], "limits": {"min_tres": {"gres/gpu": 1}}},
    ]);
    Snapshot::builder(release.parse().unwrap())
        .partitions(like(plain, partitions))
        .accounting(
            like(Association::default(), associations),
            like(Qos::default(), qos),
        )
        .enforcement(enforcement.parse().unwrap())
        .build()
        .user("ann")
}

/// Copies of `base`, each with some fields changed.
fn like<T: Serialize + DeserializeOwned>(base: T, changes: Value) -> Vec<T> {
    fn merge(base: &mut Value, change: &Value) {
        match change.as_object() {
            Some(fields) => fields
                .iter()
                .for_each(|(key, value)| merge(&mut base[key], value)),
            None => *base = change.clone(),
        }
    }
    let changed = |change| {
        let mut value = json!(base);
        merge(&mut value, change);
        serde_json::from_value(value).unwrap()
    };
    changes.as_array().unwrap().iter().map(changed).collect()
}

fn verdict(user: &UserAccess, partition: &str, qos: &str) -> Verdict {
    user.check(Combination::default().partition(partition).qos(qos))
        .verdict
}

fn refusal(user: &UserAccess, partition: &str, qos: &str) -> Option<Rule> {
    let choice = user.check(Combination::default().partition(partition).qos(qos));
    choice.refusal().map(|reason| reason.rule)
}
