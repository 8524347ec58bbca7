//! The stand-ins beside Slurm's own commands.
