//! Tells a refused token from a stopped daemon, which Slurm often reports alike.
//!
//! slurmrestd passes the token on unread, and both slurmctld and slurmdbd check it with the same
//! key. So when one of them will not talk, the other is asked as a witness.

use super::Client;
use crate::{
    Error, ErrorKind, Result, dialect,
    transport::{Call, Cause, Daemon, Failure, errno},
};

/// What a daemon made of the token.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Testimony {
    Accepts,
    Refuses,
    /// It closed the connection at once, as slurmctld up to 24.05 does on a bad token.
    HangsUp,
    /// slurmrestd tried in vain to reach it.
    IsDown,
    Nothing,
}

impl Client {
    /// Turns a failure into an error that says truthfully what is wrong.
    pub(super) async fn diagnose(&self, failure: Failure) -> Error {
        if dialect::partitions::may_be_private(&failure) && self.controller_responds().await {
            let reason = "slurmctld accepts the token but withholds the partitions; under \
                          PrivateData=partitions only operators may list them";
            return failure
                .error
                .context(reason)
                .with_kind(ErrorKind::Permission);
        }
        match failure.cause {
            Cause::TokenRefused => self.refused(failure.error, "refused").await,
            Cause::TokenOrOutage(Daemon::Database) => self.database_is_silent(failure.error).await,
            Cause::TokenOrOutage(Daemon::Controller) if failure.was_slow => {
                failure.error.context("slurmctld is not answering")
            }
            Cause::TokenOrOutage(Daemon::Controller) => {
                self.controller_hung_up(failure.error).await
            }
            _ => failure.error,
        }
    }

    async fn database_is_silent(&self, error: Error) -> Error {
        match self.ask(Daemon::Controller).await {
            Testimony::Accepts => {
                error.context("slurmdbd is not answering, though slurmctld accepts the token")
            }
            Testimony::IsDown => error.context("neither slurmdbd nor slurmctld is answering"),
            Testimony::Refuses | Testimony::HangsUp => self.refused(error, "refused").await,
            Testimony::Nothing => match self.transport.tokens().token().await {
                Ok(token) if token.was_accepted() => {
                    error.context("slurmdbd is not answering, though the token worked before")
                }
                _ => {
                    self.refused(error, "cannot reach slurmdbd, or else refused")
                        .await
                }
            },
        }
    }

    async fn controller_hung_up(&self, error: Error) -> Error {
        // A job_submit plugin refuses a job with the same unspecified error.
        if error.may_have_applied() && self.ask(Daemon::Controller).await == Testimony::Accepts {
            let is_refusal = error.slurm_number() == Some(errno::UNSPECIFIED);
            return if is_refusal {
                error.with_kind(ErrorKind::Rejected)
            } else {
                error
            };
        }
        match self.ask(Daemon::Database).await {
            Testimony::Accepts => {
                error.context("slurmctld is not answering, though slurmdbd accepts the token")
            }
            _ => self.refused(error, "refused").await,
        }
    }

    /// Makes one small request of a daemon.
    pub(super) async fn ask(&self, daemon: Daemon) -> Testimony {
        let Ok(api) = self.api().await else {
            return Testimony::Nothing;
        };
        match daemon {
            Daemon::Controller => match self.hear(daemon, dialect::partitions::list(&api)).await {
                Testimony::HangsUp | Testimony::Nothing if self.controller_responds().await => {
                    Testimony::Accepts
                }
                testimony => testimony,
            },
            Daemon::Database => self.hear(daemon, dialect::clusters::list(&api)).await,
        }
    }

    /// A ping needs no rights, but a good token. When it fails it does not say why.
    async fn controller_responds(&self) -> bool {
        let Ok(call) = self
            .api()
            .await
            .and_then(|api| dialect::clusters::ping(&api))
        else {
            return false;
        };
        let pings = self.transport.uncached().without_retries().send(call).await;
        pings.is_ok_and(|pings| pings.iter().any(|ping| ping.responding))
    }

    async fn hear<T: Send + 'static>(&self, daemon: Daemon, call: Result<Call<T>>) -> Testimony {
        let Ok(call) = call else {
            return Testimony::Nothing;
        };
        let transport = self.transport.uncached().without_retries();
        let Err(failure) = transport.send(call).await else {
            return Testimony::Accepts;
        };
        match failure.cause {
            Cause::TokenRefused => Testimony::Refuses,
            _ if failure.was_slow => Testimony::IsDown,
            Cause::TokenOrOutage(silent) if silent == daemon => Testimony::HangsUp,
            Cause::NotDelivered | Cause::Interrupted => Testimony::IsDown,
            _ if failure.error.kind() == ErrorKind::Permission => Testimony::Accepts,
            _ => Testimony::Nothing,
        }
    }

    async fn refused(&self, error: Error, verb: &str) -> Error {
        let token = match self.token_info().await {
            Ok(token) => token,
            Err(expired) => return expired.with_may_have_applied(error.may_have_applied()),
        };
        let advice = match (&token.user, self.transport.user()) {
            (Some(owner), Some(user)) if owner != user => {
                format!("it is {owner}'s, and only root's or SlurmUser's may act as {user}")
            }
            (None, _) => "it names no user, so check that it is whole".to_owned(),
            _ => "check that it was made for this cluster, and this host's clock".to_owned(),
        };
        error
            .context(format!(
                "Slurm {verb} the token from {} ({advice})",
                token.source
            ))
            .with_kind(ErrorKind::Authentication)
    }
}
