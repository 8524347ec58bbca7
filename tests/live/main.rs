//! Tests against real Slurm, of each release that Debian packages. Run them with `cargo xtask live`.

#[path = "../behaviour/mod.rs"]
mod behaviour;
#[path = "../support/mod.rs"]
mod common;
mod support;

mod access;
mod accounting;
mod basics;
mod jobs;
mod login;
mod programs;
mod provision;
mod proxy;
mod stand_ins;
#[cfg(feature = "all-versions")]
mod typed;
mod upgrade;
mod watch;
mod writes;
