//! The native half of the Python package.
//!
//! Python's classes are written in Python, and each of their members is one [`call`] of a function
//! in [`generated`]. `cargo xtask python` writes both sides from the crate's source.

mod call;
mod callback;
mod convert;
mod error;
mod gate;
#[rustfmt::skip]
mod generated;
mod handle;
mod items;
mod job_options;
mod keywords;
mod logging;
mod methods;
mod runtime;
mod task;

use pyo3::prelude::*;

/// What the generated code refers to.
mod prelude {
    pub use std::{
        collections::BTreeMap,
        ffi::OsString,
        path::PathBuf,
        str::FromStr,
        time::{Duration, Instant},
    };

    pub use futures_util::StreamExt;
    pub use pyo3::{Py, PyAny, Python, types::PyAnyMethods};
    pub use serde_json::Value;
    pub use slurmrest::*;

    pub(crate) use crate::{
        call::NativeFunction,
        callback::{Callback, Function},
        convert::{
            Argument, Bytes, Command, Dependency, FromPython, Indices, IntoPython, Names, Patience,
            TimeLimit, When, collect_bounded, macros::*,
        },
        error::Result,
        handle::Class,
        items::Items,
        job_options::OptionValue,
        keywords::{Configure, Keywords},
        methods,
    };
}

#[pymodule(gil_used = true)]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    logging::install();
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<handle::Handle>()?;
    module.add_class::<callback::Reply>()?;
    module.add_class::<task::Task>()?;
    module.add_function(wrap_pyfunction!(call::call, module)?)?;
    module.add_function(wrap_pyfunction!(gate::before_fork, module)?)?;
    module.add_function(wrap_pyfunction!(gate::after_fork_in_parent, module)?)?;
    module.add_function(wrap_pyfunction!(gate::after_fork_in_child, module)?)?;
    module.add_function(wrap_pyfunction!(gate::before_exit, module)?)
}
