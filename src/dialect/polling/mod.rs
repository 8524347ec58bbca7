//! The cheapest ways to learn the states of jobs again and again.

mod changes;
mod states;

pub(crate) use changes::{controller_time, jobs_changed_since};
pub(crate) use states::{MOST_NAMED, overview, states_of};

use crate::model::{ArrayTasks, ExitStatus, Job, JobFlag, JobId, JobRecord, JobState, Timestamp};

/// What some route told of one record. Routes differ in how much that is.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Sighting {
    pub id: JobId,
    /// The record's own number, which tasks and components have too.
    pub number: Option<u32>,
    /// The tasks that share the record, because they have not started.
    pub tasks: Option<ArrayTasks>,
    pub state: JobState,
    pub flags: Vec<JobFlag>,
    pub exit: Option<ExitStatus>,
    pub submitted: Option<Timestamp>,
    pub ended: Option<Timestamp>,
}

impl Sighting {
    pub fn is_final(&self) -> bool {
        self.state.is_final(&self.flags)
    }
}

impl From<Job> for Sighting {
    fn from(job: Job) -> Self {
        Self {
            id: job.id,
            number: Some(job.raw_id),
            tasks: job.array_tasks,
            state: job.state,
            flags: job.state_flags,
            exit: job.exit,
            submitted: job.submit_time,
            ended: job.end_time,
        }
    }
}

impl From<JobRecord> for Sighting {
    fn from(record: JobRecord) -> Self {
        Self {
            id: record.id,
            number: Some(record.raw_id),
            tasks: record.array_tasks,
            state: record.state.as_str().into(),
            flags: Vec::new(),
            exit: record.exit,
            submitted: Some(record.submit_time),
            ended: record.end_time,
        }
    }
}
