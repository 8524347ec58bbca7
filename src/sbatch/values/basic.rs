//! Switches, texts and whole numbers.

use std::fmt::{self, Display};

use serde_json::Value as Json;

use super::value::{Value, display_field, number};
use crate::{Error, Result, dialect::jobs::submit::Component};

/// The largest number that `sbatch` reads.
pub const LARGEST_COUNT: u32 = i32::MAX.unsigned_abs() - 1;
/// In a 16-bit field, the two numbers above this mean "unset" and "unlimited".
pub const LARGEST_SMALL_COUNT: u32 = u16::MAX as u32 - 2;

/// An option without a value.
#[derive(Clone)]
pub struct Switch;

#[derive(Clone)]
pub struct Text(pub String);

#[derive(Clone, Copy)]
pub struct Number<const LEAST: u32, const MOST: u32>(pub u32);
pub type Count = Number<1, LARGEST_COUNT>;
pub type SmallCount = Number<1, LARGEST_SMALL_COUNT>;

/// A number from 0, which is `DEFAULT` if the option has no value.
#[derive(Clone)]
pub struct OptionalNumber<const DEFAULT: u32, const MOST: u32>(u32);

#[derive(Clone)]
pub struct ZeroOrOne(u32);

display_field! { Text => 0, ZeroOrOne => 0 }

impl Value for Switch {
    fn read(text: &str) -> Result<Option<Self>> {
        if !text.is_empty() {
            return Err(Error::invalid_input("it takes no value"));
        }
        Ok(Some(Self))
    }

    fn to_json(&self) -> Json {
        true.into()
    }
}

impl Display for Switch {
    fn fmt(&self, _: &mut fmt::Formatter<'_>) -> fmt::Result {
        Ok(())
    }
}

/// An empty text is no value, as a workflow's template gives for a setting that it lacks.
impl Value for Text {
    fn read(text: &str) -> Result<Option<Self>> {
        Ok((!text.is_empty()).then(|| Self(text.to_owned())))
    }
}

impl<const LEAST: u32, const MOST: u32> Value for Number<LEAST, MOST> {
    fn read(text: &str) -> Result<Option<Self>> {
        Ok(Some(Self(number(text, LEAST, MOST)?)))
    }

    fn to_json(&self) -> Json {
        self.0.into()
    }
}

impl<const LEAST: u32, const MOST: u32> Display for Number<LEAST, MOST> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl<const DEFAULT: u32, const MOST: u32> Value for OptionalNumber<DEFAULT, MOST> {
    fn read(text: &str) -> Result<Option<Self>> {
        if text.is_empty() {
            return Ok(Some(Self(DEFAULT)));
        }
        Ok(Some(Self(number(text, 0, MOST)?)))
    }

    fn write_fields(&self, key: &str, job: &mut Component) {
        job.set_field(key, self.0);
    }
}

impl<const DEFAULT: u32, const MOST: u32> Display for OptionalNumber<DEFAULT, MOST> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Value for ZeroOrOne {
    fn read(text: &str) -> Result<Option<Self>> {
        Ok(Some(Self(number(text, 0, 1)?)))
    }

    fn write_fields(&self, key: &str, job: &mut Component) {
        job.set_field(key, self.0 == 1);
    }
}
