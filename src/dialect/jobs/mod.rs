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
