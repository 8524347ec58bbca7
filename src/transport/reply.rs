//! Decides whether a reply is a result or a failure.

use std::time::Duration;

use super::{
    AnyValue, Envelope, Failure, Identity, Request, UntypedCall, errno, json, rows::EarlyRows,
};
use crate::{Error, ErrorKind, SlurmError, auth::SHORTEST_TOKEN, redact, text};

/// How many of a reply's warnings are logged. Some versions send several for each job.
const WARNINGS_LOGGED: usize = 8;
/// Parts of the warnings that Slurm gives when nothing is wrong.
const ROUTINE_WARNINGS: [&str; 5] = [
    " found nothing",
    " to dump",
    " changes since ",
    "place holder",
    "Expected OpenAPI type",
];

pub(super) struct Reply {
    pub status: u16,
    pub retry_after: Option<Duration>,
    /// Without the rows that were read as they arrived.
    pub body: Vec<u8>,
}

impl Reply {
    /// Also returns what the server said about itself, which a failure says too.
    pub fn interpret(
        &self,
        call: &UntypedCall,
        early_rows: Option<EarlyRows>,
        secrets: &[&str],
    ) -> (Option<Identity>, Result<AnyValue, Failure>) {
        let mut identity = None;
        let outcome = self
            .outcome(call, early_rows, secrets, &mut identity)
            .map_err(|mut failure| {
                failure.error = failure
                    .error
                    .with_status(self.status)
                    .with_retry_after(self.retry_after);
                failure
            });
        (identity, outcome)
    }

    fn outcome(
        &self,
        call: &UntypedCall,
        early_rows: Option<EarlyRows>,
        secrets: &[&str],
        identity: &mut Option<Identity>,
    ) -> Result<AnyValue, Failure> {
        let is_success = (200..300).contains(&self.status);
        match (self.status, &call.if_empty, &call.if_unchanged) {
            (204, Some(value), _) | (304, _, Some(value)) => return Ok(value()),
            (204, None, _) => return Err(Error::new(ErrorKind::NotFound, "nothing matched").into()),
            _ => {}
        }
        // One job name in Latin-1 must not cost everyone the list.
        let text = text::decode(&self.body);
        let cut = early_rows.as_ref().map(|rows| (rows.key, rows.count));
        let (envelope, value) = match (json::parse(&text, cut, &*call.read), early_rows) {
            (Ok((envelope, value)), None) => (envelope, Ok(value)),
            (Ok((envelope, rest)), Some(rows)) => (envelope, Ok(rows.followed_by(rest))),
            (Err(error), _) => (
                json::parse(&text, cut, &Envelope::read).unwrap_or_default(),
                Err(error),
            ),
        };
        let Envelope {
            mut errors,
            warnings,
            is_from_slurm,
            ..
        } = envelope;
        *identity = envelope.identity;
        let value = match value {
            Ok(value) if call.ignores_failure => return Ok(value),
            value => value,
        };
        for error in &mut errors {
            error.text = conceal(&error.text, secrets);
            error.description = conceal(&error.description, secrets);
        }
        log_warnings(&call.request, &warnings);

        let excerpt = || excerpt(&text, call, secrets);
        let nothing_matched = errors
            .iter()
            .all(|error| error.number == Some(errno::EMPTY_RESULT));
        match (value, &call.if_empty) {
            (Ok(value), _) if errors.is_empty() && is_success => Ok(value),
            (Err(error), _) if errors.is_empty() && is_success && is_from_slurm => {
                Err(error.into())
            }
            (Err(error), _) if errors.is_empty() && is_success => Err(error
                .context(describe_other_reply(&text, &excerpt()))
                .into()),
            // A failing status alone counts as one error without a number or a text.
            (Ok(value), _)
                if errors.is_empty()
                    && is_from_slurm
                    && self.status == 500
                    && (call.is_good_despite)(&value, &[SlurmError::default()]) =>
            {
                Ok(value)
            }
            _ if errors.is_empty() && is_from_slurm => {
                Err(Failure::unexplained(&call.request, self.status))
            }
            _ if errors.is_empty() => Err(Failure::from_text(self.status, &text, &excerpt())),
            (Ok(value), _) if (call.is_good_despite)(&value, &errors) => {
                tracing::debug!(?errors, "the result is good despite these errors");
                Ok(value)
            }
            // One part of a reply can be empty beside others that are not.
            (Ok(value), Some(_)) if nothing_matched => Ok(value),
            (Err(_), Some(empty)) if nothing_matched => Ok(empty()),
            _ => Err(Failure::from_slurm(&call.request, errors)),
        }
    }
}

fn log_warnings(request: &Request, warnings: &[String]) {
    let (routine, notable): (Vec<_>, Vec<_>) = (warnings.iter()).partition(|warning| {
        ROUTINE_WARNINGS
            .iter()
            .any(|routine| warning.contains(routine))
    });
    for warning in routine.iter().take(WARNINGS_LOGGED) {
        tracing::debug!(warning = ?redact(warning), "Slurm noted");
    }
    for warning in notable.iter().take(WARNINGS_LOGGED) {
        tracing::warn!(route = %request, of = notable.len(), warning = ?redact(warning), "Slurm warned");
    }
}

fn describe_other_reply(text: &str, excerpt: &str) -> String {
    match text.trim_start().chars().next() {
        None => "the reply is empty".into(),
        Some('{' | '[') => "the reply is cut short, or is not slurmrestd's (check the URL)".into(),
        Some(_) => format!("this is not slurmrestd ({excerpt:?}); check the URL"),
    }
}

/// A proxy may echo the token, which need not look like a JWT, or another secret header.
fn conceal(text: &str, secrets: &[&str]) -> String {
    let secrets = secrets
        .iter()
        .filter(|secret| secret.len() >= SHORTEST_TOKEN);
    redact(&secrets.fold(text.to_owned(), |text, secret| {
        text.replace(secret, "<token>")
    }))
    .into_owned()
}

/// A page's title or a message's start.
fn excerpt(text: &str, call: &UntypedCall, secrets: &[&str]) -> String {
    let title = text
        .split_once("<title>")
        .and_then(|(_, rest)| rest.split('<').next());
    // A proxy may echo the request, whose body can hold a job's environment.
    let whole = call.request.body.is_none().then_some(text);
    let text = conceal(title.or(whole).unwrap_or_default(), secrets);
    let words: Vec<&str> = text.split_whitespace().take(30).collect();
    format!("{:.160}", words.join(" "))
}
