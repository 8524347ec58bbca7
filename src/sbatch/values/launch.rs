//! How a job's script is started: its files, environment, resource limits and profiling.

use std::fmt::{self, Display};

use serde_json::Value as Json;

use super::value::{Value, bad_value, display_field, one_of};
use crate::{Result, dialect::jobs::submit::Component};

/// The resource limits that Slurm passes on to a job.
const LIMITS: [&str; 10] = [
    "CPU", "FSIZE", "DATA", "STACK", "CORE", "RSS", "NPROC", "NOFILE", "MEMLOCK", "AS",
];

/// `a` or `t`.
#[derive(Clone)]
pub struct OpenMode(char);

/// `--get-user-env`, with its timeout and mode, which only `sbatch` itself ever read.
#[derive(Clone)]
pub struct LoginMode(pub String);

/// The list of `--export`. An empty one passes on nothing, where an unset one passes on all.
#[derive(Clone)]
pub struct ExportList(pub String);

/// The limits that `--propagate` names.
#[derive(Clone)]
pub struct Propagate(pub Vec<&'static str>);

/// The kinds of data that `--profile` names, as Slurm writes them.
#[derive(Clone)]
pub struct Profile(Vec<&'static str>);

display_field! { OpenMode => 0, LoginMode => 0, ExportList => 0 }

/// As in `sbatch`, only the first letter counts.
impl Value for OpenMode {
    fn read(text: &str) -> Result<Option<Self>> {
        match text.to_ascii_lowercase().chars().next() {
            Some(letter @ ('a' | 't')) => Ok(Some(Self(letter))),
            _ => Err(bad_value(text, "append or truncate")),
        }
    }

    fn write_fields(&self, key: &str, job: &mut Component) {
        job.set_field(key, [if self.0 == 'a' { "APPEND" } else { "TRUNCATE" }]);
    }
}

impl Value for LoginMode {
    fn read(text: &str) -> Result<Option<Self>> {
        let mode = text.trim_start_matches(|first: char| first.is_ascii_digit());
        if !mode.is_empty() && !mode.starts_with(['s', 'S', 'l', 'L']) {
            return Err(bad_value(text, "a timeout, S or L"));
        }
        Ok(Some(Self(text.to_owned())))
    }
}

impl Value for ExportList {
    fn read(text: &str) -> Result<Option<Self>> {
        Ok(Some(Self(text.to_owned())))
    }
}

impl Value for Propagate {
    fn read(text: &str) -> Result<Option<Self>> {
        let names = match text {
            "" | "ALL" => LIMITS.to_vec(),
            "NONE" => Vec::new(),
            _ => {
                let limit = |name: &str| one_of(name.trim_start_matches("RLIMIT_"), &LIMITS);
                let names = text.split([',', ' ']).filter(|name| !name.is_empty());
                names.map(limit).collect::<Result<_>>()?
            }
        };
        Ok(Some(Self(names)))
    }
}

impl Display for Propagate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.is_empty() {
            return f.write_str("NONE");
        }
        f.write_str(&self.0.join(","))
    }
}

impl Value for Profile {
    fn read(text: &str) -> Result<Option<Self>> {
        let lower = text.to_ascii_lowercase();
        let has = |word: &str| lower.contains(&word.to_ascii_lowercase());
        if has("None") {
            return Ok(Some(Self(vec!["None"])));
        }
        let mut kinds = vec!["Energy", "Lustre", "Network", "Task"];
        kinds.retain(|kind| has("All") || has(kind));
        if kinds.is_empty() {
            let expected = "all, none, or a list of energy, lustre, network and task";
            return Err(bad_value(text, expected));
        }
        Ok(Some(Self(kinds)))
    }

    fn write_fields(&self, key: &str, job: &mut Component) {
        let flags = self.0.iter().map(|kind| kind.to_ascii_uppercase());
        job.set_field(key, flags.collect::<Json>());
    }
}

impl Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.join(","))
    }
}
