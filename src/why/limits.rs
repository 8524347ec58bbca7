//! The limits behind a job's reason.

use serde::{Deserialize, Serialize};

use super::facts::Facts;
use crate::{
    access::{Bound, Combination, Demand, Level, Measure, UserAccess},
    accounting::Balance,
    model::{Job, LimitReason, Outlook, PendingReason},
};

/// A limit that stops a job.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ReachedLimit {
    /// Its name, its value and who set it. A time is in minutes, and memory in mebibytes.
    #[serde(flatten)]
    pub bound: Bound<u64>,
    /// The resource that it counts, such as `cpu`. `None` for a limit on jobs or on time.
    pub resource: Option<String>,
    /// Whether this job would break the limit even if no other job ran.
    pub is_broken_by_job_alone: bool,
}

impl ReachedLimit {
    pub(crate) fn new(measure: Measure, bound: Bound<u64>, demand: &Demand) -> Self {
        Self {
            is_broken_by_job_alone: demand.breaks(measure, &bound),
            resource: measure.resource().map(str::to_owned),
            bound,
        }
    }

    /// Such as `the limit GrpTRES cpu=4 of account teaching`.
    pub(crate) fn describe(&self) -> String {
        self.bound.describe(self.resource.as_deref())
    }
}

pub(super) fn is_about_a_limit(reason: &PendingReason) -> bool {
    use PendingReason::{Limit, PartitionNodeLimit, PartitionTimeLimit};
    matches!(reason, Limit(_) | PartitionNodeLimit | PartitionTimeLimit)
}

/// The limits that fit the reason, for one partition and QOS of a job.
pub(super) fn reached(
    job: &Job,
    reason: &PendingReason,
    owner: &UserAccess,
    (partition, qos): (&str, &str),
) -> Vec<ReachedLimit> {
    let choice = owner.check(Combination {
        account: job.account.as_deref(),
        partition: Some(partition),
        qos: Some(qos),
    });
    let (demand, mut reached) = (Demand::of(job), Vec::new());
    choice.each_limit(|measure, bound| {
        let resource = measure.resource();
        let is_asked_for = |name| job.tres_requested.get(name).is_some();
        let is_relevant = resource.is_none_or(is_asked_for) || measure.is_minimum();
        if is_relevant && fits_reason(reason, &bound, resource) {
            reached.push(ReachedLimit::new(measure, bound, &demand));
        }
    });
    reached
}

/// Whether a job that an allocation stops will get enough of it back, and a sentence that says so.
pub(super) async fn allocation_outlook(
    facts: &mut Facts<'_>,
    job: &Job,
    reason: &LimitReason,
    owner: Option<&UserAccess>,
    limits: &[ReachedLimit],
) -> (Outlook, &'static str) {
    let level = limits.first().map(|limit| &limit.bound.set_by);
    let expires = owner.and_then(|owner| owner.usage_expires(level));
    if expires == Some(true) {
        let sentence =
            "Too little of that is left, until past usage expires or the limit is raised.";
        return (Outlook::Waiting, sentence);
    }
    if is_only_reserved(facts, job, reason).await {
        let sentence = "Running jobs have reserved what is left of that. It starts if they end \
                        early enough, or once the limit is raised.";
        return (Outlook::Waiting, sentence);
    }
    let sentence = match expires {
        Some(_) => {
            "Too little of that is left, and its usage never decays: the limit must be raised."
        }
        None => {
            "Too little of that is left. The limit must be raised, unless usage decays on this \
             site, which the server does not tell: see PriorityDecayHalfLife in `scontrol show config`."
        }
    };
    (Outlook::NeedsAction, sentence)
}

/// Whether the job would fit but for the time that running jobs may still use. The API tells that
/// only for the `GrpTRESMins` of associations.
async fn is_only_reserved(facts: &mut Facts<'_>, job: &Job, reason: &LimitReason) -> bool {
    if reason.is_of_qos || reason.limit != "GrpTRESMins" {
        return false;
    }
    let Some(balances) = facts.balances(job).await else {
        return false;
    };
    let applies = |row: &&Balance| {
        let mut partitions = job.partition.split(',');
        (row.partition.as_ref()).is_none_or(|own| partitions.any(|name| name == own))
    };
    let rows = || balances.rows.iter().filter(applies);
    let needed = |row: &Balance| {
        let asked = job.tres_requested.get(&row.resource).unwrap_or(0);
        asked.saturating_mul(Demand::of(job).minutes().max(1))
    };
    let fits_alone =
        |row: &Balance| needed(row) <= row.limit_minutes.saturating_sub(row.used_minutes);
    balances.hidden_accounts.is_empty()
        && rows().all(fits_alone)
        && rows().any(|row| row.running_minutes > 0)
}

/// Each limit once. If the job alone breaks some, only those.
pub(super) fn to_report(limits: Vec<ReachedLimit>) -> Vec<ReachedLimit> {
    let is_any_broken = limits.iter().any(|limit| limit.is_broken_by_job_alone);
    let mut kept = Vec::new();
    for limit in limits {
        if limit.is_broken_by_job_alone == is_any_broken && !kept.contains(&limit) {
            kept.push(limit);
        }
    }
    kept
}

fn fits_reason(reason: &PendingReason, bound: &Bound<u64>, resource: Option<&str>) -> bool {
    match reason {
        PendingReason::PartitionTimeLimit => bound.limit == "MaxTime",
        PendingReason::PartitionNodeLimit => matches!(&*bound.limit, "MinNodes" | "MaxNodes"),
        PendingReason::Limit(named) => {
            let kind = resource.and_then(|name| name.split('/').next());
            bound.limit == named.limit
                && matches!(bound.set_by, Level::Qos(_) | Level::PartitionQos(_)) == named.is_of_qos
                && named.resource.is_none_or(|wanted| kind == Some(wanted))
        }
        _ => false,
    }
}
