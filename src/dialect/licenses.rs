//! A dialect.
