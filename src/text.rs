//! Text that comes from outside: reading people's files, and showing what others wrote.

use std::{borrow::Cow, fs::File, io::Read, path::Path};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};

use crate::{Error, Result};

/// Replaces control characters with their escapes, such as `\u{1b}`, so that a job name or other
/// text from Slurm cannot move a terminal's cursor or reorder a line.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_control) {
        return text.into();
    }
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        if is_control(character) {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown.into()
}

fn is_control(character: char) -> bool {
    character.is_control() || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// What a JSON Web Token says, unverified, if the text is one.
pub(crate) fn jwt_claims(text: &str) -> Option<serde_json::Value> {
    let payload = text.split('.').nth(1)?.trim_end_matches('=');
    serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(payload).ok()?).ok()
}

/// Reads a text file of at most `limit` bytes. `what` names it in errors: "token file".
pub(crate) fn read_file(path: &Path, what: &str, limit: u64) -> Result<String> {
    let bytes = read_bytes(path, what, limit)?;
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) => Ok(text.into_owned()),
        (_, _, true) => Err(Error::invalid_input(format!(
            "the {what} {} is not UTF-8 text; save it as UTF-8",
            path.display()
        ))),
    }
}

/// Reads a file of at most `limit` bytes.
pub(crate) fn read_bytes(path: &Path, what: &str, limit: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let size = File::open(path)
        .and_then(|file| file.take(limit + 1).read_to_end(&mut bytes))
        .map_err(|error| {
            Error::invalid_input(format!("cannot read the {what} {}", path.display()))
                .with_source(error)
        })?;
    if size as u64 > limit {
        return Err(Error::invalid_input(format!(
            "the {what} {} is over the limit of {} KiB; check that it is the right file",
            path.display(),
            limit / 1024
        )));
    }
    Ok(bytes)
}
