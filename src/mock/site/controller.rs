//! The lines of slurm.conf.

use super::{
    State,
    settings::{Settings, read},
};
use crate::{
    Result,
    model::{MemoryPer, Partition, PartitionFlag, PartitionState, TimeSpan},
};

const PARTITION_FLAGS: [(&str, PartitionFlag); 7] = [
    ("Default", PartitionFlag::Default),
    ("Hidden", PartitionFlag::Hidden),
    ("RootOnly", PartitionFlag::RootOnly),
    ("ReqResv", PartitionFlag::RequiresReservation),
    ("DisableRootJobs", PartitionFlag::NoRoot),
    ("LLN", PartitionFlag::LeastLoadedNodes),
    ("ExclusiveUser", PartitionFlag::ExclusiveUser),
];

impl State {
    pub(super) fn set_partition(&mut self, name: &str, mut settings: Settings) -> Result<()> {
        let new = || Partition {
            name: name.to_owned(),
            state: Some(PartitionState::Up),
            priority_tier: 1,
            priority_job_factor: 1,
            ..Partition::default()
        };
        let partition = find_or_add(&mut self.partitions, |it| it.name == name, new);
        read! { settings;
            "Nodes" => partition.nodes,
            "State" => partition.state,
            "AllowAccounts" => partition.allow_accounts,
            "DenyAccounts" => partition.deny_accounts,
            "AllowQos" => partition.allow_qos,
            "DenyQos" => partition.deny_qos,
            "AllowGroups" => partition.allow_groups,
            "AllocNodes" => partition.alloc_nodes,
            "Alternate" => partition.alternate,
            "QOS" => partition.qos,
            "MaxTime" => partition.max_time,
            "DefaultTime" => partition.default_time,
            "MinNodes" => partition.min_nodes,
            "MaxNodes" => partition.max_nodes,
            "MaxCPUsPerNode" => partition.max_cpus_per_node,
            "PriorityTier" => partition.priority_tier,
            "PriorityJobFactor" => partition.priority_job_factor,
            "TRESBillingWeights" => partition.billing_weights,
        }
        let default_memory = memory(&mut settings, "DefMemPerCPU", "DefMemPerNode");
        partition.default_memory = default_memory.or(partition.default_memory);
        let max_memory = memory(&mut settings, "MaxMemPerCPU", "MaxMemPerNode");
        partition.max_memory = max_memory.or(partition.max_memory);
        if let Some(seconds) = settings.take("GraceTime") {
            partition.grace_time = TimeSpan::from_secs(seconds);
        }
        let flags = partition.flags.get_or_insert_default();
        for (key, flag) in PARTITION_FLAGS {
            if let Some(is_set) = settings.take::<bool>(key) {
                flags.retain(|it| *it != flag);
                flags.extend(is_set.then_some(flag));
            }
        }
        for list in [
            &mut partition.allow_accounts,
            &mut partition.allow_qos,
            &mut partition.allow_groups,
        ] {
            list.retain(|name| !name.eq_ignore_ascii_case("ALL"));
        }
        settings.finish()
    }
}

pub(super) fn memory(
    settings: &mut Settings,
    per_cpu: &'static str,
    per_node: &'static str,
) -> Option<MemoryPer> {
    let per_cpu = settings.take(per_cpu).map(MemoryPer::Cpu);
    settings.take(per_node).map(MemoryPer::Node).or(per_cpu)
}

fn find_or_add<T>(
    list: &mut Vec<T>,
    is_it: impl Fn(&T) -> bool,
    new: impl FnOnce() -> T,
) -> &mut T {
    let index = list.iter().position(is_it).unwrap_or(list.len());
    if index == list.len() {
        list.push(new());
    }
    &mut list[index]
}
