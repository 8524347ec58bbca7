//! What a record has, what is asked of it, and the difference.

use std::collections::BTreeMap;

use super::{Field, Kind, Name, NameSet, TresChange, Value};
use crate::model::Tres;

/// The place of one value: a field, or one resource of a TRES limit.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Slot {
    pub field: Field,
    pub resource: Option<Name>,
}

/// The settings that a record has. One that is at Slurm's default is not listed.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Values(pub BTreeMap<Slot, Value>);

/// The settings that a caller named; `None` clears. On a TRES limit with no resource, it clears
/// every resource that is not named too.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Edits(pub BTreeMap<Slot, Option<Value>>);

/// A value that has to change.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Difference {
    pub slot: Slot,
    pub from: Option<Value>,
    pub to: Option<Value>,
}

impl From<Field> for Slot {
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
        let count = |(slot, value): (&Slot, &Value)| match (&slot.resource, value) {
            (Some(name), Value::Count(count)) if slot.field == field => {
                Some((name.to_string(), *count))
            }
            _ => None,
        };
        self.0.iter().filter_map(count).collect()
    }

    pub fn put(&mut self, slot: impl Into<Slot>, value: Option<Value>) {
        let slot = slot.into();
        match value.and_then(|value| slot.field.stored(value)) {
            Some(value) => self.0.insert(slot, value),
            None => self.0.remove(&slot),
        };
    }

    pub fn apply(&mut self, differences: &[Difference]) {
        for difference in differences {
            self.put(difference.slot.clone(), difference.to.clone());
        }
    }
}

impl Edits {
    pub fn get(&self, field: Field) -> Option<&Option<Value>> {
        self.0.get(&field.into())
    }

    /// Sets or clears a value, in place of any earlier edit of it.
    pub fn put(&mut self, slot: impl Into<Slot>, value: Option<Value>) {
        let slot = slot.into();
        if slot.field.kind == Kind::Tres && slot.resource.is_none() {
            self.0.retain(|earlier, _| earlier.field != slot.field);
        }
        let value = value.and_then(|value| slot.field.stored(value));
        self.0.insert(slot, value);
    }

    pub fn put_tres(&mut self, field: Field, change: TresChange) {
        for (name, count) in change.0 {
            let resource = Some(name);
            self.put(Slot { field, resource }, count.map(Value::Count));
        }
    }

    /// Lays `later` over these edits.
    pub fn merge(&mut self, later: &Self) {
        for (slot, value) in &later.0 {
            self.put(slot.clone(), value.clone());
        }
    }

    /// The edits of some fields.
    pub fn only(&self, fields: &[Field]) -> Self {
        let mut edits = self.clone();
        edits.0.retain(|slot, _| fields.contains(&slot.field));
        edits
    }

    /// What these edits would change in a record.
    pub fn differences(&self, current: &Values) -> Vec<Difference> {
        let mut wanted = self.0.clone();
        for slot in current.0.keys() {
            if self.get(slot.field).is_some() {
                wanted.entry(slot.clone()).or_insert(None);
            }
        }
        let differing = wanted.into_iter().filter_map(|(slot, to)| {
            let from = current.0.get(&slot).cloned();
            let is_same = match (&from, &to) {
                // sacctmgr stores text in lower case.
                (Some(Value::Text(stored)), Some(Value::Text(text))) => {
                    stored == text || *stored == text.to_ascii_lowercase()
                }
                _ => from == to,
            };
            (!is_same).then_some(Difference { slot, from, to })
        });
        differing.collect()
    }
}
