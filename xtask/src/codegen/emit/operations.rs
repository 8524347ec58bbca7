//! Prints operations. Each is only a description of a request, which `raw::Operation` sends.

use anyhow::{Context, Result};

use crate::codegen::api::{Operation, Shape};
use crate::codegen::types::{UPDATE_TIME, is_conditional, query_fields};
use crate::codegen::{names, safety};

const WIDTH: usize = 100;

/// The operation's method and, for a conditional read, its `_if_changed` twin.
pub fn methods(version: u32, operation: &Operation, query: Option<&str>) -> Result<Vec<String>> {
    let reply = operation.reply.name().context("the reply is no object")?;
    let mut method = Method::with_path(version, operation);
    if let Some(query) = query {
        method.add_query(operation, query);
    }
    if let Some(body) = &operation.body {
        let body = body.name().context("the body is no object")?;
        method.arguments.push(format!("body: &{body}"));
        method.steps.push("body(body)".into());
    }
    method.add_safeguards(version, operation)?;

    let (name, optional) = (&operation.name, format!("Option<{reply}>"));
    if operation.family == "slurmdb" && operation.method != "get" {
        method.note("Returns `None` if Slurm found nothing to change, and so stored nothing.");
        return Ok(vec![method.print(name, &optional, "send_if_changed")]);
    }
    let mut methods = vec![method.print(name, reply, "send")];
    if is_conditional(operation) {
        method.note("Returns `None` if nothing has changed since `update_time`.");
        method.arguments.push(format!("{UPDATE_TIME}: Timestamp"));
        method.steps.push(match operation.query[UPDATE_TIME] {
            Shape::Time => format!("time({UPDATE_TIME:?}, &Some({UPDATE_TIME}))"),
            _ => format!("value({UPDATE_TIME:?}, &Some({UPDATE_TIME}.unix()))"),
        });
        methods.push(method.print(&format!("{name}_if_changed"), &optional, "send_if_changed"));
    }
    Ok(methods)
}

struct Method {
    docs: Vec<String>,
    arguments: Vec<String>,
    /// The calls that build the request.
    steps: Vec<String>,
}

impl Method {
    fn with_path(version: u32, operation: &Operation) -> Self {
        let verb = operation.method.to_uppercase();
        let prefix = format!("{}/v0.0.{version}", operation.family);
        let path = format!("{prefix}/{}", operation.template());
        let mut method = Self {
            docs: vec![format!("`{verb} /{prefix}/{}`", operation.route)],
            arguments: vec!["&self".into()],
            steps: Vec::new(),
        };
        for parameter in operation.path_parameters() {
            let name = names::of_field(parameter);
            // An id can be a number, or text such as `7_1`.
            let rust_type = if name.ends_with("id") {
                "impl Display"
            } else {
                "&str"
            };
            method.arguments.push(format!("{name}: {rust_type}"));
            method.steps.push(format!("segment({name})"));
        }
        method.steps.insert(
            0,
            format!("Operation::new(&self.0, Method::{verb}, {path:?})"),
        );
        method
    }

    fn add_query(&mut self, operation: &Operation, query: &str) {
        self.arguments.push(format!("query: &{query}"));
        for (key, shape) in &query_fields(operation) {
            let (step, field) = (step(operation, shape), names::of_field(key));
            let borrow = if *shape == Shape::Bool { "" } else { "&" };
            self.steps
                .push(format!("{step}({key:?}, {borrow}query.{field})"));
        }
    }

    fn add_safeguards(&mut self, version: u32, operation: &Operation) -> Result<()> {
        if safety::may_drop_task(version, operation) {
            self.note("Before Slurm 24.11 an id like `7_1` is refused: all of job 7 would be hit.");
            self.steps
                .insert(1, "refuse_task_before_24_11(&job_id)".into());
        }
        if safety::is_changing_get(operation)? {
            self.note("This changes something, so it is not retried as other GET requests are.");
            self.steps.push("changes_state()".into());
        }
        let filters = safety::required_filters(operation)?;
        if !filters.is_empty() {
            let source = if operation.body.is_some() {
                "body"
            } else {
                "query"
            };
            self.note("Refused if a filter is empty, or if none of these is set:");
            self.docs.push(format!("`{}`.", filters.join("`, `")));
            self.steps
                .insert(1, format!("require_filter({source}, &{filters:?})"));
        }
        Ok(())
    }

    fn note(&mut self, paragraph: &str) {
        self.docs.extend([String::new(), paragraph.to_owned()]);
    }

    fn print(&self, name: &str, output: &str, send: &str) -> String {
        let line = |text| format!("    /// {text}").trim_end().to_owned() + "\n";
        let docs: String = self.docs.iter().map(line).collect();
        let declare =
            |arguments| format!("    pub async fn {name}({arguments}) -> Result<{output}> {{");
        let mut signature = declare(self.arguments.join(", "));
        if signature.len() > WIDTH {
            signature = declare(format!(
                "\n        {},\n    ",
                self.arguments.join(",\n        ")
            ));
        }
        let steps = [&self.steps[..], &[format!("{send}()"), "await".into()]].concat();
        format!(
            "{docs}{signature}\n        {}\n    }}\n",
            steps.join("\n            .")
        )
    }
}

/// The method of `raw::Operation` that puts a parameter of this shape into the query.
fn step(operation: &Operation, shape: &Shape) -> &'static str {
    match shape {
        Shape::Bool => "switch",
        Shape::Time => "time",
        Shape::List(_) if operation.repeats_keys => "repeated",
        Shape::List(_) => "csv",
        _ => "value",
    }
}
