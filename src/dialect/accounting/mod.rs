//! Job records, usage and fair share.

pub(super) mod query;
mod record;
mod shares;
mod step;
mod usage;

pub(crate) use query::{
    Refusal, Search, by_ids, by_ids_with_scripts, id_batches, named, search, typed_output_names,
};
pub(crate) use shares::shares;
pub(crate) use usage::{Rollup, accounts_in_rollups, rollups, split_for_daily_sums};

use crate::model::Timestamp;

/// The nearest instant that a query can name.
pub(crate) fn searchable(time: Timestamp) -> Timestamp {
    Timestamp::from_unix(time.unix().clamp(1_000_000, 4_000_000_000)).unwrap_or(time)
}

/// The one spelling of an instant that every version reads.
pub(super) fn instant(time: Timestamp) -> String {
    format!("uts{}", searchable(time).unix())
}
