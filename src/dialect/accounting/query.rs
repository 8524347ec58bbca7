//! Asking slurmdbd for job records.

use std::ops::Range;

use reqwest::Method;

use super::{
    instant,
    record::{RecordRow, TypedNames},
};
use crate::{
    Error, Result, compat,
    dialect::names::is_safe_in_url,
    model::{ApiVersion, HistoryFilter, JobId, JobRecord, JobState, RunState, Steps, Timestamp},
    server::Server,
    transport::{Call, LONGEST_TARGET, Request},
};

pub(in crate::dialect) const JOBS: &str = "slurmdb/jobs";
/// The bytes of a URL that one list of names may take. Six such lists fit beside the rest.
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

/// The states in which a job can end without ever having been eligible to run.
const NEVER_ELIGIBLE_STATES: [JobState; 3] =
    [JobState::Cancelled, JobState::Failed, JobState::Deadline];

/// One search for the records of a filter. The reply may hold records that do not match it.
#[derive(Debug, Clone)]
pub(crate) struct Search {
    filter: HistoryFilter,
    /// The database knows a job's QOS only by number.
    qos_ids: Vec<u32>,
    /// Set if this search only adds the jobs that one without states cannot find.
    is_for_never_eligible: bool,
    /// False once slurmrestd has refused the users' names.
    pub sends_users: bool,
}

/// Why a search was refused, if a different search could succeed.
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
    server: &Server,
    cluster: &str,
    search: &Search,
    period: &Range<Timestamp>,
    largest_reply: u64,
) -> Result<Call<Vec<JobRecord>>> {
    let filter = &search.filter;
    let misreads_states =
        filter.is_searched_by_state && server.release.has(compat::SEARCH_MISREADS_STATES);
    let is_preferred =
        |version: ApiVersion| !misreads_states || !version.has(compat::SEARCH_BY_NAMES);
    let (version, request) = server.route_preferring(is_preferred, Method::GET, JOBS)?;
    let repeats_keys = repeats_keys(server, version);
    // A job that ends in the last second counts for its state, even if it was not eligible before.
    let extra_second = !filter.is_searched_by_state && !filter.states.is_empty();
    let end = Timestamp::from_unix(period.end.unix() + i64::from(extra_second));
    let mut request = with_switches(request, server, version, cluster, filter.steps)
        .query("start_time", instant(period.start))
        .query("end_time", instant(end.unwrap_or(period.end)))
        .large_listing()
        .largest_reply(largest_reply);
    let mut lists = vec![
        ("account", &filter.accounts),
        ("partition", &filter.partitions),
        ("job_name", &filter.names),
    ];
    if search.sends_users && takes_users(server, version, &filter.users) {
        lists.push(("users", &filter.users));
    }
    for (key, names) in lists {
        if can_send(key, names) {
            request = with_list(request, repeats_keys, key, names);
        }
    }
    if can_send("", &filter.nodes) {
        request = with_list(request, false, "node", &filter.nodes);
    }
    if filter.wants_script {
        request = with_scripts(request, version)?;
    }
    request = with_list(request, repeats_keys, "qos", &search.qos_ids);
    if filter.is_searched_by_state {
        let states = state_terms(&filter.states, version);
        request = with_list(request, repeats_keys, "state", &states);
    }
    Ok(read(request, server, version, cluster, filter.steps))
}

/// The jobs with a name that had not ended by this time, also those that are not yet eligible. The
/// reply may hold other names and users, but the search is never one for everybody's jobs.
pub(crate) fn named(
    server: &Server,
    cluster: &str,
    user: Option<&str>,
    name: &str,
    time: Timestamp,
) -> Result<Call<Vec<JobRecord>>> {
    let (version, request) = server.route(Method::GET, JOBS)?;
    let mut request = with_switches(request, server, version, cluster, Steps::Skip);
    let user = user.filter(|user| version.has(compat::SEARCH_BY_NAMES) && is_safe_in_url(user));
    if let Some(user) = user {
        request = request.query("users", user);
    }
    if is_safe_in_url(name) {
        request = request.query("job_name", name);
    } else if user.is_none() {
        return Err(Error::unsupported(format!(
            "this slurmrestd cannot search accounting for the name {name:?}; choose one that \
             starts with a letter and has only letters, digits, `-`, `_` and `.`"
        )));
    }
    let request = not_ended_by(request, version, time);
    Ok(read(request, server, version, cluster, Steps::Skip))
}

/// Without this the period would end now, which hides jobs that are not yet eligible.
pub(in crate::dialect) fn not_ended_by(
    request: Request,
    version: ApiVersion,
    time: Timestamp,
) -> Request {
    if !version.has(compat::SEARCH_BY_NAMES) {
        return request.query("submit_time", instant(time));
    }
    request
        .query("start_time", instant(time))
        .query("usage_time_as_submit_time", true)
}

/// Every run of one of the [`id_batches`], and maybe of other jobs that share its numbers.
pub(crate) fn by_ids(
    server: &Server,
    cluster: &str,
    ids: &[JobId],
    steps: Steps,
) -> Result<Call<Vec<JobRecord>>> {
    let is_refused = server.release.has(compat::QUERY_REFUSES_FEDERATED_IDS)
        && ids.iter().any(|id| id.is_federated());
    let is_preferred =
        |version: ApiVersion| !is_refused || !version.has(compat::REPEATED_QUERY_KEYS);
    let (version, request) = server.route_preferring(is_preferred, Method::GET, JOBS)?;
    let request = match ids {
        [id] if takes_one_id(server, version) => {
            let (_, request) = server.route(Method::GET, "slurmdb/job/{}")?;
            request.segment(id)
        }
        _ if takes_one_id(server, version) => {
            return Err(Error::unsupported(
                "this release looks up one job at a time",
            ));
        }
        _ => {
            let request = with_switches(request, server, version, cluster, steps);
            with_list(request, repeats_keys(server, version), "step", ids)
        }
    };
    Ok(read(request, server, version, cluster, steps))
}

/// Like [`by_ids`], with each job's script.
pub(crate) fn by_ids_with_scripts(
    server: &Server,
    cluster: &str,
    ids: &[JobId],
    steps: Steps,
) -> Result<Call<Vec<JobRecord>>> {
    let (version, request) = server.route(Method::GET, JOBS)?;
    let request = with_switches(request, server, version, cluster, steps);
    let request = with_list(request, repeats_keys(server, version), "step", ids);
    let request = with_scripts(request, version)?;
    Ok(read(request, server, version, cluster, steps))
}

/// The names that were typed for the output and error of these jobs.
pub(crate) fn typed_output_names(
    server: &Server,
    cluster: &str,
    ids: &[JobId],
) -> Result<Call<Vec<TypedNames>>> {
    let (version, request) = server.route_with(compat::RECORD_OUTPUT_PATHS, Method::GET, JOBS)?;
    let request = with_switches(request, server, version, cluster, Steps::Skip);
    let request = with_list(request, repeats_keys(server, version), "step", ids);
    Ok(Call::list(request, "jobs", RecordRow::into_typed_names))
}

/// Splits ids into lists that each fit one request.
pub(crate) fn id_batches<'a>(server: &Server, ids: &'a [JobId]) -> std::slice::Chunks<'a, JobId> {
    if server
        .newest("slurmdb")
        .is_some_and(|version| takes_one_id(server, version))
    {
        return ids.chunks(1);
    }
    let length = |id: &JobId| "&step=".len() + id.to_string().replace('+', "%2B").len();
    let longest = ids.iter().map(length).max().unwrap_or(1);
    ids.chunks(ROOM_FOR_IDS / longest)
}

impl Search {
    /// The searches that together find all records of a filter.
    ///
    /// Only a search by state finds jobs that were never eligible. But some versions cannot search
    /// for a requeued, resized or revoked run, and some releases misread every state.
    pub fn covering(server: &Server, filter: &HistoryFilter, qos_ids: &[u32]) -> Vec<Self> {
        let search = |states: Vec<RunState>, is_searched_by_state| Self {
            filter: HistoryFilter {
                states,
                is_searched_by_state,
                ..filter.clone()
            },
            qos_ids: qos_ids.to_vec(),
            is_for_never_eligible: false,
            sends_users: true,
        };
        let takes_names = server.database_has(compat::SEARCH_BY_NAMES);
        if filter.states.is_empty() {
            return vec![search(Vec::new(), false)];
        }
        if takes_names && server.release.has(compat::SEARCH_MISREADS_STATES) {
            let states = NEVER_ELIGIBLE_STATES.map(RunState::from).into_iter();
            let additions = states
                .filter(|state| filter.states.contains(state))
                .map(|state| Self {
                    is_for_never_eligible: true,
                    ..search(vec![state], true)
                });
            let without_states = search(filter.states.clone(), false);
            return [without_states].into_iter().chain(additions).collect();
        }
        let states = filter.states.iter().cloned();
        let (numbered, others) = states.partition(|state| number_of(state).is_some());
        let mut searches = vec![search(numbered, true), search(others, takes_names)];
        searches.retain(|search| !search.filter.states.is_empty());
        searches
    }

    /// A search for the jobs of the same owners and places that ended in a period. It leaves out
    /// those that only span the period, but may miss a few others, so it serves only to count.
    pub fn for_ended_jobs(&self, server: &Server) -> Option<Self> {
        if server.database_has(compat::SEARCH_BY_NAMES)
            && server.release.has(compat::SEARCH_MISREADS_STATES)
        {
            // An older version reads states, but would send every user's jobs.
            let older = server.route_where(
                |version| !version.has(compat::SEARCH_BY_NAMES),
                Method::GET,
                JOBS,
            );
            older.ok().filter(|_| self.filter.users.is_empty())?;
        }
        let ended = NUMBERED_STATES.into_iter().filter(JobState::has_ended);
        Some(Self {
            filter: HistoryFilter {
                states: ended.map(RunState::from).collect(),
                is_searched_by_state: true,
                steps: Steps::Skip,
                ..self.filter.clone()
            },
            ..self.clone()
        })
    }

    /// Whether a record of the reply is wanted. `None` if that depends on an owner who is not named.
    pub fn matches(&self, record: &JobRecord) -> Option<bool> {
        if self.is_for_never_eligible && record.eligible_time.is_some() {
            return Some(false);
        }
        self.filter.matches(record)
    }

    /// Whether the reply lacks steps that are wanted: all for pending jobs alone, and for some nodes
    /// those that ran on others.
    pub fn omits_steps(&self) -> bool {
        let is_pending = |state: &RunState| *state == JobState::Pending;
        self.filter.is_searched_by_state && self.filter.states.iter().all(is_pending)
            || !self.filter.nodes.is_empty()
    }

    /// Whether the server leaves out all but the jobs of some users, or those with some names.
    pub fn is_narrow(&self, server: &Server) -> bool {
        let (users, names) = (&self.filter.users, &self.filter.names);
        let misreads_states =
            self.filter.is_searched_by_state && server.release.has(compat::SEARCH_MISREADS_STATES);
        let version = server.newest("slurmdb").filter(|_| !misreads_states);
        can_send("job_name", names)
            || can_send("users", users)
                && version.is_some_and(|version| takes_users(server, version, users))
    }
}

impl Refusal {
    pub fn of(error: &Error) -> Option<Self> {
        let refusal = |entry: &crate::SlurmError| match entry.number? {
            7006 => Some(Self::TooLarge),
            7007 => Some(Self::TooWide),
            _ if entry.description.contains("resolve user") => Some(Self::UnknownUser),
            _ => None,
        };
        let by_slurm = error.slurm_errors().iter().find_map(refusal);
        by_slurm.or(error.is_oversized().then_some(Self::TooLarge))
    }
}

/// Whether a list has names, and they reach slurmdbd as they are.
fn can_send(key: &str, names: &[String]) -> bool {
    let length: usize = names.iter().map(|name| key.len() + name.len() + 3).sum();
    (1..=ROOM_FOR_NAMES).contains(&length) && names.iter().all(|name| is_safe_in_url(name))
}

/// v0.0.39 has the key too, but compares the names with user ids. Later ones take no commas.
fn takes_users(server: &Server, version: ApiVersion, users: &[String]) -> bool {
    version.has(compat::SEARCH_BY_NAMES) && (repeats_keys(server, version) || users.len() == 1)
}

fn with_scripts(request: Request, version: ApiVersion) -> Result<Request> {
    if !version.has(compat::RECORD_SCRIPTS) {
        return Err(Error::unsupported(
            "slurmrestd gives the scripts of past jobs only from Slurm 23.11",
        ));
    }
    Ok(request.query("show_batch_script", true))
}

pub(in crate::dialect) fn repeats_keys(server: &Server, version: ApiVersion) -> bool {
    version.has(compat::REPEATED_QUERY_KEYS) && !server.release.has(compat::LAST_QUERY_KEY_WINS)
}

/// Such a version takes a list of ids only as repeated keys, of which its release keeps one.
fn takes_one_id(server: &Server, version: ApiVersion) -> bool {
    version.has(compat::REPEATED_QUERY_KEYS) && server.release.has(compat::LAST_QUERY_KEY_WINS)
}

pub(in crate::dialect) fn with_switches(
    mut request: Request,
    server: &Server,
    version: ApiVersion,
    cluster: &str,
    steps: Steps,
) -> Request {
    if is_safe_in_url(cluster) {
        request = request.query("cluster", cluster);
    }
    if steps == Steps::Skip {
        request = request.query("skip_steps", true);
    }
    // These are the defaults, but any other switch turns them off.
    if version.has(compat::SEARCH_SWITCH_CLEARS_DEFAULTS) {
        request = request
            .query("show_duplicates", true)
            .query("disable_truncate_usage_time", true);
        if server.release.has(compat::SEARCH_NEEDS_SCHEDULER_UNSET) {
            request = request.query("scheduler_unset", true);
        }
    }
    request
}

pub(in crate::dialect) fn read(
    request: Request,
    server: &Server,
    version: ApiVersion,
    cluster: &str,
    steps: Steps,
) -> Call<Vec<JobRecord>> {
    let (release, cluster) = (server.release, cluster.to_owned());
    Call::list(request, "jobs", move |row: RecordRow| {
        let record = row.into_model(release, version, steps);
        record.filter(|record| record.cluster.eq_ignore_ascii_case(&cluster))
    })
}

pub(in crate::dialect) fn with_list(
    request: Request,
    repeats_keys: bool,
    key: &str,
    items: &[impl ToString],
) -> Request {
    let items = items.iter().map(ToString::to_string);
    if repeats_keys || items.len() == 0 {
        items.fold(request, |request, item| request.query(key, item))
    } else {
        request.query(key, items.collect::<Vec<_>>().join(","))
    }
}

fn state_terms(states: &[RunState], version: ApiVersion) -> Vec<String> {
    if version.has(compat::SEARCH_BY_NAMES) {
        return states.iter().map(ToString::to_string).collect();
    }
    let numbers = states.iter().filter_map(number_of);
    numbers.map(|number| number.to_string()).collect()
}

fn number_of(state: &RunState) -> Option<usize> {
    NUMBERED_STATES.iter().position(|known| state == known)
}
