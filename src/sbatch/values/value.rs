//! What the values of all options have in common.

use std::fmt::Display;

use serde_json::Value as Json;

use crate::{
    Error, Result,
    compat::Row,
    dialect::jobs::submit::{Component, limit_field},
    model::{ApiVersion, Limit},
};

/// The API versions that have any of these rows.
pub(super) type Versions = &'static [Row<ApiVersion>];

/// The value of an option. `Display` writes it as `sbatch` would take it.
pub trait Value: Display {
    /// Gives `None` for a text that turns the option off.
    fn read(text: &str) -> Result<Option<Self>>
    where
        Self: Sized;

    /// What this makes of an earlier value of the same option. Most replace it.
    fn after(self, _earlier: Self) -> Self
    where
        Self: Sized,
    {
        self
    }

    /// The value as JSON, unless one of the next two methods has another form for it.
    fn to_json(&self) -> Json {
        self.to_string().into()
    }

    /// Writes the controller's field `key`, and any others that go with it.
    fn write_fields(&self, key: &str, job: &mut Component) {
        job.set_field(key, self.to_json());
    }

    /// The value for the API versions that use sbatch's option parser. Null leaves the key out.
    fn for_sbatch_key(&self) -> Json {
        self.to_json()
    }

    /// The versions that can take this value, if they are fewer than can take the option.
    fn needs(&self) -> Option<Versions> {
        None
    }
}

/// Reads a whole number within these bounds.
pub(super) fn number(text: &str, least: u32, most: u32) -> Result<u32> {
    let number = text.trim().parse().ok();
    (number.filter(|number| (least..=most).contains(number)))
        .ok_or_else(|| bad_value(text, &format!("a whole number from {least} to {most}")))
}

/// A number for a field that could also be unset or unlimited.
pub(super) fn number_field(number: u32) -> Json {
    limit_field(Limit::At(number.into()))
}

/// Finds a word among `words`, in any letter case.
pub(super) fn one_of(text: &str, words: &[&'static str]) -> Result<&'static str> {
    let found = words
        .iter()
        .find(|word| word.eq_ignore_ascii_case(text.trim()));
    (found.copied()).ok_or_else(|| bad_value(text, &format!("one of {}", words.join(", "))))
}

pub(super) fn bad_value(text: &str, expected: &str) -> Error {
    Error::invalid_input(format!("{:?} is not {expected}", format!("{text:.60}")))
}

/// Implements `Display` for each type by showing one of its fields.
macro_rules! display_field {
    ($($type:ty => $field:tt),+ $(,)?) => {$(
        impl std::fmt::Display for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self.$field.fmt(f)
            }
        }
    )+};
}
pub(super) use display_field;
