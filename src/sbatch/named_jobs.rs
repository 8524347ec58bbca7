//! Accounting's records of a user's jobs with one name, also those that cannot start yet.

use std::time::Duration;

use futures_util::TryStreamExt;
use tokio::time::{Instant, sleep};

use crate::{
    Client, Error, ErrorKind, Result, compat,
    dialect::accounting::{self as dialect, Refusal},
    model::{HistoryFilter, JobId, JobRecord, Timestamp},
};

/// For how long accounting may lack a new job. `CommitDelay` is far less on any site.
const PATIENCE: Duration = Duration::from_secs(60);
const FIRST_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);
/// A search is not narrowed to fewer seconds than this.
const SHORTEST_PERIOD: i64 = 600;

pub(super) struct NamedJobs {
    client: Client,
    cluster: String,
    user: String,
    name: String,
    /// False once slurmrestd has refused the user's name.
    sends_user: bool,
    /// Jobs that ended before this are not searched for again.
    since: Timestamp,
    /// The records from before `since`, where the site does not allow one search for the period.
    earlier: Vec<JobRecord>,
}

impl NamedJobs {
    pub async fn new(client: &Client, name: &str, since: Timestamp) -> Result<Self> {
        if since > Timestamp::now() {
            return Err(Error::invalid_input(format!(
                "{since} is in the future, so no earlier job would be found; give a past time"
            )));
        }
        if client.server().await?.newest("slurmdb").is_none() {
            return Err(Error::unsupported(
                "this slurmrestd has no accounting, so it cannot tell whether a job with this \
                 name has run; submit it plainly, and keep its id",
            ));
        }
        Ok(Self {
            client: client.clone(),
            cluster: client.cluster_name().await?,
            user: client.user_name().await?,
            name: JobRecord::stored_name(name),
            sends_user: true,
            since,
            earlier: Vec::new(),
        })
    }

    pub async fn records(&mut self) -> Result<Vec<JobRecord>> {
        let mut records = self.search().await?;
        records.retain(|record| self.matches(record));
        Ok(records)
    }

    /// Waits until accounting has a job that was just submitted.
    pub async fn records_including(&mut self, job: JobId) -> Result<Vec<JobRecord>> {
        let release = self.client.server().await?.release;
        let is_late = release.has(compat::JOBS_RECORDED_LATE);
        let mut pause = if is_late { LONGEST_PAUSE } else { FIRST_PAUSE };
        let deadline = Instant::now() + PATIENCE;
        while Instant::now() < deadline {
            self.client.wait_for(sleep(pause)).await?;
            let records = self.records().await?;
            if records.iter().any(|record| record.raw_id == job.base()) {
                return Ok(records);
            }
            pause = LONGEST_PAUSE.min(pause * 2);
        }
        Err(Error::new(
            ErrorKind::Rejected,
            format!(
                "after {PATIENCE:?} accounting did not list job {job} under its user and name, so \
                 it cannot tell whether an earlier one exists. Try again if `sdiag` shows that \
                 slurmdbd is behind. Otherwise the site does not record jobs, or renames them"
            ),
        ))
    }

    /// slurmdbd ignores letter case.
    fn matches(&self, record: &JobRecord) -> bool {
        let is_own = |owner: &String| owner.eq_ignore_ascii_case(&self.user);
        record.name == self.name && record.user.as_ref().is_some_and(is_own)
    }

    async fn search(&mut self) -> Result<Vec<JobRecord>> {
        let mut start = self.since;
        loop {
            let user = self.sends_user.then_some(self.user.as_str());
            let search =
                |server: &_| dialect::named(server, &self.cluster, user, &self.name, start);
            let error = match self.client.call(search).await {
                Ok(records) => {
                    self.read_earlier(start).await?;
                    return Ok([&self.earlier[..], &records].concat());
                }
                Err(error) => error,
            };
            let half = (Timestamp::now().unix() - start.unix()) / 2;
            match Refusal::of(&error) {
                Some(Refusal::UnknownUser) if self.sends_user => self.sends_user = false,
                Some(Refusal::TooWide) if half >= SHORTEST_PERIOD => {
                    start = Timestamp::from_unix(start.unix() + half).ok_or(error)?;
                }
                _ => return Err(error.context("cannot tell whether a job with this name exists")),
            }
        }
    }

    /// Reads the jobs that ended before this time. Such a search has an end, so it misses those that
    /// were cancelled before they could start.
    async fn read_earlier(&mut self, until: Timestamp) -> Result<()> {
        if self.since < until {
            let filter = HistoryFilter::default().user(&self.user).name(&self.name);
            let history = self.client.history(filter.since(self.since).until(until));
            let mut records: Vec<_> = history.try_collect().await?;
            records.retain(|record| record.end_time.is_some());
            self.earlier.extend(records);
            self.since = until;
        }
        Ok(())
    }
}
