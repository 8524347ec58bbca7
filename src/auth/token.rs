//! A token, and what can be read from it without the site's key.

use std::{
    sync::{
        OnceLock,
        atomic::{AtomicBool, Ordering},
    },
    time::SystemTime,
};

use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};

use crate::{
    Error, ErrorKind, Result,
    model::Timestamp,
    text::{JWT_START, is_jwt_character, jwt_claims},
};

/// The most that a token file, a key file or a command's output may hold.
pub(super) const TOKEN_TEXT_LIMIT: u64 = 64 * 1024;
/// Claims that describe the token rather than its user.
const TOKEN_CLAIMS: [&str; 12] = [
    "acr",
    "at_hash",
    "aud",
    "azp",
    "iss",
    "jti",
    "nonce",
    "scope",
    "session_state",
    "sid",
    "token_use",
    "typ",
];

/// What is safe to show about the token in use.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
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
    /// The user whose numeric ids it carries.
    pub owner_of_ids: Option<String>,
    pub expires: Option<Timestamp>,
    /// The one of its [possible users](Self::possible_users) that Slurm accepted.
    pub confirmed_user: OnceLock<String>,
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
            owner_of_ids: claims["id"]["name"].as_str().map(str::to_owned),
            expires: claims["exp"]
                .as_f64()
                .and_then(|exp| Timestamp::from_unix(exp as i64)),
            confirmed_user: OnceLock::new(),
            accepted: AtomicBool::new(false),
        })
    }

    pub fn expose(&self) -> &str {
        self.secret.expose_secret()
    }

    /// The part to search for in other text: a JWT's signature, or else the whole token.
    pub fn secret_part(&self) -> &str {
        let token = self.expose();
        let signature = token.rsplit('.').next().filter(|_| self.is_jwt());
        signature
            .filter(|signature| !signature.is_empty())
            .unwrap_or(token)
    }

    pub fn is_jwt(&self) -> bool {
        jwt_claims(self.expose()).is_some()
    }

    /// The values that the site's `userclaimfield` might select, the most likely first.
    pub fn possible_users(&self) -> Vec<String> {
        let claims = jwt_claims(self.expose()).unwrap_or_default();
        let about_user = (claims.as_object().into_iter().flatten())
            .filter(|(claim, _)| !TOKEN_CLAIMS.contains(&claim.as_str()))
            .map(|(_, value)| value);
        let likely = [&claims["id"]["name"], &claims["preferred_username"]];
        let mut names: Vec<String> = Vec::new();
        for name in (likely.into_iter().chain(about_user)).filter_map(|claim| claim.as_str()) {
            if is_user_name(name) && !names.iter().any(|known| known == name) {
                names.push(name.to_owned());
            }
        }
        // Slurm accepts any name with a token of root or SlurmUser, so theirs must come first.
        names.sort_by_key(|name| (name != "root", name != "slurm"));
        names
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

pub(super) fn is_user_name(name: &str) -> bool {
    !name.is_empty() && (name.chars()).all(|c| c.is_alphanumeric() || "-._@".contains(c))
}

/// The parts of a text that look like JWTs.
pub(super) fn jwts_in(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c| !is_jwt_character(c));
    words.filter_map(|word| Some(&word[word.find(JWT_START)?..]))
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
