use std::{fmt, str::FromStr};

use crate::Error;

/// In the order of Linux's numbers, from 1.
const NAMES: [&str; 28] = [
    "HUP", "INT", "QUIT", "ILL", "TRAP", "ABRT", "BUS", "FPE", "KILL", "USR1", "SEGV", "USR2",
    "PIPE", "ALRM", "TERM", "STKFLT", "CHLD", "CONT", "STOP", "TSTP", "TTIN", "TTOU", "URG",
    "XCPU", "XFSZ", "VTALRM", "PROF", "WINCH",
];

/// A signal for a job's processes, numbered as on Linux. Read from `USR1`, `SIGUSR1` or `10`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Signal(u8);

impl Signal {
    /// SIGINT.
    pub const INT: Self = Self(2);
    /// SIGKILL, which Slurm takes as the order to cancel a job.
    pub const KILL: Self = Self(9);
    /// SIGUSR1.
    pub const USR1: Self = Self(10);
    /// SIGUSR2.
    pub const USR2: Self = Self(12);
    /// SIGTERM.
    pub const TERM: Self = Self(15);

    /// The signal's number.
    pub const fn number(self) -> u8 {
        self.0
    }
}

impl fmt::Display for Signal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match NAMES.get(usize::from(self.0) - 1) {
            Some(name) => f.pad(name),
            None => self.0.fmt(f),
        }
    }
}

impl FromStr for Signal {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let upper = text.trim().to_ascii_uppercase();
        let name = upper.strip_prefix("SIG").unwrap_or(&upper);
        let named = (1..).zip(NAMES).find(|&(_, known)| known == name);
        (named.map(|(number, _)| number))
            // Slurm would take 0 for "no signal given", and cancel the job.
            .or_else(|| upper.parse().ok().filter(|number| (1..64).contains(number)))
            .map(Self)
            .ok_or_else(|| {
                Error::invalid_input(format!(
                    "{text:?} is not a signal; write a name such as USR1, or a number from 1 to 63"
                ))
            })
    }
}
