//! Tells a refused token from a stopped daemon, which Slurm often reports alike.
//!
//! slurmrestd passes the token on unread, and both slurmctld and slurmdbd check it with the same
//! key. So when one of them does not answer, the token is tried on the other.

use super::Client;
use crate::{
    Error, ErrorKind, Result,
    auth::Token,
    dialect,
    transport::{Call, Cause, Daemon, Failure, Subject, errno},
};

/// How a daemon reacted to the token.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum ProbeResult {
    Accepts,
    Refuses,
    /// It closed the connection at once, as slurmctld up to 24.05 does on a bad token.
    HangsUp,
    /// slurmrestd could not reach it.
    IsDown,
    /// It could not be asked, or its answer shows nothing.
    Unknown,
}

impl Client {
    /// Turns a failure into an error that names the true cause.
    pub(super) async fn diagnose(&self, failure: Failure) -> Error {
        if let Some(who_may) = dialect::private_data::who_may_list(&failure)
            && (failure.error.kind() == ErrorKind::Permission || self.controller_responds().await)
        {
            let error = failure.error.context(who_may);
            return error.with_kind(ErrorKind::Permission);
        }
        match failure.cause {
            // The transport has explained a refusal of the headers.
            Cause::TokenRefused if failure.error.status() == Some(401) => failure.error,
            Cause::TokenRefused => self.explain_refusal(failure.error, "refused").await,
            Cause::TokenOrOutage(Daemon::Database) => {
                self.explain_database_failure(failure.error).await
            }
            Cause::TokenOrOutage(Daemon::Controller) if failure.was_slow => {
                failure.error.context("slurmctld is not answering")
            }
            Cause::TokenOrOutage(Daemon::Controller) => {
                self.explain_controller_failure(failure).await
            }
            _ => failure.error,
        }
    }

    async fn explain_database_failure(&self, error: Error) -> Error {
        match self.probe_daemon(Daemon::Controller).await {
            ProbeResult::Accepts
                if self
                    .server()
                    .await
                    .is_ok_and(|server| !server.has_accounting) =>
            {
                error.context(
                    "this slurmrestd needs slurmdbd for that, and the site has none or it is not \
                     answering; use Slurm's own commands",
                )
            }
            ProbeResult::Accepts => {
                error.context("slurmdbd is not answering, though slurmctld accepts the token")
            }
            ProbeResult::IsDown => error.context("neither slurmdbd nor slurmctld is answering"),
            ProbeResult::Refuses | ProbeResult::HangsUp => {
                self.explain_refusal(error, "refused").await
            }
            ProbeResult::Unknown => match self.transport.login().await.map(|login| login.token) {
                Ok(None) => error.context("slurmdbd is not answering"),
                Ok(Some(token)) if token.was_accepted() => {
                    error.context("slurmdbd is not answering, though the token worked before")
                }
                _ => {
                    self.explain_refusal(error, "cannot reach slurmdbd, or else refused")
                        .await
                }
            },
        }
    }

    async fn explain_controller_failure(&self, failure: Failure) -> Error {
        let Failure { error, subject, .. } = failure;
        // A job_submit plugin refuses a job with the same unspecified error.
        if error.may_have_applied()
            && self.probe_daemon(Daemon::Controller).await == ProbeResult::Accepts
        {
            if error.slurm_number() != Some(errno::UNSPECIFIED) {
                return error;
            }
            // A refused job does not exist, whereas a refused update may be stored in part.
            let error = error.with_kind(ErrorKind::Rejected);
            return error.with_may_have_applied(subject != Some(Subject::NewJob));
        }
        match self.probe_daemon(Daemon::Database).await {
            ProbeResult::Accepts => {
                error.context("slurmctld is not answering, though slurmdbd accepts the token")
            }
            _ => self.explain_refusal(error, "refused").await,
        }
    }

    /// Makes one small request of a daemon.
    pub(super) async fn probe_daemon(&self, daemon: Daemon) -> ProbeResult {
        let Ok(server) = self.server().await else {
            return ProbeResult::Unknown;
        };
        match daemon {
            Daemon::Controller => match self
                .send_probe(daemon, dialect::partitions::list(&server))
                .await
            {
                ProbeResult::HangsUp | ProbeResult::Unknown if self.controller_responds().await => {
                    ProbeResult::Accepts
                }
                result => result,
            },
            Daemon::Database => {
                self.send_probe(daemon, dialect::clusters::list(&server))
                    .await
            }
        }
    }

    /// A ping needs no rights, but a good token. When it fails it does not say why.
    pub(super) async fn controller_responds(&self) -> bool {
        let Ok(call) = self
            .server()
            .await
            .and_then(|server| dialect::clusters::ping(&server))
        else {
            return false;
        };
        let pings = self.transport.uncached().without_retries().send(call).await;
        pings.is_ok_and(|pings| pings.iter().any(|ping| ping.responding))
    }

    async fn send_probe<T: Send + 'static>(
        &self,
        daemon: Daemon,
        call: Result<Call<T>>,
    ) -> ProbeResult {
        let Ok(call) = call else {
            return ProbeResult::Unknown;
        };
        let transport = self.transport.uncached().without_retries();
        let Err(failure) = transport.send(call).await else {
            return ProbeResult::Accepts;
        };
        match failure.cause {
            Cause::TokenRefused => ProbeResult::Refuses,
            _ if failure.was_slow => ProbeResult::IsDown,
            Cause::TokenOrOutage(silent) if silent == daemon => ProbeResult::HangsUp,
            Cause::NotDelivered | Cause::Interrupted | Cause::HungUp => ProbeResult::IsDown,
            _ if failure.error.kind() == ErrorKind::Permission => ProbeResult::Accepts,
            _ => ProbeResult::Unknown,
        }
    }

    async fn explain_refusal(&self, error: Error, verb: &str) -> Error {
        let token = match self.transport.login().await {
            Ok(login) => login.token,
            Err(expired) => {
                return expired
                    .error
                    .with_may_have_applied(error.may_have_applied());
            }
        };
        let explanation = match token {
            Some(token) => format!(
                "Slurm {verb} the token from {} ({})",
                self.token_source(),
                self.refusal_advice(&token)
            ),
            None => format!(
                "Slurm {verb} the login without a token (rest_auth/local cannot work if \
                 SLURM_JWT is set for slurmrestd)"
            ),
        };
        error
            .context(explanation)
            .with_kind(ErrorKind::Authentication)
    }

    fn refusal_advice(&self, token: &Token) -> String {
        let advice = match (&token.user, self.transport.user()) {
            (Some(owner), Some(user)) if owner != user => {
                return format!(
                    "it is {owner}'s, and only root's or SlurmUser's may act as {user}"
                );
            }
            (None, _) if token.is_jwt() => {
                "check that the site's AuthAltParameters has its key in `jwks`, and that \
                 `userclaimfield` names a claim that holds the user's name on the cluster"
            }
            (None, _) => "it is not a JSON Web Token, so check that it is whole",
            _ if self.token_source().is_per_user() => {
                "check that the key is this cluster's, and this host's clock; a site with \
                 use_jwt_client_ids_only also needs the user's ids, as from SLURM_JWT_IDS"
            }
            _ => "check that it was made for this cluster, and this host's clock",
        };
        advice.to_owned()
    }
}
