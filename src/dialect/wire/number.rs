//! A number in any of its spellings: bare, `null`, quoted, a sentinel or `{set, infinite, number}`.

use std::{fmt, time::Duration};

use serde::{
    Deserialize,
    de::{Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor},
};

use crate::model::{Limit, Memory, MemoryPer, TimeSpan, Timestamp};

/// Set on an amount of memory that is per CPU, which prints as a hugely negative number.
const PER_CPU: i64 = i64::MIN;

/// A value that is not a number reads as unset, so that it does not make a whole list fail.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) enum Number {
    #[default]
    Unset,
    Infinite,
    Integer(i64),
    Float(f64),
}

impl Number {
    /// The value of a 16-bit field, if it is not a sentinel.
    pub fn u16(self) -> Option<u16> {
        self.within(u16::MAX.into())?.value()?.try_into().ok()
    }

    /// The value of a 32-bit field, if it is not a sentinel.
    pub fn u32(self) -> Option<u32> {
        self.setting()?.value()
    }

    /// A 32-bit field in which unset means none.
    pub fn count(self) -> u32 {
        self.u32().unwrap_or(0)
    }

    /// A 32-bit field in which 0 means unset.
    pub fn positive(self) -> Option<u32> {
        self.u32().filter(|&value| value != 0)
    }

    /// The value of a 64-bit field, if it is not a sentinel.
    pub fn u64(self) -> Option<u64> {
        self.within(u64::MAX)?.value()
    }

    /// A fraction. Slurm marks one as unset with the integers' sentinels.
    pub fn f64(self) -> Option<f64> {
        let value = match self {
            Self::Integer(value) => value as f64,
            Self::Float(value) => value,
            Self::Unset | Self::Infinite => return None,
        };
        let sentinels = f64::from(u32::MAX - 1)..=f64::from(u32::MAX);
        (!sentinels.contains(&value) && value < 1e19).then_some(value)
    }

    pub fn is_true(self) -> bool {
        self.u16().is_some_and(|value| value != 0)
    }

    /// A 32-bit field in which unset and unlimited differ.
    pub fn setting(self) -> Option<Limit<u32>> {
        match self.within(u32::MAX.into())? {
            Limit::At(value) => value.try_into().ok().map(Limit::At),
            Limit::Unlimited => Some(Limit::Unlimited),
        }
    }

    /// A 32-bit field in which unset means unlimited.
    pub fn limit(self) -> Limit<u32> {
        self.u32().into()
    }

    /// A time limit, which Slurm counts in minutes.
    pub fn minutes(self) -> Option<Limit<TimeSpan>> {
        Some(
            self.setting()?
                .map(|minutes| TimeSpan::from_mins(minutes.into())),
        )
    }

    pub fn seconds(self) -> Option<TimeSpan> {
        self.u32()
            .map(|seconds| TimeSpan::from_secs(seconds.into()))
    }

    /// Seconds, where unset and unlimited differ.
    pub fn seconds_limit(self) -> Option<Limit<TimeSpan>> {
        Some((self.setting()?).map(|seconds| TimeSpan::from_secs(seconds.into())))
    }

    pub fn microseconds(self) -> Option<TimeSpan> {
        Some(Duration::from_micros(self.u64()?).into())
    }

    /// Seconds since the epoch, where 0 means never.
    pub fn timestamp(self) -> Option<Timestamp> {
        Timestamp::from_unix(self.positive()?.into())
    }

    /// Mebibytes, where 0 means that nothing is set.
    pub fn memory(self) -> Option<Memory> {
        self.u64().filter(|&mib| mib != 0).map(Memory::from_mib)
    }

    /// Mebibytes per node or, with the top bit set, per CPU.
    pub fn memory_per(self) -> Option<MemoryPer> {
        match self {
            Self::Integer(bits @ PER_CPU..-2) => {
                Self::Integer(bits & !PER_CPU).memory().map(MemoryPer::Cpu)
            }
            _ => self.memory().map(MemoryPer::Node),
        }
    }

    /// Applies the sentinels of a field whose largest value is `max`, also when printed signed.
    fn within(self, max: u64) -> Option<Limit<u64>> {
        let value = match self {
            Self::Unset => return None,
            Self::Infinite | Self::Integer(-1) => max,
            Self::Integer(value) => value.try_into().ok()?,
            Self::Float(value) => (value >= 0.0).then_some(value as u64)?,
        };
        match max.checked_sub(value)? {
            0 => Some(Limit::Unlimited),
            1 => None,
            _ => Some(Limit::At(value)),
        }
    }
}

impl<'de> Deserialize<'de> for Number {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(AnyNumber)
    }
}

struct AnyNumber;

impl<'de> Visitor<'de> for AnyNumber {
    type Value = Number;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a number")
    }

    fn visit_i64<E>(self, value: i64) -> Result<Number, E> {
        Ok(Number::Integer(value))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Number, E> {
        Ok(Number::Integer(value.cast_signed()))
    }

    fn visit_f64<E>(self, value: f64) -> Result<Number, E> {
        Ok(Number::Float(value))
    }

    fn visit_bool<E>(self, value: bool) -> Result<Number, E> {
        Ok(Number::Integer(value.into()))
    }

    fn visit_unit<E>(self) -> Result<Number, E> {
        Ok(Number::Unset)
    }

    fn visit_str<E>(self, text: &str) -> Result<Number, E> {
        Ok(match (text.parse(), text.parse::<f64>()) {
            (Ok(integer), _) => Number::Integer(integer),
            (_, Ok(f64::INFINITY)) => Number::Infinite,
            (_, Ok(float)) if float.is_finite() => Number::Float(float),
            _ => Number::Unset,
        })
    }

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Number, A::Error> {
        IgnoredAny.visit_seq(list).map(|_| Number::Unset)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Number, A::Error> {
        #[derive(Deserialize)]
        #[serde(field_identifier, rename_all = "lowercase")]
        enum Key {
            Set,
            Infinite,
            Number,
            #[serde(other)]
            Other,
        }

        let (mut set, mut infinite, mut number) = (true, false, Number::Unset);
        while let Some((key, value)) = map.next_entry::<Key, Number>()? {
            match key {
                Key::Set => set = value.is_true(),
                Key::Infinite => infinite = value.is_true(),
                Key::Number => number = value,
                Key::Other => {}
            }
        }
        Ok(match (infinite, set) {
            (true, _) => Number::Infinite,
            (false, true) => number,
            (false, false) => Number::Unset,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(json: &str) -> Number {
        serde_json::from_str(json).unwrap()
    }

    #[test]
    fn every_spelling_of_a_setting_agrees() {
        let wrapped =
            |set, infinite| format!(r#"{{"set":{set},"infinite":{infinite},"number":7}}"#);
        for json in ["7", "7.0", r#""7""#, &wrapped(true, false)] {
            assert_eq!(read(json).setting(), Some(Limit::At(7)), "{json}");
        }
        for json in ["-1", "4294967295", r#""Infinity""#, &wrapped(false, true)] {
            assert_eq!(read(json).setting(), Some(Limit::Unlimited), "{json}");
        }
        for json in [
            "-2",
            "4294967294",
            "null",
            "[]",
            r#""""#,
            &wrapped(false, false),
        ] {
            assert_eq!(read(json).setting(), None, "{json}");
        }
    }

    #[test]
    fn sentinels_depend_on_the_width() {
        assert_eq!(read("65534").u16(), None);
        assert_eq!(read("65534").u32(), Some(65_534));
        assert_eq!(read("4294967294").u64(), Some(4_294_967_294));
        assert_eq!(read("18446744073709551614").u64(), None);
    }

    #[test]
    fn the_top_bit_makes_memory_per_cpu() {
        let mib = Memory::from_mib(200);
        assert_eq!(
            read("-9223372036854775608").memory_per(),
            Some(MemoryPer::Cpu(mib))
        );
        assert_eq!(read("200").memory_per(), Some(MemoryPer::Node(mib)));
        assert_eq!(read("-2").memory_per(), None);
    }
}
