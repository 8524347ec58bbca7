//! Tells the present holder of a job number from those that had it before.

use std::mem::discriminant;

use crate::model::{JobId, JobRecord};

/// Groups records that are in order of id into each job's runs, without those of an earlier job
/// that had the same number.
///
/// Slurm records nothing that tells a number handed out again from a requeue. So this keeps what
/// has the newest record's owner and is of its kind: plain, array or heterogeneous.
pub(super) fn runs_by_job(mut records: Vec<JobRecord>) -> Vec<Vec<JobRecord>> {
    let kind = |record: &JobRecord| match record.array_tasks {
        Some(_) => discriminant(&JobId::Task { array: 0, index: 0 }),
        None => discriminant(&record.id),
    };
    let Some(newest) = records.iter().max_by_key(|record| record.submit_time) else {
        return Vec::new();
    };
    let (owner, newest_kind) = (newest.user.clone(), kind(newest));
    records.retain(|record| record.user == owner && kind(record) == newest_kind);
    let jobs = records.chunk_by(|a, b| a.id == b.id);
    jobs.map(<[JobRecord]>::to_vec).collect()
}
