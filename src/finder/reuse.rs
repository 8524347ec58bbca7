//! Tells a job from an earlier one that had its number.
//!
//! Slurm gives numbers out again when they wrap around, and after the controller has lost its state.
//! Accounting keeps the runs of both jobs under that number, just like the runs of a requeued job.

use std::collections::HashMap;

use crate::model::{Job, JobId, JobRecord, Timestamp};

/// Whether a record is of the run that the controller has, rather than an earlier job or run.
pub(crate) fn is_present_run(record: &JobRecord, job: &Job) -> bool {
    record.raw_id == job.raw_id && Some(record.submit_time) == job.submit_time
}

/// A requeue keeps the owner. An owner that is not known decides nothing.
pub(crate) fn has_other_owner(one: Option<&str>, other: Option<&str>) -> bool {
    (one.zip(other)).is_some_and(|(one, other)| !one.eq_ignore_ascii_case(other))
}

/// When each number was last given out again, going by runs in order of submit time.
///
/// A run is its own number, its id and its submit time. The runs of a requeued job have one id, so
/// another id means another job.
pub(crate) fn last_reuses(
    runs: impl IntoIterator<Item = (u32, JobId, Timestamp)>,
) -> HashMap<u32, Timestamp> {
    let (mut ids, mut reuses) = (HashMap::new(), HashMap::new());
    for (number, id, submitted) in runs {
        if ids.insert(number, id).is_some_and(|earlier| earlier != id) {
            reuses.insert(number, submitted);
        }
    }
    reuses
}
