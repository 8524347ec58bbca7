//! Which of the controller's jobs to list.

use std::collections::BTreeSet;

use serde::{Deserialize, Deserializer, Serialize, de};

use super::{Job, JobFlag, JobId, JobState};
use crate::{Error, Result, model::Hostlist};

/// The states and flags that `squeue --states` takes, with their abbreviations.
const STATE_NAMES: [(&str, &str); 24] = [
    ("PD", "PENDING"),
    ("R", "RUNNING"),
    ("S", "SUSPENDED"),
    ("CD", "COMPLETED"),
    ("CA", "CANCELLED"),
    ("F", "FAILED"),
    ("TO", "TIMEOUT"),
    ("NF", "NODE_FAIL"),
    ("PR", "PREEMPTED"),
    ("BF", "BOOT_FAIL"),
    ("DL", "DEADLINE"),
    ("OOM", "OUT_OF_MEMORY"),
    ("CG", "COMPLETING"),
    ("CF", "CONFIGURING"),
    ("RD", "RESV_DEL_HOLD"),
    ("RF", "REQUEUE_FED"),
    ("RH", "REQUEUE_HOLD"),
    ("RQ", "REQUEUED"),
    ("RS", "RESIZING"),
    ("RV", "REVOKED"),
    ("SE", "SPECIAL_EXIT"),
    ("SI", "SIGNALING"),
    ("SO", "STAGE_OUT"),
    ("ST", "STOPPED"),
];

/// Which jobs [`Client::jobs_matching`](crate::Client::jobs_matching) lists, as with `squeue`.
///
/// A job must match every kind of condition that is set. Call a method again to allow another value.
///
/// ```
/// use slurmrest::model::{Job, JobFilter, JobState};
///
/// let active = JobFilter::default().state(JobState::Pending).state(JobState::Running);
/// assert_eq!(active.matches(&Job::new(7, JobState::Running)), Some(true));
/// assert_eq!(active.user("ada").matches(&Job::new(7, JobState::Running)), None);
/// ```
///
/// Its serde form has a list for each kind of condition that is set, as in
/// `{"users": ["ada"], "states": ["PENDING"]}`. An unknown key or state is an error, and so is an
/// empty list, so that a mistake never widens a filter.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[must_use]
pub struct JobFilter {
    #[serde(skip_serializing_if = "Vec::is_empty", deserialize_with = "non_empty")]
    ids: Vec<JobId>,
    #[serde(skip_serializing_if = "Vec::is_empty", deserialize_with = "non_empty")]
    users: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty", deserialize_with = "non_empty")]
    accounts: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty", deserialize_with = "non_empty")]
    partitions: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty", deserialize_with = "non_empty")]
    qos: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty", deserialize_with = "non_empty")]
    names: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty", deserialize_with = "non_empty")]
    nodes: Vec<Hostlist>,
    #[serde(skip_serializing_if = "Vec::is_empty", deserialize_with = "states")]
    states: Vec<JobState>,
    /// States that match only a job without a flag.
    #[serde(rename = "states_without_flags")]
    #[serde(skip_serializing_if = "Vec::is_empty", deserialize_with = "states")]
    bare_states: Vec<JobState>,
    #[serde(rename = "state_flags")]
    #[serde(skip_serializing_if = "Vec::is_empty", deserialize_with = "flags")]
    flags: Vec<JobFlag>,
    #[serde(rename = "any_state", skip_serializing_if = "std::ops::Not::not")]
    allows_any_state: bool,
}

impl JobFilter {
    /// Only the records of this job, task or component, or of this whole array.
    ///
    /// A task that has not started matches by the record that it shares, with all of that record's
    /// tasks. It is no error if the controller has no such job.
    pub fn id(mut self, id: impl Into<JobId>) -> Self {
        self.ids.push(id.into());
        self
    }

    /// Only the jobs of this user, given by name or by Unix id.
    pub fn user(mut self, user: impl Into<String>) -> Self {
        self.users.push(user.into());
        self
    }

    /// Only the jobs charged to this account, not to its sub-accounts.
    pub fn account(mut self, name: impl Into<String>) -> Self {
        self.accounts.push(name.into());
        self
    }

    /// Only the jobs that run in this partition, or wait for it.
    pub fn partition(mut self, name: impl Into<String>) -> Self {
        self.partitions.push(name.into());
        self
    }

    /// Only the jobs with this QOS.
    pub fn qos(mut self, name: impl Into<String>) -> Self {
        self.qos.push(name.into());
        self
    }

    /// Only the jobs with this name, in any letter case.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.names.push(name.into());
        self
    }

    /// Only the jobs that were given at least one of these nodes.
    pub fn nodes(mut self, nodes: Hostlist) -> Self {
        self.nodes.push(nodes);
        self
    }

    /// Only the jobs in this state, whatever their flags.
    pub fn state(mut self, state: JobState) -> Self {
        self.states.push(state);
        self
    }

    /// Only the jobs with this flag. It counts as one more [`state`](Self::state) to allow.
    pub fn state_flag(mut self, flag: JobFlag) -> Self {
        self.flags.push(flag);
        self
    }

    /// Allows a state or a flag as `squeue --states` names it: `running`, `PD`, `CG` or `all`.
    ///
    /// As in squeue, a flag takes the place of a job's state: one that is CONFIGURING is not listed
    /// as `running`.
    ///
    /// # Errors
    ///
    /// [`InvalidInput`](crate::ErrorKind::InvalidInput) for any other word, so that a misspelt state
    /// is not taken for one that no job is in.
    pub fn state_named(mut self, text: &str) -> Result<Self> {
        let word = text.trim().to_ascii_uppercase().replace('-', "_");
        if word == "ALL" {
            self.allows_any_state = true;
            return Ok(self);
        }
        let abbreviated = STATE_NAMES.iter().find(|(short, _)| *short == word);
        let name = abbreviated.map_or(word.as_str(), |(_, name)| name);
        match (JobState::from(name), JobFlag::from(name)) {
            (JobState::Other(_), JobFlag::Other(_)) => Err(Error::invalid_input(format!(
                "{text:?} is not a job state; choose from {}",
                STATE_NAMES.map(|(_, name)| name).join(", ")
            ))),
            (JobState::Other(_), flag) => Ok(self.state_flag(flag)),
            (state, _) => {
                self.bare_states.push(state);
                Ok(self)
            }
        }
    }

    /// Whether a job matches. `None` if that depends on its owner's name, which is not known.
    pub fn matches(&self, job: &Job) -> Option<bool> {
        let is_in_partition = |name: &String| job.partition.split(',').any(|own| own == name);
        let matches_others = self.allows_id_account_qos_and_nodes_of(job)
            && allows(&self.partitions, is_in_partition)
            && allows(&self.names, |name| name.eq_ignore_ascii_case(&job.name))
            && self.matches_state(&job.state, &job.state_flags);
        if matches_others {
            self.allows_owner_of(job)
        } else {
            Some(false)
        }
    }

    pub(crate) fn matches_state(&self, state: &JobState, flags: &[JobFlag]) -> bool {
        self.allows_state(state, flags) || flags.is_empty() && self.bare_states.contains(state)
    }

    /// Whether scancel would cancel the job. Its rules are not squeue's.
    pub(crate) fn cancels(&self, job: &Job) -> bool {
        let is_named = |partition: &str| allows(&self.partitions, |name| name == partition);
        self.allows_id_account_qos_and_nodes_of(job)
            && job.partition.split(',').all(is_named)
            && allows(&self.names, |name| *name == job.name)
            && (self.allows_state(&job.state, &job.state_flags)
                || self.bare_states.contains(&job.state))
            && self.allows_owner_of(job) == Some(true)
    }

    /// Whether the job's owner has a name, and is none of the users in that very letter case.
    pub(crate) fn excludes_owner_as_spelt(&self, job: &Job) -> bool {
        let is_owner = |user: &String| job.user.as_ref() == Some(user) || has_user_id(job, user);
        job.user.is_some() && !allows(&self.users, is_owner)
    }

    /// The states for the controller to test as it cancels these matching jobs, in the order in
    /// which a job goes through them. `None` stands for any state.
    pub(crate) fn states_to_cancel<'a>(
        &self,
        matching: impl Iterator<Item = &'a Job> + Clone,
    ) -> Vec<Option<JobState>> {
        if self.allows_every_state() {
            return vec![None];
        }
        // A job that matches by a flag may be in a state that the filter does not name.
        let is_allowed = |state: &JobState| {
            (self.states.iter().chain(&self.bare_states)).any(|named| named == state)
                || matching.clone().any(|job| job.state == *state)
        };
        let unfinished = [JobState::Pending, JobState::Running, JobState::Suspended];
        unfinished
            .into_iter()
            .filter(is_allowed)
            .map(Some)
            .collect()
    }

    /// Whether it has no condition, so that every job matches.
    pub fn is_empty(&self) -> bool {
        let names = [
            &self.users,
            &self.accounts,
            &self.partitions,
            &self.qos,
            &self.names,
        ];
        names.iter().all(|list| list.is_empty())
            && self.ids.is_empty()
            && self.nodes.is_empty()
            && self.allows_every_state()
    }

    /// The numbers under which the controller has the jobs that were given by id.
    pub(crate) fn numbers(&self) -> BTreeSet<u32> {
        self.ids.iter().map(|id| id.base()).collect()
    }

    /// The users, accounts and job names.
    pub(crate) fn searchable(&self) -> [&[String]; 3] {
        [&self.users, &self.accounts, &self.names]
    }

    /// The users that were given by name.
    pub(crate) fn user_names(&self) -> impl Iterator<Item = &String> {
        self.users
            .iter()
            .filter(|user| user.parse::<u32>().is_err())
    }

    pub(crate) fn allows_every_state(&self) -> bool {
        self.allows_any_state
            || self.states.is_empty() && self.bare_states.is_empty() && self.flags.is_empty()
    }

    fn allows_id_account_qos_and_nodes_of(&self, job: &Job) -> bool {
        allows(&self.ids, |&id| job.covers(id))
            && allows(&self.accounts, |name| is_same(name, job.account.as_deref()))
            && allows(&self.qos, |name| is_same(name, job.qos.as_deref()))
            && allows(&self.nodes, |nodes| has_any_of(job, nodes))
    }

    fn allows_owner_of(&self, job: &Job) -> Option<bool> {
        let is_owner = |user: &String| is_same(user, job.user.as_deref()) || has_user_id(job, user);
        if allows(&self.users, is_owner) {
            return Some(true);
        }
        let is_undecided = job.user.is_none() && self.user_names().next().is_some();
        (!is_undecided).then_some(false)
    }

    fn allows_state(&self, state: &JobState, flags: &[JobFlag]) -> bool {
        self.allows_every_state()
            || self.states.contains(state)
            || flags.iter().any(|flag| self.flags.contains(flag))
    }
}

fn allows<T>(wanted: &[T], is_match: impl Fn(&T) -> bool) -> bool {
    wanted.is_empty() || wanted.iter().any(is_match)
}

/// Accounting keeps names in lower case, however they were typed.
fn is_same(name: &str, found: Option<&str>) -> bool {
    found.is_some_and(|found| found.eq_ignore_ascii_case(name))
}

fn has_any_of(job: &Job, nodes: &Hostlist) -> bool {
    let own = job.nodes.as_deref().map(str::parse::<Hostlist>);
    own.is_some_and(|own| own.is_ok_and(|own| own.iter().any(|name| nodes.contains(&name))))
}

fn has_user_id(job: &Job, user: &str) -> bool {
    user.parse().is_ok_and(|id| job.user_id == Some(id))
}

fn non_empty<'de, D, T>(deserializer: D) -> Result<Vec<T>, D::Error>
where
    D: Deserializer<'de>,
    T: Deserialize<'de>,
{
    let names = Vec::deserialize(deserializer)?;
    if names.is_empty() {
        let message = "a list in the job filter is empty; to allow any value, leave out its key";
        return Err(de::Error::custom(message));
    }
    Ok(names)
}

fn states<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<JobState>, D::Error> {
    let known = |name: String| match name.into() {
        JobState::Other(name) => Err(de::Error::custom(format!(
            "{name:?} is not a job state like PENDING; a flag like COMPLETING goes in `state_flags`"
        ))),
        state => Ok(state),
    };
    non_empty(deserializer)?.into_iter().map(known).collect()
}

fn flags<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<JobFlag>, D::Error> {
    let known = |name: String| match name.into() {
        JobFlag::Other(name) => Err(de::Error::custom(format!(
            "{name:?} is not a job's flag like COMPLETING; a state like PENDING goes in `states`"
        ))),
        flag => Ok(flag),
    };
    non_empty(deserializer)?.into_iter().map(known).collect()
}
