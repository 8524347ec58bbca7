//! A job's output. slurmrestd does not serve it, so it is read from this host's file system.

mod checks;
mod file;
mod reader;
mod sources;

use std::{borrow::Cow, fmt, path::PathBuf};

use futures_util::{Stream, StreamExt, stream};
use reader::Reader;
use serde::{Deserialize, Serialize};

use crate::{Client, Result, model::JobId};

/// What [`Client::logs`] reads. By default that is all that the job has written so far.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct LogOptions {
    follow: bool,
    tail: Option<usize>,
    only: Option<LogStream>,
    trusted_users: Vec<String>,
}

/// One of a job's two output files.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LogStream {
    /// Standard output. Unless the job names another file, standard error goes there too.
    #[default]
    Stdout,
    /// Standard error.
    Stderr,
}

/// A piece of a job's output, or a note about it.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct LogChunk {
    /// The job or task. Of several that share a file, it is the first.
    pub job: JobId,
    /// The file. A note about the whole job has none.
    pub path: Option<PathBuf>,
    /// What the file is for.
    pub stream: LogStream,
    data: Vec<u8>,
    /// Set in place of data, to tell people something: that the job has not started, or that the
    /// file was emptied and is read again.
    pub note: Option<String>,
}

/// # Reading a job's output
impl Client {
    /// What a job has written to its output files, if this host sees them at the same paths.
    ///
    /// The files come one after another: that of standard output, then that of standard error if it
    /// is another, and so on for each task of an array. A job that has not started gives only a note.
    ///
    /// A job can name any path. So a file is read only if it is a regular one, belongs to the job's
    /// owner, and was written since the job started.
    ///
    /// ```no_run
    /// # async fn run(slurm: slurmrest::Client) -> slurmrest::Result<()> {
    /// use futures_util::TryStreamExt;
    /// use slurmrest::watch::LogOptions;
    ///
    /// let mut chunks = slurm.logs(42, LogOptions::default().follow(true));
    /// while let Some(chunk) = chunks.try_next().await? {
    ///     print!("{}", chunk.text());
    /// }
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// An error is the last item, and comes after the files that could be read.
    /// [`NotFound`](crate::ErrorKind::NotFound) if Slurm knows no such job, if this host lacks the
    /// file or has an older one, or if a followed job is stuck.
    /// [`Permission`](crate::ErrorKind::Permission) if the file is somebody else's, is no regular
    /// file, or may not be read.
    #[doc(alias = "tail")]
    pub fn logs<I: Into<JobId>>(
        &self,
        id: I,
        options: LogOptions,
    ) -> impl Stream<Item = Result<LogChunk>> + Send + Unpin + use<I> {
        chunks(Reader::new(self.uncached(), id.into(), options))
    }
}

/// Not generic, so that the reader is compiled here and not in each crate that uses it.
fn chunks(reader: Reader) -> stream::BoxStream<'static, Result<LogChunk>> {
    let next = |mut reader: Reader| async { Some((reader.next().await?, reader)) };
    stream::unfold(reader, next).fuse().boxed()
}

impl LogOptions {
    /// Whether to wait for the job to start, and to go on until it is finished.
    pub fn follow(mut self, follow: bool) -> Self {
        self.follow = follow;
        self
    }

    /// Starts so many lines before the end of each file, but at most 64 KiB for each line.
    pub fn tail(mut self, lines: usize) -> Self {
        self.tail = Some(lines);
        self
    }

    /// Reads only the file that this stream goes to.
    pub fn only(mut self, stream: LogStream) -> Self {
        self.only = Some(stream);
        self
    }

    /// Reads the files of this user's jobs whoever owns them here, as on a mount that changes owners.
    ///
    /// That user can then name any file that this process may read. So a service must not trust
    /// its clients.
    pub fn trust(mut self, user: impl Into<String>) -> Self {
        self.trusted_users.push(user.into());
        self
    }
}

impl LogChunk {
    /// Up to 64 KiB, as the job wrote them. A chunk may end within a line, but not within a
    /// character of UTF-8.
    pub fn data(&self) -> &[u8] {
        &self.data
    }

    /// The data, with U+FFFD for what is not UTF-8. Escape it before it goes to a terminal or a page.
    pub fn text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.data)
    }
}

/// Leaves out the data, which may hold secrets.
impl fmt::Debug for LogChunk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LogChunk")
            .field("job", &self.job)
            .field("path", &self.path)
            .field("stream", &self.stream)
            .field("bytes", &self.data.len())
            .field("note", &self.note)
            .finish()
    }
}
