//! Fills in what the controller's reply leaves out of a job, from the routes that have it.
//!
//! Most replies need none of this. If another route fails, the job keeps its `None` or its mark of a
//! cut list, so that jobs can still be listed while slurmdbd is down.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    time::Duration,
};

use futures_util::future::BoxFuture;

use crate::{
    Client, Result, compat,
    dialect::{
        accounting,
        jobs::{self, association_user, has_unclear_path, set_user_in_output_paths},
        polling,
    },
    finder::{self, Size, reuse::is_present_run},
    model::{
        ArrayTasks, Job, JobFlag, JobId, JobRecord, JobState, Release, RunState, Steps, Timestamp,
    },
};

/// How long slurmdbd usually takes to hear of a job that is pending.
const RECORDING_DELAY_SECONDS: u64 = 8;

/// How many owners one call looks up by their association, which takes a request for each.
const MAX_ASSOCIATION_LOOKUPS: usize = 20;

/// How many kinds of output path one request looks up, and how many such requests one call makes.
const MAX_PATH_LOOKUPS: usize = 100;
const MAX_PATH_REQUESTS: usize = 3;

/// The indices of pending tasks, by the number of their array.
type TaskLists = HashMap<u32, BTreeSet<u32>>;

impl Client {
    pub(crate) async fn complete(&self, jobs: &mut [Job]) {
        self.complete_beside(jobs, &HashSet::new()).await;
    }

    /// Completes some jobs of a reply, whose other jobs have the ids `others`.
    pub(super) fn complete_beside<'a>(
        &'a self,
        jobs: &'a mut [Job],
        others: &'a HashSet<JobId>,
    ) -> BoxFuture<'a, ()> {
        Box::pin(async {
            let outcomes = [
                self.name_owners(jobs).await,
                self.settle_output_paths(jobs).await,
                self.list_all_tasks(jobs, others).await,
                self.copy_runs_from_siblings(jobs).await,
            ];
            for error in outcomes.into_iter().filter_map(Result::err) {
                tracing::debug!(%error, "could not complete the controller's job records");
            }
        })
    }

    /// slurmrestd's host may not know the users, as in a container without LDAP. Accounting does.
    async fn name_owners(&self, jobs: &mut [Job]) -> Result<()> {
        // One job of each user is enough, and the oldest is the likeliest to be recorded already.
        let mut oldest = BTreeMap::<u32, &Job>::new();
        for job in jobs.iter().filter(|job| job.user.is_none()) {
            if let Some(user_id) = job.user_id {
                let known = oldest.entry(user_id).or_insert(job);
                *known = std::cmp::min_by_key(*known, job, |job| job.submit_time);
            }
        }
        if oldest.is_empty() || self.server().await?.newest("slurmdb").is_none() {
            return Ok(());
        }
        let ids: Vec<JobId> = oldest.values().map(|job| job.id).collect();
        let records = self.runs_of(&ids, Steps::Skip).await?;
        let mut names = HashMap::new();
        let mut lookups = 0..MAX_ASSOCIATION_LOOKUPS;
        for (user_id, job) in oldest {
            let record = records.iter().find(|record| is_present_run(record, job));
            let mut name = record.and_then(|record| record.user.clone());
            if let (None, Some(id)) = (&name, job.association_id)
                && lookups.next().is_some()
            {
                let user = self.call_if_supported(|server| association_user(server, id));
                name = user.await?.flatten();
            }
            names.extend(name.map(|name| (user_id, name)));
        }
        for job in jobs.iter_mut().filter(|job| job.user.is_none()) {
            job.user = job.user_id.and_then(|id| names.get(&id).cloned());
            set_user_in_output_paths(job);
        }
        Ok(())
    }

    /// A `%` in a path may be a pattern that slurmrestd left, or plain text. Accounting can tell.
    async fn settle_output_paths(&self, jobs: &mut [Job]) -> Result<()> {
        let mut unclear = Vec::from_iter(jobs.iter_mut().filter(|job| has_unclear_path(job)));
        if unclear.is_empty() {
            return Ok(());
        }
        let server = self.server().await?;
        let release = server.release;
        if !jobs::sends_unclear_paths(release, jobs::listing_route(&server)?.0) {
            return Ok(());
        }
        // The oldest job is the likeliest to be recorded already.
        unclear.sort_by_key(|job| job.submit_time);
        let mut outcome = Ok(server.database_has(compat::RECORD_OUTPUT_PATHS));
        for _ in 0..MAX_PATH_REQUESTS {
            if matches!(outcome, Ok(true)) && !unclear.is_empty() {
                outcome = self.settle_by_typed_names(&mut unclear, release).await;
            }
        }
        for job in unclear {
            jobs::settle_by_likeliest_names(job, release);
        }
        outcome.map(drop)
    }

    /// Takes out the jobs whose paths it could settle, and tells whether there were any.
    async fn settle_by_typed_names(
        &self,
        unclear: &mut Vec<&mut Job>,
        release: Release,
    ) -> Result<bool> {
        // Paths that differ only in their numbers mostly come from one pattern.
        let kind = |job: &Job| {
            let paths = [&job.standard_output, &job.standard_error];
            let mut text = String::from_iter(paths.into_iter().flatten().map(String::as_str));
            text.retain(|letter| !letter.is_ascii_digit());
            (job.user_id, text)
        };
        let mut kinds = HashSet::new();
        let samples = unclear.iter().filter(|job| kinds.insert(kind(job)));
        let samples = Vec::from_iter(samples.take(MAX_PATH_LOOKUPS));
        let ids = Vec::from_iter(samples.iter().map(|job| job.id));
        let cluster = self.cluster_name().await?;
        let runs = self.call(|server| accounting::typed_output_names(server, &cluster, &ids));
        let runs = runs.await?;
        let typed_for = |job: &Job| {
            let mut runs = runs.iter();
            runs.find(|run| run.raw_id == job.raw_id && Some(run.submit_time) == job.submit_time)
        };
        let typed = samples
            .into_iter()
            .filter_map(|job| Some((kind(job), &typed_for(job)?.names)));
        let typed = HashMap::<_, _>::from_iter(typed);
        let before = unclear.len();
        unclear.retain_mut(|job| {
            let names = typed.get(&kind(job));
            !names.is_some_and(|names| jobs::settle_by_typed_names(job, release, names))
        });
        Ok(unclear.len() < before)
    }

    /// slurmrestd cuts the list of an array's pending tasks off after 64 characters.
    async fn list_all_tasks(&self, jobs: &mut [Job], others: &HashSet<JobId>) -> Result<()> {
        let cut: Vec<&Job> = jobs.iter().filter(|job| is_cut(job)).collect();
        if cut.is_empty() {
            return Ok(());
        }
        let whole_lists = self.pending_tasks(&cut).await?;
        let mut with_own_record = others.clone();
        with_own_record.extend(jobs.iter().map(|job| job.id));
        for job in jobs.iter_mut().filter(|job| is_cut(job)) {
            let array = job.raw_id;
            let whole = whole_lists.get(&array).filter(|whole| !whole.is_empty());
            let (Some(start), Some(whole)) = (&job.array_tasks, whole) else {
                continue;
            };
            // The two lists are from different moments, so the job's own reply wins where it can.
            let last = ArrayTasks::indices_in(Some(start)).last();
            let rest = whole.iter().copied().filter(|&index| {
                Some(index) > last && !with_own_record.contains(&JobId::Task { array, index })
            });
            let all = ArrayTasks::from_indices(start.iter().chain(rest), start.max_running());
            job.array_tasks = all.or(job.array_tasks.take());
        }
        Ok(())
    }

    /// The whole lists of tasks in these shared records. `jobs/state` is never behind, as accounting
    /// may be, but it is too dear for long lists.
    async fn pending_tasks(&self, shared: &[&Job]) -> Result<TaskLists> {
        let numbers = Vec::from_iter(BTreeSet::from_iter(shared.iter().map(|job| job.raw_id)));
        let queue = finder::queue_size(self).await;
        if queue.is_ok_and(|queue| !queue.has_affordable_states()) {
            let recorded = self.recorded_pending_tasks(shared).await?;
            let tasks = recorded.values().map(|tasks| tasks.len() as u64).sum();
            if !Size::of_plain_jobs(tasks).has_affordable_states() {
                return Ok(recorded);
            }
        }
        let mut lists = TaskLists::new();
        for batch in numbers.chunks(polling::MAX_NAMED_ARRAYS) {
            let rows = self.call_if_supported(|server| polling::states_of(server, batch));
            let Some(rows) = rows.await?.flatten() else {
                return self.recorded_pending_tasks(shared).await;
            };
            // Some releases send a row for each pending task, and some one row for all.
            for row in rows.iter().filter(|row| row.state == JobState::Pending) {
                let indices = lists.entry(row.id.base()).or_default();
                indices.extend(row.id.task_index());
                indices.extend(ArrayTasks::indices_in(row.tasks.as_ref()));
            }
        }
        Ok(lists)
    }

    /// The same from accounting. It waits for the record of an array that was submitted just now.
    async fn recorded_pending_tasks(&self, shared: &[&Job]) -> Result<TaskLists> {
        let ids: Vec<JobId> = shared.iter().map(|job| job.id).collect();
        let mut lists = TaskLists::new();
        for _ in 0..RECORDING_DELAY_SECONDS {
            for record in self.uncached().runs_of(&ids, Steps::Skip).await? {
                if shared.iter().any(|job| is_present_run(&record, job)) {
                    let indices = ArrayTasks::indices_in(record.array_tasks.as_ref());
                    lists.insert(record.raw_id, indices.collect());
                }
            }
            let is_on_its_way = |job: &&Job| {
                let age = Timestamp::now().since(job.submit_time.unwrap_or_default());
                !lists.contains_key(&job.raw_id) && age.as_secs() < RECORDING_DELAY_SECONDS
            };
            if !shared.iter().any(is_on_its_way) {
                break;
            }
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
        Ok(lists)
    }

    /// For a job that a sibling has taken, the controller keeps only a placeholder.
    async fn copy_runs_from_siblings(&self, jobs: &mut [Job]) -> Result<()> {
        let on_siblings = jobs.iter().filter(|job| !job.siblings.is_empty());
        let ids: Vec<JobId> = on_siblings.map(|job| job.id).collect();
        let records = self.runs_of(&ids, Steps::Skip).await?;
        let last_runs: HashMap<JobId, JobRecord> =
            records.into_iter().map(|run| (run.id, run)).collect();
        for job in jobs {
            if let Some(run) = last_runs.get(&job.id)
                && job.siblings.contains(&run.cluster)
                && run.end_time.is_none_or(|end| Some(end) >= job.submit_time)
            {
                copy_run(run, job);
            }
        }
        Ok(())
    }
}

/// Whether the controller's reply has told all about a job.
pub(super) fn is_complete(job: &Job) -> bool {
    job.user.is_some() && !is_cut(job) && job.siblings.is_empty() && !has_unclear_path(job)
}

fn is_cut(job: &Job) -> bool {
    (job.array_tasks.as_ref()).is_some_and(ArrayTasks::is_truncated)
}

fn copy_run(run: &JobRecord, job: &mut Job) {
    let RunState::Job(state) = &run.state else {
        return;
    };
    if job.state == JobState::Unknown {
        job.state = state.clone();
        job.state_flags.retain(|flag| *flag != JobFlag::Revoked);
    }
    job.exit = job.exit.or(run.exit);
    (job.start_time, job.end_time) = (run.start_time, run.end_time);
    job.nodes.clone_from(&run.nodes);
    job.partition.clone_from(&run.partition);
    job.tres_allocated.clone_from(&run.tres_allocated);
}
