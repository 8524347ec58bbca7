//! The crate's one error type.

use std::{error::Error as _, fmt, iter, sync::Arc, time::Duration};

use serde::{Deserialize, Serialize};

use crate::text::{has_token, printable, redact};

/// The result of any call in this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. Branch on [`kind`](Self::kind); show people the message and its sources.
///
/// A token that was quoted in it, such as one given in place of a path, becomes `<token>`.
///
/// Its serde form keeps everything, but its sources only as text. A test can make one:
///
/// ```
/// use slurmrest::{Error, ErrorKind, SlurmError};
///
/// let lost = Error::new(ErrorKind::Unavailable, "no reply").with_may_have_applied(true);
/// assert!(lost.may_have_applied());
///
/// let refused = Error::new(ErrorKind::Rejected, "no such QOS")
///     .with_slurm_errors(vec![SlurmError::new(2066, "Invalid qos specification")]);
/// assert_eq!(refused.slurm_number(), Some(2066));
/// ```
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Error(Box<Details>);

/// The kinds of failure that call for different reactions.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ErrorKind {
    /// There is no token, or Slurm refused it.
    Authentication,
    /// Slurm knows the user, who may not do this.
    Permission,
    /// The job, node or other object does not exist, or is hidden from this user.
    NotFound,
    /// The account, user or other record that was to be created exists already.
    AlreadyExists,
    /// A daemon is down, busy or too slow. The same call may work later.
    Unavailable,
    /// This server's release or plugins cannot do it.
    Unsupported,
    /// Slurm understood the request and refused it.
    Rejected,
    /// The reply was not one that slurmrestd gives to this request.
    Decode,
    /// A setting, file or argument is wrong. Nothing was sent because of it.
    InvalidInput,
    /// This library has a bug. In Python, a panic becomes this.
    Internal,
    /// The time that the caller allowed for a wait ran out. The job carries on.
    TimedOut,
}

/// One entry of the `errors` list in a reply.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct SlurmError {
    /// The number from `slurm_errno.h`, which is the same in every release.
    pub number: Option<i32>,
    /// Slurm's text for that number.
    pub text: String,
    /// What slurmrestd was doing.
    pub description: String,
}

type Source = Arc<dyn std::error::Error + Send + Sync>;

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Details {
    kind: ErrorKind,
    message: String,
    route: Option<String>,
    status: Option<u16>,
    #[serde(default)]
    slurm_errors: Vec<SlurmError>,
    json_path: Option<String>,
    retry_after: Option<Duration>,
    #[serde(default)]
    may_have_applied: bool,
    #[serde(default)]
    is_queue_full: bool,
    #[serde(default)]
    limits: Vec<String>,
    #[serde(skip)]
    is_oversized: bool,
    #[serde(default, with = "source_as_text")]
    source: Option<Source>,
}

impl Error {
    /// What sort of failure this is.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// Whether a request that changes something may have taken effect all the same, as when the
    /// reply to a submission is lost, or Slurm refuses an update after storing part of it. Look
    /// before sending it again.
    pub fn may_have_applied(&self) -> bool {
        self.0.may_have_applied
    }

    /// Whether a job was refused only because too many others are queued, so that it may be accepted
    /// later. [`JobSpec::wait_for_room`](crate::model::JobSpec::wait_for_room) waits for that.
    pub fn is_queue_full(&self) -> bool {
        self.0.is_queue_full
    }

    /// The limits for which a job was refused, by their names in sacctmgr or slurm.conf, such as
    /// `MaxWall`. Slurm does not tell which one a full queue has reached, so each that counts jobs
    /// is here.
    pub fn limits(&self) -> &[String] {
        &self.0.limits
    }

    /// The first error number in Slurm's reply.
    pub fn slurm_number(&self) -> Option<i32> {
        self.0.slurm_errors.iter().find_map(|error| error.number)
    }

    /// Every error in Slurm's reply.
    pub fn slurm_errors(&self) -> &[SlurmError] {
        &self.0.slurm_errors
    }

    /// The method and path of the request, such as `GET /slurm/v0.0.42/partitions`.
    pub fn route(&self) -> Option<&str> {
        self.0.route.as_deref()
    }

    /// The HTTP status of the reply. Releases disagree on it, so prefer [`kind`](Self::kind).
    pub fn status(&self) -> Option<u16> {
        self.0.status
    }

    /// Where in the reply decoding stopped, such as `partitions[3].qos`.
    pub fn json_path(&self) -> Option<&str> {
        self.0.json_path.as_deref()
    }

    /// How long a proxy asked clients to wait.
    pub fn retry_after(&self) -> Option<Duration> {
        self.0.retry_after
    }

    /// An error of this kind, for a test or a stand-in of your own.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new(Details {
            kind,
            message: redact(&message.into()).into_owned(),
            route: None,
            status: None,
            slurm_errors: Vec::new(),
            json_path: None,
            retry_after: None,
            may_have_applied: false,
            is_queue_full: false,
            limits: Vec::new(),
            is_oversized: false,
            source: None,
        }))
    }

    pub(crate) fn invalid_input(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::InvalidInput, message)
    }

    pub(crate) fn unsupported(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Unsupported, message)
    }

    /// The error for a reply that was dropped because it is too large.
    pub(crate) fn oversized(message: String) -> Self {
        let mut error = Self::new(ErrorKind::Decode, message);
        error.0.is_oversized = true;
        error
    }

    pub(crate) fn is_oversized(&self) -> bool {
        self.0.is_oversized
    }

    /// The message, followed by that of each source.
    pub(crate) fn full_message(&self) -> String {
        match self.source() {
            Some(source) => format!("{self}: {}", chain(source)),
            None => self.to_string(),
        }
    }

    /// Puts what a caller was doing, or has found out, in front of the message.
    pub(crate) fn context(mut self, context: impl fmt::Display) -> Self {
        self.0.message = format!("{}: {}", redact(&context.to_string()), self.0.message);
        self
    }

    /// Says who may do this, if the error is a denial. Slurm's own words for one name no cause.
    pub(crate) fn if_denied(self, who_may: &str) -> Self {
        if self.kind() == ErrorKind::Permission {
            return self.context(who_may);
        }
        self
    }

    pub(crate) fn with_kind(mut self, kind: ErrorKind) -> Self {
        self.0.kind = kind;
        self
    }

    pub(crate) fn with_route(mut self, route: String) -> Self {
        self.0.route = Some(redact(&route).into_owned());
        self
    }

    /// Sets [`status`](Self::status).
    #[must_use]
    pub fn with_status(mut self, status: u16) -> Self {
        self.0.status = Some(status);
        self
    }

    /// Sets [`slurm_errors`](Self::slurm_errors).
    #[must_use]
    pub fn with_slurm_errors(mut self, errors: Vec<SlurmError>) -> Self {
        self.0.slurm_errors = errors;
        self
    }

    pub(crate) fn with_json_path(mut self, path: String) -> Self {
        self.0.json_path = Some(redact(&path).into_owned());
        self
    }

    /// Sets [`retry_after`](Self::retry_after).
    #[must_use]
    pub fn with_retry_after(mut self, wait: Option<Duration>) -> Self {
        self.0.retry_after = wait;
        self
    }

    /// Sets [`may_have_applied`](Self::may_have_applied).
    #[must_use]
    pub fn with_may_have_applied(mut self, may_have_applied: bool) -> Self {
        self.0.may_have_applied = may_have_applied;
        self
    }

    /// Sets [`is_queue_full`](Self::is_queue_full).
    #[must_use]
    pub fn with_queue_full(mut self, is_queue_full: bool) -> Self {
        self.0.is_queue_full = is_queue_full;
        self
    }

    /// Sets [`limits`](Self::limits).
    #[must_use]
    pub fn with_limits(mut self, limits: Vec<String>) -> Self {
        self.0.limits = limits;
        self
    }

    /// Sets the error that caused this one.
    #[must_use]
    pub fn with_source(
        mut self,
        source: impl Into<Box<dyn std::error::Error + Send + Sync>>,
    ) -> Self {
        let mut source = source.into();
        let text = chain(&*source);
        if has_token(&text) || has_token(&format!("{source:?}")) {
            source = redact(&text).into_owned().into();
        }
        self.0.source = Some(source.into());
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Messages quote servers and files, and end up on terminals.
        let mut lines = self.0.message.split('\n').map(printable);
        f.write_str(&lines.next().unwrap_or_default())?;
        lines.try_for_each(|line| write!(f, "\n{line}"))?;
        if let Some(route) = &self.0.route {
            write!(f, " ({route})")?;
        }
        if self.0.may_have_applied {
            f.write_str("; the request may have taken effect, so check before repeating it")?;
        }
        Ok(())
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.0.source.as_deref().map(|source| source as _)
    }
}

impl SlurmError {
    /// An entry with this number and text, for a test of your own.
    pub fn new(number: i32, text: impl Into<String>) -> Self {
        Self {
            number: Some(number),
            text: text.into(),
            description: String::new(),
        }
    }
}

impl fmt::Display for SlurmError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.description.as_str(), self.text.as_str()) {
            ("", "") => f.write_str("Slurm gave no reason")?,
            ("", only) | (only, "") => f.write_str(only)?,
            (description, text) if description.contains(text) => f.write_str(description)?,
            (description, text) => write!(f, "{description}: {text}")?,
        }
        match self.number {
            Some(number) => write!(f, " [Slurm error {number}]"),
            None => Ok(()),
        }
    }
}

/// The messages of an error and its sources.
fn chain(error: &dyn std::error::Error) -> String {
    let sources = iter::successors(error.source(), |&error| error.source());
    sources.fold(error.to_string(), |text, source| {
        format!("{text}: {source}")
    })
}

mod source_as_text {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use super::{Source, chain};

    pub fn serialize<S: Serializer>(source: &Option<Source>, to: S) -> Result<S::Ok, S::Error> {
        source.as_deref().map(|source| chain(source)).serialize(to)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Source>, D::Error> {
        let text = Option::<String>::deserialize(from)?;
        Ok(text.map(|text| Box::<dyn std::error::Error + Send + Sync>::from(text).into()))
    }
}
