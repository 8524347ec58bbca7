//! Describing a site before it starts.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use super::site::script;
use super::{Site, Suite};

/// The files of a site folder, at first those of xtask/lab/site, and the lab's settings.
#[derive(Debug, Clone)]
pub struct SiteBuilder {
    suite: Suite,
    files: BTreeMap<String, String>,
    cluster: String,
    shared: Vec<String>,
    joined: String,
    prefix: String,
}

impl SiteBuilder {
    pub(super) fn new(suite: Suite) -> Self {
        let files = BTreeMap::new();
        Self {
            suite,
            files,
            cluster: "alpha".into(),
            shared: Vec::new(),
            joined: String::new(),
            prefix: std::env::var("SLURM_LAB_PREFIX").unwrap_or_default(),
        }
        .folder(script("site"))
    }

    /// Names the cluster something other than `alpha`.
    pub fn cluster(mut self, name: &str) -> Self {
        self.cluster = name.into();
        self
    }

    /// Runs the Slurm that is installed under this prefix instead of the suite's.
    #[allow(dead_code, reason = "only the conformance scenario uses it")]
    pub fn prefix(mut self, prefix: &str) -> Self {
        self.prefix = prefix.into();
        self
    }

    /// Takes all files from another site folder.
    pub fn folder(mut self, folder: impl AsRef<Path>) -> Self {
        let read = |entry: fs::DirEntry| {
            (
                entry.file_name().display().to_string(),
                fs::read_to_string(entry.path()).unwrap(),
            )
        };
        self.files = fs::read_dir(folder)
            .unwrap()
            .map(|entry| read(entry.unwrap()))
            .collect();
        self
    }

    /// Replaces `slurm.conf`, `slurmdbd.conf`, `accounts.sh` or `users`.
    pub fn replace(mut self, file: &str, text: &str) -> Self {
        self.files.remove(file);
        self.append(file, text)
    }

    /// Replaces a text in one of the site's files.
    pub fn edit(self, file: &str, old: &str, new: &str) -> Self {
        let text = self.files[file].replace(old, new);
        self.replace(file, &text)
    }

    /// Adds lines to `slurm.conf`, `slurmdbd.conf`, `accounts.sh` or `users`. In the first two, the
    /// last of two settings wins.
    pub fn append(mut self, file: &str, lines: &str) -> Self {
        self.files
            .entry(file.into())
            .or_default()
            .extend([lines.trim(), "\n"]);
        self
    }

    /// Runs no slurmdbd, and drops the lines of `slurm.conf` that need one.
    pub fn without_accounting(mut self) -> Self {
        self.files.remove("accounts.sh");
        let conf = self.files["slurm.conf"].replace(" QOS=gpucap", "");
        let needs_database = |line: &&str| {
            ["AccountingStorage", "Priority", "Accounts=", "Qos="]
                .iter()
                .any(|s| line.contains(s))
        };
        let lines: Vec<_> = conf.lines().filter(|line| !needs_database(line)).collect();
        self.replace("slurm.conf", &lines.join("\n"))
    }

    /// Uses the database and signing key of a site of the same suite, which takes one such guest.
    /// Give this one its own [`cluster`](Self::cluster) and an `accounts.sh` that adds only what is
    /// new, with `Cluster=$CLUSTER`.
    pub fn sharing_database_with(mut self, host: &Site) -> Self {
        self.joined.clone_from(&host.name);
        self
    }

    /// Shows a host folder to the site's jobs, at the same path.
    pub fn share(mut self, folder: impl AsRef<Path>) -> Self {
        self.shared.push(folder.as_ref().display().to_string());
        self
    }

    pub fn start(self) -> Site {
        let folder = tempfile::tempdir().unwrap();
        for (name, text) in &self.files {
            fs::write(folder.path().join(name), text).unwrap();
        }
        let settings = [
            ("SLURM_LAB_CLUSTER", self.cluster.clone()),
            ("SLURM_LAB_SHARE", self.shared.join(" ")),
            ("SLURM_LAB_JOIN", self.joined),
            ("SLURM_LAB_PREFIX", self.prefix),
        ];
        Site::launch(self.suite, self.cluster, folder.path(), &settings)
    }
}
