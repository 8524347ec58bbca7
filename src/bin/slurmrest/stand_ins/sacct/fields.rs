//! The fields of sacct.

use std::time::Duration;

use anyhow::{Context as _, Result};
use slurmrest::model::{JobRecord, Release, Step};

use super::{
    super::format::{Cell, Column, Columns, Field, Scale, Style, Unit, size},
    line::{
        Line, count_of, counts, cpu_time, database_index, duration, node_of, nodes, rank_of, ranks,
        requested_frequency, wckey,
    },
    report,
};

pub const DEFAULT: &str = "JobID,JobName,Partition,Account,AllocCPUS,State,ExitCode";
pub const BRIEF: &str = "JobID,State,ExitCode";
pub const LONG: &str = "JobID,JobIDRaw,JobName,Partition,\
    MaxVMSize,MaxVMSizeNode,MaxVMSizeTask,AveVMSize,MaxRSS,MaxRSSNode,MaxRSSTask,AveRSS,\
    MaxPages,MaxPagesNode,MaxPagesTask,AvePages,MinCPU,MinCPUNode,MinCPUTask,AveCPU,\
    NTasks,AllocCPUS,Elapsed,State,ExitCode,\
    AveCPUFreq,ReqCPUFreqMin,ReqCPUFreqMax,ReqCPUFreqGov,ReqMem,ConsumedEnergy,\
    MaxDiskRead,MaxDiskReadNode,MaxDiskReadTask,AveDiskRead,\
    MaxDiskWrite,MaxDiskWriteNode,MaxDiskWriteTask,AveDiskWrite,ReqTRES,AllocTRES,\
    TRESUsageInAve,TRESUsageInMax,TRESUsageInMaxNode,TRESUsageInMaxTask,\
    TRESUsageInMin,TRESUsageInMinNode,TRESUsageInMinTask,TRESUsageInTot,\
    TRESUsageOutMax,TRESUsageOutMaxNode,TRESUsageOutMaxTask,TRESUsageOutAve,TRESUsageOutTot";

/// The fields that records lack. They are printed where they follow from something else.
const NEVER_GIVEN: [&str; 3] = ["GID", "UID", "WCKeyID"];
/// The fields that slurmrestd gave later than sacct had them, with the first release that does.
const GIVEN_LATE: [(&str, Release); 6] = [
    ("AssocID", Release::new(23, 11)),
    ("AveCPUFreq", Release::new(23, 2)),
    ("DBIndex", Release::new(26, 5)),
    ("Reservation", Release::new(23, 2)),
    ("SLUID", Release::new(26, 5)),
    ("SubmitLine", Release::new(23, 2)),
];
/// The names of the `Planned` fields before Slurm 23.02.
const RENAMED: [&str; 3] = ["Reserved", "ResvCPU", "ResvCPURAW"];

/// The lines on which a field has a value, and how to get it.
#[derive(Clone, Copy)]
pub enum Source {
    Job(fn(&JobRecord, &Line) -> Cell),
    Step(fn(&Step, &Line) -> Cell),
    Both(fn(&Line) -> Cell),
}

/// A shortened name means the first that it fits.
#[rustfmt::skip]
static FIELDS: &[Field<Source>] = &[
    both("Account", 10, |line| line.job.account.as_ref().into()),
    job("AdminComment", 15, |job, _| job.admin_comment.as_ref().into()),
    both("AllocCPUS", 10, |line| line.allocated_cpus()),
    both("AllocNodes", 10, |line| size(line.node_count(line.job.node_count.map(u64::from)) as f64, Unit::One, Scale::Exact).into()),
    both("AllocTRES", 10, |line| line.resources(line.allocated())),
    both("AssocID", 7, |line| line.job.association_id.unwrap_or(0).into()),
    step("AveCPU", 10, |step, _| step.usage_in.average.get("cpu").map(whole_seconds).into()),
    step("AveCPUFreq", 10, |step, line| line.decimal(step.cpu_frequency.unwrap_or(0), Unit::Kilo)),
    step("AveDiskRead", 14, |step, line| line.disk(step.usage_in.average.get("fs/disk"))),
    step("AveDiskWrite", 14, |step, line| line.disk(step.usage_out.average.get("fs/disk"))),
    step("AvePages", 10, |step, line| line.amount(step.usage_in.average.get("pages"))),
    step("AveRSS", 10, |step, line| line.amount(step.usage_in.average.get("mem"))),
    step("AveVMSize", 10, |step, line| line.amount(step.usage_in.average.get("vmem"))),
    both("BlockID", 16, |_| Cell::default()),
    both("Cluster", 10, |line| line.job.cluster.as_str().into()),
    job("Comment", 14, |job, _| job.comment.as_ref().into()),
    job("Constraints", 19, |job, _| job.constraint.as_ref().into()),
    both("ConsumedEnergy", 14, |line| line.either(|job| job.energy, |step| step.energy).map(|joules| line.decimal(joules, Unit::One)).into()),
    both("ConsumedEnergyRaw", 17, |line| line.either(|job| job.energy, |step| step.energy).into()),
    both("Container", 19, container),
    both("CPUTime", 10, |line| duration(line.elapsed().saturating_mul(line.cpus()))),
    both("CPUTimeRAW", 10, |line| line.elapsed().saturating_mul(line.cpus()).into()),
    both("DBIndex", -21, |line| line.job.sluid.as_deref().and_then(database_index).into()),
    job("DerivedExitCode", 15, |job, line| line.exit(job.derived_exit, 0xff)),
    both("Elapsed", 10, |line| duration(line.elapsed())),
    both("ElapsedRaw", 10, |line| line.elapsed().into()),
    both("Eligible", 19, |line| line.time(line.either(|job| job.eligible_time, |step| step.start_time))),
    both("End", 19, |line| line.time(line.either(|job| job.end_time, |step| step.end_time))),
    job("Exclusive", 14, |job, _| job.exclusive.as_ref().into()).since(26, 5),
    both("ExitCode", 8, |line| line.exit_code()),
    job("Extra", 14, |job, _| job.extra.as_ref().into()).since(23, 2),
    job("FailedNode", 8, |job, _| job.failed_node.as_ref().into()).since(23, 2),
    job("Flags", 19, |_, line| line.flags()),
    job("GID", 6, |job, line| number(job.group.as_ref().and_then(|name| line.look.group_ids.get(name).copied()), "a past job's GID")),
    job("Group", 9, |job, _| job.group.as_ref().into()),
    both("JobID", -12, |line| line.id()),
    both("JobIDRaw", -12, |line| line.with_step(line.job.raw_id.to_string())),
    both("JobName", 10, |line| line.either(|job| &job.name, |step| &step.name).into()),
    step("Layout", 9, |step, _| step.distribution.as_deref().unwrap_or("Unknown").into()),
    job("Licenses", 10, |job, _| job.licenses.as_ref().into()).since(23, 2),
    step("MaxDiskRead", 12, |step, line| line.disk(count_of(&step.usage_in.max, "fs/disk"))),
    step("MaxDiskReadNode", 15, |step, _| node_of(&step.usage_in.max, "fs/disk")),
    step("MaxDiskReadTask", 15, |step, _| rank_of(&step.usage_in.max, "fs/disk")),
    step("MaxDiskWrite", 12, |step, line| line.disk(count_of(&step.usage_out.max, "fs/disk"))),
    step("MaxDiskWriteNode", 16, |step, _| node_of(&step.usage_out.max, "fs/disk")),
    step("MaxDiskWriteTask", 16, |step, _| rank_of(&step.usage_out.max, "fs/disk")),
    step("MaxPages", 8, |step, line| line.amount(count_of(&step.usage_in.max, "pages"))),
    step("MaxPagesNode", 12, |step, _| node_of(&step.usage_in.max, "pages")),
    step("MaxPagesTask", 14, |step, _| rank_of(&step.usage_in.max, "pages")),
    step("MaxRSS", 10, |step, line| line.amount(count_of(&step.usage_in.max, "mem"))),
    step("MaxRSSNode", 10, |step, _| node_of(&step.usage_in.max, "mem")),
    step("MaxRSSTask", 10, |step, _| rank_of(&step.usage_in.max, "mem")),
    step("MaxVMSize", 10, |step, line| line.amount(count_of(&step.usage_in.max, "vmem"))),
    step("MaxVMSizeNode", 14, |step, _| node_of(&step.usage_in.max, "vmem")),
    step("MaxVMSizeTask", 14, |step, _| rank_of(&step.usage_in.max, "vmem")),
    job("McsLabel", 12, |job, _| job.mcs_label.as_ref().into()),
    step("MinCPU", 10, |step, _| count_of(&step.usage_in.min, "cpu").map(whole_seconds).into()),
    step("MinCPUNode", 10, |step, _| node_of(&step.usage_in.min, "cpu")),
    step("MinCPUTask", 10, |step, _| rank_of(&step.usage_in.min, "cpu")),
    both("NCPUS", 10, |line| line.allocated_cpus()),
    both("NNodes", 8, |line| line.node_count(line.job.node_count.map(u64::from).or(line.job.tres_requested.nodes())).into()),
    both("NodeList", 15, |line| line.either(|job| &job.nodes, |step| &step.nodes).as_deref().unwrap_or("None assigned").into()),
    step("NTasks", 8, |step, _| step.tasks.into()),
    both("OriginalSLUID", 14, |line| line.job.original_sluid.clone().map(Cell::Whole).into()).since(26, 5),
    job("OverSubscribe", 14, |job, _| job.oversubscribe.as_ref().into()).since(26, 5),
    job("Partition", 10, |job, _| job.partition.as_str().into()),
    job("Planned", 10, |_, line| duration(line.planned())).since(23, 2),
    job("PlannedCPU", 10, |_, line| duration(line.planned_cpu())).since(23, 2),
    job("PlannedCPURAW", 13, |_, line| (line.planned_cpu() as u32).into()).since(23, 2),
    job("Priority", 10, |job, _| job.priority.into()),
    job("QOS", 10, |job, _| job.qos.as_deref().unwrap_or("Unknown").into()),
    job("QOSRAW", 6, |job, line| number(job.qos.as_ref().and_then(|name| line.look.qos_ids.get(name).copied()), "the number of a deleted QOS")),
    job("QOSREQ", 10, |job, _| job.qos_requested.as_ref().into()).since(24, 11),
    job("Reason", 22, |job, _| job.reason.as_deref().unwrap_or("None").into()),
    both("ReqCPUFreq", 10, |line| requested_frequency(line.step.and_then(|step| step.max_cpu_frequency.as_ref()))),
    both("ReqCPUFreqGov", 13, governor),
    both("ReqCPUFreqMax", 13, |line| requested_frequency(line.step.and_then(|step| step.max_cpu_frequency.as_ref()))),
    both("ReqCPUFreqMin", 13, |line| requested_frequency(line.step.and_then(|step| step.min_cpu_frequency.as_ref()))),
    both("ReqCPUS", 8, |line| line.either(|job| job.cpus_requested.into(), |_| line.cpus().into())),
    job("ReqMem", 10, |job, line| line.size(job.tres_requested.get("mem").unwrap_or(0), Unit::Mega).into()),
    both("ReqNodes", 8, |line| line.size(line.node_count(line.job.tres_requested.nodes()), Unit::One).into()),
    job("ReqTRES", 10, |job, line| line.resources(&job.tres_requested)),
    job("Reservation", 20, |job, _| job.reservation.as_ref().into()),
    job("ReservationId", 8, |job, _| job.reservation_id.into()),
    job("Reserved", 10, |_, line| duration(line.planned())),
    job("ResvCPU", 10, |_, line| duration(line.planned_cpu())),
    job("ResvCPURAW", 10, |_, line| (line.planned_cpu() as u32).into()),
    job("ReqReservation", 20, |job, _| job.reservation_requested.as_ref().into()).since(25, 5),
    job("Restarts", 8, |job, _| job.restarts.into()).since(24, 11),
    job("SegmentSize", 11, |job, _| job.segment_size.into()).since(25, 5),
    both("SLUID", 14, |line| line.job.sluid.clone().map(Cell::Whole).into()).since(24, 11),
    both("Start", 19, |line| line.start()),
    both("State", 10, |line| line.state()),
    both("StdErr", 20, |line| line.file(line.either(|job| &job.error_pattern, |step| &step.error_pattern), &line.job.standard_error)).since(24, 5),
    both("StdIn", 20, |line| line.file(line.either(|job| &job.input_pattern, |step| &step.input_pattern), &line.job.standard_input)).since(24, 5),
    both("StdOut", 20, |line| line.file(line.either(|job| &job.output_pattern, |step| &step.output_pattern), &line.job.standard_output)).since(24, 5),
    both("Submit", 19, |line| line.time(line.either(|job| Some(job.submit_time), |step| step.start_time))),
    both("SubmitLine", 20, submit_line),
    both("Suspended", 10, |line| duration(line.either(|job| job.suspended, |step| step.suspended).as_secs())),
    job("SystemComment", 15, |job, _| job.system_comment.as_ref().into()),
    both("SystemCPU", 10, |line| line.cpu_time(|step| step.system_cpu_time)),
    both("Timelimit", 10, |line| line.time_limit(|limit| limit.to_string())),
    both("TimelimitRaw", 10, |line| line.time_limit(|limit| limit.as_mins().to_string())),
    both("TotalCPU", 10, |line| line.cpu_time(|step| step.cpu_time)),
    step("TRESUsageInAve", 14, |step, line| line.measured(step.usage_in.average.iter())),
    step("TRESUsageInMax", 14, |step, line| line.measured(counts(&step.usage_in.max))),
    step("TRESUsageInMaxNode", 18, |step, _| nodes(&step.usage_in.max)),
    step("TRESUsageInMaxTask", 18, |step, _| ranks(&step.usage_in.max)),
    step("TRESUsageInMin", 14, |step, line| line.measured(counts(&step.usage_in.min))),
    step("TRESUsageInMinNode", 18, |step, _| nodes(&step.usage_in.min)),
    step("TRESUsageInMinTask", 18, |step, _| ranks(&step.usage_in.min)),
    step("TRESUsageInTot", 14, |step, line| line.measured(step.usage_in.total.iter())),
    step("TRESUsageOutAve", 15, |step, line| line.measured(step.usage_out.average.iter())),
    step("TRESUsageOutMax", 15, |step, line| line.measured(counts(&step.usage_out.max))),
    step("TRESUsageOutMaxNode", 19, |step, _| nodes(&step.usage_out.max)),
    step("TRESUsageOutMaxTask", 19, |step, _| ranks(&step.usage_out.max)),
    step("TRESUsageOutMin", 15, |step, line| line.measured(counts(&step.usage_out.min))),
    step("TRESUsageOutMinNode", 19, |step, _| nodes(&step.usage_out.min)),
    step("TRESUsageOutMinTask", 19, |step, _| ranks(&step.usage_out.min)),
    step("TRESUsageOutTot", 15, |step, line| line.measured(step.usage_out.total.iter())),
    job("UID", 6, |job, line| job.user.as_ref().and_then(|name| line.look.user_ids.get(name).copied()).into()),
    job("User", 9, |job, _| job.user.as_ref().into()),
    both("UserCPU", 10, |line| line.cpu_time(|step| step.user_cpu_time)),
    job("WCKey", 10, |job, _| wckey(job).into()),
    job("WCKeyID", 10, |job, _| number(job.wckey.is_none().then_some(0), "a job's WCKeyID")),
    job("WorkDir", 20, |job, _| job.working_directory.as_ref().into()),
];

const fn job(
    name: &'static str,
    width: i32,
    value: fn(&JobRecord, &Line) -> Cell,
) -> Field<Source> {
    Field::new(name, name, Source::Job(value)).width(width)
}

const fn step(name: &'static str, width: i32, value: fn(&Step, &Line) -> Cell) -> Field<Source> {
    Field::new(name, name, Source::Step(value)).width(width)
}

const fn both(name: &'static str, width: i32, value: fn(&Line) -> Cell) -> Field<Source> {
    Field::new(name, name, Source::Both(value)).width(width)
}

/// The names of the fields that this release's slurmrestd gives.
pub fn served(release: Release) -> impl Iterator<Item = &'static str> {
    let names = all(release).map(|field| field.name);
    names.filter(move |name| !NEVER_GIVEN.contains(name) && !is_given_later(name, release))
}

/// Reads a format, in which `ALL` stands for every field.
pub fn columns(format: &str, release: Release, style: Style) -> Result<Columns<Source>> {
    let mut columns: Vec<Column<Source>> = Vec::new();
    let items = format.split(',').map(str::trim_start);
    for item in items.filter(|item| !item.is_empty()) {
        let (name, width) = item.split_at(item.find('%').unwrap_or(item.len()));
        let names = if "ALL".starts_with(&name.to_uppercase()) {
            all(release).map(|field| field.name).collect()
        } else {
            vec![name]
        };
        for name in names {
            let mut column = Column::parse(&format!("{name}{width}"), FIELDS, release)
                .filter(|column| exists(column.field, release))
                .with_context(|| format!("Invalid field requested: \"{name}\""))?;
            if width == "%0" || width == "%" {
                column.width = 0;
            }
            // A field that is listed twice has one width: the last that was given.
            let heading = column.heading;
            for earlier in columns.iter_mut().filter(|other| other.heading == heading) {
                if width.is_empty() {
                    column.width = earlier.width;
                }
                earlier.width = column.width;
            }
            columns.push(column);
        }
    }
    Ok(Columns { columns, style })
}

pub fn cell(field: &Field<Source>, line: &Line) -> Cell {
    if is_given_later(field.name, line.look.release) {
        report::not_given(format_args!("{} on this release", field.name));
        return Cell::default();
    }
    match (field.value, line.step) {
        (Source::Job(value), None) => value(line.job, line),
        (Source::Step(value), Some(step)) => value(step, line),
        (Source::Both(value), _) => value(line),
        _ => Cell::default(),
    }
}

fn all(release: Release) -> impl Iterator<Item = &'static Field<Source>> {
    FIELDS.iter().filter(move |field| exists(field, release))
}

fn exists(field: &Field<Source>, release: Release) -> bool {
    field.exists_in(release) && (release < Release::new(23, 2) || !RENAMED.contains(&field.name))
}

fn is_given_later(name: &str, release: Release) -> bool {
    (GIVEN_LATE.iter()).any(|&(late, first)| late == name && release < first)
}

fn number(known: Option<u32>, what: &str) -> Cell {
    if known.is_none() {
        report::not_given(what);
    }
    known.into()
}

fn whole_seconds(milliseconds: u64) -> Cell {
    cpu_time(Duration::from_secs(milliseconds / 1000))
}

/// Slurm records 0 for the governor where it does for the frequencies.
fn governor(line: &Line) -> Cell {
    requested_frequency(line.step.and_then(|step| {
        let zero = (step.max_cpu_frequency.as_ref()).filter(|frequency| *frequency == "0");
        step.cpu_governor.as_ref().or(zero)
    }))
}

fn container(line: &Line) -> Cell {
    if line.step.is_some() && line.job.container.is_some() {
        report::not_given("a step's container");
    }
    line.either(|job| job.container.as_ref(), |_| None).into()
}

fn submit_line(line: &Line) -> Cell {
    let text = line.either(|job| &job.submit_line, |step| &step.submit_line);
    let is_of_srun = (line.step).is_some_and(|step| step.id.starts_with(char::is_numeric));
    if text.is_none() && is_of_srun {
        report::not_given("a step's SubmitLine");
    }
    text.as_ref().into()
}
