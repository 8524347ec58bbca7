//! Every recorded request is sent to the sample site, which is the recorded site.

use std::collections::{BTreeSet, HashMap};

use futures_util::future::join_all;
use serde_json::{Value, json};
use slurmrest::mock::{Daemon, Server, Site};

use crate::{
    HOUR,
    raw::{self, Response},
    send,
    support::{self, Exchange, Release, jwt},
};

/// The recorded routes that the mock lacks.
const LACKING: [&str; 2] = ["db-config", "db-diag"];

/// What the mock leaves out, as parts of paths. docs/testing.md lists the same.
const LEFT_OUT: [&str; 11] = [
    ".warnings[]",
    ".slurm_conf.",
    ".slurm_conf_meta",
    ".statistics.rpcs_by_message_type[]",
    ".nodes[].external_sensors.",
    ".nodes[].power.",
    ".priority_by_partition[]",
    ".steps[].tres.consumed.",
    ".sockets.",
    ".sockets[]",
    ".cores.",
];

/// The cases whose values, too, must be the recorded ones.
const SAME_VALUES: [&str; 8] = [
    "partitions",
    "partitions-all",
    "partition",
    "db-qos",
    "db-associations",
    "db-associations-of-student",
    "db-accounts",
    "db-users",
];

/// Values that are not the site's: they vary by run, or come from uninitialised memory.
const ARBITRARY: [&str; 4] = [
    ".meta",
    ".last_update",
    ".associations[].id",
    ".associations[].is_default",
];

/// Paths, in which all entries of a list are `[]`, each with a type or a value.
type Facts = BTreeSet<(String, String)>;

#[tokio::test]
async fn replies_have_the_recorded_status_keys_and_types() {
    let differences = join_all(support::releases().map(replay)).await.concat();
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

#[tokio::test]
async fn submissions_get_the_recorded_verdicts() {
    // These two lie either side of the change in how partitions treat sub-accounts.
    for (name, version) in [("22.05", "v0.0.38"), ("26.05", "v0.0.45")] {
        let mock = Site::sample().start(name).await.unwrap();
        let rows = support::release(name).truth("admissions");
        for row in rows.iter().step_by(11) {
            let mut job = json!({"environment": {"A": "1"}, "current_working_directory": "/", "time_limit": 1});
            for key in ["account", "partition", "qos"] {
                job[key] = json!(row.0.get(key).filter(|name| *name != "-"));
            }
            let (user, body) = (&row.0["user"], json!({"script": "#!/bin/sh", "job": job}));
            let request = format!("POST /slurm/{version}/job/submit");
            let reply = send(&mock, user, &request, Some(&body)).await.json();
            let detail = match reply["job_id"].as_u64() {
                None => reply["errors"][0]["error"].as_str().unwrap().to_owned(),
                Some(id) => {
                    let request = format!("GET /slurm/{version}/job/{id}");
                    let reply = send(&mock, user, &request, None).await.json();
                    ["account", "partition", "qos"]
                        .map(|key| reply["jobs"][0][key].as_str().unwrap())
                        .join(",")
                }
            };
            assert_eq!(detail, row.0["detail"], "{name} {row:?}");
        }
    }
}

#[tokio::test]
async fn the_specification_has_the_recorded_routes() {
    let routes = |spec: &Value| {
        let paths = spec["paths"].as_object().unwrap().iter();
        let paths = paths
            .filter(|(path, _)| path.split('/').nth(2) >= Some("v0.0.37") && path.contains("/v0."));
        let routes = paths.flat_map(|(path, methods)| {
            let parts = path.trim_end_matches('/').split('/');
            let unnamed = parts.map(|part| if part.starts_with('{') { "{}" } else { part });
            let path = Vec::from_iter(unnamed).join("/");
            let keys = methods.as_object().unwrap().keys();
            let methods = keys.filter(|key| !key.contains('_'));
            methods.map(move |method| format!("{method} {path}"))
        });
        BTreeSet::from_iter(routes)
    };
    for release in support::releases() {
        let mock = Site::sample().start(release.name).await.unwrap();
        let served = routes(&send(&mock, "root", "GET /openapi", None).await.json());
        let recorded = routes(&release.exchange("openapi").json());
        let unrecorded = served.difference(&recorded).next();
        assert_eq!(unrecorded, None, "{}", release.name);
        // Later releases added these two to versions that were already out.
        let is_backport = |route: &str| {
            route.contains("post /slurm/") && route.contains("/nodes")
                || route.contains("delete /slurm/") && route.contains("/reservation")
        };
        let missing = recorded.difference(&served);
        let missing = Vec::from_iter(missing.filter(|route| !is_backport(route)));
        assert!(missing.is_empty(), "{}: {missing:?}", release.name);
    }
}

/// Returns the differences.
async fn replay(release: &'static Release) -> Vec<String> {
    let mock = Site::sample().start(release.name).await.unwrap();
    let (mut submitted, mut differences) = (String::new(), Vec::new());
    let mut known = HashMap::<String, Facts>::new();
    // Status 0 is a crash of slurmrestd.
    let is_replayed = |one: &&Exchange| one.status != 0 && one.case != "openapi";
    for exchange in release.exchanges().iter().filter(is_replayed) {
        let response = resend(&mock, exchange, &submitted).await;
        if exchange.name() == "submit" {
            submitted = response.json()["job_id"].to_string();
        }
        // A list shows what one of its entries may have. Lists were recorded first.
        let plugin = exchange.path.split('/').take(3).collect();
        let found = compare(exchange, &response, known.entry(plugin).or_default());
        let placed = |what| format!("{} {}: {what}", release.name, exchange.case);
        differences.extend(found.iter().map(placed));
    }
    differences
}

/// Sends a recorded request, with its times and the number of its job made current.
async fn resend(mock: &Server, exchange: &Exchange, submitted: &str) -> Response {
    let (name, route, now) = (exchange.name(), exchange.route(), jwt::now());
    let path = match name {
        "cancel" | "cancel-denied" => format!("{}/{submitted}", route.rsplit_once('/').unwrap().0),
        "db-jobs-window" => format!(
            "{route}?account=chemistry&start_time=uts{}&end_time=uts{now}",
            now - 3600
        ),
        // From midnight to now, which just after midnight would miss most of the sample's jobs.
        "db-jobs" => format!("{route}?start_time=uts{}", now - 3600),
        _ if name.ends_with("-unchanged") => format!(
            "{}{}",
            exchange.path.trim_end_matches(char::is_numeric),
            now + 600
        ),
        _ => exchange.path.clone(),
    };
    match name.split_once("-down-") {
        Some(("slurmdbd", _)) => mock.stop_daemon(Daemon::Slurmdbd),
        Some(_) => mock.stop_daemon(Daemon::Slurmctld),
        None => {}
    }
    let user = exchange.user.as_str();
    let token = match exchange.token.as_str() {
        "expired" => mock.token(user, std::time::Duration::ZERO),
        "wrong-key" => jwt::token(user, 600),
        _ => mock.token(user, HOUR),
    };
    let headers = raw::credentials(user, &token);
    let headers = if exchange.token == "none" {
        &[]
    } else {
        &headers[..]
    };
    let request = format!("{} {path}", exchange.method);
    raw::send(&mock.url(), headers, &request, exchange.request.as_ref()).await
}

fn compare(exchange: &Exchange, response: &Response, known: &mut Facts) -> Vec<String> {
    if LACKING.contains(&exchange.name()) {
        return Vec::from_iter((response.status != 501).then(|| "should be lacking".into()));
    }
    let recorded = (exchange.status, &exchange.content_type);
    let sent = (response.status, &response.content_type);
    if recorded != sent {
        return vec![format!("is {sent:?}, not {recorded:?}")];
    }
    let recorded = String::from_utf8_lossy(&exchange.body);
    if exchange.content_type.as_deref() != Some("application/json") {
        let differs = !recorded.starts_with(&response.text);
        return Vec::from_iter(differs.then(|| format!("says {}", response.text)));
    }
    let mut differences = Vec::new();
    if recorded.contains(": Infinity") != response.text.contains(":Infinity") {
        differences.push("differs in bare Infinity".into());
    }
    let read =
        |text: &str| serde_json::from_str::<Value>(&text.replace("Infinity", "1e300")).unwrap();
    let (recorded, mut sent) = (read(&recorded), read(&response.text));
    // The sample has more jobs than the recorded site, whose database lists no task that waits.
    if let Some(Value::Array(jobs)) = sent.get_mut("jobs") {
        jobs.retain(|job| job["job_id"].as_u64() <= Some(12) && job["nodes"] != "None assigned");
    }
    if error_numbers(&recorded) != error_numbers(&sent) {
        let (sent, recorded) = (&sent["errors"], &recorded["errors"]);
        differences.push(format!("has the errors {sent}, not {recorded}"));
    }
    let [recorded_keys, sent_keys] = [&recorded, &sent].map(|reply| {
        let keys = reply.as_object().unwrap().keys();
        Vec::from_iter(keys.filter(|key| *key != "slurm_conf_meta"))
    });
    if sent_keys != recorded_keys {
        differences.push(format!("has the keys {sent_keys:?}, not {recorded_keys:?}"));
    }
    let (recorded_types, sent_types) = (facts(&recorded, type_of), facts(&sent, type_of));
    let sent_paths = BTreeSet::from_iter(sent_types.iter().map(|(path, _)| path));
    for (path, _) in &recorded_types {
        let is_left_out = path.ends_with("[]") || LEFT_OUT.iter().any(|part| path.contains(part));
        if !is_left_out && !sent_paths.contains(path) {
            differences.push(format!("lacks {path}"));
        }
    }
    known.extend(recorded_types);
    for (path, kind) in sent_types.difference(known) {
        differences.push(format!("sends {path} as {kind}"));
    }
    if SAME_VALUES.contains(&exchange.name()) {
        let (recorded, sent) = (facts(&recorded, value_of), facts(&sent, value_of));
        for (path, value) in sent.symmetric_difference(&recorded) {
            if !ARBITRARY.iter().any(|start| path.starts_with(start)) {
                differences.push(format!("differs in {path} = {value}"));
            }
        }
    }
    differences
}

fn error_numbers(reply: &Value) -> Vec<Option<i64>> {
    let keys = ["error_number", "errno", "error_code"];
    let number = |error: &Value| keys.iter().find_map(|key| error[key].as_i64());
    let errors = reply["errors"].as_array().unwrap();
    errors.iter().map(number).collect()
}

fn facts(reply: &Value, describe: fn(&Value) -> String) -> Facts {
    let (mut facts, mut open) = (Facts::new(), vec![(String::new(), reply)]);
    while let Some((path, value)) = open.pop() {
        match value {
            Value::Object(map) => open.extend(
                map.iter()
                    .map(|(key, inner)| (format!("{path}.{key}"), inner)),
            ),
            Value::Array(items) => {
                open.extend(items.iter().map(|item| (format!("{path}[]"), item)))
            }
            _ => {}
        }
        facts.insert((path, describe(value)));
    }
    facts
}

fn type_of(value: &Value) -> String {
    String::from(match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(number) if number.is_f64() => "float",
        Value::Number(_) => "integer",
        Value::String(_) => "string",
        Value::Array(_) => "list",
        Value::Object(_) => "object",
    })
}

fn value_of(value: &Value) -> String {
    match value {
        Value::Array(_) | Value::Object(_) => type_of(value),
        // 21.08 keeps the order in which slurm.conf names the nodes.
        Value::String(text) if text.starts_with("head,") => format!("\"{},head\"", &text[5..]),
        _ => value.to_string(),
    }
}
