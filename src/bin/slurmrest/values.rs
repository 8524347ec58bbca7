//! Values of options that several subcommands share.

use anyhow::{Result, ensure};

/// Rust's parser takes `+2` for 2, whereas whoever writes that means two more.
pub fn count_without_sign(text: &str) -> Result<u32> {
    ensure!(
        !text.starts_with(['+', '-']),
        "Slurm cannot add to this number or subtract from it; write the new number itself"
    );
    Ok(text.parse()?)
}
