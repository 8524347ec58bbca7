//! Writes the model's values as an API version does.

use std::ops::RangeBounds;

use serde_json::{Map, Value, json};

use super::release::Build;
use crate::model::{ExitStatus, Limit, MemoryPer, TimeSpan, Timestamp, Tres};

/// Makes a [`Row`] from a table. Each line gives dotted paths and their value. A range of API
/// versions in brackets confines the paths that follow it.
///
/// ```text
/// row! { wire;
///     "name" => partition.name;
///     [..39] "allowed_qos", [39..] "qos.allowed" => csv(&partition.allow_qos);
/// }
/// ```
macro_rules! row {
    ($wire:expr; $($($([$versions:expr])? $($path:literal)+),+ => $value:expr;)*) => {{
        let mut row = $crate::mock::wire::Row::default();
        $(
            let paths: &[(bool, &[&str])] = &[$((true $(&& $wire.is($versions))?, &[$($path),+])),+];
            row.put_all(paths, &$value, $wire);
        )*
        row
    }};
}

pub(super) use row;

/// The value of an empty list.
pub(super) const EMPTY: [u32; 0] = [];
/// The value of a string that is not set.
pub(super) const NO_TEXT: Option<String> = None;

/// All that decides how a value is written.
#[derive(Debug, Clone)]
pub(super) struct Wire {
    pub build: Build,
    pub version: u8,
    pub is_database: bool,
    /// The time on the mock's clock, which a test may have advanced.
    pub now: Timestamp,
    /// The resources that the database tracks, with their ids.
    pub tres: Vec<(String, u32)>,
}

/// A JSON object.
#[derive(Debug, Clone, Default)]
pub(super) struct Row(pub Map<String, Value>);

/// A number that may be missing: bare or null up to v0.0.38, and `{set, infinite, number}` after.
#[derive(Debug, Clone, Copy)]
pub(super) enum Number {
    Unset,
    Infinite,
    Whole(u64),
    /// As in Slurm, NaN is a real number that is not set.
    Real(f64),
}

/// A state or the like: a string up to v0.0.39, and a list of one after.
pub(super) struct Word<'a>(pub &'a str);

pub(super) trait Encode {
    fn encode(&self, wire: &Wire) -> Value;
}

impl Wire {
    pub fn is(&self, versions: impl RangeBounds<u8>) -> bool {
        versions.contains(&self.version)
    }

    /// Whether slurmrestd is of the given release or a later one.
    pub fn since(&self, major: u16, minor: u16) -> bool {
        self.build.since(major, minor)
    }

    /// An entry of slurmdbd's lists of resources.
    pub fn tres_entry(&self, resource: &str, count: u64) -> Row {
        let (kind, name) = resource.split_once('/').unzip();
        let tracked = self.tres.iter().find(|(known, _)| known == resource);
        row! { self;
            "type" => kind.unwrap_or(resource);
            "name" => name.map(str::to_owned);
            "id" => tracked.map_or(0, |(_, id)| *id);
            "count" => count;
        }
    }
}

impl Row {
    pub fn put(&mut self, path: &str, value: Value) {
        let mut keys = path.split('.');
        let first = keys.next().unwrap_or(path);
        let top = self.0.entry(first).or_insert(Value::Null);
        *keys.fold(top, |parent, key| &mut parent[key]) = value;
    }

    pub fn put_all(&mut self, paths: &[(bool, &[&str])], value: &dyn Encode, wire: &Wire) {
        let applicable = paths.iter().filter(|(applies, _)| *applies);
        for path in applicable.flat_map(|(_, paths)| *paths) {
            self.put(path, value.encode(wire));
        }
    }

    /// Adds the keys of another row.
    pub fn and(mut self, other: Self) -> Self {
        merge(&mut self.0, other.0);
        self
    }
}

fn merge(into: &mut Map<String, Value>, from: Map<String, Value>) {
    for (key, value) in from {
        match (into.entry(key).or_insert(Value::Null), value) {
            (Value::Object(into), Value::Object(from)) => merge(into, from),
            (place, value) => *place = value,
        }
    }
}

/// A string, which counts as not set when it is empty.
pub(super) fn text(text: impl ToString) -> Option<String> {
    Some(text.to_string()).filter(|text| !text.is_empty())
}

pub(super) fn csv(names: &[String]) -> Option<String> {
    text(names.join(","))
}

/// The one number that Slurm keeps memory in, whose top bit means "per CPU".
pub(super) fn raw_memory(memory: Option<MemoryPer>) -> i64 {
    match memory {
        Some(MemoryPer::Cpu(amount)) => amount.mib().cast_signed() | i64::MIN,
        Some(MemoryPer::Node(amount)) => amount.mib().cast_signed(),
        None => 0,
    }
}

/// The amount per CPU and the amount per node, of which at most one is set.
pub(super) fn split_memory(memory: Option<MemoryPer>) -> (Option<u64>, Option<u64>) {
    match memory {
        Some(MemoryPer::Cpu(amount)) => (Some(amount.mib()), None),
        Some(MemoryPer::Node(amount)) => (None, Some(amount.mib())),
        None => (None, None),
    }
}

/// An exit status, spelt out. Up to v0.0.39 only slurmdbd does so, and loses the exit code.
pub(super) fn exit_status(exit: Option<ExitStatus>, wire: &Wire) -> Row {
    let ExitStatus { code, signal } = exit.unwrap_or(ExitStatus::exited(0));
    let (code, signal) = (code.map(u32::from), signal.map(u32::from));
    let (short_name, long_name) = match signal {
        Some(9) => ("KILL", "Killed"),
        Some(15) => ("TERM", "Terminated"),
        _ => ("", ""),
    };
    match (wire.is(40..), signal) {
        (true, _) => row! { wire;
            "status" => [code.map_or("SIGNALED", |code| if code == 0 { "SUCCESS" } else { "ERROR" })];
            "return_code" => code;
            "signal.id" => signal;
            "signal.name" => short_name;
        },
        (false, None) => row! { wire; "status" => "SUCCESS"; "return_code" => 0; },
        (false, Some(signal)) => row! { wire;
            "status" => "SIGNALED";
            [..39] "return_code" => Value::Null;
            [39..] "return_code" => -127;
            "signal.signal_id" => signal;
            "signal.name" => long_name;
        },
    }
}

/// Declares how types are written.
macro_rules! encode {
    ($($($type:ty),+ => |$value:ident, $wire:pat_param| $json:expr;)*) => {$($(
        impl Encode for $type {
            fn encode(&self, $wire: &Wire) -> Value {
                let $value = self;
                $json
            }
        }
    )+)*};
}

encode! {
    bool, i32, i64, u16, u32, u64, usize, f64, str, String, Value => |plain, _| json!(plain);
    Row => |row, _| Value::Object(row.0.clone());
    Word<'_> => |word, wire| if wire.is(..40) { json!(word.0) } else { json!([word.0]) };
    Option<u32> => |number, wire| number.map(u64::from).encode(wire);
    Option<u64> => |number, wire| number.map_or(Number::Unset, Number::Whole).encode(wire);
    Option<f64> => |number, wire| Number::Real(number.unwrap_or(f64::INFINITY)).encode(wire);
    Limit<u32> => |limit, wire| bound(limit.value().map(u64::from)).encode(wire);
    Limit<TimeSpan> => |limit, wire| bound(limit.value().map(TimeSpan::as_mins)).encode(wire);
    Option<Limit<TimeSpan>> => |limit, wire| match limit {
        Some(limit) => limit.encode(wire),
        None => Number::Unset.encode(wire),
    };
    Timestamp => |time, wire| Some(*time).encode(wire);
    Option<Timestamp> => |time, wire| {
        let seconds = time.map_or(0, |time| time.unix().unsigned_abs());
        if wire.is(..40) { json!(seconds) } else { Number::Whole(seconds).encode(wire) }
    };
    Option<String> => |text, wire| match text {
        None if wire.is(..39) && (wire.is_database || wire.since(23, 2)) => Value::Null,
        text => json!(text.as_deref().unwrap_or_default()),
    };
}

fn bound(value: Option<u64>) -> Number {
    value.map_or(Number::Infinite, Number::Whole)
}

impl Encode for Number {
    fn encode(&self, wire: &Wire) -> Value {
        let (is_set, is_infinite, number) = match *self {
            Self::Unset => (false, false, json!(0)),
            Self::Infinite => (false, true, json!(0)),
            Self::Whole(number) => (true, false, json!(number)),
            Self::Real(number) if number.is_finite() => (true, false, json!(number)),
            Self::Real(number) => (false, number.is_infinite(), json!(0.0)),
        };
        match wire.version {
            39.. => json!({"set": is_set, "infinite": is_infinite, "number": number}),
            _ if is_set => number,
            _ => Value::Null,
        }
    }
}

/// In order of id: a list from slurmdbd, and a string from the controller.
impl Encode for Tres {
    fn encode(&self, wire: &Wire) -> Value {
        let mut counts = Vec::from_iter(self.iter());
        let place = |name| wire.tres.iter().position(|(tracked, _)| tracked == name);
        counts.sort_by_key(|(name, _)| place(*name).unwrap_or(usize::MAX));
        let counts = counts.into_iter();
        if wire.is_database {
            let entries = counts.map(|(name, count)| wire.tres_entry(name, count).0);
            return entries.collect();
        }
        let entry = |entry| Self::from_iter([entry]).to_string();
        csv(&Vec::from_iter(counts.map(entry))).encode(wire)
    }
}

impl<T: Encode + ?Sized> Encode for &T {
    fn encode(&self, wire: &Wire) -> Value {
        T::encode(self, wire)
    }
}

impl<T: Encode> Encode for Vec<T> {
    fn encode(&self, wire: &Wire) -> Value {
        self.iter().map(|item| item.encode(wire)).collect()
    }
}

impl<T: Encode, const N: usize> Encode for [T; N] {
    fn encode(&self, wire: &Wire) -> Value {
        self.iter().map(|item| item.encode(wire)).collect()
    }
}
