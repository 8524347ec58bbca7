//! The lines of `scontrol show job`.

use std::fmt::Display;

use slurmrest::model::{
    Job, JobDetails, JobId, JobOption, JobState, Limit, MemoryPer, TimeSpan, Timestamp,
};

use crate::stand_ins::{
    format::{Scale, tasks},
    report,
    scontrol::{Session, if_set, or_null},
    squeue::{
        files::{self, Files},
        queue::is_of_array,
        spelling,
    },
};

/// The kinds of mail, in the order in which they are listed.
const MAIL_TYPES: &str = "ARRAY_TASKS INVALID_DEPEND BEGIN END FAIL REQUEUE STAGE_OUT \
                          TIME_LIMIT_50 TIME_LIMIT_80 TIME_LIMIT_90 TIME_LIMIT";

const OPTIONS: [(JobOption, &str); 6] = [
    (JobOption::DisableGresBinding, "GresEnforceBind=No"),
    (JobOption::EnforceGresBinding, "GresEnforceBind=Yes"),
    (
        JobOption::KillOnInvalidDependency,
        "KillOnInvalidDependent=Yes",
    ),
    (
        JobOption::KeepOnInvalidDependency,
        "KillOnInvalidDependent=No",
    ),
    (JobOption::SpreadJob, "SpreadJob=Yes"),
    (JobOption::ExpeditedRequeue, "ExpeditedRequeue=Yes"),
];

struct Record<'a> {
    job: &'a Job,
    details: &'a JobDetails,
    session: &'a Session,
    lines: Vec<String>,
}

/// `allocation` is the lines that say what it has on each node.
pub fn lines(job: &Job, allocation: Vec<String>, session: &Session) -> Vec<String> {
    report::not_given("the session that submitted a job, which is shown as 0");
    let old = "submit host, scheduler, planned nodes, network, switches or mail";
    spelling::told_since(session.release, (23, 2), old);
    let mut record = Record {
        job,
        details: &job.details,
        session,
        lines: Vec::new(),
    };
    record.identity();
    record.state();
    record.times();
    record.placement();
    record.size();
    record.lines.extend(allocation);
    record.requirements();
    record.files();
    record.rare_options();
    if !session.is_since(25, 11) {
        record.lines.push(String::new());
    }
    record.lines
}

/// `KEY=VALUE`, if there is a value.
fn pair(key: &str, value: Option<impl Display>) -> Option<String> {
    value.map(|value| format!("{key}={value}"))
}

fn always(key: &str, value: impl Display) -> Option<String> {
    pair(key, Some(value))
}

fn or(value: Option<impl Display>, none: &str) -> String {
    value.map_or_else(|| none.to_owned(), |value| value.to_string())
}

fn range(least: u32, most: Option<u32>) -> String {
    most.map_or_else(|| least.to_string(), |most| format!("{least}-{most}"))
}

impl Record<'_> {
    fn identity(&mut self) {
        let (job, details) = (self.job, self.details);
        let (task, component) = match job.id {
            JobId::Task { index, .. } => (Some(index.to_string()), None),
            JobId::Component { offset, .. } => (None, Some(offset)),
            JobId::Plain(_) => (job.array_tasks.as_ref().map(tasks::list), None),
        };
        self.line([
            always("JobId", job.raw_id),
            pair("ArrayJobId", is_of_array(job).then(|| job.id.base())),
            pair("ArrayTaskId", task),
            pair("ArrayTaskThrottle", details.array_throttle),
            pair("HetJobId", component.map(|_| job.id.base())),
            pair("HetJobOffset", component),
            always("JobName", &job.name),
        ]);
        self.line([pair(
            "SLUID",
            job.sluid.as_ref().filter(|_| self.session.shows_details),
        )]);
        self.line([pair("HetJobIdSet", details.component_ids.as_ref())]);
        let with_id = |name, id: Option<u32>| format!("{name}({})", id.unwrap_or(0));
        self.line([
            always("UserId", with_id(spelling::user(job), job.user_id)),
            always("GroupId", with_id(spelling::group(job), job.group_id)),
            always("MCS_label", or(job.mcs_label.as_ref(), "N/A")),
        ]);
        self.line([
            always("Priority", job.priority.unwrap_or(0)),
            always("Nice", job.nice),
            always("Account", or_null(job.account.as_ref())),
            always("QOS", or_null(job.qos.as_ref())),
            pair("WCKey", spelling::wckey(job)),
        ]);
    }

    fn state(&mut self) {
        let (job, details) = (self.job, self.details);
        self.line([
            always("JobState", spelling::state(job)),
            always(
                "Reason",
                spelling::reason(job).replace(char::is_whitespace, "_"),
            ),
            pair("FailedNode", details.failed_node.as_ref()),
            always("Dependency", or_null(job.dependency.as_ref())),
        ]);
        self.line([
            always("Requeue", u8::from(job.requeue)),
            always("Restarts", job.restarts),
            always("BatchFlag", u8::from(details.is_batch)),
            always("Reboot", u8::from(details.has(JobOption::Reboot))),
            always("ExitCode", spelling::exit(job)),
        ]);
        if self.session.shows_details {
            self.line([always("DerivedExitCode", spelling::derived_exit(job))]);
        }
    }

    fn times(&mut self) {
        let (job, details, format) = (self.job, self.details, &self.session.time_format);
        let time = |key, time: Option<Timestamp>, none| always(key, format.show_or(time, none));
        self.line([
            always("RunTime", job.run_time(Timestamp::now())),
            always("TimeLimit", or(job.time_limit, "Partition_Limit")),
            always("TimeMin", or(details.min_time, "N/A")),
        ]);
        self.line([
            time("SubmitTime", job.submit_time, "Unknown"),
            time("EligibleTime", job.eligible_time, "Unknown"),
        ]);
        self.line([time("AccrueTime", job.accrue_time, "Unknown")]);
        self.line([pair(
            "ResizeTime",
            details.resize_time.map(|time| format.show(time)),
        )]);
        self.line([
            time("StartTime", spelling::start(job), "Unknown"),
            time(
                "EndTime",
                spelling::end(job).and_then(Limit::value),
                "Unknown",
            ),
            time("Deadline", job.deadline, "N/A"),
        ]);
        if details.has(JobOption::Cron) || details.cron.is_some() {
            self.line([
                self.if_has(JobOption::Cron, "CronJob=Yes"),
                always(
                    "CrontabSpec",
                    format!("\"{}\"", or_null(details.cron.as_ref())),
                ),
            ]);
        }
        if job.preemptable_time.is_some() {
            self.line([
                time("PreemptEligibleTime", job.preemptable_time, ""),
                time("PreemptTime", details.preempt_time, "None"),
            ]);
        }
        let scheduler = if job.is_backfilled {
            "Backfill"
        } else {
            "Main"
        };
        let mark = if job.was_last_scheduled_by_backfill {
            ":*"
        } else {
            ""
        };
        self.line([
            time("SuspendTime", job.suspend_time, "None"),
            always("SecsPreSuspend", job.run_time_before_suspend.as_secs()),
            time("LastSchedEval", job.last_scheduled_time, "Unknown"),
            always("Scheduler", format!("{scheduler}{mark}")),
        ]);
    }

    fn placement(&mut self) {
        let (job, details) = (self.job, self.details);
        self.line([
            always("Partition", &job.partition),
            always(
                "AllocNode:Sid",
                format!("{}:0", or_null(details.submit_host.as_ref())),
            ),
        ]);
        self.line([
            always("ReqNodeList", or_null(job.required_nodes.as_ref())),
            always("ExcNodeList", or_null(job.excluded_nodes.as_ref())),
        ]);
        self.line([
            always("NodeList", spelling::nodes(&job.nodes)),
            pair("SchedNodeList", job.planned_nodes.as_ref()),
        ]);
        self.line([
            pair("BatchFeatures", details.batch_features.as_ref()),
            pair("BatchHost", job.batch_host.as_ref()),
        ]);
        self.line([self.if_has(JobOption::StepManager, "StepMgrEnabled=Yes")]);
        if !details.viable_siblings.is_empty() {
            self.line([
                always("FedOrigin", or_null(details.origin.as_ref())),
                always("FedViableSiblings", details.viable_siblings.join(",")),
                always(
                    "FedActiveSiblings",
                    spelling::active_siblings(job).join(","),
                ),
            ]);
        }
    }

    fn size(&mut self) {
        let (job, details) = (self.job, self.details);
        let nodes = match (&details.node_counts, details.max_nodes) {
            _ if job.state != JobState::Pending => job.node_count.to_string(),
            (Some(counts), _) => counts.clone(),
            (None, most) => range(job.node_count.min(most.unwrap_or(u32::MAX)), most),
        };
        let [sockets, cores, threads] = spelling::layout(job).map(|count| or(count, "*"));
        self.line([
            always("NumNodes", nodes),
            always("NumCPUs", range(job.cpus, details.max_cpus)),
            always("NumTasks", or(job.tasks, "N/A")),
            always("CPUs/Task", spelling::cpus_per_task(job)),
            always("ReqB:S:C:T", format!("0:0:{cores}:{threads}")),
        ]);
        if self.session.is_since(23, 2) {
            self.line([always(
                "ReqTRES",
                or_null(spelling::tres(&job.tres_requested)),
            )]);
            self.line([always(
                "AllocTRES",
                or_null(spelling::tres(&job.tres_allocated)),
            )]);
        } else {
            self.line([always("TRES", or_null(spelling::current_tres(job)))]);
        }
        let per_node = details.tasks_per_node.unwrap_or(0);
        let [per_socket, per_core] =
            [details.tasks_per_socket, details.tasks_per_core].map(|count| or(count, "*"));
        self.line([
            always("Socks/Node", sockets),
            always(
                "NtasksPerN:B:S:C",
                format!("{per_node}:0:{per_socket}:{per_core}"),
            ),
            pair("ThreadSpec", details.specialized_threads)
                .or_else(|| always("CoreSpec", or(details.specialized_cores, "*"))),
        ]);
    }

    fn requirements(&mut self) {
        let (job, details) = (self.job, self.details);
        let margin = details.memory_update_margin.unwrap_or(0);
        let update =
            (details.memory_update_delay).map(|delay| format!("{margin}%@{}min", delay.as_mins()));
        let memory = match job.memory {
            _ if details.memory_per_tres.is_some() && self.session.is_since(24, 5) => {
                "MinMemoryTRES"
            }
            Some(MemoryPer::Cpu(_)) => "MinMemoryCPU",
            _ => "MinMemoryNode",
        };
        self.line([
            always("MinCPUsNode", details.min_cpus_per_node.unwrap_or(0)),
            always(
                memory,
                spelling::mebibytes(spelling::memory(job), Scale::Exact),
            ),
            always(
                "MinTmpDiskNode",
                spelling::mebibytes(details.tmp_disk, Scale::Exact),
            ),
            pair("MemUpdate", update),
        ]);
        self.line([
            always("Features", or_null(job.constraint.as_ref())),
            always("DelayBoot", details.delay_boot.unwrap_or_default()),
        ]);
        self.line([pair("ClusterFeatures", details.cluster_features.as_ref())]);
        self.line([pair("Prefer", details.preferred_features.as_ref())]);
        self.line([pair("Reservation", job.reservation.as_ref())]);
        let (oversubscribe, exclusive) = spelling::sharing(job, self.session.release);
        let allocated = or_null(details.licenses_allocated.as_ref());
        self.line([
            always("OverSubscribe", oversubscribe),
            pair(
                "Exclusive",
                self.session.is_since(26, 5).then_some(exclusive),
            ),
            always("Contiguous", u8::from(details.has(JobOption::Contiguous))),
            always("Licenses", or_null(job.licenses.as_ref())),
            pair(
                "LicensesAlloc",
                self.session.is_since(25, 5).then_some(allocated),
            ),
            always("Network", or_null(details.network.as_ref())),
        ]);
    }

    fn files(&mut self) {
        let (job, details) = (self.job, self.details);
        self.line([always("Command", or_null(job.command.as_ref()))]);
        if self.session.is_since(25, 11) {
            self.line([always("SubmitLine", or_null(job.submit_line.as_ref()))]);
        }
        self.line([always("WorkDir", or_null(job.working_directory.as_ref()))]);
        let end = if self.session.is_since(25, 11) {
            ""
        } else {
            " "
        };
        for (key, text) in [
            ("AdminComment", &job.admin_comment),
            ("SystemComment", &details.system_comment),
            ("Comment", &job.comment),
            ("Extra", &details.extra),
        ] {
            self.line([pair(key, text.as_ref().map(|text| format!("{text}{end}")))]);
        }
        if details.is_batch {
            let Files { output, mut error } = files::expanded(job);
            if !self.session.is_since(25, 11) {
                error = error.or_else(|| output.clone());
            }
            self.line([always("StdErr", or(error, ""))]);
            self.line([always("StdIn", or(details.standard_input.as_ref(), ""))]);
            self.line([always("StdOut", or(output, ""))]);
        }
    }

    fn rare_options(&mut self) {
        let details = self.details;
        self.line([
            pair("SegmentSize", details.segment_size),
            self.if_has(JobOption::SpreadSegments, "SpreadSegments=Yes"),
            self.if_has(JobOption::ConsolidateSegments, "ConsolidateSegments=Yes"),
        ]);
        let wait: TimeSpan = details.switch_wait.unwrap_or_default();
        self.line([pair(
            "Switches",
            details.switches.map(|most| format!("{most}@{wait}")),
        )]);
        self.line([pair("BurstBuffer", details.burst_buffer.as_ref())]);
        self.line([pair(
            "BurstBufferState",
            details.burst_buffer_state.as_ref(),
        )]);
        let frequency = [
            if_set("CPU_min_freq", details.min_cpu_frequency.as_ref(), " "),
            if_set("CPU_max_freq", details.max_cpu_frequency.as_ref(), " "),
            if_set("Governor", details.cpu_governor.as_ref(), ""),
        ];
        self.line([Some(frequency.concat()).filter(|line| !line.is_empty())]);
        if !self.session.is_since(24, 5) {
            self.line([always("Power", "")]);
        }
        self.line([self.options()]);
        for (key, text) in [
            ("CpusPerTres", &details.cpus_per_tres),
            ("MemPerTres", &details.memory_per_tres),
            ("TresBind", &details.tres_bind),
            ("TresFreq", &details.tres_frequency),
            ("TresPerJob", &details.tres_per_job),
            ("TresPerNode", &details.tres_per_node),
            ("TresPerSocket", &details.tres_per_socket),
            ("TresPerTask", &details.tres_per_task),
        ] {
            self.line([pair(key, text.as_ref())]);
        }
        if let Some(user) = &details.mail_user {
            let is_sent = |kind: &&str| details.mail_types.iter().any(|own| own == kind);
            let kinds = Vec::from_iter(MAIL_TYPES.split(' ').filter(is_sent));
            self.line([
                always("MailUser", user),
                always("MailType", kinds.join(",")),
            ]);
        }
        self.line([pair("NtasksPerTRES", details.tasks_per_gpu)]);
        let (kind, id) = (&details.container_type, &details.container_id);
        if details.container.is_some() || kind.is_some() || id.is_some() {
            self.line([
                pair(
                    "ContainerType",
                    self.session.is_since(26, 5).then(|| or_null(kind.as_ref())),
                ),
                always("Container", or_null(details.container.as_ref())),
                pair(
                    "ContainerID",
                    self.session.is_since(23, 2).then(|| or_null(id.as_ref())),
                ),
            ]);
        }
        self.line([pair("SELinuxContext", details.selinux_context.as_ref())]);
    }

    /// Older releases misspell one of these, and set them apart in other ways.
    fn options(&self) -> Option<String> {
        let set = OPTIONS
            .iter()
            .filter(|(option, _)| self.details.options.contains(option));
        let words = Vec::from_iter(set.map(|(_, word)| *word));
        if self.session.is_since(25, 11) {
            return (!words.is_empty()).then(|| words.join(" "));
        }
        let separator = if self.session.is_since(23, 11) {
            ","
        } else {
            ""
        };
        (!words.is_empty()).then(|| words.join(separator).replace("KillOn", "KillOIn"))
    }

    /// Adds a line of the pairs that are there, if any are.
    fn line<const COUNT: usize>(&mut self, pairs: [Option<String>; COUNT]) {
        let pairs = Vec::from_iter(pairs.into_iter().flatten());
        if !pairs.is_empty() {
            self.lines.push(pairs.join(" "));
        }
    }

    fn if_has(&self, option: JobOption, text: &str) -> Option<String> {
        self.details.has(option).then(|| text.to_owned())
    }
}
