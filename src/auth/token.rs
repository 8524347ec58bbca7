//! A token, and what can be read from it without the site's key.

use std::{
    sync::atomic::{AtomicBool, Ordering},
    time::SystemTime,
};

use secrecy::{ExposeSecret, SecretString};
use serde::Serialize;

use crate::{Error, ErrorKind, Result, model::Timestamp, text::jwt_claims};

/// What is safe to show about the token in use.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct TokenInfo {
    /// Where it came from, such as `the file /run/slurm/token`.
    pub source: String,
    /// The user that it was made for, if it says.
    pub user: Option<String>,
    /// When it expires, if it says.
    pub expires: Option<Timestamp>,
}

#[derive(Debug)]
pub(crate) struct Token {
    secret: SecretString,
    pub user: Option<String>,
    pub expires: Option<Timestamp>,
    accepted: AtomicBool,
}

impl Token {
    /// Finds the token in a variable, a file or a command's output: alone, or as `SLURM_JWT=...`.
    ///
    /// It need not be a JWT, since a proxy may exchange it for one.
    pub fn parse(text: &str) -> Result<Self> {
        let lines = || text.split(['\n', '\r']).map(str::trim);
        let mut found: Vec<&str> = lines().filter_map(assigned_value).collect();
        if found.is_empty() {
            found.extend(lines().filter(|line| !line.is_empty() && !line.starts_with('#')));
        }
        found.dedup();
        let secret = match found[..] {
            [] => "",
            [only] => only.trim_matches(['"', '\'']),
            _ => {
                return Err(unusable(
                    "there are several lines; keep only the one with the token",
                ));
            }
        };
        if secret.is_empty() {
            return Err(unusable("it is empty"));
        }
        let is_token_character = |c: char| c.is_ascii_alphanumeric() || "-._~+/".contains(c);
        if !secret.trim_end_matches('=').chars().all(is_token_character) {
            return Err(unusable(
                "it is not a token; expected one alone, or SLURM_JWT=<token>",
            ));
        }
        let claims = jwt_claims(secret).unwrap_or_default();
        let user = claims["sun"].as_str().or(claims["username"].as_str());
        Ok(Self {
            secret: secret.into(),
            user: user.map(str::to_owned),
            expires: claims["exp"]
                .as_f64()
                .and_then(|exp| Timestamp::from_unix(exp as i64)),
            accepted: AtomicBool::new(false),
        })
    }

    pub fn expose(&self) -> &str {
        self.secret.expose_secret()
    }

    pub fn is_valid_at(&self, now: SystemTime) -> bool {
        self.expires
            .is_none_or(|expires| now < SystemTime::from(expires))
    }

    /// Whether a daemon has ever accepted this token.
    pub fn was_accepted(&self) -> bool {
        self.accepted.load(Ordering::Relaxed)
    }

    pub fn note_accepted(&self) {
        self.accepted.store(true, Ordering::Relaxed);
    }
}

/// Blanks whatever looks like a JWT in text that is about to be quoted.
pub(crate) fn redact(text: &str) -> String {
    // Every JSON object begins with these letters in base64.
    const JWT_START: &str = "eyJ";
    let is_jwt_character = |c: char| c.is_ascii_alphanumeric() || "-._".contains(c);
    let mut redacted = String::new();
    let mut rest = text;
    while let Some(start) = rest.find(JWT_START) {
        redacted.extend([&rest[..start], "<token>"]);
        rest = rest[start..].trim_start_matches(is_jwt_character);
    }
    redacted + rest
}

/// The value in `SLURM_JWT=value`, as a shell or an environment file would have it.
fn assigned_value(line: &str) -> Option<&str> {
    let (name, value) = line.split_once('=')?;
    let name = name.trim_start_matches("export").trim();
    let value = value.trim_start().split([';', ' ', '\t']).next()?;
    name.eq_ignore_ascii_case("SLURM_JWT").then_some(value)
}

fn unusable(why: &str) -> Error {
    Error::new(ErrorKind::Authentication, why)
}
