//! Instants and lengths of time. `TimeSpan` itself prints the long form, `00:05:00`.

use std::fmt::Write;

use chrono::{DateTime, Datelike, Local, Utc, format::StrftimeItems};
use slurmrest::model::{TimeSpan, Timestamp};

use crate::stand_ins::report;

const STANDARD: &str = "%FT%T";
/// The longest pattern that Slurm takes.
const MAX_PATTERN: usize = 31;

/// How instants are written, in this host's time zone.
#[derive(Debug, Clone)]
pub enum TimeFormat {
    /// As `strftime` would.
    Pattern(String),
    /// The nearer to today, the shorter.
    Relative,
}

impl TimeFormat {
    /// The one that `SLURM_TIME_FORMAT` names. Slurm complains of a bad one, and goes on.
    pub fn from_env() -> Self {
        let name = std::env::var("SLURM_TIME_FORMAT").unwrap_or_default();
        match name.as_str() {
            "relative" => return Self::Relative,
            "" | "standard" => {}
            _ if name.contains('%') && name.len() <= MAX_PATTERN => return Self::Pattern(name),
            _ => report::error(format_args!("invalid SLURM_TIME_FORMAT = '{name}'")),
        }
        Self::Pattern(STANDARD.to_owned())
    }

    pub fn show(&self, time: Timestamp) -> String {
        let time = DateTime::<Utc>::from(time).with_timezone(&Local);
        let pattern = match self {
            Self::Pattern(pattern) => pattern,
            Self::Relative => relative_pattern(&time, &Local::now()),
        };
        // chrono knows offsets but not the names of zones.
        let is_utc = time.offset().local_minus_utc() == 0;
        let items = StrftimeItems::new_lenient(pattern);
        let mut text = String::new();
        let written = if is_utc {
            write!(text, "{}", time.to_utc().format_with_items(items))
        } else {
            write!(text, "{}", time.format_with_items(items))
        };
        written.map_or_else(|_| pattern.to_owned(), |()| text)
    }

    /// The time, or the command's word for none, such as `Unknown` or `N/A`.
    pub fn show_or(&self, time: Option<Timestamp>, none: &str) -> String {
        time.map_or_else(|| none.to_owned(), |time| self.show(time))
    }
}

fn relative_pattern(time: &DateTime<Local>, now: &DateTime<Local>) -> &'static str {
    // Slurm takes any day of another year for a distant one, even on New Year's Eve.
    if time.year() != now.year() {
        return "%-d %b %Y";
    }
    match i64::from(time.ordinal()) - i64::from(now.ordinal()) {
        -1 => "Ystday %H:%M",
        0 => "%T",
        1 => "Tomorr %H:%M",
        2..=6 => "%a %H:%M",
        _ => "%-d %b %H:%M",
    }
}

/// The line with the present time that `--long` and `--iterate` put first, without its newline.
pub fn date_line() -> String {
    Local::now().format("%a %b %d %T %Y").to_string()
}

/// A length of time without leading zeros, as squeue and sinfo write it: `5:00`, `1-00:00:00`.
pub fn short_duration(span: TimeSpan) -> String {
    let total = span.as_secs();
    let (minutes, seconds) = (total / 60 % 60, total % 60);
    match total / 3600 {
        0 => format!("{minutes}:{seconds:02}"),
        hours @ 1..24 => format!("{hours}:{minutes:02}:{seconds:02}"),
        _ => span.to_string(),
    }
}
