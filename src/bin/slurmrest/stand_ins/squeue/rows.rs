//! The lines of a listing, from the selected records.

use std::collections::{HashMap, HashSet};

use slurmrest::model::{Job, JobId, JobState, Partition};

use super::{queue::is_named, selection::Selection, spelling};
use crate::stand_ins::format::tasks;

/// A line or, with `--array`, a line for each of its tasks.
#[derive(Clone)]
pub struct Row {
    pub job: Job,
    /// The tasks that share the line, in ascending order.
    pub indices: Vec<u32>,
    /// How those tasks are written.
    pub tasks: Option<String>,
    /// With `--priority`, the tier of its partition and the job's priority there.
    pub in_partition: Option<(u32, u32)>,
}

impl Row {
    pub fn new(job: Job, selection: &Selection) -> Self {
        let mut row = Self {
            indices: job.array_tasks.iter().flat_map(tasks::indices).collect(),
            tasks: job.array_tasks.as_ref().map(tasks::list),
            in_partition: None,
            job,
        };
        if row.tasks.is_some() && matches!(selection.id_of(&row.job), Some(JobId::Task { .. })) {
            row.keep_tasks(&selection.ids);
        }
        row
    }

    /// With nothing but the job's id and state, as for `--only-job-state`.
    pub fn of_state(job: Job, selection: &Selection) -> Self {
        let mut bare = Job::new(job.id, job.state);
        (bare.raw_id, bare.state_flags) = (job.raw_id, job.state_flags);
        bare.array_tasks = job.array_tasks;
        let mut row = Self::new(bare, selection);
        row.tasks = row.tasks.map(|_| tasks::ranges(&row.indices));
        row
    }

    /// The row once for each partition that the job waits in.
    pub fn in_each(&self, partitions: &[Partition]) -> impl Iterator<Item = Self> {
        self.job.partition.split(',').map(|name| {
            let partition = partitions.iter().find(|partition| partition.name == name);
            let priority = self.job.details.partition_priorities.get(name);
            let priority = priority.copied().filter(|&own| own != 0);
            let mut row = self.clone();
            row.job.partition = name.to_owned();
            row.in_partition = Some((
                partition.map_or(1, |partition| partition.priority_tier),
                priority.or(self.job.priority).unwrap_or(0),
            ));
            row
        })
    }

    /// Makes it the line of one of its tasks.
    pub fn become_task(&mut self, index: u32) {
        let array = self.job.id.base();
        (self.job.id, self.tasks) = (JobId::Task { array, index }, None);
    }

    fn keep_tasks(&mut self, ids: &[JobId]) {
        let named = ids.iter().filter_map(|&id| match id {
            JobId::Task { index, .. } if is_named(&self.job, id) => Some(index),
            _ => None,
        });
        self.indices = named.collect();
        self.indices.sort_unstable();
        self.indices.dedup();
        self.tasks = Some(tasks::ranges(&self.indices));
        if let [only] = self.indices[..] {
            self.indices.clear();
            self.become_task(only);
        }
    }

    fn absorb(&mut self, task: &Job, index: u32) {
        self.indices.push(index);
        let code = spelling::reason_code(task);
        if code != spelling::reason_code(&self.job) && !spelling::reason(&self.job).contains(code) {
            self.job.reason_details = Some(format!("{},{code}", spelling::reason(&self.job)));
        }
    }
}

/// Moves pending tasks that have records of their own into the line of their array, if they have
/// its name and partition.
pub fn combine_pending_tasks(rows: Vec<Row>) -> Vec<Row> {
    let key = |job: &Job| (job.id.base(), job.name.clone(), job.partition.clone());
    let is_pending = |row: &Row| row.job.state == JobState::Pending;
    let shared = rows.iter().enumerate();
    let shared = shared.filter(|(_, row)| is_pending(row) && row.tasks.is_some());
    let lines: HashMap<_, _> = shared.map(|(line, row)| (key(&row.job), line)).collect();
    let mut rows = Vec::from_iter(rows.into_iter().map(Some));
    let mut grown = HashSet::new();
    for own in 0..rows.len() {
        if let Some(row) = rows[own].as_ref().filter(|row| is_pending(row))
            && let JobId::Task { index, .. } = row.job.id
            && let Some(&line) = lines.get(&key(&row.job))
            && let Some(task) = rows[own].take()
            && let Some(array) = &mut rows[line]
        {
            array.absorb(&task.job, index);
            grown.insert(line);
        }
    }

    for line in grown {
        if let Some(row) = &mut rows[line] {
            row.indices.sort_unstable();
            row.tasks = Some(tasks::combined(&row.indices));
        }
    }
    rows.into_iter().flatten().collect()
}
