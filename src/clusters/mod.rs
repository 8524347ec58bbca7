//! Several clusters.
