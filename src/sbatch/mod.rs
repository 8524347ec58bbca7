//! Submitting a job as `sbatch` does.
//!
//! slurmrestd takes only a finished description of a job. The work that `sbatch` does first is done
//! here: `precedence` gathers the options that `table` defines, `infer`, `tres` and `counts` work
//! out what follows from them, `fields` writes them, and `job` puts it together for the dialect.
//! `limits` explains a refusal, `room` waits in a full queue, and `once` avoids a second job.

mod conflicts;
mod counts;
mod definition;
mod environment;
mod fields;
mod files;
mod hosts;
mod infer;
mod job;
mod limits;
mod named_jobs;
mod once;
mod options;
mod other_schedulers;
mod paths;
mod precedence;
mod process;
mod room;
mod script;
mod site_defaults;
mod table;
mod tokens;
mod tres;
mod values;

use futures_util::future::BoxFuture;
use job::ParsedJob;

use crate::{
    Client, Error, ErrorKind, Result, dialect,
    model::{JobId, JobSpec, Submitted},
    transport::errno,
};

/// # Submitting jobs
impl Client {
    /// Submits a batch job, and returns its id: `sbatch`.
    ///
    /// What the site has to tell the user is only logged, as a `tracing` warning. Use
    /// [`submit_with_messages`](Self::submit_with_messages) to show it.
    ///
    /// ```no_run
    /// # async fn run(slurm: slurmrest::Client) -> slurmrest::Result<()> {
    /// use slurmrest::model::JobSpec;
    ///
    /// let job = slurm.submit(JobSpec::script("#!/bin/sh\nhostname").partition("debug")).await?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// - [`InvalidInput`](ErrorKind::InvalidInput) if the script or an option cannot be read, if
    ///   options contradict each other, or if the job holds a token.
    /// - [`Unsupported`](ErrorKind::Unsupported) if this server cannot take one of the options.
    /// - [`Rejected`](ErrorKind::Rejected) if Slurm or a job_submit plugin refuses the job. The error
    ///   names the [limit](Error::limits), and tells whether the [queue is only full](Error::is_queue_full).
    ///
    /// The request is never sent twice. If its reply is lost, the error says that it
    /// [may have applied](Error::may_have_applied). A program that would then try again should use
    /// [`submit_once`](Self::submit_once) from the start.
    #[doc(alias = "sbatch")]
    pub async fn submit(&self, spec: JobSpec) -> Result<JobId> {
        let job = self.submit_with_messages(spec).await?;
        for remark in job.messages.iter().chain(&job.warnings) {
            tracing::warn!(job = %job.id, ?remark, "the job was submitted with a remark");
        }
        Ok(job.id)
    }

    /// Gives the id of this user's job with the spec's name, and submits it if there is none.
    ///
    /// The script runs once, however many callers race, and wherever one of them is killed and
    /// started again. It looks back 30 days, or as far as [`JobSpec::once_since`] says. A job that has
    /// failed or was cancelled counts too, so a retry needs a name of its own.
    ///
    /// ```no_run
    /// # async fn run(slurm: slurmrest::Client) -> slurmrest::Result<()> {
    /// use slurmrest::model::JobSpec;
    ///
    /// let job = slurm.submit_once(JobSpec::command("./simulate 7").name("sweep3-seed7")).await?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`submit`](Self::submit), and after any error it is safe to call it again.
    ///
    /// - [`InvalidInput`](ErrorKind::InvalidInput) if the job is given no name.
    /// - [`Unavailable`](ErrorKind::Unavailable) while slurmdbd is down.
    /// - [`Unsupported`](ErrorKind::Unsupported) at a site without accounting, and for a job with
    ///   `--deadline` or `--uid`.
    #[doc(alias = "idempotent")]
    pub async fn submit_once(&self, spec: JobSpec) -> Result<JobId> {
        self.submit(spec.once()).await
    }

    /// Submits a batch job, and also returns what `sbatch` would print on standard error.
    ///
    /// ```no_run
    /// # async fn run(slurm: slurmrest::Client) -> slurmrest::Result<()> {
    /// use slurmrest::model::JobSpec;
    ///
    /// let job = slurm.submit_with_messages(JobSpec::command("./simulate")).await?;
    /// for message in job.messages.iter().chain(&job.warnings) {
    ///     eprintln!("job {}: {}", job.id, slurmrest::printable(message));
    /// }
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`submit`](Self::submit).
    #[doc(alias = "sbatch", alias = "job_submit_user_msg")]
    pub async fn submit_with_messages(&self, spec: JobSpec) -> Result<Submitted> {
        let is_once = spec.sending.is_once;
        let outcome = self.submit_spec(spec).await;
        outcome.map_err(|error| with_outcome(error, is_once))
    }

    fn submit_spec(&self, spec: JobSpec) -> BoxFuture<'_, Result<Submitted>> {
        Box::pin(async move {
            let (job, warnings) = self.parse_job(spec).await?;
            let mut submitted = match self.attempt(&job).await {
                Ok(submitted) => submitted,
                Err(error) => {
                    let error = limits::explain(self, &job, error).await;
                    match job.spec.sending.wait_for_room {
                        Some(patience) if error.is_queue_full() => {
                            room::wait(self, &job, patience, error).await?
                        }
                        _ => return Err(error),
                    }
                }
            };
            submitted.warnings.extend(warnings);
            Ok(submitted)
        })
    }

    /// The job with the site's defaults, and warnings about it.
    async fn parse_job(&self, spec: JobSpec) -> Result<(ParsedJob, Vec<String>)> {
        let mut job = ParsedJob::new(spec, &self.secrets().await?)?;
        let mut warnings = Vec::new();
        if let Some(list) = job.clusters() {
            warnings.extend(check_clusters(list, &self.cluster_name().await?)?);
        }
        if job.components.iter().any(site_defaults::asks_for_gres) {
            match site_defaults::read(self).await {
                Ok(defaults) => {
                    let apply = |options| site_defaults::apply(defaults, options);
                    warnings.extend(job.components.iter_mut().filter_map(apply));
                }
                // A gateway may let jobs through, but no request for the settings.
                Err(error) => warnings.push(format!(
                    "the job lacks any default --gres-flags of the site, which could not be read: \
                     {error}"
                )),
            }
        }
        Ok((job, warnings))
    }

    /// Submits the job without waiting for room.
    async fn attempt(&self, job: &ParsedJob) -> Result<Submitted> {
        if job.spec.sending.is_once {
            return Box::pin(once::submit(self, job)).await;
        }
        self.send_job(job).await
    }

    async fn send_job(&self, job: &ParsedJob) -> Result<Submitted> {
        let reply = self
            .call(|server| dialect::jobs::submit(server, &job.submission(server.release)?))
            .await?;
        reply.ok_or_else(|| {
            Error::new(ErrorKind::Decode, "the reply has no job id").with_may_have_applied(true)
        })
    }
}

/// Adds to a failure whether the job may exist.
fn with_outcome(error: Error, is_once: bool) -> Error {
    // This number also stands for an outage, which the client has ruled out if it says `Rejected`.
    if error.kind() == ErrorKind::Rejected && error.slurm_number() == Some(errno::UNSPECIFIED) {
        return error.context(
            "the job was not submitted, most likely because the site's job_submit plugin refused \
             it. slurmrestd writes the plugin's reason only to its own log; `sbatch --test-only` \
             on the cluster prints it",
        );
    }
    match (error.may_have_applied(), is_once) {
        (true, true) => error.context("the job may be waiting for this call to be repeated"),
        (true, false) => error.context("the job may exist"),
        (false, _) => error.context("the job was not submitted"),
    }
}

/// A slurmrestd submits only to its own cluster. Gives a warning if the list allows others too.
fn check_clusters(list: &str, own: &str) -> Result<Option<String>> {
    if list.eq_ignore_ascii_case(own) {
        return Ok(None);
    }
    let allows_own =
        |name: &str| name.eq_ignore_ascii_case(own) || name.eq_ignore_ascii_case("all");
    if !list.split(',').any(allows_own) {
        return Err(Error::invalid_input(format!(
            "--clusters={list:.60} does not include {own}, the only cluster that this slurmrestd \
             submits to; use the other cluster's URL, or a cluster file"
        )));
    }
    Ok(Some(format!(
        "--clusters: the job went to {own}, without checking which cluster could start it first"
    )))
}
