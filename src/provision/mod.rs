//! Declared accounting records.
