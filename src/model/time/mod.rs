//! Instants and lengths of time. chrono appears only inside `Timestamp`.

mod change;
mod parse;

use std::{
    fmt,
    str::FromStr,
    time::{Duration, SystemTime},
};

pub use change::TimeChange;
use chrono::{DateTime, SecondsFormat, Utc};
use serde::{Deserialize, Serialize};

use super::macros::{serde_as_text, try_from_text};
use crate::Error;

/// An instant, to the second, as Slurm keeps time. Its text and JSON forms are RFC 3339 in UTC.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Timestamp(DateTime<Utc>);

impl Timestamp {
    /// The present, by this host's clock.
    pub fn now() -> Self {
        SystemTime::now().into()
    }

    /// The instant this many seconds after the Unix epoch, if the calendar reaches that far.
    pub fn from_unix(seconds: i64) -> Option<Self> {
        DateTime::from_timestamp(seconds, 0).map(Self)
    }

    /// Seconds since the Unix epoch.
    pub fn unix(self) -> i64 {
        self.0.timestamp()
    }

    /// The time from `earlier` to this instant, or zero if that is later.
    pub fn since(self, earlier: Self) -> TimeSpan {
        TimeSpan((self.0 - earlier.0).to_std().unwrap_or_default())
    }
}

impl From<DateTime<Utc>> for Timestamp {
    fn from(time: DateTime<Utc>) -> Self {
        Self::from_unix(time.timestamp()).unwrap_or(Self(time))
    }
}

impl From<Timestamp> for DateTime<Utc> {
    fn from(time: Timestamp) -> Self {
        time.0
    }
}

/// A time that is out of range, as a file's can be, becomes the nearest one in range.
impl From<SystemTime> for Timestamp {
    fn from(time: SystemTime) -> Self {
        let (earliest, latest) = (DateTime::<Utc>::MIN_UTC, DateTime::<Utc>::MAX_UTC);
        DateTime::<Utc>::from(time.clamp(earliest.into(), latest.into())).into()
    }
}

impl From<Timestamp> for SystemTime {
    fn from(time: Timestamp) -> Self {
        time.0.into()
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0.to_rfc3339_opts(SecondsFormat::Secs, true))
    }
}

impl fmt::Debug for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl FromStr for Timestamp {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        text.parse::<DateTime<Utc>>().map(Self::from).map_err(|_| {
            Error::invalid_input(format!("{text:?} is not a time like 2026-12-01T09:30:00Z"))
        })
    }
}

serde_as_text!(Timestamp);

/// A length of time. It is written as Slurm writes it, `2-12:00:00`, and is seconds in JSON.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TimeSpan(Duration);

impl TimeSpan {
    /// A span of whole seconds.
    pub const fn from_secs(seconds: u64) -> Self {
        Self(Duration::from_secs(seconds))
    }

    /// A span of whole minutes, the unit of Slurm's time limits.
    pub const fn from_mins(minutes: u64) -> Self {
        Self::from_secs(minutes.saturating_mul(60))
    }

    /// The whole seconds in this span.
    pub const fn as_secs(self) -> u64 {
        self.0.as_secs()
    }

    /// The seconds in this span, with their fraction.
    pub const fn as_secs_f64(self) -> f64 {
        self.0.as_secs_f64()
    }

    /// The minutes in this span, rounded up as Slurm rounds a time limit.
    pub const fn as_mins(self) -> u64 {
        self.as_secs().div_ceil(60)
    }
}

impl From<Duration> for TimeSpan {
    fn from(duration: Duration) -> Self {
        Self(duration)
    }
}

impl From<TimeSpan> for Duration {
    fn from(span: TimeSpan) -> Self {
        span.0
    }
}

impl fmt::Display for TimeSpan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let total = self.as_secs();
        let (hours, minutes, seconds) = (total / 3600 % 24, total / 60 % 60, total % 60);
        match total / 86_400 {
            0 => f.pad(&format!("{hours:02}:{minutes:02}:{seconds:02}")),
            days => f.pad(&format!("{days}-{hours:02}:{minutes:02}:{seconds:02}")),
        }
    }
}

/// Reads the forms of `sbatch --time`: `M`, `M:S`, `H:M:S`, `D-H`, `D-H:M` and `D-H:M:S`.
impl FromStr for TimeSpan {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        seconds_in(text.trim()).map(Self::from_secs).ok_or_else(|| {
            Error::invalid_input(format!(
                "{text:?} is not a length of time; write minutes (90), hours:minutes:seconds \
                 (1:30:00) or days-hours:minutes:seconds (2-00:00:00)"
            ))
        })
    }
}

try_from_text!(TimeSpan);

fn seconds_in(text: &str) -> Option<u64> {
    // Rust's parser takes a plus sign, and Slurm's does not.
    if text.contains('+') {
        return None;
    }
    let number = |digits: &str| digits.parse::<u32>().ok().map(u64::from);
    let (days, clock) = match text.split_once('-') {
        Some((days, clock)) => (Some(number(days)?), clock),
        None => (None, text),
    };
    let parts: Vec<u64> = clock.splitn(3, ':').map(number).collect::<Option<_>>()?;
    let units: &[u64] = match (days, parts.len()) {
        (None, 1 | 2) => &[60, 1],
        _ => &[3600, 60, 1],
    };
    let clock: u64 = parts
        .iter()
        .zip(units)
        .map(|(part, unit)| part * unit)
        .sum();
    Some(days.unwrap_or(0) * 86_400 + clock)
}

impl Serialize for TimeSpan {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0.subsec_nanos() {
            0 => serializer.serialize_u64(self.as_secs()),
            _ => serializer.serialize_f64(self.as_secs_f64()),
        }
    }
}

impl<'de> Deserialize<'de> for TimeSpan {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Duration::try_from_secs_f64(f64::deserialize(deserializer)?)
            .map(Self)
            .map_err(serde::de::Error::custom)
    }
}
