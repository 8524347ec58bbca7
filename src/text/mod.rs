//! Text that comes from outside: people's files, servers' replies and tokens.

mod files;
mod secrets;
mod terminal;

use std::borrow::Cow;

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
pub(crate) use files::{read_bytes, read_file};
#[cfg(feature = "__typed")]
pub(crate) use secrets::SECRET_FIELDS;
pub use secrets::redact;
pub(crate) use secrets::{
    JWT_START, Redacted, debug_without_secrets, has_token, is_jwt_character, refuse_token,
};
pub use terminal::printable;

/// What a JSON Web Token says, unverified, if the text is one.
pub(crate) fn jwt_claims(text: &str) -> Option<serde_json::Value> {
    let payload = text.split('.').nth(1)?.trim_end_matches('=');
    serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(payload).ok()?).ok()
}

/// One word for `sh`, which expands nothing in it.
pub(crate) fn shell_quoted(word: &str) -> String {
    // A script's Windows line ends are converted, so this pair must not look like one.
    let escaped = word.replace('\'', r"'\''").replace("\r\n", "\r''\n");
    format!("'{escaped}'")
}

/// Reads a program's output or a server's reply as UTF-8, replacing any byte that is not.
pub(crate) fn decode(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}
