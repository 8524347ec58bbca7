//! The metrics of partitions' sizes, licences, reservations, fair share and allocations.

use std::collections::HashMap;

use slurmrest::{
    accounting::Balance,
    model::{License, Limit, Partition, Reservation, ReservationFlag, Share, Timestamp},
};

use super::page::{Groups, Labels, Page, Sum};

/// A site may make a reservation for each booking, and every name is a new series in Prometheus.
const MOST_RESERVATIONS_NAMED: usize = 200;

const OF_A_PARTITION: [Sum<Partition>; 2] = [
    ("cpus", "CPUs", |partition| partition.total_cpus.into()),
    ("nodes", "Nodes", |partition| partition.total_nodes.into()),
];

pub fn add_partitions(page: &mut Page, partitions: &[Partition]) {
    let all = Groups::all(partitions.iter());
    page.sum("slurm_partitions", "Partitions", &all, |_| 1);
    let each = Groups::by(
        "partition",
        partitions.iter(),
        |partition| [&partition.name],
    );
    page.sums("slurm_partition", &each, &OF_A_PARTITION);
}

pub fn add_licenses(page: &mut Page, licenses: &[License]) {
    let mut layers_seen = HashMap::<&str, u32>::new();
    for license in licenses {
        // The layers of a hierarchical resource have one name, and must not replace each other.
        let mut labels = vec![("license", license.name.clone())];
        let earlier = layers_seen.entry(&license.name).or_default();
        let place = (*earlier > 0).then(|| earlier.to_string());
        labels.extend(
            license
                .nodes
                .clone()
                .or(place)
                .map(|layer| ("layer", layer)),
        );
        *earlier += 1;
        for (name, help, count) in [
            ("", "Licences", license.total),
            ("_used", "Licences that jobs hold", license.used),
            ("_free", "Licences that no job holds", license.free),
            ("_reserved", "Licences in reservations", license.reserved),
        ] {
            let name = format!("slurm_licenses{name}");
            page.set(&name, help, labels.clone(), count.into());
        }
    }
}

pub fn add_reservations(page: &mut Page, reservations: &[Reservation]) {
    let now = Timestamp::now();
    let all = Groups::all(reservations.iter());
    page.sum("slurm_reservations", "Reservations", &all, |_| 1);
    let help = "Reservations that are in force";
    page.sum("slurm_reservations_active", help, &all, |reservation| {
        reservation.is_active(now).into()
    });

    let mut soonest = Vec::from_iter(reservations);
    soonest.sort_by_key(|&one| (one.end_time <= now, one.start_time, &one.name));
    for reservation in soonest.into_iter().take(MOST_RESERVATIONS_NAMED) {
        let mut set = |name: &str, help: &str, value: f64| {
            let labels = vec![("reservation", reservation.name.clone())];
            page.set(&format!("slurm_reservation_{name}"), help, labels, value);
        };
        let is_active = reservation.is_active(now);
        let is_maint = reservation.flags.contains(&ReservationFlag::Maintenance);
        let (start, end) = (reservation.start_time.unix(), reservation.end_time.unix());
        set("active", "Whether it is in force", is_active.into());
        set("maint", "Whether it is for maintenance", is_maint.into());
        set("start_time_seconds", "When it starts", start as f64);
        set("end_time_seconds", "When it ends", end as f64);
        set("nodes", "Its nodes", reservation.node_count.into());
        set(
            "cpus",
            "Its CPUs",
            reservation.tres.cpus().unwrap_or(0) as f64,
        );
    }
}

pub fn add_allocations(page: &mut Page, shares: &[Share]) {
    for share in shares {
        for balance in Balance::of(share) {
            let mut labels = labels_of(share);
            labels.push(("resource", balance.resource.clone()));
            let mut set = |name: &str, help: &str, minutes: u64| {
                let name = format!("slurm_allocation_{name}_seconds");
                page.set(&name, help, labels.clone(), minutes as f64 * 60.0);
            };
            let (used, running) = (balance.used_minutes, balance.running_minutes);
            let available = balance.available_minutes();
            set("limit", "An allocation: GrpTRESMins", balance.limit_minutes);
            set("used", "What is used of it: GrpTRESRaw", used);
            set(
                "running",
                "What running jobs may still use: TRESRunMins",
                running,
            );
            set("available", "What is left after both", available);
        }
    }
}

pub fn add_shares(page: &mut Page, shares: &[Share]) {
    for row in shares {
        let labels = labels_of(row);
        for (name, column, value) in [
            ("factor", "FairShare", row.factor),
            ("level", "LevelFS", row.level.and_then(Limit::value)),
            ("shares_ratio", "NormShares", row.normalized_shares),
            ("usage", "RawUsage", Some(row.usage as f64)),
            ("usage_ratio", "NormUsage", row.normalized_usage),
            ("effective_usage_ratio", "EffectvUsage", row.effective_usage),
        ] {
            let Some(value) = value else { continue };
            let help = format!("{column} of an association, as in sshare");
            let name = format!("slurm_fairshare_{name}");
            page.set(&name, &help, labels.clone(), value);
        }
    }
}

fn labels_of(share: &Share) -> Labels {
    vec![
        ("account", share.account.clone()),
        ("username", share.user.clone().unwrap_or_default()),
        ("partition", share.partition.clone().unwrap_or_default()),
    ]
}
