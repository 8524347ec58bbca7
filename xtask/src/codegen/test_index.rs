//! Prints the list through which tests call every operation of every version.

use super::api::{Api, Operation};
use super::emit::HEADER;
use super::types::{is_conditional, query_fields};

pub fn file(apis: &[Api]) -> String {
    let mut text = format!("{HEADER}\nindex! {{\n");
    for api in apis {
        let version = api.version;
        text += &format!("    {version} \"v0_0_{version}\" v0_0_{version} {{\n");
        text.extend(api.operations.iter().map(entries));
        text += "    }\n";
    }
    text + "}\n"
}

fn entries(operation: &Operation) -> String {
    let mut arguments: Vec<_> = operation.path_parameters().map(|_| "segment").collect();
    if operation.body.is_some() || !query_fields(operation).is_empty() {
        arguments.push("input");
    }
    let method = operation.method.to_uppercase();
    let route = format!("{}/{}", operation.family, operation.template());
    let entry = |suffix, arguments: &[&str]| {
        let (name, arguments) = (&operation.name, arguments.join(", "));
        format!("        {method} {route:?} {name}{suffix}({arguments}),\n")
    };
    let mut text = entry("", &arguments);
    if is_conditional(operation) {
        arguments.push("time");
        text += &entry("_if_changed", &arguments);
    }
    text
}
