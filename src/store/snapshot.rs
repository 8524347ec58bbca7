//! What the store answers.

use std::{sync::Arc, time::Duration};

use serde::{Deserialize, Serialize};

use crate::{
    Error, Result,
    finder::owners::Owners,
    model::{Job, JobFilter},
};

/// Jobs or nodes as one poll left them, with their age when they were asked for.
///
/// ```
/// use slurmrest::{model::{Job, JobState}, store::Snapshot};
///
/// // For a test of your own.
/// let jobs = Snapshot::from_iter([Job::new(42, JobState::Running)]);
/// assert!(jobs.iter().all(|job| !job.is_finished()) && jobs.error.is_none());
/// ```
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Snapshot<T> {
    /// The jobs or nodes, which are shared with the store and not copied.
    pub items: Arc<[Arc<T>]>,
    /// How long ago the last good poll began. Which items exist, and their states, are this old.
    pub age: Duration,
    /// How long ago all items were last read whole. No field is older than this.
    pub listing_age: Duration,
    /// Why the last poll failed, if it did. The items are then stale.
    pub error: Option<Error>,
}

impl<T> Snapshot<T> {
    /// The jobs or nodes.
    pub fn iter(&self) -> impl Iterator<Item = &T> {
        self.items.iter().map(AsRef::as_ref)
    }

    pub(super) fn filter(self, is_wanted: impl Fn(&T) -> bool) -> Self {
        let wanted = self.items.iter().filter(|item| is_wanted(item));
        Self {
            items: wanted.cloned().collect(),
            ..self
        }
    }
}

impl Snapshot<Job> {
    pub(super) fn matching(self, filter: &JobFilter) -> Result<Self> {
        let filter = Owners::of(filter, self.items.iter().map(AsRef::as_ref)).decided()?;
        Ok(self.filter(|job| filter.matches(job) == Some(true)))
    }
}

/// A snapshot of these items, with no age and no error.
impl<T> FromIterator<T> for Snapshot<T> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self {
            items: items.into_iter().map(Arc::new).collect(),
            age: Duration::ZERO,
            listing_age: Duration::ZERO,
            error: None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{ErrorKind, model::JobState};

    #[test]
    fn a_job_whose_owner_has_no_name_is_never_just_left_out() {
        let owners = [(1, Some("ada"), 1000), (2, None, 1000), (3, None, 1001)];
        let jobs = Snapshot::from_iter(owners.map(|(id, name, user_id)| Job {
            user: name.map(Into::into),
            user_id: Some(user_id),
            ..Job::new(id, JobState::Running)
        }));
        let of = |user: &str| {
            let found = jobs.clone().matching(&JobFilter::default().user(user));
            found.map(|jobs| Vec::from_iter(jobs.iter().map(|job| job.raw_id)))
        };
        assert_eq!(of("ada").unwrap(), [1, 2]);
        assert_eq!(of("1001").unwrap(), [3]);
        assert_eq!(of("grace").unwrap_err().kind(), ErrorKind::Unsupported);
    }
}
