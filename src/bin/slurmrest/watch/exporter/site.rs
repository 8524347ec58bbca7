//! The metrics of partitions' sizes, licences and fair share.

use std::collections::HashMap;

use slurmrest::model::{License, Limit, Partition, Share};

use super::page::{Groups, Page};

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

pub fn add_shares(page: &mut Page, shares: &[Share]) {
    for it in shares {
        let labels = vec![
            ("account", it.account.clone()),
            ("username", it.user.clone().unwrap_or_default()),
            ("partition", it.partition.clone().unwrap_or_default()),
        ];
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
