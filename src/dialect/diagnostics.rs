use std::collections::BTreeMap;

use reqwest::Method;
use serde::Deserialize;

use super::wire::{Number, Text, record};
use crate::{
    Result, compat,
    model::{ApiVersion, BackfillDetails, Diagnostics, RpcCount, SchedulerCycles},
    server::Server,
    transport::{Call, Envelope, Request},
};

pub(crate) fn read(server: &Server) -> Result<Call<Diagnostics>> {
    let (version, request) = route(server)?;
    let convert = move |reply: Reply, _: &Envelope| reply.statistics.into_model(version);
    Ok(Call::object(request, convert))
}

pub(super) fn route(server: &Server) -> Result<(ApiVersion, Request)> {
    let may_crash = server.release.has(compat::RPC_COUNTS_CRASH);
    let is_safe = |version: ApiVersion| !may_crash || !version.has(compat::RPC_COUNTS);
    server.route_where(is_safe, Method::GET, "slurm/diag")
}

#[derive(Deserialize)]
struct Reply {
    statistics: Statistics,
}

type Exits = BTreeMap<String, Number>;

record! {
    /// Lengths of time are in microseconds.
    struct Statistics {
        time: Number = "req_time",
        since: Number = "req_time_start",
        server_threads: Number = "server_thread_count",
        agents: Number = "agent_count",
        agent_threads: Number = "agent_thread_count",
        clock_latency: Number = "gettimeofday_latency",
        agent_queue: Number = "agent_queue_size",
        database_queue: Number = "dbd_agent_queue_size",
        jobs_submitted: Number = "jobs_submitted",
        jobs_started: Number = "jobs_started",
        jobs_backfilled: Number = "bf_last_backfilled_jobs",
        jobs_completed: Number = "jobs_completed",
        jobs_cancelled: Number = "jobs_canceled",
        jobs_failed: Number = "jobs_failed",
        jobs_pending: Number = "jobs_pending",
        jobs_running: Number = "jobs_running",
        jobs_counted: Number = "job_states_ts",
        cycles: Number = "schedule_cycle_total",
        last: Number = "schedule_cycle_last",
        mean: Number = "schedule_cycle_mean",
        max: Number = "schedule_cycle_max",
        total: Number = "schedule_cycle_sum",
        total_depth: Number = "schedule_cycle_depth",
        exits: Option<Exits> = "schedule_exit",
        mean_depth: Number = "schedule_cycle_mean_depth",
        queue_length: Number = "schedule_queue_length",
        backfill_cycles: Number = "bf_cycle_counter",
        backfill_last: Number = "bf_cycle_last",
        backfill_mean: Number = "bf_cycle_mean",
        backfill_max: Number = "bf_cycle_max",
        backfill_mean_depth: Number = "bf_depth_mean",
        backfill_queue_length: Number = "bf_queue_len",
        backfill_total: Number = "bf_cycle_sum",
        backfill_total_depth: Number = "bf_depth_sum",
        backfill_exits: Option<Exits> = "bf_exit",
        is_backfilling: Number = "bf_active",
        last_backfill: Number = "bf_when_last_cycle",
        backfilled_since_start: Number = "bf_backfilled_jobs",
        backfilled_components: Number = "bf_backfilled_het_jobs",
        last_depth: Number = "bf_last_depth",
        last_tried: Number = "bf_last_depth_try",
        mean_tried: Number = "bf_depth_mean_try",
        total_tried: Number = "bf_depth_try_sum",
        mean_queue_length: Number = "bf_queue_len_mean",
        total_queue_length: Number = "bf_queue_len_sum",
        last_table_size: Number = "bf_table_size",
        mean_table_size: Number = "bf_table_size_mean",
        total_table_size: Number = "bf_table_size_sum",
        rpcs_by_type: Option<Vec<Rpcs>> = "rpcs_by_message_type",
        rpcs_by_user: Option<Vec<Rpcs>> = "rpcs_by_user",
    }
}

record! {
    struct Rpcs {
        name: Text = "message_type" | "user",
        id: Number = "type_id" | "user_id",
        count: Number = "count",
        total_time: Number = "total_time",
    }
}

impl Statistics {
    fn into_model(self, version: ApiVersion) -> Diagnostics {
        let counts = |rpcs: Vec<Rpcs>| rpcs.into_iter().map(Rpcs::into_model).collect();
        Diagnostics {
            time: self.time.timestamp(),
            since: self.since.timestamp(),
            server_threads: self.server_threads.count(),
            backfill_details: self.backfill_details(version),
            agents: self.agents.count(),
            agent_threads: self.agent_threads.count(),
            clock_latency: self.clock_latency.microseconds().unwrap_or_default(),
            agent_queue: self.agent_queue.count(),
            database_queue: self.database_queue.count(),
            jobs_submitted: self.jobs_submitted.count(),
            jobs_started: self.jobs_started.count(),
            jobs_backfilled: self.jobs_backfilled.count(),
            jobs_completed: self.jobs_completed.count(),
            jobs_cancelled: self.jobs_cancelled.count(),
            jobs_failed: self.jobs_failed.count(),
            jobs_pending: self.jobs_pending.count(),
            jobs_running: self.jobs_running.count(),
            jobs_counted: self.jobs_counted.timestamp(),
            scheduler: SchedulerCycles {
                count: self.cycles.count(),
                last: self.last.microseconds().unwrap_or_default(),
                mean: self.mean.microseconds().unwrap_or_default(),
                max: self.max.microseconds(),
                mean_depth: self.mean_depth.count(),
                queue_length: self.queue_length.count(),
                total: self.total.microseconds(),
                total_depth: self.total_depth.u64(),
                exits: self.exits.map(exit_counts),
            },
            backfill: SchedulerCycles {
                count: self.backfill_cycles.count(),
                last: self.backfill_last.microseconds().unwrap_or_default(),
                mean: self.backfill_mean.microseconds().unwrap_or_default(),
                max: self.backfill_max.microseconds(),
                mean_depth: self.backfill_mean_depth.count(),
                queue_length: self.backfill_queue_length.count(),
                total: self.backfill_total.microseconds(),
                total_depth: self.backfill_total_depth.u64(),
                exits: self.backfill_exits.map(exit_counts),
            },
            rpcs_by_type: self.rpcs_by_type.map(counts),
            rpcs_by_user: self.rpcs_by_user.map(counts),
        }
    }

    fn backfill_details(&self, version: ApiVersion) -> BackfillDetails {
        let total_table_size = self.total_table_size.u64();
        let mean_table_size = if version.has(compat::MEAN_TABLE_SIZE_WRONG) {
            let runs = self.backfill_cycles.count().into();
            total_table_size.map(|total| total.checked_div(runs).unwrap_or(0))
        } else {
            self.mean_table_size.u64()
        };
        BackfillDetails {
            is_active: self.is_backfilling.is_true(),
            last_run: self.last_backfill.timestamp(),
            jobs_since_start: self.backfilled_since_start.count(),
            components_started: self.backfilled_components.count(),
            last_depth: self.last_depth.u64(),
            last_tried: self.last_tried.u64(),
            mean_tried: self.mean_tried.count(),
            total_tried: self.total_tried.u64(),
            mean_queue_length: self.mean_queue_length.count(),
            total_queue_length: self.total_queue_length.u64(),
            last_table_size: self.last_table_size.u64(),
            mean_table_size,
            total_table_size,
        }
    }
}

impl Rpcs {
    fn into_model(self) -> RpcCount {
        RpcCount {
            name: self.name.0,
            id: self.id.u32(),
            count: self.count.u64().unwrap_or(0),
            total_time: self.total_time.microseconds().unwrap_or_default(),
        }
    }
}

fn exit_counts(exits: Exits) -> BTreeMap<String, u64> {
    let counted = |(reason, count): (String, Number)| Some((reason, count.u64()?));
    exits.into_iter().filter_map(counted).collect()
}
