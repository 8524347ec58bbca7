//! `why`.

use anyhow::Result;
use slurmrest::{
    ErrorKind,
    access::Explanation,
    accounting::FoundJob,
    model::{JobId, JobState},
    printable,
};

use super::show::describe_step;
use crate::{accounting::local, context::Context};

pub async fn why(context: &Context, id: JobId) -> Result<()> {
    let slurm = context.client().await?;
    let mut why = match slurm.why(id).await {
        Ok(why) if !why.state.has_ended() => why,
        // Accounting knows more of a job that has ended, and knows it for longer.
        Ok(_) => ended(&slurm.find_job(id).await?),
        Err(error) if error.kind() == ErrorKind::NotFound => ended(&slurm.find_job(id).await?),
        Err(error) => return Err(error.into()),
    };
    if !context.options.json {
        let start = why.expected_start_time.map(local);
        (why.explanation).extend(start.map(|time| format!(" It is expected to start at {time}.")));
    }
    context.show(&why, |why| {
        let reason = why.reason.as_ref().map(|reason| format!(" ({reason})"));
        let heading = format!("Job {}{}", why.id, reason.unwrap_or_default());
        printable(&format!("{heading}: {}", why.explanation)).into_owned()
    })
}

/// Tells of the first part that did not complete, or else of the first.
fn ended(parts: &[FoundJob]) -> Explanation {
    let failed = parts.iter().find(|part| part.state != JobState::Completed);
    let mut why = Explanation::default();
    let Some(part) = failed.or(parts.first()) else {
        return why;
    };
    why.id = part.id;
    why.state = part.state.to_string().into();
    why.explanation = format!("It is not waiting: its state is {}.", part.state);
    let exit = part.exit.filter(|_| failed.is_some());
    let sentences = [
        exit.map(|exit| format!(" Its exit code and signal are {exit}.")),
        (part.failed_step.as_ref()).map(|it| format!(" Step {} failed.", describe_step(it))),
        exit.and_then(|exit| Some(format!(" The {}.", exit.explanation()?))),
    ];
    why.explanation.extend(sentences.into_iter().flatten());
    why
}
