//! Jobs and resources, against Slurm's own commands on every API version.

mod control;
mod differential;
mod resources;
mod scripts;
mod signal_rights;
mod submit;
mod unusual_sites;

use std::{fs, os::unix::fs::PermissionsExt};

use slurmrest::Client;
use tempfile::TempDir;

use crate::support::{Site, Suite};

/// Nothing listens on the port of these nodes, so they never register without their GPUs.
const CONF: &str = "
Licenses=matlab:5
SchedulerParameters=batch_sched_delay=0
NodeName=card[1-2] NodeAddr=127.0.0.[41-42] Port=1 CPUs=32 RealMemory=64000 Gres=gpu:a100:4 State=DOWN
PartitionName=cards Nodes=card[1-2]";

/// The default site with licences and GPUs, and a folder that its jobs share with this process.
fn start(suite: Suite) -> (Site, TempDir) {
    let folder = shared_folder();
    let site = Site::builder(suite)
        .append("slurm.conf", CONF)
        .share(folder.path())
        .start();
    (site, folder)
}

/// A folder in which every user of a site may write.
fn shared_folder() -> TempDir {
    let folder = tempfile::tempdir_in("/var/tmp").unwrap();
    fs::set_permissions(folder.path(), fs::Permissions::from_mode(0o777)).unwrap();
    folder
}

/// A client that speaks one API version.
fn client(site: &Site, user: &str, api: u8) -> Client {
    let version = api.to_string().parse().unwrap();
    site.client_builder(user)
        .api_version(version)
        .build()
        .unwrap()
}
