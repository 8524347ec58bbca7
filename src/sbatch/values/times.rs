//! Lengths of time, and points in time.

use std::fmt::{self, Display};

use serde_json::Value as Json;

use super::{
    basic::LARGEST_COUNT,
    value::{Value, bad_value, display_field},
};
use crate::{
    Result,
    dialect::jobs::submit::{Component, limit_field},
    model::{Limit, TimeSpan, Timestamp},
};

#[derive(Clone)]
pub struct Minutes(Limit<u64>);

#[derive(Clone)]
pub struct Seconds(pub u64);

display_field! { Minutes => 0 }

impl Minutes {
    pub fn as_limit(&self) -> Limit<TimeSpan> {
        self.0.map(TimeSpan::from_mins)
    }
}

impl Value for Minutes {
    fn read(text: &str) -> Result<Option<Self>> {
        // sbatch takes `2-` for two days.
        let hours = if text.ends_with('-') { "0" } else { "" };
        let limit = match format!("{text}{hours}").parse::<Limit<TimeSpan>>()? {
            Limit::At(span) if span.as_mins() == 0 => Limit::Unlimited,
            Limit::At(span) if span.as_secs() > LARGEST_COUNT.into() => {
                let expected = "a time that Slurm can count; write UNLIMITED";
                return Err(bad_value(text, expected));
            }
            limit => limit.map(TimeSpan::as_mins),
        };
        Ok(Some(Self(limit)))
    }

    fn write_fields(&self, key: &str, job: &mut Component) {
        job.set_field(key, limit_field(self.0));
    }
}

impl Value for Seconds {
    fn read(text: &str) -> Result<Option<Self>> {
        let Limit::At(span) = text.parse::<Limit<TimeSpan>>()? else {
            // sbatch sends no time for this, so the site's own limit applies.
            return Ok(None);
        };
        let seconds = span.as_secs();
        if seconds > LARGEST_COUNT.into() {
            return Err(bad_value(text, "a time that Slurm can count"));
        }
        Ok(Some(Self(seconds)))
    }

    fn write_fields(&self, key: &str, job: &mut Component) {
        job.set_field(key, self.0);
    }
}

impl Display for Seconds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{:02}", self.0 / 60, self.0 % 60)
    }
}

/// It is sent in seconds, because slurmrestd would read a text in its own time zone.
impl Value for Timestamp {
    fn read(text: &str) -> Result<Option<Self>> {
        let time = Self::parse_future(text)?;
        // Slurm takes a smaller number for a mistake.
        if time.unix() < 1_000_000 {
            return Err(bad_value(text, "a time after January 1970"));
        }
        Ok(Some(time))
    }

    fn write_fields(&self, key: &str, job: &mut Component) {
        job.set_field(key, self.unix());
    }

    fn for_sbatch_key(&self) -> Json {
        format!("uts{}", self.unix()).into()
    }
}
