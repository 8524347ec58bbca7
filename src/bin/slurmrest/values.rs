//! Reading the values of options, and handing them to the library's builders.

use std::time::Duration;

use anyhow::{Context as _, Result, ensure};

pub trait WithEach: Sized {
    /// Calls a builder's method for each value that an option was given, which may be none.
    fn with_each<T>(
        self,
        values: impl IntoIterator<Item = T>,
        method: impl FnMut(Self, T) -> Self,
    ) -> Self {
        values.into_iter().fold(self, method)
    }
}

impl<Builder> WithEach for Builder {}

/// Rust's parser takes `+2` for 2, whereas whoever writes that means two more.
pub fn count_without_sign(text: &str) -> Result<u32> {
    ensure!(
        !text.starts_with(['+', '-']),
        "Slurm cannot add to this number or subtract from it; write the new number itself"
    );
    Ok(text.parse()?)
}

/// Reads `500ms`, `2s`, `1.5m` or `1h 30m`. A bare number is seconds.
pub fn duration(text: &str) -> Result<Duration> {
    // To humantime, a capital M would be months.
    let text = text.trim().to_ascii_lowercase();
    let duration = match text.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => humantime::parse_duration(&text).ok(),
    };
    (duration.filter(|duration| !duration.is_zero()))
        .context("write a positive number with ms, s, m or h, as in 2s")
}
