//! `scontrol show reservations`.

use std::process::ExitCode;

use anyhow::Result;
use slurmrest::model::Reservation;

use super::{Record, Session, or_null, report};
use crate::stand_ins::{
    format::{commas, tres},
    site,
};

const FLAGS_IN_ORDER: &str = "MAINT FLEX OVERLAP IGNORE_JOBS HOURLY DAILY WEEKDAY WEEKEND WEEKLY \
    SPEC_NODES ALL_NODES ANY_NODES STATIC PART_NODES TIME_FLOAT REPLACE REPLACE_DOWN PURGE_COMP \
    NO_HOLD_JOBS_AFTER_END MAGNETIC USER_DELETE FORCE_START";

pub async fn show(session: &Session, name: Option<&str>) -> Result<ExitCode> {
    let reservations = session.cluster.client.reservations().await?;
    let is_wanted = |reservation: &&Reservation| name.is_none_or(|name| name == reservation.name);
    let wanted = reservations.iter().filter(is_wanted);
    let records = wanted.map(|reservation| record(reservation, session));
    session.show_records("Reservation", name, records)
}

fn record(reservation: &Reservation, session: &Session) -> Record {
    let (start, end) = (reservation.start_time, reservation.end_time);
    let mut record = Record::default();
    record.line("ReservationName", &reservation.name);
    record.add("StartTime", session.time_format.show(start));
    record.add("EndTime", session.time_format.show(end));
    record.add("Duration", end.since(start));
    record.line("Nodes", or_null(&reservation.nodes));
    record.add("NodeCnt", reservation.node_count);
    record.add("CoreCnt", reservation.core_count);
    record.add("Features", or_null(&reservation.features));
    record.add("PartitionName", or_null(&reservation.partition));
    record.add("Flags", flags(reservation));
    for part in &reservation.cores {
        record.line("  NodeName", &part.node);
        record.add("CoreIDs", &part.cores);
    }
    record.line("TRES", or_null([tres(&reservation.tres)]));
    if session.is_since(25, 11) {
        report::not_given("a reservation's AllowedPartitions, QOS and Comment");
        record.line("AllowedPartitions", "(null)");
        record.add("QOS", "(null)");
    } else if session.is_since(23, 2) {
        report::not_given("a reservation's Comment");
    } else {
        report::not_given("which cores a reservation has of a node");
    }
    record.line("Users", or_null(&reservation.users));
    record.add("Groups", or_null(&reservation.groups));
    record.add("Accounts", or_null(&reservation.accounts));
    record.add("Licenses", or_null(&reservation.licenses));
    record.add("State", site::reservation_state(reservation));
    record.add("BurstBuffer", or_null(&reservation.burst_buffer));
    record.add_if("Watts", (!session.is_since(24, 5)).then_some("n/a"));
    record.line("MaxStartDelay", or_null(reservation.max_start_delay));
    record
}

fn flags(reservation: &Reservation) -> String {
    let is_set = |name: &&str| reservation.flags.iter().any(|flag| flag.as_str() == *name);
    let spelt = |name: &str| match reservation.purge_after {
        Some(time) if name == "PURGE_COMP" => format!("{name}={time}"),
        _ => name.to_owned(),
    };
    commas(FLAGS_IN_ORDER.split(' ').filter(is_set).map(spelt))
}
