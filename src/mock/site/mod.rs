//! A site: how it is described, and the state that it then has.

mod admission;
mod capture;
mod clock;
mod conf_lines;
mod controller;
mod database;
mod description;
mod file;
mod jobs;
pub(super) mod limits;
mod names;
mod sample;
mod settings;
mod size;
mod state;
mod workload;

pub(super) use admission::JobRequest;
pub use capture::{Captured, People, capture};
pub(super) use controller::{counts, hostlist_of, listed_nodes, reserve, total_tres};
pub(super) use database::{Database, Key};
pub(super) use description::Service;
pub use description::Site;
pub(super) use jobs::{
    ArrayShape, Hold, Order, Progress, Recipients, Run, Script, Warning, exit_code,
};
pub(super) use names::host_names;
pub(super) use settings::{Settings, read, text_of};
pub(super) use state::{State, is_superuser, later, shifted};
