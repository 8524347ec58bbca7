//! What a job waits for. Its record holds that as Slurm prints it: `afterok:7_*(unfulfilled)`.

use std::time::{Duration, SystemTime};

use super::Run;
use crate::{
    mock::{
        errno::{self, Errno},
        site::state::State,
    },
    model::{JobId, JobState, Release},
};

const KINDS: [&str; 6] = [
    "after",
    "afterany",
    "afterburstbuffer",
    "aftercorr",
    "afternotok",
    "afterok",
];

/// What is left of a job's dependency, and when to look at it again.
#[derive(Default)]
pub(super) struct Remainder {
    pub text: Option<String>,
    pub can_never_be_met: bool,
    pub jobs: Vec<JobId>,
    pub times: Vec<SystemTime>,
}

struct Dependency {
    conditions: Vec<Condition>,
    /// Whether one condition is enough.
    is_any: bool,
}

struct Condition {
    kind: &'static str,
    /// `None` for `singleton`.
    job: Option<JobId>,
    delay_minutes: u32,
    has_failed: bool,
    /// Whether it was typed, and so has not been checked yet.
    is_new: bool,
}

enum Status {
    Met,
    Failed,
    AwaitsJob(JobId),
    AwaitsTime(SystemTime),
}

impl State {
    /// Checks a dependency as it was typed, and gives it as Slurm prints it.
    pub(in crate::mock::site) fn admit_dependency(
        &self,
        run: &Run,
        release: Release,
    ) -> Result<Option<String>, Errno> {
        let text = run.job.dependency.as_deref().unwrap_or_default();
        let dependency = Dependency::parse(text).ok_or(errno::DEPENDENCY)?;
        let new = dependency
            .conditions
            .iter()
            .filter(|condition| condition.is_new);
        for id in new.filter_map(|condition| condition.job) {
            // Older releases take a job that they do not know for one that is long over.
            let is_unknown = release >= Release::new(23, 2) && self.find_jobs(id).next().is_none();
            if is_unknown || id == run.job.raw_id.into() {
                return Err(errno::DEPENDENCY);
            }
        }
        Ok(self.print(&dependency))
    }

    pub(super) fn remaining_dependency(&self, run: &Run, time: SystemTime) -> Remainder {
        let mut remainder = Remainder::default();
        let Some(mut dependency) = run.job.dependency.as_deref().and_then(Dependency::parse) else {
            return remainder;
        };
        let before = dependency.conditions.len();
        dependency.conditions.retain_mut(|condition| {
            match self.status(condition, run, time) {
                Status::Met => return false,
                Status::Failed => condition.has_failed = true,
                Status::AwaitsJob(id) => remainder.jobs.push(id),
                Status::AwaitsTime(time) => remainder.times.push(time),
            }
            true
        });
        let left = dependency.conditions.len();
        if dependency.is_any && left < before {
            return Remainder::default();
        }
        let failed = left - remainder.jobs.len() - remainder.times.len();
        remainder.can_never_be_met = failed > 0 && (!dependency.is_any || failed == left);
        remainder.text = self.print(&dependency);
        remainder
    }

    fn status(&self, condition: &Condition, run: &Run, time: SystemTime) -> Status {
        let id = match (condition.job, run.job.id) {
            _ if condition.has_failed => return Status::Failed,
            (None, _) => return self.singleton_status(run),
            (Some(JobId::Plain(array)), JobId::Task { index, .. })
                if condition.kind == "aftercorr" =>
            {
                let same_task = JobId::Task { array, index };
                (self.find_jobs(same_task).next()).map_or(array.into(), |_| same_task)
            }
            (Some(id), _) => id,
        };
        let others = || self.find_jobs(id);
        if condition.kind == "after" {
            if others().any(Run::is_pending) {
                return Status::AwaitsJob(id);
            }
            let delay = Duration::from_secs(u64::from(condition.delay_minutes) * 60);
            let started = others().filter_map(|other| other.job.start_time).max();
            let due = started.map(|started| SystemTime::from(started) + delay);
            return (due.filter(|due| *due > time)).map_or(Status::Met, Status::AwaitsTime);
        }
        if others().any(|other| !self.is_over(other)) {
            return Status::AwaitsJob(id);
        }
        let has_succeeded = others().all(|other| other.job.state == JobState::Completed);
        match condition.kind {
            "afterok" | "aftercorr" if !has_succeeded => Status::Failed,
            "afternotok" if has_succeeded && others().next().is_some() => Status::Failed,
            _ => Status::Met,
        }
    }

    /// Its user's jobs of the same name go first, if they are earlier or have started.
    fn singleton_status(&self, run: &Run) -> Status {
        let number = run.job.raw_id;
        let earlier = self.jobs.range(..number).rev().map(|(_, other)| other);
        let later = self.jobs.range(number + 1..).map(|(_, other)| other);
        earlier
            .chain(later.filter(|other| !other.is_pending()))
            .find(|other| {
                other.job.name == run.job.name && other.user() == run.user() && !self.is_over(other)
            })
            .map_or(Status::Met, |other| Status::AwaitsJob(other.job.id))
    }

    fn print(&self, dependency: &Dependency) -> Option<String> {
        let is_array = |number| (self.jobs.get(&number)).is_some_and(|run| run.array().0 == number);
        let print = |condition: &Condition| {
            let job = match condition.job {
                Some(JobId::Plain(number)) if is_array(number) => format!(":{number}_*"),
                Some(id) => format!(":{id}"),
                None => String::new(),
            };
            let delay = match condition.delay_minutes {
                0 => String::new(),
                minutes => format!("+{minutes}"),
            };
            let status = if condition.has_failed {
                "failed"
            } else {
                "unfulfilled"
            };
            format!("{}{job}{delay}({status})", condition.kind)
        };
        let parts = Vec::from_iter(dependency.conditions.iter().map(print));
        (!parts.is_empty()).then(|| parts.join(if dependency.is_any { "?" } else { "," }))
    }
}

impl Dependency {
    fn parse(text: &str) -> Option<Self> {
        let is_any = text.contains('?');
        if is_any && text.contains(',') {
            return None;
        }
        let mut conditions = Vec::new();
        let is_none = ["", "0"].contains(&text);
        for part in text.split([',', '?']).filter(|_| !is_none) {
            let (part, status) = part.split_once('(').unwrap_or((part, ""));
            let condition = |kind, job, delay_minutes| Condition {
                kind,
                job,
                delay_minutes,
                has_failed: status.starts_with("failed"),
                is_new: status.is_empty(),
            };
            if part.eq_ignore_ascii_case("singleton") {
                conditions.push(condition("singleton", None, 0));
                continue;
            }
            let (kind, jobs) = part.split_once(':').unwrap_or(("afterany", part));
            let kind = *KINDS.iter().find(|name| name.eq_ignore_ascii_case(kind))?;
            for job in jobs.split(':') {
                let (job, delay) = job.split_once('+').unwrap_or((job, "0"));
                let id: JobId = job.trim_end_matches("_*").parse().ok()?;
                conditions.push(condition(kind, Some(id), delay.parse().ok()?));
            }
        }
        Some(Self { conditions, is_any })
    }
}
