//! The keys of v0.0.37 and v0.0.38, which slurmrestd hands to `sbatch`'s own option parser.

use super::{Job, lacks, open_mode};
use crate::{
    Result,
    model::{ApiVersion, Limit, Memory, Sharing, Submission, TimeSpan, When},
};

impl Job {
    pub(super) fn set_sbatch_keys(
        &mut self,
        submission: &Submission,
        version: ApiVersion,
    ) -> Result<()> {
        let options = &submission.options;
        let is_v37 = version == ApiVersion::V37;
        if is_v37 && options.prefer.is_some() {
            return Err(lacks(version, "--prefer"));
        }
        if options.warning.as_ref().is_some_and(|it| it.only_script) {
            return Err(lacks(version, "the B: of --signal"));
        }
        let time = |when: &When| match when {
            When::At(time) => format!("uts{}", time.unix()),
            When::OnCluster(text) => text.clone(),
        };
        let minutes = |limit: Limit<TimeSpan>| limit.map(TimeSpan::as_mins).to_string();
        let sharing = options.exclusive.map(|sharing| match sharing {
            Sharing::Nobody => "exclusive",
            Sharing::User => "user",
            Sharing::Mcs => "mcs",
        });
        let mail = options
            .mail_types
            .as_ref()
            .map(|types| Vec::from_iter(types.0.iter().copied()).join(","));
        let warning = options.warning.as_ref().map(|warning| {
            let target = if warning.at_reservation_end { "R:" } else { "" };
            format!(
                "{target}{}@{}",
                warning.signal.number(),
                warning.seconds_ahead
            )
        });
        self.set("tasks", options.expected_tasks());
        self.set("environment", &submission.environment);
        self.set("time_limit", options.time_limit.map(minutes));
        self.set(
            if is_v37 {
                "time minimum"
            } else {
                "time_minimum"
            },
            options.time_min.map(minutes),
        );
        self.set("begin_time", options.begin.as_ref().map(time));
        self.set("deadline", options.deadline.as_ref().map(time));
        self.set(
            "kill_on_invalid_dependency",
            options.kill_on_invalid_dependency,
        );
        self.set("requeue", options.requeue.then_some(true));
        self.set("no_requeue", options.no_requeue.then_some(true));
        self.set(
            "nodes",
            options.nodes.map(|it| format!("{}-{}", it.min, it.max)),
        );
        self.set("memory_per_gpu", options.memory_per_gpu.map(Memory::mib));
        self.set("gres", &options.gres);
        self.set("gpus", &options.gpus);
        self.set("gpus_per_node", &options.gpus_per_node);
        self.set("gpus_per_task", &options.gpus_per_task);
        self.set("cpus_per_gpu", options.cpus_per_gpu);
        self.set("nodelist", &options.required_nodes);
        self.set("exclude_nodes", &options.excluded_nodes);
        self.set(
            "exclusive",
            sharing.or(options.oversubscribe.then_some("oversubscribe")),
        );
        self.set("open_mode", open_mode(options).map(str::to_lowercase));
        self.set("signal", warning);
        self.set("mail_type", mail.filter(|types| !types.is_empty()));
        Ok(())
    }
}
