//! The ways in which a request can say who sent it.

use std::str::FromStr;

use crate::{Error, Result};

/// How the client logs in. It is read from the words `token`, `bearer` and `local`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum AuthScheme {
    /// A token in the `X-SLURM-USER-TOKEN` header, which every release reads.
    #[default]
    Token,
    /// A token in `Authorization: Bearer`, for a gateway. Slurm itself reads it from 23.02.
    Bearer,
    /// No token. On a unix socket, `rest_auth/local` admits the user that slurmrestd runs as.
    Local,
}

impl FromStr for AuthScheme {
    type Err = Error;

    fn from_str(word: &str) -> Result<Self> {
        match word.trim().to_ascii_lowercase().as_str() {
            "token" => Ok(Self::Token),
            "bearer" => Ok(Self::Bearer),
            "local" => Ok(Self::Local),
            _ => Err(Error::invalid_input(
                "the way to log in must be token, bearer or local",
            )),
        }
    }
}
