//! The metrics of the controller and its two schedulers. What a release does not tell is left out.

use std::time::Duration;

use slurmrest::model::{Diagnostics, SchedulerCycles, TimeSpan, Timestamp};

use super::page::Page;

/// A metric's name after `slurm_`, its help, and its value.
type Row = (&'static str, &'static str, Option<u64>);

/// The end of a metric's name, and the reason as Slurm's replies name it.
const SCHEDULER_EXITS: [(&str, &str); 6] = [
    ("end", "end_job_queue"),
    ("lic", "licenses"),
    ("max_depth", "default_queue_depth"),
    ("max_job_start", "max_job_start"),
    ("rpc_cnt", "max_rpc_cnt"),
    ("timeout", "max_sched_time"),
];

const BACKFILL_EXITS: [(&str, &str); 6] = [
    ("end", "end_job_queue"),
    ("max_job_start", "bf_max_job_start"),
    ("max_job_test", "bf_max_job_test"),
    ("state_changed", "state_changed"),
    ("table_limit", "bf_node_space_size"),
    ("timeout", "bf_max_time"),
];

pub fn add(page: &mut Page, diagnostics: &Diagnostics) {
    let rows = [
        controller(diagnostics),
        scheduler(&diagnostics.scheduler),
        backfill(diagnostics),
    ];
    for (name, help, value) in rows.concat() {
        set(page, name, help, value);
    }
    for (prefix, cycles, exits) in [
        ("sched", &diagnostics.scheduler, SCHEDULER_EXITS),
        ("bf", &diagnostics.backfill, BACKFILL_EXITS),
    ] {
        for (name, reason) in exits {
            let count = cycles
                .exits
                .as_ref()
                .and_then(|exits| exits.get(reason).copied());
            let help = format!("Runs that ended because of {reason}");
            set(page, &format!("{prefix}_exit_{name}"), &help, count);
        }
    }
}

#[rustfmt::skip]
fn controller(diag: &Diagnostics) -> Vec<Row> {
    vec![
        ("sched_stats_timestamp", "When these figures were taken", unix(diag.time)),
        ("last_proc_req_start", "When the counts were last reset", unix(diag.since)),
        ("server_thread_cnt", "Threads that serve requests", count(diag.server_threads)),
        ("agent_cnt", "Agents that send messages to nodes", count(diag.agents)),
        ("agent_thread_cnt", "Threads of those agents", count(diag.agent_threads)),
        ("agent_queue_size", "Messages that wait to go to nodes", count(diag.agent_queue)),
        ("slurmdbd_queue_size", "Messages that wait to go to slurmdbd", count(diag.database_queue)),
        ("sdiag_latency", "Microseconds for 1,000 readings of the clock", micros(diag.clock_latency)),
        ("sdiag_jobs_submitted", "Jobs submitted since the reset", count(diag.jobs_submitted)),
        ("sdiag_jobs_started", "Jobs started since the reset", count(diag.jobs_started)),
        ("sdiag_jobs_completed", "Jobs that ran to their end since the reset", count(diag.jobs_completed)),
        ("sdiag_jobs_canceled", "Jobs cancelled since the reset", count(diag.jobs_cancelled)),
        ("sdiag_jobs_failed", "Jobs that Slurm or a node failed since the reset", count(diag.jobs_failed)),
        ("sdiag_jobs_pending", "Pending jobs at the controller's last count", count(diag.jobs_pending)),
        ("sdiag_jobs_running", "Running jobs at the controller's last count", count(diag.jobs_running)),
        ("sdiag_job_states_ts", "When the controller last counted jobs", unix(diag.jobs_counted)),
    ]
}

#[rustfmt::skip]
fn scheduler(cycles: &SchedulerCycles) -> Vec<Row> {
    vec![
        ("schedule_cycle_cnt", "Runs of the main scheduler", count(cycles.count)),
        ("schedule_cycle_last", "Microseconds of the main scheduler's last run", micros(cycles.last)),
        ("schedule_cycle_max", "Microseconds of its longest run", cycles.max.and_then(micros)),
        ("schedule_cycle_tot", "Microseconds of all its runs", cycles.total.and_then(micros)),
        ("sched_mean_cycle", "Microseconds of its average run", micros(cycles.mean)),
        ("schedule_cycle_depth", "Jobs that all its runs looked at", cycles.total_depth),
        ("sched_mean_depth_cycle", "Jobs that its average run looks at", count(cycles.mean_depth)),
        ("schedule_queue_len", "Jobs that waited at its last run", count(cycles.queue_length)),
    ]
}

#[rustfmt::skip]
fn backfill(diagnostics: &Diagnostics) -> Vec<Row> {
    let (cycles, more) = (&diagnostics.backfill, &diagnostics.backfill_details);
    vec![
        ("bf_active", "Whether backfill is running", Some(more.is_active.into())),
        ("bf_when_last_cycle", "When backfill last ran", unix(more.last_run)),
        ("backfilled_jobs", "Jobs backfilled since the controller started", count(more.jobs_since_start)),
        ("last_backfilled_jobs", "Jobs backfilled since the reset", count(diagnostics.jobs_backfilled)),
        ("backfilled_het_jobs", "Heterogeneous components backfilled", count(more.components_started)),
        ("bf_cycle_cnt", "Runs of backfill", count(cycles.count)),
        ("bf_cycle_last", "Microseconds of backfill's last run", micros(cycles.last)),
        ("bf_cycle_max", "Microseconds of its longest run", cycles.max.and_then(micros)),
        ("bf_cycle_tot", "Microseconds of all its runs", cycles.total.and_then(micros)),
        ("bf_mean_cycle", "Microseconds of its average run", micros(cycles.mean)),
        ("bf_last_depth", "Jobs that its last run looked at", more.last_depth),
        ("bf_depth_tot", "Jobs that all its runs looked at", cycles.total_depth),
        ("bf_depth_mean", "Jobs that its average run looks at", count(cycles.mean_depth)),
        ("bf_last_depth_try", "Jobs that its last run tried to place", more.last_tried),
        ("bf_depth_try_tot", "Jobs that all its runs tried to place", more.total_tried),
        ("bf_try_depth_mean", "Jobs that its average run tries to place", count(more.mean_tried)),
        ("bf_queue_len", "Jobs that waited at its last run", count(cycles.queue_length)),
        ("bf_queue_len_tot", "Jobs that waited, summed over its runs", more.total_queue_length),
        ("bf_queue_len_mean", "Jobs that wait at its average run", count(more.mean_queue_length)),
        ("bf_table_size", "Time slots that its last run tested", more.last_table_size),
        ("bf_table_size_tot", "Time slots that all its runs tested", more.total_table_size),
        ("bf_mean_table_sz", "Time slots that its average run tests", more.mean_table_size),
    ]
}

fn set(page: &mut Page, name: &str, help: &str, value: Option<u64>) {
    if let Some(value) = value {
        page.set(&format!("slurm_{name}"), help, Vec::new(), value as f64);
    }
}

fn count(count: u32) -> Option<u64> {
    Some(count.into())
}

fn micros(time: TimeSpan) -> Option<u64> {
    Duration::from(time).as_micros().try_into().ok()
}

/// As in slurmctld, "never" is 0.
fn unix(time: Option<Timestamp>) -> Option<u64> {
    time.map_or(0, Timestamp::unix).try_into().ok()
}
