//! Listing jobs.

use reqwest::Method;

use super::{WireExit, WireState, job_id};
use crate::{
    Result,
    dialect::wire::{Number, Text, record, tres_in},
    model::{ApiVersion, Job, JobFlag, JobState, Limit, MemoryPer},
    negotiate::Api,
    transport::{Call, Request},
};

/// Every job, those in hidden partitions included.
pub(crate) fn list(api: &Api) -> Result<Call<Vec<Job>>> {
    let (version, request) = api.route(Method::GET, "slurm/jobs")?;
    Ok(call(version, request))
}

/// The record with this number and, if it leads an array or a heterogeneous job, all the others.
pub(crate) fn by_number(api: &Api, number: u32) -> Result<Call<Vec<Job>>> {
    let (version, request) = api.route(Method::GET, "slurm/job/{}")?;
    Ok(call(version, request.segment(number)))
}

fn call(version: ApiVersion, mut request: Request) -> Call<Vec<Job>> {
    if version >= ApiVersion::V40 {
        request = request.query("flags", "ALL");
    }
    Call::list(request, "jobs", move |row: JobRow| row.into_model(version))
}

record! {
    /// An entry of `jobs` in the controller's replies.
    pub(crate) struct JobRow {
        raw_id: Number = "job_id",
        array: Number = "array_job_id",
        array_index: Number = "array_task_id",
        array_tasks: Text = "array_task_string",
        leader: Number = "het_job_id",
        offset: Number = "het_job_offset",
        name: Text = "name",
        state: WireState = "job_state",
        reason: Text = "state_reason",
        reason_details: Text = "state_description",
        exit: WireExit = "exit_code",
        user: Text = "user_name",
        user_id: Number = "user_id",
        group_id: Number = "group_id",
        account: Text = "account",
        partition: Text = "partition",
        qos: Text = "qos",
        reservation: Text = "resv_name",
        priority: Number = "priority",
        dependency: Text = "dependency",
        requeue: Number = "requeue",
        restarts: Number = "restart_cnt",
        submit_time: Number = "submit_time",
        eligible_time: Number = "eligible_time",
        start_time: Number = "start_time",
        end_time: Number = "end_time",
        deadline: Number = "deadline",
        suspend_time: Number = "suspend_time",
        run_time_before_suspend: Number = "pre_sus_time",
        time_limit: Number = "time_limit",
        nodes: Text = "nodes",
        batch_host: Text = "batch_host",
        required_nodes: Text = "required_nodes",
        excluded_nodes: Text = "excluded_nodes",
        node_count: Number = "node_count",
        cpus: Number = "cpus",
        tasks: Number = "tasks",
        cpus_per_task: Number = "cpus_per_task",
        memory_per_cpu: Number = "memory_per_cpu",
        memory_per_node: Number = "memory_per_node",
        tres_requested: Text = "tres_req_str",
        tres_allocated: Text = "tres_alloc_str",
        constraint: Text = "features",
        licenses: Text = "licenses",
        command: Text = "command",
        working_directory: Text = "current_working_directory",
        standard_output: Text = "standard_output",
        standard_error: Text = "standard_error",
        comment: Text = "comment",
    }
}

impl JobRow {
    /// The job, unless the entry has no id.
    pub(crate) fn into_model(self, version: ApiVersion) -> Option<Job> {
        let raw_id = self.raw_id.u32()?;
        let WireState { state, flags } = self.state;
        let is_pending = state == JobState::Pending;
        let has_ended =
            state.has_ended() || state == JobState::Unknown && flags.contains(&JobFlag::Completing);
        // Slurm sends its forecasts in the same fields as the facts.
        let (start, end) = (self.start_time.timestamp(), self.end_time.timestamp());
        let time_limit = match self.time_limit.minutes() {
            // These versions send null both for no limit and for the partition's.
            None if version < ApiVersion::V39 => Some(Limit::Unlimited),
            limit => limit,
        };
        let (tres_requested, tres_allocated) =
            (tres_in(&self.tres_requested), tres_in(&self.tres_allocated));
        // Up to v0.0.38 the CPUs are null whenever the number of tasks is.
        let counted = || {
            tres_allocated
                .cpus()
                .or(tres_requested.cpus())?
                .try_into()
                .ok()
        };
        let cpus = self.cpus.u32().or_else(counted).unwrap_or(0);
        Some(Job {
            id: job_id(
                raw_id,
                (self.array, self.array_index),
                (self.leader, self.offset),
            ),
            raw_id,
            array_tasks: self.array_tasks.non_empty().and_then(|it| it.parse().ok()),
            name: self.name.0,
            state,
            state_flags: flags,
            reason: self.reason.non_empty().filter(|reason| reason != "None"),
            reason_details: self.reason_details.non_empty(),
            exit: self.exit.status(version).filter(|_| has_ended),
            user: self.user.non_empty(),
            user_id: self.user_id.u32().unwrap_or(u32::MAX),
            group_id: self.group_id.u32().unwrap_or(u32::MAX),
            account: self.account.non_empty(),
            partition: self.partition.0,
            qos: self.qos.non_empty(),
            reservation: self.reservation.non_empty(),
            priority: self.priority.u32().unwrap_or(u32::MAX),
            dependency: self.dependency.non_empty(),
            requeue: self.requeue.is_true(),
            restarts: self.restarts.u32().unwrap_or(0),
            submit_time: self.submit_time.timestamp(),
            eligible_time: self.eligible_time.timestamp(),
            start_time: start.filter(|_| !is_pending),
            end_time: end.filter(|_| has_ended),
            expected_start_time: start.filter(|_| is_pending),
            expected_end_time: end.filter(|_| !has_ended),
            deadline: self.deadline.timestamp(),
            suspend_time: self.suspend_time.timestamp(),
            run_time_before_suspend: self.run_time_before_suspend.seconds().unwrap_or_default(),
            time_limit,
            nodes: self.nodes.non_empty(),
            batch_host: self.batch_host.non_empty(),
            required_nodes: self.required_nodes.non_empty(),
            excluded_nodes: self.excluded_nodes.non_empty(),
            node_count: self.node_count.u32().unwrap_or(0),
            cpus,
            tasks: self.tasks.u32().filter(|&tasks| tasks != 0),
            cpus_per_task: self.cpus_per_task.u16(),
            memory: (self.memory_per_cpu.memory().map(MemoryPer::Cpu))
                .or(self.memory_per_node.memory().map(MemoryPer::Node)),
            tres_requested,
            tres_allocated,
            constraint: self.constraint.non_empty(),
            licenses: self.licenses.non_empty(),
            command: self.command.non_empty(),
            working_directory: self.working_directory.non_empty(),
            standard_output: self.standard_output.non_empty(),
            standard_error: self.standard_error.non_empty(),
            comment: self.comment.non_empty(),
        })
    }
}
