//! Prints one Python method, which calls its function in `python/src/generated.rs`.

use anyhow::Result;
use heck::ToUpperCamelCase;

use super::{
    annotations::{self, argument, result},
    api::{Api, Field, Form, Item, Method, Role},
    docstrings::docstring,
};

/// `prefix` is `Async` in a class for asyncio. Only handwritten code calls what returns a builder.
pub fn method(api: &Api, item: &Item, method: &Method, prefix: &str) -> Result<Option<String>> {
    let output = method.output.without("Result").without("&");
    if api
        .item(output)
        .is_some_and(|made| made.role == Role::Keywords)
    {
        return Ok(None);
    }
    let (mut parameters, mut call) = signature(api, item, method)?;
    // `jobs(user=...)` is what a Python user tries first.
    if let Some(filtered) = item.method(&format!("{}_matching", method.name))
        && filtered.output == method.output
    {
        let (keywords, filtered) = signature(api, item, filtered)?;
        (parameters, call) = (keywords, format!("{filtered} if keywords else {call}"));
    }

    // Closing a client ends its calls, and closes what it has made.
    let is_closable = item.role == Role::Connected && method.receiver.is_some();
    let owner = if is_closable { ", self" } else { "" };
    let is_async = method.is_async && !prefix.is_empty();
    let mut value = if is_async {
        format!("await _tasks.wait_async({call}{owner})")
    } else if method.is_async {
        format!("_tasks.wait({call}{owner})")
    } else {
        call
    };
    let mut annotation = match (output.name.as_str(), &output.arguments[..]) {
        ("Stream", [element]) => {
            value = format!("_tasks.{prefix}Stream({value}{owner})");
            let element = result(api, element.without("Result"))?;
            format!("_tasks.{prefix}Stream[{element}]")
        }
        _ => result(api, output)?,
    };
    let mut statement = format!("return {value}");
    if let Some(made) = api.item(output).filter(|made| made.role == Role::Connected) {
        // A function has room for only one set of keywords.
        let has_keywords = parameters
            .iter()
            .any(|parameter| parameter.starts_with("**"));
        if made.setters().next().is_some() && !has_keywords {
            let options = annotations::keywords(made);
            parameters.push(format!("**options: Unpack[{options}]"));
            value = format!("_call({:?}, {value}, options)", made.key("configure"));
        }
        annotation = annotations::class(made, prefix);
        statement = format!("return {annotation}._made_by(lambda: {value}{owner})");
    }

    let mut name = match method.name.as_str() {
        "to_string" if item.role == Role::Words => "describe".into(),
        "to_string" => "__str__".into(),
        "from_str" => "parse".into(),
        name => identifier(name),
    };
    let mut decorator = "";
    match method.name.as_str() {
        "new" | "default" => {
            (name, annotation) = ("__init__".into(), "None".into());
            parameters.insert(0, "self".into());
            statement = match item.role {
                Role::Connected => format!("self._start(lambda: {value})"),
                _ => format!("self._handle = {value}._handle"),
            };
        }
        "iter" => {
            name = "__iter__".into();
            annotation = annotation.replacen("list", "abc.Iterator", 1);
            statement = format!("return iter({value})");
        }
        _ if method.receiver.is_none() => decorator = "@staticmethod\n",
        _ if method.form == Form::Attribute => decorator = "@property\n",
        _ => {}
    }
    if annotation == "None" {
        statement = statement.trim_start_matches("return ").into();
    }
    Ok(Some(format!(
        "{decorator}{}def {name}({}) -> {annotation}:\n{}    {statement}",
        if is_async { "async " } else { "" },
        parameters.join(", "),
        docstring(&method.docs, "    "),
    )))
}

/// The name, with an underscore if Python reserves it.
pub fn identifier(name: &str) -> String {
    let is_reserved = ["from", "with", "class", "global", "import", "is"].contains(&name);
    format!("{name}{}", if is_reserved { "_" } else { "" })
}

/// The parameters of the `def`, and the call that passes them on.
fn signature(api: &Api, item: &Item, method: &Method) -> Result<(Vec<String>, String)> {
    let mut parameters = Vec::from_iter(method.receiver.map(|_| "self".to_owned()));
    let mut arguments = vec![format!("{:?}", item.key(&method.name))];
    arguments.extend(parameters.clone());
    for Field { name, ty, .. } in method
        .parameters
        .iter()
        .filter(|parameter| api.keywords(parameter).is_none())
    {
        let default = match ty.name.as_str() {
            "Option" if method.is_added => " = None",
            "bool" if method.is_added => " = False",
            _ => "",
        };
        if !default.is_empty() && !parameters.iter().any(|text| text == "*") {
            parameters.push("*".into());
        }
        let name = identifier(name);
        parameters.push(format!("{name}: {}{default}", argument(api, ty)?));
        arguments.push(name);
    }
    let takes_job = (method.parameters.iter()).any(|field| field.ty.name == "model::JobSpec");
    let kinds = (method.parameters.iter()).filter_map(|parameter| api.keywords(parameter));
    let keywords = match Vec::from_iter(kinds)[..] {
        [] => takes_job.then(|| "typing.Any".to_owned()),
        [one] => Some(format!("Unpack[{}]", annotations::keywords(one))),
        // A handwritten class joins the kinds.
        _ => Some(format!(
            "Unpack[{}Settings]",
            method.name.to_upper_camel_case()
        )),
    };
    if let Some(annotation) = keywords {
        parameters.push(format!("**keywords: {annotation}"));
        arguments.push("keywords".into());
    }
    Ok((parameters, format!("_call({})", arguments.join(", "))))
}
