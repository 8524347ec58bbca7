//! Arguments that may be an instance of their class, or something simpler.

use std::{path::PathBuf, sync::Arc};

use pyo3::{
    prelude::*,
    types::{PyList, PyString, PyTuple},
};
use slurmrest::{
    Client,
    auth::{TokenSource, UserIds},
    clusters::Member,
    model::{Hostlist, JobSpec},
    provision::Record,
};

use super::{Command, FromPython, macros::from_object_or_text};
use crate::{
    error::{Result, not_one_of, wrong_type},
    handle::{Class, Handle},
    methods,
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

/// Its dataclass.
impl FromPython for Record {
    fn from_python(value: &Bound<'_, PyAny>) -> Result<Self> {
        const KINDS: &str = "qos, account, user, coordinator, association, wckey";
        let kind = (value.getattr_opt("kind")?).ok_or_else(|| wrong_type(value, "a Record"))?;
        let text = |field| String::from_python(&value.getattr(field)?);
        let [name, account, user] = ["name", "account", "user"].map(text);
        let key = || FromPython::from_python(&value.getattr("association_key")?);
        Ok(match &*String::from_python(&kind)? {
            "qos" => Self::Qos(name?),
            "account" => Self::Account(name?),
            "user" => Self::User(name?),
            "coordinator" => Self::Coordinator {
                account: account?,
                user: user?,
            },
            "association" => Self::Association(key()?),
            "wckey" => Self::Wckey {
                user: user?,
                name: name?,
            },
            other => return Err(not_one_of(other, &[KINDS])),
        })
    }
}

/// A script's text, its path, or a program and its arguments.
impl FromPython for JobSpec {
    fn from_python(value: &Bound<'_, PyAny>) -> Result<Self> {
        if value.is_instance_of::<PyString>() {
            String::from_python(value).map(Self::script)
        } else if value.hasattr("__fspath__")? {
            let path = PathBuf::from_python(value)?;
            Ok(value.py().detach(|| Self::file(path))?)
        } else if value.is_instance_of::<PyList>() || value.is_instance_of::<PyTuple>() {
            Command::from_python(value).map(methods::job_spec::command)
        } else {
            instance(value)
        }
    }
}
