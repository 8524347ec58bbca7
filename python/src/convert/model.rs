//! The model's small types, which become Python's own values or those in `_values.py`.

use std::any::TypeId;

use pyo3::{
    exceptions::PyTypeError,
    prelude::*,
    types::{PyDate, PyDateTime, PyDelta, PyFloat, PyString, PyTzInfo},
};
use slurmrest::model::{
    ApiVersion, AssociationKey, Change, Fairshare, Gres, JobId, Limit, Memory, Signal, TimeChange,
    TimeSpan, Timestamp, Tres, TresChange,
};

use super::{
    FromPython, Import, IntoPython, number_or_text, pairs,
    standard::{dict, is_integer},
};
use crate::error::{Result, invalid_input, wrong_type};

static ASSOCIATION_KEY: Import = Import::new("slurmrest._values.AssociationKey");
static MEMORY: Import = Import::new("slurmrest._values.Memory");
static UNLIMITED: Import = Import::new("slurmrest._values.UNLIMITED");
static UNLIMITED_TIME: Import = Import::new("slurmrest._core.UNLIMITED_TIME");

/// No node has this many MiB, whereas few jobs ask for fewer bytes.
const LIKELY_BYTES: u64 = 1 << 26;
/// The seconds from the first to the last that a `datetime` can hold.
const DATETIME_RANGE: (i64, i64) = (-62_135_596_800, 253_402_300_799);

macro_rules! into_text {
    ($($type:ty),*) => {$(
        impl IntoPython for $type {
            fn into_python(self, py: Python<'_>) -> Result<Py<PyAny>> {
                self.to_string().into_python(py)
            }
        }
    )*};
}

macro_rules! from_number_or_text {
    ($($type:ty),*) => {$(
        impl FromPython for $type {
            fn from_python(value: &Bound<'_, PyAny>) -> Result<Self> {
                Ok(number_or_text(value)?.parse()?)
            }
        }
    )*};
}

into_text!(JobId, ApiVersion);
from_number_or_text!(JobId, ApiVersion, Signal);

pub fn is_memory(value: &Bound<'_, PyAny>) -> PyResult<bool> {
    value.is_instance(MEMORY.get(value.py())?)
}

/// Whether it is `UNLIMITED`, or what stands for that in a table.
pub fn is_unlimited(value: &Bound<'_, PyAny>) -> PyResult<bool> {
    let py = value.py();
    if let Ok(number) = value.cast::<PyFloat>() {
        return Ok(number.value() == f64::INFINITY);
    }
    let is_longest = value.is_instance_of::<PyDelta>() && value.eq(UNLIMITED_TIME.get(py)?)?;
    Ok(is_longest || value.is(UNLIMITED.get(py)?))
}

/// As everywhere in Python, a `datetime` without a zone is in local time. A `date` is its start.
pub(super) fn unix_seconds(value: &Bound<'_, PyAny>) -> Result<f64> {
    static DATETIME: Import = Import::new("datetime.datetime");
    let time = if value.is_instance_of::<PyDateTime>() {
        value.clone()
    } else if value.is_instance_of::<PyDate>() {
        let day = value.call_method0("toordinal")?;
        (DATETIME.get(value.py())?).call_method1("fromordinal", (day,))?
    } else {
        return Err(wrong_type(value, "a datetime or a date"));
    };
    Ok(time.call_method0("timestamp")?.extract()?)
}

/// A number of minutes or MiB. Slurm reads zero and less as no limit, which is seldom meant.
fn positive_number(value: &Bound<'_, PyAny>, hint: &str) -> Result<Option<u64>> {
    if !is_integer(value)? {
        return Ok(None);
    }
    match u64::try_from(i64::from_python(value)?) {
        Ok(number) if number > 0 => Ok(Some(number)),
        _ => Err(invalid_input(format!("it must be more than zero; {hint}"))),
    }
}

fn minutes(value: &Bound<'_, PyAny>, hint: &str) -> Result<Option<TimeSpan>> {
    if is_memory(value)? {
        return Ok(None);
    }
    let minutes = positive_number(value, hint)?;
    Ok(minutes.map(|minutes| TimeSpan::from_secs(minutes.saturating_mul(60))))
}

fn text(value: &Bound<'_, PyAny>, expected: &str) -> Result<String> {
    if !value.is_instance_of::<PyString>() {
        return Err(wrong_type(value, expected));
    }
    String::from_python(value)
}

impl IntoPython for Timestamp {
    fn into_python(self, py: Python<'_>) -> Result<Py<PyAny>> {
        let seconds = self.unix().clamp(DATETIME_RANGE.0, DATETIME_RANGE.1);
        let time = PyDateTime::from_timestamp(py, seconds as f64, Some(&*PyTzInfo::utc(py)?))?;
        Ok(time.into_any().unbind())
    }
}

impl FromPython for Timestamp {
    fn from_python(value: &Bound<'_, PyAny>) -> Result<Self> {
        Self::from_unix(unix_seconds(value)?.floor() as i64)
            .ok_or_else(|| invalid_input(format!("{value} is out of range")))
    }
}

/// A time that is to come: a `datetime`, or a `timedelta` from now.
pub struct When(pub Timestamp);

impl FromPython for When {
    fn from_python(value: &Bound<'_, PyAny>) -> Result<Self> {
        if value.is_instance_of::<PyDate>() {
            return Timestamp::from_python(value).map(Self);
        }
        if !value.is_instance_of::<PyDelta>() {
            return Err(wrong_type(value, "a datetime, or a timedelta from now"));
        }
        let seconds = TimeSpan::from_python(value)?.as_secs();
        let time = Timestamp::from_unix(Timestamp::now().unix().saturating_add_unsigned(seconds));
        time.map(Self)
            .ok_or_else(|| invalid_input(format!("{value} is out of range")))
    }
}

impl IntoPython for TimeSpan {
    fn into_python(self, py: Python<'_>) -> Result<Py<PyAny>> {
        std::time::Duration::from(self).into_python(py)
    }
}

/// A bare number is refused, since Slurm reads minutes in some settings and seconds in others.
impl FromPython for TimeSpan {
    fn from_python(value: &Bound<'_, PyAny>) -> Result<Self> {
        if value.is_instance_of::<PyDelta>() {
            // Slurm counts whole seconds, and zero often means no limit.
            let seconds = std::time::Duration::from_python(value)?.as_secs_f64();
            return Ok(Self::from_secs(seconds.ceil() as u64));
        }
        Ok(text(value, "a timedelta, or text such as \"2:00:00\"")?.parse()?)
    }
}

/// How long to wait. A number is seconds, and text is Slurm's.
pub struct Patience(pub std::time::Duration);

impl FromPython for Patience {
    fn from_python(value: &Bound<'_, PyAny>) -> Result<Self> {
        if value.is_instance_of::<PyString>() {
            return TimeSpan::from_python(value).map(|time| Self(time.into()));
        }
        FromPython::from_python(value).map(Self)
    }
}

/// A job's time limit. A number is minutes, as for sbatch.
pub struct TimeLimit(pub Limit<TimeSpan>);

impl FromPython for TimeLimit {
    fn from_python(value: &Bound<'_, PyAny>) -> Result<Self> {
        match minutes(value, "for no limit, give UNLIMITED")? {
            Some(length) => Ok(Self(Limit::At(length))),
            None => Limit::from_python(value).map(Self),
        }
    }
}

/// A number is minutes, as for scontrol. Only text has a sign. A negative `timedelta` is more likely a deadline that has passed.
impl FromPython for TimeChange {
    fn from_python(value: &Bound<'_, PyAny>) -> Result<Self> {
        if is_unlimited(value)? {
            return Ok("UNLIMITED".parse()?);
        }
        if let Some(length) = minutes(value, "to subtract, give text such as \"-10\"")? {
            return Ok(length.into());
        }
        if !value.is_instance_of::<PyDelta>() {
            let expected = "a timedelta, whole minutes, UNLIMITED, or text such as \"2:00:00\", \"+30\" or \"-10\"";
            return Ok(text(value, expected)?.parse()?);
        }
        if value.getattr("days")?.lt(0)? {
            return Err(invalid_input(
                "a timedelta is the new length, so it cannot be negative; to subtract, give text \
                 such as \"-10\"",
            ));
        }
        TimeSpan::from_python(value).map(Self::from)
    }
}

impl IntoPython for Memory {
    fn into_python(self, py: Python<'_>) -> Result<Py<PyAny>> {
        Ok(MEMORY.get(py)?.call1((self.bytes(),))?.unbind())
    }
}

/// A bare number is MiB, as for Slurm's commands. Arithmetic on a `Memory` gives one of bytes.
impl FromPython for Memory {
    fn from_python(value: &Bound<'_, PyAny>) -> Result<Self> {
        if is_memory(value)? {
            return u64::from_python(value).map(Self::from_bytes);
        }
        match positive_number(
            value,
            "for all of a node's memory, give `mem` the text \"0\"",
        )? {
            Some(number) if number >= LIKELY_BYTES => Err(invalid_input(format!(
                "a number is MiB, and {number} looks like bytes; give slurmrest.Memory({number}), \
                 or text such as \"16G\""
            ))),
            Some(mib) => Ok(Self::from_bytes(mib << 20)),
            None => Ok(text(value, "a Memory, whole MiB, or text such as \"16G\"")?.parse()?),
        }
    }
}

impl<T: IntoPython> IntoPython for Limit<T> {
    fn into_python(self, py: Python<'_>) -> Result<Py<PyAny>> {
        match self {
            Self::At(value) => value.into_python(py),
            Self::Unlimited => Ok(UNLIMITED.get(py)?.clone().unbind()),
        }
    }
}

impl<T: FromPython> FromPython for Limit<T> {
    fn from_python(value: &Bound<'_, PyAny>) -> Result<Self> {
        if is_unlimited(value)? || value.eq(UNLIMITED.get(value.py())?)? {
            return Ok(Self::Unlimited);
        }
        T::from_python(value).map(Self::At)
    }
}

/// `UNLIMITED` clears a setting, and so does an empty text. `None` is refused, since that is what
/// a missing key or a forgotten `return` gives.
impl<T: FromPython + 'static> FromPython for Change<T> {
    fn from_python(value: &Bound<'_, PyAny>) -> Result<Self> {
        if value.is_none() {
            let message = "None is not a value; leave it out to keep the setting, or give \
                           slurmrest.UNLIMITED or \"\" to clear it";
            return Err(PyTypeError::new_err(message).into());
        }
        let is_empty_text = value.is_instance_of::<PyString>() && value.is_empty()?;
        // The crate judges a text itself: it refuses an empty `parent`, which would mean root.
        let takes_text = TypeId::of::<T>() == TypeId::of::<String>();
        if is_empty_text && !takes_text || is_unlimited(value)? {
            return Ok(Self::Clear);
        }
        T::from_python(value).map(Self::Set)
    }
}

impl IntoPython for Tres {
    fn into_python(self, py: Python<'_>) -> Result<Py<PyAny>> {
        dict(py, self.iter())
    }
}

impl IntoPython for Gres {
    fn into_python(self, py: Python<'_>) -> Result<Py<PyAny>> {
        let counts = self.iter().map(|(name, model, count)| match model {
            Some(model) => (format!("{name}:{model}"), count),
            None => (name.to_owned(), count),
        });
        dict(py, counts)
    }
}

impl FromPython for TresChange {
    fn from_python(value: &Bound<'_, PyAny>) -> Result<Self> {
        if value.is_instance_of::<PyString>() {
            return Ok(String::from_python(value)?.parse()?);
        }
        let counts = pairs::<String, Change<TresCount>>(value)?.into_iter();
        Ok(
            counts.fold(Self::default(), |change, (resource, count)| match count {
                Change::Set(TresCount(count)) => change.set(&resource, count),
                Change::Clear => change.clear(&resource),
                Change::Leave => change,
            }),
        )
    }
}

/// A TRES counts memory in MiB, whereas a `Memory` is a number of bytes.
struct TresCount(u64);

impl FromPython for TresCount {
    fn from_python(value: &Bound<'_, PyAny>) -> Result<Self> {
        if is_memory(value)? {
            return Ok(Self(Memory::from_python(value)?.mib()));
        }
        u64::from_python(value).map(Self)
    }
}

impl IntoPython for Fairshare {
    fn into_python(self, py: Python<'_>) -> Result<Py<PyAny>> {
        match self {
            Self::Shares(shares) => shares.into_python(py),
            Self::Parent => "parent".into_python(py),
        }
    }
}

impl FromPython for Fairshare {
    fn from_python(value: &Bound<'_, PyAny>) -> Result<Self> {
        if value.eq("parent")? {
            return Ok(Self::Parent);
        }
        u32::from_python(value).map(Self::Shares)
    }
}

impl IntoPython for AssociationKey {
    fn into_python(self, py: Python<'_>) -> Result<Py<PyAny>> {
        let names = (self.account_name(), self.user_name(), self.partition_name());
        Ok(ASSOCIATION_KEY.get(py)?.call1(names)?.unbind())
    }
}

impl FromPython for AssociationKey {
    fn from_python(value: &Bound<'_, PyAny>) -> Result<Self> {
        if !value.is_instance(ASSOCIATION_KEY.get(value.py())?)? {
            return Err(wrong_type(value, "an AssociationKey"));
        }
        let name = |field| Option::<String>::from_python(&value.getattr(field)?);
        let account = String::from_python(&value.getattr("account")?)?;
        match (name("user")?, name("partition")?) {
            (None, None) => Ok(Self::account(&account)),
            (Some(user), None) => Ok(Self::user(&user, &account)),
            (Some(user), Some(partition)) => {
                Ok(Self::user_in_partition(&user, &account, &partition))
            }
            (None, Some(_)) => Err(invalid_input("a key with a partition needs a user too")),
        }
    }
}
