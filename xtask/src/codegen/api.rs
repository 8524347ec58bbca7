//! One API version as a tree. References are resolved, so each use of a type is a copy of it.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};

/// The keys that a reply has besides its content.
pub const ENVELOPE: [&str; 3] = ["errors", "meta", "warnings"];

#[derive(Debug, Clone, PartialEq)]
pub struct Api {
    /// The 42 of v0.0.42.
    pub version: u32,
    pub operations: Vec<Operation>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Operation {
    /// The name of the Rust method.
    pub name: String,
    /// `get`, `post` or `delete`.
    pub method: String,
    /// `slurm`, `slurmdb` or `util`.
    pub family: String,
    /// What follows the version in the path, such as `job/{job_id}`.
    pub route: String,
    pub query: Fields,
    /// Whether a list in the query repeats its key, rather than being joined by commas.
    pub repeats_keys: bool,
    pub body: Option<Shape>,
    pub reply: Shape,
}

/// Shapes by their key on the wire.
pub type Fields = BTreeMap<String, Shape>;

#[derive(Debug, Clone, PartialEq)]
pub enum Shape {
    Any,
    Bool,
    Int32,
    Integer,
    Float,
    Text,
    /// Seconds since 1970, which a query spells as `uts1700000000`.
    Time,
    /// Unset, infinite or a number.
    Number(Box<Shape>),
    List(Box<Shape>),
    /// An object whose keys are data.
    Map(Box<Shape>),
    /// A name, if it has one yet, and the values.
    Enum(Option<String>, Vec<String>),
    /// A name, if it has one yet, and the fields.
    Record(Option<String>, Fields),
}

impl Api {
    /// Visits every shape, parents first.
    pub fn walk(&mut self, visit: &mut impl FnMut(&mut Shape)) {
        for operation in &mut self.operations {
            let shapes = operation.query.values_mut().chain(&mut operation.body);
            for shape in shapes.chain([&mut operation.reply]) {
                shape.walk(visit);
            }
        }
    }

    /// A copy of the record or enum of this name.
    pub fn find(&mut self, name: &str) -> Result<Shape> {
        let mut found = None;
        self.walk(&mut |shape| {
            if found.is_none() && shape.name() == Some(name) {
                found = Some(shape.clone());
            }
        });
        found.with_context(|| format!("there is no type {name}"))
    }

    /// Adds or replaces a field, such as `Qos.limits.grace_time`.
    pub fn set(&mut self, path: &str, shape: Shape) -> Result<()> {
        self.edit(path, |fields, key| {
            fields.insert(key.to_owned(), shape.clone());
        })
    }

    /// Sets those fields of `parent` whose paths `keys` lists, separated by spaces.
    pub fn set_each(&mut self, parent: &str, keys: &str, shape: Shape) -> Result<()> {
        keys.split_whitespace()
            .try_for_each(|key| self.set(&format!("{parent}.{key}"), shape.clone()))
    }

    pub fn remove(&mut self, path: &str) -> Result<()> {
        self.edit(path, |fields, key| {
            fields.remove(key);
        })
    }

    /// Gives a field another key on the wire.
    pub fn rename(&mut self, path: &str, new_key: &str) -> Result<()> {
        self.edit(path, |fields, key| {
            if let Some(shape) = fields.remove(key) {
                fields.insert(new_key.to_owned(), shape);
            }
        })
    }

    /// Changes every copy of the record that holds the field at `path`.
    fn edit(&mut self, path: &str, change: impl Fn(&mut Fields, &str)) -> Result<()> {
        let steps: Vec<_> = path.split('.').collect();
        let [owner, parents @ .., key] = steps.as_slice() else {
            bail!("{path} names no field");
        };
        let mut changed = false;
        self.walk(&mut |shape| {
            if shape.name() == Some(owner)
                && let Some(fields) = shape.fields_at(parents)
            {
                let before = fields.clone();
                change(fields, key);
                changed |= *fields != before;
            }
        });
        ensure!(changed, "its edit of {path} changes nothing");
        Ok(())
    }
}

impl Operation {
    /// The route with `{}` for each parameter, whose names differ between versions.
    pub fn template(&self) -> String {
        let segments = self.route.split('/');
        let segments = segments.map(|segment| {
            if segment.starts_with('{') {
                "{}"
            } else {
                segment
            }
        });
        segments.collect::<Vec<_>>().join("/")
    }

    pub fn path_parameters(&self) -> impl Iterator<Item = &str> {
        let segments = self.route.split('/');
        segments.filter_map(|segment| segment.strip_prefix('{')?.strip_suffix('}'))
    }
}

impl Shape {
    pub fn list(item: Self) -> Self {
        Self::List(Box::new(item))
    }

    pub fn map(value: Self) -> Self {
        Self::Map(Box::new(value))
    }

    pub fn record<const N: usize>(name: &str, fields: [(&str, Self); N]) -> Self {
        let fields = fields.map(|(key, shape)| (key.to_owned(), shape));
        Self::Record(Some(name.to_owned()), fields.into())
    }

    pub fn name(&self) -> Option<&str> {
        match self {
            Self::Enum(name, _) | Self::Record(name, _) => name.as_deref(),
            _ => None,
        }
    }

    /// Names this record or enum, or the one that this is a list of.
    pub fn set_name(&mut self, new_name: &str) {
        if let Self::Enum(name, _) | Self::Record(name, _) = self.item() {
            *name = Some(new_name.to_owned());
        }
    }

    /// What is inside any lists and maps.
    pub fn item(&mut self) -> &mut Self {
        match self {
            Self::List(item) | Self::Map(item) => item.item(),
            _ => self,
        }
    }

    /// A record's fields, except for the envelope.
    pub fn content(&self) -> Fields {
        let Self::Record(_, fields) = self else {
            return Fields::new();
        };
        let mut fields = fields.clone();
        fields.retain(|key, _| !ENVELOPE.contains(&key.as_str()));
        fields
    }

    /// The fields of the record that `path` leads to. Records that are missing on the way are made.
    pub fn fields_at(&mut self, path: &[&str]) -> Option<&mut Fields> {
        let Self::Record(_, fields) = self.item() else {
            return None;
        };
        let Some((key, rest)) = path.split_first() else {
            return Some(fields);
        };
        let child = fields.entry((*key).to_owned());
        child
            .or_insert(Self::Record(None, Fields::new()))
            .fields_at(rest)
    }

    fn walk(&mut self, visit: &mut impl FnMut(&mut Self)) {
        visit(self);
        match self {
            Self::Number(inner) | Self::List(inner) | Self::Map(inner) => inner.walk(visit),
            Self::Record(_, fields) => fields.values_mut().for_each(|field| field.walk(visit)),
            _ => {}
        }
    }
}
