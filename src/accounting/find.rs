//! One job, wherever it is.

use std::{collections::BTreeMap, mem::discriminant};

use serde::{Deserialize, Serialize};

use crate::{
    Client, Error, ErrorKind, Result,
    model::{ExitStatus, Job, JobId, JobRecord, JobState, RunState, Steps},
};

/// What the controller and the accounting database know of one job, task or component.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FoundJob {
    /// The job. The tasks that share a record have the id of the whole array.
    pub id: JobId,
    /// Its name.
    pub name: String,
    /// The controller's word while it has one, and then that of the last run.
    pub state: RunState,
    /// How it ended, from the same source.
    pub exit: Option<ExitStatus>,
    /// The controller's record, with the priority and reason of a pending job. It is gone some
    /// minutes after the job's end.
    pub controller: Option<Job>,
    /// Each run with its steps, earliest first. `None` if accounting could not be asked.
    pub runs: Option<Vec<JobRecord>>,
}

impl Client {
    /// A job, whether it waits, runs or ended long ago: `scontrol show job` and `sacct --jobs`.
    ///
    /// That is one entry, unless `id` is a whole array or heterogeneous job. While slurmdbd is
    /// down, the controller's jobs are still found; while the controller is, those that have ended.
    pub async fn find_job(&self, id: impl Into<JobId>) -> Result<Vec<FoundJob>> {
        let ids = [id.into()];
        let (live, past) = tokio::join!(self.job(ids[0]), self.job_records(&ids, Steps::Include));
        merge(ids[0], live, past.map(runs_by_job))
    }
}

/// Each job's runs, earliest first.
type Runs = BTreeMap<JobId, Vec<JobRecord>>;

fn merge(id: JobId, live: Result<Vec<Job>>, past: Result<Runs>) -> Result<Vec<FoundJob>> {
    let is_absent = |it: &Error| matches!(it.kind(), ErrorKind::NotFound | ErrorKind::Unsupported);
    let (live, mut past) = match (live, past) {
        (Ok(live), past) => (live, past.ok()),
        (Err(error), Ok(past)) if is_absent(&error) && past.is_empty() => {
            return Err(unknown(id, "neither the controller nor accounting has"));
        }
        (Err(error), Ok(past)) if is_absent(&error) || is_over(&past) => (Vec::new(), Some(past)),
        (Err(error), Err(other)) if is_absent(&error) && !is_absent(&other) => {
            return Err(other.context(format!("job {id} is not with the controller")));
        }
        (Err(error), _) => return Err(error),
    };
    let is_live = !live.is_empty();
    let mut found = Vec::new();
    for job in live {
        let runs = past.as_mut().map(|past| take_runs(past, &job));
        found.push(FoundJob::new(Some(job), runs));
    }
    // The controller forgets finished tasks one by one. Any other that it lacks is stale.
    let forgotten = past.into_iter().flat_map(Runs::into_values);
    let forgotten = forgotten.filter(|runs| !is_live || has_ended(runs));
    found.extend(forgotten.map(|runs| FoundJob::new(None, Some(runs))));
    found.sort_by_key(|job| job.id);
    Ok(found)
}

/// The runs of this very job, not of one that had its number before.
fn take_runs(past: &mut Runs, job: &Job) -> Vec<JobRecord> {
    let mut runs = past.remove(&job.id).unwrap_or_default();
    runs.retain(|run| job.restarts > 0 || Some(run.submit_time) >= job.submit_time);
    runs
}

fn is_over(past: &Runs) -> bool {
    let is_last_word = |runs: &Vec<JobRecord>| {
        (runs.last()).is_some_and(|run| matches!(&run.state, RunState::Job(it) if it.has_ended()))
    };
    !past.is_empty() && past.values().all(is_last_word)
}

fn has_ended(runs: &[JobRecord]) -> bool {
    runs.last().is_some_and(|run| run.state.has_ended())
}

impl FoundJob {
    fn new(controller: Option<Job>, runs: Option<Vec<JobRecord>>) -> Self {
        let mut found = Self::default();
        if let Some(run) = runs.iter().flatten().last() {
            (found.id, found.name) = (run.id, run.name.clone());
            (found.state, found.exit) = (run.state.clone(), run.exit);
        }
        if let Some(job) = &controller {
            (found.id, found.name) = (job.id, job.name.clone());
            if job.state != JobState::Unknown {
                (found.state, found.exit) = (job.state.clone().into(), job.exit);
            }
        }
        Self {
            controller,
            runs,
            ..found
        }
    }
}

/// Groups records by job, without those of an earlier job that had the same number.
///
/// Slurm records nothing that tells a number handed out again from a requeue. So this keeps what
/// has the newest record's owner and is of its kind: plain, array or heterogeneous.
pub(super) fn runs_by_job(records: Vec<JobRecord>) -> Runs {
    let identity = |record: &JobRecord| {
        let kind = match record.array_tasks {
            Some(_) => JobId::Task { array: 0, index: 0 },
            None => record.id,
        };
        (record.user.clone(), discriminant(&kind))
    };
    let newest = records.iter().max_by_key(|record| record.submit_time);
    let newest = newest.map(identity);
    let mut jobs = Runs::new();
    for record in records {
        if Some(identity(&record)) == newest {
            jobs.entry(record.id).or_default().push(record);
        }
    }
    jobs
}

pub(super) fn unknown(id: JobId, who_lacks_it: &str) -> Error {
    let message = format!(
        "{who_lacks_it} job {id}; check the id and the cluster, and that you may see the job"
    );
    Error::new(ErrorKind::NotFound, message)
}
