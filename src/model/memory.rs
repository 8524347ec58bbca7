use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use super::macros::try_from_text;
use crate::Error;

const MIB: u64 = 1 << 20;
const UNITS: [&str; 6] = ["B", "K", "M", "G", "T", "P"];

/// An amount of memory. It is written as Slurm writes it, `16G`, and is bytes in JSON.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(transparent)]
pub struct Memory(u64);

impl Memory {
    /// This many bytes.
    pub const fn from_bytes(bytes: u64) -> Self {
        Self(bytes)
    }

    /// This many mebibytes, the unit that Slurm schedules in.
    pub const fn from_mib(mib: u64) -> Self {
        Self(mib.saturating_mul(MIB))
    }

    /// The amount in bytes.
    pub const fn bytes(self) -> u64 {
        self.0
    }

    /// The amount in mebibytes, rounded up.
    pub const fn mib(self) -> u64 {
        self.0.div_ceil(MIB)
    }
}

/// Uses the largest unit that loses nothing.
impl fmt::Display for Memory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0 == 0 {
            return f.pad("0");
        }
        let power = (self.0.trailing_zeros() as usize / 10).min(UNITS.len() - 1);
        f.pad(&format!("{}{}", self.0 >> (10 * power), UNITS[power]))
    }
}

/// Reads `500`, `16G`, `16gb`, `1.5 GiB` and the like. As in Slurm, a bare number is mebibytes and
/// every unit is a power of 1024.
impl FromStr for Memory {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        scaled(text, MIB).map(Self).ok_or_else(|| {
            Error::invalid_input(format!(
                "{text:?} is not an amount of memory; write a number with K, M, G or T, as in 16G"
            ))
        })
    }
}

try_from_text!(Memory);

/// Reads a number with an optional binary unit; a bare one counts in `bare_unit`.
pub(super) fn scaled(text: &str, bare_unit: u64) -> Option<u64> {
    let text = text.trim();
    let digits = text.find(|c: char| !c.is_ascii_digit() && c != '.');
    let (number, unit) = text.split_at(digits.unwrap_or(text.len()));
    let unit = match unit.trim_start().as_bytes() {
        [] => bare_unit,
        [letter] | [letter, b'b' | b'B'] | [letter, b'i' | b'I', b'b' | b'B'] => {
            let is_named = |unit: &&str| unit.as_bytes().eq_ignore_ascii_case(&[*letter]);
            1 << (10 * UNITS.iter().position(is_named)?)
        }
        _ => return None,
    };
    if !number.contains('.') {
        return number.parse::<u64>().ok()?.checked_mul(unit);
    }
    let amount = number.parse::<f64>().ok()? * unit as f64;
    let is_countable = unit > 1 || amount.fract() == 0.0;
    (is_countable && amount < u64::MAX as f64).then_some(amount.ceil() as u64)
}
