//! The server that the client talks to. It either records a real site or replays a recording.

use std::sync::{Arc, Mutex};

use axum::{
    extract::State,
    http::{HeaderMap, Method, StatusCode, Uri, header},
};
use serde_json::{Map, Value, json};
use tokio::{net::TcpListener, sync::watch};

use crate::{
    behaviour::basics::FORGED_SIGNATURE,
    recording::{Answer, Ask, Recording},
};

pub struct Relay {
    pub recording: Mutex<Recording>,
    /// Every request so far.
    pub requests: Mutex<Vec<Ask>>,
    /// The first request that slurmrestd hung up on, or the first ask that the recording lacks.
    pub unanswered: watch::Sender<Option<Ask>>,
    /// The real site's URL, while recording.
    upstream: Option<String>,
    http: reqwest::Client,
}

impl Relay {
    /// Returns the relay and its URL.
    pub async fn start(recording: Recording, upstream: Option<String>) -> (Arc<Self>, String) {
        let http = reqwest::Client::builder().no_proxy().tls_certs_only([]);
        let relay = Arc::new(Self {
            recording: Mutex::new(recording),
            requests: Mutex::default(),
            unanswered: watch::Sender::default(),
            upstream,
            http: http.pool_max_idle_per_host(0).build().unwrap(),
        });
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let router = axum::Router::new()
            .fallback(serve)
            .with_state(Arc::clone(&relay));
        tokio::spawn(axum::serve(listener, router).into_future());
        (relay, url)
    }

    pub fn replay(&self, ask: &Ask) -> Option<Answer> {
        let answer = self.recording.lock().unwrap().replay(ask);
        self.note_if_unanswered(ask, answer)
    }

    fn note_if_unanswered(&self, ask: &Ask, answer: Option<Answer>) -> Option<Answer> {
        if answer.is_none() && self.unanswered.borrow().is_none() {
            self.unanswered.send_replace(Some(ask.clone()));
        }
        answer
    }

    async fn forward(&self, request: reqwest::RequestBuilder, ask: &Ask) -> Option<Answer> {
        let response = request.send().await.ok()?;
        let is_spec = response.url().path() == "/openapi" && response.status().is_success();
        let status = response.status().as_u16();
        let mut text = String::from_utf8_lossy(&response.bytes().await.ok()?).into_owned();
        if is_spec {
            text = routes_only(&text);
        }
        let answer = Answer { status, text };
        self.recording
            .lock()
            .unwrap()
            .push(ask.clone(), answer.clone());
        Some(answer)
    }
}

async fn serve(
    State(relay): State<Arc<Relay>>,
    method: Method,
    uri: Uri,
    mut headers: HeaderMap,
    body: String,
) -> (StatusCode, String) {
    let header = |name| Some(headers.get(name)?.to_str().unwrap().to_owned());
    let is_forged =
        header("x-slurm-user-token").is_some_and(|token| token.ends_with(FORGED_SIGNATURE));
    let ask = Ask::Request {
        user: header("x-slurm-user-name").filter(|_| !is_forged),
        method: method.to_string(),
        target: without_cursor(&uri.to_string()),
        body: body.clone(),
    };
    let answer = match &relay.upstream {
        Some(url) => {
            headers.remove(header::HOST);
            let request = relay.http.request(method, format!("{url}{uri}"));
            let answer = relay.forward(request.headers(headers).body(body), &ask);
            relay.note_if_unanswered(&ask, answer.await)
        }
        None => relay.replay(&ask),
    };
    relay.requests.lock().unwrap().push(ask);
    match answer {
        Some(answer) => (answer.status.try_into().unwrap(), answer.text),
        None => (StatusCode::IM_A_TEAPOT, "Slurm never answered this".into()),
    }
}

/// The value of `update_time` comes from the client's clock, so it differs from run to run.
fn without_cursor(target: &str) -> String {
    let Some((before, value)) = target.split_once("update_time=") else {
        return target.to_owned();
    };
    let (cursor, after) = value.split_at(value.find('&').unwrap_or(value.len()));
    let cursor = cursor.replace(|c: char| c.is_ascii_digit(), "0");
    format!("{before}update_time={cursor}{after}")
}

/// The client reads only these parts of `/openapi`. The rest is large, and SchedMD's prose.
fn routes_only(spec: &str) -> String {
    let spec: Value = serde_json::from_str(spec).unwrap();
    let mut paths: Map<String, Value> = spec["paths"].as_object().unwrap().clone();
    for operation in paths
        .values_mut()
        .flat_map(|methods| methods.as_object_mut().unwrap().values_mut())
    {
        *operation = json!({});
    }
    json!({"info": {"version": spec["info"]["version"]}, "paths": paths}).to_string()
}
