//! Slurm's numbers that can also be unset or infinite.

use serde::{Serialize, Serializer, ser::SerializeStruct};

/// A number that can also be unset or infinite: `{set, infinite, number}` on the wire.
///
/// It is also read from a bare number, `null` or `"Infinity"`, which is how a daemon with the
/// `+complex` flag writes it. In a write, `Infinite` clears a limit.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum Number<T> {
    /// No value was given.
    #[default]
    Unset,
    /// There is no limit.
    Infinite,
    /// This value.
    Set(T),
}

impl<T> Number<T> {
    /// The value, unless it is unset or infinite.
    pub fn finite(self) -> Option<T> {
        match self {
            Self::Set(number) => Some(number),
            Self::Unset | Self::Infinite => None,
        }
    }
}

impl<T> From<T> for Number<T> {
    fn from(number: T) -> Self {
        Self::Set(number)
    }
}

impl<T: Serialize + Default + Copy> Serialize for Number<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut object = serializer.serialize_struct("Number", 3)?;
        object.serialize_field("set", &matches!(self, Self::Set(_)))?;
        object.serialize_field("infinite", &matches!(self, Self::Infinite))?;
        object.serialize_field("number", &self.finite().unwrap_or_default())?;
        object.end()
    }
}
