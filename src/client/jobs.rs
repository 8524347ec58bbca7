//! Reading, submitting and steering jobs.

use super::Client;
use crate::{
    Error, ErrorKind, Result,
    dialect::{self, jobs::control},
    model::{Job, JobId, JobSpec, Release, Signal},
};

impl Client {
    /// Every job that the controller holds, hidden partitions' included: `scontrol -a show job`.
    ///
    /// On a large site this is many megabytes. To follow jobs, use the [watcher](Self::watcher).
    pub async fn jobs(&self) -> Result<Vec<Job>> {
        self.call(dialect::jobs::list).await
    }

    /// The controller's records of one job, in order of id: `scontrol show job ID`.
    ///
    /// That is one record, unless `id` is a whole array or heterogeneous job. The error is
    /// [`NotFound`](ErrorKind::NotFound) also for a job that ended some minutes ago.
    pub async fn job(&self, id: impl Into<JobId>) -> Result<Vec<Job>> {
        let id = id.into();
        let mut records = self.records_covering(id).await?;
        if let (JobId::Task { index, .. }, [shared]) = (id, &mut records[..])
            && shared
                .array_tasks
                .take_if(|tasks| tasks.contains(index) == Some(true))
                .is_some()
        {
            shared.id = id;
        }
        records.sort_by_key(|record| (record.array_tasks.is_some(), record.id));
        Ok(records)
    }

    /// Submits a batch job: `sbatch`.
    ///
    /// The request is never sent twice. If its reply is lost, the error says that it
    /// [may have applied](Error::may_have_applied): look for the job before submitting it again.
    ///
    /// ```no_run
    /// # async fn run(slurm: slurmrest::Client) -> slurmrest::Result<()> {
    /// use slurmrest::model::JobSpec;
    ///
    /// let job = slurm.submit(JobSpec::script("#!/bin/sh\nhostname").partition("debug")).await?;
    /// # Ok(()) }
    /// ```
    pub async fn submit(&self, spec: JobSpec) -> Result<JobId> {
        let submission = spec.resolve()?;
        let release = self.release_if_needed().await?;
        let reply = self
            .call(|api| dialect::jobs::submit(api, release, &submission))
            .await;
        let no_id =
            || Error::new(ErrorKind::Decode, "the reply has no job id").with_may_have_applied(true);
        reply.and_then(|id| id.ok_or_else(no_id)).map_err(|error| {
            let outcome = match error.may_have_applied() {
                true => "the job may exist",
                false => "the job was not submitted",
            };
            error.context(outcome)
        })
    }

    /// Cancels a job, a whole array or one task: `scancel`.
    ///
    /// A job that is already over counts as cancelled. A refusal is an error on every release.
    pub async fn cancel(&self, id: impl Into<JobId>) -> Result<()> {
        let id = id.into();
        let outcome = self.send_signal(id, Signal::KILL).await;
        outcome.map_err(|error| error.context(format_args!("cannot cancel job {id}")))
    }

    /// Sends a signal to a running job's script and all its steps: `scancel --full --signal`.
    pub async fn signal(&self, id: impl Into<JobId>, signal: Signal) -> Result<()> {
        let id = id.into();
        let outcome = self.send_signal(id, signal).await;
        outcome.map_err(|error| error.context(format_args!("cannot signal job {id}")))
    }

    /// Keeps a job, or every part of it, from starting: `scontrol hold`.
    ///
    /// From v0.0.39 a task that still shares its [record](Job::array_tasks) cannot be held alone.
    pub async fn hold_job(&self, id: impl Into<JobId>) -> Result<()> {
        let id = id.into();
        let outcome = self.set_hold(id, true).await;
        outcome.map_err(|error| error.context(format_args!("cannot hold job {id}")))
    }

    /// Lets a [held](Self::hold_job) job start: `scontrol release`.
    pub async fn release_job(&self, id: impl Into<JobId>) -> Result<()> {
        let id = id.into();
        let outcome = self.set_hold(id, false).await;
        outcome.map_err(|error| error.context(format_args!("cannot release job {id}")))
    }

    /// Sends a running or finished job back to the queue: `scontrol requeue`. It needs Slurm 26.05.
    pub async fn requeue(&self, id: impl Into<JobId>) -> Result<()> {
        let id = id.into();
        let outcome = self.call(|api| control::requeue(api, id)).await;
        outcome.map_err(|error| error.context(format_args!("cannot requeue job {id}")))
    }

    async fn send_signal(&self, mut id: JobId, signal: Signal) -> Result<()> {
        if !control::signal_takes(&*self.api().await?, id) {
            id = control::sole_number(id, &self.uncached().records_covering(id).await?)?;
        }
        let release = self.release_if_needed().await?;
        self.call(|api| control::signal(api, release, id, signal))
            .await
    }

    async fn set_hold(&self, id: JobId, is_held: bool) -> Result<()> {
        let records = self.uncached().records_covering(id).await?;
        if records.iter().all(|record| record.state.has_ended()) {
            return Err(Error::new(ErrorKind::Rejected, "it has already ended"));
        }
        for target in control::hold_targets(&*self.api().await?, id, &records)? {
            self.call(|api| control::set_hold(api, id, target, is_held))
                .await?;
        }
        Ok(())
    }

    /// At least one record.
    async fn records_covering(&self, id: JobId) -> Result<Vec<Job>> {
        let unknown = format!("the controller has no job {id}");
        let mut records = match self
            .call(|api| dialect::jobs::by_number(api, id.base()))
            .await
        {
            Err(error) if error.kind() == ErrorKind::NotFound => return Err(error.context(unknown)),
            outcome => outcome?,
        };
        records.retain(|record| record.covers(id));
        // A task with a record of its own is not also in the part of a list that was cut off.
        if let (JobId::Task { .. }, [_, _, ..]) = (id, &records[..]) {
            records.retain(|record| record.id == id);
        }
        match records.is_empty() {
            true => Err(Error::new(ErrorKind::NotFound, unknown)),
            false => Ok(records),
        }
    }

    async fn release_if_needed(&self) -> Result<Option<Release>> {
        match dialect::jobs::depends_on_release(&*self.api().await?) {
            true => self.release().await.map(Some),
            false => Ok(None),
        }
    }
}
