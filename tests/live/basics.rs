//! Partitions, associations and tokens on real sites.
