//! Listing jobs.

use reqwest::Method;

use super::{
    details::PartitionPriority,
    output::OutputNames,
    status::{WireExit, WireState, job_id},
};
use crate::{
    Result, compat,
    dialect::{
        database_outage::only_unused_lookups_failed,
        wire::{Names, Number, Text, gres_in, gres_requested_in, record, tres_in},
    },
    model::{
        ApiVersion, ExitStatus, Gres, Job, JobFlag, JobId, JobState, Limit, MemoryPer, Release,
    },
    server::Server,
    transport::{Call, Request},
};

/// Every job, those in hidden partitions included.
pub(crate) fn list(server: &Server) -> Result<Call<Vec<Job>>> {
    list_where(server, |_| true)
}

/// The record with this number and, if it leads an array or a heterogeneous job, all the others.
pub(crate) fn by_number(server: &Server, number: u32) -> Result<Call<Vec<Job>>> {
    let id = JobId::Plain(number);
    // The route for one job refuses such an id or, in older versions, asks every cluster for it.
    if id.is_federated() {
        return list_where(server, move |job| job.covers(id));
    }
    // Otherwise slurmrestd asks every cluster of a federation, without passing the token on.
    let (version, request) = route_with_flag(server, "slurm/job/{}", "LOCAL")?;
    let release = server.release;
    let convert = move |row: JobRow| row.into_model(release, version);
    let call = Call::list(request.segment(number), "jobs", convert);
    Ok(call.accept_errors_if(only_unused_lookups_failed))
}

fn list_where(
    server: &Server,
    is_wanted: impl Fn(&Job) -> bool + Send + Sync + 'static,
) -> Result<Call<Vec<Job>>> {
    let (version, request) = listing_route(server)?;
    let release = server.release;
    let convert = move |row: JobRow| row.into_model(release, version).filter(&is_wanted);
    let call = Call::list(request, "jobs", convert);
    Ok(call.accept_errors_if(only_unused_lookups_failed))
}

/// The request for every job, those in hidden partitions included.
pub(crate) fn listing_route(server: &Server) -> Result<(ApiVersion, Request)> {
    let (version, request) = route_with_flag(server, "slurm/jobs", "ALL")?;
    Ok((version, request.large_listing()))
}

/// Also asks for `DETAIL`, without which a job does not tell the GPUs that it was given.
pub(super) fn route_with_flag(
    server: &Server,
    route: &str,
    flag: &str,
) -> Result<(ApiVersion, Request)> {
    let (version, request) = server.route(Method::GET, route)?;
    // Where only one flag can be sent, the default of `ALL` and `DETAIL` is nearest.
    if !version.has(compat::SHOW_FLAGS) || server.release.has(compat::LAST_QUERY_KEY_WINS) {
        return Ok((version, request));
    }
    Ok((
        version,
        request.query("flags", flag).query("flags", "DETAIL"),
    ))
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
        siblings: Names = "federation_siblings_active",
        reason: Text = "state_reason",
        reason_details: Text = "state_description",
        exit: WireExit = "exit_code",
        user: Text = "user_name",
        user_id: Number = "user_id",
        group_id: Number = "group_id",
        group: Text = "group_name",
        account: Text = "account",
        association_id: Number = "association_id",
        partition: Text = "partition",
        qos: Text = "qos",
        wckey: Text = "wckey",
        mcs_label: Text = "mcs_label",
        reservation: Text = "resv_name",
        priority: Number = "priority",
        nice: Number = "nice",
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
        planned_nodes: Text = "scheduled_nodes",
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
        tres_per_job: Text = "tres_per_job",
        tres_per_node: Text = "tres_per_node",
        tres_per_socket: Text = "tres_per_socket",
        tres_per_task: Text = "tres_per_task",
        sockets_per_node: Number = "sockets_per_node",
        /// An entry for each node.
        gres_allocated: Text = "gres_detail",
        constraint: Text = "features",
        licenses: Text = "licenses",
        command: Text = "command",
        working_directory: Text = "current_working_directory",
        standard_output: Text = "standard_output",
        standard_error: Text = "standard_error",
        expanded_output: Text = "stdout_expanded",
        expanded_error: Text = "stderr_expanded",
        is_batch: Number = "batch_flag",
        comment: Text = "comment",
        admin_comment: Text = "admin_comment",
        sluid: Text = "step_id.sluid",
        derived_exit: WireExit = "derived_exit_code",
        accrue_time: Number = "accrue_time",
        last_scheduled_time: Number = "last_sched_evaluation",
        preemptable_time: Number = "preemptable_time",
        submit_line: Text = "submit_line",
        flags: Names = "flags",
        cluster: Text = "cluster",
        submit_host: Text = "allocating_node",
        standard_input: Text = "standard_input",
        array_throttle: Number = "array_max_tasks",
        component_ids: Text = "het_job_id_set",
        min_time: Number = "time_minimum",
        max_nodes: Number = "max_nodes",
        node_counts: Text = "job_size_str",
        max_cpus: Number = "max_cpus",
        min_cpus_per_node: Number = "minimum_cpus_per_node",
        tmp_disk: Number = "minimum_tmp_disk_per_node",
        cores_per_socket: Number = "cores_per_socket",
        threads_per_core: Number = "threads_per_core",
        tasks_per_node: Number = "tasks_per_node",
        tasks_per_socket: Number = "tasks_per_socket",
        tasks_per_core: Number = "tasks_per_core",
        tasks_per_gpu: Number = "tasks_per_tres",
        core_spec: Number = "core_spec",
        thread_spec: Number = "thread_spec",
        segment_size: Number = "segment_size",
        switches: Number = "required_switches" | "minimum_switches",
        switch_wait: Number = "maximum_switch_wait_time",
        sharing: Text = "shared",
        contiguous: Number = "contiguous",
        reboot: Number = "reboot",
        delay_boot: Number = "delay_boot",
        preferred_features: Text = "prefer",
        batch_features: Text = "batch_features",
        cluster_features: Text = "cluster_features",
        min_cpu_frequency: Number = "cpu_frequency_minimum",
        max_cpu_frequency: Number = "cpu_frequency_maximum",
        cpu_governor: Number = "cpu_frequency_governor",
        memory_update_delay: Number = "memory_update_delay",
        memory_update_margin: Number = "memory_update_margin",
        network: Text = "network",
        cpus_per_tres: Text = "cpus_per_tres",
        memory_per_tres: Text = "memory_per_tres",
        tres_bind: Text = "tres_bind",
        tres_frequency: Text = "tres_freq",
        licenses_allocated: Text = "licenses_allocated",
        profile: Names = "profile",
        mail_types: Names = "mail_type",
        mail_user: Text = "mail_user",
        burst_buffer: Text = "burst_buffer",
        burst_buffer_state: Text = "burst_buffer_state",
        container: Text = "container",
        container_id: Text = "container_id",
        container_type: Text = "container_type",
        selinux_context: Text = "selinux_context",
        cron: Text = "cron",
        extra: Text = "extra",
        system_comment: Text = "system_comment",
        failed_node: Text = "failed_node",
        preempt_time: Number = "preempt_time",
        resize_time: Number = "resize_time",
        origin: Text = "federation_origin",
        viable_siblings: Names = "federation_siblings_viable",
        partition_priorities: Option<Vec<PartitionPriority>> = "priority_by_partition",
    }
}

impl JobRow {
    /// The job, unless the entry has no id.
    pub(crate) fn into_model(mut self, release: Release, version: ApiVersion) -> Option<Job> {
        let raw_id = self.raw_id.u32()?;
        let gres_requested = self.gres_requested();
        let details = self.take_details(version).shared();
        let is_on_sibling = self.state.flags.contains(&JobFlag::Revoked);
        let WireState { state, flags } = self.state.without_placeholder();
        let is_pending = state == JobState::Pending;
        let has_ended =
            state.has_ended() || state == JobState::Unknown && flags.contains(&JobFlag::Completing);
        // Slurm sends its forecasts in the same fields as the facts.
        // Those of a job that a sibling has taken are neither.
        let time = |number: Number| number.timestamp().filter(|_| !is_on_sibling);
        let (start, end) = (time(self.start_time), time(self.end_time));
        let is_null = self.time_limit == Number::Unset;
        let time_limit = if is_null && version.has(compat::NULL_TIME_LIMIT) {
            Some(Limit::Unlimited)
        } else {
            self.time_limit.minutes()
        };
        let (tres_requested, tres_allocated) =
            (tres_in(&self.tres_requested), tres_in(&self.tres_allocated));
        // Up to v0.0.38 the CPUs are null whenever the number of tasks is.
        let cpus_in_tres = || {
            tres_allocated
                .cpus()
                .or(tres_requested.cpus())?
                .try_into()
                .ok()
        };
        let cpus = self.cpus.u32().or_else(cpus_in_tres).unwrap_or(0);
        let reason = self.reason.non_empty().filter(|reason| reason != "None");
        let exit = match self.exit.status(version) {
            // When Slurm itself fails a job it stores a bare 1, which reads as SIGHUP.
            Some(ExitStatus {
                signal: Some(1), ..
            }) if reason.as_deref() != Some("RaisedSignal") => Some(ExitStatus::exited(1)),
            exit => exit,
        };
        let (mut siblings, mut queued_on) = (Vec::new(), Vec::new());
        if is_on_sibling {
            siblings = self.siblings.0;
        } else if is_pending {
            queued_on = self.siblings.0;
        }
        let mut job = Job {
            id: job_id(
                raw_id,
                (self.array, self.array_index),
                (self.leader, self.offset),
            ),
            raw_id,
            sluid: self.sluid.non_empty(),
            array_tasks: self
                .array_tasks
                .non_empty()
                .and_then(|tasks| tasks.parse().ok()),
            name: self.name.0,
            state,
            state_flags: flags,
            siblings,
            queued_on,
            reason,
            reason_details: self.reason_details.non_empty(),
            exit: exit.filter(|_| has_ended),
            derived_exit: self.derived_exit.status(version),
            user: self.user.non_empty(),
            user_id: self.user_id.u32(),
            group_id: self.group_id.u32(),
            group: self.group.non_empty(),
            account: self.account.non_empty(),
            association_id: self.association_id.positive(),
            partition: self.partition.0,
            qos: self.qos.non_empty(),
            wckey: self.wckey.non_empty().filter(|wckey| wckey != "*"),
            mcs_label: self.mcs_label.non_empty(),
            reservation: self.reservation.non_empty(),
            priority: self.priority.u32(),
            nice: nice(self.nice),
            dependency: self.dependency.non_empty(),
            requeue: self.requeue.is_true(),
            restarts: self.restarts.count(),
            submit_time: self.submit_time.timestamp(),
            eligible_time: self.eligible_time.timestamp(),
            accrue_time: self.accrue_time.timestamp(),
            last_scheduled_time: self.last_scheduled_time.timestamp(),
            was_last_scheduled_by_backfill: self.flags.has("SCHEDULING_ATTEMPTED"),
            is_backfilled: self.flags.has("BACKFILL_ATTEMPTED"),
            start_time: start.filter(|_| !is_pending),
            end_time: end.filter(|_| has_ended),
            expected_start_time: start.filter(|_| is_pending),
            // Slurm puts the end of a job without a limit a year ahead.
            expected_end_time: end.filter(|_| !has_ended && time_limit != Some(Limit::Unlimited)),
            deadline: self.deadline.timestamp(),
            preemptable_time: self.preemptable_time.timestamp(),
            suspend_time: self.suspend_time.timestamp(),
            run_time_before_suspend: self.run_time_before_suspend.seconds().unwrap_or_default(),
            time_limit,
            nodes: self.nodes.non_empty(),
            planned_nodes: self.planned_nodes.non_empty().filter(|_| is_pending),
            batch_host: self.batch_host.non_empty(),
            required_nodes: self.required_nodes.non_empty(),
            excluded_nodes: self.excluded_nodes.non_empty(),
            node_count: self.node_count.count(),
            cpus,
            tasks: self.tasks.positive(),
            cpus_per_task: self.cpus_per_task.u16(),
            memory: (self.memory_per_cpu.memory().map(MemoryPer::Cpu))
                .or(self.memory_per_node.memory().map(MemoryPer::Node)),
            gres_requested: gres_requested.or_from(&tres_requested),
            gres_allocated: gres_in(&self.gres_allocated.0).or_from(&tres_allocated),
            tres_requested,
            tres_allocated,
            constraint: self.constraint.non_empty(),
            licenses: self.licenses.non_empty(),
            command: self.command.non_empty(),
            submit_line: self.submit_line.non_empty(),
            working_directory: self.working_directory.non_empty(),
            standard_output: None,
            standard_error: None,
            comment: self.comment.non_empty(),
            admin_comment: self.admin_comment.non_empty(),
            details,
        };

        let names = OutputNames::of(&job);
        let path = |sent: Text, expanded: Text| {
            if version.has(compat::EXPANDED_OUTPUT_PATHS) {
                names.finish_path(release, &sent.0, job.user_id)
            } else {
                names.path(release, &sent.0, &expanded.0)
            }
        };
        let output = if self.standard_output.0.is_empty() {
            self.is_batch.is_true().then(|| names.default_path())
        } else {
            path(self.standard_output, self.expanded_output)
        };
        let error = if self.standard_error.0.is_empty() {
            output.clone()
        } else {
            path(self.standard_error, self.expanded_error)
        };
        (job.standard_output, job.standard_error) = (output, error);
        Some(job)
    }

    /// Slurm keeps a request as it was made: for the job, or for each node, socket or task.
    fn gres_requested(&self) -> Gres {
        let count = |number: Option<u32>| u64::from(number.unwrap_or(1).max(1));
        let nodes = count(self.node_count.u32());
        let sockets = nodes * count(self.sockets_per_node.u16().map(u32::from));
        let mut total = Gres::default();
        for (request, times) in [
            (&self.tres_per_job, 1),
            (&self.tres_per_node, nodes),
            (&self.tres_per_socket, sockets),
            (&self.tres_per_task, count(self.tasks.u32())),
        ] {
            // Several of these can describe the same resources.
            total.add_missing(&gres_requested_in(request), times);
        }
        total
    }
}

/// Older versions send null for 0, and a negative amount as if it had no sign.
fn nice(number: Number) -> i32 {
    match number {
        Number::Integer(value) => value as i32,
        _ => 0,
    }
}
