//! Reading the controller's jobs: all at once, or one at a time as they arrive.

use std::{
    collections::HashSet,
    mem,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use futures_util::{Stream, StreamExt, TryStreamExt, stream};
use tokio::sync::mpsc::{self, UnboundedSender};

use super::{completion::is_complete, sort, those_covering};
use crate::{
    Client, Error, ErrorKind, Result, dialect,
    model::{Job, JobFilter, JobId},
    server::Server,
};

/// # Reading the queue
impl Client {
    /// Every job that the controller holds, in order of id: `squeue --all --states=all`.
    ///
    /// On a large site this is many megabytes. To follow jobs, use the [watcher](Self::watcher).
    /// To go through them without keeping them all, use [`stream_jobs`](Self::stream_jobs).
    ///
    /// ```no_run
    /// # async fn run(slurm: slurmrest::Client) -> slurmrest::Result<()> {
    /// for job in slurm.jobs().await? {
    ///     println!("{} is {}", job.id, job.state);
    /// }
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`Unavailable`](ErrorKind::Unavailable) while the controller is down. Jobs that the site hides
    /// from this user are left out, with no error.
    #[doc(alias = "squeue")]
    pub async fn jobs(&self) -> Result<Vec<Job>> {
        let mut jobs = self.call(dialect::jobs::list).await?;
        self.complete(&mut jobs).await;
        sort(&mut jobs);
        Ok(jobs)
    }

    /// Some of the [`jobs`](Self::jobs). slurmrestd has no filters, so this costs as much as all.
    ///
    /// ```no_run
    /// # async fn run(slurm: slurmrest::Client) -> slurmrest::Result<()> {
    /// use slurmrest::model::{JobFilter, JobState};
    ///
    /// let filter = JobFilter::default().user("ada").state(JobState::Pending);
    /// let waiting = slurm.jobs_matching(filter).await?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`jobs`](Self::jobs). [`Unsupported`](ErrorKind::Unsupported) if the filter names a
    /// user, and neither slurmrestd's host nor accounting can tell whether some job is theirs.
    #[doc(alias = "squeue")]
    pub async fn jobs_matching(&self, filter: JobFilter) -> Result<Vec<Job>> {
        let mut jobs = self.jobs().await?;
        self.require_decided_owners(&filter, &jobs).await?;
        jobs.retain(|job| filter.matches(job) == Some(true));
        Ok(jobs)
    }

    /// The controller's records of one job, in order of id: `scontrol show job ID`.
    ///
    /// That is one record, unless `id` is a whole array or heterogeneous job. See also
    /// [the other ways to look up a job](Self#looking-up-a-job).
    ///
    /// ```no_run
    /// # async fn run(slurm: slurmrest::Client) -> slurmrest::Result<()> {
    /// for record in slurm.job(42).await? {
    ///     println!("{} writes to {:?}", record.id, record.standard_output);
    /// }
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`NotFound`](ErrorKind::NotFound), also for a job that ended some minutes ago.
    /// [`find_job`](Self::find_job) finds those too.
    #[doc(alias = "scontrol")]
    pub async fn job(&self, id: impl Into<JobId>) -> Result<Vec<Job>> {
        let id = id.into();
        let mut records = self.records_numbered_as(id).await?;
        self.complete(&mut records).await;
        let mut records = those_covering(id, records)?;
        if let (JobId::Task { index, .. }, [shared]) = (id, &mut records[..])
            && shared
                .array_tasks
                .take_if(|tasks| tasks.contains(index) == Some(true))
                .is_some()
        {
            shared.id = id;
            dialect::jobs::set_task_in_output_paths(shared);
        }
        sort(&mut records);
        Ok(records)
    }

    /// The same [`jobs`](Self::jobs) in no particular order, each as soon as it has arrived.
    ///
    /// The reply is read at the server's pace, so a slow consumer holds no connection. Jobs that it
    /// has not yet taken wait in memory. Dropping the stream ends the request.
    ///
    /// ```no_run
    /// # async fn run(slurm: slurmrest::Client) -> slurmrest::Result<()> {
    /// use futures_util::TryStreamExt;
    ///
    /// let (mut jobs, mut cpus) = (slurm.stream_jobs(), 0);
    /// while let Some(job) = jobs.try_next().await? {
    ///     cpus += job.cpus;
    /// }
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`jobs`](Self::jobs). An error is the last item, and means that jobs may be missing.
    /// Once a job has arrived, the request is not retried.
    #[doc(alias = "squeue")]
    pub fn stream_jobs(&self) -> impl Stream<Item = Result<Job>> + Send + Unpin + use<> {
        let client = self.clone();
        let start = async move {
            let (sender, mut receiver) = mpsc::unbounded_channel();
            let task = tokio::spawn(async move {
                tokio::select! {
                    () = sender.closed() => Ok(Vec::new()),
                    last_jobs = client.send_jobs(&sender) => last_jobs,
                }
            });
            let last_jobs = async {
                task.await.map_err(|error| {
                    let message = "the listing of jobs was interrupted";
                    Error::new(ErrorKind::Unavailable, message).with_source(error)
                })?
            };
            let early_jobs = stream::poll_fn(move |context| receiver.poll_recv(context));
            early_jobs.map(Ok).chain(stream::once(last_jobs))
        };
        let batches = stream::once(start).flatten();
        let jobs = batches.map_ok(|batch| stream::iter(batch).map(Ok));
        jobs.try_flatten().boxed()
    }

    /// Sends on the jobs that are complete as they arrive, and returns the others.
    async fn send_jobs(&self, sender: &UnboundedSender<Vec<Job>>) -> Result<Vec<Job>> {
        let arrived = Arc::new(Mutex::new(Arrived::default()));
        let describe = |server: &Server| {
            if !lock(&arrived).is_empty() {
                let message = "slurmrestd was upgraded while jobs were listed; list them again";
                return Err(Error::new(ErrorKind::Unavailable, message));
            }
            let (arrived, sender) = (Arc::clone(&arrived), sender.clone());
            let take_rows = move |jobs| _ = sender.send(lock(&arrived).keep_incomplete(jobs));
            Ok(dialect::jobs::list(server)?.take_rows(take_rows))
        };
        let last_jobs = self.call(describe).await?;
        let mut arrived = mem::take(&mut *lock(&arrived));
        arrived.kept.extend(last_jobs);
        self.complete_beside(&mut arrived.kept, &arrived.sent).await;
        Ok(arrived.kept)
    }
}

#[derive(Default)]
struct Arrived {
    /// The jobs that need another request, which is made once for them all.
    kept: Vec<Job>,
    sent: HashSet<JobId>,
}

impl Arrived {
    fn is_empty(&self) -> bool {
        self.kept.is_empty() && self.sent.is_empty()
    }

    /// Returns the complete ones.
    fn keep_incomplete(&mut self, mut jobs: Vec<Job>) -> Vec<Job> {
        self.kept
            .extend(jobs.extract_if(.., |job| !is_complete(job)));
        self.sent.extend(jobs.iter().map(|job| job.id));
        jobs
    }
}

fn lock(arrived: &Mutex<Arrived>) -> MutexGuard<'_, Arrived> {
    arrived.lock().unwrap_or_else(PoisonError::into_inner)
}
