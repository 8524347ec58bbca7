//! `jobs/state`, which gives only an id and a state, in a hundredth of the bytes of `jobs`.
//!
//! From v0.0.41 it calls a task that has started `<its own number>_<index>`, which does not say
//! what array it is in. But a request may name jobs, and each name is answered in turn, with all of
//! that job's tasks. When every name is given twice, a job's rows end where they start to repeat.

use std::collections::BTreeSet;

use reqwest::Method;
use serde::Deserialize;

use super::{Observation, Sibling};
use crate::{
    Error, Result, compat,
    dialect::{
        jobs::WireState,
        wire::{Text, record},
    },
    model::{ApiVersion, ArrayTasks, Job, JobFlag, JobId, JobState},
    server::Server,
    transport::{Call, Request},
};

/// How many jobs of ten digits one URL can name.
pub(crate) const MAX_NAMED: usize = 200;
/// [`states_of`] names each twice.
pub(crate) const MAX_NAMED_ARRAYS: usize = MAX_NAMED / 2;

/// Some jobs, except for the tasks of arrays, whose rows do not say which array they are in.
#[derive(Debug, Default)]
pub(crate) struct Overview {
    /// All but arrays.
    pub jobs: Vec<Observation>,
    /// Numbers to pass to [`states_of`]: those of arrays, and of tasks.
    pub arrays: BTreeSet<u32>,
}

/// One row of the reply. The controller sends them for jobs that `PrivateData` hides too.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct QueueRow {
    /// The number of the row's record or, if `names_array`, of the array that the record is in.
    pub number: u32,
    pub names_array: bool,
    pub is_of_array: bool,
    /// Set if the row is about one task, which may have a record of its own or share one.
    pub index: Option<u32>,
    /// Set if the row is about several tasks that share a record.
    pub tasks: Option<ArrayTasks>,
    pub state: JobState,
    pub flags: Vec<JobFlag>,
}

impl From<&Job> for QueueRow {
    fn from(job: &Job) -> Self {
        let index = job.id.task_index();
        Self {
            number: job.raw_id,
            names_array: false,
            is_of_array: index.is_some() || job.array_tasks.is_some(),
            index,
            tasks: job.array_tasks.clone(),
            state: job.state.clone(),
            flags: job.state_flags.clone(),
        }
    }
}

/// Whether the server has this route, and gives each record's own number in it.
pub(crate) fn numbers_each_record(server: &Server) -> bool {
    route(server, &[]).is_ok_and(|(version, _)| version.has(compat::JOB_STATES_MISNAME_TASKS))
}

/// The whole queue, or `None` if a row cannot be read, so that its job is not taken to be gone.
pub(crate) fn queue(server: &Server) -> Result<Call<Option<Vec<QueueRow>>>> {
    rows_of(server, &[])
}

/// The same for these jobs, of which there is at least one.
pub(crate) fn rows_of(server: &Server, numbers: &[u32]) -> Result<Call<Option<Vec<QueueRow>>>> {
    let (version, request) = route(server, numbers)?;
    let misnames_tasks = version.has(compat::JOB_STATES_MISNAME_TASKS);
    let convert = move |row: Row| {
        let index = row.observation.id.task_index();
        QueueRow {
            number: row.prefix,
            names_array: index.is_some() && !misnames_tasks,
            is_of_array: row.is_of_array,
            index,
            tasks: row.observation.tasks,
            state: row.observation.state,
            flags: row.observation.flags,
        }
    };
    Ok(Call::object(request, move |reply: Reply, _| {
        let rows = reply.jobs.into_iter().map(Row::read);
        rows.map(|row| row.map(convert)).collect()
    }))
}

pub(crate) fn overview(server: &Server, numbers: &[u32]) -> Result<Call<Overview>> {
    let (_, request) = route(server, numbers)?;
    Ok(Call::object(request, |reply: Reply, _| {
        let mut overview = Overview::default();
        for row in reply.rows() {
            if row.is_of_array {
                overview.arrays.insert(row.prefix);
            } else {
                overview.jobs.push(row.observation);
            }
        }
        overview
    }))
}

/// These jobs, in ascending order and at least one, with all their tasks and components.
///
/// The result is `None` if the server did not answer each name in turn.
pub(crate) fn states_of(
    server: &Server,
    numbers: &[u32],
) -> Result<Call<Option<Vec<Observation>>>> {
    let (version, _) = route(server, &[])?;
    let misnames_tasks = version.has(compat::JOB_STATES_MISNAME_TASKS);
    // The end of the reply marks the end of the last job's rows.
    let times = |place| 1 + usize::from(misnames_tasks && place + 1 < numbers.len());
    let names = (numbers.iter().enumerate())
        .flat_map(|(place, &number)| std::iter::repeat_n(number, times(place)));
    let (_, request) = route(server, &Vec::from_iter(names))?;
    let numbers = numbers.to_vec();
    Ok(Call::object(request, move |reply: Reply, _| {
        let rows = reply.rows();
        if misnames_tasks {
            rename_tasks(&rows.collect::<Vec<_>>(), &numbers)
        } else {
            Some(rows.map(|row| row.observation).collect())
        }
    }))
}

/// The request for these jobs, or for all if there are none.
fn route(server: &Server, numbers: &[u32]) -> Result<(ApiVersion, Request)> {
    if server.release.has(compat::JOB_STATES_UNRELIABLE) {
        return Err(Error::unsupported(
            "jobs/state needs Slurm 23.11.7 or later",
        ));
    }
    let route = "slurm/jobs/state";
    let (version, request) = server.route_with(compat::JOB_STATES, Method::GET, route)?;
    let narrow = |request: Request, number| request.narrowed_by("job_id", number);
    Ok((
        version,
        numbers.iter().fold(request.large_listing(), narrow),
    ))
}

fn rename_tasks(mut rows: &[Row], mut numbers: &[u32]) -> Option<Vec<Observation>> {
    let mut observations = Vec::new();
    while let [first, others @ ..] = rows {
        let repeat = others.iter().position(|row| row.has_name_of(first));
        let (answer, rest) = rows.split_at(repeat.map_or(rows.len(), |before| before + 1));
        // An array's own record outlives its tasks, so its number is among the rows.
        let places = answer.iter().map(|row| numbers.binary_search(&row.prefix));
        let (&asked, later) = numbers[places.flatten().min()?..].split_first()?;
        rows = match later {
            [] if rest.is_empty() => rest,
            _ => rest.get(answer.len()..)?,
        };
        numbers = later;
        observations.extend(answer.iter().map(|row| row.as_part_of(asked)));
    }
    Some(observations)
}

#[derive(Deserialize)]
struct Reply {
    jobs: Vec<WireRow>,
}

record! {
    struct WireRow {
        name: Text = "job_id",
        state: WireState = "state",
    }
}

struct Row {
    /// The number that the row's name starts with.
    prefix: u32,
    is_of_array: bool,
    observation: Observation,
}

impl Reply {
    fn rows(self) -> impl Iterator<Item = Row> {
        self.jobs.into_iter().filter_map(Row::read)
    }
}

impl Row {
    /// Reads `7`, `7_1`, `7_[2-5]`, `7_*` for tasks that were cancelled, and `8+1` for `7+1`.
    fn read(WireRow { name, state }: WireRow) -> Option<Self> {
        let (sent, tasks) = match (name.0.parse::<JobId>(), name.0.split_once('_')) {
            (Ok(id), _) => (id, None),
            (_, Some((array, tasks))) => (array.parse().ok()?, tasks.parse().ok()),
            _ => return None,
        };
        let prefix = sent.base();
        let (id, number) = match sent {
            JobId::Plain(_) => (sent, Some(prefix)),
            JobId::Task { .. } => (sent, None),
            JobId::Component { offset, .. } => {
                let leader = prefix.checked_sub(offset)?;
                (JobId::Component { leader, offset }, Some(prefix))
            }
        };
        let state = state.without_placeholder();
        let sibling = state.flags.contains(&JobFlag::Revoked).then_some(Sibling {
            name: None,
            reports_end: true,
        });
        Some(Self {
            prefix,
            is_of_array: name.0.contains('_'),
            observation: Observation {
                id,
                number,
                tasks,
                sibling,
                state: state.state,
                flags: state.flags,
                ..Observation::default()
            },
        })
    }

    fn has_name_of(&self, other: &Self) -> bool {
        self.observation.id == other.observation.id
    }

    fn as_part_of(&self, array: u32) -> Observation {
        let mut observation = self.observation.clone();
        if let JobId::Task { index, .. } = observation.id {
            observation.id = JobId::Task { array, index };
            observation.number = Some(self.prefix);
        }
        observation
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn renamed(names: &str, asked: &[u32]) -> Option<String> {
        let row = |name: &str| {
            let (name, state) = (Text(name.into()), WireState::default());
            Row::read(WireRow { name, state })
        };
        let rows: Vec<Row> = names.split_whitespace().filter_map(row).collect();
        let observations = rename_tasks(&rows, asked)?;
        let names: Vec<String> = observations.iter().map(|row| row.id.to_string()).collect();
        Some(names.join(" "))
    }

    #[test]
    fn tasks_get_the_number_of_the_array_that_was_asked_for() {
        let sent = "2_4 11_3 7_2 2_4 11_3 7_2  4_* 4_*  8+0 9+1 8+0 9+1  12_1 10_2 10_3";
        let names = renamed(sent, &[1, 2, 4, 5, 8, 10]);
        assert_eq!(names.unwrap(), "2_4 2_3 2_2 4 8+0 8+1 10_1 10_2 10_3");
    }

    #[test]
    fn a_task_may_be_asked_for_beside_its_array() {
        let names = renamed("7_1 2_2 7_1 2_2  7_1 7_1", &[2, 7, 9]);
        assert_eq!(names.unwrap(), "2_1 2_2 7_1");
    }

    #[test]
    fn a_reply_that_does_not_repeat_is_not_guessed_at() {
        assert_eq!(renamed("7_1 2_2 8_1 3_2", &[2, 3]), None);
        assert_eq!(renamed("7_1 7_1", &[2, 3]), None);
    }
}
