#![doc = include_str!("../../docs/testing.md")]

// `site` is the state, as plain data with Slurm's rules. `http` does slurmrestd's own work: tokens,
// routing and faults. `slurm` and `slurmdb` answer each `call` with a `reply`, written by `wire`.
// `runner` starts the scripts that the state orders.
mod background;
mod call;
mod errno;
mod http;
mod release;
mod reply;
#[cfg(unix)]
mod runner;
mod server;
mod shared;
mod site;
mod slurm;
mod slurmdb;
mod wire;

pub use http::{Daemon, Request};
pub use release::RELEASES;
pub use server::Server;
pub use site::{Captured, People, Site, capture};
pub use wiremock;
