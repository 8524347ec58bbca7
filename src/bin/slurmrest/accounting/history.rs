//! `history`. JSON and CSV are printed as records arrive; a table has to wait for its widths.

use std::io::Write;

use anyhow::Result;
use futures_util::{StreamExt, TryStreamExt};
use slurmrest::model::{
    HistoryFilter, JobId, JobRecord, Limit, Memory, RunState, Step, TimeSpan, Timestamp,
};

use super::{
    columns::Column,
    period::Period,
    render::{self, Format, or_empty},
};
use crate::{
    context::Context,
    output::{self, Table, local},
    values::WithEach,
};

/// How many records are printed with one write.
const CHUNK: usize = 200;

#[derive(Debug, clap::Args)]
#[command(mut_arg("since", |since| since.help(
    "The start of the period [default: midnight; with --jobs, all time]"
)))]
pub struct Arguments {
    #[command(flatten)]
    period: Period,
    /// Only these jobs
    #[arg(short, long, value_name = "ID", value_delimiter = ',', alias = "job")]
    jobs: Vec<JobId>,
    /// Only these users' jobs [default: all that you may see]
    #[arg(short, long, value_delimiter = ',', aliases = ["users", "uid"])]
    user: Vec<String>,
    /// Only your own
    #[arg(long, conflicts_with = "user")]
    me: bool,
    /// Only the jobs charged to these accounts
    #[arg(short = 'A', long, value_delimiter = ',', alias = "accounts")]
    account: Vec<String>,
    /// Only the jobs of these partitions
    #[arg(short, short_alias = 'r', long, value_delimiter = ',')]
    partition: Vec<String>,
    /// Only the jobs with these QOS
    #[arg(short, long, value_delimiter = ',')]
    qos: Vec<String>,
    /// Only the runs that ended in these states, or were pending, running or suspended at some time
    /// in the period. With just those three, the period is by default this instant
    #[arg(short, long, value_delimiter = ',', value_parser = str::parse::<RunState>)]
    state: Vec<RunState>,
    /// Only the jobs with these names
    #[arg(short, long, value_name = "NAMES")]
    name: Vec<String>,
    /// The columns to show
    /// [default: id,name,user,state,exit,elapsed,start,account,partition,cpus]
    #[arg(short = 'o', long, value_delimiter = ',', ignore_case = true)]
    #[arg(conflicts_with = "csv")]
    columns: Vec<Column>,
    /// Show the steps too, with the CPU time and memory that they used
    #[arg(long)]
    steps: bool,
    /// Print CSV, with times in UTC, and with each job's CPU time and memory
    #[arg(long)]
    csv: bool,
}

impl Arguments {
    pub async fn run(mut self, context: &Context) -> Result<()> {
        let format = Format::chosen(context, self.csv)?;
        let slurm = context.client().await?;
        if self.me {
            self.user.push(slurm.user_name().await?);
        }
        let are_columns_chosen = !self.columns.is_empty();
        let columns = match self.columns[..] {
            [] => Column::defaults(self.steps),
            _ => self.columns.clone(),
        };
        let (steps, since) = (self.steps, self.since());
        let filter = self.into_filter().since(since.unwrap_or_default());
        let (bar, report) = render::progress_bar();
        let history = slurm.history(filter).on_progress(report);
        if format == Format::Table {
            let mut records: Vec<JobRecord> = history.try_collect().await?;
            drop(bar);
            records.sort_by_key(|record| (record.submit_time, record.id));
            if records.is_empty() {
                let period = since.map(|since| format!(" since {}", local(since)));
                output::note(format_args!("no job matches{}", period.unwrap_or_default()));
            }
            let mut table = table(&records, &columns, steps);
            if are_columns_chosen {
                table = table.fitted(columns.iter().map(|column| column.fit()));
            }
            return output::line(table);
        }

        // Nothing is printed before the first answer, so that a failure leaves no empty list.
        let (mut chunks, mut is_first) = (history.ready_chunks(CHUNK), true);
        while let Some(chunk) = chunks.next().await {
            let records = chunk.into_iter().collect::<Result<Vec<_>, _>>()?;
            bar.suspend(|| print_part(format, &records, steps, is_first))?;
            is_first = false;
        }
        drop(bar);
        if is_first {
            print_part(format, &[], steps, true)?;
        }
        match format {
            Format::Json => output::line("]"),
            _ => Ok(()),
        }
    }

    fn into_filter(self) -> HistoryFilter {
        // As in sacct, a comma separates names. But a name may hold one too.
        let lists = self.name.iter().filter(|name| name.contains(','));
        let parts = lists.flat_map(|list| list.split(','));
        let filter = HistoryFilter::default()
            .with_each(self.period.until, HistoryFilter::until)
            .with_each(self.jobs, HistoryFilter::id)
            .with_each(self.user, HistoryFilter::user)
            .with_each(self.account, HistoryFilter::account)
            .with_each(self.partition, HistoryFilter::partition)
            .with_each(self.qos, HistoryFilter::qos)
            .with_each(self.state, HistoryFilter::state)
            .with_each(parts.filter(|part| !part.is_empty()), HistoryFilter::name)
            .with_each(self.name, HistoryFilter::name);
        // A job's CPU time and memory are those of its steps.
        if self.steps || self.csv || self.columns.iter().any(|column| column.needs_steps()) {
            filter.with_steps()
        } else {
            filter
        }
    }

    fn since(&self) -> Option<Timestamp> {
        let is_active = |state: &RunState| !state.has_ended();
        let asks_for_present = !self.state.is_empty() && self.state.iter().all(is_active);
        match self.period.since {
            Some(since) => Some(since),
            None if !self.jobs.is_empty() => None,
            None if asks_for_present && self.period.until.is_none() => Some(Timestamp::now()),
            None => Some(self.period.since_or_days_back(0)),
        }
    }
}

fn print_part(
    format: Format,
    records: &[JobRecord],
    with_steps: bool,
    is_first: bool,
) -> Result<()> {
    if format == Format::Csv {
        let header = is_first.then(|| CSV_COLUMNS.map(|(title, _)| title.to_owned()));
        let lines = records.iter().flat_map(|job| Line::all_of(job, with_steps));
        let row = |line: Line| CSV_COLUMNS.map(|(_, cell)| cell(line.job, &line.part));
        return render::csv(header.into_iter().chain(lines.map(row)));
    }
    output::write(|out| {
        if is_first {
            out.write_all(b"[")?;
        }
        for (place, record) in records.iter().enumerate() {
            if place > 0 || !is_first {
                out.write_all(b",\n")?;
            }
            output::json_into(out, record)?;
        }
        Ok(())
    })
}

fn table(records: &[JobRecord], columns: &[Column], with_steps: bool) -> Table {
    let lines = records.iter().flat_map(|job| Line::all_of(job, with_steps));
    let row = |line: Line| {
        let cell = |column: &Column| column.cell(line.job, &line.part);
        Vec::from_iter(columns.iter().map(cell))
    };
    Table::new(columns.iter().map(|column| column.title()), lines.map(row))
}

/// A title, and the cell for a job and the part of it that a line is about.
type CsvColumn = (&'static str, fn(&JobRecord, &Step) -> String);

const CSV_COLUMNS: [CsvColumn; 21] = [
    ("id", |_, part| part.id.clone()),
    ("raw_id", |job, _| job.raw_id.to_string()),
    ("name", |_, part| part.name.clone()),
    ("user", |job, _| or_empty(job.user.as_ref())),
    ("account", |job, _| or_empty(job.account.as_ref())),
    ("partition", |job, _| job.partition.clone()),
    ("qos", |job, _| or_empty(job.qos.as_ref())),
    ("state", |_, part| part.state.to_string()),
    ("exit_code", |_, part| {
        or_empty(part.exit.and_then(|exit| exit.code))
    }),
    ("signal", |_, part| {
        or_empty(part.exit.and_then(|exit| exit.signal))
    }),
    ("submit_time", |job, _| job.submit_time.to_string()),
    ("start_time", |_, part| or_empty(part.start_time)),
    ("end_time", |_, part| or_empty(part.end_time)),
    ("elapsed_seconds", |_, part| {
        part.elapsed.as_secs().to_string()
    }),
    ("time_limit_seconds", |job, _| {
        or_empty(job.time_limit.and_then(Limit::value).map(TimeSpan::as_secs))
    }),
    ("nodes", |_, part| or_empty(part.nodes.as_ref())),
    ("cpus", |_, part| or_empty(part.tres_allocated.cpus())),
    ("gpus", |_, part| or_empty(part.tres_allocated.gpus())),
    ("memory_allocated_bytes", |_, part| {
        or_empty(part.tres_allocated.memory().map(Memory::bytes))
    }),
    ("cpu_seconds", |_, part| {
        let seconds = part.cpu_time.map(TimeSpan::as_secs_f64);
        or_empty(seconds.map(|seconds| format!("{seconds:.6}")))
    }),
    ("memory_bytes", |_, part| {
        or_empty(part.memory.map(Memory::bytes))
    }),
];

/// A line for a job or one of its steps. The job itself is described as a step that spans it.
struct Line<'a> {
    job: &'a JobRecord,
    part: Step,
}

impl<'a> Line<'a> {
    fn all_of(job: &'a JobRecord, with_steps: bool) -> impl Iterator<Item = Self> {
        let mut whole = Step::default();
        whole.id = match &job.array_tasks {
            Some(tasks) => format!("{}_[{tasks}]", job.id),
            None => job.id.to_string(),
        };
        (whole.name, whole.nodes) = (job.name.clone(), job.nodes.clone());
        (whole.state, whole.exit) = (job.state.clone(), job.exit);
        (whole.start_time, whole.end_time) = (job.start_time, job.end_time);
        (whole.elapsed, whole.tres_allocated) = (job.elapsed, job.tres_allocated.clone());
        (whole.cpu_time, whole.memory) = (job.cpu_time(), job.peak_memory());
        let steps = job.steps.iter().filter(move |_| with_steps).flatten();
        let steps = steps.cloned().map(|mut step| {
            step.id = format!("{}.{}", job.id, step.id);
            step
        });
        let parts = std::iter::once(whole).chain(steps);
        parts.map(move |part| Self { job, part })
    }
}
