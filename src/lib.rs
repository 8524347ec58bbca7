//! One client for every slurmrestd.
