//! Errors, and the exceptions that they become.

use std::{
    any::Any,
    error::Error as _,
    iter,
    panic::{AssertUnwindSafe, catch_unwind},
};

use pyo3::{exceptions::PyTypeError, prelude::*, types::PyDict};
use slurmrest::ErrorKind;

use crate::convert::{Import, IntoPython};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure of the crate or of Python. Either can be made without the GIL.
#[derive(Debug)]
pub enum Error {
    Slurm(slurmrest::Error),
    Python(PyErr),
}

pub fn invalid_input(message: impl Into<String>) -> Error {
    slurmrest::Error::new(ErrorKind::InvalidInput, message).into()
}

pub fn not_one_of(word: &str, words: &[&str]) -> Error {
    invalid_input(format!("{word:?} is not one of {}", words.join(", ")))
}

pub fn not_generated(class: &str) -> Error {
    let message = format!("{class} lacks a case that the crate has; run `cargo xtask python`");
    slurmrest::Error::new(ErrorKind::Internal, message).into()
}

/// Names only the value's type, since the value may be a secret.
pub fn wrong_type(value: &Bound<'_, PyAny>, expected: &str) -> Error {
    match value.get_type().name() {
        Ok(name) => PyTypeError::new_err(format!("expected {expected}, not {name}")).into(),
        Err(error) => error.into(),
    }
}

/// PyO3 would raise a `PanicException`, which `except Exception` does not catch.
pub fn panicked(_: Box<dyn Any + Send>) -> Error {
    let message = "slurmrest has a bug; please report it with the lines on standard error";
    let error = slurmrest::Error::new(ErrorKind::Internal, message);
    error.with_may_have_applied(true).into()
}

pub fn catch_panic<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| Err(panicked(panic)))
}

impl Error {
    pub fn into_exception(self, py: Python<'_>) -> PyErr {
        match self {
            Self::Python(error) => error,
            Self::Slurm(error) => match error.into_python(py) {
                Ok(exception) => PyErr::from_value(exception.into_bound(py)),
                Err(error) => error.into_exception(py),
            },
        }
    }
}

impl IntoPython for slurmrest::Error {
    fn into_python(self, py: Python<'_>) -> Result<Py<PyAny>> {
        static MAKE: Import = Import::new("slurmrest.errors._of_kind");
        let causes = iter::successors(self.source(), |&cause| cause.source());
        let message = causes.fold(self.to_string(), |text, cause| format!("{text}: {cause}"));
        let details = PyDict::new(py);
        details.set_item("may_have_applied", self.may_have_applied())?;
        details.set_item("slurm_errors", self.slurm_errors().into_python(py)?)?;
        details.set_item("route", self.route())?;
        details.set_item("status", self.status())?;
        details.set_item("json_path", self.json_path())?;
        details.set_item("retry_after", self.retry_after())?;
        details.set_item("is_queue_full", self.is_queue_full())?;
        details.set_item("limits", self.limits())?;
        let arguments = (self.kind().into_python(py)?, message);
        Ok(MAKE.get(py)?.call(arguments, Some(&details))?.unbind())
    }
}

impl From<slurmrest::Error> for Error {
    fn from(error: slurmrest::Error) -> Self {
        Self::Slurm(error)
    }
}

impl From<PyErr> for Error {
    fn from(error: PyErr) -> Self {
        Self::Python(error)
    }
}
