//! One job, task or component, as it was last seen.

use crate::{
    dialect::polling::Observation,
    model::{ExitStatus, JobId, JobState},
    watch::snapshot::Snapshot,
};

#[derive(Debug)]
pub(super) struct Part {
    pub observed: Observation,
    pub presence: Presence,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Presence {
    /// The controller has it.
    Listed,
    /// It left the controller's list so soon after it was seen that it cannot have run.
    JustRemoved,
    /// It left the list at some time since it was seen.
    Removed,
}

impl Part {
    pub fn new(mut observed: Observation, presence: Presence) -> Self {
        // That is what the state means, so it takes no request to find out.
        if observed.state == JobState::Completed {
            observed.exit = observed.exit.or(Some(ExitStatus::exited(0)));
        }
        Self { observed, presence }
    }

    pub fn is_listed(&self) -> bool {
        self.presence == Presence::Listed
    }

    pub fn is_queued(&self) -> bool {
        self.is_listed() && !self.observed.is_final()
    }

    /// Whether this pending part was cancelled in a way that leaves no record under its name.
    /// `is_overdue` says that slurmdbd has had time to hear of it.
    pub fn was_cancelled(&self, history: Option<&Snapshot>, is_overdue: bool) -> bool {
        let (id, was_just_removed) = (self.observed.id, self.presence == Presence::JustRemoved);
        match (id, history) {
            // A task that is cancelled while others stay pending is recorded nowhere.
            (JobId::Task { .. }, None) => was_just_removed,
            (JobId::Task { array, .. }, Some(history)) => {
                let is_omitted = history.has_any_part_of(array) && history.parts_of(id).is_empty();
                is_omitted && (was_just_removed || is_overdue)
            }
            // Components that never started are recorded as plain jobs, and cancelled together.
            (JobId::Component { leader, .. }, Some(history)) => {
                let leader = JobId::Plain(leader);
                let runs = history.parts_of(leader);
                (runs.iter()).any(|run| run.id == leader && run.state == JobState::Cancelled)
            }
            _ => false,
        }
    }
}
