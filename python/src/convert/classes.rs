//! Arguments that may be an instance of their class, or something simpler.

use std::{path::PathBuf, sync::Arc};

use pyo3::{prelude::*, types::PyString};
use slurmrest::{
    Client,
    auth::{TokenSource, UserIds},
    clusters::Member,
    model::{Hostlist, JobSpec},
};

use super::{FromPython, macros::from_object_or_text};
use crate::{
    error::Result,
    handle::{Class, Handle},
};

from_object_or_text!(UserIds);

fn instance<T: Class + Clone>(value: &Bound<'_, PyAny>) -> Result<T> {
    Handle::value_of(value).map(Arc::unwrap_or_clone)
}

/// A token.
impl FromPython for TokenSource {
    fn from_python(value: &Bound<'_, PyAny>) -> Result<Self> {
        if value.is_instance_of::<PyString>() {
            return String::from_python(value).map(Self::fixed);
        }
        instance(value)
    }
}

/// A client.
impl FromPython for Member {
    fn from_python(value: &Bound<'_, PyAny>) -> Result<Self> {
        instance(value).or_else(|_| instance::<Client>(value).map(Self::from))
    }
}

/// Its text, or some names.
impl FromPython for Hostlist {
    fn from_python(value: &Bound<'_, PyAny>) -> Result<Self> {
        instance(value).or_else(|_| Ok(Vec::<String>::from_python(value)?.join(",").parse()?))
    }
}

/// A script's text, or its path.
impl FromPython for JobSpec {
    fn from_python(value: &Bound<'_, PyAny>) -> Result<Self> {
        if value.is_instance_of::<PyString>() {
            String::from_python(value).map(Self::script)
        } else if value.hasattr("__fspath__")? {
            let path = PathBuf::from_python(value)?;
            Ok(value.py().detach(|| Self::file(path))?)
        } else {
            instance(value)
        }
    }
}
