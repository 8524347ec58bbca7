//! Which limits are in effect, of all that the partition, the two QOS and the associations set.
//!
//! For each limit and each resource the first level that sets a value wins, even over a stricter
//! one: the partition's QOS, the job's QOS, the association.

use std::sync::Arc;

use super::{Bound, Level, standing::Standing};
use crate::model::{
    Association, AssociationLimits, Limit, Partition, Qos, QosFlag, QosLimits, Release, TimeSpan,
    Tres,
};

/// Before this, a submission is not held against the second QOS's `GrpTRES` or `MaxTRESPerUser` if
/// the first QOS sets either.
const SEPARATE_TOTALS: Release = Release::new(25, 11);

/// Everything that can set a limit for a job.
#[derive(Debug, Clone)]
pub(super) struct Sources<'a> {
    pub partition: Option<&'a Partition>,
    pub partition_qos: Option<&'a Qos>,
    pub qos: Option<&'a Qos>,
    pub standing: Arc<Standing<'a>>,
    /// Whether the limits of associations and QOS count.
    pub are_enforced: bool,
    pub default_nodes: u32,
    pub release: Release,
}

/// What a limit bounds. Time is in minutes.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Measure<'a> {
    WallTime,
    RunningJobs,
    SubmittedJobs,
    PerJob(&'a str),
    PerNode(&'a str),
    InUse(&'a str),
    Minutes(&'a str),
    Least(&'a str),
}

type Field<L, T> = (&'static str, fn(&L) -> T);
type TresField<L> = (&'static str, fn(&L) -> Option<&Tres>);

/// The forms of one limit. Any of the QOS forms hides the associations' form.
struct Count {
    measure: Measure<'static>,
    of_qos: &'static [Field<QosLimits, Option<u64>>],
    of_association: Field<AssociationLimits, Option<u64>>,
}

/// The same for a limit on resources, each of which is settled by itself.
struct Resources {
    measure: for<'a> fn(&'a str) -> Measure<'a>,
    of_qos: TresField<QosLimits>,
    of_association: Option<TresField<AssociationLimits>>,
}

#[rustfmt::skip]
const COUNTS: [Count; 6] = {
    const fn count(
        measure: Measure<'static>,
        of_qos: &'static [Field<QosLimits, Option<u64>>],
        of_association: Field<AssociationLimits, Option<u64>>,
    ) -> Count {
        Count { measure, of_qos, of_association }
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

/// A row of [`RESOURCES`]: the measure, the QOS's field, and the association's if it has one.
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
        Resources {
            measure: |resource| Measure::$measure(resource),
            of_qos: ($name, $of_qos),
            of_association: $of_association,
        }
    };
}

const RESOURCES: [Resources; 11] = [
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
        Minutes,
        "GrpTRESMins",
        |it| it.grp_tres_mins.as_ref(),
        Some(("GrpTRESMins", |it| Some(&it.grp_tres_mins)))
    ),
    resources!(Least, "MinTRES", min_tres),
];

fn minutes(limit: Limit<TimeSpan>) -> Option<u64> {
    limit.value().map(TimeSpan::as_mins)
}

fn jobs(limit: Limit<u32>) -> Option<u64> {
    limit.value().map(u64::from)
}

/// The size up to which no limit of a QOS stops a job. It spares most options the whole walk.
pub(super) fn lowest_of_qos(qos: &Qos) -> u64 {
    let is_plain = qos.limit_factor.is_none_or(|factor| factor >= 1.0)
        && qos.limits.min_tres.is_empty()
        && !qos.flags.contains(&QosFlag::Relative);
    let counts = COUNTS
        .iter()
        .flat_map(|it| it.of_qos)
        .filter_map(|it| it.1(&qos.limits));
    let resources = RESOURCES.iter().filter_map(|it| it.of_qos.1(&qos.limits));
    if is_plain {
        lowest(counts, resources)
    } else {
        0
    }
}

/// The same for one row of the accounting tree.
pub(super) fn lowest_of_association(row: &Association) -> u64 {
    let counts = COUNTS
        .iter()
        .filter_map(|it| it.of_association.1(&row.limits));
    let resources = RESOURCES
        .iter()
        .filter_map(|it| it.of_association?.1(&row.limits));
    lowest(counts, resources)
}

fn lowest<'a>(counts: impl Iterator<Item = u64>, limits: impl Iterator<Item = &'a Tres>) -> u64 {
    let of_every_job = |tres: &Tres| ["cpu", "node", "mem", "billing"].map(|name| tres.get(name));
    let values = counts.chain(limits.flat_map(of_every_job).flatten());
    values.min().unwrap_or(u64::MAX)
}

impl<'a> Sources<'a> {
    /// Calls `found` with each limit of a QOS or an association that is in effect.
    pub fn each_limit(&self, mut found: impl FnMut(Measure<'a>, Bound<'a, u64>)) {
        if !self.are_enforced {
            return;
        }
        let order = self.qos_order();
        let mut found = |measure, limit, value, set_by| {
            let bound = Bound {
                value,
                limit,
                set_by,
            };
            found(measure, bound);
        };
        for count in &COUNTS {
            self.settle_count(count, &order, &mut found);
        }
        for resources in &RESOURCES {
            self.settle_resources(resources, &order, &mut found);
        }
    }

    /// Whether a job that is too big is rejected rather than left pending.
    pub fn deny_on_limit(&self) -> bool {
        let denies = |qos: &Qos| qos.flags.contains(&QosFlag::DenyOnLimit);
        match (self.partition_qos, self.qos) {
            (None, None) => true,
            (first, second) => first.is_some_and(denies) || second.is_some_and(denies),
        }
    }

    /// Whether a limit in effect is left to the scheduler, even under `DenyOnLimit`.
    pub fn is_overlooked(&self, resource: &str, bound: &Bound<u64>) -> bool {
        let [Some((first, _)), Some((_, second))] = self.qos_order() else {
            return false;
        };
        let totals = [&first.limits.grp_tres, &first.limits.max_tres_per_user];
        self.release < SEPARATE_TOTALS
            && bound.set_by == second
            && ["GrpTRES", "MaxTRESPerUser"].contains(&bound.limit)
            && totals.iter().any(|tres| tres.get(resource).is_some())
    }

    pub fn qos_has(&self, flag: QosFlag) -> bool {
        self.qos.is_some_and(|qos| qos.flags.contains(&flag))
    }

    fn qos_order(&self) -> Order<'a> {
        let of_partition = (self.partition_qos).map(|qos| (qos, Level::PartitionQos(&qos.name)));
        let of_job = self.qos.map(|qos| (qos, Level::Qos(&qos.name)));
        match self.qos_has(QosFlag::OverPartQos) {
            true => [of_job, of_partition],
            false => [of_partition, of_job],
        }
    }

    fn settle_count(&self, count: &Count, order: &Order<'a>, found: &mut impl Found<'a>) {
        let mut is_hidden = false;
        for &(name, field) in count.of_qos {
            let mut levels = order.iter().flatten();
            if let Some((value, level)) =
                levels.find_map(|&(qos, level)| Some((field(&qos.limits)?, level)))
            {
                found(count.measure, name, value, level);
                is_hidden = true;
            }
        }
        let (name, field) = count.of_association;
        for (depth, row) in self.rows_for(name).filter(|_| !is_hidden) {
            if let Some(value) = field(&row.limits) {
                let level = self.origin(name, depth, |limits| field(limits) == Some(value));
                found(count.measure, name, value, level);
            }
        }
    }

    fn settle_resources(&self, limit: &Resources, order: &Order<'a>, found: &mut impl Found<'a>) {
        let (name, field) = limit.of_qos;
        let values = order.map(|level| level.and_then(|(qos, _)| field(&qos.limits)));
        let is_set_before = |rank: usize, resource: &str| {
            let mut earlier = values.iter().take(rank).flatten();
            earlier.any(|tres| tres.get(resource).is_some())
        };
        for (rank, (level, tres)) in order.iter().zip(values).enumerate() {
            let (Some((qos, level)), Some(tres)) = (*level, tres) else {
                continue;
            };
            for (resource, value) in tres.iter().filter(|it| !is_set_before(rank, it.0)) {
                let measure = (limit.measure)(resource);
                if let Some(value) = self.absolute(qos, measure, resource, value) {
                    found(measure, name, value, level);
                }
            }
        }
        let Some((name, field)) = limit.of_association else {
            return;
        };
        for (depth, row) in self.rows_for(name) {
            let set = field(&row.limits).into_iter().flat_map(Tres::iter);
            for (resource, value) in set.filter(|it| !is_set_before(order.len(), it.0)) {
                let level = self.origin(name, depth, |limits| {
                    field(limits).and_then(|tres| tres.get(resource)) == Some(value)
                });
                let measure = (limit.measure)(resource);
                found(measure, name, scaled(order, measure, value), level);
            }
        }
    }

    /// Every account's `Grp` limits apply, whereas the user's row has inherited the others.
    fn rows_for(&self, limit: &str) -> impl Iterator<Item = (usize, &'a Association)> {
        let rows = if is_shared(limit) { usize::MAX } else { 1 };
        self.standing.chain.iter().copied().enumerate().take(rows)
    }

    /// The API does not tell an inherited value from the same one set again, so the highest row
    /// that has it is named.
    fn origin(
        &self,
        limit: &str,
        depth: usize,
        has_value: impl Fn(&AssociationLimits) -> bool,
    ) -> Level<'a> {
        let mut rows = self.standing.chain.iter().copied().skip(depth);
        let row = match is_shared(limit) {
            true => rows.next(),
            false => rows.take_while(|row| has_value(&row.limits)).last(),
        };
        match row {
            Some(row) if row.user.is_none() => Level::Account(&row.account),
            row => Level::Association(row.map_or("", |row| &row.account)),
        }
    }

    /// A relative QOS holds percentages: of its partition, or else of the whole cluster, whose
    /// totals are not at hand.
    fn absolute(&self, qos: &Qos, measure: Measure, resource: &str, value: u64) -> Option<u64> {
        let is_relative = qos.flags.contains(&QosFlag::Relative);
        if !is_relative || value == 0 || matches!(measure, Measure::Minutes(_)) {
            return Some(value);
        }
        let is_partitions = self.partition_qos.is_some_and(|it| it.name == qos.name);
        let total = self
            .partition
            .filter(|_| is_partitions)?
            .tres
            .get(resource)?;
        Some(total.saturating_mul(value) / 100)
    }
}

/// The two QOS, in order of precedence.
type Order<'a> = [Option<(&'a Qos, Level<'a>)>; 2];

/// Takes a limit's measure, name, value and level.
trait Found<'a>: FnMut(Measure<'a>, &'static str, u64, Level<'a>) {}

impl<'a, F: FnMut(Measure<'a>, &'static str, u64, Level<'a>)> Found<'a> for F {}

fn is_shared(limit: &str) -> bool {
    limit.starts_with("Grp")
}

/// Applies a QOS's `LimitFactor` to an association's limit.
fn scaled(order: &Order, measure: Measure, value: u64) -> u64 {
    let factor = order.iter().flatten().find_map(|(qos, _)| qos.limit_factor);
    match (measure, factor) {
        (Measure::PerJob(_) | Measure::InUse(_), Some(factor)) if factor > 0.0 => {
            (value as f64 * factor) as u64
        }
        _ => value,
    }
}
