//! Rust values that Python objects hold.

use std::{any::Any, mem, process, sync::Arc};

use pyo3::{intern, prelude::*};

use crate::{
    convert::{Import, IntoPython},
    error::{Result, invalid_input, wrong_type},
};

/// A type that Python holds through a [`Handle`].
pub trait Class: Any + Send + Sync {
    /// What to call it in a `TypeError`.
    const NAME: &str;
    /// Whether it holds sockets or tasks, which a forked process must not touch.
    const IS_BOUND_TO_PROCESS: bool;

    /// The class that wraps the handle, unless the calling Python code does that.
    fn class() -> Option<&'static Import> {
        None
    }
}

#[pyclass(frozen, module = "slurmrest._native")]
pub struct Handle {
    value: Arc<dyn Any + Send + Sync>,
    /// The only process that may use the value, if there is one.
    process: Option<u32>,
}

impl Handle {
    /// The value of a handle, or of an object that has one.
    pub fn value_of<T: Class>(object: &Bound<'_, PyAny>) -> Result<Arc<T>> {
        let inner = object.getattr_opt(intern!(object.py(), "_handle"))?;
        let mismatch = || wrong_type(object, T::NAME);
        let handle = inner.as_ref().unwrap_or(object).cast::<Self>();
        let handle = handle.map_err(|_| mismatch())?.get();
        if handle.is_inherited() {
            return Err(invalid_input(
                "this object was made before the process forked; make another in this process",
            ));
        }
        Arc::clone(&handle.value).downcast().map_err(|_| mismatch())
    }

    fn is_inherited(&self) -> bool {
        self.process.is_some_and(|owner| owner != process::id())
    }
}

/// Dropping an inherited value could wait for a thread that only the parent has.
impl Drop for Handle {
    fn drop(&mut self) {
        if self.is_inherited() {
            mem::forget(Arc::clone(&self.value));
        }
    }
}

impl<T: Class> IntoPython for Arc<T> {
    fn into_python(self, py: Python<'_>) -> Result<Py<PyAny>> {
        let handle = Handle {
            value: self,
            process: T::IS_BOUND_TO_PROCESS.then(process::id),
        };
        wrap(py, handle, T::class())
    }
}

fn wrap(py: Python<'_>, handle: Handle, class: Option<&Import>) -> Result<Py<PyAny>> {
    let Some(class) = class else {
        return Ok(Py::new(py, handle)?.into_any());
    };
    let object = class.get(py)?.call_method1(intern!(py, "_wrap"), (handle,));
    Ok(object?.unbind())
}
