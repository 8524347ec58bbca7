//! A server that answers as a recorded slurmrestd did.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use slurmrest::auth::TokenSource;
use slurmrest::{Client, ClientBuilder};
use wiremock::matchers::any;
use wiremock::{Mock, MockServer, Request, ResponseTemplate};

use super::{Exchange, Pair, Release, jwt};

/// Serves the reads of a healthy site, whatever the token.
///
/// A request gets the recording of its route that shares most of its query. A version that is not
/// served gives the release's own 404, and anything else that was not recorded gives 501. Writes are
/// answered only after [`Replay::substitute`]. Mocks mounted on `server` come first.
pub struct Replay {
    pub server: MockServer,
    state: Arc<Mutex<State>>,
}

impl Replay {
    /// Serves one API version.
    pub async fn start(pair: Pair) -> Self {
        Self::serving(pair.release, &[pair.api]).await
    }

    /// Serves every API version of a release.
    pub async fn whole(release: &'static Release) -> Self {
        Self::serving(release, release.apis).await
    }

    /// Serves some API versions of a release.
    pub async fn serving(release: &'static Release, apis: &[u8]) -> Self {
        let server = empty_server().await;
        let state = Arc::new(Mutex::new(State::new(release, apis)));
        let shared = Arc::clone(&state);
        Mock::given(any())
            .respond_with(move |request: &Request| shared.lock().unwrap().respond(request))
            .with_priority(u8::MAX)
            .mount(&server)
            .await;
        Self { server, state }
    }

    pub fn url(&self) -> String {
        self.server.uri()
    }

    /// A client of this server, as the user who made most of the recordings.
    pub async fn client(&self) -> Client {
        self.client_builder().connect().await.unwrap()
    }

    /// The settings behind [`client`](Self::client), to change before connecting.
    pub fn client_builder(&self) -> ClientBuilder {
        Client::builder(self.url()).token(TokenSource::fixed(jwt::token("physicist", 3600)))
    }

    /// From now on, answers the exchange's own method and route with it, whatever the query.
    pub fn substitute(&self, exchange: &Exchange) {
        self.answer(&exchange.method, exchange.route(), exchange.response());
    }

    /// From now on, answers a route such as `/slurm/v0.0.42/jobs` with this, whatever the query.
    pub fn answer(&self, method: &str, route: &str, response: ResponseTemplate) {
        let key = (method.to_owned(), route.to_owned());
        self.state.lock().unwrap().substitutes.insert(key, response);
    }

    /// Forgets all substitutes.
    pub fn restore(&self) {
        self.state.lock().unwrap().substitutes.clear();
    }

    /// Becomes another release at the same address.
    pub fn upgrade(&self, release: &'static Release) {
        *self.state.lock().unwrap() = State::new(release, release.apis);
    }

    /// Every request so far, such as `"GET /slurm/v0.0.42/partitions?flags=ALL"`.
    pub async fn requests(&self) -> Vec<String> {
        let line = |Request { method, url, .. }: Request| match url.query() {
            Some(query) => format!("{method} {}?{query}", url.path()),
            None => format!("{method} {}", url.path()),
        };
        self.server
            .received_requests()
            .await
            .unwrap()
            .into_iter()
            .map(line)
            .collect()
    }
}

/// A server on a port of its own. wiremock's pooled ones are handed to the next test while a poll of
/// the last may still be under way.
pub async fn empty_server() -> MockServer {
    MockServer::builder().start().await
}

struct State {
    pairs: Vec<Pair>,
    spec: Vec<u8>,
    substitutes: BTreeMap<(String, String), ResponseTemplate>,
}

impl State {
    fn new(release: &'static Release, apis: &[u8]) -> Self {
        let pairs: Vec<_> = release
            .pairs()
            .filter(|pair| apis.contains(&pair.api))
            .collect();
        let whole = &release.exchange("openapi").body;
        let spec = if apis == release.apis {
            whole.clone()
        } else {
            narrow(whole, &pairs)
        };
        Self {
            pairs,
            spec,
            substitutes: BTreeMap::new(),
        }
    }

    fn respond(&self, request: &Request) -> ResponseTemplate {
        let path = percent_decode_str(request.url.path()).decode_utf8_lossy();
        let route = path.trim_end_matches('/');
        if let Some(response) = self
            .substitutes
            .get(&(request.method.to_string(), route.into()))
        {
            return response.clone();
        }
        if route.starts_with("/openapi") {
            return ResponseTemplate::new(200).set_body_raw(self.spec.clone(), "application/json");
        }
        let Some(pair) = self.pairs.iter().find(|pair| belongs_to(route, **pair)) else {
            return self.pairs[0].exchange("route-unknown").response();
        };
        let asked: Vec<_> = request
            .url
            .query_pairs()
            .map(|(k, v)| format!("{k}={v}"))
            .collect();
        pair.exchanges()
            .filter(|exchange| request.method == "GET" && is_healthy_read(exchange))
            .filter(|exchange| exchange.route() == route)
            .filter(|exchange| query(exchange).all(|item| asked.iter().any(|a| a == item)))
            .max_by_key(|exchange| query(exchange).count())
            .map_or_else(
                || ResponseTemplate::new(501).set_body_string(format!("{route} was not recorded")),
                Exchange::response,
            )
    }
}

/// The spec without other versions' routes, and without the schemas.
fn narrow(spec: &[u8], pairs: &[Pair]) -> Vec<u8> {
    #[derive(Deserialize, Serialize)]
    struct Spec {
        paths: BTreeMap<String, Box<RawValue>>,
        info: Box<RawValue>,
        openapi: String,
    }
    let mut spec: Spec = serde_json::from_slice(spec).unwrap();
    spec.paths
        .retain(|route, _| pairs.iter().any(|pair| belongs_to(route, *pair)));
    serde_json::to_vec(&spec).unwrap()
}

fn belongs_to(route: &str, pair: Pair) -> bool {
    route.split('/').nth(2) == Some(&pair.version())
}

fn is_healthy_read(exchange: &Exchange) -> bool {
    let name = exchange.name();
    exchange.method == "GET"
        && exchange.token == "valid"
        && !name.contains("-down-")
        && name != "jobs-latin1-name"
}

fn query(exchange: &Exchange) -> impl Iterator<Item = &str> {
    exchange.path.split(['?', '&']).skip(1)
}
