//! The one path that every request takes: a turn, a token, a deadline, and retries where safe.

mod address;
mod call;
mod connections;
mod envelope;
mod failure;
mod json;
mod reply;
mod request;

use std::{
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, SystemTime},
};

pub(crate) use address::Address;
use backon::{BackoffBuilder, ExponentialBuilder};
pub(crate) use call::Call;
pub(crate) use connections::Settings;
use connections::{Connections, Sender};
pub(crate) use envelope::{Envelope, Identity};
pub(crate) use failure::{Cause, Daemon, Failure, errno};
use reply::Reply;
pub(crate) use request::{LONGEST_TARGET, Request};
use tokio::{sync::Semaphore, time::Instant};

use crate::{
    Error, ErrorKind, Result,
    auth::{Token, TokenManager, TokenSource},
};

const FIRST_BACKOFF: Duration = Duration::from_millis(200);
/// slurmrestd itself tries a silent controller for about 9 s, so a slow failure is not retried.
const SLOW: Duration = Duration::from_secs(3);
/// Larger replies are decoded off the async workers.
const LARGEST_INLINE_DECODE: usize = 256 << 10;

/// One user's handle on a server.
#[derive(Debug, Clone)]
pub(crate) struct Transport {
    server: Arc<Server>,
    tokens: Arc<TokenManager>,
    user: Option<Arc<str>>,
    retries: usize,
    bypasses_cache: bool,
}

#[derive(Debug)]
struct Server {
    connections: Connections,
    turns: Semaphore,
    timeout: Duration,
    identity: Mutex<Identity>,
}

/// How far a call has come, for when its deadline cuts it short.
#[derive(Default)]
struct Progress {
    /// The token of the latest attempt, if it got so far.
    token: Option<Arc<Token>>,
    in_flight: bool,
}

impl Transport {
    pub fn new(
        address: Address,
        settings: &Settings,
        source: TokenSource,
        user: Option<String>,
    ) -> Result<Self> {
        let server = Server {
            connections: Connections::new(address, settings)?,
            turns: Semaphore::new(settings.max_connections),
            timeout: settings.timeout,
            identity: Mutex::default(),
        };
        Ok(Self {
            server: Arc::new(server),
            user: user.as_deref().map(Into::into),
            tokens: TokenManager::new(source, user),
            retries: settings.retries,
            bypasses_cache: false,
        })
    }

    pub fn as_user(&self, user: &str) -> Self {
        Self {
            tokens: self.tokens.for_user(user),
            user: Some(user.into()),
            ..self.clone()
        }
    }

    pub fn uncached(&self) -> Self {
        Self {
            bypasses_cache: true,
            ..self.clone()
        }
    }

    pub fn without_retries(&self) -> Self {
        Self {
            retries: 0,
            ..self.clone()
        }
    }

    pub fn address(&self) -> &Address {
        &self.server.connections.address
    }

    pub fn tokens(&self) -> &Arc<TokenManager> {
        &self.tokens
    }

    /// The user to act as, if that was named rather than left to the token.
    pub fn user(&self) -> Option<&str> {
        self.user.as_deref()
    }

    /// What the server has said about itself so far.
    pub fn identity(&self) -> MutexGuard<'_, Identity> {
        self.server
            .identity
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }

    pub async fn send<T: Send + 'static>(&self, call: Call<T>) -> Result<T, Failure> {
        let call = Arc::new(call);
        let mut progress = Progress::default();
        let attempts = self.attempts(&call, &mut progress);
        let outcome = tokio::time::timeout(self.server.timeout, attempts).await;
        outcome
            .unwrap_or_else(|_| Err(self.timed_out(&progress)))
            .map_err(|mut failure| {
                let may_have_applied = call.request.changes_state && !failure.had_no_effect();
                failure.error = failure.error.with_may_have_applied(may_have_applied);
                if progress.token.is_some() {
                    failure.error = failure.error.with_route(call.request.to_string());
                }
                failure
            })
    }

    async fn attempts<T: Send + 'static>(
        &self,
        call: &Arc<Call<T>>,
        progress: &mut Progress,
    ) -> Result<T, Failure> {
        let started = Instant::now();
        let backoff = ExponentialBuilder::new()
            .with_min_delay(FIRST_BACKOFF)
            .with_jitter();
        let mut backoff = backoff.with_max_times(self.retries).build();
        let mut may_renew = true;
        loop {
            let failure = match self.attempt(call, progress).await {
                Ok(value) => return Ok(value),
                Err(failure) => failure,
            };
            tracing::debug!(route = %call.request, error = %failure.error, "an attempt failed");
            let may_resend = !call.request.changes_state || failure.had_no_effect();
            progress.in_flight = !may_resend;

            let doubts_token =
                matches!(failure.cause, Cause::TokenRefused | Cause::TokenOrOutage(_));
            if let Some(token) = progress
                .token
                .as_ref()
                .filter(|_| doubts_token && may_renew)
            {
                may_renew = false;
                let is_outage = failure.was_slow
                    && failure.cause != Cause::TokenRefused
                    && token.is_valid_at(SystemTime::now());
                if !is_outage && self.tokens.replace(token).await && may_resend {
                    continue;
                }
            }

            let may_pass = failure.error.kind() == ErrorKind::Unavailable && !failure.was_slow;
            let asked = failure.error.retry_after().unwrap_or_default();
            let time_left = self.server.timeout.saturating_sub(started.elapsed());
            match backoff.next().map(|pause| pause.saturating_add(asked)) {
                Some(pause) if may_resend && may_pass && pause < time_left => {
                    tokio::time::sleep(pause).await;
                }
                _ => return Err(failure),
            }
        }
    }

    async fn attempt<T: Send + 'static>(
        &self,
        call: &Arc<Call<T>>,
        progress: &mut Progress,
    ) -> Result<T, Failure> {
        // The turn comes first, so that the token does not age in the queue. It is never closed.
        let turn = self.server.turns.acquire().await;
        let token = self.tokens.token().await?;
        let sender = Sender {
            token: token.expose(),
            // Up to 22.05 the name is required even when it is the token's own.
            user: self.user().or(token.user.as_deref()),
            bypasses_cache: self.bypasses_cache,
        };
        *progress = Progress {
            token: Some(Arc::clone(&token)),
            in_flight: true,
        };
        let sent = Instant::now();
        let reply = self
            .server
            .connections
            .exchange(&call.request, sender)
            .await;
        let was_slow = sent.elapsed() >= SLOW;
        drop(turn);

        let outcome = match reply {
            Ok(reply) => self.interpret(reply, call, &token).await,
            Err(failure) => Err(failure),
        };
        if outcome.is_ok() && call.request.verifies_token() {
            token.note_accepted();
        }
        outcome.map_err(|failure| Failure {
            was_slow,
            ..failure
        })
    }

    async fn interpret<T: Send + 'static>(
        &self,
        reply: Reply,
        call: &Arc<Call<T>>,
        token: &Arc<Token>,
    ) -> Result<T, Failure> {
        let (status, bytes) = (reply.status, reply.body.len());
        tracing::debug!(route = %call.request, status, bytes, "got a reply");
        let (call, token) = (Arc::clone(call), Arc::clone(token));
        let interpret = move || reply.interpret(&call, token.expose());
        let (said, outcome) = if bytes <= LARGEST_INLINE_DECODE {
            interpret()
        } else {
            tokio::task::spawn_blocking(interpret)
                .await
                .map_err(|error| {
                    Error::new(ErrorKind::Decode, "decoding was interrupted").with_source(error)
                })?
        };
        let mut identity = self.identity();
        identity.release = said.release.or(identity.release);
        identity.cluster = said.cluster.or(identity.cluster.take());
        outcome
    }

    fn timed_out(&self, progress: &Progress) -> Failure {
        let (address, timeout) = (self.address(), self.server.timeout);
        let message = format!("no answer from {address} within the timeout of {timeout:?}");
        let cause = if progress.in_flight {
            Cause::Interrupted
        } else {
            Cause::NotDelivered
        };
        Failure::new(Error::new(ErrorKind::Unavailable, message), cause)
    }
}
