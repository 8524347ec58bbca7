//! Reads values in every spelling that slurmrestd has for them, whatever type was declared.

use std::{collections::BTreeMap, fmt, marker::PhantomData};

use serde::{
    Deserialize, Deserializer, Serialize,
    de::{Error, IgnoredAny, IntoDeserializer, MapAccess, SeqAccess, Visitor},
    ser::SerializeMap,
};
use serde_json::Value;

use super::Number;

/// The type of a field.
pub(crate) trait Lenient: Serialize + Sized {
    /// Reads a value, or `None` from null.
    fn read<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Self>, D::Error>;

    fn write<M: SerializeMap>(&self, key: &str, object: &mut M) -> Result<(), M::Error> {
        object.serialize_entry(key, self)
    }
}

/// Gives a [`Lenient`] type to serde.
pub(super) struct Read<T>(pub(super) Option<T>);

impl<'de, T: Lenient> Deserialize<'de> for Read<T> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        T::read(input).map(Self)
    }
}

impl Lenient for String {
    fn read<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Self>, D::Error> {
        read_scalar(input, |scalar| match scalar {
            Scalar::Text(text) => Ok(Some(text)),
            Scalar::Bool(value) => Ok(Some(value.to_string())),
            Scalar::Integer(number) => Ok(Some(number.to_string())),
            Scalar::Float(number) => Ok(Some(number.to_string())),
            Scalar::Unset => Ok(None),
        })
    }
}

impl Lenient for bool {
    fn read<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Self>, D::Error> {
        read_scalar(input, |scalar| match scalar {
            Scalar::Bool(value) => Ok(Some(value)),
            Scalar::Integer(number @ (0 | 1)) => Ok(Some(number == 1)),
            _ => Err("expected true or false"),
        })
    }
}

impl Lenient for i64 {
    fn read<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Self>, D::Error> {
        read_scalar(input, |scalar| match scalar.into_integer()? {
            // This is how Slurm itself writes infinity in a plain 64-bit field.
            Number::Infinite => Ok(Some(-1)),
            number => Ok(number.finite()),
        })
    }
}

impl Lenient for f64 {
    fn read<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Self>, D::Error> {
        read_scalar(input, |scalar| match scalar.into_float()? {
            Number::Infinite => Ok(Some(f64::INFINITY)),
            number => Ok(number.finite()),
        })
    }

    fn write<M: SerializeMap>(&self, key: &str, object: &mut M) -> Result<(), M::Error> {
        // serde_json would write null.
        match *self {
            f64::INFINITY => object.serialize_entry(key, "Infinity"),
            f64::NEG_INFINITY => object.serialize_entry(key, "-Infinity"),
            number => object.serialize_entry(key, &number),
        }
    }
}

impl Lenient for Value {
    fn read<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Self>, D::Error> {
        Option::deserialize(input)
    }
}

impl<T: Lenient> Lenient for BTreeMap<String, T> {
    fn read<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Self>, D::Error> {
        let map = Option::<BTreeMap<String, Read<T>>>::deserialize(input)?;
        let present = |(key, value): (String, Read<T>)| Some((key, value.0?));
        Ok(map.map(|map| map.into_iter().filter_map(present).collect()))
    }
}

impl<T: Lenient> Lenient for Vec<T> {
    fn read<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Self>, D::Error> {
        input.deserialize_any(ListVisitor(PhantomData))
    }
}

struct ListVisitor<T>(PhantomData<T>);

impl<'de, T: Lenient> Visitor<'de> for ListVisitor<T> {
    type Value = Option<Vec<T>>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list")
    }

    fn visit_unit<E>(self) -> Result<Self::Value, E> {
        Ok(None)
    }

    /// A single flag may stand for a list of one.
    fn visit_str<E: Error>(self, text: &str) -> Result<Self::Value, E> {
        let item = match text {
            "" => None,
            _ => T::read(text.into_deserializer())?,
        };
        Ok(Some(Vec::from_iter(item)))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self::Value, A::Error> {
        let mut list = Vec::new();
        while let Some(Read(item)) = items.next_element()? {
            list.extend(item);
        }
        Ok(Some(list))
    }

    /// Slurm writes `{}` for some lists that it has not allocated.
    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<Self::Value, A::Error> {
        match object.next_key::<IgnoredAny>()? {
            None => Ok(Some(Vec::new())),
            Some(_) => Err(A::Error::custom("expected a list, found an object")),
        }
    }
}

/// One value as it arrived, with any `{set, infinite, number}` around it taken off.
pub(super) enum Scalar {
    Unset,
    Bool(bool),
    Integer(i64),
    Float(f64),
    Text(String),
}

impl Scalar {
    pub(super) fn into_integer(self) -> Result<Number<i64>, &'static str> {
        /// Beyond 2^53 a float is not known to be the integer that was meant.
        const EXACT: f64 = 9_007_199_254_740_992.0;
        let exact = match &self {
            Self::Integer(number) => Some(*number),
            Self::Text(text) => text.parse().ok(),
            _ => None,
        };
        match (exact, self.into_float()) {
            (Some(number), _) => Ok(Number::Set(number)),
            (_, Ok(Number::Unset)) => Ok(Number::Unset),
            (_, Ok(Number::Infinite)) => Ok(Number::Infinite),
            (_, Ok(Number::Set(number))) if number.fract() == 0.0 && number.abs() < EXACT => {
                Ok(Number::Set(number as i64))
            }
            _ => Err("expected an integer"),
        }
    }

    pub(super) fn into_float(self) -> Result<Number<f64>, &'static str> {
        let number = match self {
            Self::Unset => f64::NAN,
            Self::Integer(number) => number as f64,
            Self::Float(number) => number,
            Self::Text(text) if text.is_empty() => f64::NAN,
            Self::Text(text) => text.parse().map_err(|_| "expected a number")?,
            Self::Bool(_) => return Err("expected a number"),
        };
        Ok(match number {
            f64::INFINITY => Number::Infinite,
            number if number.is_nan() => Number::Unset,
            number => Number::Set(number),
        })
    }
}

impl<'de> Deserialize<'de> for Scalar {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_any(ScalarVisitor)
    }
}

struct ScalarVisitor;

impl<'de> Visitor<'de> for ScalarVisitor {
    type Value = Scalar;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string, number or boolean")
    }

    fn visit_unit<E>(self) -> Result<Scalar, E> {
        Ok(Scalar::Unset)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Scalar, E> {
        Ok(Scalar::Bool(value))
    }

    fn visit_i64<E>(self, number: i64) -> Result<Scalar, E> {
        Ok(Scalar::Integer(number))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Scalar, E> {
        Ok(i64::try_from(number).map_or(Scalar::Float(number as f64), Scalar::Integer))
    }

    fn visit_f64<E>(self, number: f64) -> Result<Scalar, E> {
        Ok(Scalar::Float(number))
    }

    fn visit_str<E>(self, text: &str) -> Result<Scalar, E> {
        Ok(Scalar::Text(text.to_owned()))
    }

    /// 26.05.0 writes `[]` for a choice that is not set, such as a log level.
    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Scalar, A::Error> {
        match items.next_element::<IgnoredAny>()? {
            None => Ok(Scalar::Unset),
            Some(_) => Err(A::Error::custom("expected one value, found a list")),
        }
    }

    fn visit_map<A: MapAccess<'de>>(self, object: A) -> Result<Scalar, A::Error> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Wrapped {
            set: Option<bool>,
            infinite: Option<bool>,
            number: Option<Scalar>,
        }
        let wrapped = Wrapped::deserialize(serde::de::value::MapAccessDeserializer::new(object))?;
        Ok(match (wrapped.infinite, wrapped.set, wrapped.number) {
            (Some(true), ..) => Scalar::Float(f64::INFINITY),
            (_, Some(true) | None, Some(number)) => number,
            _ => Scalar::Unset,
        })
    }
}

fn read_scalar<'de, D: Deserializer<'de>, T>(
    input: D,
    convert: fn(Scalar) -> Result<Option<T>, &'static str>,
) -> Result<Option<T>, D::Error> {
    match Scalar::deserialize(input)? {
        Scalar::Unset => Ok(None),
        scalar => convert(scalar).map_err(D::Error::custom),
    }
}

macro_rules! read_with {
    ($number:ty, $convert:path) => {
        impl Lenient for Number<$number> {
            fn read<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Self>, D::Error> {
                let scalar = Option::<Scalar>::deserialize(input)?;
                scalar
                    .map($convert)
                    .transpose()
                    .map_err(serde::de::Error::custom)
            }
        }

        impl<'de> Deserialize<'de> for Number<$number> {
            fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
                Self::read(input).map(Option::unwrap_or_default)
            }
        }
    };
}

read_with!(i64, Scalar::into_integer);
read_with!(f64, Scalar::into_float);
