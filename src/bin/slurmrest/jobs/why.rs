//! `why`.

use anyhow::Result;
use slurmrest::{model::JobId, printable};

use crate::{context::Context, output::local};

pub async fn why(context: &Context, id: JobId) -> Result<()> {
    context.show(&context.client().await?.why(id).await?, |why| {
        let reason = why.reason.as_ref().map(|reason| format!(" ({reason})"));
        let start = why.expected_start_time.map(local);
        let start = start.map(|time| format!(" It is expected to start at {time}."));
        let (reason, start) = (reason.unwrap_or_default(), start.unwrap_or_default());
        let line = format!("Job {}{reason}: {}{start}", why.id, why.explanation);
        printable(&line).into_owned()
    })
}
