//! Makes way for Slurm's own commands: inside a job, which inherits the submitter's `PATH`, and for
//! `scontrol token`, which is where the stand-ins' tokens come from by default.

use std::{
    env,
    ffi::OsString,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context as _, Result, ensure};

use crate::defaults;

/// The mock sets this in the jobs that it runs, whose commands must not reach a real cluster.
pub const MOCK_JOB: &str = "SLURMREST_MOCK_JOB";
/// Stops a loop through a wrapper script that looks like the real command, but runs a stand-in.
const HANDED_OVER: &str = "SLURMREST_HANDED_OVER";

/// Becomes the real command if this call is for it. Returns if the stand-in is to run.
pub fn hand_over(name: &str, words: &[OsString]) -> Result<()> {
    let wants_token = name == "scontrol" && words.first().is_some_and(|word| word == "token");
    let job = defaults::variable("SLURM_JOB_ID");
    // The job and step are part of the mark, because those that the real command starts inherit it.
    let step = defaults::variable("SLURM_STEP_ID").unwrap_or_default();
    let mark = format!("{name} {}.{step}", job.as_deref().unwrap_or_default());
    if (wants_token || job.is_some())
        && !is_in_mock_job()
        && defaults::variable(HANDED_OVER).as_ref() != Some(&mark)
        && let Some(path) = find(name)
    {
        let mut command = Command::new(&path);
        command.args(words).env(HANDED_OVER, mark);
        return replace_with(command).with_context(|| format!("cannot run {}", path.display()));
    }
    ensure!(
        !wants_token,
        "slurmrestd makes no tokens, and Slurm's own scontrol is not on the PATH; set SLURM_JWT, \
         SLURM_JWT_FILE or SLURM_JWT_KEY_FILE, or name a token in the cluster file"
    );
    Ok(())
}

pub fn is_in_mock_job() -> bool {
    defaults::variable(MOCK_JOB).is_some()
}

/// The first command of this name on the `PATH` that is no stand-in.
fn find(name: &str) -> Option<PathBuf> {
    let this_program = env::current_exe().and_then(|path| path.canonicalize()).ok();
    let is_real = |path: &PathBuf| {
        path.canonicalize().is_ok_and(|target| {
            is_executable(&target) && !target.ends_with("slurmrest") && Some(target) != this_program
        })
    };
    let folders = env::var_os("PATH")?;
    (env::split_paths(&folders).map(|folder| folder.join(name))).find(is_real)
}

#[cfg(unix)]
fn is_executable(path: &Path) -> bool {
    use std::os::unix::fs::PermissionsExt;

    (path.metadata()).is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}

#[cfg(not(unix))]
fn is_executable(path: &Path) -> bool {
    path.is_file()
}

/// Returns only if it fails.
#[cfg(unix)]
pub fn replace_with(mut command: Command) -> std::io::Result<()> {
    Err(std::os::unix::process::CommandExt::exec(&mut command))
}

#[cfg(not(unix))]
pub fn replace_with(mut command: Command) -> std::io::Result<()> {
    std::process::exit(command.status()?.code().unwrap_or(1))
}
