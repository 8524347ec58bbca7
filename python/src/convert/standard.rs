//! Numbers, text, times and containers.

use std::{
    collections::BTreeMap,
    ffi::OsString,
    path::PathBuf,
    sync::Arc,
    time::{Duration, Instant, SystemTime},
};

use pyo3::{
    IntoPyObjectExt,
    exceptions::PyOverflowError,
    prelude::*,
    types::{PyBool, PyBytes, PyDelta, PyDict, PyFloat, PyList, PyString},
};

use super::{FromPython, Import, IntoPython};
use crate::error::{Result, invalid_input, wrong_type};

/// The types that PyO3 converts.
macro_rules! as_pyo3 {
    ($($type:ty),*) => {$(
        impl IntoPython for $type {
            fn into_python(self, py: Python<'_>) -> Result<Py<PyAny>> {
                Ok(self.into_py_any(py)?)
            }
        }

        impl FromPython for $type {
            fn from_python(value: &Bound<'_, PyAny>) -> Result<Self> {
                // To Python, `False` is the number 0.
                if value.is_instance_of::<PyBool>() && stringify!($type) != "bool" {
                    return Err(wrong_type(value, "a number or text"));
                }
                let whole = whole_number(value).filter(|_| stringify!($type).starts_with(['u', 'i']));
                whole.as_ref().unwrap_or(value).extract().map_err(|error: PyErr| {
                    if error.is_instance_of::<PyOverflowError>(value.py()) {
                        invalid_input(format!("{value} is out of range"))
                    } else {
                        error.into()
                    }
                })
            }
        }
    )*};
}

as_pyo3!(
    bool, char, u8, u16, u32, u64, usize, i32, i64, f64, String, OsString, PathBuf
);

/// pandas turns a column of integers into floats as soon as one is missing.
fn whole_number<'py>(value: &Bound<'py, PyAny>) -> Option<Bound<'py, PyAny>> {
    let is_whole = value.cast::<PyFloat>().ok()?.value().fract() == 0.0;
    is_whole.then(|| value.call_method0("__int__").ok())?
}

pub(super) fn is_integer(value: &Bound<'_, PyAny>) -> PyResult<bool> {
    let is_number = value.hasattr("__index__")? || whole_number(value).is_some();
    Ok(is_number && !value.is_instance_of::<PyBool>())
}

/// The text of a string, or the digits of an integer.
pub fn number_or_text(value: &Bound<'_, PyAny>) -> Result<String> {
    if value.is_instance_of::<PyString>() {
        return String::from_python(value);
    }
    if !is_integer(value)? {
        return Err(wrong_type(value, "int or str"));
    }
    Ok(i64::from_python(value)?.to_string())
}

/// Collects an iterator, unless it is longer than Slurm's largest array. A short text, such as
/// `0-4000000000`, can stand for more than fits in memory.
pub fn collect_bounded<T>(mut items: impl Iterator<Item = T>) -> Result<Vec<T>> {
    const MAX_ITEMS: usize = 1 << 22;
    let collected = items.by_ref().take(MAX_ITEMS).collect();
    if items.next().is_some() {
        let message = format!("cannot list more than {MAX_ITEMS} items; use `count` instead");
        return Err(invalid_input(message));
    }
    Ok(collected)
}

/// The entries of a mapping.
pub fn pairs<K: FromPython, V: FromPython>(value: &Bound<'_, PyAny>) -> Result<Vec<(K, V)>> {
    let items = (value.getattr_opt("items")?).ok_or_else(|| wrong_type(value, "a mapping"))?;
    let pairs = items.call0()?.try_iter()?.map(|pair| {
        let (key, value): (Bound<PyAny>, Bound<PyAny>) = pair?.extract()?;
        Ok((K::from_python(&key)?, V::from_python(&value)?))
    });
    pairs.collect()
}

pub(super) fn dict<K: IntoPython, V: IntoPython>(
    py: Python<'_>,
    pairs: impl IntoIterator<Item = (K, V)>,
) -> Result<Py<PyAny>> {
    let dict = PyDict::new(py);
    for (key, value) in pairs {
        dict.set_item(key.into_python(py)?, value.into_python(py)?)?;
    }
    Ok(dict.into_any().unbind())
}

fn list(py: Python<'_>, items: impl IntoIterator<Item: IntoPython>) -> Result<Py<PyAny>> {
    let list = PyList::empty(py);
    for item in items {
        list.append(item.into_python(py)?)?;
    }
    Ok(list.into_any().unbind())
}

/// A `Vec<u8>` would become a list of numbers.
pub struct Bytes(pub Vec<u8>);

impl IntoPython for Bytes {
    fn into_python(self, py: Python<'_>) -> Result<Py<PyAny>> {
        Ok(PyBytes::new(py, &self.0).into_any().unbind())
    }
}

impl IntoPython for () {
    fn into_python(self, py: Python<'_>) -> Result<Py<PyAny>> {
        Ok(py.None())
    }
}

impl IntoPython for &str {
    fn into_python(self, py: Python<'_>) -> Result<Py<PyAny>> {
        Ok(self.into_py_any(py)?)
    }
}

impl<T: IntoPython + Clone> IntoPython for &T {
    fn into_python(self, py: Python<'_>) -> Result<Py<PyAny>> {
        self.clone().into_python(py)
    }
}

impl<T: IntoPython> IntoPython for Option<T> {
    fn into_python(self, py: Python<'_>) -> Result<Py<PyAny>> {
        self.map_or_else(|| Ok(py.None()), |value| value.into_python(py))
    }
}

impl<T: FromPython> FromPython for Option<T> {
    fn from_python(value: &Bound<'_, PyAny>) -> Result<Self> {
        (!value.is_none())
            .then(|| T::from_python(value))
            .transpose()
    }
}

/// One outcome among several. Its error is returned, not raised.
impl<T: IntoPython> IntoPython for slurmrest::Result<T> {
    fn into_python(self, py: Python<'_>) -> Result<Py<PyAny>> {
        match self {
            Ok(value) => value.into_python(py),
            Err(error) => error.into_python(py),
        }
    }
}

impl<T: IntoPython> IntoPython for Vec<T> {
    fn into_python(self, py: Python<'_>) -> Result<Py<PyAny>> {
        list(py, self)
    }
}

impl<T: IntoPython + Clone> IntoPython for &[T] {
    fn into_python(self, py: Python<'_>) -> Result<Py<PyAny>> {
        list(py, self)
    }
}

impl<T: IntoPython + Clone> IntoPython for Arc<[T]> {
    fn into_python(self, py: Python<'_>) -> Result<Py<PyAny>> {
        list(py, &*self)
    }
}

/// One value counts as a list of one. A string is one value, and so is a result, such as a node.
impl<T: FromPython> FromPython for Vec<T> {
    fn from_python(value: &Bound<'_, PyAny>) -> Result<Self> {
        let is_text = value.is_instance_of::<PyString>() || value.is_instance_of::<PyBytes>();
        static ROW: Import = Import::new("slurmrest._core.Row");
        let is_one = is_text || value.is_instance(ROW.get(value.py())?)?;
        match value.try_iter() {
            Ok(items) if !is_one => items.map(|item| T::from_python(&item?)).collect(),
            _ => Ok(vec![T::from_python(value)?]),
        }
    }
}

impl<K: FromPython + Ord, V: FromPython> FromPython for BTreeMap<K, V> {
    fn from_python(value: &Bound<'_, PyAny>) -> Result<Self> {
        pairs(value).map(Self::from_iter)
    }
}

impl<K: IntoPython, V: IntoPython> IntoPython for BTreeMap<K, V> {
    fn into_python(self, py: Python<'_>) -> Result<Py<PyAny>> {
        dict(py, self)
    }
}

impl<A: IntoPython, B: IntoPython> IntoPython for (A, B) {
    fn into_python(self, py: Python<'_>) -> Result<Py<PyAny>> {
        Ok((self.0.into_python(py)?, self.1.into_python(py)?).into_py_any(py)?)
    }
}

impl IntoPython for Duration {
    fn into_python(self, py: Python<'_>) -> Result<Py<PyAny>> {
        static TIMEDELTA: Import = Import::new("datetime.timedelta");
        // A server's number may be beyond what Python can hold.
        let longest = |_| TIMEDELTA.get(py)?.getattr("max").map(Bound::unbind);
        Ok(self.into_py_any(py).or_else(longest)?)
    }
}

/// A `timedelta`, or seconds.
impl FromPython for Duration {
    fn from_python(value: &Bound<'_, PyAny>) -> Result<Self> {
        let seconds = if value.is_instance_of::<PyDelta>() {
            value.call_method0("total_seconds")?.extract()?
        } else {
            f64::from_python(value).map_err(|_| wrong_type(value, "a timedelta or seconds"))?
        };
        Self::try_from_secs_f64(seconds)
            .map_err(|_| invalid_input(format!("{seconds} s is negative or too long")))
    }
}

impl FromPython for Instant {
    fn from_python(value: &Bound<'_, PyAny>) -> Result<Self> {
        let time = Duration::try_from_secs_f64(super::model::unix_seconds(value)?);
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let remaining = time.unwrap_or_default().saturating_sub(now);
        (Self::now().checked_add(remaining))
            .ok_or_else(|| invalid_input("that time is too far off"))
    }
}

impl IntoPython for serde_json::Value {
    fn into_python(self, py: Python<'_>) -> Result<Py<PyAny>> {
        static LOADS: Import = Import::new("json.loads");
        Ok(LOADS.get(py)?.call1((self.to_string(),))?.unbind())
    }
}

impl FromPython for serde_json::Value {
    fn from_python(value: &Bound<'_, PyAny>) -> Result<Self> {
        static DUMPS: Import = Import::new("json.dumps");
        let json: String = DUMPS.get(value.py())?.call1((value,))?.extract()?;
        (json.parse()).map_err(|error| invalid_input(format!("the value is not JSON: {error}")))
    }
}
