//! Keeps what is known of a server in files between runs. Any failure only means that there is no file.

use std::{
    fs::{self, DirBuilder},
    io,
    path::{Path, PathBuf},
};

use aws_lc_rs::digest::{SHA256, digest};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use serde::{Serialize, de::DeserializeOwned};

use crate::{text, transport::Address};

const LARGEST_FILE: u64 = 1 << 20;

/// The files of one server. Each has a checksum on the first line, and JSON on the second.
#[derive(Debug)]
pub(crate) struct FileCache {
    folder: PathBuf,
    /// A hash, because a URL's path may be a gateway's secret.
    server: String,
}

impl FileCache {
    pub fn new(folder: &Path, address: &Address) -> Self {
        Self {
            folder: folder.into(),
            server: hash(&address.to_string()),
        }
    }

    pub fn load<T: DeserializeOwned>(&self, topic: &str) -> Option<T> {
        let text = text::read_file(&self.path(topic), "cache", LARGEST_FILE).ok()?;
        let (stored, json) = text.split_once('\n')?;
        (stored == checksum(json)).then(|| serde_json::from_str(json).ok())?
    }

    pub fn store(&self, topic: &str, value: &impl Serialize) {
        let path = self.path(topic);
        if let Err(error) = self.write(&path, value) {
            tracing::debug!(%error, path = %path.display(), "could not write the cache");
        }
    }

    fn path(&self, topic: &str) -> PathBuf {
        self.folder.join(format!("{topic}-{}", self.server))
    }

    /// If two programs write at once, the checksum tells whether the file is whole.
    fn write(&self, path: &Path, value: &impl Serialize) -> io::Result<()> {
        let mut folders = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut folders, 0o700);
        folders.recursive(true).create(&self.folder)?;
        let json = serde_json::to_string(value)?;
        fs::write(path, format!("{}\n{json}", checksum(&json)))
    }
}

/// It covers this crate's version, because another one may know other API versions.
fn checksum(json: &str) -> String {
    hash(&[env!("CARGO_PKG_VERSION"), json].concat())
}

fn hash(text: &str) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(digest(&SHA256, text.as_bytes()))
}
