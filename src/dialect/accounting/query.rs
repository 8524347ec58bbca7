//! Asking slurmdbd for job records.

use std::ops::Range;

use reqwest::Method;

use super::{instant, record::RecordRow};
use crate::{
    Error, Result,
    dialect::is_mistaken_for_value,
    model::{ApiVersion, HistoryFilter, JobId, JobRecord, JobState, RunState, Steps, Timestamp},
    negotiate::Api,
    transport::{Call, LONGEST_TARGET, Request},
};

/// The bytes of a URL that one list of names may take. Five such lists fit beside the rest.
const ROOM_FOR_NAMES: usize = LONGEST_TARGET / 7;
/// The bytes of a URL that ids may take.
const ROOM_FOR_IDS: usize = LONGEST_TARGET - 400;

/// The states that every version can search for, each at its number in `slurm.h`.
const NUMBERED_STATES: [JobState; 12] = [
    JobState::Pending,
    JobState::Running,
    JobState::Suspended,
    JobState::Completed,
    JobState::Cancelled,
    JobState::Failed,
    JobState::Timeout,
    JobState::NodeFail,
    JobState::Preempted,
    JobState::BootFail,
    JobState::Deadline,
    JobState::OutOfMemory,
];

/// What to send of a filter. The reply may hold more than matches, but never less.
#[derive(Debug, Clone)]
pub(crate) struct Search {
    pub filter: HistoryFilter,
    /// The database knows a job's QOS only by number.
    qos_ids: Vec<u32>,
    /// False once slurmrestd has refused the users' names.
    pub sends_users: bool,
}

/// Why a search was refused, where another search would not be.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Refusal {
    /// The period is over the site's `MaxQueryTimeRange`.
    TooWide,
    TooLarge,
    /// slurmrestd's host cannot resolve a user, whose jobs may be in the database all the same.
    UnknownUser,
}

/// The records of a period, with only those steps that overlap it.
pub(crate) fn search(
    api: &Api,
    cluster: &str,
    search: &Search,
    period: &Range<Timestamp>,
    largest_reply: u64,
) -> Result<Call<Vec<JobRecord>>> {
    let filter = &search.filter;
    let (version, request) = start(api, cluster, filter.steps)?;
    let mut request = request
        .query("start_time", instant(period.start))
        .query("end_time", instant(period.end))
        .largest_reply(largest_reply);
    let mut lists = vec![
        ("account", &filter.accounts),
        ("partition", &filter.partitions),
        ("job_name", &filter.names),
    ];
    // v0.0.39 has the key too, but compares the names with user ids.
    if version >= ApiVersion::V40 && search.sends_users {
        lists.push(("users", &filter.users));
    }
    for (key, names) in lists {
        let length: usize = names.iter().map(|name| key.len() + name.len() + 2).sum();
        if length <= ROOM_FOR_NAMES && names.iter().all(|name| is_plain(name)) {
            request = with_list(request, version, key, names);
        }
    }
    request = with_list(request, version, "qos", &search.qos_ids);
    if let Some(states) = state_terms(&filter.states, version) {
        request = with_list(request, version, "state", &states);
    }
    Ok(read(request, version, cluster, filter.steps))
}

/// Every run of some jobs, and maybe of others that share their numbers.
pub(crate) fn by_ids(
    api: &Api,
    cluster: &str,
    ids: &[JobId],
    steps: Steps,
) -> Result<Call<Vec<JobRecord>>> {
    let (version, request) = start(api, cluster, steps)?;
    let request = with_list(request, version, "step", ids);
    Ok(read(request, version, cluster, steps))
}

/// Splits ids into lists that each fit a URL.
pub(crate) fn id_batches(ids: &[JobId]) -> std::slice::Chunks<'_, JobId> {
    let length = |id: &JobId| "&step=".len() + id.to_string().replace('+', "%2B").len();
    let longest = ids.iter().map(length).max().unwrap_or(1);
    ids.chunks(ROOM_FOR_IDS / longest)
}

impl Search {
    /// The searches that between them cover a filter.
    ///
    /// Only a search by state finds jobs that were never eligible, and some versions cannot search
    /// for a requeued, resized or revoked run.
    pub fn covering(filter: &HistoryFilter, qos_ids: &[u32]) -> Vec<Self> {
        let states = filter.states.iter().cloned();
        let groups = match states.partition(|state| number_of(state).is_some()) {
            (numbered, others) if Vec::is_empty(&others) => vec![numbered],
            (numbered, others) if numbered.is_empty() => vec![others],
            (numbered, others) => vec![numbered, others],
        };
        let search = |states| Self {
            filter: HistoryFilter {
                states,
                ..filter.clone()
            },
            qos_ids: qos_ids.to_vec(),
            sends_users: true,
        };
        groups.into_iter().map(search).collect()
    }

    /// Whether the reply has no steps even if they are wanted, as for pending jobs alone.
    pub fn omits_steps(&self) -> bool {
        let states = &self.filter.states;
        !states.is_empty() && states.iter().all(|state| *state == JobState::Pending)
    }
}

impl Refusal {
    pub fn of(error: &Error) -> Option<Self> {
        let refusal = |said: &crate::SlurmError| match said.number? {
            7006 => Some(Self::TooLarge),
            7007 => Some(Self::TooWide),
            _ if said.description.contains("resolve user") => Some(Self::UnknownUser),
            _ => None,
        };
        let said = error.slurm_errors().iter().find_map(refusal);
        said.or(error.is_oversized().then_some(Self::TooLarge))
    }
}

fn start(api: &Api, cluster: &str, steps: Steps) -> Result<(ApiVersion, Request)> {
    let (version, mut request) = api.route(Method::GET, "slurmdb/jobs")?;
    if is_plain(cluster) {
        request = request.query("cluster", cluster);
    }
    if steps == Steps::Skip {
        request = request.query("skip_steps", true);
    }
    // These are the defaults, but any other switch turns them off.
    if version >= ApiVersion::V40 {
        request = request
            .query("show_duplicates", true)
            .query("disable_truncate_usage_time", true);
    }
    Ok((version, request))
}

fn read(
    request: Request,
    version: ApiVersion,
    cluster: &str,
    steps: Steps,
) -> Call<Vec<JobRecord>> {
    let cluster = cluster.to_owned();
    Call::list(request, "jobs", move |row: RecordRow| {
        let record = row.into_model(version, steps);
        record.filter(|record| record.cluster.eq_ignore_ascii_case(&cluster))
    })
}

fn with_list(request: Request, version: ApiVersion, key: &str, items: &[impl ToString]) -> Request {
    let items = items.iter().map(ToString::to_string);
    if version >= ApiVersion::V40 || items.len() == 0 {
        items.fold(request, |request, item| request.query(key, item))
    } else {
        request.query(key, items.collect::<Vec<_>>().join(","))
    }
}

/// `None` if this version cannot search for one of the states.
fn state_terms(states: &[RunState], version: ApiVersion) -> Option<Vec<String>> {
    let term = |state: &RunState| match version >= ApiVersion::V40 {
        true => Some(state.to_string()),
        false => number_of(state).map(|number| number.to_string()),
    };
    states.iter().map(term).collect()
}

fn number_of(state: &RunState) -> Option<usize> {
    NUMBERED_STATES.iter().position(|known| state == known)
}

/// Whether a name reaches the database as it is. On the way Slurm guesses its type, splits it at
/// commas, expands brackets and pastes it into SQL.
pub(super) fn is_plain(name: &str) -> bool {
    let is_harmless = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | '.');
    name.chars().all(is_harmless) && !is_mistaken_for_value(name)
}
