//! Real Slurm sites for the live suite. See docs/lab.md.
//!
//! The helpers block, which is harmless in a test's own body: spawned tasks run on other threads.

mod builder;
mod site;

use std::{
    process::Command,
    sync::OnceLock,
    time::{Duration, Instant},
};

use slurmrest::model::Release;

pub use builder::SiteBuilder;
pub use site::{Daemon, Site};

/// A Debian suite, and so a Slurm release.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Suite {
    /// Slurm 22.05.
    Bookworm,
    /// Slurm 24.11.
    Trixie,
    /// Slurm 26.05, or whatever later release Debian testing has.
    Forky,
}

impl Suite {
    pub const ALL: [Self; 3] = [Self::Bookworm, Self::Trixie, Self::Forky];

    pub fn name(self) -> &'static str {
        match self {
            Self::Bookworm => "bookworm",
            Self::Trixie => "trixie",
            Self::Forky => "forky",
        }
    }

    /// What the suite has today, or the install that `SLURM_LAB_PREFIX` names.
    pub fn release(self) -> Release {
        static RELEASES: [OnceLock<Release>; 3] = [const { OnceLock::new() }; 3];
        *RELEASES[self as usize].get_or_init(|| {
            let mut lab = Command::new(site::script("slurm-lab"));
            let version = crate::common::run(lab.args(["version", self.name()])).success();
            version.parse().unwrap()
        })
    }

    /// The last number of each API version that both the release and this crate have, oldest first.
    pub fn apis(self) -> &'static [u8] {
        let Release { major, minor, .. } = self.release();
        match (major, minor) {
            (21, 8) => &[37],
            (22, 5) => &[37, 38],
            (23, 2) => &[37, 38, 39],
            (23, 11) => &[38, 39, 40],
            (24, 5) => &[39, 40, 41],
            (24, 11) => &[40, 41, 42],
            (25, 5) => &[40, 41, 42, 43],
            (25, 11) => &[41, 42, 43, 44],
            // Each release, one every half year, drops the oldest version of the one before.
            _ => {
                let half_years = (major * 12 + minor - (26 * 12 + 5)) / 6;
                &[42, 43, 44, 45][half_years.into()..]
            }
        }
    }

    /// False if `SLURM_LAB_SUITE` names another suite.
    pub fn is_selected(self) -> bool {
        std::env::var("SLURM_LAB_SUITE")
            .ok()
            .is_none_or(|name| name == self.name())
    }
}

/// Turns each `async fn name(suite: Suite)` into the tests `name::bookworm`, `name::trixie` and
/// `name::forky`.
macro_rules! on_each_release {
    ($($test:ident),+ $(,)?) => {$(
        mod $test {
            $crate::support::on_each_release!(@one $test bookworm Bookworm);
            $crate::support::on_each_release!(@one $test trixie Trixie);
            $crate::support::on_each_release!(@one $test forky Forky);
        }
    )+};
    (@one $test:ident $name:ident $suite:ident) => {
        #[tokio::test(flavor = "multi_thread")]
        async fn $name() {
            let suite = $crate::support::Suite::$suite;
            if suite.is_selected() {
                super::$test(suite).await;
            }
        }
    };
}
pub(crate) use on_each_release;

/// Waits until `condition` holds, and fails the test after two minutes.
pub async fn wait_until(what: &str, mut condition: impl AsyncFnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(120);
    while !condition().await {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        tokio::time::sleep(Duration::from_millis(250)).await;
    }
}
