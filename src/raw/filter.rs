//! Keeps bulk operations from acting on everything.
//!
//! Slurm reads a missing or empty filter as "all", and slurmrestd passes it on without a word.

use serde_json::Value;

use crate::{Error, Result};

/// Filters that narrow a request, but are not enough alone.
const WIDE_FILTERS: [&str; 5] = [
    "cluster",
    "default_qos",
    "job_state",
    "parent_account",
    "qos",
];

/// Checks a request's query or body, of whose fields one of `filters` must be set.
pub(super) fn require(request: &Value, filters: &[&str]) -> Result<()> {
    // Even beside a good filter, an empty one widens the request beyond what its caller meant.
    let mut all_filters = filters.iter().chain(&WIDE_FILTERS);
    if let Some(key) = all_filters.find(|key| is_blank(&request[key])) {
        return Err(empty(key));
    }
    if filters.iter().all(|filter| request[filter].is_null()) {
        return Err(Error::invalid_input(format!(
            "without a filter this would act on everything; set one of: {}",
            filters.join(", ")
        )));
    }
    Ok(())
}

pub(super) fn empty(filter: &str) -> Error {
    Error::invalid_input(format!(
        "the filter `{filter}` is empty, which Slurm would take to match everything; give it a \
         value or leave it out"
    ))
}

fn is_blank(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.is_empty() || items.iter().any(is_blank),
        Value::String(text) => is_blank_text(text),
        _ => false,
    }
}

pub(super) fn is_blank_text(text: &str) -> bool {
    // Slurm drops commas and quotes from a list, and older releases read `null` and `~` as null.
    let text = text.trim_matches(|c: char| c.is_whitespace() || ",'\"".contains(c));
    text.is_empty() || text == "~" || text.eq_ignore_ascii_case("null")
}
