//! Keeping tokens, scripts and command lines out of what is shown.

use std::{borrow::Cow, fmt, ops::Range};

use serde::Serialize;

use crate::{Error, Result};

/// Every JSON object begins with these letters in base64, and so do two parts of a JWT.
pub(crate) const JWT_START: &str = "eyJ";

/// Fields in which people pass passwords and keys to their jobs.
pub(crate) const SECRET_FIELDS: [&str; 6] = [
    "argv",
    "command",
    "environment",
    "script",
    "spank_environment",
    "submit_line",
];

/// Replaces each JSON Web Token in a text with `<token>`. Every [`Error`] has been through this.
///
/// ```
/// assert_eq!(slurmrest::redact("no file eyJhbGciOiJIUzI1NiJ9.eyJzdW4iOiJhIn0.c2ln"), "no file <token>");
/// assert_eq!(slurmrest::redact("no file surveyJob.sh"), "no file surveyJob.sh");
/// ```
pub fn redact(text: &str) -> Cow<'_, str> {
    let (mut redacted, mut rest) = (String::new(), text);
    while let Some(token) = find_token(rest) {
        redacted.extend([&rest[..token.start], "<token>"]);
        rest = &rest[token.end..];
    }
    if redacted.is_empty() {
        return text.into();
    }
    (redacted + rest).into()
}

pub(crate) fn has_token(text: &str) -> bool {
    find_token(text).is_some()
}

/// Fails if a token was given in place of `what`, such as "the user's name".
pub(crate) fn refuse_token(text: &str, what: impl fmt::Display) -> Result<()> {
    if has_token(text) {
        return Err(Error::invalid_input(format!(
            "{what} holds a token; give a token in SLURM_JWT, or as the setting `token`"
        )));
    }
    Ok(())
}

/// Shows a value's `Debug` output without any token.
pub(crate) struct Redacted<T>(pub T);

impl<T: fmt::Debug> fmt::Debug for Redacted<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&redact(&format!("{:?}", self.0)))
    }
}

/// `Debug` for a record: the fields that are set, without the [`SECRET_FIELDS`] or any token.
pub(crate) fn debug_without_secrets(
    mut output: fmt::DebugStruct<'_, '_>,
    record: &impl Serialize,
) -> fmt::Result {
    let record = serde_json::to_value(record).unwrap_or_default();
    let fields = record.as_object().into_iter().flatten();
    for (name, value) in fields.filter(|(_, value)| !value.is_null()) {
        if SECRET_FIELDS.contains(&name.as_str()) {
            output.field(name, &format_args!("<hidden>"));
        } else {
            output.field(name, &format_args!("{}", redact(&value.to_string())));
        }
    }
    output.finish()
}

pub(crate) fn is_jwt_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || "-._".contains(character)
}

/// The first token, even if it was cut short, joined to a word, or put in another letter case.
fn find_token(text: &str) -> Option<Range<usize>> {
    let mut start = 0;
    for piece in text.split_inclusive(|character| !is_jwt_character(character)) {
        let word = piece.trim_end_matches(|character| !is_jwt_character(character));
        if let Some(offset) = token_start(word) {
            return Some(start + offset..start + word.len());
        }
        start += piece.len();
    }
    None
}

fn token_start(word: &str) -> Option<usize> {
    if word.starts_with(JWT_START) && word.contains('.') {
        return Some(0);
    }
    let is_start = |letters: &[u8]| letters.eq_ignore_ascii_case(JWT_START.as_bytes());
    let header = word.as_bytes().windows(3).position(is_start)?;
    let mut later_parts = word[header..].split('.').skip(1);
    let has_claims = later_parts.any(|part| part.as_bytes().get(..3).is_some_and(is_start));
    has_claims.then_some(header)
}
