//! Decides which credentials a request carries, and makes sure that Slurm will go by them.
//!
//! On a unix socket slurmrestd tries `rest_auth/local` first, unless it was started with
//! `-a rest_auth/jwt`. That plugin ignores the token and the user name, and acts as the user that
//! the connecting process runs as.

use std::time::Duration;

use reqwest::Method;
use tokio::time::Instant;

use super::{Failure, Login, Request, Transport};
use crate::{
    Error, ErrorKind, Result,
    auth::{AuthScheme, Token},
    compat,
    sync::lock,
    text::refuse_token,
};

/// slurmrestd may be restarted with other plugins, so a socket is asked again after this long.
const SOCKET_RECHECK: Duration = Duration::from_secs(300);

impl Transport {
    /// The credentials for the next request.
    pub async fn login(&self) -> Result<Login, Failure> {
        let named = self.user().map(str::to_owned);
        refuse_token(named.as_deref().unwrap_or_default(), "the user's name")?;
        let needs_no_token = self.shared.settings.auth == AuthScheme::Local
            || self.tokens.source().is_default() && self.has_local_auth().await?;
        if needs_no_token {
            if let Some(user) = named.as_deref().filter(|user| would_be_ignored(user)) {
                return Err(cannot_act_as(user).into());
            }
            return Ok(Login {
                token: None,
                user: named.or_else(process_user),
                sends_name: true,
            });
        }
        let token = self.tokens.token().await?;
        let user = named.or_else(|| token.user.clone());
        if let Some(user) = &user
            && self.address().is_socket()
            && would_be_ignored(user)
            && self.has_local_auth().await?
        {
            return Err(cannot_act_as(user).into());
        }
        Ok(Login {
            sends_name: self.may_send_name(&token, user.as_deref())?,
            token: Some(token),
            user,
        })
    }

    /// Fails if Slurm would ignore the name, and act as the token's own user.
    fn may_send_name(&self, token: &Token, user: Option<&str>) -> Result<bool> {
        let (Some(owner), Some(user)) = (&token.owner_of_ids, user) else {
            return Ok(true);
        };
        let release = self.identity().map(|identity| identity.release);
        match release.filter(|release| release.has(compat::IDS_NAME_CHECK_INVERTED)) {
            Some(release) if owner != user => Err(Error::unsupported(format!(
                "Slurm {release} would act as {owner}, whose ids are in the token, instead of \
                 {user}; use a token of {user}, or the site's key"
            ))),
            affected => Ok(affected.is_none()),
        }
    }

    /// The user that this process runs as, if slurmrestd goes by that instead of the token.
    pub async fn local_user(&self) -> Result<Option<String>, Failure> {
        Ok(self.has_local_auth().await?.then(process_user).flatten())
    }

    /// What to check after status 401, by which slurmrestd or a gateway refuses the headers. The
    /// token itself is judged later, by the daemons.
    pub(super) fn explain_unauthorized(&self, login: &Login) -> String {
        let settings = &self.shared.settings;
        let has_authorization =
            (settings.headers.iter()).any(|(name, _)| name.eq_ignore_ascii_case("authorization"));
        let advice = if login.token.is_none() {
            return "rest_auth/local is off, or slurmrestd runs as another user".into();
        } else if self.address().is_socket() {
            "on a socket, rest_auth/local comes first unless slurmrestd has `-a rest_auth/jwt`"
        } else if settings.auth == AuthScheme::Bearer {
            "check what the gateway accepts; Slurm itself reads a Bearer token only from 23.02"
        } else if has_authorization {
            "Slurm refuses an Authorization header beside a token, so the gateway must remove it"
        } else if login.user.is_none() {
            "it names no user, which Slurm needs before 23.02; set SLURM_USER_NAME"
        } else {
            "check that a gateway passes the X-SLURM headers on, and wants no others"
        };
        format!(
            "the token from {} was not taken ({advice})",
            self.tokens.source()
        )
    }

    /// Whether slurmrestd answers a name without a token, which `rest_auth/jwt` refuses.
    async fn has_local_auth(&self) -> Result<bool, Failure> {
        if !self.address().is_socket() {
            return Ok(false);
        }
        let known = *lock(&self.shared.local_auth);
        if let Some((_, answer)) = known.filter(|(at, _)| at.elapsed() < SOCKET_RECHECK) {
            return Ok(answer);
        }
        let login = Login {
            token: None,
            user: (self.user().map(str::to_owned))
                .or_else(process_user)
                .or_else(|| Some("nobody".into())),
            sends_name: true,
        };
        // slurmrestd checks credentials before it looks for a route, and 404 is its cheapest reply.
        let request = Request::new(Method::GET, "slurmrest-auth-check");
        let response = self.shared.connections.send(&request, &login, true, None);
        let response = tokio::time::timeout(self.time_limit(), response).await;
        let answer = response.map_err(|_| self.timed_out(false))??.status() == 404;
        *lock(&self.shared.local_auth) = Some((Instant::now(), answer));
        Ok(answer)
    }
}

/// `rest_auth/local` reads a name only from root, whose request it refuses if it cannot obey.
fn would_be_ignored(user: &str) -> bool {
    process_user().is_none_or(|own| own != user && own != "root")
}

fn cannot_act_as(user: &str) -> Error {
    let own = process_user().unwrap_or_else(|| "this process's user".into());
    Error::new(
        ErrorKind::Authentication,
        format!(
            "this socket uses rest_auth/local, which would act as {own} instead of {user}; run \
             the program as {user}, or use a slurmrestd that was started with `-a rest_auth/jwt`"
        ),
    )
}

#[cfg(unix)]
fn process_user() -> Option<String> {
    // The lookup may go to LDAP, so it is made once.
    static NAME: std::sync::LazyLock<Option<String>> =
        std::sync::LazyLock::new(|| uzers::get_effective_username()?.into_string().ok());
    NAME.clone()
}

#[cfg(not(unix))]
fn process_user() -> Option<String> {
    None
}
