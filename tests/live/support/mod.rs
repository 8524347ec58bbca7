//! Real Slurm sites for the live suite. See docs/lab.md.
//!
//! The helpers block, which is harmless in a test's own body: spawned tasks run on other threads.

mod builder;
mod site;

use std::time::{Duration, Instant};

pub use builder::SiteBuilder;
pub use site::{Daemon, Site};

/// A Debian suite, and so a Slurm release.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Suite {
    /// Slurm 22.05.
    Bookworm,
    /// Slurm 24.11.
    Trixie,
    /// Slurm 26.05, until Debian testing moves on.
    Forky,
}

impl Suite {
    pub fn name(self) -> &'static str {
        match self {
            Self::Bookworm => "bookworm",
            Self::Trixie => "trixie",
            Self::Forky => "forky",
        }
    }

    /// The last number of each API version that the release serves, oldest first.
    pub fn apis(self) -> &'static [u8] {
        match self {
            Self::Bookworm => &[37, 38],
            Self::Trixie => &[40, 41, 42],
            Self::Forky => &[42, 43, 44, 45],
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
