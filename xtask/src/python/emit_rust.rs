//! Prints `python/src/generated.rs`: a conversion for each item, and a function for each member.

use heck::ToSnakeCase;

use super::{
    HEADER, annotations,
    api::{Api, Field, Item, Method, Receiver, Type, Variant},
    choices::{self, ALSO_ACCEPTED, Role},
};

pub fn file(api: &Api) -> String {
    let conversions: String = api.items.iter().map(|it| conversion(api, it)).collect();
    let constants = (choices::CONSTANTS.iter())
        .map(|[module, name, ..]| (name.to_string(), format!("call.reply({module}::{name})")));
    let functions: String = (api.items.iter())
        .flat_map(|item| functions(api, item))
        .chain(constants)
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
    let is_bound = choices::is_bound_to_process(item);
    let class = format!("{:?}", annotations::class(item, ""));
    let mut text = match item.role() {
        Role::Absent => String::new(),
        Role::Keywords if item.calls().next().is_none() => String::new(),
        Role::Keywords | Role::Connected => format!("handle!({path}, {is_bound});\n"),
        Role::Object => format!("handle!({path}, {is_bound}, {class});\n"),
        Role::Words if item.implements("Open") => format!("open_words!({path}, {class});\n"),
        Role::Words => {
            let words = joined(&item.variants, |it| format!("{} = {:?}", it.name, it.word));
            format!("words!({path}, {class}, {words});\n")
        }
        Role::Dataclass => dataclass(item, &class),
    };
    if api.is_parameter(item) && choices::look_up(ALSO_ACCEPTED, item).is_none() {
        text += &match item.role() {
            Role::Object if item.implements("FromStr") => {
                format!("from_object_or_text!({path});\n")
            }
            Role::Object | Role::Connected => format!("from_object!({path});\n"),
            Role::Dataclass if !item.variants.is_empty() => from_dataclass(item),
            _ => String::new(),
        };
    }
    if item.setters().next().is_some() {
        let setters: String = item.setters().map(|it| setter(item, it)).collect();
        text += &format!(
            "impl Configure for {path} {{\n    \
             fn configure(self, keywords: &mut Keywords) -> Result<Self> {{\n        \
             let mut this = self;\n{setters}        Ok(this)\n    }}\n}}\n"
        );
    }
    text
}

fn dataclass(item: &Item, class: &str) -> String {
    let mut arms: String = (item.variants.iter())
        .map(|variant| {
            let pattern = joined(variant.named_fields(), |(name, field)| {
                if field.name == name {
                    name
                } else {
                    format!("0: {name}")
                }
            });
            let names = joined(variant.named_fields(), |it| it.0);
            let Variant { name, word, .. } = variant;
            format!("    Self::{name} {{ {pattern} }} => {word:?} [{names}];\n")
        })
        .collect();
    if item.variants.is_empty() {
        let names = joined(&item.fields, |field| field.name.clone());
        arms = format!("    Self {{ {names}, .. }} => [{names}];\n");
    }
    let of_variants = item.variants.iter().flat_map(|variant| &variant.fields);
    let is_shared = item
        .fields
        .iter()
        .chain(of_variants)
        .any(|it| it.ty.mentions("Arc"));
    let bound = if is_shared { "Class" } else { "IntoPython" };
    let path = item.path();
    if item.is_generic {
        format!("dataclass! {{ [T: {bound}] {path}<T>, {class},\n{arms}}}\n")
    } else {
        format!("dataclass! {{ [] {path}, {class},\n{arms}}}\n")
    }
}

fn from_dataclass(item: &Item) -> String {
    let arms = item.variants.iter().map(|variant| {
        let fields = joined(variant.named_fields(), |(name, field)| {
            format!("{}: {name:?}", field.name)
        });
        format!(
            "    {:?} => {} {{ {fields} }};\n",
            variant.word, variant.name
        )
    });
    let arms: String = arms.collect();
    format!("from_dataclass! {{ {},\n{arms}}}\n", item.path())
}

/// The statement that hands one keyword argument to its builder method.
fn setter(item: &Item, method: &Method) -> String {
    let names = joined(&method.parameters, |it| it.name.clone());
    let types = joined(&method.parameters, |it| owned(&it.ty));
    let key = &method.name;
    let head = match method.parameters.len() {
        0 => format!("if keywords.take({key:?})? == Some(true)"),
        1 if choices::is_repeatable(item, method) => {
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
    if has_default_constructor(item) {
        add("new", format!("call.reply({path}::default())"));
    }
    if item.role() == Role::Object {
        for Field { name, .. } in &item.fields {
            add(name, format!("call.field(|it: &{path}| &it.{name})"));
        }
        for (needed, member) in [
            ("Display", "text"),
            ("FromStr", "parse"),
            ("Serialize", "serialize"),
            ("Serialize", "deserialize"),
        ] {
            if item.implements(needed) {
                add(member, format!("call.{member}::<{path}>()"));
            }
        }
    }
    if has_description(item) {
        add("describe", format!("call.describe::<{path}>()"));
    }
    functions
}

/// Whether it is a builder that starts from `default()`.
pub fn has_default_constructor(item: &Item) -> bool {
    let is_builder = item.calls().any(|it| it.receiver == Some(Receiver::Owned));
    is_builder
        && item.fields.is_empty()
        && item.implements("Default")
        && item.method("new").is_none()
}

/// Whether it is an enum of words whose `Display` may say more than the word.
pub fn has_description(item: &Item) -> bool {
    item.role() == Role::Words && !item.implements("Open") && item.implements("Display")
}

fn function(api: &Api, item: &Item, method: &Method) -> String {
    let path = item.path();
    let mut steps = Vec::new();
    match method.receiver {
        Some(_) if item.role() == Role::Words => {
            steps.push(format!("let this = call.next::<{path}>()?"))
        }
        Some(Receiver::Borrowed) => steps.push(format!("let this = call.shared::<{path}>()?")),
        Some(Receiver::Owned) => steps.push(format!("let this = call.owned::<{path}>()?")),
        None => {}
    }
    let (mut keywords, positional): (Vec<_>, Vec<_>) =
        (method.parameters.iter()).partition(|parameter| api.is_keywords(parameter));
    for Field { name, ty, .. } in &positional {
        steps.push(format!("let {name} = call.next::<{}>()?", owned(ty)));
    }
    keywords.extend(
        positional
            .iter()
            .filter(|it| it.ty.name == "model::JobSpec"),
    );
    if !keywords.is_empty() {
        steps.push("let mut keywords = call.keywords()?".into());
        for parameter @ Field { name, ty, .. } in keywords {
            let default = format!("{}::default()", owned(ty));
            let start = if api.is_keywords(parameter) {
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
    let is_quick = item.module == "model" && method.receiver.is_some();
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
    let mut arguments: Vec<_> = (method.parameters.iter())
        .map(|it| format!("{}{}", if it.ty.name == "&" { "&" } else { "" }, it.name))
        .collect();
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
    let check = if method.output.name == "Result" {
        "?"
    } else {
        ""
    };
    format!("{callee}({}){wait}{check}", arguments.join(", "))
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
