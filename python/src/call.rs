//! The one way in from Python: a function's name and its arguments.

use std::{
    collections::HashMap,
    sync::{Arc, LazyLock},
};

use pyo3::{exceptions::PyAttributeError, prelude::*, types::PyTuple};
use serde::{Serialize, de::DeserializeOwned};

use crate::{
    convert::{FromPython, IntoPython},
    error::{Result, catch_panic, invalid_input},
    gate, generated,
    handle::{Class, Handle},
    items,
    keywords::{Configure, Keywords},
    runtime,
    task::Task,
};

pub type NativeFunction = fn(&mut Call<'_>) -> Result<Py<PyAny>>;

const HANDWRITTEN: &[(&str, NativeFunction)] = &[
    ("RELEASES", |call| call.reply(slurmrest::mock::RELEASES)),
    ("redact", |call| {
        let text = call.next::<String>()?;
        call.reply(&*slurmrest::redact(&text))
    }),
    #[cfg(debug_assertions)]
    ("panic", |_| panic!("a test asked for this")),
];

static FUNCTIONS: LazyLock<HashMap<&str, NativeFunction>> = LazyLock::new(|| {
    let tables = [generated::FUNCTIONS, items::FUNCTIONS, HANDWRITTEN];
    tables.into_iter().flatten().copied().collect()
});

#[pyfunction]
#[pyo3(signature = (name, /, *arguments))]
pub fn call(name: &str, arguments: Bound<'_, PyTuple>) -> PyResult<Py<PyAny>> {
    let py = arguments.py();
    let _pass = gate::enter_from_python(py)?;
    let function =
        (FUNCTIONS.get(name)).ok_or_else(|| PyAttributeError::new_err(name.to_owned()))?;
    let mut call = Call { arguments, read: 0 };
    catch_panic(|| function(&mut call)).map_err(|error| error.into_exception(py))
}

/// The arguments of a call, which are read in order.
pub struct Call<'py> {
    arguments: Bound<'py, PyTuple>,
    read: usize,
}

/// Reading arguments.
impl<'py> Call<'py> {
    pub fn next<T: FromPython>(&mut self) -> Result<T> {
        T::from_python(&self.argument()?)
    }

    pub fn shared<T: Class>(&mut self) -> Result<Arc<T>> {
        Handle::value_of(&self.argument()?)
    }

    pub fn owned<T: Class + Clone>(&mut self) -> Result<T> {
        self.shared().map(Arc::unwrap_or_clone)
    }

    pub fn keywords(&mut self) -> Result<Keywords<'py>> {
        Keywords::new(&self.argument()?)
    }

    fn argument(&mut self) -> PyResult<Bound<'py, PyAny>> {
        self.read += 1;
        self.arguments.get_item(self.read - 1)
    }
}

/// Making the result.
impl Call<'_> {
    pub fn reply(&self, value: impl IntoPython) -> Result<Py<PyAny>> {
        value.into_python(self.arguments.py())
    }

    /// Does some work without the GIL. It may spawn tasks.
    pub fn run<T: IntoPython + Send>(
        &self,
        work: impl FnOnce() -> Result<T> + Send,
    ) -> Result<Py<PyAny>> {
        let py = self.arguments.py();
        let _context = runtime::get(py)?.enter();
        self.reply(py.detach(work)?)
    }

    /// Returns a [`Task`], which Python starts and waits for.
    pub fn task<T: IntoPython + Send + 'static>(
        &self,
        work: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Result<Py<PyAny>> {
        Ok(Py::new(self.arguments.py(), Task::new(work))?.into_any())
    }
}

/// Whole functions that many classes have.
impl Call<'_> {
    pub fn field<T: Class, V: IntoPython + Clone>(
        &mut self,
        get: fn(&T) -> &V,
    ) -> Result<Py<PyAny>> {
        let this = self.shared()?;
        self.reply(get(&this))
    }

    pub fn configure<T: Class + Clone + Configure>(&mut self) -> Result<Py<PyAny>> {
        let this: T = self.owned()?;
        let mut keywords = self.keywords()?;
        let this = this.configure(&mut keywords)?;
        keywords.finish()?;
        self.reply(Arc::new(this))
    }

    pub fn serialize<T: Class + Serialize>(&mut self) -> Result<Py<PyAny>> {
        let json = serde_json::to_string(&*self.shared::<T>()?);
        self.reply(json.map_err(|error| invalid_input(format!("cannot write JSON: {error}")))?)
    }

    pub fn deserialize<T: Class + DeserializeOwned>(&mut self) -> Result<Py<PyAny>> {
        let this: T = serde_json::from_str(&self.next::<String>()?)
            .map_err(|error| invalid_input(format!("the JSON is not from `to_json`: {error}")))?;
        self.reply(Arc::new(this))
    }
}
