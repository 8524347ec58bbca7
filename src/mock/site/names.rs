//! Whether the site has the nodes, features and other things that a job names.

use std::collections::BTreeSet;

use super::{
    controller::counts,
    jobs::Run,
    state::{State, later},
};
use crate::{
    mock::errno::{self, Errno},
    model::{Hostlist, Job, Limit, Node, Reservation},
};

impl State {
    pub(super) fn check_names(&self, job: &Job, gres_names: &[String]) -> Result<(), Errno> {
        let is_license = |(name, count)| {
            (self.licenses.iter()).any(|license| license.name == name && license.total >= count)
        };
        let is_gres = |name: &String| {
            self.gres_types.contains(name)
                || (self.nodes.values()).any(|node| node.gres_configured.count(name) > 0)
        };
        self.named_nodes(&job.excluded_nodes)?;
        self.named_nodes(&job.required_nodes)?;
        if !host_names(&job.required_nodes).is_disjoint(&host_names(&job.excluded_nodes)) {
            Err(errno::INVALID_NODE)
        } else if !counts(job.licenses.as_deref().unwrap_or_default()).all(is_license) {
            Err(errno::INVALID_LICENSES)
        } else if !gres_names.iter().all(is_gres) {
            Err(errno::INVALID_GRES)
        } else if !self.has_features(&job.constraint) {
            Err(errno::INVALID_FEATURE)
        } else if !self.has_features(&job.details.preferred_features) {
            Err(errno::INVALID_PREFER)
        } else {
            Ok(())
        }
    }

    /// The job has one partition when this is checked.
    pub(super) fn check_required_nodes(&self, job: &Job) -> Result<(), Errno> {
        let nodes = self.named_nodes(&job.required_nodes)?;
        let is_inside = |node: &Node| node.partitions.contains(&job.partition);
        let are_inside = nodes.into_iter().all(is_inside);
        are_inside
            .then_some(())
            .ok_or(errno::NODES_NOT_IN_PARTITION)
    }

    /// The checks that need the job's account and time limit.
    pub(super) fn check_reservation_and_times(&self, run: &Run) -> Result<(), Errno> {
        let job = &run.job;
        if job.reservation.is_some() {
            let reservation = self.reservation_of(job);
            if !self.may_use(reservation.ok_or(errno::INVALID_RESERVATION)?, run) {
                return Err(errno::RESERVATION_ACCESS);
            }
        }
        if job.details.min_time.map(Limit::At) > job.time_limit {
            return Err(errno::INVALID_TIME_MIN);
        }
        let length = job.time_limit.and_then(Limit::value).unwrap_or_default();
        let earliest_end = later(self.now(), length);
        if job.deadline.is_some_and(|deadline| deadline < earliest_end) {
            return Err(errno::INVALID_TIME_LIMIT);
        }
        Ok(())
    }

    /// Whether some node has each feature of a constraint.
    fn has_features(&self, constraint: &Option<String>) -> bool {
        let terms =
            (constraint.iter()).flat_map(|text| text.split(['&', ',', '|', '(', ')', '[', ']']));
        terms
            .filter_map(|term| term.split('*').next().filter(|name| !name.is_empty()))
            .all(|name| {
                (self.nodes.values()).any(|node| node.features.iter().any(|own| own == name))
            })
    }

    fn named_nodes(&self, hostlist: &Option<String>) -> Result<Vec<&Node>, Errno> {
        let Some(hostlist) = hostlist else {
            return Ok(Vec::new());
        };
        let hosts: Hostlist = hostlist.parse().or(Err(errno::INVALID_NODE))?;
        let nodes = hosts.iter().map(|name| self.nodes.get(&name));
        nodes.collect::<Option<_>>().ok_or(errno::INVALID_NODE)
    }

    /// Each list that a reservation has must admit the job. A list of `-name`s admits all others.
    fn may_use(&self, reservation: &Reservation, run: &Run) -> bool {
        let admits = |list: &[String], own: &[&str]| {
            let is_own = |name: &String| own.contains(&name.trim_start_matches('-'));
            list.iter().any(is_own) != list.iter().all(|name| name.starts_with('-'))
        };
        let account = run.job.account.as_deref().unwrap_or_default();
        let groups = self.groups_of(run.user());
        let groups = Vec::from_iter(groups.iter().map(String::as_str));
        admits(&reservation.users, &[run.user()])
            && admits(&reservation.accounts, &self.database.lineage(account))
            && admits(&reservation.groups, &groups)
    }
}

/// The names in a hostlist that has been checked.
pub(in crate::mock) fn host_names(hostlist: &Option<String>) -> BTreeSet<String> {
    let hosts = hostlist.as_deref().and_then(|list| list.parse().ok());
    hosts.iter().flat_map(Hostlist::iter).collect()
}
