//! `scontrol show reservations`.

use std::process::ExitCode;

use anyhow::Result;
use slurmrest::model::{Reservation, Timestamp};

use super::{Session, or_null, report};
use crate::stand_ins::format::tres;

const FLAGS_IN_ORDER: &str = "MAINT FLEX OVERLAP IGNORE_JOBS HOURLY DAILY WEEKDAY WEEKEND WEEKLY \
    SPEC_NODES ALL_NODES ANY_NODES STATIC PART_NODES TIME_FLOAT REPLACE REPLACE_DOWN PURGE_COMP \
    NO_HOLD_JOBS_AFTER_END MAGNETIC USER_DELETE FORCE_START";

pub async fn show(session: &Session, name: Option<&str>) -> Result<ExitCode> {
    let reservations = session.cluster.client.reservations().await?;
    let is_wanted = |reservation: &&Reservation| name.is_none_or(|name| name == reservation.name);
    let wanted = reservations.iter().filter(is_wanted);
    let records = wanted.map(|reservation| lines(session, reservation));
    session.show_records("Reservation", name, records)
}

fn lines(session: &Session, reservation: &Reservation) -> Vec<String> {
    let (start, end) = (reservation.start_time, reservation.end_time);
    let names = |names: &[String]| or_null(Some(names.join(",")));
    let mut lines = vec![
        format!(
            "ReservationName={} StartTime={} EndTime={} Duration={}",
            reservation.name,
            session.time_format.show(start),
            session.time_format.show(end),
            end.since(start)
        ),
        format!(
            "Nodes={} NodeCnt={} CoreCnt={} Features={} PartitionName={} Flags={}",
            or_null(reservation.nodes.as_ref()),
            reservation.node_count,
            reservation.core_count,
            or_null(reservation.features.as_ref()),
            or_null(reservation.partition.as_ref()),
            flags(reservation)
        ),
    ];
    let cores = reservation.cores.iter();
    lines.extend(cores.map(|part| format!("  NodeName={} CoreIDs={}", part.node, part.cores)));
    lines.push(format!("TRES={}", or_null(Some(tres(&reservation.tres)))));
    if session.is_since(25, 11) {
        report::not_given("a reservation's AllowedPartitions, QOS and Comment");
        lines.push("AllowedPartitions=(null) QOS=(null)".to_owned());
    } else if session.is_since(23, 2) {
        report::not_given("a reservation's Comment");
    } else {
        report::not_given("which cores a reservation has of a node");
    }
    let is_active = reservation.is_active(Timestamp::now());
    lines.push(format!(
        "Users={} Groups={} Accounts={} Licenses={} State={} BurstBuffer={}{}",
        names(&reservation.users),
        names(&reservation.groups),
        names(&reservation.accounts),
        or_null(reservation.licenses.as_ref()),
        if is_active { "ACTIVE" } else { "INACTIVE" },
        or_null(reservation.burst_buffer.as_ref()),
        if session.is_since(24, 5) {
            ""
        } else {
            " Watts=n/a"
        }
    ));
    lines.push(format!(
        "MaxStartDelay={}",
        or_null(reservation.max_start_delay)
    ));
    lines
}

fn flags(reservation: &Reservation) -> String {
    let is_set = |name: &&str| reservation.flags.iter().any(|flag| flag.as_str() == *name);
    let spelt = |name: &str| match reservation.purge_after {
        Some(time) if name == "PURGE_COMP" => format!("{name}={time}"),
        _ => name.to_owned(),
    };
    Vec::from_iter(FLAGS_IN_ORDER.split(' ').filter(is_set).map(spelt)).join(",")
}
