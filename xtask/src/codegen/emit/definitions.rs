//! Prints structs and enums, as calls of the macros in `src/typed/`.

use std::collections::BTreeSet;

use anyhow::{Result, bail, ensure};

use crate::codegen::api::{Fields, Shape};
use crate::codegen::names;
use crate::codegen::types::{Definition, Role};

pub fn item(name: &str, definition: &Definition) -> Result<String> {
    let (r#macro, keyword, lines) = match (&definition.shape, definition.role) {
        (Shape::Enum(_, values), _) => ("open_enum", "enum", variants(values)?),
        (Shape::Record(_, all), Role::Query) => ("query", "struct", fields(all, Role::Query)),
        (Shape::Record(_, all), role) => ("record", "struct", fields(all, role)),
        _ => bail!("it is neither a record nor an enum"),
    };
    let (summary, lines) = (summary(definition), lines.concat());
    Ok(format!(
        "{macro}! {{\n    /// {summary}\n    pub {keyword} {name} {{\n{lines}    }}\n}}\n"
    ))
}

fn summary(definition: &Definition) -> String {
    let role = match definition.role {
        Role::Query => "The query of",
        Role::Body => "The body of",
        Role::Reply => "The reply to",
        Role::Part => "Used by",
    };
    let mut users: Vec<_> = definition.users.iter().collect();
    users.sort_by_key(|user| (!user.starts_with("get"), user.ends_with("config")));
    let links: Vec<_> = users
        .iter()
        .map(|user| format!("[`Client::{user}`]"))
        .collect();
    match links.as_slice() {
        [first, _, _, ..] => format!("{role} {first} and others."),
        links => format!("{role} {}.", links.join(" and ")),
    }
}

fn variants(values: &[String]) -> Result<Vec<String>> {
    let mut taken = BTreeSet::new();
    let mut lines = Vec::new();
    for (index, value) in values.iter().enumerate() {
        // Slurm lists a value twice where it stands for two of its own.
        if !values[..index].contains(value) {
            let variant = names::of_variant(value);
            ensure!(
                taken.insert(variant.clone()),
                "two values are called {variant}"
            );
            lines.push(format!("        {variant} = {value:?},\n"));
        }
    }
    Ok(lines)
}

fn fields(fields: &Fields, role: Role) -> Vec<String> {
    let line = |(key, shape): (&String, &Shape)| {
        let mut name = names::of_field(key);
        // Of two spellings of one key, the regular one keeps the name.
        if name != *key && fields.contains_key(&name) {
            name += "_alt";
        }
        let rust_type = match (role, shape) {
            (Role::Reply, Shape::List(_)) | (Role::Query, Shape::Bool) => rust_type(shape),
            _ => format!("Option<{}>", rust_type(shape)),
        };
        format!("        pub {name}: {rust_type} = {key:?},\n")
    };
    fields.iter().map(line).collect()
}

fn rust_type(shape: &Shape) -> String {
    match shape {
        Shape::Any => "Value".into(),
        Shape::Bool => "bool".into(),
        Shape::Int32 => "i32".into(),
        Shape::Integer => "i64".into(),
        Shape::Float => "f64".into(),
        Shape::Text => "String".into(),
        Shape::Time => "Timestamp".into(),
        Shape::Number(number) => format!("Number<{}>", rust_type(number)),
        Shape::List(item) => format!("Vec<{}>", rust_type(item)),
        Shape::Map(value) => format!("BTreeMap<String, {}>", rust_type(value)),
        Shape::Enum(name, _) | Shape::Record(name, _) => name.clone().unwrap_or_default(),
    }
}
