use anyhow::Result;
use slurmrest::{
    accounting::FoundJob,
    model::{Gres, Job, JobId, JobRecord, Step, Timestamp},
};

use super::columns::{label, owner, states};
use crate::{
    context::Context,
    output::{self, Table, local, optional, tres},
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
    let now = Timestamp::now();
    let row = |part: &FoundJob| match (&part.controller, last_run(part)) {
        (Some(job), _) => [
            label(job),
            part.name.clone(),
            states(job),
            optional(part.exit),
            job.run_time(now).to_string(),
            optional(job.nodes.as_ref()),
            optional(job.reason.as_ref()),
        ],
        (None, run) => [
            part.id.to_string(),
            part.name.clone(),
            part.state.to_string(),
            optional(part.exit),
            optional(run.map(|run| run.elapsed)),
            optional(run.and_then(|run| run.nodes.as_ref())),
            "-".into(),
        ],
    };
    let titles = ["ID", "NAME", "STATE", "EXIT", "TIME", "NODES", "REASON"];
    Table::new(titles, parts.iter().map(row))
}

fn from_controller(job: &Job, failed_step: Option<String>) -> Table {
    let gres = |gres: &Gres| (!gres.is_empty()).then(|| gres.to_string());
    let siblings = (!job.siblings.is_empty()).then(|| output::list(&job.siblings));
    let run_time = job.start_time.map(|_| job.run_time(Timestamp::now()));
    let allocated = job.nodes.as_ref().map(|_| tres(&job.tres_allocated));
    known_properties([
        ("Id", Some(label(job))),
        ("Name", Some(job.name.clone())),
        ("State", Some(states(job))),
        ("Taken by cluster", siblings),
        ("Reason", job.reason_details.clone().or(job.reason.clone())),
        ("Exit code:signal", text(job.exit)),
        ("Failed step", failed_step),
        ("User", Some(owner(job))),
        ("Group", job.group.clone()),
        ("Account", job.account.clone()),
        ("Partition", Some(job.partition.clone())),
        ("QOS", job.qos.clone()),
        ("WCKey", job.wckey.clone()),
        ("Reservation", job.reservation.clone()),
        ("Priority", text(job.priority)),
        ("Nice", text((job.nice != 0).then_some(job.nice))),
        ("Dependency", job.dependency.clone()),
        ("Restarts", text((job.restarts > 0).then_some(job.restarts))),
        ("Submitted", job.submit_time.map(local)),
        ("Expected start", job.expected_start_time.map(local)),
        ("Started", job.start_time.map(local)),
        ("Ended", job.end_time.map(local)),
        ("Run time", text(run_time)),
        ("Time limit", text(job.time_limit)),
        ("Requested", Some(tres(&job.tres_requested))),
        ("Allocated", allocated),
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
    ])
}

/// For a job that the controller has purged.
fn from_accounting(run: &JobRecord, failed_step: Option<String>) -> Table {
    known_properties([
        ("Id", Some(run.id.to_string())),
        ("Name", Some(run.name.clone())),
        ("State", Some(run.state.to_string())),
        ("Cluster", Some(run.cluster.clone())),
        ("Exit code:signal", text(run.exit)),
        ("Failed step", failed_step),
        ("Cancelled by", run.cancelled_by.clone()),
        ("User", run.user.clone()),
        ("Account", run.account.clone()),
        ("Partition", Some(run.partition.clone())),
        ("QOS", run.qos.clone()),
        ("Submitted", Some(local(run.submit_time))),
        ("Started", run.start_time.map(local)),
        ("Ended", run.end_time.map(local)),
        ("Run time", Some(run.elapsed.to_string())),
        ("Time limit", text(run.time_limit)),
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
    let known = |(name, value): (_, Option<String>)| Some((name, value?));
    Table::properties(properties.into_iter().filter_map(known))
}

fn text(value: Option<impl ToString>) -> Option<String> {
    value.as_ref().map(ToString::to_string)
}
