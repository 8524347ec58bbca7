//! Calling Python from the runtime's threads.

use std::{
    marker::PhantomData,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicIsize, Ordering::SeqCst},
    },
    thread,
    time::{Duration, Instant},
};

use pyo3::{exceptions::PyRuntimeError, prelude::*};
use slurmrest::ErrorKind;

use crate::{
    convert::{FromPython, IntoPython},
    error::{Result, wrong_type},
};

const EXITING: &str = "Python is exiting; register an atexit handler after importing slurmrest";
/// How long an exit waits for the callbacks that are running.
const EXIT_PATIENCE: Duration = Duration::from_secs(1);

static IS_CLOSED: AtomicBool = AtomicBool::new(false);
static RUNNING: AtomicIsize = AtomicIsize::new(0);

/// A function of the user's.
#[derive(Clone)]
pub struct Function(Arc<Py<PyAny>>);

/// A function that is told of a `T`. Its exceptions go to `sys.unraisablehook`.
pub struct Callback<T>(Function, PhantomData<fn(T)>);

/// What a [`Function`] returned or raised. Converting it returns or raises the same.
pub struct PythonResult(Result<Py<PyAny>>);

/// Ends all callbacks, before the interpreter ends. Python kills a thread that asks for the GIL
/// after that, and killing one of ours would abort the process.
#[pyfunction]
pub fn close(py: Python<'_>) {
    IS_CLOSED.store(true, SeqCst);
    let start = Instant::now();
    py.detach(|| {
        while RUNNING.load(SeqCst) > 0 && start.elapsed() < EXIT_PATIENCE {
            thread::sleep(Duration::from_millis(1));
        }
    });
}

pub fn require_open() -> PyResult<()> {
    if IS_CLOSED.load(SeqCst) {
        return Err(PyRuntimeError::new_err(EXITING));
    }
    Ok(())
}

/// After a fork, the callbacks that were running are the parent's.
pub fn forget_running() {
    RUNNING.store(0, SeqCst);
}

/// Does some work with the GIL, where nobody could catch its exception.
pub fn attach_or_report(work: impl FnOnce(Python<'_>) -> PyResult<()>) {
    _ = attach(|py| work(py).unwrap_or_else(|error| error.write_unraisable(py, None)));
}

fn attach<T>(work: impl FnOnce(Python<'_>) -> T) -> slurmrest::Result<T> {
    RUNNING.fetch_add(1, SeqCst);
    let value = require_open().ok().and_then(|()| Python::try_attach(work));
    RUNNING.fetch_sub(1, SeqCst);
    value.ok_or_else(exiting)
}

fn exiting() -> slurmrest::Error {
    slurmrest::Error::new(ErrorKind::Unavailable, EXITING)
}

impl Function {
    /// Calls it on a thread where it may block.
    pub async fn call_in_background(
        self,
        argument: impl IntoPython + Send + 'static,
    ) -> slurmrest::Result<PythonResult> {
        unblock(move || attach(|py| PythonResult(self.call(py, argument)))).await
    }

    /// Asks it for a token, on a thread where it may block.
    pub async fn fetch_token(self) -> slurmrest::Result<String> {
        unblock(move || self.credential(|py| Ok(self.0.call0(py)?))).await
    }

    /// Asks it for a credential of this user.
    pub fn look_up<T: FromPython>(&self, user: &str) -> slurmrest::Result<T> {
        self.credential(|py| self.call(py, user))
    }

    /// Keeps only the type of an exception, since its text and its frames may hold a token.
    fn credential<T: FromPython>(
        &self,
        call: impl FnOnce(Python<'_>) -> Result<Py<PyAny>>,
    ) -> slurmrest::Result<T> {
        attach(|py| {
            let problem = match call(py).map(|value| T::from_python(value.bind(py))) {
                Ok(Ok(value)) => return Ok(value),
                Ok(Err(error)) => format!("returned a wrong value ({})", error.into_exception(py)),
                Err(error) => format!(
                    "raised {}, whose text is left out because it may hold a token",
                    error.into_exception(py).get_type(py)
                ),
            };
            let message = format!("the function {problem}");
            Err(slurmrest::Error::new(ErrorKind::Authentication, message))
        })?
    }

    fn call(&self, py: Python<'_>, argument: impl IntoPython) -> Result<Py<PyAny>> {
        Ok(self.0.call1(py, (argument.into_python(py)?,))?)
    }
}

async fn unblock<T: Send + 'static>(
    work: impl FnOnce() -> slurmrest::Result<T> + Send + 'static,
) -> slurmrest::Result<T> {
    let outcome = tokio::task::spawn_blocking(work).await;
    outcome.unwrap_or_else(|_| Err(exiting()))
}

impl<T: IntoPython + 'static> Callback<T> {
    pub fn notify(&self, value: T) {
        attach_or_report(|py| {
            let outcome = self.0.call(py, value);
            outcome.map(drop).map_err(|error| error.into_exception(py))
        });
    }

    pub fn or_nothing(callback: Option<Self>) -> impl FnMut(T) + Send + 'static {
        move |value| {
            if let Some(callback) = &callback {
                callback.notify(value);
            }
        }
    }
}

impl FromPython for Function {
    fn from_python(value: &Bound<'_, PyAny>) -> Result<Self> {
        if !value.is_callable() {
            return Err(wrong_type(value, "a function"));
        }
        Ok(Self(Arc::new(value.clone().unbind())))
    }
}

impl<T> FromPython for Callback<T> {
    fn from_python(value: &Bound<'_, PyAny>) -> Result<Self> {
        Ok(Self(Function::from_python(value)?, PhantomData))
    }
}

impl IntoPython for PythonResult {
    fn into_python(self, _: Python<'_>) -> Result<Py<PyAny>> {
        self.0
    }
}
