//! `slurmrest wait`.

use std::{
    collections::{BTreeMap, BTreeSet},
    process::ExitCode,
    str::FromStr,
    time::{Duration, Instant},
};

use anyhow::{Result, bail};
use futures_util::{Stream, StreamExt};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;
use slurmrest::{
    Error,
    model::{JobId, JobState},
    printable,
    watch::{Event, Status},
};
use tokio::time::{sleep, timeout};

use super::options::{FIRST_ANSWER_TIMEOUT, PollOptions};
use crate::{
    context::Context,
    output::{self, Table, optional, with_sources},
    values::duration,
};

pub const EXIT_STATUS: &str = "\
Exit status:
  0  Every job is COMPLETED
  1  The outcome of some job could not be learnt, or the time ran out
  3  Some job failed, was cancelled, or is stuck behind a failed dependency";
const SOME_JOB_FAILED: u8 = 3;
/// An outage ends the waits for all jobs, and need not be printed for each.
const MAX_CAUSES_SHOWN: usize = 10;
/// The least time between two notes about errors.
const PAUSE_BETWEEN_NOTES: Duration = Duration::from_secs(30);

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// Jobs (42), whole arrays (42), tasks (42_3, 42_[5-9]) or heterogeneous components (42+1)
    #[arg(required = true, value_name = "ID")]
    ids: Vec<TypedIds>,
    #[command(flatten)]
    poll: PollOptions,
    /// Stop waiting after this long, and leave the jobs as they are
    #[arg(long, value_name = "TIME", value_parser = duration)]
    timeout: Option<Duration>,
    /// Keep waiting for a job that is stuck behind a failed dependency
    #[arg(long)]
    wait_while_stuck: bool,
}

/// An id, and how the user wrote it.
#[derive(Debug, Clone)]
struct TypedId {
    id: JobId,
    text: String,
}

/// One argument, which may stand for several ids.
#[derive(Debug, Clone)]
struct TypedIds(Vec<TypedId>);

#[derive(Serialize)]
struct Row<'a> {
    id: &'a str,
    /// The last one known, unless the job is `finished`.
    state: Option<&'a JobState>,
    reason: Option<&'a str>,
    finished: bool,
    exit_code: Option<u8>,
    signal: Option<u8>,
    #[serde(skip_serializing_if = "Option::is_none")]
    stuck_on: Option<JobId>,
}

/// What is known of the jobs so far.
struct Progress {
    statuses: BTreeMap<JobId, Status>,
    abandoned: BTreeMap<JobId, Error>,
    /// The jobs that are still waited for.
    open: BTreeSet<JobId>,
    waits_while_stuck: bool,
    /// When an error was last printed.
    last_note: Option<Instant>,
    bar: ProgressBar,
}

impl Arguments {
    pub async fn run(self, context: &Context) -> Result<ExitCode> {
        let typed = || self.ids.iter().flat_map(|argument| &argument.0);
        let ids: BTreeSet<JobId> = typed().map(|typed| typed.id).collect();
        let limit = self.timeout.unwrap_or(Duration::MAX);
        // Events have no timeout, but the watcher fits its interval to one.
        let watcher = self.poll.watcher(context).await?.timeout(limit);
        let events = watcher.events(ids.clone());
        let mut progress = Progress::new(ids.clone(), self.wait_while_stuck)?;
        // A patience that the user has set applies to the first answer too.
        let first_answer = self
            .poll
            .patience
            .map_or(FIRST_ANSWER_TIMEOUT, |_| Duration::MAX);
        let followed = timeout(limit, progress.follow(events, first_answer)).await;
        progress.bar.finish_and_clear();

        if !progress.statuses.is_empty() {
            let rows: Vec<Row> = typed().map(|id| progress.row(id)).collect();
            output::even_if_closed(context.show(&rows[..], table))?;
        }
        let explanation = |status: &Status| status.exit?.explanation();
        if let Some(explanation) = progress.statuses.values().find_map(explanation) {
            output::note(explanation);
        }
        progress.explain_unfinished();
        let Ok(followed) = followed else {
            let finished = progress
                .statuses
                .values()
                .filter(|status| status.is_finished());
            let (finished, all) = (finished.count(), ids.len());
            bail!("the time ran out after {limit:?}, with {finished} of {all} jobs finished");
        };
        followed.map(|()| progress.exit_status())
    }
}

impl Progress {
    fn new(open: BTreeSet<JobId>, waits_while_stuck: bool) -> Result<Self> {
        let style = ProgressStyle::with_template("{bar:30} {pos}/{len} finished, {elapsed} {msg}")?;
        let bar = ProgressBar::new(open.len() as u64).with_style(style);
        bar.enable_steady_tick(Duration::from_millis(500));
        Ok(Self {
            statuses: BTreeMap::new(),
            abandoned: BTreeMap::new(),
            open,
            waits_while_stuck,
            last_note: None,
            bar: bar.with_finish(ProgressFinish::AndClear),
        })
    }

    async fn follow(
        &mut self,
        mut events: impl Stream<Item = Event> + Unpin,
        first_answer: Duration,
    ) -> Result<()> {
        let mut first_answer_timeout = std::pin::pin!(sleep(first_answer));
        while !self.open.is_empty() {
            tokio::select! {
                event = events.next() => match event {
                    Some(event) => self.note(event),
                    None => return Ok(()),
                },
                () = &mut first_answer_timeout, if self.statuses.is_empty() && self.last_note.is_some() => {
                    bail!("nothing was learnt in {first_answer:?}; --patience allows longer");
                }
            }
        }
        Ok(())
    }

    fn note(&mut self, event: Event) {
        match event {
            Event::Changed(status) => self.update(status),
            Event::Stale { cause, .. }
                if self
                    .last_note
                    .is_none_or(|at| at.elapsed() >= PAUSE_BETWEEN_NOTES) =>
            {
                let note = || output::note(format_args!("still trying: {}", with_sources(&cause)));
                self.bar.suspend(note);
                self.last_note = Some(Instant::now());
            }
            Event::Abandoned { id, cause } => {
                self.open.remove(&id);
                self.abandoned.insert(id, cause);
            }
            _ => {}
        }
    }

    fn update(&mut self, status: Status) {
        if status.is_finished() || status.is_stuck() && !self.waits_while_stuck {
            self.open.remove(&status.id);
        } else {
            self.open.insert(status.id);
        }
        let counts = |status: &Status| (status.parts as u64, status.finished_parts as u64);
        let (parts, finished) = counts(&status);
        let reason = status.pending_reason().map(|reason| format!("({reason})"));
        self.bar
            .set_message(printable(&reason.unwrap_or_default()).into_owned());
        let before = self.statuses.insert(status.id, status);
        let (parts_before, finished_before) = before.as_ref().map_or((1, 0), counts);
        self.bar.update(|bar| {
            bar.set_len((bar.len().unwrap_or(0) + parts).saturating_sub(parts_before));
            bar.set_pos((bar.pos() + finished).saturating_sub(finished_before));
        });
    }

    fn row<'a>(&'a self, typed: &'a TypedId) -> Row<'a> {
        let status = self.statuses.get(&typed.id);
        let exit = status.and_then(|status| status.exit);
        Row {
            id: &typed.text,
            state: status.map(|status| &status.state),
            reason: status.and_then(|status| status.reason.as_deref()),
            finished: status.is_some_and(Status::is_finished),
            exit_code: exit.and_then(|exit| exit.code),
            signal: exit.and_then(|exit| exit.signal),
            stuck_on: status.and_then(|status| status.stuck_on),
        }
    }

    fn explain_unfinished(&self) {
        let as_error = |cause| format!("error: {}", with_sources(cause));
        let stuck = self.statuses.values().filter_map(Status::why_stuck);
        let mut causes = Vec::from_iter(self.abandoned.values().map(as_error).chain(stuck));
        causes.dedup();
        causes.iter().take(MAX_CAUSES_SHOWN).for_each(output::note);
        if let Some(more @ 1..) = causes.len().checked_sub(MAX_CAUSES_SHOWN) {
            output::note(format_args!("and {more} more"));
        }
    }

    fn exit_status(&self) -> ExitCode {
        if !self.abandoned.is_empty() {
            ExitCode::FAILURE
        } else if self.statuses.values().all(Status::succeeded) {
            ExitCode::SUCCESS
        } else {
            SOME_JOB_FAILED.into()
        }
    }
}

impl FromStr for TypedIds {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        if let Ok(id) = text.parse() {
            let text = text.trim().to_owned();
            return Ok(Self(vec![TypedId { id, text }]));
        }
        let typed = |id: JobId| TypedId {
            id,
            text: id.to_string(),
        };
        Ok(Self(
            JobId::parse_list(text)?.into_iter().map(typed).collect(),
        ))
    }
}

fn table(rows: &[Row]) -> Table {
    Table::of(rows)
        .column("JOB", |row| row.id)
        .column("STATE", |row| match (row.state, row.finished) {
            (Some(state), _) if row.stuck_on.is_some() => format!("{state}, stuck"),
            (Some(state), false) => format!("{state} when last seen"),
            (state, _) => optional(state),
        })
        .column("EXIT", |row| match row.signal {
            Some(signal) => format!("signal {signal}"),
            None => optional(row.exit_code),
        })
        .column("REASON", |row| optional(row.reason))
        .finish()
}
