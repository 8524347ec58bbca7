//! A step of a job record.

use std::time::Duration;

use super::record::{assigned, end_time, exit, run_state};
use crate::{
    dialect::{
        jobs::{WireExit, WireState, frequency},
        wire::{Names, Number, Text, TresList, record, tres_name},
    },
    model::{ApiVersion, Limit, Memory, Step, StepUsage, TaskUsage, TimeSpan},
};

record! {
    pub(super) struct StepRow {
        id: Text = "step.id" | "step.id.step_id",
        name: Text = "step.name",
        state: WireState = "state",
        exit: WireExit = "exit_code",
        cancelled_by: Text = "kill_request_user",
        start: Number = "time.start",
        end: Number = "time.end",
        elapsed: Number = "time.elapsed",
        suspended: Number = "time.suspended",
        limit: Number = "time.limit",
        cpu_seconds: Number = "time.total.seconds",
        cpu_microseconds: Number = "time.total.microseconds",
        user_seconds: Number = "time.user.seconds",
        user_microseconds: Number = "time.user.microseconds",
        system_seconds: Number = "time.system.seconds",
        system_microseconds: Number = "time.system.microseconds",
        nodes: Text = "nodes.range",
        node_count: Number = "nodes.count",
        tasks: Number = "tasks.count",
        distribution: Text = "task.distribution",
        energy: Number = "statistics.energy.consumed",
        frequency: Number = "statistics.CPU.actual_frequency",
        min_frequency: Number = "CPU.requested_frequency.min",
        max_frequency: Number = "CPU.requested_frequency.max",
        governor: Names = "CPU.governor",
        submit_line: Text = "submit_line",
        input: Text = "step.stdin",
        output: Text = "step.stdout",
        error: Text = "step.stderr",
        expanded_input: Text = "step.stdin_expanded",
        expanded_output: Text = "step.stdout_expanded",
        expanded_error: Text = "step.stderr_expanded",
        allocated: TresList = "tres.allocated",
        /// Despite its name this is a measurement.
        usage_in: UsageRow = "tres.requested",
        usage_out: UsageRow = "tres.consumed",
    }
}

record! {
    pub(super) struct UsageRow {
        average: TresList = "average",
        total: TresList = "total",
        max: Option<Vec<ResourceRow>> = "max",
        min: Option<Vec<ResourceRow>> = "min",
    }
}

record! {
    /// An entry of a list of resources. In a measurement it names a task.
    pub(super) struct ResourceRow {
        kind: Text = "type",
        name: Text = "name",
        count: Number = "count",
        task: Number = "task",
        node: Text = "node",
    }
}

impl StepRow {
    pub(super) fn into_model(self, version: ApiVersion) -> Step {
        let state = run_state(self.state);
        let usage_in = self.usage_in.into_model();
        let largest = usage_in.max.iter().find(|task| task.resource == "mem");
        // Nothing runs in no memory, so a zero means that nothing was measured.
        let memory = |bytes: Option<u64>| bytes.filter(|&bytes| bytes > 0).map(Memory::from_bytes);
        Step {
            id: self.id.0.rsplit('.').next().unwrap_or_default().to_owned(),
            name: self.name.0,
            exit: exit(&self.exit, &state, version),
            end_time: end_time(self.end, &state),
            state,
            cancelled_by: self.cancelled_by.non_empty(),
            start_time: self.start.timestamp(),
            elapsed: self.elapsed.seconds().unwrap_or_default(),
            suspended: self.suspended.seconds().unwrap_or_default(),
            time_limit: (self.limit.minutes().and_then(Limit::value))
                .filter(|limit| limit.as_secs() > 0),
            nodes: assigned(self.nodes),
            node_count: self.node_count.u32(),
            tasks: self.tasks.u32(),
            distribution: self
                .distribution
                .non_empty()
                .filter(|name| name != "Unknown"),
            tres_allocated: self.allocated.0,
            cpu_time: cpu_time(self.cpu_seconds, self.cpu_microseconds),
            user_cpu_time: cpu_time(self.user_seconds, self.user_microseconds),
            system_cpu_time: cpu_time(self.system_seconds, self.system_microseconds),
            max_task_memory: memory(largest.map(|task| task.count)),
            memory: memory(usage_in.total.get("mem")),
            gpu_utilization: usage_in.total.get("gres/gpuutil"),
            gpu_memory: usage_in.total.get("gres/gpumem").map(Memory::from_bytes),
            usage_in,
            usage_out: self.usage_out.into_model(),
            energy: self.energy.u64(),
            cpu_frequency: mean_frequency(self.frequency),
            min_cpu_frequency: self.min_frequency.u32().map(frequency),
            max_cpu_frequency: self.max_frequency.u32().map(frequency),
            cpu_governor: governor(self.governor),
            submit_line: self.submit_line.non_empty(),
            input_pattern: full_pattern(self.input, &self.expanded_input),
            output_pattern: full_pattern(self.output, &self.expanded_output),
            error_pattern: full_pattern(self.error, &self.expanded_error),
        }
    }
}

impl UsageRow {
    fn into_model(self) -> StepUsage {
        let tasks = |rows: Option<Vec<ResourceRow>>| {
            let rows = rows.into_iter().flatten();
            rows.filter_map(ResourceRow::into_model).collect()
        };
        StepUsage {
            average: self.average.0,
            total: self.total.0,
            max: tasks(self.max),
            min: tasks(self.min),
        }
    }
}

impl ResourceRow {
    pub(super) fn into_model(self) -> Option<TaskUsage> {
        Some(TaskUsage {
            count: self.count.u64()?,
            task: self.task.u32().filter(|_| self.kind.0 != "energy"),
            node: self.node.non_empty(),
            resource: tres_name(self.kind, self.name),
        })
    }
}

/// Nothing runs in no time, so a zero means that nothing was measured.
fn cpu_time(seconds: Number, microseconds: Number) -> Option<TimeSpan> {
    // The microseconds may add up to more than a second.
    let time = Duration::from_secs(seconds.u64().unwrap_or(0))
        .saturating_add(Duration::from_micros(microseconds.u64().unwrap_or(0)));
    (!time.is_zero()).then(|| time.into())
}

/// slurmrestd sends the bits of a floating-point number as an integer.
fn mean_frequency(sent: Number) -> Option<u64> {
    let kilohertz = f64::from_bits(sent.u64()?);
    (1.0..f64::from(i32::MAX))
        .contains(&kilohertz)
        .then_some(kilohertz as u64)
}

/// Up to v0.0.38 it is a list of flags, all of which are set if none was asked for.
fn governor(sent: Names) -> Option<String> {
    let mut names = sent.values(&["Unknown", "0"]);
    names.pop().filter(|_| names.is_empty())
}

/// Only the expanded path tells the step's directory, which a relative name is in.
fn full_pattern(typed: Text, expanded: &Text) -> Option<String> {
    let typed = typed.non_empty()?;
    let directory = expanded.0.rsplitn(typed.split('/').count() + 1, '/').last();
    match directory.filter(|_| !typed.starts_with('/') && expanded.0.starts_with('/')) {
        Some(directory) => Some(format!("{directory}/{typed}")),
        None => Some(typed),
    }
}
