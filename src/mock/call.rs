//! A request, read as slurmrestd reads it.

use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::{
    errno,
    reply::{HttpError, Problem},
    wire::Wire,
};
use crate::model::Timestamp;

pub(super) struct Call {
    pub wire: Wire,
    /// The user that the daemons run the request as.
    pub user: String,
    /// The path's parameter, such as a job's id.
    pub name: String,
    pub body: Value,
    query: Vec<(String, String)>,
}

impl Call {
    pub fn new(
        request: &wiremock::Request,
        wire: Wire,
        user: String,
        name: &str,
    ) -> Result<Self, HttpError> {
        let is_legal = |c: char| c.is_ascii_alphanumeric() || "-._~%".contains(c);
        let query = request.url.query().unwrap_or_default();
        let (bad_path, bad_query) = if wire.since(25, 11) {
            (404, 500)
        } else {
            (400, 400)
        };
        if !name.chars().all(is_legal) {
            return Err(HttpError(bad_path, "Unable to parse URL path."));
        }
        if !query.chars().all(|c| is_legal(c) || "=&+".contains(c)) {
            return Err(HttpError(bad_query, "Unable to parse query."));
        }
        Ok(Self {
            name: with_type_guessed(&percent_decode_str(name).decode_utf8_lossy()),
            body: body(request, &wire)?,
            query: request.url.query_pairs().into_owned().collect(),
            wire,
            user,
        })
    }

    /// Every value of a query key. Up to 23.11.4 only the last one counts, and early 26.05 finds no
    /// key that has a space.
    pub fn values(&self, key: &str) -> Vec<&str> {
        if key.contains(' ') && self.wire.build.is_patch(26, 5, 0..4) {
            return Vec::new();
        }
        let pairs = self
            .query
            .iter()
            .filter(|(name, _)| name.eq_ignore_ascii_case(key));
        let mut values: Vec<&str> = pairs.map(|(_, value)| value.as_str()).collect();
        if !self.wire.since(23, 11) || self.wire.build.is_patch(23, 11, 0..5) {
            values = Vec::from_iter(values.pop());
        }
        values
    }

    pub fn value(&self, key: &str) -> Option<&str> {
        self.values(key).pop()
    }

    /// The names under a query key, which may be separated by commas unless the key is repeated.
    pub fn names(&self, key: &str) -> Vec<&str> {
        match self.values(key)[..] {
            [only] => only.split(',').filter(|name| !name.is_empty()).collect(),
            ref values => values.to_vec(),
        }
    }

    /// Whether a name passes the filter under a query key. With no such filter, any name does.
    pub fn passes_filter(&self, key: &str, name: Option<&str>) -> bool {
        let wanted = self.names(key);
        let is_wanted = |name: &str| wanted.iter().any(|one| one.eq_ignore_ascii_case(name));
        wanted.is_empty() || name.is_some_and(is_wanted)
    }

    /// An instant, spelt `uts1700000000` or, from v0.0.42, without the prefix.
    pub fn time(&self, key: &str) -> Result<Option<Timestamp>, Problem> {
        let read = |text: &str| {
            let seconds = text
                .strip_prefix("uts")
                .or(self.wire.is(42..).then_some(text));
            let time = seconds.and_then(|digits| Timestamp::from_unix(digits.parse().ok()?));
            let why = format!("the mock reads {key} only as uts<seconds since 1970>");
            time.ok_or(errno::INVALID_QUERY.because(why))
        };
        self.value(key).map(read).transpose()
    }

    /// Whether the query's `flags` include this one.
    pub fn has_flag(&self, flag: &str) -> bool {
        let flags = self.names("flags");
        flags.iter().any(|given| given.eq_ignore_ascii_case(flag))
    }

    pub fn has_query(&self) -> bool {
        !self.query.is_empty()
    }

    /// Whether a switch is on. A bare key is.
    pub fn is_on(&self, key: &str) -> bool {
        self.value(key)
            .is_some_and(|value| matches!(&*with_type_guessed(value), "" | "1" | "true"))
    }
}

/// slurmrestd guesses the type of a text, so `007` comes out as `7`, and `no` as `false`.
fn with_type_guessed(text: &str) -> String {
    match (text.parse::<u64>(), text.to_lowercase().as_str()) {
        (Ok(number), _) => number.to_string(),
        (_, "y" | "yes" | "t" | "true" | "on") => "true".into(),
        (_, "n" | "no" | "f" | "false" | "off") => "false".into(),
        _ => text.to_owned(),
    }
}

fn body(request: &wiremock::Request, wire: &Wire) -> Result<Value, HttpError> {
    if request.body.is_empty() {
        return Ok(Value::Null);
    }
    // Even a charset after the type is refused.
    if header(request, "Content-Type") != Some("application/json") {
        let status = if wire.since(25, 11) { 415 } else { 400 };
        return Err(HttpError(status, "Unknown or unsupported Content-Type."));
    }
    let body = request.body_json();
    body.map_err(|_| HttpError(400, "Unable to parse query."))
}

pub(super) fn header<'a>(request: &'a wiremock::Request, name: &str) -> Option<&'a str> {
    str::from_utf8(request.headers.get(name)?.as_bytes()).ok()
}
