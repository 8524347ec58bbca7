//! Which jobs and columns the table has, and in what order.

use std::{
    borrow::Borrow,
    cmp::Ordering,
    collections::{BTreeMap, BTreeSet},
    io::Write,
};

use anyhow::{Result, anyhow};
use clap::ValueEnum;
use slurmrest::{
    model::{Job, JobId, Timestamp},
    printable,
};

use crate::{
    jobs::columns::Column,
    output::{self, Fit, Screen, Table},
};

const DEFAULT_COLUMNS: [Column; 10] = [
    Column::Id,
    Column::Name,
    Column::User,
    Column::State,
    Column::Time,
    Column::Gpus,
    Column::Where,
    Column::Partition,
    Column::Limit,
    Column::Cpus,
];

#[derive(Debug, clap::Args)]
pub struct Options {
    /// The columns to show [default: id,name,user,state,time,gpus,where,partition,limit,cpus; on a
    /// terminal, those that fit and tell something]
    #[arg(short = 'o', long, value_delimiter = ',', ignore_case = true)]
    columns: Vec<Column>,
    /// The columns to sort by, with a minus for descending order, such as user,-priority
    /// [default: unfinished jobs first, and then by id]
    #[arg(short = 'S', long, value_name = "COLUMNS", value_delimiter = ',')]
    #[arg(allow_hyphen_values = true, value_parser = sort_key)]
    sort: Vec<SortKey>,
    /// Give each pending task of an array its own line
    #[arg(short = 'r', long)]
    array: bool,
    /// Leave out the line of titles
    #[arg(long)]
    noheader: bool,
}

pub struct View {
    pub options: Options,
    /// The ids that were named, if any.
    pub ids: BTreeSet<JobId>,
    pub is_json: bool,
    /// Whether a terminal gets a count of the finished jobs instead of their rows.
    pub counts_finished: bool,
    /// Whether the jobs are known to be one user's, whom a terminal need not name.
    pub is_of_one_user: bool,
}

#[derive(Debug, Clone, Copy)]
struct SortKey {
    column: Column,
    is_descending: bool,
}

impl View {
    /// Gives a task that shares a record its own, if it was named or `--array` asks for that.
    pub fn split_arrays<J: Borrow<Job> + From<Job>>(&self, records: Vec<J>) -> Vec<J> {
        // The whole queue is too large to copy for nothing.
        if self.ids.is_empty() && !self.options.array {
            return records;
        }
        let mut jobs = Vec::new();
        for record in records {
            let job: &Job = record.borrow();
            let names = [job.id, job.id.base().into(), job.raw_id.into()];
            let is_named = self.ids.is_empty() || names.iter().any(|id| self.ids.contains(id));
            if is_named && !self.options.array {
                jobs.push(record);
                continue;
            }
            let tasks = job.each_task();
            let tasks = tasks.filter(|task| is_named || self.ids.contains(&task.id));
            jobs.extend(tasks.map(J::from));
        }
        jobs
    }

    /// The jobs in the order to show them. JSON keeps the order of ids, unless another is named.
    pub fn sorted<'a>(&self, jobs: &'a [impl Borrow<Job>]) -> Vec<&'a Job> {
        let mut jobs: Vec<&Job> = jobs.iter().map(Borrow::borrow).collect();
        let now = Timestamp::now();
        if !self.options.sort.is_empty() {
            jobs.sort_by(|a, b| self.compare(a, b, now));
        } else if !self.is_json {
            jobs.sort_by_key(|job| job.is_finished());
        }
        jobs
    }

    pub fn print(&self, jobs: &[&Job]) -> Result<()> {
        if self.is_json {
            return output::json(jobs);
        }
        output::write(|out| write!(out, "{}", self.text(jobs, usize::MAX)))
    }

    /// The table with at most so many jobs, and lines that count the others. Each line is ended.
    pub fn text(&self, jobs: &[&Job], most_jobs: usize) -> String {
        let is_terminal = Screen::of_stdout().is_some();
        let (finished, mut shown): (Vec<&Job>, Vec<&Job>) = (jobs.iter().copied())
            .partition(|job| is_terminal && self.counts_finished && job.is_finished());
        let further = shown.split_off(most_jobs.min(shown.len()));

        let mut parts = vec![self.table(&shown, is_terminal).to_string()];
        if !further.is_empty() {
            parts.push(format!("{} more: {}", further.len(), by_state(&further)));
        }
        if !finished.is_empty() {
            let (count, states) = (finished.len(), by_state(&finished));
            parts.push(format!("{count} finished: {states} (-t all lists them)"));
        }
        parts.retain(|part| !part.is_empty());
        parts.into_iter().map(|part| part + "\n").collect()
    }

    fn table(&self, jobs: &[&Job], is_terminal: bool) -> Table {
        let tells_something = |column: &Column| match column {
            Column::User => !self.is_of_one_user,
            Column::Gpus => jobs.iter().any(|job| job.gpus() > 0),
            _ => true,
        };
        let mut columns = self.options.columns.clone();
        if columns.is_empty() {
            columns.extend(DEFAULT_COLUMNS);
            columns.retain(|column| !is_terminal || tells_something(column));
        }
        let now = Timestamp::now();
        let rows = (jobs.iter()).map(|job| columns.iter().map(|column| column.cell(job, now)));
        let table = Table::new(columns.iter().map(|column| column.title()), rows)
            .fitted(columns.iter().map(|&column| self.fit(column)));
        if self.options.noheader {
            table.without_header()
        } else {
            table
        }
    }

    fn fit(&self, column: Column) -> Fit {
        match column {
            Column::Name | Column::Comment => Fit::Shortened,
            _ if !self.options.columns.is_empty() => Fit::Whole,
            Column::User => Fit::Shortened,
            Column::Gpus | Column::Partition | Column::Limit | Column::Cpus => Fit::Optional,
            _ => Fit::Whole,
        }
    }

    fn compare(&self, a: &Job, b: &Job, now: Timestamp) -> Ordering {
        let mut orders = self.options.sort.iter().map(|key| {
            let (a, b) = if key.is_descending { (b, a) } else { (a, b) };
            key.column.compare(a, b, now)
        });
        (orders.find(|order| order.is_ne())).unwrap_or(Ordering::Equal)
    }
}

/// Such as `40 COMPLETED, 2 FAILED`.
fn by_state(jobs: &[&Job]) -> String {
    let mut counts = BTreeMap::<&str, usize>::new();
    for job in jobs {
        *counts.entry(job.state.as_str()).or_default() += 1;
    }
    let counts = (counts.iter()).map(|(state, count)| format!("{count} {}", printable(state)));
    Vec::from_iter(counts).join(", ")
}

fn sort_key(text: &str) -> Result<SortKey> {
    let column = Column::from_str(text.trim_start_matches(['+', '-']), true);
    Ok(SortKey {
        column: column.map_err(|_| anyhow!("no such column; --help lists those of --columns"))?,
        is_descending: text.starts_with('-'),
    })
}
