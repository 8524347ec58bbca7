//! The columns that `history` can show.

use clap::ValueEnum;
use slurmrest::model::{JobRecord, JobState, Step};

use super::render::rounded;
use crate::output::{Fit, local, optional};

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
    Exit,
    #[value(alias = "time")]
    Elapsed,
    Limit,
    Nodes,
    /// The last reason that it had to wait
    Reason,
    Cpus,
    Gpus,
    /// The CPU time that was used
    CpuTime,
    /// The peak memory that was used
    Memory,
    /// The memory that was allocated
    Allocated,
    Priority,
    Submitted,
    Start,
    End,
    Reservation,
    Constraint,
    Licenses,
    Wckey,
    Comment,
    Directory,
    /// The file for standard output
    Output,
}

impl Column {
    pub fn defaults(with_steps: bool) -> Vec<Self> {
        use Column::*;

        let mut columns = vec![Id, Name, User, State, Exit, Elapsed, CpuTime, Memory];
        columns.retain(|column| with_steps || !column.needs_steps());
        columns.extend([Start, Account, Partition, Cpus]);
        columns
    }

    pub fn needs_steps(self) -> bool {
        matches!(self, Self::CpuTime | Self::Memory)
    }

    /// A column that was asked for is never left out.
    pub fn fit(self) -> Fit {
        match self {
            Self::Name | Self::Comment => Fit::Shortened,
            _ => Fit::Whole,
        }
    }

    pub fn title(self) -> String {
        match self {
            Self::CpuTime => "CPU TIME".into(),
            _ => format!("{self:?}").to_uppercase(),
        }
    }

    /// `part` is one of the job's steps, or the job itself described as one.
    pub fn cell(self, job: &JobRecord, part: &Step) -> String {
        match self {
            Self::Id => part.id.clone(),
            Self::Name => part.name.clone(),
            Self::User => optional(job.user.as_ref()),
            Self::Group => optional(job.group.as_ref()),
            Self::Account => optional(job.account.as_ref()),
            Self::Partition => job.partition.clone(),
            Self::Qos => optional(job.qos.as_ref()),
            Self::State => match &job.reason {
                Some(reason) if part.state == JobState::Pending => format!("PENDING ({reason})"),
                _ => part.state.to_string(),
            },
            Self::Exit => optional(part.exit),
            Self::Elapsed => part.elapsed.to_string(),
            Self::Limit => optional(job.time_limit),
            Self::Nodes => optional(part.nodes.as_ref()),
            Self::Reason => optional(job.reason.as_ref()),
            Self::Cpus => optional(part.tres_allocated.cpus()),
            Self::Gpus => optional(part.tres_allocated.gpus()),
            Self::CpuTime => optional(part.cpu_time),
            Self::Memory => optional(part.memory.map(rounded)),
            Self::Allocated => optional(part.tres_allocated.memory()),
            Self::Priority => optional(job.priority),
            Self::Submitted => local(job.submit_time),
            Self::Start => optional(part.start_time.map(local)),
            Self::End => optional(part.end_time.map(local)),
            Self::Reservation => optional(job.reservation.as_ref()),
            Self::Constraint => optional(job.constraint.as_ref()),
            Self::Licenses => optional(job.licenses.as_ref()),
            Self::Wckey => optional(job.wckey.as_ref()),
            Self::Comment => optional(job.comment.as_ref()),
            Self::Directory => optional(job.working_directory.as_ref()),
            Self::Output => optional(job.standard_output.as_ref()),
        }
    }
}
