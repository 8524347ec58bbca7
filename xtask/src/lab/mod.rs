//! Real Slurm sites and the live suite. The scripts in `xtask/lab` do the work; see docs/lab.md.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::{env, process, thread};

use anyhow::{Context, Result, ensure};

use crate::root;

const SUITES: [&str; 3] = ["bookworm", "trixie", "forky"];

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Start an empty site, replacing any of the same name
    Up {
        /// Lower-case letters and digits; also the cluster's name
        name: String,
        /// The Debian suite whose Slurm to run
        #[arg(value_parser = SUITES)]
        suite: String,
        /// slurmrestd's port on 127.0.0.1; 0 picks a free one
        #[arg(default_value_t = 0)]
        port: u16,
        /// A folder like xtask/lab/site
        site: Option<PathBuf>,
    },
    /// Print the shell exports that point a client at a site
    Env { name: String, user: Option<String> },
    /// Run a command inside a site
    Exec {
        name: String,
        #[arg(short, long, default_value = "root")]
        user: String,
        #[arg(required = true, trailing_var_arg = true)]
        command: Vec<String>,
    },
    /// Stop a site and delete its files
    Down { name: String },
    /// Fill a fresh default site with jobs in every common state
    Workload { name: String },
    /// Print slurmctld's verdict on every user, account, partition and QOS
    Admissions { name: String },
    /// Run the workload on a fresh default site, then record its replies and Slurm's own answers
    Record { name: String, out: PathBuf },
    /// Pack a folder of recordings, one subfolder per release, into tests/fixtures
    Fixtures { recordings: PathBuf },
}

#[derive(Debug, clap::Args)]
pub struct Live {
    /// Run only the tests whose names contain this
    filter: Option<String>,
    /// Run on one Debian suite's Slurm instead of all three
    #[arg(long, env = "SLURM_LAB_SUITE", value_parser = SUITES)]
    suite: Option<String>,
}

#[derive(Debug, clap::Args)]
pub struct Conformance {
    /// Debian suites, or the prefixes of Slurm installs that were built on bookworm
    #[arg(default_values = SUITES)]
    installs: Vec<String>,
    /// Run only this section of the scenario; repeat it for several
    #[arg(long = "section", value_name = "NAME")]
    sections: Vec<String>,
    /// Save each section that passes in tests/conformance/recordings, and list the stale ones
    #[arg(long)]
    record: bool,
}

impl Command {
    pub fn run(self) -> Result<()> {
        let mut lab = script("slurm-lab");
        match self {
            Self::Up {
                name,
                suite,
                port,
                site,
            } => run(lab
                .args(["up", &name, &suite, &port.to_string()])
                .args(site)),
            Self::Env { name, user } => run(lab.args(["env", &name]).args(user)),
            Self::Exec {
                name,
                user,
                command,
            } => run(lab.args(["exec", &name, "-u", &user]).args(command)),
            Self::Down { name } => run(lab.args(["down", &name])),
            Self::Workload { name } => run(script("workload").arg(name)),
            Self::Admissions { name } => run(script("admissions").arg(name)),
            Self::Record { name, out } => record(&name, &out),
            Self::Fixtures { recordings } => run(script("fixtures.py")
                .arg(recordings)
                .arg(root().join("tests/fixtures"))),
        }
    }
}

impl Live {
    /// Each test's sites go down with the test process, however that ends.
    pub fn run(self) -> Result<()> {
        // A test spends about half of its time waiting for Slurm.
        let threads = 2 * thread::available_parallelism()?.get();
        run(cargo_test("live")
            .args(self.filter)
            .args(["--", &format!("--test-threads={threads}")])
            .envs(self.suite.map(|suite| ("SLURM_LAB_SUITE", suite))))
    }
}

impl Conformance {
    pub fn run(self) -> Result<()> {
        let mut installs = Vec::new();
        for install in self.installs {
            if SUITES.contains(&install.as_str()) {
                installs.push(install);
                continue;
            }
            ensure!(
                Path::new(&install).join("sbin/slurmrestd").is_file(),
                "{install} is neither one of {SUITES:?} nor a prefix with sbin/slurmrestd"
            );
            installs.push(fs::canonicalize(install)?.display().to_string());
        }
        run(cargo_test("conformance")
            .args(["--", "--ignored", "--nocapture"])
            .env("SLURM_CONFORMANCE", installs.join("\n"))
            .env("SLURM_CONFORMANCE_SECTIONS", self.sections.join("\n"))
            .envs(self.record.then_some(("SLURM_CONFORMANCE_RECORD", "1"))))
    }
}

/// With all features, so that it shares its build with the README's test command.
fn cargo_test(target: &str) -> process::Command {
    let mut cargo = process::Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    cargo
        .current_dir(root())
        .args(["test", "--workspace", "--all-features", "--test", target]);
    cargo
}

/// The verdicts come last: their thousands of cancelled jobs would swell every job list.
fn record(name: &str, out: &Path) -> Result<()> {
    let truth = out.join("truth");
    fs::create_dir_all(&truth).with_context(|| format!("cannot create {}", truth.display()))?;
    run(script("workload").arg(name))?;
    run(script("record.py").arg(name).arg(out))?;
    for daemon in ["slurmdbd", "slurmctld"] {
        run(script("slurm-lab").args(["exec", name, "/lab/daemon", "start", daemon]))?;
    }
    run(script("admissions")
        .arg(name)
        .stdout(File::create(truth.join("admissions.tsv"))?))
}

fn script(name: &str) -> process::Command {
    process::Command::new(root().join("xtask/lab").join(name))
}

fn run(command: &mut process::Command) -> Result<()> {
    let program = command.get_program().display().to_string();
    let status = command
        .status()
        .with_context(|| format!("cannot run {program}"))?;
    ensure!(status.success(), "{program} failed ({status})");
    Ok(())
}
