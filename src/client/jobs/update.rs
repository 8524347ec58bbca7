//! Changing, holding and releasing jobs, record by record.

use crate::{
    Client, Error, ErrorKind, Result,
    client::Writes,
    dialect::jobs::update::{self as dialect, Update},
    model::{Job, JobId, JobSettings, Limit, Outcomes, TimeChange},
    transport::errno,
};

/// How many of the records that refused an update its error names.
const MAX_NAMED: usize = 5;

/// # Changing a job
impl Client {
    /// Changes a job, or every part of it that has not ended: `scontrol update JobId=...`.
    ///
    /// ```no_run
    /// # async fn run(slurm: slurmrest::Client) -> slurmrest::Result<()> {
    /// use slurmrest::model::{JobSettings, TimeSpan};
    ///
    /// let settings = JobSettings::default().time_limit(TimeSpan::from_mins(30)).comment("short");
    /// slurm.change_job(42, &settings).await?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`hold_job`](Self::hold_job). [`Permission`](ErrorKind::Permission) for what only an
    /// operator may do, such as raising a running job's time limit. [`Rejected`](ErrorKind::Rejected) for an
    /// unknown name, or a setting that a running job cannot change. After a refusal, the other
    /// settings and the other tasks [may have changed](Error::may_have_applied).
    /// [`InvalidInput`](ErrorKind::InvalidInput) for adding to or subtracting from the time limit of
    /// a job that has none, or that has several records.
    #[doc(alias = "scontrol")]
    #[doc(alias = "update_job")]
    pub async fn change_job(&self, id: impl Into<JobId>, settings: &JobSettings) -> Result<()> {
        let id = id.into();
        let outcome = Box::pin(self.apply_settings(id, settings)).await;
        self.explain_failure(outcome, "change", id).await
    }

    /// Keeps a job, or every part of it, from starting: `scontrol hold`.
    ///
    /// ```no_run
    /// # async fn run(slurm: slurmrest::Client) -> slurmrest::Result<()> {
    /// slurm.hold_job(42).await?;
    /// slurm.release_job(42).await?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`Rejected`](ErrorKind::Rejected) for a job that has ended. From Slurm 24.05,
    /// [`Unsupported`](ErrorKind::Unsupported) for a task that still shares its
    /// [record](Job::array_tasks), and for a job of a federation. An array takes a request for each
    /// record, so after a failure some tasks [may be held](Error::may_have_applied).
    #[doc(alias = "scontrol")]
    pub async fn hold_job(&self, id: impl Into<JobId>) -> Result<()> {
        let id = id.into();
        let outcome = Box::pin(self.update_each_record(id, Update::Hold)).await;
        self.explain_failure(outcome, "hold", id).await
    }

    /// Lets a held job start: `scontrol release`.
    ///
    /// # Errors
    ///
    /// As for [`hold_job`](Self::hold_job). [`Permission`](ErrorKind::Permission) if an
    /// administrator held the job and this user is not one.
    #[doc(alias = "scontrol")]
    pub async fn release_job(&self, id: impl Into<JobId>) -> Result<()> {
        let id = id.into();
        let outcome = Box::pin(self.update_each_record(id, Update::Release)).await;
        self.explain_failure(outcome, "release", id).await
    }

    async fn apply_settings(&self, id: JobId, settings: &JobSettings) -> Result<()> {
        settings.check()?;
        let secrets = self.secrets().await?;
        if let Some((key, _)) = settings.texts().find(|(_, text)| secrets.are_in(text)) {
            return Err(Error::invalid_input(format!(
                "the {key} holds a Slurm token, which Slurm would store with the job"
            )));
        }
        let mut _turn = None;
        if let Some(change) = settings.time_limit.filter(|change| change.is_relative()) {
            _turn = Some(self.lock(Writes::TimeLimits).await?);
            self.check_relative_limit(id, change).await?;
        }
        let mut others = settings.clone();
        let throttle = others.array_throttle.take();
        if let Some(tasks) = throttle {
            self.set_throttle(id, tasks).await?;
        }
        if others == JobSettings::default() {
            return Ok(());
        }
        let outcome = self.update_each_record(id, Update::Change(&others)).await;
        outcome.map_err(|error| {
            let may_have_applied = throttle.is_some() || error.may_have_applied();
            error.with_may_have_applied(may_have_applied)
        })
    }

    /// As for scontrol, the id must stand for one record, since each has a limit of its own.
    async fn check_relative_limit(&self, id: JobId, change: TimeChange) -> Result<()> {
        match (id, &self.current_records(id).await?[..]) {
            (JobId::Plain(_) | JobId::Task { .. }, [record]) => {
                change.applied_to(record.time_limit).map(drop)
            }
            (JobId::Component { .. }, _) => Err(Error::invalid_input(
                "Slurm does not add to or subtract from the limit of a component; give the new limit \
                 itself",
            )),
            _ => Err(Error::invalid_input(
                "its tasks or components each have their own time limit; name one of them, or \
                 give the new limit itself",
            )),
        }
    }

    async fn set_throttle(&self, id: JobId, tasks: Limit<u32>) -> Result<()> {
        let records = self.unfinished_records(id).await?;
        let is_of_array = |job: &Job| job.id.is_task() || job.array_tasks.is_some();
        // Slurm would report success, and do nothing.
        if !id.is_plain() || !(records.iter()).all(|job| is_of_array(job) && id.includes(job.id)) {
            return Err(Error::invalid_input(
                "only a whole array has a throttle; give the id that submitting it returned",
            ));
        }
        let update = Update::Throttle(tasks);
        self.call(|server| dialect::send(server, id, &records[0], update))
            .await
    }

    /// As scontrol does, this goes on after a record refuses.
    async fn update_each_record(&self, id: JobId, update: Update<'_>) -> Result<()> {
        let mut outcomes = Outcomes::default();
        let (shared, mut others): (Vec<Job>, _) = (self.unfinished_records(id).await?.into_iter())
            .partition(|record| record.array_tasks.is_some());
        let mut result = self.update_all(id, &shared, update, &mut outcomes).await;
        // Tasks may have left the shared record after it was read, and before it was updated.
        if result.is_ok() && !shared.is_empty() && id.is_plain() {
            result = self.current_records(id).await.map(|records| {
                others = records;
                others.retain(|job| job.array_tasks.is_none() && !job.state.has_ended());
            });
        }
        if result.is_ok() {
            result = self.update_all(id, &others, update, &mut outcomes).await;
        }
        if let Err(error) = result {
            outcomes.failed.insert(0, (id, error));
        }
        summarise(outcomes)
    }

    /// Fails only for a cause that would make the remaining records fail too.
    async fn update_all(
        &self,
        id: JobId,
        records: &[Job],
        update: Update<'_>,
        outcomes: &mut Outcomes<JobId>,
    ) -> Result<()> {
        for record in records {
            let sent = self.call(|server| dialect::send(server, id, record, update));
            let is_one_of_many = record.id != id;
            match sent.await {
                Err(error) if is_one_of_many && is_over(&error) => {}
                Err(error) if !is_refusal(&error) => return Err(error),
                outcome => outcomes.extend([(record.id, outcome)]),
            }
        }
        Ok(())
    }

    async fn unfinished_records(&self, id: JobId) -> Result<Vec<Job>> {
        let mut records = self.current_records(id).await?;
        records.retain(|record| !record.state.has_ended());
        if records.is_empty() {
            return Err(Error::new(ErrorKind::Rejected, "it has already ended"));
        }
        Ok(records)
    }
}

fn is_refusal(error: &Error) -> bool {
    matches!(error.kind(), ErrorKind::Rejected | ErrorKind::Permission)
}

/// Whether the record has ended since it was read.
fn is_over(error: &Error) -> bool {
    error.slurm_number() == Some(errno::JOB_FINISHED)
}

/// Returns the first failure. If some records did change, it also names those that did not.
fn summarise(outcomes: Outcomes<JobId>) -> Result<()> {
    let changed = outcomes.succeeded.len();
    let failed = outcomes.failed.iter().map(|(id, _)| id.to_string());
    let mut named = Vec::from_iter(failed.take(MAX_NAMED));
    if outcomes.failed.len() > MAX_NAMED {
        named.push("others".into());
    }
    outcomes.into_result().map(drop).map_err(|error| {
        if changed == 0 {
            return error;
        }
        let named = named.join(", ");
        error.context(format!("{changed} of its records changed, but not {named}"))
    })
}
