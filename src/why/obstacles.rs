//! What stands in one job's way, apart from other jobs.

use super::{
    facts::Facts,
    limits::{self, ReachedLimit, is_about_a_limit},
    nodes,
};
use crate::model::{Job, Outlook, PendingReason};

#[derive(Default)]
pub(super) struct Obstacles {
    pub outlook: Outlook,
    /// A reason such as `Resources`, which is worth telling only if the job's turn will come.
    pub promise: Option<String>,
    pub sentences: Vec<String>,
    pub limits: Vec<ReachedLimit>,
}

impl Obstacles {
    /// `job` is pending or suspended.
    pub async fn of(facts: &mut Facts<'_>, job: &Job) -> Self {
        let mut found = Self::default();
        let Some(reason) = job.pending_reason() else {
            // A job that was suspended to make room for another keeps its priority, and resumes.
            if job.priority == Some(0) {
                let sentence = "It is suspended, until an administrator resumes it.";
                found.add(Outlook::NeedsAction, sentence);
            }
            return found;
        };
        let open_partitions = found.add_reason(facts, job, &reason).await;
        if job.queued_on.len() > 1 && differs_by_cluster(&reason) {
            let clusters = job.queued_on.join(", ");
            found.outlook = Outlook::Waiting;
            found.sentences.push(format!(
                "That is only so here: it is queued on {clusters}, and starts on whichever can first."
            ));
        } else if found.outlook == Outlook::Waiting && job.queued_on.len() <= 1 {
            found
                .add_resources(facts, job, &reason, &open_partitions)
                .await;
        }
        if found.outlook == Outlook::Waiting && job.is_held() {
            let sentence = "It is held, until someone releases it.";
            found.add(Outlook::NeedsAction, sentence);
        }
        found
    }

    fn add(&mut self, outlook: Outlook, sentence: impl Into<String>) {
        self.outlook = self.outlook.max(outlook);
        self.sentences.push(sentence.into());
    }

    /// Explains Slurm's reason. Returns the partitions in which no limit is known to rule the job out.
    async fn add_reason<'a>(
        &mut self,
        facts: &mut Facts<'_>,
        job: &'a Job,
        reason: &PendingReason,
    ) -> Vec<&'a str> {
        let mut owner = None;
        if is_about_a_limit(reason) {
            owner = facts.owner(job).await;
        }
        let alternatives = alternatives(job);
        let (mut reached, mut open) = (Vec::new(), Vec::new());
        for &alternative @ (partition, _) in &alternatives {
            let of_owner = |owner| limits::reached(job, reason, owner, alternative);
            let limits = owner.as_ref().map(of_owner).unwrap_or_default();
            if !limits.iter().any(|limit| limit.is_broken_by_job_alone) {
                open.push(partition);
            }
            reached.push(limits);
        }
        open.dedup();
        self.limits = limits::to_report(reached.concat());

        use PendingReason::{NotYetConsidered, Priority, Resources};
        if matches!(reason, NotYetConsidered | Priority | Resources) {
            self.promise = Some(reason.sentence());
        } else if self.limits.is_empty() || !matches!(reason, PendingReason::Limit(_)) {
            self.sentences.push(reason.sentence());
        }
        if !self.limits.is_empty() {
            let each = Vec::from_iter(self.limits.iter().map(ReachedLimit::describe));
            (self.sentences).push(format!("It is stopped by {}.", each.join(", or by ")));
        }
        self.sentences.extend(details(job, reason));

        match reason {
            // Whether a job may start that would overrun an allocation depends on a hidden setting.
            PendingReason::Limit(limit) if limit.is_allocation() && open.is_empty() => {
                let sentence = "It asks for more than all of that: the limit must be raised.";
                self.add(Outlook::NeedsAction, sentence);
            }
            PendingReason::Limit(limit) if limit.is_allocation() => {
                let judged =
                    limits::allocation_outlook(facts, job, limit, owner.as_ref(), &self.limits);
                let (outlook, sentence) = judged.await;
                self.add(outlook, sentence);
            }
            _ if open.is_empty() => self.outlook = Outlook::Never,
            _ => self.outlook = reason.outlook(),
        }
        // Slurm gives the reason of whichever alternative it tried last, and the job needs only one.
        let draws_on_one_allocation = matches!(reason, PendingReason::Limit(limit) if limit.is_allocation())
            && reached.windows(2).all(|pair| pair[0] == pair[1]);
        let is_of_every_alternative = open.is_empty() || draws_on_one_allocation;
        if alternatives.len() > 1
            && differs_by_alternative(reason)
            && self.outlook != Outlook::Waiting
            && !is_of_every_alternative
        {
            self.outlook = Outlook::Waiting;
            self.sentences.push(OTHER_ALTERNATIVES.into());
        }
        open
    }

    /// Adds what the job needs and will not get by waiting, whatever reason Slurm gives for now.
    async fn add_resources(
        &mut self,
        facts: &mut Facts<'_>,
        job: &Job,
        reason: &PendingReason,
        partitions: &[&str],
    ) {
        let mut lacking = nodes::obstacle(facts, job, reason, partitions).await;
        if lacking.is_none() && *reason == PendingReason::Licenses {
            lacking = missing_license(facts, job).await;
        }
        let Some(sentence) = lacking else {
            return;
        };
        self.sentences
            .retain(|earlier| earlier != OTHER_ALTERNATIVES);
        self.add(Outlook::NeedsAction, sentence);
    }
}

const OTHER_ALTERNATIVES: &str =
    "It names several partitions or QOS, and may still start with another.";

/// A licence of which the job needs more than the cluster has, as after the count was lowered.
async fn missing_license(facts: &mut Facts<'_>, job: &Job) -> Option<String> {
    // With `|`, any one of several will do.
    let wanted = job.licenses.as_deref().filter(|list| !list.contains('|'))?;
    let pools = facts.licenses().await?;
    wanted.split([',', ';']).find_map(|entry| {
        let (name, count) = entry.split_once([':', '*']).unwrap_or((entry, "1"));
        let count: u32 = count.parse().ok()?;
        let of_name = pools.iter().filter(|pool| pool.name == name);
        let total = of_name.map(|pool| pool.total).reduce(u32::saturating_add)?;
        (count > total)
            .then(|| format!("It needs {count} of licence {name}, and the cluster has {total}."))
    })
}

/// What the job's own record adds to the reason.
fn details(job: &Job, reason: &PendingReason) -> Option<String> {
    match reason {
        PendingReason::Dependency | PendingReason::DependencyNeverSatisfied => {
            (job.dependency.as_ref()).map(|condition| format!("Its dependency is {condition}."))
        }
        _ => (job.reason_details.as_ref())
            .filter(|details| *details != reason.as_str())
            .map(|details| format!("Slurm adds: {details}.")),
    }
}

/// Each partition that a pending job names, with each QOS that it names. An empty QOS is
/// the default one.
fn alternatives(job: &Job) -> Vec<(&str, &str)> {
    let all_qos = Vec::from_iter(job.qos.as_deref().unwrap_or_default().split(','));
    let with_each_qos = |partition| (all_qos.iter()).map(move |&qos| (partition, qos));
    job.partition.split(',').flat_map(with_each_qos).collect()
}

/// Whether the reason may hold for one of a job's [`alternatives`], and not for another.
fn differs_by_alternative(reason: &PendingReason) -> bool {
    use PendingReason::*;
    is_about_a_limit(reason)
        || matches!(
            reason,
            AccountNotAllowed
                | BadConstraints
                | MemoryLimit
                | NodeDown
                | PartitionConfig
                | PartitionDown
                | PartitionInactive
                | QosNotAllowed
        )
}

/// Whether the reason may hold on one cluster of a federation, and not on another.
fn differs_by_cluster(reason: &PendingReason) -> bool {
    use PendingReason::{BeginTime, Dependency, DependencyNeverSatisfied, HeldByAdmin, HeldByUser};
    !matches!(
        reason,
        BeginTime | Dependency | DependencyNeverSatisfied | HeldByAdmin | HeldByUser
    )
}
