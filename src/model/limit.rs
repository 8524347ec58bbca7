use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use super::TimeSpan;

/// An upper bound that may be lifted. Any value sorts before `Unlimited`.
///
/// In JSON it is the value or `"unlimited"`. Where the model has an `Option<Limit<T>>`, `None` is
/// something other than "no limit", and the field says what.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Limit<T> {
    /// At most this much.
    At(T),
    /// No bound is set here.
    #[default]
    Unlimited,
}

impl<T> Limit<T> {
    /// The bound, if there is one.
    pub fn value(self) -> Option<T> {
        match self {
            Self::At(value) => Some(value),
            Self::Unlimited => None,
        }
    }

    /// Converts the bound, if there is one.
    pub fn map<U>(self, convert: impl FnOnce(T) -> U) -> Limit<U> {
        self.value().map(convert).into()
    }
}

impl<T> From<Option<T>> for Limit<T> {
    fn from(bound: Option<T>) -> Self {
        bound.map_or(Self::Unlimited, Self::At)
    }
}

impl From<TimeSpan> for Limit<TimeSpan> {
    fn from(bound: TimeSpan) -> Self {
        Self::At(bound)
    }
}

impl From<u32> for Limit<u32> {
    fn from(bound: u32) -> Self {
        Self::At(bound)
    }
}

impl<T: fmt::Display> fmt::Display for Limit<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::At(value) => value.fmt(f),
            Self::Unlimited => f.pad("UNLIMITED"),
        }
    }
}

/// Reads a value, or one of Slurm's words for no limit: `-1`, `UNLIMITED` and `INFINITE`.
impl<T: FromStr> FromStr for Limit<T> {
    type Err = T::Err;

    fn from_str(text: &str) -> Result<Self, T::Err> {
        match text.trim().to_ascii_lowercase().as_str() {
            "-1" | "unlimited" | "infinite" => Ok(Self::Unlimited),
            _ => text.trim().parse().map(Self::At),
        }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Stored<T> {
    Unlimited,
    #[serde(untagged)]
    At(T),
}

impl<T: Serialize> Serialize for Limit<T> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::At(value) => Stored::At(value),
            Self::Unlimited => Stored::Unlimited,
        }
        .serialize(serializer)
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Limit<T> {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(match Stored::deserialize(deserializer)? {
            Stored::At(value) => Self::At(value),
            Stored::Unlimited => Self::Unlimited,
        })
    }
}
