//! The limits that a QOS or an association can set, and what each of them bounds.

use crate::model::{Association, Limit, Qos, QosFlag, TimeSpan, Tres};

/// What a limit bounds. Time is in minutes.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Measure<'a> {
    WallTime,
    RunningJobs,
    SubmittedJobs,
    PerJob(&'a str),
    PerNode(&'a str),
    InUse(&'a str),
    Minutes(&'a str),
    Allocation(&'a str),
    Minimum(&'a str),
}

impl<'a> Measure<'a> {
    pub fn resource(self) -> Option<&'a str> {
        use Measure::*;
        match self {
            WallTime | RunningJobs | SubmittedJobs => None,
            PerJob(name) | PerNode(name) | InUse(name) | Minutes(name) | Allocation(name)
            | Minimum(name) => Some(name),
        }
    }

    pub fn is_minimum(self) -> bool {
        matches!(self, Self::Minimum(_))
    }
}

/// A limit that is set. A TRES limit gives one of these for each of its resources.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct SetLimit<'a> {
    pub name: &'static str,
    pub measure: Measure<'a>,
    pub value: u64,
}

impl SetLimit<'_> {
    /// Where it comes among the limits in effect.
    pub fn rank(&self) -> Option<usize> {
        REPORTED_ORDER.iter().position(|&name| name == self.name)
    }

    /// Whether this limit of a QOS makes Slurm ignore that one of an association. So `MaxJobs` gives
    /// way to both `MaxJobsPerUser` and `MaxJobsPerAccount`.
    pub fn overrides(&self, of_association: &SetLimit) -> bool {
        self.measure == of_association.measure && self.name.starts_with(of_association.name)
    }

    /// Whether it counts the jobs of all below an account together, rather than being inherited.
    pub fn is_for_group(&self) -> bool {
        self.name.starts_with("Grp")
    }
}

const REPORTED_ORDER: &[&str] = &[
    "MaxWall",
    "GrpWall",
    "GrpJobs",
    "MaxJobsPerUser",
    "MaxJobsPerAccount",
    "MaxJobs",
    "GrpSubmitJobs",
    "MaxSubmitJobsPerUser",
    "MaxSubmitJobsPerAccount",
    "MaxSubmitJobs",
    "MaxTRES",
    "MaxTRESPerNode",
    "MaxTRESPerUser",
    "MaxTRESPerAccount",
    "GrpTRES",
    "MaxTRESMins",
    "GrpTRESRunMins",
    "MaxTRESRunMinsPerUser",
    "MaxTRESRunMinsPerAccount",
    "GrpTRESMins",
    "MinTRES",
];

pub(super) fn of_qos(qos: &Qos) -> Vec<SetLimit<'_>> {
    use Measure::*;
    let (limits, mut set) = (&qos.limits, SetLimits::default());
    set.time("MaxWall", limits.max_wall);
    set.time("GrpWall", limits.grp_wall);
    set.running("GrpJobs", limits.grp_jobs);
    set.running("MaxJobsPerUser", limits.max_jobs_per_user);
    set.running("MaxJobsPerAccount", limits.max_jobs_per_account);
    set.submitted("GrpSubmitJobs", limits.grp_submit_jobs.unwrap_or_default());
    set.submitted("MaxSubmitJobsPerUser", limits.max_submit_jobs_per_user);
    set.submitted(
        "MaxSubmitJobsPerAccount",
        limits.max_submit_jobs_per_account,
    );
    set.tres("MaxTRES", PerJob, &limits.max_tres);
    set.tres("MaxTRESPerNode", PerNode, &limits.max_tres_per_node);
    set.tres("MaxTRESPerUser", InUse, &limits.max_tres_per_user);
    set.tres("MaxTRESPerAccount", InUse, &limits.max_tres_per_account);
    set.tres("GrpTRES", InUse, &limits.grp_tres);
    set.tres("MaxTRESMins", Minutes, &limits.max_tres_mins);
    set.tres("GrpTRESRunMins", Minutes, &limits.grp_tres_run_mins);
    set.tres(
        "MaxTRESRunMinsPerUser",
        Minutes,
        &limits.max_tres_run_mins_per_user,
    );
    set.tres(
        "MaxTRESRunMinsPerAccount",
        Minutes,
        &limits.max_tres_run_mins_per_account,
    );
    if let Some(allocation) = &limits.grp_tres_mins {
        set.tres("GrpTRESMins", Allocation, allocation);
    }
    set.tres("MinTRES", Minimum, &limits.min_tres);
    set.0
}

pub(super) fn of_association(row: &Association) -> Vec<SetLimit<'_>> {
    use Measure::*;
    let (limits, mut set) = (&row.limits, SetLimits::default());
    set.time("MaxWall", limits.max_wall);
    set.time("GrpWall", limits.grp_wall);
    set.running("GrpJobs", limits.grp_jobs);
    set.running("MaxJobs", limits.max_jobs);
    set.submitted("GrpSubmitJobs", limits.grp_submit_jobs);
    set.submitted("MaxSubmitJobs", limits.max_submit_jobs);
    set.tres("MaxTRES", PerJob, &limits.max_tres);
    set.tres("MaxTRESPerNode", PerNode, &limits.max_tres_per_node);
    set.tres("GrpTRES", InUse, &limits.grp_tres);
    set.tres("MaxTRESMins", Minutes, &limits.max_tres_mins);
    set.tres("GrpTRESRunMins", Minutes, &limits.grp_tres_run_mins);
    set.tres("GrpTRESMins", Allocation, &limits.grp_tres_mins);
    set.0
}

/// The size up to which no limit of a QOS stops a job. Most options then need no further check.
pub(super) fn lowest_of_qos(qos: &Qos) -> u64 {
    let is_plain = qos.limit_factor.is_none_or(|factor| factor >= 1.0)
        && qos.limits.min_tres.is_empty()
        && !qos.flags.contains(&QosFlag::Relative);
    if is_plain { lowest(&of_qos(qos)) } else { 0 }
}

/// The same for one row of the accounting tree.
pub(super) fn lowest_of_association(row: &Association) -> u64 {
    lowest(&of_association(row))
}

fn lowest(limits: &[SetLimit]) -> u64 {
    let is_always_used = |resource: &str| matches!(resource, "cpu" | "node" | "mem" | "billing");
    let binds_all = |limit: &&SetLimit| limit.measure.resource().is_none_or(is_always_used);
    let values = limits.iter().filter(binds_all).map(|limit| limit.value);
    values.min().unwrap_or(u64::MAX)
}

#[derive(Default)]
struct SetLimits<'a>(Vec<SetLimit<'a>>);

impl<'a> SetLimits<'a> {
    fn time(&mut self, name: &'static str, limit: Limit<TimeSpan>) {
        self.add(name, Measure::WallTime, limit.map(TimeSpan::as_mins));
    }

    fn running(&mut self, name: &'static str, limit: Limit<u32>) {
        self.add(name, Measure::RunningJobs, limit.map(u64::from));
    }

    fn submitted(&mut self, name: &'static str, limit: Limit<u32>) {
        self.add(name, Measure::SubmittedJobs, limit.map(u64::from));
    }

    fn tres(&mut self, name: &'static str, measure: fn(&'a str) -> Measure<'a>, limit: &'a Tres) {
        for (resource, count) in limit.iter() {
            self.add(name, measure(resource), Limit::At(count));
        }
    }

    fn add(&mut self, name: &'static str, measure: Measure<'a>, limit: Limit<u64>) {
        if let Limit::At(value) = limit {
            self.0.push(SetLimit {
                name,
                measure,
                value,
            });
        }
    }
}
