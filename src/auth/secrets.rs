//! What must never reach a job: this client's credentials, and those of the clusters beside it.

use secrecy::{ExposeSecret, SecretString};

use super::{Token, TokenSource, token::jwts_in};
use crate::text::jwt_claims;

/// These hold a credential, or say where one is.
const SECRET_VARIABLES: [&str; 5] = [
    "SLURM_JWT",
    "SLURM_JWT_FILE",
    "SLURM_JWT_KEY_FILE",
    "SLURMRESTD_CLIENT_KEY_FILE",
    "SLURMRESTD_HEADERS",
];
/// A shorter token is a placeholder, such as `x`, and is part of many words.
pub(crate) const SHORTEST_TOKEN: usize = 8;
/// A shorter header value is more likely a word, such as `production`, than a key.
const SHORTEST_HEADER_KEY: usize = 16;

/// Where the credentials of a set of clusters are kept.
#[derive(Debug, Clone, Default)]
pub(crate) struct SecretSources {
    pub variables: Vec<String>,
    pub tokens: Vec<TokenSource>,
    pub headers: Vec<SecretString>,
}

/// The credentials themselves, as they were when they were read.
#[derive(Debug)]
pub(crate) struct Secrets {
    variables: Vec<String>,
    values: Vec<SecretString>,
}

impl SecretSources {
    pub fn extend(&mut self, other: Self) {
        self.variables.extend(other.variables);
        self.tokens.extend(other.tokens);
        self.headers.extend(other.headers);
    }

    /// Reads every token that can be had without running a command or a function.
    pub async fn read(self, in_use: Option<&Token>) -> Secrets {
        let mut values: Vec<SecretString> = Vec::new();
        values.extend(in_use.map(|token| token.secret_part().into()));
        for source in self.tokens.iter().filter(|source| source.is_stored()) {
            let token = source.fetch(None).await;
            values.extend(token.map(|token| token.secret_part().into()));
        }
        values.retain(|value| value.expose_secret().len() >= SHORTEST_TOKEN);
        // The key is the last word, as in `Basic KEY`.
        let keys =
            (self.headers.iter()).filter_map(|header| header.expose_secret().rsplit(' ').next());
        let keys = keys.filter(|key| key.len() >= SHORTEST_HEADER_KEY);
        values.extend(keys.map(Into::into));
        Secrets {
            variables: self.variables,
            values,
        }
    }
}

impl Secrets {
    /// Whether the environment variable of this name holds a credential, or leads to one.
    pub fn names_variable(&self, name: &str) -> bool {
        SECRET_VARIABLES.contains(&name) || self.variables.iter().any(|variable| variable == name)
    }

    /// Whether the text holds one of these secrets, or any token that Slurm made.
    pub fn are_in(&self, text: &str) -> bool {
        let is_slurms = |jwt| jwt_claims(jwt).is_some_and(|claims| claims.get("sun").is_some());
        (self.values.iter()).any(|value| text.contains(value.expose_secret()))
            || jwts_in(text).any(is_slurms)
    }
}
