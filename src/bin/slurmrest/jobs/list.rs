use anyhow::{Result, bail};
use slurmrest::model::{Job, JobFlag, JobId, JobState, Timestamp};

use crate::{
    context::Context,
    output::{Table, list, optional, tres},
};

#[derive(Debug, clap::Args)]
pub struct Filter {
    /// Only these users' jobs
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
    /// Only those in these states, such as pending,running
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
    let mut jobs = slurm.jobs().await?;
    jobs.retain(|job| {
        let flags = job.state_flags.iter().map(JobFlag::as_str);
        passes(&users, job.user.as_deref())
            && passes(&filter.account, job.account.as_deref())
            && passes(&filter.partition, job.partition.split(','))
            && passes(&filter.state, flags.chain([job.state.as_str()]))
            && passes(filter.name.as_slice(), [job.name.as_str()])
    });
    jobs.sort_unstable_by_key(|job| (job.id.base(), job.array_tasks.is_some(), job.id));
    context.show(&jobs[..], table)
}

pub async fn job(context: &Context, id: JobId) -> Result<()> {
    let records = context.client().await?.job(id).await?;
    context.show(&records[..], |records| match records {
        [only] => properties(only),
        several => table(several),
    })
}

/// A misspelt state must not pass for one that no job is in.
fn state(text: &str) -> Result<String> {
    let name = match text.trim().to_ascii_uppercase().as_str() {
        "PD" => "PENDING",
        "R" => "RUNNING",
        "S" => "SUSPENDED",
        "CG" => "COMPLETING",
        "CD" => "COMPLETED",
        "CA" | "CANCELED" => "CANCELLED",
        "F" => "FAILED",
        "TO" => "TIMEOUT",
        "OOM" => "OUT_OF_MEMORY",
        name => name,
    }
    .to_owned();
    if let (JobState::Other(_), JobFlag::Other(_)) = (name.as_str().into(), name.as_str().into()) {
        bail!("write a state such as pending, running, completed, failed or cancelled");
    }
    Ok(name)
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
            optional(job.time_limit),
            job.cpus.to_string(),
            optional(nodes.or(reason)),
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
            "LIMIT",
            "CPUS",
            "NODES (REASON)",
        ],
        jobs.iter().map(row),
    )
}

fn properties(job: &Job) -> Table {
    let time = |time: Option<Timestamp>| time.map(|time| time.to_string());
    let properties = [
        ("Id", Some(label(job))),
        ("Name", Some(job.name.clone())),
        ("State", Some(states(job))),
        ("Reason", job.reason_details.clone().or(job.reason.clone())),
        ("Exit code:signal", job.exit.map(|exit| exit.to_string())),
        ("User", Some(owner(job))),
        ("Account", job.account.clone()),
        ("Partition", Some(job.partition.clone())),
        ("QOS", job.qos.clone()),
        ("Reservation", job.reservation.clone()),
        ("Priority", Some(job.priority.to_string())),
        ("Dependency", job.dependency.clone()),
        (
            "Restarts",
            (job.restarts > 0).then(|| job.restarts.to_string()),
        ),
        ("Submitted", time(job.submit_time)),
        ("Expected start", time(job.expected_start_time)),
        ("Started", time(job.start_time)),
        ("Ended", time(job.end_time)),
        (
            "Run time",
            job.start_time
                .map(|_| job.run_time(Timestamp::now()).to_string()),
        ),
        ("Time limit", job.time_limit.map(|limit| limit.to_string())),
        ("Requested", Some(tres(&job.tres_requested))),
        (
            "Allocated",
            job.nodes.as_ref().map(|_| tres(&job.tres_allocated)),
        ),
        ("Nodes", job.nodes.clone()),
        ("Constraint", job.constraint.clone()),
        ("Licences", job.licenses.clone()),
        ("Command", job.command.clone()),
        ("Directory", job.working_directory.clone()),
        ("Output", job.standard_output.clone()),
        ("Errors", job.standard_error.clone()),
        ("Comment", job.comment.clone()),
    ];
    Table::properties(
        properties
            .into_iter()
            .filter_map(|(name, value)| Some((name, value?))),
    )
}

/// The id as squeue shows it.
fn label(job: &Job) -> String {
    match &job.array_tasks {
        Some(tasks) => format!("{}_[{tasks}]", job.id),
        None => job.id.to_string(),
    }
}

fn owner(job: &Job) -> String {
    job.user.clone().unwrap_or_else(|| job.user_id.to_string())
}

fn states(job: &Job) -> String {
    let is_hidden = job.state == JobState::Unknown && !job.state_flags.is_empty();
    let base = (!is_hidden).then(|| job.state.as_str());
    list(
        base.into_iter()
            .chain(job.state_flags.iter().map(JobFlag::as_str)),
    )
}
