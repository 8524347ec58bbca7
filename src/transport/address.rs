//! Where a slurmrestd is.

use std::{fmt, path::PathBuf, str::FromStr};

use reqwest::Url;

use crate::Error;

#[derive(Debug, Clone)]
pub(crate) struct Address {
    /// Ends in a slash.
    pub(super) base: Url,
    pub(super) socket: Option<PathBuf>,
}

impl Address {
    pub fn is_socket(&self) -> bool {
        self.socket.is_some()
    }
}

impl FromStr for Address {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        // The text is never quoted, since it may hold a password.
        let invalid = |why: &str| Error::invalid_input(format!("slurmrestd's URL {why}"));
        let text = text.trim();
        let socket = text
            .strip_prefix("unix:")
            .map(|path| path.strip_prefix("//").unwrap_or(path));
        let url = if socket.is_some() {
            "http://localhost"
        } else {
            text
        };
        let mut base = Url::parse(url)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https") && socket != Some(""))
            .ok_or_else(|| {
                invalid("must look like http://host:6820, https://host/prefix or unix:/path")
            })?;
        if !base.username().is_empty() || base.password().is_some() {
            return Err(invalid(
                "must have no user or password, which Slurm refuses beside a token",
            ));
        }
        if base.query().is_some() || base.fragment().is_some() {
            return Err(invalid("must end before any ? or #"));
        }
        base.set_path(&format!("{}/", base.path().trim_end_matches('/')));
        Ok(Self {
            base,
            socket: socket.map(PathBuf::from),
        })
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.socket {
            Some(path) => write!(f, "unix:{}", path.display()),
            None => f.write_str(self.base.as_str().trim_end_matches('/')),
        }
    }
}
