//! How a job is submitted, beside what the job is.

use std::fmt::Display;

use super::JobSpec;
use crate::model::{TimeSpan, Timestamp};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Sending {
    pub is_once: bool,
    pub once_since: Option<Timestamp>,
    pub wait_for_room: Option<TimeSpan>,
}

/// # How the job is submitted
impl JobSpec {
    /// Submits the job only if its user has none with its name, as
    /// [`submit_once`](crate::Client::submit_once) does.
    pub fn once(mut self) -> Self {
        self.sending.is_once = true;
        self
    }

    /// Like [`once`](Self::once), and looks for jobs that had not ended by this time, rather than
    /// 30 days ago.
    pub fn once_since(mut self, time: Timestamp) -> Self {
        self.sending.once_since = Some(time);
        self.once()
    }

    /// While the [queue is full](crate::Error::is_queue_full), keeps trying for this long: a text
    /// such as `"1:30:00"`, a [`TimeSpan`] or a `Duration`. Any other refusal is still an error at once.
    pub fn wait_for_room(mut self, patience: impl TryInto<TimeSpan, Error: Display>) -> Self {
        match patience.try_into() {
            Ok(patience) => self.sending.wait_for_room = Some(patience),
            Err(problem) => return self.invalid(format_args!("wait_for_room: {problem}")),
        }
        self
    }
}
