//! Keeps a caller that polls all states from asking for them just after a large array has come.

use super::{Counters, Size};
use crate::Client;

/// The readings of the counters that one caller has made.
#[derive(Debug, Default)]
pub(crate) struct Growth {
    last: Option<Counters>,
    /// The last one from before the controller counted its jobs.
    before_count: Option<Counters>,
}

impl Growth {
    /// Whether jobs may have been submitted since the last call.
    pub async fn has_new_jobs(&mut self, client: &Client) -> bool {
        let before = self.last;
        let is_same = |(before, now): (Counters, Counters)| {
            now.is_comparable_with(&before) && now.tasks_submitted == before.tasks_submitted
        };
        !before.zip(self.read(client).await).is_some_and(is_same)
    }

    /// The records that the caller knows, with all the rows that the queue may have now. New jobs
    /// have rows too, and so do those that are hidden from the caller.
    pub async fn size(&mut self, client: &Client, known: Size) -> Size {
        let Some((now, before)) = self.read(client).await.zip(self.before_count) else {
            return known;
        };
        let rows = known.rows.max(now.unfinished);
        let rows = now.grown(Size { rows, ..known }, &before).rows;
        Size { rows, ..known }
    }

    async fn read(&mut self, client: &Client) -> Option<Counters> {
        let now = Counters::read(client).await.ok()?;
        let last = self.last.replace(now).unwrap_or(now);
        if self.before_count.is_none() || last.counted != now.counted {
            self.before_count = Some(last);
        }
        Some(now)
    }
}
