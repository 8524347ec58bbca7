//! Reading people's files.

use std::{fs::File, io::Read, path::Path};

use crate::{Error, Result};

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
    super::refuse_token(&path.to_string_lossy(), format_args!("the {what}'s path"))?;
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
