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
        let error = outcome
            .err()
            .map(|it| format!("{:#}", anyhow::Error::new(it)));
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
    let succeeded = outcomes.succeeded.into_iter().map(|it| (it, Ok(())));
    succeeded.chain((outcomes.failed.into_iter()).map(|(it, error)| (it, Err(error))))
}
