//! The cheapest ways to learn the states of jobs repeatedly.

mod accounting;
mod changes;
mod states;

pub(crate) use accounting::{
    Conditions, MAX_SEARCHED_IDS, Scope, commit_delay, privileges, recorded_jobs,
};
pub(crate) use changes::{controller_time, if_changed_since, jobs_changed_since};
pub(crate) use states::{
    MAX_NAMED, MAX_NAMED_ARRAYS, QueueRow, numbers_each_record, overview, queue, rows_of, states_of,
};

use crate::model::{ArrayTasks, ExitStatus, Job, JobFlag, JobId, JobRecord, JobState, Timestamp};

/// What one reply says about one record. The cheap routes give only an id and a state.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Observation {
    pub id: JobId,
    /// The record's own number, which tasks and components have too.
    pub number: Option<u32>,
    /// The tasks that share the record, because they have not started.
    pub tasks: Option<ArrayTasks>,
    pub state: JobState,
    pub flags: Vec<JobFlag>,
    /// Set if a sibling in the federation has taken the job, and this controller has not been told
    /// of its end.
    pub sibling: Option<Sibling>,
    pub exit: Option<ExitStatus>,
    /// Why it waits or failed. Only the controller's full record has that.
    pub reason: Option<String>,
    /// What it still waits for. Only the controller's full record has that.
    pub dependency: Option<String>,
    pub owner: Option<String>,
    /// How often it was requeued. Only the controller's full record has that.
    pub restarts: Option<u32>,
    pub submitted: Option<Timestamp>,
    pub ended: Option<Timestamp>,
}

/// The cluster of a federation that has a job.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Sibling {
    /// Its name, unless the route omits it.
    pub name: Option<String>,
    /// Whether the route will show the job's end. Up to v0.0.39 it says REVOKED before and after.
    pub reports_end: bool,
}

impl Observation {
    /// Whether it comes from a cheap route.
    pub fn has_only_state(&self) -> bool {
        self.submitted.is_none()
    }

    pub fn is_final(&self) -> bool {
        self.state.is_final(&self.flags)
    }
}

impl From<Job> for Observation {
    fn from(job: Job) -> Self {
        let sibling = job
            .state_flags
            .contains(&JobFlag::Revoked)
            .then(|| Sibling {
                name: (!job.siblings.is_empty()).then(|| job.siblings.join(",")),
                reports_end: false,
            });
        Self {
            sibling,
            id: job.id,
            number: Some(job.raw_id),
            tasks: job.array_tasks,
            state: job.state,
            flags: job.state_flags,
            exit: job.exit,
            reason: job.reason,
            dependency: job.dependency,
            owner: job.user,
            restarts: Some(job.restarts),
            submitted: job.submit_time,
            ended: job.end_time,
        }
    }
}

impl From<JobRecord> for Observation {
    fn from(record: JobRecord) -> Self {
        Self {
            id: record.id,
            number: Some(record.raw_id),
            tasks: record.array_tasks,
            state: record.state.as_str().into(),
            flags: Vec::new(),
            sibling: None,
            exit: record.exit,
            reason: None,
            dependency: None,
            owner: record.user,
            restarts: None,
            submitted: Some(record.submit_time),
            ended: record.end_time,
        }
    }
}
