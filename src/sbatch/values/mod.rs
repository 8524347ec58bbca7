//! The values of `sbatch`'s options: how each is read, and how it is sent.

mod basic;
mod binding;
mod events;
mod launch;
mod memory;
mod nodes;
mod queueing;
mod times;
mod value;

pub(super) use basic::*;
pub(super) use binding::*;
pub(super) use events::*;
pub(super) use launch::*;
pub(super) use memory::*;
pub(super) use nodes::*;
pub(super) use queueing::*;
pub(super) use times::*;
pub(super) use value::Value;
