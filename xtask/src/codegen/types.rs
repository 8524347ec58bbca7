//! Gathers the distinct types of an API, and decides which file each belongs in.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};
use heck::ToUpperCamelCase;

use super::api::{Api, Fields, Operation, Shape};
use super::names;

/// The parameter that makes a read conditional. It is an argument, not a field of the query.
pub const UPDATE_TIME: &str = "update_time";

/// An API in which every record and enum has a name, and a name has one meaning.
pub struct Types {
    /// Each operation with the name of its query's type.
    pub operations: Vec<(Operation, Option<String>)>,
    pub definitions: BTreeMap<String, Definition>,
}

pub struct Definition {
    pub shape: Shape,
    pub role: Role,
    /// The operations that use the type.
    pub users: BTreeSet<String>,
    topics: BTreeSet<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Query,
    Body,
    Reply,
    Part,
}

impl Types {
    pub fn of(api: &Api) -> Result<Self> {
        let mut types = Self {
            operations: Vec::new(),
            definitions: BTreeMap::new(),
        };
        let mut operations = api.operations.clone();
        for operation in &mut operations {
            let user = operation.clone();
            if operation.reply.content().is_empty() {
                operation.reply.set_name("Response");
            }
            types.add(&mut operation.reply, "", Role::Reply, &user)?;
            if let Some(body) = &mut operation.body {
                types.add(body, "", Role::Body, &user)?;
            }
        }
        // Reads go first, so that a deletion can take the query of the read that previews it.
        operations.sort_by_key(|operation| operation.method != "get");
        for operation in operations {
            let query = types.add_query(&operation)?;
            types.operations.push((operation, query));
        }
        Ok(types)
    }

    fn add_query(&mut self, operation: &Operation) -> Result<Option<String>> {
        let mut fields = query_fields(operation);
        if fields.is_empty() {
            return Ok(None);
        }
        self.name_enums(&mut fields, operation)?;
        let mut name = format!("{}_query", operation.name).to_upper_camel_case();
        let of_read = name.replacen(&operation.method.to_upper_camel_case(), "", 1);
        let read = self.definitions.get(&of_read);
        if operation.method == "get" || read.is_some_and(|read| read.shape.content() == fields) {
            name = of_read;
        }
        self.add(
            &mut Shape::Record(None, fields),
            &name,
            Role::Query,
            operation,
        )?;
        Ok(Some(name))
    }

    /// Queries inline their enums, most of which are known from bodies or replies.
    fn name_enums(&mut self, query: &mut Fields, operation: &Operation) -> Result<()> {
        for (key, shape) in query {
            let Shape::Enum(None, values) = shape.item() else {
                continue;
            };
            let known = self.definitions.iter().find(
                |(_, known)| matches!(&known.shape, Shape::Enum(_, others) if others == values),
            );
            let name = match known {
                Some((name, _)) => name.clone(),
                None if key == "flags" => "ShowFlag".to_owned(),
                None => key.to_upper_camel_case(),
            };
            self.add(shape, &name, Role::Part, operation)?;
        }
        Ok(())
    }

    /// Adds a shape and its parts. One that has no name yet is named after its `place`.
    fn add(&mut self, shape: &mut Shape, place: &str, role: Role, user: &Operation) -> Result<()> {
        let shape = shape.item();
        let (Shape::Record(name, _) | Shape::Enum(name, _)) = shape else {
            return Ok(());
        };
        let name = name.get_or_insert_with(|| place.to_owned()).clone();
        if let Shape::Record(_, fields) = shape {
            for (key, field) in fields {
                let place = names::of_part(&name, key);
                self.add(field, &place, Role::Part, user)?;
            }
        }
        let definition = self.definitions.entry(name.clone()).or_insert(Definition {
            shape: shape.clone(),
            role,
            users: BTreeSet::new(),
            topics: BTreeSet::new(),
        });
        ensure!(
            definition.shape == *shape,
            "two types are called {name}, one of them in {}: name one in names.rs",
            user.name
        );
        definition.users.insert(user.name.clone());
        definition.topics.insert(topic(user));
        Ok(())
    }
}

impl Definition {
    /// The file of the operations that use this type, or `common` if they are in several.
    pub fn topic(&self) -> &str {
        // The database's configuration is a dump of nearly all its types.
        let mut topics = self.topics.iter().filter(|topic| *topic != "db_config");
        match (topics.next(), topics.next()) {
            (None, _) => "db_config",
            (Some(topic), None) => topic,
            _ => "common",
        }
    }
}

/// The file of an operation, named after what it acts on.
pub fn topic(operation: &Operation) -> String {
    let route = operation.route.trim_start_matches("new/");
    let noun = route.split(['/', '_']).next().unwrap_or(route);
    let noun = match noun {
        "qos" | "tres" => noun,
        _ => noun.trim_end_matches('s'),
    };
    match operation.family.as_str() {
        "slurm" => noun.to_owned(),
        "slurmdb" => format!("db_{noun}"),
        family => family.to_owned(),
    }
}

/// The parameters that make up an operation's query struct.
pub fn query_fields(operation: &Operation) -> Fields {
    let mut fields = operation.query.clone();
    if is_conditional(operation) {
        fields.remove(UPDATE_TIME);
    }
    fields
}

/// Whether slurmctld can answer that nothing has changed since a given time.
pub fn is_conditional(operation: &Operation) -> bool {
    operation.family == "slurm" && operation.query.contains_key(UPDATE_TIME)
}
