//! Sends the crate's events to the logger `slurmrest`.

use std::{
    io,
    sync::atomic::{AtomicI64, Ordering::Relaxed},
};

use pyo3::prelude::*;
use tracing::{Level, Metadata};
use tracing_subscriber::{filter::dynamic_filter_fn, fmt, prelude::*};

use crate::{callback, convert::Import};

static LOGGER: Import = Import::new("slurmrest._tasks.logger");
static LOG: Import = Import::new("slurmrest._tasks.log");
/// The logger's level when the last call began, so that an unwanted event does not need the GIL.
static LEVEL: AtomicI64 = AtomicI64::new(i64::MAX);

pub fn install() {
    let is_wanted = dynamic_filter_fn(|event, _| {
        event.target().starts_with("slurmrest") && number(event.level()) >= LEVEL.load(Relaxed)
    });
    let text = fmt::layer().without_time().with_level(false);
    let text = text.with_target(false).with_writer(Logger);
    _ = tracing_subscriber::registry()
        .with(text)
        .with(is_wanted)
        .try_init();
}

pub fn read_level(py: Python<'_>) -> PyResult<()> {
    let level = LOGGER.get(py)?.call_method0("getEffectiveLevel")?;
    LEVEL.store(level.extract()?, Relaxed);
    Ok(())
}

/// A level as `logging` numbers it.
fn number(level: &Level) -> i64 {
    match *level {
        Level::ERROR => 40,
        Level::WARN => 30,
        Level::INFO => 20,
        Level::DEBUG => 10,
        Level::TRACE => 5,
    }
}

struct Logger;

/// Takes one event, which the formatter writes in one piece.
struct Record(Level);

impl fmt::MakeWriter<'_> for Logger {
    type Writer = Record;

    fn make_writer(&self) -> Record {
        Record(Level::INFO)
    }

    fn make_writer_for(&self, event: &Metadata<'_>) -> Record {
        Record(*event.level())
    }
}

impl io::Write for Record {
    fn write(&mut self, text: &[u8]) -> io::Result<usize> {
        let message = String::from_utf8_lossy(text);
        let arguments = (number(&self.0), message.trim());
        callback::notify(&LOG, arguments);
        Ok(text.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
