use std::{collections::BTreeMap, time::Duration};

use reqwest::Method;
use serde::Deserialize;

use super::wire::{Number, Text, record};
use crate::{
    Result, compat,
    model::{ApiVersion, BackfillDetails, Diagnostics, RpcCount, SchedulerCycles, TimeSpan},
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
            server_threads: count(self.server_threads),
            backfill_details: self.backfill_details(version),
            agents: count(self.agents),
            agent_threads: count(self.agent_threads),
            clock_latency: micros(self.clock_latency).unwrap_or_default(),
            agent_queue: count(self.agent_queue),
            database_queue: count(self.database_queue),
            jobs_submitted: count(self.jobs_submitted),
            jobs_started: count(self.jobs_started),
            jobs_backfilled: count(self.jobs_backfilled),
            jobs_completed: count(self.jobs_completed),
            jobs_cancelled: count(self.jobs_cancelled),
            jobs_failed: count(self.jobs_failed),
            jobs_pending: count(self.jobs_pending),
            jobs_running: count(self.jobs_running),
            jobs_counted: self.jobs_counted.timestamp(),
            scheduler: SchedulerCycles {
                count: count(self.cycles),
                last: micros(self.last).unwrap_or_default(),
                mean: micros(self.mean).unwrap_or_default(),
                max: micros(self.max),
                mean_depth: count(self.mean_depth),
                queue_length: count(self.queue_length),
                total: micros(self.total),
                total_depth: self.total_depth.u64(),
                exits: self.exits.map(exit_counts),
            },
            backfill: SchedulerCycles {
                count: count(self.backfill_cycles),
                last: micros(self.backfill_last).unwrap_or_default(),
                mean: micros(self.backfill_mean).unwrap_or_default(),
                max: micros(self.backfill_max),
                mean_depth: count(self.backfill_mean_depth),
                queue_length: count(self.backfill_queue_length),
                total: micros(self.backfill_total),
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
            let runs = count(self.backfill_cycles).into();
            total_table_size.map(|total| total.checked_div(runs).unwrap_or(0))
        } else {
            self.mean_table_size.u64()
        };
        BackfillDetails {
            is_active: self.is_backfilling.is_true(),
            last_run: self.last_backfill.timestamp(),
            jobs_since_start: count(self.backfilled_since_start),
            components_started: count(self.backfilled_components),
            last_depth: self.last_depth.u64(),
            last_tried: self.last_tried.u64(),
            mean_tried: count(self.mean_tried),
            total_tried: self.total_tried.u64(),
            mean_queue_length: count(self.mean_queue_length),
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
            total_time: micros(self.total_time).unwrap_or_default(),
        }
    }
}

fn count(number: Number) -> u32 {
    number.u32().unwrap_or(0)
}

fn exit_counts(exits: Exits) -> BTreeMap<String, u64> {
    let counted = |(reason, count): (String, Number)| Some((reason, count.u64()?));
    exits.into_iter().filter_map(counted).collect()
}

fn micros(number: Number) -> Option<TimeSpan> {
    number
        .u64()
        .map(|micros| Duration::from_micros(micros).into())
}
