//! Calling Python from the runtime's threads.
//!
//! The user's code may still be running when Python exits. So it gets a daemon thread of Python's
//! own, which has no Rust on its stack and can be killed.

use std::{
    marker::PhantomData,
    sync::{Arc, Mutex, mpsc},
};

use pyo3::prelude::*;
use slurmrest::ErrorKind;
use tokio::sync::oneshot;

use crate::{
    convert::{FromPython, Import, IntoPython},
    error::{Result, wrong_type},
    gate,
};

pub const EXITING: &str = "Python is exiting; register an atexit handler after importing slurmrest";

/// A function of the user's.
#[derive(Clone)]
pub struct Function(Arc<Py<PyAny>>);

/// A function that is told of a `T`. Its exceptions go to `sys.unraisablehook`.
pub struct Callback<T>(Function, PhantomData<fn(T)>);

/// What a [`Function`] returned or raised. Converting it returns or raises the same.
pub struct PythonResult(Outcome);

/// Takes a function's outcome from its thread.
#[pyclass(frozen, module = "slurmrest._native")]
pub struct Reply(Mutex<Option<Box<Finish>>>);

type Outcome = PyResult<Py<PyAny>>;
type Finish = dyn FnOnce(Python<'_>, Outcome) + Send;

#[pymethods]
impl Reply {
    fn send(&self, value: Bound<'_, PyAny>, was_raised: bool) -> PyResult<()> {
        let py = value.py();
        let _pass = gate::enter_from_python(py)?;
        let outcome = if was_raised {
            Err(PyErr::from_value(value))
        } else {
            Ok(value.unbind())
        };
        if let Some(finish) = self.0.lock().ok().and_then(|mut finish| finish.take()) {
            finish(py, outcome);
        }
        Ok(())
    }
}

/// Does some brief work with the GIL, where nobody could catch its exception.
pub fn attach_or_report(work: impl FnOnce(Python<'_>) -> Result<()>) {
    if let Some(_pass) = gate::enter_from_rust() {
        Python::try_attach(|py| {
            if let Err(error) = work(py) {
                error.into_exception(py).write_unraisable(py, None);
            }
        });
    }
}

/// Calls a function, and waits for it so that notices keep their order.
pub fn notify(function: impl IntoPython, arguments: impl IntoPython) {
    _ = call_and_wait(function, arguments, |py, outcome| {
        if let Err(error) = outcome {
            error.write_unraisable(py, None);
        }
    });
}

impl Function {
    /// Calls it on a thread where it may block.
    pub async fn call_in_background(
        self,
        argument: impl IntoPython,
    ) -> slurmrest::Result<PythonResult> {
        call(self, vec![argument], |_, outcome| PythonResult(outcome)).await
    }

    /// Asks it for a token.
    pub async fn fetch_token(self) -> slurmrest::Result<String> {
        call(self, Vec::<()>::new(), credential).await?
    }

    /// Asks it for a credential of this user.
    pub fn look_up<T: FromPython + Send + 'static>(&self, user: &str) -> slurmrest::Result<T> {
        call_and_wait(self, vec![user], credential)?
    }
}

async fn call<T: Send + 'static>(
    function: Function,
    arguments: impl IntoPython,
    read: fn(Python<'_>, Outcome) -> T,
) -> slurmrest::Result<T> {
    let (sender, receiver) = oneshot::channel();
    let finish = move |py: Python<'_>, outcome| _ = sender.send(read(py, outcome));
    start(function, arguments, Box::new(finish));
    receiver.await.map_err(|_| exiting())
}

/// The caller must not hold the GIL.
fn call_and_wait<T: Send + 'static>(
    function: impl IntoPython,
    arguments: impl IntoPython,
    read: fn(Python<'_>, Outcome) -> T,
) -> slurmrest::Result<T> {
    let (sender, receiver) = mpsc::channel();
    let finish = move |py: Python<'_>, outcome| _ = sender.send(read(py, outcome));
    start(function, arguments, Box::new(finish));
    gate::wait_outside(|| receiver.recv()).map_err(|_| exiting())
}

fn start(function: impl IntoPython, arguments: impl IntoPython, finish: Box<Finish>) {
    static CALL_IN_THREAD: Import = Import::new("slurmrest._tasks.call_in_thread");
    attach_or_report(|py| {
        let reply = Reply(Mutex::new(Some(finish)));
        let call = (function.into_python(py)?, arguments.into_python(py)?, reply);
        CALL_IN_THREAD.get(py)?.call1(call)?;
        Ok(())
    });
}

/// Keeps only the type of an exception, since its text and its frames may hold a token.
fn credential<T: FromPython>(py: Python<'_>, outcome: Outcome) -> slurmrest::Result<T> {
    let problem = match outcome.map(|value| T::from_python(value.bind(py))) {
        Ok(Ok(value)) => return Ok(value),
        Ok(Err(error)) => format!("returned a wrong value ({})", error.into_exception(py)),
        Err(error) => format!(
            "raised {}, whose text is left out because it may hold a token",
            error.get_type(py)
        ),
    };
    let message = format!("the function {problem}");
    Err(slurmrest::Error::new(ErrorKind::Authentication, message))
}

fn exiting() -> slurmrest::Error {
    slurmrest::Error::new(ErrorKind::Unavailable, EXITING)
}

impl<T: IntoPython + 'static> Callback<T> {
    pub fn notify(&self, value: T) {
        notify(&self.0, vec![value]);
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

impl IntoPython for Function {
    fn into_python(self, py: Python<'_>) -> Result<Py<PyAny>> {
        Ok(self.0.clone_ref(py))
    }
}

impl<T> FromPython for Callback<T> {
    fn from_python(value: &Bound<'_, PyAny>) -> Result<Self> {
        Ok(Self(Function::from_python(value)?, PhantomData))
    }
}

impl IntoPython for PythonResult {
    fn into_python(self, _: Python<'_>) -> Result<Py<PyAny>> {
        Ok(self.0?)
    }
}
