//! What slurmdbd and sacct do to records beyond the library's filter.

use std::{
    collections::HashMap,
    ops::{Range, RangeInclusive},
};

use anyhow::{Context as _, Result, bail};
use slurmrest::model::{JobId, JobRecord, Limit, RunState, TimeSpan, Timestamp};

use super::{CommandLine, line::wckey, report};
use crate::stand_ins::format::or;

/// The rarer filters, which are applied to the reply.
pub struct Conditions<'a> {
    line: &'a CommandLine,
    cpus: Option<RangeInclusive<u64>>,
    nodes: Option<RangeInclusive<u64>>,
    time_limits: Option<RangeInclusive<Limit<TimeSpan>>>,
}

impl<'a> Conditions<'a> {
    pub fn new(line: &'a CommandLine) -> Result<Self> {
        if (line.items("group")).any(|group| group.parse::<u32>().is_ok()) {
            bail!("slurmrestd does not give a job's gid; give --group a name");
        }
        let limit = |option| line.value(option).map(time_limit).transpose();
        let (shortest, longest) = (limit("timelimit-min")?, limit("timelimit-max")?);
        Ok(Self {
            line,
            cpus: line.value("ncpus").map(counts).transpose()?,
            nodes: line.value("nnodes").map(counts).transpose()?,
            time_limits: shortest.map(|shortest| shortest..=longest.unwrap_or(shortest)),
        })
    }

    pub fn allow(&self, job: &JobRecord) -> bool {
        let is_listed = |option, value: Option<String>| {
            let is_value = |item: &str| value.iter().any(|value| value.eq_ignore_ascii_case(item));
            !self.line.has(option) || self.line.items(option).any(is_value)
        };
        let has_feature = |text: &str| {
            let own = job.constraint.as_deref().unwrap_or_default();
            own.to_lowercase().contains(&text.to_lowercase())
        };
        let is_within = |range: &Option<RangeInclusive<u64>>, count: Option<u64>| {
            (range.as_ref()).is_none_or(|range| range.contains(&count.unwrap_or(0)))
        };
        if self.line.has("associations") && job.association_id.is_none() {
            report::not_given("the association of every job");
        }
        is_listed("group", job.group.clone())
            && is_listed("wckeys", wckey(job))
            && is_listed("reason", Some(or(&job.reason, "None")))
            && is_listed("associations", job.association_id.map(|id| id.to_string()))
            && self.line.items("constraints").all(has_feature)
            && is_within(&self.cpus, job.tres_allocated.cpus())
            && is_within(&self.nodes, job.tres_allocated.nodes())
            && (self.time_limits.as_ref())
                .is_none_or(|range| job.time_limit.is_some_and(|limit| range.contains(&limit)))
    }
}

/// Reads `4`, `2-8` or `1k-2k`.
fn counts(text: &str) -> Result<RangeInclusive<u64>> {
    let count = |text: &str| match text.strip_suffix(['k', 'K']) {
        Some(thousands) => thousands.parse::<u64>().ok()?.checked_mul(1024),
        None => text.parse().ok(),
    };
    let (least, most) = text.split_once('-').unwrap_or((text, text));
    let (least, most) = (count(least).zip(count(most)))
        .with_context(|| format!("{text:?} is not a count or a range like 2-8"))?;
    // From 0 there is no condition at all.
    Ok(least..=if least == 0 { u64::MAX } else { most })
}

fn time_limit(text: &str) -> Result<Limit<TimeSpan>> {
    let limit: Limit<TimeSpan> = text.parse()?;
    Ok(limit.map(|span| TimeSpan::from_mins(span.as_mins())))
}

/// Drops each run that a later one with the same number follows, unless it ended by being resized.
///
/// In a search by id, so it does with the parts of an array or heterogeneous job whose number has
/// been handed out again.
pub fn keep_last_runs(jobs: &mut Vec<JobRecord>, is_by_id: bool) {
    jobs.retain(|job| job.state != RunState::Revoked);
    let mut last = HashMap::<u32, (Timestamp, bool)>::new();
    for job in jobs.iter() {
        let run = (job.submit_time, has_parts(job));
        let known = last.entry(job.raw_id).or_insert(run);
        *known = run.max(*known);
    }
    jobs.retain(|job| {
        let is_last = last[&job.raw_id].0 == job.submit_time || job.state == RunState::Resizing;
        let is_orphan = matches!(last.get(&job.id.base()), Some((_, false)));
        is_last && !(is_by_id && has_parts(job) && is_orphan)
    });
}

fn has_parts(job: &JobRecord) -> bool {
    job.array_tasks.is_some() || !matches!(job.id, JobId::Plain(_))
}

/// By submit time. Within a second, arrays come last, each with its pending tasks at its end.
pub fn sort(jobs: &mut [JobRecord]) {
    jobs.sort_by_key(|job| {
        let task = match job.id {
            JobId::Task { array, index } => (array, index),
            _ if job.array_tasks.is_some() => (job.id.base(), u32::MAX),
            _ => (0, 0),
        };
        (job.submit_time, task, job.raw_id)
    });
}

/// Clips a run and its steps to a period. What has not started by its end starts and ends there.
pub fn truncate(job: &mut JobRecord, period: &Range<Timestamp>) {
    let last = period.end.min(Timestamp::now());
    let clip = |start: Option<Timestamp>, end: Option<Timestamp>| {
        let end = end.map_or(last, |end| end.min(last));
        (start.map_or(end, |start| start.max(period.start)), end)
    };
    let length = |(start, end): (Timestamp, Timestamp), suspended: TimeSpan| {
        let seconds = end.since(start).as_secs();
        TimeSpan::from_secs(seconds.saturating_sub(suspended.as_secs()))
    };
    let times = clip(job.start_time, job.end_time);
    let clipped = (Some(times.0), Some(times.1));
    if job.suspended.as_secs() > 0 && (job.start_time, job.end_time) != clipped {
        report::not_given("when a job was suspended, so --truncate counts all of its suspensions");
    }
    (job.start_time, job.end_time) = clipped;
    job.elapsed = length(times, job.suspended);
    for step in job.steps.iter_mut().flatten() {
        if period.start == Timestamp::default() {
            step.end_time = step.end_time.or(job.end_time);
            continue;
        }
        let times = clip(step.start_time, step.end_time);
        (step.start_time, step.end_time) = match times {
            (start, end) if start > end => (None, job.end_time),
            (start, end) => (Some(start), Some(end)),
        };
        step.elapsed = length(times, step.suspended);
    }
}
