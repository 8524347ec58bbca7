//! A job's place in the queue, and the tasks of an array.

use serde_json::Value as Json;

use super::value::{Value, bad_value, display_field, number, number_field};
use crate::{Result, dialect::jobs::submit::Component, model::ArrayTasks};

#[derive(Clone)]
pub struct Nice(i32);

#[derive(Clone)]
pub struct Priority(u32);

display_field! { Nice => 0, Priority => 0 }

impl Value for ArrayTasks {
    fn read(text: &str) -> Result<Option<Self>> {
        // A list that a loop has written often ends with a comma.
        let tasks: Self = text.trim_end_matches(',').parse()?;
        if tasks.is_truncated() {
            return Err(bad_value(text, "a whole list of tasks"));
        }
        Ok(Some(tasks))
    }
}

impl Value for Nice {
    fn read(text: &str) -> Result<Option<Self>> {
        if text.is_empty() {
            return Ok(Some(Self(100)));
        }
        let amount = text.trim().parse().map(|amount| Some(Self(amount)));
        amount.map_err(|_| bad_value(text, "a whole number"))
    }

    fn to_json(&self) -> Json {
        self.0.into()
    }
}

/// As in `sbatch`, 0 asks for no particular priority, and does not hold the job.
impl Value for Priority {
    fn read(text: &str) -> Result<Option<Self>> {
        const TOP: u32 = u32::MAX - 2;
        if text.eq_ignore_ascii_case("top") {
            return Ok(Some(Self(TOP)));
        }
        let priority = number(text, 0, TOP)?;
        Ok((priority > 0).then_some(Self(priority)))
    }

    fn write_fields(&self, key: &str, job: &mut Component) {
        job.set_field(key, number_field(self.0));
    }
}
