//! Every recorded JSON reply goes through the method of its route.

use serde_json::Value;
use slurmrest::{Error, model::Timestamp};

use crate::common::{Exchange, Pair, pairs};
use crate::operations::{self, Arguments, Operation, Reply};
use crate::serve;

const EMPTY_RESULT: i64 = 9003;

#[tokio::test]
async fn every_reply_keeps_its_values_or_gives_its_error() {
    let (mut decoded, mut refused, mut faults) = (0, 0, Vec::new());
    for pair in pairs() {
        let (replay, client) = serve(pair).await;
        for exchange in pair.exchanges() {
            let Some(sent) = json_of(exchange) else {
                continue;
            };
            let Some((operation, arguments)) = operation_for(pair, exchange) else {
                // v0.0.37 has no such route, and is recorded saying so.
                assert_eq!((pair.api, exchange.route()), (37, "/slurmdb/v0.0.37/qos"));
                continue;
            };
            replay.substitute(exchange);
            if (pair.api, operation.name) == (37, "delete_db_qos") {
                // The QOS is looked up first, and was made after the recorded listing.
                let listing =
                    serde_json::json!({"errors": [], "QOS": [{"name": arguments.segment}]});
                let listing = wiremock::ResponseTemplate::new(200).set_body_json(listing);
                replay.answer("GET", "/slurmdb/v0.0.37/qos", listing);
            }
            let outcome = operation.call(&client, arguments).await;
            replay.restore();
            *(if outcome.is_ok() {
                &mut decoded
            } else {
                &mut refused
            }) += 1;
            let found = match outcome {
                Ok(reply) => faults_of_reply(exchange, &sent, &reply),
                Err(error) => Vec::from_iter(fault_of_error(exchange, &sent, &error)),
            };
            faults.extend(
                found
                    .iter()
                    .map(|problem| format!("{pair} {}: {problem}", exchange.name())),
            );
        }
    }
    println!("{decoded} replies decoded, {refused} gave their error");
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert!(decoded > 1000 && refused > 200);
}

#[tokio::test]
async fn an_unchanged_list_is_not_an_empty_list() {
    for pair in pairs() {
        let (replay, client) = serve(pair).await;
        for list in ["jobs", "partitions"] {
            let operation = operations::find(pair.api, &format!("get_{list}_if_changed")).unwrap();
            let arguments = Arguments {
                time: Timestamp::now(),
                ..Arguments::default()
            };

            replay.substitute(pair.exchange(list));
            let changed = operation
                .call(&client, arguments.clone())
                .await
                .unwrap()
                .json;
            assert!(changed[list][0].is_object(), "{pair} {list}");

            replay.substitute(pair.exchange(&format!("{list}-unchanged")));
            let unchanged = operation.call(&client, arguments).await.unwrap().json;
            assert_eq!(unchanged, Value::Null, "{pair} {list}");
        }
    }
}

fn json_of(exchange: &Exchange) -> Option<Value> {
    let is_json = exchange
        .content_type
        .as_deref()
        .is_some_and(|content_type| content_type.contains("json"));
    if !is_json || exchange.body.is_empty() {
        return None;
    }
    let text = String::from_utf8_lossy(&exchange.body);
    Some(serde_json::from_str(&text.replace("\": Infinity", "\": \"Infinity\"")).unwrap())
}

fn operation_for(pair: Pair, exchange: &Exchange) -> Option<(&'static Operation, Arguments)> {
    let route = exchange.route()[1..].replace(&format!("{}/", pair.version()), "");
    let (parent, segment) = route.rsplit_once('/')?;
    let is_conditional = exchange.path.contains("update_time");
    let find = |route: &str| {
        operations::of(pair.api).find(|operation| {
            (operation.method, operation.route) == (&exchange.method, route)
                && operation.name.ends_with("_if_changed") == is_conditional
        })
    };
    let operation = find(&route).or_else(|| find(&format!("{parent}/{{}}")))?;
    let input = exchange.request.clone().unwrap_or_default();
    Some((
        operation,
        Arguments {
            segment: segment.into(),
            input,
            ..Arguments::default()
        },
    ))
}

fn faults_of_reply(exchange: &Exchange, sent: &Value, reply: &Reply) -> Vec<String> {
    let mut faults = Vec::from_iter(reply.undeclared().map(|keys| format!("undeclared {keys}")));
    if is_failure(exchange, sent) {
        faults.push("a failure was taken for a result".into());
    }
    if !exchange.name().ends_with("-unchanged") {
        compare("", sent, &reply.json, &mut faults);
    }
    faults
}

fn fault_of_error(exchange: &Exchange, sent: &Value, error: &Error) -> Option<String> {
    let numbers = error_numbers(sent);
    let has_its_number = match error.slurm_number() {
        Some(number) => numbers.contains(&number.into()) || lacks_partitions(exchange, sent),
        None => numbers.is_empty(),
    };
    (!is_failure(exchange, sent) || !has_its_number).then(|| format!("{numbers:?}: {error}"))
}

fn is_failure(exchange: &Exchange, sent: &Value) -> bool {
    let numbers = error_numbers(sent);
    let found_nothing = !numbers.is_empty() && numbers.iter().all(|number| *number == EMPTY_RESULT);
    match exchange.name() {
        "submit" | "jobs-unchanged" | "partitions-unchanged" => false,
        _ if exchange.method == "GET" && found_nothing => false,
        _ => {
            exchange.status >= 400
                || !numbers.is_empty()
                || sent["errors"][0].is_object()
                || lacks_partitions(exchange, sent)
        }
    }
}

fn lacks_partitions(exchange: &Exchange, sent: &Value) -> bool {
    exchange.route().contains("/partition") && sent["partitions"].is_null()
}

fn error_numbers(sent: &Value) -> Vec<i64> {
    let list = |key| sent[key].as_array().into_iter().flatten();
    let errors =
        list("errors").flat_map(|error| ["error_number", "errno", "error_code"].map(|k| &error[k]));
    let signals = list("status").map(|result| &result["error"]["code"]);
    errors
        .chain(signals)
        .filter_map(Value::as_i64)
        .filter(|number| *number != 0)
        .collect()
}

/// Finds each value of `sent`, other than null, that `kept` lacks or has changed.
fn compare(path: &str, sent: &Value, kept: &Value, faults: &mut Vec<String>) {
    match (sent, kept) {
        (Value::Null, _) => {}
        (Value::Object(sent), Value::Object(_)) => {
            for (key, value) in sent {
                compare(&format!("{path}.{key}"), value, &kept[key], faults);
            }
        }
        (Value::Array(sent), Value::Array(kept)) if sent.len() == kept.len() => {
            for (sent, kept) in sent.iter().zip(kept) {
                compare(&format!("{path}[]"), sent, kept, faults);
            }
        }
        (Value::Number(sent), Value::Number(kept))
            if kept.is_f64() && sent.as_f64() == kept.as_f64() => {}
        // A step's id is a number or a word such as `batch`, so it is always read as text.
        (Value::Number(sent), Value::String(kept))
            if path.ends_with(".step.id") && sent.to_string() == *kept => {}
        _ if sent == kept => {}
        _ => faults.push(format!("{path} was {sent} and became {kept}")),
    }
}
