//! One try at a request: send it or share another's, and decode the reply.

use std::{sync::Arc, time::Duration};

use futures_util::future::BoxFuture;
use secrecy::ExposeSecret;
use tokio::time::{Instant, timeout};

use super::{
    AnyValue, Failure, Progress, Transport, UntypedCall,
    connections::Response,
    reply::Reply,
    rows::{EarlyRows, ListFormat, RowReader},
    sharing::{Exchange, Key, Leader, Role},
    timer::Timer,
};
use crate::{Error, ErrorKind, Result, auth::Token};

/// slurmrestd itself tries a silent controller for about 9 s, so a slow failure is not retried.
const SLOW: Duration = Duration::from_secs(3);
/// A larger reply is decoded as it arrives, or else off the async workers.
const LARGEST_INLINE_DECODE: usize = 256 << 10;

impl Transport {
    pub(super) async fn attempt(
        &self,
        call: &Arc<UntypedCall>,
        progress: &mut Progress,
    ) -> Result<AnyValue, Failure> {
        // A check of the release needs a reply from after it began.
        let may_share = !self.bypasses_cache && call.take_rows.is_none() && !call.ignores_failure;
        let key = Key::of(&call.request, self.user.as_ref()).filter(|_| may_share);
        let (exchange, early_rows) = match key {
            None => self.exchange(call, None, progress).await?,
            Some(key) => match self.shared.reads.join(key).await {
                Role::Leader(leader) => self.exchange(call, Some(leader), progress).await?,
                Role::Follower(exchange) => {
                    progress.has_followed = true;
                    progress.login = Some(exchange.login.clone());
                    (exchange, None)
                }
            },
        };
        let (token, was_slow) = (exchange.login.token, exchange.was_slow);
        let outcome = match exchange.reply {
            Ok(reply) => self.interpret(reply, early_rows, call, token.clone()).await,
            Err(failure) => Err(failure),
        };
        let is_accepted = outcome.is_ok() && !call.ignores_failure && call.request.verifies_token();
        if let Some(token) = token.filter(|_| is_accepted) {
            token.note_accepted();
        }
        outcome.map_err(|failure| Failure {
            was_slow,
            ..failure
        })
    }

    /// Sends the request and receives its reply. It fails only if it could not log in.
    async fn exchange(
        &self,
        call: &UntypedCall,
        mut leader: Option<Leader<'_>>,
        progress: &mut Progress,
    ) -> Result<(Exchange, Option<EarlyRows>), Failure> {
        // The permit comes first, so that the token does not age in the queue.
        let mut permit = self.shared.permits.acquire(call).await;
        let login = self.login().await.map_err(Failure::before_sending)?;
        progress.login = Some(login.clone());
        progress.in_flight = true;
        progress.record.user.clone_from(&login.user);
        progress.record.attempts += 1;
        progress.record.status = None;

        let (sent, mut early_rows) = (Instant::now(), None);
        let reply = async {
            let connections = &self.shared.connections;
            let release = self.identity().map(|identity| identity.release);
            let mut response =
                (connections.send(&call.request, &login, self.bypasses_cache, release)).await?;
            permit.note_reply();
            // Followers decode for themselves, so they need the whole text.
            let is_shared = leader.as_ref().is_some_and(Leader::has_followers);
            let body = match &call.list {
                Some(format) if !is_shared && response.may_exceed(LARGEST_INLINE_DECODE) => {
                    leader = None;
                    let (rows, rest) =
                        (self.read_rows(&mut response, format, call, progress)).await?;
                    early_rows = Some(rows);
                    rest
                }
                _ => response.read_to_end().await?,
            };
            progress.record.status = Some(response.status());
            progress.record.bytes += response.received();
            Ok(Arc::new(response.into_reply(body)))
        };
        let exchange = Exchange {
            reply: reply.await,
            was_slow: sent.elapsed() >= SLOW,
            login,
        };
        if let Some(leader) = leader {
            leader.share(&exchange);
        }
        Ok((exchange, early_rows))
    }

    /// Returns the rows that it could read, and the rest of the reply.
    ///
    /// A chunk is small enough to decode on an async worker.
    async fn read_rows(
        &self,
        response: &mut Response<'_>,
        format: &ListFormat,
        call: &UntypedCall,
        progress: &mut Progress,
    ) -> Result<(EarlyRows, Vec<u8>), Failure> {
        let mut reader = RowReader::new(format);
        let take_rows = call.take_rows.as_ref().filter(|_| response.status() == 200);
        while let Some(chunk) = response.chunk().await? {
            reader.push(&chunk);
            if let Some(take_rows) = take_rows.filter(|_| reader.rows.count > 0) {
                progress.has_given_rows = true;
                let taken = take_rows(&mut reader.rows.list);
                self.wait_for_reader(taken, &progress.timer).await?;
            }
        }
        Ok(reader.finish())
    }

    /// A slow reader does not use up the request's timeout. One that has stopped loses its
    /// connection, for which slurmrestd keeps the whole reply in memory.
    async fn wait_for_reader(&self, taken: BoxFuture<'_, ()>, timer: &Timer) -> Result<()> {
        if self.deadline.is_some() {
            taken.await;
            return Ok(());
        }
        let limit = self.shared.settings.timeout;
        let outcome = timer.paused_during(timeout(limit, taken)).await;
        outcome.map_err(|_| {
            let message = format!(
                "the stream was not read for the timeout of {limit:?}, so its connection was \
                 closed; collect its items before slow work, or raise the timeout"
            );
            Error::new(ErrorKind::Unavailable, message)
        })
    }

    async fn interpret(
        &self,
        reply: Arc<Reply>,
        early_rows: Option<EarlyRows>,
        call: &Arc<UntypedCall>,
        token: Option<Arc<Token>>,
    ) -> Result<AnyValue, Failure> {
        let is_small = reply.body.len() <= LARGEST_INLINE_DECODE;
        let (call, shared) = (Arc::clone(call), Arc::clone(&self.shared));
        let span = tracing::Span::current();
        let interpret = move || {
            let headers = shared.settings.headers.iter();
            let secrets: Vec<&str> = (token.iter().map(|token| token.expose()))
                .chain(headers.flat_map(|(_, value)| value.expose_secret().split_whitespace()))
                .collect();
            span.in_scope(|| reply.interpret(&call, early_rows, &secrets))
        };
        let (identity, outcome) = if is_small {
            interpret()
        } else {
            let decoded = tokio::task::spawn_blocking(interpret).await;
            decoded.map_err(|error| {
                Error::new(ErrorKind::Decode, "decoding was interrupted").with_source(error)
            })?
        };
        if let Some(identity) = &identity {
            self.note_identity(identity);
        }
        outcome
    }
}
