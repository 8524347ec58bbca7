//! Keyword arguments, which stand for the crate's builders.

use pyo3::{exceptions::PyTypeError, prelude::*, types::PyDict};
use slurmrest::redact;

use crate::{
    convert::{FromPython, pairs},
    error::{Error, Result, invalid_input, wrong_type},
};

/// A builder whose methods are keyword arguments.
pub trait Configure: Sized {
    fn configure(self, keywords: &mut Keywords) -> Result<Self>;
}

pub struct Keywords<'py> {
    unread: Bound<'py, PyDict>,
    known: Vec<&'static str>,
}

impl<'py> Keywords<'py> {
    pub fn new(given: &Bound<'py, PyAny>) -> Result<Self> {
        let given = given
            .cast::<PyDict>()
            .map_err(|_| wrong_type(given, "a dict"))?;
        Ok(Self {
            unread: given.copy()?,
            known: Vec::new(),
        })
    }

    pub fn take<T: FromPython>(&mut self, key: &'static str) -> Result<Option<T>> {
        self.read(key, T::from_python)
    }

    /// One value or several. None at all is an error, since a filter would then match everything.
    pub fn take_each<T: FromPython>(&mut self, key: &'static str) -> Result<Vec<T>> {
        match self.take::<Vec<T>>(key)? {
            Some(values) if values.is_empty() => Err(invalid_input(format!(
                "{key} is empty; give it a value, or leave it out"
            ))),
            values => Ok(values.unwrap_or_default()),
        }
    }

    pub fn take_pairs<K: FromPython, V: FromPython>(
        &mut self,
        key: &'static str,
    ) -> Result<Vec<(K, V)>> {
        Ok(self.read(key, pairs)?.unwrap_or_default())
    }

    /// All that have not been taken. `convert` gets each name and value.
    pub fn take_rest<T>(
        &mut self,
        convert: fn(&str, &Bound<'_, PyAny>) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut rest = Vec::new();
        for (key, value) in &self.unread {
            let key: String = key.extract()?;
            rest.push(convert(&key, &value).map_err(|error| self.naming(&key, error))?);
        }
        self.unread.clear();
        Ok(rest)
    }

    /// Fails if a keyword has not been taken.
    pub fn finish(self) -> Result<()> {
        let Some((key, _)) = self.unread.iter().next() else {
            return Ok(());
        };
        let known = self.known.join(", ");
        let message = format!("unexpected keyword argument '{key}'; the keywords are {known}");
        Err(PyTypeError::new_err(redact(&message).into_owned()).into())
    }

    fn read<T>(
        &mut self,
        key: &'static str,
        convert: fn(&Bound<'_, PyAny>) -> Result<T>,
    ) -> Result<Option<T>> {
        self.known.push(key);
        let Some(value) = self.unread.get_item(key)? else {
            return Ok(None);
        };
        self.unread.del_item(key)?;
        convert(&value)
            .map(Some)
            .map_err(|error| self.naming(key, error))
    }

    fn naming(&self, key: &str, error: Error) -> Error {
        let (py, key) = (self.unread.py(), redact(key));
        match error {
            Error::Slurm(error) => invalid_input(format!("{key}: {error}")),
            Error::Python(error) if error.is_instance_of::<PyTypeError>(py) => {
                PyTypeError::new_err(format!("{key}: {}", error.value(py))).into()
            }
            error => error,
        }
    }
}
