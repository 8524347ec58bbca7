//! The secret that a caller of the sidecar or the exporter must know.

use aws_lc_rs::constant_time::verify_slices_are_equal;
use axum::http::{HeaderMap, header::AUTHORIZATION};

/// Whether a request has `Authorization: Bearer SECRET`.
pub fn is_given(secret: &str, headers: &HeaderMap) -> bool {
    let header = headers.get(AUTHORIZATION).map(|value| value.as_bytes());
    let given = header.and_then(|header| header.strip_prefix(b"Bearer "));
    given.is_some_and(|given| verify_slices_are_equal(given, secret.as_bytes()).is_ok())
}
