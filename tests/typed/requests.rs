//! What the typed modules send, and what they refuse to send.

use serde_json::{Value, json};
use slurmrest::{ErrorKind, model::Timestamp, typed::Number, v0_0_38, v0_0_42};
use wiremock::ResponseTemplate;

use crate::common::{Replay, pair, pairs};
use crate::operations::{self, call};
use crate::{connect, serve};

async fn last_request(replay: &Replay) -> String {
    replay.requests().await.pop().unwrap()
}

fn names(names: &[&str]) -> Option<Vec<String>> {
    Some(names.iter().map(ToString::to_string).collect())
}

#[tokio::test]
async fn a_version_that_the_server_lacks_is_refused() {
    let (_replay, client) = serve(pair("24.11", 42)).await;
    let error = client.v0_0_45().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unsupported);
    assert!(error.to_string().contains("v0.0.45"), "{error}");
}

#[tokio::test]
async fn a_client_that_was_only_built_answers_alike_before_and_after_its_first_call() {
    let replay = Replay::start(pair("24.11", 42)).await;
    let client = replay.client_builder().build().unwrap();
    for _ in 0..2 {
        let error = client.v0_0_45().unwrap().get_ping().await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Unsupported);
        assert!(
            error.to_string().contains("does not offer API v0.0.45"),
            "{error}"
        );
    }
}

#[tokio::test]
async fn a_filter_that_slurm_would_ignore_or_misread_is_not_sent() {
    let (replay, client) = serve(pair("24.11", 40)).await;
    let before = replay.requests().await;
    for (name, query, named) in [
        ("get_db_jobs", json!({"exit_code": 3}), "`exit_code`"),
        ("get_db_jobs", json!({"cpus_max": 4}), "`cpus_min`"),
        ("get_db_jobs", json!({"reason": ["Licenses"]}), "`reason`"),
        ("get_db_jobs", json!({"account": [""]}), "`account`"),
        ("get_db_associations", json!({"qos": ["normal"]}), "QOS ids"),
    ] {
        let error = call(&client, 40, name, "", query).await.unwrap_err();
        assert!(error.to_string().contains(named), "{error}");
    }
    assert_eq!(replay.requests().await, before);
}

#[tokio::test]
async fn what_crashes_a_patch_level_is_sent_only_to_the_others() {
    for (release, is_sent) in [("24.05.1", false), ("24.05.2", true)] {
        let replay = Replay::start(pair("24.05", 41)).await;
        let meta = json!({"meta": {"slurm": {"release": release}}});
        let reply = ResponseTemplate::new(200).set_body_json(meta);
        for (method, route) in [
            ("GET", "/slurmdb/v0.0.41/clusters"),
            ("GET", "/slurm/v0.0.41/shares"),
            ("POST", "/slurmdb/v0.0.41/users_association"),
        ] {
            replay.answer(method, route, reply.clone());
        }
        let client = connect(&replay, 0).await;
        for (name, input) in [
            ("get_shares", Value::Null),
            ("post_db_users_association", json!({"user": {}})),
        ] {
            let outcome = call(&client, 41, name, "", input).await;
            let refusal = outcome.err().map(|error| error.kind());
            assert_eq!(
                refusal,
                (!is_sent).then_some(ErrorKind::Unsupported),
                "{name}"
            );
            assert_eq!(last_request(&replay).await.ends_with("/clusters"), !is_sent);
        }
    }
}

#[tokio::test]
async fn wckey_requests_are_sent_only_to_patch_levels_that_survive_them() {
    let listing = ("get_db_wckeys", json!({"only_defaults": true}));
    let adding = (
        "post_db_users_association",
        json!({"user": {"default": {"wckey": "a"}}, "association_condition": {"wckeys": ["a"]}}),
    );
    for (release, (name, input), is_sent) in [
        ("25.05.2", &listing, false),
        ("25.05.3", &listing, true),
        ("23.11.3", &adding, false),
        ("23.11.4", &adding, true),
    ] {
        let replay = Replay::start(pair("24.11", 40)).await;
        let meta = json!({"meta": {"slurm": {"release": release}}});
        let reply = ResponseTemplate::new(200).set_body_json(meta);
        replay.answer("GET", "/slurmdb/v0.0.40/clusters", reply);
        let client = connect(&replay, 0).await;
        let _ = call(&client, 40, name, "", input.clone()).await;
        let was_sent = !last_request(&replay).await.ends_with("/clusters");
        assert_eq!(was_sent, is_sent, "{release} {name}");
    }
}

#[tokio::test]
async fn a_name_that_a_patch_level_would_cut_short_is_sent_only_to_the_others() {
    for (release, is_sent) in [("26.05.1", false), ("26.05.2", true)] {
        let replay = Replay::start(pair("26.05", 45)).await;
        let meta = json!({"meta": {"slurm": {"release": release}}});
        let reply = ResponseTemplate::new(200).set_body_json(meta);
        replay.answer("GET", "/slurmdb/v0.0.45/clusters", reply);
        let client = connect(&replay, 0).await;
        let _ = call(&client, 45, "delete_db_user", "a@b", Value::Null).await;
        assert_eq!(last_request(&replay).await.starts_with("DELETE"), is_sent);
    }
}

#[tokio::test]
async fn a_body_has_only_the_fields_that_were_set() {
    let (replay, client) = serve(pair("24.11", 42)).await;
    replay.answer(
        "POST",
        "/slurm/v0.0.42/job/7",
        pair("24.11", 42).exchange("ping").response(),
    );
    let update = v0_0_42::JobDescription {
        comment: Some(String::new()),
        flags: Some(Vec::new()),
        hold: Some(false),
        time_limit: Some(Number::Infinite),
        ..Default::default()
    };
    client
        .v0_0_42()
        .unwrap()
        .post_job(7, &update)
        .await
        .unwrap();
    let request = replay
        .server
        .received_requests()
        .await
        .unwrap()
        .pop()
        .unwrap();
    assert_eq!(
        request.body_json::<Value>().unwrap(),
        json!({"comment": "", "flags": [], "hold": false,
               "time_limit": {"set": false, "infinite": true, "number": 0}})
    );
}

#[tokio::test]
async fn a_list_is_spelt_as_its_version_reads_it() {
    let (replay, client) = serve(pair("22.05", 38)).await;
    let query = v0_0_38::DbJobsQuery {
        skip_steps: true,
        start_time: Timestamp::from_unix(1_700_000_000),
        step: names(&["1", "8+1"]),
        ..Default::default()
    };
    client.v0_0_38().unwrap().get_db_jobs(&query).await.unwrap();
    assert_eq!(
        last_request(&replay).await,
        "GET /slurmdb/v0.0.38/jobs?skip_steps=true&start_time=uts1700000000&step=1%2C8%2B1"
    );

    let (replay, client) = serve(pair("24.11", 42)).await;
    let query = v0_0_42::DbJobsQuery {
        step: names(&["1", "8+1"]),
        ..Default::default()
    };
    client.v0_0_42().unwrap().get_db_jobs(&query).await.unwrap();
    assert_eq!(
        last_request(&replay).await,
        "GET /slurmdb/v0.0.42/jobs?step=1&step=8%2B1"
    );
}

#[tokio::test]
async fn an_empty_list_does_not_become_a_read_of_everything() {
    let (_replay, client) = serve(pair("24.11", 42)).await;
    let query = v0_0_42::DbJobsQuery {
        users: names(&[]),
        ..Default::default()
    };
    let error = client
        .v0_0_42()
        .unwrap()
        .get_db_jobs(&query)
        .await
        .unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidInput);
}

#[tokio::test]
async fn a_get_that_changes_state_is_sent_once() {
    let replay = Replay::start(pair("26.05", 45)).await;
    let client = connect(&replay, 1).await;
    for (name, route, attempts) in [
        ("get_diag", "/slurm/v0.0.45/diag", 2),
        ("get_reconfigure", "/slurm/v0.0.45/reconfigure", 1),
        ("get_job_requeue", "/slurm/v0.0.45/job/7/requeue", 1),
    ] {
        replay.answer("GET", route, ResponseTemplate::new(504));
        let error = call(&client, 45, name, "7", Value::Null).await.unwrap_err();
        let sent = replay
            .requests()
            .await
            .iter()
            .filter(|path| path.ends_with(route))
            .count();
        assert_eq!(
            (sent, error.may_have_applied()),
            (attempts, attempts == 1),
            "{name}"
        );
    }
}

/// Inputs that Slurm would apply to everything, or to more than was meant.
fn unfiltered(api: u8, operation: &str) -> Vec<Value> {
    let mut inputs = vec![json!({})];
    inputs.extend(match (operation, api) {
        ("delete_db_association", 37) => {
            vec![
                json!({"cluster": "alpha"}),
                json!({"account": "physics", "user": ""}),
            ]
        }
        ("delete_db_association" | "delete_db_associations", _) => vec![
            json!({"cluster": ["alpha"]}),
            json!({"user": []}),
            json!({"user": [""]}),
            json!({"user": [" , "]}),
            json!({"account": ["physics"], "user": []}),
            json!({"account": ["physics"], "user": ["chemist", ""]}),
            json!({"account": ["physics"], "cluster": [""]}),
            match api {
                ..40 => json!({"user": ["null"]}),
                40 | 41 => json!({"with_deleted": true}),
                42.. => json!({"include_deleted_associations": true}),
            },
        ],
        ("delete_jobs", _) => vec![
            json!({"signal": "KILL", "flags": ["HURRY"]}),
            json!({"job_state": ["RUNNING"]}),
            json!({"usr_name": "chemist"}),
            json!({"user_name": ""}),
            json!({"jobs": [], "partition": "debug"}),
        ],
        ("post_db_jobs", _) => vec![json!({"job_id_list": [], "job_rec": {"extra": "x"}})],
        ("post_jobs_requeue", _) => vec![json!({"flags": ["Hold"]}), json!({"jobs": [""]})],
        ("post_nodes", _) => vec![json!({"state": ["DOWN"]}), json!({"name": []})],
        _ => panic!("{operation} is a bulk operation without a test"),
    });
    inputs
}

#[tokio::test]
async fn a_bulk_operation_without_a_filter_is_not_sent() {
    for api in 37..=45 {
        let (replay, client) = serve(pairs().find(|pair| pair.api == api).unwrap()).await;
        let before = replay.requests().await;
        let bulk = operations::of(api).filter(|operation| {
            (operation.method == "DELETE" && !operation.route.contains("{}"))
                || ["post_db_jobs", "post_jobs_requeue", "post_nodes"].contains(&operation.name)
        });
        for name in bulk.map(|operation| operation.name) {
            for input in unfiltered(api, name) {
                let error = call(&client, api, name, "", input.clone())
                    .await
                    .unwrap_err();
                assert_eq!(
                    error.kind(),
                    ErrorKind::InvalidInput,
                    "v{api} {name} {input}"
                );
            }
        }
        for operation in operations::of(api).filter(|operation| operation.route.contains("{}")) {
            let error = call(&client, api, operation.name, "", Value::Null)
                .await
                .unwrap_err();
            assert_eq!(
                error.kind(),
                ErrorKind::InvalidInput,
                "v{api} {}",
                operation.name
            );
        }
        assert_eq!(replay.requests().await, before);
    }
}

#[tokio::test]
async fn a_task_is_not_cancelled_where_its_whole_array_would_be() {
    for (release, api, is_sent) in [
        ("23.02", 38, true),
        ("23.02", 39, false),
        ("24.05", 41, false),
        ("24.11", 41, true),
    ] {
        let (replay, client) = serve(pair(release, api)).await;
        let route = format!("/slurm/v0.0.{api}/job/7_1");
        replay.answer(
            "DELETE",
            &route,
            pair(release, api).exchange("cancel").response(),
        );
        let outcome = call(&client, api, "delete_job", "7_1", Value::Null).await;
        assert_eq!(outcome.is_ok(), is_sent, "{release} v{api}: {outcome:?}");
        assert_eq!(last_request(&replay).await.starts_with("DELETE"), is_sent);
    }
}

#[tokio::test]
async fn a_reply_that_is_not_from_slurm_is_no_empty_list() {
    let (replay, client) = serve(pair("24.11", 42)).await;
    let of_a_proxy = ResponseTemplate::new(200).set_body_json(json!({"status": "ok"}));
    replay.answer("GET", "/slurm/v0.0.42/jobs", of_a_proxy);
    let error = call(&client, 42, "get_jobs", "", Value::Null)
        .await
        .unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Decode);
}
