//! Filters that Slurm declares, but ignores or misreads. Each is applied here, or refused.

use serde_json::Value;

use super::{
    draft::{Draft, items},
    filter,
};
use crate::{Client, Error, Result, compat, model::ApiVersion};

/// Each upper bound of `slurmdb/jobs`, with the lower bound without which it is ignored.
const BOUNDS: [(&str, &str); 3] = [
    ("cpus_max", "cpus_min"),
    ("nodes_max", "nodes_min"),
    ("timelimit_max", "timelimit_min"),
];

/// Refuses a query to which Slurm would give a wrong answer.
pub(super) fn check(draft: &Draft) -> Result<()> {
    for (key, values) in &draft.query {
        if values.iter().any(|value| filter::is_blank_text(value)) {
            return Err(filter::empty(key));
        }
    }
    let route = draft.route();
    if route.contains("slurmdb/association") {
        require_numbers(draft, "qos", "QOS ids, as `get_db_qos` gives them")?;
        require_numbers(draft, "default_qos", "QOS ids, as `get_db_qos` gives them")?;
    }
    if route != "GET slurmdb/jobs" {
        return Ok(());
    }
    require_numbers(draft, "reason", "the numbers of Slurm's `job_state_reason`")?;
    if draft.has("exit_code") {
        return Err(Error::unsupported(
            "slurmdbd ignores the filter `exit_code`; leave it out, and pick from the reply",
        ));
    }
    for (upper, lower) in BOUNDS {
        if draft.has(upper) && draft.values(lower).all(|value| value == "0") {
            return Err(Error::invalid_input(format!(
                "slurmdbd ignores `{upper}` unless `{lower}` is at least 1; set that too"
            )));
        }
    }
    Ok(())
}

/// Adds what this release needs in order to answer the query as it is meant, or refuses it.
pub(super) async fn adapt_to_release(client: &Client, draft: &mut Draft) -> Result<()> {
    if let Some((switch, _)) = draft.query.iter().find(|(key, _)| key.contains(' '))
        && !client.has_association_switches().await?
    {
        return Err(Error::unsupported(format!(
            "this slurmrestd ignores the switch `{switch}`; a later Slurm fixes this"
        )));
    }
    if draft.route() == "DELETE slurm/job/{}" {
        report_refused_signal(client, draft).await?;
    }
    let has_switch = draft.query.iter().any(|(_, values)| values == &["true"]);
    let names_scheduler = (draft.query.iter()).any(|(key, _)| key.starts_with("schedule"));
    if draft.route() == "GET slurmdb/jobs"
        && draft.version()?.has(compat::SEARCH_SWITCH_CLEARS_DEFAULTS)
        && has_switch
        && !names_scheduler
        && (client.server().await?.release).has(compat::SEARCH_NEEDS_SCHEDULER_UNSET)
    {
        draft
            .query
            .push(("scheduler_unset".into(), vec!["true".into()]));
    }
    Ok(())
}

/// From 24.11, v0.0.40 and v0.0.41 answer a refused signal with a success. v0.0.42 takes the same
/// request, and reports it.
async fn report_refused_signal(client: &Client, draft: &mut Draft) -> Result<()> {
    let version = draft.version()?;
    if version.has(compat::BULK_SIGNAL) && !version.has(compat::SIGNAL_REPORTS_BY_JOB) {
        let offered = client.current_server().await?.versions();
        if offered.contains(&version) && offered.contains(&ApiVersion::V42) {
            draft.path = "slurm/v0.0.42/job/{}".into();
        }
    }
    Ok(())
}

/// Whether [`apply`] has anything to do.
pub(super) fn has_local_filter(draft: &Draft) -> bool {
    match draft.route().as_str() {
        "GET slurm/shares" => !draft.query.is_empty(),
        "GET slurmdb/jobs" => draft.has("reservation"),
        _ => false,
    }
}

/// Removes from a reply the rows that Slurm should have left out.
pub(super) fn apply(draft: &Draft, reply: &mut Value) {
    let passes = |key, name: &Value| {
        let name = name.as_str().unwrap_or_default();
        !draft.has(key)
            || draft
                .values(key)
                .any(|value| value.eq_ignore_ascii_case(name))
    };
    // As in sshare, `users` removes the rows of other users, and no account's.
    if let Some(Value::Array(shares)) = reply.pointer_mut("/shares/shares") {
        shares.retain(|share| {
            if items(&share["type"]).iter().any(|kind| kind == "USER") {
                passes("users", &share["name"]) && passes("accounts", &share["parent"])
            } else {
                passes("accounts", &share["name"])
            }
        });
    }
    // slurmdbd drops this filter if it knows none of the names.
    if let Some(Value::Array(jobs)) = reply.get_mut("jobs") {
        jobs.retain(|job| passes("reservation", &job["reservation"]["name"]));
    }
}

fn require_numbers(draft: &Draft, key: &str, what: &str) -> Result<()> {
    match draft
        .values(key)
        .find(|value| value.parse::<u32>().is_err())
    {
        Some(name) => Err(Error::invalid_input(format!(
            "Slurm would misread {name:?} in the filter `{key}`, which takes {what}"
        ))),
        None => Ok(()),
    }
}
