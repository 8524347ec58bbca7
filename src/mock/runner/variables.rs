//! A script's environment: the job's own, what slurmd adds, and the way back to the mock.

use std::{collections::BTreeMap, env, ffi::OsString};

use super::{Surroundings, files::Spool};
use crate::{
    mock::{
        site::{Run, Script},
        wire::split_memory,
    },
    model::Timestamp,
};

/// What a job gets from this process where Slurm would load the user's login environment.
const LOGIN: [&str; 6] = ["HOME", "LANG", "LOGNAME", "PATH", "SHELL", "USER"];
/// The beginnings of names that slurmd keeps to itself, or that would lead a client astray.
const DROPPED: [&str; 7] = [
    "SLURM_GET_USER_ENV",
    "SLURM_RLIMIT_",
    "SLURM_UMASK",
    "SLURM_JWT",
    "SLURM_USER_NAME",
    "SLURM_CLUSTER",
    "SLURMRESTD_",
];

pub(super) fn of(
    run: &Run,
    script: &Script,
    surroundings: &Surroundings,
    spool: &Spool,
) -> BTreeMap<String, OsString> {
    let mut variables = BTreeMap::from([("TMPDIR".to_owned(), "/tmp".into())]);
    if script.environment.contains_key("SLURM_GET_USER_ENV") {
        let value = |name: &str| Some((name.to_owned(), env::var_os(name)?));
        variables.extend(LOGIN.into_iter().filter_map(value));
    }
    let own = (script.environment.iter())
        .filter(|(name, _)| !DROPPED.iter().any(|start| name.starts_with(start)));
    variables.extend(own.map(|(name, value)| (name.clone(), value.into())));
    for (names, value) in from_slurmd(run, surroundings) {
        for name in names.split(' ') {
            variables.extend(value.as_ref().map(|value| (name.into(), value.into())));
        }
    }
    variables.extend([
        ("SLURMRESTD_URL".into(), surroundings.url.as_str().into()),
        // In a file, so that a script that prints its environment does not print the token.
        ("SLURM_JWT_FILE".into(), spool.token().into()),
        ("SLURMREST_MOCK_JOB".into(), spool.folder().into()),
    ]);
    if let Some(commands) = &surroundings.commands {
        let rest = variables.remove("PATH").unwrap_or("/usr/bin:/bin".into());
        let path = OsString::from_iter([commands.as_os_str(), ":".as_ref(), &rest]);
        variables.insert("PATH".into(), path);
    }
    variables
}

/// Each value, if the job has it, with its names.
fn from_slurmd(run: &Run, surroundings: &Surroundings) -> Vec<(&'static str, Option<String>)> {
    macro_rules! table {
        ($($names:literal => $value:expr;)*) => {
            vec![$(($names, $value.map(|value| value.to_string()))),*]
        };
    }

    let job = &run.job;
    let nodes = run.hosts.len().max(1) as u32;
    let (array, task) = run.array();
    let shape = run.array_shape;
    let (per_cpu, per_node) = split_memory(job.memory);
    let is_positive = |count: &u64| *count > 0;
    table! {
        "ENVIRONMENT" => Some("BATCH");
        "SLURM_CLUSTER_NAME" => Some(&surroundings.cluster);
        "SLURM_JOB_ID SLURM_JOBID" => Some(job.raw_id);
        "SLURM_JOB_NAME" => Some(&job.name);
        "SLURM_JOB_USER" => job.user.as_ref();
        "SLURM_JOB_UID" => job.user_id;
        "SLURM_JOB_GID" => job.group_id;
        "SLURM_JOB_ACCOUNT" => job.account.as_ref();
        "SLURM_JOB_PARTITION" => Some(&job.partition);
        "SLURM_JOB_QOS" => job.qos.as_ref();
        "SLURM_JOB_RESERVATION" => job.reservation.as_ref();
        "SLURM_JOB_LICENSES" => job.licenses.as_ref();
        "SLURM_JOB_START_TIME" => job.start_time.map(Timestamp::unix);
        "SLURM_JOB_END_TIME" => run.time_limit_ends().map(Timestamp::unix);
        "SLURM_RESTART_COUNT" => Some(job.restarts.into()).filter(is_positive);
        "SLURM_JOB_NODELIST SLURM_NODELIST" => job.nodes.as_ref();
        "SLURM_JOB_NUM_NODES SLURM_NNODES" => Some(nodes);
        "HOSTNAME SLURMD_NODENAME SLURM_TOPOLOGY_ADDR" => job.batch_host.as_ref();
        "SLURM_TOPOLOGY_ADDR_PATTERN" => Some("node");
        "SLURM_GTIDS SLURM_LOCALID SLURM_NODEID SLURM_PROCID" => Some(0);
        "SLURM_CPUS_ON_NODE" => Some(job.cpus.div_ceil(nodes));
        "SLURM_JOB_CPUS_PER_NODE" => Some(spread(job.cpus, nodes));
        "SLURM_TASKS_PER_NODE" => Some(spread(job.tasks.unwrap_or(nodes), nodes));
        "SLURM_GPUS_ON_NODE" => Some(job.gpus().div_ceil(nodes.into())).filter(is_positive);
        "SLURM_MEM_PER_CPU" => per_cpu.filter(is_positive);
        "SLURM_MEM_PER_NODE" => per_node.filter(is_positive);
        "SLURM_ARRAY_JOB_ID" => task.map(|_| array);
        "SLURM_ARRAY_TASK_ID" => task;
        "SLURM_ARRAY_TASK_COUNT" => shape.map(|shape| shape.count);
        "SLURM_ARRAY_TASK_MIN" => shape.map(|shape| shape.first);
        "SLURM_ARRAY_TASK_MAX" => shape.map(|shape| shape.last);
        "SLURM_ARRAY_TASK_STEP" => shape.map(|shape| shape.step);
    }
}

/// A total over some nodes, as in `2(x3),1`.
fn spread(total: u32, nodes: u32) -> String {
    let (each, fuller) = (total / nodes, total % nodes);
    let groups = [(each.saturating_add(1), fuller), (each, nodes - fuller)];
    let parts = groups.iter().filter_map(|&(count, times)| match times {
        0 => None,
        1 => Some(count.to_string()),
        _ => Some(format!("{count}(x{times})")),
    });
    Vec::from_iter(parts).join(",")
}
