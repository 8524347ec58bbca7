//! The keyword arguments of `submit`: sbatch's long options, and the crate's other names for them.

use std::path::PathBuf;

use pyo3::{
    prelude::*,
    types::{PyBool, PyDateTime, PyDelta},
};
use slurmrest::model::{JobSpec, TimeSpan, Timestamp};

use crate::{
    convert::{FromPython, is_memory, number_or_text},
    error::Result,
    keywords::{Configure, Keywords},
};

impl Configure for JobSpec {
    fn configure(mut self, keywords: &mut Keywords) -> Result<Self> {
        self = apply::<String>(self, keywords, "name", Self::name)?;
        self = apply::<TimeSpan>(self, keywords, "time_limit", Self::time_limit)?;
        self = apply(self, keywords, "tasks", Self::tasks)?;
        self = apply(self, keywords, "memory", Self::memory)?;
        self = apply::<PathBuf>(self, keywords, "working_directory", |spec, path| {
            spec.working_directory(path.display())
        })?;
        self = apply::<Vec<String>>(self, keywords, "args", Self::args)?;
        for (name, value) in keywords.take_pairs::<String, String>("env")? {
            self = self.env(name, value);
        }
        for (name, OptionValue(value)) in keywords.take_rest()? {
            if let Some(value) = value {
                self = self.option(&name.replace('_', "-"), value);
            }
        }
        Ok(self)
    }
}

/// `None` leaves the option out.
fn apply<T: FromPython>(
    spec: JobSpec,
    keywords: &mut Keywords,
    key: &'static str,
    set: fn(JobSpec, T) -> JobSpec,
) -> Result<JobSpec> {
    Ok(match keywords.take::<Option<T>>(key)?.flatten() {
        Some(value) => set(spec, value),
        None => spec,
    })
}

/// An option's text on sbatch's command line. `None` and `False` leave the option out.
struct OptionValue(Option<String>);

impl FromPython for OptionValue {
    fn from_python(value: &Bound<'_, PyAny>) -> Result<Self> {
        if value.is_none() || value.is_instance_of::<PyBool>() {
            return Ok(Self(value.is_truthy()?.then(String::new)));
        }
        Ok(Self(Some(if value.is_instance_of::<PyDelta>() {
            TimeSpan::from_python(value)?.to_string()
        } else if value.is_instance_of::<PyDateTime>() {
            Timestamp::from_python(value)?.to_string()
        } else if is_memory(value)? {
            slurmrest::model::Memory::from_python(value)?.to_string()
        } else if value.hasattr("__fspath__")? {
            PathBuf::from_python(value)?.display().to_string()
        } else {
            number_or_text(value)?
        })))
    }
}
