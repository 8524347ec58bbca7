//! All that is known about how API versions and releases differ.
//!
//! A dialect function does no I/O. It picks a route from the [`Api`](crate::negotiate::Api) on
//! offer and returns a [`Call`](crate::transport::Call): the request, and how to turn its reply
//! into the model.

pub(crate) mod access;
pub(crate) mod accounting;
pub(crate) mod accounts;
pub(crate) mod associations;
pub(crate) mod clusters;
pub(crate) mod diagnostics;
pub(crate) mod jobs;
pub(crate) mod licenses;
pub(crate) mod nodes;
pub(crate) mod partitions;
pub(crate) mod polling;
pub(crate) mod qos;
pub(crate) mod reservations;
pub(crate) mod settings;
pub(crate) mod wire;
pub(crate) mod writes;

/// Whether slurmrestd would take this name for a number, a boolean or null, and so look up another:
/// `007` becomes `7`, and `no` becomes `false`. It does so in paths, and up to 23.02 in queries.
pub(crate) fn is_mistaken_for_value(name: &str) -> bool {
    const WORDS: [&str; 12] = [
        "y", "n", "yes", "no", "t", "f", "true", "false", "on", "off", "null", "~",
    ];
    name.is_empty()
        || name.parse::<f64>().is_ok()
        || name.starts_with("0x")
        || WORDS.iter().any(|word| word.eq_ignore_ascii_case(name))
}
