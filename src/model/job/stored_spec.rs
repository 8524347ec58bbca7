//! The serde form of a [`JobSpec`]. People store it, so keys may be added but never changed.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};
use serde_json::{Map, Value};

use super::{
    sending::Sending,
    spec::{ComponentSpec, JobSpec, ScriptSource, WRAP_START},
};
use crate::model::{TimeSpan, Timestamp};

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct StoredSpec {
    #[serde(skip_serializing_if = "Option::is_none")]
    script: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    command: Option<String>,
    /// Where the script came from, which names the job. Loading reads no file.
    #[serde(skip_serializing_if = "Option::is_none")]
    read_from: Option<ScriptPath>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    args: Vec<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    env: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    options: Vec<String>,
    #[serde(skip_serializing_if = "Map::is_empty")]
    fields: Map<String, Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    next_components: Vec<StoredComponent>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    once: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    once_since: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    wait_for_room: Option<TimeSpan>,
    /// Kept, so that a spec with a bad value is still refused when it is submitted.
    #[serde(skip_serializing_if = "Option::is_none")]
    problem: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct ScriptPath {
    as_given: String,
    absolute: String,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct StoredComponent {
    /// A list rather than a map, because their order counts and a name may come twice.
    options: Vec<String>,
    #[serde(skip_serializing_if = "Map::is_empty")]
    fields: Map<String, Value>,
}

impl Serialize for JobSpec {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if self.inherited.is_some() {
            return Err(ser::Error::custom(
                "a job that inherits from this process cannot be stored, because its variables \
                 may hold tokens; call inherit() after loading it",
            ));
        }
        let (command, read_from) = match self.source.clone() {
            ScriptSource::Text => (None, None),
            ScriptSource::Command => {
                let line = self.script.strip_prefix(WRAP_START);
                (line.and_then(|line| line.strip_suffix('\n')), None)
            }
            ScriptSource::File { as_given, absolute } => {
                (None, Some(ScriptPath { as_given, absolute }))
            }
        };
        let mut components = self.components.iter().map(StoredComponent::from);
        let StoredComponent { options, fields } = components.next().unwrap_or_default();
        let stored = StoredSpec {
            script: command.is_none().then(|| self.script.clone()),
            command: command.map(str::to_owned),
            read_from,
            args: self.arguments.clone(),
            env: self.variables.clone(),
            options,
            fields,
            next_components: components.collect(),
            once: self.sending.is_once,
            once_since: self.sending.once_since,
            wait_for_room: self.sending.wait_for_room,
            problem: self.problem.clone(),
        };
        stored.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for JobSpec {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let stored = StoredSpec::deserialize(deserializer)?;
        let spec = match (stored.script, stored.command, stored.read_from) {
            (None, Some(command), None) => Self::command(command),
            (Some(script), None, None) => Self::script(script),
            (Some(script), None, Some(ScriptPath { as_given, absolute })) => {
                Self::new(script, ScriptSource::File { as_given, absolute })
            }
            _ => {
                let message = "a job needs either a `script` or a `command`";
                return Err(de::Error::custom(message));
            }
        };
        let first = StoredComponent {
            options: stored.options,
            fields: stored.fields,
        };
        let components = [first].into_iter().chain(stored.next_components);
        Ok(Self {
            arguments: stored.args,
            variables: stored.env,
            components: components.map(ComponentSpec::from).collect(),
            sending: Sending {
                is_once: stored.once || stored.once_since.is_some(),
                once_since: stored.once_since,
                wait_for_room: stored.wait_for_room,
            },
            problem: stored.problem,
            ..spec
        })
    }
}

impl From<&ComponentSpec> for StoredComponent {
    fn from(component: &ComponentSpec) -> Self {
        let join = |(name, value): &(String, String)| match value.as_str() {
            "" => format!("--{name}"),
            _ => format!("--{name}={value}"),
        };
        Self {
            options: component.options.iter().map(join).collect(),
            fields: component.fields.clone(),
        }
    }
}

impl From<StoredComponent> for ComponentSpec {
    fn from(stored: StoredComponent) -> Self {
        let split = |option: &String| {
            let (name, value) = option.split_once('=').unwrap_or((option, ""));
            (name.trim_start_matches('-').to_owned(), value.to_owned())
        };
        Self {
            options: stored.options.iter().map(split).collect(),
            fields: stored.fields,
        }
    }
}
