//! Reads one file, a chunk at a time, while the job may add to it or start it again. It blocks.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom},
};

use super::{LogChunk, LogOptions, checks, sources::Source};
use crate::Result;

const CHUNK_SIZE: u64 = 64 << 10;
/// So many bytes before the place reached are read again, to notice that the file was rewritten.
const OVERLAP: u64 = 256;

#[derive(Debug, Default)]
pub(super) struct LogFile {
    pub source: Source,
    is_trusted: bool,
    tail: Option<usize>,
    /// The file, and its size when it was opened. A pass ends there, however fast the job writes.
    /// Each pass opens it anew, which is when NFS fetches news.
    pass: Option<(File, u64)>,
    /// `None` until the file has been opened.
    offset: Option<u64>,
    last_bytes: Vec<u8>,
}

impl LogFile {
    pub fn new(source: Source, options: &LogOptions) -> Self {
        Self {
            is_trusted: (source.user.iter()).any(|user| options.trusted_users.contains(user)),
            tail: options.tail,
            source,
            ..Self::default()
        }
    }

    /// The next chunk, or `None` at the end of a pass. The last pass holds nothing back.
    pub fn read(&mut self, is_last_pass: bool) -> Result<Option<LogChunk>> {
        let (mut file, size) = match self.pass.take() {
            Some(pass) => pass,
            None => {
                let (file, metadata) = checks::open(&self.source, self.is_trusted)?;
                if self.offset.is_none() && checks::is_changed_since_end(&self.source, &metadata) {
                    let (mut file, size) = (file, metadata.len());
                    let offset = self.first_offset(&mut file, size);
                    self.offset = Some(offset.map_err(|error| self.failed(error))?);
                    self.pass = Some((file, size));
                    return Ok(Some(self.note(
                        "was changed after the job had ended, so it may hold another job's output",
                    )));
                }
                (file, metadata.len())
            }
        };
        let chunk = self.read_from(&mut file, size, is_last_pass);
        let chunk = chunk.map_err(|error| self.failed(error))?;
        self.pass = chunk.is_some().then_some((file, size));
        Ok(chunk)
    }

    /// A note that starts with the file's path.
    pub fn note(&self, text: &str) -> LogChunk {
        LogChunk {
            note: Some(format!("{} {text}", self.source.path.display())),
            ..self.chunk(Vec::new())
        }
    }

    fn read_from(
        &mut self,
        file: &mut File,
        size: u64,
        is_last_pass: bool,
    ) -> io::Result<Option<LogChunk>> {
        let offset = match self.offset {
            Some(offset) => offset,
            None => self.first_offset(file, size)?,
        };
        let overlap = self.last_bytes.len();
        let end = size.min(offset + CHUNK_SIZE);
        let mut bytes = read_range(file, offset - overlap as u64, end)?;
        if size < offset || !bytes.starts_with(&self.last_bytes) {
            (self.offset, self.last_bytes) = (Some(0), Vec::new());
            let text = "was emptied, as by a requeue, and is read again from its start";
            return Ok(Some(self.note(text)));
        }
        if !is_last_pass || end < size {
            bytes.truncate(without_cut_character(&bytes).max(overlap));
        }
        self.last_bytes = bytes[bytes.len().saturating_sub(OVERLAP as usize)..].to_vec();
        bytes.drain(..overlap);
        self.offset = Some(offset + bytes.len() as u64);
        Ok((!bytes.is_empty()).then(|| self.chunk(bytes)))
    }

    /// Where the wanted lines begin.
    fn first_offset(&self, file: &mut File, size: u64) -> io::Result<u64> {
        let Some(mut lines) = self.tail else {
            return Ok(0);
        };
        let earliest = size.saturating_sub(CHUNK_SIZE.saturating_mul(lines as u64));
        // A newline in the last byte ends the last line, and starts none.
        let mut end = size.saturating_sub(1);
        while end > earliest {
            let start = end.saturating_sub(CHUNK_SIZE).max(earliest);
            let bytes = read_range(file, start, end)?;
            for index in (0..bytes.len())
                .rev()
                .filter(|&index| bytes[index] == b'\n')
            {
                lines -= 1;
                if lines == 0 {
                    return Ok(start + index as u64 + 1);
                }
            }
            end = start;
        }
        Ok(earliest)
    }

    fn chunk(&self, data: Vec<u8>) -> LogChunk {
        LogChunk {
            job: self.source.job,
            path: Some(self.source.path.clone()),
            stream: self.source.stream,
            data,
            note: None,
        }
    }

    fn failed(&self, error: io::Error) -> crate::Error {
        checks::cannot_read(&self.source, error)
    }
}

fn read_range(file: &mut File, start: u64, end: u64) -> io::Result<Vec<u8>> {
    let length = end.saturating_sub(start);
    let mut bytes = Vec::with_capacity(length as usize);
    file.seek(SeekFrom::Start(start))?;
    file.take(length).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// The length of these bytes without the beginning of a character whose rest is still to come.
fn without_cut_character(bytes: &[u8]) -> usize {
    let is_cut = |&start: &usize| {
        let error = str::from_utf8(&bytes[start..]).err();
        error.is_some_and(|error| error.valid_up_to() == 0 && error.error_len().is_none())
    };
    let mut starts = bytes.len().saturating_sub(3)..bytes.len();
    starts.find(is_cut).unwrap_or(bytes.len())
}
