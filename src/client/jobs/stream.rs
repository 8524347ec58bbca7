//! Reading the controller's jobs one at a time, as they arrive.

use std::{
    collections::HashSet,
    mem,
    sync::{Arc, Mutex},
};

use futures_util::{FutureExt, Stream, StreamExt, TryStreamExt, stream};
use tokio::sync::mpsc::{self, Sender};

use super::completion::is_complete;
use crate::{
    Client, Error, ErrorKind, Result, dialect,
    model::{Job, JobId},
    server::Server,
    sync::lock,
};

/// How far the stream reads ahead. A batch is what one read from the network holds: up to 50 jobs.
const BATCHES_AHEAD: usize = 8;

/// # Streaming the queue
impl Client {
    /// The same [`jobs`](Self::jobs) in no particular order, each as soon as it has arrived.
    ///
    /// The reply is read at your pace, a few hundred jobs ahead at most. Your time does not count
    /// towards the [timeout](crate::ClientBuilder::timeout), and your other calls do not wait for
    /// the stream's connection. Dropping the stream ends the request.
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
    /// Once a job has arrived, the request is not retried. [`Unavailable`](ErrorKind::Unavailable)
    /// if the stream is left unread for as long as the timeout, or a proxy gives up on it sooner.
    #[doc(alias = "squeue")]
    pub fn stream_jobs(&self) -> impl Stream<Item = Result<Job>> + Send + Unpin + use<> {
        let client = self.clone();
        let start = async move {
            let (sender, mut receiver) = mpsc::channel(BATCHES_AHEAD);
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
    async fn send_jobs(&self, sender: &Sender<Vec<Job>>) -> Result<Vec<Job>> {
        let arrived = Arc::new(Mutex::new(Arrived::default()));
        let describe = |server: &Server| {
            if !lock(&arrived).is_empty() {
                let message = "slurmrestd was upgraded while jobs were listed; list them again";
                return Err(Error::new(ErrorKind::Unavailable, message));
            }
            let (arrived, sender) = (Arc::clone(&arrived), sender.clone());
            let take_rows = move |jobs| {
                let complete = lock(&arrived).keep_incomplete(jobs);
                send_any(sender.clone(), complete).boxed()
            };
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

async fn send_any(sender: Sender<Vec<Job>>, jobs: Vec<Job>) {
    if !jobs.is_empty() {
        // If the stream has been dropped, its task is about to end.
        _ = sender.send(jobs).await;
    }
}
