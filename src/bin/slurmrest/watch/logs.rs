//! `slurmrest logs`.

use std::{
    borrow::Cow,
    io::{self, IsTerminal, Write},
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::Result;
use futures_util::TryStreamExt;
use serde::Serialize;
use slurmrest::{
    model::JobId,
    printable,
    watch::{LogChunk, LogOptions, LogStream},
};

use crate::{context::Context, output, values::WithEach};

const ESCAPE: char = '\u{1b}';
const PLAIN_STYLE: &str = "\u{1b}[0m";

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// A job (42), a whole array (42), a task (42_3) or a heterogeneous component (42+1)
    id: JobId,
    /// Wait for the job to start, and go on printing until it is finished
    #[arg(short, long)]
    follow: bool,
    /// Start this many lines before the end of each file
    #[arg(short = 'n', long, value_name = "LINES")]
    tail: Option<usize>,
    /// Print only the file of standard output
    #[arg(long, conflicts_with = "stderr")]
    stdout: bool,
    /// Print only the file of standard error, on standard output
    #[arg(long)]
    stderr: bool,
    /// Read the files of this user's jobs whoever owns them on this host, as for your own
    #[arg(long, value_name = "USER")]
    trust: Vec<String>,
}

#[derive(Serialize)]
struct Row<'a> {
    job: JobId,
    path: Option<&'a Path>,
    stream: LogStream,
    text: Cow<'a, str>,
    note: Option<&'a str>,
}

/// Prints chunks, and names the file whenever that is not plain from the command line.
struct Printer {
    id: JobId,
    is_error_file_wanted: bool,
    last_path: Option<PathBuf>,
    is_within_line: bool,
}

impl Arguments {
    pub async fn run(self, context: &Context) -> Result<ExitCode> {
        let client = context.client().await?;
        // Whoever runs the command can read its files anyway, and chose the paths of their own jobs.
        let trusted = client.user_name().await.into_iter().chain(self.trust);
        let mut options = LogOptions::default()
            .with_each(trusted, LogOptions::trust)
            .with_each(self.tail, LogOptions::tail);
        if self.stdout {
            options = options.only(LogStream::Stdout);
        } else if self.stderr {
            options = options.only(LogStream::Stderr);
        }
        let mut printer = Printer {
            id: self.id,
            is_error_file_wanted: self.stderr,
            last_path: None,
            is_within_line: false,
        };
        let mut chunks = client.logs(self.id, options.follow(self.follow));
        while let Some(chunk) = chunks
            .try_next()
            .await
            .inspect_err(|_| printer.end_line())?
        {
            if context.options.json {
                output::json(&Row::of(&chunk))?;
            } else {
                printer.print(&chunk)?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

impl<'a> Row<'a> {
    fn of(chunk: &'a LogChunk) -> Self {
        Self {
            job: chunk.job,
            path: chunk.path.as_deref(),
            stream: chunk.stream,
            text: chunk.text(),
            note: chunk.note.as_deref(),
        }
    }
}

impl Printer {
    fn print(&mut self, chunk: &LogChunk) -> Result<()> {
        if let Some(note) = &chunk.note {
            self.end_line();
            output::note(printable(note));
            return Ok(());
        }
        let is_for_stderr = chunk.stream == LogStream::Stderr && !self.is_error_file_wanted;
        let is_of_array = matches!((self.id, chunk.job), (JobId::Plain(_), JobId::Task { .. }));
        let is_one_of_several = self.last_path.is_some() || is_for_stderr || is_of_array;
        if let Some(path) = &chunk.path
            && self.last_path.replace(path.clone()).as_ref() != Some(path)
            && is_one_of_several
        {
            self.end_line();
            let path = path.to_string_lossy();
            output::to_stderr(format_args!("==> {}: {} <==", chunk.job, printable(&path)));
        }
        self.is_within_line = !chunk.data().ends_with(b"\n");
        if is_for_stderr {
            _ = io::stderr().write_all(&as_shown(chunk, io::stderr().is_terminal()));
            return Ok(());
        }
        output::write(|out| out.write_all(&as_shown(chunk, io::stdout().is_terminal())))
    }

    /// Gives what comes next a line of its own, and leaves standard output as the job wrote it.
    fn end_line(&mut self) {
        if std::mem::take(&mut self.is_within_line) && io::stderr().is_terminal() {
            _ = writeln!(io::stderr());
        }
    }
}

/// A file or a pipe gets the job's very bytes.
fn as_shown(chunk: &LogChunk, is_terminal: bool) -> Cow<'_, [u8]> {
    if is_terminal {
        for_terminal(&chunk.text()).into_bytes().into()
    } else {
        chunk.data().into()
    }
}

/// Keeps line ends, tabs and colours, and shows every other control character as its escape.
fn for_terminal(mut text: &str) -> String {
    let (mut shown, mut has_style) = (String::with_capacity(text.len()), false);
    while let Some(start) = text.find(['\n', '\r', '\t', ESCAPE]) {
        let (before, rest) = text.split_at(start);
        let style = style_length(rest);
        let (control, after) = rest.split_at(style.unwrap_or(1));
        shown += &printable(before);
        if style.is_none() && control.starts_with(ESCAPE) {
            shown += &printable(control);
        } else {
            shown += control;
        }
        has_style |= style.is_some();
        text = after;
    }
    shown += &printable(text);
    // The command may be interrupted at any time, and a colour must not outlast it.
    if has_style {
        shown += PLAIN_STYLE;
    }
    shown
}

/// The length of the sequence at the start of `text`, if that only sets colours and the like.
fn style_length(text: &str) -> Option<usize> {
    let parameters = text.strip_prefix(ESCAPE)?.strip_prefix('[')?;
    let rest = parameters.trim_start_matches(|digit: char| digit.is_ascii_digit() || digit == ';');
    Some(text.len() - rest.strip_prefix('m')?.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_terminal_gets_lines_and_colours_but_no_commands() {
        for (written, shown) in [
            ("a\tb\r\nü\n", "a\tb\r\nü\n"),
            ("\x1b[1;31mred", "\x1b[1;31mred\x1b[0m"),
            ("\x1b]52;c;eA==\x07", r"\u{1b}]52;c;eA==\u{7}"),
            ("\x1b[2J\x1b[>4;2m\x1b[3", r"\u{1b}[2J\u{1b}[>4;2m\u{1b}[3"),
            ("\u{9b}6n\0\u{202e}", r"\u{9b}6n\u{0}\u{202e}"),
        ] {
            assert_eq!(for_terminal(written), shown);
        }
    }
}
