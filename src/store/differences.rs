//! Compares the stored jobs with a reply of `jobs/state`. It does no I/O.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    sync::Arc,
};

use crate::{
    dialect::polling::QueueRow,
    model::{ArrayTasks, Job, JobFlag, JobId, JobState},
};

/// The controller's records, by their own numbers.
pub(super) type Records = BTreeMap<u32, Arc<Job>>;

/// Each field holds the numbers of records.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Differences {
    /// New, or hidden from this user.
    pub unknown: BTreeSet<u32>,
    pub changed: BTreeSet<u32>,
    pub removed: Vec<u32>,
    /// Shared records that have only lost some tasks. They are not read again, because the reply
    /// would hold every record of the array.
    pub remaining_tasks: Vec<(u32, ArrayTasks)>,
}

impl Differences {
    pub fn between(records: &Records, rows: &[QueueRow]) -> Self {
        let tasks = records.values().filter(|job| job.id.is_task());
        let task_numbers: HashMap<JobId, u32> = tasks.map(|job| (job.id, job.raw_id)).collect();
        let mut differences = Self::default();
        let mut listed = HashSet::new();
        let mut pending_tasks = BTreeMap::<u32, BTreeSet<u32>>::new();
        for row in rows {
            let number = record_number(row, &task_numbers);
            listed.insert(number);
            match records.get(&number) {
                None => _ = differences.unknown.insert(number),
                Some(job) if !agrees(job, row) => _ = differences.changed.insert(number),
                Some(job) if job.array_tasks.is_some() && job.state == JobState::Pending => {
                    let indices = ArrayTasks::indices_in(row.tasks.as_ref()).chain(row.index);
                    pending_tasks.entry(number).or_default().extend(indices);
                }
                Some(_) => {}
            }
        }
        for (number, tasks) in pending_tasks {
            differences.compare_tasks(&records[&number], tasks);
        }
        let removed = records.keys().filter(|number| !listed.contains(*number));
        differences.removed = removed.copied().collect();
        differences
    }

    pub fn numbers_to_read(&self) -> BTreeSet<u32> {
        &self.unknown | &self.changed
    }

    fn compare_tasks(&mut self, shared: &Job, now: BTreeSet<u32>) {
        let stored = shared.array_tasks.as_ref();
        let before: BTreeSet<u32> = ArrayTasks::indices_in(stored).collect();
        if now == before {
            return;
        }
        let has_only_lost = now.is_subset(&before);
        match ArrayTasks::from_indices(now, stored.and_then(ArrayTasks::max_running)) {
            Some(tasks) if has_only_lost => self.remaining_tasks.push((shared.raw_id, tasks)),
            _ => _ = self.changed.insert(shared.raw_id),
        }
    }
}

/// A task that is named by its array, and has no known record, is looked for under the array's number.
fn record_number(row: &QueueRow, task_numbers: &HashMap<JobId, u32>) -> u32 {
    let array = row.number;
    let task = row.index.filter(|_| row.names_array);
    let own = task.and_then(|index| task_numbers.get(&JobId::Task { array, index }));
    own.copied().unwrap_or(row.number)
}

fn agrees(job: &Job, row: &QueueRow) -> bool {
    // The controller does not know the state of a job that a sibling has taken.
    if row.flags.contains(&JobFlag::Revoked) {
        return !job.siblings.is_empty() || job.state_flags.contains(&JobFlag::Revoked);
    }
    let is_same_job = !job.id.is_task() || row.index == job.id.task_index();
    is_same_job && job.state == row.state && job.state_flags == row.flags
}

#[cfg(test)]
mod tests {
    use JobState::{Completed, Pending, Running};

    use super::*;

    /// Job 5 and task 7_1, whose own number is 9, are running. Tasks 2 to 4 are pending.
    fn records() -> Records {
        let task = Job {
            raw_id: 9,
            ..Job::new(JobId::Task { array: 7, index: 1 }, Running)
        };
        let shared = Job {
            array_tasks: "2-4%2".parse().ok(),
            ..Job::new(7, Pending)
        };
        let jobs = [Job::new(5, Running), task, shared];
        jobs.map(|job| (job.raw_id, Arc::new(job))).into()
    }

    fn compare(names_array: bool, rows: &[(u32, &str, JobState)]) -> Differences {
        let rows = rows.iter().map(|(number, tasks, state)| QueueRow {
            number: *number,
            names_array,
            is_of_array: !tasks.is_empty(),
            index: tasks.parse().ok(),
            tasks: tasks.parse().ok().filter(|_| tasks.contains('[')),
            state: state.clone(),
            flags: Vec::new(),
        });
        Differences::between(&records(), &Vec::from_iter(rows))
    }

    #[test]
    fn tasks_are_recognised_however_they_are_named() {
        let by_array = [(5, "", Running), (7, "1", Running), (7, "[2-4]", Pending)];
        assert_eq!(compare(true, &by_array), Differences::default());

        let pending = ["2", "3", "4"].map(|index| (7, index, Pending));
        let by_number = [&[(5, "", Running), (9, "1", Running)], &pending[..]].concat();
        assert_eq!(compare(false, &by_number), Differences::default());
    }

    #[test]
    fn a_task_that_starts_is_read_without_its_array() {
        let rows = [
            (9, "1", Completed),
            (10, "2", Running),
            (7, "[3-4]", Pending),
        ];
        let expected = Differences {
            unknown: [10].into(),
            changed: [9].into(),
            removed: vec![5],
            remaining_tasks: vec![(7, "3-4%2".parse().unwrap())],
        };
        assert_eq!(compare(false, &rows), expected);
    }

    #[test]
    fn the_array_is_read_for_a_task_whose_number_is_not_told() {
        let rows = [
            (7, "1", Completed),
            (7, "2", Running),
            (7, "[3-4]", Pending),
        ];
        assert_eq!(compare(true, &rows).numbers_to_read(), [7, 9].into());
    }

    #[test]
    fn a_shared_record_that_gains_a_task_or_starts_is_read() {
        for row in [(7, "[2-5]", Pending), (7, "4", Running)] {
            assert_eq!(compare(false, &[row]).changed, [7].into());
        }
    }
}
