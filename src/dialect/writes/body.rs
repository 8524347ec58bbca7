//! Turns settings into the JSON of a request.

use std::collections::BTreeMap;

use serde_json::{Value as Json, json};

use crate::{
    Error, ErrorKind, Result, compat,
    dialect::{associations::PARENT_FAIRSHARE, names::is_mistaken_for_value},
    model::{ApiVersion, Difference, Fairshare, Field, Kind, Name, Qos, QosFlag, Value},
};

/// The flags that a request may set, under their names on the wire.
pub(super) const QOS_FLAGS: [(QosFlag, &str); 11] = [
    (QosFlag::DenyOnLimit, "DENY_LIMIT"),
    (QosFlag::EnforceUsageThreshold, "ENFORCE_USAGE_THRESHOLD"),
    (QosFlag::NoDecay, "NO_DECAY"),
    (QosFlag::NoReserve, "NO_RESERVE"),
    (QosFlag::OverPartQos, "OVERRIDE_PARTITION_QOS"),
    (QosFlag::PartitionMaxNodes, "PARTITION_MAXIMUM_NODE"),
    (QosFlag::PartitionMinNodes, "PARTITION_MINIMUM_NODE"),
    (QosFlag::PartitionTimeLimit, "PARTITION_TIME_LIMIT"),
    (QosFlag::Relative, "RELATIVE"),
    (QosFlag::RequiresReservation, "REQUIRED_RESERVATION"),
    (QosFlag::UsageFactorSafe, "USAGE_FACTOR_SAFE"),
];

/// The ids of the QOS. slurmrestd reads the name `007` as id 7, so such a QOS goes by its real id.
#[derive(Debug, Default)]
pub(crate) struct QosIds(BTreeMap<Name, u32>);

impl QosIds {
    pub fn new(known: &[Qos]) -> Self {
        let ids = known.iter().map(|qos| (Name::from(&qos.name), qos.id));
        Self(ids.collect())
    }

    /// Whether a request cannot refer to this QOS without its id.
    pub fn are_needed_for(name: &Name) -> bool {
        is_mistaken_for_value(name)
    }

    pub(super) fn reference(&self, name: &Name) -> Result<String> {
        if !Self::are_needed_for(name) {
            return Ok(name.to_string());
        }
        let missing = || Error::new(ErrorKind::NotFound, format!("there is no QOS {name}"));
        self.0.get(name).map(u32::to_string).ok_or_else(missing)
    }
}

/// One record of a request.
pub(super) struct Body<'a> {
    pub json: Json,
    pub version: ApiVersion,
    pub ids: &'a QosIds,
    /// The dotted path of a field in this kind of record.
    pub path_of: fn(Field) -> Option<&'static str>,
}

impl Body<'_> {
    /// Adds the new value of each difference, and returns the record.
    pub fn with(mut self, differences: &[Difference]) -> Result<Json> {
        for Difference { setting, to, .. } in differences {
            let field = setting.field;
            match &setting.resource {
                Some(resource) => self.add_resource(field, resource, to.as_ref())?,
                None => self.set(field, to.clone().or(field.default_value()).as_ref())?,
            }
        }
        Ok(self.json)
    }

    pub fn set(&mut self, field: Field, value: Option<&Value>) -> Result<()> {
        let json = self.encode(field.kind, value)?;
        *self.place(field)? = json;
        Ok(())
    }

    pub fn add_resource(&mut self, field: Field, name: &str, count: Option<&Value>) -> Result<()> {
        let count = match count {
            Some(Value::Count(count)) => json!(count),
            _ => json!(-1),
        };
        let entry = match name.split_once('/') {
            Some((kind, name)) => json!({"type": kind, "name": name, "count": count}),
            None => json!({"type": name, "count": count}),
        };
        match self.place(field)? {
            Json::Array(entries) => entries.push(entry),
            empty => *empty = json!([entry]),
        }
        Ok(())
    }

    fn place(&mut self, field: Field) -> Result<&mut Json> {
        let path = (self.path_of)(field).ok_or_else(|| {
            Error::unsupported(format!("{} cannot be set by this request", field.key))
        })?;
        Ok(path
            .split('.')
            .fold(&mut self.json, |json, key| &mut json[key]))
    }

    fn encode(&self, kind: Kind, value: Option<&Value>) -> Result<Json> {
        let names = value.map(Value::names).unwrap_or_default().into_iter();
        Ok(match (kind, value) {
            (Kind::QosList, _) => names.map(|name| self.qos(name)).collect::<Result<_>>()?,
            (Kind::Flags, _) => names.map(|name| wire_flag(name)).collect(),
            (Kind::Modes, None) => json!(["DISABLED"]),
            (Kind::Modes | Kind::Level, _) => names.map(|name| &**name).collect(),
            (Kind::Qos, Some(Value::Name(name))) => self.qos(name)?,
            (Kind::Qos | Kind::Account | Kind::Text, None) => json!(""),
            (Kind::GraceTime, Some(Value::Time(time))) => json!(time.as_secs()),
            (Kind::Seconds, Some(Value::Time(time))) => self.number(time.as_secs()),
            (_, Some(Value::Time(time))) => self.number(time.as_mins()),
            (_, Some(Value::Count(count))) => self.number(*count),
            (_, Some(Value::Factor(factor))) => self.number(*factor),
            (_, Some(Value::Shares(Fairshare::Shares(shares)))) => json!(shares),
            (_, Some(Value::Shares(Fairshare::Parent))) => json!(PARENT_FAIRSHARE),
            (_, Some(text)) => json!(text.to_string()),
            (_, None) => json!({"set": false, "infinite": true}),
        })
    }

    /// From v0.0.40 a bare number draws a warning; before, some fields take nothing else.
    fn number(&self, number: impl Into<Json>) -> Json {
        if self.version.has(compat::BARE_NUMBERS) {
            return number.into();
        }
        json!({"set": true, "number": number.into()})
    }

    fn qos(&self, name: &Name) -> Result<Json> {
        if self.version.has(compat::QOS_BY_NAME) {
            return Ok(json!(name));
        }
        self.ids.reference(name).map(Json::from)
    }
}

fn wire_flag(name: &str) -> &str {
    let flag = QosFlag::from(name);
    let known = QOS_FLAGS.iter().find(|(known, _)| *known == flag);
    known.map_or(name, |(_, wire)| wire)
}
