//! The one path that every request takes: a free connection, a token, a deadline, and retries
//! where they are safe.

mod address;
mod attempt;
mod call;
mod connections;
mod envelope;
mod failure;
mod headers;
mod json;
mod login;
mod padding;
mod permits;
mod record;
mod reply;
mod request;
mod retry;
mod rows;
mod settings;
mod sharing;
mod timer;
mod tls;
mod untyped;

use std::{
    sync::{Arc, Mutex},
    time::{Duration, SystemTime},
};

pub(crate) use address::Address;
pub(crate) use call::Call;
use connections::Connections;
pub(crate) use envelope::{Envelope, Identity};
pub(crate) use failure::{Cause, Daemon, Failure, errno};
use futures_util::future::BoxFuture;
pub(crate) use headers::Login;
use permits::Permits;
pub use record::RequestRecord;
pub(crate) use request::{LONGEST_TARGET, Request, Subject};
use retry::Retries;
pub(crate) use settings::Settings;
use sharing::SharedReads;
use timer::Timer;
use tokio::{task::coop::unconstrained, time::Instant};
use tracing::Instrument;
pub(crate) use untyped::{AnyValue, UntypedCall, downcast};

use crate::{
    Error, ErrorKind, Result,
    auth::{SecretSources, Token, TokenManager, TokenSource},
    sync::lock,
};

/// One user's handle on a server.
#[derive(Debug, Clone)]
pub(crate) struct Transport {
    shared: Arc<Shared>,
    tokens: Arc<TokenManager>,
    user: Option<Arc<str>>,
    retries: usize,
    bypasses_cache: bool,
    /// Replaces the timeout of each request.
    deadline: Option<Instant>,
    /// The credentials of the other clusters in this client's set.
    other_secrets: Arc<SecretSources>,
}

#[derive(Debug)]
struct Shared {
    settings: Settings,
    connections: Connections,
    permits: Permits,
    reads: SharedReads,
    /// What the last reply said about the server, and when it came.
    last_identity: Mutex<Option<(Instant, Identity)>>,
    /// Whether the socket uses `rest_auth/local`, and when that was found out.
    local_auth: Mutex<Option<(Instant, bool)>>,
}

/// How far a request has come, for when its deadline cuts it short.
#[derive(Default)]
struct Progress {
    /// The credentials of the latest attempt, if it got so far.
    login: Option<Login>,
    in_flight: bool,
    /// Whether an attempt has used the reply to another caller's request.
    has_followed: bool,
    /// Whether the caller has been given rows, which another attempt would repeat.
    has_given_rows: bool,
    timer: Timer,
    record: RequestRecord,
}

impl Transport {
    pub fn new(
        address: Address,
        settings: Settings,
        source: TokenSource,
        user: Option<String>,
    ) -> Result<Self> {
        Ok(Self {
            user: user.as_deref().map(Into::into),
            tokens: TokenManager::new(source, user),
            retries: settings.retries,
            bypasses_cache: false,
            deadline: None,
            other_secrets: Arc::default(),
            shared: Arc::new(Shared {
                connections: Connections::new(address, &settings)?,
                permits: Permits::new(settings.max_connections),
                reads: SharedReads::default(),
                settings,
                last_identity: Mutex::default(),
                local_auth: Mutex::default(),
            }),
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

    pub fn with_deadline(&self, deadline: Option<Instant>) -> Self {
        Self {
            deadline,
            ..self.clone()
        }
    }

    pub fn with_other_secrets(&self, other_secrets: Arc<SecretSources>) -> Self {
        Self {
            other_secrets,
            ..self.clone()
        }
    }

    pub fn address(&self) -> &Address {
        &self.shared.connections.address
    }

    pub fn tokens(&self) -> &Arc<TokenManager> {
        &self.tokens
    }

    /// The user to act as, if that was named rather than left to the token.
    pub fn user(&self) -> Option<&str> {
        self.user.as_deref()
    }

    /// Where this client's credentials are, and those of the other clusters in its set.
    pub fn secret_sources(&self) -> SecretSources {
        let mut sources = SecretSources::clone(&self.other_secrets);
        sources.tokens.push(self.tokens.source().clone());
        let headers = self.shared.settings.headers.iter();
        sources
            .headers
            .extend(headers.map(|(_, value)| value.clone()));
        sources
    }

    /// What the server last said about itself.
    pub fn identity(&self) -> Option<Identity> {
        let last = lock(&self.shared.last_identity);
        last.as_ref().map(|(_, identity)| identity.clone())
    }

    /// How long ago the server last said that.
    pub fn time_since_last_reply(&self) -> Duration {
        let last = lock(&self.shared.last_identity);
        last.as_ref().map_or(Duration::MAX, |(at, _)| at.elapsed())
    }

    pub fn note_identity(&self, identity: &Identity) {
        *lock(&self.shared.last_identity) = Some((Instant::now(), identity.clone()));
    }

    /// Waits for work that several callers share, but not past this handle's deadline.
    pub async fn until_deadline<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let Some(deadline) = self.deadline else {
            return work.await;
        };
        let outcome = tokio::time::timeout_at(deadline, work).await;
        outcome.map_err(|_| self.timed_out(false).error)?
    }

    pub async fn send<T: Send + 'static>(&self, call: Call<T>) -> Result<T, Failure> {
        self.send_untyped(call.into_untyped()).await.map(downcast)
    }

    pub fn send_untyped(&self, call: UntypedCall) -> BoxFuture<'_, Result<AnyValue, Failure>> {
        Box::pin(self.send_and_report(call))
    }

    async fn send_and_report(&self, call: UntypedCall) -> Result<AnyValue, Failure> {
        let (call, started) = (Arc::new(call), Instant::now());
        let (record, span) = RequestRecord::start(&call.request);
        let mut progress = Progress {
            record,
            ..Progress::default()
        };
        let write = (call.changes_state()).then(|| self.shared.reads.start_write());
        let (limit, timer) = (self.time_limit(), progress.timer.clone());
        let outcome = tokio::select! {
            biased;
            outcome = self.attempts(&call, limit, &mut progress).instrument(span.clone()) => outcome,
            // A reply that keeps the task busy must not starve the timer.
            () = unconstrained(timer.run_for(limit)) => Err(self.timed_out(progress.in_flight)),
        };
        drop(write);

        let record = RequestRecord {
            duration: started.elapsed(),
            error: outcome.as_ref().err().map(|failure| failure.error.kind()),
            ..progress.record
        };
        record.finish(&span);
        // A shared request is reported once, by the caller who sent it.
        if record.attempts > 0 || !progress.has_followed {
            for observe in &self.shared.settings.observers {
                observe(&record);
            }
        }
        outcome.map_err(|mut failure| {
            let may_have_applied = failure.may_have_applied(&call.request);
            failure.error = failure.error.with_may_have_applied(may_have_applied);
            if let Some(login) = &progress.login {
                if failure.error.status() == Some(401) {
                    failure.error = failure.error.context(self.explain_unauthorized(login));
                }
                failure.error = failure.error.with_route(call.request.to_string());
                failure.subject = call.request.subject;
            }
            failure
        })
    }

    async fn attempts(
        &self,
        call: &Arc<UntypedCall>,
        limit: Duration,
        progress: &mut Progress,
    ) -> Result<AnyValue, Failure> {
        if limit.is_zero() {
            return Err(self.timed_out(false));
        }
        let started = Instant::now();
        let mut retries = Retries::new(self.retries, call.is_discovery());
        let mut may_renew = true;
        loop {
            let failure = match self.attempt(call, progress).await {
                Ok(value) => return Ok(value),
                Err(failure) => failure,
            };
            tracing::debug!(error = %failure.error, "an attempt failed");
            let may_resend = !failure.may_have_applied(&call.request) && !progress.has_given_rows;
            progress.in_flight = !may_resend;

            let token = progress
                .login
                .as_ref()
                .and_then(|login| login.token.as_ref());
            if let Some(token) = token.filter(|_| may_renew && failure.may_be_about_token()) {
                may_renew = false;
                if self.renew(token, &failure).await && may_resend {
                    continue;
                }
            }
            let time_left = limit.saturating_sub(started.elapsed());
            match retries.pause_after(&failure) {
                Some(pause) if may_resend && pause < time_left => tokio::time::sleep(pause).await,
                _ => return Err(failure),
            }
        }
    }

    /// Tells whether there is a new token to try in place of one that may have been refused.
    async fn renew(&self, token: &Token, failure: &Failure) -> bool {
        let is_outage = failure.was_slow
            && failure.cause != Cause::TokenRefused
            && token.is_valid_at(SystemTime::now());
        !is_outage && self.tokens.replace(token).await
    }

    /// How long a request that starts now may take.
    fn time_limit(&self) -> Duration {
        match self.deadline {
            Some(deadline) => deadline.saturating_duration_since(Instant::now()),
            None => self.shared.settings.timeout,
        }
    }

    fn timed_out(&self, in_flight: bool) -> Failure {
        let limit = match self.deadline {
            Some(_) => "before the call's deadline".to_owned(),
            None => format!("within the timeout of {:?}", self.shared.settings.timeout),
        };
        let message = format!("no answer from {} {limit}", self.address());
        let cause = if in_flight {
            Cause::Interrupted
        } else {
            Cause::NotDelivered
        };
        Failure::new(Error::new(ErrorKind::Unavailable, message), cause)
    }
}
