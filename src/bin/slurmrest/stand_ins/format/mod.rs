//! Columns, times and sizes as Slurm's commands print them.
