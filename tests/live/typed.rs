//! The typed versions against real Slurm.
