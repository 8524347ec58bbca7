//! What one look at the whole queue leaves behind, so that later questions need no such look.
//!
//! Accounting can list a user's jobs that have not ended by some time. But the controller keeps a
//! job after its end: for `MinJobAge`, which few releases tell, and for as long as it is COMPLETING.
//! So only a look at the whole queue shows which ended jobs are there. Every other job that is in
//! the queue later had not ended by then.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Counters, Size};
use crate::{
    dialect::polling::QueueRow,
    model::{ArrayTasks, JobId, JobState},
};

/// How many jobs are tried, to tell whether a filter matches much of the queue.
const SAMPLE_SIZE: usize = 16;
/// How many jobs are tried, to tell whether accounting shows other people's.
const WITNESSES: usize = 3;
/// How many of the newest jobs accounting may lack.
const MAX_UNRECORDED: usize = 64;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Census {
    /// The counters from just before the look.
    pub taken: Counters,
    pub size: Size,
    /// Set if it comes from this user's listing, which may lack jobs that are hidden from them.
    pub only_for: Option<String>,
    /// Whether a higher number means a later job. It does not in a federation, or while there are
    /// jobs from before the numbers wrapped around.
    pub is_in_order: bool,
    /// The jobs that accounting may have as ended.
    pub ended: Vec<JobId>,
    /// Numbers from all over the queue.
    pub sample: Vec<JobId>,
    /// A few plain jobs from all over the queue.
    pub witnesses: Vec<JobId>,
    pub newest: Newest,
}

/// The end of the queue, which accounting hears of late.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Newest {
    /// The highest number that was in use after `tasks_submitted` was counted.
    pub number: u32,
    pub tasks_submitted: u64,
    /// Whether there may be higher ones all the same, because a listing may be a proxy's copy.
    pub is_from_listing: bool,
    /// The highest numbers that accounting has not been shown to have, in ascending order.
    pub unrecorded: Vec<u32>,
    /// Whether accounting has been shown to have every job before those.
    pub is_rest_recorded: bool,
}

impl Census {
    /// `rows` are in the controller's order, in which plain jobs follow one another as submitted.
    pub fn new(taken: Counters, rows: &[QueueRow], only_for: Option<String>) -> Self {
        let numbers = Vec::from_iter(numbers_in(rows));
        let plain = rows.iter().filter(|row| !row.is_of_array);
        let plain = Vec::from_iter(plain.map(|row| row.number));
        let is_federated = |&number: &u32| JobId::Plain(number).is_federated();
        let ended = rows.iter().filter(|row| may_have_ended(row));
        let ended = BTreeSet::from_iter(ended.map(id_in_accounting));
        let mut newest = Newest {
            number: 0,
            tasks_submitted: taken.tasks_submitted,
            is_from_listing: only_for.is_some(),
            unrecorded: Vec::new(),
            is_rest_recorded: true,
        };
        newest.extend(numbers.iter().copied());
        Self {
            taken,
            size: size_of(rows),
            only_for,
            is_in_order: plain.is_sorted() && !numbers.last().is_some_and(is_federated),
            ended: Vec::from_iter(ended),
            sample: spread(&numbers, SAMPLE_SIZE),
            witnesses: spread(&plain, WITNESSES),
            newest,
        }
    }
}

impl Newest {
    /// Adds higher numbers, in ascending order.
    pub fn extend(&mut self, numbers: impl IntoIterator<Item = u32>) {
        self.unrecorded.extend(numbers);
        self.number = self.unrecorded.last().copied().unwrap_or(self.number);
        let excess = self.unrecorded.len().saturating_sub(MAX_UNRECORDED);
        self.unrecorded.drain(..excess);
        self.is_rest_recorded &= excess == 0;
    }

    pub fn note_recorded_up_to(&mut self, number: u32) {
        self.unrecorded.retain(|&later| later > number);
        self.is_rest_recorded = true;
    }
}

pub(super) fn numbers_in(rows: &[QueueRow]) -> BTreeSet<u32> {
    rows.iter().map(|row| row.number).collect()
}

pub(super) fn size_of(rows: &[QueueRow]) -> Size {
    let tasks = |row: &QueueRow| row.tasks.as_ref().map_or(1, ArrayTasks::count);
    Size {
        records: numbers_in(rows).len() as u64,
        rows: rows.iter().map(tasks).sum(),
    }
}

/// A flag may mean that a run has ended, and that the job is on its way back to the queue. A
/// suspended job that is cancelled later counts as having ended when it was suspended.
fn may_have_ended(row: &QueueRow) -> bool {
    !matches!(row.state, JobState::Pending | JobState::Running) || !row.flags.is_empty()
}

/// An array's number alone would ask accounting for every task that the array ever had.
///
/// A task with a number of its own is then not found. But its array is, because the record with the
/// array's number stays in the controller until the last task has gone.
fn id_in_accounting(row: &QueueRow) -> JobId {
    let array = row.number;
    (row.index).map_or(JobId::Plain(array), |index| JobId::Task { array, index })
}

/// Up to `count` of the numbers, one from each of as many equal stretches.
///
/// The place within a stretch varies. At even distances, the same few users could be picked each
/// time if many submit in turns.
fn spread(numbers: &[u32], count: usize) -> Vec<JobId> {
    const PRIME: usize = 7_919;
    let length = (numbers.len() / count).max(1);
    let stretches = numbers.chunks_exact(length).take(count).enumerate();
    stretches
        .map(|(index, stretch)| stretch[(length / 2 + index * index * PRIME) % length])
        .map(JobId::Plain)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sample_has_few_jobs_of_each_of_thirty_users_who_take_turns() {
        let sample = spread(&Vec::from_iter(1..=30_000), SAMPLE_SIZE);
        assert_eq!(sample.len(), SAMPLE_SIZE);
        for user in 0..30 {
            let own = sample.iter().filter(|id| id.base() % 30 == user);
            assert!(own.count() <= SAMPLE_SIZE / 5, "{sample:?}");
        }
    }
}
