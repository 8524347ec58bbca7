//! Python's annotation for a Rust type.

use anyhow::{Result, bail};

use super::{
    api::{Api, Item, Type},
    choices::{self, ALSO_ACCEPTED, Role},
};

/// The annotation of a value that Python gets.
pub fn result(api: &Api, ty: &Type) -> Result<String> {
    let arguments = ty.arguments.iter().map(|it| result(api, it));
    let arguments = arguments.collect::<Result<Vec<_>>>()?.join(", ");
    if let Some((template, _)) = choices::converted(&ty.name).filter(|it| !it.0.is_empty()) {
        return Ok(template.replace("{}", &arguments));
    }
    Ok(match (ty.name.as_str(), api.item(ty)) {
        ("()", _) if arguments.is_empty() => "None".into(),
        ("()", _) => format!("tuple[{arguments}]"),
        ("BTreeMap", _) => format!("dict[{arguments}]"),
        ("Iterator", _) => format!("list[{arguments}]"),
        (_, Some(item)) if item.role() == Role::Absent => return untranslatable(ty),
        (_, Some(item)) if item.is_generic => format!("{}[{arguments}]", class(item, "")),
        (_, Some(item)) => class(item, ""),
        (_, None) => return untranslatable(ty),
    })
}

/// The annotation of a value that Python gives.
pub fn argument(api: &Api, ty: &Type) -> Result<String> {
    if let Some((_, template)) = choices::converted(&ty.name).filter(|it| !it.1.is_empty()) {
        let inner = match ty.arguments.first() {
            Some(inner) if ty.name == "Callback" => result(api, inner)?,
            Some(inner) => argument(api, inner)?,
            None => String::new(),
        };
        return Ok(template.replace("{}", &inner));
    }
    let Some(item) = api.item(ty).filter(|item| item.role() != Role::Absent) else {
        return untranslatable(ty);
    };
    let mut options = vec![class(item, "")];
    if item.role() == Role::Connected {
        options.push(class(item, "Async"));
    }
    let is_text = item.role() == Role::Words || item.implements("FromStr");
    let others = choices::look_up(ALSO_ACCEPTED, item).or(is_text.then_some("str"));
    options.extend(others.map(String::from));
    Ok(options.join(" | "))
}

/// The full name of an item's class.
pub fn class(item: &Item, prefix: &str) -> String {
    format!("slurmrest.{}.{prefix}{}", module(item), item.name)
}

/// The full name of the `TypedDict` of an item's setters.
pub fn keywords(item: &Item) -> String {
    format!("slurmrest.{}.{}", module(item), keywords_name(item))
}

pub fn keywords_name(item: &Item) -> String {
    if item.role() == Role::Keywords {
        item.name.replace("Builder", "Options")
    } else {
        format!("{}Options", item.name)
    }
}

pub fn module(item: &Item) -> &str {
    match item.module.as_str() {
        "" => "client",
        module => module,
    }
}

fn untranslatable(ty: &Type) -> Result<String> {
    bail!(
        "Python has no form of {}; add one to CONVERTED, replace the method in \
         python/src/methods.rs, or list it in LEFT_OUT",
        ty.name
    )
}
