#![doc = include_str!("../../docs/testing.md")]

// `site` is the state, as plain data with Slurm's rules. `http` is slurmrestd's front: tokens,
// routing, faults and envelopes. `slurm` and `slurmdb` answer the routes, in tables of `wire`.
mod errno;
mod http;
mod release;
mod server;
mod site;
mod slurm;
mod slurmdb;
mod wire;

pub use release::RELEASES;
pub use server::{Daemon, Request, Server};
pub use site::Site;
pub use wiremock;
