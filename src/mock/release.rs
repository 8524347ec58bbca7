//! The releases that the mock can imitate.

use std::ops::{Range, RangeInclusive};

use crate::{Error, Result, model::Release};

/// Declares each release with its default patch level and its API versions.
macro_rules! releases {
    ($($name:literal, $patch_level:literal, $versions:expr;)*) => {
        /// The releases that [`Site::start`](super::Site::start) takes, oldest first.
        pub const RELEASES: &[&str] = &[$($name),*];
        const DETAILS: &[(u16, RangeInclusive<u8>)] = &[$(($patch_level, $versions)),*];
    };
}

releases! {
    "21.08", 8, 37..=37;
    "22.05", 8, 37..=38;
    "23.02", 8, 37..=39;
    "23.11", 11, 38..=40;
    "24.05", 8, 39..=41;
    "24.11", 5, 40..=42;
    "25.05", 9, 40..=43;
    "25.11", 8, 41..=44;
    "26.05", 5, 42..=45;
}

/// A release with the API versions that it serves.
#[derive(Debug, Clone)]
pub(super) struct Build {
    pub release: Release,
    pub versions: RangeInclusive<u8>,
}

impl Build {
    /// Takes a name such as `24.05`, or `24.05.1` with a patch level.
    pub fn named(name: &str) -> Result<Self> {
        let mut release: Release = name.parse()?;
        let series = format!("{}.{:02}", release.major, release.minor);
        let mut all = RELEASES.iter().zip(DETAILS);
        let found = all.find(|(known, _)| **known == series);
        let (_, (patch_level, versions)) = found.ok_or_else(|| {
            let known = RELEASES.join(", ");
            Error::invalid_input(format!(
                "the mock cannot be Slurm {name}; it can be {known}"
            ))
        })?;
        if name.split('.').count() < 3 {
            release.micro = *patch_level;
        }
        let versions = versions.clone();
        Ok(Self { release, versions })
    }

    /// Whether this is the given release or a later one.
    pub fn since(&self, major: u16, minor: u16) -> bool {
        self.release >= Release::new(major, minor)
    }

    /// Whether this is one of some patch levels of the given release.
    pub fn is_patch(&self, major: u16, minor: u16, levels: Range<u16>) -> bool {
        let release = self.release;
        (release.major, release.minor) == (major, minor) && levels.contains(&release.micro)
    }
}
