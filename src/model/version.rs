//! Slurm's two version numbers: the release, and the REST API's version.

use std::{fmt, str::FromStr};

use super::macros::serde_as_text;
use crate::Error;

/// A Slurm release, such as 24.11.5. It decides behaviour; the [`ApiVersion`] decides shapes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Release {
    /// The year: 24.
    pub major: u16,
    /// The month: 11.
    pub minor: u16,
    /// The patch level: 5.
    pub micro: u16,
}

impl Release {
    /// The first release of a series: `Release::new(23, 2)` is 23.02.0.
    pub const fn new(major: u16, minor: u16) -> Self {
        Self {
            major,
            minor,
            micro: 0,
        }
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{}.{:02}.{}", self.major, self.minor, self.micro))
    }
}

/// Reads `24.11`, `24.11.5` or `21.08.8-2`.
impl FromStr for Release {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let mut parts = text.trim().split(['.', '-']).map(|part| part.parse().ok());
        match (parts.next().flatten(), parts.next().flatten()) {
            (Some(major), Some(minor)) => {
                let micro = parts.next().flatten().unwrap_or(0);
                Ok(Self {
                    major,
                    minor,
                    micro,
                })
            }
            _ => Err(Error::invalid_input(format!(
                "{text:?} is not a Slurm release like 24.11"
            ))),
        }
    }
}

serde_as_text!(Release);

/// A version of the REST API that this crate speaks.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ApiVersion(u8);

impl ApiVersion {
    /// v0.0.37, served by 21.08 to 23.02.
    pub const V37: Self = Self(37);
    /// v0.0.38, served by 22.05 to 23.11.
    pub const V38: Self = Self(38);
    /// v0.0.39, served by 23.02 to 24.05.
    pub const V39: Self = Self(39);
    /// v0.0.40, served by 23.11 to 25.05.
    pub const V40: Self = Self(40);
    /// v0.0.41, served by 24.05 to 25.11.
    pub const V41: Self = Self(41);
    /// v0.0.42, served by 24.11 to 26.05.
    pub const V42: Self = Self(42);
    /// v0.0.43, served from 25.05.
    pub const V43: Self = Self(43);
    /// v0.0.44, served from 25.11.
    pub const V44: Self = Self(44);
    /// v0.0.45, served from 26.05.
    pub const V45: Self = Self(45);

    pub(crate) const OLDEST: Self = Self::V37;
    pub(crate) const NEWEST: Self = Self::V45;

    /// The version that a row of the compatibility table calls by this number.
    pub(crate) const fn from_table(number: u8) -> Self {
        Self(number)
    }

    /// Every version, oldest first.
    pub fn all() -> impl DoubleEndedIterator<Item = Self> + Clone {
        (Self::OLDEST.0..=Self::NEWEST.0).map(Self)
    }
}

impl fmt::Display for ApiVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("v0.0.{}", self.0))
    }
}

impl fmt::Debug for ApiVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Reads `v0.0.42`, `0.0.42` or `42`.
impl FromStr for ApiVersion {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let number = text.trim().trim_start_matches(['v', 'V']);
        let number = number.strip_prefix("0.0.").unwrap_or(number);
        let known = |version: &Self| (Self::OLDEST..=Self::NEWEST).contains(version);
        number.parse().ok().map(Self).filter(known).ok_or_else(|| {
            Error::invalid_input(format!(
                "{text:?} is not an API version from {} to {}",
                Self::OLDEST,
                Self::NEWEST
            ))
        })
    }
}

serde_as_text!(ApiVersion);
