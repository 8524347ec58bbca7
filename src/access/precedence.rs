//! Which limits are in effect, of all that the partition, the two QOS and the associations set.
//!
//! For each limit and each resource the first level that sets a value wins, even over a stricter
//! one: the partition's QOS, the job's QOS, the association.

use std::sync::Arc;

use super::{
    chain::AssociationChain,
    limit_fields::{COUNT_LIMITS, CountLimit, Measure, TRES_LIMITS, TresLimit},
    limits::{Bound, Level},
};
use crate::{
    compat,
    model::{Association, AssociationLimits, Partition, Qos, QosFlag, Release, Tres},
};

/// Everything that can set a limit for a job.
#[derive(Debug, Clone)]
pub(super) struct LimitSources<'a> {
    pub partition: Option<&'a Partition>,
    pub partition_qos: Option<&'a Qos>,
    pub qos: Option<&'a Qos>,
    pub chain: Arc<AssociationChain<'a>>,
    /// Whether the limits of associations and QOS count.
    pub are_enforced: bool,
    pub default_nodes: u32,
    pub release: Release,
}

impl<'a> LimitSources<'a> {
    /// Calls `found` with each limit of a QOS or an association that is in effect.
    pub fn each_limit(&self, mut found: impl FnMut(Measure<'a>, Bound<u64>)) {
        if !self.are_enforced {
            return;
        }
        let order = self.qos_order();
        let mut found = |measure, limit: &str, value, set_by| {
            let bound = Bound {
                value,
                limit: limit.to_owned(),
                set_by,
            };
            found(measure, bound);
        };
        for count in &COUNT_LIMITS {
            self.find_count_limit(count, &order, &mut found);
        }
        for resources in &TRES_LIMITS {
            self.find_tres_limit(resources, &order, &mut found);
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
    pub fn is_left_to_scheduler(&self, resource: &str, bound: &Bound<u64>) -> bool {
        let [Some((first, _)), Some((second, level))] = self.qos_order() else {
            return false;
        };
        let totals = [&first.limits.grp_tres, &first.limits.max_tres_per_user];
        !self.release.has(compat::SEPARATE_QOS_TOTALS)
            && bound.set_by == level(second.name.clone())
            && ["GrpTRES", "MaxTRESPerUser"].contains(&bound.limit.as_str())
            && totals.iter().any(|tres| tres.get(resource).is_some())
    }

    pub fn qos_has(&self, flag: QosFlag) -> bool {
        self.qos.is_some_and(|qos| qos.flags.contains(&flag))
    }

    fn qos_order(&self) -> Order<'a> {
        let of_partition = (self.partition_qos).map(|qos| (qos, Level::PartitionQos as QosLevel));
        let of_job = self.qos.map(|qos| (qos, Level::Qos as QosLevel));
        if self.qos_has(QosFlag::OverPartQos) {
            [of_job, of_partition]
        } else {
            [of_partition, of_job]
        }
    }

    fn find_count_limit(
        &self,
        count: &CountLimit,
        order: &Order<'a>,
        found: &mut impl OnLimit<'a>,
    ) {
        let mut is_set_by_qos = false;
        for &(name, field) in count.of_qos {
            let mut levels = order.iter().flatten();
            if let Some((value, level)) = levels
                .find_map(|&(qos, level)| Some((field(&qos.limits)?, level(qos.name.clone()))))
            {
                found(count.measure, name, value, level);
                is_set_by_qos = true;
            }
        }
        let (name, field) = count.of_association;
        for (depth, row) in self.rows_for(name).filter(|_| !is_set_by_qos) {
            if let Some(value) = field(&row.limits) {
                let level = self.origin(name, depth, |limits| field(limits) == Some(value));
                found(count.measure, name, value, level);
            }
        }
    }

    fn find_tres_limit(&self, limit: &TresLimit, order: &Order<'a>, found: &mut impl OnLimit<'a>) {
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
                    found(measure, name, value, level(qos.name.clone()));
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
        let rows = if is_group_limit(limit) { usize::MAX } else { 1 };
        self.chain.rows.iter().copied().enumerate().take(rows)
    }

    /// The API does not tell an inherited value from the same one set again, so the highest row
    /// that has it is named.
    fn origin(
        &self,
        limit: &str,
        depth: usize,
        has_value: impl Fn(&AssociationLimits) -> bool,
    ) -> Level {
        let mut rows = self.chain.rows.iter().copied().skip(depth);
        let row = if is_group_limit(limit) {
            rows.next()
        } else {
            rows.take_while(|row| has_value(&row.limits)).last()
        };
        match row {
            Some(row) if row.user.is_none() => Level::Account(row.account.clone()),
            row => Level::Association(row.map(|row| row.account.clone()).unwrap_or_default()),
        }
    }

    /// A relative QOS holds percentages: of its partition, or else of the whole cluster, whose
    /// totals are not known here.
    fn absolute(&self, qos: &Qos, measure: Measure, resource: &str, value: u64) -> Option<u64> {
        let is_relative = qos.flags.contains(&QosFlag::Relative);
        if !is_relative
            || value == 0
            || matches!(measure, Measure::Minutes(_) | Measure::Allocation(_))
        {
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
type Order<'a> = [Option<(&'a Qos, QosLevel)>; 2];
/// Makes the level of a QOS from its name.
type QosLevel = fn(String) -> Level;

/// Takes a limit's measure, name, value and level.
trait OnLimit<'a>: FnMut(Measure<'a>, &'static str, u64, Level) {}

impl<'a, F: FnMut(Measure<'a>, &'static str, u64, Level)> OnLimit<'a> for F {}

fn is_group_limit(limit: &str) -> bool {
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
