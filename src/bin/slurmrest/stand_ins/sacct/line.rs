//! A line of sacct, for a job or a step, and how its values are spelt.

use std::{collections::HashMap, time::Duration};

use slurmrest::model::{
    ArrayTasks, ExitStatus, JobRecord, JobState, Limit, Release, RunState, Step, TaskUsage,
    TimeSpan, Timestamp, Tres,
};

use super::{
    super::format::{Cell, Scale, TimeFormat, Unit, commas, decimal, size, tasks},
    report,
};

/// Slurm's number for a start that never came.
const NEVER: i64 = u32::MAX as i64 - 1;

/// What is the same for every line.
pub struct Look {
    pub release: Release,
    pub scale: Scale,
    pub times: TimeFormat,
    pub now: Timestamp,
    pub expands_patterns: bool,
    pub user_ids: HashMap<String, u32>,
    pub group_ids: HashMap<String, u32>,
    pub qos_ids: HashMap<String, u32>,
}

pub struct Line<'a> {
    pub job: &'a JobRecord,
    pub step: Option<&'a Step>,
    /// The one pending task that the line is for, with `--array`.
    pub task: Option<u32>,
    pub look: &'a Look,
}

impl<'a> Line<'a> {
    /// A job's line or, if `expands_array`, one for each of its pending tasks; then its steps'.
    pub fn all_of(
        job: &'a JobRecord,
        look: &'a Look,
        expands_array: bool,
    ) -> impl Iterator<Item = Self> {
        let tasks = job.array_tasks.as_ref().filter(|_| expands_array);
        let whole = tasks.is_none().then_some((None, None));
        let tasks = tasks.into_iter().flat_map(ArrayTasks::iter);
        let own = tasks.map(|index| (Some(index), None)).chain(whole);
        let steps = job.steps.iter().flatten().map(|step| (None, Some(step)));
        own.chain(steps).map(move |(task, step)| Self {
            job,
            step,
            task,
            look,
        })
    }

    /// The step's value on a step's line, and otherwise the job's.
    pub fn either<T>(
        &self,
        of_job: impl FnOnce(&'a JobRecord) -> T,
        of_step: impl FnOnce(&'a Step) -> T,
    ) -> T {
        self.step.map_or_else(|| of_job(self.job), of_step)
    }

    fn is_before(&self, major: u16, minor: u16) -> bool {
        self.look.release < Release::new(major, minor)
    }

    pub fn id(&self) -> Cell {
        match self.task {
            Some(index) => format!("{}_{index}", self.job.id).into(),
            None => self.with_step(label(self.job)),
        }
    }

    pub fn with_step(&self, job: String) -> Cell {
        match self.step {
            Some(step) => format!("{job}.{}", step.id).into(),
            None => job.into(),
        }
    }

    fn run_state(&self) -> &RunState {
        self.either(|job| &job.state, |step| &step.state)
    }

    pub fn state(&self) -> Cell {
        let state = self.run_state();
        let by = self.either(|job| &job.cancelled_by, |step| &step.cancelled_by);
        match by.as_ref().filter(|_| *state == JobState::Cancelled) {
            Some(user) => match self.look.user_ids.get(user) {
                Some(id) => format!("{state} by {id}").into(),
                None => format!("{state} by {user}").into(),
            },
            None => state.as_str().into(),
        }
    }

    pub fn exit_code(&self) -> Cell {
        let exit = self.either(|job| job.exit, |step| step.exit);
        // A step that never reported back has no code.
        let is_lost = exit.is_none() && self.step.is_some() && self.run_state().has_ended();
        if is_lost && !self.is_before(23, 11) {
            return Cell::default();
        }
        let mask = if self.is_before(25, 11) { 0x7f } else { 0xff };
        self.exit(exit, mask)
    }

    /// `mask` has the bits of the code that are shown.
    pub fn exit(&self, exit: Option<ExitStatus>, mask: u8) -> Cell {
        if exit.is_none() && self.run_state().has_ended() && self.is_before(23, 11) {
            report::not_given("exit codes before Slurm 23.11");
            if *self.run_state() == JobState::Failed {
                return Cell::default();
            }
        }
        let (code, signal) = exit.map_or((None, None), |exit| (exit.code, exit.signal));
        format!("{}:{}", code.unwrap_or(0) & mask, signal.unwrap_or(0)).into()
    }

    pub fn allocated(&self) -> &Tres {
        self.either(|job| &job.tres_allocated, |step| &step.tres_allocated)
    }

    pub fn cpus(&self) -> u64 {
        let given = self.allocated().cpus().or(self.job.tres_allocated.cpus());
        given.unwrap_or(0)
    }

    /// Old releases show the request of a job that was given nothing.
    pub fn allocated_cpus(&self) -> Cell {
        match self.cpus() {
            0 if self.is_before(23, 2) => self.job.tres_requested.cpus().into(),
            cpus => cpus.into(),
        }
    }

    /// A step's nodes, or this count on a job's line.
    pub fn node_count(&self, of_job: Option<u64>) -> u64 {
        self.either(|_| of_job, |step| step.node_count.map(u64::from))
            .unwrap_or(0)
    }

    pub fn elapsed(&self) -> u64 {
        (self.either(|job| job.elapsed, |step| step.elapsed)).as_secs()
    }

    /// A step's part of its CPU time, or the sum for those of a job's steps that have ended.
    pub fn cpu_time(&self, part: fn(&Step) -> Option<TimeSpan>) -> Cell {
        let of_job = |job: &JobRecord| {
            let steps = job.steps.iter().flatten();
            let times = steps.filter(|step| step.state.has_ended()).filter_map(part);
            times.fold(Duration::ZERO, |sum, time| sum.saturating_add(time.into()))
        };
        cpu_time(self.either(of_job, |step| part(step).unwrap_or_default().into()))
    }

    pub fn time(&self, time: Option<Timestamp>) -> Cell {
        Cell::Time(self.look.times.show_or(time, "Unknown"))
    }

    /// A job's start as the database has it, also for one that ended without running.
    fn job_start(&self) -> Option<i64> {
        let job = self.job;
        match (job.start_time, job.end_time) {
            (Some(start), _) => Some(start.unix()),
            (None, Some(end)) if self.is_before(23, 2) => Some(end.unix()),
            (None, Some(_)) => self.has_flag("START_RECEIVED").then_some(NEVER),
            (None, None) => {
                if job.has_started() {
                    report::not_given("a running job's start");
                }
                None
            }
        }
    }

    pub fn start(&self) -> Cell {
        let of_step = |step: &Step| step.start_time.map(Timestamp::unix);
        match self.either(|_| self.job_start(), of_step) {
            Some(NEVER) => Cell::Time("None".into()),
            start => self.time(start.and_then(Timestamp::from_unix)),
        }
    }

    /// The seconds from when the job was eligible until it started, ended or, failing those, now.
    pub fn planned(&self) -> i64 {
        match (self.job_start(), self.job.end_time) {
            (Some(NEVER), Some(end)) => self.eligible_until(end.unix()),
            (start, _) => self.eligible_until(start.unwrap_or(self.look.now.unix())),
        }
    }

    /// Unlike [`planned`](Self::planned), sacct counts this up to a start that never came.
    pub fn planned_cpu(&self) -> i64 {
        let waited = self.eligible_until(self.job_start().unwrap_or(self.look.now.unix()));
        waited.saturating_mul(self.job.cpus_requested.unwrap_or(0).into())
    }

    fn eligible_until(&self, time: i64) -> i64 {
        (self.job.eligible_time).map_or(0, |eligible| time - eligible.unix())
    }

    pub fn time_limit(&self, spell: fn(TimeSpan) -> String) -> Cell {
        match (self.step, self.job.time_limit) {
            (Some(step), _) => step.time_limit.map(spell).into(),
            (None, Some(Limit::At(limit))) => spell(limit).into(),
            (None, Some(_)) => "UNLIMITED".into(),
            (None, None) if self.is_before(23, 2) => {
                report::not_given("the difference between UNLIMITED and Partition_Limit");
                "UNLIMITED".into()
            }
            (None, None) => "Partition_Limit".into(),
        }
    }

    /// One of a job's or step's files, from its pattern and, for a job, its full path.
    pub fn file(&self, pattern: &Option<String>, path: &Option<String>) -> Cell {
        match pattern {
            Some(_) if self.look.expands_patterns && self.step.is_none() && path.is_some() => {
                path.as_ref().into()
            }
            Some(pattern) if self.look.expands_patterns && pattern.contains('%') => {
                report::not_given("what every pattern in a file's name stands for");
                pattern.into()
            }
            pattern => pattern.as_ref().into(),
        }
    }

    pub fn size(&self, amount: u64, unit: Unit) -> String {
        size(amount as f64, unit, self.look.scale)
    }

    /// Bytes or pages, if they were measured.
    pub fn amount(&self, count: Option<u64>) -> Cell {
        count.map(|count| self.size(count, Unit::One)).into()
    }

    /// Bytes read or written, of which less than a mebibyte is shown as a fraction of one.
    pub fn disk(&self, bytes: Option<u64>) -> Cell {
        let spell = |mebibytes: f64| match mebibytes {
            0.0 => "0".to_owned(),
            ..=1.0 => format!("{mebibytes:.2}M"),
            _ => size(mebibytes, Unit::Mega, self.look.scale),
        };
        Cell::from(bytes.map(|bytes| spell(bytes as f64 / f64::from(1 << 20))))
    }

    /// Joules or hertz.
    pub fn decimal(&self, amount: u64, unit: Unit) -> Cell {
        decimal(amount, unit, self.look.scale).into()
    }

    /// Resources that were asked for or given.
    pub fn resources(&self, tres: &Tres) -> Cell {
        list(tres.iter().map(|(name, count)| {
            let is_memory = name == "mem" || name == "gres/gpumem" || name.starts_with("bb/");
            match is_memory {
                true => (name, self.size(count, Unit::Mega)),
                false => (name, count.to_string()),
            }
        }))
    }

    /// Resources that were measured.
    pub fn measured<'n>(&self, counts: impl Iterator<Item = (&'n str, u64)>) -> Cell {
        list(counts.map(|(name, count)| match name {
            "cpu" => (name, TimeSpan::from_secs(count / 1000).to_string()),
            "gres/gpuutil" => (name, count.to_string()),
            _ => (name, self.size(count, Unit::One)),
        }))
    }

    fn has_flag(&self, name: &str) -> bool {
        self.job.flags.iter().any(|flag| flag == name)
    }

    pub fn flags(&self) -> Cell {
        let schedulers = [
            ("NOT_SET", "SchedNotSet"),
            ("STARTED_ON_SUBMIT", "SchedSubmit"),
            ("STARTED_ON_SCHEDULE", "SchedMain"),
            ("STARTED_ON_BACKFILL", "SchedBackfill"),
        ];
        let scheduler = schedulers.into_iter().find(|(flag, _)| self.has_flag(flag));
        if self.is_before(23, 2) {
            report::not_given("the flag StartRecieved");
        }
        let received = match self.is_before(23, 11) {
            true => "StartRecieved",
            false => "StartReceived",
        };
        let received = self.has_flag("START_RECEIVED").then_some(received);
        commas(scheduler.map(|(_, word)| word).into_iter().chain(received)).into()
    }
}

/// A job's id, with the tasks that share its record.
pub fn label(job: &JobRecord) -> String {
    match &job.array_tasks {
        Some(tasks) => format!("{}_[{}]", job.id, tasks::list(tasks)),
        None => job.id.to_string(),
    }
}

/// A default one is marked with a star.
pub fn wckey(job: &JobRecord) -> Option<String> {
    let starred = || format!("*{}", job.wckey.as_deref().unwrap_or_default());
    job.has_default_wckey.then(starred).or(job.wckey.clone())
}

pub fn duration(seconds: impl TryInto<u64>) -> Cell {
    let span = seconds.try_into().map(TimeSpan::from_secs);
    Cell::Whole(span.map_or("INVALID".into(), |span| span.to_string()))
}

/// Under an hour it has milliseconds, if there are any.
pub fn cpu_time(time: Duration) -> Cell {
    match (time.as_secs(), time.subsec_millis()) {
        (seconds @ ..3600, millis @ 1..) => {
            format!("{:02}:{:02}.{millis:03}", seconds / 60, seconds % 60).into()
        }
        (seconds, _) => TimeSpan::from_secs(seconds).to_string().into(),
    }
}

pub fn requested_frequency(frequency: Option<&String>) -> Cell {
    match frequency.map(|text| (text, text.parse())) {
        Some((_, Ok(kilohertz))) => decimal(kilohertz, Unit::Kilo, Scale::Largest).into(),
        Some((word, _)) => word.into(),
        None => "Unknown".into(),
    }
}

/// The number that a SLUID spells in Crockford's base 32.
pub fn database_index(sluid: &str) -> Option<u64> {
    let mut letters = sluid.strip_prefix('s')?.chars();
    letters.try_fold(0_u64, |index, letter| {
        let digit = "0123456789ABCDEFGHJKMNPQRSTVWXYZ".find(letter)?;
        index.checked_mul(32)?.checked_add(digit as u64)
    })
}

pub fn count_of(tasks: &[TaskUsage], resource: &str) -> Option<u64> {
    Some(task_of(tasks, resource)?.count)
}

pub fn node_of(tasks: &[TaskUsage], resource: &str) -> Cell {
    Cell::from(task_of(tasks, resource).and_then(|task| task.node.as_ref()))
}

pub fn rank_of(tasks: &[TaskUsage], resource: &str) -> Cell {
    task_of(tasks, resource).and_then(|task| task.task).into()
}

fn task_of<'a>(tasks: &'a [TaskUsage], resource: &str) -> Option<&'a TaskUsage> {
    tasks.iter().find(|task| task.resource == resource)
}

pub fn counts(tasks: &[TaskUsage]) -> impl Iterator<Item = (&str, u64)> {
    tasks.iter().map(|task| (&*task.resource, task.count))
}

pub fn nodes(tasks: &[TaskUsage]) -> Cell {
    list((tasks.iter()).filter_map(|task| Some((&*task.resource, task.node.clone()?))))
}

pub fn ranks(tasks: &[TaskUsage]) -> Cell {
    list((tasks.iter()).filter_map(|task| Some((&*task.resource, task.task?.to_string()))))
}

fn list<'a>(values: impl Iterator<Item = (&'a str, String)>) -> Cell {
    let mut entries = Vec::from_iter(values.map(|(name, value)| format!("{name}={value}")));
    entries.sort_unstable();
    entries.join(",").into()
}
