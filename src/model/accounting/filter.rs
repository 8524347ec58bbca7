use super::{JobRecord, RunState, Steps};
use crate::model::{Hostlist, JobId, JobState, Timestamp};

/// Which job records to list, by the rules of `sacct`.
///
/// A job is in the period if it was eligible to run, or running, at some time in it. So one that is
/// held, or was cancelled while held, is found only by its id or its state.
///
/// Call a method again to allow another value. Names match whole, in any letter case.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[must_use]
pub struct HistoryFilter {
    pub(crate) since: Timestamp,
    pub(crate) until: Option<Timestamp>,
    pub(crate) ids: Vec<JobId>,
    pub(crate) users: Vec<String>,
    pub(crate) accounts: Vec<String>,
    pub(crate) partitions: Vec<String>,
    pub(crate) qos: Vec<String>,
    pub(crate) names: Vec<String>,
    pub(crate) nodes: Vec<String>,
    pub(crate) cluster: Option<String>,
    pub(crate) wants_script: bool,
    pub(crate) states: Vec<RunState>,
    pub(crate) steps: Steps,
    /// Whether slurmdbd has already selected by state. Up to 22.05 it counts a job that was
    /// cancelled while pending as having run, and so does sacct.
    pub(crate) is_searched_by_state: bool,
}

impl HistoryFilter {
    /// Only from this time on, instead of all that the database has.
    pub fn since(mut self, time: impl Into<Timestamp>) -> Self {
        self.since = time.into();
        self
    }

    /// Only before this time, instead of up to now.
    pub fn until(mut self, time: impl Into<Timestamp>) -> Self {
        self.until = Some(time.into());
        self
    }

    /// Only this job, with its tasks or components.
    pub fn id(mut self, id: impl Into<JobId>) -> Self {
        self.ids.push(id.into());
        self
    }

    /// Only the jobs of this user.
    pub fn user(mut self, name: impl Into<String>) -> Self {
        self.users.push(name.into());
        self
    }

    /// Only the jobs charged to this account, not to its sub-accounts.
    pub fn account(mut self, name: impl Into<String>) -> Self {
        self.accounts.push(name.into());
        self
    }

    /// Only the jobs of this partition.
    pub fn partition(mut self, name: impl Into<String>) -> Self {
        self.partitions.push(name.into());
        self
    }

    /// Only the jobs with this QOS.
    pub fn qos(mut self, name: impl Into<String>) -> Self {
        self.qos.push(name.into());
        self
    }

    /// Only the jobs with this name.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.names.push(JobRecord::stored_name(&name.into()));
        self
    }

    /// Only the runs that had this node.
    pub fn node(mut self, name: impl Into<String>) -> Self {
        self.nodes.push(name.into());
        self
    }

    /// The records that this cluster of the same database has, instead of the client's own. A job
    /// that a sibling in a federation has taken is then `REVOKED`, even if it is looked up by id.
    pub fn cluster(mut self, name: impl Into<String>) -> Self {
        self.cluster = Some(name.into());
        self
    }

    /// Only the runs that ended in this state during the period. For pending, running and
    /// suspended: those that were so at some time in it, whatever they are now.
    pub fn state(mut self, state: impl Into<RunState>) -> Self {
        self.states.push(state.into());
        self
    }

    /// Fetches the steps too.
    pub fn with_steps(mut self) -> Self {
        self.steps = Steps::Include;
        self
    }

    /// Fetches the batch scripts too, from Slurm 23.11. Unless the user is an operator, slurmdbd then
    /// lists only their own jobs and those of the accounts that they coordinate.
    pub fn with_script(mut self) -> Self {
        self.wants_script = true;
        self
    }

    /// Whether a record matches. `None` if that depends on its owner, whom the record does not name.
    pub(crate) fn matches(&self, record: &JobRecord) -> Option<bool> {
        let allows = |wanted: &[String], found: Option<&str>| {
            wanted.is_empty() || wanted.iter().any(|name| is_same(name, found.unwrap_or("")))
        };
        let is_in_period = match &self.states[..] {
            [] => self.overlaps(record),
            states => states.iter().any(|state| self.was_in(state, record)),
        };
        let matches_others = is_in_period
            && allows(&self.accounts, record.account.as_deref())
            && allows(&self.partitions, Some(&record.partition))
            && allows(&self.qos, record.qos.as_deref())
            && allows(&self.names, Some(&record.name))
            && (self.nodes.is_empty() || self.had_node(record));
        if !matches_others || allows(&self.users, record.user.as_deref()) {
            return Some(matches_others);
        }
        record.user.is_some().then_some(false)
    }

    fn had_node(&self, record: &JobRecord) -> bool {
        let hosts = (record.nodes.as_ref()).and_then(|nodes| nodes.parse::<Hostlist>().ok());
        hosts.is_some_and(|hosts| self.nodes.iter().any(|name| hosts.contains(name)))
    }

    fn overlaps(&self, record: &JobRecord) -> bool {
        let from = match self.ids[..] {
            [] => record.eligible_time,
            _ => Some(record.submit_time),
        };
        self.is_before_end(from) && record.end_time.is_none_or(|end| end >= self.since)
    }

    fn was_in(&self, state: &RunState, record: &JobRecord) -> bool {
        let lasted = |until: Option<Timestamp>| until.is_none_or(|time| time > self.since);
        let (start, end) = (record.start_time, record.end_time);
        match state {
            RunState::Job(JobState::Pending) => {
                self.is_before_end(record.eligible_time) && lasted(start.or(end))
            }
            RunState::Job(JobState::Running) => {
                let ran = record.has_started() || end.is_some() && self.is_searched_by_state;
                ran && self.is_before_end(start.or(Some(record.submit_time))) && lasted(end)
            }
            RunState::Job(JobState::Suspended) => {
                (record.state == *state || record.suspended.as_secs() > 0) && self.overlaps(record)
            }
            _ => {
                let is_inside =
                    |end| end >= self.since && self.until.is_none_or(|until| end <= until);
                record.state == *state && end.is_some_and(is_inside)
            }
        }
    }

    fn is_before_end(&self, time: Option<Timestamp>) -> bool {
        time.is_some_and(|time| self.until.is_none_or(|until| time < until))
    }
}

/// slurmdbd ignores letter case, and stores a quote as a backtick.
fn is_same(wanted: &str, found: &str) -> bool {
    fn stored(name: &str) -> impl Iterator<Item = char> {
        let letters = name.chars().flat_map(char::to_lowercase);
        letters.map(|c| if matches!(c, '"' | '\'') { '`' } else { c })
    }
    stored(wanted).eq(stored(found))
}
