//! A running site.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{self, Child, Command, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};

use slurmrest::auth::TokenSource;
use slurmrest::{Client, ClientBuilder};

use super::{SiteBuilder, Suite};
use crate::common::{self, Finished, Row, truth};

/// MariaDB and Slurm's four daemons, from an empty state. Dropping it takes them down.
#[derive(Debug)]
pub struct Site {
    pub suite: Suite,
    /// Slurm's name for the cluster.
    pub cluster: String,
    /// The lab's name for the site, which no other site has.
    pub name: String,
    folder: PathBuf,
    /// The `slurm-lab hold` process.
    holder: Child,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Daemon {
    Slurmctld,
    Slurmdbd,
    /// While it is stopped, the site's port accepts connections and closes them.
    Slurmrestd,
}

impl Site {
    /// The default site, cluster `alpha`.
    pub fn start(suite: Suite) -> Self {
        Self::builder(suite).start()
    }

    pub fn builder(suite: Suite) -> SiteBuilder {
        SiteBuilder::new(suite)
    }

    pub fn port(&self) -> u16 {
        fs::read_to_string(self.folder.join("port"))
            .unwrap()
            .trim()
            .parse()
            .unwrap()
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port())
    }

    /// slurmrestd's unix socket.
    pub fn socket(&self) -> PathBuf {
        self.folder.join("run/slurmrestd.sock")
    }

    /// The site's HS256 key.
    pub fn key_file(&self) -> PathBuf {
        self.folder.join("run/jwt_hs256.key")
    }

    /// An executable, alone in its folder, that runs the site's `scontrol` as root.
    pub fn scontrol(&self) -> PathBuf {
        self.folder.join("bin/scontrol")
    }

    /// A token for a day, from `scontrol token`.
    pub fn token(&self, user: &str) -> String {
        let line = self.sh(&format!("scontrol token username={user} lifespan=86400"));
        line.trim_start_matches("SLURM_JWT=").to_owned()
    }

    /// A new client with a user's own token.
    pub async fn client(&self, user: &str) -> Client {
        self.client_builder(user).connect().await.unwrap()
    }

    /// The settings behind [`client`](Self::client), to change before connecting.
    pub fn client_builder(&self, user: &str) -> ClientBuilder {
        Client::builder(self.url()).token(TokenSource::fixed(self.token(user)))
    }

    /// The `slurmrest` command with this site's URL and a user's token, and nothing else.
    pub fn slurmrest(&self, user: &str) -> Command {
        let mut command = common::slurmrest();
        command
            .env("SLURMRESTD_URL", self.url())
            .env("SLURM_JWT", self.token(user));
        command
    }

    /// Runs bash inside the site as root. Returns what it printed, without the last line end.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        self.sh_as("root", script)
    }

    /// Like [`sh`](Self::sh), as a user.
    #[track_caller]
    pub fn sh_as(&self, user: &str, script: &str) -> String {
        self.try_sh_as(user, script)
            .success()
            .trim_end_matches('\n')
            .to_owned()
    }

    /// Like [`sh_as`](Self::sh_as), for a script that may fail.
    pub fn try_sh_as(&self, user: &str, bash: &str) -> Finished {
        let arguments = ["exec", &self.name, "-u", user, "bash", "-ec", bash];
        common::run(Command::new(script("slurm-lab")).args(arguments))
    }

    /// The rows of a command that prints a `|` table with a header, such as `sacctmgr -P show qos`.
    #[track_caller]
    pub fn table(&self, command: &str) -> Vec<Row> {
        truth::table(&self.sh(command), '|')
    }

    /// The records of `scontrol show`, hidden ones included: `show("partition")`, `show("job 7")`.
    #[track_caller]
    pub fn show(&self, what: &str) -> Vec<Row> {
        truth::key_values(&self.sh(&format!("scontrol --all --oneliner show {what}")))
    }

    /// Fills a fresh default site with the jobs of the recordings. Takes about 20 s.
    pub fn workload(&self) {
        common::run(Command::new(script("workload")).arg(&self.name)).success();
    }

    /// Tries `sbatch` with every user, account, partition and QOS.
    pub fn admissions(&self) -> Vec<Row> {
        let verdicts = common::run(Command::new(script("admissions")).arg(&self.name)).success();
        truth::table(&verdicts, '\t')
    }

    /// Returns once the daemon is gone.
    pub fn stop_daemon(&self, daemon: Daemon) {
        self.sh(&format!("/lab/daemon stop {daemon:?}").to_lowercase());
    }

    /// Returns once the daemon answers.
    pub fn start_daemon(&self, daemon: Daemon) {
        self.sh(&format!("/lab/daemon start {daemon:?}").to_lowercase());
    }

    pub fn restart_daemon(&self, daemon: Daemon) {
        self.stop_daemon(daemon);
        self.start_daemon(daemon);
    }

    /// Restarts slurmrestd with these arguments, such as `-d v0.0.42+complex`, or with none.
    pub fn restart_slurmrestd_with(&self, arguments: &str) {
        self.sh(&format!("echo '{arguments}' >/run/slurmrestd.args"));
        self.restart_daemon(Daemon::Slurmrestd);
    }

    /// Restarts slurmrestd with only one of the suite's [`apis`](Suite::apis).
    pub fn serve_only(&self, api: u8) {
        self.restart_slurmrestd_with(&match api {
            ..40 => format!("-s v0.0.{api},dbv0.0.{api}"),
            40.. => format!("-d v0.0.{api}"),
        });
    }

    pub(super) fn launch(
        suite: Suite,
        cluster: String,
        files: &Path,
        settings: &[(&str, String)],
    ) -> Self {
        static STARTED: AtomicU32 = AtomicU32::new(0);
        let name = format!(
            "live{}n{}",
            process::id(),
            STARTED.fetch_add(1, Ordering::Relaxed)
        );
        let mut holder = Command::new(script("slurm-lab"))
            .args(["hold", &name, suite.name(), "0"])
            .arg(files)
            .envs(settings.iter().cloned())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            // Out of Ctrl-C's reach, so that it can clean up.
            .process_group(0)
            .spawn()
            .unwrap();
        let folder = BufReader::new(holder.stdout.take().unwrap()).lines().next();
        let folder = folder
            .expect("the site did not start; its logs are above")
            .unwrap()
            .into();
        Self {
            suite,
            cluster,
            name,
            folder,
            holder,
        }
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        // Waiting closes the process's standard input, and it then takes the site down.
        self.holder.wait().unwrap();
    }
}

pub(super) fn script(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("xtask/lab")
        .join(name)
}
