//! The metrics of GPUs by model, in all and by partition.

use std::collections::BTreeMap;

use slurmrest::model::Node;

use super::page::{Labels, Page};

/// The end of each metric's name, and its help.
const METRICS: [(&str, &str); 4] = [
    ("", "GPUs of a model"),
    ("_alloc", "Those that jobs hold, whole or in part"),
    ("_idle", "Those that no job holds, on nodes in service"),
    (
        "_unavailable",
        "Those that no job holds, on nodes out of service",
    ),
];

pub fn add(page: &mut Page, nodes: &[Node]) {
    let mut sums = BTreeMap::<(&str, Labels), [u64; 4]>::new();
    for node in nodes {
        for (model, total) in node.gres_configured.models("gpu") {
            let allocated = node.allocated_gpus_of(model);
            let free = total.saturating_sub(allocated);
            let idle = if node.is_usable() { free } else { 0 };
            let counts = [total, allocated, idle, free - idle];

            let model = ("model", model.unwrap_or_default().to_owned());
            let partitions = node.partitions.iter().map(|partition| {
                let labels = vec![("partition", partition.clone()), model.clone()];
                ("slurm_partition_model_gpus", labels)
            });
            for key in partitions.chain([("slurm_model_gpus", vec![model.clone()])]) {
                for (sum, count) in sums.entry(key).or_default().iter_mut().zip(counts) {
                    *sum = sum.saturating_add(count);
                }
            }
        }
    }
    for ((prefix, labels), sums) in sums {
        for ((name, help), sum) in METRICS.into_iter().zip(sums) {
            page.set(&format!("{prefix}{name}"), help, labels.clone(), sum as f64);
        }
    }
}
