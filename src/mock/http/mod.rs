//! slurmrestd itself: what happens to a request before and after its route is answered.

mod auth;
mod call;
mod outage;
mod reply;
mod routes;

use std::{collections::HashSet, time::Duration};

pub(super) use auth::Key;
pub(super) use call::Call;
pub(super) use reply::{Outcome, Problem, Reply};
use wiremock::ResponseTemplate;

use super::{Daemon, Request, release::Build, site::State, wire::Wire};
use crate::Result;

/// How long slurmrestd is made to try a stopped controller, where clients have only that time to
/// tell an outage from a bad token. The real one takes about 9 s.
const PATIENCE: Duration = Duration::from_millis(3100);

pub(super) struct Front {
    pub state: State,
    pub build: Build,
    pub key: Key,
    pub faults: Faults,
    pub requests: Vec<Request>,
}

#[derive(Default)]
pub(super) struct Faults {
    pub stopped: HashSet<Daemon>,
    pub delay: Duration,
    /// How many requests are yet to fail, and with which status.
    pub failures: (usize, u16),
    pub lost_replies: usize,
}

/// A reply of slurmrestd's router or of a proxy, in plain text.
struct Refusal(u16, &'static str);

impl Front {
    pub fn new(state: State, build: Build) -> Result<Self> {
        Ok(Self {
            state,
            build,
            key: Key::random()?,
            faults: Faults::default(),
            requests: Vec::new(),
        })
    }

    pub fn log(&mut self, request: &wiremock::Request) {
        self.requests.push(Request {
            method: request.method.to_string(),
            path: request.url.path().to_owned(),
            query: request.url.query_pairs().into_owned().collect(),
            user: header(request, auth::USER_HEADER).map(str::to_owned),
            body: request.body_json().ok(),
        });
    }

    pub fn respond(&mut self, request: &wiremock::Request) -> ResponseTemplate {
        let response = self.answer_with_faults(request);
        let response = response.unwrap_or_else(|Refusal(status, text)| {
            ResponseTemplate::new(status).set_body_string(text)
        });
        let is_ambiguous = self.faults.stopped.len() == 2 && !self.build.since(24, 11);
        let is_slow = is_ambiguous && request.url.path().starts_with("/slurm/");
        let least = if is_slow { PATIENCE } else { Duration::ZERO };
        response.set_delay(self.faults.delay.max(least))
    }

    fn answer_with_faults(&mut self, request: &wiremock::Request) -> Answer {
        if count_down(&mut self.faults.failures.0) {
            return Err(Refusal(self.faults.failures.1, "The mock was told to fail"));
        }
        let answer = self.answer(request);
        if count_down(&mut self.faults.lost_replies) {
            return Err(Refusal(502, "The mock was told to lose this reply"));
        }
        answer
    }

    fn answer(&mut self, request: &wiremock::Request) -> Answer {
        // Any token will do for the router. It is the daemons that check it.
        let user = auth::credentials(request, &self.build)?.verify(&self.key);
        if routes::is_spec(request.url.path()) {
            let spec = routes::spec(&self.build, self.state.has_accounting);
            return Ok(ResponseTemplate::new(200).set_body_json(spec));
        }
        let (route, version, name) = routes::find(request, &self.build, self.state.has_accounting)?;
        self.state.advance_jobs();
        let wire = Wire {
            build: self.build.clone(),
            version,
            is_database: route.is_for_database(),
            tres: self.state.database.tres.clone(),
        };
        let outage = outage::Outage::new(user.is_some(), &self.faults.stopped);
        let call = Call::new(request, wire, user.unwrap_or_default(), name)?;
        let reply = outage.around(route, &call, || {
            (route.answer)(&mut self.state, &call).unwrap_or_else(Reply::from)
        });
        Ok(reply.into_response(route, &call.wire, &self.state))
    }
}

type Answer = std::result::Result<ResponseTemplate, Refusal>;

fn count_down(count: &mut usize) -> bool {
    let is_due = *count > 0;
    *count = count.saturating_sub(1);
    is_due
}

fn header<'a>(request: &'a wiremock::Request, name: &str) -> Option<&'a str> {
    str::from_utf8(request.headers.get(name)?.as_bytes()).ok()
}
