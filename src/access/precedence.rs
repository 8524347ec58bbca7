//! Which limits are in effect, of all that the partition, the two QOS and the associations set.
//!
//! For each limit and each resource the first level that sets a value wins, even over a stricter
//! one: the partition's QOS, the job's QOS, the association.

use std::sync::Arc;

use super::{
    chain::AssociationChain,
    limit_fields::{self, Measure, SetLimit},
    limits::{Bound, Level},
};
use crate::{
    compat,
    model::{Association, Partition, Qos, QosFlag, Release},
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
        let (mut in_effect, mut set_by_qos) = (Vec::new(), Vec::<SetLimit>::new());
        for (qos, level) in self.qos_order().into_iter().flatten() {
            for limit in limit_fields::of_qos(qos) {
                let is_same = |earlier: &SetLimit| {
                    (earlier.name, earlier.measure) == (limit.name, limit.measure)
                };
                if !set_by_qos.iter().any(is_same) {
                    set_by_qos.push(limit);
                    let value = self.absolute(qos, limit);
                    in_effect.extend(value.map(|value| (limit, value, level(qos.name.clone()))));
                }
            }
        }
        for (depth, row) in self.chain.rows.iter().enumerate() {
            for limit in limit_fields::of_association(row) {
                // Every account's `Grp` limits apply, whereas the user's row has inherited the others.
                let applies = depth == 0 || limit.is_for_group();
                if applies && !set_by_qos.iter().any(|of_qos| of_qos.overrides(&limit)) {
                    in_effect.push((limit, self.scaled(limit), self.origin(row, limit)));
                }
            }
        }
        in_effect.sort_by_cached_key(|(limit, ..)| limit.rank());
        for (limit, value, set_by) in in_effect {
            found(limit.measure, Bound::new(limit.name, value, set_by));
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

    /// The two QOS, in order of precedence.
    fn qos_order(&self) -> [Option<(&'a Qos, QosLevel)>; 2] {
        let of_partition = (self.partition_qos).map(|qos| (qos, Level::PartitionQos as QosLevel));
        let of_job = self.qos.map(|qos| (qos, Level::Qos as QosLevel));
        if self.qos_has(QosFlag::OverPartQos) {
            [of_job, of_partition]
        } else {
            [of_partition, of_job]
        }
    }

    /// The API does not tell an inherited value from the same one set again, so the highest row
    /// that has it is named.
    fn origin(&self, row: &'a Association, limit: SetLimit) -> Level {
        let has_limit = |row: &&Association| limit_fields::of_association(row).contains(&limit);
        let row = if limit.is_for_group() {
            row
        } else {
            let rows = self.chain.rows.iter().copied();
            rows.take_while(has_limit).last().unwrap_or(row)
        };
        match row.user {
            Some(_) => Level::Association(row.account.clone()),
            None => Level::Account(row.account.clone()),
        }
    }

    /// A relative QOS holds percentages: of its partition, or else of the whole cluster, whose
    /// totals are not known here.
    fn absolute(&self, qos: &Qos, limit: SetLimit) -> Option<u64> {
        use Measure::{InUse, Minimum, PerJob, PerNode};
        let (PerJob(resource) | PerNode(resource) | InUse(resource) | Minimum(resource)) =
            limit.measure
        else {
            return Some(limit.value);
        };
        if !qos.flags.contains(&QosFlag::Relative) || limit.value == 0 {
            return Some(limit.value);
        }
        let is_partitions = self.partition_qos.is_some_and(|own| own.name == qos.name);
        let partition = self.partition.filter(|_| is_partitions)?;
        Some(partition.tres.get(resource)?.saturating_mul(limit.value) / 100)
    }

    /// Applies a QOS's `LimitFactor` to an association's limit.
    fn scaled(&self, limit: SetLimit) -> u64 {
        let mut all_qos = self.qos_order().into_iter().flatten();
        match (limit.measure, all_qos.find_map(|(qos, _)| qos.limit_factor)) {
            (Measure::PerJob(_) | Measure::InUse(_), Some(factor)) if factor > 0.0 => {
                (limit.value as f64 * factor) as u64
            }
            _ => limit.value,
        }
    }
}

/// Makes the level of a QOS from its name.
type QosLevel = fn(String) -> Level;
