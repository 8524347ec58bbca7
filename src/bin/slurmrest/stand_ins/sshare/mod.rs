//! `sshare`.

use std::process::ExitCode;

use anyhow::{Result, bail};

use super::{CommandLine, Opt};

pub const OPTIONS: &[Opt] = &[];

pub async fn run(_line: CommandLine) -> Result<ExitCode> {
    bail!("this stand-in is not written yet")
}
