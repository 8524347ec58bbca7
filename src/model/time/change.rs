use std::{fmt, str::FromStr};

use super::TimeSpan;
use crate::{Error, Result, model::Limit};

/// Slurm counts a length of time in a signed 32-bit number of seconds.
const LONGEST_SECONDS: u64 = i32::MAX as u64;

/// A new length for a job's time limit or a reservation, or an amount to change it by.
///
/// As in `scontrol update TimeLimit=+30`, a text with a sign is an amount. So `-1` is one minute
/// less, and no limit is written `UNLIMITED`.
///
/// ```
/// use slurmrest::model::{TimeChange, TimeSpan};
///
/// assert_eq!("+30".parse::<TimeChange>()?, TimeChange::Add(TimeSpan::from_mins(30)));
/// assert_eq!("30".parse::<TimeChange>()?, TimeSpan::from_mins(30).into());
/// # Ok::<(), slurmrest::Error>(())
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum TimeChange {
    /// This length, whatever the old one is.
    To(Limit<TimeSpan>),
    /// This much longer.
    Add(TimeSpan),
    /// This much shorter.
    Subtract(TimeSpan),
}

impl TimeChange {
    pub(crate) fn is_relative(self) -> bool {
        !matches!(self, Self::To(_))
    }

    /// Refuses a new length that Slurm would take for something else.
    pub(crate) fn check(self) -> Result<()> {
        match self {
            Self::To(length) => require_countable(length).map(drop),
            Self::Add(_) | Self::Subtract(_) => Ok(()),
        }
    }

    /// The length after this change. An amount is rounded up to minutes, as scontrol does.
    pub(crate) fn applied_to(self, old: Option<Limit<TimeSpan>>) -> Result<Limit<TimeSpan>> {
        let seconds = |amount: TimeSpan| TimeSpan::from_mins(amount.as_mins()).as_secs();
        let new = match (self, old.and_then(Limit::value)) {
            (Self::To(length), _) => return require_countable(length),
            (_, None) => {
                return Err(Error::invalid_input(
                    "it has no time limit to add to or subtract from; give the new limit itself",
                ));
            }
            (Self::Subtract(amount), Some(old)) if seconds(amount) >= old.as_secs() => {
                return Err(Error::invalid_input(format!(
                    "subtracting {amount} would leave nothing of its {old}"
                )));
            }
            (Self::Subtract(amount), Some(old)) => old.as_secs() - seconds(amount),
            (Self::Add(amount), Some(old)) => old.as_secs().saturating_add(seconds(amount)),
        };
        require_countable(TimeSpan::from_secs(new).into())
    }
}

fn require_countable(length: Limit<TimeSpan>) -> Result<Limit<TimeSpan>> {
    match length {
        Limit::At(span) if !(1..=LONGEST_SECONDS).contains(&span.as_secs()) => {
            Err(Error::invalid_input(format!(
                "{span} is not between one minute and 68 years; for no limit, write UNLIMITED"
            )))
        }
        _ => Ok(length),
    }
}

impl From<Limit<TimeSpan>> for TimeChange {
    fn from(length: Limit<TimeSpan>) -> Self {
        Self::To(length)
    }
}

impl From<TimeSpan> for TimeChange {
    fn from(length: TimeSpan) -> Self {
        Self::To(length.into())
    }
}

impl fmt::Display for TimeChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::To(length) => length.fmt(f),
            Self::Add(amount) => f.pad(&format!("+{amount}")),
            Self::Subtract(amount) => f.pad(&format!("-{amount}")),
        }
    }
}

/// Reads `UNLIMITED`, or a [`TimeSpan`] with or without `+`, `-`, `+=` or `-=` in front.
impl FromStr for TimeChange {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let amount = |rest: &str| rest.strip_prefix('=').unwrap_or(rest).parse();
        match text.trim().split_at_checked(1) {
            Some(("+", rest)) => amount(rest).map(Self::Add),
            Some(("-", rest)) => amount(rest).map(Self::Subtract),
            _ => text.parse().map(Self::To),
        }
    }
}
