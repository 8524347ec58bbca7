//! `jobs`.

use std::{cmp::Ordering, collections::BTreeSet};

use anyhow::{Result, anyhow};
use clap::ValueEnum;
use slurmrest::{
    Client, ErrorKind,
    model::{Job, JobFilter, JobId, Timestamp},
};

use super::{
    columns::Column,
    filter::{Filter, Ids},
};
use crate::{
    context::Context,
    output::{self, Table},
};

/// With more ids than this, one listing of all jobs costs the controller less.
const MAX_READ_SINGLY: usize = 50;

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// Only these jobs, arrays or tasks
    #[arg(value_name = "ID")]
    ids: Vec<Ids>,
    /// The same, as squeue spells it
    #[arg(short, long = "jobs", value_name = "IDS", hide = true)]
    jobs: Vec<Ids>,
    #[command(flatten)]
    filter: Filter,
    /// The columns to show
    #[arg(short = 'o', long, value_delimiter = ',', ignore_case = true)]
    #[arg(default_value = "id,name,user,state,time,gpus,where,partition,limit,cpus")]
    columns: Vec<Column>,
    /// The columns to sort by, with a minus for descending order, such as user,-priority
    /// [default: unfinished jobs first, and then by id]
    #[arg(short = 'S', long, value_name = "COLUMNS", value_delimiter = ',')]
    #[arg(allow_hyphen_values = true, value_parser = sort_key)]
    sort: Vec<SortKey>,
    /// Give each pending task of an array its own line
    #[arg(short = 'r', long)]
    array: bool,
}

#[derive(Debug, Clone, Copy)]
struct SortKey {
    column: Column,
    is_descending: bool,
}

impl Arguments {
    pub async fn run(mut self, context: &Context) -> Result<()> {
        let slurm = context.client().await?;
        self.filter.split_names();
        let filter = self.filter.build(&slurm).await?;
        let ids = Vec::from_iter(Ids::all(&self.ids).chain(Ids::all(&self.jobs)));
        let mut jobs = if ids.is_empty() {
            slurm.jobs_matching(filter).await?
        } else {
            named_jobs(&slurm, &ids, filter).await?
        };
        if self.array {
            jobs = jobs.iter().flat_map(Job::each_task).collect();
        }
        let now = Timestamp::now();
        if !self.sort.is_empty() {
            jobs.sort_by(|a, b| self.compare(a, b, now));
        } else if !context.options.json {
            jobs.sort_by_key(Job::is_finished);
        }
        let row = |job| self.columns.iter().map(move |column| column.cell(job, now));
        let titles = self.columns.iter().map(|column| column.title());
        context.show(&jobs[..], |_| Table::new(titles, jobs.iter().map(row)))
    }

    fn compare(&self, a: &Job, b: &Job, now: Timestamp) -> Ordering {
        let mut orders = self.sort.iter().map(|key| {
            let (a, b) = if key.is_descending { (b, a) } else { (a, b) };
            key.column.compare(a, b, now)
        });
        orders.find(|it| it.is_ne()).unwrap_or(Ordering::Equal)
    }
}

/// The records that the ids name. A task that shares a record is listed by itself.
async fn named_jobs(slurm: &Client, ids: &[JobId], filter: JobFilter) -> Result<Vec<Job>> {
    let ids = BTreeSet::from_iter(ids.iter().copied());
    let numbers = BTreeSet::from_iter(ids.iter().map(|id| id.base()));
    let is_unfiltered = filter.is_empty();
    let records = if is_unfiltered && numbers.len() <= MAX_READ_SINGLY {
        read_singly(slurm, &numbers).await?
    } else {
        slurm.jobs_matching(filter).await?
    };
    let mut jobs = Vec::new();
    for record in records {
        let names = [record.id, record.id.base().into(), record.raw_id.into()];
        if names.iter().any(|id| ids.contains(id)) {
            jobs.push(record);
        } else if numbers.contains(&record.id.base()) {
            jobs.extend(record.each_task().filter(|task| ids.contains(&task.id)));
        }
    }
    if jobs.is_empty() && is_unfiltered {
        output::note("the controller has none of these jobs");
    }
    Ok(jobs)
}

/// As for squeue, an unknown job is an error only if it is the only one.
async fn read_singly(slurm: &Client, numbers: &BTreeSet<u32>) -> Result<Vec<Job>> {
    let mut records = Vec::new();
    for &number in numbers {
        match slurm.job(number).await {
            Err(error) if error.kind() == ErrorKind::NotFound && numbers.len() > 1 => {}
            found => records.extend(found?),
        }
    }
    // A task comes with its array, and again if its own number was given too.
    let mut seen = BTreeSet::new();
    records.retain(|record| seen.insert(record.raw_id));
    Ok(records)
}

fn sort_key(text: &str) -> Result<SortKey> {
    let column = Column::from_str(text.trim_start_matches(['+', '-']), true);
    Ok(SortKey {
        column: column.map_err(|_| anyhow!("no such column; --help lists those of --columns"))?,
        is_descending: text.starts_with('-'),
    })
}
