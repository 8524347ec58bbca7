//! Finds the limit for which a job was refused. slurmrestd gives one error for all of them.

use super::{
    counts::Counts,
    job::ParsedJob,
    table::Options,
    tres::TresLists,
    values::{Minutes, Text},
};
use crate::{
    Client, Error, Result,
    access::{Combination, Demand, Measure, ReachedLimit, Unchecked, UserAccess},
    model::{JobFilter, Partition, Release, Timestamp},
    transport::errno,
};

/// A job that ended so many seconds ago may still have counted when this one was refused.
const JUST_ENDED: u64 = 60;

/// The limits in effect for a job, by what they say about its refusal.
#[derive(Default)]
struct Findings {
    /// The job breaks these by itself.
    broken: Vec<ReachedLimit>,
    /// These are about an amount that only the controller works out, such as default memory.
    undecided: Vec<ReachedLimit>,
    /// These count the jobs in the queue.
    on_queue: Vec<ReachedLimit>,
    has_hidden_limits: bool,
}

/// Whether only the limits in effect can tell why Slurm gave this error.
pub(super) fn is_about_policy(error: &Error) -> bool {
    error.slurm_number() == Some(errno::ACCOUNTING_POLICY)
}

/// Adds to a failed submission which limit it reached, and whether that is only for now.
pub(super) async fn explain(client: &Client, job: &ParsedJob, error: Error) -> Error {
    if matches!(
        error.slurm_number(),
        Some(errno::TRY_AGAIN | errno::QUEUE_FULL)
    ) {
        let error = error.with_limits(vec!["MaxJobCount".into()]);
        return (error.with_queue_full(true))
            .context("the controller has no room for more jobs now (MaxJobCount)");
    }
    if !is_about_policy(&error) {
        return error;
    }
    match Findings::of(client, job).await {
        Ok(findings) => findings.added_to(error),
        Err(cause) => error.context(format!("the limits could not be read ({cause})")),
    }
}

impl Findings {
    async fn of(client: &Client, job: &ParsedJob) -> Result<Self> {
        let release = client.server().await?.release;
        let components = job.completed(release, &mut Vec::new())?;
        let user = match components.first().and_then(|options| options.user.as_ref()) {
            Some(Text(name)) => name.clone(),
            None => client.user_name().await?,
        };
        let access = client.access().limits_of(&user).await?;
        let tasks = |options: &Options| options.array.as_ref().map_or(1, |tasks| tasks.count());
        let jobs = components.iter().map(tasks).sum();

        let mut findings = Self::default();
        for options in &components {
            // Slurm refuses a job that breaks a limit in any of its partitions.
            for partition in each_name(&options.partition) {
                for qos in each_name(&options.qos) {
                    let account = options.account.as_ref().map(|name| name.0.as_str());
                    let wanted = Combination {
                        account,
                        partition,
                        qos,
                    };
                    findings.add(&access, wanted, options, jobs, release)?;
                }
            }
        }
        let has_other_cause = findings.has_hidden_limits || !findings.undecided.is_empty();
        if findings.broken.is_empty() && has_other_cause {
            findings.drop_unreached(client, &user, jobs).await?;
        }
        Ok(findings)
    }

    fn add(
        &mut self,
        access: &UserAccess,
        wanted: Combination<'_>,
        options: &Options,
        jobs: u64,
        release: Release,
    ) -> Result<()> {
        let choice = access.check(wanted);
        let partition = access.partition(choice.given.partition.as_deref());
        let demand = demand(options, partition, jobs, release)?;
        let is_known = |resource: &str| {
            let is_worked_out = matches!(resource, "mem" | "billing")
                || resource.starts_with("license/") && options.licenses.is_some();
            !is_worked_out || demand.tres.get(resource).is_some()
        };
        let hidden = [Unchecked::PrivateAssociations, Unchecked::Partitions];
        self.has_hidden_limits |= hidden.iter().any(|rule| choice.unchecked.contains(rule));
        choice.each_limit_on_submitting(|measure, bound| {
            let found = ReachedLimit::new(measure, bound, &demand);
            let list = if !measure.resource().is_none_or(is_known) {
                &mut self.undecided
            } else if found.is_broken_by_job_alone {
                &mut self.broken
            } else if measure == Measure::SubmittedJobs {
                &mut self.on_queue
            } else {
                return;
            };
            let is_same = |other: &ReachedLimit| {
                other.bound == found.bound && other.resource == found.resource
            };
            if !list.iter().any(is_same) {
                list.push(found);
            }
        });
        Ok(())
    }

    /// Leaves out the limits on one user's jobs that this user is far from. Counting those jobs
    /// costs as much as reading them, so it is done only where a full queue is in doubt.
    async fn drop_unreached(&mut self, client: &Client, user: &str, added: u64) -> Result<()> {
        let per_user = ["MaxSubmitJobs", "MaxSubmitJobsPerUser"];
        let is_per_user = |found: &ReachedLimit| per_user.contains(&&*found.bound.limit);
        if !self.on_queue.iter().any(is_per_user) {
            return Ok(());
        }
        let filter = JobFilter::default().user(user);
        let mut jobs = client.uncached().jobs_matching(filter).await?;
        let is_recent = |end| Timestamp::now().since(end).as_secs() < JUST_ENDED;
        jobs.retain(|job| !job.is_finished() || job.end_time.is_none_or(is_recent));
        let count = jobs.iter().map(|job| match &job.array_tasks {
            Some(tasks) if tasks.is_truncated() => u64::MAX,
            Some(tasks) => tasks.count(),
            None => 1,
        });
        let count = count.fold(added, u64::saturating_add);
        (self.on_queue).retain(|found| !is_per_user(found) || count > found.bound.value);
        Ok(())
    }

    fn added_to(self, error: Error) -> Error {
        let is_queue_full = self.broken.is_empty() && !self.on_queue.is_empty();
        let (limits, finding, advice) = if is_queue_full {
            let advice = "submit it when other jobs have ended, or wait for room";
            (&self.on_queue, "the queue is full for now, under", advice)
        } else if !self.broken.is_empty() {
            let advice = "it will never be accepted as it is";
            (&self.broken, "by itself it breaks", advice)
        } else if !self.undecided.is_empty() {
            let advice = "`sbatch --test-only` on the cluster tells for sure";
            (&self.undecided, "by itself it seems to break", advice)
        } else {
            return error.context(
                "it breaks no limit that this user is shown; `sbatch --test-only` on the cluster \
                 names the limit",
            );
        };
        let joint = if self.broken.is_empty() {
            ", or "
        } else {
            ", and "
        };
        let described = Vec::from_iter(limits.iter().map(ReachedLimit::describe)).join(joint);
        let mut names = Vec::from_iter(limits.iter().map(|found| found.bound.limit.clone()));
        names.dedup();
        (error.with_limits(names).with_queue_full(is_queue_full))
            .context(format!("{finding} {described}; {advice}"))
    }
}

/// The names in a list, or `None` for Slurm's default.
fn each_name(list: &Option<Text>) -> Vec<Option<&str>> {
    match list {
        Some(Text(names)) => names.split(',').map(Some).collect(),
        None => vec![None],
    }
}

/// What the controller counts for a component before it has chosen nodes. Memory and billing are
/// left out unless they follow from the options alone.
fn demand(
    options: &Options,
    partition: Option<&Partition>,
    jobs: u64,
    release: Release,
) -> Result<Demand> {
    let lists = TresLists::of(options, release);
    let mut tres = Counts::of(options, &lists, release)?.least_tres(options, &lists);
    let (cpus, nodes) = (tres.cpus().unwrap_or(1), tres.nodes().unwrap_or(1));
    let memory = match (&options.memory_per_node, &options.memory_per_cpu) {
        (Some(each), _) => each.0.saturating_mul(nodes),
        (_, Some(each)) => each.0.saturating_mul(cpus),
        _ => 0,
    };
    if memory > 0 {
        tres.insert("mem", memory);
    }
    if partition.is_some_and(|partition| partition.billing_weights.is_none()) {
        tres.insert("billing", cpus);
    }
    let asked = options.time_limit.as_ref().map(Minutes::as_limit);
    let time_limit = asked.or(partition.and_then(|partition| partition.default_time));
    Ok(Demand {
        tres,
        nodes,
        time_limit,
        jobs,
    })
}
