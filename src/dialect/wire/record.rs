//! Reads the wanted leaves of a deeply nested object into a flat struct, in one pass.

use std::fmt;

use serde::de::{self, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::Value;

/// Declares a wire struct as a table of fields and their dotted paths.
///
/// ```text
/// record! {
///     struct Row {
///         max_wall: Number = "max.jobs.per.wall_clock",
///         state: Names = "state" | "partition.state",
///     }
/// }
/// ```
///
/// A field that is absent, or whose parent is not an object, keeps its default. Other keys are
/// skipped. A path may also be the start of another, for a key that is a string or a number in one
/// version and an object in the next.
macro_rules! record {
    (
        $(#[$meta:meta])*
        $visibility:vis struct $name:ident {
            $($(#[$field_meta:meta])* $field:ident: $type:ty = $($path:literal)|+,)*
        }
    ) => {
        $(#[$meta])*
        #[derive(Default)]
        $visibility struct $name {
            $($(#[$field_meta])* $visibility $field: $type,)*
        }

        impl $crate::dialect::wire::Record for $name {
            fn read_field<'de, D: serde::Deserializer<'de>>(
                &mut self,
                path: &str,
                value: D,
            ) -> std::result::Result<(), D::Error> {
                match path {
                    $($($path)|+ => self.$field = serde::Deserialize::deserialize(value)?,)*
                    _ => _ = value.deserialize_ignored_any(serde::de::IgnoredAny)?,
                }
                Ok(())
            }

            fn branches() -> &'static [&'static str] {
                static BRANCHES: std::sync::OnceLock<Vec<&str>> = std::sync::OnceLock::new();
                BRANCHES.get_or_init(|| Self::branches_of(&[$($($path),+),*]))
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(
                deserializer: D,
            ) -> std::result::Result<Self, D::Error> {
                $crate::dialect::wire::read_record(deserializer)
            }
        }
    };
}

pub(crate) use record;

/// Implemented by [`record!`].
pub(crate) trait Record: Default {
    /// Reads the value if `path` is a field, and skips it if not.
    fn read_field<'de, D: Deserializer<'de>>(
        &mut self,
        path: &str,
        value: D,
    ) -> Result<(), D::Error>;

    /// The objects that lead to a field.
    fn branches() -> &'static [&'static str];

    fn branches_of(paths: &[&'static str]) -> Vec<&'static str> {
        let prefixes =
            |path: &'static str| path.match_indices('.').map(move |(dot, _)| &path[..dot]);
        let mut branches: Vec<_> = paths.iter().copied().flat_map(prefixes).collect();
        branches.sort_unstable();
        branches.dedup();
        branches
    }
}

pub(crate) fn read_record<'de, R: Record, D: Deserializer<'de>>(reader: D) -> Result<R, D::Error> {
    let mut record = R::default();
    reader.deserialize_map(Branch {
        record: &mut record,
        path: &mut String::with_capacity(64),
    })?;
    Ok(record)
}

/// Visits the object at `path`, which is empty or ends in a dot.
struct Branch<'a, R> {
    record: &'a mut R,
    path: &'a mut String,
}

impl<'de, R: Record> DeserializeSeed<'de> for Branch<'_, R> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de, R: Record> Visitor<'de> for Branch<'_, R> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        let Self { record, path } = self;
        let depth = path.len();
        while map.next_key_seed(AppendKey(path))?.is_some() {
            if R::branches().contains(&path.as_str()) {
                path.push('.');
                map.next_value_seed(Branch { record, path })?;
            } else {
                map.next_value_seed(Leaf { record, path })?;
            }
            path.truncate(depth);
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<(), A::Error> {
        IgnoredAny.visit_seq(list).map(drop)
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_bool<E: de::Error>(self, value: bool) -> Result<(), E> {
        self.leaf(value.into())
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Result<(), E> {
        self.leaf(value.into())
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<(), E> {
        self.leaf(value.into())
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<(), E> {
        self.leaf(value.into())
    }

    fn visit_str<E: de::Error>(self, value: &str) -> Result<(), E> {
        self.leaf(value.into())
    }
}

impl<R: Record> Branch<'_, R> {
    /// Offers the record a plain value that stands where other versions have an object.
    fn leaf<E: de::Error>(self, value: Value) -> Result<(), E> {
        self.record
            .read_field(self.path.trim_end_matches('.'), value)
            .map_err(E::custom)
    }
}

/// Visits the value of any key that is not a branch.
struct Leaf<'a, R> {
    record: &'a mut R,
    path: &'a str,
}

impl<'de, R: Record> DeserializeSeed<'de> for Leaf<'_, R> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        self.record.read_field(self.path, deserializer)
    }
}

struct AppendKey<'a>(&'a mut String);

impl<'de> DeserializeSeed<'de> for AppendKey<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_str(self)
    }
}

impl Visitor<'_> for AppendKey<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a key")
    }

    fn visit_str<E: de::Error>(self, key: &str) -> Result<(), E> {
        self.0.push_str(key);
        Ok(())
    }
}
