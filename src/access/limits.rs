//! The limits in effect for a choice.

use std::{collections::BTreeMap, fmt};

use serde::{Deserialize, Serialize};

use super::limit_fields::Measure;
use crate::model::{TimeSpan, Tres};

/// The tightest bound in effect on each measure of a job. What is absent is not limited.
///
/// Resources are named and counted as in [`Tres`](crate::model::Tres).
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Limits {
    /// The time limit that a job may ask for.
    pub wall_time: Option<Bound<TimeSpan>>,
    /// Jobs that run at once.
    pub running_jobs: Option<Bound<u64>>,
    /// Jobs that are pending or running at once.
    pub submitted_jobs: Option<Bound<u64>>,
    /// The resources of one job.
    pub tres_per_job: BTreeMap<String, Bound<u64>>,
    /// The resources of one job on each node.
    pub tres_per_node: BTreeMap<String, Bound<u64>>,
    /// The resources of all running jobs of the user, the account or the QOS.
    pub tres_in_use: BTreeMap<String, Bound<u64>>,
    /// Resources times minutes of time limit, of one job or of all that run at once.
    pub tres_minutes: BTreeMap<String, Bound<u64>>,
    /// `GrpTRESMins`: resources times minutes, which past and future jobs use up together. For how
    /// much is left, see [`Client::balances`](crate::Client::balances).
    pub allocation: BTreeMap<String, Bound<u64>>,
    /// The least that a job must ask for.
    pub min_tres: BTreeMap<String, Bound<u64>>,
}

/// A limit's value, and where it comes from.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Bound<T> {
    /// The value.
    pub value: T,
    /// Its name in sacctmgr or slurm.conf, such as `MaxJobsPerUser`.
    pub limit: String,
    /// The level that set it.
    pub set_by: Level,
}

/// Where a limit is set. Each variant holds a name.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "level", content = "name", rename_all = "snake_case")]
pub enum Level {
    /// The partition itself.
    Partition(String),
    /// The partition's QOS.
    PartitionQos(String),
    /// The job's QOS.
    Qos(String),
    /// The user's association with this account, or an account above it that is private.
    Association(String),
    /// The job's account, or one above it.
    Account(String),
}

impl Limits {
    /// Keeps this bound if it is stricter than the one so far.
    pub(super) fn tighten(&mut self, measure: Measure, bound: Bound<u64>) {
        let by_resource = match measure {
            Measure::WallTime => {
                let time = TimeSpan::from_mins(bound.value);
                let bound = Bound::new(&bound.limit, time, bound.set_by);
                return keep_lower(&mut self.wall_time, bound);
            }
            Measure::RunningJobs => return keep_lower(&mut self.running_jobs, bound),
            Measure::SubmittedJobs => return keep_lower(&mut self.submitted_jobs, bound),
            Measure::PerJob(resource) => self.tres_per_job.entry(resource.into()),
            Measure::PerNode(resource) => self.tres_per_node.entry(resource.into()),
            Measure::InUse(resource) => self.tres_in_use.entry(resource.into()),
            Measure::Minutes(resource) => self.tres_minutes.entry(resource.into()),
            Measure::Allocation(resource) => self.allocation.entry(resource.into()),
            Measure::Minimum(resource) => self.min_tres.entry(resource.into()),
        };
        let kept = by_resource.or_insert_with(|| bound.clone());
        let is_stricter = if measure.is_minimum() {
            bound.value > kept.value
        } else {
            bound.value < kept.value
        };
        if is_stricter {
            *kept = bound;
        }
    }
}

impl<T> Bound<T> {
    pub(super) fn new(limit: &str, value: T, set_by: Level) -> Self {
        Self {
            value,
            limit: limit.to_owned(),
            set_by,
        }
    }
}

impl Bound<u64> {
    /// Such as `the limit GrpTRES cpu=4 of account teaching`.
    pub(crate) fn describe(&self, resource: Option<&str>) -> String {
        let (limit, value) = (&self.limit, self.value);
        let value = match resource {
            Some(resource) => Tres::from_iter([(resource, value)]).to_string(),
            None if limit.ends_with("Wall") || limit == "MaxTime" => {
                TimeSpan::from_mins(value).to_string()
            }
            None => value.to_string(),
        };
        format!("the limit {limit} {value} of {}", self.set_by)
    }
}

fn keep_lower<T: Ord>(kept: &mut Option<Bound<T>>, bound: Bound<T>) {
    if kept.as_ref().is_none_or(|kept| bound.value < kept.value) {
        *kept = Some(bound);
    }
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Partition(name) => write!(f, "partition {name}"),
            Self::PartitionQos(name) => write!(f, "the partition's QOS {name}"),
            Self::Qos(name) => write!(f, "QOS {name}"),
            Self::Association(account) => write!(f, "the user's association with {account}"),
            Self::Account(name) => write!(f, "account {name}"),
        }
    }
}
