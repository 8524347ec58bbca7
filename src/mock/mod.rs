//! A stand-in for slurmrestd.
