//! Where the command finds its cluster and its cache when no option says.

use std::{env, path::PathBuf};

use anyhow::{Result, bail};
use slurmrest::{Client, ClientBuilder, clusters::Clusters};

/// An empty variable counts as not set.
pub fn variable(name: &str) -> Option<String> {
    let value = env::var_os(name)?.to_string_lossy().trim().to_owned();
    (!value.is_empty()).then_some(value)
}

pub fn has_url() -> bool {
    variable("SLURMRESTD_URL").is_some()
}

/// The user's cluster file, or else the host's.
pub fn cluster_file() -> Option<PathBuf> {
    let own = folder("XDG_CONFIG_HOME").or_else(|| Some(env::home_dir()?.join(".config")));
    let folders = own.into_iter().chain([PathBuf::from("/etc")]);
    let mut files = folders.map(|folder| folder.join("slurmrest/clusters.yaml"));
    // A broken link is an error to report, not a reason to talk to another cluster.
    files.find(|file| file.symlink_metadata().is_ok())
}

/// Whoever sets `SLURM_USER_NAME` must not act as the user of a file that they did not name.
pub fn user(builder: ClientBuilder) -> ClientBuilder {
    match env::var_os("SLURM_USER_NAME") {
        Some(name) => builder.user(name.to_string_lossy().trim()),
        None => builder,
    }
}

/// The cluster that has this label, or else the only one. `option` is how the user can name one.
pub fn cluster_of(file: &Clusters, label: Option<&str>, option: &str) -> Result<Client> {
    let labels: Vec<&str> = file.labels().collect();
    let label = match (label, &labels[..]) {
        (Some(label), _) | (None, &[label]) => label,
        _ => bail!(
            "the cluster file has several clusters; choose one of {} with {option}",
            labels.join(", ")
        ),
    };
    Ok(file.get(label)?.client().clone())
}

/// Only the environment counts, so that a run without one leaves no file behind.
pub fn cache_home() -> Option<PathBuf> {
    (folder("XDG_CACHE_HOME").or(folder("LOCALAPPDATA")))
        .or(folder("HOME").map(|home| home.join(".cache")))
}

fn folder(variable: &str) -> Option<PathBuf> {
    Some(PathBuf::from(env::var_os(variable)?)).filter(|path| path.is_absolute())
}
