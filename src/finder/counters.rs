//! What `diag` tells of the queue. It takes a few kilobytes on a site of any size.

use serde::{Deserialize, Serialize};

use super::Size;
use crate::{
    Client, Result,
    model::{Diagnostics, Timestamp},
};

/// By how many seconds another caller's reading may be later, or an end be stamped before it shows.
pub(super) const CLOCK_MARGIN: u64 = 60;

/// The counts start again at midnight, when the controller starts, and on `sdiag --reset`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Counters {
    /// The time on the controller's clock.
    pub now: Timestamp,
    pub since: Timestamp,
    /// Jobs that were submitted, with each task of an array counted.
    pub tasks_submitted: u64,
    /// Requests to submit a job, each of which makes one record.
    pub submissions: u64,
    /// Requests to change a job.
    pub updates: u64,
    /// Messages that slurmdbd has yet to get.
    pub database_queue: u64,
    /// The pending and running jobs and tasks, which the controller counts only every 30 s.
    pub unfinished: u64,
    /// When it last did.
    pub counted: Timestamp,
    /// The queue's size as far as these counts tell it.
    pub guess: Size,
}

impl Counters {
    pub async fn read(client: &Client) -> Result<Self> {
        Ok(Self::from(&client.diagnostics().await?))
    }

    /// What a queue may have grown to, which had this size at an earlier reading.
    pub fn grown(&self, size: Size, earlier: &Self) -> Size {
        let has_restarted = self.since != earlier.since;
        let increase =
            |now: u64, before| now.saturating_sub(if has_restarted { 0 } else { before });
        let rows = increase(self.tasks_submitted, earlier.tasks_submitted);
        let records = increase(self.submissions, earlier.submissions).min(rows);
        [size, Size { records, rows }].into_iter().sum()
    }

    /// Whether both readings count from the same time, on a clock that was not set back between them.
    pub fn is_comparable_with(&self, other: &Self) -> bool {
        self.since == other.since && other.now.since(self.now).as_secs() < CLOCK_MARGIN
    }
}

impl From<&Diagnostics> for Counters {
    fn from(diag: &Diagnostics) -> Self {
        let requests = |names: &[&str]| {
            let rpcs = diag.rpcs_by_type.as_ref()?.iter();
            let named = rpcs.filter(|rpc| names.contains(&rpc.name.as_str()));
            Some(named.map(|rpc| rpc.count).fold(0, u64::saturating_add))
        };
        let sum = |counts: &[u32]| counts.iter().copied().map(u64::from).sum::<u64>();
        let tasks_submitted = u64::from(diag.jobs_submitted);
        let submissions = requests(&["REQUEST_SUBMIT_BATCH_JOB", "REQUEST_RESOURCE_ALLOCATION"]);
        let submissions = submissions
            .filter(|&count| count > 0)
            .unwrap_or(tasks_submitted);

        // A large array may have come since the controller counted.
        let ended = sum(&[diag.jobs_completed, diag.jobs_cancelled, diag.jobs_failed]);
        let unfinished = sum(&[diag.jobs_pending, diag.jobs_running]);
        let rows = unfinished.max(tasks_submitted.saturating_sub(ended));
        let sharing_a_record = tasks_submitted.saturating_sub(submissions);
        let with_own_record = submissions.saturating_add(diag.jobs_running.into());
        let records = rows.saturating_sub(sharing_a_record).max(with_own_record);
        Self {
            now: diag.time.unwrap_or_default(),
            since: diag.since.unwrap_or_default(),
            tasks_submitted,
            submissions,
            updates: requests(&["REQUEST_UPDATE_JOB"]).unwrap_or_default(),
            database_queue: diag.database_queue.into(),
            unfinished,
            counted: diag.jobs_counted.unwrap_or_default(),
            guess: Size {
                records: records.min(rows),
                rows,
            },
        }
    }
}
