//! Tokens: which headers slurmrestd reads, and how the daemons check them.

use aws_lc_rs::hmac;
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use secrecy::ExposeSecret;

use crate::{
    Error, ErrorKind, Result,
    auth::{Token, sign},
    mock::{call::header, release::Build, reply::HttpError, site::is_superuser},
    model::Timestamp,
};

pub(super) const USER_HEADER: &str = "X-SLURM-USER-NAME";

/// A site's HS256 key.
#[derive(Clone)]
pub(in crate::mock) struct SigningKey([u8; 32]);

pub(super) struct Credentials<'a> {
    token: &'a str,
    name: Option<&'a str>,
}

pub(super) fn credentials<'a>(
    request: &'a wiremock::Request,
    build: &Build,
) -> Result<Credentials<'a>, HttpError> {
    let name = header(request, USER_HEADER);
    let token = header(request, "X-SLURM-USER-TOKEN");
    let token = match (token, header(request, "Authorization")) {
        _ if !build.since(23, 2) => name.and(token),
        (token, None) => token,
        (None, Some(authorization)) => authorization.strip_prefix("Bearer "),
        (Some(_), Some(_)) => None,
    };
    let token = token.ok_or(HttpError(401, "Authentication failure"))?;
    Ok(Credentials { token, name })
}

impl Credentials<'_> {
    /// The user that the request is made as, if the daemons accept the token.
    pub fn verify(&self, key: &SigningKey) -> Option<String> {
        let (signed, signature) = self.token.rsplit_once('.')?;
        let signature = BASE64_URL_SAFE_NO_PAD.decode(signature).ok()?;
        let key = hmac::Key::new(hmac::HMAC_SHA256, &key.0);
        hmac::verify(&key, signed.as_bytes(), &signature).ok()?;
        let token = Token::parse(self.token).ok()?;
        let is_live = token.is_valid_at(Timestamp::now().into());
        let owner = token.user.filter(|_| is_live)?;
        match self.name {
            Some(name) if name != owner => is_superuser(&owner).then(|| name.to_owned()),
            _ => Some(owner),
        }
    }
}

impl SigningKey {
    pub fn random() -> Result<Self> {
        let mut bytes = [0; 32];
        aws_lc_rs::rand::fill(&mut bytes)
            .map_err(|_| Error::new(ErrorKind::Unavailable, "the system gave no random bytes"))?;
        Ok(Self(bytes))
    }

    pub fn sign(&self, user: &str, lifespan: i64) -> String {
        sign(&self.0, user, None, lifespan)
            .expose_secret()
            .to_owned()
    }
}
