//! The files of a run: its input and output, and a private folder for its script.

use std::{
    fs::{self, File, OpenOptions, Permissions},
    io::{self, Write},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use rustix::process::Pid;
use tempfile::TempDir;

use crate::{
    dialect::jobs::OutputNames,
    mock::site::{Run, Script},
    model::Release,
};

pub(super) struct Streams {
    pub input: File,
    pub output: File,
    pub error: File,
}

/// It is removed when this is dropped.
pub(super) struct Spool(TempDir);

impl Streams {
    pub fn open(run: &Run, script: &Script, release: Release) -> io::Result<Self> {
        let path = |pattern: &str| {
            let path = OutputNames::of(&run.job).path(release, pattern, "");
            PathBuf::from(path.unwrap_or_else(|| pattern.into()))
        };
        let open = |path: &Path| {
            if let Some(folder) = path.parent().filter(|_| release >= Release::new(23, 2)) {
                fs::create_dir_all(folder)?;
            }
            if !script.appends {
                File::create(path)?;
            }
            OpenOptions::new().create(true).append(true).open(path)
        };
        let input = run.job.details.standard_input.as_deref();
        let output = run.output_pattern();
        Ok(Self {
            input: File::open(path(input.unwrap_or("/dev/null")))?,
            output: open(&path(output))?,
            error: open(&path(run.job.standard_error.as_deref().unwrap_or(output)))?,
        })
    }
}

/// Writes to a job's error file. If that fails, there is nowhere else to say it.
pub(super) fn report(mut error: &File, problem: &str) {
    let _ = writeln!(error, "slurmstepd: error: {problem}");
}

impl Spool {
    pub fn create(script: &Script, token: &str) -> io::Result<Self> {
        let private = Permissions::from_mode(0o700);
        let folder = tempfile::Builder::new()
            .prefix("slurmrest-job-")
            .permissions(private.clone())
            .tempdir()?;
        let spool = Self(folder);
        fs::write(spool.token(), token)?;
        fs::write(spool.script(), &script.text)?;
        fs::set_permissions(spool.script(), private)?;
        Ok(spool)
    }

    pub fn folder(&self) -> &Path {
        self.0.path()
    }

    pub fn script(&self) -> PathBuf {
        self.folder().join("slurm_script")
    }

    pub fn token(&self) -> PathBuf {
        self.folder().join("token")
    }

    /// The stand-in for `srun` lists the tasks of each step in a file `step.N`.
    pub fn tasks(&self) -> Vec<Pid> {
        let steps = (0..)
            .map_while(|step| fs::read_to_string(self.folder().join(format!("step.{step}"))).ok());
        let pid = |line: &str| Pid::from_raw(line.parse::<i32>().ok()?.max(0));
        steps
            .flat_map(|list| Vec::from_iter(list.lines().filter_map(pid)))
            .collect()
    }
}
