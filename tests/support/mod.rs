//! What the tests share: recordings of real daemons, a server that replays them, tokens and the
//! `slurmrest` command. See docs/lab.md.

// Every test binary compiles all of this and uses a part.
#![allow(dead_code, unused_imports)]

mod command;
pub mod compare;
pub mod jwt;
mod recordings;
mod replay;
mod sources;
pub mod truth;

pub use command::*;
pub use recordings::{Exchange, Pair, Release, pair, pairs, release, releases};
pub use replay::{Replay, empty_server};
pub use sources::{methods_of_client, sources};
pub use truth::Row;
