//! What accounting tells of the jobs that are still in the queue.

use reqwest::Method;

use crate::{
    Result, compat,
    dialect::{
        accounting::query::{JOBS, not_ended_by, read, repeats_keys, with_list, with_switches},
        names::is_safe_in_url,
        wire::{Number, Text, record},
    },
    model::{AdminLevel, JobFilter, JobId, JobRecord, Steps, TimeSpan, Timestamp},
    server::Server,
    transport::Call,
};

/// How many ids, and how many bytes of each list of names, fit one URL together.
pub(crate) const MAX_SEARCHED_IDS: usize = 100;
const ROOM_FOR_NAMES: usize = 400;

/// The conditions of a filter that slurmdbd tests as squeue does.
///
/// A partition is not among them: slurmdbd compares it with the whole list that a pending job names.
/// Nor is a QOS, of which it keeps only one for such a job.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct Conditions<'a> {
    pub users: &'a [String],
    pub accounts: &'a [String],
    pub names: &'a [String],
}

/// Which records a search covers.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Scope<'a> {
    /// Those of jobs that had not ended by this time, held and dependent ones too.
    NotEndedBy(Timestamp),
    Ids(&'a [JobId]),
}

/// Whose jobs slurmdbd shows to a user even under `PrivateData=jobs`.
#[derive(Debug, Default)]
pub(crate) struct Privileges {
    pub is_operator: bool,
    pub coordinated_accounts: Vec<String>,
}

impl<'a> Conditions<'a> {
    /// Leaves out each list that would not reach slurmdbd as it is written.
    pub fn of(filter: &'a JobFilter) -> Self {
        let [users, accounts, names] = filter.searchable();
        let is_user = |user: &str| is_safe_in_url(user) || user.parse::<u32>().is_ok();
        Self {
            users: if_sendable(users, is_user),
            accounts: if_sendable(accounts, is_safe_in_url),
            names: if_sendable(names, is_safe_in_url),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.users.is_empty() && self.accounts.is_empty() && self.names.is_empty()
    }

    /// Without the conditions that a change of a job can affect.
    pub fn only_users(self) -> Self {
        Self {
            users: self.users,
            ..Self::default()
        }
    }
}

pub(crate) fn recorded_jobs(
    server: &Server,
    cluster: &str,
    conditions: Conditions<'_>,
    scope: Scope<'_>,
) -> Result<Call<Vec<JobRecord>>> {
    let (version, request) = server.route_with(compat::SEARCH_BY_NAMES, Method::GET, JOBS)?;
    let repeats = repeats_keys(server, version);
    let request = with_switches(request, server, version, cluster, Steps::Skip);
    let request = with_list(request, repeats, "users", conditions.users);
    let request = with_list(request, repeats, "account", conditions.accounts);
    let request = with_list(request, repeats, "job_name", conditions.names);
    let request = match scope {
        Scope::NotEndedBy(time) => not_ended_by(request, version, time),
        Scope::Ids(ids) => with_list(request, repeats, "step", ids),
    };
    Ok(read(request, server, version, cluster, Steps::Skip))
}

pub(crate) fn privileges(server: &Server, user: &str) -> Result<Call<Privileges>> {
    let (_, request) = server.route(Method::GET, "slurmdb/user/{}")?;
    let convert = |reply: Reply, _: &_| {
        let Some(user) = reply.users.into_iter().flatten().next() else {
            return Privileges::default();
        };
        let level = AdminLevel::from(user.level.0);
        let accounts = user.coordinated.into_iter().flatten();
        Privileges {
            is_operator: matches!(level, AdminLevel::Operator | AdminLevel::Administrator),
            coordinated_accounts: accounts.map(|account| account.name.0).collect(),
        }
    };
    let request = request.segment(user).switch("with_coords");
    Ok(Call::object(request, convert).if_empty(Privileges::default))
}

/// For how long slurmdbd may keep to itself what the controller has sent: `CommitDelay`.
pub(crate) fn commit_delay(server: &Server) -> Result<Call<Option<TimeSpan>>> {
    let (_, request) =
        server.route_with(compat::CONTROLLER_SETTINGS, Method::GET, "slurmdb/conf")?;
    Ok(Call::object(request, |conf: Conf, _| conf.delay.seconds()))
}

fn if_sendable(names: &[String], is_safe: impl Fn(&str) -> bool) -> &[String] {
    // Any byte may take three in a URL.
    let length = |name: &String| "&job_name=".len() + 3 * name.len();
    let fits = names.iter().map(length).sum::<usize>() <= ROOM_FOR_NAMES;
    let is_sendable = fits && names.iter().all(|name| is_safe(name));
    if is_sendable { names } else { &[] }
}

record! {
    struct Conf {
        delay: Number = "slurmdbd_conf.CommitDelay",
    }
}

record! {
    struct Reply {
        users: Option<Vec<UserRow>> = "users",
    }
}

record! {
    struct UserRow {
        level: Text = "administrator_level",
        coordinated: Option<Vec<AccountRow>> = "coordinators",
    }
}

record! {
    struct AccountRow {
        name: Text = "name",
    }
}
