//! The releases that the mock can be.

use std::ops::RangeInclusive;

use crate::{Error, Result, model::Release};

/// The releases that [`Site::start`](super::Site::start) takes, oldest first.
pub const RELEASES: [&str; 9] = [
    "21.08", "22.05", "23.02", "23.11", "24.05", "24.11", "25.05", "25.11", "26.05",
];

/// The patch level that the mock was compared with, and the API versions, of each of [`RELEASES`].
const DETAILS: [(u16, RangeInclusive<u8>); 9] = [
    (8, 37..=37),
    (8, 37..=38),
    (8, 37..=39),
    (11, 38..=40),
    (8, 39..=41),
    (5, 40..=42),
    (9, 40..=43),
    (8, 41..=44),
    (5, 42..=45),
];

/// A release with the API versions that it serves.
#[derive(Debug, Clone)]
pub(super) struct Build {
    pub release: Release,
    pub versions: RangeInclusive<u8>,
}

impl Build {
    pub fn named(name: &str) -> Result<Self> {
        let wanted: Release = name.parse()?;
        let series = format!("{}.{:02}", wanted.major, wanted.minor);
        let mut builds = RELEASES.into_iter().zip(DETAILS);
        let (_, (micro, versions)) = builds.find(|(it, _)| *it == series).ok_or_else(|| {
            let known = RELEASES.join(", ");
            Error::invalid_input(format!(
                "the mock cannot be Slurm {name}; it can be {known}"
            ))
        })?;
        Ok(Self {
            release: Release { micro, ..wanted },
            versions,
        })
    }

    /// Whether this is the given release or a later one.
    pub fn since(&self, major: u16, minor: u16) -> bool {
        self.release >= Release::new(major, minor)
    }
}
