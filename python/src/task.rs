//! A call that runs in the background, and completes a `concurrent.futures.Future`.

use std::{
    panic::AssertUnwindSafe,
    sync::{Mutex, OnceLock},
};

use futures_util::{FutureExt, future::BoxFuture};
use pyo3::{exceptions::PyRuntimeError, prelude::*};
use tokio::task::AbortHandle;

use crate::{
    callback,
    convert::{Deferred, IntoPython, defer},
    error::{Result, panicked},
    logging, runtime,
};

#[pyclass(frozen, module = "slurmrest._native")]
pub struct Task {
    /// Taken when it starts.
    work: Mutex<Option<BoxFuture<'static, Result<Deferred>>>>,
    running: OnceLock<AbortHandle>,
}

impl Task {
    pub fn new<T: IntoPython + Send + 'static>(
        work: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Self {
        Self {
            work: Mutex::new(Some(work.map(|value| value.map(defer)).boxed())),
            running: OnceLock::new(),
        }
    }
}

#[pymethods]
impl Task {
    fn start(&self, py: Python<'_>, future: Py<PyAny>) -> PyResult<()> {
        callback::require_open()?;
        logging::read_level(py)?;
        let runtime = runtime::get(py).map_err(|error| error.into_exception(py))?;
        let work = (self.work.lock().ok().and_then(|mut work| work.take()))
            .ok_or_else(|| PyRuntimeError::new_err("this call has already been started"))?;
        let task = runtime.spawn(async move {
            let outcome = AssertUnwindSafe(work).catch_unwind().await;
            let outcome = outcome.unwrap_or_else(|panic| Err(panicked(panic)));
            callback::attach_or_report(move |py| complete(future.bind(py), outcome));
        });
        _ = self.running.set(task.abort_handle());
        Ok(())
    }

    fn cancel(&self) {
        if let Some(task) = self.running.get() {
            task.abort();
        }
    }
}

fn complete(future: &Bound<'_, PyAny>, outcome: Result<Deferred>) -> PyResult<()> {
    let py = future.py();
    let is_wanted = future.call_method0("set_running_or_notify_cancel")?;
    if is_wanted.is_truthy()? {
        match outcome.and_then(|convert| convert(py)) {
            Ok(value) => future.call_method1("set_result", (value,))?,
            Err(error) => future.call_method1("set_exception", (error.into_exception(py),))?,
        };
    }
    Ok(())
}
