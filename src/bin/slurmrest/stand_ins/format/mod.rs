//! How Slurm's commands lay out and spell what they print.
//!
//! A command has a table of [`Field`]s. squeue and sinfo lay them out with a [`Template`], and
//! sacct, sshare and sacctmgr with [`Columns`]. Both count widths in bytes, as Slurm does.

mod columns;
mod field;
mod lists;
mod size;
pub mod tasks;
mod template;
mod time;

pub use columns::{Column, Columns, Style, print_names};
pub use field::{Cell, Field, letters};
pub use lists::{commas, has_any_node, hostlist, items, joined, or, sorted_nodes};
pub use size::{Scale, Unit, decimal, size, tres};
pub use template::Template;
pub use time::{TimeFormat, date_line, short_duration};

/// The widest column, so that a mistyped width cannot fill the memory.
const MAX_WIDTH: usize = 1 << 20;

/// Appends `text`, with spaces before or after it to make up `width`.
fn pad(line: &mut Vec<u8>, text: &[u8], width: usize, is_right_aligned: bool) {
    let spaces = std::iter::repeat_n(b' ', width.saturating_sub(text.len()));
    if is_right_aligned {
        line.extend(spaces);
        line.extend(text);
    } else {
        line.extend(text);
        line.extend(spaces);
    }
}

/// The first `width` bytes of `text`.
fn cut(text: &str, width: usize) -> &[u8] {
    &text.as_bytes()[..text.len().min(width)]
}

/// The number at the start of `text`, or 0, and the rest, as C's `strtol` reads them.
fn leading_number(text: &str) -> (i32, &str) {
    let signed = text.trim_start();
    let unsigned = signed.strip_prefix(['+', '-']).unwrap_or(signed);
    let (size, rest) = leading_digits(unsigned);
    match size as i32 {
        _ if rest.len() == unsigned.len() => (0, text),
        size if signed.starts_with('-') => (-size, rest),
        size => (size, rest),
    }
}

/// The width that the digits at the start of `text` give, or 0, and the rest.
fn leading_digits(text: &str) -> (usize, &str) {
    let rest = text.trim_start_matches(|letter: char| letter.is_ascii_digit());
    let digits = text[..text.len() - rest.len()].bytes();
    let width = digits.fold(0, |width, digit| {
        (width * 10 + usize::from(digit - b'0')).min(MAX_WIDTH)
    });
    (width, rest)
}
