//! Tokens: which headers slurmrestd reads, and how the daemons check them.

use std::{fmt, sync::Arc, time::Duration};

use aws_lc_rs::hmac;
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use secrecy::ExposeSecret;
use serde_json::json;

use crate::{
    Error, ErrorKind, Result,
    auth::{Token, sign_claims},
    mock::{call::header, release::Build, reply::HttpError, site::is_superuser},
    model::Timestamp,
};

pub(super) const USER_HEADER: &str = "X-SLURM-USER-NAME";
const TOKEN_HEADER: &str = "X-SLURM-USER-TOKEN";
/// The start of the year 2100, which the mock's clock cannot reach for decades.
const LASTING_EXPIRY: i64 = 4_102_444_800;

/// A site's HS256 key.
#[derive(Clone)]
pub(in crate::mock) struct SigningKey(Arc<[u8]>);

pub(super) struct Credentials<'a> {
    token: &'a str,
    name: Option<&'a str>,
}

pub(super) fn credentials<'a>(
    request: &'a wiremock::Request,
    build: &Build,
) -> Result<Credentials<'a>, HttpError> {
    let name = header(request, USER_HEADER);
    let token = header(request, TOKEN_HEADER);
    let token = match (token, header(request, "Authorization")) {
        _ if !build.since(23, 2) => name.and(token),
        (token, None) => token,
        (None, Some(authorization)) => authorization.strip_prefix("Bearer "),
        (Some(_), Some(_)) => None,
    };
    let token = token.ok_or(HttpError(401, "Authentication failure"))?;
    Ok(Credentials { token, name })
}

/// Whose token a request has, whichever user it names.
pub(super) fn token_owner(
    request: &wiremock::Request,
    key: &SigningKey,
    now: Timestamp,
) -> Option<String> {
    key.owner(header(request, TOKEN_HEADER)?, now)
}

impl Credentials<'_> {
    /// The user that the request is made as, if the daemons accept the token.
    pub fn verify(&self, key: &SigningKey, now: Timestamp) -> Option<String> {
        let owner = key.owner(self.token, now)?;
        match self.name {
            Some(name) if name != owner => is_superuser(&owner).then(|| name.to_owned()),
            _ => Some(owner),
        }
    }
}

impl SigningKey {
    pub fn new(bytes: &[u8]) -> Self {
        Self(bytes.into())
    }

    pub fn random() -> Result<Self> {
        let mut bytes = [0; 32];
        getrandom::fill(&mut bytes)
            .map_err(|_| Error::new(ErrorKind::Unavailable, "the system gave no random bytes"))?;
        Ok(Self::new(&bytes))
    }

    pub fn sign(&self, user: &str, now: Timestamp, lifespan: Duration) -> String {
        let expiry = now.unix().saturating_add_unsigned(lifespan.as_secs());
        self.sign_between(user, now.unix(), expiry)
    }

    /// The same key always gives a user the same token.
    pub fn sign_lasting(&self, user: &str) -> String {
        self.sign_between(user, 0, LASTING_EXPIRY)
    }

    fn sign_between(&self, user: &str, issue: i64, expiry: i64) -> String {
        let claims = json!({"iat": issue, "exp": expiry, "sun": user});
        sign_claims(&self.0, &claims).expose_secret().to_owned()
    }

    fn owner(&self, token: &str, now: Timestamp) -> Option<String> {
        let (signed, signature) = token.rsplit_once('.')?;
        let signature = BASE64_URL_SAFE_NO_PAD.decode(signature).ok()?;
        let key = hmac::Key::new(hmac::HMAC_SHA256, &self.0);
        hmac::verify(&key, signed.as_bytes(), &signature).ok()?;
        let token = Token::parse(token).ok()?;
        let is_live = token.is_valid_at(now.into());
        token.user.filter(|_| is_live)
    }
}

impl fmt::Debug for SigningKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("SigningKey").finish_non_exhaustive()
    }
}
