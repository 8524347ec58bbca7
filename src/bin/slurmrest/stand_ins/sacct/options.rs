//! The options that sacct and sshare read alike.

use std::io::{self, Write};

use super::{super::format::Style, CommandLine};

pub trait SharedOptions {
    /// The items of an option that takes a list with commas, and may be repeated.
    fn items(&self, option: &str) -> impl Iterator<Item = &str>;

    /// Whether the option for all users, or the user `-1`, comes after any that names some.
    fn wants_all_users(&self, all: &str, some: &str) -> bool;

    /// The last of `--parsable` and `--parsable2`.
    fn style(&self, delimiter: Option<&str>) -> Style;
}

impl SharedOptions for CommandLine {
    fn items(&self, option: &str) -> impl Iterator<Item = &str> {
        let items = self.values(option).flat_map(|list| list.split(','));
        items.filter(|item| !item.is_empty())
    }

    fn wants_all_users(&self, all: &str, some: &str) -> bool {
        let last = self
            .options
            .iter()
            .rfind(|(name, _)| [all, some].contains(name));
        last.is_some_and(|(name, value)| *name == all || value.as_deref() == Some("-1"))
    }

    fn style(&self, delimiter: Option<&str>) -> Style {
        let delimiter = delimiter.unwrap_or("|").to_owned();
        match self
            .options
            .iter()
            .rfind(|(name, _)| name.starts_with("parsable"))
        {
            Some(("parsable", _)) => Style::Terminated(delimiter),
            Some(_) => Style::Separated(delimiter),
            None => Style::Aligned,
        }
    }
}

/// The answer to `--helpformat`: four names on each line.
pub fn write_names<'a>(
    out: &mut dyn Write,
    names: impl Iterator<Item = &'a str>,
    width: usize,
) -> io::Result<()> {
    let padded = Vec::from_iter(names.map(|name| format!("{name:width$}")));
    padded
        .chunks(4)
        .try_for_each(|line| writeln!(out, "{}", line.join(" ")))
}
