use anyhow::Result;
use slurmrest::model::{Job, JobFlag, JobState, RunState, Timestamp};

use crate::{
    context::Context,
    output::{Table, list, optional},
};

const ANY_STATE: &str = "ALL";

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
    /// Only those in these states, such as pending,running [default: all]
    #[arg(short = 't', long, value_name = "STATES", value_delimiter = ',', value_parser = state)]
    state: Vec<String>,
    /// Only those with this name
    #[arg(short, long)]
    name: Option<String>,
}

pub async fn jobs(context: &Context, filter: &Filter) -> Result<()> {
    let slurm = context.client().await?;
    let users = match filter.me {
        true => vec![slurm.user_name().await?],
        false => filter.user.clone(),
    };
    // Slurm keeps the names of accounts in lower case, however they are typed.
    let accounts: Vec<_> = filter.account.iter().map(|it| it.to_lowercase()).collect();
    let states = match filter.state.iter().any(|state| state == ANY_STATE) {
        true => &[],
        false => &filter.state[..],
    };
    let mut jobs = slurm.jobs().await?;
    jobs.retain(|job| {
        let flags = job.state_flags.iter().map(JobFlag::as_str);
        let is_numbered = |user: &String| user.parse() == Ok(job.user_id);
        (passes(&users, job.user.as_deref()) || users.iter().any(is_numbered))
            && passes(&accounts, job.account.as_deref())
            && passes(&filter.partition, job.partition.split(','))
            && passes(states, flags.chain([job.state.as_str()]))
            && passes(filter.name.as_slice(), [job.name.as_str()])
    });
    jobs.sort_unstable_by_key(|job| (job.id.base(), job.array_tasks.is_some(), job.id));
    context.show(&jobs[..], table)
}

/// A misspelt state must not pass for one that no job is in.
fn state(text: &str) -> Result<String> {
    let name = match &*text.trim().to_ascii_uppercase() {
        ANY_STATE => return Ok(ANY_STATE.to_owned()),
        "CG" => "COMPLETING",
        "CF" => "CONFIGURING",
        _ => text.trim(),
    };
    match JobFlag::from(name) {
        JobFlag::Other(_) => Ok(name.parse::<RunState>()?.to_string()),
        flag => Ok(flag.to_string()),
    }
}

fn passes<'a>(wanted: &[String], values: impl IntoIterator<Item = &'a str>) -> bool {
    wanted.is_empty()
        || values
            .into_iter()
            .any(|value| wanted.iter().any(|it| it == value))
}

fn table(jobs: &[Job]) -> Table {
    let now = Timestamp::now();
    let row = |job: &Job| {
        let reason = job.reason.as_ref().map(|reason| format!("({reason})"));
        let nodes = job.nodes.clone().filter(|_| job.state != JobState::Pending);
        [
            label(job),
            job.name.clone(),
            owner(job),
            job.partition.clone(),
            states(job),
            job.run_time(now).to_string(),
            optional(nodes.or(reason)),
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

pub(super) fn owner(job: &Job) -> String {
    job.user.clone().unwrap_or_else(|| job.user_id.to_string())
}

pub(super) fn states(job: &Job) -> String {
    let is_hidden = job.state == JobState::Unknown && !job.state_flags.is_empty();
    let base = (!is_hidden).then(|| job.state.as_str());
    list(
        base.into_iter()
            .chain(job.state_flags.iter().map(JobFlag::as_str)),
    )
}
