//! What a user may submit to: against recorded verdicts of `sbatch`, and rule by rule.

mod agreement;
mod command;
mod recorded;
mod rules;
#[path = "../support/mod.rs"]
mod support;
mod why;

use support::Row;
