//! All that the command prints goes through here, so that no text from Slurm can drive a terminal
//! and a closed pipe ends the command quietly.

use std::{
    fmt::{self, Display},
    io::{self, BufWriter, Write},
};

use anyhow::Result;
use comfy_table::{Attribute, Cell, ContentArrangement, presets};
use serde::Serialize;
use slurmrest::{model::Tres, printable};

/// Nobody is reading standard output any more.
#[derive(Debug)]
pub struct Closed;

/// Rows under a header, fitted to the terminal if there is one.
pub struct Table(comfy_table::Table);

impl Table {
    pub fn new(
        header: impl IntoIterator<Item: ToString>,
        rows: impl IntoIterator<Item: IntoIterator<Item = String>>,
    ) -> Self {
        let mut table = Self::without_header(rows);
        table.0.set_header(
            header.into_iter().map(|title| {
                Cell::new(printable(&title.to_string())).add_attribute(Attribute::Bold)
            }),
        );
        table
    }

    /// The properties of one thing, a line for each.
    pub fn properties<'a>(properties: impl IntoIterator<Item = (&'a str, String)>) -> Self {
        Self::without_header(
            properties
                .into_iter()
                .map(|(name, value)| [name.to_owned(), value]),
        )
    }

    fn without_header(rows: impl IntoIterator<Item: IntoIterator<Item = String>>) -> Self {
        let mut table = comfy_table::Table::new();
        table
            .load_style(presets::NOTHING)
            .set_content_arrangement(ContentArrangement::Dynamic);
        for row in rows {
            table.add_row(row.into_iter().map(|cell| Cell::new(printable(&cell))));
        }
        table
            .column_iter_mut()
            .for_each(|column| _ = column.set_padding((0, 2)));
        Self(table)
    }
}

impl Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.trim_fmt())
    }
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
