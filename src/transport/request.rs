//! A description of one request, with Slurm's rules for URLs.

use std::fmt::{self, Display};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::Method;
use serde::Serialize;

use crate::{Error, Result};

/// slurmrestd refuses every other character raw, commas and colons included.
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');
/// slurmrestd loses the start of a URL that does not fit its first read of 4 KiB.
pub(crate) const LONGEST_TARGET: usize = 3_900;
const LARGEST_BODY: usize = 50 << 20;

/// A mistake made while building a request is reported when it is sent.
#[derive(Clone)]
pub(crate) struct Request {
    pub(super) method: Method,
    path: String,
    query: String,
    pub(super) body: Option<Vec<u8>>,
    pub(super) changes_state: bool,
    pub(super) largest_reply: u64,
    mistake: Option<Error>,
}

impl Request {
    /// `path` has no leading slash and a `{}` for each segment: `slurm/v0.0.42/job/{}`.
    pub fn new(method: Method, path: impl Into<String>) -> Self {
        Self {
            changes_state: method != Method::GET,
            method,
            path: path.into(),
            query: String::new(),
            body: None,
            largest_reply: u64::MAX,
            mistake: None,
        }
    }

    /// Fills the next `{}` of the path.
    pub fn segment(mut self, value: impl Display) -> Self {
        let value = value.to_string();
        // Even when encoded, these would turn the path into that of another route.
        if matches!(value.as_str(), "" | "." | "..") {
            return self.mistaken(format!("{value:?} is not a name"));
        }
        let encoded = self.encode(&value);
        self.path = self.path.replacen("{}", &encoded, 1);
        self
    }

    /// Adds a query parameter. Call it again with the same key to make a list.
    pub fn query(mut self, key: &str, value: impl Display) -> Self {
        let (key, value) = (self.encode(key), self.encode(&value.to_string()));
        let separator = if self.query.is_empty() { "?" } else { "&" };
        self.query.extend([separator, &key, "=", &value]);
        self
    }

    pub fn json(mut self, body: &impl Serialize) -> Self {
        match serde_json::to_vec(body) {
            Ok(body) if body.len() > LARGEST_BODY => {
                return self.mistaken("the request is over slurmrestd's limit of 50 MiB".into());
            }
            Ok(body) => self.body = Some(body),
            Err(error) => return self.mistaken(format!("the request is not valid JSON: {error}")),
        }
        self
    }

    /// Marks a GET that has an effect, so that it is never repeated or cached.
    pub fn changes_state(mut self) -> Self {
        self.changes_state = true;
        self
    }

    /// Drops a larger reply unread, for a caller who can ask for less.
    pub fn largest_reply(mut self, bytes: u64) -> Self {
        self.largest_reply = bytes;
        self
    }

    /// The path and query, ready to follow the server's base URL.
    pub(super) fn target(&self) -> Result<String> {
        if let Some(mistake) = &self.mistake {
            return Err(mistake.clone());
        }
        let target = format!("{}{}", self.path, self.query);
        if target.len() > LONGEST_TARGET {
            return Err(Error::invalid_input(format!(
                "the URL is over slurmrestd's limit of {LONGEST_TARGET} bytes; ask for fewer \
                 names at a time"
            )));
        }
        Ok(target)
    }

    pub(super) fn is_for_database(&self) -> bool {
        self.path.starts_with("slurmdb/")
    }

    /// Whether success shows that a daemon accepted the token. slurmrestd never verifies it.
    pub(super) fn verifies_token(&self) -> bool {
        self.path.starts_with("slurm") && !self.path.trim_end_matches('/').ends_with("/ping")
    }

    fn encode(&mut self, text: &str) -> String {
        if text.contains('\0') {
            self.mistake = Some(Error::invalid_input(format!(
                "{text:?} holds a NUL character"
            )));
        }
        utf8_percent_encode(text, RESERVED).to_string()
    }

    fn mistaken(mut self, message: String) -> Self {
        self.mistake = Some(Error::invalid_input(message));
        self
    }
}

/// Shows the route alone: a body may hold a job's secrets.
impl Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} /{:.200}", self.method, self.path)
    }
}
