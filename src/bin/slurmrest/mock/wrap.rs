//! `slurmrest mock -- COMMAND`: runs a program so that the mock is the only cluster it reaches.

use std::{
    env,
    ffi::{OsStr, OsString},
    io::{self, Write},
    path::Path,
    process::ExitCode,
};

use anyhow::{Context as _, Result};
pub use platform::{Signals, local_user};
use slurmrest::mock::Server;
use tempfile::NamedTempFile;
use tokio::process::Command;

use crate::output;

/// The beginnings of the variables that speak of a real cluster, or of a job on one.
const OF_REAL_CLUSTER: [&str; 3] = ["SLURM_", "SLURMD_", "SLURMRESTD_"];

pub async fn run(
    program: &OsStr,
    arguments: &[OsString],
    server: &Server,
    user: &str,
    commands: &Path,
) -> Result<ExitCode> {
    let mut command = Command::new(program);
    for (name, _) in env::vars_os() {
        let text = name.to_string_lossy();
        let is_a_preference = text == "SLURM_TIME_FORMAT";
        if OF_REAL_CLUSTER.iter().any(|start| text.starts_with(start)) && !is_a_preference {
            command.env_remove(&name);
        }
    }
    let path = env::var_os("PATH").unwrap_or("/usr/bin:/bin".into());
    let folders = [commands.to_owned()]
        .into_iter()
        .chain(env::split_paths(&path));
    // In a file, because jobs inherit the command's variables.
    let mut root_token = NamedTempFile::with_prefix("slurmrest-token-")?;
    root_token.write_all(server.lasting_token("root").as_bytes())?;
    command
        .args(arguments)
        .env("PATH", env::join_paths(folders)?)
        .env("SLURMRESTD_URL", server.url())
        .env("SLURM_JWT", server.lasting_token(user))
        .env("SLURM_USER_NAME", user)
        .env("SLURMREST_MOCK_ROOT_JWT_FILE", root_token.path());

    let mut signals = Signals::catch()?;
    let mut child = match command.spawn() {
        Ok(child) => child,
        Err(error) => {
            output::note(format_args!(
                "error: cannot run {}: {error}",
                program.display()
            ));
            // As a shell does.
            let is_missing = error.kind() == io::ErrorKind::NotFound;
            return Ok(ExitCode::from(if is_missing { 127 } else { 126 }));
        }
    };
    // The mock outlasts a signal, since the command may still want to cancel its jobs.
    loop {
        tokio::select! {
            status = child.wait() => {
                return Ok(platform::exit_code(status.context("cannot wait for the command")?));
            }
            signal = signals.next() => platform::pass_on(signal, &child),
        }
    }
}

#[cfg(unix)]
mod platform {
    use std::{
        fs::File,
        os::unix::process::ExitStatusExt,
        process::{ExitCode, ExitStatus},
    };

    use anyhow::Result;
    use rustix::process::{Pid, Signal, kill_process};
    use tokio::{
        process::Child,
        signal::unix::{self, SignalKind, signal},
    };

    /// Those that ask a program to stop.
    pub struct Signals([unix::Signal; 3]);

    impl Signals {
        pub fn catch() -> Result<Self> {
            Ok(Self([
                signal(SignalKind::hangup())?,
                signal(SignalKind::interrupt())?,
                signal(SignalKind::terminate())?,
            ]))
        }

        pub async fn next(&mut self) -> Signal {
            let [hangup, interrupt, terminate] = &mut self.0;
            tokio::select! {
                _ = hangup.recv() => Signal::HUP,
                _ = interrupt.recv() => Signal::INT,
                _ = terminate.recv() => Signal::TERM,
            }
        }
    }

    pub fn pass_on(signal: Signal, child: &Child) {
        // A terminal's Ctrl-C has reached the command already, and a second one may mean "at once".
        let is_from_terminal = signal == Signal::INT && File::open("/dev/tty").is_ok();
        let pid = child.id().and_then(|id| Pid::from_raw(id.cast_signed()));
        if let Some(pid) = pid.filter(|_| !is_from_terminal) {
            // It may have just ended.
            let _ = kill_process(pid, signal);
        }
    }

    pub fn exit_code(status: ExitStatus) -> ExitCode {
        let code = status.code().or(status.signal().map(|signal| 128 + signal));
        ExitCode::from(code.unwrap_or(1) as u8)
    }

    /// A container may run as a number that has no name.
    pub fn local_user() -> Result<(String, u32)> {
        let id = uzers::get_effective_uid();
        let name = uzers::get_effective_username().and_then(|name| name.into_string().ok());
        let name = name.or(std::env::var("USER").ok().filter(|name| !name.is_empty()));
        Ok((name.unwrap_or(format!("user{id}")), id))
    }
}

#[cfg(not(unix))]
mod platform {
    use std::process::{ExitCode, ExitStatus};

    use anyhow::{Context as _, Result};

    pub struct Signals;

    impl Signals {
        pub fn catch() -> Result<Self> {
            Ok(Self)
        }

        pub async fn next(&mut self) {
            let _ = tokio::signal::ctrl_c().await;
        }
    }

    /// The console gives Ctrl-C to the command too.
    pub fn pass_on((): (), _: &tokio::process::Child) {}

    pub fn exit_code(status: ExitStatus) -> ExitCode {
        ExitCode::from(
            status
                .code()
                .and_then(|code| code.try_into().ok())
                .unwrap_or(1),
        )
    }

    pub fn local_user() -> Result<(String, u32)> {
        let name = std::env::var("USERNAME").context("USERNAME is not set; give --user")?;
        Ok((name, 1000))
    }
}
