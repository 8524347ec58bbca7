//! What a record has, what is asked of it, and the difference.

use std::collections::BTreeMap;

use super::{Field, Kind, Name, NameSet, TresChange, Value};
use crate::model::Tres;

/// What holds one value: a field, or one resource of a TRES limit.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Setting {
    pub field: Field,
    pub resource: Option<Name>,
}

/// The settings that a record has. One that is at Slurm's default is not listed.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Values(pub BTreeMap<Setting, Value>);

/// The settings that a caller named; `None` clears. On a TRES limit with no resource, it clears
/// every resource that is not named too.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Edits(pub BTreeMap<Setting, Option<Value>>);

/// A value that has to change.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Difference {
    pub setting: Setting,
    pub from: Option<Value>,
    pub to: Option<Value>,
}

impl From<Field> for Setting {
    fn from(field: Field) -> Self {
        Self {
            field,
            resource: None,
        }
    }
}

impl Values {
    pub fn get(&self, field: Field) -> Option<&Value> {
        self.0.get(&field.into())
    }

    pub fn name(&self, field: Field) -> Option<&Name> {
        match self.get(field)? {
            Value::Name(name) => Some(name),
            _ => None,
        }
    }

    pub fn names(&self, field: Field) -> Option<&NameSet> {
        match self.get(field)? {
            Value::Names(names) => Some(names),
            _ => None,
        }
    }

    /// All the resources of one TRES limit.
    pub fn tres(&self, field: Field) -> Tres {
        let count = |(setting, value): (&Setting, &Value)| match (&setting.resource, value) {
            (Some(name), Value::Count(count)) if setting.field == field => {
                Some((name.to_string(), *count))
            }
            _ => None,
        };
        self.0.iter().filter_map(count).collect()
    }

    pub fn put(&mut self, setting: impl Into<Setting>, value: Option<Value>) {
        let setting = setting.into();
        match value.and_then(|value| setting.field.stored(value)) {
            Some(value) => self.0.insert(setting, value),
            None => self.0.remove(&setting),
        };
    }

    pub fn apply(&mut self, differences: &[Difference]) {
        for difference in differences {
            self.put(difference.setting.clone(), difference.to.clone());
        }
    }
}

impl Edits {
    pub fn get(&self, field: Field) -> Option<&Option<Value>> {
        self.0.get(&field.into())
    }

    /// The name that a field is set to.
    pub fn name(&self, field: Field) -> Option<&Name> {
        match self.get(field)? {
            Some(Value::Name(name)) => Some(name),
            _ => None,
        }
    }

    /// Sets or clears a value, in place of any earlier edit of it.
    pub fn put(&mut self, setting: impl Into<Setting>, value: Option<Value>) {
        let setting = setting.into();
        if setting.field.kind == Kind::Tres && setting.resource.is_none() {
            self.0.retain(|earlier, _| earlier.field != setting.field);
        }
        let value = match value {
            // Planning refuses this.
            Some(empty) if empty.is_empty() && setting.field.rejects_empty() => Some(empty),
            value => value.and_then(|value| setting.field.stored(value)),
        };
        self.0.insert(setting, value);
    }

    pub fn put_tres(&mut self, field: Field, change: TresChange) {
        for (name, count) in change.0 {
            let resource = Some(name);
            self.put(Setting { field, resource }, count.map(Value::Count));
        }
    }

    /// Lays `later` over these edits.
    pub fn merge(&mut self, later: &Self) {
        for (setting, value) in &later.0 {
            self.put(setting.clone(), value.clone());
        }
    }

    /// The edits of some fields.
    pub fn only(&self, fields: &[Field]) -> Self {
        let mut edits = self.clone();
        edits.0.retain(|setting, _| fields.contains(&setting.field));
        edits
    }

    /// What these edits would change in a record.
    pub fn differences(&self, current: &Values) -> Vec<Difference> {
        let mut wanted = self.0.clone();
        for setting in current.0.keys() {
            if self.get(setting.field).is_some() {
                wanted.entry(setting.clone()).or_insert(None);
            }
        }
        let differing = wanted.into_iter().filter_map(|(setting, to)| {
            let from = current.0.get(&setting).cloned();
            let is_same = match (&from, &to) {
                // sacctmgr stores text in lower case.
                (Some(Value::Text(stored)), Some(Value::Text(text))) => {
                    stored == text || *stored == text.to_ascii_lowercase()
                }
                _ => from == to,
            };
            (!is_same).then_some(Difference { setting, from, to })
        });
        differing.collect()
    }
}
