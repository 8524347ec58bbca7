//! One job, task or component, as it was last seen.

use crate::{
    dialect::polling::Sighting,
    model::{ExitStatus, JobId, JobState},
    watch::snapshot::Snapshot,
};

#[derive(Debug)]
pub(super) struct Part {
    pub seen: Sighting,
    pub place: Place,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Place {
    /// The controller has it.
    Listed,
    /// It left the controller's list so soon after it was seen that it can hardly have run.
    Vanished,
    Gone,
}

impl Part {
    pub fn new(mut seen: Sighting, place: Place) -> Self {
        // That is what the state means, so it takes no request to find out.
        if seen.state == JobState::Completed {
            seen.exit = seen.exit.or(Some(ExitStatus::exited(0)));
        }
        Self { seen, place }
    }

    pub fn is_listed(&self) -> bool {
        self.place == Place::Listed
    }

    pub fn is_queued(&self) -> bool {
        self.is_listed() && !self.seen.is_final()
    }

    /// Whether this pending part was cancelled in a way that leaves no record under its name.
    /// `is_overdue` says that slurmdbd has had time to hear of it.
    pub fn was_cancelled(&self, history: Option<&Snapshot>, is_overdue: bool) -> bool {
        let (id, has_vanished) = (self.seen.id, self.place == Place::Vanished);
        match (id, history) {
            // A task that is cancelled while others stay pending is recorded nowhere.
            (JobId::Task { .. }, None) => has_vanished,
            (JobId::Task { array, .. }, Some(history)) => {
                let is_omitted = history.knows(array) && history.parts_of(id).is_empty();
                is_omitted && (has_vanished || is_overdue)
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
