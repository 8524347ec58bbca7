//! Watching jobs.

#[derive(Debug, Default)]
pub(crate) struct Slot;
