//! How much a job asks for, to compare with the limits on it.

use super::{limit_fields::Measure, limits::Bound};
use crate::model::{Job, Limit, TimeSpan, Tres};

#[derive(Debug, Clone)]
pub(crate) struct Demand {
    /// Of one task, if the job is an array.
    pub tres: Tres,
    pub nodes: u64,
    pub time_limit: Option<Limit<TimeSpan>>,
    /// How many jobs it counts as when it is submitted.
    pub jobs: u64,
}

impl Demand {
    pub fn of(job: &Job) -> Self {
        Self {
            tres: job.tres_requested.clone(),
            nodes: job.node_count.into(),
            time_limit: job.time_limit,
            jobs: 1,
        }
    }

    /// Slurm gives a job without a time limit one that fits.
    pub fn minutes(&self) -> u64 {
        match self.time_limit {
            Some(Limit::At(span)) => span.as_mins(),
            Some(Limit::Unlimited) => u64::MAX,
            None => 0,
        }
    }

    /// Whether the job would break this limit even if there were no other job.
    pub fn breaks(&self, measure: Measure, bound: &Bound<u64>) -> bool {
        let asked = |resource| self.tres.get(resource).unwrap_or(0);
        let needed = match measure {
            Measure::Minimum(resource) => return asked(resource) < bound.value,
            Measure::WallTime => self.minutes(),
            Measure::RunningJobs => 1,
            Measure::SubmittedJobs => self.jobs,
            Measure::PerJob(resource) | Measure::InUse(resource) => asked(resource),
            Measure::PerNode(resource) => asked(resource) / self.nodes.max(1),
            Measure::Minutes(resource) | Measure::Allocation(resource) => {
                asked(resource).saturating_mul(self.minutes())
            }
        };
        needed > bound.value
    }
}
