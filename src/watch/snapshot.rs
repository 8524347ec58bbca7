//! The replies of one poll, arranged for looking jobs up.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::{
    dialect::polling::Observation,
    finder::reuse,
    model::{ArrayTasks, JobId},
};

/// An entry for each job, task and component. Tasks that Slurm does not list one by one have a
/// single entry under the array's own id.
#[derive(Debug, Default)]
pub(super) struct Snapshot {
    entries: BTreeMap<JobId, Observation>,
    /// The names of tasks and components, by their own numbers.
    names: HashMap<u32, JobId>,
}

impl Snapshot {
    /// Keeps what concerns the jobs with these numbers. Of two rows for one job, the later wins.
    pub fn new<'a>(
        rows: impl IntoIterator<Item = &'a Observation>,
        wanted: &BTreeSet<u32>,
    ) -> Self {
        let mut snapshot = Self::default();
        let is_wanted = |row: &&Observation| numbers_of(row).any(|number| wanted.contains(&number));
        (rows.into_iter().filter(is_wanted)).for_each(|row| snapshot.insert(row));
        snapshot
    }

    /// Keeps the latest run of each job, and nothing of earlier jobs that had the same number.
    pub fn of_history(mut runs: Vec<Observation>, wanted: &BTreeSet<u32>) -> Self {
        runs.sort_by_key(|run| run.submitted);
        let numbered = runs
            .iter()
            .filter_map(|run| Some((run.number?, run.id, run.submitted?)));
        let reused_at = reuse::last_reuses(numbered);
        let is_current = |run: &&Observation| {
            let mut reuses = numbers_of(run).filter_map(|number| reused_at.get(&number));
            reuses.all(|&reuse| run.submitted >= Some(reuse))
        };
        Self::new(runs.iter().filter(is_current), wanted)
    }

    /// The entries that make up a job.
    pub fn parts_of(&self, id: JobId) -> Vec<Observation> {
        match (id, self.entries.get(&id)) {
            (JobId::Plain(base), _) => self.all_parts(base).cloned().collect(),
            (_, Some(entry)) => vec![entry.clone()],
            (JobId::Task { array, index }, None) => {
                let may_hold = |tasks: &ArrayTasks| tasks.contains(index).is_none();
                let unlisted = self.entries.get(&JobId::Plain(array));
                let unlisted =
                    unlisted.filter(|shared| shared.tasks.as_ref().is_some_and(may_hold));
                Vec::from_iter(unlisted.map(|shared| task(shared, index)))
            }
            (JobId::Component { .. }, None) => Vec::new(),
        }
    }

    pub fn get(&self, id: JobId) -> Option<&Observation> {
        self.entries.get(&id)
    }

    pub fn remove(&mut self, id: JobId) {
        self.entries.remove(&id);
    }

    /// Whether anything of the job that was submitted under this number is here.
    pub fn has_any_part_of(&self, base: u32) -> bool {
        self.all_parts(base).next().is_some()
    }

    /// The proper name of the task or component whose own number this is.
    pub fn name_of(&self, number: u32) -> Option<JobId> {
        self.names.get(&number).copied()
    }

    fn all_parts(&self, base: u32) -> impl Iterator<Item = &Observation> {
        let onwards = self.entries.range(JobId::Plain(base)..);
        onwards.map_while(move |(id, entry)| (id.base() == base).then_some(entry))
    }

    pub fn insert(&mut self, row: &Observation) {
        if let Some(number) = row.number.filter(|&number| number != row.id.base()) {
            self.names.insert(number, row.id);
        }
        let tasks = ArrayTasks::indices_in(row.tasks.as_ref()).map(|index| task(row, index));
        self.entries.extend(tasks.map(|task| (task.id, task)));
        if row.tasks.as_ref().is_none_or(ArrayTasks::is_truncated) {
            self.entries.insert(row.id, row.clone());
        }
    }
}

fn numbers_of(row: &Observation) -> impl Iterator<Item = u32> {
    row.number.into_iter().chain([row.id.base()])
}

fn task(shared: &Observation, index: u32) -> Observation {
    let array = shared.id.base();
    Observation {
        id: JobId::Task { array, index },
        tasks: None,
        sibling: None,
        state: shared.state.clone(),
        flags: shared.flags.clone(),
        reason: shared.reason.clone(),
        dependency: None,
        owner: shared.owner.clone(),
        ..*shared
    }
}
