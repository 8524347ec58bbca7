//! Conversions between Rust's values and Python's.
//!
//! PyO3's own traits cannot be implemented here for the crate's types, so there are two more.

mod classes;
mod job;
pub mod macros;
mod model;
mod standard;

pub use job::{Argument, Command, Dependency, Indices, Names, is_collection};
pub use model::{Patience, TimeLimit, When, is_memory, is_unlimited};
use pyo3::{prelude::*, sync::PyOnceLock};
pub use standard::{Bytes, collect_bounded, number_or_text, pairs};

use crate::error::Result;

pub trait IntoPython {
    fn into_python(self, py: Python<'_>) -> Result<Py<PyAny>>;
}

pub trait FromPython: Sized {
    fn from_python(value: &Bound<'_, PyAny>) -> Result<Self>;
}

/// A value that is converted once the GIL is held.
pub type Deferred = Box<dyn FnOnce(Python<'_>) -> Result<Py<PyAny>> + Send>;

pub fn defer(value: impl IntoPython + Send + 'static) -> Deferred {
    Box::new(|py| value.into_python(py))
}

impl IntoPython for Deferred {
    fn into_python(self, py: Python<'_>) -> Result<Py<PyAny>> {
        self(py)
    }
}

/// An attribute of a Python module, which is looked up when it is first needed.
pub struct Import {
    path: &'static str,
    value: PyOnceLock<Py<PyAny>>,
}

impl Import {
    pub const fn new(path: &'static str) -> Self {
        Self {
            path,
            value: PyOnceLock::new(),
        }
    }

    pub fn get<'py>(&self, py: Python<'py>) -> PyResult<&Bound<'py, PyAny>> {
        let value = self.value.get_or_try_init(py, || {
            let (module, name) = self
                .path
                .rsplit_once('.')
                .unwrap_or(("builtins", self.path));
            py.import(module)?.getattr(name).map(Bound::unbind)
        })?;
        Ok(value.bind(py))
    }
}

impl IntoPython for &Import {
    fn into_python(self, py: Python<'_>) -> Result<Py<PyAny>> {
        Ok(self.get(py)?.clone().unbind())
    }
}
