//! The controls of [`Server`](crate::mock::Server) over HTTP, under `/mock/`.

use std::time::Duration;

use axum::response::Response;
use percent_encoding::percent_decode_str;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::{Daemon, Slurmrestd, auth};
use crate::{
    Error, ErrorKind, Result,
    mock::{reply::json_response, site::is_superuser},
    model::{ExitStatus, JobId, JobState},
};

const CONTROLS: &str = "POST jobs/{id}/{start,finish,end,requeue,purge}, \
    POST daemons/{slurmctld,slurmdbd}/{stop,start}, GET clock, POST clock/advance, \
    POST replies/{delay,lose}, POST requests/fail, GET and DELETE requests, \
    GET and POST release, POST tokens, and POST and DELETE stubs";

/// A fixed reply, in place of the mock's own.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Stub {
    /// `None` matches any.
    pub method: Option<String>,
    pub path: String,
    pub status: u16,
    #[serde(default)]
    pub body: Value,
}

impl Slurmrestd {
    pub(super) fn steer(&mut self, request: &wiremock::Request) -> Response {
        let refusal = |status, message: &str| json_response(status, &json!({"error": message}));
        match auth::token_owner(request, &self.key, self.state.now()) {
            Some(owner) if is_superuser(&owner) => {}
            Some(_) => return refusal(403, "only root's token may steer the mock"),
            None => return refusal(401, "give a live token of root in X-SLURM-USER-TOKEN"),
        }
        match self.control(request) {
            Ok(answer) => json_response(200, &answer),
            Err(error) if error.kind() == ErrorKind::NotFound => refusal(404, &error.to_string()),
            Err(error) => refusal(400, &error.to_string()),
        }
    }

    fn control(&mut self, request: &wiremock::Request) -> Result<Value> {
        let path = percent_decode_str(request.url.path()).decode_utf8_lossy();
        let segments = Vec::from_iter(path.split('/').filter(|part| !part.is_empty()).skip(1));
        let body = Body(&request.body);
        match (request.method.as_str(), &segments[..]) {
            ("POST", ["jobs", id, action]) => self.move_job(id.parse()?, action, body)?,
            ("POST", ["daemons", name, "stop"]) => _ = self.faults.stopped.insert(daemon(name)?),
            ("POST", ["daemons", name, "start"]) => _ = self.faults.stopped.remove(&daemon(name)?),
            ("GET", ["clock"]) => return Ok(json!({"now": self.state.now().unix()})),
            ("POST", ["clock", "advance"]) => self.state.advance_clock(body.seconds()?)?,
            ("POST", ["replies", "delay"]) => self.faults.delay = body.seconds()?,
            ("POST", ["replies", "lose"]) => self.faults.lost_replies = body.field("count")?,
            ("POST", ["requests", "fail"]) => {
                (self.faults).fail_requests(body.field("count")?, body.field("status")?)?;
            }
            ("GET", ["requests"]) => return Ok(json!({"requests": self.requests})),
            ("DELETE", ["requests"]) => self.requests.clear(),
            ("GET", ["release"]) => return Ok(json!({"release": self.build.release})),
            ("POST", ["release"]) => self.upgrade(&body.field::<String>("release")?)?,
            ("POST", ["tokens"]) => {
                let token = self.token(&body.field::<String>("user")?, body.seconds()?);
                return Ok(json!({"token": token}));
            }
            ("POST", ["stubs"]) => self.add_stub(body.whole()?)?,
            ("DELETE", ["stubs"]) => self.stubs.clear(),
            _ => return Err(no_such_control()),
        }
        Ok(json!({}))
    }

    fn move_job(&mut self, id: JobId, action: &str, body: Body) -> Result<()> {
        let (now, state) = (self.state.now(), &mut self.state);
        match action {
            "start" => state.start_job(id, now),
            "finish" => {
                let exit = ExitStatus::exited(body.field("exit_code")?);
                state.end_job(id, None, Some(exit), now)
            }
            "end" => {
                let end = JobState::from(body.field::<String>("state")?.to_uppercase());
                state.end_job(id, Some(end), None, now)
            }
            "requeue" => state.requeue_job(id),
            "purge" => state.purge_job(id),
            _ => Err(no_such_control()),
        }
    }

    /// It takes the place of any stub for the same request.
    fn add_stub(&mut self, stub: Stub) -> Result<()> {
        if !(200..600).contains(&stub.status) {
            return Err(Error::invalid_input("a stub's status is from 200 to 599"));
        }
        (self.stubs).retain(|old| (&old.method, &old.path) != (&stub.method, &stub.path));
        self.stubs.insert(0, stub);
        Ok(())
    }
}

#[derive(Clone, Copy)]
struct Body<'a>(&'a [u8]);

impl Body<'_> {
    fn whole<T: DeserializeOwned>(self) -> Result<T> {
        serde_json::from_slice(self.0)
            .map_err(|error| Error::invalid_input(format!("cannot read the JSON body: {error}")))
    }

    fn field<T: DeserializeOwned>(self, key: &str) -> Result<T> {
        let body: Value = if self.0.is_empty() {
            Value::Null
        } else {
            self.whole()?
        };
        let missing = || Error::invalid_input(format!("the JSON body needs the key {key:?}"));
        T::deserialize(body.get(key).ok_or_else(missing)?)
            .map_err(|error| Error::invalid_input(format!("{key}: {error}")))
    }

    fn seconds(self) -> Result<Duration> {
        Duration::try_from_secs_f64(self.field("seconds")?)
            .map_err(|error| Error::invalid_input(format!("seconds: {error}")))
    }
}

fn daemon(name: &str) -> Result<Daemon> {
    match name {
        "slurmctld" => Ok(Daemon::Slurmctld),
        "slurmdbd" => Ok(Daemon::Slurmdbd),
        _ => Err(no_such_control()),
    }
}

fn no_such_control() -> Error {
    let message = format!("the mock has no such control; under /mock/ it has {CONTROLS}");
    Error::new(ErrorKind::NotFound, message)
}
