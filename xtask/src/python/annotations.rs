//! Python's annotation for a Rust type.

use anyhow::{Result, bail};

use super::{
    api::{Api, Item, Role, Type},
    choices,
};

/// The annotation of a value that Python gets.
pub fn result(api: &Api, ty: &Type) -> Result<String> {
    let arguments = ty.arguments.iter().map(|argument| result(api, argument));
    let arguments = arguments.collect::<Result<Vec<_>>>()?.join(", ");
    if let Some((template, _)) = choices::converted(&ty.name).filter(|row| !row.0.is_empty()) {
        return Ok(template.replace("{}", &arguments));
    }
    Ok(match (ty.name.as_str(), api.item(ty)) {
        ("()", _) if arguments.is_empty() => "None".into(),
        ("()", _) => format!("tuple[{arguments}]"),
        ("BTreeMap", _) => format!("dict[{arguments}]"),
        ("Iterator", _) => format!("list[{arguments}]"),
        (_, Some(item)) if item.is_generic => format!("{}[{arguments}]", class(item, "")),
        (_, Some(item)) => class(item, ""),
        (_, None) => return untranslatable(ty),
    })
}

/// The annotation of a value that Python gives.
pub fn argument(api: &Api, ty: &Type) -> Result<String> {
    if let Some((_, template)) = choices::converted(&ty.name).filter(|row| !row.1.is_empty()) {
        let inner = match ty.arguments.first() {
            Some(inner) if ty.name == "Callback" => result(api, inner)?,
            Some(inner) => argument(api, inner)?,
            None => String::new(),
        };
        return Ok(template.replace("{}", &inner));
    }
    if let ("BTreeMap", [key, value]) = (ty.name.as_str(), &ty.arguments[..]) {
        let (key, value) = (argument(api, key)?, argument(api, value)?);
        return Ok(format!("abc.Mapping[{key}, {value}]"));
    }
    let Some(item) = api.item(ty) else {
        return untranslatable(ty);
    };
    let mut options = vec![class(item, "")];
    if item.role == Role::Connected {
        options.push(class(item, "Async"));
    }
    let is_text =
        matches!(item.role, Role::Words | Role::OpenWords) || item.method("from_str").is_some();
    let others = choices::also_accepted(item).or(is_text.then_some("str"));
    options.extend(others.map(String::from));
    Ok(options.join(" | "))
}

/// The full name of an item's class.
pub fn class(item: &Item, prefix: &str) -> String {
    format!("slurmrest.{}.{prefix}{}", item.module, item.name)
}

/// The full name of the `TypedDict` of an item's setters.
pub fn keywords(item: &Item) -> String {
    format!("slurmrest.{}.{}", item.module, keywords_name(item))
}

pub fn keywords_name(item: &Item) -> String {
    match item.role {
        Role::Keywords if item.name == "ClientBuilder" => "ClientOptions".into(),
        Role::Keywords => item.name.clone(),
        _ => format!("{}Options", item.name),
    }
}

fn untranslatable(ty: &Type) -> Result<String> {
    bail!(
        "Python has no form of {}; list it in python/surface.txt, add it to CONVERTED, or give the \
         method another shape in python/src/methods.rs",
        ty.name
    )
}
