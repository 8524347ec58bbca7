use std::time::Duration;

use reqwest::Method;
use serde::Deserialize;

use super::wire::{Number, Text, record};
use crate::{
    Result, compat,
    model::{ApiVersion, Diagnostics, RpcCount, SchedulerCycles, TimeSpan},
    server::Server,
    transport::{Call, Envelope, Request},
};

pub(crate) fn read(server: &Server) -> Result<Call<Diagnostics>> {
    Ok(Call::object(
        request(server)?,
        |reply: Reply, _: &Envelope| reply.statistics.into_model(),
    ))
}

pub(super) fn request(server: &Server) -> Result<Request> {
    let may_crash = server.release.has(compat::RPC_COUNTS_CRASH);
    let is_safe = |version: ApiVersion| !may_crash || !version.has(compat::RPC_COUNTS);
    Ok(server.route_where(is_safe, Method::GET, "slurm/diag")?.1)
}

#[derive(Deserialize)]
struct Reply {
    statistics: Statistics,
}

record! {
    /// Lengths of time are in microseconds.
    struct Statistics {
        time: Number = "req_time",
        since: Number = "req_time_start",
        server_threads: Number = "server_thread_count",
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
        cycles: Number = "schedule_cycle_total",
        last: Number = "schedule_cycle_last",
        mean: Number = "schedule_cycle_mean",
        max: Number = "schedule_cycle_max",
        mean_depth: Number = "schedule_cycle_mean_depth",
        queue_length: Number = "schedule_queue_length",
        backfill_cycles: Number = "bf_cycle_counter",
        backfill_last: Number = "bf_cycle_last",
        backfill_mean: Number = "bf_cycle_mean",
        backfill_max: Number = "bf_cycle_max",
        backfill_mean_depth: Number = "bf_depth_mean",
        backfill_queue_length: Number = "bf_queue_len",
        rpcs_by_type: Option<Vec<Rpcs>> = "rpcs_by_message_type",
        rpcs_by_user: Option<Vec<Rpcs>> = "rpcs_by_user",
    }
}

record! {
    struct Rpcs {
        name: Text = "message_type" | "user",
        count: Number = "count",
        total_time: Number = "total_time",
    }
}

impl Statistics {
    fn into_model(self) -> Diagnostics {
        let count = |number: Number| number.u32().unwrap_or(0);
        let counts = |rpcs: Vec<Rpcs>| rpcs.into_iter().map(Rpcs::into_model).collect();
        Diagnostics {
            time: self.time.timestamp(),
            since: self.since.timestamp(),
            server_threads: count(self.server_threads),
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
            scheduler: SchedulerCycles {
                count: count(self.cycles),
                last: micros(self.last).unwrap_or_default(),
                mean: micros(self.mean).unwrap_or_default(),
                max: micros(self.max),
                mean_depth: count(self.mean_depth),
                queue_length: count(self.queue_length),
            },
            backfill: SchedulerCycles {
                count: count(self.backfill_cycles),
                last: micros(self.backfill_last).unwrap_or_default(),
                mean: micros(self.backfill_mean).unwrap_or_default(),
                max: micros(self.backfill_max),
                mean_depth: count(self.backfill_mean_depth),
                queue_length: count(self.backfill_queue_length),
            },
            rpcs_by_type: self.rpcs_by_type.map(counts),
            rpcs_by_user: self.rpcs_by_user.map(counts),
        }
    }
}

impl Rpcs {
    fn into_model(self) -> RpcCount {
        RpcCount {
            name: self.name.0,
            count: self.count.u64().unwrap_or(0),
            total_time: micros(self.total_time).unwrap_or_default(),
        }
    }
}

fn micros(number: Number) -> Option<TimeSpan> {
    number
        .u64()
        .map(|micros| Duration::from_micros(micros).into())
}
