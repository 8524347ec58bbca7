//! Why a job has not started.

use serde::{Deserialize, Serialize};

use super::{
    choice::{Choice, Combination},
    limit_fields::Measure,
    limits::{Bound, Level},
};
use crate::{
    Client, ErrorKind, Result,
    accounting::FoundJob,
    model::{
        Job, JobFlag, JobId, JobState, Limit, LimitReason, Outlook, PendingReason, RunState,
        TimeSpan, Timestamp, Tres,
    },
};

/// What keeps a job from starting. Made by [`Client::why`].
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Explanation {
    /// The job, or the part of it that this is about.
    pub id: JobId,
    /// Its state.
    pub state: RunState,
    /// Slurm's reason. `None` if the job is not pending.
    pub reason: Option<PendingReason>,
    /// The reason in plain words, with the limits and the outlook.
    pub explanation: String,
    /// Whether it will start by itself. `None` if the job is not pending.
    pub outlook: Option<Outlook>,
    /// The limits that the reason can mean. There are several if an account and one above it both
    /// set the limit, and none if this user may not see them.
    pub limits: Vec<ReachedLimit>,
    /// When the scheduler expects it to start, if it has made a forecast.
    pub expected_start_time: Option<Timestamp>,
}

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

impl Client {
    /// Why a job has not started, and whether it ever will: the reason of `squeue`, explained.
    ///
    /// For an array or a heterogeneous job, it tells of the first part that is pending. For a limit,
    /// it also reads the owner's [access](Self::access). Of a job that has ended, it tells how.
    ///
    /// ```no_run
    /// # async fn run(slurm: slurmrest::Client) -> slurmrest::Result<()> {
    /// let why = slurm.why(42).await?;
    /// println!("{}", why.explanation);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`find_job`](Self::find_job). If the limits cannot be read, the explanation says so.
    #[doc(alias = "squeue")]
    pub async fn why(&self, id: impl Into<JobId>) -> Result<Explanation> {
        let id = id.into();
        let records = match self.job(id).await {
            Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
            records => records?,
        };
        let mut pending = (records.iter()).filter_map(|job| Some((job, job.pending_reason()?)));
        let Some((job, reason)) = pending.next() else {
            return Ok(Explanation::not_pending(
                &Box::pin(self.find_job(id)).await?,
            ));
        };
        let mut limits = Ok(Vec::new());
        if let Some(owner) = job.user.as_deref().filter(|_| is_about_a_limit(&reason)) {
            // Stating the groups spares the requests that infer them. They set no limit.
            let access = self.access().groups([owner]);
            limits = Box::pin(access.user(owner)).await.map(|user| {
                let limits_of = |(partition, qos)| {
                    let choice = user.check(Combination {
                        account: job.account.as_deref(),
                        partition: Some(partition),
                        qos: Some(qos),
                    });
                    reached_limits(job, &reason, &choice)
                };
                alternatives(job).into_iter().map(limits_of).collect()
            });
        }
        Ok(Explanation::pending(job, reason, limits))
    }
}

impl Explanation {
    /// Tells of the first part that runs, or else that did not complete.
    fn not_pending(parts: &[FoundJob]) -> Self {
        let rank = |part: &&FoundJob| (part.state.has_ended(), part.state == JobState::Completed);
        let Some(part) = parts.iter().min_by_key(rank) else {
            return Self::default();
        };
        let exit = part.exit.filter(|_| part.state != JobState::Completed);
        let is_configuring = |job: &Job| job.state_flags.contains(&JobFlag::Configuring);
        let start = if part.controller.as_ref().is_some_and(is_configuring) {
            "It has its nodes, and starts once they are powered up and prepared.".into()
        } else {
            format!("It is not waiting: its state is {}.", part.state)
        };
        let sentences = [
            Some(start),
            exit.map(|exit| format!("Its exit code and signal are {exit}.")),
            (part.failed_step.as_ref()).map(|step| format!("The step that failed is {step}.")),
            exit.and_then(|exit| Some(format!("Here {}.", exit.explanation()?))),
        ];
        Self {
            id: part.id,
            state: part.state.clone(),
            explanation: Vec::from_iter(sentences.into_iter().flatten()).join(" "),
            ..Self::default()
        }
    }

    /// `limits` has a list for each of the job's [`alternatives`], or none if they were not looked up.
    fn pending(job: &Job, reason: PendingReason, limits: Result<Vec<Vec<ReachedLimit>>>) -> Self {
        let by_alternative = limits.as_deref().unwrap_or_default();
        let found = to_report(by_alternative.concat());
        let is_broken =
            |limits: &Vec<ReachedLimit>| limits.iter().any(|it| it.is_broken_by_job_alone);
        let is_broken_everywhere =
            !by_alternative.is_empty() && by_alternative.iter().all(is_broken);
        // Slurm gives the reason of whichever alternative it tried last, and the job needs only one.
        let may_start_elsewhere = alternatives(job).len() > 1
            && differs_by_alternative(&reason)
            && reason.outlook() != Outlook::Waiting
            && !is_broken_everywhere;
        let may_start_on_sibling = job.queued_on.len() > 1 && differs_by_cluster(&reason);
        let is_allocation = matches!(&reason, PendingReason::Limit(it) if it.is_allocation());
        // Whether a job may start that would overrun an allocation depends on a hidden setting.
        let outlook = if may_start_on_sibling {
            Outlook::Waiting
        } else if is_broken_everywhere && is_allocation {
            Outlook::NeedsAction
        } else if is_broken_everywhere {
            Outlook::Never
        } else if may_start_elsewhere {
            Outlook::Waiting
        } else {
            reason.outlook()
        };
        let mut sentences = Vec::new();
        if found.is_empty() || !matches!(reason, PendingReason::Limit(_)) {
            sentences.push(reason.sentence());
        }
        if !found.is_empty() {
            let each = Vec::from_iter(found.iter().map(ReachedLimit::describe));
            sentences.push(format!("It is stopped by {}.", each.join(", or by ")));
        }
        sentences.extend(details(job, &reason));
        if is_allocation {
            sentences.push(
                "Too little of that is left, until past usage decays or the limit is raised."
                    .into(),
            );
        }
        if let Err(error) = &limits {
            sentences.push(format!("The limit's value could not be read: {error}."));
        }
        if may_start_on_sibling {
            let clusters = job.queued_on.join(", ");
            sentences.push(format!(
                "That is only so here: it is queued on {clusters}, and starts on whichever can first."
            ));
        } else if may_start_elsewhere {
            sentences.push(
                "It names several partitions or QOS, and may still start with another.".into(),
            );
        } else if outlook == Outlook::Never {
            sentences.push("It can never start as it is: change it, or cancel it.".into());
        }
        Self {
            id: job.id,
            state: job.state.clone().into(),
            reason: Some(reason),
            explanation: sentences.join(" "),
            outlook: Some(outlook),
            limits: found,
            expected_start_time: (job.expected_start_time).filter(|_| outlook == Outlook::Waiting),
        }
    }
}

impl ReachedLimit {
    /// Such as `GrpTRES cpu=4 of account teaching`.
    fn describe(&self) -> String {
        let Bound {
            value,
            limit,
            set_by,
        } = &self.bound;
        let value = match &self.resource {
            Some(resource) => Tres::from_iter([(resource, *value)]).to_string(),
            None if limit.ends_with("Wall") || limit == "MaxTime" => {
                TimeSpan::from_mins(*value).to_string()
            }
            None => value.to_string(),
        };
        format!("the limit {limit} {value} of {set_by}")
    }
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

fn is_about_a_limit(reason: &PendingReason) -> bool {
    use PendingReason::{Limit, PartitionNodeLimit, PartitionTimeLimit};
    matches!(reason, Limit(_) | PartitionNodeLimit | PartitionTimeLimit)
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
    use PendingReason::{
        AccountNotAllowed, BadConstraints, MemoryLimit, NodeDown, PartitionConfig, PartitionDown,
        PartitionInactive, QosNotAllowed,
    };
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

/// The limits in effect that fit the reason.
fn reached_limits(job: &Job, reason: &PendingReason, choice: &Choice) -> Vec<ReachedLimit> {
    let mut reached = Vec::new();
    choice.each_limit(|measure, bound| {
        let resource = measure.resource();
        let is_asked_for = |name| job.tres_requested.get(name).is_some();
        let is_relevant = resource.is_none_or(is_asked_for) || measure.is_minimum();
        if is_relevant && fits_reason(reason, &bound, resource) {
            reached.push(ReachedLimit {
                is_broken_by_job_alone: is_broken_by(job, measure, &bound),
                resource: resource.map(str::to_owned),
                bound,
            });
        }
    });
    reached
}

/// Each limit once. If the job alone breaks some, only those.
fn to_report(limits: Vec<ReachedLimit>) -> Vec<ReachedLimit> {
    let is_any_broken = limits.iter().any(|it| it.is_broken_by_job_alone);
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
        PendingReason::Limit(LimitReason {
            is_of_qos,
            limit,
            resource: wanted,
            ..
        }) => {
            let kind = resource.and_then(|name| name.split('/').next());
            bound.limit == *limit
                && matches!(bound.set_by, Level::Qos(_) | Level::PartitionQos(_)) == *is_of_qos
                && wanted.is_none_or(|wanted| kind == Some(wanted))
        }
        _ => false,
    }
}

fn is_broken_by(job: &Job, measure: Measure, bound: &Bound<u64>) -> bool {
    let asked = |resource| job.tres_requested.get(resource).unwrap_or(0);
    let minutes = match job.time_limit {
        Some(Limit::At(span)) => span.as_mins(),
        Some(Limit::Unlimited) => u64::MAX,
        None => 0,
    };
    let needed = match measure {
        Measure::Minimum(resource) => return asked(resource) < bound.value,
        Measure::WallTime => minutes,
        Measure::RunningJobs | Measure::SubmittedJobs => 1,
        Measure::PerJob(resource) | Measure::InUse(resource) => asked(resource),
        Measure::PerNode(resource) => asked(resource) / u64::from(job.node_count.max(1)),
        Measure::Minutes(resource) | Measure::Allocation(resource) => {
            asked(resource).saturating_mul(minutes)
        }
    };
    needed > bound.value
}
