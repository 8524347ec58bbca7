//! Repairs of what was written by hand: all of v0.0.37 and v0.0.38, and the routes of v0.0.39.

use anyhow::{Context, Result};
use heck::ToUpperCamelCase;

use super::Repair;
use crate::codegen::api::Shape::{Float, Integer, Text};
use crate::codegen::api::{Api, Shape};

pub const REPAIRS: &[Repair] = &[
    Repair {
        name: "envelope",
        reason: "`meta` and `errors` are often undeclared, and errors have more keys than declared.",
        versions: 37..=39,
        apply: envelope,
    },
    Repair {
        name: "cluster_list",
        reason: "A list of clusters is declared as one cluster, and its TRES as replies.",
        versions: 37..=38,
        apply: cluster_list,
    },
    Repair {
        name: "upper_case_tres",
        reason: "The list declared as `tres` is called `TRES`.",
        versions: 37..=39,
        apply: |api| {
            let tres = Shape::list(api.find("Tres")?);
            ["DbTresResponse", "DbConfigResponse"]
                .iter()
                .try_for_each(|reply| {
                    api.remove(&format!("{reply}.tres"))?;
                    api.set(&format!("{reply}.TRES"), tres.clone())
                })
        },
    },
    Repair {
        name: "upper_case_qos",
        reason: "The list declared as `qos` is called `QOS`.",
        versions: 37..=38,
        apply: |api| {
            api.rename("DbQosResponse.qos", "QOS")?;
            api.rename("DbConfigResponse.qos", "QOS")
        },
    },
    Repair {
        name: "database_bodies",
        reason: "Bodies are undeclared or wrong. Each write takes what the same route returns.",
        versions: 37..=39,
        apply: database_bodies,
    },
    Repair {
        name: "removed_names",
        reason: "Deletions list what they removed, under undeclared keys.",
        versions: 37..=39,
        apply: removed_names,
    },
    Repair {
        name: "environment_map",
        reason: "A job's environment is declared as any object, but maps names to strings.",
        versions: 37..=38,
        apply: |api| api.set("JobDescription.environment", Shape::map(Text)),
    },
    Repair {
        name: "numbers_declared_as_strings",
        reason: "Ids, counts and frequencies arrive as integers.",
        versions: 37..=38,
        apply: numbers_declared_as_strings,
    },
    Repair {
        name: "undeclared_keys",
        reason: "The daemon sends keys that the specification lacks.",
        versions: 37..=38,
        apply: undeclared_keys,
    },
    Repair {
        name: "mistakes_of_v37",
        reason: "Some lists are declared as objects and the reverse, and a QOS has no name.",
        versions: 37..=37,
        apply: mistakes_of_v37,
    },
    Repair {
        name: "mistakes_of_v38",
        reason: "An association lacks most limits and misspells `qos`, and other keys are missing.",
        versions: 38..=38,
        apply: mistakes_of_v38,
    },
    Repair {
        name: "job_write_results",
        reason: "Submitting and updating a job return undeclared keys.",
        versions: 39..=39,
        apply: |api| {
            api.set_each("JobSubmitResponse.result", "error_code job_id", Integer)?;
            api.set_each(
                "JobSubmitResponse.result",
                "error job_submit_user_msg step_id",
                Text,
            )?;
            api.set("PostJobResponse.job_id", Integer)?;
            api.set_each("PostJobResponse", "job_submit_user_msg step_id", Text)
        },
    },
];

fn envelope(api: &mut Api) -> Result<()> {
    let error = Shape::record("ErrorEntry", []);
    let warning = Shape::record("Warning", [("description", Text), ("source", Text)]);
    for operation in &mut api.operations {
        let fields = operation
            .reply
            .fields_at(&[])
            .context("a reply is no object")?;
        fields.insert("meta".into(), Shape::record("Meta", []));
        fields.insert("errors".into(), Shape::list(error.clone()));
        if api.version == 39 {
            fields.insert("warnings".into(), Shape::list(warning.clone()));
        }
    }
    api.set_each("Meta", "Slurm.release plugin.name plugin.type", Text)?;
    api.set_each("Meta.Slurm.version", "major micro minor", Integer)?;
    api.set_each("ErrorEntry", "description error source", Text)?;
    api.set("ErrorEntry.error_number", Integer)?;
    match api.version {
        39 => api.set_each("Meta", "client.source plugin.data_parser", Text),
        _ => api.set_each("ErrorEntry", "errno error_code", Integer),
    }
}

fn cluster_list(api: &mut Api) -> Result<()> {
    let mut fields = api.find("DbClustersResponse")?.content();
    for key in fields.keys() {
        api.remove(&format!("DbClustersResponse.{key}"))?;
    }
    fields.insert("tres".into(), Shape::list(api.find("Tres")?));
    let clusters = Shape::list(Shape::Record(Some("Cluster".into()), fields));
    api.set("DbClustersResponse.clusters", clusters.clone())?;
    api.set("DbConfigResponse.clusters", clusters)
}

fn database_bodies(api: &mut Api) -> Result<()> {
    let mut reads = api.clone();
    for operation in &mut api.operations {
        if operation.family == "slurmdb" && operation.method == "post" {
            let route = operation.route.to_upper_camel_case();
            let content = reads.find(&format!("Db{route}Response"))?.content();
            operation.body = Some(Shape::Record(Some(format!("Db{route}Request")), content));
        }
    }
    Ok(())
}

fn removed_names(api: &mut Api) -> Result<()> {
    let names = Shape::list(Text);
    let accounts = match api.version {
        39 => "DeleteDbAccountResponse.removed_accounts",
        _ => "DeleteDbAccountResponse.removed_associations",
    };
    if api.version == 37 {
        api.set(
            "DeleteDbAssociationResponse.removed_associations",
            names.clone(),
        )?;
    }
    [
        accounts,
        "DeleteDbClusterResponse.deleted_clusters",
        "DeleteDbQosResponse.removed_qos",
        "DeleteDbUserResponse.removed_users",
        "DeleteDbWckeyResponse.deleted_wckeys",
    ]
    .iter()
    .try_for_each(|path| api.set(path, names.clone()))
}

fn numbers_declared_as_strings(api: &mut Api) -> Result<()> {
    let in_both = "core_spec cores_per_socket cpu_frequency_governor cpu_frequency_maximum \
        cpu_frequency_minimum cpus_per_task thread_spec";
    let in_v37 = "array_job_id array_max_tasks array_task_id association_id cpus deadline \
        delay_boot derived_exit_code group_id het_job_id het_job_offset job_id \
        last_sched_evaluation max_cpus max_nodes memory_per_cpu memory_per_node \
        minimum_cpus_per_node minimum_tmp_disk_per_node nice node_count priority restart_cnt \
        sockets_per_board sockets_per_node tasks tasks_per_board tasks_per_core tasks_per_socket \
        threads_per_core time_limit time_minimum user_id";
    if api.version == 37 {
        api.set_each("Job", in_v37, Integer)?;
        api.set("Job.billable_tres", Float)?;
    }
    api.set_each("Job", in_both, Integer)?;
    api.set("DbJob.allocation_nodes", Integer)?;
    api.set("Qos.id", Integer)
}

fn undeclared_keys(api: &mut Api) -> Result<()> {
    let tres = Shape::list(api.find("Tres")?);
    api.set_each(
        "Association.max.jobs.per",
        "accruing count submitted",
        Integer,
    )?;
    api.set("Association.usage.active_jobs", Integer)?;
    api.set("Association.usage.normalized_usage", Float)?;
    api.set("Association.usage.normalized_priority", Float)?;
    api.set("DbStats.rollups.total_cycles", Integer)?;
    api.set("Job.tasks_per_node", Integer)?;
    api.set_each("Node", "comment extra", Text)?;
    api.set("Node.last_busy", Integer)?;
    api.set("Partition.min nodes per job", Integer)?;
    api.set("Qos.limits.grace_time", Integer)?;
    let counts = "active_jobs.accruing active_jobs.count jobs.per.account jobs.per.user";
    api.set_each("Qos.limits.max", counts, Integer)?;
    api.set("Qos.limits.max.tres.total", tres)?;
    api.set("Step.nodes.list", Shape::list(Text))
}

fn mistakes_of_v37(api: &mut Api) -> Result<()> {
    let associations = Shape::list(api.find("AssociationShort")?);
    api.set("User.associations", associations)?;
    api.set("User.flags", Shape::list(Text))?;
    api.set_each("DbJob.het", "job_id job_offset", Integer)?;
    api.set("Qos.name", Text)?;
    let tres = Shape::list(api.find("Tres")?);
    api.set("Qos.limits.max.tres.minutes.per.qos", tres)?;
    api.set("NodeAllocation.cpus", Integer)?;
    api.set_each("NodeAllocation", "cores sockets", Shape::map(Text))?;
    let nodes = Shape::map(api.find("NodeAllocation")?);
    api.set("JobResources.allocated_nodes", nodes)
}

fn mistakes_of_v38(api: &mut Api) -> Result<()> {
    api.rename("Association.QOS", "qos")?;
    let numbers = "is_default max.jobs.accruing max.jobs.active max.jobs.total";
    api.set_each("Association", numbers, Integer)?;
    let tres = Shape::list(api.find("Tres")?);
    api.set_each("Association.max.tres.group", "active minutes", tres)?;
    api.set_each("Job", "group_name prefer", Text)?;
    api.set("JobResources.allocated_cores", Integer)?;
    let accounts = Shape::list(api.find("Account")?);
    api.set("Wckey.accounts", accounts)?;
    api.set(
        "Step.task",
        Shape::record("StepTask", [("distribution", Text)]),
    )
}
