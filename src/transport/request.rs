//! A description of one request, with Slurm's rules for URLs.

use std::fmt::{self, Display};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::Method;
use serde::Serialize;

use super::Daemon;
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

/// What a request is about, where that changes what its reply means.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Subject {
    /// The server's routes, which the client must learn before anything else.
    Routes,
    /// It succeeds even with a bad token.
    Ping,
    /// A job that does not exist if it is refused.
    NewJob,
    /// A single job, so that nothing was changed if its id is unknown.
    Job,
    /// Named nodes. An unknown one is not found, whereas in a job it would be a bad value.
    Node,
    /// A named partition, likewise. Only the typed versions write one.
    Partition,
    Reservation,
    // The lists that `PrivateData` may deny.
    AccountList,
    NodeList,
    PartitionList,
}

/// An error made while building a request is reported when it is sent.
#[derive(Clone)]
pub(crate) struct Request {
    pub(super) method: Method,
    /// The path with its `{}` unfilled.
    template: String,
    path: String,
    query: String,
    pub(super) body: Option<Vec<u8>>,
    pub(super) changes_state: bool,
    pub(super) may_apply_in_part: bool,
    /// `None` where slurmrestd answers by itself.
    pub(super) daemon: Option<Daemon>,
    pub(super) subject: Option<Subject>,
    pub(super) is_large_listing: bool,
    pub(super) largest_reply: u64,
    error: Option<Error>,
}

impl Request {
    /// `path` has no leading slash and a `{}` for each segment: `slurm/v0.0.42/job/{}`.
    pub fn new(method: Method, path: impl Into<String>) -> Self {
        let path = path.into();
        Self {
            changes_state: method != Method::GET,
            may_apply_in_part: false,
            daemon: None,
            subject: None,
            is_large_listing: false,
            method,
            template: path.clone(),
            path,
            query: String::new(),
            body: None,
            largest_reply: u64::MAX,
            error: None,
        }
    }

    /// Fills the next `{}` of the path.
    pub fn segment(mut self, value: impl Display) -> Self {
        let value = value.to_string();
        // Even when encoded, these would turn the path into that of another route.
        if matches!(value.as_str(), "" | "." | "..") {
            return self.invalid(format!("{value:?} is not a name"));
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

    /// Adds a key without a value, which Slurm reads as true. Some routes warn about `key=true`.
    pub fn switch(mut self, key: &str) -> Self {
        let key = self.encode(key);
        let separator = if self.query.is_empty() { "?" } else { "&" };
        self.query.extend([separator, &key]);
        self
    }

    pub fn json(mut self, body: &impl Serialize) -> Self {
        match serde_json::to_vec(body) {
            Ok(body) if body.len() > LARGEST_BODY => {
                return self.invalid("the request is over slurmrestd's limit of 50 MiB".into());
            }
            Ok(body) => self.body = Some(body),
            Err(error) => return self.invalid(format!("the request is not valid JSON: {error}")),
        }
        self
    }

    /// Names the daemon that slurmrestd passes the request on to.
    pub fn answered_by(mut self, daemon: Daemon) -> Self {
        self.daemon = Some(daemon);
        self
    }

    pub fn about(mut self, subject: Subject) -> Self {
        self.subject = Some(subject);
        self
    }

    /// Marks a listing that grows with the site, so that it may be many megabytes and take seconds.
    pub fn large_listing(mut self) -> Self {
        self.is_large_listing = true;
        self
    }

    /// Adds a query parameter that cuts a large listing down to a few records.
    pub fn narrowed_by(mut self, key: &str, value: impl Display) -> Self {
        self.is_large_listing = false;
        self.query(key, value)
    }

    /// Marks a GET that has an effect, so that it is never repeated or cached.
    pub fn changes_state(mut self) -> Self {
        self.changes_state = true;
        self
    }

    /// Marks a write that Slurm stores piece by piece, and does not undo when it refuses a piece.
    pub fn may_apply_in_part(mut self) -> Self {
        self.may_apply_in_part = true;
        self
    }

    /// Drops a larger reply unread, for a caller who can ask for less.
    pub fn largest_reply(mut self, bytes: u64) -> Self {
        self.largest_reply = bytes;
        self
    }

    /// Fails if this could not be sent.
    pub fn check(&self) -> Result<()> {
        self.target().map(drop)
    }

    /// The path and query, ready to follow the server's base URL.
    pub(super) fn target(&self) -> Result<String> {
        if let Some(error) = &self.error {
            return Err(error.clone());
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

    /// The path, without its leading slash.
    pub(super) fn path(&self) -> &str {
        &self.path
    }

    /// The method and the path without names, such as `GET /slurm/v0.0.42/job/{}`.
    pub(super) fn route(&self) -> String {
        format!("{} /{}", self.method, self.template)
    }

    pub(super) fn is_about(&self, subject: Subject) -> bool {
        self.subject == Some(subject)
    }

    pub(super) fn is_for_database(&self) -> bool {
        self.daemon == Some(Daemon::Database)
    }

    /// Whether success shows that a daemon accepted the token. slurmrestd never verifies it.
    pub(super) fn verifies_token(&self) -> bool {
        self.daemon.is_some() && !self.is_about(Subject::Ping)
    }

    fn encode(&mut self, text: &str) -> String {
        if text.contains('\0') {
            self.error = Some(Error::invalid_input(format!(
                "{text:?} holds a NUL character"
            )));
        }
        utf8_percent_encode(text, RESERVED).to_string()
    }

    fn invalid(mut self, message: String) -> Self {
        self.error = Some(Error::invalid_input(message));
        self
    }
}

/// Shows the route alone: a body may hold a job's secrets.
impl Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} /{:.200}", self.method, self.path)
    }
}
