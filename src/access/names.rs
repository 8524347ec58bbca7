//! Comparing names as slurmdbd does, in any letter case.

/// The form of a name in a map.
pub(super) fn key(name: &str) -> String {
    name.to_ascii_lowercase()
}

pub(super) fn contains(names: &[String], wanted: &str) -> bool {
    names.iter().any(|name| name.eq_ignore_ascii_case(wanted))
}

pub(super) fn is_same(name: Option<&str>, other: &str) -> bool {
    name.is_some_and(|name| name.eq_ignore_ascii_case(other))
}
