//! A job that is ready to send, before an API version is chosen for it.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use crate::{
    compat::Row,
    model::{ApiVersion, Limit},
};

/// This has no `Debug`, because the script and the environment may hold secrets.
pub(crate) struct Submission {
    /// An external job has none, and no environment.
    pub script: Option<String>,
    /// The script's path and its arguments.
    pub argv: Vec<String>,
    /// If there are arguments, a script that sets them itself, for the versions without `argv`.
    pub script_with_arguments: Option<String>,
    pub environment: BTreeMap<String, String>,
    /// One, unless the job is heterogeneous.
    pub components: Vec<Component>,
    pub requirements: Vec<Requirement>,
    pub warnings: Vec<String>,
}

/// One `job` object, in both of the forms that slurmrestd has had.
#[derive(Default)]
pub(crate) struct Component {
    /// For the versions with [the controller's fields](crate::compat::JOB_FIELDS).
    pub fields: Map<String, Value>,
    /// For the versions that use [sbatch's option parser](crate::compat::SBATCH_KEYS).
    pub sbatch_keys: Map<String, Value>,
    /// The caller's own keys, for whichever version is used.
    pub custom: Map<String, Value>,
}

/// Something about a job that only some API versions can take.
pub(crate) struct Requirement {
    /// As the user wrote it, such as `--distribution`.
    pub what: String,
    /// A version that has any of these rows will do.
    pub versions: &'static [Row<ApiVersion>],
}

impl Component {
    /// Sets a field, unless the value is null or an empty list. A list adds to an earlier one.
    pub fn set_field(&mut self, key: &str, value: impl Into<Value>) {
        match (self.fields.get_mut(key), value.into()) {
            // Some versions take null for zero, or for "clear".
            (_, Value::Null) => {}
            (_, Value::Array(items)) if items.is_empty() => {}
            (Some(Value::Array(earlier)), Value::Array(items)) => earlier.extend(items),
            (_, value) => _ = self.fields.insert(key.to_owned(), value),
        }
    }

    /// Sets a key for sbatch's option parser, unless the value is null.
    pub fn set_sbatch_key(&mut self, key: &str, value: Value) {
        if !value.is_null() {
            self.sbatch_keys.insert(key.to_owned(), value);
        }
    }
}

/// The value of a field that can also be unset or infinite.
pub(crate) fn limit_field(limit: Limit<u64>) -> Value {
    match limit {
        Limit::At(number) => json!({"set": true, "number": number}),
        Limit::Unlimited => json!({"set": false, "infinite": true}),
    }
}

/// Such as `v0.0.40 (from Slurm 23.11), or v0.0.45 and later (from Slurm 26.05)`.
pub(crate) fn describe_versions(rows: &[Row<ApiVersion>]) -> String {
    let describe = |&row: &Row<ApiVersion>| {
        let mut versions = ApiVersion::all().filter(|version| version.has(row));
        let first = versions.next()?;
        let release = first.first_release();
        Some(match (row.until, versions.next_back()) {
            (None, _) => format!("{first} and later (from Slurm {release})"),
            (_, None) => format!("{first} (from Slurm {release})"),
            (_, Some(last)) => format!("{first} to {last} (from Slurm {release})"),
        })
    };
    let ranges: Vec<_> = rows.iter().filter_map(describe).collect();
    ranges.join(", or ")
}
