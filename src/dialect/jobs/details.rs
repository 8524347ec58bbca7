//! The rarely read part of a job's record.

use std::mem::take;

use super::JobRow;
use crate::{
    compat,
    dialect::wire::{Number, Text, record},
    model::{ApiVersion, JobDetails, JobOption, Sharing},
};

/// Marks an amount of specialised cores as one of threads.
const THREADS: u16 = 0x8000;
/// What is left of the sentinel for no specialised cores without that mark.
const NO_THREADS: u16 = 0x7ffe;

/// The mail types that sbatch names otherwise.
const MAIL_TYPES: [(&str, &str); 5] = [
    ("TIME=100%", "TIME_LIMIT"),
    ("TIME=90%", "TIME_LIMIT_90"),
    ("TIME=80%", "TIME_LIMIT_80"),
    ("TIME=50%", "TIME_LIMIT_50"),
    ("INVALID_DEPENDENCY", "INVALID_DEPEND"),
];

/// The frequencies and governors that have names. Other numbers are kilohertz.
const FREQUENCIES: [(u32, &str); 10] = [
    (0x8000_0001, "Low"),
    (0x8000_0002, "Medium"),
    (0x8000_0003, "High"),
    (0x8000_0004, "Highm1"),
    (0x8040_0000, "SchedUtil"),
    (0x8080_0000, "UserSpace"),
    (0x8100_0000, "PowerSave"),
    (0x8200_0000, "Performance"),
    (0x8400_0000, "OnDemand"),
    (0x8800_0000, "Conservative"),
];

record! {
    pub(crate) struct PartitionPriority {
        partition: Text = "partition",
        priority: Number = "priority",
    }
}

impl JobRow {
    /// Takes the texts that only the details have, and copies the others.
    pub(super) fn take_details(&mut self, version: ApiVersion) -> JobDetails {
        let text = |text: &mut Text| take(text).non_empty();
        let small = |number: Number| number.u16().filter(|&count| count != 0);
        let seconds = |number: Number| number.positive().and(number.seconds());
        let minutes = |number: Number| number.positive().and_then(|_| number.minutes()?.value());
        let pattern = |sent: &Text| {
            let is_pattern = !version.has(compat::EXPANDED_OUTPUT_PATHS);
            is_pattern.then(|| sent.clone().non_empty()).flatten()
        };
        let (specialized_cores, specialized_threads) = self.specialized();
        let mail_types: Vec<String> = self.mail_types.0.drain(..).map(mail_type).collect();
        let priorities = self.partition_priorities.take().into_iter().flatten();
        JobDetails {
            cluster: text(&mut self.cluster),
            is_batch: self.is_batch.is_true(),
            has_blank_wckey: self.wckey.0 == "*",
            submit_host: text(&mut self.submit_host),
            standard_input: text(&mut self.standard_input),
            output_pattern: pattern(&self.standard_output),
            error_pattern: pattern(&self.standard_error),
            array_throttle: self.array_throttle.positive(),
            component_ids: text(&mut self.component_ids),
            min_time: minutes(self.min_time),
            max_nodes: self.max_nodes.positive(),
            node_counts: text(&mut self.node_counts),
            max_cpus: self.max_cpus.positive(),
            min_cpus_per_node: small(self.min_cpus_per_node),
            tmp_disk: self.tmp_disk.positive().and(self.tmp_disk.memory()),
            sockets_per_node: small(self.sockets_per_node),
            cores_per_socket: small(self.cores_per_socket),
            threads_per_core: small(self.threads_per_core),
            tasks_per_node: small(self.tasks_per_node),
            tasks_per_socket: small(self.tasks_per_socket),
            tasks_per_core: small(self.tasks_per_core),
            tasks_per_gpu: small(self.tasks_per_gpu),
            specialized_cores,
            specialized_threads,
            segment_size: small(self.segment_size),
            switches: self.switches.positive(),
            switch_wait: seconds(self.switch_wait),
            sharing: match text(&mut self.sharing) {
                _ if version.has(compat::NO_JOB_SHARING) => None,
                name => Some(name.map_or(Sharing::AsPartition, Sharing::from)),
            },
            options: self.options(),
            delay_boot: seconds(self.delay_boot),
            preferred_features: text(&mut self.preferred_features),
            batch_features: text(&mut self.batch_features),
            cluster_features: text(&mut self.cluster_features),
            min_cpu_frequency: self.min_cpu_frequency.positive().map(frequency),
            max_cpu_frequency: self.max_cpu_frequency.positive().map(frequency),
            cpu_governor: self.cpu_governor.positive().map(frequency),
            memory_update_delay: minutes(self.memory_update_delay),
            memory_update_margin: small(self.memory_update_margin),
            network: text(&mut self.network),
            tres_per_job: self.tres_per_job.clone().non_empty(),
            tres_per_node: self.tres_per_node.clone().non_empty(),
            tres_per_socket: self.tres_per_socket.clone().non_empty(),
            tres_per_task: self.tres_per_task.clone().non_empty(),
            cpus_per_tres: text(&mut self.cpus_per_tres),
            memory_per_tres: text(&mut self.memory_per_tres),
            tres_bind: text(&mut self.tres_bind),
            tres_frequency: text(&mut self.tres_frequency),
            licenses_allocated: text(&mut self.licenses_allocated),
            profile: take(&mut self.profile).values(&["NOT_SET"]),
            mail_user: text(&mut self.mail_user).filter(|_| !mail_types.is_empty()),
            mail_types,
            burst_buffer: text(&mut self.burst_buffer),
            burst_buffer_state: text(&mut self.burst_buffer_state),
            container: text(&mut self.container),
            container_id: text(&mut self.container_id),
            container_type: text(&mut self.container_type),
            selinux_context: text(&mut self.selinux_context),
            cron: text(&mut self.cron),
            extra: text(&mut self.extra),
            system_comment: text(&mut self.system_comment),
            failed_node: text(&mut self.failed_node),
            preempt_time: self.preempt_time.timestamp(),
            resize_time: self.resize_time.timestamp(),
            origin: text(&mut self.origin),
            viable_siblings: take(&mut self.viable_siblings).0,
            partition_priorities: priorities
                .filter_map(|entry| Some((entry.partition.0, entry.priority.u32()?)))
                .collect(),
        }
    }

    /// The cores and the threads. Up to v0.0.38 each comes under the other's name.
    fn specialized(&self) -> (Option<u16>, Option<u16>) {
        match (self.core_spec.u16(), self.thread_spec.u16()) {
            (None, cores) => (cores, None),
            (Some(marked), None) => (None, Some(marked & !THREADS)),
            (Some(_), Some(NO_THREADS)) => (None, None),
            (cores, Some(0)) => (cores, None),
            (Some(_), threads) => (None, threads),
        }
    }

    /// The flags also hold the controller's own bookkeeping, which is left out.
    fn options(&self) -> Vec<JobOption> {
        let flags = self.flags.0.iter().map(|flag| flag.as_str().into());
        let mut options: Vec<_> = flags
            .filter(|option| !matches!(option, JobOption::Other(_)))
            .chain(self.contiguous.is_true().then_some(JobOption::Contiguous))
            .chain(self.reboot.is_true().then_some(JobOption::Reboot))
            .collect();
        options.sort();
        options
    }
}

fn mail_type(sent: String) -> String {
    let renamed = MAIL_TYPES.iter().find(|(name, _)| *name == sent);
    renamed.map_or(sent, |(_, name)| (*name).to_owned())
}

/// A CPU frequency or governor that a job or a step asked for.
pub(crate) fn frequency(sent: u32) -> String {
    let named = FREQUENCIES.iter().find(|(number, _)| *number == sent);
    named.map_or_else(|| sent.to_string(), |(_, name)| (*name).to_owned())
}
