//! Job records. A run has one step, its batch script.

use std::collections::BTreeMap;

use super::{associations, found};
use crate::{
    mock::{
        call::Call,
        errno,
        reply::{Outcome, Problem},
        site::{Run, State, shifted},
        wire::{
            EMPTY, NO_TEXT, Number, Row, Wire, Word, exit_status, raw_memory, row, split_memory,
        },
    },
    model::{JobFlag, JobId, JobRecord, JobState, Timestamp, Tres},
};

/// Slurm's numbers for the states are their places here.
const STATES: [&str; 12] = [
    "PENDING",
    "RUNNING",
    "SUSPENDED",
    "COMPLETED",
    "CANCELLED",
    "FAILED",
    "TIMEOUT",
    "NODE_FAIL",
    "PREEMPTED",
    "BOOT_FAIL",
    "DEADLINE",
    "OUT_OF_MEMORY",
];

const SWITCHES: [&str; 5] = [
    "skip_steps",
    "show_duplicates",
    "disable_truncate_usage_time",
    "usage_time_as_submit_time",
    "show_batch_script",
];

struct Search<'a> {
    call: &'a Call,
    ids: Vec<JobId>,
    start: Timestamp,
    /// Without one, slurmdbd does not ask whether a job was eligible.
    end: Option<Timestamp>,
}

pub(in crate::mock) fn list(state: &mut State, call: &Call) -> Outcome {
    let wire = &call.wire;
    let search = Search::new(call)?;
    // From v0.0.40 any switch turns the default ones off. So does having no query at all.
    let has_defaults = wire.is(..40) || !SWITCHES.iter().any(|switch| call.is_on(switch));
    let has_defaults = has_defaults && (call.has_query() || !call.name.is_empty());
    let is_on = |switch| has_defaults || call.is_on(switch);
    // These releases also forget to ask for the jobs that any scheduler started.
    let misses_started_jobs = (wire.build.is_patch(23, 11, 0..12)
        || wire.build.is_patch(24, 5, 0..4))
        && wire.is(40..)
        && call.name.is_empty()
        && call.has_query()
        && !is_on("scheduler_unset");
    let mut runs = BTreeMap::new();
    for (place, run) in state.runs().enumerate() {
        if search.finds(run, state) && (!misses_started_jobs || run.hosts.is_empty()) {
            let duplicate = is_on("show_duplicates").then_some(place);
            runs.insert((run.job.raw_id, duplicate), run);
        }
    }
    let constants = constants(wire);
    let rows = runs.into_values().map(|run| {
        let mut run = run.clone();
        if !is_on("disable_truncate_usage_time") && !run.hosts.is_empty() {
            run.job.start_time = run.job.start_time.max(Some(search.start));
            let end = search.end.unwrap_or(wire.now);
            run.job.end_time = Some(run.job.end_time.unwrap_or(end).min(end));
        }
        let has_step = !run.hosts.is_empty() && !call.is_on("skip_steps") && search.end.is_some();
        let steps = Vec::from_iter(has_step.then(|| step(&run, wire)));
        let script = (run.script.as_ref()).filter(|_| call.is_on("show_batch_script"));
        let script = script.map(|script| script.text.clone());
        constants
            .clone()
            .and(encode(&run, state, wire))
            .and(row! { wire; "steps" => steps; [39..] "script" => script; })
    });
    found("jobs", rows, wire).map(|reply| reply.status(200))
}

impl<'a> Search<'a> {
    fn new(call: &'a Call) -> Result<Self, Problem> {
        if call.wire.is(..39) && call.value("users").is_some() {
            return Err(errno::INVALID_QUERY.because("Unknown Query field"));
        }
        let mut named = call.names("step");
        named.extend(Some(&*call.name).filter(|name| !name.is_empty()));
        let ids: Result<Vec<JobId>, _> = named.into_iter().map(str::parse).collect();
        let ids = ids.map_err(|error| errno::INVALID_QUERY.because(error))?;
        let submitted = call.time("submit_time")?;
        let start = submitted.or(call.time("start_time")?);
        let end = call.time("end_time")?;
        let has_no_defaults =
            submitted.is_some() || call.wire.is(40..) && call.is_on("usage_time_as_submit_time");
        let now = call.wire.now;
        let midnight = shifted(now, -(now.unix() % 86_400));
        // By id it searches all time, by state one instant, and otherwise from midnight (in UTC).
        let (start, end) = match (ids.is_empty(), call.value("state")) {
            _ if has_no_defaults => (start.unwrap_or_default(), end),
            (false, _) => (start.unwrap_or_default(), end.or(Some(now))),
            (true, Some(_)) => (start.unwrap_or(now), end.or(start).or(Some(now))),
            (true, None) => (start.unwrap_or(midnight), end.or(Some(now))),
        };
        Ok(Self {
            call,
            ids,
            start,
            end,
        })
    }

    fn finds(&self, run: &Run, state: &State) -> bool {
        let (call, job) = (self.call, &run.job);
        let qos = (job.qos.as_ref()).and_then(|name| state.database.find_qos(name));
        // v0.0.39 compares the names that it is given with user ids.
        let is_owned = call.passes_filter("users", Some(&job.user_id.unwrap_or(0).to_string()))
            || call.wire.is(40..) && call.passes_filter("users", Some(run.user()));
        let is_named = |id: &JobId| id.includes(job.id) || *id == job.raw_id.into();
        (self.ids.is_empty() || self.ids.iter().any(is_named))
            && call.passes_filter("cluster", Some(&state.database.cluster))
            && call.passes_filter("account", job.account.as_deref())
            && call.passes_filter("partition", Some(&job.partition))
            && call.passes_filter("job_name", Some(&JobRecord::stored_name(&job.name)))
            && is_owned
            // A QOS is found only by its number.
            && call.passes_filter("qos", qos.map(|qos| qos.id.to_string()).as_deref())
            && self.is_in_period(run)
    }

    fn is_in_period(&self, run: &Run) -> bool {
        let job = &run.job;
        let overlaps = |from: Option<Timestamp>, to: Option<Timestamp>| {
            self.end
                .is_none_or(|end| from.is_some_and(|from| from <= end))
                && to.is_none_or(|to| to >= self.start)
        };
        let was_in = |wanted: &str| {
            let numbered = (wanted.parse().ok()).and_then(|number: usize| STATES.get(number));
            match numbered.unwrap_or(&wanted).to_uppercase().as_str() {
                "PENDING" => overlaps(job.submit_time, job.start_time),
                "RUNNING" => !run.hosts.is_empty() && overlaps(job.start_time, job.end_time),
                ended => state_name(run) == ended && overlaps(job.end_time, job.end_time),
            }
        };
        match &self.call.names("state")[..] {
            [] if self.ids.is_empty() => overlaps(eligible_time(run), job.end_time),
            [] => overlaps(job.submit_time, job.end_time),
            states => states.iter().any(|wanted| was_in(wanted)),
        }
    }
}

fn state_name(run: &Run) -> &str {
    run.job
        .state_flags
        .first()
        .map_or(run.job.state.as_str(), JobFlag::as_str)
}

/// A job that waits for another is not eligible, but a begin time in the future is recorded.
fn eligible_time(run: &Run) -> Option<Timestamp> {
    let has_later_begin = run.begin.is_some() && run.job.eligible_time == run.begin;
    let waits = run.job.dependency.is_some() && run.hosts.is_empty() && !has_later_begin;
    run.job.eligible_time.filter(|_| !waits)
}

fn seconds(time: Option<Timestamp>) -> i64 {
    time.map_or(0, Timestamp::unix)
}

fn encode(run: &Run, state: &State, wire: &Wire) -> Row {
    let job = &run.job;
    let (array, task) = run.array();
    let (leader, offset) = run.component();
    let (memory_per_cpu, memory_per_node) = split_memory(job.memory);
    // A requeued run comes with a spurious base state.
    let spurious = job.state_flags.first().map(|_| "PENDING");
    // The signal that ended a cancelled job is recorded only with its step.
    let failures = [JobState::Failed, JobState::NodeFail, JobState::OutOfMemory];
    let exit = job.exit.filter(|_| failures.contains(&job.state));
    let waited = job
        .start_time
        .zip(job.eligible_time)
        .map(|(start, eligible)| start.since(eligible).as_secs());
    row! { wire;
        "job_id" => job.raw_id;
        "array.job_id" => array;
        "array.task_id" => task;
        "array.task" => task_mask(run);
        "array.limits.max.running.tasks" => run.max_running.filter(|_| task.is_none()).unwrap_or(0);
        "het.job_id" => leader;
        "het.job_offset" => offset;
        "cluster" => state.database.cluster;
        "name" => JobRecord::stored_name(&job.name);
        [..40] "state.current" => state_name(run);
        [40..] "state.current" => Vec::from_iter(spurious.into_iter().chain([state_name(run)]));
        "exit_code" => exit_status(exit, wire);
        "kill_request_user" => run.cancelled_by;
        "user" "group" => run.user();
        "account" => job.account;
        "association" => associations::short(&state.database, &state.association_of(run), wire);
        "partition" => job.partition;
        "qos" => job.qos;
        "priority" => job.priority;
        [39..] "hold" => job.is_held();
        [42..] "restart_cnt" => job.restarts;
        "time.submission" => seconds(job.submit_time);
        // v0.0.37 sends the eligible time in place of the start.
        "time.eligible", [..38] "time.start" => seconds(eligible_time(run));
        [38..] "time.start" => seconds(job.start_time);
        "time.end" => seconds(job.end_time);
        "time.elapsed" => job.run_time(wire.now).as_secs();
        "time.limit" => job.time_limit;
        [41..] "time.planned" => waited;
        "nodes" => job.nodes.as_deref().unwrap_or("None assigned");
        "allocation_nodes" => run.hosts.len();
        "required.CPUs" => job.cpus;
        [..40] "required.memory" => raw_memory(job.memory);
        [39..] "required.memory_per_cpu" => memory_per_cpu;
        [39..] "required.memory_per_node" => memory_per_node;
        "tres.requested" => job.tres_requested;
        "tres.allocated" => job.tres_allocated;
        "constraints" => job.constraint.as_deref().unwrap_or_default();
        "wckey.wckey" => job.wckey.as_deref().unwrap_or_default();
        "working_directory" => job.working_directory;
        "comment.system" => job.details.system_comment;
        [39..] "licenses" => job.licenses;
        [39..] "reservation.name", [43..] "reservation.requested" => job.reservation;
        [41..] "stdout" => run.output_pattern();
        [41..] "stdout_expanded" => run.expand(run.output_pattern());
        [41..] "stderr" => job.standard_error;
        [41..] "stderr_expanded" => job.standard_error.as_deref().map(|path| run.expand(path));
    }
}

/// The keys that are the same for every record of the mock.
fn constants(wire: &Wire) -> Row {
    row! { wire;
        "comment.administrator" "comment.job",
        [38..] "container",
        [39..] "block" "extra" "failed_node" "submit_line" "used_gres",
        [42..] "qosreq",
        [45..] "original_sluid" "sluid" => NO_TEXT;

        "reservation.id" "time.suspended" "time.system.microseconds" "time.system.seconds"
        "time.total.microseconds" "time.total.seconds" "time.user.microseconds" "time.user.seconds",
        [..39] "reservation.name",
        [43..] "segment_size" => 0;

        "mcs.label" => "";
        "flags" "wckey.flags" => EMPTY;
        "state.reason" => "None";
        "derived_exit_code" => exit_status(None, wire);
        [41..] "stdin" "stdin_expanded" => "/dev/null";
        [45..] "exclusive" "oversubscribe" => "NO";
    }
}

fn step(run: &Run, wire: &Wire) -> Row {
    let job = &run.job;
    let state = match job.exit.and_then(|exit| exit.signal) {
        Some(_) if job.state != JobState::OutOfMemory => "CANCELLED",
        _ => job.state.as_str(),
    };
    let host = job.batch_host.as_deref().unwrap_or_default();
    // Despite the key's name these are measurements: milliseconds of CPU, and bytes.
    let mut used = Tres::default();
    used.add_all([
        ("cpu", run.cpu_time.as_secs().saturating_mul(1000)),
        ("mem", run.max_rss.bytes()),
    ]);
    used.add_all(run.gpu_use.iter());
    let peak = |(name, count)| {
        wire.tres_entry(name, count)
            .and(row! { wire; "node" => host; "task" => 0; })
    };
    let mut allocated = job.tres_allocated.clone();
    allocated.remove("billing");
    row! { wire;
        [..39] "step.job_id", [39..40] "step.id.job_id" => job.raw_id;
        "step.name", [..39] "step.id", [39..40] "step.id.step_id" => "batch";
        [40..] "step.id" => format!("{}.batch", job.raw_id);
        "state" => Word(state);
        "exit_code" => exit_status(job.exit, wire);
        "time.start" => job.start_time;
        "time.end" => job.end_time;
        "time.elapsed" => job.run_time(wire.now).as_secs();
        "time.total.seconds" "time.user.seconds" => run.cpu_time.as_secs();
        "nodes.range" => host;
        "nodes.list" => [host];
        "tres.allocated" => allocated;
        "tres.requested.total" "tres.requested.average" => used;
        "tres.requested.max" "tres.requested.min" => Vec::from_iter(used.iter().map(peak));

        "nodes.count" "tasks.count" => 1;
        "statistics.CPU.actual_frequency" "time.suspended" "time.system.seconds"
        "time.system.microseconds" "time.total.microseconds" "time.user.microseconds" => 0;
        "CPU.requested_frequency.max" "CPU.requested_frequency.min" "statistics.energy.consumed" => Number::Whole(0);
        "tres.consumed.average" "tres.consumed.max" "tres.consumed.min" "tres.consumed.total",
        [..39] "CPU.governor" => EMPTY;
        [39..] "CPU.governor" => "0";
        "task.distribution" => "Unknown";
        "kill_request_user", [..39] "step.het.component", [..45] "pid", [45..] "submit_line",
        [43..] "step.stdin" "step.stdin_expanded" "step.stdout" "step.stdout_expanded" "step.stderr"
        "step.stderr_expanded" => NO_TEXT;
        [43..] "time.limit" => Number::Infinite;
    }
}

/// The tasks that share a record as a bit mask: `0x3FC` for 2 to 9.
fn task_mask(run: &Run) -> Option<String> {
    let digit = |place: u32| {
        let bits = run
            .tasks
            .range(place * 4..place * 4 + 4)
            .map(|task| 1 << (task % 4));
        format!("{:X}", bits.sum::<u8>())
    };
    let digits = (0..=run.tasks.last()? / 4).rev().map(digit);
    Some(format!("0x{}", String::from_iter(digits)))
}
