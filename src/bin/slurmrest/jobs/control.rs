//! `cancel`, `hold`, `release`, `requeue` and `update`.

use std::{collections::HashSet, process::ExitCode};

use anyhow::{Result, ensure};
use futures_util::{StreamExt, stream};
use slurmrest::{
    Client,
    model::{JobId, JobSettings, Limit, Memory, MemoryPer, Signal, TimeChange, Timestamp},
};

use super::filter::{Filter, Ids};
use crate::{
    context::Context,
    outcomes, output,
    values::{WithEach, count_without_sign},
};

/// Enough to keep the client's connections busy, and few enough that none waits out its deadline.
const AT_ONCE: usize = 20;
const ID_HELP: &str =
    "Jobs or whole arrays (42), array tasks (42_3, 42_[5-9]) or heterogeneous components (42+1)";

#[derive(Debug, clap::Args)]
pub struct Jobs {
    #[arg(required = true, value_name = "ID", help = ID_HELP)]
    ids: Vec<Ids>,
}

#[derive(Debug, clap::Args)]
pub struct Cancel {
    #[arg(value_name = "ID", help = ID_HELP)]
    ids: Vec<Ids>,
    /// Send this signal, such as USR1, to the script and its steps instead
    #[arg(short, long, requires = "ids")]
    signal: Option<Signal>,
    /// Signal only this part of the job. scancel's own default is the steps
    #[arg(long, value_name = "PART", requires = "signal")]
    only: Option<Part>,
    #[command(flatten, next_help_heading = "Instead of ids")]
    filter: Filter,
}

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
enum Part {
    /// What srun has started
    Steps,
    /// The shell that runs the script
    Script,
}

#[derive(Debug, clap::Args)]
pub struct Update {
    #[command(flatten)]
    jobs: Jobs,
    /// The time limit, such as 90, 1:30:00 or UNLIMITED; +30 adds to it, and -30 subtracts
    #[arg(short, long, allow_hyphen_values = true)]
    time: Option<TimeChange>,
    /// The partition, or several with commas between them
    #[arg(short, long, value_name = "NAME")]
    partition: Option<String>,
    /// The QOS
    #[arg(short, long, value_name = "NAME")]
    qos: Option<String>,
    /// The account
    #[arg(short = 'A', long, value_name = "NAME")]
    account: Option<String>,
    /// The job's name
    #[arg(short = 'J', long, alias = "name", value_name = "NAME")]
    job_name: Option<String>,
    /// The comment; an empty one removes it
    #[arg(long, value_name = "TEXT")]
    comment: Option<String>,
    /// What it waits for, such as afterok:41; an empty condition removes the old one
    #[arg(short, long, value_name = "CONDITION")]
    dependency: Option<String>,
    /// What to take off its priority
    #[arg(long, value_name = "AMOUNT", allow_negative_numbers = true)]
    nice: Option<i32>,
    /// The earliest time to start, such as now, 16:00 or now+1hour
    #[arg(short, long, value_name = "WHEN", value_parser = Timestamp::parse_future)]
    begin: Option<Timestamp>,
    /// The memory on each node, such as 4G
    #[arg(long, value_name = "SIZE", conflicts_with = "mem_per_cpu")]
    mem: Option<Memory>,
    /// The memory for each CPU
    #[arg(long, value_name = "SIZE")]
    mem_per_cpu: Option<Memory>,
    /// The number of nodes
    #[arg(short = 'N', long, value_name = "COUNT", value_parser = count_without_sign)]
    nodes: Option<u32>,
    /// How many tasks of an array may run at once; 0 for no limit
    #[arg(long, alias = "throttle", value_name = "TASKS", value_parser = count_without_sign)]
    array_throttle: Option<u32>,
}

impl Jobs {
    /// Tries every job, and fails if Slurm refused any.
    pub async fn each(
        &self,
        context: &Context,
        act: impl AsyncFn(&Client, JobId) -> slurmrest::Result<()>,
    ) -> Result<ExitCode> {
        let slurm = context.client().await?;
        // A job that is named twice would get its signal or its added time twice.
        let mut seen = HashSet::new();
        let ids = Ids::all(&self.ids).filter(|&id| seen.insert(id));
        let sent = ids.map(async |id| (id, act(&slurm, id).await));
        let results: Vec<_> = stream::iter(sent).buffered(AT_ONCE).collect().await;
        outcomes::report(context, "id", results)
    }
}

impl Cancel {
    pub async fn run(self, context: &Context) -> Result<ExitCode> {
        ensure!(
            self.ids.is_empty() != (self.filter == Filter::default()),
            "say which jobs to cancel: either by id, or with options such as --me and --state"
        );
        if self.ids.is_empty() {
            let slurm = context.client().await?;
            let cancelled = slurm.cancel_matching(self.filter.build(&slurm).await?);
            let cancelled = Vec::from_iter(outcomes::each(cancelled.await?));
            if cancelled.is_empty() {
                output::note("no unfinished job matches");
            }
            return outcomes::report(context, "id", cancelled);
        }
        let send = async |slurm: &Client, id| match (self.signal, self.only) {
            (Some(signal), None) => slurm.signal(id, signal).await,
            (Some(signal), Some(Part::Steps)) => slurm.signal_steps(id, signal).await,
            (Some(signal), Some(Part::Script)) => slurm.signal_script(id, signal).await,
            (None, _) => slurm.cancel(id).await,
        };
        Jobs { ids: self.ids }.each(context, send).await
    }
}

impl Update {
    pub async fn run(self, context: &Context) -> Result<ExitCode> {
        let throttle = (self.array_throttle).map(|tasks| Limit::from((tasks > 0).then_some(tasks)));
        let memory = (self.mem.map(MemoryPer::Node)).or(self.mem_per_cpu.map(MemoryPer::Cpu));
        let settings = JobSettings::default()
            .with_each(self.time, JobSettings::time_limit)
            .with_each(self.partition, JobSettings::partition)
            .with_each(self.qos, JobSettings::qos)
            .with_each(self.account, JobSettings::account)
            .with_each(self.job_name, JobSettings::name)
            .with_each(self.comment, JobSettings::comment)
            .with_each(self.dependency, JobSettings::dependency)
            .with_each(self.nice, JobSettings::nice)
            .with_each(self.begin, JobSettings::begin)
            .with_each(memory, JobSettings::memory)
            .with_each(self.nodes, JobSettings::node_count)
            .with_each(throttle, JobSettings::array_throttle);
        ensure!(
            settings != JobSettings::default(),
            "say what to change, with options such as --time and --comment"
        );
        let change = async |slurm: &Client, id| slurm.change_job(id, &settings).await;
        self.jobs.each(context, change).await
    }
}
