//! Prints a Python module for each of the list's, with annotations and docstrings.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use heck::ToShoutySnakeCase;

use super::{
    HEADER,
    annotations::{self, argument, result},
    api::{Api, Field, Form, Item, Role, Type, Variant},
    docstrings::{docstring, indented},
    emit_method::{self, identifier},
};

const INDENT: &str = "    ";

/// A module imports those of these that it names.
const STANDARD: &str = "contextlib copy dataclasses datetime functools os typing weakref";
const PRIVATE: &str = "_core _native _tasks _values";

const PREAMBLE: &str = "from collections import abc
from typing import TYPE_CHECKING, TypeVar
from slurmrest._native import call as _call

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

_T = TypeVar(\"_T\")";

struct Class {
    name: String,
    bases: &'static str,
    docs: String,
    /// Attributes and methods, not yet indented.
    members: Vec<String>,
}

/// The path and the text of each module. `handwritten` gives the part of one that is not generated.
pub fn files(api: &Api, handwritten: impl Fn(&str) -> String) -> Result<Vec<(String, String)>> {
    let mut modules: BTreeMap<&str, Vec<Class>> = BTreeMap::new();
    for item in &api.items {
        let classes = classes(api, item).with_context(|| format!("in {}", item.path()))?;
        modules.entry(&item.module).or_default().extend(classes);
    }
    let all: Vec<_> = modules
        .keys()
        .map(|name| format!("slurmrest.{name}"))
        .collect();
    let files = modules.into_iter().map(|(name, classes)| {
        let text = module(name, &body(classes, &handwritten(name)), &all);
        (format!("python/slurmrest/{name}.py"), text)
    });
    Ok(files.collect())
}

fn module(name: &str, body: &str, modules: &[String]) -> String {
    // Within a module, its own classes need no prefix.
    let body = body.replace(&format!("slurmrest.{name}."), "");
    let is_used = |module: &&str| body.contains(&format!("{module}."));
    let whole = (STANDARD
        .split(' ')
        .chain(modules.iter().map(String::as_str)))
    .filter(is_used);
    let imports: String = whole.map(|name| format!("import {name}\n")).collect();
    let private = Vec::from_iter(PRIVATE.split(' ').filter(is_used)).join(", ");
    let lines = body.lines().map(|line| line.trim_start_matches("class "));
    let names = lines.filter_map(|line| line.split([' ', ':', '(']).next());
    // `import *` must not hide Python's own PermissionError.
    let is_exported =
        |name: &&str| name.starts_with(char::is_uppercase) && *name != "PermissionError";
    let names = Vec::from_iter(names.filter(is_exported).collect::<BTreeSet<_>>());
    format!(
        "# {HEADER}\n# mypy: warn-return-any=False\n\
         \"\"\"The `{name}` part of slurmrest.\"\"\"\n\nfrom __future__ import annotations\n\n\
         {imports}from slurmrest import {private}\n{PREAMBLE}\n\n__all__ = {names:#?}\n{body}"
    )
}

/// A handwritten `class Name:` joins the class of that name. The rest comes before the classes.
fn body(mut classes: Vec<Class>, handwritten: &str) -> String {
    let mut body = String::new();
    for block in handwritten.split_terminator("\n\n\n") {
        let (head, members) = block.split_once(":\n").unwrap_or_default();
        let members = members.replace("\n    ", "\n").trim().to_owned();
        let is_extended = |class: &&mut Class| head == format!("class {}", class.name);
        match classes.iter_mut().find(is_extended) {
            Some(class) if members.starts_with("\"\"\"") => {
                class.docs.clear();
                class.members.insert(0, members);
            }
            Some(class) => class.members.push(members),
            None => body += &format!("\n\n{}\n", block.trim_end()),
        }
    }
    for class in classes {
        let mut parts = vec![docstring(&class.docs, INDENT)];
        parts.extend(class.members.iter().map(|text| indented(text, INDENT)));
        parts.retain(|part| !part.is_empty());
        body += "\n\n";
        if class.bases.starts_with("_core.Data") {
            body += "@dataclasses.dataclass(frozen=True)\n";
        }
        let Class { name, bases, .. } = class;
        body += &format!("class {name}({bases}):\n{}", parts.join("\n"));
    }
    body
}

fn classes(api: &Api, item: &Item) -> Result<Vec<Class>> {
    let mut classes = Vec::new();
    if item.role != Role::Keywords {
        classes.push(class(api, item, "")?);
    }
    if item.role == Role::Connected {
        let docs = format!("`{}` for asyncio.", item.name);
        let class = class(api, item, "Async")?;
        classes.push(Class { docs, ..class });
    }
    if item.setters().next().is_some() {
        classes.push(typed_dict(api, item)?);
    }
    if item.path() == "ErrorKind" {
        classes.extend(item.variants.iter().map(exception));
    }
    Ok(classes)
}

fn class(api: &Api, item: &Item, prefix: &str) -> Result<Class> {
    let is_text = item.method("to_string").is_some() && item.method("from_str").is_some();
    let (bases, mut members) = match item.role {
        Role::Record if is_text => ("_core.Text, _core.Record", properties(api, item)?),
        Role::Record if !attributes(item).is_empty() => ("_core.Row", properties(api, item)?),
        Role::Record => ("_core.Record", properties(api, item)?),
        Role::Object => ("_core.Object", properties(api, item)?),
        Role::Dataclass if item.is_generic => {
            ("_core.Data, typing.Generic[_T]", fields(api, item)?)
        }
        Role::Dataclass => ("_core.Data", fields(api, item)?),
        Role::Words | Role::OpenWords => ("_core.Word", api.words(item).iter().map(word).collect()),
        Role::Connected | Role::Keywords => ("_tasks.Connected", Vec::new()),
    };
    if matches!(item.role, Role::Record | Role::Dataclass) {
        members.extend(special_columns(item));
    }
    for method in item.calls() {
        let text = emit_method::method(api, item, method, prefix);
        members.extend(text.with_context(|| format!("in {}", method.name))?);
    }
    Ok(Class {
        name: format!("{prefix}{}", item.name),
        bases,
        docs: item.docs.clone(),
        members,
    })
}

/// The name and type of each field, and of each method that becomes an attribute.
fn attributes(item: &Item) -> Vec<(String, &Type)> {
    let fields = (item.fields.iter()).map(|field| (identifier(&field.name), &field.ty));
    let getters = item.calls().filter(|call| call.form == Form::Attribute);
    Vec::from_iter(fields.chain(getters.map(|call| (identifier(&call.name), &call.output))))
}

/// Names the attributes whose value alone does not tell `to_dict` what to put in their column.
fn special_columns(item: &Item) -> Option<String> {
    let columns = attributes(item).into_iter().filter_map(|(name, ty)| {
        let inner = ty.without("Option");
        let kind = match (&*inner.name, &*inner.without("model::Limit").name) {
            ("model::Limit", "model::TimeSpan") => "time_limit",
            ("model::Fairshare", _) => "shares",
            ("BTreeMap" | "model::Tres" | "model::Gres", _) if inner != ty => "optional_dict",
            _ => return None,
        };
        Some(format!("({name:?}, {kind:?}), "))
    });
    let columns = String::from_iter(columns);
    (!columns.is_empty()).then(|| format!("_special_columns = ({})\n", columns.trim_end()))
}

fn properties(api: &Api, item: &Item) -> Result<Vec<String>> {
    let names = attributes(item).into_iter();
    let names = String::from_iter(names.map(|(name, _)| format!("{name:?}, ")));
    let (key, names) = (item.key(""), names.trim_end());
    let mut members = vec![format!(
        "__slots__ = ()\n_key = {key:?}\n_fields = ({names})"
    )];
    for field in &item.fields {
        // It hides the method that a row has as a mapping.
        let is_override = ["get", "items", "keys", "values"].contains(&&*field.name);
        let comment = if is_override {
            "  # type: ignore[override]"
        } else {
            ""
        };
        members.push(format!(
            "@property\ndef {}(self) -> {}:{comment}\n{}    return _call({:?}, self)",
            identifier(&field.name),
            annotation(api, field)?,
            docstring(&field.docs, INDENT),
            item.key(&field.name)
        ));
    }
    Ok(members)
}

/// The fields of a dataclass. That of an enum has `kind`, and the fields of every variant.
fn fields(api: &Api, item: &Item) -> Result<Vec<String>> {
    let mut members = Vec::new();
    for field @ Field { name, docs, .. } in &item.fields {
        members.push(attribute(name, &annotation(api, field)?, docs));
    }
    if !item.variants.is_empty() {
        let mut docs = "Which case it is. Only that case's fields are set.\n\n".to_owned();
        for variant in &item.variants {
            let names: Vec<_> = variant.named_fields().map(|field| field.0).collect();
            docs += &format!("{}({}): {}\n", variant.word, names.join(", "), variant.docs);
        }
        let kinds: Vec<_> = item.variants.iter().map(|variant| &variant.word).collect();
        members.push(attribute(
            "kind",
            &format!("typing.Literal{kinds:?}"),
            &docs,
        ));
    }
    let mut seen = BTreeSet::new();
    for (name, field) in item.variants.iter().flat_map(Variant::named_fields) {
        if seen.insert(name.clone()) {
            let annotation = format!("{} | None = None", annotation(api, field)?);
            members.push(attribute(&name, &annotation, &field.docs));
        }
    }
    Ok(members)
}

fn word(variant: &&Variant) -> String {
    let name = variant.name.to_shouty_snake_case();
    let docs = docstring(&variant.docs, "");
    format!("{name} = {:?}\n{docs}", variant.word)
}

fn typed_dict(api: &Api, item: &Item) -> Result<Class> {
    let members = item.setters().map(|setter| {
        let types = (setter.parameters.iter()).map(|parameter| argument(api, &parameter.ty));
        let types: Result<Vec<_>> = types.collect();
        let annotation = match &types.with_context(|| format!("in {}", setter.name))?[..] {
            [] => "bool".into(),
            [one] if setter.form == Form::RepeatedKeyword => format!("{one} | abc.Iterable[{one}]"),
            [one] => one.clone(),
            pair => format!("abc.Mapping[{}]", pair.join(", ")),
        };
        Ok(attribute(&setter.name, &annotation, &setter.docs))
    });
    Ok(Class {
        name: annotations::keywords_name(item),
        bases: "typing.TypedDict, total=False",
        docs: match item.role {
            Role::Keywords => format!("{}\n\nIn Python these are keyword arguments.", item.docs),
            _ => format!("The keyword arguments that make a `{}`.", item.name),
        },
        members: members.collect::<Result<_>>()?,
    })
}

fn exception(kind: &Variant) -> Class {
    let member = kind.name.to_shouty_snake_case();
    Class {
        name: format!("{}Error", kind.name),
        bases: match kind.name.as_str() {
            "InvalidInput" => "Error, ValueError",
            "TimedOut" => "Error, TimeoutError",
            _ => "Error",
        },
        docs: kind.docs.clone(),
        members: vec![format!("kind = ErrorKind.{member}")],
    }
}

fn annotation(api: &Api, field: &Field) -> Result<String> {
    result(api, &field.ty).with_context(|| format!("in {}", field.name))
}

fn attribute(name: &str, annotation: &str, docs: &str) -> String {
    let docs = docstring(docs, "");
    format!("{}: {annotation}\n{docs}", identifier(name))
}
