//! Tests against real Slurm.
