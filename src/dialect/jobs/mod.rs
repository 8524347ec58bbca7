//! The controller's jobs.

mod read;
mod status;

pub(crate) use read::{JobRow, by_number, list};
pub(crate) use status::{WireExit, WireState, job_id};
