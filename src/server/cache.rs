//! Keeps a server's routes in a file between runs. Any failure only means that there is no file.

use std::{
    fs::{self, DirBuilder},
    io,
    path::{Path, PathBuf},
};

use aws_lc_rs::digest::{SHA256, digest};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};

use super::routes::Offered;
use crate::{model::Release, text, transport::Address};

const LARGEST_FILE: u64 = 1 << 20;

/// The file of one server: a checksum on the first line, and JSON on the second.
#[derive(Debug)]
pub(crate) struct RouteCache {
    path: PathBuf,
}

impl RouteCache {
    pub fn new(folder: &Path, address: &Address) -> Self {
        // A URL's path may be a gateway's secret.
        let name = format!("routes-{}", hash(&address.to_string()));
        Self {
            path: folder.join(name),
        }
    }

    /// The routes, and the release that offered them.
    pub(super) fn load(&self) -> Option<(Release, Offered)> {
        let text = text::read_file(&self.path, "route cache", LARGEST_FILE).ok()?;
        let (stored, json) = text.split_once('\n')?;
        (stored == checksum(json)).then(|| serde_json::from_str(json).ok())?
    }

    pub(super) fn store(&self, release: Release, routes: &Offered) {
        if let Err(error) = self.write(release, routes) {
            tracing::debug!(%error, path = %self.path.display(), "could not cache the routes");
        }
    }

    /// If two programs write at once, the checksum tells whether the file is whole.
    fn write(&self, release: Release, routes: &Offered) -> io::Result<()> {
        let mut folders = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut folders, 0o700);
        folders
            .recursive(true)
            .create(self.path.parent().unwrap_or(Path::new("")))?;
        let json = serde_json::to_string(&(release, routes))?;
        fs::write(&self.path, format!("{}\n{json}", checksum(&json)))
    }
}

/// It covers this crate's version, because another one may know other API versions.
fn checksum(json: &str) -> String {
    hash(&[env!("CARGO_PKG_VERSION"), json].concat())
}

fn hash(text: &str) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(digest(&SHA256, text.as_bytes()))
}
