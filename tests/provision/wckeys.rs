//! Users' wckeys. The conformance scenario compares the same writes with sacctmgr.

use serde_json::{Value, json};
use slurmrest::{
    Client, ErrorKind,
    provision::{Declaration, Plan, Record},
};

use crate::{apply, assert_fails, plan, planned, rows, sample, titles, writes};

const FILE: &str = "
users:
  - {name: chemist, wckeys: [assay, Grant], default_wckey: grant}
  - {name: student, wckeys: [course, grant]}
  - {name: guest, account: ops, WCKeys: [course]}";

/// The exported wckeys and default wckey of a user.
async fn exported(slurm: &Client, user: &str) -> Value {
    let export = serde_json::to_value(slurm.export().await.unwrap()).unwrap();
    let mut entries = export["users"].as_array().unwrap().iter();
    let entry = entries.find(|entry| entry["name"] == user).unwrap();
    json!([entry["wckeys"], entry["default_wckey"]])
}

#[tokio::test]
async fn wckeys_are_added_and_exported() {
    for release in ["22.05", "23.02", "23.11", "24.11", "26.05"] {
        let (_mock, slurm) = sample(release).await;
        apply(&slurm, FILE).await;
        for (user, expected) in [
            ("chemist", json!([["assay", "grant"], "grant"])),
            ("student", json!([["course", "grant"], "course"])),
            ("guest", json!([["course"], "course"])),
        ] {
            assert_eq!(exported(&slurm, user).await, expected, "{release}");
        }
        let export = slurm.export().await.unwrap().to_string();
        assert!(planned(&slurm, &export).await.is_empty(), "{release}");
    }
}

#[tokio::test]
async fn a_wckey_is_removed_in_one_request_once_nobody_keeps_it() {
    let (mock, slurm) = sample("26.05").await;
    apply(&slurm, FILE).await;
    let grant_of = |user: &str| Record::Wckey {
        user: user.into(),
        name: "grant".into(),
    };
    let declaration = Declaration::default().absent(&grant_of("student"));
    let refused = slurm.plan(&declaration).await;
    assert_fails(refused, ErrorKind::Unsupported, "take it from chemist");

    let declaration = declaration.absent(&grant_of("chemist"));
    let error = slurm.plan(&declaration).await.unwrap_err();
    assert!(error.to_string().contains("name another"), "{error}");

    let declaration = declaration.default_wckey("chemist", "assay");
    let handed_on = declaration.clone().wckey("engineer", "grant");
    let error = slurm.plan(&handed_on).await.unwrap_err();
    assert!(error.to_string().contains("from engineer"), "{error}");

    let plan = slurm.plan(&declaration).await.unwrap();
    assert_eq!(
        titles(&plan),
        [
            "change user chemist",
            "remove wckey grant of user chemist",
            "remove wckey grant of user student"
        ]
    );
    let stored: Plan = serde_json::from_value(json!(plan)).unwrap();
    mock.clear_requests();
    let stored = stored.with_declaration(&declaration);
    slurm.apply(&stored, |_| {}).await.into_result().unwrap();
    assert_eq!(writes(&mock), 2);
    let expected = json!([["assay"], "assay"]);
    assert_eq!(exported(&slurm, "chemist").await, expected);
}

#[tokio::test]
async fn a_default_is_not_moved_before_23_11() {
    let (_mock, slurm) = sample("23.02").await;
    apply(&slurm, FILE).await;
    for name in ["assay", "new"] {
        let file = format!("users: [{{name: chemist, default_wckey: {name}}}]");
        let error = plan(&slurm, &file).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Unsupported, "{error}");
    }
}

#[tokio::test]
async fn a_new_default_replaces_the_old_one() {
    for (release, requests) in [("23.11.0", 2), ("26.05", 1)] {
        let (mock, slurm) = sample(release).await;
        apply(&slurm, FILE).await;
        mock.clear_requests();
        apply(&slurm, "users: [{name: guest, default_wckey: new}]").await;
        assert_eq!(writes(&mock), requests, "{release}");
        let expected = json!([["course", "new"], "new"]);
        assert_eq!(exported(&slurm, "guest").await, expected, "{release}");
    }
}

#[tokio::test]
async fn others_than_operators_can_export_but_not_plan_wckeys() {
    let (mock, slurm) = sample("26.05").await;
    apply(&slurm, FILE).await;
    let chemist = mock.client("chemist").await.unwrap();
    assert_eq!(exported(&chemist, "chemist").await, json!([null, null]));
    let error = plan(&chemist, FILE).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Permission);
}

#[tokio::test]
async fn unclear_entries_are_refused() {
    let (_mock, slurm) = sample("26.05").await;
    let cases = "
        wckeys: [] | is empty
        wckeys: | is empty
        default_wckey: '' | name of one wckey
        wckeys: [a], state: absent | mark only that
        wckeys: ['*a'] | may not begin with *
        wckeys: [\"a'b\"] | may not hold
        wckeys: [{name: a, state: absent}], default_wckey: a | both
        default_wckey: a}, {name: chemist, default_wckey: b | another";
    for [keys, cause] in rows(cases) {
        let file = format!("users: [{{name: chemist, {keys}}}]");
        assert_fails(plan(&slurm, &file).await, ErrorKind::InvalidInput, cause);
    }
}
