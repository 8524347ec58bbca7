//! Reading the controller's jobs.

use std::collections::{BTreeSet, HashSet};

use serde_json::{Value, json};

use super::{is_unchanged, job_id, nodes::gpus_in_use, unreadable_job, visible_partitions};
use crate::{
    mock::{
        call::Call,
        errno,
        reply::{Outcome, Reply},
        site::{ArrayShape, Run, State},
        wire::{EMPTY, NO_TEXT, Number, Row, Wire, exit_status, row, split_memory, text},
    },
    model::{ExitStatus, JobId, Memory, TimeSpan, Timestamp},
};

pub(in crate::mock) fn list(state: &mut State, call: &Call) -> Outcome {
    let wire = &call.wire;
    if is_unchanged(call, state.jobs_changed)? {
        let reply = none(wire).and(row! { wire; [39..40] "jobs" => EMPTY; });
        return if wire.is(..39) {
            Err(errno::NO_CHANGE.into())
        } else {
            Ok(reply.warning("No job changes since update_time"))
        };
    }
    let visible: HashSet<&str> = visible_partitions(state, call)
        .map(|partition| &*partition.name)
        .collect();
    // For jobs, slurmrestd takes no flags to mean `ALL`.
    let shows_all = call.names("flags").is_empty();
    let is_visible = |run: &&Run| {
        let mut partitions = run.job.partition.split(',');
        shows_all || partitions.any(|name| visible.contains(name))
    };
    Ok(reply(state.jobs.values().filter(is_visible), state, wire))
}

pub(in crate::mock) fn one(state: &mut State, call: &Call) -> Outcome {
    let (id, wire) = (job_id(call)?, &call.wire);
    let is_task = matches!(id, JobId::Task { .. });
    // From v0.0.39 the index is dropped. Before, only a task with its own record is found.
    let asked = if is_task && wire.is(39..) {
        id.base().into()
    } else {
        id
    };
    if is_task && wire.is(..39) && state.find_jobs(id).all(|run| run.job.id != id) {
        return Err(unreadable_job(call));
    }
    if state.find_jobs(asked).next().is_none() {
        let why = format!("Unable to query JobId={id}");
        return Ok(none(wire).error(errno::INVALID_JOB_ID.because(why)));
    }
    let reply = reply(state.find_jobs(asked), state, wire);
    Ok(if asked == id {
        reply
    } else {
        reply.warning("Job array Ids are not currently supported for job searches")
    })
}

/// `jobs/state`, which answers each `job_id` in turn, and names a task by its own number from v0.0.41.
pub(in crate::mock) fn states(state: &mut State, call: &Call) -> Outcome {
    let wire = &call.wire;
    let asked = call.values("job_id").into_iter().map(str::parse::<JobId>);
    let asked = asked.collect::<Result<Vec<_>, _>>();
    let asked = asked.map_err(|error| errno::INVALID_QUERY.because(error))?;
    let named = asked
        .iter()
        .flat_map(|id| state.find_jobs(id.base().into()));
    let runs = named.chain(state.jobs.values().take_while(|_| asked.is_empty()));
    let rows = runs.flat_map(|run| {
        let own = run.job.raw_id;
        let name = match run.job.id {
            JobId::Task { index, .. } if wire.is(41..) => format!("{own}_{index}"),
            JobId::Component { offset, .. } => format!("{own}+{offset}"),
            id => id.to_string(),
        };
        let tasks = run.tasks.iter().map(move |index| format!("{own}_{index}"));
        let names = tasks.chain(run.tasks.is_empty().then_some(name));
        let states = state_names(run, state);
        names.map(move |name| row! { wire; "job_id" => name; "state" => states; })
    });
    Ok(Reply::list("jobs", rows))
}

/// What comes with an error in place of jobs.
pub(in crate::mock) fn none(wire: &Wire) -> Reply {
    Reply::from(row! { wire;
        [..39] "jobs", [40..] "jobs" => EMPTY;
        [40..] "last_backfill" "last_update" => Number::Whole(0);
    })
}

fn reply<'a>(runs: impl Iterator<Item = &'a Run>, state: &State, wire: &Wire) -> Reply {
    let constants = constants(wire);
    let rows = runs.map(|run| constants.clone().and(encode(run, state, wire)));
    Reply::list("jobs", rows).and(row! { wire;
        [40..] "last_backfill" => Number::Whole(0);
        [40..] "last_update" => wire.now;
    })
}

fn encode(run: &Run, state: &State, wire: &Wire) -> Row {
    let (job, details) = (&run.job, &run.job.details);
    let (array, task) = run.array();
    let (leader, offset) = run.component();
    let (memory_per_cpu, memory_per_node) = split_memory(job.memory);
    let states = state_names(run, state);
    let ExitStatus { code, signal } = job.exit.unwrap_or(ExitStatus::exited(0));
    let wait_status = u32::from_le_bytes([signal.unwrap_or(0), code.unwrap_or(0), 0, 0]);
    let gres_prefix = if wire.since(23, 11) { "gres/" } else { "gres:" };
    let per_job = text(&job.gres_requested).map(|gres| format!("{gres_prefix}{gres}"));
    let billing = job.tres_allocated.get("billing").map(|count| count as f64);
    row! { wire;
        "job_id" => job.raw_id;
        [44..] "step_id.job_id" => Some(job.raw_id);
        "array_job_id" => Some(array);
        "array_task_id" => task;
        "array_task_string" => task_list(&run.tasks, run.max_running);
        "array_max_tasks" => run.max_running.or(Some(0));
        "het_job_id" => Some(leader);
        "het_job_offset" => offset.or(Some(0));
        "name" => job.name;
        [..40] "job_state" => states.last().cloned();
        [40..] "job_state" => states;
        "state_reason" => job.reason.as_deref().unwrap_or("None");
        [..40] "exit_code" => Some(wait_status);
        [40..] "exit_code" => exit_status(job.exit, wire);
        "user_name", [38..] "group_name" => run.user();
        [39..] "mail_user" => details.mail_user.as_deref().unwrap_or(run.user());
        "user_id" => job.user_id.unwrap_or(0);
        "group_id" => job.group_id.unwrap_or(0);
        "cluster" => state.database.cluster;
        "account" => job.account;
        "association_id" => state.database.row_id(&state.association_of(run));
        "partition" => job.partition;
        "qos" => job.qos;
        "resv_name" => job.reservation;
        "priority" => job.priority;
        [39..] "hold" => job.priority == Some(0);
        "dependency" => job.dependency;
        "requeue" => job.requeue;
        "restart_cnt" => job.restarts;
        "submit_time" "last_sched_evaluation" => job.submit_time;
        "eligible_time" "accrue_time" => job.eligible_time;
        "start_time" => job.start_time.or(job.expected_start_time);
        "end_time" => job.end_time.or(run.time_limit_ends());
        "time_limit" => job.time_limit;
        "deadline" => job.deadline;
        "time_minimum" => whole(details.min_time.map(TimeSpan::as_mins));
        "nodes" => job.nodes;
        "required_nodes" => job.required_nodes;
        "excluded_nodes" => job.excluded_nodes;
        "max_nodes" => whole(details.max_nodes);
        "batch_host" => job.batch_host;
        "job_resources" => resources(run, wire);
        "node_count" => Some(job.node_count);
        "cpus" => Some(job.cpus);
        "tasks" => job.tasks;
        "tasks_per_node" => whole(details.tasks_per_node);
        "minimum_tmp_disk_per_node" => whole(details.tmp_disk.map(Memory::mib));
        "cpus_per_task" => job.cpus_per_task.filter(|_| wire.is(39..)).map(u32::from);
        "minimum_cpus_per_node" => job.cpus_per_task.map(u32::from);
        "memory_per_cpu" => memory_per_cpu;
        "memory_per_node" => memory_per_node;
        "tres_req_str" => job.tres_requested;
        "tres_alloc_str" => job.tres_allocated;
        "billable_tres" => Number::Real(billing.unwrap_or(f64::NAN));
        "features" => job.constraint;
        [38..] "prefer" => details.preferred_features;
        "licenses" => job.licenses;
        "command" => job.command;
        [44..] "submit_line" => job.submit_line;
        [39..] "extra" => details.extra;
        "standard_input", [43..] "stdin_expanded" => details.standard_input.as_deref().unwrap_or("/dev/null");
        "current_working_directory" => job.working_directory;
        [..39] "standard_output" => job.standard_output.as_deref().unwrap_or_default();
        [43..] "standard_output" => run.output_pattern();
        [39..43] "standard_output", [43..] "stdout_expanded" => run.expand(run.output_pattern());
        [..39] "standard_error", [43..] "standard_error" => job.standard_error;
        [39..43] "standard_error" => run.expand(job.standard_error.as_deref().unwrap_or(run.output_pattern()));
        [43..] "stderr_expanded" => job.standard_error.as_deref().map(|path| run.expand(path));
        "comment" => job.comment;
        "admin_comment" => job.admin_comment;
        "system_comment" => details.system_comment;
        "wckey" => job.wckey;
        [..39] "nice" => json!((job.nice != 0).then_some(job.nice.cast_unsigned()));
        [39..] "nice" => job.nice;
        "tres_per_job" => per_job.filter(|_| details.tres_per_node.is_none());
        "tres_per_node" => details.tres_per_node;
        "het_job_id_set" => offset.map(|_| component_ids(leader, state));
        "gres_detail" => gres_detail(run, state);
    }
}

/// The base state, and then its flag. Up to v0.0.39 only the last is sent.
fn state_names(run: &Run, state: &State) -> Vec<String> {
    let flag = state.is_completing(run).then_some("COMPLETING");
    let names = [run.job.state.as_str()].into_iter().chain(flag);
    names.map(str::to_owned).collect()
}

/// An amount for which Slurm sends 0 while it is not set.
fn whole(amount: Option<impl Into<u64>>) -> Number {
    Number::Whole(amount.map_or(0, Into::into))
}

/// The numbers of a heterogeneous job's components, such as `8-9`.
fn component_ids(leader: u32, state: &State) -> String {
    let numbers = state.find_jobs(leader.into()).map(|run| run.job.raw_id);
    format!("{leader}-{}", numbers.max().unwrap_or(leader))
}

/// The GPUs that a running job has on each of its nodes.
fn gres_detail(run: &Run, state: &State) -> Vec<String> {
    let nodes = run.hosts.iter().filter_map(|name| state.nodes.get(name));
    let each = run.job.gres_requested.gpus() / run.hosts.len().max(1) as u64;
    let given = nodes.filter(|_| each > 0 && run.is_running());
    given.map(|node| gpus_in_use(node, each)).collect()
}

/// The keys that are the same for every job of the mock.
fn constants(wire: &Wire) -> Row {
    row! { wire;
        "batch_features" "burst_buffer" "burst_buffer_state" "cluster_features"
        "cpus_per_tres" "federation_origin" "federation_siblings_active"
        "federation_siblings_viable" "mcs_label" "memory_per_tres"
        "state_description" "tres_bind" "tres_freq"
        "tres_per_socket" "tres_per_task",
        [38..] "container",
        [39..] "container_id" "cron" "failed_node" "network" "scheduled_nodes" "selinux_context",
        [43..] "licenses_allocated",
        [44..] "step_id.sluid",
        [45..] "container_type" => NO_TEXT;

        "cores_per_socket" "cpu_frequency_governor" "cpu_frequency_maximum" "cpu_frequency_minimum"
        "sockets_per_node" "threads_per_core",
        [..39] "core_spec" "profile" "shared" "thread_spec",
        [44..] "step_id.step_het_component" => Number::Unset;

        "delay_boot" "max_cpus" "tasks_per_board",
        [..40] "derived_exit_code",
        [39..] "tasks_per_tres" => Number::Whole(0);

        "sockets_per_board",
        [39..] "core_spec" "maximum_switch_wait_time",
        [39..42] "minimum_switches",
        [42..] "required_switches",
        [43..] "segment_size",
        [45..] "memory_update_delay" "memory_update_margin" => 0;

        "flags",
        [..42] "show_flags",
        [39..] "job_size_str" "mail_type" "shared",
        [39..42] "exclusive",
        [39..45] "power.flags",
        [42..] "priority_by_partition" => EMPTY;

        "pre_sus_time" "preempt_time" "resize_time" "suspend_time",
        [39..] "preemptable_time" => None::<Timestamp>;

        "tasks_per_core" "tasks_per_socket" => Number::Infinite;
        "batch_flag", [39..42] "oversubscribe" => true;
        "contiguous" "reboot" => false;
        [39..] "allocating_node" => "localhost";
        [39..] "profile" => ["NOT_SET"];
        [39..] "thread_spec" => 32_766;
        [40..] "derived_exit_code" => exit_status(None, wire);
        [44..] "step_id.step_id" => "entire";
    }
}

/// What a job has on each node, without the layout of sockets and cores.
fn resources(run: &Run, wire: &Wire) -> Value {
    let (job, count) = (&run.job, run.hosts.len());
    if count == 0 {
        return if wire.is(..41) {
            json!({})
        } else {
            Value::Null
        };
    }
    let each = |name| job.tres_allocated.get(name).unwrap_or(0) / count as u64;
    let nodes = run.hosts.iter().enumerate().map(|(index, name)| {
        row! { wire;
            [..38] "cpus", [41..] "cpus.count" => each("cpu");
            [..38] "memory", [38..41] "memory_allocated", [41..] "memory.allocated" => each("mem");
            [38..41] "cpus_used" "memory_used", [41..] "cpus.used" "memory.used" => 0;
            [38..41] "nodename", [41..] "name" => name;
            [41..] "index" => index;
            [..38] "cores", [..41] "sockets" => json!({});
            [41..] "sockets" => EMPTY;
        }
    });
    let nodes = Vec::from_iter(nodes);
    let by_index = nodes
        .iter()
        .enumerate()
        .map(|(index, node)| (index.to_string(), json!(node.0)));
    let row = row! { wire;
        [..41] "nodes", [41..] "nodes.list" => job.nodes;
        [..41] "allocated_hosts", [41..] "nodes.count" => count;
        [..38] "allocated_cpus", [38..41] "allocated_cores", [41..] "cpus" => job.cpus;
        [39..41] "allocated_cpus" => 0;
        [..38] "allocated_nodes" => Value::from_iter(by_index);
        [38..41] "allocated_nodes", [41..] "nodes.allocation" => nodes;
        [41..] "nodes.select_type" => ["ONE_ROW"];
        [41..] "nodes.whole" => false;
        [41..] "select_type" => [if wire.is(..45) { "CORE" } else { "CR_CORE_MEMORY" }];
        [41..] "threads_per_core" => Number::Unset;
    };
    row.0.into()
}

/// Such as `0-1,3-5%2` or `1-9:2`. A long list is cut off.
fn task_list(tasks: &BTreeSet<u32>, max_running: Option<u32>) -> Option<String> {
    const LONGEST: usize = 64;
    let shape = ArrayShape::of(tasks)?;
    let step = if shape.count > 2 { shape.step } else { 1 };
    let tasks = Vec::from_iter(tasks.iter().copied());
    let ranges = tasks
        .chunk_by(|a, b| a + step == *b)
        .map(|range| match *range {
            [first, .., last] if step > 1 => format!("{first}-{last}:{step}"),
            [first, .., last] => format!("{first}-{last}"),
            _ => range.iter().map(u32::to_string).collect(),
        });
    let mut list = Vec::from_iter(ranges).join(",");
    if list.len() >= LONGEST {
        list.replace_range(LONGEST - 4.., "...");
    }
    list.extend(max_running.map(|most| format!("%{most}")));
    Some(list)
}
