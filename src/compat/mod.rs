//! Every difference between Slurm's releases and API versions, by name.
//!
//! Code never compares version numbers. It asks whether a release or a version has a row of the
//! table, as in `server.release.has(compat::SHARES_CRASH)`.

mod table;
#[cfg(test)]
mod tests;

pub(crate) use table::*;

use crate::model::{ApiVersion, Release};

/// The releases, or the API versions, that have some capability or defect.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Row<T> {
    /// The first that has it. `None` if the oldest that we know does.
    pub since: Option<T>,
    /// The first that no longer has it. `None` if the newest that we know still does.
    pub until: Option<T>,
}

impl<T: PartialOrd + Copy> Row<T> {
    fn contains(self, value: T) -> bool {
        self.since.is_none_or(|since| value >= since)
            && self.until.is_none_or(|until| value < until)
    }
}

impl Release {
    pub(crate) fn has(self, row: Row<Release>) -> bool {
        row.contains(self)
    }

    /// Reads `"24.05.2"` while compiling.
    const fn from_table(text: &str) -> Self {
        let (bytes, mut parts) = (text.as_bytes(), [0; 3]);
        let (mut place, mut part) = (0, 0);
        while place < bytes.len() {
            match bytes[place] {
                b'.' => part += 1,
                digit => parts[part] = parts[part] * 10 + (digit - b'0') as u16,
            }
            place += 1;
        }
        let [major, minor, micro] = parts;
        Self {
            major,
            minor,
            micro,
        }
    }
}

impl ApiVersion {
    pub(crate) fn has(self, row: Row<ApiVersion>) -> bool {
        row.contains(self)
    }

    /// The release that introduced this version, such as `23.11`, for messages.
    pub(crate) fn first_release(self) -> &'static str {
        let mut releases = Self::all().zip(FIRST_RELEASES);
        let found = releases.find(|&(version, _)| version == self);
        found.map_or("a later release", |(_, release)| release)
    }
}

/// Declares rows as `NAME: since..until, "evidence";`. Either end may be left out.
macro_rules! rows {
    ($axis:ident: $(
        $(#[doc = $meaning:literal])+
        $name:ident: $($since:literal)? .. $($until:literal)?, $evidence:literal;
    )*) => {$(
        $(#[doc = $meaning])+
        #[doc = concat!("\nEvidence: ", $evidence, ".")]
        pub(crate) const $name: $crate::compat::Row<$crate::model::$axis> = $crate::compat::Row {
            since: rows!(@end $axis $($since)?),
            until: rows!(@end $axis $($until)?),
        };
    )*};
    (@end $axis:ident) => { None };
    (@end $axis:ident $end:literal) => { Some($crate::model::$axis::from_table($end)) };
}
use rows;
