//! Bars, progress and CSV.

use anyhow::{Result, bail};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use slurmrest::{model::Memory, printable};

use crate::{context::Context, output};

const PROGRESS_STEPS: u64 = 1_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Table,
    Json,
    Csv,
}

impl Format {
    pub fn chosen(context: &Context, csv: bool) -> Result<Self> {
        match (context.options.json, csv) {
            (true, true) => bail!("choose one of --json and --csv"),
            (true, false) => Ok(Self::Json),
            (false, true) => Ok(Self::Csv),
            (false, false) => Ok(Self::Table),
        }
    }
}

/// A bar on standard error, if that is a terminal. It is cleared when it is dropped.
pub fn progress_bar() -> (ProgressBar, impl FnMut(f64) + Send + 'static) {
    let style = ProgressStyle::with_template("reading job records {bar:40} {percent}%");
    let bar = ProgressBar::new(PROGRESS_STEPS)
        .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
        .with_finish(ProgressFinish::AndClear);
    let shown = bar.downgrade();
    let report = move |done: f64| {
        if let Some(bar) = shown.upgrade() {
            bar.set_position((done * PROGRESS_STEPS as f64) as u64);
        }
    };
    (bar, report)
}

/// A cell for a fraction: `██████░░░░  58%`.
pub fn bar(fraction: Option<f64>) -> String {
    const WIDTH: usize = 10;
    output::optional(fraction.map(|fraction| {
        let full = ((fraction * WIDTH as f64).round() as usize).min(WIDTH);
        let (full, empty) = ("█".repeat(full), "░".repeat(WIDTH - full));
        format!("{full}{empty} {:3.0}%", fraction * 100.0)
    }))
}

/// A cell for measured memory, which is seldom a round number.
pub fn rounded(memory: Memory) -> String {
    let mib = memory.bytes() as f64 / f64::from(1 << 20);
    if mib < 1024.0 {
        format!("{mib:.1}M")
    } else {
        format!("{:.1}G", mib / 1024.0)
    }
}

/// A cell that stays empty where others have a dash.
pub fn or_empty(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

/// A cell for a place in a tree.
pub fn indented(depth: usize, name: &str) -> String {
    format!("{}{name}", "  ".repeat(depth))
}

/// Prints rows of CSV.
pub fn csv(rows: impl IntoIterator<Item: IntoIterator<Item: AsRef<str>>>) -> Result<()> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    for row in rows {
        writer.write_record(row.into_iter().map(|cell| escape_formulas(cell.as_ref())))?;
    }
    let text = writer.into_inner()?;
    output::write(|out| std::io::Write::write_all(out, &text))
}

/// Puts an apostrophe before what a spreadsheet would run, also after a semicolon, at which many
/// locales split a line.
fn escape_formulas(cell: &str) -> String {
    let escape = |part: &str| {
        let start = part.trim_start_matches(|c: char| c.is_whitespace() || c == '"');
        if start.starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']) {
            format!("'{part}")
        } else {
            part.to_owned()
        }
    };
    printable(cell).split_inclusive(';').map(escape).collect()
}
