//! The columns that `jobs` can show and sort by.

use std::cmp::Ordering;

use clap::ValueEnum;
use slurmrest::model::{Job, JobFlag, JobState, Timestamp};

use crate::output::{list, local, optional};

/// How many characters of an array's list of tasks a row shows.
const LONGEST_TASK_LIST: usize = 64;

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Column {
    Id,
    Name,
    User,
    Group,
    Account,
    Partition,
    Qos,
    State,
    Time,
    Limit,
    /// The nodes, or else the reason
    Where,
    Nodes,
    Reason,
    Cpus,
    Gpus,
    Gres,
    Memory,
    Priority,
    Nice,
    Submitted,
    /// For a pending job, the expected start
    Start,
    End,
    Dependency,
    Wckey,
    Comment,
}

impl Column {
    pub fn title(self) -> String {
        match self {
            Self::Where => "NODES (REASON)".into(),
            _ => format!("{self:?}").to_uppercase(),
        }
    }

    pub fn cell(self, job: &Job, now: Timestamp) -> String {
        match self {
            Self::Id => short_label(job),
            Self::Name => job.name.clone(),
            Self::User => owner(job),
            Self::Group => (job.group.clone()).unwrap_or_else(|| optional(job.group_id)),
            Self::Account => optional(job.account.as_ref()),
            Self::Partition => job.partition.clone(),
            Self::Qos => optional(job.qos.as_ref()),
            Self::State => states(job),
            Self::Time => job.run_time(now).to_string(),
            Self::Limit => optional(job.time_limit),
            Self::Where => nodes_or_reason(job),
            Self::Nodes => optional(job.nodes.as_ref().or(job.planned_nodes.as_ref())),
            Self::Reason => optional(job.reason.as_ref()),
            Self::Cpus => job.cpus.to_string(),
            Self::Gpus => job.gpus().to_string(),
            Self::Gres => {
                let either = [&job.gres_allocated, &job.gres_requested];
                optional(either.into_iter().find(|gres| !gres.is_empty()))
            }
            Self::Memory => optional(job.tres_requested.memory()),
            Self::Priority => optional(job.priority),
            Self::Nice => job.nice.to_string(),
            Self::Submitted => optional(job.submit_time.map(local)),
            Self::Start => optional(job.start_time.or(job.expected_start_time).map(local)),
            Self::End => optional(job.end_time.or(job.expected_end_time).map(local)),
            Self::Dependency => optional(job.dependency.as_ref()),
            Self::Wckey => optional(job.wckey.as_ref()),
            Self::Comment => optional(job.comment.as_ref()),
        }
    }

    /// Amounts go by their value, and all else by its text.
    pub fn compare(self, a: &Job, b: &Job, now: Timestamp) -> Ordering {
        fn by<T: Ord>(a: &Job, b: &Job, key: impl Fn(&Job) -> T) -> Ordering {
            key(a).cmp(&key(b))
        }
        match self {
            Self::Id => by(a, b, |job| {
                (job.id.base(), job.array_tasks.is_some(), job.id)
            }),
            Self::Time => by(a, b, |job| job.run_time(now)),
            Self::Limit => by(a, b, |job| job.time_limit),
            Self::Cpus => by(a, b, |job| job.cpus),
            Self::Gpus => by(a, b, Job::gpus),
            Self::Memory => by(a, b, |job| job.tres_requested.memory()),
            Self::Priority => by(a, b, |job| job.priority),
            Self::Nice => by(a, b, |job| job.nice),
            _ => by(a, b, |job| self.cell(job, now)),
        }
    }
}

fn nodes_or_reason(job: &Job) -> String {
    let reason = job.reason.as_ref().map(|reason| format!("({reason})"));
    let nodes = job.nodes.clone().filter(|_| job.state != JobState::Pending);
    match (&job.siblings[..], nodes) {
        ([], nodes) => optional(nodes.or(reason)),
        (siblings, Some(nodes)) => format!("{nodes} (on {})", list(siblings)),
        (siblings, None) => format!("(on {})", list(siblings)),
    }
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
    let flags = job.state_flags.iter().map(JobFlag::as_str);
    list(base.into_iter().chain(flags))
}
