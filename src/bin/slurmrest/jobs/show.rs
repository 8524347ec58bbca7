use anyhow::Result;
use slurmrest::{
    accounting::FoundJob,
    model::{Gres, Job, JobId, JobRecord, Step, Timestamp},
};

use super::columns::{label, owner, states};
use crate::{
    accounting::local,
    context::Context,
    output::{self, Table, optional, tres},
};

pub async fn job(context: &Context, id: JobId) -> Result<()> {
    let found = context.client().await?.find_job(id).await?;
    if found.iter().all(|part| part.controller.is_none()) {
        output::note("this comes from accounting; the controller did not return the job");
    } else if found.iter().any(|part| part.runs.is_none()) {
        output::note("accounting cannot be asked, so earlier runs and tasks may be missing");
    }
    if let Some(hint) = found.iter().find_map(|part| part.exit?.explanation()) {
        output::note(hint);
    }
    context.show(&found[..], |found| {
        let details = match found {
            [only] => {
                let step = only.failed_step.as_ref().map(Step::to_string);
                match &only.controller {
                    Some(job) => Some(from_controller(job, step)),
                    None => last_run(only).map(|run| from_accounting(run, step)),
                }
            }
            _ => None,
        };
        details.unwrap_or_else(|| table(found))
    })
}

/// The tasks of an array, or the components of a heterogeneous job.
fn table(parts: &[FoundJob]) -> Table {
    let row = |part: &FoundJob| {
        let (job, run) = (part.controller.as_ref(), last_run(part));
        let time = job
            .map(|job| job.run_time(Timestamp::now()))
            .or(run.map(|run| run.elapsed));
        [
            job.map_or_else(|| part.id.to_string(), label),
            part.name.clone(),
            job.map_or_else(|| part.state.to_string(), states),
            optional(part.exit),
            optional(time),
            optional(job.map_or(run.and_then(|run| run.nodes.as_ref()), |job| {
                job.nodes.as_ref()
            })),
            optional(job.and_then(|job| job.reason.as_ref())),
        ]
    };
    Table::new(
        ["ID", "NAME", "STATE", "EXIT", "TIME", "NODES", "REASON"],
        parts.iter().map(row),
    )
}

fn from_controller(job: &Job, failed_step: Option<String>) -> Table {
    let gres = |gres: &Gres| (!gres.is_empty()).then(|| gres.to_string());
    let properties = [
        ("Id", Some(label(job))),
        ("Name", Some(job.name.clone())),
        ("State", Some(states(job))),
        (
            "Taken by cluster",
            (!job.siblings.is_empty()).then(|| output::list(&job.siblings)),
        ),
        ("Reason", job.reason_details.clone().or(job.reason.clone())),
        ("Exit code:signal", job.exit.map(|exit| exit.to_string())),
        ("Failed step", failed_step),
        ("User", Some(owner(job))),
        ("Group", job.group.clone()),
        ("Account", job.account.clone()),
        ("Partition", Some(job.partition.clone())),
        ("QOS", job.qos.clone()),
        ("WCKey", job.wckey.clone()),
        ("Reservation", job.reservation.clone()),
        ("Priority", job.priority.map(|it| it.to_string())),
        ("Nice", (job.nice != 0).then(|| job.nice.to_string())),
        ("Dependency", job.dependency.clone()),
        (
            "Restarts",
            (job.restarts > 0).then(|| job.restarts.to_string()),
        ),
        ("Submitted", time(job.submit_time)),
        ("Expected start", time(job.expected_start_time)),
        ("Started", time(job.start_time)),
        ("Ended", time(job.end_time)),
        (
            "Run time",
            job.start_time
                .map(|_| job.run_time(Timestamp::now()).to_string()),
        ),
        ("Time limit", job.time_limit.map(|limit| limit.to_string())),
        ("Requested", Some(tres(&job.tres_requested))),
        (
            "Allocated",
            job.nodes.as_ref().map(|_| tres(&job.tres_allocated)),
        ),
        ("GRES requested", gres(&job.gres_requested)),
        ("GRES allocated", gres(&job.gres_allocated)),
        ("Nodes", job.nodes.clone()),
        ("Planned nodes", job.planned_nodes.clone()),
        ("Constraint", job.constraint.clone()),
        ("Licences", job.licenses.clone()),
        ("Command", job.command.clone()),
        ("Directory", job.working_directory.clone()),
        ("Output", job.standard_output.clone()),
        ("Errors", job.standard_error.clone()),
        ("Comment", job.comment.clone()),
        ("Admin comment", job.admin_comment.clone()),
    ];
    known_properties(properties)
}

/// For a job that the controller has purged.
fn from_accounting(run: &JobRecord, failed_step: Option<String>) -> Table {
    known_properties([
        ("Id", Some(run.id.to_string())),
        ("Name", Some(run.name.clone())),
        ("State", Some(run.state.to_string())),
        ("Cluster", Some(run.cluster.clone())),
        ("Exit code:signal", run.exit.map(|exit| exit.to_string())),
        ("Failed step", failed_step),
        ("Cancelled by", run.cancelled_by.clone()),
        ("User", run.user.clone()),
        ("Account", run.account.clone()),
        ("Partition", Some(run.partition.clone())),
        ("QOS", run.qos.clone()),
        ("Submitted", time(Some(run.submit_time))),
        ("Started", time(run.start_time)),
        ("Ended", time(run.end_time)),
        ("Run time", Some(run.elapsed.to_string())),
        ("Time limit", run.time_limit.map(|limit| limit.to_string())),
        ("Requested", Some(tres(&run.tres_requested))),
        ("Allocated", Some(tres(&run.tres_allocated))),
        ("Nodes", run.nodes.clone()),
        ("Directory", run.working_directory.clone()),
        ("Output", run.standard_output.clone()),
        ("Errors", run.standard_error.clone()),
        ("Comment", run.comment.clone()),
    ])
}

fn last_run(job: &FoundJob) -> Option<&JobRecord> {
    job.runs.as_ref()?.last()
}

fn known_properties<const N: usize>(properties: [(&str, Option<String>); N]) -> Table {
    Table::properties(
        properties
            .into_iter()
            .filter_map(|(name, value)| value.map(|value| (name, value))),
    )
}

fn time(time: Option<Timestamp>) -> Option<String> {
    time.map(local)
}
