//! Accounting, against the recordings of all nine versions and against a scripted database.

mod command;
mod cost;
mod database;
mod recorded;
#[path = "../support/mod.rs"]
mod support;
mod truth;
mod windows;

use support::Row;
