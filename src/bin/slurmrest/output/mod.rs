//! All that the command prints goes through here, so that no text from Slurm can drive a terminal
//! and a closed pipe ends the command quietly.

mod screen;
mod table;

use std::{
    fmt::{self, Display},
    io::{self, BufWriter, Write},
};

use anyhow::Result;
use chrono::{DateTime, Local, Utc};
pub use screen::Screen;
use serde::Serialize;
use slurmrest::{
    Error,
    model::{Coordinator, Gres, Timestamp, Tres},
    printable, redact,
};
pub use table::{Fit, Table};

/// Nobody is reading standard output any more.
#[derive(Debug)]
pub struct Closed;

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

/// A cell for generic resources.
pub fn gres(gres: &Gres) -> String {
    optional((!gres.is_empty()).then_some(gres))
}

pub fn coordinators(coordinators: &[Coordinator]) -> String {
    list(coordinators.iter().map(|coordinator| &coordinator.user))
}

/// A cell for a time, in the local zone.
pub fn local(time: Timestamp) -> String {
    let time = DateTime::<Utc>::from(time).with_timezone(&Local);
    time.format("%Y-%m-%d %H:%M:%S").to_string()
}

/// An error with its sources, on one line.
pub fn with_sources(error: &Error) -> String {
    format!("{:#}", anyhow::Error::new(error.clone()))
}

/// Prints a line or a [`Table`]. Text from Slurm must have been through [`printable`] or a table.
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
    to_stderr(format_args!("slurmrest: {message}"));
}

/// Like [`note`], without the program's name.
pub fn to_stderr(message: impl Display) {
    for line in redact(&message.to_string()).lines() {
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
