//! slurmrestd itself: what happens to a request before and after its route is answered.

mod auth;
mod controls;
mod listener;
mod outage;
mod routes;

use std::{
    collections::{HashSet, VecDeque},
    time::Duration,
};

pub(super) use auth::SigningKey;
use axum::response::Response;
pub(super) use listener::{StubServer, serve};
pub use outage::Daemon;

use super::{
    call::{Call, header},
    release::Build,
    reply::{HttpError, Reply, json_response},
    site::{Service, State},
    wire::Wire,
};
use crate::{Error, Result};

/// How long a request waits for a stopped controller, on releases where only that delay tells an
/// outage from a bad token. The real slurmrestd waits about 9 s.
const CONTROLLER_TIMEOUT: Duration = Duration::from_millis(3100);

/// A request that the mock received.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Request {
    /// Such as `GET`.
    pub method: String,
    /// Such as `/slurm/v0.0.42/jobs`.
    pub path: String,
    /// The query's keys and values, decoded.
    pub query: Vec<(String, String)>,
    /// The `X-SLURM-USER-NAME` header.
    pub user: Option<String>,
    /// The body, if it is JSON.
    pub body: Option<serde_json::Value>,
}

pub(super) struct Slurmrestd {
    pub state: State,
    pub build: Build,
    pub key: SigningKey,
    pub faults: Faults,
    pub requests: VecDeque<Request>,
    pub url: String,
    pub service: Service,
    pub stub_server: Option<StubServer>,
    /// Those that were added over HTTP, the latest first.
    stubs: Vec<controls::Stub>,
}

#[derive(Default)]
pub(super) struct Faults {
    pub stopped: HashSet<Daemon>,
    pub delay: Duration,
    /// How many requests are still to fail.
    failures: usize,
    failure_status: u16,
    pub lost_replies: usize,
}

impl Faults {
    pub fn fail_requests(&mut self, count: usize, status: u16) -> Result<()> {
        if !(400..600).contains(&status) {
            return Err(Error::invalid_input(format!("{status} is not a failure")));
        }
        (self.failures, self.failure_status) = (count, status);
        Ok(())
    }
}

impl Slurmrestd {
    pub fn new(state: State, build: Build, service: Service, url: String) -> Result<Self> {
        Ok(Self {
            state,
            build,
            key: service.key.clone().map_or_else(SigningKey::random, Ok)?,
            faults: Faults::default(),
            requests: VecDeque::new(),
            url,
            service,
            stub_server: None,
            stubs: Vec::new(),
        })
    }

    pub fn token(&self, user: &str, lifespan: Duration) -> String {
        self.key.sign(user, self.state.now(), lifespan)
    }

    pub fn upgrade(&mut self, release: &str) -> Result<()> {
        Build::named(release).map(|build| self.build = build)
    }

    fn log(&mut self, request: &wiremock::Request) {
        self.requests.push_back(Request {
            method: request.method.to_string(),
            path: request.url.path().to_owned(),
            query: request.url.query_pairs().into_owned().collect(),
            user: header(request, auth::USER_HEADER).map(str::to_owned),
            body: request.body_json().ok(),
        });
        if (self.service.most_requests).is_some_and(|most| self.requests.len() > most) {
            self.requests.pop_front();
        }
    }

    /// The response, and how long to hold it back.
    fn respond(&mut self, request: &wiremock::Request) -> (Response, Duration) {
        let stub = self.stubs.iter().find(|stub| {
            stub.path == request.url.path()
                && (stub.method.as_ref())
                    .is_none_or(|method| method.eq_ignore_ascii_case(request.method.as_str()))
        });
        if let Some(stub) = stub {
            return (json_response(stub.status, &stub.body), Duration::ZERO);
        }
        let response = self.answer_with_faults(request).unwrap_or_else(Into::into);
        let is_ambiguous = self.faults.stopped.len() == 2 && !self.build.since(24, 11);
        let is_slow = is_ambiguous && request.url.path().starts_with("/slurm/");
        let least = is_slow.then_some(CONTROLLER_TIMEOUT);
        (response, self.faults.delay.max(least.unwrap_or_default()))
    }

    fn answer_with_faults(&mut self, request: &wiremock::Request) -> Answer {
        // Whether the client checks the release depends on timing, so that must use up no fault.
        if is_release_check(request) {
            return self.answer(request);
        }
        if count_down(&mut self.faults.failures) {
            let status = self.faults.failure_status;
            return Err(HttpError(status, "The mock was told to fail"));
        }
        let answer = self.answer(request);
        if count_down(&mut self.faults.lost_replies) {
            return Err(HttpError(502, "The mock was told to lose this reply"));
        }
        answer
    }

    fn answer(&mut self, request: &wiremock::Request) -> Answer {
        // Any token will do for the router. It is the daemons that check it.
        let user = auth::credentials(request, &self.build)?.verify(&self.key, self.state.now());
        if routes::is_spec(request.url.path()) {
            let spec = routes::spec(&self.build, self.state.has_accounting);
            return Ok(json_response(200, &spec));
        }
        let (route, version, name) = routes::find(request, &self.build, self.state.has_accounting)?;
        if route.path == "slurm/shares" && self.build.is_patch(24, 5, 0..2) {
            let why = "This request crashes slurmrestd 24.05.0 and 24.05.1";
            return Err(HttpError(502, why));
        }
        let wire = Wire {
            build: self.build.clone(),
            version,
            is_database: route.is_for_database(),
            now: self.state.now(),
            tres: self.state.database.tres.clone(),
        };
        let outage = outage::Outage::of(self, user.is_some(), &wire);
        let call = Call::new(request, wire, user.unwrap_or_default(), name)?;
        let reply = outage.reply_or(route, &call, || {
            if !route.is_for_database() {
                self.state.count_request(&call.user);
            }
            (route.answer)(&mut self.state, &call).unwrap_or_else(Reply::from)
        });
        let nouns = ["slurm/node", "slurm/reservation"];
        if route.method != "GET" && nouns.iter().any(|noun| route.path.starts_with(noun)) {
            self.state.review_every_job();
        }
        Ok(reply.into_response(route.path, &call.wire, &self.state))
    }
}

type Answer = std::result::Result<Response, HttpError>;

/// A client checks the release with one of the two smallest reads, past any cache.
fn is_release_check(request: &wiremock::Request) -> bool {
    let mut segments = request.url.path().split('/');
    request.method == "GET"
        && matches!(segments.nth(3), Some("clusters" | "ping"))
        && header(request, "Cache-Control") == Some("no-cache")
}

fn count_down(count: &mut usize) -> bool {
    let is_due = *count > 0;
    *count = count.saturating_sub(1);
    is_due
}
