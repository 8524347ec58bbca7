use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::{Error, model::JobState};

/// The state of one run of a job, as `sacct` shows it. In JSON it is that word.
///
/// ```
/// use slurmrest::model::{JobState, RunState};
///
/// assert_eq!("oom".parse::<RunState>()?, JobState::OutOfMemory);
/// assert_eq!(RunState::Requeued.to_string(), "REQUEUED");
/// # Ok::<(), slurmrest::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
#[non_exhaustive]
pub enum RunState {
    /// A state that the controller knows too. A run that was preempted or lost a node may have
    /// been followed by another.
    Job(JobState),
    /// The run was cut short, and the job went back to the queue.
    Requeued,
    /// The job changed size, and went on in another record.
    Resizing,
    /// Another cluster of the federation ran the job.
    Revoked,
}

/// Every state, with the abbreviation that `sacct --state` takes.
const ABBREVIATED: [(&str, RunState); 15] = [
    ("PD", RunState::Job(JobState::Pending)),
    ("R", RunState::Job(JobState::Running)),
    ("S", RunState::Job(JobState::Suspended)),
    ("CD", RunState::Job(JobState::Completed)),
    ("CA", RunState::Job(JobState::Cancelled)),
    ("F", RunState::Job(JobState::Failed)),
    ("TO", RunState::Job(JobState::Timeout)),
    ("NF", RunState::Job(JobState::NodeFail)),
    ("PR", RunState::Job(JobState::Preempted)),
    ("BF", RunState::Job(JobState::BootFail)),
    ("DL", RunState::Job(JobState::Deadline)),
    ("OOM", RunState::Job(JobState::OutOfMemory)),
    ("RQ", RunState::Requeued),
    ("RS", RunState::Resizing),
    ("RV", RunState::Revoked),
];

impl RunState {
    /// Slurm's name for this state.
    pub fn as_str(&self) -> &str {
        match self {
            Self::Job(state) => state.as_str(),
            Self::Requeued => "REQUEUED",
            Self::Resizing => "RESIZING",
            Self::Revoked => "REVOKED",
        }
    }

    /// Whether this run is over. The job may have gone on in another.
    pub fn has_ended(&self) -> bool {
        match self {
            Self::Job(state) => state.has_ended(),
            Self::Requeued | Self::Resizing | Self::Revoked => true,
        }
    }

    fn named(name: &str) -> Option<Self> {
        let is_named = |(short, state): &(&str, Self)| {
            short.eq_ignore_ascii_case(name) || state.as_str().eq_ignore_ascii_case(name)
        };
        Some(ABBREVIATED.into_iter().find(is_named)?.1)
    }
}

impl Default for RunState {
    fn default() -> Self {
        Self::Job(JobState::Unknown)
    }
}

impl From<JobState> for RunState {
    fn from(state: JobState) -> Self {
        Self::Job(state)
    }
}

/// Keeps a name that this crate does not know.
impl From<String> for RunState {
    fn from(name: String) -> Self {
        Self::named(&name).unwrap_or_else(|| Self::Job(name.into()))
    }
}

impl From<RunState> for String {
    fn from(state: RunState) -> Self {
        state.as_str().to_owned()
    }
}

impl PartialEq<JobState> for RunState {
    fn eq(&self, other: &JobState) -> bool {
        matches!(self, Self::Job(state) if state == other)
    }
}

impl fmt::Display for RunState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// Reads a name or its abbreviation, in any letter case, and refuses any other word.
impl FromStr for RunState {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        Self::named(&text.trim().replace('-', "_")).ok_or_else(|| {
            let known = ABBREVIATED.map(|(_, state)| state.to_string()).join(", ");
            Error::invalid_input(format!("{text:?} is not a job state; choose from {known}"))
        })
    }
}
