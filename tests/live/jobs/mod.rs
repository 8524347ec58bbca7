//! Jobs and resources, against Slurm's own commands on every API version.

mod control;
mod differential;
mod once;
mod resources;
mod scripts;
mod signal_rights;
mod submit;
mod unusual_sites;

use std::{fs, os::unix::fs::PermissionsExt};

use slurmrest::{Client, ClientBuilder};
use tempfile::TempDir;

use crate::support::Site;

/// A folder in which every user of a site may write.
fn shared_folder() -> TempDir {
    let folder = tempfile::tempdir_in("/var/tmp").unwrap();
    fs::set_permissions(folder.path(), fs::Permissions::from_mode(0o777)).unwrap();
    folder
}

/// A client that speaks one API version.
pub fn client(site: &Site, user: &str, api: u8) -> Client {
    pinned(site, user, api).build().unwrap()
}

/// The settings behind [`client`], to change before connecting.
pub fn pinned(site: &Site, user: &str, api: u8) -> ClientBuilder {
    let version = api.to_string().parse().unwrap();
    site.client_builder(user).api_version(version)
}
