//! The metrics of partitions' sizes, licences and fair share.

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
    for it in licenses {
        for (name, help, count) in [
            ("", "Licences", it.total),
            ("_used", "Licences that jobs hold", it.used),
            ("_free", "Licences that no job holds", it.free),
            ("_reserved", "Licences in reservations", it.reserved),
        ] {
            let labels = vec![("license", it.name.clone())];
            page.set(&format!("slurm_licenses{name}"), help, labels, count.into());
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
