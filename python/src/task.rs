//! A call that runs in the background, and completes a `concurrent.futures.Future`.

use std::{panic::AssertUnwindSafe, process, sync::Mutex};

use futures_util::{
    FutureExt,
    future::{AbortHandle, BoxFuture, abortable},
};
use pyo3::{exceptions::PyRuntimeError, prelude::*};
use slurmrest::ErrorKind;

use crate::{
    callback,
    convert::{Deferred, IntoPython, defer},
    error::{Error, Result, catch_panic, panicked},
    gate, logging, runtime,
};

#[pyclass(frozen, module = "slurmrest._native")]
pub struct Task {
    /// Taken when it starts.
    work: Mutex<Option<BoxFuture<'static, Result<Deferred>>>>,
    stopper: AbortHandle,
    process: u32,
}

impl Task {
    pub fn new<T: IntoPython + Send + 'static>(
        work: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Self {
        Self::of_boxed(work.map(|value| value.map(defer)).boxed())
    }

    fn of_boxed(work: BoxFuture<'static, Result<Deferred>>) -> Self {
        let (work, stopper) = abortable(work);
        let work = work.map(|outcome| outcome.unwrap_or_else(|_| Err(stopped())));
        Self {
            work: Mutex::new(Some(work.boxed())),
            stopper,
            process: process::id(),
        }
    }
}

#[pymethods]
impl Task {
    fn start(&self, py: Python<'_>, future: Py<PyAny>) -> PyResult<()> {
        let _pass = gate::enter_from_python(py)?;
        if gate::is_exiting() {
            return Err(PyRuntimeError::new_err(callback::EXITING));
        }
        logging::read_level(py)?;
        let runtime = runtime::get(py).map_err(|error| error.into_exception(py))?;
        let work = (self.work.lock().ok().and_then(|mut work| work.take()))
            .ok_or_else(|| PyRuntimeError::new_err("this call has already been started"))?;
        runtime.spawn(async move {
            // A new thread has not yet slept, so the runtime has not told of its waking.
            gate::worker_wakes();
            let outcome = AssertUnwindSafe(work).catch_unwind().await;
            let outcome = outcome.unwrap_or_else(|panic| Err(panicked(panic)));
            callback::attach_or_report(move |py| complete(future.bind(py), outcome));
        });
        Ok(())
    }

    fn stop(&self) {
        // In a forked process, this would wake a thread that only the parent has.
        if self.process == process::id() {
            self.stopper.abort();
        }
    }
}

fn complete(future: &Bound<'_, PyAny>, outcome: Result<Deferred>) -> Result<()> {
    let py = future.py();
    let is_wanted = future.call_method0("set_running_or_notify_cancel")?;
    if is_wanted.is_truthy()? {
        match catch_panic(|| outcome?(py)) {
            Ok(value) => future.call_method1("set_result", (value,))?,
            Err(error) => future.call_method1("set_exception", (error.into_exception(py),))?,
        };
    }
    Ok(())
}

/// Only `close` stops a call that somebody still waits for.
fn stopped() -> Error {
    let error = slurmrest::Error::new(ErrorKind::Unavailable, "the call was stopped by close()");
    error.with_may_have_applied(true).into()
}
