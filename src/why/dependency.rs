//! Reads what a job still waits for, as Slurm prints it: `afterok:7_*(unfulfilled),singleton(...)`.

use crate::model::JobId;

#[derive(Debug, PartialEq)]
pub(crate) enum Condition {
    /// Another job must start, or end in any way. Cancelling it is enough.
    Ends(JobId),
    /// Another job must succeed.
    Succeeds(JobId),
    /// The task of another array that has the same index must succeed.
    SameTaskSucceeds(u32),
    /// The user's earlier jobs of the same name must end.
    Singleton,
    Failed,
    /// Of a kind that this crate does not know.
    Other,
}

impl Condition {
    /// The job or task that it names, as a condition of the job `id`.
    pub fn awaited_by(&self, id: JobId) -> Option<JobId> {
        match (self, id) {
            (Self::Ends(other) | Self::Succeeds(other), _) => Some(*other),
            (&Self::SameTaskSucceeds(array), JobId::Task { index, .. }) => {
                Some(JobId::Task { array, index })
            }
            (&Self::SameTaskSucceeds(array), _) => Some(array.into()),
            (Self::Singleton | Self::Failed | Self::Other, _) => None,
        }
    }
}

/// Every group must be met, and one of its conditions meets it.
pub(crate) fn groups(text: &str) -> Vec<Vec<Condition>> {
    let group = |text: &str| text.split('?').map(condition).collect();
    text.split(',').map(group).collect()
}

fn condition(text: &str) -> Condition {
    let (condition, state) = text.split_once('(').unwrap_or((text, ""));
    let (kind, job) = condition.split_once(':').unwrap_or((condition, ""));
    // `after:7+5` is five minutes after job 7 has started.
    let (job, _delay) = job.split_once('+').unwrap_or((job, ""));
    match (kind, job.trim_end_matches("_*").parse::<JobId>()) {
        _ if state.starts_with("failed") => Condition::Failed,
        ("singleton", _) => Condition::Singleton,
        ("afterok", Ok(id)) => Condition::Succeeds(id),
        ("aftercorr", Ok(id)) => Condition::SameTaskSucceeds(id.base()),
        ("after" | "afterany" | "afternotok" | "afterburstbuffer", Ok(id)) => Condition::Ends(id),
        _ => Condition::Other,
    }
}
