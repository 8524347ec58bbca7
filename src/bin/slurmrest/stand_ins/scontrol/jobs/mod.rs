//! scontrol's commands for jobs.

use std::process::ExitCode;

use anyhow::{Result, bail};

use super::Session;

pub async fn show(_session: &Session, _id: Option<&str>) -> Result<ExitCode> {
    bail!("this stand-in lacks `show job`")
}

pub async fn change(_session: &Session, verb: &str, _words: &[String]) -> Result<ExitCode> {
    bail!("this stand-in lacks `{verb}`")
}

pub async fn update(_session: &Session, _words: &[String]) -> Result<ExitCode> {
    bail!("this stand-in lacks `update JobId=`")
}
