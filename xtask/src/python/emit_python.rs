//! Prints a Python module for each of the crate's, with annotations and docstrings.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use heck::ToShoutySnakeCase;

use super::{
    HEADER,
    annotations::{self, argument, result},
    api::{Api, Field, Item, Method},
    choices::{self, BASES, Role},
    docstrings::{docstring, indented},
    emit_method::{self, identifier},
    emit_rust::{has_default_constructor, has_description},
};

const INDENT: &str = "    ";

/// The path and the text of each module.
pub fn files(api: &Api) -> Result<Vec<(String, String)>> {
    let mut modules: BTreeMap<&str, Vec<Class>> = BTreeMap::new();
    for item in &api.items {
        let classes = classes(api, item).with_context(|| format!("in {}", item.path()))?;
        (modules.entry(annotations::module(item)).or_default()).extend(classes);
        if item.path() == "ErrorKind" {
            modules.insert("errors", exceptions(item));
        }
    }
    let files = modules.into_iter().map(|(name, classes)| {
        (
            format!("python/slurmrest/{name}.py"),
            module(name, &classes),
        )
    });
    Ok(files.collect())
}

#[derive(Default)]
struct Class {
    name: String,
    decorator: &'static str,
    bases: String,
    docs: String,
    /// Attributes and methods, not yet indented.
    members: Vec<String>,
}

fn module(name: &str, classes: &[Class]) -> String {
    let mut names: Vec<_> = classes.iter().map(|class| class.name.as_str()).collect();
    let mut body = String::new();
    for [_, constant, annotation, docs] in choices::CONSTANTS.iter().filter(|it| it[0] == name) {
        let value = format!("{annotation} = _call({constant:?})");
        body += &format!("\n{}", attribute(constant, &value, docs));
        names.push(constant);
    }
    for class in classes {
        let docs = docstring(&class.docs, INDENT);
        let members = class.members.iter().map(|it| indented(it, INDENT));
        let parts: Vec<_> = [docs].into_iter().chain(members).collect();
        let Class {
            decorator,
            name,
            bases,
            ..
        } = class;
        body += &format!(
            "\n\n{decorator}class {name}({bases}):\n{}",
            parts.join("\n")
        );
    }
    // Within a module, its own classes need no prefix.
    let body = body.replace(&format!("slurmrest.{name}."), "");
    let used = |imports: &[(&str, &str)]| -> String {
        let imports = imports.iter().filter(|(sign, _)| body.contains(sign));
        imports.map(|(_, line)| format!("{line}\n")).collect()
    };
    let mut private = vec!["_bases", "_core", "_tasks"];
    private.retain(|module| body.contains(&format!("{module}.")));
    let imports = used(&[
        ("dataclasses.", "import dataclasses"),
        ("datetime.", "import datetime"),
        ("os.PathLike", "import os"),
        ("typing.", "import typing"),
        ("abc.", "from collections import abc"),
        ("", ""),
        ("slurmrest.", "import slurmrest"),
        ("", &format!("from slurmrest import {}", private.join(", "))),
        (
            "_client.ErrorKind",
            "from slurmrest import client as _client",
        ),
        ("_model.", "from slurmrest import model as _model"),
        ("_call(", "from slurmrest._native import call as _call"),
        (
            "Unpack[",
            "\nif typing.TYPE_CHECKING:\n    from typing_extensions import Unpack",
        ),
        ("[_T]", "\n_T = typing.TypeVar(\"_T\")"),
    ]);
    let imports = imports.trim_start();
    names.sort_by_key(|name| (name.contains(char::is_lowercase), *name));
    let names: String = names.iter().map(|it| format!("    {it:?},\n")).collect();
    format!(
        "# {HEADER}\n# mypy: warn-return-any=False\n\
         \"\"\"The `{name}` part of slurmrest.\"\"\"\n\nfrom __future__ import annotations\n\n\
         {imports}\n__all__ = [\n{names}]\n{body}"
    )
}

fn classes(api: &Api, item: &Item) -> Result<Vec<Class>> {
    let mut classes = match item.role() {
        Role::Absent | Role::Keywords => Vec::new(),
        Role::Object => vec![object(api, item)?],
        Role::Connected => vec![connected(api, item, "")?, connected(api, item, "Async")?],
        Role::Dataclass => vec![dataclass(api, item)?],
        Role::Words => vec![words(api, item)?],
    };
    if item.setters().next().is_some() {
        classes.push(typed_dict(api, item)?);
    }
    classes.extend(item.calls().filter_map(|it| merged_typed_dict(api, it)));
    Ok(classes)
}

/// An item's class with its methods. It inherits from `base`, unless [`BASES`] has another.
fn class(api: &Api, item: &Item, prefix: &str, base: &str) -> Result<Class> {
    let mut members = Vec::new();
    for method in item.calls() {
        let text = emit_method::method(api, item, method, prefix);
        members.extend(text.with_context(|| format!("in {}", method.name))?);
    }
    let by_hand = choices::look_up(BASES, item).map(|it| format!("_bases.{prefix}{it}"));
    Ok(Class {
        name: format!("{prefix}{}", item.name),
        bases: by_hand.unwrap_or_else(|| base.into()),
        docs: item.docs.clone(),
        members,
        ..Class::default()
    })
}

fn object(api: &Api, item: &Item) -> Result<Class> {
    let is_record = item.implements("Serialize");
    let base = if is_record {
        "_core.Record"
    } else {
        "_core.Object"
    };
    let mut class = class(api, item, "", base)?;
    if item.implements("Display") && item.implements("FromStr") {
        class.bases = format!("_core.Text, {}", class.bases);
    }
    let getters = item
        .calls()
        .filter(|it| item.is_getter(it))
        .map(|it| &it.name);
    let names = item.fields.iter().map(|it| &it.name).chain(getters);
    let names: String = names.map(|it| format!("{:?}, ", identifier(it))).collect();
    let mut members = vec![format!(
        "__slots__ = ()\n_key = {:?}\n_fields = ({})",
        item.key(""),
        names.trim_end()
    )];
    if has_default_constructor(item) {
        let key = item.key("new");
        members.push(format!(
            "def __init__(self) -> None:\n    self._handle = _call({key:?})._handle"
        ));
    }
    for field in &item.fields {
        members.push(format!(
            "@property\ndef {}(self) -> {}:\n{}    return _call({:?}, self)",
            identifier(&field.name),
            result(api, &field.ty).with_context(|| format!("in {}", field.name))?,
            docstring(&field.docs, INDENT),
            item.key(&field.name)
        ));
    }
    if item.implements("FromStr") {
        members.push(format!(
            "@staticmethod\ndef parse(text: str) -> {}:\n    \
             \"\"\"Reads it from its text.\"\"\"\n    return _call({:?}, text)",
            item.name,
            item.key("parse")
        ));
    }
    if item.implements("Display") {
        let key = item.key("text");
        members.push(format!(
            "def __str__(self) -> str:\n    return _call({key:?}, self)"
        ));
    }
    class.members.splice(..0, members);
    Ok(class)
}

fn connected(api: &Api, item: &Item, prefix: &str) -> Result<Class> {
    let mut class = class(api, item, prefix, "_core.Connected")?;
    if !prefix.is_empty() {
        class.docs = format!("`{}` for asyncio.\n\n{}", item.name, class.docs);
    }
    Ok(class)
}

fn dataclass(api: &Api, item: &Item) -> Result<Class> {
    let base = if item.is_generic {
        "_core.Data, typing.Generic[_T]"
    } else {
        "_core.Data"
    };
    let mut class = class(api, item, "", base)?;
    class.decorator = "@dataclasses.dataclass(frozen=True)\n";
    let mut members = Vec::new();
    for Field { name, docs, ty } in &item.fields {
        members.push(attribute(name, &result(api, ty)?, docs));
    }
    if !item.variants.is_empty() {
        let kinds: Vec<_> = item
            .variants
            .iter()
            .map(|it| format!("{:?}", it.word))
            .collect();
        let meanings = item.variants.iter().map(|variant| {
            let names: Vec<_> = variant.named_fields().map(|it| it.0).collect();
            format!("{}({}): {}\n", variant.word, names.join(", "), variant.docs)
        });
        let meanings: String = meanings.collect();
        let docs = format!("Which case it is. Only that case's fields are set.\n\n{meanings}");
        members.push(attribute(
            "kind",
            &format!("typing.Literal[{}]", kinds.join(", ")),
            &docs,
        ));
    }
    let mut seen = BTreeSet::new();
    for (name, field) in item.variants.iter().flat_map(|it| it.named_fields()) {
        if seen.insert(name.clone()) {
            let annotation = format!("{} | None = None", result(api, &field.ty)?);
            members.push(attribute(&name, &annotation, &field.docs));
        }
    }
    class.members.splice(..0, members);
    Ok(class)
}

fn words(api: &Api, item: &Item) -> Result<Class> {
    let mut class = class(api, item, "", "_core.Word")?;
    let members = api.words(item).into_iter().map(|variant| {
        let name = variant.name.to_shouty_snake_case();
        format!(
            "{name} = {:?}\n{}",
            variant.word,
            docstring(&variant.docs, "")
        )
    });
    class.members.splice(..0, members);
    if has_description(item) {
        class.members.push(format!(
            "def describe(self) -> str:\n    \"\"\"Its text for a person.\"\"\"\n    \
             return _call({:?}, self)",
            item.key("describe")
        ));
    }
    Ok(class)
}

fn typed_dict(api: &Api, item: &Item) -> Result<Class> {
    let members = item.setters().map(|setter| {
        let types = setter.parameters.iter().map(|it| argument(api, &it.ty));
        let types = types
            .collect::<Result<Vec<_>>>()
            .with_context(|| format!("in {}", setter.name))?;
        let annotation = match &types[..] {
            [] => "bool".into(),
            [one] if choices::is_repeatable(item, setter) => format!("{one} | abc.Iterable[{one}]"),
            [one] => one.clone(),
            pair => format!("abc.Mapping[{}]", pair.join(", ")),
        };
        Ok(attribute(&setter.name, &annotation, &setter.docs))
    });
    Ok(Class {
        name: annotations::keywords_name(item),
        bases: "typing.TypedDict, total=False".into(),
        docs: if choices::has_options(item) {
            format!("The keyword arguments that make a `{}`.", item.name)
        } else {
            format!("{}\n\nIn Python these are keyword arguments.", item.docs)
        },
        members: members.collect::<Result<_>>()?,
        ..Class::default()
    })
}

/// The keywords of a method that takes two kinds of settings.
fn merged_typed_dict(api: &Api, method: &Method) -> Option<Class> {
    let kinds = emit_method::keyword_items(api, method);
    let bases: Vec<_> = kinds.iter().map(|it| annotations::keywords(it)).collect();
    (bases.len() > 1).then(|| Class {
        name: emit_method::merged_keywords_name(method),
        bases: bases.join(", ").replace("slurmrest.model.", "_model."),
        docs: format!("The keyword arguments of `{}`.", method.name),
        ..Class::default()
    })
}

fn exceptions(kinds: &Item) -> Vec<Class> {
    let classes = kinds.variants.iter().map(|kind| Class {
        name: format!("{}Error", kind.name),
        bases: match kind.name.as_str() {
            "InvalidInput" => "_core.Error, ValueError".into(),
            _ => "_core.Error".into(),
        },
        docs: kind.docs.clone(),
        members: vec![format!(
            "kind = _client.ErrorKind.{}",
            kind.name.to_shouty_snake_case()
        )],
        ..Class::default()
    });
    classes.collect()
}

fn attribute(name: &str, annotation: &str, docs: &str) -> String {
    format!(
        "{}: {annotation}\n{}",
        identifier(name),
        docstring(docs, "")
    )
}
