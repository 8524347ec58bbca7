//! Partitions, associations and tokens on real sites.

mod connections;
mod failures;
mod records;
