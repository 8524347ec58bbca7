//! The controller's jobs.

pub(crate) mod allocations;
pub(crate) mod control;
mod details;
mod output;
mod owners;
mod read;
mod status;
pub(crate) mod submit;
pub(crate) mod update;

pub(crate) use details::frequency;
pub(crate) use output::{
    OutputNames, has_unclear_path, sends_unclear_paths, set_task_in_output_paths,
    set_user_in_output_paths, settle_by_likeliest_names, settle_by_typed_names,
};
pub(crate) use owners::association_user;
pub(crate) use read::{JobRow, by_number, list, listing_route};
pub(crate) use status::{WireExit, WireState, job_id};
pub(crate) use submit::submit;
