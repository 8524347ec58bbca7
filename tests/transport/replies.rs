//! A failure is never an empty list, and one odd value never costs the list.

use serde_json::json;
use slurmrest::ErrorKind::{self, *};
use slurmrest::Result;
use slurmrest::model::{Limit, Partition};
use wiremock::ResponseTemplate;

use crate::{PARTITIONS, site, support};

#[tokio::test]
async fn errors_count_whatever_the_status() {
    let cases = [
        (
            200,
            json!([{"error_number": 2002, "error": "Access/permission denied"}]),
            Permission,
        ),
        (
            200,
            json!([{"error_number": 0, "error": "No error", "description": "odd"}]),
            Rejected,
        ),
        (200, json!([{}]), Rejected),
        (200, json!([{"errno": 2002}]), Permission),
        (
            200,
            json!([{"error_number": 9003}, {"error_number": 2002}]),
            Permission,
        ),
        (500, json!([{"error_number": 2066}]), Rejected),
        (422, json!([{"error_number": 1800}]), Unavailable),
        (
            400,
            json!([{"error_number": -1}, {"error_number": 9001}]),
            Rejected,
        ),
        (422, json!([{"error_number": 2007}]), Unavailable),
        (
            422,
            json!([{"error_number": 9000, "description": "failed without a result"}]),
            Unavailable,
        ),
        (502, json!([]), Unavailable),
        // The controller answers a ping, so this is how it keeps its partitions private.
        (500, json!([]), Permission),
    ];
    for (status, errors, kind) in cases {
        let body = json!({"partitions": [], "errors": errors});
        assert_fails(status, &body.to_string(), kind).await;
    }
}

#[tokio::test]
async fn a_reply_that_is_not_slurms_list_is_an_error() {
    let page = "<html><head><title>Sign in</title></head><body>Who are you?</body></html>";
    let cases = [
        (200, "", Decode),
        (200, "Authentication failure", Decode),
        (200, page, Decode),
        (200, "[]", Decode),
        (200, "null", Decode),
        (200, "{}", Decode),
        (200, r#"{"errors": [], "warnings": []}"#, Decode),
        (200, r#"{"errors": [], "partitions": null}"#, Decode),
        (200, r#"{"errors": [], "partitions": {}}"#, Decode),
        (200, r#"{"errors": "many", "partitions": []}"#, Decode),
        (200, r#"{"errors": [], "partitions": []}<html>"#, Decode),
        (200, r#"{"partitions": []"#, Decode),
        (304, "", Rejected),
        (400, "Bad request", Rejected),
        (401, "Authentication failure", Authentication),
        (
            500,
            "Authentication does not apply to request",
            Authentication,
        ),
        (500, "Unspecified error", Rejected),
        (403, page, Permission),
        (500, "", Unavailable),
        (500, r#"{"partitions": []}"#, Unavailable),
        (502, page, Unavailable),
        (503, r#"{"message": "no healthy upstream"}"#, Unavailable),
    ];
    for (status, body, kind) in cases {
        assert_fails(status, body, kind).await;
    }
}

#[tokio::test]
async fn a_list_cut_anywhere_is_an_error() {
    let replay = site().await;
    let slurm = replay.client().await;
    let whole = support::pair("24.11", 42)
        .exchange("partition")
        .body
        .trim_ascii_end();
    for length in (0..whole.len()).rev().step_by(17) {
        replay.answer(
            "GET",
            PARTITIONS,
            ResponseTemplate::new(200).set_body_bytes(&whole[..length]),
        );
        assert_eq!(
            slurm.partitions().await.unwrap_err().kind(),
            Decode,
            "{length} bytes"
        );
    }
}

#[tokio::test]
async fn nothing_matched_is_an_empty_list() {
    let errors = json!([{"error_number": 9003, "error": "Nothing found with query"}]);
    let cases = [
        (200, json!({"errors": errors, "partitions": []}).to_string()),
        (500, json!({"errors": errors}).to_string()),
        (204, String::new()),
    ];
    for (status, body) in cases {
        assert_eq!(
            partitions_from(status, &body).await.unwrap(),
            [],
            "{status} {body}"
        );
    }
}

#[tokio::test]
async fn invalid_utf8_and_bare_floats_cost_no_data() {
    let body = b"{\"errors\": [], \"partitions\": [\
        {\"name\": \"caf\xe9\", \"a\": NaN, \"b\": [inf, -Infinity], \"maximums\": {\"time\": Infinity}},\
        {\"name\": \"NaN, inf\", \"maximums\": {\"nodes\": 3}}]}";
    let partitions = partitions_from(200, body).await.unwrap();
    let found: Vec<_> = partitions
        .iter()
        .map(|partition| (&*partition.name, partition.max_time, partition.max_nodes))
        .collect();
    assert_eq!(
        found,
        [
            ("caf\u{fffd}", Limit::Unlimited, Limit::Unlimited),
            ("NaN, inf", Limit::Unlimited, Limit::At(3))
        ]
    );
}

#[tokio::test]
async fn a_decode_error_names_the_route_and_the_place() {
    let body = json!({"errors": [], "partitions": [{"name": "batch"}, "gpu"]});
    let error = partitions_from(200, body.to_string()).await.unwrap_err();
    assert_eq!(error.kind(), Decode);
    assert_eq!(error.json_path(), Some("partitions[1]"));
    assert_eq!(error.route(), Some("GET /slurm/v0.0.42/partitions"));
}

#[tokio::test]
async fn an_error_carries_slurms_number_and_text_but_no_terminal_escape() {
    let entry = json!({"error_number": 2066, "error": "Invalid qos", "description": "\u{1b}[2J"});
    let error = partitions_from(500, json!({"errors": [entry]}).to_string())
        .await
        .unwrap_err();
    assert_eq!(
        (error.slurm_number(), error.status()),
        (Some(2066), Some(500))
    );
    let message = error.to_string();
    assert!(
        message.contains("Invalid qos") && !message.contains('\u{1b}'),
        "{message:?}"
    );
}

#[tokio::test]
async fn warnings_reach_tracing() {
    let log = tempfile::NamedTempFile::new().unwrap();
    let file = log.reopen().unwrap();
    let _guard =
        tracing::subscriber::set_default(tracing_subscriber::fmt().with_writer(file).finish());

    let body = json!({"partitions": [], "warnings": [{"description": "mind the gap"}]});
    partitions_from(200, body.to_string()).await.unwrap();
    let logged = std::fs::read_to_string(log.path()).unwrap();
    assert!(logged.contains("mind the gap"), "{logged}");
}

async fn assert_fails(status: u16, body: &str, kind: ErrorKind) {
    match partitions_from(status, body).await {
        Err(error) => assert_eq!(error.kind(), kind, "{status} {body}: {error}"),
        Ok(partitions) => panic!("{status} {body} passed for {partitions:?}"),
    }
}

async fn partitions_from(status: u16, body: impl AsRef<[u8]>) -> Result<Vec<Partition>> {
    let replay = site().await;
    let reply = ResponseTemplate::new(status).set_body_raw(body.as_ref(), "application/json");
    replay.answer("GET", PARTITIONS, reply);
    replay
        .client_builder()
        .retries(0)
        .connect()
        .await?
        .partitions()
        .await
}
