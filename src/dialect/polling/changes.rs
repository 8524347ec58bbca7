//! `jobs?update_time=`, which gives the whole list if any job has changed, and otherwise nothing.

use serde::Deserialize;

use crate::{
    Result, compat,
    dialect::{
        database_outage::only_unused_lookups_failed,
        diagnostics,
        jobs::{JobRow, listing_route},
        wire::{Number, record},
    },
    model::{ApiVersion, Job, Timestamp},
    server::Server,
    transport::{Call, Envelope, Request},
};

/// Every job, or `None` if the last change was in a second before `since`.
pub(crate) fn jobs_changed_since<T: From<Job> + Send + 'static>(
    server: &Server,
    since: Option<Timestamp>,
) -> Result<Call<Option<Vec<T>>>> {
    let (version, mut request) = listing_route(server)?;
    if let Some(since) = since {
        request = if_changed_since(version, request, since.unix());
    }
    let release = server.release;
    let read = move |listing: Listing, envelope: &Envelope| {
        // From v0.0.39 only this warning tells "no change" from an empty queue.
        let says_unchanged = |warning: &String| warning.starts_with("No job changes");
        let rows = listing.jobs.into_iter();
        let jobs = rows.filter_map(|row| row.into_model(release, version));
        (!envelope.warnings.iter().any(says_unchanged)).then(|| jobs.map(Into::into).collect())
    };
    let call = Call::object(request, read).if_unchanged(|| None);
    Ok(call.accept_errors_if(only_unused_lookups_failed))
}

/// Asks for a list only if something in it has changed since this Unix time.
pub(crate) fn if_changed_since(version: ApiVersion, request: Request, time: i64) -> Request {
    let is_date = version.has(compat::UPDATE_TIME_IS_DATE);
    let prefix = if is_date { "uts" } else { "" };
    request.query("update_time", format_args!("{prefix}{time}"))
}

/// The time on the controller's clock, which `update_time` and the times of jobs refer to.
pub(crate) fn controller_time(server: &Server) -> Result<Call<Option<Timestamp>>> {
    let (_, request) = diagnostics::route(server)?;
    Ok(Call::object(request, |diag: Diag, _| diag.now.timestamp()))
}

#[derive(Deserialize)]
struct Listing {
    jobs: Vec<JobRow>,
}

record! {
    struct Diag {
        now: Number = "statistics.req_time",
    }
}
