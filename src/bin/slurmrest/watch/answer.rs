//! What `status` and the sidecar answer: one of the three words that Snakemake understands.

use std::fmt;

use serde::{Deserialize, Serialize};
use slurmrest::{
    Error, ErrorKind,
    watch::{Event, Status},
};

use crate::output::with_sources;

#[derive(Debug, Serialize, Deserialize)]
pub struct Answer {
    pub status: JobStatus,
    /// Why the status may not be what Slurm would say now.
    pub note: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum JobStatus {
    Running,
    Success,
    Failed,
}

impl Answer {
    /// The answer for an event. `None` while the status is only stale.
    pub fn from_event(event: Event) -> Option<Result<Self, Error>> {
        match event {
            Event::Changed(status) => Some(Ok(Self::from_status(&status))),
            // An error would abort the whole workflow, and this job will never be seen to succeed.
            Event::Abandoned { cause, .. } if cause.kind() == ErrorKind::NotFound => {
                Some(Ok(Self::with_cause(JobStatus::Failed, &cause)))
            }
            Event::Abandoned { cause, .. } => Some(Err(cause)),
            _ => None,
        }
    }

    pub fn with_cause(status: JobStatus, cause: &Error) -> Self {
        let note = Some(with_sources(cause));
        Self { status, note }
    }

    fn from_status(status: &Status) -> Self {
        let note = status.why_stuck();
        let status = match (
            status.is_finished() || status.is_stuck(),
            status.succeeded(),
        ) {
            (false, _) => JobStatus::Running,
            (true, true) => JobStatus::Success,
            (true, false) => JobStatus::Failed,
        };
        Self { status, note }
    }
}

impl fmt::Display for JobStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Running => "running",
            Self::Success => "success",
            Self::Failed => "failed",
        })
    }
}
