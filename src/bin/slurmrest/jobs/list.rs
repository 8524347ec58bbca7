use anyhow::Result;
use slurmrest::model::{Job, JobFilter, JobFlag, JobState, Timestamp};

use crate::{
    context::Context,
    output::{Table, list, optional},
};

/// How many characters of an array's list of tasks a row shows.
const LONGEST_TASK_LIST: usize = 64;

#[derive(Debug, clap::Args)]
pub struct Filter {
    /// Only these users' jobs, by name or number
    #[arg(short, long, value_name = "NAMES", value_delimiter = ',')]
    user: Vec<String>,
    /// Only your own
    #[arg(long, conflicts_with = "user")]
    me: bool,
    /// Only those charged to these accounts
    #[arg(short = 'A', long, value_name = "NAMES", value_delimiter = ',')]
    account: Vec<String>,
    /// Only those in these partitions
    #[arg(short, long, value_name = "NAMES", value_delimiter = ',')]
    partition: Vec<String>,
    /// Only those with these QOS
    #[arg(short, long, value_name = "NAMES", value_delimiter = ',')]
    qos: Vec<String>,
    /// Only those in these states, such as pending,running [default: all]
    #[arg(short = 't', long, value_name = "STATES", value_delimiter = ',', value_parser = state)]
    state: Vec<String>,
    /// Only those with this name; repeat it for several
    #[arg(short, long)]
    name: Vec<String>,
}

pub async fn jobs(context: &Context, arguments: &Filter) -> Result<()> {
    let slurm = context.client().await?;
    let mut filter = JobFilter::default();
    if arguments.me {
        filter = filter.user(slurm.user_name().await?);
    }
    filter = arguments.user.iter().fold(filter, JobFilter::user);
    filter = arguments.account.iter().fold(filter, JobFilter::account);
    filter = arguments
        .partition
        .iter()
        .fold(filter, JobFilter::partition);
    filter = arguments.qos.iter().fold(filter, JobFilter::qos);
    filter = arguments.name.iter().fold(filter, JobFilter::name);
    for state in &arguments.state {
        filter = filter.state_named(state)?;
    }
    context.show(&slurm.jobs_matching(filter).await?[..], table)
}

/// Lets a misspelt state be reported as a mistake in the arguments.
fn state(text: &str) -> slurmrest::Result<String> {
    JobFilter::default().state_named(text).map(|_| text.into())
}

fn table(jobs: &[Job]) -> Table {
    let now = Timestamp::now();
    let row = |job: &Job| {
        let reason = job.reason.as_ref().map(|reason| format!("({reason})"));
        let nodes = job.nodes.clone().filter(|_| job.state != JobState::Pending);
        let place = match (&job.siblings[..], nodes) {
            ([], nodes) => optional(nodes.or(reason)),
            (siblings, Some(nodes)) => format!("{nodes} (on {})", list(siblings)),
            (siblings, None) => format!("(on {})", list(siblings)),
        };
        [
            short_label(job),
            job.name.clone(),
            owner(job),
            job.partition.clone(),
            states(job),
            job.run_time(now).to_string(),
            place,
            optional(job.time_limit),
            job.cpus.to_string(),
        ]
    };
    Table::new(
        [
            "ID",
            "NAME",
            "USER",
            "PARTITION",
            "STATE",
            "TIME",
            "NODES (REASON)",
            "LIMIT",
            "CPUS",
        ],
        jobs.iter().map(row),
    )
}

/// The id as squeue shows it.
pub(super) fn label(job: &Job) -> String {
    match &job.array_tasks {
        Some(tasks) => format!("{}_[{tasks}]", job.id),
        None => job.id.to_string(),
    }
}

fn short_label(job: &Job) -> String {
    match job.array_tasks.as_ref().map(ToString::to_string) {
        Some(tasks) if tasks.len() > LONGEST_TASK_LIST => {
            format!("{}_[{tasks:.LONGEST_TASK_LIST$}...]", job.id)
        }
        _ => label(job),
    }
}

pub(super) fn owner(job: &Job) -> String {
    job.user.clone().unwrap_or_else(|| optional(job.user_id))
}

pub(super) fn states(job: &Job) -> String {
    let is_hidden = job.state == JobState::Unknown && !job.state_flags.is_empty();
    let base = (!is_hidden).then(|| job.state.as_str());
    list(
        base.into_iter()
            .chain(job.state_flags.iter().map(JobFlag::as_str)),
    )
}
