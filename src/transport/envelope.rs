//! The keys that every reply shares: `meta`, `errors` and `warnings`.

use std::{fmt, marker::PhantomData};

use serde::{
    Deserialize,
    de::{
        self, DeserializeSeed, Deserializer, IgnoredAny, IntoDeserializer, MapAccess,
        value::MapAccessDeserializer,
    },
};
use serde_json::Value;

use crate::{SlurmError, model::Release, redact};

#[derive(Debug, Default)]
pub(crate) struct Envelope {
    pub identity: Option<Identity>,
    pub errors: Vec<SlurmError>,
    pub warnings: Vec<String>,
    /// Whether any of the three keys was there, as they are not in a proxy's JSON.
    pub is_from_slurm: bool,
}

/// What a server says about itself in passing.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Identity {
    pub release: Release,
    /// From v0.0.40.
    pub cluster: Option<String>,
    /// Replies tell this from v0.0.40.
    pub has_accounting: Option<bool>,
}

impl Envelope {
    /// Reads the envelope and skips the rest.
    pub fn read(text: &str) -> serde_json::Result<Self> {
        Self::split(text, PhantomData::<IgnoredAny>).map(|(envelope, _)| envelope)
    }

    /// Reads the envelope, and fails on JSON that has none.
    pub fn required(text: &str) -> serde_json::Result<Self> {
        let envelope = Self::read(text)?;
        envelope
            .is_from_slurm
            .then_some(envelope)
            .ok_or_else(|| de::Error::missing_field("meta"))
    }

    /// Reads the envelope and gives the other keys to `rest`, in one pass over the text.
    pub fn split<'de, S: DeserializeSeed<'de>>(
        text: &'de str,
        rest: S,
    ) -> serde_json::Result<(Self, S::Value)> {
        let mut deserializer = serde_json::Deserializer::from_str(text);
        let parts = deserializer.deserialize_map(Splitter(rest))?;
        deserializer.end()?;
        Ok(parts)
    }
}

struct Splitter<S>(S);

impl<'de, S: DeserializeSeed<'de>> de::Visitor<'de> for Splitter<S> {
    type Value = (Envelope, S::Value);

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
        let mut envelope = Envelope::default();
        let rest = OtherKeys {
            map,
            envelope: &mut envelope,
        };
        let value = self.0.deserialize(MapAccessDeserializer::new(rest))?;
        Ok((envelope, value))
    }
}

/// The top level of a reply, with the envelope's keys taken out as they go by.
struct OtherKeys<'a, A> {
    map: A,
    envelope: &'a mut Envelope,
}

impl<'de, A: MapAccess<'de>> MapAccess<'de> for OtherKeys<'_, A> {
    type Error = A::Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, A::Error> {
        while let Some(key) = self.map.next_key::<String>()? {
            match key.as_str() {
                "meta" => self.envelope.identity = identity(&self.map.next_value()?),
                "errors" => self.envelope.errors = entries(self.map.next_value()?, slurm_error),
                "warnings" => self.envelope.warnings = entries(self.map.next_value()?, warning),
                _ => return seed.deserialize(key.into_deserializer()).map(Some),
            }
            self.envelope.is_from_slurm = true;
        }
        Ok(None)
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, A::Error> {
        self.map.next_value_seed(seed)
    }
}

#[derive(Deserialize)]
struct Warning {
    description: Option<String>,
}

fn entries<W, T>(list: Option<Vec<W>>, convert: fn(W) -> T) -> Vec<T> {
    list.into_iter().flatten().map(convert).collect()
}

fn identity(meta: &Value) -> Option<Identity> {
    let slurm = meta.get("slurm").unwrap_or(&meta["Slurm"]);
    Some(Identity {
        release: slurm["release"].as_str()?.parse().ok()?,
        cluster: slurm["cluster"]
            .as_str()
            .filter(|name| !name.is_empty())
            .map(str::to_lowercase),
        has_accounting: meta["plugin"]["accounting_storage"]
            .as_str()
            .map(|plugin| plugin.ends_with("slurmdbd")),
    })
}

fn slurm_error(entry: Value) -> SlurmError {
    let text = |value: &Value| redact(value.as_str().unwrap_or_default()).into_owned();
    let number = ["error_number", "errno", "error_code"]
        .iter()
        .find_map(|key| entry[key].as_i64());
    // Number 0 comes with the text "No error", on an error all the same.
    let is_unnumbered = number == Some(0);
    SlurmError {
        number: number
            .filter(|_| !is_unnumbered)
            .and_then(|number| number.try_into().ok()),
        text: if is_unnumbered {
            String::new()
        } else {
            text(entry.get("error").unwrap_or(&entry))
        },
        description: text(&entry["description"]),
    }
}

fn warning(entry: Warning) -> String {
    entry.description.unwrap_or_default()
}
