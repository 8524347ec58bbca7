//! What a stand-in says on standard error, and its exit status after a failure.

use std::{
    borrow::Cow,
    collections::BTreeSet,
    fmt::{self, Display},
    io::{self, IsTerminal},
    process::ExitCode,
    sync::{LazyLock, Mutex, OnceLock, PoisonError},
};

use anyhow::Error;
use slurmrest::{ErrorKind, printable};

use super::StandIn;
use crate::output;

/// Slurm's numbers for a controller that is up, but refuses for now: its queue is full or closed, or
/// the job is in transition or locked by a federation.
const TRY_LATER: [i32; 4] = [2007, 2105, 2020, 7105];

static RUNNING: OnceLock<&StandIn> = OnceLock::new();

/// A failure in the real command's own words.
#[derive(Debug)]
struct Verbatim(String);

/// Marks an error of any kind as a failure to reach Slurm.
#[derive(Debug)]
pub struct Unreachable;

pub(super) fn speak_as(stand_in: &'static StandIn) {
    RUNNING.get_or_init(|| stand_in);
}

/// The name that the program runs under.
pub fn command() -> &'static str {
    RUNNING.get().map_or("slurmrest", |stand_in| stand_in.name)
}

/// An error that is printed as it is, without `COMMAND: error:` in front.
pub fn verbatim(text: impl Display) -> Error {
    Error::msg(Verbatim(text.to_string()))
}

/// Prints `COMMAND: error: ...` for a command that carries on.
pub fn error(message: impl Display) {
    output::to_stderr(format_args!("{}: error: {message}", command()));
}

/// Prints `COMMAND: warning: ...`, once however often it is called with this message.
pub fn warning(message: impl Display) {
    static SAID: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    let line = format!("{}: warning: {message}", command());
    let mut said = SAID.lock().unwrap_or_else(PoisonError::into_inner);
    if said.insert(line.clone()) {
        output::to_stderr(line);
    }
}

/// Says once that the output lacks a value that the real command would show.
pub fn not_given(what: impl Display) {
    warning(format_args!("slurmrestd does not give {what}"));
}

/// Text from Slurm for standard output. A program gets its bytes, and a terminal gets escapes for
/// control characters.
pub fn shown(text: &str) -> Cow<'_, str> {
    static IS_TERMINAL: LazyLock<bool> = LazyLock::new(|| io::stdout().is_terminal());
    if *IS_TERMINAL {
        printable(text)
    } else {
        text.into()
    }
}

/// Prints an error, and gives the exit status for it.
pub fn failure(failure: &Error) -> ExitCode {
    if failure.is::<output::Closed>() {
        return ExitCode::SUCCESS;
    }
    if failure.is::<Verbatim>() {
        output::to_stderr(failure);
        return ExitCode::FAILURE;
    }
    if let Some(stand_in) = RUNNING.get().filter(|_| is_outage(failure)) {
        output::to_stderr(stand_in.outage);
    }
    error(format_args!("{failure:#}"));
    ExitCode::FAILURE
}

/// Slurm's own text for the error, which is what the real commands print and programs look for.
pub fn slurm_text(error: &slurmrest::Error) -> Option<&str> {
    let numbered = (error.slurm_errors().iter()).find(|entry| entry.number.is_some())?;
    Some(numbered.text.as_str()).filter(|text| !text.is_empty())
}

/// A refused token counts too: a program must not take it for an answer about its job.
pub fn is_outage(failure: &Error) -> bool {
    use ErrorKind::{Authentication, Decode, Unavailable};

    let is_unanswered = |error: &slurmrest::Error| {
        matches!(error.kind(), Unavailable | Authentication | Decode)
            && !(error.slurm_number()).is_some_and(|number| TRY_LATER.contains(&number))
    };
    failure.is::<Unreachable>() || failure.downcast_ref().is_some_and(is_unanswered)
}

impl Display for Verbatim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl Display for Unreachable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("cannot reach Slurm")
    }
}
