//! The limits that a QOS or an association can set, and what each of them bounds.

use crate::model::{
    Association, AssociationLimits, Limit, Qos, QosFlag, QosLimits, TimeSpan, Tres,
};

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
            PerJob(it) | PerNode(it) | InUse(it) | Minutes(it) | Allocation(it) | Minimum(it) => {
                Some(it)
            }
        }
    }

    pub fn is_minimum(self) -> bool {
        matches!(self, Self::Minimum(_))
    }
}

pub(super) type Field<L, T> = (&'static str, fn(&L) -> T);
pub(super) type TresField<L> = (&'static str, fn(&L) -> Option<&Tres>);

/// A limit on jobs or time. If a QOS sets any of its fields, the associations' field is ignored.
pub(super) struct CountLimit {
    pub measure: Measure<'static>,
    pub of_qos: &'static [Field<QosLimits, Option<u64>>],
    pub of_association: Field<AssociationLimits, Option<u64>>,
}

/// A limit on resources. Precedence is decided for each resource separately.
pub(super) struct TresLimit {
    pub measure: for<'a> fn(&'a str) -> Measure<'a>,
    pub of_qos: TresField<QosLimits>,
    pub of_association: Option<TresField<AssociationLimits>>,
}

#[rustfmt::skip]
pub(super) const COUNT_LIMITS: [CountLimit; 6] = {
    const fn count(
        measure: Measure<'static>,
        of_qos: &'static [Field<QosLimits, Option<u64>>],
        of_association: Field<AssociationLimits, Option<u64>>,
    ) -> CountLimit {
        CountLimit { measure, of_qos, of_association }
    }
    use Measure::*;
    [
        count(WallTime, &[("MaxWall", |it| minutes(it.max_wall))], ("MaxWall", |it| minutes(it.max_wall))),
        count(WallTime, &[("GrpWall", |it| minutes(it.grp_wall))], ("GrpWall", |it| minutes(it.grp_wall))),
        count(RunningJobs, &[("GrpJobs", |it| jobs(it.grp_jobs))], ("GrpJobs", |it| jobs(it.grp_jobs))),
        count(
            RunningJobs,
            &[
                ("MaxJobsPerUser", |it| jobs(it.max_jobs_per_user)),
                ("MaxJobsPerAccount", |it| jobs(it.max_jobs_per_account)),
            ],
            ("MaxJobs", |it| jobs(it.max_jobs)),
        ),
        count(
            SubmittedJobs,
            &[("GrpSubmitJobs", |it| jobs(it.grp_submit_jobs?))],
            ("GrpSubmitJobs", |it| jobs(it.grp_submit_jobs)),
        ),
        count(
            SubmittedJobs,
            &[
                ("MaxSubmitJobsPerUser", |it| jobs(it.max_submit_jobs_per_user)),
                ("MaxSubmitJobsPerAccount", |it| jobs(it.max_submit_jobs_per_account)),
            ],
            ("MaxSubmitJobs", |it| jobs(it.max_submit_jobs)),
        ),
    ]
};

/// A row of [`TRES_LIMITS`]: the measure, the QOS's field, and the association's if it has one.
macro_rules! resources {
    ($measure:ident, $name:literal, $field:ident) => {
        resources!($measure, $name, |it| Some(&it.$field), None)
    };
    ($measure:ident, $name:literal, both $field:ident) => {
        resources!(
            $measure,
            $name,
            |it| Some(&it.$field),
            Some(($name, |it| Some(&it.$field)))
        )
    };
    ($measure:ident, $name:literal, $of_qos:expr, $of_association:expr) => {
        TresLimit {
            measure: |resource| Measure::$measure(resource),
            of_qos: ($name, $of_qos),
            of_association: $of_association,
        }
    };
}

pub(super) const TRES_LIMITS: [TresLimit; 11] = [
    resources!(PerJob, "MaxTRES", both max_tres),
    resources!(PerNode, "MaxTRESPerNode", both max_tres_per_node),
    resources!(InUse, "MaxTRESPerUser", max_tres_per_user),
    resources!(InUse, "MaxTRESPerAccount", max_tres_per_account),
    resources!(InUse, "GrpTRES", both grp_tres),
    resources!(Minutes, "MaxTRESMins", both max_tres_mins),
    resources!(Minutes, "GrpTRESRunMins", both grp_tres_run_mins),
    resources!(Minutes, "MaxTRESRunMinsPerUser", max_tres_run_mins_per_user),
    resources!(
        Minutes,
        "MaxTRESRunMinsPerAccount",
        max_tres_run_mins_per_account
    ),
    resources!(
        Allocation,
        "GrpTRESMins",
        |it| it.grp_tres_mins.as_ref(),
        Some(("GrpTRESMins", |it| Some(&it.grp_tres_mins)))
    ),
    resources!(Minimum, "MinTRES", min_tres),
];

fn minutes(limit: Limit<TimeSpan>) -> Option<u64> {
    limit.value().map(TimeSpan::as_mins)
}

fn jobs(limit: Limit<u32>) -> Option<u64> {
    limit.value().map(u64::from)
}

/// The size up to which no limit of a QOS stops a job. Most options then need no further check.
pub(super) fn lowest_of_qos(qos: &Qos) -> u64 {
    let is_plain = qos.limit_factor.is_none_or(|factor| factor >= 1.0)
        && qos.limits.min_tres.is_empty()
        && !qos.flags.contains(&QosFlag::Relative);
    let counts = COUNT_LIMITS
        .iter()
        .flat_map(|it| it.of_qos)
        .filter_map(|it| it.1(&qos.limits));
    let resources = TRES_LIMITS.iter().filter_map(|it| it.of_qos.1(&qos.limits));
    if is_plain {
        lowest(counts, resources)
    } else {
        0
    }
}

/// The same for one row of the accounting tree.
pub(super) fn lowest_of_association(row: &Association) -> u64 {
    let counts = COUNT_LIMITS
        .iter()
        .filter_map(|it| it.of_association.1(&row.limits));
    let resources = TRES_LIMITS
        .iter()
        .filter_map(|it| it.of_association?.1(&row.limits));
    lowest(counts, resources)
}

fn lowest<'a>(counts: impl Iterator<Item = u64>, limits: impl Iterator<Item = &'a Tres>) -> u64 {
    let of_every_job = |tres: &Tres| ["cpu", "node", "mem", "billing"].map(|name| tres.get(name));
    let values = counts.chain(limits.flat_map(of_every_job).flatten());
    values.min().unwrap_or(u64::MAX)
}
