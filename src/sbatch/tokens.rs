//! Keeps tokens out of jobs. Slurm may store a job's script and environment for good, where
//! operators can read them.

use std::{collections::BTreeMap, ffi::OsString};

use super::script;
use crate::{Error, Result, auth::Secrets, model::JobSpec};

/// The sidecar's secret, which is the command's and so unknown to the client.
const SIDECAR_VARIABLE: &str = "SNAKEMAKE_CLUSTER_SIDECAR_VARS";

/// Drops the inherited variables that hold a token, or lead to one.
pub(super) fn remove_from(variables: &mut BTreeMap<String, OsString>, secrets: &Secrets) {
    variables.retain(|name, value| {
        let is_secret = secrets.names_variable(name) || name == SIDECAR_VARIABLE;
        !is_secret && !secrets.are_in(&format!("{name}={}", value.to_string_lossy()))
    });
}

/// Fails if the caller put a token into the job. Leaving that part out would change the job.
pub(super) fn refuse_in_spec(spec: &JobSpec, secrets: &Secrets) -> Result<()> {
    refuse_in_script(&spec.script, secrets)?;
    for (number, argument) in (1..).zip(&spec.arguments) {
        if secrets.are_in(argument) {
            return Err(refusal(&format!("argument {number} of the script")));
        }
    }
    let refuse = |kind: &str, name: &str, value: &str| {
        if secrets.are_in(name) {
            return Err(refusal(&format!("the name of one {kind}")));
        }
        if secrets.are_in(value) {
            return Err(refusal(&format!("the {kind} {name}")));
        }
        Ok(())
    };
    for (name, value) in &spec.variables {
        refuse("variable", name, value)?;
    }
    for component in &spec.components {
        for (name, value) in &component.options {
            refuse("option", &format!("--{name}"), value)?;
        }
        for (key, value) in &component.fields {
            refuse("field", key, &value.to_string())?;
        }
    }
    Ok(())
}

pub(super) fn refuse_in_script(script: &str, secrets: &Secrets) -> Result<()> {
    if !secrets.are_in(script) {
        return Ok(());
    }
    let line = script.lines().position(|line| secrets.are_in(line));
    Err(refusal(&script::place(line.unwrap_or(0) + 1)))
}

fn refusal(place: &str) -> Error {
    Error::invalid_input(format!(
        "{place} holds a Slurm token, which Slurm would store with the job; a job that needs one \
         can run `scontrol token`"
    ))
}
