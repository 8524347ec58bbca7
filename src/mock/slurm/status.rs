//! The controller's small listings.

use serde_json::json;

use crate::{
    mock::{
        call::Call,
        errno,
        reply::{Outcome, Reply},
        site::{Run, State, counts},
        wire::{EMPTY, Encode, NO_TEXT, Number, csv, row},
    },
    model::{JobState, Reservation, Timestamp},
};

pub(in crate::mock) fn reservations(state: &mut State, call: &Call) -> Outcome {
    let wire = &call.wire;
    let is_named = |one: &&Reservation| call.name.is_empty() || one.name == call.name;
    let named = Vec::from_iter(state.reservations.iter().filter(is_named));
    if named.is_empty() && !call.name.is_empty() {
        return Ok(if wire.is(..39) {
            Reply::list("reservations", []).error(errno::INVALID_RESERVATION)
        } else {
            errno::NONE.because("Unable to query reservations").into()
        });
    }
    let rows = named.into_iter().map(|reservation| row! { wire;
        "name" => reservation.name;
        "start_time" => reservation.start_time;
        "end_time" => reservation.end_time;
        "node_list" => reservation.nodes;
        "node_count" => reservation.node_count;
        "core_count" => reservation.tres.cpus().unwrap_or(0);
        "tres" => reservation.tres;
        "partition" => reservation.partition;
        "users" => csv(&reservation.users);
        "groups" => csv(&reservation.groups);
        "accounts" => csv(&reservation.accounts);
        "flags" => Vec::from_iter(reservation.flags.iter().map(|flag| flag.as_str()));

        "burst_buffer" "features" "licenses" => NO_TEXT;
        "max_start_delay", [..39] "core_spec_cnt" => 0;
        [39..] "core_specializations" => EMPTY;
        [39..] "purge_completed.time" => Number::Whole(300);
        [..39] "watts" => u32::MAX - 1;
        [39..45] "watts" => if wire.since(24, 5) { json!({}) } else { Number::Unset.encode(wire) };
    });
    Ok(Reply::list("reservations", rows).and(row! { wire; [40..] "last_update" => wire.now; }))
}

pub(in crate::mock) fn licenses(state: &mut State, call: &Call) -> Outcome {
    let wire = &call.wire;
    let wanted = state
        .running_jobs()
        .filter_map(|run| run.job.licenses.as_deref());
    let held = Vec::from_iter(wanted.flat_map(counts));
    let rows = state.licenses.iter().map(|license| {
        let held = held.iter().filter(|(name, _)| *name == license.name);
        let used = held.map(|(_, count)| *count).fold(0, u32::saturating_add);
        let used = used.min(license.total);
        row! { wire;
            "LicenseName" => license.name;
            "Total" => license.total;
            "Used" => used;
            "Free" => license.total - used;
            "Remote" => false;
            "Reserved", [39..] "LastConsumed" "LastDeficit" "LastUpdate" => 0;
        }
    });
    Ok(Reply::list("licenses", rows).and(row! { wire; [40..] "last_update" => wire.now; }))
}

/// The counts of jobs and of each user's requests are true. The mock has no scheduler to measure.
pub(in crate::mock) fn diag(state: &mut State, call: &Call) -> Outcome {
    let wire = &call.wire;
    let count = |wanted: &[JobState]| {
        let is_wanted = |run: &&Run| wanted.contains(&run.job.state);
        let runs = state.jobs.values().filter(is_wanted);
        runs.map(Run::job_count).sum::<usize>()
    };
    let senders = state.requests.iter().map(|((name, uid), count)| {
        row! { wire;
            "user" => name;
            "user_id" => uid;
            "count" => count;
            "total_time", [..41] "average_time" => 0;
            [41..] "average_time" => Number::Whole(0);
        }
    });
    let statistics = row! { wire;
        "req_time" "job_states_ts" => wire.now;
        "req_time_start" => state.started;
        "jobs_submitted" => state.runs().map(Run::job_count).sum::<usize>();
        "jobs_started" => state.runs().filter(|run| !run.hosts.is_empty()).count();
        "jobs_pending" => count(&[JobState::Pending]);
        "jobs_running" => count(&[JobState::Running]);
        "jobs_completed" => count(&[JobState::Completed, JobState::Failed]);
        "jobs_canceled" => count(&[JobState::Cancelled]);
        "jobs_failed" => count(&[JobState::NodeFail, JobState::BootFail]);

        "agent_count" "agent_queue_size" "agent_thread_count" "dbd_agent_queue_size"
        "gettimeofday_latency" "bf_backfilled_het_jobs" "bf_backfilled_jobs" "bf_cycle_counter"
        "bf_cycle_last" "bf_cycle_mean" "bf_depth_mean" "bf_depth_mean_try" "bf_last_backfilled_jobs"
        "bf_queue_len" "bf_queue_len_mean" "schedule_cycle_last" "schedule_cycle_max"
        "schedule_cycle_mean" "schedule_cycle_mean_depth" "schedule_cycle_per_minute"
        "schedule_cycle_total" "schedule_queue_length",
        [..39] "bf_cycle_max",
        [38..] "bf_table_size" "bf_table_size_mean",
        [39..] "bf_cycle_sum" "bf_depth_sum" "bf_depth_try_sum" "bf_last_depth" "bf_last_depth_try"
        "bf_queue_len_sum",
        [40..] "bf_exit.bf_max_job_start" "bf_exit.bf_max_job_test" "bf_exit.bf_max_time"
        "bf_exit.bf_node_space_size" "bf_exit.end_job_queue" "bf_exit.state_changed"
        "schedule_exit.default_queue_depth" "schedule_exit.end_job_queue" "schedule_exit.licenses"
        "schedule_exit.max_job_start" "schedule_exit.max_rpc_cnt" "schedule_exit.max_sched_time",
        [41..] "bf_cycle_max" "bf_table_size_sum" "schedule_cycle_depth" "schedule_cycle_sum" => 0;

        "server_thread_count", [..45] "parts_packed" => 1;
        "bf_active" => false;
        "bf_when_last_cycle" => None::<Timestamp>;
        [38..] "rpcs_by_user" => Vec::from_iter(senders);
        [38..] "rpcs_by_message_type",
        [41..] "pending_rpcs" "pending_rpcs_by_hostlist" => EMPTY;
    };
    Ok(row! { wire; "statistics" => statistics; }.into())
}

/// Only the settings that the mock has.
pub(in crate::mock) fn conf(state: &mut State, call: &Call) -> Outcome {
    let (wire, enforcement) = (&call.wire, state.enforcement());
    let words = enforcement.to_string();
    let words = words
        .split(',')
        .filter(|word| !["none", "partitions"].contains(word));
    let tracked = state.database.tres.iter().map(|(name, _)| name);
    let conf = row! { wire;
        "ClusterName" => state.database.cluster;
        "AccountingStorageType" => state.accounting_storage();
        "AccountingStorageEnforce" => Vec::from_iter(words);
        "AccountingStorageTRES" => Vec::from_iter(tracked);
        "EnforcePartLimits" => [if enforcement.partitions { "ALL" } else { "NO" }];
        "DefMemPerCPU" => Some(state.memory_per_cpu.mib());
        "JobSubmitPlugins" "PrivateData" => EMPTY;
        "SlurmUser" => "slurm";
        "SlurmdPort" => 6818;
        "PreemptMode" => ["DISABLED"];
        "PriorityDecayHalfLife" => "7-00:00:00";
    };
    Ok(row! { wire; "slurm_conf" => conf; }.into())
}
