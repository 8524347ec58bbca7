//! What each route costs slurmrestd, in CPU time. The figures were measured on 26.05, and only their
//! proportions matter.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::model::{ArrayTasks, Job};

/// Any request, however short its reply, together with what it costs the daemon behind slurmrestd.
const REQUEST: Duration = Duration::from_millis(2);
/// One of the controller's records.
const RECORD: Duration = Duration::from_micros(550);
/// One row of `jobs/state`.
const STATE_ROW: Duration = Duration::from_micros(3);
/// slurmrestd walks a whole list to free each of its entries, so a list also costs this for each
/// million of its length squared.
const MILLION_PAIRS: Duration = Duration::from_micros(2400);
/// What `jobs/state` may cost where it tells more than another route, or where its size is a guess.
const AFFORDABLE: Duration = Duration::from_millis(250);

/// How much there is of a queue, or of one job.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Size {
    /// The entries of `jobs`, where the pending tasks of an array share one.
    pub records: u64,
    /// The entries of `jobs/state`, where each pending task has its own.
    pub rows: u64,
}

impl Size {
    pub const fn of_plain_jobs(count: u64) -> Self {
        Self {
            records: count,
            rows: count,
        }
    }

    pub fn of_records<'a>(records: impl IntoIterator<Item = &'a Job>) -> Self {
        let size = |job: &Job| Self {
            records: 1,
            rows: job.array_tasks.as_ref().map_or(1, ArrayTasks::count),
        };
        records.into_iter().map(size).sum()
    }

    /// The cost of all its records in one reply.
    pub fn records_cost(self) -> Duration {
        list(RECORD, self.records)
    }

    /// The cost of all its states in one reply.
    pub fn states_cost(self) -> Duration {
        list(STATE_ROW, self.rows)
    }

    /// Whether its states cost much less than its records, so that a few of those can be read too.
    pub fn has_cheap_states(self) -> bool {
        (self.states_cost() - REQUEST) * 2 <= self.records_cost()
    }

    pub fn has_affordable_states(self) -> bool {
        self.states_cost() <= AFFORDABLE
    }
}

impl std::iter::Sum for Size {
    fn sum<I: Iterator<Item = Self>>(sizes: I) -> Self {
        sizes.fold(Self::default(), |sum, size| Self {
            records: sum.records.saturating_add(size.records),
            rows: sum.rows.saturating_add(size.rows),
        })
    }
}

/// The cost of reading so many jobs one by one, which have so many records together.
pub(crate) fn reading(jobs: usize, records: usize) -> Duration {
    times(REQUEST, jobs as u64) + times(RECORD, records as u64)
}

fn list(entry: Duration, length: u64) -> Duration {
    let pairs = times(MILLION_PAIRS, length.saturating_mul(length) / 1_000_000);
    REQUEST + times(entry, length) + pairs
}

fn times(cost: Duration, count: u64) -> Duration {
    cost * count.try_into().unwrap_or(u32::MAX)
}
