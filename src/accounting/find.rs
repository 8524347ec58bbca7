//! Finding a job in the controller and in accounting.

use std::{collections::BTreeMap, mem::discriminant};

use serde::{Deserialize, Serialize};

use crate::{
    Client, Error, ErrorKind, Result,
    finder::reuse,
    model::{ExitStatus, Job, JobId, JobRecord, JobState, RunState, Step, Steps, Timestamp},
};

/// What the controller and the accounting database know of one job, task or component.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct FoundJob {
    /// The job. The tasks that share a record have the id of the whole array.
    pub id: JobId,
    /// Its name.
    pub name: String,
    /// The state according to the controller or, once that has purged the job, of the last run.
    pub state: RunState,
    /// How it ended, from the same source.
    pub exit: Option<ExitStatus>,
    /// The [step that failed](JobRecord::failed_step) in its last run, once accounting has heard.
    pub failed_step: Option<Step>,
    /// The controller's record, with the priority and reason of a pending job. It is gone some
    /// minutes after the job's end.
    pub controller: Option<Job>,
    /// Each run with its steps, earliest first. `None` if accounting could not be asked.
    pub runs: Option<Vec<JobRecord>>,
}

impl Client {
    pub(super) async fn ask_both_daemons(
        &self,
        id: JobId,
    ) -> (Result<Vec<Job>>, Result<Vec<JobRecord>>) {
        let ids = [id];
        let (live, mut past) = tokio::join!(self.job(id), self.job_records(&ids, Steps::Include));
        // The controller may lack a task or component because a newer job has the number.
        if let (Err(error), Ok(runs)) = (&live, &mut past)
            && error.kind() == ErrorKind::NotFound
            && !id.is_plain()
            && !runs.is_empty()
            && let Ok(others) = self.job(id.base()).await
        {
            let submitted = first_submit_time(&others);
            runs.retain(|run| Some(run.submit_time) >= submitted);
        }
        (live, past)
    }

    /// Joins the controller's records with accounting's. The controller decides which job the id means.
    pub(crate) async fn combine(
        &self,
        id: JobId,
        live: Result<Vec<Job>>,
        past: Result<Vec<JobRecord>>,
    ) -> Result<Vec<FoundJob>> {
        let is_absent =
            |error: &Error| matches!(error.kind(), ErrorKind::NotFound | ErrorKind::Unsupported);
        let mut found = match (live, past.map(runs_of_newest_job)) {
            (Ok(live), past) => with_runs(live, past.ok()),
            (Err(error), Ok(past)) if is_absent(&error) && past.is_empty() => {
                let message = format!(
                    "neither the controller nor accounting has job {id}; check the id and the \
                     cluster, and that you may see the job"
                );
                let error = Error::new(ErrorKind::NotFound, message);
                return Err(self.name_other_cluster(id, error).await);
            }
            (Err(error), Ok(past)) if is_absent(&error) || is_over(&past) => {
                let from_runs = |runs| FoundJob::new(None, Some(runs));
                past.into_values().map(from_runs).collect()
            }
            (Err(error), Err(other)) if is_absent(&error) && !is_absent(&other) => {
                return Err(other.context(format!("the controller has no job {id}")));
            }
            (Err(error), _) => return Err(error),
        };
        found.sort_by_key(|job| job.id);
        Ok(found)
    }
}

/// Each job's runs, earliest first.
type Runs = BTreeMap<JobId, Vec<JobRecord>>;

/// The controller's records with their runs, and the tasks that it has already purged.
fn with_runs(live: Vec<Job>, mut past: Option<Runs>) -> Vec<FoundJob> {
    let submitted = first_submit_time(&live);
    let owner = live.first().and_then(|job| job.user.clone());
    let is_array = live
        .iter()
        .any(|job| job.id.is_task() || job.array_tasks.is_some());
    for runs in past.iter_mut().flat_map(Runs::values_mut) {
        runs.retain(|run| !reuse::has_other_owner(run.user.as_deref(), owner.as_deref()));
    }
    let mut found = Vec::new();
    for job in live {
        let runs = past.as_mut().map(|past| take_runs(past, &job));
        found.push(FoundJob::new(Some(job), runs));
    }
    // Only an array's tasks are purged one by one. Any other leftover is of an earlier job.
    for mut runs in past.into_iter().flat_map(Runs::into_values) {
        runs.retain(|run| Some(run.submit_time) >= submitted);
        let is_ended_task = |run: &JobRecord| run.id.is_task() && run.state.has_ended();
        if is_array && runs.last().is_some_and(is_ended_task) {
            found.push(FoundJob::new(None, Some(runs)));
        }
    }
    found
}

/// When these parts of one job were submitted. A requeue renews that time, so such a part cannot tell.
fn first_submit_time(parts: &[Job]) -> Option<Timestamp> {
    let never_requeued = parts.iter().filter(|part| part.restarts == 0);
    never_requeued.filter_map(|part| part.submit_time).min()
}

/// The runs of this job, without those of an earlier job that had its number.
fn take_runs(past: &mut Runs, job: &Job) -> Vec<JobRecord> {
    let mut runs = past.remove(&job.id).unwrap_or_default();
    // A requeue renews the submit time, so as many older runs are this job's as it had restarts.
    let is_older = |run: &&JobRecord| Some(run.submit_time) < job.submit_time;
    let older = runs.iter().filter(is_older).count();
    runs.split_off(older.saturating_sub(job.restarts as usize))
}

fn is_over(past: &Runs) -> bool {
    let has_ended = |runs: &Vec<JobRecord>| {
        (runs.last())
            .is_some_and(|run| matches!(&run.state, RunState::Job(state) if state.has_ended()))
    };
    !past.is_empty() && past.values().all(has_ended)
}

impl FoundJob {
    fn new(controller: Option<Job>, runs: Option<Vec<JobRecord>>) -> Self {
        let mut found = Self::default();
        if let Some(run) = runs.iter().flatten().last() {
            (found.id, found.name) = (run.id, run.name.clone());
            (found.state, found.exit) = (run.state.clone(), run.exit);
            found.failed_step = run.failed_step().cloned();
        }
        if let Some(job) = &controller {
            (found.id, found.name) = (job.id, job.name.clone());
            if job.state != JobState::Unknown {
                (found.state, found.exit) = (job.state.clone().into(), job.exit);
                found.failed_step.take_if(|_| !job.state.has_ended());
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
/// Slurm's records do not distinguish a reused number from a requeue. So this keeps those that have
/// the same owner as the newest, are of the same kind (plain, array or heterogeneous), and were
/// submitted since any of their numbers last went to another task.
fn runs_of_newest_job(mut records: Vec<JobRecord>) -> Runs {
    records.sort_by_key(|record| record.submit_time);
    let tasks = records.iter().filter(|record| record.id.is_task());
    let reuses = reuse::last_reuses(tasks.map(|run| (run.raw_id, run.id, run.submit_time)));
    let reused_at = reuses.into_values().max();
    let identity = |record: &JobRecord| {
        let kind = match record.array_tasks {
            Some(_) => JobId::Task { array: 0, index: 0 },
            None => record.id,
        };
        (record.user.clone(), discriminant(&kind))
    };
    let newest = records.last().map(identity);
    let mut jobs = Runs::new();
    for record in records {
        if Some(identity(&record)) == newest && Some(record.submit_time) >= reused_at {
            jobs.entry(record.id).or_default().push(record);
        }
    }
    jobs
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The newest job among runs given as an id, its own number and a submit time.
    fn newest(runs: &[(&str, u32, i64)]) -> Vec<(String, usize)> {
        let record = |&(id, raw_id, submitted): &(&str, u32, i64)| JobRecord {
            id: id.parse().unwrap(),
            raw_id,
            submit_time: Timestamp::from_unix(submitted).unwrap(),
            ..JobRecord::default()
        };
        let jobs = runs_of_newest_job(runs.iter().map(record).collect());
        let count = |(id, runs): (JobId, Vec<JobRecord>)| (id.to_string(), runs.len());
        jobs.into_iter().map(count).collect()
    }

    #[test]
    fn an_earlier_array_with_the_same_id_adds_no_tasks_but_a_requeue_adds_a_run() {
        let old = [("7_0", 8, 100), ("7_1", 9, 100), ("7_2", 7, 100)];
        let new = [("7_1", 8, 500), ("7_2", 7, 500), ("7_2", 7, 600)];
        let expected = [("7_1".to_owned(), 1), ("7_2".to_owned(), 2)];
        assert_eq!(newest(&[old, new].concat()), expected);
        assert_eq!(newest(&new), expected);
    }
}
