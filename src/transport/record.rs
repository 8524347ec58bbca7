//! What each request tells `tracing` and the program's observers.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use tracing::{Span, field::Empty};

use super::Request;
use crate::ErrorKind;

/// One finished request with all its attempts, as [`on_request`](crate::ClientBuilder::on_request)
/// reports it. A request that several calls share is reported once.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct RequestRecord {
    /// The method and path without names or ids, so that it can label a metric:
    /// `GET /slurm/v0.0.42/job/{}`.
    pub route: String,
    /// The user that the request was made as, if the client knew.
    pub user: Option<String>,
    /// How often it was tried.
    pub attempts: u32,
    /// The HTTP status of the last attempt, if that got a reply.
    pub status: Option<u16>,
    /// The size of all its replies together, after unpacking any that came compressed.
    pub bytes: u64,
    /// How long it took, with its waits for a connection, a token and retries.
    pub duration: Duration,
    /// How it failed, if it did. The call's own error may be more exact, after further requests.
    pub error: Option<ErrorKind>,
}

impl RequestRecord {
    pub(super) fn start(request: &Request) -> (Self, Span) {
        let record = Self {
            route: request.route(),
            ..Self::default()
        };
        let span = tracing::info_span!(
            "slurmrest.request",
            route = record.route,
            user = Empty,
            attempts = Empty,
            status = Empty,
            bytes = Empty,
            duration_ms = Empty,
            error = Empty,
        );
        (record, span)
    }

    pub(super) fn finish(&self, span: &Span) {
        span.record("user", self.user.as_deref())
            .record("attempts", self.attempts)
            .record("status", self.status)
            .record("bytes", self.bytes)
            .record("duration_ms", self.duration.as_millis())
            .record("error", self.error.map(tracing::field::debug));
        tracing::debug!(parent: span, "finished");
    }
}
