//! All that the command prints goes through here, so that no text from Slurm can drive a terminal
//! and a closed pipe ends the command quietly.

use std::{
    fmt::{self, Display},
    io::{self, BufWriter, Write},
};

use anyhow::Result;
use comfy_table::{Attribute, Cell, ColumnConstraint, ContentArrangement, Width, presets};
use serde::Serialize;
use slurmrest::{model::Tres, printable};

/// The space after each column.
const GAP: u16 = 2;
/// A column is never wrapped to less than this, so that times, states and most names stay whole.
const NARROWEST: u16 = 13;
/// The first column has an id, or a name whose indentation is its place in a tree.
const NARROWEST_FIRST: u16 = 32;

/// Nobody is reading standard output any more.
#[derive(Debug)]
pub struct Closed;

/// Rows under a header, fitted to the terminal if there is one.
pub struct Table {
    cells: comfy_table::Table,
    /// The titles of the last columns, if the terminal has no room for them.
    left_out: Vec<String>,
}

impl Table {
    pub fn new(
        header: impl IntoIterator<Item: ToString>,
        rows: impl IntoIterator<Item: IntoIterator<Item = String>>,
    ) -> Self {
        let title = |title: _| printable(&ToString::to_string(&title)).into_owned();
        let mut titles: Vec<String> = header.into_iter().map(title).collect();
        let mut cells = comfy_table::Table::new();
        cells.set_header(
            titles
                .iter()
                .map(|it| Cell::new(it).add_attribute(Attribute::Bold)),
        );
        fill(&mut cells, rows);
        let left_out = titles.split_off(fit(&mut cells).min(titles.len()));
        Self { cells, left_out }
    }

    /// The properties of one thing, a line for each.
    pub fn properties<'a>(properties: impl IntoIterator<Item = (&'a str, String)>) -> Self {
        let mut cells = comfy_table::Table::new();
        let row = |(name, value): (&str, String)| [name.to_owned(), value];
        fill(&mut cells, properties.into_iter().map(row));
        Self {
            cells,
            left_out: Vec::new(),
        }
    }
}

impl Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.cells.trim_fmt())?;
        if !self.left_out.is_empty() {
            let titles = self.left_out.join(", ");
            write!(
                f,
                "\n(No room for {titles}; widen the terminal, or pipe to less -S)"
            )?;
        }
        Ok(())
    }
}

fn fill(
    table: &mut comfy_table::Table,
    rows: impl IntoIterator<Item: IntoIterator<Item = String>>,
) {
    table
        .load_style(presets::NOTHING)
        .set_content_arrangement(ContentArrangement::Dynamic);
    for row in rows {
        table.add_row(row.into_iter().map(|cell| Cell::new(printable(&cell))));
    }
    for column in table.column_iter_mut() {
        column.set_padding((0, GAP));
    }
}

/// Hides the columns that the terminal has no room for, and tells how many are shown.
fn fit(table: &mut comfy_table::Table) -> usize {
    let Some(room) = table.width() else {
        return table.column_count();
    };
    let widths = table.column_max_content_widths();
    let (mut needed, mut shown) = (0, 0);
    for (column, width) in table.column_iter_mut().zip(widths) {
        let is_first = column.index == 0;
        let least = width.min(if is_first { NARROWEST_FIRST } else { NARROWEST }) + GAP;
        needed += usize::from(least);
        if is_first || needed <= room.into() {
            column.set_constraint(ColumnConstraint::LowerBoundary(Width::Fixed(least)));
            shown += 1;
        } else {
            column.set_constraint(ColumnConstraint::Hidden);
        }
    }
    shown
}

/// A cell for a value that may be absent.
pub fn optional(value: Option<impl Display>) -> String {
    value.map_or_else(|| "-".to_owned(), |value| value.to_string())
}

/// A cell for a list.
pub fn list(items: impl IntoIterator<Item: Display>) -> String {
    let items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    optional((!items.is_empty()).then(|| items.join(",")))
}

/// A cell for resources.
pub fn tres(tres: &Tres) -> String {
    optional((!tres.is_empty()).then_some(tres))
}

/// Prints a line or a table. Text from Slurm must have been through [`printable`] or a [`Table`].
pub fn line(text: impl Display) -> Result<()> {
    write(|out| writeln!(out, "{text}"))
}

pub fn json(value: &(impl Serialize + ?Sized)) -> Result<()> {
    write(|out| json_into(out, value).and_then(|()| writeln!(out)))
}

/// Writes one value of a JSON document that is printed piece by piece.
pub fn json_into(out: &mut impl Write, value: &(impl Serialize + ?Sized)) -> io::Result<()> {
    let mut serializer = serde_json::Serializer::with_formatter(out, TerminalSafe);
    Ok(value.serialize(&mut serializer)?)
}

pub fn write(
    print: impl FnOnce(&mut BufWriter<io::StdoutLock<'_>>) -> io::Result<()>,
) -> Result<()> {
    let mut out = BufWriter::with_capacity(64 << 10, io::stdout().lock());
    print(&mut out)
        .and_then(|()| out.flush())
        .map_err(|error| match error.kind() {
            io::ErrorKind::BrokenPipe => Closed.into(),
            _ => anyhow::Error::new(error).context("cannot write the output"),
        })
}

/// Lets a command go on to its exit status, which a reader that has left must not turn into 0.
pub fn even_if_closed(printed: Result<()>) -> Result<()> {
    printed.or_else(|error| error.downcast::<Closed>().map(drop))
}

/// Tells the user something on standard error.
pub fn note(message: impl Display) {
    let message = format!("slurmrest: {message}");
    for line in message.lines() {
        let _ = writeln!(io::stderr(), "{}", printable(line));
    }
}

/// Also escapes the control characters that JSON allows raw, some of which terminals obey.
struct TerminalSafe;

impl serde_json::ser::Formatter for TerminalSafe {
    fn write_string_fragment<W: Write + ?Sized>(
        &mut self,
        out: &mut W,
        text: &str,
    ) -> io::Result<()> {
        if printable(text) == text {
            return out.write_all(text.as_bytes());
        }
        text.encode_utf16()
            .try_for_each(|unit| write!(out, "\\u{unit:04x}"))
    }
}

impl Display for Closed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("standard output was closed")
    }
}

impl std::error::Error for Closed {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_narrow_terminal_loses_the_last_columns_and_splits_no_short_value() {
        let row = [
            "      a-deep-sub-account",
            "a long name that wraps",
            "1-00:00:00",
            "COMPLETED",
        ];
        let mut table = comfy_table::Table::new();
        fill(table.set_width(60), [row.map(String::from)]);
        assert_eq!(fit(&mut table), 3);
        let shown = table.trim_fmt();
        assert!(
            shown.starts_with(row[0]) && shown.contains(row[2]),
            "{shown}"
        );
        assert!(shown.lines().all(|line| line.len() <= 60), "{shown}");
    }
}
