//! The metrics of jobs: in all, and by partition, user and account. They count as slurmctld's do.

use std::collections::{BTreeMap, HashSet};

use slurmrest::{
    model::{ArrayTasks, Hostlist, Job, JobFlag, JobState, Partition},
    store::Snapshot,
};

use super::page::{Groups, Page, Sum};

const STATES: [(&str, JobState); 11] = [
    ("bootfail", JobState::BootFail),
    ("cancelled", JobState::Cancelled),
    ("completed", JobState::Completed),
    ("deadline", JobState::Deadline),
    ("failed", JobState::Failed),
    ("node_failed", JobState::NodeFail),
    ("outofmemory", JobState::OutOfMemory),
    ("preempted", JobState::Preempted),
    ("running", JobState::Running),
    ("suspended", JobState::Suspended),
    ("timeout", JobState::Timeout),
];

const FLAGS: [(&str, JobFlag); 9] = [
    ("completing", JobFlag::Completing),
    ("configuring", JobFlag::Configuring),
    ("expediting", JobFlag::Expediting),
    ("fed_requeued", JobFlag::RequeueFederation),
    ("powerup_node", JobFlag::PowerUpNode),
    ("requeued", JobFlag::Requeued),
    ("resizing", JobFlag::Resizing),
    ("signaling", JobFlag::Signaling),
    ("stageout", JobFlag::StageOut),
];

const COUNTS: [Sum<Job>; 4] = [
    ("pending", "Pending jobs and array tasks", pending),
    (
        "hold",
        "Pending jobs and array tasks that are held",
        |job| pending(job) * u64::from(is_held(job)),
    ),
    ("started", "Jobs that are no longer pending", |job| {
        (job.state != JobState::Pending).into()
    }),
    ("finished", "Jobs that have ended", |job| {
        (job.state.has_ended() || job.end_time.is_some()).into()
    }),
];

const ALLOCATIONS: [Sum<Job>; 3] = [
    ("cpus_alloc", "CPUs that jobs hold", |job| job.cpus.into()),
    ("gpus_alloc", "GPUs that jobs hold", Job::gpus),
    ("memory_alloc", "Memory that jobs hold, in MiB", |job| {
        job.tres_allocated.memory().unwrap_or_default().mib()
    }),
];

pub fn add(page: &mut Page, jobs: &Snapshot<Job>, partitions: &[Partition]) {
    let all = Groups::all(jobs.iter());
    page.sum("slurm_jobs", "Jobs and array tasks", &all, tasks);
    add_group(page, "slurm_jobs", &all);

    let owner = |job: &Job| (job.user.clone()).or(job.user_id.map(|id| id.to_string()));
    let users = Groups::by("username", jobs.iter(), owner);
    let accounts = Groups::by("account", jobs.iter(), |job| job.account.as_deref());
    for (name, groups) in [("slurm_user_jobs", users), ("slurm_account_jobs", accounts)] {
        let help = "Jobs, with an array's pending tasks as one";
        page.sum(name, help, &groups, |_| 1);
        add_group(page, name, &groups);
    }

    let names = partitions.iter().map(|partition| &partition.name);
    let partitions = Groups::by("partition", jobs.iter(), |job| [first_partition(job)]);
    add_partitions(page, &partitions.including(names));
    add_pending_reasons(page, jobs);
}

fn add_group(page: &mut Page, prefix: &str, groups: &Groups<Job>) {
    let help = "Jobs that another cluster of the federation has taken";
    page.sum(&format!("{prefix}_revoked"), help, groups, |job| {
        is_revoked(job).into()
    });
    let mut sum = |name: &str, help: &str, of: &dyn Fn(&Job) -> u64| {
        page.sum(&format!("{prefix}_{name}"), help, groups, |job| {
            of(job) * u64::from(!is_revoked(job))
        });
    };
    for (name, state) in STATES {
        let help = format!("Jobs in the state {state}");
        sum(name, &help, &|job| (job.state == state).into());
    }
    for (name, flag) in FLAGS {
        let help = format!("Jobs with the flag {flag}");
        sum(name, &help, &|job| job.state_flags.contains(&flag).into());
    }
    for (name, help, count) in COUNTS {
        sum(name, help, &count);
    }
    for (name, help, amount) in ALLOCATIONS {
        sum(name, help, &|job| {
            amount(job) * u64::from(holds_resources(job))
        });
    }
    let name = format!("{prefix}_nodes_alloc");
    page.measure(&name, "Nodes that jobs hold some of", groups, nodes_in_use);
}

fn add_partitions(page: &mut Page, groups: &Groups<Job>) {
    let prefix = "slurm_partition_jobs";
    let help = "Jobs that are not over, with an array's pending tasks as one";
    page.sum(prefix, help, groups, |job| {
        let is_over = job.state.has_ended() && !job.state_flags.contains(&JobFlag::Completing);
        (!is_over && !is_revoked(job)).into()
    });
    add_group(page, prefix, groups);

    let name = format!("{prefix}_wait_part_node_limit");
    let help = "Jobs that wait because of the partition's limit on nodes";
    page.sum(&name, help, groups, |job| {
        (pending(job) > 0 && job.reason.as_deref() == Some("PartitionNodeLimit")).into()
    });

    let most_nodes = |jobs: &[&Job], includes_held: bool| {
        let is_counted = |job: &&&Job| pending(job) > 0 && (includes_held || !is_held(job));
        let needed = jobs.iter().filter(is_counted).map(|job| job.node_count);
        needed.max().unwrap_or(0).into()
    };
    let name = format!("{prefix}_min_job_nodes");
    let help = "The most nodes that one pending job needs";
    page.measure(&name, help, groups, |jobs| most_nodes(jobs, true));
    let (name, help) = (name + "_nohold", format!("{help}, of those not held"));
    page.measure(&name, &help, groups, |jobs| most_nodes(jobs, false));
}

fn add_pending_reasons(page: &mut Page, jobs: &Snapshot<Job>) {
    let mut counts = BTreeMap::<_, u64>::new();
    for job in jobs.iter().filter(|job| job.state == JobState::Pending) {
        let reason = job.reason.as_deref().unwrap_or("None");
        *counts.entry((first_partition(job), reason)).or_default() += tasks(job);
    }
    for ((partition, reason), count) in counts {
        let labels = vec![("partition", partition.into()), ("reason", reason.into())];
        let help = "Pending jobs and array tasks, by why they wait";
        page.set("slurm_jobs_pending_by_reason", help, labels, count as f64);
    }
}

/// A job that waits for several partitions counts in only one, so that their sums add up.
fn first_partition(job: &Job) -> &str {
    job.partition.split(',').next().unwrap_or_default()
}

fn tasks(job: &Job) -> u64 {
    job.array_tasks.as_ref().map_or(1, ArrayTasks::count)
}

fn pending(job: &Job) -> u64 {
    tasks(job) * u64::from(job.state == JobState::Pending)
}

fn is_held(job: &Job) -> bool {
    matches!(job.reason.as_deref(), Some("JobHeldUser" | "JobHeldAdmin"))
}

/// Such a job has the state of its run on the other cluster, whose own metrics count it.
fn is_revoked(job: &Job) -> bool {
    !job.siblings.is_empty() || job.state_flags.contains(&JobFlag::Revoked)
}

fn holds_resources(job: &Job) -> bool {
    matches!(job.state, JobState::Running | JobState::Suspended) && !is_revoked(job)
}

fn nodes_in_use(jobs: &[&Job]) -> u64 {
    /// Slurm's ceiling on the nodes of a cluster.
    const MAX_NODES: usize = 65_536;

    let running = jobs.iter().filter(|job| holds_resources(job));
    let lists: HashSet<&str> = running.filter_map(|job| job.nodes.as_deref()).collect();
    let mut nodes = HashSet::new();
    for list in lists
        .iter()
        .filter_map(|text| text.parse::<Hostlist>().ok())
    {
        nodes.extend(list.iter().take(MAX_NODES));
    }
    nodes.len() as u64
}
