//! Which jobs scancel's ids and filters select.

use std::collections::HashSet;

use anyhow::{Result, bail};
use slurmrest::{
    Client, ErrorKind,
    model::{ArrayTasks, Hostlist, Job, JobFilter, JobId, JobState},
};

use super::Request;
use crate::stand_ins::{format::has_any_node, squeue::queue::part_named};

#[derive(Clone, Default, PartialEq)]
pub struct Filters {
    pub account: Option<String>,
    pub name: Option<String>,
    pub partition: Option<String>,
    pub qos: Option<String>,
    pub reservation: Option<String>,
    /// A filter by the state alone.
    pub state: Option<JobFilter>,
    pub user: Option<String>,
    pub is_mine: bool,
    pub nodes: Option<Hostlist>,
    pub wckey: Option<String>,
}

/// A job, task or component to signal.
pub struct Target {
    pub id: JobId,
    pub is_pending: bool,
    /// Whether it is one of many tasks that wait in one record, and so not worth waiting for.
    pub shares_record: bool,
    /// Its name and partition, for `--interactive`.
    pub description: String,
}

impl Target {
    pub fn new(id: JobId) -> Self {
        Self {
            id,
            is_pending: false,
            shares_record: false,
            description: String::new(),
        }
    }

    fn of(job: &Job, id: JobId) -> Self {
        Self {
            id,
            is_pending: job.state == JobState::Pending,
            shares_record: job.array_tasks.is_some(),
            description: format!("name={} partition={}", job.name, job.partition),
        }
    }
}

impl Filters {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Puts the token's user in the place of `--me`.
    pub async fn for_user_of(&self, client: &Client) -> Result<Self> {
        let mut filters = self.clone();
        if self.is_mine {
            filters.user = Some(client.user_name().await?);
        }
        Ok(filters)
    }

    /// The same filter for [`Client::cancel_matching`], which needs fewer requests, if there is one.
    pub fn for_library(&self, is_by_controller: bool) -> Option<JobFilter> {
        let differs = self.reservation.is_some()
            || self.nodes.is_some()
            || self.wckey.is_some()
            || (self.partition.as_ref()).is_some_and(|name| is_by_controller || name.contains(','))
            || self.state.as_ref().is_some_and(names_no_active_state);
        let filter = self.narrowed(self.state.clone().unwrap_or_default());
        (!differs).then(|| self.partition.iter().fold(filter, JobFilter::partition))
    }

    fn narrowed(&self, mut filter: JobFilter) -> JobFilter {
        filter = self.account.iter().fold(filter, JobFilter::account);
        filter = self.name.iter().fold(filter, JobFilter::name);
        filter = self.qos.iter().fold(filter, JobFilter::qos);
        self.user.iter().fold(filter, JobFilter::user)
    }

    /// scancel minds letter case, and no flag of a job's state. Only the controller looks into a
    /// pending job's list of partitions.
    fn matches(&self, job: &Job, is_by_controller: bool) -> bool {
        let is = |wanted: &Option<String>, found: Option<&str>| {
            wanted.as_deref().is_none_or(|wanted| found == Some(wanted))
        };
        let is_owner = |user: &String| {
            job.user.as_ref() == Some(user) || user.parse().is_ok_and(|id| job.user_id == Some(id))
        };
        let mut partitions = job.partition.split(',').filter(|_| is_by_controller);
        // A star marks the key that a job got by default.
        let wckey = job.wckey.as_deref();
        is(&self.account, job.account.as_deref())
            && is(&self.name, Some(&job.name))
            && (is(&self.partition, Some(&job.partition))
                || partitions.any(|name| is(&self.partition, Some(name))))
            && is(&self.qos, job.qos.as_deref())
            && is(&self.reservation, job.reservation.as_deref())
            && (is(&self.wckey, wckey)
                || is(&self.wckey, wckey.and_then(|key| key.strip_prefix('*'))))
            && (self.state.as_ref()).is_none_or(|filter| allows(filter, &job.state))
            && self.user.as_ref().is_none_or(is_owner)
            && (self.nodes.as_ref()).is_none_or(|wanted| has_any_node(&job.nodes, wanted))
    }
}

/// The unfinished jobs that match, and the ids that name no unfinished job.
pub async fn find(
    client: &Client,
    request: &Request,
    filters: &Filters,
    is_by_controller: bool,
) -> Result<(Vec<Target>, Vec<JobId>)> {
    let ids = &request.ids;
    let (mut jobs, mut targets, mut unknown) = (Vec::new(), Vec::new(), Vec::new());
    let is_wanted = |job: &Job| !job.state.has_ended() && filters.matches(job, is_by_controller);
    if ids.is_empty() {
        let filter = filters.narrowed(JobFilter::default());
        jobs = client.jobs_matching(filter).await?;
    }
    // Each array is read once, however many of its tasks are named.
    for same_job in ids.chunk_by(|a, b| a.base() == b.base()) {
        let mut records = match client.job(same_job[0].base()).await {
            Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
            records => records?,
        };
        records.retain(|job| !job.state.has_ended());
        for &id in same_job {
            let named = Vec::from_iter(records.iter().filter_map(|job| part_named(job, id)));
            if named.is_empty() {
                unknown.push(id);
            } else if request.is_plain_cancel() && named.iter().all(is_wanted) {
                // One request, however many tasks it has.
                targets.push(Target::of(&named[0], id));
            } else {
                jobs.extend(named);
            }
        }
    }
    jobs.retain(is_wanted);

    let mut seen = HashSet::new();
    for job in &jobs {
        let leader = job.id.base();
        if (job.array_tasks.as_ref()).is_some_and(ArrayTasks::is_truncated) {
            bail!(
                "slurmrestd does not tell all the pending tasks of array {leader}; name them by id"
            );
        }
        // A signal to the first component reaches the others.
        let is_later = matches!(job.id, JobId::Component { offset: 1.., .. });
        if is_later && seen.contains(&JobId::Component { leader, offset: 0 }) {
            continue;
        }
        let new_ids = job.ids().filter(|&id| seen.insert(id));
        targets.extend(new_ids.map(|id| Target::of(job, id)));
    }
    Ok((targets, unknown))
}

fn allows(filter: &JobFilter, state: &JobState) -> bool {
    filter.matches(&Job::new(1, state.clone())) == Some(true)
}

/// For a flag such as CONFIGURING the library would cancel jobs, and scancel none.
fn names_no_active_state(filter: &JobFilter) -> bool {
    let active = [JobState::Pending, JobState::Running, JobState::Suspended];
    !active.iter().any(|state| allows(filter, state))
}
