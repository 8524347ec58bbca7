//! A job record, as slurmdbd's routes send it.

use super::step::{ResourceRow, StepRow};
use crate::{
    compat,
    dialect::{
        jobs::{OutputNames, WireExit, WireState, job_id},
        wire::{Names, Number, Text, TresList, record},
    },
    model::{
        ApiVersion, ArrayTasks, ExitStatus, Hostlist, JobFlag, JobId, JobRecord, JobState, Release,
        RunState, Steps, Timestamp,
    },
};

record! {
    pub(super) struct RecordRow {
        raw_id: Number = "job_id",
        array: Number = "array.job_id",
        task: Number = "array.task_id",
        task_mask: Text = "array.task",
        max_running: Number = "array.limits.max.running.tasks",
        leader: Number = "het.job_id",
        offset: Number = "het.job_offset",
        cluster: Text = "cluster",
        name: Text = "name",
        state: WireState = "state.current",
        reason: Text = "state.reason",
        exit: WireExit = "exit_code",
        cancelled_by: Text = "kill_request_user",
        user: Text = "user",
        group: Text = "group",
        account: Text = "account",
        partition: Text = "partition",
        qos: Text = "qos",
        priority: Number = "priority",
        submit: Number = "time.submission",
        eligible: Number = "time.eligible",
        start: Number = "time.start",
        end: Number = "time.end",
        elapsed: Number = "time.elapsed",
        suspended: Number = "time.suspended",
        limit: Number = "time.limit",
        nodes: Text = "nodes",
        requested: TresList = "tres.requested",
        allocated: Option<Vec<ResourceRow>> = "tres.allocated",
        node_count: Number = "allocation_nodes",
        directory: Text = "working_directory",
        output: Text = "stdout",
        error: Text = "stderr",
        expanded_output: Text = "stdout_expanded",
        expanded_error: Text = "stderr_expanded",
        submit_line: Text = "submit_line",
        comment: Text = "comment.job",
        admin_comment: Text = "comment.administrator",
        system_comment: Text = "comment.system",
        extra: Text = "extra",
        script: Text = "script",
        derived_exit: WireExit = "derived_exit_code",
        failed_node: Text = "failed_node",
        restarts: Number = "restart_cnt",
        flags: Names = "flags",
        association_id: Number = "association.id",
        wckey: Text = "wckey.wckey",
        wckey_flags: Names = "wckey.flags",
        /// Up to v0.0.38 this is a number that means nothing.
        reservation: serde_json::Value = "reservation.name",
        reservation_id: Number = "reservation.id",
        reservation_requested: Text = "reservation.requested",
        qos_requested: Text = "qosreq",
        cpus_requested: Number = "required.CPUs",
        constraint: Text = "constraints",
        licenses: Text = "licenses",
        container: Text = "container",
        mcs_label: Text = "mcs.label",
        segment_size: Number = "segment_size",
        exclusive: Text = "exclusive",
        oversubscribe: Text = "oversubscribe",
        sluid: Text = "sluid",
        original_sluid: Text = "original_sluid",
        input: Text = "stdin",
        expanded_input: Text = "stdin_expanded",
        steps: Option<Vec<StepRow>> = "steps",
    }
}

/// The names of a run's files for output and error, with their patterns.
pub(crate) struct TypedNames {
    pub raw_id: u32,
    pub submit_time: Timestamp,
    pub names: [String; 2],
}

impl RecordRow {
    pub(super) fn into_model(
        self,
        release: Release,
        version: ApiVersion,
        steps: Steps,
    ) -> Option<JobRecord> {
        let raw_id = self.raw_id.u32()?;
        let id = job_id(raw_id, (self.array, self.task), (self.leader, self.offset));
        let state = run_state(self.state.clone());
        let nodes = assigned(self.nodes.clone());
        let allocated = self.allocated.as_deref().unwrap_or_default();
        let energy = allocated.iter().find(|entry| entry.kind.0 == "energy");
        let mut record = JobRecord {
            energy: energy.map_or(Some(0), |entry| entry.count.u64()),
            node_count: self.node_count.positive(),
            id,
            raw_id,
            array_tasks: match id {
                JobId::Plain(_) => tasks_in(&self.task_mask.0, self.max_running),
                _ => None,
            },
            start_time: self
                .start_time(release, version)
                .filter(|_| nodes.is_some()),
            end_time: end_time(self.end, &state),
            exit: exit(&self.exit, &state, version),
            derived_exit: self.derived_exit.status(version),
            cluster: self.cluster.0,
            name: self.name.0,
            state,
            reason: self.reason.non_empty().filter(|reason| reason != "None"),
            cancelled_by: self.cancelled_by.non_empty(),
            user: self.user.non_empty(),
            group: self.group.non_empty(),
            account: self.account.non_empty(),
            partition: self.partition.0,
            qos: self.qos.non_empty(),
            priority: self.priority.u32(),
            submit_time: self.submit.timestamp().unwrap_or_default(),
            eligible_time: self.eligible.timestamp(),
            elapsed: self.elapsed.seconds().unwrap_or_default(),
            suspended: self.suspended.seconds().unwrap_or_default(),
            // No job has a limit of 0: the database has that until it is told one.
            time_limit: (self.limit.minutes()).filter(|_| self.limit.u32() != Some(0)),
            nodes,
            tres_requested: self.requested.0,
            tres_allocated: (self
                .allocated
                .into_iter()
                .flatten()
                .filter_map(ResourceRow::into_model))
            .map(|entry| (entry.resource, entry.count))
            .collect(),
            working_directory: self.directory.non_empty(),
            standard_output: None,
            standard_error: None,
            submit_line: self.submit_line.non_empty(),
            comment: self.comment.non_empty(),
            admin_comment: self.admin_comment.non_empty(),
            system_comment: self.system_comment.non_empty(),
            extra: self.extra.non_empty(),
            script: self.script.non_empty(),
            failed_node: self.failed_node.non_empty(),
            restarts: self.restarts.u32(),
            flags: self.flags.values(&["NONE"]),
            association_id: self.association_id.positive(),
            // Some versions leave in the star that marks a default.
            has_default_wckey: self.wckey_flags.has("ASSIGNED_DEFAULT")
                || self.wckey.0.starts_with('*'),
            wckey: Text(self.wckey.0.trim_start_matches('*').to_owned()).non_empty(),
            reservation: self
                .reservation
                .as_str()
                .filter(|name| !name.is_empty())
                .map(str::to_owned),
            reservation_id: self.reservation_id.positive(),
            reservation_requested: self.reservation_requested.non_empty(),
            qos_requested: self.qos_requested.non_empty(),
            cpus_requested: self.cpus_requested.u32(),
            constraint: self.constraint.non_empty(),
            licenses: self.licenses.non_empty(),
            container: self.container.non_empty(),
            mcs_label: self.mcs_label.non_empty(),
            segment_size: self.segment_size.positive(),
            exclusive: self.exclusive.non_empty(),
            oversubscribe: self.oversubscribe.non_empty(),
            sluid: self.sluid.non_empty(),
            original_sluid: self.original_sluid.non_empty(),
            standard_input: None,
            input_pattern: self.input.clone().non_empty(),
            output_pattern: self.output.clone().non_empty(),
            error_pattern: self.error.clone().non_empty(),
            steps: (steps == Steps::Include).then(|| {
                let rows = self.steps.into_iter().flatten();
                rows.map(|row| row.into_model(version)).collect()
            }),
        };

        let hosts = record.nodes.as_ref().filter(|_| !self.output.0.is_empty());
        let host = hosts.and_then(|hosts| hosts.parse::<Hostlist>().ok()?.iter().next());
        let names = OutputNames {
            id,
            raw_id,
            is_shared: record.array_tasks.is_some(),
            name: &record.name,
            user: record.user.as_deref(),
            host: host.as_deref(),
            directory: record.working_directory.as_deref(),
        };
        let path =
            |sent: Text, expanded: Text| names.path(release, &sent.non_empty()?, &expanded.0);
        let output = path(self.output, self.expanded_output);
        let error = if self.error.0.is_empty() {
            output.clone()
        } else {
            path(self.error, self.expanded_error)
        };
        record.standard_input = path(self.input, self.expanded_input);
        (record.standard_output, record.standard_error) = (output, error);
        Some(record)
    }

    pub(super) fn into_typed_names(self) -> Option<TypedNames> {
        Some(TypedNames {
            raw_id: self.raw_id.u32()?,
            submit_time: self.submit.timestamp()?,
            names: [self.output.0, self.error.0],
        })
    }

    /// Old versions send the eligible time in its place, but it follows from the end and the length.
    fn start_time(&self, release: Release, version: ApiVersion) -> Option<Timestamp> {
        if !version.has(compat::NO_RECORD_START_TIME)
            && !release.has(compat::ALL_RECORDS_LACK_START_TIME)
        {
            return self.start.timestamp();
        }
        let length = i64::from(self.elapsed.u32()?) + i64::from(self.suspended.u32()?);
        Timestamp::from_unix(self.end.timestamp()?.unix() - length)
    }
}

/// The database stores three flags as states, which from v0.0.40 come with a spurious PENDING.
pub(super) fn run_state(WireState { state, flags }: WireState) -> RunState {
    let as_state = |flag: &JobFlag| match flag {
        JobFlag::Requeued => Some(RunState::Requeued),
        JobFlag::Resizing => Some(RunState::Resizing),
        JobFlag::Revoked => Some(RunState::Revoked),
        _ => None,
    };
    flags.iter().find_map(as_state).unwrap_or(state.into())
}

/// A reply with truncated times ends whatever still runs at the present.
pub(super) fn end_time(end: Number, state: &RunState) -> Option<Timestamp> {
    let is_active = *state == JobState::Running || *state == JobState::Suspended;
    end.timestamp().filter(|_| !is_active)
}

pub(super) fn exit(wire: &WireExit, state: &RunState, version: ApiVersion) -> Option<ExitStatus> {
    let implied = (*state == JobState::Completed).then_some(ExitStatus::exited(0));
    let status = wire.status(version).or(implied);
    // A revoked record has code 0 while the job still runs on a sibling.
    status.filter(|_| state.has_ended() && *state != RunState::Revoked)
}

pub(super) fn assigned(nodes: Text) -> Option<String> {
    let is_placeholder = |nodes: &str| matches!(nodes, "None assigned" | "(unknown)");
    nodes.non_empty().filter(|nodes| !is_placeholder(nodes))
}

/// Reads a bit mask such as `0x3FC`, which stands for the tasks 2 to 9.
fn tasks_in(mask: &str, max_running: Number) -> Option<ArrayTasks> {
    let Some(digits) = mask.strip_prefix("0x") else {
        return mask.parse().ok();
    };
    let digits: Option<Vec<u32>> = digits
        .chars()
        .rev()
        .map(|digit| digit.to_digit(16))
        .collect();
    let indices = (0..).zip(digits?).flat_map(|(place, bits)| {
        let set = (0..4).filter(move |bit| bits & (1 << bit) != 0);
        set.map(move |bit| place * 4 + bit)
    });
    ArrayTasks::from_indices(indices, max_running.positive())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_limit_of_zero_is_not_known() {
        let read = |minutes| {
            let text = format!(r#"{{"job_id": 1, "time": {{"limit": {minutes}}}}}"#);
            let row: RecordRow = serde_json::from_str(&text).unwrap();
            let record = row
                .into_model(Release::new(23, 2), ApiVersion::V38, Steps::Skip)
                .unwrap();
            record.time_limit.map(|limit| limit.to_string())
        };
        assert_eq!([read(0), read(1)], [None, Some("00:01:00".into())]);
    }

    #[test]
    fn a_task_mask_becomes_ranges() {
        let read =
            |mask, limit| tasks_in(mask, Number::Integer(limit)).map(|tasks| tasks.to_string());
        assert_eq!(read("0x3FC", 1).as_deref(), Some("2-9%1"));
        assert_eq!(read("0x0185", 0).as_deref(), Some("0,2,7-8"));
        for nothing in ["", "0x", "0x00", "0xZ"] {
            assert_eq!(read(nothing, 0), None, "{nothing}");
        }
    }
}
