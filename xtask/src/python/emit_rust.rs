//! Prints `python/src/generated.rs`: a conversion for each item, and a function for each member.

use heck::ToSnakeCase;

use super::{
    HEADER, annotations,
    api::{Api, Field, Form, Item, Method, Receiver, Role, Type, Variant},
    choices,
};

pub fn file(api: &Api) -> String {
    let conversions: String = api.items.iter().map(|item| conversion(api, item)).collect();
    let functions: String = (api.items.iter())
        .flat_map(|item| functions(api, item))
        .map(|(key, body)| format!("    ({key:?}, |call| {body}),\n"))
        .collect();
    format!(
        "// {HEADER}\n\n#![allow(clippy::needless_question_mark, clippy::unit_arg)]\n\n\
         use crate::prelude::*;\n\n{conversions}\n\
         pub const FUNCTIONS: &[(&str, NativeFunction)] = &[\n{functions}];\n"
    )
}

fn conversion(api: &Api, item: &Item) -> String {
    let path = item.path();
    // A forked process must not touch its parent's sockets and tasks.
    let is_bound = item.role == Role::Connected || path == "mock::Server";
    let class = format!("{:?}", annotations::class(item, ""));
    let mut text = match item.role {
        Role::Keywords if item.calls().next().is_none() => String::new(),
        Role::Keywords | Role::Connected => format!("handle!({path}, {is_bound});\n"),
        Role::Record | Role::Object => format!("handle!({path}, {is_bound}, {class});\n"),
        Role::OpenWords => format!("open_words!({path}, {class});\n"),
        Role::Words => {
            let words = joined(&item.variants, |case| {
                format!("{} = {:?}", case.name, case.word)
            });
            format!("words!({path}, {class}, {words});\n")
        }
        Role::Dataclass => dataclass(item, &class),
    };
    if api.is_parameter(item) && choices::also_accepted(item).is_none() {
        text += &match item.role {
            Role::Record | Role::Object if item.method("from_str").is_some() => {
                format!("from_object_or_text!({path});\n")
            }
            Role::Record | Role::Object | Role::Connected => format!("from_object!({path});\n"),
            _ => String::new(),
        };
    }
    if item.setters().next().is_some() {
        let setters: String = item.setters().map(|method| setter(item, method)).collect();
        text += &format!(
            "impl Configure for {path} {{\n    \
             fn configure(self, keywords: &mut Keywords) -> Result<Self> {{\n        \
             let mut this = self;\n{setters}        Ok(this)\n    }}\n}}\n"
        );
    }
    text
}

fn dataclass(item: &Item, class: &str) -> String {
    let mut arms = String::new();
    for variant @ Variant { name, word, .. } in &item.variants {
        let pattern = joined(variant.named_fields(), |(name, field)| match &*field.name {
            "0" => format!("0: {name}"),
            _ => name,
        });
        let names = joined(variant.named_fields(), |field| field.0);
        arms += &format!("    Self::{name} {{ {pattern} }} => {word:?} [{names}];\n");
    }
    if item.variants.is_empty() {
        let names = joined(&item.fields, |field| field.name.clone());
        arms = format!("    Self {{ {names}, .. }} => [{names}];\n");
    }
    let of_variants = item.variants.iter().flat_map(|variant| &variant.fields);
    let mut fields = item.fields.iter().chain(of_variants);
    let is_shared = fields.any(|field| field.ty.mentions(&|name| name == "Arc"));
    let bound = if is_shared { "Class" } else { "IntoPython" };
    let head = match item.is_generic {
        true => format!("[T: {bound}] {}<T>", item.path()),
        false => format!("[] {}", item.path()),
    };
    format!("dataclass! {{ {head}, {class},\n{arms}}}\n")
}

/// The statement that hands one keyword argument to its builder method.
fn setter(item: &Item, method: &Method) -> String {
    let names = joined(&method.parameters, |field| field.name.clone());
    let types = joined(&method.parameters, |field| owned(&field.ty));
    let key = &method.name;
    let head = match method.parameters.len() {
        0 => format!("if keywords.take({key:?})? == Some(true)"),
        1 if method.form == Form::RepeatedKeyword => {
            format!("for {names} in keywords.take_each::<{types}>({key:?})?")
        }
        1 => format!("if let Some({names}) = keywords.take::<{types}>({key:?})?"),
        _ => format!("for ({names}) in keywords.take_pairs::<{types}>({key:?})?"),
    };
    format!(
        "        {head} {{ this = {}; }}\n",
        invocation(item, method)
    )
}

/// The key and the body of each function.
fn functions(api: &Api, item: &Item) -> Vec<(String, String)> {
    let path = item.path();
    let mut functions = Vec::new();
    let mut add = |member: &str, body: String| functions.push((item.key(member), body));
    for method in item.calls() {
        add(&method.name, function(api, item, method));
    }
    if item.calls().next().is_some() && item.setters().next().is_some() {
        add("configure", format!("call.configure::<{path}>()"));
    }
    if matches!(item.role, Role::Record | Role::Object) {
        for Field { name, .. } in &item.fields {
            add(name, format!("call.field(|this: &{path}| &this.{name})"));
        }
    }
    if item.role == Role::Record {
        add("serialize", format!("call.serialize::<{path}>()"));
        add("deserialize", format!("call.deserialize::<{path}>()"));
    }
    functions
}

fn function(api: &Api, item: &Item, method: &Method) -> String {
    let path = item.path();
    let mut steps = Vec::new();
    match method.receiver {
        Some(_) if matches!(item.role, Role::Words | Role::OpenWords) => {
            steps.push(format!("let this = call.next::<{path}>()?"))
        }
        Some(Receiver::Borrowed) => steps.push(format!("let this = call.shared::<{path}>()?")),
        Some(Receiver::Owned) => steps.push(format!("let this = call.owned::<{path}>()?")),
        None => {}
    }
    let (mut keywords, positional): (Vec<_>, Vec<_>) =
        (method.parameters.iter()).partition(|parameter| api.keywords(parameter).is_some());
    for Field { name, ty, .. } in &positional {
        steps.push(format!("let {name} = call.next::<{}>()?", owned(ty)));
    }
    let is_job = |parameter: &&Field| parameter.ty.name == "model::JobSpec";
    keywords.extend(positional.into_iter().filter(is_job));
    if !keywords.is_empty() {
        steps.push("let mut keywords = call.keywords()?".into());
        for parameter @ Field { name, ty, .. } in keywords {
            let default = format!("{}::default()", owned(ty));
            let start = if api.keywords(parameter).is_some() {
                &default
            } else {
                name
            };
            steps.push(format!("let {name} = {start}.configure(&mut keywords)?"));
        }
        steps.push("keywords.finish()?".into());
    }

    let value = invocation(item, method);
    let output = method.output.without("Result");
    let value = match (output.name.as_str(), output.without("Stream").name.as_str()) {
        ("Iterator", _) => format!("collect_bounded({value})?"),
        ("Stream", "Result") => format!("Items::new({value})"),
        ("Stream", _) => format!("Items::new({value}.map(Ok))"),
        _ => value,
    };
    // Releasing the GIL would cost more than these take.
    let is_quick = item.module == "model" && method.receiver.is_some()
        || ["default", "from_str", "to_string"].contains(&&*method.name);
    steps.push(if method.is_async {
        format!("call.task(async move {{ Ok({value}) }})")
    } else if is_quick {
        format!("call.reply({value})")
    } else {
        format!("call.run(|| Ok({value}))")
    });
    format!("{{ {} }}", steps.join("; "))
}

fn invocation(item: &Item, method: &Method) -> String {
    let Method { name, receiver, .. } = method;
    let mut arguments = Vec::from_iter(method.parameters.iter().map(argument));
    let callee = if method.is_added {
        match receiver {
            Some(Receiver::Borrowed) => arguments.insert(0, "&this".into()),
            Some(Receiver::Owned) => arguments.insert(0, "this".into()),
            None => {}
        }
        format!("methods::{}::{name}", item.name.to_snake_case())
    } else if receiver.is_some() {
        format!("this.{name}")
    } else {
        format!("{}::{name}", item.path())
    };
    let wait = if method.is_async { ".await" } else { "" };
    let is_fallible = method.output.name == "Result";
    let check = if is_fallible { "?" } else { "" };
    format!("{callee}({}){wait}{check}", arguments.join(", "))
}

/// Passes on what `owned` holds.
fn argument(Field { name, ty, .. }: &Field) -> String {
    match (ty.name.as_str(), &ty.arguments[..]) {
        ("&", _) => format!("&{name}"),
        ("Option", [inner]) if inner.name == "&" => format!("{name}.as_deref()"),
        _ => name.clone(),
    }
}

/// The type that holds an argument.
fn owned(ty: &Type) -> String {
    match (ty.name.as_str(), &ty.arguments[..]) {
        ("&", [inner]) => owned(inner),
        ("str" | "SecretString", _) => "String".into(),
        (name, []) => name.into(),
        (name, arguments) => format!("{name}<{}>", joined(arguments, owned)),
    }
}

fn joined<T>(items: impl IntoIterator<Item = T>, print: impl Fn(T) -> String) -> String {
    items.into_iter().map(print).collect::<Vec<_>>().join(", ")
}
