//! Keeps one token fresh for any number of callers.
//!
//! Nothing runs while nobody asks. Every time here is on the wall clock, which is the one that
//! `exp` is measured by and, unlike the monotonic clock, goes on while a laptop is suspended.

use std::{
    panic::AssertUnwindSafe,
    sync::{Arc, Mutex},
    time::{Duration, SystemTime},
};

use futures_util::{
    FutureExt,
    future::{BoxFuture, Shared},
};
use tokio::runtime;

use super::{Token, TokenSource};
use crate::{Error, ErrorKind, Result, sync::lock};

/// Renewal starts with a third of a token's life left, but no earlier than this.
const EARLIEST_RENEWAL: Duration = Duration::from_secs(300);
/// With a fifth of its life left, or this much, callers wait for the next token.
const LONGEST_MARGIN: Duration = Duration::from_secs(10);
/// How long a token is kept if its source may replace it, or if it names no expiry.
const RECHECK: Duration = Duration::from_secs(60);
const SHORTEST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

#[derive(Debug)]
pub(crate) struct TokenManager {
    source: TokenSource,
    user: Option<String>,
    state: Mutex<State>,
}

/// A fetch under way.
#[derive(Debug)]
struct Fetch {
    done: Shared<BoxFuture<'static, ()>>,
    runtime: runtime::Id,
}

#[derive(Debug, Default)]
struct State {
    current: Option<Cached>,
    fetch: Option<Fetch>,
    /// The source is left alone until this has passed.
    pause: Option<Pause>,
    /// The same, for fetches that a refusal asks for.
    refusal_pause: Option<Pause>,
    failure: Option<Error>,
    failures_in_a_row: u32,
}

#[derive(Debug)]
struct Cached {
    token: Arc<Token>,
    /// From here on the token might expire on its way to the daemon.
    unsafe_from: Option<SystemTime>,
}

#[derive(Debug, Clone, Copy)]
struct Pause {
    from: SystemTime,
    length: Duration,
}

impl TokenManager {
    pub fn new(source: TokenSource, user: Option<String>) -> Arc<Self> {
        Arc::new(Self {
            source,
            user,
            state: Mutex::default(),
        })
    }

    /// The manager for requests on behalf of `user`: this one, unless the source signs per user.
    pub fn for_user(self: &Arc<Self>, user: &str) -> Arc<Self> {
        if self.source.is_per_user() {
            Self::new(self.source.clone(), Some(user.to_owned()))
        } else {
            Arc::clone(self)
        }
    }

    pub fn source(&self) -> &TokenSource {
        &self.source
    }

    /// A token that has not expired. It waits for the source only when it has no safe one.
    pub async fn token(self: &Arc<Self>) -> Result<Arc<Token>> {
        let fetching = {
            let now = SystemTime::now();
            let mut state = lock(&self.state);
            if !state.pause.is_some_and(|pause| pause.is_active_at(now)) {
                self.start_fetch(&mut state);
            }
            match &state.current {
                Some(cached) if cached.unsafe_from.is_none_or(|from| now < from) => None,
                // A failing source is unlikely to answer before this token expires.
                Some(cached) if state.failure.is_some() && cached.token.is_valid_at(now) => None,
                _ => self.fetch_to_wait_for(&mut state),
            }
        };
        if let Some(fetching) = fetching {
            fetching.await;
        }
        self.usable_token()
    }

    /// Looks for a replacement for a token that Slurm may have refused, and tells whether there is one.
    ///
    /// An outage looks like a refusal, so a source that costs the site anything is asked rarely.
    pub async fn replace(self: &Arc<Self>, refused: &Token) -> bool {
        let is_new = |token: Arc<Token>| token.expose() != refused.expose();
        if self.usable_token().is_ok_and(is_new) {
            return true;
        }
        let fetching = {
            let now = SystemTime::now();
            let mut state = lock(&self.state);
            let is_over =
                |pause: Option<Pause>| !pause.is_some_and(|pause| pause.is_active_at(now));
            if self.source.is_cheap() || is_over(state.pause) || is_over(state.refusal_pause) {
                state.refusal_pause = Some(Pause {
                    from: now,
                    length: LONGEST_PAUSE,
                });
                self.start_fetch(&mut state);
            }
            self.fetch_to_wait_for(&mut state)
        };
        if let Some(fetching) = fetching {
            fetching.await;
        }
        self.usable_token().is_ok_and(is_new)
    }

    fn usable_token(&self) -> Result<Arc<Token>> {
        let state = lock(&self.state);
        let token = state.current.as_ref().map(|cached| &cached.token);
        if let Some(token) = token.filter(|token| token.is_valid_at(SystemTime::now())) {
            return Ok(Arc::clone(token));
        }
        Err(match (&state.failure, token) {
            (Some(failure), _) => failure.clone(),
            (None, Some(token)) => self.expired(token),
            (None, None) => self.interrupted(),
        })
    }

    /// The fetch under way. One on another runtime is started again here, since a current-thread
    /// runtime stands still whenever its owner is not calling it.
    fn fetch_to_wait_for(
        self: &Arc<Self>,
        state: &mut State,
    ) -> Option<Shared<BoxFuture<'static, ()>>> {
        if state.fetch.as_ref()?.runtime != runtime::Handle::current().id() {
            state.fetch = None;
            self.start_fetch(state);
        }
        Some(state.fetch.as_ref()?.done.clone())
    }

    /// Fetches in a task of its own, so that a caller who gives up does not cancel it for others.
    fn start_fetch(self: &Arc<Self>, state: &mut State) {
        // A task also ends, without a result, when its runtime is dropped.
        let is_running = |fetch: &Fetch| fetch.done.clone().now_or_never().is_none();
        if state.fetch.as_ref().is_some_and(is_running) {
            return;
        }
        let manager = Arc::clone(self);
        let task = tokio::spawn(async move {
            let fetch = manager.source.fetch(manager.user.as_deref());
            let outcome = AssertUnwindSafe(fetch).catch_unwind().await;
            manager.finish_fetch(outcome.unwrap_or_else(|_| Err(manager.interrupted())));
        });
        state.fetch = Some(Fetch {
            done: task.map(drop).boxed().shared(),
            runtime: runtime::Handle::current().id(),
        });
    }

    fn finish_fetch(&self, outcome: Result<Token>) {
        let now = SystemTime::now();
        let outcome = outcome.and_then(|token| {
            if token.is_valid_at(now) {
                Ok(token)
            } else {
                Err(self.expired(&token))
            }
        });
        if let Err(error) = &outcome {
            tracing::warn!(%error, "cannot get a token");
        }
        let mut state = lock(&self.state);
        state.fetch = None;
        let length = match outcome {
            Ok(token) => self.store(&mut state, token, now),
            Err(error) => self.back_off(&mut state, error),
        };
        state.pause = Some(Pause { from: now, length });
    }

    /// Puts a new token to use, and returns the time until the next is due.
    fn store(&self, state: &mut State, token: Token, now: SystemTime) -> Duration {
        tracing::debug!(source = %self.source, expires = ?token.expires, "got a token");
        let expires = token.expires.map(SystemTime::from);
        let life = expires.map(|expires| expires.duration_since(now).unwrap_or_default());
        let due = life.map_or(RECHECK, |life| life - (life / 3).min(EARLIEST_RENEWAL));
        let unsafe_from = life.map(|life| now + life - (life / 5).min(LONGEST_MARGIN));
        let token = match state.current.take() {
            Some(cached) if cached.token.expose() == token.expose() => cached.token,
            _ => Arc::new(token),
        };
        state.current = Some(Cached { token, unsafe_from });
        state.failure = None;
        state.failures_in_a_row = 0;
        let due = if self.source.is_rotated() {
            due.min(RECHECK)
        } else {
            due
        };
        // A source that keeps giving a nearly expired token gets a pause, but not past its expiry.
        due.max(life.map_or(SHORTEST_PAUSE, |life| life.min(SHORTEST_PAUSE)))
    }

    /// Remembers a failure, and returns the time until the next try.
    fn back_off(&self, state: &mut State, error: Error) -> Duration {
        state.failure = Some(error);
        if self.source.is_cheap() {
            // A file may be repaired at any moment, so pause only while the old token still works.
            let is_valid =
                |cached: &Cached| cached.token.is_valid_at(SystemTime::now() + SHORTEST_PAUSE);
            let can_wait = state.current.as_ref().is_some_and(is_valid);
            return if can_wait {
                SHORTEST_PAUSE
            } else {
                Duration::ZERO
            };
        }
        let pause = SHORTEST_PAUSE.saturating_mul(1 << state.failures_in_a_row.min(8));
        state.failures_in_a_row += 1;
        pause.min(LONGEST_PAUSE)
    }

    fn expired(&self, token: &Token) -> Error {
        let when = token.expires.unwrap_or_default();
        Error::new(
            ErrorKind::Authentication,
            format!(
                "the token from {} expired at {when}; get a new one, as with `scontrol token`",
                self.source
            ),
        )
    }

    fn interrupted(&self) -> Error {
        let message = format!(
            "no token from {}: it stopped without an answer",
            self.source
        );
        Error::new(ErrorKind::Authentication, message)
    }
}

impl Pause {
    /// A clock that was set back ends the pause.
    fn is_active_at(self, now: SystemTime) -> bool {
        now.duration_since(self.from)
            .is_ok_and(|passed| passed < self.length)
    }
}

#[cfg(test)]
mod tests {
    use secrecy::ExposeSecret;

    use super::*;
    use crate::auth::sign;

    /// For a token that arrives with this life left, the seconds until the next is fetched, and
    /// until callers wait for that.
    fn schedule(source: TokenSource, life: u64) -> (u64, u64) {
        let token = Token::parse(sign(b"key", "ada", None, 0).expose_secret()).unwrap();
        let now = SystemTime::from(token.expires.unwrap()) - Duration::from_secs(life);
        let mut state = State::default();
        let due = TokenManager::new(source, None).store(&mut state, token, now);
        let unsafe_from = state.current.unwrap().unsafe_from.unwrap();
        (
            due.as_secs(),
            unsafe_from.duration_since(now).unwrap().as_secs(),
        )
    }

    #[test]
    fn renewal_starts_with_a_third_left_and_callers_wait_with_a_fifth() {
        assert_eq!(schedule(TokenSource::default(), 30), (20, 24));
        assert_eq!(schedule(TokenSource::default(), 1800), (1500, 1790));
        assert_eq!(schedule(TokenSource::file("token"), 1800), (60, 1790));
    }

    #[test]
    fn a_failing_command_is_run_at_doubling_intervals() {
        let (manager, mut state) = (
            TokenManager::new(TokenSource::default(), None),
            State::default(),
        );
        let pauses = [(); 7].map(|()| {
            manager
                .back_off(&mut state, manager.interrupted())
                .as_secs()
        });
        assert_eq!(pauses, [1, 2, 4, 8, 16, 30, 30]);
    }
}
