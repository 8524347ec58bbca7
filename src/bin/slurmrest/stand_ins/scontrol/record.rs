//! The `Key=value` pairs in which scontrol shows a job, node, partition or reservation.

use std::fmt::Display;

use slurmrest::model::{Limit, TimeSpan};

use crate::stand_ins::format::{commas, or};

/// A method that ends in `_if` takes an `Option` or a list, and leaves out the pair of an empty one.
/// A line that gets no pair is left out too.
#[derive(Default)]
pub struct Record {
    pub lines: Vec<String>,
    /// Whether the next pair continues the last line.
    is_in_line: bool,
}

impl Record {
    /// Starts a line.
    pub fn line(&mut self, key: &str, value: impl Display) {
        self.line_if(key, Some(value));
    }

    pub fn line_if(&mut self, key: &str, values: impl IntoIterator<Item: Display>) {
        self.is_in_line = false;
        self.add_if(key, values);
    }

    /// Continues the line.
    pub fn add(&mut self, key: &str, value: impl Display) {
        match self.lines.last_mut().filter(|_| self.is_in_line) {
            Some(line) => *line += &format!(" {key}={value}"),
            None => self.lines.push(format!("{key}={value}")),
        }
        self.is_in_line = true;
    }

    pub fn add_if(&mut self, key: &str, values: impl IntoIterator<Item: Display>) {
        let mut values = values.into_iter().peekable();
        if values.peek().is_some() {
            self.add(key, commas(values));
        }
    }

    /// For the last pair of a line that has the space before it even if it is missing.
    pub fn add_or_space(&mut self, key: &str, value: Option<impl Display>) {
        match value {
            Some(value) => self.add(key, value),
            None => self.space(),
        }
    }

    /// One of the spaces that scontrol prints to no purpose.
    pub fn space(&mut self) {
        if let Some(line) = self.lines.last_mut().filter(|_| self.is_in_line) {
            line.push(' ');
        }
    }
}

/// What C prints for a string that may be missing.
pub fn or_null(values: impl IntoIterator<Item: Display>) -> String {
    or(values, "(null)")
}

/// One of the times for saving power.
pub fn seconds(time: Limit<TimeSpan>) -> String {
    or(time.value().map(TimeSpan::as_secs), "INFINITE")
}
