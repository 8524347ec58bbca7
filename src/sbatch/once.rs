//! Submits a job unless its user has one with that name.
//!
//! Slurm has no conditional submission. So a job is first submitted as a *draft*, which cannot start
//! because its begin time is far in the future. Accounting hears of jobs in order, so once it has a
//! caller's draft it has every earlier job too. All callers therefore agree on the earliest draft.
//! They give that one its real begin time, and cancel the others.
//!
//! Any caller may take any of these steps, so it does not matter where one of them was killed. A
//! hold would not do in place of the begin time: Slurm does not check whether a held job can run.

use std::{cmp::Reverse, collections::BTreeSet, time::Duration};

use super::{job::ParsedJob, named_jobs::NamedJobs};
use crate::{
    Client, Error, ErrorKind, Result,
    dialect::jobs::update::{self, Update},
    finder::{self, reuse},
    model::{Job, JobId, JobRecord, JobSettings, Submitted, Timestamp},
};

/// The begin time of a draft, in the year 2100. Drafts outlive programs, so it must never change.
const DRAFT_BEGIN: i64 = 4_102_444_807;
/// The controller takes a begin time in the past for now.
const PAST: i64 = 1_000_000;
/// Another draft is needed after a lost reply, or when someone has cancelled the last.
const MAX_DRAFTS: usize = 3;
/// The bytes that accounting has for a job's name.
const LONGEST_NAME: usize = 255;
const LOOK_BACK: Duration = Duration::from_secs(30 * 24 * 3600);

struct Once<'a> {
    client: Client,
    job: &'a ParsedJob,
    named: NamedJobs,
    /// Drafts that accounting lists as pending, and that the controller was seen not to have.
    missing: BTreeSet<u32>,
}

pub(super) async fn submit(client: &Client, job: &ParsedJob) -> Result<Submitted> {
    let client = client.uncached();
    let since = job.spec.sending.once_since;
    let since = since.unwrap_or_else(|| (std::time::SystemTime::now() - LOOK_BACK).into());
    let once = Once {
        named: NamedJobs::new(&client, name_of(job)?, since).await?,
        missing: BTreeSet::new(),
        client,
        job,
    };
    once.submit().await
}

/// The job's name, unless something about the job rules out submitting it once.
fn name_of(job: &ParsedJob) -> Result<&str> {
    let name = job.components[0].name.as_ref().filter(|_| job.is_named);
    let name = name.map(|name| name.0.as_str()).ok_or_else(|| {
        Error::invalid_input("a job that is submitted once is known by its name; give it one")
    })?;
    if name.len() > LONGEST_NAME {
        return Err(Error::invalid_input(format!(
            "accounting keeps only {LONGEST_NAME} bytes of a job's name; choose a shorter one"
        )));
    }
    let has_field = |key| (job.spec.components.iter()).any(|part| part.fields.contains_key(key));
    let problem = if job.components.iter().any(|part| part.deadline.is_some()) {
        "--deadline, which Slurm refuses while the job waits to be chosen; leave it out"
    } else if job.components.iter().any(|part| part.user.is_some()) || has_field("user_id") {
        "--uid; act as that user instead"
    } else if has_field("name") || has_field("begin_time") {
        "its name or begin time as a raw field; set the option instead"
    } else {
        return Ok(name);
    };
    Err(Error::unsupported(format!(
        "a job that is submitted once cannot have {problem}"
    )))
}

impl Once<'_> {
    async fn submit(mut self) -> Result<Submitted> {
        let records = self.named.records().await?;
        if let Some(id) = self.choose(&records).await? {
            return Ok(Submitted::new(id));
        }
        let mut draft = self.job.clone();
        for component in &mut draft.components {
            component.begin = Timestamp::from_unix(DRAFT_BEGIN);
        }
        let mut failure = Error::new(
            ErrorKind::Rejected,
            "the job was cancelled each time before it could start, as Slurm does when a \
             dependency has failed",
        );
        for _ in 0..MAX_DRAFTS {
            match self.client.send_job(&draft).await {
                Ok(own) => match self.choose_beside(own.id).await? {
                    Some(id) if id == own.id => return Ok(own),
                    Some(id) => return Ok(Submitted::new(id)),
                    None => continue,
                },
                Err(error) => failure = error,
            }
            // The reply may have been lost, or another caller's draft may have taken the last place.
            let records = self.named.records().await.unwrap_or_default();
            if let Some(id) = self.choose(&records).await? {
                return Ok(Submitted::new(id));
            }
            if !failure.may_have_applied() {
                break;
            }
        }
        Err(failure)
    }

    /// Chooses once accounting has this caller's draft.
    async fn choose_beside(&mut self, own: JobId) -> Result<Option<JobId>> {
        let error = match self.named.records_including(own).await {
            Ok(records) => match self.choose(&records).await {
                Ok(chosen) => return Ok(chosen),
                Err(error) => error,
            },
            Err(error) => error,
        };
        // After an outage another caller may be starting this draft, so it is left alone.
        let is_outage = matches!(
            error.kind(),
            ErrorKind::Unavailable | ErrorKind::Authentication
        );
        let is_cancelled = !is_outage && self.cancel_draft(own.base()).await;
        Err(error.with_may_have_applied(!is_cancelled))
    }

    /// The job that counts, which can then start. `None` if a new draft is needed.
    async fn choose(&mut self, records: &[JobRecord]) -> Result<Option<JobId>> {
        let (mut drafts, others): (Vec<_>, Vec<_>) =
            (records.iter()).partition(|record| is_draft(record.eligible_time));
        // Accounting may list each component as a job of its own, of which the first counts.
        let order = |record: &&JobRecord| (record.submit_time, Reverse(record.id.base()));
        let newest = others.into_iter().max_by_key(order);
        let mut chosen = newest.map(|record| record.id.base());

        drafts.retain(|record| record.end_time.is_none());
        drafts.sort_by_key(|record| (record.submit_time, record.raw_id));
        for record in drafts {
            let parts = finder::records_of(&self.client, record.raw_id).await?;
            let Some(job) = parts.iter().find(|job| reuse::is_present_run(record, job)) else {
                // It may have run and been purged while accounting was behind. Only records that
                // include a later draft can rule that out.
                if chosen.is_none() && self.missing.insert(record.raw_id) {
                    return Ok(None);
                }
                continue;
            };
            let number = job.id.base();
            if chosen.is_some_and(|chosen| chosen != number) {
                self.cancel_draft(number).await;
            } else if self.let_start(job, &parts).await? {
                chosen = Some(number);
            }
        }
        Ok(chosen.map(JobId::Plain))
    }

    /// Gives each part of a draft its real begin time. Returns false if the draft was cancelled.
    async fn let_start(&self, job: &Job, parts: &[Job]) -> Result<bool> {
        for part in parts.iter().filter(|part| is_waiting_draft(part)) {
            let settings = JobSettings::default().begin(self.begin_of(part));
            let change = Update::Change(&settings);
            let sent = self
                .client
                .call(|server| update::send(server, part.id, part, change));
            let Err(error) = sent.await else { continue };
            // Another caller may have been first, and Slurm refuses to change a job that has started.
            let records = finder::records_of(&self.client, part.raw_id).await?;
            match records.iter().find(|job| job.raw_id == part.raw_id) {
                Some(now) if !is_draft(now.eligible_time) => {}
                Some(now) if now.state.has_ended() => return Ok(false),
                _ => return Err(error.context(format!("cannot let job {} start", part.id))),
            }
        }
        Ok(!is_draft(job.eligible_time) || !job.state.has_ended())
    }

    fn begin_of(&self, part: &Job) -> Timestamp {
        let index = match part.id {
            JobId::Component { offset, .. } => offset as usize,
            _ => 0,
        };
        let asked = (self.job.components.get(index)).and_then(|options| options.begin);
        asked.or(Timestamp::from_unix(PAST)).unwrap_or_default()
    }

    /// Returns whether it was cancelled. If not, the next call with its name tries again.
    async fn cancel_draft(&self, number: u32) -> bool {
        let parts = finder::records_of(&self.client, number).await;
        parts.is_ok_and(|parts| !parts.is_empty() && parts.iter().all(is_waiting_draft))
            && self.client.cancel(number).await.is_ok()
    }
}

fn is_draft(eligible_time: Option<Timestamp>) -> bool {
    eligible_time.is_some_and(|time| time.unix() == DRAFT_BEGIN)
}

fn is_waiting_draft(job: &Job) -> bool {
    is_draft(job.eligible_time) && !job.state.has_ended()
}
