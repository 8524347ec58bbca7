//! The controller's jobs.

pub(crate) mod control;
mod read;
mod status;
mod submit;

pub(crate) use read::{JobRow, by_number, list};
pub(crate) use status::{WireExit, WireState, job_id};
pub(crate) use submit::submit;

use crate::{model::ApiVersion, negotiate::Api};

/// Whether changes to jobs are spelt by release. If not, asking for it would waste a request.
pub(crate) fn depends_on_release(api: &Api) -> bool {
    api.newest("slurm") >= Some(ApiVersion::V39)
}

/// Newest first, but the versions that are fit before all others.
fn fit_first(
    is_fit: impl Fn(&ApiVersion) -> bool + Clone,
) -> impl Iterator<Item = ApiVersion> + Clone {
    ApiVersion::all()
        .rev()
        .filter(is_fit)
        .chain(ApiVersion::all().rev())
}
