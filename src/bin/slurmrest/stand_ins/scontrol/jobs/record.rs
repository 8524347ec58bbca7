//! The lines of `scontrol show job`.

use slurmrest::model::{Job, JobDetails, JobId, JobOption, JobState, Limit, MemoryPer, Timestamp};

use crate::stand_ins::{
    format::{self, Scale, commas, or, tasks},
    report,
    scontrol::{Record, Session, or_null},
    squeue::{
        files::{self, Files},
        queue::is_of_array,
        spelling,
    },
};

/// The kinds of mail, in the order in which they are listed.
const MAIL_TYPES: &str = "ARRAY_TASKS INVALID_DEPEND BEGIN END FAIL REQUEUE STAGE_OUT \
                          TIME_LIMIT_50 TIME_LIMIT_80 TIME_LIMIT_90 TIME_LIMIT";

/// `allocation` is the lines that say what it has on each node.
pub fn of(job: &Job, allocation: Vec<String>, session: &Session) -> Record {
    report::not_given("the session that submitted a job, which is shown as 0");
    let old = "submit host, scheduler, planned nodes, network, switches or mail";
    spelling::told_since(session.release, (23, 2), old);
    let mut record = Record::default();
    identity(&mut record, job, session);
    state(&mut record, job, session);
    times(&mut record, job, session);
    placement(&mut record, job);
    size(&mut record, job, session);
    record.lines.extend(allocation);
    requirements(&mut record, job, session);
    files(&mut record, job, session);
    rare_options(&mut record, &job.details, session);
    if !session.is_since(25, 11) {
        record.lines.push(String::new());
    }
    record
}

fn identity(record: &mut Record, job: &Job, session: &Session) {
    let (task, component) = match job.id {
        JobId::Task { index, .. } => (Some(index.to_string()), None),
        JobId::Component { offset, .. } => (None, Some(offset)),
        JobId::Plain(_) => (job.array_tasks.as_ref().map(tasks::list), None),
    };
    let with_id = |name, id: Option<u32>| format!("{name}({})", id.unwrap_or(0));
    record.line("JobId", job.raw_id);
    record.add_if("ArrayJobId", is_of_array(job).then(|| job.id.base()));
    record.add_if("ArrayTaskId", task);
    record.add_if("ArrayTaskThrottle", job.details.array_throttle);
    record.add_if("HetJobId", component.map(|_| job.id.base()));
    record.add_if("HetJobOffset", component);
    record.add("JobName", &job.name);
    record.line_if("SLUID", job.sluid.iter().filter(|_| session.shows_details));
    record.line_if("HetJobIdSet", &job.details.component_ids);
    record.line("UserId", with_id(spelling::user(job), job.user_id));
    record.add("GroupId", with_id(spelling::group(job), job.group_id));
    record.add("MCS_label", or(&job.mcs_label, "N/A"));
    record.line("Priority", job.priority.unwrap_or(0));
    record.add("Nice", job.nice);
    record.add("Account", or_null(&job.account));
    record.add("QOS", or_null(&job.qos));
    record.add_if("WCKey", spelling::wckey(job));
}

fn state(record: &mut Record, job: &Job, session: &Session) {
    let reason = spelling::reason(job).replace(char::is_whitespace, "_");
    record.line("JobState", spelling::state(job));
    record.add("Reason", reason);
    record.add_if("FailedNode", &job.details.failed_node);
    record.add("Dependency", or_null(&job.dependency));
    record.line("Requeue", u8::from(job.requeue));
    record.add("Restarts", job.restarts);
    record.add("BatchFlag", u8::from(job.details.is_batch));
    record.add("Reboot", u8::from(job.details.has(JobOption::Reboot)));
    record.add("ExitCode", spelling::exit(job));
    if session.shows_details {
        record.line("DerivedExitCode", spelling::derived_exit(job));
    }
}

fn times(record: &mut Record, job: &Job, session: &Session) {
    let (details, format) = (&job.details, &session.time_format);
    let time = |time| format.show_or(time, "Unknown");
    record.line("RunTime", job.run_time(Timestamp::now()));
    record.add("TimeLimit", or(job.time_limit, "Partition_Limit"));
    record.add("TimeMin", or(details.min_time, "N/A"));
    record.line("SubmitTime", time(job.submit_time));
    record.add("EligibleTime", time(job.eligible_time));
    record.line("AccrueTime", time(job.accrue_time));
    if details.resize_time.is_some() {
        record.line("ResizeTime", time(details.resize_time));
    }
    record.line("StartTime", time(spelling::start(job)));
    record.add("EndTime", time(spelling::end(job).and_then(Limit::value)));
    record.add("Deadline", format.show_or(job.deadline, "N/A"));
    if details.has(JobOption::Cron) || details.cron.is_some() {
        record.line_if("CronJob", details.has(JobOption::Cron).then_some("Yes"));
        record.add("CrontabSpec", format!("\"{}\"", or_null(&details.cron)));
    }
    if job.preemptable_time.is_some() {
        record.line("PreemptEligibleTime", time(job.preemptable_time));
        record.add("PreemptTime", format.show_or(details.preempt_time, "None"));
    }
    let scheduler = match (job.is_backfilled, job.was_last_scheduled_by_backfill) {
        (true, true) => "Backfill:*",
        (true, false) => "Backfill",
        (false, true) => "Main:*",
        (false, false) => "Main",
    };
    record.line("SuspendTime", format.show_or(job.suspend_time, "None"));
    record.add("SecsPreSuspend", job.run_time_before_suspend.as_secs());
    record.add("LastSchedEval", time(job.last_scheduled_time));
    record.add("Scheduler", scheduler);
}

fn placement(record: &mut Record, job: &Job) {
    let details = &job.details;
    record.line("Partition", &job.partition);
    record.add("AllocNode:Sid", or_null(&details.submit_host) + ":0");
    record.line("ReqNodeList", or_null(&job.required_nodes));
    record.add("ExcNodeList", or_null(&job.excluded_nodes));
    record.line("NodeList", spelling::nodes(&job.nodes));
    record.add_if("SchedNodeList", &job.planned_nodes);
    record.line_if("BatchFeatures", &details.batch_features);
    record.add_if("BatchHost", &job.batch_host);
    if details.has(JobOption::StepManager) {
        record.line("StepMgrEnabled", "Yes");
    }
    if !details.viable_siblings.is_empty() {
        record.line("FedOrigin", or_null(&details.origin));
        record.add("FedViableSiblings", commas(&details.viable_siblings));
        record.add("FedActiveSiblings", commas(spelling::active_siblings(job)));
    }
}

fn size(record: &mut Record, job: &Job, session: &Session) {
    let details = &job.details;
    let range = |least: u32, most: Option<u32>| match most {
        Some(most) => format!("{least}-{most}"),
        None => least.to_string(),
    };
    let nodes = match (&details.node_counts, details.max_nodes) {
        _ if job.state != JobState::Pending => job.node_count.to_string(),
        (Some(counts), _) => counts.clone(),
        (None, most) => range(job.node_count.min(most.unwrap_or(u32::MAX)), most),
    };
    let [sockets, cores, threads] = spelling::layout(job).map(|count| or(count, "*"));
    record.line("NumNodes", nodes);
    record.add("NumCPUs", range(job.cpus, details.max_cpus));
    record.add("NumTasks", or(job.tasks, "N/A"));
    record.add("CPUs/Task", spelling::cpus_per_task(job));
    record.add("ReqB:S:C:T", format!("0:0:{cores}:{threads}"));
    if session.is_since(23, 2) {
        record.line("ReqTRES", or_null([format::tres(&job.tres_requested)]));
        record.line("AllocTRES", or_null([format::tres(&job.tres_allocated)]));
    } else {
        record.line("TRES", or_null(spelling::current_tres(job)));
    }
    let per_node = details.tasks_per_node.unwrap_or(0);
    let per_socket = or(details.tasks_per_socket, "*");
    let per_core = or(details.tasks_per_core, "*");
    let tasks = format!("{per_node}:0:{per_socket}:{per_core}");
    record.line("Socks/Node", sockets);
    record.add("NtasksPerN:B:S:C", tasks);
    match details.specialized_threads {
        Some(threads) => record.add("ThreadSpec", threads),
        None => record.add("CoreSpec", or(details.specialized_cores, "*")),
    }
}

fn requirements(record: &mut Record, job: &Job, session: &Session) {
    let details = &job.details;
    let amount = |amount| spelling::mebibytes(amount, Scale::Exact);
    let memory = match job.memory {
        _ if details.memory_per_tres.is_some() && session.is_since(24, 5) => "MinMemoryTRES",
        Some(MemoryPer::Cpu(_)) => "MinMemoryCPU",
        _ => "MinMemoryNode",
    };
    record.line("MinCPUsNode", details.min_cpus_per_node.unwrap_or(0));
    record.add(memory, amount(spelling::memory(job)));
    record.add("MinTmpDiskNode", amount(details.tmp_disk));
    if let Some(delay) = details.memory_update_delay {
        let margin = details.memory_update_margin.unwrap_or(0);
        record.add("MemUpdate", format!("{margin}%@{}min", delay.as_mins()));
    }
    record.line("Features", or_null(&job.constraint));
    record.add("DelayBoot", details.delay_boot.unwrap_or_default());
    record.line_if("ClusterFeatures", &details.cluster_features);
    record.line_if("Prefer", &details.preferred_features);
    record.line_if("Reservation", &job.reservation);
    let (oversubscribe, exclusive) = spelling::sharing(job, session.release);
    record.line("OverSubscribe", oversubscribe);
    record.add_if("Exclusive", session.is_since(26, 5).then_some(exclusive));
    record.add("Contiguous", u8::from(details.has(JobOption::Contiguous)));
    record.add("Licenses", or_null(&job.licenses));
    if session.is_since(25, 5) {
        record.add("LicensesAlloc", or_null(&details.licenses_allocated));
    }
    record.add("Network", or_null(&details.network));
}

fn files(record: &mut Record, job: &Job, session: &Session) {
    let is_old = !session.is_since(25, 11);
    record.line("Command", or_null(&job.command));
    record.line_if("SubmitLine", (!is_old).then(|| or_null(&job.submit_line)));
    record.line("WorkDir", or_null(&job.working_directory));
    for (key, text) in [
        ("AdminComment", &job.admin_comment),
        ("SystemComment", &job.details.system_comment),
        ("Comment", &job.comment),
        ("Extra", &job.details.extra),
    ] {
        record.line_if(key, text);
        if is_old {
            record.space();
        }
    }
    if job.details.is_batch {
        let Files { output, error } = files::expanded(job);
        let error = error.or(output.clone().filter(|_| is_old));
        record.line("StdErr", or(error, ""));
        record.line("StdIn", or(&job.details.standard_input, ""));
        record.line("StdOut", or(output, ""));
    }
}

fn rare_options(record: &mut Record, details: &JobDetails, session: &Session) {
    let yes = |option| details.has(option).then_some("Yes");
    record.line_if("SegmentSize", details.segment_size);
    record.add_if("SpreadSegments", yes(JobOption::SpreadSegments));
    record.add_if("ConsolidateSegments", yes(JobOption::ConsolidateSegments));
    if let Some(most) = details.switches {
        let wait = details.switch_wait.unwrap_or_default();
        record.line("Switches", format!("{most}@{wait}"));
    }
    record.line_if("BurstBuffer", &details.burst_buffer);
    record.line_if("BurstBufferState", &details.burst_buffer_state);
    record.line_if("CPU_min_freq", &details.min_cpu_frequency);
    record.add_if("CPU_max_freq", &details.max_cpu_frequency);
    record.add_or_space("Governor", details.cpu_governor.as_ref());
    record.line_if("Power", (!session.is_since(24, 5)).then_some(""));
    record.lines.extend(switches(details, session));
    record.line_if("CpusPerTres", &details.cpus_per_tres);
    record.line_if("MemPerTres", &details.memory_per_tres);
    record.line_if("TresBind", &details.tres_bind);
    record.line_if("TresFreq", &details.tres_frequency);
    record.line_if("TresPerJob", &details.tres_per_job);
    record.line_if("TresPerNode", &details.tres_per_node);
    record.line_if("TresPerSocket", &details.tres_per_socket);
    record.line_if("TresPerTask", &details.tres_per_task);
    if let Some(user) = &details.mail_user {
        let is_sent = |kind: &&str| details.mail_types.iter().any(|own| own == kind);
        record.line("MailUser", user);
        record.add("MailType", commas(MAIL_TYPES.split(' ').filter(is_sent)));
    }
    record.line_if("NtasksPerTRES", details.tasks_per_gpu);
    let (kind, id) = (&details.container_type, &details.container_id);
    if details.container.is_some() || kind.is_some() || id.is_some() {
        let kind = session.is_since(26, 5).then(|| or_null(kind));
        record.line_if("ContainerType", kind);
        record.add("Container", or_null(&details.container));
        record.add_if("ContainerID", session.is_since(23, 2).then(|| or_null(id)));
    }
    record.line_if("SELinuxContext", &details.selinux_context);
}

/// Older releases misspell one of these, and set them apart in other ways.
fn switches(details: &JobDetails, session: &Session) -> Option<String> {
    use JobOption::*;

    let all = [
        (DisableGresBinding, "GresEnforceBind=No"),
        (EnforceGresBinding, "GresEnforceBind=Yes"),
        (KillOnInvalidDependency, "KillOnInvalidDependent=Yes"),
        (KeepOnInvalidDependency, "KillOnInvalidDependent=No"),
        (SpreadJob, "SpreadJob=Yes"),
        (ExpeditedRequeue, "ExpeditedRequeue=Yes"),
    ];
    let if_set = |(option, word)| details.has(option).then_some(word);
    let words = Vec::from_iter(all.into_iter().filter_map(if_set));
    if words.is_empty() {
        return None;
    }
    if session.is_since(25, 11) {
        return Some(words.join(" "));
    }
    let separator = if session.is_since(23, 11) { "," } else { "" };
    Some(words.join(separator).replace("KillOn", "KillOIn"))
}
