//! The jobs that a job waits for: those it depends on, and its other components.

use std::{collections::BTreeMap, sync::Arc};

use super::{
    dependency::{self, Condition},
    facts::Facts,
    obstacles::Obstacles,
};
use crate::model::{Job, JobId, JobState, Outlook};

/// Jobs by their own number. It is built and judged in loops, because chains can be very long.
#[derive(Default)]
pub(super) struct Graph(BTreeMap<u32, Entry>);

struct Entry {
    job: Arc<Job>,
    obstacles: Obstacles,
    /// Every group must be met, and one of its waits meets it.
    waits: Vec<Vec<Wait>>,
    outlook: Outlook,
    /// Set if another job makes the outlook worse than the obstacles do.
    cause: Option<Cause>,
}

/// A wait for some jobs, all of them.
struct Wait {
    jobs: Vec<u32>,
    /// The best and the worst outlook that it can give.
    best: Outlook,
    worst: Outlook,
}

#[derive(Clone, Copy)]
struct Cause {
    /// The job that it waits for.
    next: u32,
    /// The job at the end of that chain, which has the obstacle.
    last: u32,
}

impl Graph {
    pub async fn explore(facts: &mut Facts<'_>, start: &[Arc<Job>]) -> Self {
        let (mut graph, mut unseen) = (Self::default(), start.to_vec());
        while let Some(job) = unseen.pop() {
            if graph.0.contains_key(&job.raw_id) {
                continue;
            }
            let obstacles = Obstacles::of(facts, &job).await;
            let mut waits = Vec::new();
            if job.state == JobState::Pending && obstacles.outlook != Outlook::Never {
                waits = waits_of(facts, &job, &mut unseen).await;
            }
            let entry = Entry {
                outlook: obstacles.outlook,
                cause: None,
                job,
                obstacles,
                waits,
            };
            graph.0.insert(entry.job.raw_id, entry);
        }
        graph.spread_outlooks();
        graph
    }

    pub fn outlook(&self, job: &Job) -> Outlook {
        let entry = self.0.get(&job.raw_id);
        entry.map(|entry| entry.outlook).unwrap_or_default()
    }

    pub fn obstacles(&self, job: &Job) -> Option<&Obstacles> {
        Some(&self.0.get(&job.raw_id)?.obstacles)
    }

    /// Names the other job that holds this one up, and what is wrong with it.
    pub fn describe_cause(&self, job: &Job) -> Option<String> {
        let cause = self.0.get(&job.raw_id)?.cause?;
        let (next, last) = (self.0.get(&cause.next)?, self.0.get(&cause.last)?);
        let (next_id, last_id) = (next.job.id, last.job.id);
        let link = match job.id {
            JobId::Component { leader, .. } if leader == next_id.base() => {
                format!("It starts only together with its component {next_id}")
            }
            _ => format!("It cannot start before job {next_id}"),
        };
        let onward = (cause.next != cause.last).then(|| format!(", which waits for job {last_id}"));
        let reason = (last.job.pending_reason()).map(|reason| format!(" ({reason})"));
        let (onward, reason) = (onward.unwrap_or_default(), reason.unwrap_or_default());
        let obstacles = last.obstacles.sentences.join(" ");
        Some(format!(
            "{link}{onward}. [Job {last_id}{reason}: {obstacles}]"
        ))
    }

    /// Outlooks only get worse, so this ends even if jobs wait for each other.
    fn spread_outlooks(&mut self) {
        let numbers = Vec::from_iter(self.0.keys().copied());
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for number in &numbers {
                if let Some((outlook, cause)) = self.worst_wait(*number)
                    && let Some(entry) = self.0.get_mut(number)
                    && outlook > entry.outlook
                {
                    (entry.outlook, entry.cause) = (outlook, cause);
                    has_changed = true;
                }
            }
        }
    }

    fn worst_wait(&self, number: u32) -> Option<(Outlook, Option<Cause>)> {
        let of_wait = |wait: &Wait| {
            let awaited = wait.jobs.iter().filter_map(|number| self.0.get(number));
            let Some(worst) = awaited.max_by_key(|entry| entry.outlook) else {
                return (wait.best, None);
            };
            let next = worst.job.raw_id;
            let last = worst.cause.map_or(next, |cause| cause.last);
            (worst.outlook.min(wait.worst), Some(Cause { next, last }))
        };
        let of_group = |group: &Vec<Wait>| group.iter().map(of_wait).min_by_key(|found| found.0);
        let groups = self.0.get(&number)?.waits.iter();
        groups.filter_map(of_group).max_by_key(|found| found.0)
    }
}

/// Adds the jobs that it names to `unseen`.
async fn waits_of(facts: &mut Facts<'_>, job: &Job, unseen: &mut Vec<Arc<Job>>) -> Vec<Vec<Wait>> {
    let dependency = job.dependency.as_deref();
    let mut groups = dependency.map(dependency::groups).unwrap_or_default();
    if let JobId::Component { leader, .. } = job.id {
        groups.push(vec![Condition::Succeeds(leader.into())]);
    }
    let mut waits = Vec::new();
    for group in groups {
        let mut alternatives = Vec::new();
        for condition in group {
            let jobs = awaited(facts, job, &condition).await;
            let (best, worst) = match condition {
                Condition::Failed => (Outlook::Never, Outlook::Never),
                // Cancelling a job that can never start frees those that only wait for its end.
                Condition::Ends(_) | Condition::Singleton => {
                    (Outlook::Waiting, Outlook::NeedsAction)
                }
                _ => (Outlook::Waiting, Outlook::Never),
            };
            let numbers = jobs.iter().map(|job| job.raw_id).collect();
            alternatives.push(Wait {
                jobs: numbers,
                best,
                worst,
            });
            unseen.extend(jobs);
        }
        waits.push(alternatives);
    }
    waits
}

/// The pending and suspended jobs that a condition waits for.
async fn awaited(facts: &mut Facts<'_>, job: &Job, condition: &Condition) -> Vec<Arc<Job>> {
    if *condition == Condition::Singleton {
        return earlier_namesakes(&facts.namesakes(job).await, job);
    }
    let Some(id) = condition.awaited_by(job.id) else {
        return Vec::new();
    };
    let read = facts.stalled(id).await;
    facts
        .unless_failed("A job that it waits for", read)
        .unwrap_or_default()
}

/// The user's earlier jobs of the same name, back to the first that waits for the rest itself.
fn earlier_namesakes(namesakes: &[Arc<Job>], job: &Job) -> Vec<Arc<Job>> {
    let earlier = &namesakes[..namesakes.partition_point(|other| other.id.base() < job.id.base())];
    let waits_for_rest = |other: &Arc<Job>| {
        let text = other.dependency.as_deref().unwrap_or_default();
        text.starts_with("singleton") && !text.contains('?')
    };
    let first = earlier.iter().rposition(waits_for_rest).unwrap_or(0);
    earlier[first..].iter().rev().cloned().collect()
}
