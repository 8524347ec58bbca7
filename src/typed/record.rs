//! The work behind the `record!` macro, written once so that its expansions stay small.

use std::{borrow::Cow, collections::BTreeMap, fmt, marker::PhantomData};

use serde::{
    Deserialize, Deserializer, Serialize,
    de::{Error, MapAccess, Visitor},
    ser::SerializeMap,
};
use serde_json::Value;

use super::lenient::{Lenient, Read};
use crate::text::SECRET_FIELDS;

/// A struct that is a JSON object on the wire.
pub(crate) trait Record: Serialize + Default {
    /// Reads the value that follows `key`.
    fn read_value<'de, A: MapAccess<'de>>(
        &mut self,
        key: &str,
        from: &mut A,
    ) -> Result<(), A::Error>;
}

/// How a record holds a field: as an `Option`, or as a `Vec` at the top of a reply.
pub(crate) trait Field {
    fn read<'de, A: MapAccess<'de>>(&mut self, from: &mut A) -> Result<(), A::Error>;
    fn write<M: SerializeMap>(&self, key: &str, to: &mut M) -> Result<(), M::Error>;
    fn shown(&self) -> Option<&dyn fmt::Debug>;
}

impl<T: Lenient + fmt::Debug> Field for Option<T> {
    fn read<'de, A: MapAccess<'de>>(&mut self, from: &mut A) -> Result<(), A::Error> {
        from.next_value().map(|Read(value)| *self = value)
    }

    fn write<M: SerializeMap>(&self, key: &str, to: &mut M) -> Result<(), M::Error> {
        self.as_ref().map_or(Ok(()), |value| value.write(key, to))
    }

    fn shown(&self) -> Option<&dyn fmt::Debug> {
        self.as_ref().map(|value| value as _)
    }
}

impl<T: Lenient + fmt::Debug> Field for Vec<T> {
    fn read<'de, A: MapAccess<'de>>(&mut self, from: &mut A) -> Result<(), A::Error> {
        from.next_value()
            .map(|Read(list)| *self = list.unwrap_or_default())
    }

    fn write<M: SerializeMap>(&self, key: &str, to: &mut M) -> Result<(), M::Error> {
        to.serialize_entry(key, self)
    }

    fn shown(&self) -> Option<&dyn fmt::Debug> {
        Some(self)
    }
}

/// Keeps the value of a key that a record does not declare.
pub(crate) fn read_undeclared<'de, A: MapAccess<'de>>(
    undeclared: &mut BTreeMap<String, Value>,
    key: &str,
    from: &mut A,
) -> Result<(), A::Error> {
    undeclared.insert(key.to_owned(), from.next_value()?);
    Ok(())
}

pub(crate) fn read_record<'de, T: Record, D: Deserializer<'de>>(input: D) -> Result<T, D::Error> {
    T::read(input)?.ok_or_else(|| D::Error::custom("expected an object, found null"))
}

/// Writes a record's fields and keeps the first error, which saves a `?` for each field.
pub(crate) struct Writer<M: SerializeMap> {
    object: M,
    outcome: Result<(), M::Error>,
}

impl<M: SerializeMap> Writer<M> {
    pub(crate) fn new(object: M) -> Self {
        Self {
            object,
            outcome: Ok(()),
        }
    }

    pub(crate) fn field(&mut self, key: &str, field: &impl Field) {
        if self.outcome.is_ok() {
            self.outcome = field.write(key, &mut self.object);
        }
    }

    pub(crate) fn finish(
        mut self,
        undeclared: &BTreeMap<String, Value>,
    ) -> Result<M::Ok, M::Error> {
        self.outcome?;
        for (key, value) in undeclared {
            self.object.serialize_entry(key, value)?;
        }
        self.object.end()
    }
}

/// Shows the fields that are set, without their secrets.
pub(crate) fn debug(
    mut output: fmt::DebugStruct<'_, '_>,
    fields: &[(&str, Option<&dyn fmt::Debug>)],
    undeclared: &BTreeMap<String, Value>,
) -> fmt::Result {
    for &(name, value) in fields {
        match value {
            Some(_) if SECRET_FIELDS.contains(&name) => {
                output.field(name, &format_args!("<hidden>"))
            }
            Some(value) => output.field(name.trim_start_matches("r#"), value),
            None => continue,
        };
    }
    if !undeclared.is_empty() {
        // Nothing is known about these values, so they may be secret too.
        output.field("undeclared", &undeclared.keys());
    }
    output.finish()
}

impl<T: Record> Lenient for T {
    fn read<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Self>, D::Error> {
        input.deserialize_any(RecordVisitor(PhantomData))
    }
}

struct RecordVisitor<T>(PhantomData<T>);

impl<'de, T: Record> Visitor<'de> for RecordVisitor<T> {
    type Value = Option<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_unit<E>(self) -> Result<Self::Value, E> {
        Ok(None)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<Self::Value, A::Error> {
        let mut record = T::default();
        while let Some(Key(key)) = object.next_key()? {
            record.read_value(&key, &mut object)?;
        }
        Ok(Some(record))
    }
}

/// A key that is borrowed from the reply where possible.
#[derive(Deserialize)]
#[serde(transparent)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);
