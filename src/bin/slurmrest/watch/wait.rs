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
    watch::{Event, Status},
};
use tokio::time::{sleep, timeout};

use super::{FIRST_ANSWER, Pace, explain};
use crate::{
    context::{Context, duration},
    output::{self, Table, optional},
};

pub const EXIT_STATUS: &str = "\
Exit status:
  0  Every job is COMPLETED
  1  The outcome of some job could not be learnt, or the time ran out
  3  Every job is finished, and some failed or was cancelled";
const SOME_JOB_FAILED: u8 = 3;
/// An outage ends the waits for all jobs, and need not be told for each.
const MOST_CAUSES_SHOWN: usize = 10;
/// The least time between two notes about troubles.
const QUIET: Duration = Duration::from_secs(30);

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// Jobs (42), whole arrays (42), tasks (42_3) or heterogeneous components (42+1)
    #[arg(required = true, value_name = "ID")]
    ids: Vec<Spelt>,
    #[command(flatten)]
    pace: Pace,
    /// Stop waiting after this long, and leave the jobs as they are
    #[arg(long, value_name = "TIME", value_parser = duration)]
    timeout: Option<Duration>,
}

/// An id, and how the user wrote it.
#[derive(Debug, Clone)]
struct Spelt {
    id: JobId,
    text: String,
}

#[derive(Serialize)]
struct Row<'a> {
    id: &'a str,
    /// The last one known, unless the job is `finished`.
    state: Option<&'a JobState>,
    finished: bool,
    exit_code: Option<u8>,
    signal: Option<u8>,
}

/// What has been heard so far.
struct Tally {
    statuses: BTreeMap<JobId, Status>,
    abandoned: BTreeMap<JobId, Error>,
    /// When the user was last told of a trouble.
    noted: Option<Instant>,
    bar: ProgressBar,
}

impl Arguments {
    pub async fn run(self, context: &Context) -> Result<ExitCode> {
        let ids: BTreeSet<JobId> = self.ids.iter().map(|spelt| spelt.id).collect();
        let events = self.pace.watcher(context).await?.events(ids.clone());
        let mut tally = Tally::new(ids.len())?;
        // Whoever sets the patience means it from the start.
        let first_answer = self.pace.patience.map_or(FIRST_ANSWER, |_| Duration::MAX);
        let limit = self.timeout.unwrap_or(Duration::MAX);
        let followed = timeout(limit, tally.follow(events, first_answer)).await;
        tally.bar.finish_and_clear();

        if !tally.statuses.is_empty() {
            let rows: Vec<Row> = self.ids.iter().map(|id| tally.row(id)).collect();
            output::even_if_closed(context.show(&rows[..], table))?;
        }
        tally.explain_abandoned();
        let Ok(followed) = followed else {
            let finished = tally.statuses.values().filter(|it| it.is_finished());
            let (finished, all) = (finished.count(), ids.len());
            bail!("the time ran out after {limit:?}, with {finished} of {all} jobs finished");
        };
        followed.map(|()| tally.exit_status())
    }
}

impl Tally {
    fn new(jobs: usize) -> Result<Self> {
        let style = ProgressStyle::with_template("{bar:30} {pos}/{len} finished, {elapsed}")?;
        let bar = ProgressBar::new(jobs as u64).with_style(style);
        bar.enable_steady_tick(Duration::from_millis(500));
        Ok(Self {
            statuses: BTreeMap::new(),
            abandoned: BTreeMap::new(),
            noted: None,
            bar: bar.with_finish(ProgressFinish::AndClear),
        })
    }

    async fn follow(
        &mut self,
        mut events: impl Stream<Item = Event> + Unpin,
        first_answer: Duration,
    ) -> Result<()> {
        let mut silence = std::pin::pin!(sleep(first_answer));
        loop {
            tokio::select! {
                event = events.next() => match event {
                    Some(event) => self.note(event),
                    None => return Ok(()),
                },
                () = &mut silence, if self.statuses.is_empty() && self.noted.is_some() => {
                    bail!("nothing was learnt in {first_answer:?}; --patience allows longer");
                }
            }
        }
    }

    fn note(&mut self, event: Event) {
        match event {
            Event::Changed(status) => self.update(status),
            Event::Stale { cause, .. } if self.noted.is_none_or(|at| at.elapsed() >= QUIET) => {
                let note = || output::note(format_args!("still trying: {}", explain(&cause)));
                self.bar.suspend(note);
                self.noted = Some(Instant::now());
            }
            Event::Abandoned { id, cause } => _ = self.abandoned.insert(id, cause),
            _ => {}
        }
    }

    fn update(&mut self, status: Status) {
        let counts = |status: &Status| (status.parts as u64, status.finished_parts as u64);
        let (parts, finished) = counts(&status);
        let before = self.statuses.insert(status.id, status);
        let (parts_before, finished_before) = before.as_ref().map_or((1, 0), counts);
        self.bar.update(|bar| {
            bar.set_len((bar.len().unwrap_or(0) + parts).saturating_sub(parts_before));
            bar.set_pos((bar.pos() + finished).saturating_sub(finished_before));
        });
    }

    fn row<'a>(&'a self, spelt: &'a Spelt) -> Row<'a> {
        let status = self.statuses.get(&spelt.id);
        let exit = status.and_then(|status| status.exit);
        Row {
            id: &spelt.text,
            state: status.map(|status| &status.state),
            finished: status.is_some_and(Status::is_finished),
            exit_code: exit.and_then(|exit| exit.code),
            signal: exit.and_then(|exit| exit.signal),
        }
    }

    fn explain_abandoned(&self) {
        let mut causes: Vec<String> = self.abandoned.values().map(explain).collect();
        causes.dedup();
        for cause in causes.iter().take(MOST_CAUSES_SHOWN) {
            output::note(format_args!("error: {cause}"));
        }
        if let Some(more @ 1..) = causes.len().checked_sub(MOST_CAUSES_SHOWN) {
            output::note(format_args!("and {more} more errors"));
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

impl FromStr for Spelt {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let (id, text) = (text.parse()?, text.trim().to_owned());
        Ok(Self { id, text })
    }
}

fn table(rows: &[Row]) -> Table {
    let cells = |row: &Row| {
        let state = match (row.state, row.finished) {
            (Some(state), false) => format!("{state} when last seen"),
            (state, _) => optional(state),
        };
        let signal = row.signal.map(|signal| format!("signal {signal}"));
        let exit = signal.unwrap_or_else(|| optional(row.exit_code));
        [row.id.to_owned(), state, exit]
    };
    Table::new(["JOB", "STATE", "EXIT"], rows.iter().map(cells))
}
