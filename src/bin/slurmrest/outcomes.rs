//! Reporting on an action that was taken for several jobs or nodes.

use std::process::ExitCode;

use anyhow::Result;
use serde::Serialize;
use serde_json::json;
use slurmrest::model::Outcomes;

use crate::{context::Context, output};

/// Prints each failure, and fails if there is one. In JSON, each subject is under `key`.
pub fn report<T: Serialize>(
    context: &Context,
    key: &str,
    outcomes: impl IntoIterator<Item = (T, slurmrest::Result<()>)>,
) -> Result<ExitCode> {
    let (mut rows, mut status) = (Vec::new(), ExitCode::SUCCESS);
    for (subject, outcome) in outcomes {
        let error = outcome.as_ref().err().map(output::with_sources);
        if let Some(error) = &error {
            output::note(format_args!("error: {error}"));
            status = ExitCode::FAILURE;
        }
        rows.push(json!({key: subject, "error": error}));
    }
    if context.options.json {
        output::even_if_closed(output::json(&rows))?;
    }
    Ok(status)
}

pub fn each<T>(outcomes: Outcomes<T>) -> impl Iterator<Item = (T, slurmrest::Result<()>)> {
    let Outcomes {
        succeeded, failed, ..
    } = outcomes;
    let succeeded = succeeded.into_iter().map(|subject| (subject, Ok(())));
    let failed = failed
        .into_iter()
        .map(|(subject, error)| (subject, Err(error)));
    succeeded.chain(failed)
}
