//! The metrics of partitions' sizes, licences, reservations, fair share and allocations.

use std::collections::HashMap;

use slurmrest::{
    accounting::Balance,
    model::{License, Limit, Partition, Reservation, ReservationFlag, Share, Timestamp},
};

use super::page::{Groups, Labels, Page};

/// A site may make a reservation for each booking, and every name is a new series in Prometheus.
const MOST_RESERVATIONS_NAMED: usize = 200;

pub fn add_partitions(page: &mut Page, partitions: &[Partition]) {
    let all = Groups::all(partitions.iter());
    page.sum("slurm_partitions", "Partitions", &all, |_| 1);
    let each = Groups::by("partition", partitions.iter(), |it| [&it.name]);
    page.sum("slurm_partition_cpus", "CPUs", &each, |it| {
        it.total_cpus.into()
    });
    page.sum("slurm_partition_nodes", "Nodes", &each, |it| {
        it.total_nodes.into()
    });
}

pub fn add_licenses(page: &mut Page, licenses: &[License]) {
    let mut layers_seen = HashMap::<&str, u32>::new();
    for it in licenses {
        // The layers of a hierarchical resource have one name, and must not replace each other.
        let mut labels = vec![("license", it.name.clone())];
        let earlier = layers_seen.entry(&it.name).or_default();
        let place = (*earlier > 0).then(|| earlier.to_string());
        labels.extend(it.nodes.clone().or(place).map(|layer| ("layer", layer)));
        *earlier += 1;
        for (name, help, count) in [
            ("", "Licences", it.total),
            ("_used", "Licences that jobs hold", it.used),
            ("_free", "Licences that no job holds", it.free),
            ("_reserved", "Licences in reservations", it.reserved),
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
    soonest.sort_by_key(|&reservation| {
        (
            reservation.end_time <= now,
            reservation.start_time,
            &reservation.name,
        )
    });
    for reservation in soonest.into_iter().take(MOST_RESERVATIONS_NAMED) {
        let is_maintenance = reservation.flags.contains(&ReservationFlag::Maintenance);
        let cpus = reservation.tres.cpus().unwrap_or(0);
        for (name, help, value) in [
            (
                "active",
                "Whether it is in force",
                f64::from(reservation.is_active(now)),
            ),
            (
                "maint",
                "Whether it is for maintenance",
                is_maintenance.into(),
            ),
            (
                "start_time_seconds",
                "When it starts",
                reservation.start_time.unix() as f64,
            ),
            (
                "end_time_seconds",
                "When it ends",
                reservation.end_time.unix() as f64,
            ),
            ("nodes", "Its nodes", reservation.node_count.into()),
            ("cpus", "Its CPUs", cpus as f64),
        ] {
            let labels = vec![("reservation", reservation.name.clone())];
            page.set(&format!("slurm_reservation_{name}"), help, labels, value);
        }
    }
}

pub fn add_allocations(page: &mut Page, shares: &[Share]) {
    for share in shares {
        for balance in Balance::of(share) {
            let mut labels = labels_of(share);
            labels.push(("resource", balance.resource.clone()));
            for (name, help, minutes) in [
                ("limit", "An allocation: GrpTRESMins", balance.limit_minutes),
                (
                    "used",
                    "What is used of it: GrpTRESRaw",
                    balance.used_minutes,
                ),
                (
                    "running",
                    "What running jobs may still use: TRESRunMins",
                    balance.running_minutes,
                ),
                (
                    "available",
                    "What is left after both",
                    balance.available_minutes(),
                ),
            ] {
                let name = format!("slurm_allocation_{name}_seconds");
                page.set(&name, help, labels.clone(), minutes as f64 * 60.0);
            }
        }
    }
}

pub fn add_shares(page: &mut Page, shares: &[Share]) {
    for it in shares {
        let labels = labels_of(it);
        for (name, column, value) in [
            ("factor", "FairShare", it.factor),
            ("level", "LevelFS", it.level.and_then(Limit::value)),
            ("shares_ratio", "NormShares", it.normalized_shares),
            ("usage", "RawUsage", Some(it.usage as f64)),
            ("usage_ratio", "NormUsage", it.normalized_usage),
            ("effective_usage_ratio", "EffectvUsage", it.effective_usage),
        ] {
            let Some(value) = value else { continue };
            let help = format!("{column} of an association, as in sshare");
            page.set(
                &format!("slurm_fairshare_{name}"),
                &help,
                labels.clone(),
                value,
            );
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
