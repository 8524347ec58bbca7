//! The headers of a request: the client's own, and those that a gateway wants.

use std::sync::Arc;

use reqwest::header::{ACCEPT, AUTHORIZATION, CACHE_CONTROL, HeaderMap, HeaderName, HeaderValue};
use secrecy::ExposeSecret;

use super::Settings;
use crate::{
    Error, Result,
    auth::{AuthScheme, Token},
};

const USER_NAME: &str = "x-slurm-user-name";
const USER_TOKEN: &str = "x-slurm-user-token";
/// These say who acts, or how slurmrestd reads the request.
const RESERVED: [&str; 7] = [
    USER_NAME,
    USER_TOKEN,
    "accept",
    "content-encoding",
    "content-length",
    "content-type",
    "transfer-encoding",
];

/// Who a request is from.
#[derive(Debug, Clone)]
pub(crate) struct Login {
    /// `None` where the socket identifies the user.
    pub token: Option<Arc<Token>>,
    /// Up to 22.05 the name is required even when it is the token's own.
    pub user: Option<String>,
    /// False where Slurm would refuse the token for coming with its user's name.
    pub sends_name: bool,
}

pub(super) fn own(login: &Login, scheme: AuthScheme, bypasses_cache: bool) -> Result<HeaderMap> {
    let mut headers = HeaderMap::new();
    headers.insert(ACCEPT, HeaderValue::from_static("application/json"));
    if let Some(token) = login.token.as_ref().map(|token| token.expose()) {
        if scheme == AuthScheme::Bearer {
            let bearer = format!("Bearer {token}");
            headers.insert(AUTHORIZATION, secret(&bearer, "the token")?);
        } else {
            headers.insert(USER_TOKEN, secret(token, "the token")?);
        }
    }
    if let Some(user) = login.user.as_ref().filter(|_| login.sends_name) {
        headers.insert(USER_NAME, value(user, "the user name")?);
    }
    if bypasses_cache {
        headers.insert(CACHE_CONTROL, HeaderValue::from_static("no-cache"));
    }
    Ok(headers)
}

pub(super) fn extra(settings: &Settings) -> Result<HeaderMap> {
    let mut headers = HeaderMap::new();
    for (name, text) in &settings.headers {
        // A name that is not one may be a misplaced value, so it is not quoted.
        let name = HeaderName::try_from(name.trim()).map_err(|_| {
            Error::invalid_input("a header's name must be one word, such as X-Api-Key")
        })?;
        if RESERVED.contains(&name.as_str())
            || name == AUTHORIZATION && settings.auth == AuthScheme::Bearer
        {
            return Err(Error::invalid_input(format!(
                "the client sets the header {name} itself; remove it"
            )));
        }
        let value = secret(text.expose_secret().trim(), &format!("the header {name}"))?;
        headers.insert(name, value);
    }
    Ok(headers)
}

fn secret(text: &str, what: &str) -> Result<HeaderValue> {
    let mut value = value(text, what)?;
    value.set_sensitive(true);
    Ok(value)
}

fn value(text: &str, what: &str) -> Result<HeaderValue> {
    // A blank name would be read as none, and the request would run as the token's own user.
    let is_plain = !text.is_empty() && text.trim() == text;
    let value = HeaderValue::from_str(text).ok().filter(|_| is_plain);
    value.ok_or_else(|| {
        Error::invalid_input(format!(
            "{what} is blank, padded or holds a control character"
        ))
    })
}
